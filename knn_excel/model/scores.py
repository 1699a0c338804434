"""How good answers are, beside those of a naive baseline."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.outcome import Score
from knn_excel.model.problem import Problem


@dataclass(frozen=True)
class Measure:
    """An answer is a class, a number or, for AUC, the positive class's share."""

    name: str
    problem: Problem

    @classmethod
    def of(cls, problem: Problem, balance: bool) -> Self:
        if not problem.classes:
            return cls("RMSE", problem)
        if problem.positive is not None:
            return cls("AUC", problem)
        return cls("balanced accuracy" if balance else "accuracy", problem)

    def answers(self, values: Floats, class_shares: Floats) -> Floats:
        return class_shares[:, self.problem.positive] if self.name == "AUC" else values

    def merits(self, scores: Floats) -> Floats:
        """The scores, turned so that more is better."""
        return np.nan_to_num(-scores if self.name == "RMSE" else scores, nan=-np.inf)

    def row_weights(self, actual: Floats) -> Floats:
        """They add up to 1."""
        if self.name != "balanced accuracy":
            return np.full(len(actual), 1 / max(len(actual), 1))
        _, class_of, sizes = np.unique(actual, return_inverse=True, return_counts=True)
        return 1 / (sizes[class_of] * len(sizes))

    def scores(self, answers: Floats, actual: Floats) -> Floats:
        """Score each line of `answers`, which is lines by rows, on the rows that have one."""
        answered = ~np.isnan(answers[0])
        if not answered.any():
            return np.full(len(answers), np.nan)
        if not answered.all():
            answers, actual = answers[:, answered], actual[answered]
        if self.name == "AUC":
            return np.array([auc(line, actual == self.problem.positive) for line in answers])
        if self.name == "RMSE":
            return np.sqrt(((answers - actual) ** 2).mean(axis=1))
        if self.name == "accuracy":
            return np.count_nonzero(answers == actual, axis=1) / len(actual)
        return np.einsum("lr,r->l", answers == actual, self.row_weights(actual))

    def score(self, answers: Floats, actual: Floats, known: Ints, units: Ints) -> Score:
        """The baseline comes from the rows `known`. Rows of one unit are not separate evidence."""
        answered = ~np.isnan(answers)
        answers, actual, units = answers[answered], actual[answered], units[answered]
        if not len(actual):
            return Score(self.name, np.nan, np.nan, False, 0)
        naive = np.full(len(actual), self.naive_answer(known))
        value, baseline = self.scores(np.array([answers, naive]), actual).tolist()
        if self.name == "AUC":
            hits = actual == self.problem.positive
            a, b = (max(len(np.unique(units[side])), 1) for side in (hits, ~hits))
            gain, error = value - baseline, np.sqrt((a + b + 1) / (12 * a * b))
        else:
            gains = self._losses(naive, actual) - self._losses(answers, actual)
            gain, error = mean_and_error(gains, self.row_weights(actual), units)
        return Score(self.name, value, baseline, bool(gain > 2 * error), len(actual))

    def naive_answer(self, known: Ints) -> float:
        if self.name == "RMSE":
            return float(self.problem.labels[known].mean())
        return float(self.problem.class_sizes(known).argmax())

    def _losses(self, answers: Floats, actual: Floats) -> Floats:
        return (answers - actual) ** 2 if self.name == "RMSE" else (answers != actual) * 1.0


def mean_and_error(amounts: Floats, weights: Floats, units: Ints) -> tuple[float, float]:
    """Return a weighted mean, and its standard error where rows of one unit move together."""
    mean = float((amounts * weights).sum())
    _, unit_of = np.unique(units, return_inverse=True)
    by_unit = np.bincount(unit_of, (amounts - mean) * weights)
    count = len(by_unit)
    return mean, float(np.sqrt((by_unit**2).sum() * count / (count - 1))) if count > 1 else np.inf


def auc(shares: Floats, hits: np.ndarray) -> float:
    """The chance that a hit has a larger share than a miss. Equal shares count for half."""
    if hits.all() or not hits.any():
        return np.nan
    shares = shares.round(12)
    misses, wanted = np.sort(shares[~hits]), np.sort(shares[hits])
    beaten = np.searchsorted(misses, wanted, "left") + np.searchsorted(misses, wanted, "right")
    return float(beaten.mean() / (2 * len(misses)))
