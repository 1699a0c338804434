"""LibreOffice recalculates the classify and regress templates from wrong values."""

import re
import zipfile

import numpy as np
import pytest

from knn_excel.api.predicting import distances
from knn_excel.templates.classic.choices import MOST_HELD_OUT
from knn_excel.templates.solved import MOST_K
from tests.support import office, validity
from tests.templates.compare import differences
from tests.templates.pasted import Pasted

K, METRIC, SCALING, ANSWER, MESSAGE = "B8", "B9", "B10", "B12", "C12"
FIRST_ROW = 9  # on Data, counted from 0
ODD_LABELS = ["<12000", "a*", "ab", "1e3", ">0", "~?"]

PASTED = {
    "odd labels": Pasted.made_up(1, 45, 2, ODD_LABELS, 4, k=4, metric="manhattan", scale="none"),
    "tied prices": Pasted.made_up(2, 19, 3, None, 2, k=4, metric="euclidean", scale="robust"),
    "full": Pasted.made_up(3, 1000, 10, ["no", "yes"], 3, k=30, metric="euclidean", scale="minmax"),
}


def case(template, pasted):
    settings = pasted.settings
    front = {K: settings["k"], METRIC: settings["metric"], SCALING: settings["scale"]}
    name = "regress" if isinstance(pasted.y[0], float) else "classify"
    typed = {"Predict": front | pasted.new_cells(5, 0), "Data": pasted.cells(FIRST_ROW, 4)}
    return template(name), typed


def column(cells, letter, top, count):
    return [cells.get(f"{letter}{row}") for row in range(top + 1, top + 1 + count)]


def check_prediction(pasted, sheets):
    run = pasted.predicted(task="regress" if isinstance(pasted.y[0], float) else "classify").run
    expected, ranks = distances(run)
    rows = len(pasted.y)
    assert column(sheets["Data"], "A", FIRST_ROW, rows) == pytest.approx(expected, abs=1e-12)
    assert column(sheets["Data"], "B", FIRST_ROW, rows) == ranks.tolist()
    assert differences({0: run.answers.predicted[0]}, {0: sheets["Predict"][ANSWER]}) == []
    assert not any(
        str(cell).startswith("#") for cells in sheets.values() for cell in cells.values()
    )


def check_scores(pasted, sheets):
    task = "regress" if isinstance(pasted.y[0], float) else "classify"
    curve = pasted.predicted(task=task, k=None, tune="k", k_max=MOST_K).run.outcome.curve
    scores, notes = (column(sheets["k-Accuracy"], letter, 6, MOST_K) for letter in "BC")
    assert [score for score in scores if score is not None] == pytest.approx(curve.held_out)
    assert [k for k, note in enumerate(notes, 1) if "best" in str(note)] == [curve.best_k]
    assert [k for k, note in enumerate(notes, 1) if "√n" in str(note)] == [curve.sqrt_k]


@pytest.fixture(scope="module")
def sheets(template, tmp_path_factory):
    cases = {name: template(name) for name in ("classify", "regress")}
    cases |= {name: case(template, pasted) for name, pasted in PASTED.items()}
    done = office.recalculated(cases.values(), tmp_path_factory.mktemp("classic"))
    return dict(zip(cases, done, strict=True))


@pytest.mark.parametrize("name", ["classify", "regress"])
def test_the_formulas_give_every_stored_value(template, sheets, name):
    for sheet, stored in office.values(template(name)).items():
        assert differences(stored, sheets[name][sheet]) == []


@pytest.mark.parametrize("name", PASTED)
def test_pasted_rows_get_the_distances_ranks_and_answer_of_predict(sheets, name):
    check_prediction(PASTED[name], sheets[name])


@pytest.mark.parametrize("name", ["odd labels", "tied prices"])
def test_the_pasted_rows_do_tie_for_the_last_place(sheets, name):
    votes = column(sheets[name]["Data"], "C", FIRST_ROW, len(PASTED[name].y))
    assert any(0 < vote < 1 for vote in votes)


@pytest.mark.parametrize("name", ["odd labels", "tied prices"])
def test_each_k_gets_the_score_of_predict(sheets, name):
    check_scores(PASTED[name], sheets[name])


def test_many_rows_are_scored_on_an_even_sample_and_the_sheet_says_so(sheets):
    rows = column(sheets["full"]["Leave one out"], "B", 7, MOST_HELD_OUT)
    assert ((np.array(rows) - 1) // 10).tolist() == list(range(MOST_HELD_OUT))
    assert "uses 100 of the 1000 rows" in sheets["full"]["k-Accuracy"]["A4"]


def front(**cells):
    return {"Predict": cells}


def data(**cells):
    return {"Data": cells}


ELEVEN_LABELS = {f"E{row}": f"kind {row}" for row in range(10, 19)}
MISTAKES = [
    ("classify", data(G14=None), "Data!G14 needs a number."),
    ("classify", data(F20="ask", F30="#N/A"), "Data!F20 needs a number."),
    ("classify", data(H11=3), "Data!H10 needs a number."),
    ("classify", data(E12="?"), "Data!E12 needs a label."),
    ("classify", data(F80=1, G80=2), "Data!E80 needs a label."),
    ("classify", data(**ELEVEN_LABELS), "Data has over 10 different labels."),
    (
        "classify",
        data(P10=1),
        "Data has more rows or columns than there is room for. Clear the rest.",
    ),
    (
        "classify",
        data(A15=None),
        "A row on Data lacks its formulas. Copy columns A to C into it from another row.",
    ),
    ("classify", front(B6="many"), "The new row needs a number for Product clicks."),
    ("classify", front(B8=61), "k must be a whole number from 1 to 60."),
    ("classify", front(B9="cosine"), "Choose a distance from the list."),
    ("regress", data(E13="ask"), "Data!E13 needs a number."),
    ("regress", data(H15="=NA()"), "Data!H15 needs a number."),
    (
        "regress",
        {"Data": Pasted([], [], []).cells(FIRST_ROW, 4)},
        "Data needs two labeled rows or more.",
    ),
    ("regress", front(A6=None), "The new row needs a number for Age (months)."),
]


def without_bulk(path, copy):
    """Drop the formulas of Leave one out and of the chart's points, which take most of the time."""
    with zipfile.ZipFile(copy, "w") as archive:
        for name, part in validity.parts(path).items():
            if b"Leave one out</t>" in part:
                part = re.sub(rb"<sheetData>.*</sheetData>", b"<sheetData/>", part)
            elif b"Point to repeat" in part:
                part = re.sub(rb'<c r="[D-K]\d{3,}".*?</c>', b"", part)
            elif "charts/chart" in name:
                part = re.sub(rb"<c:ser>.*</c:ser>", b"", part)
            archive.writestr(name, part)
    return copy


def test_a_mistake_gets_a_plain_message_and_no_answer(template, tmp_path):
    light = {
        name: without_bulk(template(name), tmp_path / f"{name}.xlsx")
        for name in ("classify", "regress")
    }
    done = office.recalculated([(light[name], typed) for name, typed, _ in MISTAKES], tmp_path)
    assert [sheets["Predict"][MESSAGE] for sheets in done] == [words for *_, words in MISTAKES]
    for sheets in done:
        assert ANSWER not in sheets["Predict"]
        assert not any(str(cell).startswith("#") for cell in sheets["Predict"].values())
