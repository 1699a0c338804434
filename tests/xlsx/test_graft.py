import re
import zipfile
from functools import partial
from io import BytesIO

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_excel.errors import KnnError
from knn_excel.xlsx.draft import Cells, Draft
from knn_excel.xlsx.graft import as_bytes
from knn_excel.xlsx.marks import marked_sheets
from knn_excel.xlsx.package import Package
from tests.support import shared
from tests.support.books import adding, changed_parts, grafted, repacked, sample_sheets, shop
from tests.support.office import convert, edited, values
from tests.support.validity import faults, parts, validator_errors

WORKBOOK, STYLES = "xl/workbook.xml", "xl/styles.xml"
LINKS, TYPES = "xl/_rels/workbook.xml.rels", "[Content_Types].xml"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
OURS = ["KNN Summary", "KNN Predictions"]


def names(path):
    return openpyxl.load_workbook(path).sheetnames


def writing(answer="yes", roles=OURS):
    return partial(sample_sheets, answer=answer, roles=roles)


def with_styles_and_a_chart(workbook, sheet):
    sheet.write("E1", 1, workbook.add_format({"num_format": "0.0 €", "bg_color": "red", "top": 2}))
    rule = {"type": "blanks", "format": workbook.add_format({"italic": True})}
    sheet.conditional_format("C2:C9", rule)
    chart = workbook.add_chart({"type": "bar"})
    chart.add_series({"values": "=Data!$A$2:$A$7"})
    sheet.insert_chart("G2", chart)


@pytest.fixture
def host(tmp_path):
    return shop(tmp_path / "shop.xlsx", more=with_styles_and_a_chart)


def test_our_sheets_keep_their_looks_among_the_hosts_styles(host):
    workbook = openpyxl.load_workbook(output := grafted(host))
    sheet = workbook["KNN Summary"]
    assert (sheet["A1"].font.b, sheet["A1"].border.left.style) == (True, "thin")
    assert (sheet["A1"].fill.fgColor.rgb, sheet["B1"].number_format) == ("FFE8F1FA", "0.000%")
    assert sheet.column_dimensions["D"].font.i
    (rule,) = [rule for area in sheet.conditional_formatting for rule in area.rules]
    assert (rule.dxf.font.color.rgb, rule.dxf.numFmt.formatCode) == ("FFC0392B", "0.0")
    assert workbook["Data"]["E1"].number_format == "0.0 €"
    assert (changed_parts(host, output), faults(output)) == ([], [])


def test_the_output_opens_on_our_first_sheet_alone(host):
    workbook = openpyxl.load_workbook(grafted(host))
    assert workbook.active.title == "KNN Summary"
    assert [sheet.title for sheet in workbook if sheet.sheet_view.tabSelected] == ["KNN Summary"]


def test_untouched_parts_are_copied_still_compressed(host):
    before, after = Package(host.read_bytes()), Package(grafted(host).getvalue())
    assert after.packed("xl/theme/theme1.xml") == before.packed("xl/theme/theme1.xml")


def test_a_large_sheet_is_unselected_without_being_compressed_again():
    draft, part = Draft(), "xl/worksheets/sheet1.xml"
    draft.add_worksheet("Data").write_columns(0, 0, [Cells(range(50_000))])
    host = repacked(BytesIO(as_bytes(draft)), BytesIO(), {})
    output = grafted(host)
    assert parts(output)[part] == parts(host)[part].replace(b' tabSelected="1"', b"")
    before, after = (Package(file.getvalue()).packed(part) for file in (host, output))
    assert before[len(before) // 2 :] == after[-len(before) // 2 :]


def test_every_public_workbook_keeps_its_parts_through_two_runs():
    hosts = [p for p in shared("data/workbooks").glob("*.xls[xm]") if zipfile.is_zipfile(p)]
    assert len(hosts) > 40
    for host in hosts:
        second = grafted(first := grafted(host))
        assert changed_parts(host, first) == [], host.name
        assert set(changed_parts(host, second)) <= {"xl/calcChain.xml"}, host.name
        assert faults(second, host) == [], host.name
        assert list(marked_sheets(Package(second.getvalue()))) == OURS, host.name


@pytest.mark.parametrize(
    "name",
    ["poi_sample.strict", "cal_richtext-namespaced", "rx_no-styles-or-sharedStrings-parts"],
)
def test_unusual_hosts_get_no_new_validator_error(name, tmp_path):
    host = shared(f"data/workbooks/{name}.xlsx")
    assert validator_errors(grafted(host, tmp_path / "out.xlsx"), host) == []


def test_a_second_run_replaces_our_sheets_and_piles_nothing_up(host):
    first = grafted(host)
    second = grafted(first, write=writing("no"))
    assert names(second) == ["Data", *OURS]
    assert openpyxl.load_workbook(second)["KNN Summary"]["A1"].value == "no"
    assert parts(second).keys() == parts(first).keys()
    assert parts(second)[STYLES] == parts(first)[STYLES]


def test_the_users_own_sheet_of_that_name_is_never_replaced(tmp_path):
    host = shop(tmp_path / "a.xlsx", more=lambda book, _: book.add_worksheet("knn summary"))
    second = grafted(grafted(host))
    assert names(second) == ["Data", "knn summary", "KNN Summary (2)", "KNN Predictions"]
    assert changed_parts(host, second) == []


def test_a_sheet_that_the_user_renamed_is_kept(host):
    change = {WORKBOOK: lambda xml: xml.replace('name="KNN Summary"', 'name="March"')}
    second = grafted(repacked(grafted(host), BytesIO(), change), write=writing("no"))
    workbook = openpyxl.load_workbook(second)
    assert (workbook["March"]["A1"].value, workbook["KNN Summary"]["A1"].value) == ("yes", "no")


def test_a_sheet_of_ours_with_the_users_comment_is_kept(host, tmp_path):
    workbook = openpyxl.load_workbook(grafted(host))
    workbook["KNN Summary"]["A1"].comment = openpyxl.comments.Comment("Checked", "")
    workbook.save(commented := tmp_path / "commented.xlsx")
    third = openpyxl.load_workbook(grafted(grafted(commented)))
    assert third.sheetnames == ["Data", *OURS, "KNN Summary (2)"]
    assert third["KNN Summary"]["A1"].comment.text == "Checked"


def test_a_sheet_that_is_no_longer_made_goes_and_later_names_follow_their_sheets(host, tmp_path):
    workbook = openpyxl.load_workbook(grafted(host, write=writing(roles=["KNN Compare", *OURS])))
    workbook.create_sheet("Mine").print_area = "A1:B2"
    workbook.save(between := tmp_path / "between.xlsx")
    second = grafted(between)
    assert (names(second), faults(second)) == (["Data", *OURS, "Mine"], [])
    assert openpyxl.load_workbook(second)["Mine"].print_area == "'Mine'!$A$1:$B$2"


def test_a_sheet_that_is_no_longer_made_stays_while_a_formula_needs_it(host, tmp_path):
    first = grafted(host, tmp_path / "1.xlsx", writing(roles=["KNN Compare", *OURS]))
    between = edited(first, tmp_path / "2.xlsx", {"Data": {"H1": "='KNN Compare'!A1"}})
    assert "KNN Compare" in names(grafted(between))


def test_another_verb_leaves_the_earlier_sheets(host):
    second = grafted(grafted(host), write=writing(roles=["KNN Filled"]), verb="fill")
    assert (names(second), faults(second)) == (["Data", *OURS, "KNN Filled"], [])


def test_what_excel_adds_on_saving_is_dealt_with(host):
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    link = f'<Relationship Id="rId99" Type="{OFFICE}/calcChain" Target="calcChain.xml"/>'
    changes = {
        "xl/calcChain.xml": f'<calcChain xmlns="{main}"><c r="C1" i="2"/></calcChain>',
        LINKS: adding(link, "</Relationships>"),
        TYPES: adding('<Override PartName="/xl/calcChain.xml" ContentType="x"/>', "</Types>"),
        "xl/worksheets/sheet2.xml": adding('<sheetPr codeName="Sheet9"/>', "<dimension"),
    }
    second = grafted(repacked(grafted(host), BytesIO(), changes))
    assert ("xl/calcChain.xml" in parts(second), faults(second)) == (False, [])
    workbook = openpyxl.load_workbook(second)
    assert workbook["KNN Summary"].sheet_properties.codeName == "Sheet9"
    assert b'fullCalcOnLoad="1"' in parts(second)[WORKBOOK]


def test_sheets_of_a_newer_version_are_not_touched(host):
    newer = repacked(grafted(host), BytesIO(), {WORKBOOK: lambda xml: xml.replace('"1/', '"2/')})
    with pytest.raises(KnnError, match="newer version"):
        grafted(newer)


def test_runs_with_libreoffice_in_between_keep_formulas_and_add_no_styles(host, tmp_path):
    first = grafted(host, tmp_path / "first.xlsx")
    typed = edited(first, tmp_path / "typed.xlsx", {"Data": {"H1": "='KNN Summary'!A1"}})
    (saved,) = convert([typed], tmp_path / "once")
    second = grafted(saved, tmp_path / "second.xlsx", writing("no"))
    assert (names(second), faults(second, saved)) == (["Data", *OURS], [])
    assert validator_errors(second, saved) == []
    (saved,) = convert([second], tmp_path / "twice")
    assert values(saved)["Data"]["H1"] == "no"
    counts = [
        re.search(rb'<cellXfs count="(\d+)', parts(p)[STYLES])[1] for p in (second, grafted(saved))
    ]
    assert int(counts[1]) <= int(counts[0])


def test_a_link_to_another_file_is_kept_and_not_followed(tmp_path):
    link = f'<Relationship Id="x" Type="{OFFICE}/styles" Target="../../a" TargetMode="External"/>'
    host = repacked(shop(BytesIO()), BytesIO(), {LINKS: adding(link, "<Relationship ")})
    assert link.encode() in parts(grafted(host))[LINKS]


ROLES = st.lists(st.sampled_from([*OURS, "KNN Compare", "KNN Map"]), min_size=1, unique=True)
USERS_NAMES = st.lists(
    st.sampled_from(["KNN SUMMARY", "KNN Summary (2)", "KNN Map", "It's & <so>", "매출"]),
    unique=True,
)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(USERS_NAMES, st.lists(ROLES, min_size=1, max_size=3), st.booleans())
def test_any_series_of_runs_leaves_the_users_sheets_and_the_last_results(own, runs, prefixed):
    def more(workbook, _):
        for name in own:
            workbook.add_worksheet(name).print_area("A1:B2")

    host = output = shop(BytesIO(), more=more)
    if prefixed:

        def with_prefix(xml):
            return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")

        host = output = repacked(host, BytesIO(), dict.fromkeys([WORKBOOK, STYLES], with_prefix))
    for number, roles in enumerate(runs):
        output = grafted(output, write=writing(f"run {number}", roles))
    workbook, marks = openpyxl.load_workbook(output), marked_sheets(Package(output.getvalue()))
    assert (changed_parts(host, output), faults(output)) == ([], [])
    assert [name for name in workbook.sheetnames if name not in marks] == ["Data", *own]
    assert sorted(mark.role for mark in marks.values()) == sorted(runs[-1])
    assert {workbook[name]["A1"].value for name in marks} == {f"run {len(runs) - 1}"}
    assert all(workbook[name].print_area for name in own)
