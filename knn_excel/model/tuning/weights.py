"""Learning how much each axis should count, by gradient descent on a soft leave-one-out vote."""

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints

POOL = 2048
ANCHORS = 128  # rows predicted in each step
STEPS = 80
RATE = 0.15
PULL = 1.0  # toward equal weights; it fades as 1/rows
START = 4.0


def learn_weights(
    points: Floats, coded: Bools, labels: Floats, classes: int, units: Ints, importance: Floats
) -> Floats:
    """Return weights under which exp(-Manhattan distance) votes well.

    The rows come shuffled, and the axes that are not coded come scaled.
    """
    from knn_excel.model.compiled import descent, vectors

    rows, axes = points.shape
    points = np.pad(points, [(0, 0), (0, axes % 2)]).astype(np.float32, order="C")
    caps = np.resize(np.where(coded, 1, np.inf), points.shape[1]).astype(np.float32)
    if not classes:
        labels = (labels - labels.mean()) / (labels.std() or 1)
    columns = [part.astype(np.float32) for part in (labels, units, importance)]
    pools = []
    for part in np.array_split(np.arange(rows), -(-rows // POOL)):
        spare = (0, -len(part) % vectors.LANES)
        padded = (np.pad(column[part], spare, constant_values=-1) for column in columns[:2])
        pools.append((vectors.in_blocks(points[part]), *padded))

    logs = np.full(points.shape[1], np.log(START / axes**0.75))
    momentum, energy = np.zeros_like(logs), np.zeros_like(logs)
    count = min(ANCHORS, rows)
    for step in range(STEPS):
        pool, weights, slopes = pools[step % len(pools)], np.exp(logs), np.zeros_like(logs)
        anchors = np.arange(step * count, (step + 1) * count, dtype=np.int64) % rows
        scratch = np.empty((2, len(pool[1])), np.float32)
        descent.add_slopes(
            *pool,
            points,
            *columns,
            anchors,
            caps,
            weights.astype(np.float32),
            classes,
            *scratch,
            slopes,
        )
        slopes = slopes * weights / count + PULL / rows * (logs - logs[:axes].mean())
        # Adam, slowing to a stop.
        momentum += 0.2 * (slopes - momentum)
        energy += 0.05 * (slopes**2 - energy)
        size = np.sqrt(energy / (1 - 0.95 ** (step + 1))) + 1e-9
        logs -= RATE * min(1, 2 - 2 * step / STEPS) * momentum / (1 - 0.8 ** (step + 1)) / size
    return np.exp(logs[:axes])
