"""The other models get the same rows as kNN, and nothing that kNN was barred from."""

from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, naive_bayes

import knn_excel
from knn_excel.model import compare, rivals
from tests.model.tables import learnable, noise, run, with_rule_columns
from tests.model.test_rules import EVERY_RULE, days


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(rivals, "_TREES", 8)


def scores(result):
    return result.comparison.set_index("model").value


@cache
def straight_line():
    frame = noise(1, 200, columns=6)
    frame["kind"] = np.resize(["usual", "usual", "special"], 200)
    frame["y"] = 50 + 30 * frame.x0 - 4 * frame.x1 + 9 * (frame.kind == "special") + frame.y / 10
    return knn_excel.predict(frame.assign(x1=frame.x1 * 100), "y", k=5, validate=5, compare=True)


def test_a_straight_line_is_won_clearly_by_a_linear_model():
    result = straight_line()
    table = result.comparison.set_index("model")
    assert set(table.index[:4]) == {"Linear regression", "Ridge", "Lasso", "Elastic net"}
    assert table.value["kNN"] == pytest.approx(result.score.value)
    assert not table.near_best[["kNN", "Random forest"]].any()
    assert "a clear lead" in result.as_json()["comparison"]["summary"]


def test_coefficients_are_in_the_columns_own_units_and_lasso_drops_useless_columns():
    lines = straight_line().coefficients.set_index("column")
    expected = {"(intercept)": 50, "x0": 30, "kind": 9, "x1": -0.04}
    assert lines["Linear regression"][:4].to_dict() == pytest.approx(expected, rel=0.01)
    assert (lines.category["kind"], lines.against["kind"]) == ("special", "usual")
    dropped = straight_line().as_json()["comparison"]["lasso_drops"]
    assert set(dropped) == set(lines.index[lines.Lasso == 0]) >= {"x2", "x3"}


def test_the_scores_are_those_of_scikit_learn_on_knns_own_folds():
    rows = learnable(1, 120, "classify")
    frame = pd.DataFrame(rows)[["size", "age", "noise_a", "y"]]
    result, right = knn_excel.predict(frame, "y", k=5, validate=4), np.zeros(2)
    for split in result.run.outcome.splits:
        learn, held = (frame.iloc[at] for at in (split.learn, split.held))
        x, new = (part.drop(columns="y").fillna(learn.noise_a.median()) for part in (learn, held))
        peers = linear_model.LogisticRegression(alpha=0), naive_bayes.GaussianNB()
        right += [(peer.fit(x, learn.y).predict(new) == held.y).sum() for peer in peers]
    ours = scores(result)[["Logistic regression", "Gaussian naive Bayes"]]
    assert list(ours) == pytest.approx(right / 120)
    assert set(result.run.outcome.comparison().skipped) == {
        "Bernoulli naive Bayes",
        "Multinomial naive Bayes",
    }


@pytest.mark.parametrize(("positive", "sign"), [("yes", 1), ("no", -1)])
def test_with_a_positive_label_the_models_rank_and_the_coefficients_speak_of_it(positive, sign):
    result = run(learnable(2, 120, "classify"), k=5, validate=2, positive=positive)
    assert scores(result)["kNN"] == pytest.approx(result.score.value)
    assert scores(result)["Logistic regression"] > 0.9
    lines = result.coefficients.set_index("column")
    assert set(lines.label) == {positive}
    assert np.sign(lines.Ridge["size"]) == sign


def test_on_noise_no_model_is_called_clearly_best():
    table = knn_excel.predict(noise(3, 200, ["no", "yes"]), "y", k=5, validate=3).comparison
    assert table.value.max() < 0.6
    assert table.near_best[1]


def test_sorting_rows_and_moving_columns_changes_no_score():
    rows = learnable(4, 80, "regress")
    moved = [dict(reversed(row.items())) for row in reversed(rows)]
    assert run(rows, k=3, validate=2).comparison.equals(run(moved, k=3, validate=2).comparison)


@pytest.fixture
def folds_given(monkeypatch):
    """Runs a comparison of the quickest model, and returns the folds that it was given."""
    given, answers = [], compare._Field.answers
    monkeypatch.setattr(compare, "FOR_NUMBERS", rivals.FOR_NUMBERS[:1])
    monkeypatch.setattr(
        compare._Field,
        "answers",
        lambda field, rival: given.extend(field.folds) or answers(field, rival),
    )
    return lambda result: result.run.outcome.comparison() and given


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize("validate", [None, 40, 0.3])
@pytest.mark.parametrize(
    "rules", [{"before": "day"}, {"group": "customer"}, EVERY_RULE], ids="+".join
)
def test_no_model_learns_from_a_row_that_a_rule_bars(folds_given, rules, validate, later):
    rows = with_rule_columns(Random(1), learnable(5, 150, "regress"), days=50)
    new = rows[0] | {"day": pd.Timestamp(2030 if later else 2024, 1, 9)}
    result = run(
        rows, [new], ["size", "age", "day"], k=3, k_max=1, validate=validate, test=0.1, **rules
    )
    folds, frame = folds_given(result), pd.DataFrame(rows)
    splits = result.run.outcome.splits
    assert 0 < len(folds) <= 12
    for fold in folds:
        learn, held = frame.iloc[fold.learn], frame.iloc[fold.held]
        assert not set(fold.learn) & set(fold.held)
        assert set(fold.learn) <= {row for split in splits for row in split.learn}
        assert "before" not in rules or learn.day.max() < held.day.min()
        assert "group" not in rules or not set(learn.customer) & set(held.customer)


def test_a_forecast_is_compared_with_forecasts(folds_given):
    result = run(days(50), days(3, 50), k=3)
    (fold,) = folds_given(result)
    assert (sorted(fold.learn), sorted(fold.held)) == (list(range(40)), list(range(40, 50)))
    assert scores(result)["kNN"] == pytest.approx(result.score.value)


def test_the_other_models_are_told_the_within_column(folds_given):
    rows = with_rule_columns(Random(2), learnable(6, 90, "regress"))
    rows = [row | {"y": row["age"] + 500.5 * (row["district"] == "north")} for row in rows]
    result = run(rows, columns=["age"], k=3, within="district")
    assert scores(result)["Linear regression"] == pytest.approx(0, abs=1e-6)
    assert "district" in list(result.coefficients.column)


def test_a_model_that_would_take_long_learns_from_a_stated_sample(monkeypatch):
    linear, ridge, *_ = rivals.FOR_NUMBERS
    thrifty = replace(linear, allowance=4000), replace(ridge, allowance=100)
    monkeypatch.setattr(compare, "FOR_NUMBERS", thrifty)
    record = knn_excel.predict(noise(7, 400), "y", k=3, compare=True).as_json()["comparison"]
    samples = {line["model"]: line["sample_rows"] for line in record["models"]}
    assert samples == {"kNN": None, "Linear regression": 200}
    assert "too long" in record["left_out"]["Ridge"]


def test_the_comparison_is_made_once_and_only_when_asked(folds_given, monkeypatch, tmp_path):
    made, real = [], compare.compare
    monkeypatch.setattr(compare, "compare", lambda *given: made.append(1) or real(*given))
    plain, asked = (run(learnable(7, 40, "regress"), k=3, compare=flag) for flag in (None, True))
    plain.save(tmp_path / "plain.xlsx")
    assert (plain.as_json()["comparison"], made) == (None, [])
    asked.save(tmp_path / "asked.xlsx")
    assert asked.as_json()["comparison"]["summary"][:40] in " ".join(asked.answer().split())
    assert (len(asked.comparison), made) == (2, [1])
