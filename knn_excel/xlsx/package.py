"""An .xlsx or .xlsm file as a package: parts, the relationships between them, and its sheets."""

import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from urllib.parse import unquote

from knn_excel.xlsx.markup import Damaged, Document, Node, excel_unescape

# Parts other than sheets are parsed into nodes, which take many times their size.
LARGEST_PARSED_PART = 64 * 2**20


@dataclass(frozen=True)
class Relationship:
    id: str
    kind: str  # the last word of its type: worksheet, styles, table, ...
    part: str  # "" when it points outside the file, where it is never followed


@dataclass(frozen=True)
class SheetEntry:
    name: str
    kind: str  # worksheet, chartsheet, ...
    part: str
    node: Node  # its <sheet> in the workbook part

    @property
    def visible(self) -> bool:
        return self.node.get("state", "visible") == "visible"


@dataclass(frozen=True)
class DefinedName:
    name: str
    sheet: str | None  # the sheet that it belongs to, or None for the whole workbook
    formula: str
    node: Node


class Package:
    """A file's bytes, read part by part. What cannot be read raises Damaged."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        with _unzipping():
            self._zip = zipfile.ZipFile(BytesIO(data))
        self.entries = {part_key(info.filename): info for info in self._zip.infolist()}
        self._relationships: dict[str, dict[str, Relationship]] = {}

    def __contains__(self, part: str) -> bool:
        return part_key(part) in self.entries

    def entry(self, part: str) -> zipfile.ZipInfo:
        if part not in self:
            raise Damaged(f"its part {part} is missing")
        return self.entries[part_key(part)]

    def read(self, part: str, size: int = -1) -> bytes:
        """Return a part unpacked, or its first `size` bytes."""
        entry = self.entry(part)
        with _unzipping(), self._zip.open(entry) as stream:
            return stream.read(entry.file_size + 1 if size < 0 else size)

    def chunks(self, part: str, size: int = 2**22) -> Iterator[bytes]:
        with _unzipping(), self._zip.open(self.entry(part)) as stream:
            while chunk := stream.read(size):
                yield chunk

    def packed(self, part: str) -> memoryview:
        """Return a part as the zip holds it, still compressed."""
        entry = self.entry(part)
        with _unzipping():
            self._zip.open(entry).close()  # checks the header that is skipped below
            lengths = struct.unpack_from("<HH", self.data, entry.header_offset + 26)
        start = entry.header_offset + 30 + sum(lengths)
        return memoryview(self.data)[start : start + entry.compress_size]

    def document(self, part: str) -> Document:
        if self.entry(part).file_size > LARGEST_PARSED_PART:
            raise Damaged(f"its part {part} is larger than {LARGEST_PARSED_PART >> 20} MB")
        return Document(self.read(part))

    def relationships(self, part: str) -> dict[str, Relationship]:
        """Return by id what a part points at. The package itself is the part ""."""
        if part not in self._relationships:
            listing = relationships_part(part)
            nodes = self.document(listing).root.children if listing in self else []
            self._relationships[part] = {
                node.get("Id"): _relationship(node, part) for node in nodes
            }
        return self._relationships[part]

    def related(self, part: str, kind: str) -> list[str]:
        """Return the parts of one kind that a part points at, and that are there."""
        links = self.relationships(part).values()
        return [link.part for link in links if link.kind == kind and link.part in self]

    @cached_property
    def workbook_part(self) -> str:
        if not (parts := self.related("", "officeDocument")):
            raise Damaged("it holds no workbook")
        return parts[0]

    @cached_property
    def workbook(self) -> Node:
        root = self.document(self.workbook_part).root
        if root.tag != "workbook":
            raise Damaged("it holds no workbook")
        return root

    @cached_property
    def sheets(self) -> list[SheetEntry]:
        links, nothing = self.relationships(self.workbook_part), Relationship("", "", "")
        return [
            SheetEntry(excel_unescape(node.get("name")), link.kind, link.part, node)
            for node in self.workbook.all("sheets", "sheet")
            for link in [links.get(node.relationship, nothing)]
        ]

    @cached_property
    def names(self) -> list[DefinedName]:
        owners = {str(position): sheet.name for position, sheet in enumerate(self.sheets)}
        return [
            DefinedName(node.get("name"), owners.get(node.get("localSheetId")), node.text, node)
            for node in self.workbook.all("definedNames", "definedName")
        ]

    @property
    def date_1904(self) -> bool:
        return any(is_true(node.get("date1904")) for node in self.workbook.all("workbookPr"))


def is_true(value: str) -> bool:
    return value in ("1", "true")


def part_key(part: str) -> str:
    """Part names ignore case and percent escapes, and some programs write backslashes."""
    return unquote(part).replace("\\", "/").lstrip("/").lower()


def relationships_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _relationship(node: Node, source: str) -> Relationship:
    target = posixpath.join("/", posixpath.dirname(source), node.get("Target").replace("\\", "/"))
    part = "" if node.get("TargetMode") == "External" else posixpath.normpath(target).lstrip("/")
    return Relationship(node.get("Id"), node.get("Type").rpartition("/")[2], part)


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError) as error:
        raise Damaged(f"it cannot be unpacked: {error}") from None
    except RuntimeError, OverflowError:
        raise Damaged("it is packed in a way that spreadsheet programs do not use") from None
