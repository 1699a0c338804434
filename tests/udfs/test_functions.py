"""Every function through xlwings' real call path, beside the command line on the same cells."""

import json
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
import xlsxwriter

from knn_excel.addin.functions import ARGUMENTS, FAILED, FUNCTIONS, NO_ANSWER
from knn_excel.templates.examples import bag_shop
from knn_excel.xlsx.refs import area_of
from tests.support import shared
from tests.udfs import excel
from tests.udfs.excel import DIV0, NA, OMITTED, SHEET_ROWS, SPILL, Reference

HEADER = ["ID", "Area", "District", "Listed", "Rent", "Garden"]
KNOWN = 80
SETTINGS = [
    (OMITTED, OMITTED, "--tune k"),
    (5.0, OMITTED, "--k 5"),
    ("sqrt", "metric=manhattan; vote=inverse", "--k sqrt --metric manhattan --vote inverse"),
    (
        4.0,
        "scale=robust; weights=Area=2, Rent=0.5",
        "--k 4 --scale robust --weights Area=2,Rent=.5",
    ),
    (3.0, "within=District; ignore=Rent", "--k 3 --within District --ignore Rent"),
    (OMITTED, "tune=all", "--tune all"),
]


@pytest.fixture(scope="module")
def process():
    yardstick = str(shared("yardstick/fake_com.py").parent)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, excel.start, (yardstick,)) as pool:
        yield lambda *work: pool.submit(*work).result()


@pytest.fixture(scope="module")
def formula(process):
    """Lists are passed as references, as a formula passes its ranges."""
    return lambda function, *arguments: process(
        excel.call, function, *(Reference(a) if isinstance(a, list) else a for a in arguments)
    )


def homes(task):
    """Return new rows, labeled rows and labels with every kind of cell, each under its header."""
    random, rows, labels = Random(3), [], []
    for number in range(KNOWN + 6):
        area, garden = random.randint(30, 160), random.random() < 0.4
        listed = datetime(2024, 1, 1) + timedelta(days=random.randrange(300))
        rent = Decimal(random.randrange(40_000, 90_000)) / 100
        district = random.choice(["North", "South", "강남"])
        rows.append([f"H{number:03}", area, district, listed, rent, garden])
        price = round(area * 3 + 60 * garden + random.uniform(-50, 50), 2)
        labels.append([price if task == "regress" else "high" if price > 320 else "low"])
    rows[4][1], rows[9][4], rows[11][1], rows[KNOWN + 1][1] = None, NA, DIV0, None
    return [HEADER, *rows[KNOWN:]], [HEADER, *rows[:KNOWN]], [["Price"], *labels[:KNOWN]]


@pytest.fixture
def command_line(knn):
    def report(new, known, labels, flags):
        with xlsxwriter.Workbook("homes.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
            sheet = book.add_worksheet()
            table = [row + label for row, label in zip(known, labels, strict=True)] + new[1:]
            for r, row in enumerate(table):
                for c, cell in enumerate(row):
                    if error := {NA: "#N/A", DIV0: "#DIV/0!"}.get(cell):
                        sheet.write_formula(r, c, "=NA()", None, error)
                    else:
                        sheet.write(r, c, cell)
        result = knn("predict", "homes.xlsx", "--json", "--no-save", *flags.split())
        assert result.status == 0, result.err
        return json.loads(result.out)

    return report


def column(block, position=0):
    return [row[position] for row in block]


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize(("k", "options", "flags"), SETTINGS, ids=[s[2] for s in SETTINGS])
def test_the_functions_give_the_command_lines_answers(
    formula, command_line, task, k, options, flags
):
    new, known, labels = ranges = homes(task)
    report = command_line(*ranges, flags)
    rows = report["predictions"]
    found = column(formula("KNN_PREDICT", *ranges, k, options))
    assert found == pytest.approx([row["prediction"] for row in rows])

    header, *lines = formula("KNN_NEIGHBORS", *ranges, k, options)
    listed = [(n, each) for n, row in enumerate(rows, 1) for each in row["neighbors"]]
    assert column(lines) == column(listed)
    assert header[:6] == ["New row", "Rank", "Row", "Distance", "Label", "Share"]
    for position, name in list(enumerate(header))[1:]:
        assert column(lines, position) == pytest.approx([each[name.lower()] for _, each in listed])

    distances = formula("KNN_DISTANCE", new[:2], known, labels, k, options)
    assert len(distances) == KNOWN
    for each in rows[0]["neighbors"]:
        assert distances[each["row"] - 2] == pytest.approx([each["distance"], each["rank"]])

    if task == "classify":
        classes, *shares = formula("KNN_PROBA", *ranges, k, options)
        for row, line in zip(rows, shares, strict=True):
            assert dict(zip(classes, line, strict=True)) == pytest.approx(row["class_shares"])


@pytest.mark.parametrize(("task", "score"), [("classify", "accuracy"), ("regress", "RMSE")])
def test_the_k_table_and_the_best_k_are_the_command_lines(formula, command_line, task, score):
    _, known, labels = ranges = homes(task)
    report = command_line(*ranges, "--tune k --k-max 15 --metric manhattan")
    header, *lines = formula("KNN_ACCURACY", known, labels, 15.0, "metric=manhattan")
    assert header == ["k", score]
    assert column(lines) == [line["k"] for line in report["k_accuracy"]] == list(range(1, 16))
    assert column(lines, 1) == pytest.approx([line["value"] for line in report["k_accuracy"]])
    assert formula("KNN_BEST_K", known, labels, 15.0, "metric=manhattan") == report["settings"]["k"]


def test_one_new_row_gives_one_cell_with_or_without_headers(formula):
    new, known, labels = homes("regress")
    expected = column(formula("KNN_PREDICT", new, known, labels, 3.0))[0]
    reordered = [row[::-1] for row in new[:2]]
    assert formula("KNN_PREDICT", reordered, known, labels, 3.0) == pytest.approx(expected)
    assert formula("KNN_PREDICT", new[1:2], known, labels, 3.0) == pytest.approx(expected)
    assert formula("KNN_PREDICT", new[1:2], known[1:], labels[1:], 3.0) == pytest.approx(expected)


def test_typed_values_and_arrays_work_like_ranges(formula):
    known, labels = ((1.5,), (2.5,), (8.5,), (9.5,)), (("a",), ("a",), ("b",), ("b",))
    assert formula("KNN_PREDICT", 8.0, known, labels, 1.0) == "b"
    assert formula("KNN_PREDICT", [[2]], known, labels, [[1]], [[None]]) == "a"


@pytest.mark.parametrize("labels", [(True, False), (1.0, 0.0), ("=1+1", "#KNN"), ("예", "아니요")])
def test_a_label_keeps_its_type_and_its_text(formula, labels):
    known = [[1.5], [2.5], [8.5], [9.5]]
    found = column(
        formula("KNN_PREDICT", [[1], [9]], known, [[a] for a in labels for _ in "12"], 1)
    )
    assert [(type(a), a) for a in found] == [(type(a), a) for a in labels]


def test_a_date_is_predicted_as_a_date(formula):
    days = [[datetime(2024, 1, day)] for day in (1, 3, 20, 29)]
    found = formula("KNN_PREDICT", 2.0, [[1.5], [2.5], [8.5], [9.5]], days, 2.0, "task=regress")
    assert found.replace(tzinfo=None) == datetime(2024, 1, 2)


def test_rows_that_cannot_be_predicted_keep_their_places(formula):
    known, labels = [[1.5, 3], [2.5, 1], [8.5, 9], [9.5, 7]], [["a"], ["a"], ["b"], ["b"]]
    new = [[None, None], [1, 2], [NA, SPILL], ["", None], [9.5, NA], [None, None]]
    assert column(formula("KNN_PREDICT", new, known, labels, 1)) == [
        "",
        "a",
        NO_ANSWER,
        "",
        "b",
        "",
    ]
    shares = formula("KNN_PROBA", new, known, labels, 2, "positive=b")
    assert column(shares) == ["", 0, NO_ANSWER, "", 1, ""]
    assert column(formula("KNN_NEIGHBORS", new, known, labels, 1)) == ["New row", 2, 5]
    assert formula("KNN_PREDICT", [[None, None]], known, labels, 1) == ""


def test_rows_with_a_blank_label_are_skipped_and_keep_their_places(formula):
    known, labels = [[1.5], [2.0], [2.5], [9.5], [7.5]], [["a"], [None], ["a"], ["b"], [None]]
    assert formula("KNN_PREDICT", 2.0, known, labels, 1.0) == "a"
    assert formula("KNN_DISTANCE", 2.0, known, labels, 1.0, "scale=none") == [
        [0.5, 1],
        ["", ""],
        [0.5, 1],
        [7.5, 3],
        ["", ""],
    ]


def test_whole_columns_give_the_answers_of_their_filled_part(formula, process):
    new, known, labels = homes("regress")
    known += [new[1]]  # the rows end further down than the labels
    expected = formula("KNN_PREDICT", new, known, [*labels, [None]])
    whole = [Reference(rows, SHEET_ROWS // 16) for rows in (new, known, labels)]
    assert formula("KNN_PREDICT", *whole) == expected
    found, fetched = process(
        excel.call_on_a_sheet_in_use, "KNN_PREDICT", Reference(new), known, labels
    )
    assert found == expected
    assert fetched == [len(known) + 9, len(labels) + 9]


@pytest.mark.parametrize(
    ("function", "change", "named"),
    [
        ("KNN_PREDICT", {3: 500.0}, "500"),
        ("KNN_PREDICT", {3: 2.5}, "whole number"),
        ("KNN_PREDICT", {3: [[NA]]}, "#N/A"),
        ("KNN_PREDICT", {4: "metrc=cosine"}, '"metric"'),
        ("KNN_PREDICT", {4: "ignore=Aera"}, '"Area"'),
        ("KNN_PREDICT", {4: "new=C:/other.xlsx"}, "no use in a formula"),
        ("KNN_PREDICT", {0: [[1, 2]]}, "new_x"),
        ("KNN_PREDICT", {2: [[1], [2]]}, "known_y"),
        ("KNN_PREDICT", {1: [[None]], 2: [[None]]}, "known_"),
        ("KNN_PREDICT", {0: Reference([[1]], parts=2)}, "several parts"),
        ("KNN_PROBA", {}, "task=classify"),
        ("KNN_DISTANCE", {}, "one new row"),
    ],
)
def test_a_failure_is_one_short_sentence_that_names_the_cause(formula, function, change, named):
    arguments = dict(enumerate([*homes("regress"), OMITTED, OMITTED])) | change
    sentence = formula(function, *arguments.values())
    assert sentence.startswith(FAILED)
    assert named in sentence
    assert len(sentence) <= 255
    assert not re.search(r"\n| --[a-z]", sentence)


def test_the_check_says_what_was_read_and_chosen(formula):
    ranges = homes("classify")
    lines = column(formula("KNN_CHECK", *ranges))
    assert lines[0].startswith("OK")
    assert max(map(len, lines)) <= 255
    text = "\n".join(lines)
    best = formula("KNN_BEST_K", *ranges[1:])
    for fact in ("80 labeled rows", "6 new rows", f"k={best:g}", "Listed: date", "ID: left out"):
        assert fact in text


def test_the_check_gives_the_reason_for_a_failure_as_plain_text(formula):
    sentence = formula("KNN_CHECK", *homes("classify"), OMITTED, "metric=city")
    assert sentence.startswith("Problem: metric must be one of")


def test_the_stock_import_finds_each_function_with_its_help(process):
    vba, help = process(excel.stock_import)
    for function in FUNCTIONS.values():
        assert help[function.name] == [function.help, *map(ARGUMENTS.get, function.arguments)]
    assert set(help) == set(FUNCTIONS)
    assert "Function KNN_PREDICT(new_x, known_x, known_y, Optional k, Optional options)" in vba
    assert vba.count("Controls(1).Enabled) Then Exit Function") == len(FUNCTIONS)


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_each_documented_example_works_on_the_demo(formula, function):
    shop = bag_shop()
    sheet = [shop.headers, *shop.known, *shop.new]

    def argument(written):
        if ":" not in written:
            return json.loads(written)
        area = area_of(written)
        return [list(row[area.left : area.right]) for row in sheet[area.top : area.bottom]]

    found = str(formula(function.name, *map(argument, function.example.split(", "))))
    assert FAILED not in found
    assert "Problem" not in found


def test_similar_stands_beside_the_table_and_equals_the_command(formula, knn):
    _, rows, _ = homes("classify")
    rows = [[None if cell in (NA, DIV0, SPILL) else cell for cell in row] for row in rows]
    rows.insert(20, [None] * len(HEADER))
    with xlsxwriter.Workbook("rows.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    command = ["similar", "rows.xlsx", "--json", "--no-save", "--k", "3", "--within", "District"]

    each = formula("KNN_SIMILAR", rows, OMITTED, 3.0, "within=District")
    listed = json.loads(knn(*command).out)["rows"]
    assert (len(each), len(listed), each[0][0]) == (len(rows), KNOWN, "Unusualness")
    assert not any(each[20])
    for row in listed:
        unusualness, _, nearest, distance, names = each[row["row"] - 1]
        assert (unusualness, distance) == pytest.approx((row["unusualness"], row["distance"]))
        assert nearest == row["nearest_row"]
        assert names.startswith(row["neighbors"][0]["id"])

    like = formula("KNN_SIMILAR", rows, [[rows[4][0]], [9.0]], 3.0, "within=District")
    listed = json.loads(knn(*command, "--like", f"{rows[4][0]}, 9").out)["rows"]
    assert [(line[1], line[3], line[4]) for line in like[1:]] == [
        (row["row"], row["like_row"], row["id"]) for row in listed
    ]
    assert len(listed) == 3
    assert formula("KNN_SIMILAR", rows, "nobody").startswith(FAILED)


def test_a_stray_word_does_not_turn_the_first_new_row_into_a_header(formula):
    known, labels = [[1.5, 3], [2.5, 1], [8.5, 9], [9.5, 7]], [["a"], ["a"], ["b"], ["b"]]
    assert formula("KNN_PREDICT", [[1, "ask"], [9, 9]], known, labels, 1) == [["a"], ["b"]]


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_labels_that_have_slipped_by_a_row_are_refused(formula, task):
    new, known, labels = homes(task)
    sentence = formula("KNN_PREDICT", new, known, [*labels[1:], [None]], 1)
    assert "known_y" in sentence
