"""No score comes from a row that helped to predict itself."""

from random import Random

import numpy as np
import pandas as pd
import pytest

import knn_excel
from tests.model.tables import learnable, noise, random_rows, run


def claimed_gain(frame, **settings):
    """How far the score is above chance: in accuracy or AUC, or as a share of the spread."""
    score = knn_excel.predict(frame, "y", frame[:1].drop(columns="y"), **settings).score
    return (
        1 - score.value / score.baseline if score.name == "RMSE" else score.value - score.baseline
    )


# Each has enough seeds for the mean's standard error to be a point or less.
@pytest.mark.parametrize(
    ("rows", "seeds", "settings"),
    [
        (40, 100, {"tune": "k"}),
        (40, 100, {"tune": "all"}),
        (200, 14, {"tune": "all"}),
        (1200, 4, {"tune": "k"}),
        (4000, 2, {"tune": "k"}),
        (4000, 1, {"tune": "all"}),
    ],
)
def test_shuffled_labels_score_at_the_baseline(rows, seeds, settings):
    gains = [claimed_gain(noise(seed, rows, ["no", "yes"]), **settings) for seed in range(seeds)]
    assert -0.05 < np.mean(gains) < 0.02


@pytest.mark.parametrize(("rows", "seeds"), [(40, 20), (300, 3)])
def test_shuffled_numbers_are_predicted_no_better_than_by_their_mean(rows, seeds):
    assert -0.1 < np.mean([claimed_gain(noise(seed, rows)) for seed in range(seeds)]) < 0.005


def test_a_category_with_many_values_does_not_leak_the_label():
    frames = [noise(seed, 400, columns=1) for seed in range(3)]
    shops = [f"shop {number % 130}" for number in range(400)]
    gains = [claimed_gain(frame.assign(kind=shops), categories="kind") for frame in frames]
    assert np.mean(gains) < 0.005


@pytest.mark.parametrize(
    "settings", [{"k": 1}, {"tune": "k"}, {"tune": "all"}, {"tune": "k", "validate": 0.3}]
)
@pytest.mark.parametrize("labels", [["no", "yes"], None])
@pytest.mark.parametrize("pasted", [2.0, 1.5, 3.0])
def test_pasting_rows_again_does_not_raise_the_score(settings, labels, pasted):
    frame = noise(1, 100, labels)
    again = pd.concat([frame] * 3, ignore_index=True)[: int(100 * pasted)]
    assert claimed_gain(again, **settings) < (0.2 if labels else 0.1)


@pytest.mark.parametrize("shape", ["smooth", "ties", "categories", "mixed"])
def test_a_table_pasted_twice_scores_as_it_did_once(shape):
    rows = random_rows(Random(shape), shape, 60, "ab")
    once, twice = run(rows, k=3), run(rows * 2, k=6)
    assert twice.score.value == pytest.approx(once.score.value)
    assert any("pasted twice" in note for note in twice.notes)


def few_values(seed, rows, columns, values):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, values, (rows, columns))).add_prefix("x")
    return frame.assign(y=random.choice(["no", "yes"], rows))


@pytest.mark.parametrize("kept", [0.99, 0.85])
@pytest.mark.parametrize(
    ("frame", "times"),
    [
        (few_values(1, 100, 5, 3), 2),
        (few_values(2, 300, 3, 10), 2),
        (few_values(3, 500, 6, 3), 2),
        (few_values(4, 300, 4, 5), 3),
        (noise(5, 100, ["no", "yes"]), 12),
    ],
)
def test_pasted_rows_are_noticed_though_some_were_deleted_afterwards(frame, times, kept):
    again = pd.concat([frame] * times, ignore_index=True)
    assert claimed_gain(again[: int(len(frame) * (times - 1 + kept))], tune="k") < 0.15


@pytest.mark.parametrize(("columns", "values"), [(2, 4), (3, 5), (4, 4), (6, 2)])
def test_rows_that_repeat_by_chance_are_not_taken_for_pasted_ones(columns, values):
    for rows in (200, 500, 1000):
        result = knn_excel.predict(few_values(rows, rows, columns, values), "y", k=1, k_max=1)
        assert result.run.outcome.scoring.pasted_twice == 0


def test_equal_rows_among_few_values_are_separate_observations():
    random = Random(1)
    rows = [{"a": random.choice("xyz"), "b": random.choice("uv")} for _ in range(200)]
    result = run([row | {"y": "yes" if row["a"] == "x" else "no"} for row in rows], k=3)
    assert result.score.value == 1
    assert not any("pasted" in note for note in result.notes)


@pytest.mark.parametrize("settings", [{"k": 1}, {"tune": "all"}, {"k": 1, "test": 0.3}])
def test_rows_that_share_an_id_are_held_out_together(settings):
    people = noise(2, 90, ["no", "yes"]).assign(**{"Customer ID": [f"C{n:03}" for n in range(90)]})
    visits = pd.concat([people, people.assign(x0=people.x0 + 0.01)], ignore_index=True)
    result = knn_excel.predict(visits, "y", **settings)
    assert result.score.value < 0.7
    assert (result.predictions.prediction == visits.y).mean() < 0.7
    assert "test" not in settings or result.run.outcome.test_score.value < 0.75
    assert any("180 rows with a shared ID" in note for note in result.notes)


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_the_claimed_score_is_what_unseen_rows_get(task):
    rows = learnable(3, 2600, task)
    result = knn_excel.predict(pd.DataFrame(rows[:600]), "y", pd.DataFrame(rows[600:]))
    unseen = result.run.outcome.new_score
    if task == "classify":
        assert result.score.value == pytest.approx(unseen.value, abs=0.03)
    else:
        assert result.score.value == pytest.approx(unseen.value, rel=0.15)
        made = result.predictions
        assert 0.76 <= made.actual.between(made.low, made.high).mean() <= 0.86


def test_above_ten_thousand_rows_a_sample_is_scored_and_the_notes_say_so():
    frame = noise(1, 11_000, ["no", "yes"], columns=2)
    result = knn_excel.predict(frame, "y", frame[:1].drop(columns="y"), k=1, k_max=2)
    assert result.score.rows == 10_000
    assert any("sample of 10,000" in note for note in result.notes)
