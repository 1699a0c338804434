"""A recipe fitted on some labeled rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model import vote
from knn_excel.model.pool import Pool
from knn_excel.model.problem import Cases, Problem
from knn_excel.model.recipe import Recipe
from knn_excel.model.search.angles import AngleIndex
from knn_excel.model.search.found import Found
from knn_excel.model.search.index import Index
from knn_excel.model.search.ruler import ANGLES, TIE
from knn_excel.model.space import Axis, Reading, Space, textbook_axes
from knn_excel.model.threads import in_pieces
from knn_excel.model.tuning.learned import Learned


@dataclass(frozen=True)
class Sitting:
    """A batch of queries with their neighbors, ready to vote under any recipe of one geometry."""

    model: Model
    found: Found
    values: Floats  # the queries' own
    groups: Ints

    def __getitem__(self, which: Bools) -> Self:
        return type(self)(self.model, self.found[which], self.values[which], self.groups[which])

    def up_to(self, k: int) -> Self:
        return replace(self, found=self.found.up_to(k))

    @cached_property
    def _labels(self) -> tuple[Floats, Floats | float]:
        return self.model.pool.labels(self.found, self.groups)

    @property
    def labels(self) -> Floats:
        return self._labels[0]

    @property
    def variances(self) -> Floats | float:
        """Of the labels that each entry averages."""
        return self._labels[1]

    @cached_property
    def _differences(self) -> Floats:
        """The query's effects less each neighbor's, in the columns that the query has."""
        own, points = self.model.effects_of(self.values, labeled=False), self.found.points
        by_column, totals = self.model.point_effects
        differences = np.nansum(own, axis=1)[:, None] - totals[points]
        for column in np.flatnonzero(np.isnan(own).any(axis=0)):
            blank = np.isnan(own[:, column])
            differences[blank] += by_column[points[blank], column]
        return differences

    def weights(self, recipe: Recipe) -> Floats:
        distances = self.found.distances * (recipe.sharpness / self.model.recipe.sharpness)
        weights = vote.strengths(distances, recipe.vote)
        if recipe.balance:
            weights *= self.model.class_weights[self.labels.astype(np.intp)]
        return weights

    def offers(self, recipe: Recipe) -> Floats:
        """In regression, the value that each neighbor brings to the average."""
        if not recipe.adjust:
            return self.labels
        adjusted = self.labels + recipe.adjust * self._differences
        return adjusted.clip(*self.model.problem.plausible)

    def election(self, tally: vote.Tally, recipe: Recipe) -> vote.Election:
        return vote.Election(tally, self.weights(recipe), self.labels, self.model.problem.classes)

    def answers(self, tally: vote.Tally, recipe: Recipe, share_of: int | None = None) -> Floats:
        """Return ks by queries: the predictions, or else the share of one class."""
        if self.model.problem.classes:
            election = self.election(tally, recipe)
            return (
                self.model.winners(election)[0] if share_of is None else election.share_of(share_of)
            )
        average = vote.medians if recipe.average == "median" else vote.means
        answers = average(tally, self.weights(recipe), self.offers(recipe))
        return answers.clip(*self.model.problem.plausible)  # which rounding alone could leave


class Model:
    def __init__(
        self, problem: Problem, recipe: Recipe, rows: Ints, groups: Ints, learned: Learned
    ) -> None:
        """`rows` may be neighbors, but never for a query of their own group in `groups`."""
        self.problem, self.recipe, self.rows, self.learned = problem, recipe, rows, learned
        averages = not problem.classes and recipe.average == "mean" and not recipe.adjust
        self.pool = Pool(problem, rows, groups, averages)

    def variant(self, recipe: Recipe, groups: Ints) -> Self:
        """Another model of the same rows, which takes over the positions if they are the same."""
        other = type(self)(self.problem, recipe, self.rows, groups, self.learned)
        if recipe.placing == self.recipe.placing:
            if recipe.shape == self.recipe.shape:
                vars(other)["_axes"] = self._axes
            if np.array_equal(other.pool.firsts, self.pool.firsts):
                vars(other)["_points"] = self._points
        return other

    @cached_property
    def _axes(self) -> tuple[Axis, ...]:
        recipe = self.recipe
        if recipe.shape != "plain":
            return self.learned.axes(recipe.shape)
        return textbook_axes(self.problem, self.rows, recipe.scale, recipe.metric == "hamming")

    @cached_property
    def space(self) -> Space:
        recipe = self.recipe
        sharpened = (replace(axis, weight=axis.weight * recipe.sharpness) for axis in self._axes)
        return Space(tuple(sharpened), recipe.metric, recipe.p)

    @cached_property
    def _points(self) -> Floats:
        space, known, rows = self.space, self.problem.known, self.pool.firsts
        points = np.empty((len(rows), len(space.axes)))

        def place(piece: slice) -> None:
            points[piece] = space.positions(known[rows[piece]].values, labeled=True)

        in_pieces(place, len(rows))
        return points

    @cached_property
    def _index(self) -> Index | AngleIndex:
        pool = self.pool
        if self.recipe.metric in ANGLES:
            centered = self.recipe.metric == "correlation"
            return AngleIndex(self._points, centered, pool.counts, pool.point_groups)
        return Index(self._points, self.space.ruler, pool.counts, pool.point_groups)

    @property
    def effects(self) -> tuple[Reading, ...]:
        """In regression, what each column's value adds to the label, before `recipe.adjust`."""
        return self.learned.effects[0]

    def effects_of(self, values: Floats, labeled: bool) -> Floats:
        return np.array([effect.positions(values, labeled) for effect in self.effects]).T

    @cached_property
    def point_effects(self) -> tuple[Floats, Floats]:
        """By column, and in all."""
        effects = self.effects_of(self.problem.known[self.pool.firsts].values, labeled=True)
        return effects, effects.sum(axis=1)

    @cached_property
    def class_weights(self) -> Floats:
        sizes = np.maximum(self.problem.class_sizes(self.rows), 1)
        return sizes.mean() / sizes if self.recipe.balance else np.ones(len(sizes))

    @cached_property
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
            visit(Sitting(self, found, cases.values[found.queries], groups[found.queries]))

        if len(usable):
            queries = self.space.positions(cases.values, labeled=False)[usable]
            self._index.search(queries, k, seat, limits and limits[usable], stage)

    def answers(self, cases: Cases, groups: Ints, ks: Ints, share_of: int | None = None) -> Floats:
        """Return ks by cases: the predictions, or else the share of one class."""
        answers = np.full((len(ks), len(cases)), np.nan)

        def record(sitting: Sitting) -> None:
            tally = vote.Tally(sitting.found, ks)
            answers[:, sitting.found.queries] = sitting.answers(tally, self.recipe, share_of)

        self.convene(cases, groups, int(ks[-1]), record)
        return answers

    def winners(self, election: vote.Election) -> tuple[Floats, Bools]:
        positive, cutoff = self.problem.positive, self.recipe.cutoff
        if positive is None or cutoff is None:
            return election.winners(self.precedence)
        others, tied = election.winners(self.precedence, without=positive)
        passes = election.share_of(positive) >= cutoff * (1 - TIE)
        return np.where(passes, positive, others), tied & ~passes
