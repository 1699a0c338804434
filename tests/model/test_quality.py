"""The figures on KNN Quality, against scikit-learn's."""

from random import Random

import numpy as np
import pytest
from sklearn import metrics

from knn_excel.model.quality import ClassQuality, NumberQuality, round_ticks
from tests.model.tables import learnable, random_rows, run


def judged(rows, **settings):
    outcome = run(rows, rows[:1], k=7, **settings).run.outcome
    return ClassQuality.of(outcome.problem, outcome.held_out), outcome.held_out


@pytest.mark.parametrize("labels", ["aab", "aaaabbcd"])
def test_the_figures_per_class_are_scikit_learns(labels):
    quality, held = judged(random_rows(Random(1), "smooth", 150, labels))
    expected = metrics.precision_recall_fscore_support(
        held.actual, held.predicted, average=None, zero_division=np.nan
    )
    ours = quality.precision, quality.recall, quality.f1, quality.tested
    np.testing.assert_allclose(ours, expected)
    matrix = metrics.confusion_matrix(held.actual, held.predicted)
    assert quality.matrix[:-1, :-1].tolist() == matrix.tolist()
    assert quality.mix_ups[0, 2] == (matrix - np.diag(matrix.diagonal())).max()
    for label, shares in enumerate(held.class_shares.round(12).T):
        assert quality.auc[label] == pytest.approx(
            metrics.roc_auc_score(held.actual == label, shares)
        )


@pytest.mark.parametrize(("positive", "label"), [(None, 1), ("a", 0)])
def test_the_curves_are_those_of_the_named_label_or_else_of_the_rarer(positive, label):
    quality, held = judged(random_rows(Random(2), "smooth", 200, "aaab"), positive=positive)
    (ranking,) = quality.rankings
    hits, shares = held.actual == label, held.class_shares[:, label].round(12)
    alarms, found, _ = metrics.roc_curve(hits, shares, drop_intermediate=False)
    assert ranking.label == label
    assert {*zip(ranking.false_alarms, ranking.found, strict=True)} <= {
        *zip(alarms, found, strict=True)
    }
    assert np.trapezoid(ranking.found, ranking.false_alarms) == pytest.approx(
        ranking.auc, abs=0.005
    )
    for at, cutoff in enumerate(ranking.cutoffs):
        assert ranking.flagged[at] == (shares >= cutoff).sum()
        assert ranking.recall[at] == pytest.approx(metrics.recall_score(hits, shares >= cutoff))


def test_a_perfect_ranking_finds_every_row_as_early_as_can_be():
    rows = [{"x": at + 0.5 + 900 * (at < 20), "y": "ab"[at < 20]} for at in range(100)]
    (ranking,) = judged(rows)[0].rankings
    assert ranking.found_by_tenth[:3] == pytest.approx([0.5, 1, 1])
    assert ranking.lifts[[0, 4, 9]] == pytest.approx([5, 2, 1])
    assert ranking.hit_rates[[0, 4, 9]] == pytest.approx([1, 0.4, 0.2])


def test_hundreds_of_classes_fit_a_small_matrix_that_still_counts_every_row():
    rows = random_rows(Random(3), "smooth", 900, [f"kind {n}" for n in range(300)])
    quality, _ = judged(rows, k_max=1)
    assert quality.matrix.shape == (11, 11)
    assert quality.matrix.sum() == quality.tested.sum() == 900


def test_the_misses_are_scikit_learns_and_agree_with_the_score():
    outcome = run(learnable(1, 200, "regress"), k=5).run.outcome
    held, quality = outcome.held_out, NumberQuality.of(outcome.held_out)
    assert quality.misses.mae == pytest.approx(
        metrics.mean_absolute_error(held.actual, held.predicted)
    )
    assert quality.misses.r2 == pytest.approx(metrics.r2_score(held.actual, held.predicted))
    assert quality.misses.rmse == pytest.approx(outcome.score.value)
    assert quality.baseline.rmse == pytest.approx(outcome.score.baseline)
    assert quality.bar_rows.sum() == quality.band_rows.sum() == 200
    assert quality.largest[0] == np.abs(held.predicted - held.actual).argmax()


@pytest.mark.parametrize(
    ("low", "high"), [(0, 0), (3, 3), (-7.2, 41), (1e-9, 3e-9), (1.7e9, 1.7e9 + 3), (-5e20, -1e20)]
)
def test_an_axis_has_a_few_ticks_that_cover_its_values(low, high):
    ticks = round_ticks(low, high)
    assert 2 <= len(np.unique(ticks)) <= 10
    assert ticks[0] <= low + abs(low) * 1e-12
    assert ticks[-1] >= high - abs(high) * 1e-12
