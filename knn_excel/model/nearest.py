"""Exact nearest rows of plain arrays."""

import numpy as np
from numpy.typing import ArrayLike

from knn_excel.arrays import Floats, Ints
from knn_excel.errors import KnnError, counted
from knn_excel.model.content import equal_rows
from knn_excel.model.search.angles import AngleIndex
from knn_excel.model.search.found import Found
from knn_excel.model.search.index import Index
from knn_excel.model.search.ruler import ANGLES, LARGEST, POWERS, Ruler
from knn_excel.settings import SETTINGS


def nearest(
    known: ArrayLike, new: ArrayLike, k: int, metric: str = "euclidean", p: float = 2
) -> tuple[Floats, Ints]:
    """Return the distances and positions of each new row's k nearest known rows, nearest first.

    Nothing is scaled. Of rows at exactly the same distance, the earlier comes first.
    `p` is the power of the minkowski metric.
    """
    points, queries = _as_rows(known, "known"), _as_rows(new, "new")
    metric, p = SETTINGS["metric"].parse(metric) or "euclidean", SETTINGS["p"].parse(p)
    if points.shape[1] != queries.shape[1]:
        raise KnnError(
            f"known has {counted(points.shape[1], 'column')}, but new has {queries.shape[1]}."
        )
    if not (isinstance(k, int | np.integer) and 1 <= k <= len(points)):
        raise KnnError(
            f"k must be a whole number from 1 to the {len(points):,} known rows, not {k}."
        )
    kept = _without_spare_copies(points, k)
    points = points if kept is None else points[kept]
    distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)

    def keep(found: Found) -> None:
        distances[found.queries], rows[found.queries] = found.distances[:, :k], found.points[:, :k]

    if metric in ANGLES:
        AngleIndex(points, centered=metric == "correlation").search(queries, k, keep)
    else:
        if metric == "hamming":
            both = np.vstack([points, queries]).T
            codes = np.array([np.unique(column, return_inverse=True)[1] for column in both], float)
            points, queries = codes.T[: len(points)], codes.T[len(points) :]
        axes = points.shape[1]
        ruler = Ruler(POWERS.get(metric, p), np.ones(axes), np.full(axes, metric == "hamming"))
        Index(points, ruler).search(queries, k, keep)
    return distances, rows if kept is None else kept[rows]


def _as_rows(given: ArrayLike, name: str) -> Floats:
    try:
        rows = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise KnnError(f"{name} must hold only numbers: {error}") from None
    if rows.ndim != 2 or not rows.shape[1]:
        raise KnnError(f"{name} must be rows by columns, but its shape is {rows.shape}.")
    if not -LARGEST < rows.min(initial=0) <= rows.max(initial=0) < LARGEST:
        row, column = np.argwhere(~(np.abs(rows) < LARGEST))[0]
        raise KnnError(f"{name}[{row}, {column}] is {rows[row, column]}, which has no distance.")
    return rows


def _without_spare_copies(points: Floats, k: int) -> Ints | None:
    """Where a sample shows many equal rows, return the first k of each. The rest cannot matter."""
    sample = points[:: len(points) // 500 + 1]
    if equal_rows(sample.T).max() + 1 > 0.9 * len(sample):
        return None
    kinds = equal_rows(points.T)
    order = np.argsort(kinds, kind="stable")
    earlier_copies = np.arange(len(order)) - np.searchsorted(kinds[order], kinds[order])
    return np.sort(order[earlier_copies < k])
