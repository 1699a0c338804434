"""A source as a typed table."""

from dataclasses import replace
from pathlib import Path
from knn_excel.errors import KnnError
from knn_excel.progress import announce
from knn_excel.table.block import Block
from knn_excel.table.headers import is_header
from knn_excel.table.kinds import Contents
from knn_excel.table.labeled import labeled_table
from knn_excel.table.names import column_named
from knn_excel.table.new_rows import joined
from knn_excel.table.ranges import _block, with_grid
from knn_excel.table.sources import frame_block, is_from
from knn_excel.table.target import unlabeled
from knn_excel.xlsx.read import Book, open_book
from knn_excel.xlsx.refs import Area


def _first_block(source, settings):
    if is_from("pandas", source):
        return frame_block(source, "the DataFrame")
    book = source if isinstance(source, Book) else open_book(Path(source), settings.encoding)
    sheet = book.sheet(next(name for name in book.names if name not in book.ours))
    block = _block(list(sheet.columns), "", is_header(sheet.columns))
    return replace(block, sheet=sheet, file=book.path, area=Area(0, 0, sheet.height, sheet.width))


def read_table(source, settings, new=None, *, with_target=True):
    announce("Reading")
    block = _first_block(source, settings)
    if not with_target:
        return labeled_table(block, None, settings)
    blank = [name for name, strip in block.strips.items() if strip[-1] is None]
    if not settings.target and len(blank) != 1:
        raise KnnError("Name the column to predict with --target.")
    target = column_named(settings.target or blank[0], block, "target")
    is_new = unlabeled(Contents(block, settings), target, [])
    table = labeled_table(block.take(~is_new), target, settings)
    return joined(table, block.take(is_new) if new is None else _first_block(new, settings))


def with_new_rows(table, source, settings=None):
    return with_grid(table, source)
