import re
import zipfile
from io import BytesIO

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_excel.errors import KnnError
from knn_excel.xlsx.beside import Block, NewColumn, write_beside
from knn_excel.xlsx.graft import Graft
from knn_excel.xlsx.marks import marked_columns
from knn_excel.xlsx.package import Package
from knn_excel.xlsx.refs import Area, area_of, column_of
from tests.support import shared
from tests.support.books import HEADERS, grafted, repacked, shop, stored_cells
from tests.support.office import convert, edited, recalculated
from tests.support.validity import faults, parts, validator_errors

SHEET, TABLE = "xl/worksheets/sheet1.xml", "xl/tables/table1.xml"


def blocks(answers=("yes", "no"), area="A1:C9", sheet="Data", roles=("Prediction", "Confidence")):
    area = area_of(area)
    rows = range(area.bottom - len(answers), area.bottom)
    columns = {
        "Prediction": NewColumn("Prediction", rows, answers, width=16),
        "Confidence": NewColumn("Confidence", rows, [0.75] * len(rows), "0%", 16),
    }
    return [Block(sheet, area, area.top, [columns[role] for role in roles])]


def beside(host, output=None, *arguments, **keywords):
    output = grafted(host, output, blocks=blocks(*arguments, **keywords))
    assert faults(output, host) == [], host
    return output


def data(path):
    return openpyxl.load_workbook(path)["Data"]


def row(path, number):
    return [cell.value for cell in data(path)[number]]


def as_table(workbook, sheet, **options):
    columns = [{"header": header} for header in HEADERS]
    sheet.add_table(0, 0, 8 + bool(options), 2, {"columns": columns, "name": "Shop", **options})


def test_the_columns_stand_next_to_the_table_and_follow_its_formats():
    def styled(workbook, sheet):
        sheet.write("C1", "Bought", workbook.add_format({"bold": True, "bg_color": "navy"}))
        sheet.write("C2", "no", boxed := workbook.add_format({"border": 1}))
        sheet.write_blank("C8", None, boxed)
        sheet.set_column("B:H", 5)

    sheet = data(beside(shop(BytesIO(), more=styled)))
    assert [cell.value for cell in sheet[1]] == [*HEADERS, "KNN Prediction", "KNN Confidence"]
    assert [cell.value for cell in sheet[8]] == [10, 12, None, "yes", 0.75]
    assert (sheet["E1"].font.b, sheet["E1"].fill.fgColor.rgb) == (True, "FF000080")
    assert (sheet["E8"].number_format, sheet["E8"].border.top.style) == ("0%", "thin")
    assert (sheet["D2"].value, sheet["D2"].border.top.style) == (None, "thin")
    widths = {name: round(column.width) for name, column in sheet.column_dimensions.items()}
    assert widths == {"B": 6, "D": 16, "E": 16, "F": 6}


@pytest.mark.parametrize(
    ("cell", "first"), [("D5", "E"), ("E5", "G"), ("F5", "H"), ("G5", "D"), ("D20", "D")]
)
def test_the_columns_keep_clear_of_other_cells(cell, first):
    host = shop(BytesIO(), more=lambda _, sheet: sheet.write_formula(cell, '=""', None, ""))
    graft = Graft(Package(host.getvalue()), "predict")
    write_beside(graft, blocks())
    assert data(beside(host))[f"{first}1"].value == "KNN Prediction"
    assert any("will not move them" in note for note in graft.draft.notes) == (first in "GH")


def test_merged_and_hidden_columns_are_passed_over():
    def more(workbook, sheet):
        sheet.merge_range("D3:E4", "", workbook.add_format())
        sheet.set_column("F:F", options={"hidden": True})

    assert data(beside(shop(BytesIO(), more=more)))["G1"].value == "KNN Prediction"


def test_a_filter_takes_the_columns_in():
    output = beside(shop(BytesIO(), more=lambda _, sheet: sheet.autofilter("A1:C9")))
    assert data(output).auto_filter.ref == "A1:E9"
    names = Package(output.getvalue()).names
    assert [n.formula for n in names if (n.sheet, n.name[:5]) == ("Data", "_xlnm")] == [
        "Data!$A$1:$E$9"
    ]


def test_an_excel_table_takes_the_columns_in_once(tmp_path):
    host = shop(tmp_path / "a.xlsx", more=lambda *both: as_table(*both, total_row=True))
    second = beside(beside(host), tmp_path / "b.xlsx", ("no", "no"))
    table = data(second).tables["Shop"]
    assert (table.ref, table.autoFilter.ref) == ("A1:E10", "A1:E9")
    assert table.column_names == [*HEADERS, "KNN Prediction", "KNN Confidence"]
    assert validator_errors(second) == []


def test_a_table_that_a_query_fills_lists_the_columns_as_unbound(tmp_path):
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    fields = "".join(f'<queryTableField id="{n}" tableColumnId="{n}"/>' for n in (1, 2, 3))
    changes = {
        TABLE: lambda xml: xml.replace(' ref="A1:C9"', ' ref="A1:C9" tableType="queryTable"', 1),
        "xl/tables/_rels/table1.xml.rels": "<Relationships><Relationship Id='a' "
        f"Type='{office}/queryTable' Target='../q.xml'/></Relationships>",
        "xl/q.xml": '<queryTable><queryTableRefresh nextId="7"><queryTableFields count="3">'
        f"{fields}</queryTableFields></queryTableRefresh></queryTable>",
    }
    output = parts(beside(repacked(shop(BytesIO(), more=as_table), BytesIO(), changes)))
    assert b'nextId="9" unboundColumnsRight="2"><queryTableFields count="5">' in output["xl/q.xml"]
    assert b'<queryTableField id="8" dataBound="0" tableColumnId="5"/>' in output["xl/q.xml"]
    assert b'name="KNN Confidence" uniqueName="5" queryTableFieldId="8"' in output[TABLE]


def test_a_protected_sheet_is_refused():
    with pytest.raises(KnnError, match='"Data" is protected'):
        beside(shop(BytesIO(), more=lambda _, sheet: sheet.protect()))


def test_a_second_run_after_libreoffice_fills_the_same_columns(tmp_path):
    first = beside(shop(tmp_path / "shop.xlsx"), tmp_path / "first.xlsx")
    typed = {"Data": {"F8": "=D8", "A10": 5, "B10": 5}}
    (saved,) = convert([edited(first, tmp_path / "typed.xlsx", typed)], tmp_path / "saved")
    second = beside(saved, tmp_path / "second.xlsx", ("no", "no", "yes"), "A1:C10")
    (sheets,) = recalculated([second], tmp_path)
    assert [sheets["Data"].get(cell) for cell in ("F8", "D10", "G1")] == ["no", "yes", None]


def test_a_column_that_is_no_longer_written_is_emptied():
    plain = beside(beside(shop(BytesIO())), None, ("no",), roles=["Prediction"])
    assert [row(plain, n)[3:] for n in (1, 8, 9)] == [["KNN Prediction"], [None], ["no"]]
    in_table = beside(beside(shop(BytesIO(), more=as_table)), roles=["Prediction"])
    assert [row(in_table, n)[4] for n in (1, 8)] == ["KNN Confidence", None]


@pytest.mark.parametrize(
    "typed", [{"D1": "Last month"}, {"D3": "=A3"}, {"D3": "wrong?"}, {"D10": "ask again"}]
)
def test_a_column_that_the_user_took_over_is_not_written_again(typed, tmp_path):
    first = beside(shop(tmp_path / "shop.xlsx"), tmp_path / "first.xlsx")
    between = edited(first, tmp_path / "between.xlsx", {"Data": typed})
    second = data(beside(between, None, ("no", "no", "no"), "A1:C10"))
    assert {cell: second[cell].value for cell in typed} == typed
    assert (second["F1"].value, second["F8"].value) == ("KNN Prediction", "no")


def test_a_column_stays_ours_when_rows_are_copied_and_sorted(tmp_path):
    first = beside(shop(tmp_path / "shop.xlsx"), tmp_path / "first.xlsx")
    moved = {"D8": None, "D2": "yes", "D10": "no", "D11": "yes"}
    between = edited(first, tmp_path / "between.xlsx", {"Data": moved})
    second = data(beside(between, None, ("a",), "A1:C11"))
    assert [cell.value for cell in second["D"]] == ["KNN Prediction", *[None] * 9, "a"]


def test_a_table_without_headers_gets_none():
    block = [Block("Data", area_of("A2:C9"), None, blocks()[0].columns)]
    second = grafted(grafted(shop(BytesIO()), blocks=block), blocks=block)
    assert [row(second, n)[3:] for n in (1, 2, 8)] == [[None] * 2, [None] * 2, ["yes", 0.75]]


def test_no_other_cell_of_a_public_workbook_changes():
    for host in filter(zipfile.is_zipfile, shared("data/workbooks").glob("*.xls[xm]")):
        entry = next(s for s in Package(host.read_bytes()).sheets if s.kind == "worksheet")
        output = beside(host, area="A1:B5", sheet=entry.name)
        assert_only_our_cells_changed(host, output, entry.part)


def assert_only_our_cells_changed(host, output, part=SHEET):
    before, after = stored_cells(host, part), stored_cells(output, part)
    marks = marked_columns(Package(output.getvalue()))
    ours = {(n, column_of(m.letter) + 1) for m in marks for n in range(m.first_row, m.last_row + 1)}
    changed = {cell for cell in before | after if before.get(cell) != after.get(cell)}
    assert changed and changed <= ours
    assert not any(text for cell in changed for _, _, text in before.get(cell, ()))


DIALECTS = {
    "prefix": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "quotes": lambda xml: xml.replace('"', "'"),
    "order": lambda xml: re.sub(r'<c (r="\w+")( [^>]*?)(/?>)', r"<c\2\n\1\3", xml),
    "implied": lambda xml: re.sub(r'<c r="A\d+"', "<c", xml).replace('<row r="1"', "<row"),
    "spaced": lambda xml: re.sub("(</c>|</row>)", r"\1\n  ", xml),
    "comment": lambda xml: xml.replace("</c>", '</c><!-- <c r="Z9"/></row> -->'),
}
CELLS = st.dictionaries(
    st.tuples(st.integers(0, 9), st.integers(0, 8)), st.sampled_from([1, "a", "=1", None])
)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(CELLS, st.integers(0, 3), st.integers(1, 4), st.sampled_from(sorted(DIALECTS)))
def test_no_cell_is_overwritten_however_the_sheet_is_spelled(cells, top, right, dialect):
    with xlsxwriter.Workbook(host := BytesIO(), {"in_memory": True}) as workbook:
        sheet, boxed = workbook.add_worksheet("Data"), workbook.add_format({"border": 1})
        for place, value in ({(0, 0): 1} | cells).items():
            sheet.write(*place, value, boxed)
    host = repacked(host, BytesIO(), {SHEET: DIALECTS[dialect](parts(host)[SHEET].decode())})
    area = str(Area(top, 0, top + 5, right))
    first = beside(host, area=area)
    second = beside(first, None, ("a", "b"), area)
    assert_only_our_cells_changed(host, second)
    assert [*stored_cells(second)] == [*stored_cells(first)]
    letter = marked_columns(Package(second.getvalue()))[0].letter
    assert [cell.value for cell in data(second)[letter][top + 3 : top + 5]] == ["a", "b"]
