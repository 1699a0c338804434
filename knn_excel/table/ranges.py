"""The ranges that a worksheet function is given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knn_excel.errors import KnnError, counted
from knn_excel.settings import Settings
from knn_excel.table.block import Block, column_names, listed_names
from knn_excel.table.headers import is_header
from knn_excel.table.kinds import Contents
from knn_excel.table.labeled import labeled_table
from knn_excel.table.names import matched
from knn_excel.table.new_rows import joined
from knn_excel.table.sources import grid_strips
from knn_excel.table.target import unlabeled
from knn_excel.table.typed import Table
from knn_excel.table.words import is_missing
from knn_excel.xlsx.strip import Strip

Grid = Sequence[Sequence[Any]]
LABEL = "Label"


@np.errstate(over="ignore", invalid="ignore")
def table_from_ranges(
    new_x: Grid | None, known_x: Grid, known_y: Grid | None, settings: Settings
) -> Table:
    """Read grids of cells, with headers or without. With no known_y there is no target."""
    block, target = _known_block(known_x, known_y)
    notes: list[str] = []
    skipped = ~np.any([strip.filled() for strip in block.strips.values()], axis=0)
    if target:
        blank = unlabeled(Contents(block, settings), target, notes)
        if count := int((blank & ~skipped).sum()):
            where = block.places(target, blank & ~skipped)
            notes.append(
                f"{counted(count, 'row has', 'rows have')} no label, and took no part: {where}."
            )
        skipped = blank
    if skipped.all():
        raise KnnError(
            "known_y holds no labels. Point it at the filled cells beside known_x."
            if target
            else "known_x is empty. Point it at the table."
        )
    table = labeled_table(block.take(~skipped), target, settings)
    table = replace(table, notes=(*notes, *table.notes))
    return table if new_x is None else with_grid(table, new_x)


def with_grid(table: Table, grid: Grid) -> Table:
    """Return the table with a grid's rows as its new rows. Each keeps its place, blank or not."""
    strips, names = grid_strips(grid), [column.name for column in table.columns]
    first = [strip[0] for strip in strips] if any(strip.others for strip in strips) else []
    texts = [cell for cell in first if isinstance(cell, str)]
    if table.known.header_row and texts and 2 * len(matched(texts, names)) >= len(texts):
        return joined(table, _block(strips, "new_x", headed=True))
    if len(strips) == 1 and len(grid) == len(names) > 1:
        strips = grid_strips([list(strips[0])])  # one row, typed down a column
    if len(strips) != len(names):
        raise KnnError(
            f"new_x has {counted(len(strips), 'column')}, but known_x has {len(names)}. Give both "
            "the same columns, or include the header row in both."
        )
    headed = len(grid) > 1 and len(texts) == len(names) > 1 and _are_headers(texts, table)
    if headed and table.known.header_row:
        raise KnnError(
            f"The headers of new_x ({listed_names(texts)}) are not those of known_x "
            f"({listed_names(names)}). Make them the same, or leave them out of new_x."
        )
    cells = [strip.take(slice(1, None)) for strip in strips] if headed else strips
    rows, header_row = np.arange(headed, len(strips[0])), 0 if headed else None
    named = dict(zip(names, cells, strict=True))
    return joined(table, Block(named, rows, _positions(names), header_row, origin="new_x"))


def _are_headers(texts: list[str], table: Table) -> bool:
    """Return whether no cell of a row could be a value of its column, and one must be none."""
    cells = [(column, Strip.of([text])) for column, text in zip(table.columns, texts, strict=True)]
    values = [column.reader.read(cell)[0] for column, cell in cells if column.reader]
    has_numbers = any(column.kind != "category" for column in table.used)
    return has_numbers and bool(np.isnan(values).all()) and not any(map(is_missing, texts))


def _known_block(known_x: Grid, known_y: Grid | None) -> tuple[Block, str | None]:
    columns = grid_strips(known_x)
    if not columns:
        raise KnnError("known_x is empty. Point it at the table.")
    if known_y is None:
        return _block(columns, "known_x", is_header(columns)), None
    label = _label_strip(known_y, columns)
    block = _block([*columns, label], "known_x", is_header([*columns, label]))
    *names, target = block.strips
    if target in block.unnamed:
        target = column_names([*names, LABEL], range(len(names) + 1))[0][-1]
    strips = dict(zip([*names, target], block.strips.values(), strict=True))
    return replace(block, strips=strips, columns=_positions(names)), target


def _label_strip(known_y: Grid, columns: list[Strip]) -> Strip:
    """Return the labels, row for row with known_x. Only one of the two may have a header."""
    strips = grid_strips(known_y if len(known_y) != 1 else [[cell] for cell in known_y[0]])
    if len(strips) != 1:
        raise KnnError(f"known_y must be one column, but it has {len(strips)}.")
    label, rows = strips[0], len(columns[0])
    has_numbers = not all(np.isnan(strip.numbers).all() for strip in columns)
    x_headed, first = is_header(columns), label[0]
    is_a_label = isinstance(first, float) or (first is not None and first in label[1:1000])
    if len(label) == rows - 1 and x_headed:
        return Strip.joined([Strip.of([LABEL]), label])
    if len(label) == rows + 1 and not x_headed and not is_a_label:
        return label.take(slice(1, None))
    if len(label) != rows:
        raise KnnError(
            f"known_x has {counted(rows, 'row')}, but known_y has {len(label):,}. Give both the "
            "same rows."
        )
    x_alone = x_headed and is_a_label and all(isinstance(strip[0], str | None) for strip in columns)
    y_alone = (
        not x_headed
        and rows > 2
        and is_header([label])
        and label.codes is not None
        and len(label.others) == 1
    )
    if has_numbers and (x_alone or (y_alone and not is_missing(first))):
        headed, other = ("known_x", "known_y") if x_alone else ("known_y", "known_x")
        raise KnnError(
            f"{headed} begins with a header and {other} does not, so the labels would be one row "
            "off. Start both ranges on the same row."
        )
    return label


def _block(strips: list[Strip], origin: str, headed: bool) -> Block:
    # A whole column may begin with blank rows above its header.
    top = int(np.argmax(np.any([strip.filled() for strip in strips], axis=0))) if headed else -1
    headers = [strip[top] if headed else None for strip in strips]
    names, unnamed = column_names(headers, range(len(strips)))
    return Block(
        {name: strip.take(slice(top + 1, None)) for name, strip in zip(names, strips, strict=True)},
        np.arange(top + 1, len(strips[0])),
        _positions(names),
        top if headed else None,
        origin=origin,
        unnamed=unnamed,
    )


def _positions(names: list[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))
