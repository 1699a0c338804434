"""How the sheets and columns that knn_excel wrote are known again.

Each mark is a hidden defined name that belongs to one sheet, because Excel and LibreOffice keep
such names when they save, and move them with their cells. docs/saving.md describes the format.
"""

import re
from dataclasses import dataclass

from knn_excel.xlsx.package import Package

VERSION = 1
SHEET_MARK = "_knn_excel_sheet"
COLUMN_MARK = "_knn_excel_column_"

# No sheet's name can hold a slash.
_SHEET = re.compile(r'"(\d{1,6})/([^/]*)/([^/]*)/([^/]*)(?:/.*)?"')
_COLUMN_NAME = re.compile(COLUMN_MARK + r"\d+_([A-Za-z]+)_(\d{1,7})(_bare)?")
_COLUMN = re.compile(r".*!\$([A-Z]{1,3})\$([1-9]\d{0,6})(?::\$\1\$([1-9]\d{0,6}))?")


@dataclass(frozen=True)
class SheetMark:
    version: int
    verb: str  # the job that wrote it: predict, similar or fill
    role: str  # "KNN Summary", also where the sheet had to take another name
    kept: bool  # the user renamed or copied it, so it is never replaced


@dataclass(frozen=True)
class ColumnMark:
    name: str  # of the defined name
    sheet: str
    role: str  # "Prediction"
    different_values: int  # sorting, copying or deleting rows never makes them more; typing does
    has_header: bool
    letter: str
    first_row: int  # as in the margin; the header's, if there is one
    last_row: int

    def still_holds(self, first_cell: object) -> bool:
        """A column is the user's once they have typed over its header, or cleared it."""
        return not self.has_header or str(first_cell).startswith(column_header(self.role))


def column_header(role: str) -> str:
    return f"KNN {role}"


def column_mark(number: int, role: str, different_values: int, has_header: bool) -> str:
    """Return the defined name for a column."""
    return f"{COLUMN_MARK}{number}_{role}_{different_values}{'' if has_header else '_bare'}"


def sheet_mark(verb: str, role: str, name: str) -> str:
    """Return the formula for a sheet's SHEET_MARK."""
    return f'"{VERSION}/{verb}/{role}/{name}"'


def marked_sheets(package: Package) -> dict[str, SheetMark]:
    """Return by name the sheets that knn_excel wrote, and the user's copies of them."""
    return {
        name.sheet: SheetMark(int(found[1]), found[2], found[3], kept=found[4] != name.sheet)
        for name in package.names
        if name.name == SHEET_MARK and name.sheet and (found := _SHEET.fullmatch(name.formula))
    }


def marked_columns(package: Package) -> list[ColumnMark]:
    """Return the columns that knn_excel wrote on the user's own sheets."""
    return [
        ColumnMark(
            *(name.name, name.sheet, label[1], int(label[2]), not label[3]),
            *(at[1], int(at[2]), int(at[3] or at[2])),
        )
        for name in package.names
        if name.sheet
        and (label := _COLUMN_NAME.fullmatch(name.name))
        and (at := _COLUMN.fullmatch(name.formula))
    ]
