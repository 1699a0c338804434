"""A column of cells, held as arrays so that a full sheet is small and quick to go through."""

import gc
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from itertools import chain, compress, islice, repeat
from types import NoneType
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from knn_excel.arrays import Bools, Floats, Ints

type Cell = str | float | int | bool | date | datetime | time | timedelta | None
type Codes = NDArray[np.int32]

ERRORS = frozenset(
    "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! "  # noqa: SIM905
    "#BUSY! #UNKNOWN! #PYTHON! #GETTING_DATA #DATA! #ERROR!".split()
)
UNCALCULATED = "(formula not calculated)"

_PLAIN_TYPES = {str, bool, date, datetime, time, timedelta, NoneType}
_EXACT = 2**53  # a float cannot tell larger whole numbers apart
_CELLS_AT_ONCE = 40_000


class Strip(Sequence[Cell]):
    """Numbers stand in `numbers`. Any other cell is `others[code]`. A blank is NaN and -1.

    `others` holds each different cell once, so work per different cell is work on that list.
    """

    __slots__ = ("codes", "numbers", "others")

    def __init__(self, numbers: Floats, codes: Codes | None = None, others: Sequence[Any] = ()):
        self.numbers = numbers
        self.codes = codes if others else None
        self.others = others

    @classmethod
    def of(cls, cells: Sequence[Any]) -> Strip:
        types = set(map(type, cells))
        if types <= {float, NoneType}:
            numbers = np.array(cells, dtype=float)
            if not np.isinf(numbers).any():
                return cls(numbers)
        if types <= _PLAIN_TYPES:
            return cls.around(np.full(len(cells), np.nan), cells)
        if not types <= {float, *_PLAIN_TYPES}:
            cells = list(map(_plain, cells))
        found = (cell if type(cell) is float else np.nan for cell in cells)
        return cls.around(np.fromiter(found, float, len(cells)), cells)

    @classmethod
    def of_saved(cls, cells: Sequence[Any]) -> Strip:
        """As `of`, for a workbook's cells, but quicker where they are all numbers."""
        with suppress(struct.error):
            numbers = np.frombuffer(bytearray(struct.pack(f"{len(cells)}d", *cells)))
            may_be_booleans = compress(cells, ((numbers == 0) | (numbers == 1)).tobytes())
            if np.abs(numbers).max() < _EXACT and bool not in map(type, may_be_booleans):
                return cls(numbers)
        return cls.of(cells)

    @classmethod
    def around(cls, numbers: Floats, cells: Sequence[Any]) -> Strip:
        """Return a strip of the finite `numbers`, and of `cells` in the other places."""
        open_places = ~np.isfinite(numbers)
        rest = cells if open_places.all() else list(compress(cells, open_places.tolist()))
        others = [
            cell
            for cell in dict.fromkeys(rest)
            if (cell.strip() if type(cell) is str else cell is not None and cell == cell)
        ]
        positions = dict(zip(others, range(len(others)), strict=True))
        codes = np.full(len(cells), -1, np.int32)
        codes[open_places] = np.fromiter(map(positions.get, rest, repeat(-1)), np.int32, len(rest))
        if np.isinf(numbers).any():
            others = [str(cell) if type(cell) is float else cell for cell in others]
        return cls(np.where(open_places, np.nan, numbers), codes, others)

    @classmethod
    def blank(cls, length: int) -> Strip:
        return cls(np.broadcast_to(np.nan, length))

    @classmethod
    def joined(cls, strips: Sequence[Strip]) -> Strip:
        if len(strips) == 1:
            return strips[0]
        numbers = np.concatenate([strip.numbers for strip in strips] or [np.empty(0)])
        others = list(dict.fromkeys(chain.from_iterable(strip.others for strip in strips)))
        if not others:
            return cls(numbers)
        position = dict(zip(others, range(len(others)), strict=True)).__getitem__
        codes = [strip.spread(list(map(position, strip.others)), -1, np.int32) for strip in strips]
        return cls(numbers, np.concatenate(codes), others)

    def spread(self, per_other: Any, elsewhere: Any, dtype: Any = float) -> NDArray[Any]:
        """Return for each cell its entry of `per_other`; for a number or a blank, `elsewhere`."""
        if self.codes is None:
            return np.full(len(self), elsewhere, dtype)
        lookup = np.empty(len(self.others) + 1, dtype)
        lookup[:-1], lookup[-1] = per_other, elsewhere
        return lookup[self.codes]

    def where(self, test: Callable[[Any], object]) -> Bools:
        """Return which cells, other than numbers and blanks, pass a test."""
        return self.spread(list(map(bool, map(test, self.others))), False, bool)

    def filled(self) -> Bools:
        is_number = ~np.isnan(self.numbers)
        return is_number if self.codes is None else is_number | (self.codes >= 0)

    def counts(self) -> Ints:
        """Return how often each of `others` occurs."""
        if self.codes is None:
            return np.zeros(0, np.intp)
        return np.bincount(self.codes + 1, minlength=len(self.others) + 1)[1:]

    def take(self, rows: Ints | Bools | slice) -> Strip:
        if self.codes is None:
            return Strip(self.numbers[rows])
        codes, present = self.codes[rows], np.zeros(len(self.others) + 1, bool)
        present[codes] = True
        renumbered = np.cumsum(present, dtype=np.int32) - 1
        renumbered[-1] = -1
        others = list(map(self.others.__getitem__, np.flatnonzero(present[:-1]).tolist()))
        return Strip(self.numbers[rows], renumbered[codes], others)

    def at(self, rows: Ints) -> list[Cell]:
        return self._cells(rows)

    def replaced(self, rows: Any, cell: Cell) -> Strip:
        """Return a copy that holds `cell` in those rows."""
        order = np.arange(len(self))
        order[rows] = len(self)
        return Strip.joined([self, Strip.of([cell])]).take(order)

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, at: int) -> Cell: ...
    @overload
    def __getitem__(self, at: slice) -> list[Cell]: ...
    def __getitem__(self, at: int | slice) -> Cell | list[Cell]:
        if isinstance(at, slice):
            return self._cells(at)
        if self.codes is not None and (code := self.codes[at]) >= 0:
            return self.others[code]
        number = self.numbers.item(at)
        return number if number == number else None

    def __iter__(self) -> Iterator[Cell]:
        starts = range(0, len(self), _CELLS_AT_ONCE)
        return chain.from_iterable(self[start : start + _CELLS_AT_ONCE] for start in starts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Strip({self[:8]}, {len(self)} cells)"

    def _cells(self, rows: slice | Ints) -> list[Cell]:
        numbers = self.numbers[rows]
        cells = np.where(np.isnan(numbers), np.array(None), numbers)
        if self.codes is not None:
            codes = self.codes[rows]
            cells[codes >= 0] = list(map(self.others.__getitem__, codes[codes >= 0].tolist()))
        return cells.tolist()


def strips_of(
    rows: Iterable[Sequence[Any]], read: Callable[[list[Any]], Strip] = Strip.of
) -> list[Strip]:
    """Turn rows of any lengths into columns, a few at a time so that their cells can be freed."""
    rows, done = iter(rows), 0
    pieces: list[list[Strip]] = []
    with _without_garbage_collection():
        while batch := list(islice(rows, max(64, _CELLS_AT_ONCE // max(len(pieces), 20)))):
            width = max(len(pieces), *map(len, batch))
            if min(map(len, batch)) < width:
                batch = [[*row, *repeat(None, width - len(row))] for row in batch]
            pieces += [[Strip.blank(done)] if done else [] for _ in range(width - len(pieces))]
            cells = list(chain.from_iterable(batch))
            for column, parts in enumerate(pieces):
                parts.append(read(cells[column::width]))
            done += len(batch)
    pieces.reverse()
    return [Strip.joined(pieces.pop()) for _ in range(len(pieces))]


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Millions of short-lived lists set off collections that find nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _plain(cell: Any) -> Cell:
    """Return a value from NumPy, pandas, calamine or xlwings as a plain cell."""
    if type(cell) is float or type(cell) in _PLAIN_TYPES:
        return cell
    kind = type(cell).__name__
    if kind in ("NaTType", "NAType"):
        return None
    if kind == "CellError":
        return cell.value
    if kind in ("Timestamp", "Timedelta"):
        return cell.to_pydatetime(False) if kind == "Timestamp" else cell.to_pytimedelta()
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, np.generic) and not isinstance(cell, np.floating):
        return _plain(cell.item())
    if type(cell) is int and abs(cell) > _EXACT:
        return cell if abs(cell) < 1e300 else "inf"
    is_number = isinstance(cell, int | float | np.floating) or kind in ("Decimal", "Fraction")
    return float(cell) if is_number else str(cell)
