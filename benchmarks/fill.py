"""knn_excel.fill beside scikit-learn's KNNImputer, with a tenth of the cells hidden.

    python -m benchmarks.fill            # made-up tables of 1,000, 5,000 and 20,000 rows
    python -m benchmarks.fill FOLDER     # every CSV file in a folder

Errors are in standard deviations, averaged over the columns of numbers, 0/1 columns included.
KNNImputer gets those columns scaled and may answer 0.6 for a 0/1 column; fill gets the raw table
and may not. Each runs twice in a new process. The first run of fill includes loading knn_excel and
its compiled search; loading scikit-learn is never counted.
"""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

HIDDEN = 0.1
TITLES = ("RMSE", "MAE", "first, wall s", "first, CPU s", "again, wall s", "again, CPU s")
Answer = tuple[pd.DataFrame, list[float]]  # the numbers, and the times under TITLES


def made_up(rows: int) -> pd.DataFrame:
    """Columns that follow four hidden traits, straight, skewed, bent or not at all."""
    random = np.random.default_rng(rows)
    traits = random.normal(size=(rows, 4))
    mixes = traits @ random.normal(size=(4, 10)) / 2 + random.normal(size=(rows, 10)) * 0.3
    table = pd.DataFrame(mixes[:, :5].round(3), columns=[f"Measure {n}" for n in range(1, 6)])
    table["Income"] = (np.exp(mixes[:, 5] / 2) * 40_000).round(2)
    table["Wear"] = (mixes[:, 6] ** 2).round(2)
    table["Rooms"] = (mixes[:, 7] + 4).round().clip(1, 8)
    table["Member"] = (mixes[:, 8] > 0.3) * 1.0
    table["Noise"] = random.normal(size=rows).round(3)
    table["Region"] = np.array(["North", "East", "South", "West"])[traits.argmax(axis=1)]
    return table


def tables(arguments: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    if arguments:
        yield from (
            (file.stem, pd.read_csv(file)) for file in sorted(Path(arguments[0]).glob("*.csv"))
        )
    else:
        yield from (("made up", made_up(rows)) for rows in (1000, 5000, 20_000))


def timed(work: Callable[[], pd.DataFrame]) -> Answer:
    seconds = []
    for _ in range(2):
        wall, cpu = time.perf_counter(), time.process_time()
        filled = work()
        seconds += [time.perf_counter() - wall, time.process_time() - cpu]
    return filled, seconds


def with_fill(table: pd.DataFrame, numbers: list[str]) -> Answer:
    def work() -> pd.DataFrame:
        import knn_excel

        return knn_excel.fill(table).filled[numbers]

    return timed(work)


def with_imputer(table: pd.DataFrame, numbers: list[str]) -> Answer:
    from sklearn.impute import KNNImputer

    def work() -> pd.DataFrame:
        own = table[numbers]
        imputer = KNNImputer().set_output(transform="pandas")
        return imputer.fit_transform((own - own.mean()) / own.std()) * own.std() + own.mean()

    return timed(work)


def errors(filled: pd.DataFrame, truth: pd.DataFrame, hidden: pd.DataFrame) -> tuple[float, float]:
    """Return the RMSE and the MAE. A cell that stays blank counts as the column's mean."""
    misses = ((filled.astype(float).fillna(truth.mean()) - truth) / truth.std()).where(hidden)
    return float(((misses**2).mean() ** 0.5).mean()), float(misses.abs().mean().mean())


def compare(name: str, table: pd.DataFrame) -> None:
    numbers = table.select_dtypes("number")
    # Nobody fills a row counter or a constant.
    counters = [c for c in numbers if numbers[c].dtype.kind == "i" and numbers[c].is_unique]
    truth = numbers.drop(columns=counters).loc[:, numbers.nunique() > 1]
    hidden = table.notna() & (np.random.default_rng(0).random(table.shape) < HIDDEN)
    hidden[counters] = False
    figures = []
    for method in (with_fill, with_imputer):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            filled, seconds = process.submit(method, table.mask(hidden), list(truth)).result()
        figures.append([*errors(filled, truth, hidden[list(truth)]), *seconds])
    pairs = (f"{ours:7.2f}{theirs:7.2f}" for ours, theirs in zip(*figures, strict=True))
    print(f"{name:20}{len(table):7,}", *pairs, sep="  ", flush=True)


if __name__ == "__main__":
    print(f"{'':27}", *(f"{title:>14}" for title in TITLES), sep="  ")
    print(f"{'table':20}{'rows':>7}", *["   fill   peer"] * len(TITLES), sep="  ")
    for pair in tables(sys.argv[1:]):
        compare(*pair)
