"""DataFrames, worksheets, ranges and other files read as a workbook's table does."""

import csv
import pickle
from datetime import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from knn_excel import KnnError
from knn_excel.settings import Settings
from knn_excel.table.ranges import table_from_ranges
from knn_excel.table.read import read_table, tables_in, with_new_rows
from tests.support import shared
from tests.table.sheets import (
    CLEAN,
    HEADER,
    LABELS,
    NEW,
    ROWS,
    TABLE,
    WHOLE,
    book,
    column,
    essence,
    grid,
    read,
    saved,
    used,
)

KNOWN_X = [row[:2] for row in TABLE]
KNOWN_Y = [row[2:] for row in TABLE]
ID_COLUMNS = {
    "bike_sharing": {"instant"},
    "breast_cancer": {"id"},
    "glass": {"Id"},
    "hitters": {"A"},
    "hr_attrition": {"EmployeeNumber"},
    "penguins": {"Sample Number", "Individual ID"},
    "telco_churn": {"customerID"},
    "toyota_corolla": {"Id"},
    "universal_bank": {"ID"},
}


def test_public_tables_lose_their_id_columns_and_no_row():
    with shared("data/tables/INDEX.tsv").open(encoding="utf-8") as index:
        entries = list(csv.DictReader(index, delimiter="\t"))
    for entry in entries:
        table = read(shared(f"data/tables/{entry['name']}.csv"), target=entry["target"])
        assert len(table.known) + len(table.new) == int(entry["rows"])
        assert table.task == entry["task"]
        left_out = {c.name for c in table.columns if c.kind in ("id", "helper")}
        assert left_out == ID_COLUMNS.get(entry["name"], set())


@pytest.mark.parametrize("target", [None, "B"])
def test_public_workbooks_give_a_table_or_a_reason(target):
    outcomes = []
    for path in sorted(shared("data/workbooks").glob("*.[xo]*")):
        try:
            outcomes.append(len(read(path, target=target).known) > 0)
        except KnnError as error:
            outcomes.append("\n" not in str(error))
    assert len(outcomes) > 50
    assert all(outcomes)


def test_a_dataframe_stands_at_a1():
    table = read(pd.DataFrame(WHOLE[1:], columns=HEADER, index=range(50, 63)))
    assert (essence(table), table.new.numbers.tolist()) == (CLEAN, [14])


@pytest.mark.parametrize("labels", [["1", "10"], [" >50K", " <=50K"], [3, 7], [False, True]])
def test_a_dataframes_labels_come_back_as_they_went_in(labels):
    frame = pd.DataFrame({"x": [1.5, 2, 4, 9], "y": labels * 2})
    assert set(map(repr, read(frame, target="y").target.categories)) == set(map(repr, labels))


def test_every_pandas_type_is_read():
    frame = pd.DataFrame(
        {
            "whole": pd.array([5, None, 9, 5], dtype="Int64"),
            "when": pd.to_datetime(["2024-01-31", None, "2024-02-02", "2024-02-09"], utc=True),
            "flag": pd.array([True, None, False, True], dtype="boolean"),
            "kind": pd.Categorical(["b", "a", None, "a"]),
            "far": [1, np.inf, 7, 4],
            "id": [2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3],
            "y": list("abab"),
        }
    )
    table = read(frame, target="y")
    np.testing.assert_array_equal(
        [found.values for found in table.used],
        [
            [5, np.nan, 9, 5],
            [45322, np.nan, 45324, 45331],
            [1, np.nan, 0, 1],
            [1, 0, np.nan, 0],
            [1, np.nan, 7, 4],
        ],
    )


def test_an_openpyxl_worksheet_is_searched_like_a_sheet(tmp_path):
    path = saved(tmp_path / "a.xlsx", grid(A1="Title", B3=WHOLE))
    assert essence(read(openpyxl.load_workbook(path).active)) == CLEAN


@pytest.mark.parametrize("text", ["spend,AGE\n415,41\n", "41,415\n", "Week 3\n\nAge;Spend\n41;415"])
def test_new_rows_may_be_in_another_file(tmp_path, text):
    (new := tmp_path / "new.csv").write_text(text)
    assert essence(read_table(book(TABLE), Settings(target="Bought"), new)) == CLEAN
    known = pickle.loads(pickle.dumps(read(TABLE, target="Bought")))
    assert essence(with_new_rows(known, new)) == CLEAN


def test_other_new_rows_get_back_a_column_that_earlier_ones_lacked():
    first = read_table(book(TABLE), Settings(target="Bought"), pd.DataFrame({"Age": [3]}))
    assert used(first) == ["Age"]
    assert essence(with_new_rows(first, pd.DataFrame([NEW], columns=HEADER[:2]))) == CLEAN


def test_candidate_tables_are_listed_likeliest_first():
    tables = tables_in(book([HEADER[:2], NEW], TABLE), Settings())
    assert [(rows.sheet, rows.range) for rows in tables] == [
        ("Sheet2", "A1:C13"),
        ("Sheet1", "A1:B2"),
    ]


@pytest.mark.parametrize(
    ("new_x", "known_x", "known_y"),
    [
        ([NEW], KNOWN_X[1:], KNOWN_Y[1:]),
        ([NEW], KNOWN_X, KNOWN_Y),
        ([NEW], KNOWN_X, KNOWN_Y[1:]),
        ([NEW], KNOWN_X[1:], [LABELS]),
        ([["spend", "AGE", "Note"], [415, 41, "x"]], KNOWN_X, KNOWN_Y),
        ([HEADER[:2], NEW], KNOWN_X[1:], KNOWN_Y[1:]),
        ([[41], [415]], KNOWN_X, KNOWN_Y),
        ([["41", Decimal("415.00")]], KNOWN_X, KNOWN_Y),
        ([NEW], [[None, None], *KNOWN_X, [7, 7], [None, None]], [[None], *KNOWN_Y, [None], [None]]),
    ],
)
def test_ranges_may_have_headers_or_not(new_x, known_x, known_y):
    assert essence(table_from_ranges(new_x, known_x, known_y, Settings())) == CLEAN


def test_every_row_of_new_x_keeps_its_place():
    new_x = [HEADER[:2], NEW, [None, None], ["#N/A", 5], [-2146826243, 6]]
    table = table_from_ranges(new_x, KNOWN_X, KNOWN_Y, Settings())
    assert table.new.numbers.tolist() == [2, 3, 4, 5]
    np.testing.assert_array_equal(column(table, "Age").new_values, [41, np.nan, np.nan, np.nan])


def test_ranges_hold_text_dates_and_booleans():
    known_x = [[datetime(2024, 1, 1 + n), n % 2 == 0, "NS"[n % 3 == 0]] for n in range(len(ROWS))]
    table = table_from_ranges(
        [[datetime(2024, 1, 31), True, "s"]], known_x, KNOWN_Y[1:], Settings()
    )
    assert [found.new_values.tolist() for found in table.used] == [[45322], [1], [1]]


@pytest.mark.parametrize(
    ("new_x", "known_y", "message"),
    [
        ([[1, 2, 3]], KNOWN_Y, "new_x has 3 columns, but known_x has 2"),
        ([NEW], KNOWN_Y[:9], "known_x has 13 rows, but known_y has 9"),
        ([NEW], [*KNOWN_Y[1:], [None]], "one row off"),
        ([["Years", "Money"], NEW], KNOWN_Y, "not those of known_x"),
        ([NEW], KNOWN_X, "known_y must be one column"),
        ([NEW], [[None]] * 13, "no labels"),
    ],
)
def test_ranges_that_do_not_fit_say_how(new_x, known_y, message):
    with pytest.raises(KnnError, match=message):
        table_from_ranges(new_x, KNOWN_X, known_y, Settings())
