"""A workbook of the user's data, for a source that is not one that sheets can be added to."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from knn_excel.report.fit import cells_width
from knn_excel.table.typed import Rows
from knn_excel.xlsx.draft import Cells, Draft, Sheet
from knn_excel.xlsx.graft import as_bytes
from knn_excel.xlsx.package import Package
from knn_excel.xlsx.read import Book

_NOT_IN_A_NAME = re.compile(r"[\[\]:*?/\\\x00-\x1f]")
_NARROWEST, _WIDEST = 8.43, 40


class DataCopy:
    """Every cell keeps its address, so that row numbers and links hold."""

    def __init__(self) -> None:
        self._draft = Draft()
        self._draft.selects_a_sheet = False

    def add_book(self, book: Book) -> dict[str, str]:
        """Copy the values of every sheet, and return each one's name in the copy."""
        names = {}
        for name in book.names:
            source, sheet = book.sheet(name), self._add_sheet(name)
            names[name] = sheet.name
            for column, cells in enumerate(source.columns):
                _write(sheet, 0, column, cells)
            sheet.merge += [[a.top, a.left, a.bottom - 1, a.right - 1] for a in source.merged]
            for row in source.hidden_rows:
                sheet.set_row(int(row), options={"hidden": True})
            if name in book.hidden:
                sheet.hide()
        return names

    def add_rows(self, name: str, blocks: Sequence[Rows]) -> str:
        """Put blocks of rows on one sheet, and return its name."""
        sheet = self._add_sheet(name)
        top = min(rows.header_row or int(rows.numbers.min()) for rows in blocks)
        height = max(int(rows.numbers.max()) for rows in blocks) - top + 1
        columns: dict[int, Any] = {}
        for rows in blocks:
            for position, (header, cells) in enumerate(rows.cells.items()):
                at = rows.sheet_columns.get(header, position)
                column = columns.setdefault(at, np.full(height, None, object))
                column[rows.numbers - top] = np.fromiter(cells, object, len(rows))
                if rows.header_row:
                    column[rows.header_row - top] = header
        for at, column in columns.items():
            _write(sheet, top - 1, at, column.tolist())
        return sheet.name

    def _add_sheet(self, wanted: str) -> Sheet:
        name = _NOT_IN_A_NAME.sub(" ", wanted)[:31].strip("'") or "Data"
        return self._draft.add_worksheet(self._draft.free_name(name))

    def package(self) -> Package:
        return Package(as_bytes(self._draft))


def _write(sheet: Sheet, row: int, column: int, cells: Sequence[Any]) -> None:
    sheet.write_columns(row, column, [Cells(cells)])
    if (width := cells_width(cells[:200]) + 2) > _NARROWEST:
        sheet.set_column(column, column, min(width, _WIDEST))
