"""The product against the plain reference, for every setting and every shortlist."""

from random import Random

import pytest

from tests.model.tables import (
    BLANK_SHAPES,
    NUMBER_SHAPES,
    SHAPES,
    assert_textbook,
    columns_of,
    random_rows,
)

GAP_METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski", "hamming")
ANGLE_METRICS = ("cosine", "correlation")
SEEDS = range(1)


def suited(shortlist, metric):
    """The tree takes neither codes nor blanks, and angles take no categories."""
    if metric in ANGLE_METRICS:
        # Rows with a huge offset are so nearly parallel that rounding decides their order.
        return [shape for shape in NUMBER_SHAPES | BLANK_SHAPES if shape != "offsets"]
    return SHAPES if shortlist != "Tree" else {} if metric == "hamming" else NUMBER_SHAPES


def random_settings(random, metric, columns, labels):
    settings = {
        "metric": metric,
        "vote": random.choice(["equal", "inverse", "similarity", "kernel"]),
    }
    if metric == "minkowski":
        settings["p"] = random.choice([1.5, 3, 12])
    if metric != "hamming":
        settings["scale"] = random.choice(["zscore", "minmax", "robust", "none"])
    if random.random() < 0.3:
        settings["weights"] = {columns[0]: 2.5, columns[-1]: 0.25}
    if labels:
        return settings | {"balance": random.random() < 0.3}
    return settings | {"average": random.choice(["mean", "median"])}


@pytest.mark.parametrize(
    ("shortlist", "metric", "shape"),
    [
        (shortlist, metric, shape)
        for shortlist in ("Everything", "Tree", "Scan")
        for metric in GAP_METRICS + ANGLE_METRICS
        for shape in suited(shortlist, metric)
    ],
)
def test_every_shortlist_gives_the_reference_answers(force, shortlist, metric, shape):
    force(shortlist)
    for seed in SEEDS:
        random, columns = Random(f"{shortlist} {metric} {shape} {seed}"), columns_of(shape)
        labels = random.choice([None, None, "ab", "abc", "abcdefghijkl"])
        known = random_rows(random, shape, 70, labels)
        known += [row | {"y": random.choice(known)["y"]} for row in random.sample(known, 10)]
        new = random_rows(random, shape, 6, labels) + known[-2:]
        settings = random_settings(random, metric, columns, labels)
        assert_textbook(known, new, columns, random.choice([1, 2, 4, 7, 20]), **settings)


@pytest.mark.parametrize("k", [1, 2, 3, 4, 6, 11, 40])
@pytest.mark.parametrize("labels", ["ab", "abcd", "abcdefghijkl"])
def test_tied_votes_follow_the_rules(labels, k):
    random = Random(f"{labels} {k}")
    known, new = random_rows(random, "ties", 40, labels), random_rows(random, "ties", 40)
    assert_textbook(known, new, columns_of("ties"), k, metric="manhattan", scale="none")


@pytest.mark.parametrize("vote", ["equal", "inverse"])
@pytest.mark.parametrize("k", [1, 2, 3, 4, 9])
def test_a_median_follows_the_shares_of_tied_rows(k, vote):
    random = Random(f"{vote} {k}")
    known, new = random_rows(random, "categories", 50), random_rows(random, "categories", 25)
    assert_textbook(known, new, columns_of("categories"), k, average="median", vote=vote)


@pytest.mark.parametrize("shortlist", ["Everything", "Tree", "Scan"])
@pytest.mark.parametrize("metric", ANGLE_METRICS)
def test_parallel_rows_all_tie_though_rounding_tells_them_apart(force, shortlist, metric):
    force(shortlist)
    known = [{"a": 0.1 * n, "b": 0.7 * n, "c": 0.3 * n, "y": n * 1.5} for n in range(1, 40)]
    known += [row | {"b": -row["b"]} for row in known]
    result = assert_textbook(known, known[:3], ["a", "b", "c"], 1, metric=metric)
    assert list(result.predictions.prediction) == pytest.approx([30] * 3)
