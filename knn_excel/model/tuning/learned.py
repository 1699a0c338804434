"""All that is learned from the labels of some rows."""

from dataclasses import replace

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.problem import Problem
from knn_excel.model.recipe import Plan
from knn_excel.model.space import Axis, Reading, scaling, textbook_axes
from knn_excel.model.tuning.effects import Effects, fit_effects
from knn_excel.model.tuning.weights import learn_weights

MOST_ROWS = 10_000
SMOOTHING = 10


class Learned:
    def __init__(self, problem: Problem, plan: Plan, rows: Ints) -> None:
        self._problem, self._plan, self._rows = problem, plan, rows[:MOST_ROWS]
        self._memo: dict = {}

    def _once(self, key, make):
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    @property
    def _values(self) -> Floats:
        return self._once("values", lambda: self._problem.known.values[self._rows])

    @property
    def _plain(self) -> tuple[Axis, ...]:
        scale = self._plan.textbook.scale
        return self._once("plain", lambda: textbook_axes(self._problem, self._rows, scale, False))

    @property
    def _targets(self) -> Floats:
        problem, labels = self._problem, self._problem.labels[self._rows]
        if not problem.classes:
            return labels[:, None]
        commonest = np.argsort(-problem.class_sizes(self._rows), kind="stable")
        return (labels[:, None] == commonest[: 1 if problem.classes == 2 else 8]) * 1.0

    @property
    def _effects(self) -> Effects:
        readings = [axis.readings[0] for axis in self._plain]
        return self._once("effects", lambda: fit_effects(readings, self._values, self._targets))

    @property
    def effects(self) -> tuple[tuple[Reading, ...], ...]:
        return self._effects.readings

    def axes(self, shape: str, metric: str) -> tuple[Axis, ...]:
        if shape == "half":
            axes = self.axes("weighted", metric)
            weights = np.array([axis.weight for axis in axes])
            weights = np.sqrt(weights) * weights.sum() / np.sqrt(weights).sum()
            return tuple(replace(a, weight=w) for a, w in zip(axes, weights, strict=True))
        return self._once(shape, lambda: self._learn(shape))

    def _offered(self) -> list[tuple[Axis, Floats]]:
        offered = []
        for axis in self._plain:
            reading, column = axis.readings[0], axis.positions(self._values, labeled=True)
            offered.append((axis, column))
            if self._problem.two_valued[reading.column]:
                continue
            if axis.coded:
                knots, level, sizes = np.unique(column, return_inverse=True, return_counts=True)
                for target in self._targets.T[:3]:
                    offsets = target - target.mean()
                    sums = np.bincount(level, offsets)
                    heights = sums / (sizes + SMOOTHING)
                    own = (sums[level] - offsets) / (sizes[level] + SMOOTHING)
                    placed = Axis((replace(reading, form="lookup", knots=knots, heights=heights),))
                    if sizes.min() >= 30:
                        own = heights[level]
                    offered.append((_scaled(placed, own), own))
            elif self._plan.given.scale is None:
                levels = np.linspace(0, 1, 21)
                knots, level = np.unique(np.quantile(column, levels), return_inverse=True)
                heights = np.bincount(level, levels) / np.bincount(level)
                ranked = Axis((replace(reading, form="curve", knots=knots, heights=heights),))
                ranks = ranked.positions(self._values, labeled=True)
                if len(knots) > 1 and np.corrcoef(ranks, column)[0, 1] < 0.93:
                    offered.append((_scaled(ranked, ranks), ranks))
        return offered

    def _learn(self, shape: str) -> tuple[Axis, ...]:
        problem, offered = self._problem, list(self._once("offered", self._offered))
        labels = problem.labels[self._rows]
        if shape == "scored":
            for readings, own in zip(self.effects, self._effects.left_out.T, strict=True):
                offered.append((_scaled(Axis(readings), own), own))
        if shape == "residual":
            labels = labels - self._effects.left_out[:, 0]
        axes = [axis for axis, _ in offered]
        points = np.array([(own - axis.center) / axis.spread for axis, own in offered]).T
        coded = np.array([axis.coded and axis.spread == 1 for axis in axes])
        weights = learn_weights(
            points, coded, labels, problem.classes, problem.units[self._rows], np.ones(len(labels))
        )
        return tuple(replace(a, weight=float(w)) for a, w in zip(axes, weights, strict=True))


def _scaled(axis: Axis, positions: Floats) -> Axis:
    center, spread = scaling(positions, "zscore")
    return replace(axis, center=center, spread=spread)
