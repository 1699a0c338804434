"""Cosine and correlation, as Euclidean search among rows scaled to length 1."""

from functools import lru_cache

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.search.found import Found, Limits
from knn_excel.model.search.index import Index, Visit
from knn_excel.model.search.ruler import Ruler

_PARALLEL = 1e-12  # directions this close differ by rounding alone


class AngleIndex:
    def __init__(
        self, points: Floats, centered: bool, counts: Ints | None = None, groups: Ints | None = None
    ) -> None:
        self.points, self._centered, self._counts, self._groups = points, centered, counts, groups
        self._index_on = lru_cache(maxsize=2)(self._build)

    def search(
        self, queries: Floats, k: int, visit: Visit, limits: Limits | None = None, stage: str = ""
    ) -> None:
        # A row's direction depends on which columns are compared, so blanks need their own index.
        patterns, pattern_of = np.unique(~np.isnan(queries), axis=0, return_inverse=True)
        for number, present in enumerate(patterns):
            which = np.flatnonzero(pattern_of == number)

            def convert(found: Found, which: Ints = which) -> None:
                distances = found.distances**2 / 2
                visit(Found(which[found.queries], found.points, distances, found.counts))

            directions = self._directions(queries[which], present, spare_axis=1)
            index = self._index_on(tuple(present))
            index.search(directions, k, convert, limits and limits[which], stage)

    def _build(self, present: tuple[bool, ...]) -> Index:
        points = self._directions(self.points, np.array(present), spare_axis=0)
        ruler = Ruler(2.0, np.ones(points.shape[1]), np.zeros(points.shape[1], bool), _PARALLEL)
        return Index(points, ruler, self._counts, self._groups)

    def _directions(self, rows: Floats, present: Bools, spare_axis: int) -> Floats:
        """A zero row points along a spare axis: at a right angle, so distance 1, to all others."""
        rows = np.ascontiguousarray(rows[:, present])
        if self._centered:
            rows = rows - rows[:, :1]  # makes a constant row exactly zero
            rows -= rows.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        spare = (lengths == 0) * (np.arange(2) == spare_axis)
        return np.hstack([rows / np.where(lengths > 0, lengths, 1), spare])
