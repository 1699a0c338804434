"""Scores, the k curve and the choice of k, against leave-one-out done by hand."""

import math
from collections import Counter
from random import Random
from statistics import pstdev

import numpy as np
import pytest

from knn_excel import KnnError
from tests.model.reference import Textbook, close, score
from tests.model.tables import assert_answers, columns_of, learnable, random_rows, run

KS = range(1, 16)
CURVES = [
    ("smooth", "ab", {}, "accuracy"),
    ("smooth", None, {"vote": "inverse"}, "RMSE"),
    ("ties", "abc", {"metric": "manhattan"}, "accuracy"),
    ("ties", None, {"average": "median"}, "RMSE"),
    ("ties", "abcdefghijkl", {"vote": "inverse"}, "accuracy"),
    ("categories", "ab", {}, "accuracy"),
    ("categories", None, {}, "RMSE"),
    ("categories", None, {"vote": "inverse"}, "RMSE"),
    ("offsets", "aab", {"vote": "kernel"}, "accuracy"),
    ("smooth", "aaab", {"balance": True}, "balanced accuracy"),
]


def distinct_rows(shape, labels, seed=0, count=45):
    """No row repeats in full, so none can be taken for a pasted copy."""
    rows = random_rows(Random(f"{shape} {seed}"), shape, count, labels)
    return list({tuple(row.values()): row for row in rows}.values())


@pytest.mark.parametrize(("shape", "labels", "settings", "name"), CURVES)
def test_the_k_curve_is_leave_one_out_done_by_hand(shape, labels, settings, name):
    rows = distinct_rows(shape, labels)
    by_hand = Textbook(rows, columns_of(shape), **settings).leave_one_out(KS)
    result = run(rows, k=4, k_max=KS[-1], **settings)
    assert list(result.k_accuracy.k) == list(KS)
    assert list(result.k_accuracy.value) == pytest.approx(
        [score(rows, by_hand[k], name) for k in KS]
    )
    assert (result.score.name, result.score.rows) == (name, len(rows))
    assert result.score.value == pytest.approx(score(rows, by_hand[4], name))
    assert_answers(result, by_hand[4])


@pytest.mark.parametrize("labels", ["ab", None])
def test_a_labeled_row_with_blanks_is_scored_as_a_new_one_would_be(labels):
    rows = distinct_rows("mixed", labels)
    assert_answers(run(rows, k=3), Textbook(rows, columns_of("mixed")).leave_one_out([3])[3])


def test_the_training_score_lets_each_row_be_its_own_neighbor():
    rows = distinct_rows("smooth", None)
    textbook = Textbook(rows, columns_of("smooth"))
    expected = [score(rows, [textbook.predict(row, k) for row in rows], "RMSE") for k in (1, 2, 3)]
    assert list(run(rows, tune="k", k_max=3).k_accuracy.training) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_of_equally_good_ks_an_odd_one_wins_and_then_the_nearest_to_the_root(labels, seed):
    rows = distinct_rows("smooth", labels, seed, count=16)
    by_hand = Textbook(rows, columns_of("smooth")).leave_one_out(KS)
    scores = {k: score(rows, by_hand[k], "accuracy") for k in KS}
    best = [k for k in KS if close(scores[k], max(scores.values()))]
    if len(labels) == 2:
        best = [k for k in best if k % 2] or best
    chosen = run(rows, tune="k").settings["k"]
    assert chosen in best
    assert abs(chosen - 4) == min(abs(k - 4) for k in best)


def test_with_no_tuning_k_is_the_square_root_of_the_rows():
    rows = random_rows(Random(1), "smooth", 49, "abc")
    assert run(rows, tune="none").settings["k"] == run(rows, k="sqrt").settings["k"] == 7


@pytest.mark.parametrize(("count", "k_max", "last"), [(30, None, 29), (130, None, 100), (30, 8, 8)])
def test_k_goes_up_to_k_max_or_to_all_the_other_rows(count, k_max, last):
    rows = random_rows(Random(1), "smooth", count, "ab")
    assert run(rows, tune="k", k_max=k_max).k_accuracy.k.max() == last


def answers_from(rows, learn, held, k):
    textbook = Textbook([rows[at] for at in learn], columns_of("smooth"))
    return [textbook.predict(rows[at], k) for at in held]


@pytest.mark.parametrize(("labels", "name"), [("aab", "accuracy"), (None, "RMSE")])
@pytest.mark.parametrize(("validate", "scored"), [(4, 60), (0.3, 18)])
def test_folds_and_shares_are_predicted_and_scaled_from_the_other_rows(
    labels, name, validate, scored
):
    rows = random_rows(Random(2), "smooth", 60, labels)
    result, held, answers = run(rows, k=3, validate=validate), [], []
    for split in result.run.outcome.splits:
        assert not set(split.held) & {*split.learn, *split.pool}
        held += [rows[at] for at in split.held]
        answers += answers_from(rows, split.pool, split.held, 3)
    assert result.score.rows == len({id(row) for row in held}) == scored
    assert result.score.value == pytest.approx(score(held, answers, name))


def test_each_fold_gets_its_share_of_every_class():
    rows = random_rows(Random(3), "smooth", 83, "aaaaabbc")
    folds = [
        Counter(rows[at]["y"] for at in split.held)
        for split in run(rows, k=3, validate=5).run.outcome.splits
    ]
    assert len(folds) == 5
    assert all(np.ptp([fold[label] for fold in folds]) <= 1 for label in "abc")


def test_a_chosen_k_is_chosen_again_without_each_fold():
    rows = random_rows(Random(4), "smooth", 30, None)
    result, held, answers = run(rows, tune="k"), [], []
    textbook = Textbook(rows, columns_of("smooth"))
    for split in result.run.outcome.splits:
        k = run([rows[at] for at in split.learn], tune="k").settings["k"]
        held += [rows[at] for at in split.held]
        answers += [textbook.predict(rows[at], k, without={at}) for at in split.held]
    assert result.score.value == pytest.approx(score(held, answers, "RMSE"))


def test_the_test_share_is_kept_out_of_the_choice_and_scored_once():
    rows = random_rows(Random(5), "smooth", 80, None)
    result = run(rows, rows[:2], tune="k", test=0.25)
    outcome = result.run.outcome
    used = sorted(outcome.held_out.rows)
    tested = sorted(set(range(80)) - set(used))
    assert (len(used), outcome.test_score.rows) == (60, 20)
    without = run([rows[at] for at in used], tune="k")
    assert list(result.k_accuracy.value) == pytest.approx(list(without.k_accuracy.value))
    assert result.settings["k"] == without.settings["k"]
    answers = answers_from(rows, used, tested, result.settings["k"])
    assert outcome.test_score.value == pytest.approx(
        score([rows[at] for at in tested], answers, "RMSE")
    )


@pytest.mark.parametrize(("shape", "has_chebyshev"), [("numbers", True), ("categories", False)])
def test_the_grid_leaves_out_a_metric_under_which_all_rows_tie(shape, has_chebyshev):
    random = Random(6)
    cell = random.random if shape == "numbers" else lambda: random.choice("pqrstuvw")
    rows = [{name: cell() for name in "abcdef"} | {"y": random.choice("ab")} for _ in range(1500)]
    grid = run(rows, rows[:1], tune="k").run.outcome.metric_grid()
    assert set(grid) == {"euclidean", "manhattan", *["chebyshev"] * has_chebyshev}


def test_the_baseline_is_the_commonest_label_or_the_mean():
    classes, numbers = (learnable(1, 60, task) for task in ("classify", "regress"))
    commonest = max(Counter(row["y"] for row in classes).values())
    assert run(classes, k=3).score.baseline == pytest.approx(commonest / 60)
    assert run(classes, k=3, balance=True).score.baseline == pytest.approx(0.5)
    assert run(numbers, k=3).score.baseline == pytest.approx(pstdev(row["y"] for row in numbers))


@pytest.mark.parametrize(("rare", "beats"), [(3, False), (8, True)])
def test_beating_the_baseline_takes_two_standard_errors(rare, beats):
    rows = [{"x": at + 0.5 + 900 * (at < rare), "y": "ab"[at < rare]} for at in range(40)]
    result = run(rows, k=1)
    assert (result.score.value, result.score.beats_baseline) == (1, beats)
    assert any("not clearly better" in note for note in result.notes) != beats


def test_a_class_too_rare_to_win_is_named_and_balance_lets_it_win():
    rows = [{"x": at + 0.5, "y": "rare" if at < 3 else "usual"} for at in range(40)]
    plain, balanced = (run(rows, [{"x": 1.2}], k=9, balance=flag) for flag in (False, True))
    assert list(plain.predictions.prediction) == ["usual"]
    assert any('"rare"' in note and "--balance" in note for note in plain.notes)
    assert list(balanced.predictions.prediction) == ["rare"]
    assert not any("--balance" in note for note in balanced.notes)


@pytest.mark.parametrize(
    "settings", [{}, {"tune": "k"}, {"k": 1}, {"validate": 0.3}, {"test": 0.3}]
)
@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["a"] * 6, "a"), (["a", "b"], "b"), ([2.5, 9.5], 9.5), ([4.5] * 3, 4.5)],
)
def test_one_class_or_two_rows_give_an_answer_with_a_note(settings, labels, expected):
    rows = [{"x": at * 1.5, "y": label} for at, label in enumerate(labels)]
    result = run(rows, [{"x": 1.4}], **settings)
    assert list(result.predictions.prediction) == [expected]
    assert any("every labeled row" in note or "two labeled rows" in note for note in result.notes)


def test_one_labeled_row_gives_no_score():
    try:
        result = run([{"x": 1.5, "y": "a"}], [{"x": 2.5}])
    except KnnError as error:
        assert "row" in str(error)
    else:
        assert list(result.predictions.prediction) == ["a"]
        assert math.isnan(result.score.value)
