"""A recipe fitted on some labeled rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model import vote
from knn_excel.model.pool import Pool
from knn_excel.model.problem import Cases, Problem
from knn_excel.model.recipe import Recipe
from knn_excel.model.search.angles import AngleIndex
from knn_excel.model.search.found import Found
from knn_excel.model.search.index import Index
from knn_excel.model.search.ruler import ANGLES
from knn_excel.model.space import Reading, Space, textbook_axes
from knn_excel.model.threads import once
from knn_excel.model.tuning.learned import Learned


@dataclass(frozen=True)
class Sitting:
    """A batch of queries with their neighbors, ready to vote under any recipe of one geometry."""

    found: Found
    groups: Ints
    labels: Floats  # per entry
    variances: Floats | float  # of the labels that an entry averages
    differences: Callable[[], Floats]  # per entry: the query's effects less the neighbor's


class Model:
    def __init__(
        self, problem: Problem, recipe: Recipe, rows: Ints, groups: Ints, learned: Learned
    ) -> None:
        """`rows` may be neighbors, but never for a query of their own group in `groups`."""
        self.problem, self.recipe, self.rows, self.learned = problem, recipe, rows, learned
        averages = not problem.classes and recipe.average == "mean" and not recipe.adjust
        self.pool = Pool(problem, rows, groups, averages)

    @once
    def space(self) -> Space:
        recipe = self.recipe
        if recipe.shape == "plain":
            axes = textbook_axes(self.problem, self.rows, recipe.scale, recipe.metric == "hamming")
        else:
            axes = self.learned.axes(recipe.shape)
        sharpened = (replace(axis, weight=axis.weight * recipe.sharpness) for axis in axes)
        return Space(tuple(sharpened), recipe.metric, recipe.p)

    @once
    def _index(self) -> Index | AngleIndex:
        pool = self.pool
        points = self.space.positions(self.problem.known.values[pool.firsts], labeled=True)
        if self.recipe.metric in ANGLES:
            centered = self.recipe.metric == "correlation"
            return AngleIndex(points, centered, pool.counts, pool.point_groups)
        return Index(points, self.space.ruler, pool.counts, pool.point_groups)

    @property
    def effects(self) -> tuple[Reading, ...]:
        """In regression, what each column's value adds to the label, before `recipe.adjust`."""
        return self.learned.effects[0]

    def effects_of(self, values: Floats, labeled: bool) -> Floats:
        return np.array([effect.positions(values, labeled) for effect in self.effects]).T

    @once
    def _point_effects(self) -> tuple[Floats, Floats]:
        effects = self.effects_of(self.problem.known.values[self.pool.firsts], labeled=True)
        return effects, effects.sum(axis=1)

    @once
    def class_weights(self) -> Floats:
        sizes = np.maximum(self.problem.class_sizes(self.rows), 1)
        return sizes.mean() / sizes if self.recipe.balance else np.ones(len(sizes))

    @once
    def precedence(self) -> Ints:
        """The classes, commonest first, then in text order."""
        return np.argsort(-self.problem.class_sizes(self.rows), kind="stable")

    def convene(
        self, cases: Cases, groups: Ints, k: int, visit: Callable[[Sitting], None], stage: str = ""
    ) -> None:
        """Call `visit` with batches of the cases. One with every column blank is in none."""
        present = ~np.isnan(cases.values)
        if self.problem.weights is not None:
            present &= self.problem.weights > 0
        usable = np.flatnonzero(present.any(axis=1))
        limits = self.pool.limits(cases, groups)

        def seat(found: Found) -> None:
            found = found.among(usable)
            own_groups = groups[found.queries]
            labels, variances = self.pool.labels(found, own_groups)
            memo: list[Floats] = []

            def differences() -> Floats:
                memo[:] = memo or [self._differences(found, cases.values[found.queries])]
                return memo[0]

            visit(Sitting(found, own_groups, labels, variances, differences))

        if len(usable):
            queries = self.space.positions(cases.values, labeled=False)[usable]
            self._index.search(queries, k, seat, limits and limits[usable], stage)

    def answers(
        self, cases: Cases, groups: Ints, ks: Ints, share_of: int | None = None, stage: str = ""
    ) -> Floats:
        """Return ks by cases: the predictions, or else the share of one class."""
        answers = np.full((len(ks), len(cases)), np.nan)

        def record(sitting: Sitting) -> None:
            tally = vote.Tally(sitting.found, ks)
            if not self.problem.classes:
                lines = self.averages(sitting, tally, self.recipe)
            elif share_of is None:
                lines, _ = self.winners(self.election(sitting, tally, self.recipe))
            else:
                lines = self.election(sitting, tally, self.recipe).share_of(share_of)
            answers[:, sitting.found.queries] = lines

        self.convene(cases, groups, int(ks[-1]), record, stage)
        return answers

    def _differences(self, found: Found, values: Floats) -> Floats:
        own, (by_column, totals) = self.effects_of(values, labeled=False), self._point_effects
        differences = np.nansum(own, axis=1)[:, None] - totals[found.points]
        for column in np.flatnonzero(np.isnan(own).any(axis=0)):
            blank = np.isnan(own[:, column])
            differences[blank] += by_column[found.points[blank], column]
        return differences

    def weights(self, sitting: Sitting, recipe: Recipe) -> Floats:
        distances = sitting.found.distances * (recipe.sharpness / self.recipe.sharpness)
        weights = vote.strengths(distances, recipe.vote)
        if recipe.balance:
            weights *= self.class_weights[sitting.labels.astype(np.intp)]
        return weights

    def values(self, sitting: Sitting, recipe: Recipe) -> Floats:
        """In regression, what each neighbor brings to the average."""
        if not recipe.adjust:
            return sitting.labels
        adjusted = sitting.labels + recipe.adjust * sitting.differences()
        return adjusted.clip(*self.problem.plausible)

    def averages(self, sitting: Sitting, tally: vote.Tally, recipe: Recipe) -> Floats:
        average = vote.medians if recipe.average == "median" else vote.means
        answers = average(tally, self.weights(sitting, recipe), self.values(sitting, recipe))
        return answers.clip(*self.problem.plausible)  # which rounding alone could leave

    def election(self, sitting: Sitting, tally: vote.Tally, recipe: Recipe) -> vote.Election:
        weights = self.weights(sitting, recipe)
        return vote.Election(tally, weights, sitting.labels, self.problem.classes)

    def winners(self, election: vote.Election) -> tuple[Floats, Bools]:
        positive, cutoff = self.problem.positive, self.recipe.cutoff
        if positive is None or cutoff is None:
            return election.winners(self.precedence)
        others, tied = election.winners(self.precedence, without=positive)
        passes = election.share_of(positive) >= cutoff * (1 - vote.TIE)
        return np.where(passes, positive, others), tied & ~passes
