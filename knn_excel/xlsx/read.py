"""A file as a book of sheets, each read when it is first asked for."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from threading import Thread
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from knn_excel.errors import KnnError, did_you_mean
from knn_excel.xlsx import limits
from knn_excel.xlsx.delimited import read_delimited
from knn_excel.xlsx.marks import SheetMark, marked_columns, marked_sheets
from knn_excel.xlsx.markup import Damaged
from knn_excel.xlsx.package import Package, part_key
from knn_excel.xlsx.refs import Area, area_of, column_of, on_sheet, split_sheet
from knn_excel.xlsx.scan import Markings, SheetXml, check_ods_extent, refuse_doctype
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import UNCALCULATED, Cell, Strip, strips_of

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_ZIPPED_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods", ".xltx", ".xltm")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table|meta|head)", re.I)


def open_book(
    path: str | Path,
    encoding: str | None = None,
    decimal: str | None = None,
    *,
    content: bytes | None = None,
) -> Book:
    """Open a workbook or a text table. With `content`, the path is only the file's name.

    `decimal` is "point" or "comma", for a text table.
    """
    path = Path(path)
    data = _bytes_of(path) if content is None else content
    if not data or data.isspace():
        raise KnnError(f'"{path.name}" is empty. Save or export the table again.')
    if data.startswith((_ZIP, _COMPOUND_FILE)):
        with _reading(path):
            return _Workbook(path, data)
    if _MARKUP.match(data):
        raise KnnError(
            f'"{path.name}" is a web page or an XML file. Open it in Excel and save it as .xlsx.'
        )
    if path.suffix.lower() in _ZIPPED_SUFFIXES:
        raise _unreadable(path, "it is not the workbook that its name says")
    book = Book(path, "csv")
    name = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", path.stem)[:31].strip(" '") or "Data"
    mark = {"point": ".", "comma": ","}.get(decimal or "", "")
    book._sheets[name], book.notes = read_delimited(data, path.name, name, encoding, mark)
    book.names = [name]
    return book


class Book:
    """`names` lists every worksheet in order, our own and hidden ones too."""

    def __init__(self, path: Path | None, kind: str, sheets: Sequence[Sheet] = ()) -> None:
        self.path = path
        self.kind = kind  # xlsx (also for .xlsm), xlsb, xls, ods or csv; "" when not a file
        self.package: Package | None = None  # for xlsx
        self.names = [sheet.name for sheet in sheets]
        self.hidden: set[str] = set()
        self.marks: dict[str, SheetMark] = {}
        self.notes: list[str] = []
        self._sheets = {sheet.name: sheet for sheet in sheets}

    @property
    def ours(self) -> set[str]:
        return set(self.marks)

    @property
    def places(self) -> dict[str, tuple[str, Area]]:
        """The sheet and cells of each Excel table and defined name."""
        return {}

    def sheet(self, name: str) -> Sheet:
        """Return a sheet's cells, without the columns that knn_excel wrote beside them."""
        if name not in self.names:
            raise KnnError(f'There is no sheet "{name}".{did_you_mean(name, self.names)}')
        if name not in self._sheets:
            self._sheets[name] = self._read(name)
        return self._sheets[name]

    def _read(self, name: str) -> Sheet:
        raise NotImplementedError


class _Workbook(Book):
    def __init__(self, path: Path, data: bytes) -> None:
        super().__init__(path, "xls")
        self._file, self._data = path, data
        if data.startswith(_ZIP):
            self._open_package(Package(data))
        self._source: CalamineWorkbook | None = None
        for sheet in self._calamine().sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                self.names.append(sheet.name)
            if sheet.visible != SheetVisibleEnum.Visible:
                self.hidden.add(sheet.name)

    def _open_package(self, package: Package) -> None:
        name = self._file.name
        size = sum(entry.file_size for entry in package.entries.values())
        limits.check_size(f'Unpacked, "{name}"', size, limits.LARGEST_UNPACKED)
        for part, entry in package.entries.items():
            if part.endswith((".xml", ".bin", ".rels")) and "/pivotcache/" not in part:
                limits.check_part(name, part, entry.file_size, entry.compress_size)
        if "mimetype" in package:
            self.kind = "ods"
            check_ods_extent(package, f'A sheet of "{name}"')
        elif package.workbook_part.endswith(".bin"):
            self.kind = "xlsb"
        else:
            self.kind, self.package, self.marks = "xlsx", package, marked_sheets(package)
            for part in package.related(package.workbook_part, "sharedStrings"):
                refuse_doctype(package.read(part, 4096))

    def _calamine(self) -> CalamineWorkbook:
        if self._source is None:
            try:
                self._source = CalamineWorkbook.from_filelike(BytesIO(self._data))
            except CalamineError:
                if self.kind == "xls" and _ENCRYPTED in self._data:
                    raise PasswordError from None
                if self.package is None:
                    raise
                # It rejects some harmless extras in a zip's directory.
                self._source = _repacked(self.package, {})
        return self._source

    @cached_property
    def places(self) -> dict[str, tuple[str, Area]]:
        found = {}
        with _reading(self._file):
            for name in self.package.names if self.package else ():
                sheet, cells = split_sheet(name.formula)
                area = area_of(cells)
                if area and sheet in self.names and not name.name.startswith("_"):
                    found[name.name] = (sheet, area)
            for sheet in self.names:
                found |= {name: (sheet, rows) for name, (rows, _) in self._tables(sheet).items()}
        return found

    def _tables(self, sheet: str) -> dict[str, tuple[Area, Area]]:
        """Return each Excel table's header and rows, and its totals."""
        found = {}
        for part in self.package.related(self._part(sheet), "table") if self.package else ():
            table = self.package.document(part).root  # type: ignore[union-attr]
            if area := area_of(table.get("ref")):
                end = area.bottom - table.number("totalsRowCount")
                found[table.get("displayName")] = area._replace(bottom=end), area._replace(top=end)
        return found

    def _part(self, sheet: str) -> str:
        entries = self.package.sheets if self.package else ()
        return next((entry.part for entry in entries if entry.name == sheet), "")

    def _read(self, name: str) -> Sheet:
        with _reading(self._file):
            if self.package and (part := self._part(name)):
                sheet = self._read_part(self.package, part, name)
            else:
                sheet = self._values(self._calamine(), name, merges=self.kind in ("xls", "xlsb"))
        if set(self.names) - self.ours <= {name, *self._sheets}:
            self._source = None  # it holds a copy of the file and of all its text
        return sheet

    def _values(self, source: CalamineWorkbook, name: str, merges: bool = False) -> Sheet:
        sheet = source.get_sheet_by_name(name, load_merged_cells=merges)
        if not sheet.start or not sheet.end:
            return Sheet(name, [])
        limits.check_extent(f'Sheet "{name}"', sheet.end[0] + 1, sheet.end[1] + 1)
        # Its rows start at row 1, but at the first filled column.
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        strips = strips_of(rows, Strip.of_saved)
        ranges = sheet.merged_cell_ranges if merges else []
        merged = [Area(*first, last[0] + 1, last[1] + 1) for first, last in ranges]
        return Sheet(name, [Strip.blank(len(strips[0]))] * sheet.start[1] + strips, merged)

    def _read_part(self, package: Package, part: str, name: str) -> Sheet:
        xml, source = SheetXml(package, part), self._calamine()
        if far := xml.far_cells(f'Sheet "{name}"'):
            source = _repacked(package, {part_key(part): xml.without(far)})
            cells = ", ".join(on_sheet(name, cell) for cell in far[:5])
            self.notes.append(f"Stray cells far from all others were not read: {cells}.")
        scan = _Scan(xml)
        sheet = self._values(source, name)
        markings, tables = scan.result(), self._tables(name).values()
        uncalculated = defaultdict(list)
        for cell in markings.uncalculated:
            uncalculated[cell.left].append(cell.top)
        ours = {
            column: range(mark.first_row - 1, min(mark.last_row, sheet.height))
            for mark in marked_columns(package)
            if mark.sheet == name and (column := column_of(mark.letter)) is not None
            if mark.still_holds(sheet.cell(mark.first_row - 1, column))
        }
        columns = _overwritten(sheet.columns, uncalculated, UNCALCULATED, name)
        return replace(
            sheet,
            columns=_overwritten(columns, ours, None, name),
            merged=markings.merged,
            hidden_rows=markings.hidden_rows,
            tables=[rows for rows, _ in tables],
            totals=[totals for _, totals in tables],
            formula=xml.formula,
            number_format=xml.number_format,
        )


class _Scan(Thread):
    """Searches a sheet's XML while calamine reads its values."""

    def __init__(self, xml: SheetXml) -> None:
        super().__init__(daemon=True)
        self._xml = xml
        self._outcome: Markings | Exception = Markings()
        self.start()

    def run(self) -> None:
        try:
            self._outcome = self._xml.markings()
        except Exception as error:
            self._outcome = error

    def result(self) -> Markings:
        self.join()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


def _overwritten(
    columns: Sequence[Strip], places: Mapping[int, Any], cell: Cell, name: str
) -> Sequence[Strip]:
    """Return the columns with one cell in some rows of each, grown to hold those places."""
    places = {column: rows for column, rows in places.items() if len(rows)}
    if not places:
        return columns
    old = len(columns[0]) if columns else 0
    height = max(old, *(max(rows) + 1 for rows in places.values()))
    width = max(len(columns), max(places) + 1)
    limits.check_extent(f'Sheet "{name}"', height, width)
    grown = [Strip.joined([s, Strip.blank(height - old)]) if height > old else s for s in columns]
    grown += [Strip.blank(height)] * (width - len(grown))
    return [s.replaced(places[at], cell) if at in places else s for at, s in enumerate(grown)]


def _repacked(package: Package, changed: Mapping[str, bytes]) -> CalamineWorkbook:
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for part, entry in package.entries.items():
            if part.endswith((".xml", ".rels")):
                archive.writestr(entry.filename, changed.get(part) or package.read(part))
    packed.seek(0)
    return CalamineWorkbook.from_filelike(packed)


def _bytes_of(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise KnnError(f'"{path}" is a folder. Name a file in it.')
        limits.check_size(f'"{path.name}"', path.stat().st_size, limits.LARGEST_FILE)
        data = path.read_bytes()
    except FileNotFoundError:
        others = [file.name for file in path.parent.glob("*.*")]
        raise KnnError(f'There is no file "{path}".{did_you_mean(path.name, others)}') from None
    except (OSError, ValueError) as error:
        raise KnnError(
            f'"{path}" cannot be opened ({getattr(error, "strerror", error)}). '
            "If another program has it open, close it there and try again."
        ) from None
    return data


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise KnnError(
            f'"{path.name}" is protected by a password. Open it in Excel, remove the password '
            "(File, Info, Protect Workbook) and save a copy."
        ) from None
    except BaseException as error:
        # A panic in calamine arrives as a BaseException of a class that cannot be imported.
        expected = isinstance(error, CalamineError | Damaged | OSError | ValueError | OverflowError)
        if not expected and type(error).__name__ != "PanicException":
            raise
        if "limit exceeded" in str(error):
            limits.check_extent(f'A sheet of "{path.name}"', limits.MOST_CELLS // 100 + 1, 100)
        raise _unreadable(path, " ".join(str(error).split())[:150]) from None


def _unreadable(path: Path, reason: str) -> KnnError:
    return KnnError(
        f'"{path.name}" is damaged or is not a workbook ({reason}). Open it in Excel and save '
        "it again as .xlsx."
    )
