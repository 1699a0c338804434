"""What holds for every template, and the two that need knn_excel itself."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import openpyxl
import pytest

import knn_excel
from knn_excel.addin.functions import FUNCTIONS
from knn_excel.errors import KnnError
from knn_excel.templates import TEMPLATES, template_bytes, write_demo, write_template
from knn_excel.xlsx.refs import area_of, split_sheet
from tests.support import office, shared, validity
from tests.templates import committed
from tests.templates.pasted import grid
from tests.udfs import excel


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_committed_copy_is_current(template, name):
    stale = committed.changes(committed.FOLDER / f"{name}.xlsx", template(name))
    assert stale == [], "run: python -m tests.templates.committed"


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_file_is_valid(template, name):
    assert validity.validator_errors(template(name)) == []


def test_naming_the_templates_imports_nothing_heavy():
    code = (
        "import sys, knn_excel.templates; sys.exit(bool({'numpy', 'xlsxwriter'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_unknown_name_gets_the_nearest_one():
    with pytest.raises(KnnError, match='Did you mean "regress"'):
        template_bytes("regres")


def test_a_file_that_is_there_is_left_alone(tmp_path):
    (path := tmp_path / "mine.xlsx").write_text("mine")
    with pytest.raises(KnnError):
        write_template("blank", path)
    assert path.read_text() == "mine"


def test_the_demo_runs_with_no_settings_and_beats_the_baseline(tmp_path):
    result = knn_excel.predict(write_demo(tmp_path / "demo.xlsx"))
    assert result.run.answers.predicted == ["yes", "yes", "no", "yes", "no"]
    assert [column.name for column in result.run.table.used] == ["App visits", "Product clicks"]
    assert result.score.value > result.score.baseline + 0.25


def test_the_blank_template_runs_as_it_is_and_obeys_its_settings_sheet(template, tmp_path):
    assert knn_excel.predict(template("blank")).run.answers.numbers.tolist() == [22, 23]
    cells = office.values(template("blank"))["KNN Settings"]
    [row] = [place[1:] for place, cell in cells.items() if place[0] == "A" and cell == "k"]
    edited = office.edited(template("blank"), tmp_path / "k.xlsx", {"KNN Settings": {f"B{row}": 2}})
    assert knn_excel.predict(edited).run.in_force["k"] == 2


def calls_in(path):
    """Yield the function, the arguments and the place of each call in the functions template."""
    book = openpyxl.load_workbook(path)

    def passed(argument):
        sheet, cells = split_sheet(argument)
        if sheet:
            return excel.Reference([[cell.value for cell in row] for row in book[sheet][cells]])
        return float(argument) if argument.isdigit() else argument.strip('"')

    for (cell,) in book["Check"].iter_rows(max_col=1):
        if getattr(cell.value, "text", "").startswith("=KNN_"):
            function, _, arguments = cell.value.text[1:-1].partition("(")
            typed = [passed(argument) for argument in arguments.split(", ")]
            omitted = [excel.OMITTED] * (len(FUNCTIONS[function].arguments) - len(typed))
            yield function, [*typed, *omitted], area_of(cell.value.ref)


def test_the_functions_template_says_yes_only_when_every_function_agrees(template, tmp_path):
    path, results = template("functions"), {}
    calls = list(calls_in(path))
    assert {function for function, *_ in calls} == FUNCTIONS.keys()
    yardstick, spawn = shared("yardstick/fake_com.py").parent, multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, excel.start, (str(yardstick),)) as process:
        for function, arguments, area in calls:
            block = process.submit(excel.call, function, *arguments).result()
            results |= grid([[block]] if isinstance(block, float) else block, area.top, area.left)
    number = next(place for place, cell in results.items() if isinstance(cell, float))
    one_off = results | {number: results[number] + 1e-6}
    cases = [(path, {"Check": results}), (path, {"Check": one_off}), path]
    verdicts = [sheets["Check"]["A4"] for sheets in office.recalculated(cases, tmp_path)]
    count = len(FUNCTIONS)
    assert verdicts[0] == f"Yes: all {count} functions agree."
    assert verdicts[1].startswith(f"No: {count - 1} of {count} agree.")
    assert verdicts[2].startswith(f"No: 0 of {count} agree.")
    assert office.values(path)["Check"]["A4"].startswith("Not checked yet")
