"""New columns next to a table on one of the user's own sheets.

No cell of the user's is overwritten. A column of an earlier run is filled again where it stands,
so that formulas which point at it keep working.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, takewhile
from typing import Any

from xlsxwriter.utility import xl_range_abs

from knn_excel.errors import KnnError
from knn_excel.xlsx import marks, widening
from knn_excel.xlsx.cellxml import BLANK, value_xml
from knn_excel.xlsx.graft import Graft
from knn_excel.xlsx.host_sheet import HostSheet
from knn_excel.xlsx.package import SheetEntry, is_true
from knn_excel.xlsx.refs import MOST_COLUMNS, Area, area_of, column_of, letters, on_sheet
from knn_excel.xlsx.widening import ExcelTable

_FILTER_NAME = "_xlnm._FilterDatabase"


@dataclass(frozen=True)
class NewColumn:
    role: str  # one word: "Prediction" gets the header "KNN Prediction"
    rows: Sequence[int]  # counted from 0
    values: Sequence[Any]
    number_format: str = ""
    width: float = 0


@dataclass(frozen=True)
class Block:
    """A table of the user's, and the columns to put next to it."""

    sheet: str
    area: Area
    header_row: int | None  # counted from 0
    columns: Sequence[NewColumn]


def write_beside(graft: Graft, blocks: Sequence[Block]) -> None:
    """Write the blocks' columns, and empty those of an earlier run that are not among them."""
    names = {block.sheet for block in blocks} | {m.sheet for m in marks.marked_columns(graft.host)}
    for entry in graft.host.sheets:
        if entry.name in names:
            sheet = _Sheet(graft, entry)
            for block in blocks:
                if block.sheet == entry.name:
                    sheet.write(block)
            sheet.finish()
            graft.workbook.recalculate_on_opening()


def is_protected(sheet: HostSheet) -> bool:
    return any(is_true(node.get("sheet")) for node in sheet.frame.root.all("sheetProtection"))


class _Sheet:
    def __init__(self, graft: Graft, entry: SheetEntry) -> None:
        self._graft, self._entry, self._name = graft, entry, entry.name
        self._cells = HostSheet(graft.host, entry.part)
        self._root = self._cells.frame.root
        if is_protected(self._cells):
            raise KnnError(
                f'The sheet "{entry.name}" is protected, so the KNN columns beside its table '
                "cannot be written. Unprotect it (Review, Unprotect Sheet), or use --report-only."
            )
        self._tables = widening.tables_of(graft.revision, entry.part)
        self._variant = cache(graft.styles.variant)
        self._shows_when_empty = cache(graft.styles.shows_when_empty)
        self._written: list[Area] = []
        self._widths: dict[int, float] = {}
        self._numbers = count(1)
        for name in graft.host.names:
            if name.sheet == entry.name and name.name.startswith(marks.COLUMN_MARK):
                graft.workbook.undefine(name.name, name.sheet)
        self._earlier = {
            mark: area
            for mark in marks.marked_columns(graft.host)
            if mark.sheet == entry.name and (column := column_of(mark.letter)) is not None
            if mark.still_holds(self._cells.text(mark.first_row - 1, column))
            for area in [Area(mark.first_row - 1, column, mark.last_row, column + 1)]
        }

    def write(self, block: Block) -> None:
        area, header_row = block.area, block.header_row
        top = area.top if header_row is None else header_row
        first_row = area._replace(top=top, bottom=top + 1)
        table = next((table for table in self._tables if table.area.meets(first_row)), None)
        bottom = area.bottom
        if table:
            area, header_row = _around(area, table.area), table.header_row
            bottom = max(bottom, table.area.bottom - table.root.number("totalsRowCount"))
        rows = range(area.top if header_row is None else header_row, bottom)
        places = {new.role: self._reclaim(new.role, rows, header_row) for new in block.columns}
        reused = min((column for column in places.values() if column is not None), default=0)
        between = set(range(area.right, reused))
        if reused >= area.right and (table or (between and between - self._taken_columns(area))):
            self._say_apart(reused)
        if fresh := [role for role, column in places.items() if column is None]:
            first = self._add_columns(fresh, area, header_row, table)
            places |= dict(zip(fresh, count(first)))
        ours = {column for column in places.values() if column is not None}
        looks = self._looks(block.area, rows, ours)
        for new in block.columns:
            column = places[new.role] or 0
            has_header = header_row is not None
            different = self._fill(new, column, looks, range(rows.start + has_header, rows.stop))
            self._mark(
                new.role, Area(rows.start, column, rows.stop, column + 1), different, has_header
            )

    def _reclaim(self, role: str, rows: range, header_row: int | None) -> int | None:
        """Return the column that an earlier run filled for this role, if it is free to reuse."""
        for mark, area in self._earlier.items():
            same_top = area.top == header_row if mark.has_header else header_row is None
            if (
                mark.role != role
                or not same_top
                or area.top >= rows.stop
                or area.bottom <= rows.start
            ):
                continue
            # Rows were perhaps added since, and then sorted in among the others.
            grown = _around(area, area._replace(top=rows.start, bottom=rows.stop))
            if not self._holds_users_cells(mark, grown):
                del self._earlier[mark]
                self._empty(grown, keep_header=mark.has_header)
                return area.left
            self._earlier[mark] = grown
        return None

    def _holds_users_cells(self, mark: marks.ColumnMark, area: Area) -> bool:
        rows = self._cells.rows(area.top + mark.has_header, area.bottom)
        cells = [cell for row in rows if (cell := self._cells.cell(row, area.left)) and cell.filled]
        different = len({cell.stored.removesuffix(b".0") for cell in cells})
        return different > mark.different_values or any(cell.has_formula for cell in cells)

    def _empty(self, area: Area, keep_header: bool) -> None:
        for row in self._cells.rows(area.top + keep_header, area.bottom):
            if self._cells.cell(row, area.left):
                self._cells.clear(row, area.left)

    def _add_columns(
        self, roles: Sequence[str], area: Area, header_row: int | None, table: ExcelTable | None
    ) -> int:
        """Find room, write the headers, take them into the table or filter. Return the first."""
        filters = [a for node in self._root.all("autoFilter") if (a := area_of(node.get("ref")))]
        filtered = next((a for a in filters if a.meets(area)), None)
        first, touches = self._room(area, len(roles), fenced=bool(table or filtered))
        headers, right = [marks.column_header(role) for role in roles], first + len(roles)
        if table and first == table.area.right and not table.is_widened:
            headers = table.widen(self._graft.revision, headers)
            self._tables[self._tables.index(table)] = replace(table, is_widened=True)
        elif table or not touches:
            self._say_apart(first)
        elif filtered and filtered.right < right:
            widening.widen_ranges(self._cells.frame, widening.sortable(self._root), right)
            self._define(_FILTER_NAME, filtered._replace(right=right))
        if header_row is not None:
            style = self._variant(self._look(header_row, area, set()), "")
            for column, header in enumerate(headers, first):
                self._cells.set(header_row, column, style, value_xml(header, False))
        return first

    def _say_apart(self, column: int) -> None:
        self._graft.draft.notes.append(
            f"Other cells stand next to the table, so the KNN columns start further right, in "
            f'column {letters(column)} of "{self._name}". Sorting the table will not move them.'
        )

    def _room(self, area: Area, count: int, fenced: bool) -> tuple[int, bool]:
        """Return the first of `count` free columns, and whether they touch the table.

        They must not close the gap to another block, or Excel would sort the two as one.
        A table or a filter is `fenced`: it has its own bounds.
        """
        taken = self._taken_columns(area)
        first, touches = area.right, True
        while True:
            while first in taken:
                first += 1
            in_the_way = taken & set(range(first, first + count + (not (fenced and touches))))
            if not in_the_way:
                break
            first, touches = max(in_the_way), False
            while first in taken or first - 1 in taken:
                first += 1
        if first + count > MOST_COLUMNS:
            raise KnnError(
                f"There are no free, visible columns to the right of {on_sheet(self._name, area)}. "
                "Clear or unhide some, or leave out --beside."
            )
        return first, touches

    def _taken_columns(self, area: Area) -> set[int]:
        taken = widening.hidden_columns(self._root)
        for row in self._cells.rows(area.top, area.bottom):
            beyond = takewhile(lambda cell: cell.column >= area.right, self._cells.from_right(row))
            taken.update(cell.column for cell in beyond if cell.filled)
        host = self._graft.host
        pivots = [host.document(part).root for part in host.related(self._entry.part, "pivotTable")]
        nodes = [
            *self._root.all("mergeCells", "mergeCell"),
            *(n for p in pivots for n in p.all("location")),
        ]
        others = [area_of(node.get("ref")) for node in nodes]
        others += [*(table.area for table in self._tables), *self._written, *self._earlier.values()]
        for other in filter(None, others):
            if other.meets(area._replace(right=MOST_COLUMNS)):
                taken.update(range(other.left, other.right))
        return taken

    def _look(self, row: int, area: Area, ours: set[int]) -> int:
        """Return the style of the table's last cell in a row."""
        for cell in self._cells.from_right(row):
            if area.left <= cell.column < area.right and cell.column not in ours:
                return cell.style
        return 0

    def _looks(self, area: Area, rows: range, ours: set[int]) -> dict[int, int]:
        return {row: self._look(row, area, ours) for row in self._cells.rows(rows.start, rows.stop)}

    def _fill(self, new: NewColumn, column: int, looks: dict[int, int], body: range) -> int:
        """Write a column's values, and return how many different ones there are."""
        date_1904 = self._graft.host.date_1904
        # Borders and bands run on through the rows that get no value.
        contents = {
            row: BLANK
            for row, look in looks.items()
            if row in body and self._shows_when_empty(look)
        }
        for row, value in zip(new.rows, new.values, strict=True):
            contents[row] = value_xml(value, date_1904)
        for row, content in contents.items():
            self._cells.set(
                row, column, self._variant(looks.get(row, 0), new.number_format), content
            )
        self._widths[column] = max(new.width, self._widths.get(column, 0))
        return len({*contents.values()} - {BLANK})

    def _mark(self, role: str, area: Area, different: int, has_header: bool) -> None:
        self._written.append(area)
        self._define(marks.column_mark(next(self._numbers), role, different, has_header), area)

    def _define(self, name: str, area: Area) -> None:
        cells = xl_range_abs(area.top, area.left, area.bottom - 1, area.right - 1)
        self._graft.workbook.define(name, self._name, on_sheet(self._name, cells))

    def finish(self) -> None:
        frame = self._cells.frame
        for mark, area in self._earlier.items():
            self._retire(mark, area)
        if self._widths:
            widening.set_least_widths(frame, self._widths)
        for node in self._root.all("dimension"):
            if used := area_of(node.get("ref")):
                frame.set(node, ref=_around(used, *self._written))
        self._graft.revision.write(self._entry.part, self._cells.chunks())

    def _retire(self, mark: marks.ColumnMark, area: Area) -> None:
        """Deal with a column of an earlier run that this one did not fill."""
        if self._holds_users_cells(mark, area):
            self._graft.draft.notes.append(
                f"{on_sheet(self._name, area)} is from an earlier run. You have typed in it, so "
                "it was left as it was."
            )
            self._mark(mark.role, area, mark.different_values, mark.has_header)
            return
        # A table's column stays, since formulas may use it by name.
        in_table = any(table.area.meets(area) for table in self._tables)
        self._empty(area, keep_header=in_table and mark.has_header)
        if in_table:
            self._mark(mark.role, area, 0, mark.has_header)


def _around(*areas: Area) -> Area:
    tops, lefts, bottoms, rights = zip(*areas, strict=True)
    return Area(min(tops), min(lefts), max(bottoms), max(rights))
