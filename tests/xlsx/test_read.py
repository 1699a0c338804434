"""Files give their cells, or a reason that names the way out."""

import zipfile
from datetime import date

import openpyxl
import pytest

from knn_excel import KnnError
from knn_excel.xlsx import limits
from knn_excel.xlsx.read import open_book
from knn_excel.xlsx.refs import Area, area_of, column_of, letters, quoted, split_sheet
from knn_excel.xlsx.strip import UNCALCULATED, strips_of
from tests.support import shared
from tests.table.sheets import CLEAN, WHOLE, column, essence, grid, read, said, saved, widened

SHEET = "xl/worksheets/sheet1.xml"


def cells(content, name="a.csv", **options):
    book = open_book(name, content=content, **options)
    return list(book.sheet(book.names[0]).rows())


def rewritten(path, part, change):
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, data in parts.items():
            package.writestr(name, change(data) if name == part else data)
    return path


def test_references_go_both_ways():
    assert all(column_of(letters(at)) == at for at in range(16_384))
    assert area_of("$F$90:b4") == Area(3, 1, 90, 6)
    assert [area_of(text) for text in ("Data", "A", "A1:B", "XFE1", "A0")] == [None] * 5
    for name in ("Data", "Q1", "it's 고객", "a!b"):
        assert split_sheet(f"{quoted(name)}!A1") == (name, "A1")
    assert quoted("Q1") == "'Q1'"


def test_a_strip_gives_back_its_cells():
    given = [1.0, True, "a", None, date(2024, 1, 1), 2**60, "a", 0.0, False] * 700
    assert list(strips_of([cell] for cell in given)[0]) == given
    assert strips_of([[1], [2, " "], [3, True]])[1][:] == [None, None, True]


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n1.5,x y\n",
        b'a;b\r1,5;"x y"',
        b"a\tb\r\n1.5\tx y\r\n",
        b"sep=|\na|b\n1.5|x y\n",
        b'\xef\xbb\xbf"a", "b"\n1.5, x y\0\n',
        "a\tb\r\n1,5\tx y\r\n".encode("utf-16"),
    ],
)
def test_any_usual_text_table_is_read(content):
    assert cells(content) == [["a", "b"], [1.5, "x y"]]


@pytest.mark.parametrize(
    ("encoding", "header", "label"),
    [
        ("cp949", "방문 횟수,구매 여부", "구매함"),
        ("cp932", "年齢,購入", "はい"),
        ("cp1252", "Größe,Käufer", "gekauft für zu Hause"),
        ("cp1251", "Возраст,Покупка", "купил"),
    ],
)
def test_an_older_encoding_is_detected_and_named(encoding, header, label):
    content = (header + "".join(f"\n{n},{label}" for n in range(12))).encode(encoding)
    assert cells(content)[:2] == [header.split(","), [0, label]]
    assert "--encoding" in open_book("a.csv", content=content).notes[0]


def test_one_accent_at_the_end_of_a_long_file_is_read():
    assert cells(("a,b\n" + "1.5,shop\n" * 40_000 + "2,Café\n").encode())[-1] == [2, "Café"]


def test_a_named_encoding_is_obeyed():
    assert cells("é,ü".encode("cp437"), encoding="cp437") == [["é", "ü"]]
    with pytest.raises(KnnError, match="--encoding"):
        cells(b"\xe9,b", encoding="utf-8")


def test_text_that_a_number_would_spoil_stays_text():
    content = b"zip,card,label\n02134,12345678901234567,1e3\n00501,12345678901234568,a*\n"
    assert cells(content)[1] == ["02134", "12345678901234567", "1e3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,z,y\n1,2,a\n3,"4,b\n5,6,a\n7,8,b\n', "Line 3.*quotation mark"),
        ("x,z,y\n1,2,a\n3,4,500,b\n5,6,a\n7,8,\n", "row 3 has more cells"),
        ("x;y\n1.200;a\n3.400;b\n2.100;\n", "A2.*--decimal"),
    ],
)
def test_a_text_table_that_reads_two_ways_is_refused(text, message):
    with pytest.raises(KnnError, match=message):
        read(open_book("a.csv", content=text.encode()), target="y")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b" \n", "is empty"),
        ("a.xlsx", b"hello", "damaged"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.xls", b"<html><table>", "web page"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a workbook"),
    ],
)
def test_what_is_no_table_says_so(name, content, message):
    with pytest.raises(KnnError, match=message):
        cells(content, name)


def test_a_missing_file_suggests_the_nearest(tmp_path):
    saved(tmp_path / "shop.xlsx", WHOLE)
    with pytest.raises(KnnError, match=r'Did you mean "shop\.xlsx"'):
        open_book(tmp_path / "shpo.xlsx")


def test_a_password_is_named():
    with pytest.raises(KnnError, match="password"):
        open_book(shared("data/workbooks/poi_protected_passtika.xlsx"))


def test_older_formats_and_the_other_date_system_give_the_same_cells():
    def rows(name):
        return cells(shared(f"data/workbooks/{name}").read_bytes(), name)

    assert rows("rx_deaths.xls")[4:15] == rows("rx_deaths.xlsx")[4:15]
    assert rows("cal_issues.xlsb")[:5] == rows("cal_issues.ods")[:5]
    assert rows("cal_date_1904.xlsx")[0][0] == rows("cal_date.ods")[0][0] == date(2021, 1, 1)


def test_a_formula_that_was_never_calculated_is_named(tmp_path):
    rows = grid(A1=WHOLE, B4="=A4*3")
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "empty.xlsx")
    for path in (tmp_path / "empty.xlsx", saved(tmp_path / "zero.xlsx", rows)):
        with pytest.raises(KnnError, match=r"never calculated: \w+!B4"):
            read(path)


def test_calculated_zeros_and_empty_text_are_not_taken_for_that(tmp_path):
    path = saved(tmp_path / "a.xlsx", [[("=0", 0), ("=1", 1), ('=""', "x"), ("=1/0", "#DIV/0!")]])
    rewritten(path, SHEET, lambda xml: xml.replace(b"<v>x</v>", b"<v></v>"))
    assert cells(path.read_bytes()) == [[0, 1, None, "#DIV/0!"]]


def test_helper_formulas_need_no_results(tmp_path):
    formulas = [f"=SQRT((A{n}-$A$14)^2+(B{n}-$B$14)^2)" for n in range(2, 15)]
    path = saved(tmp_path / "a.xlsx", widened(WHOLE, u=formulas))
    assert open_book(path).sheet("Data").cell(1, 3) == UNCALCULATED
    assert essence(read(path)) == CLEAN


def test_number_formats_follow_the_source(tmp_path):
    def finish(workbook, sheet):
        sheet.write("B2", 140, workbook.add_format({"num_format": "#,##0.0 €"}))

    table = read(
        saved(tmp_path / "a.xlsx", widened(WHOLE, Share=["4%", "7%"] * 6 + ["5%"]), finish)
    )
    assert [found.number_format for found in table.used] == ["", "#,##0.0 €", "0.0%"]
    assert column(table, "Share").new_values.tolist() == [0.05]


@pytest.mark.parametrize("stray", ["XFD1048576", "CV900000", "A1048576"])
def test_a_stray_cell_far_away_is_passed_over(tmp_path, stray):
    path = saved(tmp_path / "a.xlsx", WHOLE, lambda _, sheet: sheet.write(stray, 5))
    table = read(path)
    assert essence(table) == CLEAN
    assert stray in said(table)


def test_a_sheet_past_the_limit_is_refused(tmp_path):
    def finish(_, sheet):
        for step in range(30):
            sheet.write(900_000 + step, 900 + step, 1)

    with pytest.raises(KnnError, match="40,000,000 cells"):
        read(saved(tmp_path / "a.xlsx", WHOLE, finish))
    with pytest.raises(KnnError, match="16,384 columns"):
        cells(b"1," * 20_000)


def test_an_ods_sheet_that_repeats_itself_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr(
            "content.xml",
            '<table:table ><table:table-row table:number-rows-repeated="900000"><table:table-cell '
            'office:value-type="float" table:number-columns-repeated="100"/></table:table-row>',
        )
    with pytest.raises(KnnError, match="40,000,000 cells"):
        open_book(path)


def test_a_part_that_unpacks_to_too_much_is_refused(tmp_path):
    path = saved(tmp_path / "a.xlsx", WHOLE)
    rewritten(path, "xl/sharedStrings.xml", lambda xml: xml + b" " * limits.SMALL_PART)
    with pytest.raises(KnnError, match="the limit is 64 MB"):
        open_book(path)


@pytest.mark.parametrize("part", [SHEET, "xl/sharedStrings.xml", "xl/workbook.xml"])
def test_xml_entities_are_never_expanded(tmp_path, part):
    declaration = b'?><!DOCTYPE a [<!ENTITY word "expanded">]>'
    path = saved(tmp_path / "a.xlsx", WHOLE)
    with pytest.raises(KnnError, match="document type"):
        read(rewritten(path, part, lambda xml: xml.replace(b"?>", declaration, 1)))
