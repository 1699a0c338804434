"""What sort each cell is, and whether a row of cells heads the rows below it."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from knn_excel.arrays import Bools
from knn_excel.table.dates import MAY_BE_DATE, readings
from knn_excel.table.numerals import MAY_BE_NUMBER, numeral
from knn_excel.table.words import MISSING, folded, shown
from knn_excel.xlsx.strip import Cell, Strip

Sorts = NDArray[np.int8]
BLANK, NUMBER, WORD, MARK = range(4)  # a date is a NUMBER; a MARK is "?", "NA" or an error
SAMPLE = 30

_NOT_PLAINLY_A_WORD = f"{MAY_BE_NUMBER.pattern}|{MAY_BE_DATE.pattern}|(?i:{MISSING.pattern}$)"
_PLAINLY_A_NUMBER = re.compile(r"[-$\d][\d.,/: -]*+%?")


def sorts_of(strip: Strip) -> Sorts:
    doubtful = re.compile(_NOT_PLAINLY_A_WORD).match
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


def number_columns(sorts: Sorts) -> Bools:
    return (sorts == NUMBER).sum(axis=0) > (sorts == WORD).sum(axis=0)


def is_header(columns: Sequence[Strip]) -> bool:
    """Return whether the first filled row of these columns is their header."""
    filled = np.flatnonzero(np.any([strip.filled() for strip in columns], axis=0))[:200]
    columns = [strip.take(filled) for strip in columns]
    if not len(filled):
        return False
    return heads(
        np.column_stack([sorts_of(strip) for strip in columns]), [list(c) for c in columns]
    )


def heads(sorts: Sorts, columns: Sequence[Sequence[Cell]]) -> bool:
    """Return whether the first row heads the others. `columns` holds the cells of `sorts`."""
    first, numeric = sorts[0], number_columns(sorts[1:SAMPLE])
    if len(sorts) == 1:
        return not (first == NUMBER).any()
    over_numbers = [
        (column[0], column[1:]) for column, yes in zip(columns, numeric, strict=True) if yes
    ]
    named = sum(_names_numbers(cell, below) for cell, below in over_numbers)
    numbers = [cell for cell, _ in over_numbers if isinstance(cell, float)]
    texts = [
        column
        for column, sort, yes in zip(columns, first, numeric, strict=True)
        if sort == WORD and not yes
    ]
    recurring = _recurring(texts)
    if named:
        filled = int(np.isin(first[numeric], (NUMBER, WORD)).sum())
        return (2 * named > filled and recurring <= len(texts) // 2) or (
            not recurring and (2 * named >= filled or _in_sequence(numbers))
        )
    if (first[numeric] == NUMBER).any():
        return not recurring and _numbered_header(over_numbers, numbers, texts)
    return bool(texts) and 2 * recurring < len(texts)


def _names_numbers(cell: Cell, below: Sequence[Cell]) -> bool:
    """A word over numbers; also "1st floor" or "5G", unless the cells below have that unit."""
    if not isinstance(cell, str) or MISSING.fullmatch(cell) or readings(cell):
        return False
    found = numeral(cell)
    if not found:
        return _sort(cell) == WORD
    letters = found.unit if found.unit.isalpha() else ""
    return bool(letters) and not any((other := numeral(c)) and other.unit for c in below[:SAMPLE])


def _recurring(columns: Sequence[Sequence[Cell]]) -> int:
    """Count the columns whose first cell comes again, other than in a repeat of the whole row."""
    keys = [[folded(shown(cell)) for cell in column] for column in columns]
    rows = list(zip(*keys, strict=True))
    others = [row for row in rows if row != rows[0]]
    if 4 * len(others) < 3 * (len(rows) - 1):
        return len(columns)
    return sum(any(row[at] == rows[0][at] for row in others) for at in range(len(columns)))


def _in_sequence(numbers: Sequence[float]) -> bool:
    steps = set(np.diff(numbers).tolist())
    return len(steps) == 1 and steps.pop() > 0 and numbers[0].is_integer()


def _numbered_header(
    over_numbers: Sequence[tuple[Cell, Sequence[Cell]]],
    numbers: Sequence[float],
    texts: Sequence[Sequence[Cell]],
) -> bool:
    """Years, or the 0, 1, 2 of an export, over numbers of another sort."""
    if len(numbers) != len(over_numbers) or not _in_sequence(numbers):
        return False
    below = [c for _, cells in over_numbers for c in cells if isinstance(c, float)]
    are_years = (
        numbers[0] > 1900
        and numbers[-1] < 2100
        and not any(abs(c - numbers[0]) < 10 for c in below)
    )
    counts_up = numbers[0] in (0, 1) and numbers[1] == numbers[0] + 1
    over_decimals = 2 * sum(c % 1 > 0 for c in below) > len(below)
    over_labels = any(2 * len(set(column)) < len(column) for column in texts)
    return are_years or (
        counts_up and (len(numbers) > 5 or (len(numbers) > 2 and over_decimals) or over_labels)
    )
