"""How the columns of a table with blanks bear on each other, cheaply enough to ask of each."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints

_ROUNDS = 4
_RIDGE = 0.3  # in rows' worth of evidence, per column
_BINS = 10
_LEVELS = 200
_CLASSES = 30
_AT_ONCE = 1_000_000


class Relations:
    """Learned from the rows `learn` alone. `coded` columns hold categories that have no order.

    `estimates` has each cell as a straight line would put it from the rest of its row, never from
    the cell itself. `completed` is the table with that estimate, or -1 if coded, in each blank.
    """

    def __init__(self, values: Floats, coded: Bools, learn: Ints) -> None:
        self.coded, self._sample = coded, values[learn]
        present = ~np.isnan(self._sample)
        counts = np.maximum(present.sum(axis=0), 1)
        center = np.nansum(self._sample, axis=0) / counts
        spread = np.sqrt(np.nansum((self._sample - center) ** 2, axis=0) / counts)
        # Equal values leave a spread that is only the rounding of their mean.
        self.spread = np.where(spread > 1e-12 * np.abs(center), spread, np.abs(center) + 1)
        scaled = ((values - center) / self.spread)[:, ~coded]
        self.estimates = np.zeros(values.shape, order="F")
        if scaled.size:
            # Rounded, so that equal rows stay equal wherever they fall in a matrix product.
            estimates = _estimates(scaled, _precision(scaled[learn])).round(6)
            self.estimates[:, ~coded] = estimates * self.spread[~coded] + center[~coded]
        stand_ins = np.where(coded, -1.0, self.estimates)
        self.completed = np.asfortranarray(np.where(np.isnan(values), stand_ins, values))

    @cached_property
    def _bins(self) -> Ints:
        """Rows by columns, numbered apart. Each column's first bin is for its blanks."""
        bins = [_binned(*pair) for pair in zip(self._sample.T, self.coded, strict=True)]
        return np.array(bins).T + np.arange(len(bins)) * (_LEVELS + 1)

    def relevance(self, column: int) -> Floats:
        """The share of a column's variance that each column explains, beyond what chance would."""
        own = self._sample[:, column]
        bins, own = self._bins[~np.isnan(own)], own[~np.isnan(own)]
        rows, columns = bins.shape
        if not rows or own.min() == own.max():
            return np.zeros(columns)
        size = columns * (_LEVELS + 1)
        sizes = np.bincount(bins.ravel(), minlength=size)
        if self.coded[column]:
            classes = np.minimum(_binned(own, True), _CLASSES)
            cells = (classes[:, None] * size + bins).ravel()
            shares = np.bincount(classes)[:, None] / rows
            counts = np.bincount(cells, minlength=len(shares) * size).reshape(-1, size)
            sums, variance = counts - shares * sizes, 1 - (shares**2).sum()
        else:
            offsets = np.repeat(own - own.mean(), columns)
            sums, variance = np.bincount(bins.ravel(), offsets, size)[None], own.var()
        explained = ((sums**2).sum(axis=0) / np.maximum(sizes, 1) / variance).reshape(columns, -1)
        chance = (sizes.reshape(columns, -1) > 0).sum(axis=1) - 1
        found = explained.sum(axis=1) - chance - np.sqrt(2 * chance)
        return (found / np.maximum(rows - chance, 1)).clip(0, 1)


def _binned(values: Floats, coded: bool) -> Ints:
    """Number categories from 1, commonest first, or numbers by size. A blank is 0."""
    present, bins = ~np.isnan(values), np.zeros(len(values), np.intp)
    _, level, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    if coded:
        places = np.minimum(np.argsort(-sizes, kind="stable").argsort(), _LEVELS - 1)
    else:
        count = int(np.clip(len(level) // 15, 2, _BINS))
        middles = (sizes.cumsum() - sizes / 2) * count // max(len(level), 1)
        places = np.arange(len(sizes)) if len(sizes) <= count else middles.astype(np.intp)
    bins[present] = places[level] + 1
    return bins


def _precision(scaled: Floats) -> Floats:
    """The inverse of the columns' covariance, by expectation-maximization over the blanks."""
    rows, columns = scaled.shape
    ridge = np.eye(columns) * _RIDGE * columns
    completed, present = np.nan_to_num(scaled), ~np.isnan(scaled)
    shares = np.maximum(present.mean(axis=0), 1 / rows)
    # Blanks count as average at first, which understates every covariance by a known factor.
    squares = completed.T @ completed / np.sqrt(np.outer(shares, shares))
    for _ in range(_ROUNDS):
        precision = np.linalg.inv(squares + ridge) * rows
        doubt = np.zeros(columns * columns)
        for at, blanks, covariance, expected in _blanks(scaled, precision):
            completed[at[:, None], blanks] = expected
            pairs = blanks[:, :, None] * columns + blanks[:, None, :]
            doubt += np.bincount(pairs.ravel(), covariance.ravel(), len(doubt))
        squares = completed.T @ completed + doubt.reshape(columns, columns)
    return np.linalg.inv(squares + ridge) * rows


def _blanks(scaled: Floats, precision: Floats) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield rows with equally many blanks: those columns, their covariance and their estimates."""
    blank = np.isnan(scaled)
    counts = blank.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        rows, step = np.flatnonzero(counts == count), _AT_ONCE // (count * len(precision)) + 1
        for at in np.split(rows, range(step, len(rows), step)):
            blanks = np.nonzero(blank[at])[1].reshape(-1, count)
            covariance = np.linalg.inv(precision[blanks[:, :, None], blanks[:, None, :]])
            pull = np.take_along_axis(np.nan_to_num(scaled[at]) @ precision, blanks, axis=1)
            yield at, blanks, covariance, -np.einsum("rab,rb->ra", covariance, pull)


def _estimates(scaled: Floats, precision: Floats) -> Floats:
    """Each cell's expected value, given the other filled cells of its row."""
    completed, firmness = scaled.copy(), np.tile(np.diag(precision), (len(scaled), 1))
    for at, blanks, covariance, expected in _blanks(scaled, precision):
        completed[at[:, None], blanks] = expected
        firmness[at] -= (covariance @ precision[blanks] * precision[blanks]).sum(axis=1)
    surprise = completed @ precision / np.where(np.isnan(scaled), np.inf, firmness)
    return completed - surprise
