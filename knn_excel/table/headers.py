"""What sort each cell is, and whether a row of cells heads the rows below it."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from knn_excel.table.dates import MAY_BE_DATE, readings
from knn_excel.table.numerals import MAY_BE_NUMBER, numeral
from knn_excel.table.words import MISSING, folded, shown
from knn_excel.xlsx.strip import Cell, Strip

type Sorts = NDArray[np.int8]
Cells = Sequence[Cell]
BLANK, NUMBER, WORD, MARK = range(4)  # a date is a NUMBER; a MARK is "?", "NA" or an error
SAMPLE = 30

# Quick to test, and false only of words.
_MAY_BE_NO_WORD = re.compile(
    r"(?![A-Za-z][-_\d])"  # most IDs fail here at once
    f"(?:{MAY_BE_NUMBER.pattern}|{MAY_BE_DATE.pattern}|(?i:{MISSING.pattern}$))"
)
_PLAINLY_A_NUMBER = re.compile(r"[-$\d][\d.,/: -]*+%?")


def sorts_of(strip: Strip) -> Sorts:
    doubtful = _MAY_BE_NO_WORD.match
    per_other = [
        WORD if type(cell) is str and not doubtful(cell) else _sort(cell) for cell in strip.others
    ]
    sorts = strip.spread(per_other, BLANK, np.int8)
    sorts[~np.isnan(strip.numbers)] = NUMBER
    return sorts


def _sort(cell: Cell) -> int:
    if not isinstance(cell, str):
        return WORD if isinstance(cell, bool) else NUMBER
    if MISSING.fullmatch(cell):
        return MARK
    is_number = _PLAINLY_A_NUMBER.fullmatch(cell) or numeral(cell) or readings(cell)
    return NUMBER if is_number else WORD


def is_header(columns: Sequence[Strip]) -> bool:
    """Return whether the first filled row of these columns is their header."""
    rows = np.flatnonzero(np.any([strip.filled() for strip in columns], axis=0))[:200]
    columns = [strip.take(rows) for strip in columns]
    sorts = np.column_stack([sorts_of(strip) for strip in columns])
    return len(rows) > 0 and heads(sorts, [strip[:] for strip in columns])


def heads(sorts: Sorts, columns: Sequence[Cells]) -> bool:
    """Return whether the first row heads the others. `columns` holds the cells of `sorts`."""
    first, below = sorts[0], sorts[1:SAMPLE]
    if not len(below):
        return NUMBER not in first
    numeric = (below == NUMBER).sum(axis=0) > (below == WORD).sum(axis=0)
    numbers = list(compress(columns, numeric & ((first == NUMBER) | (first == WORD))))
    texts = list(compress(columns, ~numeric & (first == WORD)))
    named = sum(_names_numbers(column[0], column[1:SAMPLE]) for column in numbers)
    if named > 1 and named == len(numbers):
        return True
    recurring = _recurring(texts)
    if not numbers:
        return 2 * recurring < len(texts)
    if 2 * named > len(numbers):
        return 2 * recurring <= len(texts)
    return not recurring and (2 * named == len(numbers) or _is_numbered(numbers, named, texts))


def _names_numbers(cell: Cell, below: Cells) -> bool:
    """A word over numbers; also a date, or "5G", unless the cells below are like that too."""
    if isinstance(cell, date) or readings(cell):
        return not any(map(readings, below))
    if not isinstance(cell, str):
        return isinstance(cell, bool)
    if not (found := numeral(cell)):
        return _sort(cell) == WORD or all(isinstance(other, float | None) for other in below)
    return found.unit.isalpha() and not any(other and other.unit for other in map(numeral, below))


def _recurring(columns: Sequence[Cells]) -> int:
    """Count the columns whose first cell comes again, other than in a repeated header."""
    rows = list(zip(*([folded(shown(cell)) for cell in column] for column in columns), strict=True))
    others = [row for row in rows if row != rows[0]]
    if 4 * len(others) < 3 * (len(rows) - 1):
        return len(columns)
    return sum(any(row[at] == rows[0][at] for row in others) for at in range(len(columns)))


def _is_numbered(columns: Sequence[Cells], named: int, texts: Sequence[Cells]) -> bool:
    """Return whether numbers head these columns: years, wavelengths, or an export's 0, 1, 2."""
    numbers = [column[0] for column in columns if isinstance(column[0], float)]
    steps = np.diff(numbers)
    if len(numbers) < 2 or len(numbers) + named < len(columns) or not _rises(numbers):
        return False
    below = [cell for column in columns for cell in column[1:] if isinstance(cell, float)]
    are_years = all(number.is_integer() and 1900 < number < 2100 for number in numbers)
    if len(numbers) >= 8 and not _rises([column[1] for column in columns]):
        return True
    if (named and (len(numbers) > 4 or np.ptp(steps) == 0)) or (
        are_years and not any(abs(cell - numbers[0]) < 10 for cell in below)
    ):
        return True
    over_decimals = len(numbers) > 2 and 2 * sum(cell % 1 > 0 for cell in below) > len(below)
    over_labels = any(2 * len(set(column)) < len(column) for column in texts)
    counts_up = numbers[0] in (0, 1) and bool((steps == 1).all())
    return counts_up and (len(numbers) > 5 or over_decimals or over_labels)


def _rises(cells: Cells) -> bool:
    return bool((np.diff([cell for cell in cells if isinstance(cell, float)]) > 0).all())
