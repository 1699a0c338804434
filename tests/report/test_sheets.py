import re
from datetime import datetime

import openpyxl
import pytest

import knn_excel
from knn_excel.report import neighbors_sheet, predictions_sheet
from knn_excel.xlsx.refs import split_sheet
from tests.report.runs import (
    NEW,
    SHOP,
    all_text,
    as_xlsx,
    column,
    customers,
    homes,
    lines,
    predicted,
    saved,
)
from tests.support.validity import faults, parts, validator_errors


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    source = as_xlsx(tmp_path_factory.mktemp("homes"), homes(), formats={"F": '"$"#,##0'})
    result = knn_excel.predict(source)
    path = result.save()
    return result, path, openpyxl.load_workbook(path)


def followed(book, cell):
    sheet, place = split_sheet(cell.hyperlink.location)
    return book[sheet][place]


def row_starting(sheet, text):
    row = next(row for row in sheet if row[0].value == text)
    return [cell.value for cell in row if cell.value is not None]


def test_the_sheets_follow_the_users_own_and_open_on_the_summary(tuned):
    _, _, book = tuned
    assert book.sheetnames[:4] == ["Data", "KNN Summary", "KNN Predictions", "KNN Neighbors"]
    assert {"KNN k-Accuracy", "KNN Settings"} <= set(book.sheetnames)
    assert book.active.title == "KNN Summary"


def test_the_workbook_is_valid(tuned):
    result, path, _ = tuned
    assert faults(path, result.source) == validator_errors(path, result.source) == []


def test_the_summary_sets_the_score_beside_the_textbook_and_the_baseline(tuned):
    result, _, book = tuned
    outcome, summary = result.run.outcome, book["KNN Summary"]
    assert row_starting(summary, "These predictions")[1] == outcome.score.value
    assert (
        row_starting(summary, "Textbook kNN, with only k chosen")[1] == outcome.textbook_score.value
    )
    assert row_starting(summary, "Always answering the average")[1] == outcome.score.baseline


def test_the_summary_charts_the_weights_heaviest_first(tmp_path):
    book = saved(predicted(tmp_path, homes(), k=3, weights={"Area": 3}))
    (chart,) = book["KNN Summary"]._charts
    names = [point.v for point in chart.series[0].cat.strRef.strCache.pt]
    weights = [float(point.v) for point in chart.series[0].val.numRef.numCache.pt]
    assert (names[0], len(names)) == ("Area", 4)
    assert weights == sorted(weights, reverse=True)
    assert sum(weights) == pytest.approx(1)


def test_predictions_show_the_range_in_the_format_of_the_source(tuned):
    result, _, book = tuned
    sheet = book["KNN Predictions"]
    for header, name in [("Predicted Price", "prediction"), ("80% range from", "low")]:
        assert column(sheet, header) == pytest.approx(result.predictions[name].tolist())
        assert lines(sheet)[0][header].number_format == '"$"#,##0'
    assert column(sheet, "Area") == [row[2] for row in homes()[-4:]]


def test_each_rows_adjusted_neighbors_add_up_to_its_prediction(tuned):
    _, _, book = tuned
    table = [{name: c.value for name, c in line.items()} for line in lines(book["KNN Neighbors"])]
    own_lines = [line for line in table if line["Share of vote"] is None]
    assert len(own_lines) == 4
    for own in own_lines:
        neighbors = [n for n in table if n["For row"] == own["For row"] and n is not own]
        adjusted = [n["Price"] + n["Adjustment"] for n in neighbors]
        assert [n["Adjusted Price"] for n in neighbors] == pytest.approx(adjusted)
        total = sum(n["Share of vote"] * n["Adjusted Price"] for n in neighbors)
        assert total == pytest.approx(own["Adjusted Price"])


def test_k_accuracy_marks_the_best_k_and_the_root_and_has_a_chart_and_a_grid(tuned):
    result, _, book = tuned
    sheet, curve = book["KNN k-Accuracy"], result.run.outcome.curve
    marks = dict(zip(column(sheet, "k"), column(sheet, "Mark"), strict=True))
    assert "best" in marks[curve.best_k]
    assert "√n" in marks[curve.sqrt_k]
    assert column(sheet, "Held out")[: len(curve.ks)] == pytest.approx(curve.held_out.tolist())
    assert len(sheet._charts) == 1
    assert {"euclidean", "manhattan"} <= set(all_text(sheet).splitlines())


@pytest.mark.parametrize("name", ["My data", "Bob's", "고객 명단", "A1"])
def test_every_link_lands_on_its_row(tmp_path, name):
    book = saved(knn_excel.predict(as_xlsx(tmp_path, SHOP + NEW, name), k=3))
    for line in lines(book["KNN Predictions"]):
        assert followed(book, line["Row"]).value == line["ID"].value
        assert followed(book, line["Neighbors"]).value == line["Row"].value
    linked = [line for line in lines(book["KNN Neighbors"]) if line["Row"].value]
    assert len(linked) == 6
    assert all(followed(book, line["Row"]).value == line["ID"].value for line in linked)


def test_links_find_our_sheets_when_the_user_has_taken_their_names(tmp_path):
    book = saved(knn_excel.predict(as_xlsx(tmp_path, SHOP + NEW, "KNN Neighbors"), k=3))
    link = lines(book["KNN Predictions"])[0]["Neighbors"]
    assert followed(book, link).parent.title == "KNN Neighbors (2)"


def test_headers_labels_and_ids_that_look_like_formulas_stay_text(tmp_path):
    rows = [
        [f"=C{n}", *row[1:3], {"yes": "=1+1", "no": "@no"}.get(row[3])]
        for n, row in enumerate(SHOP[1:] + NEW)
    ]
    book = saved(predicted(tmp_path, [["ID", "+Visits", "{=1}", "=Bought"], *rows], k=3))
    assert column(book["KNN Predictions"], "Predicted =Bought") == ["=1+1", "@no"]
    for name in ("Summary", "Predictions", "Neighbors", "k-Accuracy", "Settings"):
        assert not [cell for row in book[f"KNN {name}"] for cell in row if cell.data_type == "f"]


def test_a_new_row_is_shown_as_the_user_had_it(tmp_path):
    rows = [
        [*row[:3], datetime(2024, 3, 1 + n), "01234", row[3]]
        for n, row in enumerate(SHOP[1:] + NEW)
    ]
    rows[-1][1] = None
    result = predicted(tmp_path, [[*SHOP[0][:3], "Seen", "Zip", "Bought"], *rows], k=3)
    last = lines(saved(result)["KNN Predictions"])[-1]
    assert [last[name].value for name in ("ID", "Visits", "Clicks", "Seen", "Zip")] == rows[-1][:5]
    assert "lacks Visits" in last["Flags"].value


def test_with_no_new_rows_each_label_stands_beside_its_held_out_prediction(tmp_path):
    rows = [*SHOP, ["C9", 13, 44, "no"]]
    sheet = saved(predicted(tmp_path, rows, k=3))["KNN Predictions"]
    assert column(sheet, "Actual Bought") == [row[-1] for row in rows[1:]]
    assert column(sheet, "Predicted Bought") == ["no"] * 4 + ["yes"] * 5
    assert column(sheet, "Result") == ["right"] * 8 + ["wrong"]


def test_a_call_list_without_new_rows_ranks_those_not_yet_positive(tmp_path):
    rows = customers(new=0)
    book = saved(predicted(tmp_path, rows, positive="yes", top=10, k=9))
    sheet = book["KNN Predictions"]
    assert column(sheet, "Rank") == list(range(1, 11))
    assert column(sheet, 'Share of "yes"') == sorted(column(sheet, 'Share of "yes"'), reverse=True)
    assert {rows[number - 1][-1] for number in column(sheet, "Row")} == {"no"}
    assert re.search(r"expect about [\d.]+ hits? in its top 10", all_text(book["KNN Summary"]))
    assert list(dict.fromkeys(column(book["KNN Neighbors"], "For row"))) == column(sheet, "Row")


def test_many_classes_get_a_runner_up_in_place_of_a_column_each(tmp_path):
    rows = [["Size", "Kind"], *([n * 1.5, f"kind {n // 3}"] for n in range(36)), [3.1, None]]
    (line,) = lines(saved(predicted(tmp_path, rows, k=3))["KNN Predictions"])
    assert (line["Predicted Kind"].value, line["Runner-up"].value) == ("kind 0", "kind 1")
    assert line["Its share"].value == pytest.approx(1 / 3)


def test_tied_neighbors_past_the_listing_are_counted(tmp_path):
    rows = [["Size", "Kind"], *([n % 2 * 5, "ab"[n % 3 == 0]] for n in range(200)), [1, None]]
    sheet = saved(predicted(tmp_path, rows, k=3))["KNN Neighbors"]
    assert column(sheet, "Not listed")[-1] == "77 more rows at this distance also voted"


def test_a_long_list_of_neighbors_keeps_the_nearest_few_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(neighbors_sheet, "MOST_LINES", 20)
    book = saved(predicted(tmp_path, customers(), k=5))
    sheet = book["KNN Neighbors"]
    assert column(sheet, "Rank") == [1, 2] * 8
    assert "only the nearest 2 neighbors of each row" in sheet["A2"].value
    last = lines(book["KNN Predictions"])[-1]
    assert followed(book, last["Neighbors"]).coordinate == "A19"


def test_predictions_that_overflow_a_sheet_go_on_to_another(tmp_path, monkeypatch):
    monkeypatch.setattr(predictions_sheet, "LISTING_ROWS", 5)
    book = saved(predicted(tmp_path, customers(), k=5))
    rows = column(book["KNN Predictions"], "Row") + column(book["KNN Predictions 2"], "Row")
    assert rows == list(range(122, 130))


def test_a_report_holds_three_sheets_of_values_and_no_more_of_the_table(tmp_path):
    result = predicted(tmp_path, SHOP + NEW, k=1, report_only=True)
    path = result.save()
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["KNN Summary", "KNN Predictions", "KNN Neighbors"]
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert all(followed(book, cell).value for cell in cells if cell.hyperlink)
    everything = b"".join(parts(path).values())
    assert b">C6<" in everything
    assert b">C8<" not in everything


def test_a_report_on_labeled_rows_does_not_copy_their_columns(tmp_path):
    book = saved(predicted(tmp_path, customers(new=0), k=3, report_only=True))
    visits = {row[1] for row in customers(new=0)[1:] if row[1] % 1}
    assert not visits & {cell.value for sheet in book for row in sheet for cell in row}


@pytest.mark.parametrize(
    "rows",
    [
        SHOP[:5] + NEW,
        [SHOP[0], SHOP[1], SHOP[5], *NEW],
        [*SHOP, ["C9", None, None, None]],
        SHOP[:3],
    ],
    ids=["one class", "two rows", "nothing predicted", "two rows and no new ones"],
)
def test_the_smallest_runs_still_give_a_sound_workbook(tmp_path, rows):
    result = predicted(tmp_path, rows)
    path = result.save()
    assert faults(path, result.source) == []
    summary = all_text(openpyxl.load_workbook(path)["KNN Summary"])
    assert not re.search(r"\bnan\b", summary + result.answer(None), re.IGNORECASE)
