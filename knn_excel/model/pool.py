"""The rows that may be neighbors: who is barred for whom, and equal rows merged into one point."""

from functools import cached_property

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.content import equal_rows
from knn_excel.model.problem import Cases, Problem, whole_codes
from knn_excel.model.search.found import Found, Limits


class Pool:
    """A point stands for the rows of `members[starts[point]:starts[point + 1]]`.

    Rows are sorted by the within and before rules, so that those leave each query one run of
    points. A query never gets rows of its own group; `groups` has one for every labeled row.
    """

    def __init__(self, problem: Problem, rows: Ints, groups: Ints, average_labels: bool) -> None:
        """`average_labels` merges equal rows even where their labels differ."""
        self._problem, self._groups = problem, groups
        known = problem.known
        self._times = None if known.before is None else np.unique(known.before[rows])
        if known.within is not None or known.before is not None:
            rows = rows[np.argsort(self._places(known)[rows], kind="stable")]
        self.members, self.starts = rows, np.arange(len(rows) + 1)
        self.point_groups = groups[rows]
        self._merged = problem.has_equal_rows
        if self._merged:
            self._merge(rows, average_labels)
        self.firsts = self.members[self.starts[:-1]]
        self.counts = np.diff(self.starts)
        self._averaged = self._merged and average_labels

    def _places(self, cases: Cases) -> Ints:
        """Sort keys: by the within value, then by time. An undated row comes after all others."""
        places = np.zeros(len(cases), np.intp)
        if cases.within is not None:
            places += (whole_codes(cases.within) + 1) << 32
        if cases.before is not None and self._times is not None:
            places += np.searchsorted(self._times, cases.before)
        return places

    def _merge(self, rows: Ints, average_labels: bool) -> None:
        problem, groups = self._problem, self._groups[rows]
        keys = [problem.value_hashes[rows], self._places(problem.known)[rows]]
        kinds = equal_rows(keys if average_labels else [*keys, problem.labels[rows]])
        # A group within one kind of row is subtracted from its point. Others get their own points.
        size = self._groups.max() + 2
        least, most = np.full(size, len(rows)), np.full(size, -1)
        np.minimum.at(least, groups, kinds)
        np.maximum.at(most, groups, kinds)
        apart = np.where((least != most)[groups], groups, -1)
        _, first, points = np.unique(
            kinds * size + apart + 1, return_index=True, return_inverse=True
        )
        points = first.argsort().argsort()[points]  # numbered in the order of the rows
        by_point = np.argsort(points, kind="stable")
        self.members = rows[by_point]
        self.starts = np.append(0, np.bincount(points).cumsum())
        self.point_groups = apart[by_point][self.starts[:-1]]
        own = (apart < 0) & (groups >= 0)
        self._own_point = np.full(size, -1)
        self._own_point[groups[own]] = points[own]
        self._own_rows = np.bincount(groups[own], minlength=size)
        offsets = problem.labels[rows] - problem.labels[rows[np.sort(first)]][points]
        self._sums = [np.bincount(points, offsets**power) for power in (1, 2)]
        self._own_sums = [np.bincount(groups[own], offsets[own] ** power, size) for power in (1, 2)]

    @cached_property
    def _point_places(self) -> Ints:
        return self._places(self._problem.known)[self.firsts]

    def limits(self, cases: Cases, groups: Ints) -> Limits | None:
        nothing = np.zeros(len(cases), np.intp)
        first, end = nothing, nothing + len(self.firsts)
        if cases.within is not None or cases.before is not None:
            places = self._places(cases)
            first = np.searchsorted(self._point_places, places >> 32 << 32)
            end = np.searchsorted(self._point_places, places + (cases.before is None))
            if cases.before is not None:
                end = np.where(np.isnan(cases.before), first, end)
        elif (groups < 0).all():
            return None
        if not self._merged:
            return Limits(first, end, groups, nothing - 1, nothing)
        groups = self._known(groups)
        return Limits(first, end, groups, self._own_point[groups], self._own_rows[groups])

    def _known(self, groups: Ints) -> Ints:
        return np.where(groups < len(self._own_point), groups, -1)

    def labels(self, found: Found, groups: Ints) -> tuple[Floats, Floats | float]:
        """Return each entry's label, and the variance of the labels that it averages."""
        labels = self._problem.labels[self.firsts[found.points]]
        if not self._averaged:
            return labels, 0.0
        groups = self._known(groups)[:, None]
        own = found.points == self._own_point[groups]
        mean, square = (
            (sums[found.points] - own * own_sums[groups]) / np.maximum(found.counts, 1)
            for sums, own_sums in zip(self._sums, self._own_sums, strict=True)
        )
        return labels + mean, np.maximum(square - mean**2, 0)

    def rows_of(
        self, found: Found, voting: np.ndarray, groups: Ints, most: int
    ) -> tuple[Ints, Ints]:
        """List up to `most` voting rows per query. Return their entries (flat) and the rows."""
        nearer = found.counts.cumsum(axis=1) - found.counts
        wanted = np.clip(most - nearer, 0, found.counts * voting)
        barred = self.counts[found.points] - found.counts
        taken = np.where(wanted > 0, wanted + barred, 0).ravel()
        entries = np.repeat(np.arange(len(taken)), taken)
        within = np.arange(len(entries)) - (taken.cumsum() - taken)[entries]
        rows = self.members[self.starts[found.points.take(entries)] + within]
        own_group = groups[entries // found.points.shape[1]]
        allowed = (self._groups[rows] != own_group) | (own_group < 0)
        entries, rows = entries[allowed], rows[allowed]
        room = np.arange(len(entries)) - np.searchsorted(entries, entries) < wanted.take(entries)
        return entries[room], rows[room]
