"""A typed table as the arrays that the model takes."""

from collections.abc import Callable

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.errors import KnnError
from knn_excel.model.problem import Cases, Problem
from knn_excel.model.search.ruler import LARGEST
from knn_excel.table.typed import Column, Rows, Table


def problem_of(table: Table) -> Problem:
    """A table with no target gives labels that are all zero."""
    used, target = table.used, table.target
    labels = (
        np.zeros(len(table.known))
        if target is None
        else _in_range(target, target.values, table.known)
    )
    names, within = tuple(column.name for column in used), table.rules.get("within")
    weights = [table.weights.get(column.name, 1.0) for column in used]
    return Problem(
        known=_cases(table, table.known, lambda column: column.values),
        labels=labels,
        classes=int(labels.max()) + 1 if table.task == "classify" else 0,
        names=names,
        categorical=np.array([column.kind == "category" for column in used]),
        dates=np.array([column.kind == "date" for column in used]),
        weights=np.array(weights) if table.weights else None,
        ids=table.ids,
        positive=table.positive,
        within_column=names.index(within.name) if within and within.name in names else None,
    )


def new_cases(table: Table) -> Cases:
    return _cases(table, table.new, lambda column: column.new_values)


def _cases(table: Table, rows: Rows, values_of: Callable[[Column], Floats]) -> Cases:
    # By column in memory, which is how the labeled rows are mostly read.
    values = np.array([values_of(column) for column in table.used], float).T
    if (np.abs(values) > LARGEST).any():
        for column in table.used:
            _in_range(column, values_of(column), rows)
    return Cases(values, **{rule: values_of(column) for rule, column in table.rules.items()})


def _in_range(column: Column, values: Floats, rows: Rows) -> Floats:
    if len(huge := np.flatnonzero(np.abs(values) > LARGEST)):
        raise KnnError(
            f'Column "{column.name}" holds {values[huge[0]]:g} in row {rows.numbers[huge[0]]}, '
            f"which is too large to measure with. Keep numbers under {LARGEST:g}."
        )
    return values
