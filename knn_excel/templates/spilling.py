"""Workbooks with formulas that spill, which only XlsxWriter's own way of saving can store."""

from collections.abc import Sequence
from datetime import datetime
from io import BytesIO
from typing import Any

from xlsxwriter.worksheet import Worksheet

from knn_excel.report.live_page import LivePage
from knn_excel.xlsx.draft import Cells, Draft, Format
from knn_excel.xlsx.markup import escape
from knn_excel.xlsx.refs import Area, address

Block = Sequence[Sequence[Any]]


class _Sheet(Worksheet):
    def __init__(self) -> None:
        super().__init__()
        self.spilled_text: dict[tuple[int, int], str] = {}

    def _write_cell(self, row: int, column: int, cell: Any) -> None:
        """Store spilled text as a result, as Excel does. Typed text would block the spill."""
        if (text := self.spilled_text.get((row, column))) is None:
            super()._write_cell(row, column, cell)
        else:
            start = f'<c r="{address(row, column)}" s="{cell.format._get_xf_index()}" t="str">'
            self.fh.write(f"{start}<v>{escape(text)}</v></c>")

    def write_columns(self, row: int, column: int, columns: Sequence[Cells]) -> None:
        for at, cells in enumerate(columns, column):
            self.write_column(row, at, cells.values, cells.format)


class SpillingDraft(Draft):
    """Its tables hold values only."""

    worksheet_class = _Sheet

    def as_bytes(self) -> bytes:
        self.filename = BytesIO()
        self.set_properties({"created": datetime(2027, 1, 1)})  # the same bytes on any day
        self.close()
        return self.filename.getvalue()


def write_block(
    page: LivePage, column: int, block: Block, styles: Sequence[Format], formula: str = ""
) -> Area:
    """Write rows of values, and the formula that spills them, without moving the page's row."""
    top, bottom, right = page.row, page.row + len(block), column + len(block[0])
    if formula:
        page.sheet.write_dynamic_array_formula(
            top, column, bottom - 1, right - 1, formula, styles[0], block[0][0]
        )
    for row, cells in enumerate(block, top):
        for at, cell in enumerate(cells):
            if not formula or (row, at) != (top, 0):
                page.put(row, column + at, None, cell, styles[at])
                if formula and isinstance(cell, str):
                    page.sheet.spilled_text[row, column + at] = cell
    return Area(top, column, bottom, right)
