"""A block's column as a typed one, once its kind is settled."""

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.table.block import Block
from knn_excel.table.categories import CategoryReader
from knn_excel.table.kinds import Content, read_column
from knn_excel.table.numerals import NumberReader
from knn_excel.table.typed import Column, Reader

NO_VALUES: Floats = np.empty(0)


def number_column(block: Block, name: str, content: Content, notes: list[str]) -> Column:
    """Return a column of numbers or dates."""
    reader = content.reader
    assert reader
    values = read_column(reader, block, name, notes)
    number_format = block.number_format(name) or _format_like_the_text(reader, values)
    return Column(name, content.kind, True, "", values, NO_VALUES, (), number_format, reader)


def category_column(block: Block, name: str, through: NumberReader | None) -> Column:
    strip = block.strips[name]
    reader = CategoryReader.of(strip, through, block.verbatim)
    values = reader.read(strip)
    return Column(name, "category", True, "", values, NO_VALUES, reader.labels, reader=reader)


def _format_like_the_text(reader: Reader, values: Floats) -> str:
    has_fractions = np.any(values > np.floor(values))
    if isinstance(reader, NumberReader):
        return reader.number_format if has_fractions else reader.number_format.removesuffix(".00")
    return "yyyy-mm-dd hh:mm" if has_fractions else "yyyy-mm-dd"
