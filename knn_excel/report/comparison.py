"""The comparison with other models, in words and as plain data."""

from typing import Any

import numpy as np

from knn_excel.model.outcome import KNN, Coefficients
from knn_excel.report.answers import blank_for_nan, take
from knn_excel.report.run import Run
from knn_excel.report.story import score_text
from knn_excel.report.wording import listed, one_line
from knn_excel.table.typed import Cell, Column

type Fields = dict[str, list[Any]]

_LACKS = {
    "numbers": "It needs columns of numbers.",
    "switches": "It needs yes/no columns or categories.",
    "counts": "It needs two or more columns of counts.",
    "size": "It would take too long with so many columns and labels.",
}


def verdict(run: Run) -> str:
    """Return which model won and whether that could be luck."""
    contenders = run.outcome.comparison().contenders
    if len(contenders) < 2 or np.isnan(contenders[0].value):
        return "There are too few different answers to compare kNN with other models."
    best, second, *_ = contenders
    knn = next(contender for contender in contenders if contender.name == KNN)
    other = second if knn is best else best
    name = spoken(other.name)
    theirs, ours = (score_text(run, contender.value) for contender in (other, knn))
    opening = f"Of {len(contenders)} models tested on the same rows,"
    if other.value == knn.value:
        return f"{opening} kNN shares first place with {name}, at {ours}."
    luck = "a gap small enough to be chance" if second.near_best else "a clear lead"
    if knn is best:
        return f"{opening} kNN did best, with {ours} against {theirs} for {name}: {luck}."
    luck = "a gap small enough to be chance" if knn.near_best else "a clear lead"
    return f"{opening} {name} did best, with {theirs} against {ours} for kNN: {luck}."


def spoken(name: str) -> str:
    """Return a model's name as it stands within a sentence."""
    if name.endswith("Bayes") or name == KNN:
        return name
    return "the " * name.endswith("forest") + name.lower()


def model_fields(run: Run) -> Fields:
    """The best model comes first."""
    contenders = run.outcome.comparison().contenders
    return {
        "model": [contender.name for contender in contenders],
        "value": blank_for_nan(np.array([contender.value for contender in contenders])),
        "near_best": [contender.near_best for contender in contenders],
        "columns": [contender.columns for contender in contenders],
        "sample_rows": [contender.sample_rows or None for contender in contenders],
    }


def skipped(run: Run) -> dict[str, str]:
    return {name: _LACKS[lack] for name, lack in run.outcome.comparison().skipped.items()}


def _column(run: Run, position: int) -> Column:
    used = run.table.used
    return used[position] if position < len(used) else run.table.rules["within"]


def dropped(run: Run) -> list[str]:
    """Return the columns that lasso does without."""
    fitted = run.outcome.comparison().coefficients
    return [_column(run, at).name for at in fitted.dropped.tolist()] if fitted else []


def lasso_sentence(run: Run) -> str:
    names = [one_line(name) for name in dropped(run)]
    if not names:
        return "Lasso keeps every column."
    return f"Lasso drops {listed(names, 20)}: the other columns say enough in a linear model."


def coefficient_fields(run: Run) -> Fields:
    """One line per label and term: the intercept, then the terms that move the answer most."""
    fitted = run.outcome.comparison().coefficients
    if not fitted:
        return {}
    terms = [*zip(*_terms(run, fitted), strict=True), ("(intercept)", None, None)]
    order = np.argsort(
        -np.pad(fitted.strengths, ((0, 0), (0, 1)), constant_values=np.inf), kind="stable"
    )
    lines = np.arange(len(order)).repeat(order.shape[1])
    names, levels, usual = map(list, zip(*take(terms, order.ravel()), strict=True))
    numbers = np.dstack([fitted.slopes, fitted.intercepts])[:, lines, order.ravel()]
    fields = {"column": names, "category": levels, "against": usual}
    if len(fitted.classes):
        fields = {"label": take(run.target.categories, fitted.classes[lines])} | fields
    return fields | dict(zip(fitted.models, blank_for_nan(numbers), strict=True))


def _terms(run: Run, fitted: Coefficients) -> tuple[list[str], list[Cell], list[Cell]]:
    columns = [_column(run, at) for at in fitted.columns.tolist()]
    levels, usual = (
        [level_of(column, code) for column, code in zip(columns, codes.tolist(), strict=True)]
        for codes in (fitted.levels, fitted.usual_levels)
    )
    return [column.name for column in columns], levels, usual


def level_of(column: Column, code: float) -> Cell:
    """Return the category behind one of the model's codes, or None for NaN."""
    if np.isnan(code):
        return None
    return "(blank)" if code < 0 else column.categories[int(code)] if column.categories else code
