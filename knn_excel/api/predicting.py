"""The predict verb."""

from typing import Any

import numpy as np

from knn_excel.api.problem import new_cases, problem_of
from knn_excel.api.request import PathLike, Request
from knn_excel.api.result import Result
from knn_excel.arrays import Floats, Ints
from knn_excel.model.solver import Solver
from knn_excel.model.verdicts import Verdicts, distances_from
from knn_excel.report.run import Run
from knn_excel.settings import Settings
from knn_excel.table.typed import Table


def predict(
    source: Any,
    target: str | None = None,
    new: Any = None,
    *,
    settings: PathLike | None = None,
    **keywords: Any,
) -> Result:
    """Predict the new rows of a table from their nearest labeled rows.

    `source` is a file, a DataFrame, an openpyxl worksheet or an xlwings range, and `target` is the
    column to predict. `new` says where the new rows are, or is another source that holds them.
    `keywords` are settings, such as k=5, and `settings` is a workbook with a KNN Settings sheet.
    Raises KnnError for a problem in any of them.
    """
    request = Request.open("predict", source, {"target": target, "new": new, **keywords}, settings)
    with request.reading() as table:
        return Result(Predictor(table, request.settings).predict(table), request.book)


class Predictor:
    """Fits once, then serves every table that has the same labeled rows and used columns."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.settings, self.solver = settings, Solver(problem_of(table), settings)

    def predict(self, table: Table) -> Run:
        assert table.target is not None
        outcome = self.solver.outcome(new_cases(table), table.target.new_values)
        return Run(table, outcome, self.settings)

    def values(self, table: Table) -> Floats:
        """The new rows' predictions and nothing else, which is the least work."""
        cases, k = new_cases(table), self.solver.choice.k
        return self.solver.model.answers(cases, cases.groups, np.array([k]))[0]

    def verdicts(self, table: Table, listing: bool = False) -> Verdicts:
        """The new rows' answers and their neighbors, with no score."""
        return Verdicts.of(self.solver.model, self.solver.choice.k, new_cases(table), listing)

    def distances(self, table: Table) -> tuple[Floats, Ints]:
        """The first new row's distance and rank to each labeled row; NaN and 0 where barred."""
        return distances_from(self.solver.model, new_cases(table)[np.arange(1)])


def distances(run: Run) -> tuple[Floats, Ints]:
    """As Predictor.distances, for a finished run."""
    return distances_from(run.outcome.model, new_cases(run.table)[np.arange(1)])
