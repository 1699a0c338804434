"""Worksheet functions through xlwings' call path, with COM faked, beside a scikit-learn function.

It needs the fake COM layer that the tests use, from ../shared/yardstick.
"""

import statistics
from functools import partial

import numpy as np
import xlwings
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.timing import seconds
from tests.support import SHARED
from tests.udfs import excel

excel.start(str(SHARED / "yardstick"))


@xlwings.func
@xlwings.arg("known_x", np.array, ndim=2)
def SCIKIT(new_x, known_x, known_y, k):
    center, spread = known_x.mean(axis=0), known_x.std(axis=0)
    model = KNeighborsRegressor(int(k)).fit((known_x - center) / spread, known_y)
    return float(model.predict([(new_x - center) / spread])[0])


def measure(rows: int) -> None:
    import fake_com

    random = np.random.default_rng(rows)
    known, new = random.normal(size=(rows, 8)), random.normal(size=(30, 8))
    amounts = known[:, :3].sum(axis=1, keepdims=True)
    classes = np.where(amounts > 0, "yes", "no")
    calls = {
        "SCIKIT": lambda row: (row, known, amounts, 5.0),
        "KNN_PREDICT": lambda row: (row, known, amounts, 5.0),
        "KNN_PROBA": lambda row: (row, known, classes),
        "KNN_NEIGHBORS": lambda row: (row, known, amounts, 5.0),
        "KNN_DISTANCE": lambda row: (row, known, amounts, 5.0),
        "KNN_CHECK": lambda row: (row, known, amounts),
        "KNN_ACCURACY": lambda row: (known, classes),
        "KNN_BEST_K": lambda row: (known, amounts),
        "KNN_SIMILAR": lambda row: (known,),
    }
    for name, arguments in calls.items():
        module, times = "benchmarks.cells" if name == "SCIKIT" else excel.MODULE, []
        __import__(module)
        for row in new:
            given = [
                fake_com.Range(tuple(map(tuple, part.tolist()))) if np.ndim(part) else part
                for part in arguments(row[None])
            ]
            times.append(seconds(partial(fake_com.call, module, name, *given)) * 1000)
        print(
            f"{rows:,} x 8 {name:14} first {times[0]:7.1f} ms, then {statistics.median(times):.2f}"
        )


if __name__ == "__main__":
    for size in (100, 2000, 50_000):
        measure(size)
