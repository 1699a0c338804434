"""A model's answers at one k, with the neighbors behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.outcome import Listing
from knn_excel.model.problem import Cases
from knn_excel.model.recipe import Recipe
from knn_excel.model.search.ruler import ANGLES
from knn_excel.model.vote import Tally

EXTRA_TIED = 20  # neighbors listed beyond k
_MOST_LISTED = 4_000_000  # over all rows, which bounds the memory of a very long job


@dataclass(frozen=True)
class Lines:
    """Neighbors of some of the rows, each row's together and nearest first."""

    owners: Ints
    rows: Ints
    ranks: Ints
    distances: Floats
    shares: Floats
    adjustments: Floats


class Verdicts:
    """Filled in piece by piece, since different rows may be held out of different models."""

    def __init__(self, count: int, classes: int, listing: bool = False) -> None:
        self.values = np.full(count, np.nan)
        self.class_shares = np.full((count, classes), np.nan)
        self.tie: Bools = np.zeros(count, bool)
        self.spread = np.full(count, np.nan)  # of the neighbors' values around the answer
        self.nearest = np.full(count, np.nan)
        self.positive_distance = np.full(count, np.nan)  # to the positive voters, on average
        self.voters = np.zeros(count, np.intp)  # tied rows included
        self._lines: list[Lines] | None = [] if listing else None

    @classmethod
    def of(cls, model: Model, k: int, cases: Cases, listing: bool = False, stage: str = "") -> Self:
        """Predict new rows."""
        verdicts = cls(len(cases), model.problem.classes, listing)
        verdicts.add(np.arange(len(cases)), model, k, cases, cases.groups, stage)
        return verdicts

    def add(
        self, at: Ints, model: Model, k: int, cases: Cases, groups: Ints, stage: str = ""
    ) -> None:
        def record(sitting: Sitting) -> None:
            self.decide(at[sitting.found.queries], sitting, model.recipe, k)

        model.convene(cases, groups, k, record, stage)

    def decide(self, at: Ints, sitting: Sitting, recipe: Recipe, k: int) -> None:
        model, problem, found = sitting.model, sitting.model.problem, sitting.found
        tally, seats = Tally(found, np.array([k])), found.seats(k)
        shares = seats * sitting.weights(recipe)  # of one row of each entry
        total = _across(shares * found.counts)
        shares /= np.where(total > 0, total, 1)[:, None]
        self.voters[at] = (found.counts * (seats > 0)).sum(axis=1)
        self.nearest[at] = np.where(total > 0, found.distances[:, 0], np.nan)
        adjustments = np.zeros(shares.shape)
        if problem.classes:
            election = sitting.election(tally, recipe)
            self.values[at], self.tie[at] = (part[0] for part in model.winners(election))
            self.class_shares[at] = election.class_shares()
        else:
            self.values[at] = answers = sitting.answers(tally, recipe)[0]
            offers = sitting.offers(recipe)
            squares = (offers - answers[:, None]) ** 2 + sitting.variances
            self.spread[at] = np.sqrt(_across(shares * found.counts * squares))
            adjustments = offers - sitting.labels
        if problem.positive is not None:
            votes = seats * found.counts * (sitting.labels == problem.positive)
            lengths = _across(votes * np.where(votes > 0, found.distances, 0))
            self.positive_distance[at] = lengths / np.where(votes.any(1), _across(votes), np.nan)
        if self._lines is not None:
            most = min(k + EXTRA_TIED, max(3, _MOST_LISTED // len(self.values)))
            entries, rows = model.pool.rows_of(found, seats > 0, sitting.groups, most)
            owners, ranks = at[entries // shares.shape[1]], found.places[0].take(entries) + 1
            amounts = (part.take(entries) for part in (found.distances, shares, adjustments))
            self._lines.append(Lines(owners, rows, ranks, *amounts))

    def listing(self, model: Model) -> Listing:
        lines = _joined(self._lines or [])
        listed = np.bincount(lines.owners, minlength=len(self.values))
        angle = model.recipe.metric in ANGLES
        return Listing(
            starts=np.append(0, listed.cumsum()),
            rows=lines.rows,
            ranks=lines.ranks,
            distances=lines.distances,
            similarities=1 - lines.distances if angle else 1 / (1 + lines.distances),
            shares=lines.shares,
            adjustments=lines.adjustments if model.recipe.adjust else None,
            unlisted=self.voters - listed,
        )


def distances_from(model: Model, case: Cases, group: Ints | None = None) -> tuple[Floats, Ints]:
    """One row's distance and rank to every labeled row: NaN and 0 for those that it may not use."""
    count, verdicts = len(model.problem), Verdicts(1, model.problem.classes, listing=True)
    verdicts.add(np.arange(1), model, count, case, case.groups if group is None else group)
    listing = verdicts.listing(model)
    distances, ranks = np.full(count, np.nan), np.zeros(count, np.intp)
    distances[listing.rows], ranks[listing.rows] = listing.distances, listing.ranks
    return distances, ranks


def _across(amounts: Floats) -> Floats:
    """Add up each row in order, so that spare entries at its end cannot change the rounding."""
    return amounts.cumsum(axis=1)[:, -1]


def _joined(pieces: Sequence[Lines]) -> Lines:
    whole: np.ndarray = np.empty(0, np.intp)  # for no pieces; it changes no array's type
    joined = [np.concatenate([whole, *(getattr(p, f.name) for p in pieces)]) for f in fields(Lines)]
    order = np.argsort(joined[0], kind="stable")
    return Lines(*(part[order] for part in joined))
