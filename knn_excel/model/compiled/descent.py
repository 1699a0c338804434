"""The learner's inner loop: how a soft leave-one-out vote's error moves with each axis's weight."""

from typing import Any

from knn_excel.model.compiled.kernels import inlined, kernel
from knn_excel.model.compiled.vectors import (
    LANES,
    add_lanes,
    equal,
    exp2,
    filled,
    gap,
    lesser,
    load,
    store,
)

_LOG2_E = 1.4426950408889634


@inlined
def _distances(blocks: Any, block: int, point: Any, caps: Any, weights: Any) -> Any:
    # Two sums, since one would wait for each addition to finish.
    even = odd = filled(0.0)
    for axis in range(0, len(weights), 2):
        at = (block * len(weights) + axis) * LANES
        even = even + lesser(gap(load(blocks, at), point[axis]), caps[axis]) * weights[axis]
        step = lesser(gap(load(blocks, at + LANES), point[axis + 1]), caps[axis + 1])
        odd = odd + step * weights[axis + 1]
    return even + odd


@kernel(
    "f8(f4[:,:,::1], f4[::1], f4[::1], f4[:,::1], f4[::1], f4[::1], i8[::1], f4[::1],"
    " f4[::1], i8, f4[::1], f4[::1], f4[:,::1])"
)
def add_slopes(
    blocks: Any,
    pool_labels: Any,
    pool_units: Any,
    points: Any,
    labels: Any,
    units: Any,
    anchors: Any,
    caps: Any,
    weights: Any,
    classes: int,
    votes: Any,
    offers: Any,
    slopes: Any,
) -> float:
    """Add each anchor's slopes to `slopes`, which is axes by lanes, and return the squared error.

    Every pool row votes with exp(-Manhattan distance), unless its unit is the anchor's or -1.
    There is an even number of axes. `votes` and `offers` are scratch, a number per pool row.
    """
    loss = 0.0
    for anchor in anchors:
        point, label = points[anchor], labels[anchor]
        nearest = filled(1e30)
        for block in range(len(blocks)):
            unit = load(pool_units, block * LANES)
            barred = (equal(unit, units[anchor]) + equal(unit, -1.0)) * 1e6
            distance = _distances(blocks, block, point, caps, weights) + barred
            nearest = lesser(nearest, distance)
            store(votes, block * LANES, distance)
        store(offers, 0, nearest)
        least = offers[0]
        for lane in range(LANES):
            least = min(least, offers[lane])

        total = weighted = filled(0.0)
        for at in range(0, len(votes), LANES):
            vote = exp2(lesser((load(votes, at) - least) * _LOG2_E, 60.0) * -1.0)
            offer = equal(load(pool_labels, at), label) if classes else load(pool_labels, at)
            total, weighted = total + vote, weighted + vote * offer
            store(votes, at, vote)
            store(offers, at, offer)
        turnout = add_lanes(0.0, total)
        answer = add_lanes(0.0, weighted) / turnout
        if classes > 2:
            pull = 0.5 / (answer + 0.1)  # from a softened log loss
        else:
            pull = 2 * ((1.0 if classes else label) - answer)
            loss += pull * pull / 4
        pull /= turnout
        for at in range(0, len(votes), LANES):
            store(votes, at, load(votes, at) * (load(offers, at) - answer) * pull)

        for axis in range(0, len(weights), 2):
            even, odd = load(slopes, axis * LANES), load(slopes, (axis + 1) * LANES)
            for block in range(len(blocks)):
                at, vote = (block * len(weights) + axis) * LANES, load(votes, block * LANES)
                even = even + lesser(gap(load(blocks, at), point[axis]), caps[axis]) * vote
                step = lesser(gap(load(blocks, at + LANES), point[axis + 1]), caps[axis + 1])
                odd = odd + step * vote
            store(slopes, axis * LANES, even)
            store(slopes, (axis + 1) * LANES, odd)
    return loss
