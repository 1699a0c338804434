"""What a sheet's XML says that its values do not: formulas, formats, merges and hidden rows.

Sheets are far too large to parse twice, so these are searches of the bytes.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape

import numpy as np

from knn_excel.xlsx.limits import MOST_CELLS, check_extent
from knn_excel.xlsx.markup import Damaged
from knn_excel.xlsx.package import Package, is_true
from knn_excel.xlsx.refs import Area, address, area_of, column_of

_EDGE = 2**19  # bytes kept of each end of a sheet, to look up formulas and formats in
_LONGEST_ROW = 2**26
_TRUSTED = 2**24  # bytes; to check the extent that a larger sheet states would slow every job
_MOST_STRAYS = 20
_ROOMY = 2_000_000  # cells that cost little to hold, however few of them are filled

_REFERENCE = re.compile(rb"""\sr=["']([A-Z]+\d+)""")
_ROW_NUMBER = re.compile(rb"""\sr=["'](\d{1,7})""")
_STYLE = re.compile(rb"""\ss=["'](\d{1,9})""")
_HIDDEN = re.compile(rb"""hidden=["'](?:1|true)""")
_BUILT_IN_FORMATS = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00",
    14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 37: "#,##0_);(#,##0)",
    38: "#,##0_);[Red](#,##0)", 39: "#,##0.00_);(#,##0.00)", 40: "#,##0.00_);[Red](#,##0.00)",
    41: "#,##0", 43: "#,##0.00", 45: "mm:ss", 46: "[h]:mm:ss",
}  # fmt: skip


@dataclass
class Markings:
    hidden_rows: list[int] = field(default_factory=list)
    uncalculated: list[Area] = field(default_factory=list)
    merged: list[Area] = field(default_factory=list)


class SheetXml:
    def __init__(self, package: Package, part: str) -> None:
        self.package, self.part = package, part
        self.size = package.entry(part).file_size
        self._edges = package.read(part, _EDGE)
        self._has_formulas = True
        refuse_doctype(self._edges)
        prefixed = re.search(rb"<(\w+:)?worksheet\b", self._edges)
        self._prefix = (prefixed and prefixed[1]) or b""

    def far_cells(self, what: str) -> list[str]:
        """Return the few cells that stand far from all others. Refuse a sheet that is too large.

        A sheet is held as a rectangle, so one cell in the last row can cost gigabytes.
        """
        stated = self._pattern(rb"""<dimension\s+ref=["']([A-Z0-9:]+)""").search(self._edges)
        area = area_of(stated[1].decode()) if stated else None
        if area and area.bottom > 1 and self.size > 4 * _EDGE:
            if self.size > 20 * MOST_CELLS:
                check_extent(what, area.bottom, area.right)
            is_dense = area.bottom * area.right <= min(MOST_CELLS, max(_ROOMY, self.size // 10))
            if is_dense and (self.size > _TRUSTED or self._last_row() <= area.bottom):
                return []
        if self._pattern(rb"<c(?:\s(?![^>]*\br=)[^>]*)?/?>").search(self._edges[:50_000]):
            check_extent(what, *self._counted_extent())
        rows, columns = self._filled_places(what)
        far = _far_from_the_rest(rows, columns)
        check_extent(what, *_extent(np.delete(rows, far), np.delete(columns, far)))
        return [address(int(rows[at]), int(columns[at])) for at in far]

    def without(self, cells: list[str]) -> bytes:
        names = "|".join(cells).encode()
        cell = rb"""<c\s[^>]*?\br=["'](?:%b)["'][^>]*>.*?</c>|<dimension\s[^>]*/>""" % names
        return self._pattern(cell).sub(b"", self.package.read(self.part))

    def markings(self) -> Markings:
        found, zeros, formulas = Markings(), list[Area](), 0
        opening, merge = b"<%bf" % self._prefix, self._pattern(rb"<mergeCell\s[^>]*?ref=.([\w:]+)")
        has_formula, tail = re.compile(opening + rb"[\s>/]"), b""
        for chunk in self._whole_rows():
            if b"hidden=" in chunk:
                found.hidden_rows += self._hidden_rows(chunk)
            if b"mergeCell" in chunk:
                found.merged += filter(None, map(area_of, map(bytes.decode, merge.findall(chunk))))
            if opening in chunk and (count := len(has_formula.findall(chunk))):
                formulas += count
                for cell, is_zero in self._without_results(chunk):
                    (zeros if is_zero else found.uncalculated).append(cell)
            tail = (tail + chunk[-_EDGE:])[-_EDGE:]
        self._has_formulas = formulas > 0
        if self.size > _EDGE:
            self._edges += tail
        # Some programs store 0 for every formula, and ask Excel to calculate on opening.
        if len(zeros) + len(found.uncalculated) == formulas:
            found.uncalculated += zeros
        return found

    def formula(self, row: int, column: int) -> str:
        """Return a cell's formula. A formula that was filled in is given as its first cell's."""
        if not self._has_formulas:
            return ""
        found = self._pattern(rb"<f(\s[^>]*)?(?<!/)>([^<]+)|<f\s[^>]*?(si=.\d+.)").search(
            self._cell(row, column)
        )
        if found and found[3]:
            shared = rb"<f(\s)[^>]*?%b[^>]*(?<!/)>([^<]+)" % re.escape(found[3])
            found = self._pattern(shared).search(self._edges)
        return unescape(found[2].decode(errors="replace")) if found else ""

    def number_format(self, row: int, column: int) -> str:
        style = _STYLE.search(self._cell(row, column).partition(b">")[0])
        return self._formats.get(int(style[1]), "") if style and int(style[1]) else ""

    @cached_property
    def _formats(self) -> dict[int, str]:
        try:
            parts = self.package.related(self.package.workbook_part, "styles")
            styles = [self.package.document(part).root for part in parts[:1]]
            codes = _BUILT_IN_FORMATS | {
                node.number("numFmtId"): node.get("formatCode")
                for root in styles
                for node in root.all("numFmts", "numFmt")
            }
            used = [xf.number("numFmtId") for root in styles for xf in root.all("cellXfs", "xf")]
        except Damaged:
            return {}
        return {style: codes.get(number, "") for style, number in enumerate(used)}

    def _pattern(self, pattern: bytes) -> re.Pattern[bytes]:
        """Compile a pattern with the sheet's namespace prefix before each tag."""
        return re.compile(re.sub(rb"(?<!\?)(</?)(?=[a-z])", rb"\1" + self._prefix, pattern), re.S)

    def _cell(self, row: int, column: int) -> bytes:
        start = self._edges.find(b' r="%b"' % address(row, column).encode())
        if start < 0:
            return b""
        start = self._edges.rfind(b"<", 0, start)
        end = self._edges.find(b"<%bc " % self._prefix, start + 1)
        return self._edges[start : end if end > 0 else start + 10_000]

    def _whole_rows(self) -> Iterator[bytes]:
        return _whole_rows(self.package, self.part)

    def _last_row(self) -> int:
        row, last = b"<%brow " % self._prefix, 0
        for chunk in self._whole_rows():
            if (at := chunk.rfind(row)) >= 0 and (number := _ROW_NUMBER.search(chunk, at)):
                last = int(number[1])
        return last

    def _counted_extent(self) -> tuple[int, int]:
        """Cells need not state their places; then they follow one another."""
        row, cell, height, width = b"<%brow" % self._prefix, b"<%bc" % self._prefix, 0, 0
        for chunk in self._whole_rows():
            rows = chunk.split(row)[1:]
            height, width = height + len(rows), max([width, *(r.count(cell) for r in rows)])
        return max(height, self._last_row()), width

    def _filled_places(self, what: str) -> tuple[np.ndarray, np.ndarray]:
        cell = self._pattern(
            rb"""<c\s(?:[^>]*?\s)??r=["']([A-Z]{1,3})(\d{1,7})[^>]*+(?<!/)>(?!</)"""
        )
        rows, columns, count = [np.empty(0, np.int32)], [np.empty(0, np.int32)], 0
        for chunk in self._whole_rows():
            if found := cell.findall(chunk):
                names, numbers = zip(*found, strict=True)
                known = {name: column_of(name.decode()) or 0 for name in set(names)}
                columns.append(np.fromiter(map(known.__getitem__, names), np.int32))
                rows.append(np.fromiter(map(int, numbers), np.int32) - 1)
                if (count := count + len(found)) > MOST_CELLS:
                    check_extent(what, int(rows[-1].max()) + 1, int(columns[-1].max()) + 1)
        return np.concatenate(rows), np.concatenate(columns)

    def _hidden_rows(self, chunk: bytes) -> Iterator[int]:
        for tag in self._pattern(rb"<row\s[^>]*hidden=[^>]*").findall(chunk):
            if _HIDDEN.search(tag) and (number := _ROW_NUMBER.search(tag)):
                yield int(number[1]) - 1

    def _without_results(self, chunk: bytes) -> Iterator[tuple[Area, bool]]:
        """Yield the formula cells that hold no result, or a 0 that may stand in for one."""
        calculation = self.package.workbook.find("calcPr")
        zero = (
            rb"|<v>(0)</v>" if calculation and is_true(calculation.get("fullCalcOnLoad")) else b""
        )
        formula = rb"<f(?:\s[^>]*?)?(?:/>|(?<!/)>[^<]*+</f>)\s*(<v\s*/>|<v></v>%b)?\s*</c>" % zero
        for found in self._pattern(formula).finditer(chunk):
            tag = chunk[chunk.rfind(b"<", 0, found.start()) : found.start()]
            is_empty_text = found[1] and b't="str"' in tag and b"0" not in found[1]
            reference = _REFERENCE.search(tag)
            if reference and not is_empty_text and (cell := area_of(reference[1].decode())):
                yield cell, b"0" in (found[1] or b"")


def check_ods_extent(package: Package, what: str) -> None:
    """An .ods file can repeat a row or a cell a million times in a few bytes."""

    def repeats(tag: bytes, unit: bytes) -> int:
        found = re.match(rb"""[^>]*number-%b-repeated=["'](\d{1,9})""" % unit, tag)
        return int(found[1]) if found else 1

    refuse_doctype(package.read("content.xml", _EDGE))
    height = width = 0
    for chunk in _whole_rows(package, "content.xml"):
        for row in chunk.split(b"<table:table-row"):
            height += repeats(row, b"rows") if row[:1] in (b" ", b">", b"/") else 0
            if (last := row.rfind(b"value-type=")) >= 0:
                cells = row[: row.find(b">", last)].split(b"<table:table-cell")[1:]
                plain = b"columns-repeated" not in row[: row.find(b">", last)]
                width = max(
                    width, len(cells) if plain else sum(repeats(c, b"columns") for c in cells)
                )
                check_extent(what, height, width)
            if b"<table:table " in row:
                height = width = 0


def _whole_rows(package: Package, part: str) -> Iterator[bytes]:
    rest = b""
    for chunk in package.chunks(part):
        if (end := chunk.rfind(b"row>")) >= 0:
            yield rest + chunk[: end + 4]
            rest = chunk[end + 4 :]
        elif len(rest := rest + chunk) > _LONGEST_ROW:
            raise Damaged("a row of it never ends")
    yield rest


def refuse_doctype(start: bytes) -> None:
    if b"<!DOCTYPE" in start:
        raise Damaged("its XML declares a document type, which no spreadsheet program writes")


def _far_from_the_rest(rows: np.ndarray, columns: np.ndarray) -> list[int]:
    """Return the few cells without which the others fill a fair part of their rectangle."""
    rows, columns, far = rows.copy(), columns.copy(), list[int]()
    while math.prod(_extent(rows, columns)) > max(_ROOMY, 20 * len(rows)):
        if len(far) == _MOST_STRAYS:
            return []
        areas = {
            at: math.prod(_extent(np.delete(rows, at), np.delete(columns, at)))
            for at in (int(rows.argmax()), int(columns.argmax()))
        }
        far.append(min(areas, key=areas.__getitem__))
        rows[far[-1]] = columns[far[-1]] = 0
    return far


def _extent(rows: np.ndarray, columns: np.ndarray) -> tuple[int, int]:
    return int(rows.max(initial=0)) + 1, int(columns.max(initial=0)) + 1
