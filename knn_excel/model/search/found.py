"""What a search is asked, and what it finds."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.search.ruler import TIE


@dataclass(frozen=True)
class Limits:
    """Which points each query may use."""

    first: Ints  # only points from `first` up to `end`
    end: Ints
    group: Ints  # none of this group; -1 bars nothing
    own_point: Ints  # a point that stands for several rows, `own_rows` of which are barred
    own_rows: Ints

    def __getitem__(self, queries: Ints) -> Self:
        return type(self)(*(part[queries] for part in vars(self).values()))

    def allow(self, points: Ints, groups: Ints) -> Bools:
        """`points` has a row of candidates for each query, or one row for them all."""
        inside = (self.first[:, None] <= points) & (points < self.end[:, None])
        return inside & ((groups[points] != self.group[:, None]) | (self.group[:, None] < 0))


@dataclass(frozen=True)
class Found:
    """The nearest points of some queries, nearest first, through the whole tie at the k-th place.

    The arrays are queries by entries. A spare entry is infinitely far and counts for no rows.
    """

    queries: Ints
    points: Ints
    distances: Floats
    counts: Ints  # how many rows each point stands for

    def __getitem__(self, which: Bools) -> Self:
        return type(self)(
            self.queries[which], self.points[which], self.distances[which], self.counts[which]
        )

    def up_to(self, k: int) -> Self:
        """Without the entries that have no part in the k places."""
        end = int(np.count_nonzero((self.places[0] < k).any(axis=0)))
        return type(self)(
            self.queries, self.points[:, :end], self.distances[:, :end], self.counts[:, :end]
        )

    def among(self, queries: Ints) -> Self:
        """Renumber the queries, which were picked from a longer list, by their place in it."""
        renumbered = copy(self)  # keeps what is cached
        object.__setattr__(renumbered, "queries", queries[self.queries])
        return renumbered

    @cached_property
    def ties_last(self) -> Bools:
        """Whether each entry after the first is as far as the one before it."""
        return self.distances[:, 1:] * (1 - TIE) <= self.distances[:, :-1]

    @cached_property
    def places(self) -> tuple[Ints, Ints]:
        """For each entry, how many rows are nearer, and how many are nearer or as near."""
        through = self.counts.cumsum(axis=1)
        nearer = through - self.counts
        if self.ties_last.any():
            nearer[:, 1:][self.ties_last] = 0
            through[:, :-1][self.ties_last] = np.iinfo(np.intp).max
            np.maximum.accumulate(nearer, axis=1, out=nearer)
            through = np.minimum.accumulate(through[:, ::-1], axis=1)[:, ::-1]
        return nearer, through

    def seats(self, k: int) -> Floats:
        """The part of one of the k places that each row of each entry takes."""
        return seated(k, *self.places) * (self.counts > 0)


def seated(k: int, nearer: Ints, through: Ints) -> Floats:
    """Rows that tie for the places from `nearer` to `through` share those within k equally."""
    return np.clip((k - nearer) / np.maximum(through - nearer, 1), 0, 1)
