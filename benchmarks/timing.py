"""Wall-clock times, taken in turns so that a busy moment hurts every side alike."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

KNN_EXCEL = str(Path(sys.executable).with_name("knn-excel"))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(sides: Mapping[str, Callable[[], object]], runs: int) -> dict[str, float]:
    """Return each side's median."""
    turns = [{name: seconds(work) for name, work in sides.items()} for _ in range(runs)]
    return {name: statistics.median(turn[name] for turn in turns) for name in sides}


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)


def peer(name: str, *arguments: object) -> Callable[[], object]:
    return command(sys.executable, Path(__file__).with_name("peers") / f"{name}.py", *arguments)


def show(title: str, times: Mapping[str, float]) -> None:
    print(f"{title:44}", *(f"{name} {value:.3f} s " for name, value in times.items()), flush=True)
