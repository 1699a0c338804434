"""A source's blocks: all of them, or those at a place that the user named."""

import os
import re
from functools import cached_property
from pathlib import Path

from knn_excel.errors import KnnError, did_you_mean
from knn_excel.settings import Settings
from knn_excel.table.block import Block, listed_names
from knn_excel.table.layout import joined_beside
from knn_excel.table.loose_row import is_typed_row
from knn_excel.table.names import header_named
from knn_excel.table.sources import frame_block, is_from, range_sheet, worksheet_sheet
from knn_excel.table.survey import Survey
from knn_excel.xlsx.limits import TooLarge
from knn_excel.xlsx.read import Book, open_book
from knn_excel.xlsx.refs import Area, area_of, split_sheet

# Our sheets lose their marks in a format that has no defined names, but keep their titles.
_OUR_NAMES = re.compile(
    r"KNN (?:Summary|Predictions|Neighbors|Distances|k-Accuracy|Quality|Map|Compare|Settings)"
    r"(?: \(\d+\))?"
)


class Source:
    def __init__(self, source: object, settings: Settings, origin: str = "the DataFrame") -> None:
        self._settings, self._target = settings, settings.target
        self._frame = frame_block(source, origin) if is_from("pandas", source) else None
        self.book = Book(None, "") if self._frame is not None else _book_of(source, settings)
        self._found: dict[str, list[Block]] = {}
        self._skipped: list[TooLarge] = []

    def __str__(self) -> str:
        if self.book.path:
            return f'"{self.book.path.name}"'
        return str(self._frame) if self._frame is not None else f'Sheet "{self.book.names[0]}"'

    @property
    def notes(self) -> list[str]:
        return [*self.book.notes, *(f"A sheet was not read. {error}" for error in self._skipped)]

    @cached_property
    def _sheets(self) -> list[str]:
        names = [name for name in self.book.names if name not in self.book.ours]
        titled = [name for name in names if _OUR_NAMES.fullmatch(name)]
        return (
            [name for name in names if name not in titled]
            if len(names) > len(titled) >= 3
            else names
        )

    def blocks(self, hidden: bool = False) -> list[Block]:
        """Return the blocks of the visible sheets, or of the hidden ones."""
        if self._frame is not None:
            return [] if hidden else [self._frame]
        blocks = []
        for name in [name for name in self._sheets if (name in self.book.hidden) == hidden]:
            try:
                blocks += self._on(name)
            except TooLarge as error:
                # It may be the table, unless the user has named another.
                if not self._settings.data:
                    raise
                self._found[name] = []
                self._skipped.append(error)
        return blocks

    def filled_blocks(self) -> list[Block]:
        blocks = list(filter(len, self.blocks())) or list(filter(len, self.blocks(hidden=True)))
        if not blocks:
            raise KnnError(f"{self} holds no rows to predict. Add them below the table's headers.")
        return blocks

    def tables(self) -> list[Block]:
        """Return the blocks that could be the table."""
        if self._settings.data:
            return list(filter(len, self.at(self._settings.data, "data")))
        for hidden, columns in ((False, 2), (True, 2), (False, 1)):
            tables = [b for b in self.blocks(hidden) if len(b) and len(b.strips) >= columns]
            if tables:
                return [block for block in tables if not self._is_named_new(block)] or tables
        raise KnnError(
            f"{self} holds no table: no rows were found below a header. Add the rows, or point at "
            "them with --data."
        )

    def _is_named_new(self, block: Block) -> bool:
        where = self._settings.new
        if not where or is_typed_row(where) or not block.sheet or not block.area:
            return False
        sheet, area = self.place(where, "new")
        is_inside = not area or area.holds(int(block.rows[0]), block.area.right - 1)
        return (
            block.sheet.name == sheet and is_inside and (not area or area.bottom > block.rows[-1])
        )

    def at(self, where: str, setting: str, default_sheet: str = "") -> list[Block]:
        """Return the blocks at a sheet, range, Excel table or defined name."""
        sheet, area = self.place(where, setting, default_sheet)
        blocks = (
            self._on(sheet)
            if area is None
            else Survey(self.book.sheet(sheet), self.book.path, self._target).within(area)
        )
        if not any(map(len, blocks)):
            raise KnnError(
                f'--{setting}: "{where}" holds no rows. Check the place, or leave --{setting} out.'
            )
        return blocks

    def place(self, where: str, setting: str, default_sheet: str = "") -> tuple[str, Area | None]:
        book = self.book
        if self._frame is not None:
            raise KnnError(
                f"--{setting} names a place in a workbook, and a DataFrame has none. Select the "
                "rows in pandas."
            )
        if sheet := header_named(where, book.names) or header_named(
            split_sheet(f"{where.rstrip('!')}!")[0], book.names
        ):
            return sheet, None
        if name := header_named(re.sub(r"^=|\[#All\]$", "", where, flags=re.I), book.places):
            return book.places[name]
        typed, cells = split_sheet(where)
        area = area_of(cells)
        sheet = (
            header_named(typed, book.names)
            if typed
            else default_sheet or (self._sheet_filling(area) if area else None)
        )
        if area and sheet:
            return sheet, self._widened(sheet, area)
        if sheet and (name := header_named(cells, book.places)):
            return book.places[name]
        if typed and sheet:
            raise KnnError(f'--{setting}: "{cells}" is not a range. Write one like {typed}!B4:F90.')
        known = [*self._sheets, *book.places]
        advice = did_you_mean(typed or where, known) or f" It has {listed_names(known, most=10)}."
        raise KnnError(
            f'--{setting}: {self} has no sheet, table or name "{typed or where}".{advice}'
        )

    def _widened(self, sheet: str, area: Area) -> Area:
        """One cell stands for the block around it."""
        if (area.bottom - area.top, area.right - area.left) != (1, 1):
            return area
        around = (block.area for block in self._on(sheet) if block.area and block.area.meets(area))
        return next(around, area)

    def _sheet_filling(self, area: Area) -> str | None:
        """Return the sheet that a range without one means: the first with a table there."""
        names = sorted(self._sheets, key=self.book.hidden.__contains__)
        tables = (
            name
            for name in names
            if any(
                b.area and b.area.meets(area) and len(b) and len(b.strips) > 1
                for b in self._on(name)
            )
        )
        return next(tables, names[0] if names else None)

    def _on(self, name: str) -> list[Block]:
        if name not in self._found:
            survey = Survey(self.book.sheet(name), self.book.path, self._target)
            self._found[name] = joined_beside(survey.blocks(), self._target)
        return self._found[name]


def _book_of(source: object, settings: Settings) -> Book:
    if isinstance(source, Book):
        return source
    if isinstance(source, str | os.PathLike):
        return open_book(Path(source), settings.encoding, settings.decimal)
    if is_from("openpyxl", source):
        return Book(None, "", [worksheet_sheet(source)])
    if is_from("xlwings", source) or hasattr(source, "options"):
        return Book(None, "", [range_sheet(source)])
    raise KnnError(
        f"A {type(source).__name__} cannot be read as a table. Pass a file's path, a DataFrame, "
        "an openpyxl worksheet or an xlwings range."
    )
