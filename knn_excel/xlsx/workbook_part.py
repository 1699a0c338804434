"""Edits to a workbook's list of sheets, its defined names and its view."""

from knn_excel.xlsx.markup import Damaged, element, escape, excel_escape
from knn_excel.xlsx.package import SheetEntry
from knn_excel.xlsx.revision import RELATIONSHIPS, Revision

_STRICT_RELATIONSHIPS = "http://purl.oclc.org/ooxml/officeDocument/relationships"
# The children of <workbook>, in the schema's order.
_ORDER = (
    *("fileVersion", "fileSharing", "workbookPr", "AlternateContent", "revisionPtr"),
    *("workbookProtection", "bookViews", "sheets", "functionGroups", "externalReferences"),
    *("definedNames", "calcPr"),
)


class WorkbookPart:
    """Call `finish` after the last edit, since names refer to sheets by their final position."""

    def __init__(self, revision: Revision) -> None:
        self._revision, self._host = revision, revision.host
        self._document = revision.workbook
        self._root = self._document.root
        if not (listing := self._root.find("sheets")):
            raise Damaged("it has no list of sheets")
        self._listing = listing
        self._order = [sheet.name for sheet in self._host.sheets]
        self._nodes = dict(zip(self._order, self._root.all("sheets", "sheet"), strict=True))
        if len(self._nodes) < len(self._order):
            raise Damaged("two of its sheets have the same name")
        self._last_id = max((node.number("sheetId") for node in self._nodes.values()), default=0)
        self._new_names: dict[tuple[str, str | None], tuple[str, str, bool] | None] = {}
        self._recalculate = False

    def add_sheet(self, name: str, part: str, hidden: bool) -> None:
        """Add a sheet at the end, so that the positions of the others hold."""
        self._last_id += 1
        link = self._revision.relate(self._host.workbook_part, "worksheet", part)
        namespace = _STRICT_RELATIONSHIPS if self._revision.strict else RELATIONSHIPS
        attributes: dict[str, object] = {"name": excel_escape(name), "sheetId": self._last_id}
        attributes["state"] = "hidden" if hidden else None
        if self._root.get("xmlns:r") != namespace:
            attributes["xmlns:r"] = namespace
        self._document.append(self._listing, element("sheet", **attributes, **{"r:id": link}))
        self._order.append(name)

    def remove_sheet(self, sheet: SheetEntry) -> None:
        self._document.remove(node := self._nodes[sheet.name])
        self._order.remove(sheet.name)
        self._revision.unrelate(self._host.workbook_part, sheet.part)
        self._revision.remove(sheet.part)
        for view in self._root.all("customWorkbookViews", "customWorkbookView"):
            if view.get("activeSheetId") == node.get("sheetId") and self._order:
                self._document.set(view, activeSheetId=self._nodes[self._order[0]].get("sheetId"))

    def define(self, name: str, sheet: str | None, formula: str, hidden: bool = True) -> None:
        self._new_names[name.casefold(), sheet] = (name, formula, hidden)

    def undefine(self, name: str, sheet: str | None) -> None:
        self._new_names[name.casefold(), sheet] = None

    def recalculate_on_opening(self) -> None:
        """The user's formulas still hold the values that they took from cells we replaced."""
        self._recalculate = True

    def finish(self, opening_on: str) -> None:
        position = self._order.index(opening_on)
        if opening_on in self._nodes:
            self._document.set(self._nodes[opening_on], state=None)
        if views := self._root.all("bookViews", "workbookView"):
            for view in views:
                # The tabs are scrolled so that the open one is in sight.
                first = max(position - 3, 0) or None
                self._document.set(view, activeTab=position, firstSheet=first)
        else:
            self._add_to("bookViews", element("workbookView", activeTab=position))
        self._finish_names()
        if self._recalculate and (calculation := self._root.find("calcPr")):
            self._document.set(calculation, fullCalcOnLoad=1)
        elif self._recalculate:
            self._insert("calcPr", element("calcPr", fullCalcOnLoad=1))

    def _finish_names(self) -> None:
        positions = {name: position for position, name in enumerate(self._order)}
        nodes = self._root.all("definedNames", "definedName")
        for old, node in zip(self._host.names, nodes, strict=True):
            gone = old.sheet is not None and old.sheet not in positions
            if gone or (old.name.casefold(), old.sheet) in self._new_names:
                self._document.remove(node)
            elif old.sheet is not None and node.get("localSheetId") != str(positions[old.sheet]):
                self._document.set(node, localSheetId=positions[old.sheet])
        added = "".join(
            element(
                "definedName",
                escape(new[1]),
                name=new[0],
                localSheetId=positions[sheet] if sheet else None,
                hidden=1 if new[2] else None,
            )
            for (_, sheet), new in self._new_names.items()
            if new
        )
        if added:
            self._add_to("definedNames", added)

    def _add_to(self, tag: str, xml: str) -> None:
        if parent := self._root.find(tag):
            self._document.append(parent, xml)
        else:
            self._insert(tag, element(tag, xml))

    def _insert(self, tag: str, xml: str) -> None:
        earlier = _ORDER[: _ORDER.index(tag)]
        # Alternate content may also stand further down, where it is no guide to the order.
        late = [n for n in self._root.all("AlternateContent") if n.start > self._listing.start]
        self._document.insert(self._root, xml, tuple({*earlier} - {n.tag for n in late}))
