"""All that is learned from the labels of some rows. Each fold has its own."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.problem import Problem
from knn_excel.model.recipe import Plan
from knn_excel.model.space import Axis, Reading, textbook_axes
from knn_excel.model.tuning.effects import fit_effects
from knn_excel.model.tuning.offers import Offer, placed, stretchable
from knn_excel.model.tuning.weights import learn_weights

MOST_ROWS = 10_000
_MOST_SCORES = 8  # the commonest classes get a score each
_MOST_PLACINGS = 3  # and the commonest of those a placing of each category column


class Learned:
    def __init__(self, problem: Problem, plan: Plan, rows: Ints) -> None:
        self._problem, self._plan, self._rows = problem, plan, rows[:MOST_ROWS]
        self._shapes: dict[str, tuple[Axis, ...]] = {}

    def axes(self, shape: str) -> tuple[Axis, ...]:
        """The shapes are:

        weighted: each column counts as much as it helps.
        half: midway between those weights and equal ones.
        scored: weighted, with a score for each class as one more axis.
        residual: weighted for what is left of a number once the columns' effects are taken off.
        """
        if shape not in self._shapes:
            self._shapes[shape] = self._halfway() if shape == "half" else self._learn(shape)
        return self._shapes[shape]

    @cached_property
    def effects(self) -> tuple[tuple[Reading, ...], ...]:
        """By class (or just one, for a number or two classes), then by column."""
        readings = [axis.readings[0] for axis in self._plain]
        return fit_effects(readings, self._values, self._targets, self._problem.classes > 0)

    @cached_property
    def _values(self) -> Floats:
        return self._problem.known[self._rows].values

    @cached_property
    def _plain(self) -> tuple[Axis, ...]:
        return textbook_axes(self._problem, self._rows, self._plan.textbook.scale, counting=False)

    @cached_property
    def _targets(self) -> Floats:
        problem, labels = self._problem, self._problem.labels[self._rows, None]
        if not problem.classes:
            return labels
        commonest = np.argsort(-problem.class_sizes(self._rows), kind="stable")
        return (labels == commonest[: 1 if problem.classes == 2 else _MOST_SCORES]) * 1.0

    @cached_property
    def _offers(self) -> list[Offer]:
        offers, units = [], self._problem.units[self._rows]
        # A scale that the user chose stays a straight line.
        stretches = 1 if self._plan.given.scale else 4 if len(self._plain) <= 100 else 2
        for axis in self._plain:
            column = axis.positions(self._values, labeled=True)
            if self._problem.two_valued[axis.readings[0].column]:
                offers.append(Offer.whole(axis, column))
            elif axis.coded:
                offers.append(Offer(axis, column[None], coded=True))
                targets = self._targets.T[:_MOST_PLACINGS]
                offers += [placed(axis, column, target, units) for target in targets]
            else:
                offers.append(stretchable(axis, column, stretches))
        return offers

    def _learn(self, shape: str) -> tuple[Axis, ...]:
        problem, offers = self._problem, list(self._offers)
        labels = problem.labels[self._rows]
        if shape == "scored":
            for score in map(Axis, self.effects):
                offers.append(Offer.standardized(score, score.positions(self._values, True)))
        elif shape == "residual":
            labels = labels - Axis(self.effects[0]).positions(self._values, labeled=True)
        axis_of = np.repeat(np.arange(len(offers)), [len(offer.stretches) for offer in offers])
        points = np.vstack([offer.stretches for offer in offers]).T
        coded = np.array([offer.coded for offer in offers])[axis_of]
        units = problem.units[self._rows]
        weights = learn_weights(points, axis_of, coded, labels, problem.classes, units)
        return tuple(offer.weighted(weights[axis_of == at]) for at, offer in enumerate(offers))

    def _halfway(self) -> tuple[Axis, ...]:
        axes = self.axes("weighted")
        weights = np.array([axis.weight for axis in axes])
        weights = np.sqrt(weights) * weights.sum() / np.sqrt(weights).sum()
        return tuple(
            replace(axis, weight=w) for axis, w in zip(axes, weights.tolist(), strict=True)
        )
