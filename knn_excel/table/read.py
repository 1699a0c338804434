"""A source as a typed table: find the table, its helper columns, the new rows and the target."""

from collections.abc import Mapping, Sequence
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
from knn_excel.table.labeled import labeled_table, require_a_column
from knn_excel.table.loose_row import loose_row, typed_row
from knn_excel.table.names import column_named, matched
from knn_excel.table.new_rows import by_position, joined
from knn_excel.table.places import Source
from knn_excel.table.ranges import with_grid
from knn_excel.table.target import edge_run, unlabeled
from knn_excel.table.typed import Table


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
        return reading.finished(labeled_table(reading.block, None, settings, helpers), helpers)
    return reading.with_target(
        None if new is None else Source(new, settings, "the new rows' DataFrame")
    )


def with_new_rows(table: Table, source: object, settings: Settings | None = None) -> Table:
    """Return a typed table with other new rows: those of a source, or of a grid of cells."""
    if isinstance(source, list | tuple):
        return with_grid(table, source)
    announce("Reading")
    settings = replace(settings or Settings(), target=table.target.name if table.target else None)
    rows, other = table.known, Source(source, settings, "the new rows' DataFrame")
    known = Block(
        rows.cells,
        rows.numbers - 1,
        rows.sheet_columns,
        unnamed=frozenset(() if rows.header_row else rows.cells),
    )  # type: ignore[arg-type]
    notes: list[str] = []
    blocks = other.at(settings.new, "new") if settings.new else _any_rows(other)
    block = _visible(_new_block(blocks, known, settings.target), settings, notes)
    return joined(table, block, (*other.notes, *notes))


class _Reading:
    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.settings = source, settings
        self.notes: list[str] = []
        block, self.others = self._find_table()
        if block.sheet:
            header = (
                "no header row"
                if block.header_row is None
                else f"its headers in row {block.header_row + 1}"
            )
            how = "" if settings.data else " --data points at another."
            self.notes.append(f"The table is {block}, with {header}.{how}")
        self.notes += block.notes
        self.block = _visible(replace(block, notes=()), settings, self.notes)
        self.contents = Contents(self.block, settings)

    def _find_table(self) -> tuple[Block, list[Block]]:
        source, settings = self.source, self.settings
        if settings.data:
            chosen = layout.choose_table(
                [b for b in source.at(settings.data, "data") if len(b)], settings.target
            )
            sheet, area = source.place(settings.data, "data")
            others = [
                b for b in source.blocks() if b.sheet is not chosen.sheet or not _overlap(b, chosen)
            ]
            return (
                (chosen, others) if area else layout.joined_below(chosen, others, settings.target)
            )
        blocks = source.blocks()
        tables = self._tables(blocks) or self._tables(source.blocks(hidden=True))
        tables = tables or [
            block for block in blocks if len(block) > 1 or (len(block) and len(block.strips) > 1)
        ]
        if not tables:
            raise KnnError(
                f"{source} holds no table: no rows were found below a header. Add the rows, or point at them with --data."
            )
        return layout.joined_below(
            layout.choose_table(tables, settings.target), blocks, settings.target
        )

    def _tables(self, blocks: Sequence[Block]) -> list[Block]:
        """Return the blocks that could be the table, without those that --new points at."""
        tables = [block for block in blocks if len(block) and len(block.strips) > 1]
        if len(tables) < 2 or not self.settings.new or _is_typed_row(self.settings.new):
            return tables
        sheet, area = self.source.place(self.settings.new, "new")

        def is_new(block: Block) -> bool:
            inside = not area or bool(
                block.area
                and area.holds(block.area.top + 1, block.area.right - 1)
                and area.meets(block.area)
            )
            return bool(block.sheet and block.sheet.name == sheet and inside)

        return [block for block in tables if not is_new(block)] or tables

    def with_target(self, other: Source | None) -> Table:
        settings = self.settings
        target = column_named(settings.target, self.block, "target") if settings.target else None
        given = self._given_rows(other, target)
        found = None if given else self._found_rows(target)
        new = given or found
        if target is None:
            target = self._guessed_target(given, found)
        block = self.block
        refuse_uncalculated(block, target)
        blank = unlabeled(self.contents, target, self.notes)
        if blank.all():
            raise KnnError(
                f'Column "{target}" of {block} holds no labels to learn from. Fill some in, or name another with --target.'
            )
        if not settings.data:
            layout.refuse_a_second_table(
                block, [b for b in self.others if not settings.new], target
            )
        if not given:
            new = self._rows_to_predict(blank, target)
        inside = new is None
        rows = block.take(blank) if new is None else new
        helpers = helper_columns(self.contents, target, rows)
        if inside:
            rows = _with_own_values(rows, helpers, self.notes)
        elif count := int(blank.sum()):
            self.notes.append(
                f'{counted(count, "row has", "rows have")} no "{target}", and took no part: {block.places(target, blank)}.'
            )
        table = labeled_table(
            block.take(~blank), target, settings, helpers, honest_ranks(block, rows)
        )
        table = self.finished(table, helpers)
        if not len(rows):
            return table
        notes: list[str] = [*(other.notes if other else ())]
        table = joined(table, rows if inside else _visible(rows, settings, notes), tuple(notes))
        require_a_column(table, block)
        return table

    def finished(self, table: Table, helpers: Mapping[str, str]) -> Table:
        dropped = [column.name for column in table.columns if column.kind == "helper"]
        if dropped:
            self.notes.append(
                f"Left out as {'a helper column' if len(dropped) == 1 else 'helper columns'}: "
                f"{listed_names(dropped, most=10)}. To use one, name it with the others in --columns."
            )
        return replace(table, notes=(*self.source.notes, *self.notes, *table.notes))

    def _given_rows(self, other: Source | None, target: str | None) -> Block | None:
        where, block = self.settings.new, self.block
        if other:
            return _new_block(_any_rows(other), block, target)
        if not where:
            return None
        if _is_typed_row(where):
            return typed_row(where, block)
        home = block.sheet.name if block.sheet else ""
        blocks = self.source.at(where, "new", home)
        sheet, area = self.source.place(where, "new", home)
        if area and block.area and sheet == home and area.meets(block.area):
            chosen = (block.rows >= area.top) & (block.rows < area.bottom)
            self.block = block.take(~chosen)
            self.contents = Contents(self.block, self.settings)
            if chosen.all() or not chosen.any():
                raise KnnError(
                    f'--new: "{where}" must hold some rows of the table, not all or none.'
                )
            return block.take(chosen)
        if not (
            blocks := [b for b in blocks if b.sheet is not block.sheet or not _overlap(b, block)]
        ):
            raise KnnError(
                f'--new: "{where}" holds only the table itself. Leave --new out to predict its rows that have no label.'
            )
        return _new_block(blocks, block, target)

    def _found_rows(self, target: str | None) -> Block | None:
        """Return the likeliest new rows outside the table."""
        candidates, _ = layout.candidates_for_new_rows(self.block, self.others, target)
        if candidates and not layout.has_labels(candidates[0], self.block, target):
            return candidates[0]
        return loose_row(self.block, target, self.others) or next(iter(candidates), None)

    def _guessed_target(self, given: Block | None, found: Block | None) -> str:
        runs = edge_runs(self.contents)
        # Helper columns are blank in the new rows too, and some in further rows.
        inside = self.block.take(min(runs.values(), key=np.sum)) if runs else None
        helpers = helper_columns(self.contents, None, given or found or inside)
        target, note = guess_target(self.contents, given or found, helpers)
        self.notes.append(note)
        return target

    def _rows_to_predict(self, blank: Bools, target: str) -> Block | None:
        """Return the new rows, or None if they are the table's own rows without a label."""
        block = self.block
        candidates, copies = layout.candidates_for_new_rows(block, self.others, target)
        if copies:
            self.notes.append(
                f"Left out as a copy of the table's rows: {listed(list(map(str, copies)))}."
            )
        found = self._found_rows(target)
        labeled = found is not None and layout.has_labels(found, block, target)
        rivals = layout.rivals(candidates, block, target) if found in candidates else []
        if (
            found is None
            or edge_run(blank)
            or (labeled and blank.any())
            or (labeled and rivals and self.settings.data)
        ):
            if candidates:
                self.notes.append(
                    f"Not read, though the headers are the table's: {listed(list(map(str, candidates)))}. To predict such rows, point at them with --new."
                )
            return None
        if rivals:
            places = listed([str(place) for place in (found, *rivals)])
            if labeled:
                raise KnnError(
                    f"{block}, {places} have the same headers, and all have labels. Name the table with --data, and any rows to predict with --new."
                )
            raise KnnError(f"The rows to predict may be any of {places}. Say which with --new.")
        scored = " They have labels already, so they are scored as a test." if labeled else ""
        self.notes.append(f"The new rows are {found}.{scored} --new points at others.")
        return found


def _is_typed_row(where: str) -> bool:
    return "=" in where.strip()[1:] and not where.strip().startswith("'")


def _overlap(one: Block, other: Block) -> bool:
    return bool(one.area and other.area and one.area.meets(other.area))


def _any_rows(source: Source) -> list[Block]:
    blocks = [block for block in source.blocks() if len(block)] or source.blocks(hidden=True)
    if not any(map(len, blocks)):
        raise KnnError(f"{source} holds no rows to predict. Add them below the table's headers.")
    return blocks


def _new_block(blocks: Sequence[Block], table: Block, target: str | None) -> Block:
    """Return the new rows among the blocks that the user pointed at."""
    block = layout.best_match(blocks, table)
    named = [name for name in block.strips if name not in block.unnamed]
    if matched(named, table.strips) or (named and len(table.unnamed) < len(table.strips)):
        return block
    return by_position(block, table, target)


def _with_own_values(rows: Block, helpers: Mapping[str, str], notes: list[str]) -> Block:
    """Drop rows that hold only helper formulas, filled down past the end of the table."""
    if not helpers or not len(rows):
        return rows
    own = np.any(
        [strip.filled() for name, strip in rows.strips.items() if name not in helpers], axis=0
    )
    if not own.all():
        notes.append(
            f"Only helper columns are filled in {listed_rows(rows.rows[~own])}, so nothing is predicted there."
        )
    return rows.take(own)


def _visible(block: Block, settings: Settings, notes: list[str]) -> Block:
    hidden = (
        np.isin(block.rows, block.sheet.hidden_rows)
        if block.sheet and block.sheet.hidden_rows
        else None
    )
    if hidden is None or not (count := int(hidden.sum())):
        return block
    rows = (
        f"{counted(count, 'hidden or filtered row')} of {block} ({listed_rows(block.rows[hidden])})"
    )
    if not settings.visible_only:
        notes.append(f"{rows} took part like any other. --visible-only leaves them out.")
        return block
    if hidden.all():
        raise KnnError(f"Every row of {block} is hidden. Show some, or leave --visible-only out.")
    notes.append(f"{rows} took no part (--visible-only).")
    return block.take(~hidden)
