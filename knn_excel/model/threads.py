"""Spreading work over the processor's cores. NumPy and the compiled loops release Python's lock."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from knn_excel.progress import announce

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_NAME = "knn_excel"
_CORES = min(os.cpu_count() or 1, 8)  # beyond this, threads mostly wait for the lock


def in_threads(
    work: Callable[[Item], Answer], items: Sequence[Item], stage: str = ""
) -> list[Answer]:
    """Return work(item) for each item, in order, announcing progress under `stage`."""
    if len(items) < 2 or threading.current_thread().name.startswith(_NAME):
        return [work(item) for item in items]
    pool, answers = ThreadPoolExecutor(_CORES, _NAME), []
    try:
        for answer in pool.map(work, items):
            answers.append(answer)
            if stage:
                announce(stage, len(answers) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return answers
