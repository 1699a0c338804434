"""What every verb starts with: opening the source, and settling which settings apply."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any, Self

from knn_excel.errors import KnnError
from knn_excel.report.stored_settings import naming_cells, read_settings, settings_sheet_of
from knn_excel.settings import Settings, setting_named
from knn_excel.table.read import read_table
from knn_excel.table.typed import Table
from knn_excel.xlsx.read import Book, open_book

type PathLike = str | os.PathLike[str]

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".csv", ".tsv", ".txt")
_LARGE_FILE = 500_000  # bytes


@dataclass(frozen=True)
class Request:
    verb: str
    source: Any  # a Book, or the DataFrame, worksheet or range that was passed
    new: Any  # another source that holds the new rows, or None
    flags: Settings
    settings: Settings  # the flags, over those of a settings sheet
    settings_book: Book | None

    @classmethod
    def open(
        cls,
        verb: str,
        source: Any,
        keywords: Mapping[str, Any],
        settings_from: PathLike | None = None,
    ) -> Self:
        """`keywords` are settings, except that `new` may also be a file, a frame or a range."""
        new = _other_source(keywords.get("new"))
        flags = Settings.parse({**keywords, "new": None} if new is not None else keywords, verb)
        other = None if settings_from is None else _settings_book(Path(settings_from).expanduser())
        stored = read_settings(other, verb) if other else Settings()
        if isinstance(source, str | os.PathLike):
            source = open_book(Path(source).expanduser(), flags.over(stored).encoding)
        if other is None and isinstance(source, Book):
            other, stored = source, read_settings(source, verb)
        # What was passed wins over the sheet, even if it is "auto" or another file.
        passed = (name for name, value in keywords.items() if value is not None)
        stored = replace(stored, **{setting_named(name, verb).name: None for name in passed})
        return cls(verb, source, new, flags, flags.over(stored), other)

    @property
    def book(self) -> Book | None:
        return self.source if isinstance(self.source, Book) else None

    @contextmanager
    def reading(self) -> Iterator[Table]:
        """Read the table. An error in the block names the settings cell that caused it, if any."""
        if self.book and self.book.package and len(self.book.package.data) > _LARGE_FILE:
            Thread(target=_import_ahead).start()
        with naming_cells(self.settings_book, self.flags, self.verb):
            yield read_table(
                self.source, self.settings, self.new, with_target=self.verb == "predict"
            )


def _import_ahead() -> None:
    """Reading a large workbook leaves a core free, to load what comes next."""
    for name in ("numba.extending", "knn_excel.api.saving", "knn_excel.report.sheets"):
        import_module(name)


def _other_source(new: Any) -> Any:
    """Return None for text that names a place in the source, or gives a row."""
    if isinstance(new, str) and not new.strip().casefold().endswith(_SUFFIXES):
        return None
    if isinstance(new, str) and "=" in new and not Path(new).exists():
        return None
    return Path(new).expanduser() if isinstance(new, str | os.PathLike) else new


def _settings_book(path: Path) -> Book:
    book = open_book(path)
    if settings_sheet_of(book) is None:
        raise KnnError(
            f"{path.name} has no KNN Settings sheet. Give a workbook that knn-excel has written."
        )
    return book
