"""Reading back the sheet KNN Settings. docs/settings-sheet.md describes its format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from knn_excel.errors import KnnError, did_you_mean
from knn_excel.report.wording import quoted, shown
from knn_excel.settings import AUTO, SETTINGS, Setting, Settings, settings_of, values
from knn_excel.table.typed import Cell
from knn_excel.xlsx.refs import address
from knn_excel.xlsx.strip import ERRORS, UNCALCULATED

if TYPE_CHECKING:
    from knn_excel.xlsx.read import Book

type OtherLine = tuple[str, Setting, str]  # its name, its setting, and its value as typed

NAME = "KNN Settings"
HEADERS = ("Setting", "Value")
VERSION = 1
VERSION_LABEL = "format version"

_UNUSABLE = {*ERRORS, UNCALCULATED}
_MOST_ROWS = 1_000


@dataclass(frozen=True)
class _Entry:
    label: str
    label_place: str
    value: Cell
    place: str


def line_name(setting: Setting, verb: str) -> str:
    """The table reads the same for every verb, but k and its like mean something else to each."""
    is_own = verb != "predict" and setting.topic in ("Model", "Call list")
    return f"{verb} {setting.label}" if is_own else setting.label


def unset(setting: Setting) -> str:
    """What a cell holds for no choice. "auto" could be one of the user's labels."""
    return "" if setting.placeholder == "LABEL" else AUTO


def _key(name: str) -> str:
    return re.sub("[_ ]", "-", name.lstrip("-").casefold())


_BY_KEY = {_key(line_name(s, verb)): s for s in SETTINGS.values() for verb in s.verbs}


def settings_sheet_of(book: Book) -> str | None:
    """Return the name of the sheet to obey: never the user's own, nor a copy that they keep."""
    for name, mark in book.marks.items():
        if mark.role == NAME and not mark.kept:
            return name
    # Formats such as .ods lose the mark, but the sheet still says what it is.
    if NAME in book.names and NAME not in book.marks:
        rows = islice(book.sheet(NAME).rows(), _MOST_ROWS)
        return NAME if any(VERSION_LABEL in cells for cells in rows) else None
    return None


def read_settings(book: Book, verb: str = "predict") -> Settings:
    """Return what the workbook's settings sheet asks of a verb; nothing if it has no such sheet."""
    return Settings(**{setting.name: value for setting, value, _ in _stored(book, verb)})


def lines_of_other_verbs(book: Book | None, verb: str) -> list[OtherLine]:
    """The workbook has one settings sheet, so each run carries over what it does not use."""
    try:
        entries = _entries(book, name) if book and (name := settings_sheet_of(book)) else {}
    except KnnError:  # under --settings, the workbook's own sheet need not be sound
        return []
    own = {_key(line_name(setting, verb)) for setting in settings_of(verb)}
    return [
        (entry.label, setting, typed)
        for key, entry in entries.items()
        if (setting := _BY_KEY.get(key)) and key not in own
        if (typed := values.text(entry.value)).casefold() != unset(setting)
    ]


@contextmanager
def naming_cells(book: Book | None, flags: Settings, verb: str = "predict") -> Iterator[None]:
    """Add the cell to an error about a value that came from the sheet and not from `flags`."""
    try:
        yield
    except KnnError as error:
        causes = [
            f"{place} sets {setting.label} to {quoted(values.written(value))}."
            for setting, value, place in (_stored(book, verb) if book else ())
            if getattr(flags, setting.name) is None and _is_about(str(error), setting, value)
        ]
        if not causes:
            raise
        raise KnnError("\n".join([str(error), *causes])) from None


def _is_about(message: str, setting: Setting, value: object) -> bool:
    written = values.written(value).casefold()
    parts = {written, *(part.strip() for part in re.split("[,;=]", written))}
    named = re.search(rf"(^|--){setting.label}\b", message, re.MULTILINE)
    return bool(named) or any(f'"{part}"' in message.casefold() for part in parts)


def _stored(book: Book, verb: str) -> list[tuple[Setting, Any, str]]:
    """Return each of the verb's settings that is not on auto, with its value and its cell."""
    if (name := settings_sheet_of(book)) is None:
        return []
    entries = _entries(book, name)
    _check_version(entries.pop(_key(VERSION_LABEL), None))
    stored = []
    for label, entry in entries.items():
        if (setting := _BY_KEY.get(label)) is None:
            raise KnnError(
                f"{entry.label_place}: there is no setting {quoted(entry.label)}."
                f"{did_you_mean(label, _BY_KEY)} Correct the name, or clear the row."
            )
        if verb not in setting.verbs or label != _key(line_name(setting, verb)):
            continue
        if isinstance(entry.value, str) and entry.value in _UNUSABLE:
            raise KnnError(f"{entry.place} holds {entry.value}. Type a value for {label}, or auto.")
        if (value := setting.parse(entry.value, entry.place)) is not None:
            stored.append((setting, value, entry.place))
    return stored


def _entries(book: Book, name: str) -> dict[str, _Entry]:
    """Return the lines that have a name and a value, wherever the user has moved them."""
    rows = enumerate(islice(book.sheet(name).rows(), _MOST_ROWS))
    for _, cells in rows:
        if all(header in cells for header in HEADERS):
            labels, given = map(cells.index, HEADERS)
            break
    else:
        raise KnnError(
            f'The sheet "{name}" has lost its headers "Setting" and "Value". '
            "Put them back, or delete the sheet to run with automatic settings."
        )
    entries: dict[str, _Entry] = {}
    for row, cells in rows:
        typed = shown(cells[labels]).strip()
        if not typed or not shown(cells[given]).strip():
            continue
        label = _key(typed)
        entry = _Entry(typed, address(row, labels, name), cells[given], address(row, given, name))
        if entries.setdefault(label, entry).value != entry.value:
            raise KnnError(
                f"{entries[label].place} and {entry.place} both set {typed}. Delete one of them."
            )
    return entries


def _check_version(entry: _Entry | None) -> None:
    if entry is None or (version := values.text(entry.value)) == str(VERSION):
        return
    if version.isdecimal() and float(version) > VERSION:
        raise KnnError(
            f"{entry.place}: these settings are in format {version}, from a newer knn-excel than "
            "this one. Update knn-excel, or delete the sheet to run with automatic settings."
        )
    raise KnnError(f"{entry.place}: the format version must be {VERSION}, not {quoted(version)}.")
