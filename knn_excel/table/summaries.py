"""Rows that sum up the others: Total, Average, MAX."""

import re
from collections.abc import Sequence

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.table.headers import NUMBER, WORD, Sorts
from knn_excel.table.words import STATISTIC, TOTAL, shown
from knn_excel.xlsx.refs import letters
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Cell, Strip

_EDGE = 8
_MOST_CHECKED = 40
_FUNCTIONS = r"(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|MIN|MAX|STDEV|VAR|COUNT)[\w.]*"
# These are also names, grades and kinds of thing.
_EVERYDAY = re.compile(
    r"\s*(?:max|min|average|mean|media|range|count|weights?|var|sd|std|sigma|total\W.*)\s*", re.I
)


def summary_rows(
    sheet: Sheet, rows: Ints, columns: range, sorts: Sorts, numeric: Bools, wordy: Bools
) -> Bools:
    """Return which of a table's rows are summaries. `sorts` are those of its cells."""
    found = np.zeros(len(rows), bool)
    if not numeric.any() or not len(rows):
        return found
    words = sorts == WORD
    few_words = words[:, wordy].sum(axis=1) < wordy.sum()
    labels = _labels(
        sheet, rows, columns, words, few_words | words[:, ~wordy].any(axis=1) | (wordy.sum() == 1)
    )
    edges = sorted({*range(min(_EDGE, len(rows))), *range(max(0, len(rows) - _EDGE), len(rows))})
    numbers = [sheet.columns[columns[at]] for at in np.flatnonzero(numeric)]
    data = np.ones(len(rows), bool)
    data[list(labels)] = False
    if not data.any() and len(set(labels.values())) == len(labels):
        return ~data
    for at, (column, label) in labels.items():
        others = words[at].sum() - 1
        if others and (wordy[column] or others > 1):
            continue
        neighbors = [labels[near][1] for near in (at - 1, at + 1) if near in labels]
        found[at] = (
            not wordy[column]
            or bool(TOTAL.fullmatch(label))
            or (
                len(labels) <= _MOST_CHECKED
                and _is_statistic(label, neighbors, numbers, rows[at], rows[data], few_words[data])
            )
        )
    for at in edges:
        filled = [columns[column] for column in np.flatnonzero(sorts[at] == NUMBER)]
        found[at] |= bool(filled) and all(_sums_up(sheet, int(rows[at]), c) for c in filled)
    if words[-1].sum() <= 1 and few_words[-1] | (not wordy.any()):
        found[-1] |= _holds_sums(numbers, rows[-1], rows[:-1][~found[:-1]])
    return found


def _labels(
    sheet: Sheet, rows: Ints, columns: range, words: Bools, possible: Bools
) -> dict[int, tuple[int, str]]:
    """Return by row the column and text of a word that may call the row a summary."""
    labels: dict[int, tuple[int, str]] = {}
    for column in np.flatnonzero(words[possible].any(axis=0)).tolist():
        places = np.flatnonzero(possible & words[:, column])
        strip = sheet.columns[columns[column]].take(rows[places])
        for at in np.flatnonzero(strip.where(_names_a_summary)).tolist():
            labels.setdefault(int(places[at]), (column, shown(strip[at])))
    return labels


def _names_a_summary(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(STATISTIC.fullmatch(cell) or TOTAL.fullmatch(cell))


def _is_statistic(
    label: str, neighbors: list[str], numbers: Sequence[Strip], row: int, data: Ints, partial: Bools
) -> bool:
    if not _EVERYDAY.fullmatch(label) or any(near != label for near in neighbors):
        return True
    verdicts = [
        any(
            _near(strip.numbers[row], _statistics(label, strip.numbers[rows]))
            for rows in (data, data[~partial])
        )
        for strip in numbers
        if not np.isnan(strip.numbers[row])
    ]
    return 2 * sum(verdicts) > len(verdicts)


def _statistics(label: str, values: Floats) -> list[float]:
    values, word = values[~np.isnan(values)], label.strip().casefold()[:3]
    if len(values) < 2:
        return []
    named = {
        "max": values.max(),
        "min": values.min(),
        "tot": values.sum(),
        "cou": len(values),
        "ran": np.ptp(values),
    }
    if word in named:
        return [float(named[word])]
    if word in ("ave", "mea", "med"):
        return [float(values.mean())]
    return [float(f(values, ddof=ddof)) for f in (np.std, np.var) for ddof in (0, 1)]


def _near(value: float, statistics: list[float]) -> bool:
    """Allow for the rounding that the value's own decimals show."""
    decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
    slack = 0.51 * 10.0**-decimals if decimals else min(0.51, abs(value) / 200)
    return any(abs(value - statistic) <= slack + 1e-9 for statistic in statistics)


def _sums_up(sheet: Sheet, row: int, column: int) -> bool:
    cell = rf"\$?{letters(column)}\$?\d+"
    own_column = rf"(?:{cell}:{cell}|\w*\[[^@#\[]+\])"
    formula = sheet.formula(row, column)
    return bool(
        formula
        and re.search(rf"{_FUNCTIONS}\((?:\d+,)?{own_column}\)", formula)
        and not re.search(rf"[A-Z]{row + 1}\b", formula)
    )


def _holds_sums(numbers: Sequence[Strip], row: int, data: Ints) -> bool:
    filled = [strip.numbers for strip in numbers if not np.isnan(strip.numbers[row])]
    return (
        len(filled) >= 2
        and len(data) >= 5
        and all(
            np.isclose(values[row], np.nansum(values[data]))
            and np.count_nonzero(np.nan_to_num(values[data])) > 2
            for values in filled
        )
    )
