"""The model's answers for an example, which the templates store beside their formulas."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from knn_excel.api.predicting import Predictor
from knn_excel.model.lesson import Lesson, Measured, Working
from knn_excel.report.run import Run
from knn_excel.settings import Settings
from knn_excel.table.ranges import table_from_ranges
from knn_excel.templates.examples import Example, Value

MOST_K = 25  # that the templates score


class Solved:
    """The first new row is the one that is worked out."""

    def __init__(self, example: Example, k: int) -> None:
        self.example, self.k, self.rows = example, k, len(example.known)
        self.names, self.point = example.headers[1:-1], example.new[0][1:]
        self.labels: list[Any] = [row[-1] for row in example.known]
        self.run = self._run([row[1:] for row in example.new])
        self.classifies, self.curve = self.run.answers.classifies, self.run.outcome.curve

    def _run(self, new: Sequence[tuple[Value, ...]] | None) -> Run:
        known = [self.example.headers, *self.example.known]
        settings = Settings(k=self.k, k_max=MOST_K)
        x, y = [row[1:-1] for row in known], [row[-1:] for row in known]
        table = table_from_ranges(new, x, y, settings)
        return Predictor(table, settings).predict(table)

    def _lesson(self, run: Run) -> Lesson:
        return Lesson(run.outcome, run.answers.order, np.arange(self.rows), self.rows)

    @cached_property
    def working(self) -> Working:
        return Working(self._lesson(self.run).measure(0), self.k)

    @cached_property
    def held_out(self) -> list[Measured]:
        """Each labeled row against the others."""
        lesson = self._lesson(self._run(None))
        return [lesson.measure(row) for row in range(self.rows)]

    @property
    def nearest(self) -> list[int]:
        """The labeled rows, nearest first."""
        return np.argsort(self.working.measured.ranks, kind="stable").tolist()

    @property
    def marks(self) -> list[str]:
        """A note for each k of the curve."""
        marked = {"best": self.curve.best_k, "√n": self.curve.sqrt_k}
        return [", ".join(word for word in marked if marked[word] == k) for k in self.curve.ks]

    @property
    def spreads(self) -> list[float]:
        axes = sorted(self.run.outcome.model.space.axes, key=lambda axis: axis.readings[0].column)
        return [axis.spread for axis in axes]

    @property
    def precedence(self) -> list[int]:
        return self.run.outcome.model.precedence.tolist()

    @property
    def classes(self) -> list[Any]:
        """In their order of precedence."""
        return [self.run.target.categories[kind] for kind in self.precedence]

    @cached_property
    def thirds(self) -> list[float]:
        return np.quantile(self.labels, [1 / 3, 2 / 3]).tolist()

    @cached_property
    def groups(self) -> list[int]:
        """A class's place from 1, or for a number 1 in the lowest third and 2 in the highest."""
        if self.classifies:
            return [self.classes.index(label) + 1 for label in self.labels]
        low, high = self.thirds
        return [1 if label <= low else 2 if label >= high else 3 for label in self.labels]
