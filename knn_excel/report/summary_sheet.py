"""KNN Summary: the answer, how far to trust it, and every guess that went into it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from knn_excel.errors import counted
from knn_excel.report import comparison, look, notes, predictions_sheet, settings_sheet, story
from knn_excel.report.answers import names_of, take
from knn_excel.report.charts import bars, new_chart
from knn_excel.report.command import commands
from knn_excel.report.page import ROW_PIXELS, Field, Page
from knn_excel.report.records import class_fields
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line
from knn_excel.settings import Settings, values
from knn_excel.table.typed import Column, Table
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import Area, on_sheet

NAME = "KNN Summary"
WIDTHS = (26, 20, 15, 13, 13, 20)
_FIRST_ROWS = 5
_MOST_BARS = 100
_MOST_CLASSES = 100
_LEFT_OUT = {"id": "ID", "text": "free text", "helper": "helper column"}


def write_summary(draft: Draft, run: Run, contents: Mapping[str, str]) -> None:
    """`contents` says what each of the other sheets holds, by its role."""
    page = Page(draft, NAME, WIDTHS)
    page.title(predictions_sheet.title(run), story.place_of(run.table.known))
    _write_answer(page, run)
    _write_first_rows(page, run)
    _write_scores(page, run)
    _write_classes(page, run)
    write_notes(page, [*notes.details(run), *draft.notes])
    write_columns(page, run.table, run.outcome.column_weights)
    _write_choices(page, run)
    write_contents(page, contents)
    write_command(page, "predict", run.table, run.settings)
    page.finish()


def _write_answer(page: Page, run: Run) -> None:
    answer, *rest = story.story(run)
    for sentence in notes.opening(run):
        page.text(sentence, "warning")
        page.gap()
    page.text(answer, "lead")
    page.gap()
    for sentence in rest:
        page.text(sentence)
    if run.settings.compare:
        page.text(comparison.verdict(run))
    for sentence in notes.warnings(run):
        page.gap()
        page.text(sentence, "warning")


def _write_first_rows(page: Page, run: Run) -> None:
    answers = run.answers
    if not len(answers.order) or (answers.held_out and not run.outcome.call_list):
        return
    rows = answers.order[:_FIRST_ROWS]
    if run.outcome.call_list:
        page.heading("The top of the list")
    elif len(rows) < len(answers):
        page.heading(f"The first {len(rows)} of {len(answers):,} predictions")
    else:
        page.heading("The predictions" if len(rows) > 1 else "The prediction")
    names = names_of(answers.rows, run.table.id_column, answers.positions[rows])
    answer = predictions_sheet.answer_fields(run, rows)[0]
    reasons = [_reason(run, row) for row in rows.tolist()]
    page.table(
        [
            Field(run.table.id_column or "Row", names),
            replace(answer, widest=26, wrap=True),
            Field("Why", reasons, wrap=True, span=4),
        ]
    )


def _reason(run: Run, row: int) -> str:
    ends, remark = story.range_text(run, row), run.answers.remarks[row]
    parts = [run.why[row], ends and f"80% range: {ends}.", remark and f"Flags: {remark}."]
    return " ".join(filter(None, parts))


def _write_scores(page: Page, run: Run) -> None:
    outcome, score = run.outcome, run.outcome.score
    if math.isnan(score.value):
        return
    lines = [("These predictions", score.value, score.rows)]
    if textbook := outcome.textbook_score:
        lines.append(("Textbook kNN, with only k chosen", textbook.value, textbook.rows))
    lines.append((story.baseline_words(score).capitalize(), score.baseline, score.rows))
    for name, other in (
        ("These predictions, on the test share", outcome.test_score),
        ("These predictions, on new rows with answers", outcome.new_score),
    ):
        if other and other.name == score.name:
            lines.append((name, other.value, other.rows))
    names, figures, rows = zip(*lines, strict=True)
    first = {0: "answer"}
    page.heading("How far to trust it")
    page.table(
        [
            Field("Method", names, marked=first, span=2),
            Field(
                story.SCORE_TITLES[score.name],
                figures,
                story.score_format(run),
                marked=first,
                span=3,
            ),
            Field("Rows tested", rows, "#,##0", marked=first),
        ]
    )
    page.gap(4)
    page.text(story.scoring_sentence(run), "note")


def _write_classes(page: Page, run: Run) -> None:
    classes = class_fields(run)
    if len(run.answers.classes) < 2 or not any(classes["tested"]):
        return
    commonest = np.sort(np.argsort(np.negative(classes["rows"]), kind="stable")[:_MOST_CLASSES])
    labels, rows, tested, found = (take(column, commonest) for column in classes.values())
    shares = [hits / count if count else None for hits, count in zip(found, tested, strict=True)]
    missed = {at: "flag" for at, share in enumerate(shares) if share == 0}
    page.heading("How many rows of each label were found")
    page.table(
        [
            Field(run.target.name, labels, run.target.number_format, align="left", span=2),
            Field("Labeled rows", rows, "#,##0"),
            Field("Tested", tested, "#,##0"),
            Field("Found", found, "#,##0"),
            Field("Share found", shares, "0.0%", marked=missed),
        ]
    )
    if rest := len(classes["label"]) - len(labels):
        page.text(f"And {counted(rest, 'rarer label')}.", "note")


def write_notes(page: Page, sentences: list[str]) -> None:
    if sentences:
        page.heading("Notes")
    for sentence in sentences:
        page.text(f"•  {sentence}")


def write_columns(page: Page, table: Table, weights: np.ndarray) -> None:
    """Add how each column was read, with a chart of the weights of those that were used."""
    heaviest = np.argsort(-weights.round(9), kind="stable")
    used = take(table.used, heaviest)
    page.heading("The columns that rows are compared on")
    body = page.table(
        [
            Field("Column", [column.name for column in used]),
            Field("Read as", [_reading(column) for column in used]),
            Field("Weight", weights[heaviest], "0%" if len(used) < 20 else "0.0%"),
            Field("Its share of the distance between two rows", [""] * len(used), span=3),
        ]
    )
    _draw_weights(page, body._replace(bottom=min(body.bottom, body.top + _MOST_BARS)))
    page.row = body.bottom
    if left_out := [column for column in table.columns if not column.used]:
        page.heading("The columns left out")
        reasons = [column.reason or _LEFT_OUT.get(column.kind, column.kind) for column in left_out]
        page.table(
            [
                Field("Column", [column.name for column in left_out]),
                Field("Why", reasons, wrap=True, span=5),
            ]
        )


def _draw_weights(page: Page, rows: Area) -> None:
    """Lay a bare bar chart over the table, so that each bar stands in its column's line."""
    hidden: dict[str, object] = {"visible": False, "major_gridlines": {"visible": False}}
    across, up = hidden | {"min": 0}, hidden | {"reverse": True}
    chart = new_chart(page.draft, "bar", "", across, up, legend=False)
    places = {"categories": page.cells(rows, 0), "values": page.cells(rows, 2)}
    chart.add_series({"name": "Weight", **places, **bars(look.BLUE)})
    clear = {"fill": {"none": True}, "border": {"none": True}}
    chart.set_chartarea(clear)
    chart.set_plotarea(clear | {"layout": {"x": 0.001, "y": 0.001, "width": 0.99, "height": 0.998}})
    page.row = rows.top
    page.chart(chart, 320, (rows.bottom - rows.top) * ROW_PIXELS, column=3, offset=10)


def _reading(column: Column) -> str:
    if column.kind != "category":
        return column.kind
    return counted(int(np.nanmax(column.values)) + 1, "category", "categories")


def _write_choices(page: Page, run: Run) -> None:
    meanings = {
        "target": "the column to predict",
        "task": "the neighbors vote on a label"
        if run.answers.classifies
        else "the neighbors' numbers are averaged",
    } | story.choices(run)
    chosen = run.chosen
    given = run.settings.given()
    page.heading("The settings used")
    page.table(
        [
            Field("Setting", list(meanings)),
            Field(
                "Value", [one_line(values.written(chosen[name])) for name in meanings], widest=24
            ),
            Field("Set by", ["you" if name in given else "auto" for name in meanings]),
            Field("Meaning", list(meanings.values()), wrap=True, span=3),
        ]
    )
    if not run.settings.report_only:
        page.gap(4)
        sheet = page.draft.name_for(settings_sheet.NAME)
        page.text(f"To change these, or the columns that are used, see the sheet {sheet}.", "note")


def write_contents(page: Page, contents: Mapping[str, str]) -> None:
    names = [page.draft.name_for(role) for role in contents]
    page.heading("The other sheets")
    page.table(
        [
            Field("Sheet", names, links=[on_sheet(name, "A1") for name in names]),
            Field("What it holds", list(contents.values()), wrap=True, span=5),
        ]
    )


def write_command(page: Page, verb: str, table: Table, settings: Settings) -> None:
    page.heading("To repeat this run")
    for where, command in commands(verb, table, settings).items():
        folder = ", in the folder that holds the file" if table.known.file else ""
        page.text(f"{where}{folder}:", "note")
        page.text(command, "code")
