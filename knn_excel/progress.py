"""How long work tells the door that started it how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Watcher = Callable[[str, float | None], None]
"""Takes the stage ("Reading") and the share of it that is done, if known. May raise to cancel."""

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def announce(stage: str, done: float | None = None) -> None:
    if watcher := _watcher.get():
        watcher(stage, done)
