from datetime import date, timedelta
from random import Random

import numpy as np
import pytest

import knn_excel
from knn_excel.report.wording import Amounts, listed, percent, terminal_width
from knn_excel.table.typed import Column
from tests.report.runs import NEW, SHOP, as_csv, customers, homes, predicted


def said(result, words):
    return [note for note in result.notes if words in note]


def test_the_terminal_answer_is_short_and_plain(tmp_path):
    answer = predicted(tmp_path, SHOP + NEW, k=3).answer(tmp_path / "out.xlsx")
    assert answer.splitlines()[:5] == [
        'Bought is predicted for 2 new rows: "no" for 1 and "yes" for 1.',
        "",
        "  Row  ID   Prediction  Confidence",
        "   10  C9   yes               100%",
        "   11  C10  no                100%",
    ]
    assert "it was right 100% of the time" in " ".join(answer.split())
    assert answer.endswith(f"Saved {tmp_path / 'out.xlsx'}")


def test_the_terminal_shows_ten_rows_and_counts_the_rest(tmp_path):
    assert "... and 30 more rows" in predicted(tmp_path, customers(new=40), k=3).answer(None)


def test_korean_columns_line_up_and_control_codes_do_not_reach_the_terminal(tmp_path):
    rows = [[*row[:-1], {"yes": "구매함", "no": "n\x1b[2Jo"}.get(row[-1], row[-1])] for row in SHOP]
    answer = knn_excel.predict(as_csv(tmp_path, rows + NEW), k=3).answer(None)
    assert "\x1b" not in answer
    assert len({terminal_width(line) for line in answer.splitlines()[2:5]}) == 1


def test_no_new_rows_is_said_first(tmp_path):
    result = predicted(tmp_path, SHOP, k=3)
    assert result.notes[0].startswith("There are no new rows")
    assert result.answer(None).startswith("There are no new rows")


def test_a_good_run_carries_no_warning(tmp_path):
    assert not said(predicted(tmp_path, customers(), k=5), "not clearly better")


def test_labels_that_are_noise_are_called_no_better_than_the_baseline(tmp_path):
    random, rows = Random(4), customers()
    for row in rows[1:121]:
        row[-1] = random.choice(["yes", "no"])
    assert said(predicted(tmp_path, rows, k=5), "not clearly better than always answering")


def test_one_class_only_gets_an_answer_and_a_note(tmp_path):
    assert said(predicted(tmp_path, SHOP[:5] + NEW), 'Bought is "no" in every labeled row')


def test_two_labeled_rows_get_an_answer_and_a_note(tmp_path):
    result = predicted(tmp_path, [SHOP[0], SHOP[1], SHOP[5], *NEW])
    assert said(result, "only two labeled rows")


def test_a_class_that_can_never_win_is_named_with_the_way_out(tmp_path):
    rows = customers()
    rows[1][-1] = rows[2][-1] = "maybe"
    (note,) = said(predicted(tmp_path, rows, k=15), "ever to win")
    assert note.startswith('"maybe"')
    assert "--balance" in note


def test_rows_pasted_twice_are_counted(tmp_path):
    rows = [row[1:] for row in customers(new=0)]
    assert said(predicted(tmp_path, rows + rows[1:], k=3), "pasted twice")


def test_the_columns_that_a_new_row_lacks_are_listed(tmp_path):
    result = predicted(tmp_path, [*SHOP, NEW[0], ["C10", None, 13, None]], k=3)
    assert result.predictions["note"].tolist() == ["", "lacks Visits"]
    assert said(result, "Blank in Visits, and so compared on the other columns only: row 11.")


def test_a_blank_is_not_lacking_where_labeled_rows_make_it_a_category(tmp_path):
    rows = homes(40)
    rows[1][1] = rows[2][1] = rows[-1][1] = None
    assert "lacks" not in predicted(tmp_path, rows, k=3).predictions["note"].iloc[-1]


def test_a_row_that_a_rule_leaves_alone_says_so(tmp_path):
    rows = homes(40)
    rows[-1][1] = "island"
    result = predicted(tmp_path, rows, k=3, within="District")
    assert said(result, "Not predicted, because no row may be a neighbor: row 45.")


def test_a_rule_that_leaves_too_few_neighbors_is_flagged(tmp_path):
    rows = homes(40)
    rows[1][1] = rows[2][1] = rows[-1][1] = "island"
    result = predicted(tmp_path, rows, k=5, within="District")
    assert "only 2 neighbors" in result.predictions["note"].iloc[-1]
    assert said(result, "Fewer than 5 rows may be neighbors, so those were used: row 45.")
    assert "A neighbor must have the same District." in " ".join(result.answer(None).split())


def test_a_score_from_the_latest_rows_says_so(tmp_path):
    days = [[date(2024, 1, 1) + timedelta(n), n % 7, 100 + 3 * n + n % 5] for n in range(62)]
    days[-1][-1] = days[-2][-1] = None
    assert said(predicted(tmp_path, [["Day", "Staff", "Sold"], *days], k=3), "latest fifth")


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"k": 1}, 'Its nearest neighbor, C6, is "yes"'),
        ({"k": 3}, 'All 3 of its neighbors are "yes" (C6, C7 and C5)'),
        ({"k": 5}, '4 of its 5 neighbors are "yes", led by C6, C7 and C5'),
        ({"k": 5, "vote": "inverse"}, 'Its 5 neighbors give "yes" 98% of the vote, led by C6, C7'),
        ({"k": 3, "positive": "no"}, 'None of its 3 neighbors is "no", the nearest being C6, C7'),
    ],
)
def test_why_names_the_neighbors_that_made_the_prediction(tmp_path, settings, sentence):
    assert predicted(tmp_path, SHOP + NEW, scale="none", **settings).run.why[0].startswith(sentence)


def test_why_names_rows_without_ids_by_number_and_the_columns_most_and_least_alike(tmp_path):
    rows = [["Area", "Age", "Price"], [50, 1, 100], [51, 40, 110], [90, 22, 200], [95, 18, 230]]
    assert predicted(tmp_path, [*rows, [50, 15, None]], k=2).run.why == [
        "The average of 2 neighbors (row 2 and row 3); most alike in Area, least in Age."
    ]


def test_a_share_is_never_rounded_to_all_or_none():
    assert [percent(x) for x in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "1%", "50%", "99%", "100%"]


def test_a_long_list_is_cut_and_counted():
    assert listed(list("abcdefgh"), 3) == "a, b, c and 5 more"


@pytest.mark.parametrize(
    ("number_format", "values", "value", "text", "cells"),
    [
        ("", [1000, 9000], 4321.6, "4,322", "#,##0"),
        ("0", [1, 5], 3.666, "3.67", "#,##0.00"),
        ('"$"#,##0', [1000, 9000], -4321.6, "-$4,322", '"$"#,##0'),
        ("#,##0 [$€-407]", [1000, 9000], 4321.6, "4,322 €", "#,##0 [$€-407]"),
        ("[$-409]#,##0", [1000, 9000], 4321.6, "4,322", "[$-409]#,##0"),
        ("0.0%", [0.1, 0.6], 0.3333, "33.3%", "0.0%"),
    ],
)
def test_amounts_follow_the_column(number_format, values, value, text, cells):
    column = Column("x", "number", True, "", np.array(values), np.array([]), (), number_format)
    assert (Amounts.of(column).text(value), Amounts.of(column).number_format) == (text, cells)
