"""A messy sheet gives the model what the clean one gives it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_excel import KnnError
from tests.table.sheets import (
    AGES,
    CLEAN,
    DISTANCES,
    HEADER,
    LABELS,
    NEW,
    RANKS,
    ROWS,
    SPENDS,
    TABLE,
    WHOLE,
    book,
    column,
    essence,
    grid,
    read,
    said,
    saved,
    used,
    widened,
)

QUERY = [HEADER[:2], NEW]
WORKED = widened(TABLE, Distance=DISTANCES, Rank=RANKS)
BY_DISTANCE = [WORKED[0], *sorted(WORKED[1:], key=lambda row: row[3])]
NAMED = [["Name", *HEADER], *([f"P{n}", *row] for n, row in enumerate(ROWS))]
TOTALS = ["Total", sum(AGES), sum(SPENDS)]
K_TABLE = [["k", "Accuracy"], *([k, 0.9 - k / 100] for k in range(1, 21))]


def z(values, of=None):
    of = of or values
    return [round(float((value - np.mean(of)) / np.std(of, ddof=1)), 3) for value in values]


def minmax(values):
    return [round((value - min(values)) / (max(values) - min(values)), 3) for value in values]


SCALED = [HEADER, *map(list, zip(z(AGES), z(SPENDS), LABELS, strict=True))]
SCALED_QUERY = [HEADER[:2], [*z(NEW[:1], AGES), *z(NEW[1:], SPENDS)]]
GAPS = [HEADER[:2], *([abs(age - NEW[0]), abs(spend - NEW[1])] for age, spend, _ in ROWS)]

LAYOUTS = {
    "clean": WHOLE,
    "new row first": [HEADER, [*NEW, "?"], *ROWS],
    "offset": grid(C5=WHOLE),
    "title touching": grid(A1="Spring campaign", A2=WHOLE),
    "title to the left": grid(A1="Spring campaign", B2=WHOLE),
    "title and subtitle": grid(A1="Spring campaign", A2="Made-up figures", A4=WHOLE),
    "details touching": grid(A1=[["Source:", "app log"], ["Made by:", "shop team"]], A3=WHOLE),
    "k above": grid(A1=[["k", 3]], A3=WHOLE),
    "k touching above": grid(A1=[["k =", 3]], A2=WHOLE),
    "k touching at the right": grid(A1=WHOLE, D1=[["k"], [3]]),
    "k below": grid(A1=WHOLE, A16=[["k", 3], ["Prediction", "yes"]]),
    "k below names": grid(A1=[*NAMED, ["P99", *NEW]], A16=[["k", 3], ["Accuracy", 0.9]]),
    "votes below names": grid(
        A1=[*NAMED, ["P99", *NEW]], A16=[["Class", "Votes"], ["yes", 2], ["no", 1]]
    ),
    "k table beside": grid(A1=WHOLE, F1=K_TABLE),
    "k table below": grid(A1=WHOLE, A17=K_TABLE),
    "footer touching": grid(A1=WHOLE, A15="Source: app log"),
    "footer touching names": grid(A1=[*NAMED, ["P99", *NEW]], A15="Source: app log"),
    "blank below the header": [HEADER, [], *WHOLE[1:]],
    "double spaced": [row for filled in WHOLE for row in (filled, [])],
    "wide gap inside": [*WHOLE[:6], [], [], [], [], *WHOLE[6:]],
    "new row below a gap": [*TABLE, [], NEW],
    "new row below a title": [*TABLE, [], ["New customer"], [*NEW, "?"]],
    "section titles": [HEADER, ["North"], *ROWS[:6], [], ["South"], *WHOLE[7:]],
    "header repeated": [*WHOLE[:7], HEADER, *WHOLE[7:]],
    "header repeated after a gap": [*WHOLE[:7], [], HEADER, *WHOLE[7:]],
    "two row header": [["Customer", None, "Outcome"], *WHOLE],
    "two full header rows": [["X1", "X2", "Y"], *WHOLE],
    "units": [HEADER, ["years", "(USD)", None], *WHOLE[1:]],
    "header in two halves": [["Details", None, "Bought"], ["Age", "Spend", None], *WHOLE[1:]],
    "spacer column": [[age, spend, None, label] for age, spend, label in WHOLE],
    "total": [*NAMED, ["P99", *NEW], TOTALS],
    "total above the new row": [*NAMED, TOTALS, ["P99", *NEW]],
    "subtotals": [*NAMED[:7], ["North Total", 216, 2075], *NAMED[7:], ["P99", *NEW]],
    "average": [*NAMED, ["P99", *NEW], ["Average", np.mean(AGES), round(np.mean(SPENDS), 1)]],
    "statistics": [*NAMED, ["P99", *NEW], [], ["Mean", 39, 357], ["Std. dev.", 13.1, 197]],
    "sums with no label": [*WHOLE, [sum(AGES) + NEW[0], sum(SPENDS) + NEW[1]]],
    "statistics labeled at the left": grid(B1=WHOLE, A16=[["MAX", 61, 720], ["MIN", 22, 95]]),
    "statistics beside": grid(A1=WHOLE, E1=[[None, "Age", "Spend"], ["Mean", 39, 357]]),
    "query beside": grid(A1=TABLE, E1=QUERY),
    "query at the left": grid(A1=QUERY, D1=TABLE),
    "query beside and lower": grid(A1=TABLE, F4="New customer", F5=QUERY, F8=[["k", 3]]),
    "query touching": grid(A1=TABLE, D1=QUERY),
    "query above": grid(A1=QUERY, A4=TABLE),
    "query touching above": grid(A1=QUERY, A3=TABLE),
    "query below": grid(A1=TABLE, A15=QUERY),
    "query touching below": grid(A1=TABLE, A14=[HEADER[1::-1], NEW[::-1]]),
    "query with k": grid(A1=TABLE, E1=[["Age", "Spend", "k"], [*NEW, 3]]),
    "query with k below it": grid(A1=TABLE, E1=[*QUERY, ["k", 3]]),
    "query headed new": grid(A1=TABLE, E1=[["New age", "New spend"], NEW]),
    "query down a column": grid(A1=TABLE, E2=[["Age", 41], ["Spend", 415], ["k", 3]]),
    "query as a form": grid(A1="New customer", A2=[["Age", 41], ["Spend", 415]], A6=TABLE),
    "query after a label": grid(A1=TABLE, E3=[["New point", *NEW]]),
    "query over the header": grid(A1=[["New", *NEW, "?"]], A3=NAMED),
    "query touching the header": grid(A1=[["New", *NEW]], A2=NAMED),
    "distance and rank": grid(A1=WORKED, G1=QUERY),
    "helpers blank in the new row": [*WORKED, NEW],
    "helpers filled in the new row": [*WORKED, [*NEW, None, 0, 1]],
    "helpers beyond a spacer": grid(A1=WHOLE, E1=[row[3:] for row in WORKED]),
    "helpers in another language": [*widened(TABLE, Távolság=DISTANCES, Sorrend=RANKS), NEW],
    "helpers with no headers": [HEADER, *WORKED[1:], NEW],
    "steps": [
        *widened(
            TABLE,
            a=[(age - 41) ** 2 for age in AGES],
            b=[(spend - 415) ** 2 for spend in SPENDS],
            s=[distance**2 for distance in DISTANCES],
            d=DISTANCES,
        ),
        NEW,
    ],
    "city blocks": [*widened(TABLE, d=[abs(a - 41) + abs(s - 415) for a, s, _ in ROWS]), NEW],
    "labels of the nearest": [
        *widened(
            WORKED, Top3=[y if rank <= 3 else None for y, rank in zip(LABELS, RANKS, strict=True)]
        ),
        NEW,
    ],
    "sorted copy beside": grid(A1=WORKED, G1=BY_DISTANCE, A16=QUERY),
    "sorted copy touching": grid(A1=WORKED, F1=BY_DISTANCE, A16=QUERY),
    "sorted copy below": grid(A1=WHOLE, A17="Sorted", A18=BY_DISTANCE),
    "sorted copy with no header": grid(A1=WHOLE, A17="Sorted by distance", A18=ROWS[::-1]),
    "nearest three": grid(A1=WORKED, G1=QUERY, G5=BY_DISTANCE[:4]),
    "scaled copy beside": grid(A1=WHOLE, E1=[*SCALED, SCALED_QUERY[1]]),
    "scaled copy first": grid(A1=SCALED, E1=WHOLE),
    "scaled copy below": grid(A1=TABLE, A15=SCALED, E1=QUERY, E15=SCALED_QUERY),
    "scaled columns": widened(WHOLE, zA=z([*AGES, 41]), zS=z([*SPENDS, 415])),
    "scaled columns with the same headers": [
        [*HEADER, "Age", "Spend"],
        *widened(WHOLE, a=minmax([*AGES, 41]), s=minmax([*SPENDS, 415]))[1:],
    ],
    "a copy for each query": grid(
        A1=WORKED,
        A16=widened(
            TABLE, Distance=[abs(age - 30) + spend % 70 for age, spend, _ in ROWS], Rank=RANKS
        ),
        G1=QUERY,
    ),
    "renumbered sorted copy": grid(
        A1=widened(TABLE, No=range(1, 13)), F1=widened(BY_DISTANCE, No=range(1, 13)), A16=QUERY
    ),
    "nearest three without labels": grid(
        A1=TABLE, G6=QUERY, G1=[row[:2] + row[3:] for row in BY_DISTANCE[:4]]
    ),
    "weights beside": grid(A1=TABLE, E1="Weights", E2=[HEADER[:2], [1, 2]], E6=QUERY),
    "columns numbered": [HEADER, ["(1)", "(2)", "(3)"], *WHOLE[1:]],
    "train and test titled": grid(
        B2="Data Training",
        B3=widened(NAMED, Jarak=DISTANCES),
        B18="Data Testing",
        B19=[NAMED[0], ["P99", *NEW, "?"]],
    ),
    "korean helpers": [*widened(TABLE, 거리=DISTANCES, 순위=RANKS), [*NEW, "?"]],
    "included or not": [
        *widened(WORKED, **{"Among the 3 nearest?": ["yes" if r <= 3 else "no" for r in RANKS]}),
        NEW,
    ],
    "helpers filled past the end": [*WORKED, [*NEW, None, 0, 1], [None, None, None, 417, 14]],
    "distance first": [[row[3], *row[:3]] for row in [*WORKED, [*NEW, None, None]]],
    "labeled new row under a counter": [
        ["No.", *HEADER],
        *([n, *row] for n, row in enumerate(ROWS, 1)),
        [],
        ["New", *NEW, "?"],
    ],
    "new row under the header, then a gap": [HEADER, [*NEW, "?"], [], *ROWS],
    "remarks in the margin": grid(A1=WHOLE, D3="check this", D9="moved away"),
    "remark between the table and the query": grid(A1=TABLE, D2="→", E1=QUERY),
    "result under the query": grid(A1=TABLE, E1=QUERY, E4=[["Prediction", "yes"], ["Votes", 2]]),
    "query with its own prediction": grid(A1=TABLE, E1=[[*HEADER[:2], "Predicted"], [*NEW, "yes"]]),
    "settings down the left": grid(A1=[["k", 3], ["Metric", "Euclidean"]], D1=WHOLE),
    "confusion matrix below": grid(
        A1=WHOLE, A17=[[None, "yes", "no"], ["yes", 5, 1], ["no", 0, 6]]
    ),
    "a column for each k": [
        *widened(WORKED, **{f"K={k}": [int(rank <= k) for rank in RANKS] for k in (1, 3)}),
        NEW,
    ],
    "answers for each k below": grid(
        A1=[*NAMED, ["P99", *NEW]], A16=[["k=1", "yes"], ["k=3", "no"]]
    ),
    "signed differences": [
        *widened(TABLE, u=[a - 41 for a in AGES], v=[s - 415 for s in SPENDS]),
        [*NEW, None, 0, 0],
    ],
    "statistics in another language": grid(
        A1=[*NAMED, ["P99", *NEW]], A16=[["Suurin", 61, 720], ["Pienin", 22, 95]]
    ),
    "statistics with no labels": grid(
        A1=WHOLE, A16=[[np.mean(AGES), np.mean(SPENDS)], [np.std(AGES), np.std(SPENDS)]]
    ),
    "query before a question mark": grid(A1=TABLE, E2=[[*NEW, "?"]]),
    "query over the table with a question mark": grid(A1=[[*NEW, "?"]], A3=TABLE),
    "query as bare numbers": grid(A1=TABLE, E2=[NEW]),
    "query with other headers": grid(A1=TABLE, E1="New point", E2=[["x", "y"], NEW]),
    "query with units": grid(A1=TABLE, E1=[["Age (years)", "Spend ($)"], NEW]),
    "query down a column, also scaled": grid(
        A1=TABLE, E1=[["Input", "raw", "scaled"], ["Age", 41, 0.5], ["Spend", 415, 0.5]]
    ),
    "differences beside": grid(A1=TABLE, E1=GAPS, H1=QUERY),
    "distance matrix": grid(
        A1=[*NAMED, ["P99", *NEW]],
        G1=[
            [None, *(row[0] for row in NAMED[1:])],
            *([row[0], *(abs(row[2] - other) for other in SPENDS)] for row in NAMED[1:]),
        ],
    ),
}
BOOKS = {
    "cover sheet": book([["Spring campaign"], ["Ask the shop team."]], WHOLE),
    "new rows on the first sheet": book(QUERY, TABLE),
    "scaled sheet": book(WHOLE, SCALED),
    "scaled query on a sheet": book(TABLE, SCALED_QUERY, QUERY),
    "data dictionary": book(
        [["Column", "Meaning"], ["Age", "in years"], ["Spend", "last year"], ["Bought", "a bag"]],
        WHOLE,
    ),
    "form on a sheet": book(TABLE, Input=[["Age", 41], ["Spend", 415]]),
}


@pytest.mark.parametrize("target", ["Bought", None])
@pytest.mark.parametrize("name", LAYOUTS | BOOKS)
def test_a_messy_layout_reads_as_the_clean_one(name, target):
    assert essence(read((LAYOUTS | BOOKS)[name], target=target)) == CLEAN


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.data())
def test_no_mix_of_clutter_changes_what_is_read(data):
    def draw(*choices):
        return data.draw(st.sampled_from(choices))

    header, *rows = draw(TABLE, WORKED, NAMED)
    order = data.draw(st.permutations(range(len(header))))
    new = [dict(zip(HEADER, NEW, strict=False)).get(name) for name in header]
    rows, place = data.draw(st.permutations(rows)), draw("last", "first", "beside", "below")
    rows = [header, *[new] * (place == "first"), *rows, *[new] * (place == "last")]
    rows = [[row[at] for at in order] for row in rows]
    if gap := draw(0, 3, 8):
        rows.insert(gap, [])
    top, left = draw(1, 2, 3, 6), draw("A", "B", "D")
    blocks = {f"{left}{top}": rows}
    if top > 1 and draw(True, False):
        blocks["A1"] = "Spring campaign"
    if place in ("beside", "below"):
        blocks[f"L{draw(1, 3, 7)}" if place == "beside" else f"{left}25"] = QUERY
    if draw(True, False):
        blocks[f"{left}30"] = "Source: app log"
    if draw(True, False):
        blocks["P2"] = K_TABLE
    assert essence(read(grid(**blocks), target=draw("Bought", None))) == CLEAN


def test_columns_without_headers_go_by_their_letters():
    table = read(grid(B2=WHOLE[1:]), target="D")
    assert (used(table), table.known.header_row, essence(table)) == (["B", "C"], None, CLEAN)


def test_rows_remember_where_they_stood():
    table = read(grid(B2="Title", B4=[*TABLE[:3], [], *TABLE[3:]], G7=[HEADER[1::-1], NEW[::-1]]))
    assert table.known.numbers.tolist() == [5, 6, *range(8, 18)]
    assert (table.known.range, table.known.header_row) == ("B4:D17", 4)
    assert table.known.sheet_columns == {"Age": 1, "Spend": 2, "Bought": 3}
    assert (table.new.numbers.tolist(), table.new.sheet_columns) == ([8], {"Spend": 6, "Age": 7})


def test_honest_distance_and_rank_columns_are_data():
    miles, ranks = [3, 18, 7, 25, 2, 11, 9, 30, 5, 14, 21, 8, 12], [1, 2, 3, 4] * 3 + [2]
    rows = widened(WHOLE, Distance=miles, Rank=ranks)
    assert used(read(rows)) == ["Age", "Spend", "Distance", "Rank"]
    assert used(read(rows[:-1], target="Bought")) == ["Age", "Spend", "Distance", "Rank"]


def test_distance_can_be_what_is_predicted():
    rows = [["Speed", "Distance"], *([age, spend] for age, spend, _ in ROWS), [41]]
    assert read(rows).target.name == "Distance"


def test_helpers_are_left_out_with_no_new_row_in_sight():
    table = read(WORKED, target="Bought")
    assert used(table) == ["Age", "Spend"]
    assert column(table, "Rank").kind == "helper"
    assert 'helper columns: "Distance" and "Rank"' in said(table)


def test_a_helper_column_can_be_asked_for():
    assert used(read(WORKED, target="Bought", columns="Age, Distance")) == ["Age", "Distance"]


def test_formulas_show_the_helpers_and_the_new_row(tmp_path):
    rows = widened(
        TABLE,
        u=[(f"=SQRT((A{n}-$H$3)^2+(B{n}-$I$3)^2)", d) for n, d in enumerate(DISTANCES, 2)],
        v=[(f"=RANK(D{n},$D$2:$D$13,1)", rank) for n, rank in enumerate(RANKS, 2)],
    )
    assert essence(read(saved(tmp_path / "a.xlsx", grid(A1=rows, H3=[NEW])))) == CLEAN


def test_a_row_of_formulas_over_its_columns_is_a_summary(tmp_path):
    means = [("=AVERAGE(A2:A14)", 39.2), ("=AVERAGE(B2:B14)", 361.5)]
    assert essence(read(saved(tmp_path / "a.xlsx", [*WHOLE, means]))) == CLEAN


@pytest.mark.parametrize("name", ["Max", "Min", "Total Wine"])
def test_a_customer_called_max_is_not_a_summary(name):
    assert essence(read([*NAMED[:5], [name + ".", *ROWS[4]], *NAMED[6:], [name, *NEW]])) == CLEAN


def test_a_blank_in_the_first_row_does_not_rival_the_new_rows_at_the_bottom():
    table = read([HEADER, [23, None, "no"], *ROWS[1:], NEW, [50, 300]])
    assert (table.target.name, len(table.known), len(table.new)) == ("Bought", 12, 2)


@pytest.mark.parametrize(
    "grades",
    [
        ["Good", "Average", "Poor"] * 4,
        ["Minimum", "Maximum"] * 6,
        ["Mint", "Herbal", "White", "Care Total"] + ["Mint"] * 8,
    ],
)
def test_a_category_that_sounds_like_a_summary_is_data(grades):
    rows = [["Grade", "Age", "Spend"], *map(list, zip(grades, AGES, SPENDS, strict=True))]
    table = read([*rows, [grades[1], 41]])
    assert (len(table.known), len(table.new)) == (12, 1)


def test_a_table_of_words_alone_has_a_header():
    days = [["Sunny", "Hot", "no"], ["Rain", "Mild", "yes"], ["Sunny", "Mild", "no"]] * 2
    rows = grid(
        A1="Tennis",
        A2=[["Outlook", "Heat", "Play"], *days],
        E2=[["Outlook", "Heat"], ["Rain", "Hot"]],
    )
    table = read(rows)
    assert (used(table), len(table.known), len(table.new)) == (["Outlook", "Heat"], 6, 1)
    assert used(read([*days, ["Rain", "Hot"]])) == ["A", "B"]


def test_years_can_be_headers():
    rows = [[2022, 2023, "Bought"], *WHOLE[1:]]
    assert used(read(rows)) == ["2022", "2023"]


def test_labeled_rows_elsewhere_are_a_test_set():
    tests = [HEADER, [30, 200, "no"], [50, 600, "yes"]]
    for source in (book(tests, TABLE), book(grid(A1=TABLE, A15="Test", A16=tests))):
        table = read(source, target="Bought")
        assert (len(table.known), table.target.new_values.tolist()) == (12, [0, 1])


def test_more_new_rows_than_labeled_ones_are_still_the_new_rows():
    many = [HEADER[:2], *([20 + n % 17, 100 + 7 * n] for n in range(40))]
    table = read(book(many, TABLE))
    assert (len(table.known), len(table.new)) == (12, 40)


def test_a_lookup_table_is_not_new_rows():
    rows = widened(TABLE, Region=["N", "S", "E"] * 4)
    lookup = [["Region", "Manager"], ["N", "M1"], ["S", "M2"], ["E", "M3"]]
    assert len(read(book(rows, lookup), target="Bought").new) == 0


def test_a_column_that_the_new_rows_lack_is_not_used():
    table = read(book(widened(TABLE, Region=["N", "S", "E"] * 4), QUERY), target="Bought")
    assert used(table) == ["Age", "Spend"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (book(TABLE, QUERY, [HEADER[:2], [30, 200]]), {}, "Sheet2!A1:B2 and Sheet3!A1:B2.*--new"),
        (
            book(WHOLE, [HEADER, *([a + a % 7, s + s % 97 * 3, y] for a, s, y in WHOLE[:0:-1])]),
            {},
            "--data",
        ),
        ([*TABLE, [41]], {}, '"Spend" and "Bought".*--target'),
        (TABLE, {}, "--target"),
        (book(TABLE, SCALED, SCALED_QUERY), {}, "seem to be scaled.*--data Sheet2!A1:C13"),
        ([HEADER], {}, "holds no table"),
        (WHOLE, {"target": "Bougth"}, 'Did you mean "Bought"'),
        (WHOLE, {"data": "Shet1"}, 'Did you mean "Sheet1"'),
        (WHOLE, {"new": "Agee=4"}, 'Did you mean "Age"'),
        (WHOLE, {"new": "Age=old"}, '"old"'),
        (WHOLE, {"new": "other.xlsx"}, "no sheet, table or name"),
        ([HEADER, NEW, NEW], {"target": "Bought"}, "no labels"),
    ],
)
def test_doubt_stops_with_its_cause(source, options, message):
    with pytest.raises(KnnError, match=message):
        read(source, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"new": "age=41; Spend = 415"},
        {"new": "Age=41, Spend=$415"},
        {"new": "F8:G9"},
        {"new": "Sheet1!$F$9:$G$9"},
        {"new": "J2:K2"},
        {"new": "F8"},
        {"new": "sheet2"},
        {"new": "Sheet2", "data": "Sheet1!A1:C13"},
        {"new": "Sheet2", "data": "A2:C13"},
        {"new": "Sheet2", "data": "Sheet1!A:C"},
    ],
)
def test_places_can_be_named(options):
    source = book(grid(A1=TABLE, F1=[HEADER[:2], [1, 2]], F8=QUERY, J2=[NEW]), QUERY)
    assert essence(read(source, **options)) == CLEAN


def test_rows_of_the_table_can_be_named_as_new():
    table = read(TABLE, target="Bought", new="12:13")
    assert (len(table.known), table.target.new_values.tolist()) == (10, [0, 1])


def test_excel_tables_and_names_are_places(tmp_path):
    def finish(workbook, sheet):
        columns = [{"header": name} for name in HEADER]
        sheet.add_table("A2:C15", {"name": "Shop", "columns": columns, "total_row": True})
        sheet.write("A15", 468)
        workbook.define_name("Next", "=Data!$F$2:$G$2")

    path = saved(tmp_path / "a.xlsx", grid(A1="Title", A2=TABLE, F1=QUERY), finish)
    assert essence(read(path, data="shop", new="Next")) == CLEAN
    assert essence(read(path)) == CLEAN


def test_merged_cells_count_in_each_of_their_rows(tmp_path):
    def finish(workbook, sheet):
        sheet.merge_range("D2:D7", "North")
        sheet.merge_range("D8:D14", "South")

    table = read(saved(tmp_path / "a.xlsx", grid(A1=WHOLE, D1="Region"), finish))
    assert column(table, "Region").values.tolist() == [0] * 6 + [1] * 6
    assert column(table, "Region").new_values.tolist() == [1]


def test_hidden_rows_count_unless_asked_otherwise(tmp_path):
    path = saved(
        tmp_path / "a.xlsx", WHOLE, lambda _, sheet: sheet.set_row(3, options={"hidden": 1})
    )
    assert len(read(path).known) == 12
    assert "1 hidden or filtered row" in said(read(path))
    assert 4 not in read(path, visible_only=True).known.numbers


def test_next_months_rows_are_new_though_some_columns_are_the_same():
    table = widened(TABLE, Height=[150 + spend % 43 for spend in SPENDS])
    later = [["Age", "Spend", "Height"], *([a + 1, s * 7 % 811, h] for a, s, _, h in table[1:])]
    assert len(read(book(table, later)).new) == 12


def test_columns_that_restate_the_label_are_helpers():
    code = [int(label == "yes") for label in LABELS]
    series = [spend if label == "yes" else "#N/A" for _, spend, label in ROWS]
    rows = [*widened(TABLE, Code=code, Buyers=series), NEW]
    assert essence(read(rows, target="Bought")) == CLEAN


def test_several_new_rows_may_stand_under_a_label():
    table = read(grid(A1=TABLE, E1="New customers", E2=[NEW, [30, 200]]))
    assert column(table, "Age").new_values.tolist() == [41, 30]
