"""Making a table, a filter and a sheet's widths take in new columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from knn_excel.xlsx.markup import Document, Node, element
from knn_excel.xlsx.package import is_true
from knn_excel.xlsx.refs import MOST_COLUMNS, Area, area_of
from knn_excel.xlsx.revision import Revision

_STANDARD_WIDTH = 9.0
_BEFORE_COLUMNS = ("sheetPr", "dimension", "sheetViews", "sheetFormatPr")


@dataclass(frozen=True)
class ExcelTable:
    part: str
    root: Node
    area: Area  # with its header and its totals
    is_widened: bool = False

    @property
    def header_row(self) -> int | None:
        return self.area.top if self.root.number("headerRowCount", 1) else None

    def widen(self, revision: Revision, headers: Sequence[str]) -> list[str]:
        """Add columns at the right. Return their headers, made unlike those already there."""
        document = revision.edit(self.part)
        root = document.root
        columns = root.all("tableColumns", "tableColumn")
        taken = {column.get("name").casefold() for column in columns}
        names = [_unlike(header, taken) for header in headers]
        first = max((column.number("id") for column in columns), default=0) + 1
        ids = range(first, first + len(names))
        linked = root.get("tableType", "worksheet") != "worksheet"
        fields = self._widen_query(revision, ids)
        for listing in root.all("tableColumns"):
            document.set(listing, count=len(columns) + len(names))
            for number, name in zip(ids, names, strict=True):
                link = {"uniqueName": number, "queryTableFieldId": fields.get(number)}
                new = element("tableColumn", id=number, name=name, **(link if linked else {}))
                document.append(listing, new)
        widen_ranges(document, [root, *sortable(root)], self.area.right + len(names))
        return names

    def _widen_query(self, revision: Revision, ids: range) -> dict[int, int]:
        """A table that a query fills must list there the columns that the query does not fill."""
        fields: dict[int, int] = {}
        for part in revision.host.related(self.part, "queryTable"):
            document = revision.edit(part)
            for refresh in document.root.all("queryTableRefresh"):
                old = refresh.all("queryTableFields", "queryTableField")
                first = max([refresh.number("nextId", 1), *(n.number("id") + 1 for n in old)])
                fields = dict(zip(ids, count(first)))
                unbound = refresh.number("unboundColumnsRight") + len(ids)
                document.set(refresh, nextId=first + len(ids), unboundColumnsRight=unbound)
                for listing in refresh.all("queryTableFields"):
                    document.set(listing, count=len(old) + len(ids))
                    for column, field in fields.items():
                        new = element(
                            "queryTableField", id=field, dataBound=0, tableColumnId=column
                        )
                        document.append(listing, new)
        return fields


def tables_of(revision: Revision, sheet_part: str) -> list[ExcelTable]:
    host = revision.host
    roots = {part: host.document(part).root for part in host.related(sheet_part, "table")}
    return [
        ExcelTable(part, root, area)
        for part, root in roots.items()
        if (area := area_of(root.get("ref")))
    ]


def _unlike(header: str, taken: set[str]) -> str:
    names = (f"{header} {number}" if number > 1 else header for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def sortable(root: Node) -> list[Node]:
    """Return the filter of a sheet or a table, and the records of how it was last sorted."""
    return [*root.all("autoFilter"), *root.all("autoFilter", "sortState"), *root.all("sortState")]


def widen_ranges(document: Document, nodes: Sequence[Node], right: int) -> None:
    for node in nodes:
        if (area := area_of(node.get("ref"))) and area.right < right:
            document.set(node, ref=area._replace(right=right))


def hidden_columns(sheet: Node) -> set[int]:
    hidden = [node for node in sheet.all("cols", "col") if is_true(node.get("hidden"))]
    return {column for node in hidden for column in _columns(node)}


def _columns(node: Node) -> range:
    return range(max(node.number("min") - 1, 0), min(node.number("max"), MOST_COLUMNS))


def set_least_widths(sheet: Document, widths: Mapping[int, float]) -> None:
    """Widen columns that are too narrow. One <col> may cover many, and is then split."""
    listings, left = sheet.root.all("cols"), dict(widths)
    spans = []
    for node in sheet.root.all("cols", "col"):
        own = {name: value for name, value in node.attributes.items() if name not in ("min", "max")}
        start, stop = _columns(node).start, _columns(node).stop
        for column in sorted(at for at in left if start <= at < stop):
            if (width := left.pop(column)) > _width(node):
                spans += [(start, column, own), (column, column + 1, own | _custom(width))]
                start = column + 1
        spans.append((start, stop, own))
    spans += [(column, column + 1, _custom(width)) for column, width in left.items()]
    spans.sort(key=lambda span: span[0])
    xml = "".join(element("col", min=a + 1, max=b, **own) for a, b, own in spans if a < b)
    for listing in listings:
        sheet.remove(listing)
    if xml:
        sheet.insert(sheet.root, element("cols", xml), after=_BEFORE_COLUMNS)


def _custom(width: float) -> dict[str, str]:
    return {"width": f"{width:.1f}", "customWidth": "1"}


def _width(node: Node) -> float:
    try:
        return float(node.get("width"))
    except ValueError:
        return _STANDARD_WIDTH
