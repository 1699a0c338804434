"""Each column is read as what it is, from every row, however it was typed."""

from datetime import date, datetime, time, timedelta
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_excel import KnnError
from tests.table.sheets import TABLE, WHOLE, book, column, read, said, used, widened

SEEDED = settings(derandomize=True, deadline=None, max_examples=120, database=None)


def table_of(cells, name="X", **options):
    rows = [
        [name, "Size", "Y"],
        *([c, at * 7 % 11 + 0.5, "ab"[at % 2]] for at, c in enumerate(cells)),
    ]
    return read(rows, target="Y", **options)


def typed(cells, name="X", **options):
    return column(table_of(cells, name, **options), name)


def serials(*days):
    return [(day - date(1899, 12, 30)).days for day in days]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200", "$950", " 7 "], [1200, 950, 7]),
        (["1.234,5", "7,25", "3.000"], [1234.5, 7.25, 3000]),
        (["1\u00a0234,5", "2 000", "1'500"], [1234.5, 2000, 1500]),
        (["12,34,567", "1,000", "5"], [1234567, 1000, 5]),
        (["(45)", "12-", "−3", "($7.50)", "-$2"], [-45, -12, -3, -7.5, -2]),
        (["１２．５", "３", 9], [12.5, 3, 9]),
        (["14.1%", 0.03, "120 %"], [0.141, 0.03, 1.2]),
        (["14%", 3, 25], [14, 3, 25]),
        (["64 GB", "128gb", 32], [64, 128, 32]),
        (["85 m²", "120 m²", "43.5 m²"], [85, 120, 43.5]),
        (["12,5 €", "€ 3", "7 EUR"], [12.5, 3, 7]),
        (["3,000원", "₩12,000", "2만원"], [3000, 12000, 20000]),
        (["1.5k", "900", "2M"], [1500, 900, 2e6]),
        (["1.2e3", "5E-1", "+4"], [1200, 0.5, 4]),
        (["6:00", time(18), timedelta(hours=36), "3:00 pm"], [0.25, 0.75, 1.5, 0.625]),
        (["950", "1.200", "870"], [950, 1200, 870]),
        ([4, "?", "-", "n/a", "#DIV/0!", None, 9, 2], [4, *[np.nan] * 5, 9, 2]),
    ],
)
def test_numbers_are_read_as_people_type_them(cells, values):
    found = typed(cells)
    assert found.kind == "number"
    np.testing.assert_array_equal(found.values, values)


SPELLINGS = [
    "{:.2f}".format,
    "{:,.2f}".format,
    "${:,.2f}".format,
    "{:.2f} kg".format,
    "{:.9e}".format,
    lambda n: f"{n:,.2f}".translate(str.maketrans(",.", ".,")),
    lambda n: f"{n:,.2f} €".translate(str.maketrans(",.", "\u202f,")),
    lambda n: f"({-n:,.2f})" if n < 0 else f" {n:,.2f} ",
]


@SEEDED
@given(st.integers(0, 10**6), st.sampled_from([5, 300]), st.sampled_from(SPELLINGS))
def test_any_spelling_of_numbers_gives_the_numbers(seed, count, spell):
    random = np.random.default_rng(seed)
    numbers = (random.normal(size=count) * 10.0 ** random.integers(0, 6, count)).round(2).tolist()
    assert typed(list(map(spell, numbers))).values.tolist() == numbers


@SEEDED
@given(
    st.lists(st.dates(date(1950, 1, 1), date(2029, 12, 31)), min_size=2, max_size=9, unique=True),
    st.sampled_from(
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y"),
            *(
                "%B %d, %Y",
                "%Y. %m. %d.",
                "%a, %d %b %Y",
                "%Y-%m-%dT00:00:00Z",
                "%m/%d/%y 12:00 AM",
            ),
        ]
    ),
    st.sampled_from([0, 250]),
)
def test_any_spelling_of_dates_gives_the_dates(days, spelling, more):
    days = [date(2001, 1, 25), *days, *(date(2002, 1, 1) + timedelta(3 * n) for n in range(more))]
    found = typed([day.strftime(spelling) for day in days])
    assert (found.kind, found.values.tolist()) == ("date", serials(*days))


@pytest.mark.parametrize(
    "text",
    [
        "31/01/2024 18:00",
        "Jan 31, 2024, 6:00:00 PM",
        "2024-01-31T20:00:00.000+02:00",
        "2024.1.31 (수) 오후 6:00",
    ],
)
def test_a_time_counts_as_a_part_of_its_day(text):
    assert typed([text, date(2024, 1, 20)]).values[0] == pytest.approx(45322.75, abs=1e-9)


def test_a_time_that_no_clock_shows_is_named():
    table = table_of(["20/01/2024 10:00", "21/01/2024 11:00", "22/01/2024 10:75"])
    assert 'Sheet1!A4 ("22/01/2024 10:75")' in said(table)


@pytest.mark.parametrize(("every", "kind"), [(10, "number"), (1, "id")])
def test_a_long_column_is_judged_by_all_its_rows(every, kind):
    cells = [f"{n * 1.37:.2f}" if n % every else f"{n} Mill Lane" for n in range(1000)]
    assert typed(sorted(cells, key=lambda cell: "Lane" not in cell)).kind == kind


@pytest.mark.parametrize("rows", [100, 1000])
def test_a_column_of_remarks_settles_no_decimal_mark_in_any_order(rows):
    lines = [
        [f"{n % 9 + 1}.{n % 800 + 101}", f"remark {n} ok" if n % 5 else f"{n},5", "ab"[n % 2]]
        for n in range(rows)
    ]
    for seed in range(8):
        Random(seed).shuffle(lines)
        assert column(read([["X", "Said", "Y"], *lines], target="Y"), "X").values.max() < 10


def test_dates_may_be_cells_text_and_serial_numbers_at_once():
    found = typed([date(2024, 1, 31), "2024년 2월 1일", 45324, datetime(2024, 2, 3, 12)])
    assert found.values.tolist() == [45322, 45323, 45324, 45325.5]


def test_dates_that_excel_half_converted_are_put_right():
    days = [date(2024, 3, day) for day in (1, 2, 5, 9, 11, 14, 20, 28)]
    cells = [date(2024, d.day, d.month) if d.day <= 12 else f"{d:%d/%m/%Y}" for d in days]
    assert typed(cells).values.tolist() == serials(*days)


def test_a_date_that_reads_two_ways_is_refused_until_the_order_is_given():
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(KnnError, match=r"Sheet1!A2.*--date-order"):
        typed(cells)
    assert typed(cells, date_order="mdy").values.tolist() == serials(
        date(2024, 1, 2), date(2024, 3, 4)
    )
    assert not typed(cells, ignore="X").used


def test_a_number_that_reads_two_ways_is_refused_or_noted():
    cells = ["2,5", "3.25", "1.234"]
    with pytest.raises(KnnError, match=r"Sheet1!A4.*--decimal"):
        typed(cells)
    assert typed(cells, decimal="comma").values.tolist() == [2.5, 3.25, 1234]
    assert "--decimal comma" in said(table_of(["1.234", "5.678"]))


def test_stray_words_are_named_and_leave_a_number_column_one():
    table = table_of([*range(100, 400, 13), "ask agent"])
    assert column(table, "X").kind == "number"
    assert 'Sheet1!A26 ("ask agent")' in said(table)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("X", ["2", "4", "more"] * 4, "category"),
        ("X", ["1st"] * 8 + ["2nd", "3rd"], "category"),
        ("X", ["512 MB", "1 GB", "2 GB"] * 4, "category"),
        ("X", ["02134", 10001, 94105] * 4, "category"),
        ("ZIP code", [10001, 94105, 60601, 10001], "category"),
        ("Store ID", [3, 7, 12] * 9, "category"),
        ("X", [f"Model {n % 300}" for n in range(1200)], "category"),
        ("X", [3, 1, 4, 2, 6, 5], "id"),
        ("X", list(range(1001, 1013)), "id"),
        ("X", [n for n in range(300) if n % 3], "id"),
        ("X", [f"C{n}" for n in range(6)], "id"),
        ("CustomerID", [71, 35, 71, 90, 35, 12], "id"),
        ("고객번호", [7105, 3522, 9014, 1277], "id"),
        ("X", [71, 35, 90, 12, 58, 44], "number"),
        ("Paid", [71, 35, 90, 12, 58, 44], "number"),
        ("Year", list(range(2001, 2021)), "number"),
        ("Height", list(range(58, 73)), "number"),
        ("Number of rooms", [2, 3, 5, 4, 3, 8], "number"),
        ("Floor No.", [2, 3, 2, 4, 3, 8], "number"),
        ("X", [f"The parcel came {n} days late and wet" for n in range(6)], "text"),
        ("X", ["same", "Same ", "same"], "constant"),
        ("X", [None, "NA", None], "empty"),
    ],
)
def test_each_column_has_its_kind(name, cells, kind):
    assert typed(cells, name).kind == kind


def test_a_counter_is_used_when_nothing_else_is():
    assert used(read([["x", "y"], *([n, "ab"[n > 3]] for n in range(1, 8)), [8]])) == ["x"]


def test_an_id_stays_one_when_the_table_is_pasted_twice():
    header, *rows = widened(TABLE, Who=[f"W{n}" for n in range(12)])
    table = read([header, *rows, *rows], target="Bought")
    assert (table.id_column, used(table)) == ("Who", ["Age", "Spend"])
    assert table.ids[:12].tolist() == table.ids[12:].tolist()


def test_only_ids_of_a_subject_hold_rows_together():
    numbers = [n % 40 + 1 for n in range(80)]
    assert table_of(numbers, "Patient ID").ids is not None
    assert table_of(numbers, "Sample Number").ids is None


@pytest.mark.parametrize(
    "cells",
    [["no", "Yes", "NO "], [False, True, False], ["N", "y", "no"], [0, True, "no"]],
)
def test_yes_and_no_are_one_and_zero(cells):
    assert typed(cells * 2).values.tolist() == [0, 1, 0] * 2


def test_case_and_spaces_do_not_split_a_category():
    found = typed(["North", "north ", "NA", "North", "None", "Cafe\u0301", "Café", "?", "Café"])
    assert found.categories == ("Café", "NA", "None", "North")
    np.testing.assert_array_equal(found.values, [3, 3, 1, 3, 2, 0, 0, np.nan, 0])


def test_a_category_that_only_new_rows_have_comes_last():
    table = read(widened(WHOLE, Plan=["basic", "plus"] * 6 + ["add-on"]))
    assert column(table, "Plan").categories == ("basic", "plus", "add-on")
    assert column(table, "Plan").new_values.tolist() == [2]


CELLS = st.sampled_from(
    [1, 2, 2.5, 700, "3", "$4", "a", "A ", "b", "NA", "?", None, True, "2024-01-31"]
)


@SEEDED
@given(st.lists(CELLS, min_size=3, max_size=14), st.randoms(use_true_random=False))
def test_the_order_of_the_rows_changes_no_reading(cells, random):
    order = random.sample(range(len(cells)), len(cells))
    first, second = typed(cells), typed([cells[at] for at in order])
    assert (first.kind, first.categories) == (second.kind, second.categories)
    np.testing.assert_array_equal(first.values[order] if first.used else [], second.values)


def target_of(labels, name="Y", **options):
    return read(
        [["X", name], *([at * 3.5, y] for at, y in enumerate(labels))], target=name, **options
    )


@pytest.mark.parametrize(
    ("name", "labels", "task"),
    [
        ("Y", [0.5, 2.5] * 3, "classify"),
        ("Y", [1, 2, 3] * 3, "classify"),
        ("Y", [1, 2, 3] * 2, "regress"),
        ("Star rating", [1, 2, 3] * 3, "regress"),
        ("Y", [1.5, 2, 3] * 3, "regress"),
        ("Y", list(range(11)) * 3, "regress"),
    ],
)
def test_the_task_is_guessed_and_the_other_is_offered(name, labels, task):
    table = target_of(labels, name)
    assert table.task == task
    assert "--task" in said(table)


@pytest.mark.parametrize(
    ("labels", "kept"),
    [([1, "0", 1.0], (0, 1)), ([True, False], (False, True)), (["4WD", "2WD"], ("2WD", "4WD"))],
)
def test_labels_keep_their_type(labels, kept):
    assert repr(target_of(labels * 2).target.categories) == repr(kept)


def test_marks_in_the_target_make_new_rows():
    assert target_of([1.5, "NA", 2.5, "-", 4, "#N/A", "??", 9]).new.numbers.tolist() == [3, 5, 7, 8]
    assert target_of(["a", "NA", "b", "?", "None"]).new.numbers.tolist() == [5]


def test_a_giveaway_and_a_misspelled_label_are_pointed_out():
    labels = ["churned", "stayed"] * 15 + ["stayd"]
    rows = [["Refund", "X", "Y"], *([len(y) * 10, n % 7, y] for n, y in enumerate(labels))]
    notes = said(read(rows, target="Y"))
    assert '"Refund" all but gives "Y" away' in notes
    assert '"stayd" at Sheet1!C32 may be "stayed"' in notes
    assert '"X" all but' not in notes


WIDE = widened(WHOLE, **{"Price, net": [n * n for n in range(13)], "Region": list("NS" * 7)[:13]})


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"columns": "price, net, age"}, ["Age", "Price, net"]),
        ({"columns": ["Price, net", "B"]}, ["Spend", "Price, net"]),
        ({"columns": "A:B"}, ["Age", "Spend"]),
        ({"ignore": "Region; Spend"}, ["Age", "Price, net"]),
        ({"group": "region"}, ["Age", "Spend", "Price, net"]),
    ],
)
def test_settings_name_columns(options, names):
    assert used(read(WIDE, **options)) == names


def test_rules_weights_and_the_positive_label_are_resolved():
    table = read(
        WIDE, within="region", before="age", weights="spend=2", positive="YES", categories="B"
    )
    assert table.rules["within"].new_values.tolist() == [0]
    assert table.rules["before"].new_values.tolist() == [41]
    assert (table.weights, table.positive) == ({"Spend": 2}, 1)
    assert column(table, "Spend").kind == "category"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "Regoin"}, 'Did you mean "Region"'),
        ({"positive": "yess"}, 'Did you mean "yes"'),
        ({"before": "Region"}, "needs dates or numbers"),
        ({"within": "Bought"}, "the column to predict"),
        ({"task": "regress", "target": "Region"}, "--task classify"),
        ({"ignore": "A:B, D, E"}, "no usable column"),
        ({"new": "Age=4", "within": "Region", "target": "Bought"}, "in the new rows too"),
    ],
)
def test_a_setting_that_cannot_apply_says_why(options, message):
    with pytest.raises(KnnError, match=message):
        read(WIDE, **options)


ANY_CELL = st.one_of(
    st.none(),
    CELLS,
    st.floats(),
    st.sampled_from(["Total", "Age", "Y", "Distance", "Rank", "k", "New", "ID", "1,234", "1/2/24"]),
    st.text("019.,-$%:/e ()a", max_size=7),
    st.dates(),
)


@pytest.mark.filterwarnings("error")
@settings(SEEDED, max_examples=400)
@given(st.lists(st.lists(ANY_CELL, max_size=6), max_size=10), st.sampled_from([None, "Y", "B"]))
def test_any_sheet_gives_a_sound_table_or_a_reason(rows, target):
    try:
        table = read(book(rows), target=target)
    except KnnError as error:
        assert "\n" not in str(error)
    else:
        assert not np.isnan(table.target.values).any()
        for found in table.used:
            assert (len(found.values), len(found.new_values)) == (len(table.known), len(table.new))
            assert not np.isinf(found.values).any()
