import json
import shlex
from pathlib import Path

import pytest
import typer

import knn_excel
from knn_excel.settings import Settings, settings_of
from knn_excel.templates import TEMPLATES, write_demo
from tests import references

COMMANDS = dict(references.commands())


@pytest.fixture
def shop(tmp_path):
    return write_demo(tmp_path / "shop.xlsx")


@pytest.fixture
def jobs(monkeypatch):
    """Collects what the command line asks of the API, in place of doing it."""
    asked = []

    class Recorder:
        several = False

        def __init__(self, job, files, jobs):
            asked.append(job)

        def run(self):
            return []

    monkeypatch.setattr("knn_excel.api.batch.Batch", Recorder)
    return asked


@pytest.mark.parametrize("path", COMMANDS)
def test_every_command_has_examples_that_parse(path, knn):
    examples = references.examples(COMMANDS[path])
    assert examples
    shown = knn(*path.split()[1:], "--help").out
    for example in examples:
        assert f"  {example}\n" in shown
        assert example.startswith(path)
        COMMANDS[path].make_context(path, shlex.split(example.removeprefix(path)))


@pytest.mark.parametrize("verb", ["predict", "similar", "fill"])
def test_a_verb_has_a_flag_for_each_of_its_settings(verb):
    command = COMMANDS[f"knn-excel {verb}"]
    flags = {flag for option in command.get_params(typer.Context(command)) for flag in option.opts}
    assert {f"--{setting.label}" for setting in settings_of(verb)} <= flags
    assert {"-o", "--overwrite", "--in-place", "--no-save", "--json"} <= flags


def test_only_the_flags_that_were_typed_reach_the_api(knn, jobs):
    typed = "--ignore A --ignore 'B, C' --no-balance --beside -k 5 --k-max=9 --data 'D!$B$4:$F$9'"
    knn("predict", "a.xlsx", *shlex.split(typed), "--positive", "*", "--weights", "A=2")
    assert Settings.parse(jobs[0].keywords).given() == {
        "ignore": ("A", "B, C"),
        "balance": False,
        "beside": True,
        "k": 5,
        "k_max": 9,
        "data": "D!$B$4:$F$9",
        "positive": "*",
        "weights": (("A", 2.0),),
    }


def test_a_tilde_means_the_home_folder_also_where_the_shell_leaves_it(knn, jobs):
    knn("predict", "a.xlsx", "-o", "~/out.xlsx", "--known", "~draft.xlsx")
    assert (jobs[0].output, jobs[0].known) == (Path.home() / "out.xlsx", Path("~draft.xlsx"))


def test_the_demo_writes_its_example_and_the_result_and_replaces_neither(knn, tmp_path):
    first = knn("demo")
    assert (first.status, first.err) == (0, "")
    assert "made-up" in first.out
    assert "bag-shop.knn.xlsx" in first.out
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert knn("demo").status == 0
    assert len(list(tmp_path.iterdir())) == 4
    assert all(path.read_bytes() == content for path, content in before.items())


def test_templates_are_listed_and_written_without_replacing_a_file(knn, tmp_path):
    assert [line.split()[0] for line in knn("template").out.splitlines()] == list(TEMPLATES)
    assert knn("template", "Blank").out == "Wrote blank.xlsx\n"
    assert knn("template", "blank").status == 0
    assert len(list(tmp_path.iterdir())) == 2
    assert knn("template", "blank", "-o", "blank.xlsx").status == 2
    assert knn("template", "blank", "-o", "blank.xlsx", "--overwrite").status == 0
    assert 'Did you mean "classify"' in knn("template", "clasify").err


def test_json_stands_alone_on_stdout_and_is_the_apis_answer(knn, shop):
    result = knn("predict", shop, "--k", "3", "--json")
    (record,) = map(json.loads, result.out.splitlines())
    assert Path(record["output"]).name == "shop.knn.xlsx"
    expected = knn_excel.predict(shop, k=3).predictions["prediction"].tolist()
    assert [row["prediction"] for row in record["predictions"]] == expected


def test_an_output_with_a_closing_slash_is_a_folder(knn, shop):
    assert knn("predict", shop, "--k", "3", "-o", "new/").status == 0
    assert Path("new/shop.knn.xlsx").exists()


def test_no_save_writes_nothing(knn, shop):
    assert knn("predict", shop, "--k", "3", "--no-save").status == 0
    assert list(shop.parent.iterdir()) == [shop]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("predict", "FILE is missing"),
        ("shop.xlsx", "knn-excel predict FILE"),
        ("predict absent.xlsx", "absent.xlsx"),
        ("predict shop.xlsx --k 0", "whole number"),
        ("predict shop.xlsx --k 500", "500"),
        ("predict shop.xlsx --target Bougt", '"Bought"'),
        ("predict shop.xlsx --metric city", "manhattan"),
        ("predict shop.xlsx --jobs many", "--jobs"),
        ("predict shop.xlsx -o shop.xlsx", "shop.xlsx"),
        ("predict shop.xlsx --trget Bought", "--target"),
        ("demo -o shop.csv", "shop.xlsx"),
        ("fill shop.xlsx --positive yes", "--positive"),
    ],
)
def test_bad_input_gives_status_2_and_a_message_on_stderr(knn, shop, arguments, named):
    result = knn(*arguments.split())
    assert (result.status, result.out) == (2, "")
    assert named in result.err
    assert list(shop.parent.iterdir()) == [shop]


def test_a_bad_file_in_a_batch_gives_status_1_and_stops_no_other(knn, shop):
    shop.with_name("broken.xlsx").write_bytes(b"PK not a workbook")
    result = knn("predict", "*.xlsx", "--k", "3", "--jobs", "1", "-o", "results")
    assert result.status == 1
    assert "broken.xlsx" in result.err
    assert "1 file done, 1 failed" in result.out
    assert Path("results/shop.knn.xlsx").exists()

    result = knn("predict", ".", "--k", "3", "--jobs", "1", "--json", "--no-save")
    assert result.status == 1
    assert ["error" in json.loads(line) for line in result.out.splitlines()] == [True, False]


def test_known_rows_and_stored_settings_come_from_other_files(knn, shop):
    Path("leads.csv").write_text("Product clicks,App visits\n12,10\n0,1\n")
    knn("predict", shop, "--k", "7", "--metric", "manhattan", "-o", "stored.xlsx")
    flags = ("--known", shop, "--settings", "stored.xlsx", "--json", "--no-save")
    record = json.loads(knn("predict", "leads.csv", *flags).out)
    assert (record["settings"]["k"], record["settings"]["metric"]) == (7, "manhattan")
    assert [row["row"] for row in record["predictions"]] == [2, 3]


def test_text_from_a_cell_cannot_steer_the_terminal(knn):
    label = "[red]a\x1b[2J\x9b0m\u202e"
    Path("t.csv").write_text(f"x,y\n1,{label}\n2,{label}\n8,b\n9,b\n1,\n", "utf-8")
    for result in (
        knn("predict", "t.csv", "--k", "1", "--no-save"),
        knn("predict", "t.csv", "--target", label),
    ):
        assert "[red]a" in result.out + result.err
        assert not set("\x1b\x9b\u202e") & set(result.out + result.err)
