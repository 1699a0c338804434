"""Setting cells on one of the user's sheets, without parsing the cells that stay."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from knn_excel.xlsx.markup import (
    ATTRIBUTES,
    Damaged,
    Document,
    as_utf8,
    encoding_of,
    escape,
    prefixed,
    with_attributes,
)
from knn_excel.xlsx.package import Package
from knn_excel.xlsx.refs import column_of, letters

_SHEET_DATA = re.compile(rb"<((?:[\w.-]+:)?)sheetData\s*(/?)>")
_ASIDE = re.compile(rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:]]>|\Z)", re.S)
_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d{1,7})["']""")
_STYLE = re.compile(rb"""\ss\s*=\s*["'](\d{1,9})""")
_SHARED = re.compile(rb"""\st\s*=\s*["']s["']""")
_CONTENT = re.compile(rb"<(?:[\w.-]+:)?(?:f[\s/>]|is[\s>]|v\b[^>/]*>[^<])")
_FORMULA = re.compile(rb"<(?:[\w.-]+:)?f[\s/>]")
_SHARED_STRING = re.compile(rb"<(?:[\w.-]+:)?si(?:\s*/>|\s*>(.*?)</(?:[\w.-]+:)?si\s*>)", re.S)
_TAG = re.compile(rb"<[^>]*>")
_CHUNK = 2**20


class HostCell(NamedTuple):
    column: int
    start: int
    end: int
    attributes: bytes
    inner: bytes

    @property
    def style(self) -> int:
        return int(found[1]) if (found := _STYLE.search(self.attributes)) else 0

    @property
    def filled(self) -> bool:
        return bool(_CONTENT.search(self.inner))

    @property
    def stored(self) -> bytes:
        """Its number, its text, or the position of its text among the shared strings."""
        return _TAG.sub(b"", self.inner).strip()

    @property
    def has_formula(self) -> bool:
        return bool(_FORMULA.search(self.inner))


class HostSheet:
    """Rows and columns count from 0. `frame` is the sheet's XML without its rows."""

    def __init__(self, host: Package, part: str) -> None:
        self._host = host
        xml = _plain_xml(host, part)
        if not (opening := _SHEET_DATA.search(xml)):
            raise Damaged("a sheet has no cells")
        self._prefix = prefix = opening[1]
        (before, start), is_empty = opening.span(), opening[2]
        end = start if is_empty else xml.rfind(b"</%bsheetData" % prefix)
        if end < start:
            raise Damaged("a sheet is cut short")
        after = end if is_empty else xml.find(b">", end) + 1
        self._placeholder = b"<%bsheetData/>" % prefix
        self.frame = Document(bytes(xml[:before] + self._placeholder + xml[after:]))
        if not self.frame.root.find("sheetData"):
            raise Damaged("a sheet has no cells")
        del xml[end:], xml[:start]  # in place, since a full sheet is most of a gigabyte
        self._body = _with_addresses(xml, prefix)
        p = re.escape(prefix)
        self._row_tag = re.compile(rb'<%brow r="(\d{1,7})"%b>' % (p, ATTRIBUTES))
        self._cell_start = b'<%bc r="' % prefix
        cell = rb'<%bc r="([A-Z]+)\d+"(%b)(?:(?<=/)>|>(.*?)</%bc\s*>)' % (p, ATTRIBUTES, p)
        self._cell = re.compile(cell, re.S)
        found = [(int(row[1]) - 1, row.start()) for row in self._row_tag.finditer(self._body)]
        self._rows = [row for row, _ in found]
        self._starts = [*(start for _, start in found), len(self._body)]
        if self._rows != sorted(set(self._rows)):
            raise Damaged("the rows of a sheet are out of order")
        self._edits: dict[int, dict[int, str]] = {}

    def rows(self, top: int, bottom: int) -> list[int]:
        """Return those of the rows from `top` to before `bottom` that are stored."""
        return self._rows[bisect_left(self._rows, top) : bisect_left(self._rows, bottom)]

    def from_right(self, row: int) -> Iterator[HostCell]:
        """Yield a row's cells as they were, last first."""
        start, end = self._span(row)
        while (at := self._body.rfind(self._cell_start, start, end)) >= 0:
            if not (cell := self._cell.match(self._body, at, end)):
                raise Damaged(f"a cell in row {row + 1} is broken")
            yield HostCell(_column(cell[1]), at, cell.end(), cell[2], cell[3] or b"")
            end = at

    def cell(self, row: int, column: int) -> HostCell | None:
        cell = next((cell for cell in self.from_right(row) if cell.column <= column), None)
        return cell if cell and cell.column == column else None

    def text(self, row: int, column: int) -> str:
        """Return a cell's text, still escaped."""
        if not (cell := self.cell(row, column)):
            return ""
        text = cell.stored
        if _SHARED.search(cell.attributes) and text.isdigit() and len(text) < 10:
            for part in self._host.related(self._host.workbook_part, "sharedStrings")[:1]:
                strings = _SHARED_STRING.finditer(as_utf8(self._host.read(part)))
                found = next(islice(strings, int(text), None), None)
                text = _TAG.sub(b"", found[1] or b"").strip() if found else b""
        return text.decode(errors="replace")

    def set(self, row: int, column: int, style: int, content: str) -> None:
        """Set a cell. `content` is as cellxml.value_xml gives it."""
        xml = f'<c r="{letters(column)}{row + 1}" s="{style}"{content}'
        self._edits.setdefault(row, {})[column] = xml

    def clear(self, row: int, column: int) -> None:
        self._edits.setdefault(row, {})[column] = ""

    def chunks(self) -> Iterator[bytes]:
        head, tail = bytes(self.frame).split(self._placeholder, 1)
        yield head + b"<%bsheetData>" % self._prefix
        waiting, size = [], 0
        for piece in self._pieces():
            waiting.append(piece)
            if (size := size + len(piece)) > _CHUNK:
                yield b"".join(waiting)
                waiting, size = [], 0
        yield b"".join([*waiting, b"</%bsheetData>" % self._prefix, tail])

    def _pieces(self) -> Iterator[bytes]:
        at = 0
        for row in sorted(self._edits):
            start, end = self._span(row)
            yield from self._kept(at, start)
            yield self._edited(row, start, at := end)
        yield from self._kept(at, len(self._body))

    def _kept(self, start: int, end: int) -> Iterator[bytes]:
        return (bytes(self._body[at : min(at + _CHUNK, end)]) for at in range(start, end, _CHUNK))

    def _span(self, row: int) -> tuple[int, int]:
        """Return where a row is stored; for a missing one, the empty place where it belongs."""
        at = bisect_left(self._rows, row)
        stored = at < len(self._rows) and self._rows[at] == row
        return self._starts[at], self._starts[at + stored]

    def _edited(self, row: int, start: int, end: int) -> bytes:
        prefix, edits = self._prefix.decode(), self._edits[row]
        cells = {column: prefixed(xml, prefix).encode() for column, xml in edits.items()}
        tag = self._row_tag.match(self._body, start, end)
        opening = tag[0] if tag else f'<{prefix}row r="{row + 1}"/>'.encode()
        left = kept = last = tag.end() if tag else end
        leftmost = min(edits)
        for cell in self.from_right(row):
            last = max(last, cell.end)
            if cell.column < leftmost:
                kept = cell.end
                break
            cells.setdefault(cell.column, bytes(self._body[cell.start : cell.end]))
        closing = bytes(self._body[last:end])
        if opening.endswith(b"/>"):
            opening, closing = opening[:-2] + b">", f"</{prefix}row>".encode()
        if b"spans" in opening:  # a hint of which columns the row uses
            opening = with_attributes(opening, {"spans": None})
        return b"".join(
            [opening, self._body[left:kept], *map(cells.__getitem__, sorted(cells)), closing]
        )


@cache
def _column(text: bytes) -> int:
    if (column := column_of(text.decode())) is None:
        raise Damaged("a cell lies outside its sheet")
    return column


def _plain_xml(host: Package, part: str) -> bytearray:
    """Return a part in UTF-8, without comments or CDATA, where text could pass for a tag."""
    xml = bytearray()
    for chunk in host.chunks(part):
        xml += chunk
    if encoding_of(bytes(xml[:200])) != "utf-8":
        xml = bytearray(as_utf8(bytes(xml)))
    if b"<!" in xml:
        xml = bytearray(_ASIDE.sub(lambda found: _escaped(found[1] or b""), xml))
    return xml


def _escaped(text: bytes) -> bytes:
    return escape(text.decode("latin-1")).encode("latin-1")


def _with_addresses(body: bytearray, prefix: bytes) -> bytearray:
    """Return rows in which every row and cell opens with its address, as Excel writes them.

    The format lets an address stand anywhere in its tag, or be implied by the one before.
    """
    p = re.escape(prefix)
    if not re.search(rb'<%b(?:c(?! r="[A-Z]+\d+")|row(?! r="\d+"))[\s/>]' % p, body):
        return body
    row, column = 0, -1

    def addressed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = _ADDRESS.search(tag[2])
        if not given and re.search(rb"\sr\s*=", tag[2]):
            raise Damaged(f"an address after row {row} is not one")
        if tag[1] == b"row":
            row, column = int(given[2]) if given else row + 1, -1
            place = str(row)
        else:
            column = _column(given[1].upper()) if given else column + 1
            place = f"{letters(column)}{row}"
        return b'<%b%b r="%b"%b>' % (prefix, tag[1], place.encode(), _ADDRESS.sub(b"", tag[2]))

    return bytearray(re.sub(rb"<%b(row|c)(?=[\s/>])(%b)>" % (p, ATTRIBUTES), addressed, body))
