"""A run as plain data, fit for strict JSON."""

import math
from dataclasses import asdict
from datetime import date, time, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from knn_excel.model.outcome import Score
from knn_excel.report import comparison
from knn_excel.report.answers import blank_for_nan, ids_of
from knn_excel.report.notes import notes
from knn_excel.report.run import Run
from knn_excel.report.story import story
from knn_excel.report.wording import shown
from knn_excel.table.typed import Cell

type Record = dict[str, Any]
type Fields = dict[str, list[Any]]  # records, column by column


def as_json(run: Run, output: Path | None) -> Record:
    table, outcome = run.table, run.outcome
    return {
        "input": str(table.known.file) if table.known.file else None,
        "output": str(output) if output else None,
        "sheet": table.known.sheet,
        "range": table.known.range,
        "target": run.target.name,
        "task": table.task,
        "labeled_rows": len(table.known),
        "new_rows": len(table.new),
        "held_out": run.answers.held_out,
        "summary": story(run),
        "settings": dict(outcome.settings),
        "columns": records(column_fields(run)),
        "score": _score(outcome.score),
        "scoring": asdict(outcome.scoring),
        "textbook_score": _score(outcome.textbook_score),
        "test_score": _score(outcome.test_score),
        "new_score": _score(outcome.new_score),
        "classes": records(class_fields(run)),
        "k_accuracy": records(k_fields(run)),
        "call_list": _call_list(run),
        "comparison": _comparison(run) if run.settings.compare else None,
        "predictions": _predictions(run),
        "notes": notes(run),
    }


def records(fields: Fields) -> list[Record]:
    columns = [
        column if _is_plain(column) else list(map(plain, column)) for column in fields.values()
    ]
    return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_plain(column: list[Any]) -> bool:
    return not any(issubclass(kind, date | time | timedelta) for kind in set(map(type, column)))


def plain(cell: Any) -> Any:
    """Return a cell as JSON can hold it: a date as text, NaN as None."""
    if isinstance(cell, date | time | timedelta):
        return shown(cell)
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def whole(cells: list[Cell]) -> list[Cell]:
    """Return labels or IDs with 7 for 7.0: a workbook stores every number as a float."""
    return [
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
        for cell in cells
    ]


def _labels(run: Run, values: np.ndarray) -> list[Cell]:
    labels = run.answers.labels(values)
    return whole(labels) if run.answers.classifies else labels


def _score(score: Score | None) -> Record | None:
    if score is None:
        return None
    return {
        "name": score.name,
        "value": plain(float(score.value)),
        "baseline": plain(float(score.baseline)),
        "beats_baseline": bool(score.beats_baseline),
        "rows": int(score.rows),
    }


def _comparison(run: Run) -> Record:
    compared, coefficients = run.outcome.comparison(), comparison.coefficient_fields(run)
    for name in coefficients.keys() & {"label", "category", "against"}:
        coefficients[name] = whole(coefficients[name])
    return {
        "summary": comparison.verdict(run),
        "rows": compared.rows,
        "baseline": plain(compared.baseline),
        "models": records(comparison.model_fields(run)),
        "left_out": comparison.skipped(run),
        "coefficients": records(coefficients),
        "lasso_drops": comparison.dropped(run),
    }


def _call_list(run: Run) -> Record | None:
    if not (call_list := run.outcome.call_list):
        return None
    return {
        "positive": plain(whole([run.answers.positive])[0]),
        "rows": run.answers.numbers[call_list.order].tolist(),
        "expected_hits": plain(float(call_list.expected_hits)),
        "hits_at_random": plain(float(call_list.hits_at_random)),
    }


def _predictions(run: Run) -> list[Record]:
    made = run.outcome.predictions
    neighbors = records(neighbor_fields(run))
    fields = prediction_fields(run) | {"flags": run.answers.flags}
    if run.answers.classifies:
        names = [shown(label) for label in run.answers.classes]
        fields["class_shares"] = [
            {name: share for name, share in zip(names, shares, strict=True) if share is not None}
            for shares in blank_for_nan(made.class_shares)
        ]
    edges = pairwise(made.neighbors.starts.tolist())
    fields["neighbors"] = [neighbors[start:stop] for start, stop in edges]
    fields["unlisted_neighbors"] = made.neighbors.unlisted.tolist()
    return records(fields)


def prediction_fields(run: Run) -> Fields:
    answers, made = run.answers, run.outcome.predictions
    fields: Fields = {"row": answers.numbers.tolist()}
    if run.table.id_column:
        fields["id"] = whole(ids_of(answers.rows, run.table.id_column, answers.positions))
    fields["prediction"] = _labels(run, made.values)
    if answers.actual is not None:
        fields["actual"] = _labels(run, answers.actual)
    fields["confidence"] = blank_for_nan(made.confidence)
    if not answers.classifies:
        fields |= {"low": answers.labels(made.low), "high": answers.labels(made.high)}
    if run.outcome.call_list:
        ranks = np.zeros(len(answers), int)
        ranks[answers.order] = np.arange(1, len(answers.order) + 1)
        fields["rank"] = [rank or None for rank in ranks.tolist()]
    return fields | {
        "tie": answers.flagged["tie"].tolist(),
        "no_close_match": answers.flagged["no close match"].tolist(),
        "note": answers.remarks,
        "why": run.why,
    }


def neighbor_fields(run: Run) -> Fields:
    known, listing = run.table.known, run.outcome.predictions.neighbors
    values = run.target.values[listing.rows]
    fields: Fields = {"rank": listing.ranks.tolist(), "row": known.numbers[listing.rows].tolist()}
    if run.table.id_column:
        fields["id"] = whole(ids_of(known, run.table.id_column, listing.rows))
    fields |= {
        "distance": blank_for_nan(listing.distances),
        "similarity": blank_for_nan(listing.similarities),
        "label": _labels(run, values),
        "share": blank_for_nan(listing.shares),
    }
    if listing.adjustments is not None:
        fields["adjustment"] = blank_for_nan(listing.adjustments)
        fields["adjusted"] = _labels(run, values + listing.adjustments)
    return fields


def column_fields(run: Run) -> Fields:
    columns = run.table.columns
    weights = iter(blank_for_nan(run.outcome.column_weights))
    return {
        "name": [column.name for column in columns],
        "kind": [column.kind for column in columns],
        "used": [column.used for column in columns],
        "reason": [column.reason for column in columns],
        "weight": [next(weights) if column.used else None for column in columns],
    }


def class_fields(run: Run) -> Fields:
    """Per class: its labeled rows, how many of them were tested, and how many of those found."""
    classes, held_out = run.answers.classes, run.outcome.held_out
    if not classes:
        return {}

    def counts(codes: np.ndarray) -> list[int]:
        return np.bincount(codes.astype(int), minlength=len(classes))[: len(classes)].tolist()

    return {
        "label": whole(list(classes)),
        "rows": counts(run.target.values),
        "tested": counts(held_out.actual),
        "found": counts(held_out.actual[held_out.actual == held_out.predicted]),
    }


def k_fields(run: Run) -> Fields:
    curve = run.outcome.curve
    return {
        "k": curve.ks.tolist(),
        "value": blank_for_nan(curve.held_out),
        "training": blank_for_nan(curve.training),
        "folds": blank_for_nan(curve.per_fold.T),
    }
