"""Time and peak memory with default settings, up to a million rows. For Linux."""

import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import made_up, saved
from benchmarks.timing import KNN_EXCEL


def make(rows: int, path: Path) -> Path:
    return saved(made_up("mixed", rows, 10_000, 20), path)


if __name__ == "__main__":
    for rows in (100_000, 1_000_000):
        # Made in another process, whose memory the measured one cannot inherit.
        with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as maker:
            source = maker.submit(make, rows, Path(scratch, "table.xlsx")).result()
            start = time.perf_counter()
            job = subprocess.Popen([KNN_EXCEL, "predict", source], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(job.pid, 0)
            elapsed = time.perf_counter() - start
            assert status == 0
            print(f"{rows:,} rows: {elapsed:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB")
