"""Step 3 of a prediction: the answer, the score, the chart, and each row with its neighbors."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_excel.app import columns
from knn_excel.app.views import Column, Grid, Json, Neighbors, View
from knn_excel.report import comparison, notes, story
from knn_excel.report.predictions_sheet import title
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line


def predict_view(run: Run) -> View:
    answer, *sentences = story.story(run)
    if run.settings.compare:
        sentences.append(comparison.verdict(run))
    content = {
        "answer": answer,
        "sentences": sentences,
        "opening": notes.opening(run),
        "warnings": notes.warnings(run),
        "notes": notes.details(run),
        "score": _score(run),
        "chart": _chart(run),
    }
    return View(content, [Grid(title(run), _columns(run), run.answers.order)], _neighbors(run))


def _score(run: Run) -> Json | None:
    outcome, score = run.outcome, run.outcome.score
    if math.isnan(score.value):
        return None
    figures = {"These predictions": score.value}
    if outcome.tuned and outcome.textbook_score:
        figures["Textbook kNN, with no tuning"] = outcome.textbook_score.value
    figures[story.baseline_words(score).capitalize()] = score.baseline
    longest = (max(figures.values()) or 1) if score.name == "RMSE" else 1
    return {
        "title": story.SCORE_TITLES[score.name] + ", lower is better" * (score.name == "RMSE"),
        "bars": [
            {"name": name, "text": story.score_text(run, value), "length": value / longest}
            for name, value in figures.items()
            if math.isfinite(value)
        ],
        "note": story.scoring_sentence(run),
    }


def _chart(run: Run) -> Json | None:
    curve, name = run.outcome.curve, run.outcome.score.name
    points = [
        {"k": k, "value": value, "text": story.score_text(run, value)}
        for k, value in zip(curve.ks.tolist(), curve.held_out.tolist(), strict=True)
        if math.isfinite(value)
    ]
    if len(points) < 2:
        return None
    marks = {"best": int(curve.best_k), "used": int(run.in_force["k"])}
    return {"title": story.SCORE_TITLES[name], "name": name, "points": points, **marks}


def _label_column(run: Run, header: str, values: Any, at: Any = None, look: str = "") -> Column:
    """Return the model's numbers as the target's labels or amounts."""
    answers = run.answers
    text: Callable[[float], str] = partial(_label, run.target.categories)
    if not answers.classifies:
        text, look = answers.amounts.text, f"number {look}"
    return Column(header, values, text, look, at)


def _label(labels: tuple[Any, ...], code: float) -> str:
    return one_line(labels[int(code)])


def _columns(run: Run) -> list[Column]:
    answers, made, target = run.answers, run.outcome.predictions, one_line(run.target.name)
    found = columns.who_columns(run.table, answers.rows, answers.positions)
    predicted = _label_column(run, f"Predicted {target}", made.values, look="answer")
    if run.table.positive is not None:
        shares = made.class_shares[:, run.table.positive]
        found.append(columns.share_column(f"Share {one_line(answers.positive)}", shares))
    found.append(predicted)
    if answers.classifies and run.table.positive is None:
        found.append(columns.share_column("Confidence", made.confidence))
    if not np.isnan(made.low).all():
        found.append(_label_column(run, "80% range from", made.low))
        found.append(_label_column(run, "to", made.high))
    if answers.actual is not None:
        found.append(_label_column(run, f"Actual {target}", answers.actual))
    if any(answers.remarks):
        found.append(Column("Flags", answers.remarks, str, "flag"))
    weights = run.outcome.column_weights
    return found + columns.leading_columns(run.table, weights, answers.rows, answers.positions)


def _neighbors(run: Run) -> Neighbors:
    table, answers, made = run.table, run.answers, run.outcome.predictions
    listing, weights, target = made.neighbors, run.outcome.column_weights, one_line(run.target.name)
    figures = [
        columns.distance_column(listing.distances),
        columns.share_column("Share of vote", listing.shares, 1),
    ]
    labels = [_label_column(run, target, run.target.values, listing.rows)]
    if listing.adjustments is not None:
        adjusted = run.target.values[listing.rows] + listing.adjustments
        figures.append(labels.pop())
        labels.append(_label_column(run, f"Adjusted {target}", adjusted))
    listed = [
        *columns.who_columns(table, table.known, listing.rows),
        *figures,
        *labels,
        *columns.leading_columns(table, weights, table.known, listing.rows),
    ]
    own = [
        *columns.who_columns(table, answers.rows, answers.positions),
        *(columns.blank_like(column, len(answers)) for column in figures),
        replace(labels[0], cells=made.values, at=None),
        *columns.leading_columns(table, weights, answers.rows, answers.positions),
    ]
    return Neighbors(Column("Why", run.why, str), own, listed, listing.starts)
