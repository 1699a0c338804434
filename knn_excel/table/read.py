"""A source as a typed table: find the table, its helper columns, the new rows and the target."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from knn_excel.arrays import Bools
from knn_excel.errors import KnnError, counted
from knn_excel.progress import announce
from knn_excel.settings import Settings
from knn_excel.table import layout
from knn_excel.table.block import Block, listed, listed_names, listed_rows
from knn_excel.table.guessing import edge_runs, guess_target
from knn_excel.table.helpers import helper_columns, honest_ranks
from knn_excel.table.kinds import Contents, refuse_uncalculated
from knn_excel.table.labeled import labeled_table
from knn_excel.table.loose_row import is_typed_row, loose_row, typed_row
from knn_excel.table.names import column_named
from knn_excel.table.new_rows import joined, pointed_at
from knn_excel.table.places import Source
from knn_excel.table.ranges import with_grid
from knn_excel.table.target import edge_run, unlabeled
from knn_excel.table.typed import Rows, Table

_NEW_FRAME = "the DataFrame of new rows"


# Guesses add and square the cells, and a number as large as 1e308 only makes one fail.
@np.errstate(over="ignore", invalid="ignore")
def read_table(
    source: object, settings: Settings, new: object = None, *, with_target: bool = True
) -> Table:
    """Read a path, Book, DataFrame, openpyxl worksheet or xlwings range.

    `new` is another such source that holds the new rows. settings.new is a place inside `source`
    or a typed row, and is never opened as a file.
    """
    announce("Reading")
    reading = _Reading(Source(source, settings), settings)
    if not with_target:
        helpers = helper_columns(reading.contents, None, None)
        return reading.noted(labeled_table(reading.block, None, settings, helpers))
    return reading.with_target(None if new is None else Source(new, settings, _NEW_FRAME))


@np.errstate(over="ignore", invalid="ignore")
def with_new_rows(table: Table, source: object, settings: Settings | None = None) -> Table:
    """Return a typed table with other new rows: those of a source, or of a grid of cells."""
    if isinstance(source, list | tuple):
        return with_grid(table, source)
    announce("Reading")
    settings = replace(settings or Settings(), target=table.target.name if table.target else None)
    other, notes = Source(source, settings, _NEW_FRAME), list[str]()
    blocks = other.at(settings.new, "new") if settings.new else other.filled_blocks()
    rows = pointed_at(blocks, Block.of_rows(table.known), settings.target)
    return joined(table, _as_shown(rows, settings, notes), (*other.notes, *notes))


@np.errstate(over="ignore", invalid="ignore")
def tables_in(source: object, settings: Settings) -> list[Rows]:
    """Return untyped whatever could be the table, the likeliest first."""
    tables = Source(source, settings).tables()
    best = layout.choose_table(tables, settings.target)
    rest = sorted((block for block in tables if block is not best), key=len, reverse=True)
    return [block.as_rows() for block in (best, *rest)]


class _Reading:
    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.settings = source, settings
        block = layout.choose_table(source.tables(), settings.target)
        self.others = [other for other in source.blocks() if not other.overlaps(block)]
        if not (settings.data and source.place(settings.data, "data")[1]):
            block, self.others = layout.joined_below(block, self.others)
        self.notes = [_found_note(block, settings)] if block.sheet else []
        self._use(_as_shown(block, settings, self.notes))

    def _use(self, block: Block) -> None:
        self.block, self.contents = block, Contents(block, self.settings)

    def with_target(self, other: Source | None) -> Table:
        settings = self.settings
        target = column_named(settings.target, self.block, "target") if settings.target else None
        given = self._given_rows(other, target)
        target = target or self._guessed_target(given)
        block, blank = self.block, self._unlabeled(target)
        if not settings.data and not settings.new:
            layout.refuse_a_second_table(block, self.others, target)
        outside = given or self._rows_outside(blank, target)
        rows = block.take(blank) if outside is None else outside
        helpers = helper_columns(self.contents, target, rows)
        if outside is None:
            rows = _with_own_values(rows, helpers, self.notes)
        elif count := int(blank.sum()):
            self.notes.append(
                f'{counted(count, "row has", "rows have")} no "{target}", and took no part: '
                f"{block.places(target, blank)}."
            )
        honest = honest_ranks(block, rows)
        table = self.noted(labeled_table(block.take(~blank), target, settings, helpers, honest))
        notes = other.notes if other else []
        if outside is not None:
            rows = _as_shown(rows, settings, notes)
        return joined(table, rows, tuple(notes)) if len(rows) else table

    def noted(self, table: Table) -> Table:
        if dropped := [column.name for column in table.columns if column.kind == "helper"]:
            self.notes.append(
                f"Left out as {'a helper column' if len(dropped) == 1 else 'helper columns'}: "
                f"{listed_names(dropped, most=10)}. To use one, name it with the others in "
                "--columns."
            )
        return replace(table, notes=(*self.source.notes, *self.notes, *table.notes))

    def _unlabeled(self, target: str) -> Bools:
        refuse_uncalculated(self.block, target)
        blank = unlabeled(self.contents, target, self.notes)
        if blank.all():
            raise KnnError(
                f'Column "{target}" of {self.block} holds no labels to learn from. Fill some in, '
                "or name another column with --target."
            )
        return blank

    def _given_rows(self, other: Source | None, target: str | None) -> Block | None:
        where, block = self.settings.new, self.block
        if other:
            return pointed_at(other.filled_blocks(), block, target)
        if not where or is_typed_row(where):
            return typed_row(where, block) if where else None
        home = block.sheet.name if block.sheet else ""
        sheet, area = self.source.place(where, "new", home)
        if area and block.area and sheet == home and area.meets(block.area):
            chosen = (block.rows >= area.top) & (block.rows < area.bottom)
            self._use(block.take(~chosen))
            blocks = [block.take(chosen)] if chosen.any() and not chosen.all() else []
        else:
            blocks = [b for b in self.source.at(where, "new", home) if not b.overlaps(block)]
        if not any(map(len, blocks)):
            raise KnnError(
                f'--new: "{where}" holds only the table itself. Leave --new out to predict its '
                "rows that have no label."
            )
        return pointed_at(blocks, block, target)

    def _likeliest(self, candidates: list[Block], target: str | None) -> Block | None:
        if candidates and not layout.has_labels(candidates[0], self.block, target):
            return candidates[0]
        loose = loose_row(self.block, target, self.others)
        if loose and not any(map(loose.overlaps, candidates)):
            return loose
        return next(iter(candidates), None)

    def _guessed_target(self, given: Block | None) -> str:
        candidates, _ = layout.candidates_for_new_rows(self.block, self.others, None)
        outside = given or self._likeliest(candidates, None)
        described = layout.described_rows(self.block)
        contents = self.contents
        if described.any() and not described.all():
            contents = Contents(self.block.take(described), self.settings)
        runs = edge_runs(contents).values()
        # Helper columns are blank in the new rows too, and some in further rows.
        inside = contents.block.take(min(runs, key=np.sum)) if runs else None
        helpers = helper_columns(contents, None, given or inside or outside)
        target, note = guess_target(contents, outside, helpers)
        self.notes.append(note)
        return target

    def _rows_outside(self, blank: Bools, target: str) -> Block | None:
        """Return the new rows, or None if they are the table's own rows without a label."""
        block = self.block
        candidates, copies = layout.candidates_for_new_rows(block, self.others, target)
        if copies:
            self.notes.append(f"Left out as a copy of the table's rows: {_places(copies)}.")
        found = None if edge_run(blank) else self._likeliest(candidates, target)
        labeled = found is not None and layout.has_labels(found, block, target)
        rivals = layout.rivals(candidates, block, target) if found in candidates else []
        if found is None or (labeled and (blank.any() or (rivals and self.settings.data))):
            if candidates:
                self.notes.append(
                    f"Not read, though the headers are the table's: {_places(candidates)}. To "
                    "predict such rows, point at them with --new."
                )
            return None
        if rivals:
            raise KnnError(
                f"{_places([block, found, *rivals])} have the same headers, and all have labels. "
                "Name the table with --data, and any rows to predict with --new."
                if labeled
                else f"The rows to predict may be any of {_places([found, *rivals])}. Say which "
                "with --new."
            )
        layout.refuse_scaled_rows(found, block, copies)
        scored = " They have labels already, so they are scored as a test." if labeled else ""
        self.notes.append(f"The new rows are {found}.{scored} --new points at others.")
        return found


def _found_note(block: Block, settings: Settings) -> str:
    row = block.header_row
    header = "no header row" if row is None else f"its headers in row {row + 1}"
    change = "" if settings.data else " --data points at another."
    return f"The table is {block}, with {header}.{change}"


def _places(blocks: list[Block]) -> str:
    return listed(list(map(str, blocks)))


def _with_own_values(rows: Block, helpers: Mapping[str, str], notes: list[str]) -> Block:
    """Drop rows that hold only helper formulas, filled down past the end of the table."""
    filled = [strip.filled() for name, strip in rows.strips.items() if name not in helpers]
    own = np.any(filled, axis=0)
    if not helpers or own.all():
        return rows
    notes.append(
        f"Only helper columns are filled in {listed_rows(rows.rows[~own])}, so nothing is "
        "predicted there."
    )
    return rows.take(own)


def _as_shown(block: Block, settings: Settings, notes: list[str]) -> Block:
    """Return the rows that take part, and move what there is to say of them to `notes`."""
    _refuse_ragged_lines(block)
    notes += block.notes
    block = replace(block, notes=())
    hidden = np.isin(block.rows, block.sheet.hidden_rows if block.sheet else ())
    if not (count := int(hidden.sum())):
        return block
    rows = f"{counted(count, 'hidden or filtered row')} of {block}"
    rows += f" ({listed_rows(block.rows[hidden])})"
    if not settings.visible_only:
        notes.append(f"{rows} took part like any other. --visible-only leaves them out.")
        return block
    if hidden.all():
        raise KnnError(f"Every row of {block} is hidden. Show some, or leave --visible-only out.")
    notes.append(f"{rows} took no part (--visible-only).")
    return block.take(~hidden)


def _refuse_ragged_lines(block: Block) -> None:
    """A separator inside a cell that has no quotes moves the rest of its line to the right."""
    sheet = block.sheet
    if not sheet or not len(sheet.line_widths) or block.header_row is None:
        return
    width = sheet.line_widths[block.header_row]
    beyond = [strip.filled()[block.rows] for strip in sheet.columns[width:]]
    if beyond and len(rows := block.rows[np.any(beyond, axis=0)]):
        raise KnnError(
            f'In "{block.file.name if block.file else sheet.name}", {listed_rows(rows)} '
            f"{'has' if len(rows) == 1 else 'have'} more cells than the header's {width}. Put "
            "quotes around any cell that holds the separator, or add the missing header."
        )
