"""Call lists: rows ranked by their share of the label that the user is after."""

import numpy as np

from knn_excel.arrays import Bools, Floats
from knn_excel.model.outcome import CallList
from knn_excel.model.verdicts import Verdicts


def call_list(
    verdicts: Verdicts, positive: int, top: int | None, held_shares: Floats, held_hits: Bools
) -> CallList:
    shares = verdicts.class_shares[:, positive].round(12)
    # Among equal shares, nearer positive neighbors come first. With none, a row close to its
    # negative neighbors is the surest miss.
    distance = np.where(shares > 0, verdicts.positive_distance, -verdicts.nearest)
    order = np.lexsort((distance, -shares))[: np.count_nonzero(~np.isnan(shares))][:top]
    answered = ~np.isnan(held_shares)
    if not answered.any():
        return CallList(order, np.nan, np.nan)
    chances = _hit_rates(shares[order], held_shares[answered], held_hits[answered])
    return CallList(order, float(chances.sum()), float(held_hits[answered].mean() * len(order)))


def _hit_rates(shares: Floats, held_shares: Floats, held_hits: Bools) -> Floats:
    """How often held-out rows with about these shares turned out to be hits."""
    bands = max(1, round(len(held_shares) ** 0.5 / 2))
    edges = np.unique(np.quantile(held_shares, np.arange(bands) / bands, method="lower"))
    band = np.searchsorted(edges, held_shares, "right") - 1
    sizes = np.bincount(band)
    return np.interp(
        shares, np.bincount(band, held_shares) / sizes, np.bincount(band, held_hits) / sizes
    )
