"""Everything that the command line prints: answers on stdout, problems and progress on stderr."""

import errno
import io
import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from knn_excel.errors import KnnError
from knn_excel.progress import watched_by

if TYPE_CHECKING:
    from rich.progress import Progress

LONG_SECONDS = 1.0
COMPILING = "Compiling"

# Characters that steer a terminal, or reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_screen = threading.RLock()
_bar: Progress | None = None


def prepare() -> None:
    """Let a pipe or console with a narrow code page show a character it lacks as its number."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def say(text: str) -> None:
    _write(_harmless(text), sys.stdout)


def say_json(record: dict[str, Any]) -> None:
    # Escaped to ASCII, it is the same JSON in every code page.
    _write(json.dumps(record, ensure_ascii=True), sys.stdout)


def warn(text: str) -> None:
    _write(_harmless(text), sys.stderr)


def _harmless(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def _write(text: str, stream: TextIO) -> None:
    with _screen:
        if _bar:
            _bar.stop()
        try:
            print(text, file=stream, flush=True)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            # A reader that has left (EINVAL on Windows) is no reason to leave files unsaved.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise KnnError(f"The answer cannot be printed: {error.strerror}.") from None
        if _bar:
            _bar.start()


class _Display:
    """Remembers the stage, so that a bar can appear in the middle of one."""

    def __init__(self) -> None:
        self.stage = "Working"
        self.done: float | None = None
        self.said_compiling = False

    def __call__(self, stage: str, done: float | None) -> None:
        with _screen:
            if stage == COMPILING and not self.said_compiling:
                self.said_compiling = True
                warn("Compiling the fast search. This happens once after installing.")
            self.stage, self.done = stage, done
            self._draw()

    def show(self) -> None:
        global _bar
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        with _screen:
            stage, terminal = TextColumn("{task.description}", markup=False), Console(stderr=True)
            if not terminal.is_interactive:
                return
            _bar = Progress(
                *(stage, BarColumn(), TimeElapsedColumn()),
                console=terminal,
                transient=True,
                redirect_stdout=False,
                refresh_per_second=5,
            )
            _bar.add_task("")
            self._draw()
            _bar.start()

    def hide(self) -> None:
        global _bar
        if _bar:
            _bar.stop()
        _bar = None

    def _draw(self) -> None:
        if _bar:
            task = _bar.tasks[0]
            task.description = _harmless(self.stage)
            # Without a total, the bar pulses.
            task.total, task.completed = (None, 0) if self.done is None else (1, self.done)


@contextmanager
def progress() -> Iterator[None]:
    """Show a bar on a terminal, once the work inside has proved long."""
    display = _Display()
    timer = threading.Timer(LONG_SECONDS, display.show)
    if sys.stderr and sys.stderr.isatty():
        timer.start()
    try:
        with watched_by(display):
            yield
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        display.hide()
