"""Each browser tab's files and results, kept apart and in memory, and how long they are kept."""

import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from secrets import token_urlsafe

from knn_excel.app.orders import Order, Upload
from knn_excel.app.views import Json, View
from knn_excel.app.worker import Worker
from knn_excel.errors import KnnError

MOST_TABS = 12
MOST_FILES = 200
MOST_BYTES = 2**30  # for the files of one tab together

FIRST_VISIT_SECONDS = 600
RELOAD_SECONDS = 30
# Browsers freeze a tab that is out of sight, so silence does not soon mean that it is gone.
SILENT_SECONDS = 4 * 3600


@dataclass
class File:
    upload: Upload
    views: dict[str, View] = field(default_factory=dict)  # the latest of each action


class Tab:
    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.silent = 0.0
        self._worker = Worker()  # it loads its libraries while the user looks for a file
        self._working, self._closed = threading.Lock(), False

    def check_room(self, size: int) -> None:
        held = sum(len(file.upload.content) for file in list(self.files.values()))
        if len(self.files) >= MOST_FILES or held + size > MOST_BYTES:
            raise KnnError(
                f"The page holds up to {MOST_FILES} files and {MOST_BYTES >> 20:,} MB at a time. "
                "Remove a file, or save the table alone in a new one."
            )

    def work(self, order: Order) -> Generator[Json]:
        """Yield the progress, and last the view's opening. Closing this cancels the work."""
        with self._working:
            self._revive()
            try:
                with closing(self._worker.work(order)) as news:
                    for item in news:
                        if isinstance(item, View):
                            self._keep(order, item)
                            yield {"view": item.opening()}
                        else:
                            yield {"stage": item[0], "done": item[1]}
            finally:
                self._revive()

    def _keep(self, order: Order, view: View) -> None:
        if file := self.files.get(order.upload.key):
            file.views[order.action] = view

    def _revive(self) -> None:
        if not (self._closed or self._worker.is_alive):
            self._worker = Worker()
        if self._closed:
            self._worker.stop()

    def close(self) -> None:
        self._closed = True
        self._worker.stop()
        self.files.clear()


class Tabs:
    """The server has no window of its own, so it ends once its last tab has gone."""

    def __init__(self) -> None:
        self._open: dict[str, Tab] = {}
        self._patience: float = FIRST_VISIT_SECONDS
        self.finished = threading.Event()

    def open(self) -> str:
        if len(self._open) >= MOST_TABS:
            raise KnnError(f"The page is open in {MOST_TABS} tabs. Close one, and reload this one.")
        key = token_urlsafe(18)
        self._open[key] = Tab()
        return key

    def __getitem__(self, key: str) -> Tab:
        tab = self._open[key]
        tab.silent = 0
        return tab

    def close(self, key: str) -> None:
        if tab := self._open.pop(key, None):
            self._patience = RELOAD_SECONDS
            tab.close()

    def close_all(self) -> None:
        for key in list(self._open):
            self.close(key)

    def age(self, seconds: float) -> None:
        """Count time that has passed. Counted in ticks, a laptop's sleep does not pass."""
        if not self._open:
            self._patience -= seconds
            if self._patience <= 0:
                self.finished.set()
        for key, tab in list(self._open.items()):
            tab.silent += seconds
            if tab.silent >= SILENT_SECONDS:
                self.close(key)
