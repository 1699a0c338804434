"""Neighbors' labels to an answer, at every k from one search."""

from functools import cached_property

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.search.found import Found, seated
from knn_excel.model.search.ruler import TIE


def strengths(distances: Floats, vote: str) -> Floats:
    """How much a neighbor counts. Only the ratios within one row of `distances` matter."""
    if vote == "equal":
        return np.ones_like(distances)
    if vote == "similarity":
        return 1 / (1 + distances)
    nearest = np.where(distances[:, :1] < np.inf, distances[:, :1], 0)
    if vote == "kernel":
        return np.exp(nearest - distances)
    # Under inverse, exact matches take the whole vote.
    return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)


class Tally:
    """Adds up what the entries within each k bring. Rows tied across k bring their part of it."""

    def __init__(self, found: Found, ks: Ints) -> None:
        self.found, self.ks = found, ks
        nearer, through = found.places
        first_k_from = np.searchsorted(ks, np.arange(ks[-1] + 2))
        self._whole = first_k_from.take(through, mode="clip")
        self._begun, self._part = self._whole, None
        self.has_ties = bool((through - nearer > 1).any())
        if self.has_ties:
            self._begun = first_k_from.take(nearer + 1, mode="clip")
            whole, begun = (self._running(at, found.counts) for at in (self._whole, self._begun))
            self._part = (ks[:, None, None] - whole) / np.maximum(begun - whole, 1)

    def _running(
        self, at: Ints, amounts: np.ndarray, slots: Ints | int = 0, size: int = 1
    ) -> Floats:
        queries = len(at)
        cells = (at * size + slots) * queries + np.arange(queries)[:, None]
        sums = np.bincount(cells.ravel(), amounts.ravel(), (len(self.ks) + 1) * size * queries)
        steps = sums.astype(float, copy=False).reshape(-1, size, queries)[:-1]
        if size * queries < 200:
            return steps.cumsum(axis=0)
        for k in range(1, len(steps)):  # several times faster than cumsum along this axis
            steps[k] += steps[k - 1]
        return steps

    def sum(self, amounts: Floats, slots: Ints | int = 0, size: int = 1) -> Floats:
        """Return ks by slots by queries. `amounts` is per row, and `slots` says where it goes."""
        amounts = amounts * self.found.counts
        whole = self._running(self._whole, amounts, slots, size)
        if self._part is None:
            return whole
        return whole + self._part * (self._running(self._begun, amounts, slots, size) - whole)


def _divided(sums: Floats, totals: Floats) -> Floats:
    return sums / np.where(totals > 0, totals, np.nan)


def means(tally: Tally, weights: Floats, values: Floats) -> Floats:
    """Return ks by queries, NaN where nobody votes."""
    return _divided(tally.sum(weights * values), tally.sum(weights))[:, 0]


def medians(tally: Tally, weights: Floats, values: Floats) -> Floats:
    """The value with half the vote on each side, or midway between the two that have."""
    order, queries = values.argsort(axis=1, kind="stable"), np.arange(len(values))
    order += queries[:, None] * values.shape[1]
    ordered, votes = values.take(order), (tally.found.counts * weights).take(order)
    nearer, through = (places.take(order) for places in tally.found.places)
    answers = np.empty((len(tally.ks), len(values)))
    for line, k in enumerate(tally.ks):
        seats = seated(k, nearer, through) if tally.has_ties else nearer < k
        running = (seats * votes).cumsum(axis=1)
        half = running[:, -1:] / 2
        low, high = (running >= half * (1 - TIE)).argmax(1), (running > half * (1 + TIE)).argmax(1)
        middle = (ordered[queries, low] + ordered[queries, high]) / 2
        answers[line] = np.where(half[:, 0] > 0, middle, np.nan)
    return answers


class Election:
    """The vote among classes. With many classes, each query has slots for only those it meets."""

    def __init__(self, tally: Tally, weights: Floats, labels: Floats, classes: int) -> None:
        self._tally, self._classes = tally, classes
        self._slots = labels.astype(np.intp)
        self._class_of = np.arange(classes)[:, None]  # slots by queries
        if classes > 8:
            self._renumber()
        sums = tally.sum(weights, self._slots, len(self._class_of))
        self.shares = _divided(sums, sums.sum(axis=1, keepdims=True))  # ks by slots by queries

    def _renumber(self) -> None:
        labels, queries = self._slots, np.arange(len(self._slots))[:, None]
        met = np.zeros((len(labels), self._classes), bool)
        met[queries, labels] = True
        self._slots = met.cumsum(axis=1)[queries, labels] - 1
        self._class_of = np.full((self._slots.max() + 1, len(labels)), self._classes)
        self._class_of[self._slots, queries] = labels

    def share_of(self, labels: Ints | int) -> Floats:
        """Return ks by queries."""
        return (self.shares * (self._class_of == labels)).sum(axis=1)

    def class_shares(self) -> Floats:
        """Return queries by classes, at the first k."""
        shares = np.zeros((len(self._slots), self._classes + 1))
        shares[np.arange(len(shares)), self._class_of] = self.shares[0]
        shares[np.isnan(self.shares[0, 0])] = np.nan
        return shares[:, :-1]

    @cached_property
    def _nearest(self) -> Ints:
        """Slots by queries: how many rows are nearer than the nearest of that class."""
        found, queries = self._tally.found, len(self._slots)
        far = self._tally.ks[-1]
        nearest = np.full(len(self._class_of) * queries, far)
        cells = self._slots * queries + np.arange(queries)[:, None]
        np.minimum.at(nearest, cells.ravel(), np.where(found.counts, found.places[0], far).ravel())
        return nearest.reshape(-1, queries)

    def winners(self, precedence: Ints, without: int = -1) -> tuple[Floats, Bools]:
        """Return the winning class and whether it was tied, as ks by queries.

        A tie goes to the class with the nearest neighbor, then to the first in `precedence`.
        """
        shares = self.shares if without < 0 else self.shares * (self._class_of != without)
        best = shares.max(axis=1, keepdims=True)
        leading = shares >= best * (1 - TIE)
        places = np.append(precedence.argsort(), 0)[self._class_of]
        claims = np.where(leading, self._nearest * self._classes + places, np.iinfo(np.intp).max)
        winners = precedence[claims.min(axis=1) % self._classes]
        return np.where(np.isnan(best[:, 0]), np.nan, winners), leading.sum(axis=1) > 1
