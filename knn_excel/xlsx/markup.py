"""XML edited in place: whatever no edit touches keeps its bytes."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# What follows an element's name in its tag. A quoted value may hold ">".
ATTRIBUTES = rb"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+"""

_TAG = re.compile(b"<" + ATTRIBUTES + b">")
_ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED = re.compile("_x([0-9A-Fa-f]{4})_")


class Damaged(Exception):
    """A workbook breaks the file format. The message says how."""


@dataclass(slots=True, eq=False)
class Node:
    tag: str  # without its prefix
    prefix: str  # "x:" or ""
    attributes: dict[str, str]
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    text: str = ""
    children: list[Node] = field(default_factory=list)

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def number(self, name: str, default: int = 0) -> int:
        try:
            return int(self.attributes.get(name, default))
        except ValueError:
            raise Damaged(f"the {name} of a {self.tag} is not a number") from None

    def find(self, tag: str) -> Node | None:
        return next((child for child in self.children if child.tag == tag), None)

    def all(self, *path: str) -> list[Node]:
        """Return the nodes at a path of tags below this one."""
        nodes = [self]
        for tag in path:
            nodes = [child for node in nodes for child in node.children if child.tag == tag]
        return nodes

    def walk(self) -> Iterator[Node]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    @property
    def relationship(self) -> str:
        """The r:id, under whatever prefix."""
        return next((value for key, value in self.attributes.items() if key.endswith(":id")), "")


class Document:
    """A parsed part and the edits to it. Nodes describe the part as it was."""

    def __init__(self, data: bytes) -> None:
        self.data = as_utf8(data)
        self.root = _parse(self.data)
        self._splices: list[tuple[int, int, bytes]] = []
        self._changes: dict[Node, dict[str, object]] = {}
        self._appended: dict[Node, list[str]] = {}

    def source(self, node: Node) -> str:
        return self.data[node.start : node.end].decode()

    def set(self, node: Node, **attributes: object) -> None:
        """Set attributes. None removes one."""
        self._changes.setdefault(node, {}).update(attributes)

    def replace(self, node: Node, xml: str) -> None:
        self._splices.append((node.start, node.end, prefixed(xml, node.prefix).encode()))

    def remove(self, node: Node) -> None:
        self.replace(node, "")

    def append(self, parent: Node, xml: str) -> None:
        self._changes.setdefault(parent, {})
        self._appended.setdefault(parent, []).append(prefixed(xml, parent.prefix))

    def insert(self, parent: Node, xml: str, after: tuple[str, ...]) -> None:
        """Add a child behind the last one whose tag is in `after`, or else first."""
        if not parent.children:
            return self.append(parent, xml)
        ends = [child.end for child in parent.children if child.tag in after]
        at = max(ends, default=parent.inner_start)
        return self._splices.append((at, at, prefixed(xml, parent.prefix).encode()))

    def __bytes__(self) -> bytes:
        splices = list(self._splices)
        for node, changes in self._changes.items():
            opening = with_attributes(self.data[node.start : node.inner_start], changes)
            added = "".join(self._appended.get(node, ())).encode()
            if added and node.end == node.inner_start:
                opening = opening[:-2] + b">" + added + f"</{node.prefix}{node.tag}>".encode()
            elif added:
                splices.append((node.inner_end, node.inner_end, added))
            splices.append((node.start, node.inner_start, opening))
        pieces, at = [], 0
        # An insertion comes before what starts at its place, and a removal swallows inner edits.
        for start, end, new in sorted(splices, key=lambda s: (s[0], s[1] > s[0], -s[1])):
            if start >= at:
                pieces += [self.data[at:start], new]
                at = end
        return b"".join([*pieces, self.data[at:]])


def encoding_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return declared[1].decode().lower() if (declared := _ENCODING.match(data)) else "utf-8"


def as_utf8(data: bytes) -> bytes:
    if (encoding := encoding_of(data)) == "utf-8":
        return data
    try:
        return (DECLARATION + re.sub(r"^<\?xml[^>]*>", "", data.decode(encoding))).encode()
    except LookupError, UnicodeError:
        raise Damaged("its text is not in the encoding that it names") from None


def _parse(data: bytes) -> Node:
    parser = expat.ParserCreate("utf-8")
    open_nodes = [Node("", "", {}, 0, 0)]

    def start(name: str, attributes: dict[str, str]) -> None:
        at = parser.CurrentByteIndex
        prefix, colon, tag = name.rpartition(":")
        opening = _TAG.match(data, at)
        if not opening:
            raise Damaged("its XML is not in UTF-8")
        node = Node(tag, prefix + colon, attributes, at, opening.end())
        open_nodes[-1].children.append(node)
        open_nodes.append(node)

    def end(_: str) -> None:
        node = open_nodes.pop()
        node.inner_end = node.end = node.inner_start
        if data[node.inner_start - 2] != ord("/"):
            node.inner_end = parser.CurrentByteIndex
            node.end = data.index(b">", node.inner_end) + 1

    def text(characters: str) -> None:
        open_nodes[-1].text += characters

    def doctype(*_: object) -> None:
        # Entities can only be declared here, and the file format forbids them.
        raise Damaged("its XML declares a document type, which no spreadsheet program writes")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text, doctype
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise Damaged(f"its XML is broken: {error}") from None
    return open_nodes[0].children[0]


def with_attributes(opening: bytes, changes: dict[str, object]) -> bytes:
    """Return an opening tag with attributes set, or removed where the value is None."""
    left = dict(changes)

    def change(found: re.Match[bytes]) -> bytes:
        name = found[1].decode(errors="replace")
        return _attributes({name: left.pop(name)}).encode() if name in left else found[0]

    opening = _ATTRIBUTE.sub(change, opening)
    at = -2 if opening.endswith(b"/>") else -1
    return opening[:at] + _attributes(left).encode() + opening[at:]


def element(tag: str, inner: str = "", /, **attributes: object) -> str:
    opening = tag + _attributes(attributes)
    return f"<{opening}>{inner}</{tag}>" if inner else f"<{opening}/>"


def _attributes(attributes: dict[str, object]) -> str:
    return "".join(
        f' {name}="{escape_attribute(str(value))}"'
        for name, value in attributes.items()
        if value is not None
    )


def prefixed(xml: str, prefix: str) -> str:
    return re.sub(r"(</?)(?=\w+[\s/>])", rf"\g<1>{prefix}", xml) if prefix else xml


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_attribute(text: str) -> str:
    # A parser turns a bare line break or tab in an attribute into a space.
    return escape(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def excel_escape(text: str) -> str:
    """Spell what XML cannot hold as Excel does, _x0001_, and protect text that looks like it."""
    return _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def excel_unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)
