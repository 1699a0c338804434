"""What a column holds: numbers, dates or words, judged from every cell."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from random import Random

import numpy as np

from knn_excel.arrays import Bools, Floats
from knn_excel.errors import KnnError, counted
from knn_excel.settings import Settings
from knn_excel.table.block import Block, quote
from knn_excel.table.dates import DateReader, all_readings, half_converted, in_doubt, shown_orders
from knn_excel.table.headers import WORD, sorts_of
from knn_excel.table.numerals import Ambiguous, NumberReader, Numerals, number_reader
from knn_excel.table.typed import Reader
from knn_excel.table.words import NO, YES, folded, is_missing, shown
from knn_excel.xlsx.strip import ERRORS, UNCALCULATED, Strip

_PADDED = re.compile(r"\s*0\d+\s*")
_FEW_VALUES = 10
_SAMPLED = 200  # cells
_EXCHANGED = (
    "the dates after the 12th of a month are text and the others are not, so Excel has exchanged "
    "their day and month. They were put right here; retype them to mend the sheet."
)


@dataclass(frozen=True)
class Content:
    kind: str  # number, date, words or empty
    reader: NumberReader | DateReader | None = None
    note: str = ""  # finishes 'In column "Size", ...'


class Contents:
    """Judges the columns of one block. A column in doubt may lean on what the others show."""

    def __init__(self, block: Block, settings: Settings) -> None:
        self.block, self.settings = block, settings
        self._judged: dict[str, Content] = {}

    def __getitem__(self, name: str) -> Content:
        if name not in self._judged:
            self._judged[name] = self._judge(self.block.strips[name])
        return self._judged[name]

    def numbers(self, name: str) -> Floats | None:
        """Return a column's values if it holds numbers that are beyond doubt."""
        content = self[name]
        if content.kind != "number" or not content.reader:
            return None
        try:
            return content.reader.read(self.block.strips[name])
        except Ambiguous:
            return None

    def _judge(self, strip: Strip) -> Content:
        if _mostly_words(strip):
            return Content("words")
        found, present = Numerals.of(strip.others), np.ones(len(strip.others), bool)
        rest = ~found.where(bool)
        others = list(compress(strip.others, rest.tolist()))
        present[rest] = [not is_missing(cell) for cell in others]
        counts, plain = strip.counts(), int(np.count_nonzero(~np.isnan(strip.numbers)))
        if not plain and not present.any():
            is_category = len(others) > 1 and not set(others) & {*ERRORS, UNCALCULATED}
            return Content("words" if is_category else "empty")
        both = all_readings(others := list(compress(others, present[rest].tolist())))
        dates = counts[rest & present][~np.isnan(both).all(axis=0)].sum()
        if 2 * dates > counts[present].sum() and 4 * dates >= plain:
            exchanged = half_converted(others, both)
            return Content("date", DateReader(self._order(both), exchanged), _EXCHANGED * exchanged)
        if strip.others and (_are_padded_codes(strip) or _are_yes_and_no(strip, present)):
            return Content("words")
        given = {"point": ".", "comma": ","}.get(self.settings.decimal or "", "")
        elsewhere = self._mark if found.marks == {"?"} and not given else self._sheet_mark
        return _numbers_or_words(
            strip, found, present, number_reader(strip, found, given, elsewhere)
        )

    def _order(self, both: Floats) -> str:
        if self.settings.date_order:
            return self.settings.date_order
        orders = shown_orders(both) or (self._orders if in_doubt(both).any() else set())
        return next(iter(orders)) if len(orders) == 1 else ""

    @cached_property
    def _orders(self) -> set[str]:
        return set().union(*(shown_orders(all_readings(s.others)) for s in self._whole_columns()))

    @property
    def _sheet_mark(self) -> str:
        return self.block.sheet.decimal if self.block.sheet else ""

    @cached_property
    def _mark(self) -> str:
        marks = set().union(*(Numerals.of(s.others).marks for s in self._whole_columns())) - {"?"}
        return marks.pop() if len(marks) == 1 else self._sheet_mark

    def _whole_columns(self) -> list[Strip]:
        """The new rows' cells are written the same way, so they count as evidence too."""
        sheet, block = self.block.sheet, self.block
        strips = (
            [sheet.columns[at] for at in block.columns.values()] if sheet else block.strips.values()
        )
        return [strip for strip in strips if not _mostly_words(strip)]


def _mostly_words(strip: Strip) -> bool:
    """Whether words fill more than half of a column of many values. No row order changes it."""
    if len(strip.others) < 50:
        return False
    filled = np.flatnonzero(strip.filled())
    share = _share_of_words(strip.take(filled[Random(0).choices(range(len(filled)), k=_SAMPLED)]))
    # A sample this far from a half is never on the wrong side of it. A nearer one may be.
    return (share if abs(share - 0.5) > 0.3 else _share_of_words(strip.take(filled))) > 0.5


def _share_of_words(strip: Strip) -> float:
    return float(np.mean(sorts_of(strip) == WORD))


def _numbers_or_words(
    strip: Strip, found: Numerals, present: Bools, reader: NumberReader
) -> Content:
    fits, counts = found.where(reader.accepts), strip.counts()
    if not len(words := counts[present & ~fits]):
        return Content("number", reader, reader.note)
    plain = strip.numbers[~np.isnan(strip.numbers)]
    different = int(fits.sum()) + len(set(plain.tolist()))
    # 1st, 2nd and 3rd are a category, however rare some are.
    mixes_units = len({form.unit for form in found.forms if form and form.unit}) > 1
    if _are_strays(words, len(plain) + int(counts[fits].sum()), different) and not (
        mixes_units and different <= _FEW_VALUES
    ):
        return Content("number", reader, reader.note)
    if mixes_units and found.where(bool)[present].all():
        return Content("words", note="the units differ, so its cells were not read as numbers.")
    return Content("words")


def _are_strays(words: np.ndarray, numbers: int, different_numbers: int) -> bool:
    """Tell words among numbers, which are slips, from codes such as 1, 2, 3 and "more"."""
    count = int(words.sum())
    if count >= numbers:
        return False
    if different_numbers <= _FEW_VALUES:
        recurring = words.max() >= max(3, 0.02 * numbers)
        return not recurring and count <= max(2, 0.15 * numbers)
    return count <= max(3, 0.2 * numbers) or len(words) <= _FEW_VALUES


def _passing(test: Callable[..., object], strip: Strip) -> Bools:
    return np.fromiter(map(bool, map(test, strip.others)), bool, len(strip.others))


def _are_padded_codes(strip: Strip) -> bool:
    """Many cells with leading zeros, or any among numbers of the same length."""
    padded = _passing(lambda cell: isinstance(cell, str) and _PADDED.fullmatch(cell), strip)
    lengths = {len(cell.strip()) for cell in compress(strip.others, padded)}
    if len(lengths) == 1 and (length := lengths.pop()) >= 4:
        shorter = (strip.numbers < 10 ** (length - 1)) | (strip.numbers % 1 > 0)
        if not np.any(shorter | (strip.numbers >= 10**length)):
            return True
    return 10 * int(strip.counts()[padded].sum()) >= min(len(strip), 100) > 0


def _are_yes_and_no(strip: Strip, present: Bools) -> bool:
    """TRUE or "yes" among ones and zeros."""
    keys = {folded(shown(cell)) for cell in islice(compress(strip.others, present), 50)}
    if not keys <= YES | NO or keys <= {"0", "1"}:
        return False
    return bool(np.all(np.isnan(strip.numbers) | (strip.numbers == 0) | (strip.numbers == 1)))


@contextmanager
def placed(block: Block, name: str) -> Iterator[None]:
    """Turn doubt about a cell into a message with its address."""
    try:
        yield
    except Ambiguous as doubt:
        cell = doubt.cell
        place = block.place(name, int(block.strips[name].where(lambda c: c == cell).argmax()))
        raise KnnError(f'In column "{name}", {place} holds {quote(cell)}, which {doubt}') from None


def read_column(reader: Reader, block: Block, name: str, notes: list[str]) -> Floats:
    """Return a column's values, and add notes on the cells that gave none."""
    strip = block.strips[name]
    refuse_uncalculated(block, name)
    with placed(block, name):
        values = reader.read(strip)
    if strip.codes is not None and np.isnan(values).any():
        strays = np.isnan(values) & strip.filled() & ~strip.where(is_missing)
        if count := int(strays.sum()):
            what = "a date" if isinstance(reader, DateReader) else "a number"
            notes.append(
                f'In column "{name}", {counted(count, "cell is", "cells are")} not {what}, and '
                f"counted as blank: {block.places(name, strays, contents=True)}."
            )
    return values


def refuse_uncalculated(block: Block, name: str) -> None:
    strip = block.strips[name]
    if block.sheet and UNCALCULATED in strip.others:
        where = strip.where(lambda cell: cell == UNCALCULATED)
        formulas = counted(int(where.sum()), "formula that was", "formulas that were")
        raise KnnError(
            f'Column "{name}" has {formulas} never calculated: {block.places(name, where)}. Open '
            "the workbook in Excel, save it and try again."
        )
