"""A few predictions with every step laid open, for formulas to repeat."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.outcome import Outcome
from knn_excel.model.problem import Cases
from knn_excel.model.search.ruler import TIE
from knn_excel.model.vote import Tally

MOST_PICKS = 200
_MOST_PICKS_OF_A_BIG_TABLE = 20


@dataclass(frozen=True)
class Lesson:
    """Some labeled rows, and the predicted rows whose neighbors are all among them."""

    outcome: Outcome
    picks: Ints  # among the predicted rows
    rows: Ints  # among the labeled rows
    most_k: int  # up to here, `rows` give the same answers as the whole table

    @classmethod
    def of(
        cls, outcome: Outcome, order: Ints, fits: Callable[[Ints], bool], most_rows: int
    ) -> Self | None:
        """Take the first picks in `order`, with all labeled rows or as many near ones as fit."""
        offered = np.zeros(len(outcome.predictions.values), bool)
        offered[outcome.modeled] = True
        offered &= ~np.isnan(outcome.predictions.values)
        picks = order[offered[order]][:MOST_PICKS]
        if not len(picks):
            return None
        count = len(outcome.problem)
        whole = cls(outcome, picks, np.arange(count), count)
        if count <= most_rows and fits(whole.rows):
            return whole
        k = whole.k
        for most_k in dict.fromkeys([min(max(2 * k, 25), count), k]):
            if most_k <= most_rows and (part := whole._nearest(most_k, fits, most_rows)):
                return part
        return None

    def _nearest(self, k: int, fits: Callable[[Ints], bool], most_rows: int) -> Self | None:
        model = self.outcome.model
        first = np.arange(min(len(self.picks), _MOST_PICKS_OF_A_BIG_TABLE, most_rows // k))
        voters: dict[int, Ints] = {}

        def record(sitting: Sitting) -> None:
            found = sitting.found
            voting = found.seats(k) > 0
            entries, rows = model.pool.rows_of(found, voting, sitting.groups, most_rows + 1)
            for at, pick in enumerate(found.queries.tolist()):
                voters[pick] = rows[entries // voting.shape[1] == at]

        model.convene(self.cases[first], self.groups[first], k, record)
        lesson, rows = None, first[:0]
        for pick in first.tolist():
            rows = np.union1d(rows, voters[pick])
            if len(rows) > most_rows or not fits(rows):
                break
            lesson = replace(self, picks=self.picks[: pick + 1], rows=rows, most_k=k)
        return lesson

    @cached_property
    def cases(self) -> Cases:
        return self.outcome.cases[self.picks]

    @property
    def k(self) -> int:
        return int(str(self.outcome.settings["k"]))

    @property
    def known_groups(self) -> Ints:
        """For every labeled row. A pick never gets neighbors of its own group."""
        problem = self.outcome.problem
        return problem.known.groups if self.outcome.labeled_rows is None else problem.units

    @property
    def groups(self) -> Ints:
        held = self.outcome.labeled_rows
        return self.cases.groups if held is None else self.known_groups[held[self.picks]]

    @cached_property
    def model(self) -> Model:
        """The outcome's model, with only the lesson's rows to choose neighbors from."""
        whole = self.outcome.model
        if len(self.rows) == len(whole.rows):
            return whole
        part = Model(whole.problem, whole.recipe, self.rows, self.known_groups, whole.learned)
        part.space = whole.space
        if whole.problem.classes:
            part.class_weights, part.precedence = whole.class_weights, whole.precedence
        return part

    def measure(self, pick: int, nearest_first: bool = False) -> Measured:
        sittings: list[Sitting] = []
        at = np.array([pick])
        self.model.convene(self.cases[at], self.groups[at], len(self.rows), sittings.append)
        return Measured(self.model, sittings[0], self.rows, self.cases[at], nearest_first)


class Measured:
    """One row against labeled rows. Arrays follow `rows`, and are NaN where a rule bars one."""

    def __init__(
        self, model: Model, sitting: Sitting, rows: Ints, case: Cases, nearest_first: bool
    ) -> None:
        self.model, self.sitting, self._case = model, sitting, case
        found = sitting.found
        entries, allowed = model.pool.rows_of(found, found.counts > 0, sitting.groups, len(rows))
        self.rows, self._entry_of = rows, np.full(len(rows), -1)
        self._entry_of[np.searchsorted(rows, allowed)] = entries
        if nearest_first:
            order = np.argsort(self.per_row(found.places[0]), kind="stable")
            self.rows, self._entry_of = rows[order], self._entry_of[order]
        self.distances = self.per_row(found.distances)
        self.ranks = self.per_row(found.places[0] + 1)
        self.labels = model.problem.labels[self.rows]

    def per_row(self, per_entry: np.ndarray) -> Floats:
        return np.append(per_entry, np.nan)[self._entry_of]

    @property
    def values(self) -> Floats:
        """In regression, what each row brings to the average."""
        recipe = self.model.recipe
        return self.per_row(self.sitting.offers(recipe)) if recipe.adjust else self.labels

    @cached_property
    def nearest_ranks(self) -> Floats:
        """By class: the rank of its nearest row, or 0 where it has none."""
        ranks = np.full(self.model.problem.classes, np.nan)
        np.fmin.at(ranks, self.labels.astype(np.intp), self.ranks)
        return np.nan_to_num(ranks)

    @cached_property
    def vectors(self) -> tuple[Floats, Floats]:
        """For cosine and correlation: each row's mean and length, and last the pick's own."""
        space, known = self.model.space, self.model.problem.known.values[self.rows]
        own = space.positions(self._case.values, labeled=False)
        vectors = np.where(np.isnan(own), np.nan, np.vstack([space.positions(known, True), own]))
        means = np.nanmean(vectors, axis=1) * (space.metric == "correlation")
        vectors = np.nan_to_num(vectors - means[:, None])
        return means, np.linalg.norm(vectors, axis=1)


class Working:
    """The vote of the k nearest."""

    def __init__(self, measured: Measured, k: int) -> None:
        model, sitting = measured.model, measured.sitting
        self.measured, self._tally = measured, Tally(sitting.found, np.array([k]))
        self.places = measured.per_row(sitting.found.seats(k))
        self.weights = self.places * measured.per_row(sitting.weights(model.recipe))
        self.total = float(np.nansum(self.weights))
        self.voters = min(k, int(sitting.found.counts.sum()))
        last = np.argsort(measured.distances)[self.voters - 1]
        self.last, self.last_part = float(measured.distances[last]), float(self.places[last])

    @cached_property
    def prediction(self) -> float:
        return float(self.measured.sitting.answers(self._tally, self.measured.model.recipe)[0, 0])

    @cached_property
    def votes(self) -> Floats:
        """By class."""
        model, sitting = self.measured.model, self.measured.sitting
        return sitting.election(self._tally, model.recipe).class_shares()[0] * self.total

    def leading(self, classes: Ints) -> Bools:
        return self.votes[classes] >= self.votes[classes].max() * (1 - TIE)

    @property
    def shares_up_to(self) -> Floats:
        """For each voter, the share of the vote that its value and lower ones have."""
        voting, values = self.weights > 0, self.measured.values
        shares = np.full(len(values), np.nan)
        shares[voting] = (values[voting] <= values[voting, None]) @ self.weights[voting]
        return shares / self.total
