"""Who may be a neighbor, against plain filtering and brute force. Also forecasts and call lists."""

from datetime import datetime, timedelta
from itertools import pairwise
from random import Random

import numpy as np
import pandas as pd
import pytest

import knn_excel
from tests.model.reference import Textbook, score
from tests.model.tables import (
    FIRST_ROW,
    assert_answers,
    assert_textbook,
    columns_of,
    learnable,
    random_rows,
    run,
    with_rule_columns,
)
from tests.support import shared

EVERY_RULE = {"within": "district", "before": "day", "group": "customer"}
RULES = [*({rule: column} for rule, column in EVERY_RULE.items()), EVERY_RULE]
SEEDS = range(1)


def ruled_rows(seed, shape, count, labels):
    random = Random(seed)
    return with_rule_columns(random, random_rows(random, shape, count, labels))


@pytest.mark.parametrize("rules", RULES, ids="+".join)
@pytest.mark.parametrize("labels", ["abc", None])
@pytest.mark.parametrize(
    ("shortlist", "shape", "metric"),
    [
        ("Everything", "mixed", "euclidean"),
        ("Everything", "categories", "hamming"),
        ("Everything", "blanks", "cosine"),
        ("Scan", "ties", "manhattan"),
        ("Scan", "mixed", "euclidean"),
        ("Tree", "ties", "euclidean"),
    ],
)
def test_predictions_use_only_the_rows_that_the_rules_allow(
    force, shortlist, shape, metric, labels, rules
):
    force(shortlist)
    for seed in SEEDS:
        rows = ruled_rows(f"{shape}{labels}{rules}{seed}", shape, 100, labels)
        new = [*rows[:14], rows[14] | {"district": "abroad", "customer": "C999"}]
        assert_textbook(rows[15:], new, columns_of(shape), 5, metric=metric, **rules)


@pytest.mark.parametrize("rules", RULES, ids="+".join)
@pytest.mark.parametrize(("shape", "labels"), [("smooth", "ab"), ("categories", None)])
def test_scores_obey_the_same_rules(shape, labels, rules):
    rows, name = ruled_rows(1, shape, 60, labels), "accuracy" if labels else "RMSE"
    by_hand = Textbook(rows, columns_of(shape), **rules).leave_one_out([1, 2, 3])
    result = run(rows, columns=columns_of(shape), k=3, k_max=3, **rules)
    assert_answers(result, by_hand[3])
    assert list(result.k_accuracy.value) == pytest.approx(
        [score(rows, answers, name) for answers in by_hand.values()]
    )
    if result.run.outcome.scoring.method == "loo":
        assert result.score.value == pytest.approx(score(rows, by_hand[3], name))


def test_a_row_with_too_few_neighbors_uses_those_there_are_and_is_flagged():
    known = [{"x": at + 0.5, "area": "bay" if at < 2 else "hill", "y": at * 1.5} for at in range(9)]
    new = [{"x": 8.0, "area": area} for area in ("bay", "hill", "moon")]
    made = run(known, new, ["x"], k=5, within="area").predictions
    assert list(made.prediction) == pytest.approx([0.75, 9, np.nan], nan_ok=True)
    assert made.note[0].count("only 2 neighbors") == made.note[2].count("not predicted") == 1
    assert made.note[1] == ""


def test_tuned_neighbors_obey_the_rules():
    rows = with_rule_columns(Random(1), learnable(1, 330, "regress"), days=60)
    columns = [name for name in rows[0] if name not in (*EVERY_RULE.values(), "y")]
    result = run(rows[:300], rows[300:], columns, **EVERY_RULE)
    rules = Textbook(rows, [], **EVERY_RULE)
    assert result.run.outcome.tuned
    for line in result.neighbors.itertuples():
        assert rules.allows(rows[line.for_row - FIRST_ROW], rows[line.row - FIRST_ROW])


@pytest.mark.parametrize("settings", [{"tune": "k"}, {"tune": "all"}, {"k": 1, "validate": 4}])
def test_a_customers_other_rows_do_not_raise_the_score(settings):
    people = random_rows(Random(2), "smooth", 50, "ab")
    visits = [
        row | {"who": f"C{at:03}", "smooth_a": row["smooth_a"] + visit / 100}
        for at, row in enumerate(people)
        for visit in range(4)
    ]
    result = run(visits, columns=columns_of("smooth"), group="who", **settings)
    assert result.score.value < 0.7


def days(count, start=0):
    """A level that drifts, so that a day is far easier to tell from both sides than from before."""
    random = Random(start)
    return [
        {
            "day": datetime(2024, 1, 1) + timedelta(at),
            "x": random.random(),
            "y": at + random.random(),
        }
        for at in range(start, start + count)
    ]


@pytest.mark.parametrize("rule", [{}, {"before": "day"}])
def test_later_rows_are_scored_by_forecasting_the_latest_fifth(rule):
    rows = days(50)
    result = run(rows, days(3, 50), k=3, **rule)
    numbered = [row | {"day": row["day"].toordinal()} for row in rows]
    earlier = Textbook(numbered[:40], ["day", "x"])
    expected = score(rows[40:], [earlier.predict(row, 3) for row in numbered[40:]], "RMSE")
    assert (result.score.value, result.score.rows) == (pytest.approx(expected), 10)
    assert any("latest fifth" in note for note in result.notes)


def test_under_the_before_rule_tomorrow_is_scored_by_forecasts_one_day_ahead():
    rows = days(200)
    soon, far = (run(rows, days(1, start), k=3, before="day") for start in (200, 260))
    assert soon.score.rows == far.score.rows == 40
    assert soon.score.value < far.score.value / 2
    widths = [(made.high - made.low)[0] for made in (soon.predictions, far.predictions)]
    assert widths[0] < widths[1]


def test_one_mistyped_year_does_not_hide_that_the_new_rows_are_later():
    rows = days(50)
    rows[7]["day"] = datetime(2204, 1, 8)
    assert any("latest fifth" in note for note in run(rows, days(3, 50), k=3).notes)


def test_the_within_column_gets_no_weight_however_much_it_says():
    rows = learnable(1, 300, "regress")
    weights = run(rows, rows[:2], within="color").columns.set_index("name").weight
    assert not weights["color"] > 0 and weights["size"] > 0


def test_rows_from_the_same_period_are_scored_as_usual():
    assert run(days(50), days(3, 20), k=3).score.rows == 50


def test_bike_rentals_to_come_are_not_scored_as_if_the_days_around_them_were_known():
    frame = pd.read_csv(shared("data/tables/bike_sharing.csv"))
    past, coming, settings = frame[:-7], frame[-7:], {"tune": "k", "ignore": "casual, registered"}
    forecast = knn_excel.predict(past, "cnt", coming, **settings)
    flattering = knn_excel.predict(past, "cnt", coming, validate="loo", **settings)
    assert forecast.run.outcome.held_out.rows.min() == int(0.8 * len(past))
    assert forecast.score.value > 1.3 * flattering.score.value


def test_a_call_list_is_ranked_by_share_and_then_by_distance():
    rows = random_rows(Random(3), "smooth", 120, "aabc")
    textbook = Textbook(rows[:80], columns_of("smooth"))
    answers = [textbook.predict(row, 5) for row in rows[80:]]
    result = run(rows[:80], rows[80:], k=5, positive="b")
    ranked = [answers[at] for at in np.argsort(result.predictions["rank"].tolist())]

    def to_positives(answer):
        return np.mean([d for at, d in answer.distances.items() if rows[at]["y"] == "b"])

    for better, worse in pairwise(ranked):
        shares = round(better.class_shares["b"], 9), round(worse.class_shares["b"], 9)
        assert shares[0] >= shares[1]
        if shares[0] == shares[1] > 0:
            assert to_positives(better) <= to_positives(worse)
    held_out = textbook.leave_one_out([5])[5]
    assert result.score.name == "AUC"
    assert result.score.value == pytest.approx(score(rows[:80], held_out, "AUC", "b"))


def test_with_no_new_rows_the_list_holds_the_rows_that_are_not_yet_positive():
    rows = random_rows(Random(4), "smooth", 60, "aab")
    held_out = Textbook(rows, columns_of("smooth")).leave_one_out([5])[5]
    waiting = [at for at, row in enumerate(rows) if row["y"] == "a"]
    result = run(rows, k=5, positive="b", top=7)
    assert list(result.predictions.row - FIRST_ROW) == waiting
    assert_answers(result, [held_out[at] for at in waiting])
    listed = result.predictions.dropna(subset="rank").sort_values("rank")
    assert list(listed.share_b) == pytest.approx(list(result.predictions.share_b.nlargest(7)))


@pytest.mark.parametrize("cutoff", [0.2, 0.4, 0.8])
def test_a_share_that_reaches_the_cutoff_predicts_the_positive_label(cutoff):
    rows = random_rows(Random(5), "smooth", 140, "abc")
    made = run(rows[:80], rows[80:], k=5, positive="b", cutoff=cutoff).predictions
    assert list(made.prediction == "b") == list(made.share_b.round(9) >= cutoff)


def test_the_expected_hits_are_about_those_that_come():
    rows = learnable(5, 2500, "classify")
    result = run(rows[:1000], rows[1000:], tune="k", positive="yes", top=500)
    calls = result.run.outcome.call_list
    hits = sum(rows[1000 + at]["y"] == "yes" for at in calls.order)
    assert calls.expected_hits == pytest.approx(hits, rel=0.08)
    assert calls.hits_at_random < 0.7 * hits
