"""KNN k-Accuracy: the score at each number of neighbors."""

import math
from typing import Any

import numpy as np

from knn_excel.model.curves import SIDE_SAMPLE
from knn_excel.report import look
from knn_excel.report.charts import dots, line, new_chart
from knn_excel.report.page import LISTING_TOP, Field, Page
from knn_excel.report.run import Run
from knn_excel.report.story import SCORE_TITLES, score_format, score_text
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import Area

NAME = "KNN k-Accuracy"
_MOST_FOLDS = 10
_GRID_KS = (1, 3, 5, 7, 9, 15, 25, 50, 75, 100)
_SIDE_WIDTHS = (2, 8, *[12] * 6)  # a gap, then the columns under the chart


def write_k_accuracy(draft: Draft, run: Run) -> None:
    page, curve = Page(draft, NAME), run.outcome.curve
    page.title("How many neighbors work best", _subtitle(run))
    if np.isnan(curve.held_out).all():
        return page.finish()
    body = page.table(_fields(run), frozen=0)
    for column, width in enumerate(_SIDE_WIDTHS, body.right):
        page.widen(column, width)
    side, page.row = body.right + 1, LISTING_TOP
    page.chart(_chart(page, run, body), 590, 340, side)
    page.row += 1
    page.lines(_explanation(run), "note", side, len(_SIDE_WIDTHS) - 1)
    _write_grid(page, run, side)
    page.row = max(page.row, body.bottom)
    return page.finish()


def _subtitle(run: Run) -> str:
    curve, k = run.outcome.curve, run.in_force["k"]
    if np.isnan(curve.held_out).all():
        return "There are too few labeled rows to compare one k with another."
    best = score_text(run, curve.held_out[curve.ks == curve.best_k][0])
    used = "The predictions use it." if k == curve.best_k else f"The predictions use k = {k:,}."
    said = f"On rows with their answers hidden, k = {curve.best_k:,} did best, with {best}. {used}"
    return said + " Lower is better." * (run.outcome.score.name == "RMSE")


def _explanation(run: Run) -> str:
    said = (
        "Held out: each row is predicted without its own answer. Parts: the same score within each "
        "part of the rows, which shows how much it varies by chance. Training: each row is among "
        "its own neighbors, which flatters a small k. √n is the square root of the number of rows, "
        "a rule of thumb."
    )
    if run.outcome.scoring.method == "latest":
        said += (
            " Quote the score on the Summary, which tests on the latest rows as a forecast must."
        )
    elif run.outcome.scoring.chosen:
        said += (
            " The best of many scores is partly luck, so the score on the Summary, which allows "
            "for that, is the one to quote."
        )
    return said


def _marks(run: Run) -> dict[str, int]:
    curve = run.outcome.curve
    marks = {"best": curve.best_k, "used": run.in_force["k"], "√n": curve.sqrt_k}
    return {name: k for name, k in marks.items() if k in curve.ks}


def _fields(run: Run) -> list[Field]:
    curve, number_format = run.outcome.curve, score_format(run)
    ks, marks = curve.ks.tolist(), _marks(run)
    best = {ks.index(curve.best_k): "answer"}
    remarks = [", ".join(name for name, at in marks.items() if at == k) for k in ks]
    folds = curve.per_fold[: _MOST_FOLDS if len(curve.per_fold) > 1 else 0]
    return [
        Field("k", ks, marked=best),
        Field("Held out", curve.held_out, number_format, marked=best),
        Field("Mark", remarks, marked=best),
        Field("Training", curve.training, number_format, marked=best),
        *(
            Field(f"Part {number}", scores, number_format, "muted", best)
            for number, scores in enumerate(folds, 1)
        ),
    ]


def _chart(page: Page, run: Run, body: Area) -> Any:
    curve, name = run.outcome.curve, run.outcome.score.name
    last = int(curve.ks[-1])
    across = {"name": "k, the number of neighbors", "min": 0, "max": last + 1, "num_format": "0"}
    across |= {"major_unit": 1} if last < 12 else {}
    up: dict[str, Any] = {"num_format": score_format(run).replace(".0%", "%")}
    # Under an inverse vote a row takes its own whole vote, so the training score says nothing.
    charted = [curve.held_out] + [curve.training] * (run.in_force["vote"] != "inverse")
    if name != "RMSE":
        # Where k nears the number of rows, the score collapses and would flatten the rest.
        marked = curve.held_out[np.isin(curve.ks, list(_marks(run).values()))]
        least = np.fmax(np.nanmin(charted), np.nanmin([run.outcome.score.baseline, *marked]) - 0.1)
        low, high = np.floor(20 * least - 0.1), np.ceil(20 * np.nanmax(charted) + 0.1)
        up |= {"min": max(float(low) / 20, 0), "max": min(float(high) / 20, 1)}
    elif (lowest := 0.95 * float(np.nanmin(charted))) > 0:
        unit = 10 ** math.floor(math.log10(lowest))
        up["min"] = lowest // unit * unit
    chart = new_chart(page.draft, "scatter", SCORE_TITLES[name], across, up)

    def add(name: str, rows: Area, column: int, drawn: dict[str, Any]) -> None:
        places = {"categories": page.cells(rows, 0), "values": page.cells(rows, column)}
        chart.add_series({"name": name, **places, **drawn})

    if len(charted) > 1:
        add("Training", body, 3, line(look.GREY, 1.5, "dash"))
    add("Held out", body, 1, line(look.BLUE))
    drawn = {
        "best": dots(look.ORANGE, 10),
        "used": dots(look.GREEN, 9, "square"),
        "√n": dots(look.NAVY, 9, "diamond", hollow=True),
    }
    for mark, k in _marks(run).items():
        if mark != "used" or k != curve.best_k:
            top = body.top + curve.ks.tolist().index(k)
            add(f"k = {k}, {mark}", body._replace(top=top, bottom=top + 1), 1, drawn[mark])
    return chart


def _write_grid(page: Page, run: Run, column: int) -> None:
    """Add the held-out score under other metrics, at some usual values of k and at each's best."""
    grid, curve = run.outcome.metric_grid(), run.outcome.curve
    if not grid:
        return
    best_of = np.nanargmin if run.outcome.score.name == "RMSE" else np.nanargmax
    bests = {metric: int(best_of(scores)) for metric, scores in grid.items()}
    usual = np.flatnonzero(np.isin(curve.ks, [*_GRID_KS, curve.best_k])).tolist()
    shown = sorted({*usual, *bests.values()})
    page.row += 1
    page.heading("By metric, with the best k of each shaded", column)
    fields = [
        Field(
            metric, scores[shown], score_format(run), marked={shown.index(bests[metric]): "answer"}
        )
        for metric, scores in grid.items()
    ]
    page.table([Field("k", curve.ks[shown]), *fields], column)
    if len(run.table.known) > SIDE_SAMPLE:
        said = f"This grid and the training score come from a sample of {SIDE_SAMPLE:,} rows."
        page.lines(said, "note", column, len(_SIDE_WIDTHS) - 1)
