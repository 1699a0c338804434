"""KNN Quality: where the predictions went wrong on rows whose answers were hidden."""

from typing import Any

import numpy as np

from knn_excel.errors import counted
from knn_excel.model.quality import ClassQuality, NumberQuality, Ranking, commonest, round_ticks
from knn_excel.report import look
from knn_excel.report.answers import names_of, take
from knn_excel.report.charts import bars, dots, line, new_chart
from knn_excel.report.fields import SHARE, label_field, links_to
from knn_excel.report.page import Field, Page
from knn_excel.report.plots import Points, axis_over, plain_format
from knn_excel.report.run import Run
from knn_excel.report.story import scoring_sentence
from knn_excel.report.wording import one_line, percent, quoted
from knn_excel.xlsx.draft import Draft

NAME = "KNN Quality"
_WIDTHS = (24, *[12] * 6)
_CHART = (350, 340)
_COUNT = "#,##0"
_MOST_CLASSES = 1000
_INNER_BANDS = ((), ("Middle",), ("Low", "High"), ("Low", "Middle", "High"))


def write_quality(draft: Draft, run: Run) -> None:
    outcome = run.outcome
    page = Page(draft, NAME, _WIDTHS, text_width=96)
    points, tested = Points(page), len(outcome.held_out.rows)
    if not tested or np.ptp(outcome.problem.labels) == 0:
        why = "Every labeled row has the same answer" if tested else "No row could be held out"
        page.title("How good the predictions are", f"{why}, so there is nothing to judge.")
        return page.finish()
    page.title("How good the predictions are", scoring_sentence(run))
    if run.answers.classifies:
        _write_classes(page, points, run, ClassQuality.of(outcome.problem, outcome.held_out))
    else:
        _write_numbers(page, points, run, NumberQuality.of(outcome.held_out))
    return points.finish()


def _side_by_side(page: Page, left: Any, right: Any) -> None:
    top = page.row
    page.chart(left, *_CHART)
    page.row = top
    page.chart(right, *_CHART, offset=_CHART[0] + 6)
    page.gap(4)


def _note(page: Page, text: str) -> None:
    page.gap(4)
    page.text(text, "note")


def _write_classes(page: Page, points: Points, run: Run, quality: ClassQuality) -> None:
    page.text(_class_lead(run, quality), "lead")
    _write_matrix(page, run, quality)
    is_long = np.count_nonzero(quality.tested) > len(quality.in_matrix)
    if not is_long:
        _write_labels(page, run, quality)
    if len(quality.mix_ups) and len(quality.in_matrix) > 4:
        actual, predicted, rows = quality.mix_ups.T
        page.heading("The commonest mix-ups")
        labels = label_field(run, "Actual", actual), label_field(run, "Predicted", predicted)
        page.table([*labels, Field("Rows", rows, _COUNT)])
    if quality.rankings:
        _write_curves(page, points, run, quality.rankings)
    if len(quality.rankings) == 1:
        _write_ranking(page, run, quality.rankings[0])
    if is_long:
        _write_labels(page, run, quality)


def _class_lead(run: Run, quality: ClassQuality) -> str:
    tested, names = int(quality.tested.sum()), run.target.categories
    if quality.right == tested:
        return f"All {tested:,} tested rows were predicted right."
    actual, predicted, rows = quality.mix_ups[0].tolist()
    return (
        f"{quality.right:,} of {counted(tested, 'tested row')} were predicted right. The commonest "
        f"mistake was to predict {quoted(names[predicted])} where the answer was "
        f"{quoted(names[actual])}, in {counted(rows, 'row')}."
    )


def _write_matrix(page: Page, run: Run, quality: ClassQuality) -> None:
    names = [one_line(label, 24) for label in take(run.target.categories, quality.in_matrix)]
    has_rest = bool(quality.matrix[-1].any() or quality.matrix[:, -1].any())
    names += ["(other labels)"] * has_rest
    matrix = quality.matrix[: len(names), : len(names)]
    fields = [Field("Actual ↓   Predicted →", names, style="label")]
    for at, (name, rows) in enumerate(zip(names, matrix.T, strict=True)):
        marked = {line: "flag" if count else "muted" for line, count in enumerate(rows.tolist())}
        marked[at] = "answer" if at < len(quality.in_matrix) else "cell"
        page.widen(at + 1, 9)
        fields.append(Field(name, rows, _COUNT, marked=marked, widest=16))
    page.heading("What each label was taken for (confusion matrix)")
    page.table(fields)
    rest = f" The {len(names) - 1} commonest labels are shown apart." * has_rest
    _note(page, f"Each number counts rows: blue for right answers, amber for mistakes.{rest}")


def _write_labels(page: Page, run: Run, quality: ClassQuality) -> None:
    shown = commonest(quality.tested + quality.predicted, _MOST_CLASSES)
    never_found = dict.fromkeys(np.flatnonzero(quality.recall[shown] == 0).tolist(), "flag")
    page.heading("Each label")
    page.text(
        "Precision: of the rows predicted to have a label, the share that do. Recall: of the rows "
        "that have it, the share that were found. F1 balances the two.",
        "note",
    )
    page.table(
        [
            label_field(run, one_line(run.target.name), shown.astype(float)),
            Field("Tested", quality.tested[shown], _COUNT),
            Field("Predicted", quality.predicted[shown], _COUNT),
            Field("Precision", quality.precision[shown], "0.0%"),
            Field("Recall", quality.recall[shown], "0.0%", marked=never_found),
            Field("F1", quality.f1[shown], "0.0%"),
            Field("AUC", quality.auc[shown], "0.000"),
        ]
    )
    if len(shown) == _MOST_CLASSES:
        _note(page, f"Only the {_MOST_CLASSES:,} commonest labels are listed.")


def _write_curves(page: Page, points: Points, run: Run, rankings: tuple[Ranking, ...]) -> None:
    ticks, names = np.linspace(0, 1, 6), run.target.categories
    one = quoted(names[rankings[0].label]) if len(rankings) == 1 else "a label"
    up = axis_over(ticks, "Found (recall)", SHARE)
    roc = new_chart(page.draft, "scatter", "ROC curve", axis_over(ticks, "False alarms", SHARE), up)
    gains = new_chart(page.draft, "scatter", "Gains", axis_over(ticks, "Rows taken", SHARE), up)
    for ranking, color in zip(rankings, look.SERIES, strict=False):
        name, drawn = one_line(names[ranking.label], 16), line(color)
        area = f" (AUC {ranking.auc:.3f})" * (len(rankings) == 1)
        points.add(roc, name + area, np.c_[ranking.false_alarms, ranking.found].round(4), drawn)
        points.add(gains, name, np.c_[ranking.taken, ranking.found].round(4), drawn)
    for chart in (roc, gains):
        points.add(chart, "At random", np.array([[0.0, 0], [1, 1]]), line(look.GREY, 1.25, "dash"))
    page.heading(f"Ranking the rows by their share of {one}")
    _side_by_side(page, roc, gains)
    page.text(
        "Take the rows from the highest share down. Both charts show how many of those that really "
        f"are {one if len(rankings) == 1 else 'that label'} have been found: against the share of "
        "the other rows taken by mistake, and against the share of all rows taken. The higher the "
        "line, the better. AUC is the area under the first: 1 is perfect, and 0.5 is chance.",
        "note",
    )


def _write_ranking(page: Page, run: Run, ranking: Ranking) -> None:
    label = quoted(run.target.categories[ranking.label])
    page.heading("Working down the list")
    page.table(
        [
            Field("Rows taken", [f"Top {percent(share)}" for share in ranking.tenths]),
            Field("Found", ranking.found_by_tenth, "0.0%"),
            Field("Hit rate", ranking.hit_rates, "0.0%"),
            Field("Lift", ranking.lifts, '0.0"×"'),
        ]
    )
    _note(page, f"Lift is how many times more {label} rows that is than in a random pick.")
    page.heading("Choosing a cutoff")
    page.table(
        [
            Field("Share of the vote", [f"{percent(share)} or more" for share in ranking.cutoffs]),
            Field("Rows", ranking.flagged, _COUNT),
            Field("Precision", ranking.precision, "0.0%"),
            Field("Recall", ranking.recall, "0.0%"),
        ]
    )
    _note(
        page,
        f"A lower cutoff finds more {label} rows, and raises more false alarms. To set one, use "
        f"--positive {label} --cutoff 0.3, for example.",
    )


def _write_numbers(page: Page, points: Points, run: Run, quality: NumberQuality) -> None:
    said, misses = run.answers.amounts.difference, quality.misses
    page.text(
        f"On {counted(len(quality.each_miss), 'tested row')}, the predictions were off by "
        f"{said(misses.mae)} on average. Half were within {said(misses.median)}, and nine in ten "
        f"within {said(misses.ninth_tenth)}.",
        "lead",
    )
    _write_measures(page, run, quality)
    page.heading("Row by row")
    _side_by_side(
        page, _scatter(page, points, run, quality), _histogram(page, points, run, quality)
    )
    sampled = f" {len(quality.dots):,} of the rows are drawn." * (
        len(quality.dots) < len(quality.each_miss)
    )
    page.text(
        f"A dot on the dashed line was predicted exactly, and one above it too high.{sampled} The "
        "outer bars also hold the few misses beyond them.",
        "note",
    )
    if len(quality.band_rows) > 1:
        _write_bands(page, run, quality)
    _write_largest(page, run, quality)


def _write_measures(page: Page, run: Run, quality: NumberQuality) -> None:
    measures = {
        "mae": ("Average miss (MAE)", "High and low misses count alike."),
        "rmse": ("Typical miss (RMSE)", "Large misses count for more."),
        "median": ("Median miss", "Half of the misses are smaller."),
        "bias": ("Bias", "Above 0, the predictions run high."),
        "r2": ("R²", "The share of the variation explained. 1 is perfect."),
    }
    names, meanings = zip(*measures.values(), strict=True)
    both = {"These predictions": quality.misses, "Always the average": quality.baseline}
    number_format = run.answers.amounts.difference_format
    page.heading("The size of the misses")
    figures = [
        Field(header, [getattr(misses, name) for name in measures], number_format, style)
        for (header, misses), style in zip(both.items(), ("answer", "cell"), strict=True)
    ]
    body = page.table(
        [Field("Measure", names), *figures, Field("Meaning", meanings, style="muted", span=4)]
    )
    for column, (field, misses) in enumerate(zip(figures, both.values(), strict=True), 1):
        page.sheet.write(body.bottom - 1, column, misses.r2, page.style(field.style, "0.000"))


def _scatter(page: Page, points: Points, run: Run, quality: NumberQuality) -> Any:
    held_out, name = run.outcome.held_out, one_line(run.target.name, 30)
    both = np.array([held_out.actual, held_out.predicted])[:, quality.dots]
    ticks, own = round_ticks(both.min(), both.max()), ""
    if run.target.kind == "date" and not page.draft.date_1904:
        own = "yyyy-mm-dd"
    elif "%" in run.target.number_format:
        own = run.target.number_format
    across, up = (axis_over(ticks, f"{side} {name}", own) for side in ("Actual", "Predicted"))
    if len(f"{ticks[-1]:,.0f}") > 5:
        across["major_unit"] *= 2
    chart = new_chart(page.draft, "scatter", "Predicted against actual", across, up, legend=False)
    points.add(chart, "Rows", both.T, dots(look.BLUE, 4 if len(quality.dots) > 100 else 6))
    points.add(chart, "Exactly right", np.c_[ticks, ticks][[0, -1]], line(look.ORANGE, 1.5, "dash"))
    return chart


def _histogram(page: Page, points: Points, run: Run, quality: NumberQuality) -> Any:
    centers = quality.bar_centers
    number_format = plain_format(centers[1] - centers[0]) if len(centers) > 1 else "General"
    labeled = {"num_format": number_format, "interval_unit": 1 + len(centers) // 5}
    across = {"name": "Predicted less actual", **labeled}
    up = {"name": "Rows", "num_format": _COUNT} | (
        {"major_unit": 1} if quality.bar_rows.max() < 8 else {}
    )
    chart = new_chart(page.draft, "column", "How the misses are spread", across, up, legend=False)
    points.add(chart, "Misses", np.c_[centers, quality.bar_rows], bars(look.BLUE) | {"gap": 8})
    return chart


def _write_bands(page: Page, run: Run, quality: NumberQuality) -> None:
    names = ["Lowest", *_INNER_BANDS[len(quality.band_rows) - 2], "Highest"]
    page.heading("From low predictions to high ones")
    page.table(
        [
            Field("Predictions", names),
            Field("Rows", quality.band_rows, _COUNT),
            label_field(run, "Average predicted", quality.band_predicted, averaged=True),
            label_field(run, "Average actual", quality.band_actual, averaged=True),
            Field("Average miss", quality.band_mae, run.answers.amounts.difference_format),
        ]
    )


def _write_largest(page: Page, run: Run, quality: NumberQuality) -> None:
    held_out, known, at = run.outcome.held_out, run.table.known, quality.largest
    rows = held_out.rows[at]
    links = links_to(page.draft.source_sheet, known, known.numbers[rows])
    page.heading("The largest misses")
    page.table(
        [
            Field("Row", names_of(known, run.table.id_column, rows), links=links),
            label_field(run, "Actual", held_out.actual[at]),
            label_field(run, "Predicted", held_out.predicted[at], averaged=True),
            Field("Off by", quality.each_miss[at], run.answers.amounts.difference_format),
        ]
    )
    _note(page, "These rows are worth a look: a typing error, or something that no column records.")
