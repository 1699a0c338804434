"""Learning how much each stretch of each axis counts, by descent on a soft leave-one-out vote."""

from typing import Any

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints

_STEPS = 40, 80  # for small tables, and for large ones
_ANCHORS = 128  # rows predicted in each step, at most
_REACH = 12  # the steps times their size
_POOL_VALUES = 60_000  # about so many stay in the second-level cache
# Each pull fades as 1/rows: toward a broad kernel, equal axes, and equal stretches of one axis.
_PULL_BROAD, _PULL_AXES, _PULL_STRETCHES = 4.0, 1.0, 3.0


def learn_weights(
    points: Floats, axis_of: Ints, coded: Bools, labels: Floats, classes: int, units: Ints
) -> Floats:
    """Return a weight per column of `points`, under which exp(-Manhattan distance) votes well.

    The rows come shuffled. The columns are stretches, and those of one axis add up to a z-score.
    """
    rows, axes = len(points), int(axis_of.max()) + 1
    vote = _SoftVote(points, coded, labels, classes, units)
    # A stretch's log weight is the sum of three terms: for all, for its axis, and for itself.
    terms, momentum, energy = np.zeros((3, 1 + axes + len(axis_of)))
    pulls = np.repeat([0, _PULL_AXES, _PULL_STRETCHES], [1, axes, len(axis_of)]) / rows
    shares_axis = np.bincount(axis_of)[axis_of] > 1

    def weights() -> Floats:
        return 4 / axes**0.75 * np.exp(terms[0] + terms[1 + axis_of] + terms[1 + axes :])

    steps = int(np.clip(rows // 4, *_STEPS))
    for step in range(steps):
        own = vote.slopes(step, weights())
        for_all = own.sum() + _PULL_BROAD / rows
        slopes = np.concatenate([[for_all], np.bincount(axis_of, own), own * shares_axis])
        slopes += pulls * terms
        # Adam, slowing to a stop.
        momentum += 0.2 * (slopes - momentum)
        energy += 0.05 * (slopes**2 - energy)
        size = np.sqrt(energy / (1 - 0.95 ** (step + 1))) + 1e-9
        rate = _REACH / steps * min(1, 2 - 2 * step / steps)
        terms -= rate * momentum / (1 - 0.8 ** (step + 1)) / size
    return weights()


class _SoftVote:
    def __init__(
        self, points: Floats, coded: Bools, labels: Floats, classes: int, units: Ints
    ) -> None:
        from knn_excel.model.compiled import descent, vectors

        self._add_slopes, self._classes = descent.add_slopes, classes
        rows, spare = len(points), points.shape[1] % 2  # the kernel takes axes two at a time
        self._points = np.pad(points, [(0, 0), (0, spare)]).astype(np.float32, order="C")
        self._caps = np.pad(np.where(coded, 1, np.inf), (0, spare)).astype(np.float32)
        if not classes:
            labels = (labels - labels.mean()) / (labels.std() or 1)
        self._columns = labels.astype(np.float32), units.astype(np.float32)
        self._pools: list[tuple[Any, ...]] = []
        size = min(max(_POOL_VALUES // points.shape[1], 512), 2048)
        for part in np.array_split(np.arange(rows), -(-rows // size)):
            edge = (0, -len(part) % vectors.LANES)
            padded = (np.pad(column[part], edge, constant_values=-1) for column in self._columns)
            blocks = vectors.empty_blocks(len(part), len(self._caps))
            self._pools.append((vectors.lay(self._points[part], blocks), *padded))
        self._usual_loss = 0.0

    def slopes(self, step: int, weights: Floats) -> Floats:
        """How the loss on this step's anchors moves with each log weight."""
        pool, count = (
            self._pools[step % len(self._pools)],
            min(_ANCHORS, len(self._points) // 3 + 1),
        )
        anchors = np.arange(step * count, (step + 1) * count, dtype=np.int64) % len(self._points)
        padded = np.zeros(len(self._caps), np.float32)
        lanes = np.zeros(pool[0].shape[1:], np.float32)
        padded[: len(weights)] = weights
        scratch = np.empty((2, len(pool[1])), np.float32)
        table = self._points, *self._columns
        loss = self._add_slopes(
            *pool, *table, anchors, self._caps, padded, self._classes, *scratch, lanes
        )
        slopes = lanes.sum(axis=1, dtype=float)
        if not self._classes:
            # Relative to the error that is left, so that the pulls suit easy and hard tables alike.
            self._usual_loss += (loss / count - self._usual_loss) * (0.1 if step else 1)
            slopes *= 0.25 / (self._usual_loss + 0.01)
        return slopes[: len(weights)] * weights / count
