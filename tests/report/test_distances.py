"""LibreOffice recalculates KNN Distances from wrong values, and must find the model's numbers."""

import re
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import knn_excel
from knn_excel.model.verdicts import Verdicts, distances_from
from knn_excel.report import distances_sheet
from knn_excel.report.run import Run
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.graft import as_bytes
from knn_excel.xlsx.refs import letters
from tests.support import office, validity
from tests.templates.compare import differences

PICK, K, PREDICTION, MESSAGE, IN_THE_RUN = "C4", "C5", "C6", "D6", "C7"
ODD_LABELS = ["<12000", "a*", "ab", "1e3", "=x", ">0", "~?", 'say "no"']


def table(rows=40, new=4, labels=None, *, seed=1, mixed=False, levels=None):
    """Made-up rows. Few `levels` make ties; `mixed` adds categories, a date and blanks."""
    random, size = np.random.default_rng(seed), rows + new
    numbers = random.integers(0, levels, (size, 3)) if levels else random.normal(size=(size, 3))
    frame = pd.DataFrame(numbers * [0.1, 3, 50], columns=["a", "b", "c"])
    signal = frame.a * 10 + np.exp(frame.b / 4) + random.normal(size=size) / 3
    if mixed:
        frame["kind"] = random.choice(["x*", "xy", "<1", "z"], size)
        frame["flag"] = random.random(size) < 0.4
        frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(
            random.integers(0, 30, size), "D"
        )
        signal += 2 * (frame.kind == "z")
        frame.loc[[3, 9, rows + 1], ["b", "kind"]] = None
    if labels:
        signal = pd.qcut(signal.rank(method="first") ** 2, len(labels), labels=False).map(
            labels.__getitem__
        )
    frame["y"] = signal.astype(object).where(frame.index < rows, None)
    return frame


def with_blank_in_first_new_row(frame, column):
    frame.loc[frame.y.isna().idxmax(), column] = None
    return frame


def with_customers(frame):
    return frame.assign(customer=[None if row % 9 == 7 else f"c{row % 5}" for row in frame.index])


def with_dates_to_predict(frame):
    days = pd.to_timedelta(frame.y.astype(float).mul(30).round(), "D")
    return frame.assign(y=pd.Timestamp("2024-05-01") + days)


def rare_yes(frame):
    return frame.assign(y=frame.y.replace({"maybe": "no"}))


TWO, THREE = ["no", "yes"], ["maybe", "no", "yes"]
# At k = 2 the new rows are won by the nearer row, by the commoner class and by text order.
TIED_VOTES = pd.DataFrame(
    {
        "x": [0, 2, 10, 12, 20, 22, 40, 41, 0.5, 11, 21, 1.5],
        "y": ["b", "z", "a", "z", "b", "a", "z", "z", None, None, None, None],
    }
)
JOBS = {
    "textbook": (table(labels=TWO), {}),
    "tied votes": (TIED_VOTES, {"k": 2, "columns": "x"}),
    "tied places": (table(labels=THREE, levels=2), {"k": 4}),
    "tied prices": (table(levels=3), {"k": 5, "metric": "manhattan", "scale": "none"}),
    "odd labels": (table(64, labels=ODD_LABELS, levels=4), {"k": 6}),
    "number labels": (table(labels=[2, 10, 1], levels=3), {"k": 2}),
    "mixed": (with_blank_in_first_new_row(table(mixed=True), "a"), {"k": 3, "scale": "minmax"}),
    "chebyshev": (table(mixed=True), {"k": 3, "metric": "chebyshev", "scale": "robust"}),
    "minkowski": (table(mixed=True), {"k": 3, "p": 3.5, "weights": "a=2, c=0"}),
    "hamming": (table(labels=THREE, mixed=True, levels=3), {"k": 5, "metric": "hamming"}),
    "cosine": (table(levels=3), {"k": 4, "metric": "cosine", "vote": "inverse"}),
    "correlation": (table(levels=3), {"k": 4, "metric": "correlation"}),
    "scaled cosine": (
        with_blank_in_first_new_row(table(), "c"),
        {"k": 4, "metric": "cosine", "scale": "zscore"},
    ),
    "exact matches": (table(levels=2), {"k": 9, "vote": "inverse"}),
    "similarity": (table(labels=THREE), {"k": 7, "vote": "similarity"}),
    "median": (table(levels=3), {"k": 4, "average": "median"}),
    "kernel median": (table(), {"k": 6, "average": "median", "vote": "kernel"}),
    "balance": (rare_yes(table(labels=THREE)), {"k": 9, "balance": True}),
    "cutoff": (table(labels=THREE, new=8), {"k": 10, "positive": "yes", "cutoff": 0.2}),
    "within": (table(mixed=True), {"k": 12, "within": "kind"}),
    "before": (table(mixed=True), {"k": 3, "before": "day"}),
    "group": (with_customers(table(labels=TWO)), {"k": 3, "group": "customer"}),
    "held out": (pd.concat([table(20, new=0)] * 2, ignore_index=True), {"k": 3}),
    "dates": (with_dates_to_predict(table()), {"k": 3}),
    "tuned prices": (table(200, mixed=True), {}),
    "tuned labels": (table(200, labels=THREE, mixed=True), {"balance": True}),
    "tuned held out": (table(120, new=0), {}),
    "big": (table(2500, new=30, labels=THREE, levels=12), {"k": 5}),
    "big held out": (table(2100, new=0), {"k": 3, "vote": "inverse"}),
}


def book_of(runs, path, date_1904=False):
    """Write one workbook with a sheet for each run, since LibreOffice is slow to open files."""
    draft = Draft(date_1904=date_1904)
    for name, run in runs.items():
        with mock.patch.object(distances_sheet, "NAME", name):
            distances_sheet.write_distances(draft, run)
    path.write_bytes(as_bytes(draft))
    return path


def listed(cells, header, which=0):
    """Return {row number: cell} for a column of the labeled rows (0) or of the picks (1)."""
    top = sorted(int(place[1:]) for place, cell in cells.items() if cell == "Row")[which]
    letter = next(letters(at) for at in range(99) if cells.get(f"{letters(at)}{top}") == header)
    found = {}
    while isinstance(cells.get(f"A{(top := top + 1)}"), float):
        found[int(cells[f"A{top}"])] = cells.get(f"{letter}{top}")
    return found


@dataclass
class Trial:
    run: Run
    stored: dict
    again: dict
    changed: list  # the row picked, the k typed and the cells
    refused: list


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    runs = {name: knn_excel.predict(frame, "y", **more).run for name, (frame, more) in JOBS.items()}
    return runs, book_of(runs, tmp_path_factory.mktemp("distances") / "book.xlsx")


@pytest.fixture(scope="module")
def trials(book):
    runs, path = book
    stored = office.values(path)
    picks = {name: list(listed(stored[name], "Row", 1)) for name in runs}
    changes = [
        {name: {PICK: picks[name][pick], K: k} for name in runs}
        for pick, k in [(1, 2), (2, 8), (-1, 1)]
    ]
    names = list(runs)
    bad_ks, bad_picks = [0, 2.5, "five", None, 10**6, "=NA()"], [1, "*", None]
    bad = {name: {K: k} for name, k in zip(names, bad_ks, strict=False)}
    bad |= {name: {PICK: bad_picks[at % 3]} for at, name in enumerate(names[len(bad_ks) :])}
    again, refused, *changed = office.recalculated(
        [path, (path, bad), *((path, change) for change in changes)], path.parent
    )
    return {
        name: Trial(
            run,
            stored[name],
            again[name],
            [
                (*change[name].values(), cells[name])
                for change, cells in zip(changes, changed, strict=True)
            ],
            [bad[name], refused[name]],
        )
        for name, run in runs.items()
    }


@pytest.mark.parametrize("name", JOBS)
def test_the_formulas_give_every_stored_value(trials, name):
    trial = trials[name]
    assert differences(trial.stored, trial.again) == []
    assert differences({0: trial.again[PREDICTION]}, {0: trial.again[IN_THE_RUN]}) == []


@pytest.mark.parametrize("name", JOBS)
def test_another_row_and_k_give_the_models_distances_ranks_and_prediction(trials, name):
    run = trials[name].run
    outcome, numbers = run.outcome, run.table.known.numbers.tolist()
    for number, k, cells in trials[name].changed:
        at = np.flatnonzero(run.answers.numbers == number)
        case = outcome.cases[at]
        group = outcome.problem.units[outcome.labeled_rows[at]] if run.answers.held_out else None
        distances, ranks = distances_from(outcome.model, case, group)
        shown, ranked = listed(cells, "Distance"), listed(cells, "Rank")
        for row, distance, rank in zip(numbers, distances, ranks, strict=True):
            if row in shown or 0 < rank <= k:
                assert shown[row] == (pytest.approx(distance, abs=1e-12) if rank else None)
            if rank and (rank <= 25 or len(shown) == len(numbers)):
                assert ranked[row] == rank
        verdicts = Verdicts(1, outcome.problem.classes)
        verdicts.add(np.arange(1), outcome.model, k, case, case.groups if group is None else group)
        assert (
            differences({0: run.answers.labels(verdicts.values)[0]}, {0: cells[PREDICTION]}) == []
        )


@pytest.mark.parametrize("name", JOBS)
def test_a_bad_k_or_pick_gets_a_plain_message_and_no_error_cell(trials, name):
    typed, cells = trials[name].refused
    wanted = (
        r"k must be a whole number from 1 to [\d,]+\." if K in typed else "Pick one of the rows"
    )
    assert re.match(wanted, cells[MESSAGE])
    assert PREDICTION not in cells
    assert [place for place, cell in cells.items() if str(cell).startswith("#")] in ([], [K])


def test_the_cases_above_do_reach_tuning_and_ties(book):
    runs, _ = book
    recipes = [runs[name].outcome.model.recipe for name in ("tuned prices", "tuned labels")]
    assert recipes[0].adjust
    assert any(recipe.shape != "plain" for recipe in recipes)
    assert runs["tied votes"].outcome.predictions.tie.all()
    assert runs["tied votes"].answers.predicted == ["b", "z", "a", "z"]
    assert len(set(runs["tied prices"].outcome.predictions.neighbors.shares)) > 1


def test_the_sheets_are_valid(book):
    assert validity.faults(book[1]) == []
    assert validity.validator_errors(book[1]) == []


def test_a_big_table_says_that_only_its_nearest_rows_are_there(book):
    cells = office.values(book[1])["big"]
    rows = len(listed(cells, "Distance"))
    assert rows <= distances_sheet.MOST_ROWS_OF_A_BIG_TABLE
    assert any(f"of its 2,500 labeled rows only the {rows:,} " in str(c) for c in cells.values())
    assert "The rows to pick from: 20 of the 30" in cells.values()


def test_thousands_of_tied_rows_give_values_and_say_so(tmp_path):
    run = knn_excel.predict(table(20_000, labels=TWO, levels=2), "y", k=5).run
    path = book_of({"tied": run}, tmp_path / "tied.xlsx")
    cells = office.values(path)["tied"]
    assert cells["A2"].startswith("These are values")
    assert cells["A4"] == f"Prediction: {run.answers.predicted[0]}"
    assert set(listed(cells, "Distance").values()) == {0}
    assert not any(b"<f>" in part for part in validity.parts(path).values())


def test_a_header_that_looks_like_a_formula_stays_text(tmp_path):
    header = '=SORT(A1) "x"'
    run = knn_excel.predict(table().rename(columns={"y": header}), header, k=3).run
    [sheets] = office.recalculated([book_of({"odd": run}, tmp_path / "odd.xlsx")], tmp_path)
    assert header in sheets["odd"][MESSAGE]
    assert len(listed(sheets["odd"], header)) == 40


def test_dates_show_the_same_days_in_a_1904_workbook(book, tmp_path):
    runs = {name: book[0][name] for name in ("before", "dates")}
    early, usual = (
        office.values(book_of(runs, tmp_path / "1904.xlsx", True)),
        office.values(book[1]),
    )
    assert listed(early["before"], "day (before)") == listed(usual["before"], "day (before)")
    assert early["dates"][PREDICTION] == usual["dates"][PREDICTION]
