import json
import subprocess
import sys
from datetime import date, timedelta

import pytest

from tests.report.runs import NEW, SHOP, as_xlsx, customers, homes, predicted


def as_json(result):
    return json.loads(json.dumps(result.as_json(None), allow_nan=False))


def relabeled(no, yes):
    return [SHOP[0], *([*row[:-1], yes if row[-1] == "yes" else no] for row in SHOP[1:]), *NEW]


def test_a_prediction_names_its_row_and_its_neighbors_by_their_margin_numbers(tmp_path):
    first = as_json(predicted(tmp_path, SHOP + NEW, k=3, scale="none"))["predictions"][0]
    assert (first["row"], first["id"], first["prediction"]) == (10, "C9", "yes")
    assert first["class_shares"] == pytest.approx({"no": 0, "yes": 1})
    assert [(n["rank"], n["row"], n["id"], n["label"]) for n in first["neighbors"]] == [
        (1, 7, "C6", "yes"),
        (2, 8, "C7", "yes"),
        (3, 6, "C5", "yes"),
    ]
    assert [n["distance"] ** 2 for n in first["neighbors"]] == pytest.approx([1, 13, 17])


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (False, True), ("01", "02"), (0.5, 1.5)])
def test_a_label_keeps_its_type(tmp_path, no, yes):
    result = predicted(tmp_path, relabeled(no, yes), k=3)
    found = [row["prediction"] for row in as_json(result)["predictions"]]
    assert [(type(label), label) for label in found] == [(type(yes), yes), (type(no), no)]
    assert result.predictions["prediction"].tolist() == [yes, no]


def test_a_row_that_cannot_be_predicted_keeps_its_place_with_null_and_a_note(tmp_path):
    result = predicted(tmp_path, [*SHOP, NEW[0], ["C11", None, None, None], NEW[1]], k=3)
    rows = as_json(result)["predictions"]
    assert [row["prediction"] for row in rows] == ["yes", None, "no"]
    assert (rows[1]["confidence"], rows[1]["neighbors"], rows[1]["why"]) == (None, [], "")
    assert rows[1]["note"] == "not predicted; lacks Visits and Clicks"
    assert result.predictions["prediction"].isna().tolist() == [False, True, False]


def test_a_regression_has_a_range_and_adjusted_values_that_add_up_to_it(tmp_path):
    for row in as_json(predicted(tmp_path, homes()))["predictions"]:
        assert row["low"] < row["prediction"] < row["high"]
        total = sum(n["share"] * (n["label"] + n["adjustment"]) for n in row["neighbors"])
        assert total == pytest.approx(row["prediction"])


def test_a_predicted_date_is_a_date(tmp_path):
    rows = [["Size", "Done"], *([n * 1.5, date(2024, 1, 1) + timedelta(n)] for n in range(20))]
    result = predicted(tmp_path, [*rows, [15, None]], k=3)
    assert as_json(result)["predictions"][0]["prediction"] == "2024-01-11"
    assert "Done is predicted to be 2024-01-11" in result.answer(None)


def test_a_call_list_ranks_rows_but_leaves_the_predictions_in_order(tmp_path):
    record = as_json(predicted(tmp_path, customers(), positive="yes", top=3, tune="k"))
    rows = record["predictions"]
    assert [row["row"] for row in rows] == list(range(122, 130))
    ranked = sorted((row for row in rows if row["rank"]), key=lambda row: row["rank"])
    assert record["call_list"]["rows"] == [row["row"] for row in ranked]
    shares = sorted((row["class_shares"]["yes"] for row in rows), reverse=True)
    assert [row["class_shares"]["yes"] for row in ranked] == shares[:3]


def test_the_rows_found_per_class_add_up_to_the_accuracy(tmp_path):
    record = as_json(predicted(tmp_path, customers(), k=5))
    found = sum(label["found"] for label in record["classes"])
    assert found / 120 == pytest.approx(record["score"]["value"])
    assert sum(label["rows"] for label in record["classes"]) == 120


def test_the_frames_hold_what_the_json_holds(tmp_path):
    result = predicted(tmp_path, SHOP + NEW, k=3)
    record = as_json(result)
    assert result.predictions["why"].tolist() == [row["why"] for row in record["predictions"]]
    assert result.predictions["share_yes"].tolist() == pytest.approx([1, 0])
    assert result.neighbors["for_row"].tolist() == [10, 10, 10, 11, 11, 11]
    assert result.k_accuracy["value"].tolist() == [row["value"] for row in record["k_accuracy"]]
    assert result.columns["used"].tolist() == [False, True, True]


def test_the_answer_and_the_json_load_no_heavy_library(tmp_path):
    code = (
        "import sys, knn_excel; result = knn_excel.predict(sys.argv[1], k=3);"
        "result.answer(None); result.as_json(None); result.save();"
        "print(sorted({'pandas', 'openpyxl', 'scipy', 'sklearn'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", code, as_xlsx(tmp_path, SHOP + NEW)]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "[]\n"
