"""What each column adds to the label: a gentle curve, or an amount per category."""

from dataclasses import dataclass, replace

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.space import Reading
from knn_excel.model.threads import one_blas_thread

_STRETCHES = 7
_MOST_LEVELS = 60
_MOST_TERMS = 400
_ROUNDS = 6
_MOST_LOGISTIC = 4, 10_000  # classes, and rows times classes; beyond, one linear fit serves all


@dataclass(frozen=True)
class _Basis:
    """A column's terms: each is the reading with one column of `heights` at its knots."""

    reading: Reading
    heights: Floats
    bends: Bools  # terms that bend a straight line, which are held back harder

    def terms(self, values: Floats) -> Floats:
        lines = (replace(self.reading, heights=line) for line in self.heights.T)
        return np.array([line.positions(values, labeled=True) for line in lines])

    def effect(self, slopes: Floats, means: Floats) -> Reading:
        """Centered, so that an effect of zero is that of an average row."""
        mean = float(means @ slopes)
        unseen = -mean if len(self.heights) > 2 else 0.0
        return replace(self.reading, heights=self.heights @ slopes - mean, otherwise=unseen)


def knots_of(column: Floats, stretches: int) -> Floats:
    """Values that cut the column into about so many stretches, with about as many rows in each."""
    distinct = np.unique(column)
    if len(distinct) <= stretches + 1:
        return distinct
    knots = np.unique(np.quantile(column, np.linspace(0, 1, stretches + 1), method="nearest"))
    if len(knots) <= stretches // 2 + 1:  # one value fills most rows, so cut up the others
        more = np.linspace(0, 1, stretches + 3 - len(knots))
        knots = np.union1d(knots, np.quantile(distinct, more, method="nearest"))
    return knots


def _basis(reading: Reading, column: Floats, budget: int) -> _Basis:
    levels, sizes = np.unique(column, return_counts=True)
    if reading.form == "category" and len(levels) > 2:
        common = np.sort(np.argsort(-sizes, kind="stable")[: min(_MOST_LEVELS, 4 * budget)])
        reading = replace(reading, form="lookup", knots=levels[common])
        return _Basis(reading, np.eye(len(common)), np.zeros(len(common), bool))
    knots = knots_of(column, min(_STRETCHES, budget))
    line = (knots - knots[0]) / (column.std() or 1)
    steps = np.tri(len(knots), len(knots) - 1 if len(knots) > 2 else 0, -1)
    reading = replace(
        reading, form="lookup" if reading.form == "category" else "curve", knots=knots
    )
    return _Basis(reading, np.column_stack([line, steps]), np.arange(1 + steps.shape[1]) > 0)


def fit_effects(
    readings: list[Reading], values: Floats, targets: Floats, classify: bool
) -> tuple[tuple[Reading, ...], ...]:
    """Return effects by target, then by column. `targets` has numbers, or 0 and 1, by row."""
    budget = max(1, _MOST_TERMS // len(readings))
    bases = [_basis(reading, reading.positions(values, True), budget) for reading in readings]
    sizes = [len(basis.bends) for basis in bases]
    terms = np.vstack([*(basis.terms(values) for basis in bases), np.ones(len(values))])
    means = terms[:-1].mean(axis=1)
    terms[:-1] -= means[:, None]
    bends = np.concatenate([basis.bends for basis in bases])
    families = np.repeat(np.arange(len(bases)), sizes) * 2 + bends
    with one_blas_thread():
        if classify and targets.shape[1] <= _MOST_LOGISTIC[0] and targets.size <= _MOST_LOGISTIC[1]:
            slopes = np.array([_logistic(terms, hits, families) for hits in targets.T])
        else:
            slopes = _linear(terms[:-1], targets, families).T
    edges = np.cumsum(sizes)[:-1]
    return tuple(
        tuple(map(_Basis.effect, bases, np.split(line, edges), np.split(means, edges), strict=True))
        for line in slopes
    )


def _penalties(families: Ints, freedom: Floats, squares: Floats, slack: float) -> Floats:
    """MacKay's rule: a family of terms that explains little is held back more in the next round.

    A family is one column's line, bends or categories. Each leans toward all of its own kind.
    """
    kinds = families % 2
    usual = (np.bincount(kinds, squares) + slack) / (np.bincount(kinds, freedom) + 5 * slack)
    own_freedom, own_squares = np.bincount(families, freedom), np.bincount(families, squares)
    return (own_freedom[families] + 0.5) / (own_squares[families] + 0.5 * usual[kinds])


def _linear(terms: Floats, targets: Floats, families: Ints) -> Floats:
    rows, count = targets.shape
    spread = targets.std(axis=0) + 1e-300
    gram, moments = terms @ terms.T, terms @ ((targets - targets.mean(axis=0)) / spread)
    penalties, noise = np.full(len(gram), 8.0), 0.5
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(gram + np.diag(penalties * noise))
        slopes, freedom = (
            inverse @ moments,
            np.maximum(1 - penalties * noise * inverse.diagonal(), 0),
        )
        error = rows - (slopes * (2 * moments - gram @ slopes)).sum() / count
        noise = max(error / max(rows - freedom.sum(), 1), 1e-4)
        penalties = _penalties(families, freedom, (slopes**2).mean(axis=1), 1e-4)
    return slopes * spread


def _logistic(terms: Floats, hits: Floats, families: Ints) -> Floats:
    """Newton's method. The last term is the constant, which is free and is not returned."""
    slopes, penalties = np.zeros(len(terms)), np.append(np.full(len(families), 8.0), 1e-3)
    slopes[-1] = np.log((hits.sum() + 0.5) / ((1 - hits).sum() + 0.5))
    coarse = terms.astype(np.float32)  # the curvature need not be exact
    for round_ in range(_ROUNDS + 2):
        chances = 0.5 + np.tanh(slopes @ terms / 2) / 2
        weighted = coarse * np.sqrt(chances * (1 - chances) + 1e-4).astype(np.float32)
        inverse = np.linalg.inv(weighted @ weighted.T + np.diag(penalties))
        step = inverse @ (terms @ (hits - chances) - penalties * slopes)
        slopes += step / max(1, (step @ terms).std() / 2)  # a long stride can overshoot
        if 2 <= round_ < _ROUNDS:
            freedom = np.maximum(1 - penalties * inverse.diagonal(), 0)[:-1]
            penalties[:-1] = _penalties(families, freedom, slopes[:-1] ** 2, 0.2).clip(0.05, 1e4)
    return slopes[:-1]
