import openpyxl
import pytest

import knn_excel
from knn_excel import KnnError
from knn_excel.report.settings_sheet import write_settings
from knn_excel.report.stored_settings import NAME, read_settings
from knn_excel.settings import Settings, settings_of
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.graft import as_bytes
from knn_excel.xlsx.read import open_book
from tests.report.runs import NEW, SHOP, as_csv, as_xlsx, customers, homes, predicted
from tests.support.office import convert, edited, values

EVERY_SETTING = Settings.parse(
    {
        "target": "=1-2",
        "data": "'My data'!B4:F90",
        "new": "Visits=10; Clicks=12",
        "task": "classify",
        "columns": "Area, 방 수",
        "ignore": "3/4",
        "categories": "007",
        "visible_only": False,
        "date_order": "dmy",
        "decimal": "comma",
        "encoding": "cp949",
        "k": "sqrt",
        "tune": "k",
        "metric": "minkowski",
        "p": 1.5,
        "scale": "none",
        "vote": "inverse",
        "average": "median",
        "weights": {"Area": 2, "Age": 0.125},
        "balance": True,
        "within": "-x",
        "before": "1e3",
        "group": "TRUE",
        "positive": "01",
        "top": 1000,
        "cutoff": 0.35,
        "validate": 10,
        "test": 0.2,
        "k_max": 40,
        "compare": True,
        "beside": True,
        "report_only": False,
    }
)


def written(folder, settings, verb="predict"):
    write_settings(draft := Draft(), settings, verb)
    (path := folder / "settings.xlsx").write_bytes(as_bytes(draft, verb))
    return path


def cell_of(path, label, column="B"):
    return column + next(at for at, text in values(path)[NAME].items() if text == label)[1:]


def changed(path, label, value, column="B"):
    typed = {NAME: {cell_of(path, label, column): value}}
    return edited(path, path.with_name("changed.xlsx"), typed)


def message(path):
    with pytest.raises(KnnError) as refusal:
        read_settings(open_book(path))
    return str(refusal.value)


@pytest.mark.parametrize("settings", [Settings(), EVERY_SETTING])
def test_settings_come_back_as_they_were_written(tmp_path, settings):
    assert read_settings(open_book(written(tmp_path, settings))) == settings


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_settings_survive_being_saved_by_libreoffice(tmp_path, kind):
    (again,) = convert([written(tmp_path, EVERY_SETTING)], tmp_path / "again", kind)
    assert read_settings(open_book(again)) == EVERY_SETTING


def test_every_setting_has_a_text_cell_its_help_and_a_dropdown_of_its_choices(tmp_path):
    path = written(tmp_path, Settings())
    sheet = openpyxl.load_workbook(path)[NAME]
    lists = {str(rule.sqref): rule.formula1 for rule in sheet.data_validations.dataValidation}
    for setting in settings_of("predict"):
        cell = sheet[cell_of(path, setting.label)]
        assert cell.number_format == "@"
        assert setting.help in cell.offset(0, 1).value
        if setting.choices:
            assert lists[cell.coordinate] == f'"{",".join(["auto", *setting.choices])}"'


def test_auto_stays_auto_with_the_choice_beside_it(tmp_path):
    result = predicted(tmp_path, customers())
    path = result.save()
    cells = values(path)[NAME]
    assert cells[cell_of(path, "k")] == "auto"
    assert cells[cell_of(path, "k", "C")] == str(result.run.in_force["k"])


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (customers(), {}),
        (
            customers(),
            {"k": 4, "metric": "manhattan", "weights": {"Clicks": 0.3}, "vote": "inverse"},
        ),
        (customers(new=0), {"positive": "yes", "top": 5, "cutoff": 0.3, "tune": "k"}),
        (SHOP, {"new": "Visits=12; Clicks=44", "k": 3}),
        (homes(60), {"within": "District", "ignore": ["Door", "Floor"], "validate": 0.3}),
    ],
)
def test_a_second_run_with_no_flags_gives_the_first_runs_answer(tmp_path, rows, settings):
    first = predicted(tmp_path, rows, **settings)
    once, again = first.as_json(None), knn_excel.predict(first.save()).as_json(None)
    for part in ("predictions", "score", "settings", "columns"):
        assert again[part] == once[part]


def test_a_changed_cell_is_obeyed_and_a_flag_wins_over_it(tmp_path):
    path = changed(predicted(tmp_path, SHOP + NEW, k=3).save(), "k", 5)
    assert knn_excel.predict(path).run.in_force["k"] == 5
    assert knn_excel.predict(path, k=1).run.in_force["k"] == 1
    assert knn_excel.predict(path, k="auto").run.settings.k is None


@pytest.mark.parametrize(
    ("label", "value", "words"),
    [
        ("k", "many", 'k must be a whole number, 1 or more, or sqrt, not "many"'),
        ("metric", "euclidian", "metric must be one of"),
        ("target", "#REF!", "holds #REF!"),
        ("format version", 2, "from a newer knn-excel"),
        ("format version", "one", "the format version must be 1"),
    ],
)
def test_a_wrong_value_is_named_by_its_cell(tmp_path, label, value, words):
    path = changed(written(tmp_path, Settings()), label, value)
    assert message(path).startswith(f"'{NAME}'!{cell_of(path, label)}")
    assert words in message(path)


@pytest.mark.parametrize(("label", "value"), [("ignore", "Vists"), ("k", 500), ("data", "Nowhere")])
def test_a_value_that_the_table_refuses_is_named_by_its_cell_too(tmp_path, label, value):
    path = changed(predicted(tmp_path, SHOP + NEW, k=3).save(), label, value)
    with pytest.raises(KnnError, match=f"'{NAME}'!{cell_of(path, label)} sets {label} to"):
        knn_excel.predict(path)


def test_a_misspelled_or_repeated_name_is_refused(tmp_path):
    path = written(tmp_path, Settings(k=3, top=5))
    assert 'Did you mean "metric"?' in message(changed(path, "top", "metrik", "A"))
    assert "both set k" in message(changed(path, "top", "k", "A"))


def test_verbs_share_how_the_table_is_read_but_not_their_models(tmp_path):
    settings = Settings(like=("C1",), k=4, top=9, ignore=("Age",))
    book = open_book(written(tmp_path, settings, "similar"))
    assert read_settings(book, "similar") == settings
    assert read_settings(book) == read_settings(book, "fill") == Settings(ignore=("Age",))


def test_a_users_own_sheet_of_that_name_is_not_obeyed(tmp_path):
    path = as_xlsx(tmp_path, [["Setting", "Value"], ["k", 3]], NAME)
    assert read_settings(open_book(path)) == Settings()


def test_a_file_of_new_rows_is_not_stored_but_the_target_that_it_showed_is(tmp_path):
    new = as_csv(tmp_path, [row[:-1] for row in SHOP[:1] + NEW], "march.csv")
    path = knn_excel.predict(as_xlsx(tmp_path, SHOP), new=new, k=3).save()
    assert read_settings(open_book(path)) == Settings(target="Bought", k=3)


def test_the_sheet_cannot_name_a_file_to_read_or_write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_csv(tmp_path, [row[:-1] for row in SHOP[:1] + NEW], "march.csv")
    path = predicted(tmp_path, SHOP, k=3).save()
    with pytest.raises(KnnError, match="march"):
        knn_excel.predict(changed(path, "new", "march.csv"))
    assert 'there is no setting "output"' in message(changed(path, "k", "output", "A"))


def test_many_odd_column_names_do_not_break_a_dropdown(tmp_path):
    names = ['a "b"', "c, d", *(f"column number {n}" for n in range(40))]
    write_settings(draft := Draft(), Settings(), columns=names)
    (path := tmp_path / "settings.xlsx").write_bytes(as_bytes(draft))
    rules = openpyxl.load_workbook(path)[NAME].data_validations.dataValidation
    (items,) = [rule.formula1 for rule in rules if cell_of(path, "target") in rule.sqref]
    assert items.startswith('"auto,column number 0,')
    assert len(items) <= 257


def test_a_run_keeps_what_was_set_for_the_other_verbs(tmp_path):
    path = as_xlsx(tmp_path, SHOP)
    path = knn_excel.similar(path, k=2).save()
    path = knn_excel.predict(path, "Bought", k=3).save()
    path = knn_excel.fill(path, k=4).save()
    path = knn_excel.predict(path).save()
    stored = [read_settings(open_book(path), verb) for verb in ("similar", "predict", "fill")]
    assert stored == [Settings(k=2), Settings(target="Bought", k=3), Settings(k=4)]
