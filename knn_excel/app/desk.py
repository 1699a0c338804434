"""A tab's work, inside its process. What was read for the preview is kept for the run."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from knn_excel.api.filling import fill_in
from knn_excel.api.gaps import for_filling
from knn_excel.api.lookalikes import similar_in
from knn_excel.api.predicting import Predictor
from knn_excel.api.request import Request
from knn_excel.api.result import Result, Savable
from knn_excel.app import preview
from knn_excel.app.job_views import fill_view, similar_view
from knn_excel.app.orders import Order, Upload
from knn_excel.app.predict_view import predict_view
from knn_excel.app.views import View
from knn_excel.errors import KnnError
from knn_excel.progress import announce
from knn_excel.report.stored_settings import naming_cells, read_settings
from knn_excel.settings import SETTINGS, Settings
from knn_excel.table.typed import Table
from knn_excel.xlsx.read import Book, open_book


def _predict_in(table: Table, settings: Settings, book: Book) -> Result:
    return Result(Predictor(table, settings).predict(table), book)


_VERBS: dict[str, Any] = {
    "predict": (_predict_in, predict_view),
    "similar": (similar_in, similar_view),
    "fill": (fill_in, fill_view),
}


class Desk:
    """Holds the books and the table of the latest order, and no others."""

    def __init__(self) -> None:
        self._books: dict[tuple[str, str | None, str | None], Book] = {}
        self._read: tuple[Request, Table] | None = None
        # A result would load these when it is saved. Now, nobody is waiting.
        for module in ("api.saving", "report.sheets"):
            import_module(f"knn_excel.{module}")

    def read(self, order: Order) -> View:
        """Show the table. If it is refused, show what there is, so that the user can mend it."""
        book = self._book(order.upload, order)
        stored = Settings()
        try:
            stored = read_settings(book, order.verb)
            table = self._table(request := self._request(order))
            if order.verb == "fill":
                table = for_filling(table, request.settings)
        except KnnError as error:
            where = replace(stored, **_edits(order, "data", "target"))
            return preview.refused(book, stored, where, str(error))
        return preview.as_read(book, stored, table)

    def run(self, order: Order) -> View:
        request, (work, show) = self._request(order), _VERBS[order.verb]
        table = self._table(request)
        announce("Working")
        with naming_cells(request.book, request.flags, order.verb):
            result: Savable[Any] = work(table, request.settings, request.book)
        download = result.as_download()
        return replace(show(result.noted_run()), download=download)

    def _request(self, order: Order) -> Request:
        # Request.open would take a `new` that looks like a file's name for one, and open it.
        book, edits = self._book(order.upload, order), _edits(order, *order.edits)
        new = self._book(order.new, order) if order.new else None
        if new:
            edits["new"] = None
        # An emptied field is an edit too: it sets the workbook's own setting back to automatic.
        settings = replace(read_settings(book, order.verb), **edits)
        return Request(order.verb, book, new, Settings(**edits), settings, book)

    def _book(self, upload: Upload, order: Order) -> Book:
        asked = Settings(**_edits(order, "encoding", "decimal"))
        spelling = (asked.encoding, asked.decimal)
        wanted = {(item.key, *spelling) for item in (order.upload, order.new) if item}
        self._books = {key: book for key, book in self._books.items() if key in wanted}
        if (key := (upload.key, *spelling)) not in self._books:
            self._read = None
            announce("Reading")
            self._books[key] = open_book(upload.name, *spelling, content=upload.content)
        return self._books[key]

    def _table(self, request: Request) -> Table:
        if not self._read or self._read[0] != request:
            self._read = None
            with request.reading() as table:
                self._read = (request, table)
        return self._read[1]


def _edits(order: Order, *names: str) -> dict[str, Any]:
    """Return the clean values of some edits, without those that the verb has no use for."""
    return {
        name: SETTINGS[name].parse(order.edits[name] or None)
        for name in names
        if name in order.edits and order.verb in SETTINGS[name].verbs
    }
