import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import knn_excel.api.job
from knn_excel import KnnError
from knn_excel.api.batch import Batch, Job
from knn_excel.api.workers import in_processes
from knn_excel.progress import watched_by
from tests.support.books import shop
from tests.support.office import values
from tests.support.validity import faults


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    shop("in/a.xlsx")
    shop("in/b.xlsx", new=[(1, 1)])


def batch(*names, jobs=1, keywords=(), **job):
    return Batch(Job("predict", {"k": 3, **dict(keywords)}, **job), names, jobs)


def outputs(*names, **job):
    return [done.error or done.output.as_posix() for done in batch(*names, **job).run()]


def found(*names, **job):
    return [path.as_posix() for path in batch(*names, **job).files]


def test_lock_files_and_our_own_outputs_are_skipped():
    for name in (
        "~$a.xlsx",
        "._a.xlsx",
        "a.knn.xlsx",
        "a.knn-2.xlsx",
        "a.knn-backup.xlsx",
        "x.pdf",
    ):
        Path("in", name).touch()
    expanded_by_a_shell = sorted(map(str, Path("in").glob("*.xlsx")))
    for names in (["in"], ["in/*"], ["**/?*.xlsx"], ["in", "in/a.xlsx"], expanded_by_a_shell):
        assert found(*names) == ["in/a.xlsx", "in/b.xlsx"]
    assert found("in/a.knn.xlsx") == ["in/a.knn.xlsx"]


def test_brackets_in_names_are_no_pattern():
    shutil.copytree("in", "2024 [final]")
    assert (
        found("2024 [final]")
        == found("2024 [final]/*.xlsx")
        == [
            "2024 [final]/a.xlsx",
            "2024 [final]/b.xlsx",
        ]
    )
    assert not batch("2024 [final]/a.xlsx").several


def test_finding_nothing_is_an_error():
    with pytest.raises(KnnError, match=r'No workbook or CSV file was found in "in/\*.csv"'):
        batch("in/*.csv")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_stops_no_other_and_the_summary_lists_each(jobs):
    Path("in/aa.xlsx").write_text("no workbook")
    work = batch("in", "gone.xlsx", output=Path("out/new"), jobs=jobs, as_json=True)
    done = list(work.run())
    assert [bool(each.error) for each in done] == [False, True, False, True]
    assert done[0].record["predictions"][0]["prediction"] == "yes"
    assert done[1].record == {"input": str(Path("in/aa.xlsx")), "error": done[1].error}
    assert (work.summary, faults(work.summary)) == (Path("out/new/batch.knn-summary.xlsx"), [])
    cells = values(work.summary)["KNN Batch"]
    lines = [{cells[f"{c}4"]: cells.get(f"{c}{row}") for c in "ABCDEFGHIJK"} for row in (5, 6, 7)]
    assert [line["Predictions"] for line in lines] == [2, None, 1]
    assert (lines[0]["Score"], lines[0]["Saved as"]) == (
        done[0].record["score"]["value"],
        "a.knn.xlsx",
    )
    assert lines[1]["Note"] == done[1].error


def test_a_fault_of_ours_stops_no_other_file_either(monkeypatch):
    monkeypatch.setattr(knn_excel.api.job, "_in_brief", lambda result: 1 / 0)
    assert ["ZeroDivisionError" in error for error in outputs("in")] == [True, True]


def test_files_of_the_same_name_never_share_an_output():
    shutil.copytree("in", "south")
    Path("in/B.csv").write_text("x,y\n1,a\n2,a\n8,b\n9,b\n3,\n")
    names = ["a-in", "B-in-csv", "b-in-xlsx", "a-south", "b-south-xlsx"]
    for _ in range(2):
        saved = outputs("in", "south", output=Path("out"), overwrite=True)
        assert sorted(saved) == sorted(f"out/{name}.knn.xlsx" for name in names)


def test_a_second_batch_numbers_its_outputs():
    outputs("in")
    assert outputs("in") == ["in/a.knn-2.xlsx", "in/b.knn-2.xlsx"]
    assert Path("in/batch.knn-summary-2.xlsx").exists()


def test_no_save_writes_nothing():
    assert [done.output for done in batch("in", save=False).run()] == [None, None]
    assert len(list(Path().rglob("*.*"))) == 2


def test_a_taken_output_is_refused_before_the_file_is_read():
    Path("in/a.xlsx").write_text("no workbook")
    with pytest.raises(KnnError, match="already exists"):
        outputs("in/a.xlsx", output=Path("in/b.xlsx"))


@pytest.mark.parametrize(
    "job", [{"in_place": True, "output": Path("x")}, {"save": False, "output": Path("x")}]
)
def test_flags_that_clash_are_refused(job):
    with pytest.raises(KnnError, match="do not go together"):
        batch("in", **job)


def test_known_rows_are_fitted_once_for_all_files(monkeypatch):
    fits, real = [], knn_excel.api.job.Predictor
    monkeypatch.setattr(knn_excel.api.job, "Predictor", lambda *a: fits.append(a) or real(*a))
    Path("new").mkdir()
    shop(history := Path("new/history.xlsx"), new=())
    texts = {"0": "Visits\n13\n", "1": "Visits,Clicks\n10,12\n", "2": "Clicks,Visits\n1,2\n9,9\n"}
    for name, text in texts.items():
        Path(f"new/{name}.csv").write_text(text)
    keywords = {"target": "Bought", "beside": True}
    done = list(batch("new", known=history, keywords=keywords, as_json=True).run())
    assert [each.error for each in done] == [""] * 3
    assert len(fits) == 2  # the first file lacks a column
    for each in done:
        alone = knn_excel.predict(history, "Bought", new=each.source, k=3)
        assert each.record["predictions"] == alone.as_json()["predictions"]
    assert [values(done[2].output)["2"][cell] for cell in ("C2", "C3")] == ["no", "yes"]


def test_settings_of_another_workbook_apply_to_every_file():
    model = knn_excel.predict("in/a.xlsx", metric="manhattan").save("model.xlsx")
    done = batch("in", settings_from=model, save=False, as_json=True).run()
    assert [each.record["settings"]["metric"] for each in done] == ["manhattan"] * 2


def test_other_verbs_work_in_a_batch_too():
    work = Batch(Job("similar", {}), ["in"])
    assert [done.output.name for done in work.run()] == ["a.knn.xlsx", "b.knn.xlsx"]
    assert "rows" in values(work.summary)["KNN Batch"]["D5"]


def test_progress_counts_files():
    seen = set()
    with watched_by(lambda stage, share: seen.add((stage, share))):
        outputs("in")
    assert seen == {("0 of 2 files done", 0), ("1 of 2 files done", 0.5)}


def test_a_process_that_dies_loses_only_its_own_task():
    tasks = ["0", "1", "__import__('os')._exit(1)", "3", "4"]
    assert list(in_processes(eval, tasks, 2, lambda task: "lost")) == [0, 1, "lost", 3, 4]


@pytest.mark.skipif(sys.platform == "win32", reason="uses Unix signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_stopping_leaves_each_output_whole_and_no_process(name):
    for number in range(200):
        shutil.copy("in/a.xlsx", f"in/{number}.xlsx")
    command = [sys.executable, "-m", "knn_excel", "predict", "in", "-o", "out", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, name))
        # The pipes close only when every worker has gone too.
        _, errors = process.communicate(timeout=60)
    saved = list(Path("out").iterdir())
    assert 0 < len(saved) < 200
    assert all(faults(path) == [] for path in saved)
    assert b"Traceback" not in errors
