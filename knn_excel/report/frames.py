"""A run as DataFrames, with the fields of its JSON."""

from typing import TYPE_CHECKING

from knn_excel.report import comparison, records
from knn_excel.report.run import Run
from knn_excel.report.wording import shown

if TYPE_CHECKING:
    from pandas import DataFrame

_ALWAYS_NUMBERS = ("confidence", "weight", "value", "training")


def predictions(run: Run) -> DataFrame:
    """One row per new row, in order, with a column `share_LABEL` for each class."""
    shares = run.outcome.predictions.class_shares.T
    names = (f"share_{shown(label)}" for label in run.answers.classes)
    frame = _frame(records.prediction_fields(run) | dict(zip(names, shares, strict=True)))
    if run.target.kind == "number" and not run.answers.classifies:
        frame = frame.astype(dict.fromkeys(("prediction", "low", "high"), float))
    return frame.astype({"rank": "Int64"}) if "rank" in frame else frame


def neighbors(run: Run) -> DataFrame:
    """One row per listed neighbor. `for_row` is the `row` of the prediction that it serves."""
    served = run.answers.numbers[run.answers.owners].tolist()
    return _frame({"for_row": served} | records.neighbor_fields(run))


def k_accuracy(run: Run) -> DataFrame:
    fields = records.k_fields(run)
    del fields["folds"]
    folds = enumerate(run.outcome.curve.per_fold, 1)
    return _frame(fields | {f"fold_{number}": scores for number, scores in folds})


def columns(run: Run) -> DataFrame:
    return _frame(records.column_fields(run))


def models(run: Run) -> DataFrame:
    return _frame(comparison.model_fields(run))


def coefficients(run: Run) -> DataFrame:
    return _frame(comparison.coefficient_fields(run))


def _frame(fields: records.Fields) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(fields).astype({name: float for name in _ALWAYS_NUMBERS if name in fields})
