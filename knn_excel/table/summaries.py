"""Rows that sum up the others: Total, Average, MAX."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.table.canvas import Profile
from knn_excel.table.headers import NUMBER, WORD, Sorts
from knn_excel.table.words import STATISTIC, TOTAL, shown
from knn_excel.xlsx.refs import letters
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Cell

_EDGE = 8
_BUILT_BY_HAND = 5_000  # rows at most
_MOST_CHECKED = 40
_FUNCTIONS = r"(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|MIN|MAX|STDEV|VAR|COUNT)[\w.]*"
# These are also names, grades and kinds of thing.
_EVERYDAY = re.compile(
    r"(?:max|min|average|mean|median?|range|count|weights?|var|sd|std|sigma|계|평균|total\W.*)\W*",
    re.I,
)


def summary_rows(sheet: Sheet, rows: Ints, columns: range, sorts: Sorts, profile: Profile) -> Bools:
    """Return which of a table's rows are summaries. `sorts` are those of its cells."""
    found = np.zeros(len(rows), bool)
    if not profile.numeric.any() or not len(rows):
        return found
    numbers = _numbers(sheet, columns, profile)
    in_text_columns = (sorts[:, profile.wordy] == WORD).sum(axis=1)
    labels = _labels(sheet, rows, columns, sorts, in_text_columns)
    data = ~np.isin(np.arange(len(rows)), list(labels))
    if not data.any() and len(set(labels.values())) == len(labels):
        return ~data
    complete = in_text_columns == profile.wordy.sum()
    texts = Counter(label for _, label in labels.values())
    for at, (column, label) in labels.items():
        # A row with all its words in place needs more than a word to be left out.
        is_odd = not (complete[at] and profile.wordy.any())
        is_out_of_place = column < 0 or profile.numeric[column]
        if TOTAL.fullmatch(label):
            found[at] = (
                is_odd or is_out_of_place or _exceeds(numbers, rows[at], rows[max(at - 1, 0)])
            )
        elif is_odd and is_out_of_place:
            found[at] = True
        elif len(labels) <= _MOST_CHECKED:
            beside_another = any(labels.get(at + step, (0, label))[1] != label for step in (-1, 1))
            found[at] = (
                (not _EVERYDAY.fullmatch(label) and (is_odd or texts[label] == 1))
                or (beside_another and is_odd and texts[label] == 1)
                or any(_agrees(label, numbers, rows[at], rows[w]) for w in (data, data & complete))
            )
    return found | _unlabeled(sheet, rows, columns, sorts, profile, found)


def _unlabeled(
    sheet: Sheet, rows: Ints, columns: range, sorts: Sorts, profile: Profile, known: Bools
) -> Bools:
    """Return the summaries that only their formulas or their values show."""
    found, numbers = known.copy(), _numbers(sheet, columns, profile)
    for at in {*range(len(rows))[:_EDGE], *range(len(rows))[-_EDGE:]}:
        filled = [columns[column] for column in np.flatnonzero(sorts[at] == NUMBER)]
        found[at] |= bool(filled) and all(_sums_up(sheet, int(rows[at]), c) for c in filled)
    if (sorts[-1, profile.wordy] == WORD).sum() < min(max(profile.wordy.sum(), 1), 2):
        found[-1] |= _holds_sums(numbers, rows[-1], rows[:-1][~found[:-1]])
    if len(numbers) > 1 and len(rows) <= _BUILT_BY_HAND:
        partial = np.count_nonzero(sorts, axis=1) < profile.filled
        found[_figures_at_the_end(numbers, rows, partial, found)] = True
    return found


def _numbers(sheet: Sheet, columns: range, profile: Profile) -> list[Floats]:
    return [sheet.columns[columns[at]].numbers for at in np.flatnonzero(profile.numeric)]


def _exceeds(numbers: Sequence[Floats], row: int, other: int) -> bool:
    """A total is seldom smaller than the row above it."""
    smaller = sum(bool(abs(values[row]) < abs(values[other])) for values in numbers)
    return 3 * smaller <= len(numbers) - 1


def _figures_at_the_end(
    numbers: Sequence[Floats], rows: Ints, partial: Bools, found: Bools
) -> list[int]:
    """Return the last rows that hold statistics, in any language or with no label at all.

    One such row might be a new row by chance; two different ones are not.
    """
    last = [at for at in range(len(rows))[-_EDGE:] if partial[at:].all()]
    for end in last if len(last) > 1 else ():
        data = rows[:end][~found[:end]]
        names = {
            at: name
            for name in ("max", "min", "range", "mean", "sd")
            for at in last
            if at >= end and _agrees(name, numbers, rows[at], data)
        }
        if len(set(names.values())) > 1 and len(data) > 4:
            return list(names)
    return []


def _labels(
    sheet: Sheet, rows: Ints, columns: range, sorts: Sorts, in_text_columns: Ints
) -> dict[int, tuple[int, str]]:
    """Return by row the column and text of a word that may call the row a summary.

    The word is the row's only one. Column -1 is the margin at the table's left.
    """
    words = sorts == WORD
    possible = (in_text_columns <= 1) & (words.sum(axis=1) <= 2)
    searched = {int(at): possible & words[:, at] for at in np.flatnonzero(words[possible].any(0))}
    if columns.start:
        searched[-1] = possible & sheet.columns[columns.start - 1].filled()[rows]
    labels: dict[int, tuple[int, str]] = {}
    for column, where in searched.items():
        places = np.flatnonzero(where)
        strip = sheet.columns[columns.start + column].take(rows[places])
        for at in np.flatnonzero(strip.where(_names_a_summary)).tolist():
            labels.setdefault(int(places[at]), (column, shown(strip[at])))
    return labels


def _names_a_summary(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(STATISTIC.fullmatch(cell) or TOTAL.fullmatch(cell))


def _agrees(label: str, numbers: Sequence[Floats], row: int, data: Ints) -> bool:
    """Return whether a row's first numbers are the statistic that its label names."""
    filled = [values for values in numbers if not np.isnan(values[row])][:4]
    verdicts = (_near(values[row], _statistics(label, values[data])) for values in filled)
    return bool(filled) and all(verdicts)


def _statistics(label: str, values: Floats) -> list[float]:
    values, word = values[~np.isnan(values)], label.casefold()
    if len(values) < 2:
        return []
    named: dict[tuple[str, ...], Callable[[], list[Any]]] = {
        ("max",): lambda: [values.max()],
        ("min",): lambda: [values.min()],
        ("total", "계"): lambda: [values.sum()],
        ("count",): lambda: [len(values)],
        ("range",): lambda: [np.ptp(values)],
        ("median",): lambda: [np.median(values)],
        ("average", "mean", "media", "평균"): lambda: [values.mean()],
        ("var",): lambda: [values.var(), values.var(ddof=1)],
        ("",): lambda: [values.std(), values.std(ddof=1)],
    }
    return next(compute() for names, compute in named.items() if word.startswith(names))


def _near(value: float, statistics: list[float]) -> bool:
    """Allow for the rounding that the value's own decimals show."""
    decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
    slack = 0.51 * 10.0**-decimals if decimals else min(0.51, abs(value) / 200)
    return any(abs(value - statistic) <= slack + 1e-9 for statistic in statistics)


def _sums_up(sheet: Sheet, row: int, column: int) -> bool:
    """Return whether a cell's formula goes over its own column, and reads nothing of its row."""
    formula, cell = sheet.formula(row, column), rf"\$?{letters(column)}\$?\d+"
    if not formula or re.search(rf"[A-Z]{row + 1}\b", formula):
        return False
    own_column = rf"{cell}:{cell}|\w*\[[^@#\[]+\]"
    return bool(re.search(rf"{_FUNCTIONS}\((?:\d+,)?(?:{own_column})\)", formula))


def _holds_sums(numbers: Sequence[Floats], row: int, data: Ints) -> bool:
    def is_sum(values: Floats) -> bool:
        terms = np.nan_to_num(values[data])
        return bool(np.isclose(values[row], terms.sum()) and np.count_nonzero(terms) > 2)

    filled = [values for values in numbers if not np.isnan(values[row])]
    return len(filled) >= 2 and len(data) >= 5 and all(map(is_sum, filled))
