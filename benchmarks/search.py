"""knn_excel.nearest beside FAISS and, for few columns, SciPy's k-d tree. 4,000 queries each."""

import faiss
import numpy as np
from scipy.spatial import KDTree

from benchmarks.timing import in_turns, show
from knn_excel import nearest

CASES = (  # rows, columns, k
    (50_000, 4, 10),
    (50_000, 10, 25),
    (100_000, 20, 25),
    (30_000, 30, 10),
    (100_000, 30, 100),
    (30_000, 64, 10),
)
METRICS = {"euclidean": (faiss.METRIC_L2, 2), "manhattan": (faiss.METRIC_L1, 1)}


def compare(rows: int, columns: int, k: int, metric: str) -> None:
    known, new = np.split(np.random.default_rng(7).normal(size=(rows + 4000, columns)), [rows])
    code, power = METRICS[metric]
    sides = {
        "knn_excel": lambda: nearest(known, new, k, metric),
        "FAISS": lambda: faiss.knn(new.astype(np.float32), known.astype(np.float32), k, code),
    }
    if columns <= 10:
        sides["SciPy"] = lambda: KDTree(known).query(new, k, p=power, workers=-1)
    ours, theirs = sides["knn_excel"]()[0], sides["FAISS"]()[0] ** (1 / power)
    assert np.allclose(ours, theirs, atol=1e-3)
    show(f"{rows:,} x {columns}, k = {k}, {metric}", in_turns(sides, runs=5))


if __name__ == "__main__":
    for name in METRICS:
        for case in CASES:
            compare(*case, name)
