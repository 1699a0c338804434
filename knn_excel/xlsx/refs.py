"""Cell references. Rows and columns count from 0, as in XlsxWriter: (0, 0) is A1."""

import re
from typing import NamedTuple

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384

_CORNER = re.compile(r"\$?([A-Za-z]{1,3})?\$?([1-9][0-9]{0,6})?")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_READS_AS_A_VALUE = re.compile(r"[A-Z]{1,3}\d+|[RC]\d*|R\d*C\d*|[RC]\d+\w*|TRUE|FALSE", re.I)


class Area(NamedTuple):
    """A rectangle of cells. Like a slice, it stops before `bottom` and `right`."""

    top: int
    left: int
    bottom: int
    right: int

    def __str__(self) -> str:
        first, last = address(self.top, self.left), address(self.bottom - 1, self.right - 1)
        return first if first == last else f"{first}:{last}"

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row < self.bottom and self.left <= column < self.right

    def meets(self, other: Area) -> bool:
        rows = self.top < other.bottom and other.top < self.bottom
        return rows and self.left < other.right and other.left < self.right


def letters(column: int) -> str:
    """Return "A" for 0 and "AA" for 26."""
    higher, last = divmod(column, 26)
    return (letters(higher - 1) if higher else "") + chr(ord("A") + last)


def column_of(text: str) -> int | None:
    """Return 0 for "A" or "a", and None for text that is not a column's letters."""
    if not (text.isascii() and text.isalpha() and len(text) <= 3):
        return None
    number = 0
    for letter in text.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1 if number <= MOST_COLUMNS else None


def address(row: int, column: int, sheet: str = "") -> str:
    """Return "B4", or with a sheet "'My data'!B4"."""
    return on_sheet(sheet, f"{letters(column)}{row + 1}")


def quoted(sheet: str) -> str:
    """Return the sheet's name as a formula needs it. Needless quotes do no harm."""
    if _PLAIN_NAME.fullmatch(sheet) and not _READS_AS_A_VALUE.fullmatch(sheet):
        return sheet
    return "'" + sheet.replace("'", "''") + "'"


def on_sheet(sheet: str, cells: object) -> str:
    return f"{quoted(sheet)}!{cells}" if sheet else str(cells)


def split_sheet(reference: str) -> tuple[str, str]:
    """Return ("My data", "B4:F9") for "'My data'!B4:F9". The sheet is "" where there is none."""
    sheet, _, cells = reference.strip().removeprefix("=").rpartition("!")
    if len(sheet) > 1 and sheet[0] == sheet[-1] == "'":
        sheet = sheet[1:-1].replace("''", "'")
    return sheet, cells


def area_of(text: str) -> Area | None:
    """Read "B4", "$B$4:$F$90", "A:D" or "2:40". Return None for anything else."""
    corners = [_CORNER.fullmatch(corner.strip()) for corner in text.split(":")]
    found = [corner.groups() for corner in corners if corner and any(corner.groups())]
    if len(found) != len(corners) or len(found) > 2 or (len(found) == 1 and not all(found[0])):
        return None
    named = [column_of(name) for name, _ in found if name]
    columns = [column for column in named if column is not None]
    rows = [int(number) - 1 for _, number in found if number]
    if columns != named or not {len(rows), len(columns)} <= {0, len(found)}:
        return None
    rows, columns = rows or [0, MOST_ROWS - 1], columns or [0, MOST_COLUMNS - 1]
    area = Area(min(rows), min(columns), max(rows) + 1, max(columns) + 1)
    return area if area.bottom <= MOST_ROWS else None
