"""A sheet seen as sorts of cells, from which blocks are taken one after another."""

from dataclasses import dataclass

import numpy as np

from knn_excel.arrays import Bools, Ints
from knn_excel.table import words
from knn_excel.table.headers import BLANK, NUMBER, SAMPLE, WORD, Sorts, heads, sorts_of
from knn_excel.table.names import header_named
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Cell

_DEEPEST_LOOK = 200


@dataclass(frozen=True)
class Profile:
    """What a block's first rows are like."""

    numeric: Bools  # by column
    wordy: Bools
    filled: float  # cells in a typical row


class Canvas:
    """`free` holds the sort of each cell that nothing has claimed yet; the rest look blank."""

    def __init__(self, sheet: Sheet, target: str | None) -> None:
        self.sheet = sheet
        # A letter or a digit may stand in any cell, so only a longer name shows a header.
        self._target = target if target and len(target) > 1 and not target.isdigit() else None
        self.free: Sorts = np.zeros((sheet.height + 1, sheet.width + 1), np.int8)
        for at, strip in enumerate(sheet.columns):
            self.free[:-1, at] = sorts_of(strip)

    def sorts(self, rows: int | slice | Ints, columns: range) -> Sorts:
        return self.free[rows, columns.start : columns.stop]

    def claim(self, rows: int | slice | Ints, columns: range) -> None:
        self.free[rows, columns.start : columns.stop] = BLANK

    def cells(self, row: int, columns: range) -> list[Cell]:
        return [self.sheet.cell(row, column) for column in columns]

    def texts(self, row: int, columns: range, where: Bools | None = None) -> list[str]:
        chosen = columns if where is None else np.asarray(columns)[where].tolist()
        return [text for column in chosen if (text := words.shown(self.sheet.cell(row, column)))]

    def first_free(self, top: int) -> tuple[int, int] | None:
        cells = self.free[top:].reshape(-1).view(bool)
        row, column = divmod(first := int(cells.argmax()), self.free.shape[1])
        return (top + row, column) if cells[first] else None

    def run(self, row: int, column: int) -> range:
        """Return the unbroken stretch of a row around one of its cells."""
        return _run(self.free[row] != BLANK, column)

    def span(self, top: int, left: int) -> range:
        """Return the columns that hang together with a cell."""
        filled, own = self.free[top] != BLANK, self.run(top, left)
        below = self.next_row(top, own)
        if below is not None and (below == top + 1 or self.sorts(below, own).all()):
            filled |= self.free[below] != BLANK
        rows = self.sorts(slice(top, top + _DEEPEST_LOOK), _run(filled, left))
        depth = int(np.append(rows.any(axis=1), False).argmin())
        often = 3 * np.count_nonzero(self.free[top : top + depth], axis=0) >= depth
        return _run(filled | often, left)

    def next_row(self, row: int, columns: range) -> int | None:
        filled = np.flatnonzero(self.sorts(slice(row + 1, row + 4), columns).any(axis=1))
        return row + 1 + int(filled[0]) if len(filled) else None

    def sample(self, top: int, columns: range) -> Ints:
        """Return the first filled rows from `top` on that seem to be of one block."""
        sorts = self.sorts(slice(top, top + 2 * _DEEPEST_LOOK), columns)
        rows = np.flatnonzero(sorts.any(axis=1))[:_DEEPEST_LOOK]
        steps, gaps = np.arange(len(rows)), np.diff(rows, prepend=rows[:1]) - 1
        has_numbers = (sorts[rows] == NUMBER).any(axis=1)
        words_again = ~has_numbers & (np.cumsum(has_numbers) > 0) & ((gaps > 0) | (steps > 1))
        ends = (gaps > 2) | ((gaps > 0) & (steps > 3)) | words_again
        return top + rows[: np.append(ends, True).argmax()]

    def profile(self, top: int, columns: range) -> Profile:
        sorts = self.sorts(self.sample(top, columns)[:SAMPLE], columns)
        numbers, texts = (sorts == NUMBER).sum(axis=0), (sorts == WORD).sum(axis=0)
        numeric = (numbers > texts) | ((numbers == texts) & (sorts[:1] == NUMBER).any(axis=0))
        counts = sorted(np.count_nonzero(sorts, axis=1).tolist()) or [0]
        return Profile(numeric, texts > 4 * numbers, counts[len(counts) // 2])

    def names_the_target(self, row: int, columns: range) -> bool:
        return bool(self._target and header_named(self._target, self.texts(row, columns)))

    def heads(self, row: int, columns: range) -> bool:
        if self.names_the_target(row, columns):
            return True
        rows = self.sample(row, columns)
        if len(rows) > 2 and self.holds_units(int(rows[1]), columns):
            return NUMBER not in self.sorts(row, columns)
        cells = [self.sheet.columns[column].at(rows) for column in columns]
        return len(rows) > 0 and heads(self.sorts(rows, columns), cells)

    def words_over_numbers(self, row: int, columns: range) -> int:
        """Count a row's different words that stand over number columns."""
        where = self.profile(row + 1, columns).numeric & (self.sorts(row, columns) == WORD)
        return len(set(self.texts(row, columns, where)))

    def holds_units(self, row: int, columns: range) -> bool:
        if NUMBER in self.sorts(row, columns):
            return False
        numeric, texts = self.profile(row + 1, columns).numeric, self.texts(row, columns)
        over_numbers = self.texts(row, columns, numeric)
        units = {text for text in texts if words.UNIT.fullmatch(text) and "?" not in text}
        if 2 * sum(text in units for text in over_numbers) <= len(over_numbers):
            return False
        # The row may have a label, "Unit", but beside dashes alone a word makes it a data row.
        has_words = WORD in self.sorts(row, columns)[numeric]
        return len(set(texts) - units) <= (has_words and len(texts) > 2)


def _run(filled: Bools, at: int) -> range:
    """The last entry is the canvas's margin, and always blank."""
    blanks = np.flatnonzero(~filled)
    after = int(np.searchsorted(blanks, at))
    return range(int(blanks[after - 1]) + 1 if after else 0, int(blanks[after]))
