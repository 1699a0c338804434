from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from knn_excel.xlsx.draft import Cells, Draft
from knn_excel.xlsx.draft_sheet import MOST_LINKS, ROWS_AT_ONCE
from knn_excel.xlsx.graft import as_bytes
from tests.support.books import sample_sheets
from tests.support.validity import faults, parts


def saved(draft):
    stream = BytesIO(as_bytes(draft))
    assert faults(stream) == []
    return stream


def column_read_back(values, **options):
    draft = Draft(**options)
    draft.add_sheet("KNN X").write_columns(0, 0, [Cells(range(len(values))), Cells(values)])
    rows = (
        CalamineWorkbook.from_filelike(BytesIO(as_bytes(draft)))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    return [row[1] if row[1:] and row[1] != "" else None for row in rows]


def test_a_sheet_gets_another_name_when_the_user_has_that_one():
    draft = Draft(["knn summary", "KNN Summary (2)"])
    assert draft.name_for("KNN Summary") == "KNN Summary (3)"
    assert draft.add_sheet("KNN Summary").name == "KNN Summary (3)"


@pytest.mark.parametrize(
    "text", ["=1+1", "{=A1}", "+49", "@a", "007", "1e3", "http://a.example", "<r>x</r>", "#N/A"]
)
def test_text_stays_text(text):
    draft = Draft()
    sheet = draft.add_sheet("KNN X")
    sheet.write(0, 0, text)
    sheet.write_columns(0, 1, [Cells([text])])
    cells = openpyxl.load_workbook(saved(draft)).active[1]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [(text, "s", None)] * 2


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.none()
        | st.booleans()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.integers(-(10**14), 10**14)
        | st.text(st.characters(codec="utf-8", max_codepoint=0xFFFD), min_size=1)
        | st.sampled_from(["_x0041_", " a ", "a\r\nb", "😀"])
        | st.dates(date(1900, 3, 1)),
        min_size=1,
    )
)
def test_mixed_cells_come_back_as_they_went_in(values):
    read = column_read_back(values)
    assert read == values
    assert [type(value) is bool for value in read] == [type(value) is bool for value in values]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array([1.5, np.nan, np.inf]), [1.5, None, None]),
        ([1, float("nan"), -float("inf")], [1, None, None]),
        ([np.int64(3), np.bool_(True), Decimal("1.5")], [3, True, 1.5]),
        ([12345678901234567, 1], ["12345678901234567", 1]),
        (np.array(["2024-02-29", "NaT"], "M8[ns]"), [date(2024, 2, 29), None]),
        ([date(1850, 1, 2)], ["1850-01-02"]),
        ([datetime(2024, 1, 2, 6, tzinfo=UTC)], [datetime(2024, 1, 2, 6)]),
        ([time(6), timedelta(hours=30)], [time(6), timedelta(hours=30)]),
        (["a", None, "", "매출"], ["a", None, None, "매출"]),
        (["a", "b "], ["a", "b "]),
        (["a" * 40_000], ["a" * 32_767]),
    ],
)
def test_values_that_a_cell_cannot_hold_as_they_are(values, expected):
    assert column_read_back(values) == expected


def test_dates_follow_the_date_system():
    assert column_read_back([date(2024, 5, 6)], date_1904=True) == [date(2024, 5, 6)]


def test_columns_single_cells_and_formats_share_rows():
    draft, rows = Draft(), ROWS_AT_ONCE + 5
    sheet, bold = draft.add_sheet("KNN X"), draft.format(bold=True)
    sheet.write_columns(1, 2, [Cells([7, 8], formulas="=A{row}+7")])
    sheet.write_columns(1, 0, [Cells(np.arange(rows), marked={rows - 2: bold})])
    sheet.write(2, 1, "between")
    sheet.write(3, 0, "single")
    sheet.set_row(4, 30)
    read = openpyxl.load_workbook(saved(draft)).active
    assert [cell.value for cell in read[3]] == [1, "between", "=A3+7"]
    assert [cell.value for cell in read["A"]] == [None, 0, 1, "single", *range(3, rows)]
    assert [cell.row for cell in read["A"] if cell.font.b] == [rows]
    assert read.row_dimensions[5].height == 30


def test_links_stop_at_the_limit_of_a_sheet():
    draft, rows = Draft(), MOST_LINKS + 10
    sheet = draft.add_sheet("KNN X")
    sheet.write_url(0, 1, "internal:'KNN X'!A1")
    sheet.write_columns(0, 0, [Cells(np.arange(rows), links=["'a \"&'!A7"] * rows)])
    xml = parts(BytesIO(as_bytes(draft)))["xl/worksheets/sheet1.xml"]
    assert xml.count(b"<hyperlink ") == MOST_LINKS
    assert b"""<hyperlink ref="A1" location="'a &quot;&amp;'!A7"/>""" in xml


def test_a_chart_holds_its_data_and_spells_out_its_defaults():
    draft = Draft()
    sheet, chart = draft.add_sheet("KNN X"), draft.add_chart({"type": "line"})
    sheet.write_columns(0, 0, [Cells(np.array([1.5, 2.5]))])
    chart.add_series({"values": ["KNN X", 0, 0, 1, 0], "name": "a\x01"})
    sheet.insert_chart("C1", chart)
    root = ElementTree.fromstring(parts(saved(draft))["xl/charts/chart1.xml"])
    assert [node.text for node in root.findall(".//{*}numCache//{*}v")] == ["1.5", "2.5"]
    for tag in ("roundedCorners", "varyColors", "smooth", "delete", "overlay"):
        assert {node.get("val") for node in root.findall(f".//{{*}}{tag}")} == {"0"}
    assert root.find(".//{*}dispBlanksAs").get("val") == "gap"


def test_the_same_draft_gives_the_same_file():
    sample_sheets(first := Draft())
    sample_sheets(second := Draft())
    assert as_bytes(first) == as_bytes(second)
