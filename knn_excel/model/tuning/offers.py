"""The axes that the learner is offered, and what becomes of each once it has its weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.space import Axis, scaling
from knn_excel.model.tuning.effects import knots_of

_SMOOTHING = 10  # rows' worth of the overall mean in each category's mean
_PARTS = 5


@dataclass(frozen=True)
class Offer:
    axis: Axis
    stretches: Floats  # stretches by rows; they add up to each row's scaled position
    coded: bool = False

    @classmethod
    def whole(cls, axis: Axis, positions: Floats) -> Self:
        return cls(axis, (positions[None] - axis.center) / axis.spread)

    @classmethod
    def standardized(cls, axis: Axis, positions: Floats) -> Self:
        center, spread = scaling(positions, "zscore")
        return cls.whole(replace(axis, center=center, spread=spread), positions)

    def weighted(self, weights: Floats) -> Axis:
        return replace(self.axis, weight=float(weights[0]))


@dataclass(frozen=True)
class _Stretchable(Offer):
    def weighted(self, weights: Floats) -> Axis:
        """In Manhattan distance, weighted stretches are the same as one axis that is bent."""
        reading = self.axis.readings[0]
        heights = np.append(0, (np.diff(reading.heights) * weights).cumsum())
        spread = float((self.stretches * weights[:, None]).sum(axis=0).std())
        # The line goes on far past both ends, so that a value out there is still far away.
        knots, heights = (_extended(line) for line in (reading.knots, heights / spread))
        return Axis((replace(reading, knots=knots, heights=heights),), weight=spread)


def _extended(line: Floats) -> Floats:
    reach = 1000 * (line[-1] - line[0])
    return np.concatenate([[line[0] - reach], line, [line[-1] + reach]])


def stretchable(axis: Axis, column: Floats, stretches: int) -> Offer:
    """A number column in stretches. They start midway between its values and its ranks."""
    knots, ordered = knots_of(column, stretches), np.sort(column)
    if len(knots) <= 2:
        return Offer.whole(axis, column)
    ranks = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
    heights = np.append(0, np.sqrt(np.diff(knots) * np.diff(ranks)).cumsum())
    positions = np.interp(column, knots, heights)
    heights, positions = heights / positions.std(), positions / positions.std()
    reading = replace(axis.readings[0], form="curve", knots=knots, heights=heights)
    return _Stretchable(Axis((reading,)), positions.clip(heights[:-1, None], heights[1:, None]))


def placed(axis: Axis, column: Floats, target: Floats, units: Ints) -> Offer:
    """Categories along a line, by their mean label, so that those that behave alike are near."""
    levels, level_of = np.unique(column, return_inverse=True)
    cells, shape = units % _PARTS * len(levels) + level_of, (_PARTS, len(levels))
    sums = np.bincount(cells, target - target.mean(), _PARTS * len(levels)).reshape(shape)
    sizes = np.bincount(cells, minlength=sums.size).reshape(shape)
    heights = sums.sum(axis=0) / (sizes.sum(axis=0) + _SMOOTHING)
    # The learner sees each row placed by the other parts, or it would trust the row's own label.
    by_others = (sums.sum(axis=0) - sums) / (sizes.sum(axis=0) - sizes + _SMOOTHING)
    reading = replace(axis.readings[0], form="lookup", knots=levels, heights=heights)
    return Offer.standardized(Axis((reading,)), by_others.take(cells))
