"""What tuning promises, whatever recipe it finds."""

from functools import cache

import numpy as np
import pytest

from tests.model.tables import FIRST_ROW, learnable, run


@cache
def tuned(task):
    rows = learnable(7, 340, task)
    extremes = [rows[0] | {"size": 1e4, "age": -500.0}, rows[1] | {"size": 0.0, "age": 500.0}]
    return rows[:300], run(rows[:300], [*rows[300:], *extremes])


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_tuning_beats_the_textbook_by_finding_the_columns_that_matter(task):
    result = tuned(task)[1]
    weights = result.columns.set_index("name").weight
    gain = result.score.value - result.run.outcome.textbook_score.value
    assert gain > 0 if task == "classify" else gain < 0
    assert weights[["size", "age"]].min() > weights.filter(like="noise").max()


def test_a_tuned_prediction_is_the_vote_of_its_listed_neighbors():
    result = tuned("classify")[1]
    votes = result.neighbors.pivot_table("share", "for_row", "label", "sum", fill_value=0)
    assert list(votes.yes) == pytest.approx(list(result.predictions.share_yes))


def test_a_tuned_number_is_the_average_of_its_listed_neighbors_adjusted_values():
    rows, result = tuned("regress")
    lines = result.neighbors
    assert list(lines.label) == [rows[row - FIRST_ROW]["y"] for row in lines.row]
    averages = (lines.share * (lines.label + lines.adjustment)).groupby(lines.for_row).sum()
    assert list(averages) == pytest.approx(list(result.predictions.prediction))


def test_adjusted_values_and_ranges_are_never_negative_where_no_label_is():
    result = tuned("regress")[1]
    made = result.predictions
    assert result.neighbors.adjustment.abs().max() > 10
    assert result.neighbors.adjusted.min() >= 0
    assert ((made.low >= 0) & (made.low <= made.prediction) & (made.prediction <= made.high)).all()


def test_a_row_far_from_all_others_is_flagged():
    flags = list(tuned("regress")[1].predictions.no_close_match)
    assert flags[-2:] == [True, True]
    assert sum(flags[:-2]) <= 3


def test_an_adjustment_uses_only_the_columns_that_the_new_row_has():
    rows = tuned("regress")[0]
    only_color = dict.fromkeys(rows[0]) | {"color": "red"}
    lines = run(rows, [only_color, only_color | {"age": 10.0}]).neighbors
    for line in lines.itertuples():
        neighbor = rows[line.row - FIRST_ROW]
        has_age = line.for_row > lines.for_row.min()
        if neighbor["color"] == "red" and (not has_age or neighbor["age"] == 10):
            assert line.adjustment == pytest.approx(0, abs=1e-9)
    assert {rows[row - FIRST_ROW]["color"] for row in lines.row[:5]} == {"red"}


@pytest.mark.parametrize(
    "given",
    [
        {"k": 4, "vote": "equal"},
        {"metric": "euclidean", "scale": "minmax", "average": "median"},
        {"metric": "minkowski", "p": 3, "vote": "similarity"},
        {"metric": "chebyshev", "scale": "none", "validate": 3},
    ],
    ids=str,
)
def test_tuning_never_changes_a_given_setting(given):
    rows = learnable(8, 181, "regress")
    result = run(rows[1:], rows[:1], tune="all", **given)
    assert {name: result.settings[name] for name in given} == given
    if given.get("vote") == "equal":
        assert list(result.neighbors.share) == pytest.approx([0.25] * 4)


def test_given_weights_are_the_ones_used():
    rows, weights = learnable(8, 181, "regress"), {"size": 3, "noise_b": 0.5}
    chosen = run(rows[1:], rows[:1], weights=weights)
    same = {name: chosen.settings[name] for name in ("k", "metric", "scale")}
    plain = run(rows[1:], rows[:1], weights=weights, **same)
    np.testing.assert_allclose(chosen.neighbors.distance, plain.neighbors.distance)


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_a_few_dozen_rows_stay_textbook(task):
    rows = learnable(9, 55, task)
    default, textbook = run(rows[5:], rows[:5]), run(rows[5:], rows[:5], tune="k")
    same_k = run(rows[5:], rows[:5], k=default.settings["k"])
    assert default.settings["metric"] == textbook.settings["metric"] == "euclidean"
    assert default.predictions.prediction.equals(same_k.predictions.prediction)
