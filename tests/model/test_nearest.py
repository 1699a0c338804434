"""knn_excel.nearest against float64 brute force, and the product against scikit-learn."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import neighbors, preprocessing

import knn_excel
from knn_excel import KnnError
from knn_excel.model.search.ruler import Ruler
from knn_excel.model.search.shortlists import Scan

SCIPY_NAMES = {"manhattan": "cityblock"}
METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation", "hamming")
ARRAYS = {
    "normal": lambda random, size: random.normal(size=size),
    "few values": lambda random, size: random.integers(0, 3, size) * 1.0,
    "copies": lambda random, size: random.normal(size=(30, size[1]))[
        random.integers(0, 30, size[0])
    ],
    "offset": lambda random, size: 1.7e9 + random.integers(0, 200, size) / 8,
    "far clusters": lambda random, size: (
        random.normal(size=size) + 1e8 * random.integers(0, 3, (size[0], 1))
    ),
    "outliers": lambda random, size: (
        random.normal(size=size) * np.where(random.random(size) < 0.01, 1e25, 1)
    ),
    "tiny": lambda random, size: random.normal(size=size) * 1e-40,
    "unequal columns": lambda random, size: (
        random.integers(0, 4, size) * 1e6 ** np.linspace(-1, 1, size[1])
    ),
    "near ties": lambda random, size: random.integers(0, 3, size) + random.random(size) * 1e-7,
}


def brute_force(known, new, metric, p=3):
    if metric == "hamming":
        return (new[:, None] != known).sum(axis=2) * 1.0
    power = {"p": p} if metric == "minkowski" else {}
    return cdist(new, known, SCIPY_NAMES.get(metric, metric), **power)


@pytest.mark.parametrize("kind", ARRAYS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "minkowski"])
@pytest.mark.parametrize("shortlist", ["Everything", "Tree", "Scan"])
def test_no_shortlist_misses_a_nearer_row(force, shortlist, metric, kind):
    force(shortlist)
    random = np.random.default_rng(list(f"{shortlist}{metric}{kind}".encode()))
    rows = ARRAYS[kind](random, (1340, int(random.choice([1, 3, 5, 9, 17]))))
    known, new, k = rows[:1300], rows[1297:], int(random.choice([1, 6, 40]))
    distances, found = knn_excel.nearest(known, new, k, metric, p=3)
    every = brute_force(known, new, metric)
    np.testing.assert_allclose(distances, np.sort(every)[:, :k], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(every, found, 1), rtol=1e-12)
    assert all(len(set(line)) == k for line in found.tolist())


@pytest.mark.parametrize("kind", ARRAYS)
@pytest.mark.parametrize("apart", [0, 30, 1000])
def test_no_row_that_the_scan_leaves_out_is_under_its_floor(kind, apart):
    random = np.random.default_rng(list(kind.encode()))
    rows = ARRAYS[kind](random, (2200, 12))
    rows = rows + apart * rows.std() * random.integers(0, 2, (2200, 1))
    known, new = rows[:2000], rows[2000:]
    ruler = Ruler(2.0, np.ones(12), np.zeros(12, bool))
    proposed, floors = Scan(known, ruler, np.full(2000, -1)).propose(new, 12, None, hopeful=True)
    others = cdist(new, known)
    for line, points in zip(others, proposed, strict=True):
        line[points[points >= 0]] = np.inf
    assert (others.min(axis=1) >= floors).all()


def test_a_loop_is_compiled_where_no_cache_can_be_written(monkeypatch):
    from knn_excel.model.compiled.kernels import kernel

    monkeypatch.setattr("numba.core.config.CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr("numba.core.config.CACHE_DIR", "")

    @kernel("f8(f8)")
    def doubled(number):
        return 2 * number

    assert doubled(4.0) == 8


def test_a_later_run_loads_the_scan_without_the_compiler():
    import knn_excel.model.compiled.scan  # noqa: F401  (fills the cache)

    code = "import sys, knn_excel.model.compiled.scan; print('scipy.linalg' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("shortlist", ["Everything", "Scan"])
@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_is_scipys(force, shortlist, metric):
    force(shortlist)
    random = np.random.default_rng(1)
    known, new = (random.integers(0, 6, (rows, 12)) - 1.5 for rows in (700, 300))
    distances, _ = knn_excel.nearest(known, new, 9, metric, p=3)
    np.testing.assert_allclose(distances, np.sort(brute_force(known, new, metric))[:, :9])


@pytest.mark.parametrize("shortlist", ["Everything", "Tree", "Scan"])
def test_of_equally_near_rows_the_earlier_comes_first(force, shortlist):
    force(shortlist)
    rows = ARRAYS["few values"](np.random.default_rng(2), (900, 4))
    _, found = knn_excel.nearest(rows[50:], rows[:50], 30, "manhattan")
    expected = brute_force(rows[50:], rows[:50], "manhattan").argsort(kind="stable")
    assert found.tolist() == expected[:, :30].tolist()


def test_a_zero_row_is_at_distance_one_from_everything():
    distances, _ = knn_excel.nearest([[0, 0], [3, 4]], [[0, 0], [6, 8]], 2, "cosine")
    assert distances.ravel() == pytest.approx([1, 1, 0, 1])


@pytest.mark.parametrize(
    ("known", "new", "k", "said"),
    [
        ([[1, 2]], [[1]], 1, "2 columns"),
        ([[1], [2]], [[1]], 3, "2 known rows"),
        ([[1], [np.nan]], [[1]], 1, r"known\[1, 0\]"),
        ([[1], [2]], [["a"]], 1, "only numbers"),
    ],
)
def test_arrays_that_have_no_distances_are_refused(known, new, k, said):
    with pytest.raises(KnnError, match=said):
        knn_excel.nearest(known, new, k)


SCALERS = {
    "zscore": preprocessing.StandardScaler,
    "minmax": preprocessing.MinMaxScaler,
    "robust": preprocessing.RobustScaler,
    "none": preprocessing.FunctionTransformer,
}
VOTES = {
    "equal": "uniform",
    "inverse": "distance",
    "similarity": lambda distances: 1 / (1 + distances),
    "kernel": lambda distances: np.exp(-distances),
}


@pytest.mark.parametrize("scale", SCALERS)
@pytest.mark.parametrize("metric", METRICS[:-1])
def test_answers_without_ties_are_scikit_learns(metric, scale):
    random = np.random.default_rng(3)
    rows = random.normal(size=(100, 4)) * [1, 5, 0.2, 2] + [0, 9, 1, -3]
    numbers, frame = random.normal(size=80), pd.DataFrame(rows, columns=list("abcd"))
    scaled = SCALERS[scale]().fit(rows[:80]).transform(rows)
    power = {"p": 3} if metric == "minkowski" else {}
    for (vote, weights), classify in zip(VOTES.items(), [True, False, True, False], strict=True):
        classify ^= scale in ("zscore", "none")
        labels = np.where(numbers > 0, "up", "down") if classify else numbers
        peer = neighbors.KNeighborsClassifier if classify else neighbors.KNeighborsRegressor
        peer = peer(5, weights=weights, metric=metric, algorithm="brute", **power)
        peer.fit(scaled[:80], labels)
        settings = {"k": 5, "metric": metric, "scale": scale, "vote": vote, **power}
        ours = knn_excel.predict(frame[:80].assign(y=labels), "y", frame[80:], **settings)
        assert list(ours.predictions.prediction) == pytest.approx(
            peer.predict(scaled[80:]).tolist()
        )
        assert list(ours.neighbors.distance) == pytest.approx(
            peer.kneighbors(scaled[80:])[0].ravel()
        )


def peak_megabytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_memory_stays_bounded_when_thousands_of_different_rows_tie(force):
    force("Everything")
    angles = np.linspace(0, 6, 6000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    (distances, _), peak = peak_megabytes(lambda: knn_excel.nearest(circle, np.zeros((1500, 2)), 3))
    assert distances == pytest.approx(1)
    assert peak < 60  # one float for each pair of rows would take 72


@pytest.mark.parametrize("labels", [["no", "no", "yes"], np.linspace(1, 2, 997)])
def test_memory_stays_bounded_when_thousands_of_rows_are_equal(labels):
    frame = pd.DataFrame({"a": np.arange(12_000) % 2, "y": np.resize(labels, 12_000)})
    result, peak = peak_megabytes(lambda: knn_excel.predict(frame, "y", frame[["a"]], tune="k"))
    assert result.run.outcome.predictions.neighbors.unlisted.min() > 5000
    assert peak < 300  # one float for each pair of rows would take 1,152
