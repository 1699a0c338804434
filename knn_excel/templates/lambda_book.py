"""The lambda template: KNN.PREDICT and its kin as defined names, each shown in use."""

from typing import Any

from knn_excel.report import formulas, look
from knn_excel.report.charts import line, new_chart
from knn_excel.report.live_page import LivePage, column_of
from knn_excel.report.page import Field
from knn_excel.templates.data_sheet import (
    HOW_TO_PASTE,
    MOST_COLUMNS,
    MOST_ROWS,
    NO_ROOM,
    padded,
    write_room,
)
from knn_excel.templates.examples import bag_shop
from knn_excel.templates.lambdas import LAMBDAS, stored
from knn_excel.templates.solved import MOST_K, Solved
from knn_excel.templates.spilling import Block, SpillingDraft, write_block
from knn_excel.xlsx.refs import Area, letters

_NEW_ROWS = 20
_DATA_HEADER = 5  # as in the margin
_FIRST, _LAST = _DATA_HEADER + 1, _DATA_HEADER + MOST_ROWS
_KNOWN = f"Data!$C${_FIRST}:$L${_LAST},Data!$B${_FIRST}:$B${_LAST}"
_OUTSIDE = f"Data!B{_LAST + 1}:L{_LAST + MOST_ROWS},Data!M{_FIRST}:M{_LAST}"
_SPILL_ROOM = 200  # rows that are formatted, for a longer result


def build() -> bytes:
    draft, solved = SpillingDraft(), Solved(bag_shop(), k=7)
    for name, formula in LAMBDAS.items():
        draft.define_name(name, stored(formula))
    first_new_row, k, task = _write_predict(draft, solved)
    _write_neighbors(draft, solved, f"KNN.NEIGHBORS({first_new_row},{_KNOWN},{k},{task})")
    _write_accuracy(draft, solved, f"KNN.ACCURACY({_KNOWN},{MOST_K},{task})")
    page = LivePage(draft, "Data", ours=False, text_width=130)
    page.title("The labeled rows", HOW_TO_PASTE)
    write_room(page, solved.example)
    page.finish()
    _write_carrier(draft)
    return draft.as_bytes()


def _write_predict(draft: SpillingDraft, solved: Solved) -> list[str]:
    """Return the references to the first new row, to k and to the task."""
    page = LivePage(draft, "Predict", [40, *[15] * MOST_COLUMNS], ours=False, text_width=110)
    page.title(
        "kNN in one formula",
        "For Excel 365 and 2024 on Windows, Mac and the web, with no Python and no macros. "
        "If you see #NAME?, enable editing.",
    )
    page.text("=KNN.PREDICT(new_x, known_x, known_y, [k], [task])", "code")
    page.text(
        "It finds the k rows of known_x that are nearest to each new row, and lets their labels "
        "in known_y vote, or averages them. Give it numbers without headers, with the columns in "
        "one order. The rows on Data are made up: paste your own there."
    )
    warning = formulas.when(f"COUNTA({_OUTSIDE})>0", formulas.text(NO_ROOM))
    cell = page.live_text(warning, "", page.style("text"), 0, 5)
    page.mark_problem(cell, f'{cell}<>""')
    choices = [
        _write_choice(
            page, "k", solved.k, "How many neighbors. Clear it to have the best k chosen."
        ),
        _write_choice(page, "task", None, "classify votes and regress averages. Blank is a guess."),
    ]
    rule = {"validate": "list", "source": ["classify", "regress"]}
    page.sheet.data_validation(str(choices[1]), rule)
    page.heading("Type new rows in the yellow cells")
    typed = padded(list(zip(*solved.example.new, strict=True))[1:], MOST_COLUMNS, ())
    fields = [Field("", padded(cells, _NEW_ROWS), style="input", align="center") for cells in typed]
    body = page.table([Field("Prediction", [None], align="center"), *fields])
    for at, header in enumerate(padded(solved.names, MOST_COLUMNS, ""), 1):
        page.live_header(body, at, f'Data!{letters(at + 1)}{_DATA_HEADER}&""', header, "center")
    new, bottom = column_of(body, 1, MOST_COLUMNS), page.row
    style = page.aligned("answer", align="center", shrink=True)
    answers = [[answer] for answer in padded(solved.run.answers.predicted, _NEW_ROWS, "")]
    page.row = body.top
    write_block(page, 0, answers, [style], f"KNN.PREDICT({new},{_KNOWN},{choices[0]},{choices[1]})")
    page.row = bottom
    page.finish()
    return [page.reference(area)[1:] for area in (new._replace(bottom=new.top + 1), *choices)]


def _write_choice(page: LivePage, label: str, value: Any, hint: str) -> Area:
    page.caption(label, "label", 1)
    page.put(page.row, 1, None, value, page.aligned("input", align="center"))
    page.text(f"  {hint}", "note", 2, 5)
    return Area(page.row - 1, 1, page.row, 2)


def _write_result(page: LivePage, formula: str, block: Block, shapes: list[str]) -> Area:
    """The header is part of the result, and the cells below are ready for a longer one."""
    styles = [page.style("text", shape, align="center", text_wrap=False) for shape in shapes]
    styles[0] = page.aligned("text", align="left", text_wrap=False)  # room for a message
    write_block(page, 0, [[None] * len(shapes)] * _SPILL_ROOM, styles)
    area = write_block(page, 0, block, styles, formula)
    header, first = area._replace(bottom=area.top + 1), area.top + 1
    page.mark(header, f'$B{first}<>""', font_color=look.WHITE, bg_color=look.NAVY, bold=True)
    return area._replace(top=first)


def _write_neighbors(draft: SpillingDraft, solved: Solved, formula: str) -> None:
    page = LivePage(draft, "Neighbors", [10, 12, 12, 14, 12], ours=False, text_width=90)
    page.title("Why that answer?", "The neighbors of the first new row on the Predict sheet.")
    page.text("=KNN.NEIGHBORS(new_x, known_x, known_y, [k], [task])", "code")
    page.text(
        "Row counts from the first row of known_x. Share is a row's part of the vote: "
        "rows tied for the last place share that place."
    )
    page.gap()
    working = solved.working
    measured, shares = working.measured, working.weights / working.total
    block: list[list[Any]] = [["Rank", "Row", "Distance", "Label", "Share"]]
    block += [
        [measured.ranks[row], row + 1, measured.distances[row], solved.labels[row], shares[row]]
        for row in solved.nearest
        if shares[row]
    ]
    _write_result(page, formula, block, ["", "", "0.000", "", "0.0%"])
    page.finish()


def _write_accuracy(draft: SpillingDraft, solved: Solved, formula: str) -> None:
    page = LivePage(draft, "k-Accuracy", [8, 12, 12], ours=False, text_width=100)
    page.title("Which k?", "Each labeled row is left out in turn and predicted from the others.")
    page.text("=KNN.ACCURACY(known_x, known_y, [k_max], [task])", "code")
    page.text(
        "Accuracy is the share of rows predicted right, so higher is better. For numbers you get "
        "the RMSE, the typical miss, and lower is better. √n is a common first guess at k."
    )
    page.gap()
    lines = zip(solved.curve.ks.tolist(), solved.curve.held_out, solved.marks, strict=True)
    body = _write_result(page, formula, [("k", "Accuracy", "Note"), *lines], ["", "0.000", ""])
    page.highlight(body, f'LEFT($C{body.top + 1},4)="best"')
    across = {"name": "k", "min": 0, "max": MOST_K, "major_unit": 5}
    up = {"name_formula": f"='{page.sheet.name}'!$B${body.top}", "num_format": "General"}
    chart = new_chart(draft, "scatter", "", across, up, legend=False)
    cells = {"categories": page.cells(body, 0), "values": page.cells(body, 1)}
    chart.add_series(cells | line(look.BLUE))
    page.chart(chart, 480, 320, 3, offset=20)
    page.finish()


def _write_carrier(draft: SpillingDraft) -> None:
    """A sheet that uses every function and no other sheet, so that a copy brings them along."""
    page = LivePage(draft, "Take it with you", ours=False, text_width=90)
    page.title("Use the functions in your own workbook", "They travel with a copy of this sheet.")
    for step in [
        "1  Open your workbook beside this one.",
        "2  Right-click this sheet's tab and choose Move or Copy. Under To book pick your "
        "workbook, tick Create a copy, and click OK.",
        "3  Type =KNN.PREDICT( in any cell there. You may delete the copied sheet: the functions "
        "stay, under Formulas > Name Manager. They need the names that start with _KNN.",
    ]:
        page.text(step)
    page.gap()
    known = '{1;2;9},{"near";"near";"far"}'
    works = (
        f'AND(INDEX(KNN.PREDICT(3,{known},1),1,1)="near",ROWS(KNN.NEIGHBORS(3,{known},1))=2,'
        f"ROWS(KNN.ACCURACY({known}))=3)"
    )
    yes, no = "The functions work in this workbook.", "The functions do not work in this program."
    formula = formulas.array(f'IF(IFERROR({works},FALSE),"{yes}","{no}")')
    page.put(page.row, 0, formula, yes, page.style("heading"))
    page.finish()
