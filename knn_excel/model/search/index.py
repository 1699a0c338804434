"""Exact search in batches of bounded size, so that memory never grows with rows times rows."""

import sys
from collections.abc import Callable
from importlib import import_module

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.search.found import Found, Limits
from knn_excel.model.search.ruler import TIE, Ruler
from knn_excel.model.search.shortlists import Everything, Scan, Shortlist, Tree, in_steps
from knn_excel.model.threads import even_parts, in_threads

type Visit = Callable[[Found], None]

_SCAN = "knn_excel.model.compiled.scan"
_BATCH = 128, 1024  # queries, at least and at most
_PROBED = 16
_BATCH_ENTRIES = 250_000
_WORTH_COMPILED_CODE = 20_000_000  # gaps; fewer take less time than loading Numba or SciPy
_WORTH_A_SCAN = 50_000  # once it is loaded


def expect(gaps: int) -> None:
    """Say how many gaps the coming searches measure together, since each sees only its own."""
    if gaps >= _WORTH_COMPILED_CODE:
        import_module(_SCAN)


class Index:
    def __init__(
        self, points: Floats, ruler: Ruler, counts: Ints | None = None, groups: Ints | None = None
    ) -> None:
        """`counts` says how many rows each point stands for, and `groups` is for Limits."""
        self.points, self.ruler = np.ascontiguousarray(points), ruler
        self.counts = np.ones(len(points), np.intp) if counts is None else counts
        self.groups = np.full(len(points), -1) if groups is None else groups
        self._shortlists: dict[type, Shortlist] = {}

    def search(
        self, queries: Floats, k: int, visit: Visit, limits: Limits | None = None, stage: str = ""
    ) -> None:
        """Call `visit`, from several threads, with each query's neighbors exactly once."""
        shortlist = self._shortlist(queries, limits)
        # Queries with the same limits go together, so that the scan can skip what they all bar.
        order = np.lexsort((limits.end, limits.first)) if limits else np.arange(len(queries))

        def attempt(batch: Ints, width: int, hopeful: bool) -> Ints:
            """Visit the queries that this width settles, and return the others."""
            asked, own_limits = queries[batch], limits and limits[batch]
            if width < len(self.points):
                proposal = shortlist.propose(asked, width, own_limits, hopeful)
            else:
                proposal = np.tile(np.arange(width), (len(batch), 1)), np.full(len(batch), np.inf)
            found = self._judge(batch, asked, proposal[0], own_limits)
            done = _is_settled(found, proposal[1] - self.ruler.blur, k)
            if done.any():
                visit(found if done.all() else found[done])
            return batch[~done]

        def settle(batch: Ints, width: int) -> int:
            """Widen until every query is settled. Return the width that most of them needed."""
            size, usual, hopeful = len(batch), width, True
            while len(batch):
                width = min(width, len(self.points))
                step = max(1, _BATCH_ENTRIES // width)
                parts = (batch[start : start + step] for start in range(0, len(batch), step))
                batch = np.concatenate([attempt(part, width, hopeful) for part in parts])
                width, hopeful = width * 2 + 8 if width < 2 * k + 8 else width * 4, False
                usual = width if len(batch) > size / 3 else usual
            return usual

        # Of many queries a few go first, to learn how wide the ties of this table run.
        count = even_parts(len(order), *_BATCH)
        width = settle(order[:_PROBED] if count > 1 else order, k + 2)
        if count > 1:
            batches = np.array_split(order[_PROBED:], count)
            in_threads(lambda batch: settle(batch, width), batches, stage)

    def _shortlist(self, queries: Floats, limits: Limits | None) -> Shortlist:
        rows, axes = self.points.shape
        gaps = len(queries) * self.points.size
        loaded = _SCAN in sys.modules
        # A tree pays from so many rows, and from many more if SciPy has yet to be loaded.
        tall = (150 if "scipy.spatial" in sys.modules else 2000) * 3**axes
        kind: type = Scan
        if gaps < (_WORTH_A_SCAN if loaded else _WORTH_COMPILED_CODE):
            kind = Everything
        elif rows > tall and len(queries) > 1000 and self.ruler.power <= 2:
            ranged = limits is not None and (limits.end - limits.first < rows).any()
            kind = Tree if self.ruler.is_plain(queries) and not ranged else Scan
        if kind not in self._shortlists:
            self._shortlists[kind] = kind(self.points, self.ruler, self.groups)
        return self._shortlists[kind]

    def _judge(self, batch: Ints, queries: Floats, points: Ints, limits: Limits | None) -> Found:
        distances = np.empty(points.shape)
        for part in in_steps(len(batch), points.shape[1] * queries.shape[1]):
            candidates = self.points.take(points[part], axis=0)
            distances[part] = self.ruler.distances(candidates, queries[part, None])
        counts = self.counts[points] * (points >= 0)
        if limits:
            counts -= (points == limits.own_point[:, None]) * limits.own_rows[:, None]
            counts *= limits.allow(points, self.groups) & (points >= 0)
        if self.ruler.blur:
            distances[distances < self.ruler.blur] = 0
        distances[counts == 0] = np.inf
        order = _nearest_first(distances, points, in_order=points.shape[1] == len(self.points))
        return Found(batch, points.take(order), distances.take(order), counts.take(order))


def _nearest_first(distances: Floats, points: Ints, in_order: bool) -> Ints:
    """Return flat positions. Equal distances go by point, whichever shortlist proposed them."""
    order = distances.argsort(axis=1, kind="stable" if in_order else None)
    starts = np.arange(len(order))[:, None] * order.shape[1]
    if in_order:
        return order + starts
    ordered = distances.take(order + starts)
    equal = ordered[:, 1:] == ordered[:, :-1]
    if equal.any():
        run = np.zeros_like(order)
        run[:, 1:] = (~equal).cumsum(axis=1)
        again = (run << 32 | points.take(order + starts) + 1).argsort(axis=1)
        order = order.take(again + starts)
    return order + starts


def _is_settled(found: Found, floor: Floats, k: int) -> np.ndarray:
    """Whether no point that was left out could take, or tie for, one of the k places."""
    nearer, _ = found.places
    farthest = np.where(nearer < k, found.distances, 0).max(axis=1)
    enough = found.counts.sum(axis=1) >= k
    return (enough & (farthest < floor * (1 - TIE))) | (floor == np.inf)
