"""The process that does one tab's work. Ending it is the only way to stop a long read."""

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from knn_excel.app.orders import Order
from knn_excel.app.views import View
from knn_excel.errors import KnnError
from knn_excel.progress import watched_by

type Progress = tuple[str, float | None]

_PULSE_SECONDS = 0.2
_OUT_OF_MEMORY = "The computer ran out of memory. Close other programs, or use fewer rows."
_LOST = "The work was ended by the system, most likely for lack of memory. Try again."


class Worker:
    def __init__(self) -> None:
        # Spawned, as on Windows and macOS: a fork would copy the locks of the server's threads.
        context = multiprocessing.get_context("spawn")
        self._line, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def work(self, order: Order) -> Generator[Progress | View]:
        """Yield the progress several times a second, then the view. Leaving early ends the work."""
        latest: Progress | View = ("Starting", None)
        try:
            self._line.send(order)
            while not isinstance(latest, View):
                if self._line.poll(_PULSE_SECONDS):
                    latest = self._line.recv()
                yield latest
        except EOFError, OSError:
            yield View.of_error(_LOST)
        finally:
            if not isinstance(latest, View):
                self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(line: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to act on
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    gc.disable()  # cells make many objects and few cycles, so once per order is enough
    from knn_excel.app.desk import Desk

    desk = Desk()
    with suppress(EOFError, OSError), watched_by(lambda *progress: line.send(progress)):
        gc.freeze()
        while True:
            line.send(_view(desk, line.recv()))
            gc.collect()


def _view(desk: Any, order: Order) -> View:
    try:
        return desk.read(order) if order.action == "read" else desk.run(order)
    except KnnError as error:
        return View.of_error(str(error))
    except MemoryError:
        return View.of_error(_OUT_OF_MEMORY)
    except Exception as error:
        traceback.print_exc()
        return View.of_error(f"knn-excel has a fault: {type(error).__name__}: {error}")


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
