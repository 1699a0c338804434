"""Step 2: the table as it was read, and what there is to choose from."""

from collections.abc import Sequence

from knn_excel.app.columns import row_column, users_column
from knn_excel.app.views import Grid, Json, View
from knn_excel.errors import KnnError
from knn_excel.report.stored_settings import settings_sheet_of
from knn_excel.report.story import place_of
from knn_excel.settings import Settings, values
from knn_excel.table.read import tables_in
from knn_excel.table.typed import Column, Rows, Table
from knn_excel.xlsx.read import Book
from knn_excel.xlsx.refs import on_sheet

_PAGE_SIZE = 5
_USABLE = ("number", "category", "date")


def as_read(book: Book, stored: Settings, table: Table) -> View:
    known, new, target = table.known, table.new, table.target
    readings = {column.name: _reading(column) for column in table.columns}
    if target:
        task = "label" if table.task == "classify" else target.kind
        readings[target.name] = {"name": target.name, "note": task}
    grids = [_grid("Labeled rows" if target else "Rows", known, known)]
    if len(new):
        grids.append(_grid("New rows, to predict", new, known, marked=True))
    content = {
        "place": place_of(known),
        "sheet": known.sheet,
        "target": target and target.name,
        "newRows": len(new),
        "columns": [readings.get(name, {"name": name}) for name in known.cells],
        "notes": list(table.notes),
    }
    return View(_choices(book, stored) | content, grids)


def refused(book: Book, stored: Settings, where: Settings, message: str) -> View:
    """Show the likeliest table untyped, with the reason why it could not be read."""
    try:
        found = tables_in(book, where)
    except KnnError:
        found = []
    content = _choices(book, stored, found if len(found) > 1 else ()) | {"error": message}
    if not found:
        return View(content)
    content |= {"place": place_of(found[0]), "columns": [{"name": n} for n in found[0].cells]}
    return View(content, [_grid("Rows", found[0], found[0])])


def _choices(book: Book, stored: Settings, tables: Sequence[Rows] = ()) -> Json:
    settings_sheet = settings_sheet_of(book)
    return {
        "sheets": [name for name in book.names if name not in {*book.ours, settings_sheet}],
        "ranges": [*book.places, *(on_sheet(rows.sheet, rows.range) for rows in tables)],
        "settingsSheet": settings_sheet,
        "stored": {name: values.written(value) for name, value in stored.given().items()},
    }


def _reading(column: Column) -> Json:
    note = column.kind if column.used else column.reason
    return {
        "name": column.name,
        "used": column.used,
        "usable": column.kind in _USABLE,
        "note": note,
    }


def _grid(title: str, rows: Rows, like: Rows, marked: bool = False) -> Grid:
    columns = [row_column(rows), *(users_column(name, rows) for name in like.cells)]
    return Grid(title, columns, range(len(rows)), _PAGE_SIZE, marked)
