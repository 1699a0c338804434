"""Work spread over processes, of which none outlives the command and none can sink another."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import Any

from knn_excel.api import files
from knn_excel.model.threads import share_cores


def in_processes[Task, Answer](
    work: Callable[[Task], Answer],
    tasks: Sequence[Task],
    processes: int,
    lost: Callable[[Task], Answer],
) -> Generator[Answer]:
    """Yield work(task) for each task in order, or lost(task) where its process died."""
    answers: dict[int, Answer] = {}
    position, alone = 0, False
    while position < len(tasks):
        # After a death, the first unfinished task runs alone, to learn whether it was the cause.
        waiting = [at for at in range(position, len(tasks)) if at not in answers]
        waiting = waiting[:1] if alone else waiting
        futures = {}
        with _pool(min(processes, len(waiting) or 1)) as pool:
            try:
                for at in waiting:
                    futures[at] = pool.submit(work, tasks[at])
                while position in futures or position in answers:
                    yield (
                        answers.pop(position) if position in answers else futures[position].result()
                    )
                    position += 1
                alone = False
            except BrokenProcessPool:
                pool.shutdown()
                answers |= {
                    at: future.result()
                    for at, future in futures.items()
                    if at >= position and future.done() and not future.exception()
                }
                if alone:
                    answers.setdefault(position, lost(tasks[position]))
                alone = not alone


@contextmanager
def _pool(processes: int) -> Iterator[ProcessPoolExecutor]:
    # Spawned, as on Windows and macOS: a fork would copy the locks of running threads.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(processes, context, _start, (lifeline, processes))
    try:
        yield pool
    finally:
        held.close()
        pool.shutdown(cancel_futures=True)
        lifeline.close()


def _start(lifeline: Any, processes: int) -> None:
    gc.set_threshold(500_000)  # cells make many objects and few cycles
    share_cores(processes)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command decides, and lets go of the line
    threading.Thread(target=_end_with_the_command, args=(lifeline,), daemon=True).start()


def _end_with_the_command(lifeline: Any) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()
    with files.WRITING:
        os._exit(0)
