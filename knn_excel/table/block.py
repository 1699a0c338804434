"""A block: rows of named columns, not yet typed, that remember where they stood."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from knn_excel.arrays import Bools, Ints
from knn_excel.table.typed import Rows
from knn_excel.table.words import folded, shown
from knn_excel.xlsx.refs import Area, address, letters, on_sheet
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Cell, Strip

MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Block:
    strips: Mapping[str, Strip]
    rows: Ints  # row 1 is 0
    columns: Mapping[str, int] = field(default_factory=dict)  # column A is 0
    header_row: int | None = None
    area: Area | None = None
    sheet: Sheet | None = None
    file: Path | None = None
    origin: str = ""  # what to call it when it has no sheet: "the DataFrame", "known_x"
    title: str = ""  # the words just above it
    unnamed: frozenset[str] = frozenset()  # the columns that go by their letters
    verbatim: bool = False  # text is a program's, not typed by hand
    notes: tuple[str, ...] = ()

    @classmethod
    def of_rows(cls, rows: Rows) -> Block:
        strips = {name: cells for name, cells in rows.cells.items() if isinstance(cells, Strip)}
        unnamed = frozenset(() if rows.header_row else strips)
        return cls(strips, rows.numbers - 1, rows.sheet_columns, unnamed=unnamed)

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return on_sheet(self.sheet.name, self.area) if self.sheet else self.origin

    def overlaps(self, other: Block) -> bool:
        meets = self.area and other.area and self.area.meets(other.area)
        return self.sheet is other.sheet and bool(meets)

    def take(self, rows: Ints | Bools | slice) -> Block:
        """Return some rows, in their order."""
        if isinstance(rows, np.ndarray):
            rows = _as_slice(np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp))
        strips = {name: strip.take(rows) for name, strip in self.strips.items()}
        return replace(self, strips=strips, rows=self.rows[rows])

    def digests(self, names: Iterable[str]) -> NDArray[np.uint64]:
        """Return a number for each row that is the same for rows with equal cells."""
        digests = np.zeros(len(self), np.uint64)
        for strip in map(self.strips.__getitem__, names):
            others = strip.spread(list(map(hash, strip.others)), 0, np.int64).view(np.uint64)
            digests += np.nan_to_num(strip.numbers, nan=np.pi).view(np.uint64) + others
            digests = (digests ^ (digests >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        return digests

    def noting(self, *notes: str) -> Block:
        return replace(self, notes=(*self.notes, *notes))

    def place(self, name: str, at: int) -> str:
        """Return the address of a column's cell in the block's row `at`."""
        row = int(self.rows[at])
        if self.sheet and name in self.columns:
            return address(row, self.columns[name], self.sheet.name)
        return f"{self} row {row + 1}" if self.origin and self.columns else str(self)

    def places(self, name: str, where: Bools, contents: bool = False) -> str:
        rows = np.flatnonzero(where)
        named = [
            self.place(name, at) + (f" ({quote(self.strips[name][at])})" if contents else "")
            for at in rows[:MOST_NAMED].tolist()
        ]
        return listed(named, len(rows))

    def formula(self, name: str, at: int = 0) -> str:
        if not self.sheet or name not in self.columns or at >= len(self):
            return ""
        return self.sheet.formula(int(self.rows[at]), self.columns[name])

    def number_format(self, name: str) -> str:
        if not self.sheet or name not in self.columns or not len(self):
            return ""
        first = int(self.strips[name].filled().argmax())
        found = self.sheet.number_format(int(self.rows[first]), self.columns[name])
        return "" if found in ("General", "@") else found

    def as_rows(self) -> Rows:
        return Rows(
            self.rows + 1,
            self.strips,
            self.file,
            self.sheet.name if self.sheet else "",
            str(self.area) if self.area else "",
            None if self.header_row is None else self.header_row + 1,
            self.columns,
        )


def column_names(
    headers: Sequence[Cell], columns: Iterable[int]
) -> tuple[list[str], frozenset[str]]:
    """Return a different name for each column, and those that are only a letter."""
    texts = [" ".join(shown(header).split()) for header in headers]
    written, names, unnamed = set(map(folded, texts)), dict[str, str](), set()
    for text, column in zip(texts, columns, strict=True):
        letter = letters(column)
        name = text or (f"Column {letter}" if folded(letter) in written else letter)
        while folded(name) in names:
            name = f"{name} ({letter})"
        names[folded(name)] = name
        if not text:
            unnamed.add(name)
    return list(names.values()), frozenset(unnamed)


def quote(cell: Cell) -> str:
    text = " ".join(shown(cell).split())
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


def listed(items: Sequence[str], count: int = 0, most: int = MOST_NAMED) -> str:
    """Return "a, b and c", or "a, b, c, d, e and 7 more"."""
    named, count = list(items[:most]), max(count, len(items))
    if count > len(named):
        named.append(f"{count - len(named):,} more")
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def listed_names(names: Iterable[Cell], most: int = MOST_NAMED) -> str:
    return listed(list(map(quote, names)), most=most)


def listed_rows(rows: Ints | Sequence[int]) -> str:
    """Return "row 4" or "rows 4, 9 and 12", for rows that count from 0."""
    named = listed([str(row + 1) for row in rows[:MOST_NAMED]], len(rows))
    return f"row {named}" if len(rows) == 1 else f"rows {named}"


def _as_slice(rows: Ints) -> Ints | slice:
    """A slice shares the cells' memory."""
    unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return slice(int(rows[0]), int(rows[-1]) + 1) if unbroken else rows
