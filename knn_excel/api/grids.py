"""The arguments of a worksheet function, from the values that Excel hands over to cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, Self

from knn_excel.table.typed import Cell

Cells = Sequence[Sequence[Cell]]

TALL = 10_000  # a range with more rows is taken to end at its last filled one

_PLAIN = {float, str, bool, type(None)}
# COM gives an error as an integer: this number, plus the one by which VBA knows the error.
_FIRST_ERROR = -2146828288
_ERRORS = {
    2000: "#NULL!",
    2007: "#DIV/0!",
    2015: "#VALUE!",
    2023: "#REF!",
    2029: "#NAME?",
    2036: "#NUM!",
    2042: "#N/A",
    2045: "#SPILL!",
    2050: "#CALC!",
}
_ERROR_CODES = range(_FIRST_ERROR + 2000, _FIRST_ERROR + 2100)
_DOUBTFUL = frozenset([False, True, *_ERROR_CODES])  # each equals a number


@dataclass(frozen=True)
class Grid:
    rows: tuple[tuple[Any, ...], ...]  # of a tall range, without the blank ones at its end
    height: int  # of the range as the user gave it

    @classmethod
    def of(cls, value: Any, height: int = 0) -> Self:
        """Take one value, one row or rows. `height` is the range's, if only its top was read."""
        if isinstance(value, cls):
            return value
        rows = value if isinstance(value, tuple | list) else (value,)
        if not (rows and isinstance(rows[0], tuple | list)):
            rows = (rows or (None,),)
        if not (isinstance(rows, tuple) and isinstance(rows[0], tuple)):
            rows = tuple(map(tuple, rows))  # a list could change after it is remembered
        height = height or len(rows)
        return cls(rows[: _filled_rows(rows)] if height > TALL else rows, height)

    def holds_the_same(self, other: Self) -> bool:
        return (
            self.height == other.height
            and self.rows == other.rows
            and all(other._types(column) == types for column, types in self._doubtful.items())
        )

    @cached_property
    def _doubtful(self) -> dict[int, list[type]]:
        """The types in each column where equal values may differ: Python takes TRUE for 1."""
        columns = enumerate(zip(*self.rows, strict=False))
        return {at: self._types(at) for at, cells in columns if not _DOUBTFUL.isdisjoint(cells)}

    def _types(self, column: int) -> list[type]:
        return list(map(type, map(itemgetter(column), self.rows)))

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.rows[0])

    def cells(self, height: int = 0) -> Cells:
        """Return the rows as a file's reader would give them, blank ones added up to `height`."""
        rows: Cells = self.rows
        if not _PLAIN.issuperset(map(type, chain.from_iterable(rows))):
            rows = [tuple(v if type(v) in _PLAIN else _cell(v) for v in row) for row in rows]
        return (*rows, *[(None,) * len(rows[0])] * (height - len(rows)))


def side_by_side(left: Grid, right: Grid) -> tuple[Cells, Cells]:
    """Return the cells of two ranges, cut by equally many blank rows so that they still align."""
    spare = min(left.height - len(left.rows), right.height - len(right.rows))
    return left.cells(left.height - spare), right.cells(right.height - spare)


def _filled_rows(rows: Sequence[Sequence[Any]]) -> int:
    """Count the rows down to the last filled one, at least 1, comparing thousands at a time."""
    end, step = len(rows), 4096
    blank = (None,) * len(rows[0])
    while step:
        if end > step and rows[end - step : end].count(blank) == step:
            end -= step
        else:
            step //= 2
    return end


def _cell(value: Any) -> Cell:
    if isinstance(value, datetime):
        # COM marks every date as UTC, though a cell has no time zone.
        return datetime.combine(value.date(), value.time())
    if isinstance(value, int) and value in _ERROR_CODES:
        return _ERRORS.get(value - _FIRST_ERROR, "#VALUE!")
    return float(value) if isinstance(value, Decimal | int | float) else value
