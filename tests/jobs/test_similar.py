import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import knn_excel
from knn_excel import KnnError
from tests.jobs.tables import RULES, homes, shuffled, with_blanks
from tests.support.validity import faults, validator_errors

NUMBERS = ["Area", "Rent", "Rooms"]


def brute_force(table, metric="euclidean"):
    scaled = (table[NUMBERS] - table[NUMBERS].mean()) / table[NUMBERS].std(ddof=0)
    return cdist(scaled, scaled, metric) + np.diag(np.full(len(table), np.inf))


def planted():
    table = homes(200)
    table.loc[10, "Rent"] *= 10
    table.loc[20, table.columns[1:]] = table.loc[21]
    table.loc[30] = table.loc[31]
    table.loc[30, "Area"] += 0.2
    return table


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("rule", [None, *RULES])
def test_neighbors_and_unusualness_equal_plain_filtering_and_brute_force(rule, metric):
    table = homes(90, seed=len(rule or ""))
    table = pd.concat([table, table[:12]], ignore_index=True)
    distances, given = brute_force(table, metric), {}
    if rule:
        column, allows = RULES[rule]
        values, given = table[column].to_numpy(), {rule: column}
        distances[~allows(values[:, None], values)] = np.inf
    result = knn_excel.similar(table, columns=NUMBERS, k=3, metric=metric, **given)
    found = result.neighbors.groupby("for_row")["row"].agg(set)
    nearest = pd.DataFrame(np.sort(distances)[:, :3]).replace(np.inf, np.nan)
    for row, last in nearest.max(axis=1).items():
        assert found.get(row + 2, set()) == set(
            np.flatnonzero(distances[row] <= last * (1 + 1e-9)) + 2
        )
    rows, reach = result.rows.sort_values("row"), nearest.mean(axis=1)
    assert list(rows["unusualness"]) == pytest.approx(list(reach / reach.median()), nan_ok=True)
    few = nearest.notna().sum(axis=1).between(1, 2)
    assert ["few neighbors" in flags for flags in rows["flags"]] == list(few)


def test_odd_rows_and_duplicates_come_first_with_their_reasons():
    rows = knn_excel.similar(planted()).rows[:6]
    assert list(rows["flags"]) == [
        ["unusual"],
        *[["duplicate"]] * 2,
        *[["near-duplicate", "repeated ID"]] * 2,
        [],
    ]
    why = rows.set_index("row")["why"]
    assert why[12] == "Far from its nearest rows, most of all in Rent."
    assert why[22] == "The same as H0021 (row 23) in every compared column."
    assert why[32] == "The same as H0031 (row 33) but for Area."


def test_a_row_that_differs_only_by_a_blank_is_no_exact_duplicate():
    table = homes(41)
    table.loc[0, "Rent"] = table["Rent"][2:].median()
    table.loc[1] = table.loc[0]
    table.loc[1, "Rent"] = np.nan
    row = knn_excel.similar(table).rows.set_index("row").loc[2]
    assert (row["distance"], row["flags"][0]) == (0, "near-duplicate")


def test_a_blank_row_is_neither_compared_nor_a_neighbor():
    table = homes(12)
    table.loc[5, table.columns[1:]] = np.nan
    result = knn_excel.similar(table, k=10)
    assert "not compared" in result.rows.iloc[-1]["flags"]
    assert 7 not in {*result.neighbors["row"], *result.neighbors["for_row"]}
    with pytest.raises(KnnError, match="row 7 is blank"):
        knn_excel.similar(table, like="H0005")


@pytest.mark.parametrize("columns", [1, 2, 8])
def test_chance_alone_flags_few_rows(columns):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, columns))).add_prefix("x")
    assert knn_excel.similar(noise).rows["flags"].map(bool).mean() < 0.02


def test_one_row_among_many_copies_is_unusual():
    table = pd.DataFrame({"A": [1.5] * 60 + [2.5] * 60 + [9], "B": ["x"] * 120 + ["y"]})
    rows = knn_excel.similar(table).rows
    assert (rows["row"][0], rows["flags"][0]) == (122, ["unusual"])
    assert list(rows["flags"][1:]) == [["duplicate"]] * 120


@pytest.mark.parametrize("like", [None, "H0003, H0050"])
def test_sorting_rows_and_moving_columns_changes_nothing(like):
    table = with_blanks(planted(), 0.03).assign(ID=homes(200)["ID"])
    first, second = (knn_excel.similar(t, like=like).rows for t in (table, shuffled(table)))
    same = ["rank", "id", "distance", "unusualness", "flags"]
    pd.testing.assert_frame_equal(first[same], second[same], check_exact=True)


def test_like_ranks_rows_by_their_distance_from_the_nearest_chosen_one():
    table = homes()
    distances = brute_force(table)[[3, 50]]
    distances[:, [3, 50]] = np.inf
    rows = knn_excel.similar(table, columns=NUMBERS, like="h0003; 52", top=12).rows
    nearest = distances.min(axis=0).argsort()[:12]
    assert list(rows["row"]) == list(nearest + 2)
    assert list(rows["distance"]) == pytest.approx(distances.min(axis=0)[nearest])
    assert list(rows["like_row"]) == list(np.array([5, 52])[distances.argmin(axis=0)[nearest]])
    everyone = knn_excel.similar(table, columns=NUMBERS).rows.set_index("row")
    assert list(rows["unusualness"]) == list(everyone["unusualness"][rows["row"]])


def test_a_number_is_an_id_where_ids_are_numbers():
    table = homes(30).assign(ID=range(10, 40))
    for like, row in ((12, 4), ("#12", 4), ("row 12", 12)):
        assert knn_excel.similar(table, like=like).as_json()["like"][0]["row"] == row
    with pytest.raises(KnnError, match='no row has "5" in column "ID"'):
        knn_excel.similar(table, like=5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"like": "H007"}, "Did you mean"),
        ({"like": "99"}, "rows are 2 to 21"),
        ({"k": 20}, "Use --k 19"),
        ({"metric": "cosine"}, "needs numbers"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(KnnError, match=message):
        knn_excel.similar(homes(20), **settings)


def test_rules_that_leave_nobody_give_a_note_and_sound_sheets(tmp_path):
    table = homes(20).assign(Day=7)
    for like, said in ((None, "no row may be a neighbor"), ("H0001", "No row may be a neighbor")):
        result = knn_excel.similar(table, before="Day", like=like)
        assert said in result.answer()
        assert json.dumps(result.as_json(), allow_nan=False)
        assert not faults(result.save(tmp_path / f"{like}.xlsx"))


def test_the_sheets_show_the_ranking_and_remember_the_settings(knn, tmp_path):
    planted().to_excel("homes.xlsx", index=False)
    record = json.loads(knn("similar", "homes.xlsx", "--top", "8", "--json").out)
    book = openpyxl.load_workbook(record["output"])
    assert book.sheetnames[1:] == [
        "KNN Similar Summary",
        "KNN Similar",
        "KNN Lookalikes",
        "KNN Settings",
    ]
    ranked = [line[1] for line in book["KNN Similar"].iter_rows(min_row=5, values_only=True)]
    assert ranked == [row["row"] for row in record["rows"]] and len(ranked) == 8
    lines = [line[2] for line in book["KNN Lookalikes"].iter_rows(min_row=5, values_only=True)]
    assert lines == [item["row"] for row in record["rows"] for item in (row, *row["neighbors"])]
    knn("similar", record["output"], "--like", "H0003", "-o", "like.xlsx")
    sheet = openpyxl.load_workbook("like.xlsx")["KNN Similar"]
    assert [cell.value for cell in sheet["A"][4:]] == ["chosen", *range(1, 9)]
    assert not faults(tmp_path / "like.xlsx")
    assert not validator_errors(tmp_path / record["output"], tmp_path / "homes.xlsx")


def test_a_prediction_keeps_its_sheets_and_its_settings(knn):
    homes(30).to_excel("homes.xlsx", index=False)
    knn(
        "predict", "homes.xlsx", "--target", "Rent", "--k", "4", "--vote", "inverse", "-o", "a.xlsx"
    )
    knn("similar", "a.xlsx", "--k", "2", "--top", "6", "-o", "b.xlsx")
    before, after = (openpyxl.load_workbook(name) for name in ("a.xlsx", "b.xlsx"))
    assert list(after["KNN Summary"].values) == list(before["KNN Summary"].values)
    again = json.loads(knn("predict", "b.xlsx", "--json", "--no-save").out)
    assert again["target"] == "Rent"
    assert (again["settings"]["k"], again["settings"]["vote"]) == (4, "inverse")
    other = knn("similar", "homes.xlsx", "--settings", "b.xlsx", "--json", "--no-save")
    assert json.loads(other.out)["settings"]["k"] == 2
