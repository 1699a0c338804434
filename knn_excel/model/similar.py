"""Rows compared with each other, with nothing to predict: lookalikes, odd rows and duplicates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.errors import KnnError, counted
from knn_excel.model import likeness
from knn_excel.model.fitted import Model
from knn_excel.model.outcome import Listing
from knn_excel.model.problem import Cases, Problem
from knn_excel.model.recipe import Plan
from knn_excel.model.search.ruler import ANGLES
from knn_excel.model.space import plain_reading
from knn_excel.model.tuning.learned import Learned
from knn_excel.model.verdicts import Verdicts
from knn_excel.settings import Settings

K = 5
MATCHES = 25  # rows listed as like the chosen ones, unless the user says how many
_SAMPLE = 5000  # rows that show what is typical
_LEAST_ODD = 1.5
_MOST_NEAR = 0.1
_FEW_VALUES = 12


@dataclass(frozen=True)
class Lookalikes:
    """Some rows with their nearest other rows. Numbers are NaN for a row that has none."""

    rows: Ints
    neighbors: Listing
    nearest: Ints  # a row, or -1
    distance: Floats  # to that row
    unusualness: Floats  # the mean distance to the k nearest, over that of a typical row
    odd: Bools
    copy: Bools  # the nearest row is the same in every compared column
    near_copy: Bools
    few: Bools  # the neighbor rules left fewer than k


@dataclass(frozen=True)
class Matches:
    """The rows most like some chosen ones, nearest first."""

    chosen: Ints
    rows: Ints
    like: Ints  # for each, the chosen row that it is nearest to
    ranks: Ints
    distances: Floats
    similarities: Floats
    more: bool  # further rows could have been listed


class Comparison:
    """Only a row itself is barred from its neighbors, besides what the neighbor rules bar."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem = problem
        counts = ~np.isnan(problem.known.values)
        if problem.weights is not None:
            counts &= problem.weights > 0
        self.blank: Bools = counts.sum(axis=1) == 0
        plan = Plan.of(problem, replace(settings, top=None, k=None, tune="k"))
        rows = problem.order[~self.blank[problem.order]]
        self.k = _k(settings.k, len(rows))
        groups = problem.known.groups
        self._groups = np.where(groups < 0, groups.max() + 1 + problem.order.argsort(), groups)
        self.model = Model(problem, plan.textbook, rows, self._groups, Learned(problem, plan, rows))

    @cached_property
    def weights(self) -> Floats:
        return likeness.column_weights(self.model)

    def _cases(self, rows: Ints) -> Cases:
        """Blanks stand as they do in a neighbor, so that two rows are as far apart either way."""
        problem, cases = self.problem, self.problem.known[rows]
        for column in np.flatnonzero(problem.has_blanks).tolist():
            reading = plain_reading(problem, column, problem.known.values[:, column])
            cases.values[:, column] = reading.positions(cases.values, labeled=True)
        return cases

    def _search(self, rows: Ints, k: int) -> Listing:
        verdicts, at = Verdicts(len(rows), 0, listing=True), np.flatnonzero(~self.blank[rows])
        cases, groups = self._cases(rows[at]), self._groups[rows[at]]
        verdicts.add(at, self.model, k, cases, groups, "Comparing")
        return verdicts.listing(self.model)

    def _reach(self, listing: Listing) -> Floats:
        """Each row's mean distance to its k nearest."""
        sizes = np.diff(listing.starts)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        counted = np.arange(len(owners)) - listing.starts[owners] < self.k
        totals = np.bincount(owners[counted], listing.distances[counted], len(sizes))
        return totals / np.where(sizes, np.minimum(sizes, self.k), np.nan)

    def lookalikes(self, rows: Ints) -> Lookalikes:
        listing, sample = self._search(rows, self.k), self.model.rows[:_SAMPLE]
        reach, sizes = self._reach(listing), np.diff(listing.starts)
        everyone = np.array_equal(rows, np.arange(len(self.problem)))
        usual = reach[sample] if everyone else self._reach(self._search(sample, self.k))
        typical, fence = _typical_and_fence(usual[~np.isnan(usual)])
        firsts = np.where(sizes, listing.starts[:-1], -1)
        nearest = np.append(listing.rows, -1)[firsts]
        distance = np.append(listing.distances, np.nan)[firsts]
        copy = self._has_a_copy(rows, listing, nearest)
        return Lookalikes(
            rows=rows,
            neighbors=listing,
            nearest=nearest,
            distance=distance,
            unusualness=reach / typical,
            odd=reach > max(fence, self._least_odd),
            copy=copy,
            near_copy=~copy & (distance <= typical * self._near),
            few=(sizes > 0) & (sizes + listing.unlisted < self.k),
        )

    def _has_a_copy(self, rows: Ints, listing: Listing, nearest: Ints) -> Bools:
        """Also make the copy the `nearest`: a blank can put another row at no distance too."""
        hashes = self.problem.value_hashes
        owners = np.repeat(np.arange(len(rows)), np.diff(listing.starts))
        same = np.flatnonzero(hashes[listing.rows] == hashes[rows[owners]])
        copied, first = np.unique(owners[same], return_index=True)
        nearest[copied] = listing.rows[same[first]]
        return np.isin(np.arange(len(rows)), copied)

    @property
    def _near(self) -> float:
        """The part of a typical distance that one row in a thousand comes within by chance."""
        sample = self.problem.known.values[self.model.rows[:_SAMPLE]]
        # Neighbors agree anyway in columns of few values. Chance lies in the others.
        varied = [len(np.unique(column)) > min(_FEW_VALUES, len(column) / 2) for column in sample.T]
        weights = self.weights * varied * ~self.problem.categorical
        if not weights.any():
            return _MOST_NEAR
        columns = weights.sum() ** 2 / (weights**2).sum()
        return min((0.001 / self.k) ** (1 / columns), _MOST_NEAR)

    @property
    def _least_odd(self) -> float:
        """In a dense table, a row can be far sparser than the rest and still close to them."""
        space = self.model.space
        if space.metric in ANGLES:
            return 0.0
        points = space.positions(self.problem.known.values[self.model.rows[:_SAMPLE]], labeled=True)
        return float(space.ruler.distances(points, np.roll(points, 1, axis=0)).mean()) / 5

    def ranking(self, found: Lookalikes) -> Ints:
        """Odd rows, then duplicates with the closest first, then the rest, most unusual first."""
        twins = (found.copy | found.near_copy) & ~found.odd
        kinds = np.select([found.odd, twins & found.copy, twins], [0, 1, 2], 3)
        keys = np.where(twins, found.distance, -found.unusualness).round(12)
        # Two rows that are each other's nearest stay together.
        places = self.problem.order.argsort()
        pairs = np.minimum(places[found.rows], places[found.nearest]) * twins
        return np.lexsort((places[found.rows], pairs, keys, kinds))

    def matches(self, chosen: Ints, count: int) -> Matches:
        places = self.problem.order.argsort()
        # One more than is wanted shows whether there are more.
        listing = self._search(chosen, min(count + len(chosen), len(self.problem)))
        like = np.repeat(chosen, np.diff(listing.starts))
        order = np.lexsort((places[like], places[listing.rows], listing.distances.round(12)))
        order = order[~np.isin(listing.rows[order], chosen)]
        order = order[np.sort(np.unique(listing.rows[order], return_index=True)[1])]
        more, order = len(order) > count, order[:count]
        distances = listing.distances[order]
        ranks = np.searchsorted(distances.round(12), distances.round(12)) + 1
        parts = listing.rows[order], like[order], ranks, distances, listing.similarities[order]
        return Matches(chosen, *parts, more)

    def alike(self, rows: Ints, starts: Ints, others: Ints) -> tuple[Ints, Ints]:
        """The columns in which each row is most and least like its run of `others`, or -1."""
        unused = np.empty(0)
        listing = Listing(starts, others, others, unused, unused, unused, None, starts)
        cases = self.problem.known[rows]
        return likeness.most_and_least_alike(self.model, self.weights, cases, listing)


def _k(given: int | str | None, rows: int) -> int:
    if rows < 2:
        raise KnnError(
            f"The table has {counted(rows, 'row')} with values, so there is nothing to compare. "
            "Add rows, or point at the table with --data."
        )
    if isinstance(given, int) and given >= rows:
        raise KnnError(
            f"k is {given:,}, but each row has only {counted(rows - 1, 'other')}. "
            f"Use --k {rows - 1} or less, or leave k out."
        )
    return min(round(rows**0.5) if given == "sqrt" else int(given or K), rows - 1)


def _typical_and_fence(reaches: Floats) -> tuple[float, float]:
    """Return a typical row's distance from its neighbors, and the distance that is odd."""
    if not reaches.any():
        return 1.0, 0.0 if len(reaches) else np.inf
    low, middle, high, nearly_all = np.percentile(reaches, [25, 50, 75, 95])
    typical = middle or nearly_all or reaches.mean()  # most rows may have k exact copies
    return float(typical), float(max(high + 3 * (high - low), _LEAST_ODD * typical))
