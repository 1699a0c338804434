"""Which columns count in a distance, and in which of them neighbors resemble a row."""

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.fitted import Model
from knn_excel.model.outcome import Listing
from knn_excel.model.problem import Cases
from knn_excel.model.space import Space, textbook_axes

_SAMPLE = 5000
_LOOKED_AT = 5  # nearest neighbors


def _variation(positions: Floats, coded: bool) -> float:
    """The standard deviation or, for codes, what it would be if unequal ones were 1 apart."""
    if not coded:
        return float(positions.std())
    shares = np.unique(positions, return_counts=True)[1] / len(positions)
    return float(np.sqrt((1 - (shares**2).sum()) / 2))


def column_weights(model: Model) -> Floats:
    """Each column's share of a typical distance. A score is shared among its columns."""
    sample = model.problem.known.values[model.rows[:_SAMPLE]]
    weights = np.zeros(sample.shape[1])
    for axis in model.space.axes:
        parts = [_variation(part.positions(sample, True), axis.coded) for part in axis.readings]
        length = _variation(axis.positions(sample, True), axis.coded) * axis.weight / axis.spread
        for reading, part in zip(axis.readings, parts, strict=True):
            weights[reading.column] += length * part / (sum(parts) or 1)
    if model.problem.within_column is not None:
        weights[model.problem.within_column] = 0
    return weights / (weights.sum() or 1)


def most_and_least_alike(
    model: Model, weights: Floats, cases: Cases, listing: Listing
) -> tuple[Ints, Ints]:
    """Return a column for each row, or -1 where none stands out. Columns count by `weights`."""
    problem, sample = model.problem, model.rows[:_SAMPLE]
    space = Space(textbook_axes(problem, sample, "none", counting=False), "manhattan")
    columns = np.array([axis.readings[0].column for axis in space.axes])
    positions = space.positions(problem.known.values[sample], labeled=True)
    usual = np.abs(space.ruler.gaps(positions, np.roll(positions, 1, axis=0))).mean(axis=0)
    own = space.positions(cases.values, labeled=False)
    listed = np.minimum(np.diff(listing.starts), _LOOKED_AT)
    gaps = np.zeros(own.shape)
    for rank in range(listed.max(initial=0)):
        have = np.flatnonzero(listed > rank)
        neighbors = problem.known.values[listing.rows[listing.starts[have] + rank]]
        gaps[have] += np.abs(space.ruler.gaps(space.positions(neighbors, True), own[have]))
    gaps /= np.maximum(listed, 1)[:, None] * np.where(usual > 0, usual, 1)
    counts = ~np.isnan(own) * (listed > 0)[:, None] * weights[columns]
    # Differing in a postcode, as nearly every two rows do, is no news.
    telling = ~(space.ruler.coded & (usual > 0.9))
    closeness, difference = counts * (1 - gaps), np.sqrt(counts) * gaps * telling
    most = closeness.argmax(axis=1)
    alike = closeness.max(axis=1) > 0
    difference[alike, most[alike]] = 0
    least = np.where(difference.max(axis=1) > 0, columns[difference.argmax(axis=1)], -1)
    return np.where(alike, columns[most], -1), least
