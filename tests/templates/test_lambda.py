"""The named LAMBDAs, recalculated from wrong values by two formula engines."""

import re

import pytest
import xlsxwriter
from xlsxwriter.worksheet import FUTURE_FUNCTIONS

from knn_excel.templates.lambdas import LAMBDAS, stored
from knn_excel.templates.solved import MOST_K
from knn_excel.xlsx.package import Package
from knn_excel.xlsx.refs import address
from tests.support import office
from tests.templates.compare import differences
from tests.templates.engines import ENGINES, in_ironcalc
from tests.templates.pasted import Pasted

K, TASK, FIRST_NEW_ROW, FIRST_ROW, RESULT_ROW = "B7", "B8", 10, 5, 6
each_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)

PASTED = {
    "k chosen": Pasted.made_up(1, 16, 2, ["no", "yes"], new=4),
    "odd labels": Pasted.made_up(2, 18, 3, ["<12000", "a*", "ab", "1e3"], 3, new=6, k=4),
    "tied prices": Pasted.made_up(3, 14, 10, None, 2, new=3, k="sqrt"),
}


def block(value, sheet, top, rows, columns):
    return [[value(sheet, address(top + row, at)) for at in range(columns)] for row in range(rows)]


def check_pasted(template, engine, pasted, path):
    typed = {
        "Predict": {K: pasted.settings.get("k")} | pasted.new_cells(FIRST_NEW_ROW, 1, 5),
        "Data": pasted.cells(FIRST_ROW, 1),
    }
    value = engine(office.edited(template("lambda"), path, typed, plant=True))
    run = pasted.predicted().run
    answers = [line[0] for line in block(value, "Predict", FIRST_NEW_ROW, len(pasted.new) + 1, 1)]
    assert (
        differences(dict(enumerate([*run.answers.predicted, ""])), dict(enumerate(answers))) == []
    )

    listing = run.outcome.predictions.neighbors
    first = slice(0, listing.starts[1])
    lines = block(value, "Neighbors", RESULT_ROW + 1, first.stop, 5)
    ranks, rows, distances, labels, shares = zip(*lines, strict=True)
    assert list(ranks) == listing.ranks[first].tolist()
    assert list(labels) == [pasted.y[int(row) - 1] for row in rows]
    assert distances == pytest.approx(listing.distances[first], abs=1e-12)
    assert shares == pytest.approx(listing.shares[first])

    curve = pasted.predicted(k=None, tune="k", k_max=MOST_K).run.outcome.curve
    ks, scores, notes = zip(
        *block(value, "k-Accuracy", RESULT_ROW + 1, len(curve.ks), 3), strict=True
    )
    assert scores == pytest.approx(curve.held_out)
    assert [k for k, note in zip(ks, notes, strict=True) if "best" in note] == [curve.best_k]
    assert [k for k, note in zip(ks, notes, strict=True) if "√n" in note] == [curve.sqrt_k]


@each_engine
@pytest.mark.parametrize("name", PASTED)
def test_pasted_rows_get_the_answers_neighbors_and_scores_of_predict(
    template, engine, name, tmp_path
):
    check_pasted(template, engine, PASTED[name], tmp_path / "pasted.xlsx")


def test_the_formulas_give_every_stored_value(template, tmp_path):
    value = in_ironcalc(office.edited(template("lambda"), tmp_path / "planted.xlsx", plant=True))
    for sheet, cells in office.values(template("lambda")).items():
        assert differences(cells, {place: value(sheet, place) for place in cells}) == []


def test_a_full_data_sheet_gets_the_answers_of_predict(template, tmp_path):
    pasted = Pasted.made_up(4, 1000, 10, ["a", "b", "c"], 3, new=5, k=12)
    typed = {
        "Predict": {K: 12} | pasted.new_cells(FIRST_NEW_ROW, 1, 5),
        "Data": pasted.cells(FIRST_ROW, 1),
        "k-Accuracy": {address(RESULT_ROW, 0): None},
    }
    value = in_ironcalc(
        office.edited(template("lambda"), tmp_path / "full.xlsx", typed, plant=True)
    )
    answers = [line[0] for line in block(value, "Predict", FIRST_NEW_ROW, 5, 1)]
    assert answers == pasted.predicted().run.answers.predicted


def test_rows_pasted_past_the_room_are_pointed_out(template, tmp_path):
    typed = {"Data": {"B1006": "yes"}, "k-Accuracy": {address(RESULT_ROW, 0): None}}
    value = in_ironcalc(office.edited(template("lambda"), tmp_path / "over.xlsx", typed))
    assert value("Predict", "A6").startswith("Data has more rows or columns than there is room")


X, WORDS = "{0;2;10;12;20;22;40;41}", '{"b";"z";"a";"z";"b";"a";"z";"z"}'
NINE = "{1;2;3;4;5;6;7;8;9}"
NO_NUMBER = "known_x needs a number in its row {}, column {}. Leave headers out."
NO_AMOUNT = "known_y needs a number in its row 2, unless task is classify."
CALLS = {
    f"KNN.PREDICT(0.5,{X},{WORDS},2)": "b",  # the nearer row
    f"KNN.PREDICT(11,{X},{WORDS},2)": "z",  # the commoner class
    f"KNN.PREDICT(21,{X},{WORDS},2)": "a",  # text order
    'KNN.PREDICT(1,{1;2;3;4},{"no";" Yes";"yes ";"no"},3)': "Yes",
    'KNN.PREDICT(1,{1;2;3;4},{"?";"";"a";"b"},1)': "a",
    "KNN.PREDICT(1,{1;2;3},{TRUE;FALSE;TRUE},3)": True,
    "KNN.PREDICT(1,{1;2;3},{10;20;10},3)": 10,  # two values are classes
    f"KNN.PREDICT(3,{NINE},{{1;1;1;2;2;2;3;3;3}},3)": 1,  # so are a few whole numbers
    f'KNN.PREDICT(3,{NINE},{{1;1;1;2;2;2;3;3;3}},3,"Regress")': 4 / 3,
    f"KNN.PREDICT(3,{NINE},{{1;1;1;2;2;2;3;3;4}},3)": 4 / 3,
    "KNN.PREDICT({1,99},{1,5;2,5;4,5},{10;20;60},1)": 10,  # a constant column is left out
    'KNN.PREDICT(1,{1;"two";3},{1;2;4},1)': NO_NUMBER.format(2, 1),
    'KNN.PREDICT({1,1},{1,2;2,3;3,""},{1;2;4},1)': NO_NUMBER.format(3, 2),
    'KNN.PREDICT(1,{1;2;3},{1;"ask";4},1)': NO_AMOUNT,
    'KNN.PREDICT({1,"x"},{1,2;2,3},{1;2},1)': "new_x needs a number in its column 2.",
    "KNN.PREDICT({1,2},{1;2},{1;2},1)": "new_x must have as many columns as known_x.",
    "KNN.PREDICT(1,{1;2;3},{1;2},1)": "known_y must be one column, with as many rows as known_x.",
    'KNN.PREDICT(1,{1;2},{1;""},1)': "known_y needs two labeled rows or more.",
    "KNN.PREDICT(1,{1;1},{1;2},1)": "known_x needs a column whose numbers differ.",
    "KNN.PREDICT(1,{1;2},{1;2},3)": "k must be a whole number from 1 to 2, or sqrt.",
    'KNN.PREDICT(1,{1;2},{1;2},"x")': "k must be a whole number from 1 to 2, or sqrt.",
    'KNN.PREDICT(1,{1;2},{1;2},1,"guess")': "task must be classify or regress.",
    "KNN.NEIGHBORS({1;2},{1;2},{1;2},1)": "new_x must be one row.",
    "KNN.ACCURACY({1;2},{1;2},0)": "k_max must be a number, 1 or more.",
}


@each_engine
def test_ties_tasks_and_bad_input_follow_the_rules(engine, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "calls.xlsx") as book:
        for name, formula in LAMBDAS.items():
            book.define_name(name, stored(formula))
        sheet = book.add_worksheet("Calls")
        for row, call in enumerate(CALLS):
            sheet.write_dynamic_array_formula(row, 0, row, 0, call, None, office.WRONG)
    value = engine(tmp_path / "calls.xlsx")
    found = {call: value("Calls", address(row, 0)) for row, call in enumerate(CALLS)}
    assert differences(CALLS, found) == []


def faults_in(formula):
    """Return what Excel would refuse in a stored formula, though both engines let it pass."""
    code = re.sub(r'"[^"]*"|\d+E-?\d+', "", formula)
    faults = [mark for mark in "[]" if mark in code]
    for word, bracket in re.findall(r"([A-Za-z_][\w.]*)(\(?)", code):
        bare = re.sub(r"^(_xl\w\w\.)+", "", word)
        if word.startswith(("_xlpm.", "_xlop.")):
            wanted = "" if re.fullmatch(r"[rc]|[a-z]{1,3}\d+", bare, re.I) else word
        elif bracket:
            prefixes = {None: "", 0: "_xlfn.", 1: "_xlfn.", 2: "_xlfn._xlws."}
            wanted = prefixes[FUTURE_FUNCTIONS.get(bare)] + bare
        else:
            wanted = word if word in ("TRUE", "FALSE") else f"_xlpm.{word}"
        faults += [word] * (word != wanted)
    return faults


def test_the_stored_names_have_the_prefixes_and_lengths_that_excel_needs(template):
    names = Package(template("lambda").read_bytes()).names
    formulas = {name.name: name.formula for name in names if not name.name.startswith("_xlnm")}
    assert formulas.keys() == LAMBDAS.keys()
    for formula in formulas.values():
        assert faults_in(formula) == []
        assert len(formula) < 2084  # the most that Name Manager will edit
    assert "_xlop.k,_xlop.task," in formulas["KNN.PREDICT"]


def test_the_lint_finds_each_missing_prefix():
    formula = "LAMBDA(_xlpm.x,[k],_xlfn.FILTER(x,_xlpm.r)+_xlfn.SUM(1))"
    assert faults_in(formula) == [
        "[",
        "]",
        "LAMBDA",
        "k",
        "_xlfn.FILTER",
        "x",
        "_xlpm.r",
        "_xlfn.SUM",
    ]
