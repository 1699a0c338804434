"""Which cells count as blanks to fill. That takes more care than standing in for them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knn_excel.errors import counted
from knn_excel.report.wording import listed, quoted
from knn_excel.settings import Settings
from knn_excel.table.typed import Cell, Column, Table
from knn_excel.table.words import folded, is_missing
from knn_excel.xlsx.strip import Strip

_TICKS = 0.2  # a column with one value and a larger share of blanks is a column of ticks
_RARE = 0.1  # a word for a missing value that is commoner than this is more likely a real one
_ON_STAND_INS = "blank, missing or in error"  # a note that is not true of filling


def for_filling(table: Table, settings: Settings) -> Table:
    """Return the table with its blanks settled, and notes on those that will stay."""
    strips = {name: _strip(cells) for name, cells in table.known.cells.items()}
    notes = [note for note in table.notes if _ON_STAND_INS not in note]
    numbers = (strips[column.name] for column in table.used if column.kind != "category")
    marks = {folded(cell) for strip in numbers for cell in filter(is_missing, strip.others)}
    columns = []
    for column in table.columns:
        column = _revived(column, strips[column.name])
        if column.used and not _is_declared(column, settings):
            column = _unmarked(column, marks, notes)
        if column.used and len(column.categories) == 1 and np.isnan(column.values).mean() > _TICKS:
            column = replace(column, used=False, reason="one value, so a blank may mean no")
        columns.append(column)
    gappy = [c for c in columns if not c.used and not strips[c.name].filled().all()]
    if names := [f"{quoted(column.name)} ({column.reason})" for column in gappy]:
        notes.append(f"Left out, so their blanks stay: {listed(names)}.")
    return replace(table, columns=tuple(columns), notes=tuple(notes))


def _strip(cells: Sequence[Cell]) -> Strip:
    return cells if isinstance(cells, Strip) else Strip.of(cells)


def _is_declared(column: Column, settings: Settings) -> bool:
    """Whether the user named the column as categories. A header may itself hold a comma."""
    typed = folded(",".join(settings.categories or ()))
    return bool(re.search(rf"(^|[,;])\s*{re.escape(folded(column.name))}\s*($|[,;])", typed))


def _revived(column: Column, strip: Strip) -> Column:
    """A constant column tells no rows apart, but its blanks can be filled."""
    if column.kind != "constant":
        return column
    present = strip.filled() & ~strip.where(is_missing)
    if present.all() or not present.any():
        return column
    values, only = np.where(present, 0.0, np.nan), (strip[int(present.argmax())],)
    return Column(column.name, "category", True, "", values, column.new_values, only)


def _unmarked(column: Column, marks: set[str], notes: list[str]) -> Column:
    """NA may be North America. It is a blank only where it is rare, and numbers have it too."""
    for mark in filter(is_missing, column.categories):
        name, code = quoted(column.name), column.categories.index(mark)
        marked = column.values == code
        if folded(str(mark)) in marks and marked.mean() <= _RARE:
            values = np.where(marked, np.nan, column.values - (column.values > code))
            others = tuple(label for label in column.categories if label != mark)
            column = replace(column, values=values, categories=others)
            notes.append(
                f"In column {name}, {quoted(mark)} counts as blank "
                f"({counted(int(marked.sum()), 'cell')}), as it does among the table's numbers. "
                f"If it is a real value there, use --categories {name}."
            )
        elif folded(str(mark)) != "none":
            notes.append(
                f"In column {name}, {quoted(mark)} is read as a category like any other. If it "
                "means a missing value, clear those cells to have them filled."
            )
    return column
