"""The ranges that a worksheet function is given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knn_excel.errors import KnnError, counted
from knn_excel.settings import Settings
from knn_excel.table.block import Block, column_names
from knn_excel.table.headers import is_header
from knn_excel.table.kinds import Contents
from knn_excel.table.labeled import labeled_table
from knn_excel.table.names import matched
from knn_excel.table.new_rows import joined
from knn_excel.table.sources import grid_strips
from knn_excel.table.target import unlabeled
from knn_excel.table.typed import Table
from knn_excel.table.words import shown
from knn_excel.xlsx.strip import Strip

Grid = Sequence[Sequence[Any]]
LABEL = "Label"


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
    strips = grid_strips(grid)
    names = [column.name for column in table.columns]
    headers = [strip[0] for strip in strips] if any(strip.others for strip in strips) else []
    texts = [header for header in headers if isinstance(header, str)]
    if (
        table.known.header_row
        and len(matched(texts, names)) * 2 >= max(len(texts), 1)
        and _may_head(headers, strips)
    ):
        return joined(table, _block(strips, "new_x", headed=True))
    headed = (
        len(strips) == len(names)
        and len(grid) > 1
        and bool(texts)
        and _heads_numbers(table, headers)
    )
    if len(strips) == 1 and len(grid) == len(names) > 1:
        strips = grid_strips([list(strips[0])])  # one row, typed down a column
    if len(strips) != len(names):
        raise KnnError(
            f"new_x has {counted(len(strips), 'column')}, but known_x has {len(names)}. Give both "
            "the same columns, or include the header row in both."
        )
    if headed:
        block = _block(strips, "new_x", headed=True)
        cells = dict(zip(names, block.strips.values(), strict=True))
        return joined(table, replace(block, strips=cells, columns=_positions(names)))
    rows = np.arange(len(strips[0]))
    return joined(
        table, Block(dict(zip(names, strips, strict=True)), rows, _positions(names), origin="new_x")
    )


def _may_head(headers: list[Any], strips: list[Strip]) -> bool:
    return len(strips[0]) > 1 or all(isinstance(header, str) for header in headers)


def _heads_numbers(table: Table, headers: list[Any]) -> bool:
    """Return whether a first row is words over every number column, so headers of other names."""
    over = [h for h, column in zip(headers, table.columns, strict=True) if column.kind == "number"]
    return bool(over) and is_header([Strip.of([header, 0.5, 1.5]) for header in over])


def _known_block(known_x: Grid, known_y: Grid | None) -> tuple[Block, str | None]:
    columns = grid_strips(known_x)
    if not columns:
        raise KnnError("known_x is empty. Point it at the table.")
    if known_y is None:
        return _block(columns, "known_x", is_header(columns)), None
    labels = grid_strips(known_y if len(known_y) != 1 else [[cell] for cell in known_y[0]])
    if len(labels) != 1:
        raise KnnError(f"known_y must be one column, but it has {len(labels)}.")
    label, rows = labels[0], len(columns[0])
    if len(label) == rows - 1 and is_header(columns):
        label = Strip.joined([Strip.of([LABEL]), label])
    elif len(label) == rows + 1 and is_header([label]) and not is_header(columns):
        label = label.take(slice(1, None))
    if len(label) != rows:
        raise KnnError(
            f"known_x has {counted(rows, 'row')}, but known_y has {len(label):,}. Give both the "
            "same rows."
        )
    block = _block([*columns, label], "known_x", is_header([*columns, label]))
    *names, target = block.strips
    if target in block.unnamed or not shown(label[0]):
        target = column_names([*names, LABEL], range(len(names) + 1))[0][-1]
    strips = dict(zip([*names, target], block.strips.values(), strict=True))
    return replace(block, strips=strips, columns=_positions(names)), target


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
