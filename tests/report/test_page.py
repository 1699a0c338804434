from datetime import date
from io import BytesIO

import numpy as np
import openpyxl
import pytest

from knn_excel.report import page as page_module
from knn_excel.report.charts import bars, new_chart
from knn_excel.report.page import Field, Page
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.graft import as_bytes
from tests.support.validity import parts


@pytest.fixture
def page():
    return Page(Draft(), "KNN Test")


def finished(page):
    page.finish()
    return openpyxl.load_workbook(BytesIO(as_bytes(page.draft))).active


def width_of(field):
    page = Page(Draft(), "KNN Test")
    page.table([field])
    return page.widths[0]


def test_korean_gets_twice_the_room_of_digits():
    assert width_of(Field("a", ["서울특별시강남구"])) >= width_of(Field("a", ["0" * 16]))


def test_a_long_text_cannot_make_its_column_endless():
    assert width_of(Field("a", ["word " * 500], widest=30)) == 30


@pytest.mark.parametrize("kind", [list, np.array])
def test_one_large_number_deep_in_a_column_still_fits(kind):
    numbers = [1.0] * 5_000
    numbers[2_347] = 123_456_789_012.0
    assert width_of(Field("a", kind(numbers), "$#,##0.00")) > len("$123,456,789,012.00")


def test_one_long_text_in_a_mostly_blank_column_still_fits():
    texts = [""] * 5_000
    texts[11], texts[3_333] = "tie", "0" * 20
    assert width_of(Field("a", texts)) > 20


def test_a_date_gets_the_room_that_its_format_needs():
    field = Field("a", [date(2024, 9, 25)], "dddd, mmmm d, yyyy")
    assert width_of(field) > len("Wednesday, September 25, 2024")


def test_a_paragraph_is_as_tall_as_its_lines(page):
    page.text("Short.")
    page.text("0000 " * 100)
    heights = finished(page).row_dimensions
    assert (heights[1].height or 15) == 15
    assert 5 * 15 <= heights[2].height <= 6 * 15


@pytest.mark.parametrize("text", ["=1+1", "+1", "-a", "@SUM(A1)", "{=1}", "https://example.com"])
def test_text_stays_text_wherever_it_is_put(page, text):
    page.title(text, text)
    page.heading(text)
    page.table([Field(text, [text]), Field(text, [text], span=2)])
    cells = [cell for row in finished(page) for cell in row if cell.value is not None]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [
        (text, "s", None)
    ] * 7


def test_a_listing_has_a_frozen_header_and_filters_and_repeats_the_header_in_print(page):
    page.title("Title")
    page.table([Field("a", [1, 2]), Field("b", [3, 4])], frozen=1, filters=True)
    sheet = finished(page)
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B5", "A4:B6")
    assert sheet.print_title_rows == "$4:$4"


def test_cells_past_excels_limit_for_links_do_not_look_like_links(page, monkeypatch):
    monkeypatch.setattr(page_module, "MOST_LINKS", 3)
    page = Page(Draft(), "KNN Test")
    page.table([Field(name, [1, 2], links=["A1", "A2"]) for name in "ab"])
    cells = [cell for column in finished(page).iter_cols(min_row=2) for cell in column]
    assert [bool(cell.hyperlink) for cell in cells] == [True, True, True, False]
    assert [bool(cell.font.underline) for cell in cells] == [True, True, True, False]


def test_a_chart_title_that_looks_like_an_address_is_not_one(page):
    body = page.table([Field("a", [1, 2])])
    chart = new_chart(page.draft, "column", "Sales!Q1", {"name": "=Sales!Q2"})
    chart.add_series({"values": page.cells(body, 0), **bars("#000000")})
    page.chart(chart)
    page.finish()
    saved = parts(BytesIO(as_bytes(page.draft)))
    xml = next(data for name, data in saved.items() if name.startswith("xl/charts/"))
    assert xml.count(b"<c:f>") == 1
