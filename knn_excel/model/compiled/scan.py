"""The float32 scan: every query against every row, keeping the nearest few."""

from typing import Any

import numpy as np

from knn_excel.model.compiled.kernels import inlined, kernel
from knn_excel.model.compiled.vectors import (
    LANES,
    exp2,
    filled,
    gap,
    greater,
    lanes_below,
    lesser,
    load,
    log2,
    store,
    trailing_zeros,
)

TILE = 4  # queries that share each load of a block
PRODUCTS = 0.0  # as a power: like 2, but an uncapped column adds the row times the query
_CHUNK_BYTES = 24_000  # of rows, which stay in the first-level cache while all queries pass


@inlined
def _grow(total: Any, step: Any, power: float) -> Any:
    if power in (2.0, PRODUCTS):
        return total + step * step
    if power == 1:
        return total + step
    if power == np.inf:
        return greater(total, step)
    return total + exp2(log2(step) * power)


@inlined
def _grow_uncapped(total: Any, rows: Any, query: Any, power: float) -> Any:
    return total + rows * query if power == PRODUCTS else _grow(total, gap(rows, query), power)


@inlined
def _totals(
    blocks: Any, block: int, queries: Any, caps: Any, first: int, uncapped: Any, capped: Any, p: Any
) -> Any:
    """Sum the powers of the gaps between a block's rows and four queries."""
    a = b = c = d = filled(0.0)
    start = block * blocks.shape[1]
    for at in range(len(uncapped)):
        column = uncapped[at]
        rows = load(blocks, (start + np.intp(column)) * LANES)
        a = _grow_uncapped(a, rows, queries[first, column], p)
        b = _grow_uncapped(b, rows, queries[first + 1, column], p)
        c = _grow_uncapped(c, rows, queries[first + 2, column], p)
        d = _grow_uncapped(d, rows, queries[first + 3, column], p)
    for at in range(len(capped)):
        column = capped[at]
        rows = load(blocks, (start + np.intp(column)) * LANES)
        a = _grow(a, lesser(gap(rows, queries[first, column]), caps[first, column]), p)
        b = _grow(b, lesser(gap(rows, queries[first + 1, column]), caps[first + 1, column]), p)
        c = _grow(c, lesser(gap(rows, queries[first + 2, column]), caps[first + 2, column]), p)
        d = _grow(d, lesser(gap(rows, queries[first + 3, column]), caps[first + 3, column]), p)
    return a, b, c, d


@inlined
def _keep_least(all_totals: Any, all_rows: Any, query: int, count: int, keep: int) -> Any:
    """Move a query's `keep` least totals to the front, and return the greatest of them."""
    totals, rows = all_totals[query], all_rows[query]
    low, high = 0, count
    while True:
        x, y, z = totals[low], totals[(low + high) // 2], totals[high - 1]
        pivot = max(min(x, y), min(max(x, y), z))
        edge = _partition(totals, rows, low, high, pivot, False)
        if edge >= keep:
            high = edge
            continue
        low = _partition(totals, rows, edge, high, pivot, True) if edge == low else edge
        if low >= keep:
            return pivot


@inlined
def _partition(totals: Any, rows: Any, low: int, high: int, pivot: Any, or_equal: bool) -> int:
    """Swap every time, because a branch here would be mispredicted half the time."""
    edge = np.uintp(low)
    for at in range(np.uintp(low), np.uintp(high)):
        total, row = totals[at], rows[at]
        totals[at], rows[at] = totals[edge], rows[edge]
        totals[edge], rows[edge] = total, row
        edge += np.uintp(total <= pivot if or_equal else total < pivot)
    return int(np.intp(edge))


@inlined
def _block_totals(given: Any, power: float) -> Any:
    """Each constant power compiles to a loop of its own."""
    if power == PRODUCTS:
        return _totals(*given, PRODUCTS)
    if power == 2:
        return _totals(*given, 2.0)
    if power == 1:
        return _totals(*given, 1.0)
    if power == np.inf:
        return _totals(*given, np.inf)
    return _totals(*given, power)


@inlined
def _worth_keeping(width: int, seen: float) -> int:
    """If rows come in no order, the share `seen` of them will hardly hold more of the nearest."""
    expected = width * seen
    return min(width, int(expected + 3.5 * np.sqrt(expected) + 4))


@kernel(
    "void(f4[:,:,::1], i8[::1], f4[:,::1], f4[:,::1], u8[::1], u8[::1], f8, i8[:,::1], i8, b1,"
    " f4[:,::1], f4[::1], i8[::1], i4[:,::1], i8[::1], f4[::1])"
)
def scan(
    blocks: Any,
    groups: Any,
    queries: Any,
    caps: Any,
    uncapped: Any,
    capped: Any,
    power: float,
    limits: Any,
    width: int,
    hopeful: bool,
    totals: Any,
    spilled: Any,
    full_at: Any,
    rows: Any,
    counts: Any,
    bars: Any,
) -> None:
    """Leave each query's nearest `counts` rows at the front of `rows`, at most `width` of them.

    No other row's total is under the query's entry in `bars`. A query's `limits` are its first
    row, its end row, and the group that it may not use. `totals`, `spilled` and `full_at` (zeros)
    are scratch. A `hopeful` scan lowers the bars early, which is quicker but may leave a query with
    too few rows.
    """
    step = max(1, _CHUNK_BYTES // (blocks.shape[1] * LANES * 4))
    # Backwards: under a date rule the last rows are the latest, which sets a low bar early.
    for end in range(len(blocks), 0, -step):
        for first in range(0, len(queries), TILE):
            low, high = limits[first, 0], limits[first, 1]
            for query in range(first + 1, first + TILE):
                low, high = min(low, limits[query, 0]), max(high, limits[query, 1])
            last = min(end, -(-high // LANES)) - 1
            for block in range(last, max(end - step, low // LANES) - 1, -1):
                given = (blocks, block, queries, caps, first, uncapped, capped)
                a, b, c, d = _block_totals(given, power)
                hits = (
                    lanes_below(a, bars[first]),
                    lanes_below(b, bars[first + 1]),
                    lanes_below(c, bars[first + 2]),
                    lanes_below(d, bars[first + 3]),
                )
                if not hits[0] | hits[1] | hits[2] | hits[3]:
                    continue
                store(spilled, 0, a)
                store(spilled, LANES, b)
                store(spilled, 2 * LANES, c)
                store(spilled, 3 * LANES, d)
                waiting = (hits[0] != 0) | (hits[1] != 0) << 1 | (hits[2] != 0) << 2
                waiting |= (hits[3] != 0) << 3
                while waiting:
                    slot = trailing_zeros(waiting)
                    waiting &= waiting - 1
                    query, lanes = first + slot, hits[slot]
                    start, stop, group = limits[query, 0], limits[query, 1], limits[query, 2]
                    count = counts[query]
                    while lanes:
                        lane = trailing_zeros(lanes)
                        lanes &= lanes - 1
                        row = block * LANES + lane
                        totals[query, count], rows[query, count] = spilled[slot * LANES + lane], row
                        count += start <= row < stop and (group < 0 or groups[row] != group)
                    if count > full_at[query]:
                        seen = (stop - block * LANES) / (stop - start) if hopeful else 1.0
                        keep = _worth_keeping(width, seen)
                        full_at[query] = 2 * keep
                        if count > keep:
                            bars[query] = _keep_least(totals, rows, query, count, keep)
                            count = keep
                    counts[query] = count
    for query in range(len(queries)):
        if counts[query] > width:
            bars[query] = _keep_least(totals, rows, query, counts[query], width)
            counts[query] = width
