"""How columns become the axes along which distance is measured."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.problem import BLANK_CATEGORY, Problem
from knn_excel.model.search.ruler import ANGLES, POWERS, Ruler


@dataclass(frozen=True, eq=False)
class Reading:
    """Turns one column's values into positions."""

    column: int
    form: str  # value, category, curve (straight lines through the knots) or lookup
    blank: float  # stands in for a blank in a labeled row
    blank_is_category: bool = False  # and so it does in a new row
    knots: Floats = field(default_factory=lambda: np.empty(0))  # ascending
    heights: Floats = field(default_factory=lambda: np.empty(0))
    otherwise: float = 0.0  # where a lookup finds no knot

    def positions(self, values: Floats, labeled: bool) -> Floats:
        """Take rows by columns. A blank in a new row stays NaN."""
        column = values[:, self.column]
        blank = np.isnan(column)
        if not blank.any():
            return self._placed(column)
        positions = self._placed(np.where(blank, self.blank, column))
        return (
            positions if labeled or self.blank_is_category else np.where(blank, np.nan, positions)
        )

    def _placed(self, column: Floats) -> Floats:
        if self.form == "curve":
            return np.interp(column, self.knots, self.heights)
        if self.form == "lookup":
            at = np.searchsorted(self.knots[:-1], column)
            return np.where(self.knots[at] == column, self.heights[at], self.otherwise)
        return column


@dataclass(frozen=True, eq=False)
class Axis:
    """Two rows are |a - b| * weight / spread apart on it, or weight / spread if it is coded."""

    readings: tuple[Reading, ...]  # one, or several that add up to a score
    coded: bool = False  # positions are only equal or different
    center: float = 0.0  # matters to cosine and correlation alone
    spread: float = 1.0
    weight: float = 1.0

    def positions(self, values: Floats, labeled: bool) -> Floats:
        if len(self.readings) == 1:
            return self.readings[0].positions(values, labeled)
        total = np.zeros(len(values))
        for reading in self.readings:
            part = reading.positions(values, labeled)
            # A score's parts average zero, so a blank says nothing either way.
            np.add(total, part, out=total, where=part == part)
        return total


@dataclass(frozen=True)
class Space:
    axes: tuple[Axis, ...]
    metric: str
    p: float = 2.0

    @cached_property
    def ruler(self) -> Ruler:
        units = np.array([axis.weight / axis.spread for axis in self.axes])
        coded = np.array([axis.coded for axis in self.axes])
        return Ruler(POWERS.get(self.metric, self.p), units, coded)

    @cached_property
    def _plain_columns(self) -> Ints | None:
        """The column of each axis, if every position is just the value."""
        readings = [reading for axis in self.axes for reading in axis.readings]
        plain = all(reading.form in ("value", "category") for reading in readings)
        return np.array([reading.column for reading in readings]) if plain else None

    def positions(self, values: Floats, labeled: bool) -> Floats:
        """Return rows by axes: what the ruler measures, or the vectors whose angle counts."""
        if self._plain_columns is None or np.isnan(values).any():
            positions = np.array([axis.positions(values, labeled) for axis in self.axes]).T
        else:
            positions = values[:, self._plain_columns]
        if self.metric in ANGLES:
            return (positions - [axis.center for axis in self.axes]) * self.ruler.units
        return positions


def plain_reading(problem: Problem, column: int, values: Floats) -> Reading:
    """`values` is that column of the rows that the model is fitted on."""
    has_blanks = bool(problem.has_blanks[column])
    if problem.categorical[column]:
        return Reading(column, "category", BLANK_CATEGORY, has_blanks)
    present = values[~np.isnan(values)] if has_blanks else values[:0]
    return Reading(column, "value", float(np.median(present)) if len(present) else 0.0)


def scaling(positions: Floats, scale: str) -> tuple[float, float]:
    """Return the center and the spread."""
    low, high = positions.min(), positions.max()
    if scale == "none" or low == high:
        return 0.0 if scale == "none" else float(low), 1.0
    if scale == "minmax":
        return float(low), float(high - low)
    if scale == "robust":
        first, median, third = np.percentile(positions, [25, 50, 75])
        return float(median), float(third - first or positions.std())
    return float(positions.mean()), float(positions.std())


def textbook_axes(problem: Problem, rows: Ints, scale: str, counting: bool) -> tuple[Axis, ...]:
    """One axis per column, scaled on `rows`. `counting` makes every column coded, for hamming."""
    axes = []
    for column in problem.column_order.tolist():
        values = problem.known.values[:, column][rows]
        reading = plain_reading(problem, column, values)
        values = np.where(np.isnan(values), reading.blank, values)
        axis = Axis((reading,), coded=bool(problem.categorical[column]))
        if counting and not axis.coded:
            knots = np.unique(values)
            codes = np.arange(1.0, len(knots) + 1)
            axis = Axis((replace(reading, form="lookup", knots=knots, heights=codes),), coded=True)
        elif not counting and (not axis.coded or problem.two_valued[column]):
            center, spread = scaling(values, scale)
            axis = replace(axis, center=center, spread=spread)
        weight = 1.0 if problem.weights is None else float(problem.weights[column])
        if weight:
            axes.append(replace(axis, weight=weight))
    return tuple(axes)
