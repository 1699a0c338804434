"""The arguments of a worksheet function, from the values that Excel hands over to cells."""

import marshal
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import chain
from typing import Any, Self, cast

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


@dataclass(frozen=True)
class Grid:
    rows: Sequence[Sequence[Any]]  # of a tall range, without the blank ones at its end
    height: int  # of the range as the user gave it

    @classmethod
    def of(cls, value: Any, height: int = 0) -> Self:
        """Take one value, one row or rows. `height` is the range's, if only its top was read."""
        if isinstance(value, cls):
            return value
        rows = value if isinstance(value, tuple | list) else (value,)
        if not (rows and isinstance(rows[0], tuple | list)):
            rows = (rows or (None,),)
        height = height or len(rows)
        return cls(rows[: _filled_rows(rows)] if height > TALL else rows, height)

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.rows[0])

    def cells(self, height: int = 0) -> Cells:
        """Return the rows as a file's reader would give them, blank ones added up to `height`."""
        rows = self.rows
        if not _PLAIN.issuperset(map(type, chain.from_iterable(rows))):
            rows = [tuple(v if type(v) in _PLAIN else _cell(v) for v in row) for row in rows]
        return (*rows, *[(None,) * len(rows[0])] * (height - len(rows)))


def side_by_side(left: Grid, right: Grid) -> tuple[Cells, Cells]:
    """Return the cells of two ranges, cut by equally many blank rows so that they still align."""
    spare = min(left.height - len(left.rows), right.height - len(right.rows))
    return left.cells(left.height - spare), right.cells(right.height - spare)


def fingerprint(grid: Grid) -> object:
    """Return something equal only for equal values of equal types: Python takes TRUE for 1."""
    try:
        # Version 2 does not note which equal values are one object.
        return grid.height, marshal.dumps(cast(tuple, grid.rows), 2)
    except ValueError:  # a date or currency, for which the slower way is the only one
        rows = tuple(map(tuple, grid.rows))
        return grid.height, rows, list(map(type, chain.from_iterable(rows)))


def _filled_rows(rows: Sequence[Sequence[Any]]) -> int:
    """Count the rows down to the last filled one, at least 1, comparing thousands at a time."""
    end, step = len(rows), 4096
    blank = ([None] if isinstance(rows[0], list) else (None,)) * len(rows[0])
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
    if isinstance(value, int) and 2000 <= value - _FIRST_ERROR < 2100:
        return _ERRORS.get(value - _FIRST_ERROR, "#VALUE!")
    return float(value) if isinstance(value, Decimal | int | float) else value
