"""One sheet's cells, wherever they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from knn_excel.xlsx.refs import Area
from knn_excel.xlsx.strip import Cell, Strip

type Lookup = Callable[[int, int], str]
"""Takes a row and a column, and gives "" where it knows nothing."""


def _nothing(row: int, column: int) -> str:
    return ""


@dataclass(frozen=True, eq=False)
class Sheet:
    """Rows and columns count from A1, which is (0, 0). An error cell is its text, "#N/A"."""

    name: str
    columns: Sequence[Strip]  # all of one length
    merged: Sequence[Area] = ()
    hidden_rows: Sequence[int] = ()
    tables: Sequence[Area] = ()  # Excel tables, with their headers and without their totals
    totals: Sequence[Area] = ()  # their total rows
    formula: Lookup = _nothing
    number_format: Lookup = _nothing
    # The decimal mark of a text file's numbers; "?" where its separator says it may be either.
    decimal: str = ""
    line_widths: Sequence[int] = ()  # how many cells each line of a text file has

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def width(self) -> int:
        return len(self.columns)

    def cell(self, row: int, column: int) -> Cell:
        inside = 0 <= column < self.width and 0 <= row < self.height
        return self.columns[column][row] if inside else None

    def rows(self) -> Iterator[list[Cell]]:
        return map(list, zip(*self.columns, strict=True))
