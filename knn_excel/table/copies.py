"""Columns and tables that were worked out from others."""

import math
from collections.abc import Sequence

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.table import words
from knn_excel.table.block import Block
from knn_excel.table.names import matched

MOST_ROWS = 500  # an exact relation shows in any rows, so a few are enough
_SPARE_ROWS = 3
_ROUNDING = 0.02


def follows(values: Floats, terms: Sequence[Floats], tolerance: float = _ROUNDING) -> bool:
    """Return whether values are a weighted sum of the terms and a constant, but for rounding."""
    if not len(terms):
        return False
    # Most columns fail on a few rows.
    few, spread = slice(40 + 2 * len(terms)), slice(None, None, 1 + len(values) // 20_000)
    for rows in (few, spread) if len(values) > few.stop else (spread,):
        design = np.column_stack([values[rows], *(term[rows] for term in terms)])
        error = _relative_error(design[np.isfinite(design).all(axis=1)])
        if error > tolerance * (3 if rows is few else 1):
            return False
    return not math.isnan(error)


def _relative_error(design: Floats) -> float:
    """Fit the first column to the others. Return NaN if there is too little to tell."""
    spare = len(design) - design.shape[1]
    if spare < min(_SPARE_ROWS, design.shape[1]) or len(set(design[:, 0].tolist())) < 3:
        return math.nan
    sizes = np.abs(design).max(axis=0)
    design = design / np.where(sizes > 0, sizes, 1)
    design -= design.mean(axis=0)
    wanted, given = design[:, 0], design[:, 1:]
    errors = wanted - given @ np.linalg.lstsq(given, wanted, rcond=None)[0]
    return math.sqrt((errors**2).sum() / spare) / max(wanted.std(), 1e-300)


def is_distance(values: Floats, columns: Sequence[Floats], point: Sequence[float] = ()) -> bool:
    """Return whether the values are a distance from some point, or a square on the way to one."""
    if np.any(values < 0):
        return False
    values, columns = values[:MOST_ROWS], [column[:MOST_ROWS] for column in columns]
    with np.errstate(over="ignore", invalid="ignore"):
        centered = [column - np.nanmean(column) for column in columns if not np.isnan(column).all()]
        designs = [[*centered, *(column**2 for column in centered)]]
        if len(values) < 4 * len(columns) + 10 or np.isnan(centered).any():
            designs += [[column, column**2] for column in centered]
        if len(point):
            gaps = [np.abs(column - at) for column, at in zip(columns, point, strict=True)]
            designs += [gaps, [gap**2 for gap in gaps], [np.max(gaps, axis=0)]]
        fits = any(follows(v, design, 0.01) for design in designs for v in (values, values**2))
    return fits and not follows(values, columns, 1e-6)


def looks_scaled(values: Floats) -> bool:
    """Return whether values are z-scores, or run from 0 to 1."""
    if np.any(np.abs(values[:MOST_ROWS]) > 50):
        return False
    values = values[~np.isnan(values)]
    if len(values) < 3 or not np.any(values[:MOST_ROWS] % 1):
        return False
    slack = 0.02 + 2 / len(values)
    is_z = abs(values.mean()) < slack and abs(values.std() - 1) < slack
    return bool(is_z or (values.min() >= 0 and values.max() == 1))


def is_scaled_beside(block: Block, table: Block) -> bool:
    """Return whether a block holds small fractions where the table holds larger numbers."""
    if words.SCALED(block.title) or (block.sheet is not table.sheet and words.SCALED(str(block))):
        return not words.SCALED(table.title)
    verdicts = []
    for own, other in _shared_numbers(block, table):
        if np.nanmax(np.abs(other)) > 6 and not np.array_equal(own, other, equal_nan=True):
            is_small = np.nanmax(np.abs(own)) <= min(4, np.nanmax(np.abs(other)) / 4)
            stands_out = np.nanmin(own) < np.nanmin(other) or not np.any(other % 1 > 0)
            verdicts.append(is_small and stands_out and np.any(own % 1 > 0))
    return 2 * sum(map(bool, verdicts)) > len(verdicts)


def is_copy(block: Block, table: Block) -> bool:
    """Return whether a block is the table again: sorted, scaled, or as differences."""
    pairs = _compared(block, table)
    if not pairs or abs(len(block) - len(table)) > max(2, len(table) // 5) or len(table) < 3:
        return False
    own, others = np.sort(block.digests(pairs)), np.sort(table.digests(pairs.values()))
    if np.array_equal(own, others) or (_varied(others) and np.isin(own, others).mean() >= 0.75):
        return True
    rows = min(len(block), len(table))
    verdicts = [
        _derived(mine[:rows], theirs[:rows])
        for mine, theirs in _shared_numbers(block, table)
        if _is_telling(theirs[:MOST_ROWS])
    ]
    # Next month's rows share some columns too, but not every column that the table has.
    has_all = len(pairs) == len(_compared(table, table)) and all(
        block.strips[name].filled().any() for name in pairs
    )
    return bool(verdicts) and (
        all(verdicts) or (has_all and sum(verdicts) >= max(2, len(verdicts) - 1))
    )


def is_excerpt(block: Block, table: Block) -> bool:
    """Return whether every row of a block is one of the table's, as in a list of the nearest."""
    pairs = _compared(block, table)
    others = table.digests(pairs.values())
    return _varied(others) and bool(np.isin(block.digests(pairs), others).all())


def _compared(block: Block, table: Block) -> dict[str, str]:
    """Return the shared columns, without those that each copy works out anew."""
    pairs = matched(block.strips, table.strips)
    own = {
        name: other
        for name, other in pairs.items()
        if not (words.is_working(name) or words.COUNTER(name))
        and table.strips[other].filled().any()
    }
    return own or pairs


def _varied(digests: np.ndarray) -> bool:
    """Where rows repeat by nature, an equal row shows nothing."""
    return len(np.unique(digests)) > 0.7 * len(digests)


def _derived(own: Floats, source: Floats) -> bool:
    in_order = bool(np.all(np.diff(source) >= 0))
    # Any two sorted columns go much alike, so there only an exact match counts.
    row_by_row = not in_order and (follows(own, [source]) or is_distance(own, [source]))
    return row_by_row or follows(np.sort(own), [np.sort(source)], 2e-3)


def _is_telling(values: Floats) -> bool:
    """A counter, or a column of few values, is like many others."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    return len(steps) > 2 and not (len(steps) >= len(values) - 1 and np.allclose(steps, steps[0]))


def _shared_numbers(block: Block, table: Block) -> list[tuple[Floats, Floats]]:
    pairs = _compared(block, table).items()
    numbers = [(block.strips[own].numbers, table.strips[other].numbers) for own, other in pairs]
    return [pair for pair in numbers if not any(np.isnan(values).all() for values in pair)]
