"""KNN Compare: other kinds of model on the same rows, and the linear ones' coefficients."""

from dataclasses import replace

from knn_excel.errors import counted
from knn_excel.model.outcome import KNN, LASSO, Coefficients
from knn_excel.report import comparison, look
from knn_excel.report.charts import bars, new_chart
from knn_excel.report.page import Field, Page
from knn_excel.report.records import Record, records
from knn_excel.report.run import Run
from knn_excel.report.story import SCORE_TITLES, baseline_words, score_format
from knn_excel.report.wording import one_line, quoted
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import Area

NAME = "KNN Compare"
_MOST_LINES = 2000


def write_compare(draft: Draft, run: Run) -> None:
    compared = run.outcome.comparison()
    page = Page(draft, NAME, (34, 16, 16, 15, 15), text_width=96)
    page.title("How other models do", _subtitle(run))
    page.text(comparison.verdict(run), "lead")
    if compared.contenders:
        _write_standings(page, run)
    second_page = page.row
    if compared.coefficients:
        _write_coefficients(page, run, compared.coefficients)
    page.finish()
    if compared.coefficients and second_page not in page.sheet.hbreaks:
        page.sheet.set_h_pagebreaks([second_page])


def _subtitle(run: Run) -> str:
    compared = run.outcome.comparison()
    if not compared.rows:
        return ""
    rows = counted(compared.rows, "labeled row")
    said = f"Every model predicted the same {rows}, with their answers hidden."
    return said + " Lower is better." * (run.outcome.score.name == "RMSE")


def _write_standings(page: Page, run: Run) -> None:
    compared, fields = run.outcome.comparison(), comparison.model_fields(run)
    names = [*fields["model"], "Baseline"]
    marked = {names.index(KNN): "answer", len(names) - 1: "muted"}
    gaps = ["could be chance" if near else "clearly behind" for near in fields["near_best"]]
    winners = fields["value"].count(fields["value"][0])
    gaps[:winners] = ["best"] * winners
    learned = [f"{rows:,} rows" if rows else "no sample" for rows in fields["sample_rows"]]
    scores, title = [*fields["value"], compared.baseline], SCORE_TITLES[run.outcome.score.name]
    page.heading("The models, best first")
    columns = [
        Field("Model", names),
        Field(title, scores, score_format(run)),
        Field("Gap to the best", [*gaps, None], align="right"),
        Field("Columns used", [*fields["columns"], None]),
    ]
    if any(fields["sample_rows"]):
        columns.append(Field("Sample learned from", [*learned, None], align="right"))
    body = page.table([replace(column, marked=marked) for column in columns])
    page.gap()
    _write_chart(page, run, body, names.index(KNN))
    page.gap()
    for sentence in _remarks(run):
        page.text(sentence, "note")


def _write_chart(page: Page, run: Run, body: Area, ours: int) -> None:
    count = body.bottom - body.top
    across = {"visible": False, "min": 0, "major_gridlines": {"visible": False}}
    title = SCORE_TITLES[run.outcome.score.name]
    chart = new_chart(
        page.draft, "bar", title, across, {"reverse": True, "interval_unit": 1}, legend=False
    )
    colors = {ours: look.ORANGE, count - 1: look.GREY}
    points = [{"fill": {"color": colors.get(at, look.BLUE)}} for at in range(count)]
    places = {"categories": page.cells(body, 0), "values": page.cells(body, 1)}
    chart.add_series(
        {"name": title, **places, **bars(look.BLUE, score_format(run)), "points": points}
    )
    chart.set_plotarea({"layout": {"x": 0.27, "y": 0.15, "width": 0.68, "height": 0.81}})
    page.chart(chart, 690, 60 + 24 * count)


def _remarks(run: Run) -> list[str]:
    compared = run.outcome.comparison()
    said = [
        f"The baseline is {baseline_words(run.outcome.score)}. A gap could be chance when it is "
        "under two standard errors, row for row. Each model filled blanks, scaled columns and "
        "chose its penalty without the rows that it was tested on."
    ]
    if run.table.rules.keys() & {"before", "group"}:
        said.append("No model learned from a row that the before and group rules bar for kNN.")
    if compared.rows != run.outcome.score.rows:
        said.append(
            "Rows that some model had nothing to learn from are left out for all, so the score of "
            "kNN differs from the one on the Summary."
        )
    if run.outcome.scoring.method == "loo":
        said.append(
            "kNN had one row hidden at a time, and the others a whole part of the rows, which "
            "favors kNN a little. Use --validate 5 to make that even."
        )
    if any(contender.sample_rows for contender in compared.contenders):
        said.append(
            "To keep the run short, some models learned from a sample. More rows may help them."
        )
    return said + [f"{name} was left out. {why}" for name, why in comparison.skipped(run).items()]


def _write_coefficients(page: Page, run: Run, fitted: Coefficients) -> None:
    page.heading("The coefficients of the linear models")
    if LASSO in fitted.models:
        page.text(comparison.lasso_sentence(run))
    page.text(_meaning(run, fitted), "note")
    lines, size = records(comparison.coefficient_fields(run)), len(fitted.columns) + 1
    for start in range(0, min(len(lines), _MOST_LINES), size):
        if len(fitted.classes) > 1:
            page.heading(f"For {quoted(lines[start]['label'])}")
        else:
            page.gap(4)
        own = lines[start : start + size]
        terms = Field("Column", list(map(_term, own)), widest=56)
        page.table([terms, *(_coefficient_field(model, own) for model in fitted.models)])
    if start + size < len(lines):
        page.text("The other labels' coefficients are left out here. --json gives them.", "note")


def _term(line: Record) -> str:
    if line["category"] is None:
        return one_line(line["column"])
    category, usual = (one_line(line[key], 24) for key in ("category", "against"))
    return f"{one_line(line['column'], 30)}: {category} (against {usual})"


def _coefficient_field(model: str, lines: list[Record]) -> Field:
    """Coefficients differ too much in size for one number format, so each keeps four digits."""
    exact = (line[model] for line in lines)
    numbers = [float(f"{number:.4g}") if abs(number) < 1000 else round(number) for number in exact]
    return Field(model, numbers, marked={at: "flag" for at, n in enumerate(numbers) if n == 0})


def _meaning(run: Run, fitted: Coefficients) -> str:
    moved = one_line(run.target.name)
    if len(fitted.classes) == 1:
        moved = f"the log-odds of {quoted(run.target.categories[fitted.classes[0]])}"
    elif len(fitted.classes):
        moved = "the log-odds of a label"
    return (
        f"Each is the change in {moved} for one more unit of a column (a day, for a date), or for "
        "a category in place of the commonest one, with the rest held equal. The terms that "
        f"matter most come first, and a shaded 0 was dropped. Fitted on {fitted.rows:,} rows."
    )
