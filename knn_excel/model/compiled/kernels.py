"""Compiling a loop once, and loading it quickly in every later run."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any

from numba import njit
from numba.core import caching, event

from knn_excel.progress import announce

# Without _nrt, Numba would count references to the arrays at every call in the inner loops.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

inlined: Any = njit(forceinline=True, **_OPTIONS)


def kernel(signature: str) -> Callable[[Callable], Any]:
    """Compile a function now, or load it from the cache. It runs without the interpreter lock."""

    def compile_(function: Callable) -> Any:
        compiled: Any = njit(nogil=True, **_OPTIONS)(function)
        with suppress(RuntimeError):  # no folder can be written, so every run compiles
            compiled._cache = _QuickCache(function)
        with event.install_listener("numba:compile", _Announcer()):
            compiled.compile(signature)
        compiled.disable_compile()
        return compiled

    return compile_


class _QuickCache(caching.FunctionCache):
    """Numba's own cache first readies the whole compiler, which takes longer than most searches."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        unready = copy(target_context)
        unready.refresh = lambda: None
        return super().load_overload(sig, unready)


class _Announcer(event.Listener):
    def on_start(self, event: event.Event) -> None:
        announce("Compiling")

    def on_end(self, event: event.Event) -> None:
        pass
