"""Changes to a package, gathered and then written out as a new file."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from knn_excel.xlsx import packing
from knn_excel.xlsx.markup import DECLARATION, Document, element
from knn_excel.xlsx.package import Package, part_key, relationships_part
from knn_excel.xlsx.splicing import START, Packed, spliced

CONTENT_TYPES = "[Content_Types].xml"
SPREADSHEET = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"

_RELS_TYPE = "application/vnd.openxmlformats-package.relationships+xml"
_NAMESPACE = re.compile(
    rb'(\s(?:xmlns(?::\w+)?|Type|uri)=")http://schemas.openxmlformats.org/'
    rb"(spreadsheetml|drawingml|officeDocument)/2006/"
)


class Revision:
    """A host package with parts edited, added and removed. All others keep their bytes."""

    def __init__(self, host: Package) -> None:
        self.host = host
        namespaces = host.workbook.attributes.values()
        self.strict = any(name.startswith("http://purl.oclc.org/ooxml/") for name in namespaces)
        self._documents: dict[str, Document] = {}
        self._written: dict[str, tuple[str, Iterable[bytes]]] = {}
        self._start_edits: dict[str, Callable[[bytes], bytes]] = {}
        self._removed: set[str] = set()
        self._ids: dict[str, set[str]] = {}
        self._typed = {
            part_key(node.get("PartName")): node
            for node in self.edit(CONTENT_TYPES).root.all("Override")
        }

    @property
    def workbook(self) -> Document:
        return self.edit(self.host.workbook_part)

    def edit(self, part: str) -> Document:
        """Return a part of the host as a document whose edits will be saved."""
        if (key := part_key(part)) not in self._documents:
            self._documents[key] = self.host.document(part)
        return self._documents[key]

    def edit_start(self, part: str, edit: Callable[[bytes], bytes]) -> None:
        """Have the first START bytes of a part changed, however large it is."""
        self._start_edits[part_key(part)] = edit

    def write(self, part: str, content: Iterable[bytes] | Document) -> None:
        """Give a part new content. Chunks are not asked for until the file is written."""
        key = part_key(part)
        self._removed.discard(key)
        self._documents.pop(key, None)
        if isinstance(content, Document):
            self._documents[key], content = content, ()
        self._written[key] = (part, content)

    def add(self, like: str, content_type: str) -> str:
        """Declare a new part, numbered so that its name is free, and return that name."""
        stem, extension = posixpath.splitext(like)
        numbered = (f"{stem.rstrip('0123456789')}{number}{extension}" for number in count(1))
        names = numbered if stem[-1].isdigit() else chain([like], numbered)
        part = next(name for name in names if self._is_free(name))
        self.write(part, ())
        self.set_type(part, content_type)
        return part

    def _is_free(self, part: str) -> bool:
        key = part_key(part)
        keys = {key, part_key(relationships_part(part))} - self._removed
        return not (key in self._written or key in self._typed or keys & self.host.entries.keys())

    def set_type(self, part: str, content_type: str) -> None:
        types = self.edit(CONTENT_TYPES)
        if node := self._typed.get(part_key(part)):
            types.set(node, ContentType=content_type)
        else:
            override = element("Override", PartName=f"/{part}", ContentType=content_type)
            types.append(types.root, override)

    def remove(self, part: str) -> None:
        key = part_key(part)
        self._removed.add(key)
        if node := self._typed.pop(key, None):
            self.edit(CONTENT_TYPES).remove(node)

    def relate(self, source: str, kind: str, target: str) -> str:
        """Make a part of the host point at another part, and return the relationship's id."""
        taken = self._ids.setdefault(source, set(self.host.relationships(source)))
        new_id = next(name for number in count(1) if (name := f"rId{number}") not in taken)
        taken.add(new_id)
        link = element(
            "Relationship", Id=new_id, Type=f"{RELATIONSHIPS}/{kind}", Target=path(source, target)
        )
        listing = self.edit(relationships_part(source))
        listing.append(listing.root, self.in_dialect(link.encode()).decode())
        return new_id

    def unrelate(self, source: str, target: str) -> None:
        links = self.host.relationships(source)
        listing = self.edit(relationships_part(source))
        for node in listing.root.children:
            if part_key(links[node.get("Id")].part) == part_key(target):
                listing.remove(node)

    def in_dialect(self, xml: bytes) -> bytes:
        """Return XML of ours with the namespaces of a Strict workbook, if the host is one."""
        return _NAMESPACE.sub(rb"\1http://purl.oclc.org/ooxml/\2/", xml) if self.strict else xml

    def save(self, stream: IO[bytes]) -> None:
        types = self.edit(CONTENT_TYPES)
        if not any(node.get("Extension").lower() == "rels" for node in types.root.all("Default")):
            default = element("Default", Extension="rels", ContentType=_RELS_TYPE)
            types.insert(types.root, default, after=("Default",))
        with ZipFile(stream, "w") as archive:
            for key in {**self.host.entries, **self._written}:
                if key not in self._removed:
                    self._pack(archive, key)

    def _pack(self, archive: ZipFile, key: str) -> None:
        original, edit = self.host.entries.get(key), self._start_edits.get(key)
        name = original.filename if original else self._written[key][0]
        if key in self._documents:
            chunks: Iterable[bytes] = [bytes(self._documents[key])]
        elif key in self._written:
            chunks = self._written[key][1]
        elif original and (content := self._still_packed(original, edit)):
            return packing.copy_entry(archive, original, content)
        else:
            chunks = self.host.chunks(name)
        return packing.add_entry(archive, name, _with_start(chunks, edit) if edit else chunks)

    def _still_packed(self, entry: ZipInfo, edit: Callable[[bytes], bytes] | None) -> Packed | None:
        packed = self.host.packed(entry.filename)
        if not edit:
            return Packed([packed], entry.CRC, entry.file_size)
        deflated = entry.compress_type == ZIP_DEFLATED
        return spliced(packed, entry.CRC, entry.file_size, edit) if deflated else None


def _with_start(chunks: Iterable[bytes], edit: Callable[[bytes], bytes]) -> Iterator[bytes]:
    first = next(rest := iter(chunks), b"")
    return chain([edit(first[:START]) + first[START:]], rest)


def path(source: str, target: str) -> str:
    """Return the way from one part to another, as a relationship spells it."""
    return posixpath.relpath(f"/{target}", posixpath.dirname(f"/{source}"))


def relationships_xml(links: str) -> bytes:
    listing = element("Relationships", links, xmlns=f"{PACKAGE}/relationships")
    return (DECLARATION + listing).encode()
