"""KNN Quality, KNN Map and KNN Compare, as saved."""

import re
from datetime import datetime, timedelta
from random import Random

import numpy as np
import pytest

from knn_excel.model import rivals
from knn_excel.model.regions import ACROSS, UP, Map
from knn_excel.report.map_sheet import LEFTS
from tests.report.runs import NEW, SHOP, all_text, customers, homes, predicted, saved
from tests.support.validity import faults, parts, validator_errors


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(rivals, "_TREES", 5)


def line_after(sheet, first_cell, after=""):
    rows = [row for row in sheet.iter_rows(values_only=True) if row[0] is not None]
    start = [row[0] for row in rows].index(after) if after else 0
    return next(row[1:] for row in rows[start:] if row[0] == first_cell)


def test_the_confusion_matrix_has_actual_labels_down_and_predicted_ones_across(tmp_path):
    result = predicted(tmp_path, customers(new=0), k=15)
    made, sheet = result.predictions, saved(result)["KNN Quality"]
    for actual in ("no", "yes"):
        counts = [sum((made.actual == actual) & (made.prediction == p)) for p in ("no", "yes")]
        assert list(line_after(sheet, actual)[:2]) == counts
    precision = (made.actual[made.prediction == "yes"] == "yes").mean()
    assert line_after(sheet, "yes", after="Each label")[2] == pytest.approx(precision)
    assert len(sheet._charts) == 2


def test_the_misses_on_the_sheet_are_those_of_the_held_out_predictions(tmp_path):
    result = predicted(tmp_path, homes(new=0), k=5)
    misses = result.predictions.prediction - result.predictions.actual
    sheet = saved(result)["KNN Quality"]
    assert line_after(sheet, "Average miss (MAE)")[0] == pytest.approx(misses.abs().mean())
    assert line_after(sheet, "R²")[:2] == pytest.approx(
        [1 - (result.score.value / result.score.baseline) ** 2, 0]
    )
    worst = misses.abs().idxmax()
    assert line_after(sheet, result.predictions.id[worst])[2] == pytest.approx(misses[worst])


def test_the_squares_are_colored_by_their_regions_with_high_values_at_the_top(tmp_path):
    result = predicted(tmp_path, customers(), k=9)
    seen, sheet = Map.of(result.run.outcome), saved(result)["KNN Map"]
    top = next(cell.row for cell in sheet["B"] if cell.value == "k = 1") + 1
    for left, region in zip(LEFTS, seen.regions, strict=True):
        squares = list(sheet.iter_rows(top, top + UP - 1, left + 1, left + ACROSS))[::-1]
        fills = np.array([[cell.fill.fgColor.rgb for cell in row] for row in squares])
        assert (
            len(set(zip(fills.ravel(), region.ravel(), strict=True))) == len(set(fills.flat)) == 2
        )
        marks = np.argwhere([[cell.value == "◆" for cell in row] for row in squares])
        assert marks.tolist() == np.transpose(seen.squares(seen.spot[None])).tolist()
    assert "simpler than the real model" not in all_text(sheet)


def test_a_map_of_some_of_the_columns_says_what_it_leaves_out(tmp_path):
    text = all_text(saved(predicted(tmp_path, homes(), k=5, within="District"))["KNN Map"])
    assert "Drawn by Area and" in text
    assert re.search(r"leave out \d other columns? and the neighbor rules", text)


def test_compare_is_written_on_request_and_its_verdict_is_on_the_summary(tmp_path):
    assert "KNN Compare" not in saved(predicted(tmp_path, homes(60), k=3)).sheetnames
    result = predicted(tmp_path, homes(60), k=3, compare=True)
    book, record = saved(result), result.as_json()["comparison"]
    for model in record["models"]:
        assert line_after(book["KNN Compare"], model["model"])[0] == pytest.approx(model["value"])
    assert line_after(book["KNN Compare"], "Area")[0] == pytest.approx(2000, rel=0.05)
    assert record["summary"] in all_text(book["KNN Summary"])


def table(headers, cells, rows=60):
    random = Random(1)
    made = [cells(random, at) for at in range(rows + 1)]
    return [headers, *made[:-1], [*made[-1][:-1], None]]


RISKY = ["=1+1", "=Data!A1", "Data!$A$1", "<b>&"]
ODD_TABLES = {
    "one class": [*SHOP[:5], *NEW],
    "two rows": [SHOP[0], SHOP[1], SHOP[-1], *NEW],
    "one column": table(["Size", "Price"], lambda r, at: [r.random(), r.random()]),
    "hundreds of classes": table(
        ["A", "B", "Kind"], lambda r, at: [r.random(), r.random(), f"kind {at % 150}"], 450
    ),
    "dates": table(
        ["Day", "Done"],
        lambda r, at: [datetime(2024, 1, 1) + timedelta(d * at + r.randint(0, 9)) for d in (2, 3)],
    ),
    "risky text": table(["=A", "B!C1", "=Y"], lambda r, at: r.choices(RISKY, k=3)),
}


@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_give_sound_sheets(tmp_path, name):
    result = predicted(tmp_path, ODD_TABLES[name], k=1, k_max=3, validate=2, compare=True)
    path = result.save()
    assert faults(path) == []
    assert "KNN Compare" in saved(result).sheetnames
    if name == "risky text":
        charts = b"".join(xml for part, xml in parts(path).items() if "charts/chart" in part)
        assert b"=1+1" in charts
        assert all(cells.startswith(b"'KNN ") for cells in re.findall(rb"<c:f>(.*?)<", charts))
        assert validator_errors(path, result.source) == []
