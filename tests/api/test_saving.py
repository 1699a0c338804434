import errno
import os
import stat
import sys
from datetime import date

import openpyxl
import pandas as pd
import pytest

import knn_excel
from knn_excel import KnnError
from knn_excel.api import files
from knn_excel.report.wording import shown
from knn_excel.xlsx.read import open_book
from tests.support import shared
from tests.support.books import HEADERS, LABELED, adding, changed_parts, repacked, shop
from tests.support.office import edited, values
from tests.support.validity import faults, parts, validator_errors
from tests.xlsx.test_beside import as_table

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.fixture
def book(tmp_path):
    return shop(tmp_path / "shop.xlsx")


def predict(source, **settings):
    return knn_excel.predict(source, **{"k": 3, **settings})


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def frame(rows):
    return pd.DataFrame(rows, columns=HEADERS[: len(rows[0])])


def shown_rows(book, sheet):
    return [list(map(shown, row)) for row in book.sheet(sheet).rows()]


def with_macros(book):
    link = f'<Relationship Id="m" Type="{OFFICE}/vbaProject" Target="vbaProject.bin"/>'
    changes = {"xl/vbaProject.bin": b"code", "xl/_rels/workbook.xml.rels": adding(link, "</Rel")}
    return repacked(book, book.with_suffix(".xlsm"), changes)


def test_a_taken_default_name_gets_a_number(book):
    result, before = predict(book), book.read_bytes()
    assert [result.save().name for _ in "abc"] == [
        "shop.knn.xlsx",
        "shop.knn-2.xlsx",
        "shop.knn-3.xlsx",
    ]
    assert result.save(overwrite=True).name == "shop.knn.xlsx"
    assert book.read_bytes() == before
    assert len(listing(book.parent)) == 4


def test_an_output_that_is_run_again_is_not_overwritten(book):
    first = predict(book).save()
    assert predict(first).save(overwrite=True).name == "shop.knn-2.xlsx"


def test_a_folder_gets_the_default_name(book, tmp_path):
    (folder := tmp_path / "out").mkdir()
    assert predict(book).save(folder) == folder / "shop.knn.xlsx"


def test_a_taken_name_needs_overwrite(book, tmp_path):
    (taken := tmp_path / "taken.xlsx").write_text("mine")
    with pytest.raises(KnnError, match="--overwrite"):
        predict(book).save(taken)
    assert taken.read_text() == "mine"
    assert "KNN Summary" in values(predict(book).save(taken, overwrite=True))


def test_no_input_is_overwritten_under_any_name(book, tmp_path):
    os.link(book, alias := tmp_path / "alias.xlsx")
    new = shop(tmp_path / "new.xlsx")
    for target in (book, alias, new):
        with pytest.raises(KnnError, match="never overwritten"):
            predict(book, new=new).save(target, overwrite=True)


@pytest.mark.parametrize(
    ("name", "message"), [("out.csv", "must end in .xlsx"), ("no/out.xlsx", "no folder")]
)
def test_an_impossible_name_is_explained(book, name, message):
    with pytest.raises(KnnError, match=message):
        predict(book).save(book.parent / name)


def test_in_place_keeps_each_backup(book):
    before, result = book.read_bytes(), predict(book)
    assert result.save(in_place=True) == book
    assert any("shop.knn-backup.xlsx" in note for note in result.notes)
    predict(book).save(in_place=True)
    assert listing(book.parent) == ["shop.knn-backup-2.xlsx", "shop.knn-backup.xlsx", "shop.xlsx"]
    assert book.with_name("shop.knn-backup.xlsx").read_bytes() == before


def test_in_place_does_not_undo_an_edit_made_since_reading(book):
    result = predict(book)
    edited(book, book, {"Data": {"F1": "later"}})
    with pytest.raises(KnnError, match="changed since it was read"):
        result.save(in_place=True)
    assert (listing(book.parent), values(book)["Data"]["F1"]) == (["shop.xlsx"], "later")


@pytest.mark.parametrize("lock", ["~$shop.xlsx", ".~lock.shop.xlsx#"])
def test_a_file_that_is_open_elsewhere_is_not_replaced(book, lock):
    book.with_name(lock).touch()
    with pytest.raises(KnnError, match="is open in Excel"):
        predict(book).save(in_place=True)
    assert predict(book).save().exists()


def test_a_read_only_file_is_not_replaced(book):
    book.chmod(0o444)
    with pytest.raises(KnnError, match="read-only"):
        predict(book).save(in_place=True)


@pytest.mark.parametrize(
    ("step", "error", "expected", "message"),
    [
        ("os.fsync", OSError(errno.ENOSPC, "full"), KnnError, "disk is full"),
        (
            "pathlib.Path.replace",
            PermissionError(errno.EACCES, "in use"),
            KnnError,
            "open in Excel",
        ),
        ("os.fsync", KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_failed_save_leaves_things_as_they_were(
    book, monkeypatch, step, error, expected, message
):
    def fail(*_):
        raise error

    before, result = book.read_bytes(), predict(book)
    monkeypatch.setattr(step, fail)
    with pytest.raises(expected, match=message):
        result.save(in_place=True)
    assert (listing(book.parent), book.read_bytes()) == (["shop.xlsx"], before)


def test_a_drive_without_links_can_be_saved_on(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.EPERM, "no links here")

    monkeypatch.setattr(os, "link", unsupported)
    saved = [files.write_numbered(tmp_path / "a.xlsx", content) for content in (b"1", b"2")]
    assert [path.read_bytes() for path in saved] == [b"1", b"2"]
    assert listing(tmp_path) == ["a-2.xlsx", "a.xlsx"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_the_copy_of_a_private_file_is_private(book):
    book.chmod(0o600)
    assert stat.S_IMODE(predict(book).save().stat().st_mode) == 0o600


def test_macros_are_kept_and_need_their_extension(book, tmp_path):
    result = predict(macros := with_macros(book))
    output = result.save()
    assert (output.name, changed_parts(macros, output)) == ("shop.knn.xlsm", [])
    assert b"macroEnabled" in parts(output)["[Content_Types].xml"]
    with pytest.raises(KnnError, match=r"has macros.*out\.xlsm"):
        result.save(tmp_path / "out.xlsx")


def test_a_plain_workbook_saved_as_xlsm_says_so_inside(book, tmp_path):
    assert b"macroEnabled" in parts(predict(book).save(tmp_path / "a.xlsm"))["[Content_Types].xml"]


def test_a_signed_workbook_is_copied_with_a_note_and_never_changed(book, tmp_path):
    kind = "http://schemas.openxmlformats.org/package/2006/relationships/digital-signature/origin"
    link = f'<Relationship Id="s" Type="{kind}" Target="_xmlsignatures/origin.sigs"/>'
    changes = {"_xmlsignatures/origin.sigs": b"", "_rels/.rels": adding(link, "</Rel")}
    result = predict(repacked(book, tmp_path / "signed.xlsx", changes))
    assert "signature is not valid" in str(values(result.save())["KNN Summary"])
    with pytest.raises(KnnError, match="digitally signed"):
        result.save(in_place=True)


def test_a_protected_workbook_stays_protected(book, tmp_path):
    lock = adding('<workbookProtection lockStructure="1"/>', "<bookViews")
    locked = repacked(book, tmp_path / "locked.xlsx", {"xl/workbook.xml": lock})
    assert openpyxl.load_workbook(predict(locked).save()).security.lockStructure


def test_a_damaged_part_that_only_saving_needs_gets_a_message(book, tmp_path):
    broken = repacked(book, tmp_path / "b.xlsx", {"[Content_Types].xml": b"<Types"})
    with pytest.raises(KnnError, match=r"b\.xlsx.*XML is broken"):
        predict(broken).save()


def test_a_csv_gives_a_workbook_that_holds_its_data_at_the_same_addresses(tmp_path):
    frame([*LABELED, (10, 12, None)]).to_csv(source := tmp_path / "shop.csv", index=False)
    output = predict(source, beside=True).save()
    data = values(output)["shop"]
    assert (output.name, data["A1"], data["B8"], data["D8"]) == (
        "shop.knn.xlsx",
        "Visits",
        12,
        "yes",
    )
    assert (faults(output), validator_errors(output)) == ([], [])
    with pytest.raises(KnnError, match="--in-place works only"):
        predict(source).save(in_place=True)


def test_frames_are_saved_with_their_data(tmp_path):
    known = frame(LABELED).assign(Since=date(2024, 1, 2))
    result = predict(known, target="Bought", new=frame([(10, 12)]))
    sheets = values(result.save(tmp_path / "a.xlsx"))
    assert (sheets["Data"]["C7"], sheets["Data"]["D2"]) == ("yes", date(2024, 1, 2))
    assert sheets["New rows"] == {"A1": "Visits", "B1": "Clicks", "A2": 10, "B2": 12}
    together = values(predict(frame([*LABELED, (10, 12, None)])).save(tmp_path / "b.xlsx"))
    assert (together["Data"]["A8"], "New rows" in together) == (10, False)
    with pytest.raises(KnnError, match="name one"):
        result.save()


def test_into_adds_the_sheets_to_another_workbook_without_links_to_the_source(book, tmp_path):
    other = shop(tmp_path / "other.xlsx", new=())
    output = predict(book).save(into=other)
    assert (output.name, changed_parts(other, output)) == ("other.knn.xlsx", [])
    assert not any(b'location="Data!' in xml for xml in parts(output).values())
    assert any(b'location="Data!' in xml for xml in parts(predict(book).save()).values())


def test_a_report_holds_nothing_of_the_workbook(tmp_path):
    def private(workbook, sheet):
        workbook.add_worksheet("Secret sheet").write("A1", "Secret cell")
        workbook.set_properties({"author": "Secret author"})
        workbook.define_name("Secret_name", "=Data!$A$1")
        sheet.write_row("A2", [987654, 987654, "no"])  # nobody's neighbor

    source = with_macros(shop(tmp_path / "shop.xlsx", more=private))
    output = predict(source, report_only=True, scale="none").save()
    assert output.name == "shop.knn-report.xlsx"
    assert list(values(output)) == ["KNN Summary", "KNN Predictions", "KNN Neighbors"]
    everything = b"".join(parts(output).values())
    for leak in (b"Secret", b"987654", b"<f>", b"vbaProject", b'location="Data!'):
        assert leak not in everything
    assert os.fsencode(tmp_path) not in everything


def test_beside_adds_distance_and_rank_for_one_new_row(tmp_path):
    source = shop(tmp_path / "one.xlsx", new=[(9, 10)])
    data = values(predict(source, beside=True, scale="none").save())["Data"]
    headers = ["KNN Prediction", "KNN Confidence", "KNN Distance", "KNN Rank"]
    assert [data[f"{letter}1"] for letter in "DEFG"] == headers
    assert (data["D8"], data["E8"], data["F6"]) == ("yes", 1, 4)
    assert [data[f"G{row}"] for row in range(2, 8)] == [6, 5, 4, 1, 2, 3]


def test_a_second_run_refreshes_the_columns_and_does_not_learn_from_them(book, tmp_path):
    first = predict(book, beside=True).save()
    changed = edited(first, tmp_path / "changed.xlsx", {"Data": {"A8": 1, "B8": 1}})
    second = predict(changed)
    assert list(second.columns["name"][second.columns["used"]]) == ["Visits", "Clicks"]
    data = values(second.save())["Data"]
    assert (values(first)["Data"]["D8"], data["D8"], "F1" in data) == ("yes", "no", False)
    assert "D1" not in values(predict(changed, beside=False).save())["Data"]


def test_earlier_predictions_that_were_sorted_into_added_rows_are_not_read(book, tmp_path):
    added = {"A10": 3, "B10": 3, "C10": "no", "D10": "no", "E10": 1}
    added |= {"A11": 8, "B11": 8, "A12": 1, "B12": 1}
    typed = {"Data": {"C8": "yes", "C9": "no", "D9": None, "E9": None, **added}}
    second = predict(edited(predict(book, beside=True).save(), tmp_path / "more.xlsx", typed))
    assert list(second.columns["name"]) == ["Visits", "Clicks"]
    data = values(second.save())["Data"]
    assert [cell for cell in data if cell[0] > "C"] == ["D1", "E1", "D11", "E11", "D12", "E12"]


def test_an_excel_table_gives_the_same_answer_on_a_second_run(tmp_path):
    first = predict(shop(tmp_path / "shop.xlsx", more=as_table), beside=True)
    second = predict(first.save())
    assert second.as_json()["predictions"] == first.as_json()["predictions"]
    assert list(second.columns["name"]) == list(first.columns["name"])
    assert openpyxl.load_workbook(second.save())["Data"].tables["Shop"].ref == "A1:E9"


def test_a_sheet_of_ours_that_was_read_as_data_is_not_replaced(book):
    first = knn_excel.fill(book).save()
    second = values(knn_excel.fill(first, data="KNN Filled").save())
    assert (second["KNN Filled"], "KNN Filled (2)" in second) == (values(first)["KNN Filled"], True)


def test_a_worksheet_and_a_typed_row_are_saved_with_their_data(book, tmp_path):
    worksheet = openpyxl.load_workbook(book).active
    assert values(predict(worksheet).save(tmp_path / "a.xlsx"))["Data"] == values(book)["Data"]
    typed = predict(frame(LABELED), target="Bought", new="Visits=9; Clicks=10", beside=True)
    data = values(typed.save(tmp_path / "b.xlsx"))["Data"]
    assert (data["A2"], data["D1"], data["E5"]) == (2, "KNN Distance", 1)


@pytest.mark.parametrize("name", ["cal_any_sheets.xls", "cal_issues.ods", "cal_issues.xlsb"])
def test_other_formats_are_copied_value_for_value(book, name, tmp_path):
    other = shared(f"data/workbooks/{name}")
    before, after = open_book(other), open_book(predict(book).save(tmp_path, into=other))
    assert after.hidden == before.hidden & {*before.names}
    for sheet in before.names:
        assert shown_rows(after, sheet) == shown_rows(before, sheet)


def test_beside_needs_the_rows_to_be_in_the_output(book):
    with pytest.raises(KnnError, match="--beside or --report-only"):
        predict(book, beside=True, report_only=True).save()
