"""Spreading work over the processor's cores. NumPy and the compiled loops release Python's lock."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from knn_excel.progress import announce

_NAME = "knn_excel"
_PIECE = 8192
_cores = min(os.process_cpu_count() or 1, 8)  # beyond this, threads mostly wait for the lock


def share_cores(processes: int) -> None:
    """Use only this process's part of the cores."""
    global _cores
    _cores = min(_cores, -(-(os.process_cpu_count() or 1) // processes))


def _in_worker() -> bool:
    return threading.current_thread().name.startswith(_NAME)


def in_threads[Item, Answer](
    work: Callable[[Item], Answer], items: Sequence[Item], stage: str = ""
) -> list[Answer]:
    """Return work(item) for each item, in order, announcing progress under `stage`."""
    if len(items) < 2 or _cores < 2 or _in_worker():
        return [work(item) for item in items]
    pool, answers = ThreadPoolExecutor(_cores, _NAME), []
    try:
        for answer in pool.map(work, items):
            answers.append(answer)
            if stage:
                announce(stage, len(answers) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return answers


def even_parts(count: int, least: int, most: int) -> int:
    """Return into how many parts to cut some work: few, and the same number for each core."""
    cores = 1 if _in_worker() else _cores
    return max(1, min(-(-count // (most * cores)) * cores, count // least))


def in_pieces(work: Callable[[slice], None], rows: int) -> None:
    """Work through many rows in pieces that stay in the cache. Each starts at a multiple of 32."""
    in_threads(work, [slice(start, start + _PIECE) for start in range(0, rows, _PIECE)])


def one_blas_thread() -> AbstractContextManager:
    """BLAS's own threads spin between small products, and take the cores from ours."""
    return nullcontext() if _in_worker() else _blas().limit(limits=1, user_api="blas")


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
