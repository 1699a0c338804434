"""Adding styles to a host's. One that is already there is used again, so none pile up."""

from collections.abc import Hashable
from dataclasses import replace

from knn_excel.errors import KnnError
from knn_excel.xlsx.markup import DECLARATION, Document, Node, element
from knn_excel.xlsx.revision import SPREADSHEET, Revision

MOST_CELL_FORMATS = 65_490  # Excel's limit
FIRST_CUSTOM_NUMBER_FORMAT = 164

_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.styles+xml"
_LISTS = ("numFmts", "fonts", "fills", "borders", "cellStyleXfs", "cellXfs", "cellStyles", "dxfs")
_STRICT_SIDES = {"left": "start", "right": "end"}
_APPLIED = {f"apply{what}": "1" for what in ("NumberFormat", "Font", "Fill", "Border", "Alignment")}


class Styles:
    """The styles part of a revision. Call `finish` after the last addition."""

    def __init__(self, revision: Revision) -> None:
        self._strict = revision.strict
        self._document = _styles_document(revision)
        root = self._document.root
        self._lists = {
            name: [*found.children] if (found := root.find(name)) else [] for name in _LISTS
        }
        self._had = {name: len(nodes) for name, nodes in self._lists.items()}
        self._positions: dict[str, dict[Hashable, int]] = {}
        self._number_formats = {
            node.get("formatCode"): node.number("numFmtId")
            for node in root.all("numFmts", "numFmt")
        }
        in_use = [node.number("numFmtId") for node in root.walk() if node.tag in ("numFmt", "xf")]
        self._last_number_format = max([FIRST_CUSTOM_NUMBER_FORMAT - 1, *in_use])

    def merge(self, styles: Node) -> tuple[list[int], list[int]]:
        """Add a draft's styles. Return the host's ids for its cell and conditional formats."""
        ids = {
            f"{tag}Id": [self._add(f"{tag}s", node) for node in styles.all(f"{tag}s", tag)]
            for tag in ("font", "fill", "border")
        }
        codes = {n.get("numFmtId"): n.get("formatCode") for n in styles.all("numFmts", "numFmt")}
        for name in ("cellStyleXfs", "cellStyles"):
            if not self._lists[name]:
                self._add(name, styles.all(name)[0].children[0])
        for node in styles.walk():
            if code := codes.get(node.get("numFmtId")):
                node.attributes["numFmtId"] = str(self._number_format(code))
        for node in (formats := styles.all("cellXfs", "xf")):
            node.attributes |= {name: str(ids[name][node.number(name)]) for name in ids}
            node.attributes |= {"xfId": "0", **_APPLIED}
        cell_ids = [self._add("cellXfs", node) for node in formats]
        return cell_ids, [self._add("dxfs", node) for node in styles.all("dxfs", "dxf")]

    def variant(self, style: int, number_format: str) -> int:
        """Return the id of a cell format like the host's `style`, with another number format."""
        number_id = self._number_format(number_format) if number_format else 0
        model = self._cell_format(style)
        changes = {"numFmtId": str(number_id), "applyNumberFormat": "1"}
        own = {name: value for name, value in model.attributes.items() if ":" not in name}
        own.pop("quotePrefix", None)
        children = [child for child in model.children if child.tag in ("alignment", "protection")]
        return self._add("cellXfs", replace(model, attributes=own | changes, children=children))

    def shows_when_empty(self, style: int) -> bool:
        model = self._cell_format(style)
        return model.get("fillId", "0") != "0" or model.get("borderId", "0") != "0"

    def _cell_format(self, style: int) -> Node:
        # Some programs wrap a format in alternatives, of which the last is the plain one.
        entries = self._lists["cellXfs"][style : style + 1]
        plain = [node for entry in entries for node in entry.walk() if node.tag == "xf"]
        return plain[-1] if plain else _node("xf", fontId="0", fillId="0", borderId="0", xfId="0")

    def _number_format(self, code: str) -> int:
        if code not in self._number_formats:
            self._last_number_format += 1
            self._number_formats[code] = self._last_number_format
            new = _node("numFmt", numFmtId=str(self._last_number_format), formatCode=code)
            self._lists["numFmts"].append(new)
        return self._number_formats[code]

    def _add(self, name: str, node: Node) -> int:
        nodes = self._lists[name]
        if name not in self._positions:
            self._positions[name] = {_key(old): at for at, old in reversed([*enumerate(nodes)])}
        position = self._positions[name].setdefault(_key(node), len(nodes))
        if position == len(nodes):
            nodes.append(node)
        return position

    def finish(self) -> None:
        if len(self._lists["cellXfs"]) > max(MOST_CELL_FORMATS, self._had["cellXfs"]):
            raise KnnError(
                "The workbook already has as many cell formats as Excel allows, so no sheet can "
                "be added. Use --report-only to save the results in a file of their own."
            )
        document = self._document
        for position, (name, nodes) in enumerate(self._lists.items()):
            if not (new := "".join(map(self._xml, nodes[self._had[name] :]))):
                continue
            if parent := document.root.find(name):
                document.set(parent, count=len(nodes))
                document.append(parent, new)
            else:
                whole = element(name, new, count=len(nodes))
                document.insert(document.root, whole, after=_LISTS[:position])

    def _xml(self, node: Node) -> str:
        tag = _STRICT_SIDES.get(node.tag, node.tag) if self._strict else node.tag
        return element(tag, "".join(map(self._xml, node.children)), **node.attributes)


def _styles_document(revision: Revision) -> Document:
    workbook = revision.host.workbook_part
    if parts := revision.host.related(workbook, "styles"):
        return revision.edit(parts[0])
    for link in revision.host.relationships(workbook).values():
        if link.kind == "styles":  # it points at nothing
            revision.unrelate(workbook, link.part)
    empty = DECLARATION + element("styleSheet", xmlns=SPREADSHEET)
    document = Document(revision.in_dialect(empty.encode()))
    part = revision.add("xl/styles.xml", _TYPE)
    revision.write(part, document)
    revision.relate(workbook, "styles", part)
    return document


def _node(tag: str, **attributes: str) -> Node:
    return Node(tag, "", attributes, 0, 0)


def _key(node: Node, depth: int = 0) -> Hashable:
    # No style of ours is deeper than this, and a deep one must not exhaust the stack.
    children = tuple(_key(child, depth + 1) for child in node.children) if depth < 8 else None
    return _STRICT_SIDES.get(node.tag, node.tag), frozenset(node.attributes.items()), children
