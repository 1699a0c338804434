"""Categories: which cells are the same one, what it is called, and its position."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.table.numerals import NumberReader
from knn_excel.table.words import BLANK, NO, YES, all_folded, shown
from knn_excel.xlsx.strip import Cell, Strip

_NUMBER = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]+)?")
_PADDED = re.compile(r"0+(?=[0-9]+$)")


@dataclass(frozen=True)
class Spellings:
    """A column's different cells."""

    cells: list[Cell]
    keys: list[str]  # equal for cells of one category; "" for a cell that means blank
    rows: Ints  # each row's position in `cells`; -1 where it is blank

    @classmethod
    def of(cls, strip: Strip) -> Spellings:
        rows = strip.spread(np.arange(len(strip.others)), -1, np.intp)
        cells, is_number = list(strip.others), ~np.isnan(strip.numbers)
        if is_number.any():
            numbers, positions = np.unique(strip.numbers[is_number], return_inverse=True)
            rows[is_number] = positions + len(cells)
            cells += [int(n) if n.is_integer() and abs(n) < 1e16 else n for n in numbers.tolist()]
        texts = cells if set(map(type, cells)) <= {str} else list(map(_text, cells))
        keys = all_folded(texts)
        for at in np.flatnonzero([key[:1] in "0?#" for key in keys]):
            padding = _PADDED.match(keys[at])
            keys[at] = (
                "" if BLANK.fullmatch(texts[at]) else keys[at][padding.end() if padding else 0 :]
            )
        return cls(cells, keys, rows)

    def codes(self, positions: Mapping[str, int]) -> Floats:
        return np.array([*(positions.get(key, np.nan) for key in self.keys), np.nan], float)[
            self.rows
        ]

    def commonest(self, verbatim: bool, keys: Sequence[str] = ()) -> dict[str, Cell]:
        """Return each category's commonest spelling, by key and in order."""
        counts = np.bincount(self.rows + 1, minlength=len(self.cells) + 1)[1:].tolist()
        tally: dict[str, dict[Cell, int]] = {}
        for key, cell, count in zip(keys or self.keys, self.cells, counts, strict=True):
            spelling = cell.strip() if isinstance(cell, str) and not verbatim else cell
            spellings = tally.setdefault(key, {})
            spellings[spelling] = spellings.get(spelling, 0) + count
        tally.pop("", None)
        return {
            key: min(tally[key].items(), key=lambda pair: (-pair[1], repr(pair[0])))[0]
            for key in sorted(tally, key=_order)
        }


@dataclass(frozen=True)
class CategoryReader:
    labels: tuple[Cell, ...]
    positions: Mapping[str, int]  # by key
    through: NumberReader | None = None  # for numbers taken as categories, so "1.0" is 1
    verbatim: bool = False  # a DataFrame's labels go back as they came

    @classmethod
    def of(
        cls, strip: Strip, through: NumberReader | None = None, verbatim: bool = False
    ) -> CategoryReader:
        found = Spellings.of(Strip(through.read(strip)) if through else strip)
        keys = set(found.keys) - {""}
        if keys <= YES | NO and keys & YES and keys & NO:
            meanings = [key and "01"[key in YES] for key in found.keys]
            positions = dict.fromkeys(NO, 0) | dict.fromkeys(YES, 1)
            labels = found.commonest(verbatim, meanings)
        else:
            labels = found.commonest(verbatim)
            positions = {key: position for position, key in enumerate(labels)}
        return cls(tuple(labels.values()), positions, through, verbatim)

    @property
    def is_yes_or_no(self) -> bool:
        return self.positions.keys() >= YES | NO

    def read(self, strip: Strip) -> Floats:
        return self._spellings(strip).codes(self.positions)

    def widened(self, strip: Strip) -> CategoryReader:
        """Return a reader that also knows the categories of these cells, after its own."""
        found = self._spellings(strip)
        if all(key in self.positions for key in found.keys if key):
            return self
        more = {k: v for k, v in found.commonest(self.verbatim).items() if k not in self.positions}
        positions = {key: position for position, key in enumerate(more, len(self.labels))}
        labels = (*self.labels, *more.values())
        return replace(self, labels=labels, positions={**self.positions, **positions})

    def _spellings(self, strip: Strip) -> Spellings:
        return Spellings.of(Strip(self.through.read(strip)) if self.through else strip)


def _text(cell: Cell) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return cell.isoformat() if isinstance(cell, date) else shown(cell)


def _order(key: str) -> tuple[bool, float, str]:
    is_number = _NUMBER.fullmatch(key) is not None
    return not is_number, float(key) if is_number else 0, key
