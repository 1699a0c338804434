"""Three ways to propose neighbors.

Each gives `width` candidates per query (-1 where it has fewer), and a floor: no point that it
left out is nearer than that. The judge trusts nothing else about them. A `hopeful` proposal is a
first try, which may save time at the risk of coming up short.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.search.found import Limits
from knn_excel.model.search.ruler import Ruler
from knn_excel.model.threads import in_pieces

type Proposal = tuple[Ints, Floats]

_CACHED_GAPS = 100_000
_WORTH_PRODUCTS = 8  # columns of numbers


class Shortlist(Protocol):
    def propose(
        self, queries: Floats, width: int, limits: Limits | None, hopeful: bool
    ) -> Proposal: ...


def in_steps(queries: int, gaps_each: int) -> list[slice]:
    """Split the queries so that the gaps of each part stay in the processor's cache."""
    step = max(1, _CACHED_GAPS // gaps_each)
    return [slice(start, start + step) for start in range(0, queries, step)]


class Everything:
    """Measure every point. It needs nothing compiled, so it is the quickest for small jobs."""

    def __init__(self, points: Floats, ruler: Ruler, groups: Ints) -> None:
        # Stored by column, so that NumPy's inner loops are long.
        self._points, self._ruler, self._groups = np.asfortranarray(points), ruler, groups

    def propose(
        self, queries: Floats, width: int, limits: Limits | None, hopeful: bool
    ) -> Proposal:
        distances = np.empty((len(queries), len(self._points)))
        for part in in_steps(len(queries), self._points.size):
            distances[part] = self._ruler.distances(self._points, queries[part, None])
        if limits:
            distances[~limits.allow(np.arange(len(self._points)), self._groups)] = np.inf
        order = np.argpartition(distances, width, axis=1)
        floor = distances[np.arange(len(queries)), order[:, width]]
        return order[:, :width], floor * (1 - 1e-12)


class _Rounded:
    """Points centered and scaled in advance, which rounds them by a known amount."""

    def __init__(self, points: Floats, ruler: Ruler) -> None:
        self._ruler = ruler
        self._center = np.median(points[:: len(points) // 101 + 1], axis=0)

    def _floor(self, distance: Floats, placed: Floats, precision: float) -> Floats:
        # A point within d of the query is within |query| + d of the center, which bounds its error.
        size = np.abs(placed[:, ~self._ruler.coded]).sum(axis=1)
        return distance * (1 - precision * (placed.shape[1] + 8)) - 4 * precision * size


class Tree(_Rounded):
    """SciPy's k-d tree, for few columns of numbers with no blanks. It ignores the limits."""

    def __init__(self, points: Floats, ruler: Ruler, groups: Ints) -> None:
        from scipy.spatial import cKDTree

        super().__init__(points, ruler)
        placed = (points - self._center) * ruler.units
        self._tree = cKDTree(placed, leafsize=40, balanced_tree=False, compact_nodes=False)

    def propose(
        self, queries: Floats, width: int, limits: Limits | None, hopeful: bool
    ) -> Proposal:
        placed = (queries - self._center) * self._ruler.units
        distances, points = self._tree.query(placed, width, p=self._ruler.power)
        return points, self._floor(distances[:, -1], placed, 2.0**-50)


class Scan(_Rounded):
    """The compiled float32 scan."""

    def __init__(self, points: Floats, ruler: Ruler, groups: Ints) -> None:
        from knn_excel.model.compiled import scan, vectors

        super().__init__(points, ruler)
        self._scan, self._groups = scan, np.ascontiguousarray(groups, np.int64)
        # Zoom so that the sum of the gaps' powers uses float32's range and cannot overflow it.
        self._root = 1.0 if ruler.power == np.inf else ruler.power
        self._reach = 2.0 ** (100 / self._root - 2)
        extent = (points.max() - points.min()) * ruler.units.max()
        if self._root > 2:  # little range to spare, so it pays to look at each axis
            extent = (np.ptp(points, axis=0) * ruler.units).max()
        self._zoom = self._reach / max(extent, 1e-100)
        self._by_products = ruler.power == 2 and np.count_nonzero(~ruler.coded) >= _WORTH_PRODUCTS
        self._blocks = vectors.empty_blocks(len(points), points.shape[1] + self._by_products)

        def lay(piece: slice) -> None:
            placed = self._place(points[piece])
            if self._by_products:
                placed = np.column_stack([placed, self._squared_lengths(placed)])
            vectors.lay(placed, self._blocks[piece.start // vectors.LANES :])

        in_pieces(lay, len(points))

    def _place(self, points: Floats) -> Floats:
        placed = points - self._center
        placed *= self._ruler.units * self._zoom
        return placed

    def _squared_lengths(self, placed: Floats) -> Floats:
        numbers = placed[:, ~self._ruler.coded] if self._ruler.coded.any() else placed
        return np.einsum("ra,ra->r", numbers, numbers)

    def propose(
        self, queries: Floats, width: int, limits: Limits | None, hopeful: bool
    ) -> Proposal:
        caps = self._ruler.caps(queries) * (self._ruler.units * self._zoom)
        # Pulling a far query in only shortens its distances, so the floor stays true.
        placed = np.nan_to_num(self._place(queries)).clip(-2 * self._reach, 2 * self._reach)
        scan = partial(self._nearest, width=width, limits=limits, hopeful=hopeful)
        if hopeful and self._by_products and np.isinf(caps[:, ~self._ruler.coded]).all():
            points, totals = self._nearest_by_products(scan, placed, caps)
        else:
            points, totals = scan(placed, caps, self._ruler.power)
        totals = np.maximum(totals - 2.0**-80, 0)  # less what underflowed
        precision = 2.0**-23 if self._ruler.power in (1, 2, np.inf) else 2.0**-16
        return points, self._floor(totals ** (1 / self._root), placed, precision) / self._zoom

    def _nearest_by_products(
        self, scan: Callable[..., Proposal], placed: Floats, caps: Floats
    ) -> Proposal:
        """|r - q|² is |r|² - 2rq + |q|², which takes half the work but loses more digits."""
        ones, lengths = np.ones(len(placed)), self._squared_lengths(placed)
        factors = np.column_stack([np.where(self._ruler.coded, placed, -2 * placed), ones])
        points, totals = scan(factors, np.column_stack([caps, ones * np.inf]), self._scan.PRODUCTS)
        totals += lengths
        # For a point within d of the query, the terms' sizes add up to 5|q|² + 4d² at most.
        rounding = (factors.shape[1] + 6) * 2.0**-24
        lost = 5 * rounding * lengths
        if np.mean(lost * 10 * points.shape[1] > totals) > 0.3:
            self._by_products = False  # neighbors are so close that it cannot tell them apart
        return points, totals * (1 - 4 * rounding) - lost

    def _nearest(
        self,
        placed: Floats,
        caps: Floats,
        power: float,
        width: int,
        limits: Limits | None,
        hopeful: bool,
    ) -> Proposal:
        """Return the candidates, and a total of powers that no other point is under."""
        tile, lanes, count = self._scan.TILE, self._blocks.shape[2], len(placed)
        padded = np.minimum(np.arange(-(-count // tile) * tile), count - 1)
        capped = np.isfinite(caps).any(axis=0)
        bounds = np.tile(np.array([0, len(self._groups), -1], np.int64), (len(padded), 1))
        if limits:
            bounds[:] = np.column_stack([limits.first, limits.end, limits.group])[padded]
        points = np.empty((len(padded), 2 * width + lanes), np.int32)
        counts, bars = np.zeros(len(padded), np.int64), np.full(len(padded), np.inf, np.float32)
        self._scan.scan(
            self._blocks,
            self._groups,
            placed[padded].astype(np.float32, order="C"),
            caps[padded].astype(np.float32, order="C"),
            np.flatnonzero(~capped).astype(np.uint64),
            np.flatnonzero(capped).astype(np.uint64),
            power,
            bounds,
            width,
            hopeful,
            np.empty(points.shape, np.float32),
            np.empty(tile * lanes, np.float32),
            np.zeros(len(padded), np.int64),
            points,
            counts,
            bars,
        )
        listed = np.arange(width) < counts[:count, None]
        return np.where(listed, points[:count, :width], -1).astype(np.intp), bars[:count].astype(
            float
        )
