"""Moving the sheets of a Draft into a copy of a host workbook."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from io import BytesIO
from typing import IO
from zipfile import ZipFile, ZipInfo

from knn_excel.xlsx import charts, earlier, marks
from knn_excel.xlsx.draft import Draft, Sheet
from knn_excel.xlsx.markup import DECLARATION, Document, element
from knn_excel.xlsx.package import Package, SheetEntry, relationships_part
from knn_excel.xlsx.revision import (
    CONTENT_TYPES,
    PACKAGE,
    RELATIONSHIPS,
    SPREADSHEET,
    Revision,
    path,
    relationships_xml,
)
from knn_excel.xlsx.splicing import START
from knn_excel.xlsx.styles import Styles
from knn_excel.xlsx.workbook_part import WorkbookPart

_OFFICE = "application/vnd.openxmlformats-officedocument"
_TYPES = {
    "worksheet": f"{_OFFICE}.spreadsheetml.worksheet+xml",
    "drawing": f"{_OFFICE}.drawing+xml",
    "chart": f"{_OFFICE}.drawingml.chart+xml",
    "theme": f"{_OFFICE}.theme+xml",
}
_PLAIN_WORKBOOK = f"{_OFFICE}.spreadsheetml.sheet.main+xml"
_MACRO_WORKBOOK = "application/vnd.ms-excel.sheet.macroEnabled.main+xml"
_SELECTED = re.compile(rb"""(<(?:\w+:)?sheetView\b[^>]*?)\stabSelected\s*=\s*["'](?:1|true)["']""")
_CODE_NAME = re.compile(rb"""<(?:\w+:)?sheetPr\b[^>]*?\scodeName\s*=\s*["']([^"'<]*)""")
_COLUMN_STYLE = re.compile(rb'(<col [^>]*?style=")(\d+)')
_CONDITIONAL_STYLE = re.compile(rb'(<(?:cfRule|colorFilter) [^>]*?dxfId=")(\d+)')


class Graft:
    """A host with new sheets in the making: fill `draft`, then call `save` once."""

    def __init__(self, host: Package | None, verb: str, read: Collection[str | None] = ()) -> None:
        """The sheets in `read` hold the job's own data, so they stay even if they are ours."""
        self.host = host = host or _empty_workbook()
        self.verb = verb
        self.revision = Revision(host)
        self.styles = Styles(self.revision)
        self.workbook = WorkbookPart(self.revision)
        self._marks = earlier.our_sheets(host)
        ours = [sheet for sheet in host.sheets if sheet.name in self._marks]
        ours = [sheet for sheet in ours if sheet.name not in read]
        self._worked_on = [sheet for sheet in ours if earlier.has_users_work(host, sheet)]
        self._replaceable = {sheet.name: sheet for sheet in ours if sheet not in self._worked_on}
        self.draft = Draft(
            [sheet.name for sheet in host.sheets],
            date_1904=host.date_1904,
            earlier={self._marks[name].role: name for name in self._replaceable},
        )
        self.draft.notes += [
            f'The sheet "{sheet.name}" from an earlier run holds a table, comment or picture of '
            "yours, so it was kept as it was. Its figures are not from this run."
            for sheet in self._worked_on
        ]

    def save(self, stream: IO[bytes], *, macro_enabled: bool = False) -> None:
        parts = self.draft.parts()
        style_ids, dxf_ids = self.styles.merge(Document(parts["xl/styles.xml"]).root)
        self.styles.finish()
        replaced = self._make_room()
        for number, sheet in enumerate(self.draft.worksheets(), 1):
            source = f"xl/worksheets/sheet{number}.xml"
            xml = _renumbered(parts[source], _COLUMN_STYLE, style_ids)
            xml = self.revision.in_dialect(_renumbered(xml, _CONDITIONAL_STYLE, dxf_ids))
            if old := replaced.get(sheet.name):
                part, xml = old.part, _with_code_name(xml, self.host.read(old.part, START))
            else:
                part = self.revision.add(source, _TYPES["worksheet"])
                self.workbook.add_sheet(sheet.name, part, bool(sheet.hidden))
            self.revision.write(part, _sheet_xml(xml, sheet, style_ids))
            self._move_dependents(parts, source, part)
        self._add_names()
        self._add_theme(parts["xl/theme/theme1.xml"])
        content_type = _MACRO_WORKBOOK if macro_enabled else _PLAIN_WORKBOOK
        self.revision.set_type(self.host.workbook_part, content_type)
        self.workbook.finish(opening_on=self.draft.first_sheet.name)
        self.revision.save(stream)

    def _make_room(self) -> dict[str, SheetEntry]:
        """Take out what an earlier run left, and return the sheets that get new content."""
        new = {sheet.name for sheet in self.draft.worksheets()}
        replaced = {name: sheet for name, sheet in self._replaceable.items() if name in new}
        stale = [
            sheet
            for name, sheet in self._replaceable.items()
            if name not in new and self._marks[name].verb == self.verb
        ]
        going = [*replaced.values(), *stale]
        for sheet in list(stale):
            if earlier.is_referred_to(self.host, sheet, going):
                stale.remove(sheet)
                self.draft.notes.append(
                    f'The sheet "{sheet.name}" is from an earlier run. It was kept because '
                    "something of yours refers to it."
                )
        if going := [*replaced.values(), *stale]:
            earlier.clear_out(self.revision, going)
            self.workbook.recalculate_on_opening()
        for sheet in stale:
            self.workbook.remove_sheet(sheet)
        for sheet in self.host.sheets:
            if sheet not in going:
                self._unselect(sheet)
        return replaced

    def _unselect(self, sheet: SheetEntry) -> None:
        """Excel groups all selected sheets, and an edit to one then lands on each of them."""
        if sheet.part in self.host and _SELECTED.search(self.host.read(sheet.part, START)):
            self.revision.edit_start(sheet.part, partial(_SELECTED.sub, rb"\1"))

    def _move_dependents(self, parts: dict[str, bytes], source: str, part: str) -> None:
        """Bring along the drawing that a draft's sheet points at, and the drawing's charts."""
        if not (listing := parts.get(relationships_part(source))):
            return
        links = Document(listing).root.children
        for link in links:
            if link.get("TargetMode") != "External":
                kind = link.get("Type").rpartition("/")[2]
                old = link.get("Target").replace("..", "xl", 1)
                new = self.revision.add(old, _TYPES[kind])
                xml = charts.with_defaults(parts[old]) if kind == "chart" else parts[old]
                self.revision.write(new, [self.revision.in_dialect(xml)])
                self._move_dependents(parts, old, new)
                link.attributes["Target"] = path(part, new)
        xml = relationships_xml("".join(element(link.tag, **link.attributes) for link in links))
        self.revision.write(relationships_part(part), [self.revision.in_dialect(xml)])

    def _add_names(self) -> None:
        sheets = [sheet.name for sheet in self.draft.worksheets()]
        for old in self.host.names:
            if old.sheet in sheets and old.name.startswith("_xlnm."):  # filter, print area
                self.workbook.undefine(old.name, old.sheet)
        for label, position, formula, hidden in self.draft.defined_names:
            self.workbook.define(
                label, sheets[position] if position >= 0 else None, formula, hidden
            )
        for name, role in self.draft.roles.items():
            self.workbook.define(marks.SHEET_MARK, name, marks.sheet_mark(self.verb, role, name))
        for sheet in self._worked_on:  # from now on it counts as the user's copy
            mark = self._marks[sheet.name]
            formula = marks.sheet_mark(mark.verb, mark.role, "")
            self.workbook.define(marks.SHEET_MARK, sheet.name, formula)

    def _add_theme(self, theme: bytes) -> None:
        """Fonts and charts take their default colors from a theme, which a host may lack."""
        workbook = self.host.workbook_part
        kinds = {link.kind for link in self.host.relationships(workbook).values()}
        if "theme" not in kinds and not self.revision.strict:
            part = self.revision.add("xl/theme/theme1.xml", _TYPES["theme"])
            self.revision.write(part, [theme])
            self.revision.relate(workbook, "theme", part)


def as_bytes(draft: Draft, verb: str = "predict") -> bytes:
    """Return a draft as a workbook of its own."""
    graft, stream = Graft(_empty_workbook(draft.date_1904), verb), BytesIO()
    graft.draft = draft
    graft.save(stream)
    return stream.getvalue()


def has_macros(host: Package) -> bool:
    kinds = {link.kind for link in host.relationships(host.workbook_part).values()}
    return bool(kinds & {"vbaProject", "xlMacrosheet", "xlIntlMacrosheet"})


def is_signed(host: Package) -> bool:
    """Whether the whole file is signed. A signature on the macros alone stays valid."""
    return bool(host.related("", "origin"))


def _renumbered(xml: bytes, attribute: re.Pattern[bytes], ids: Sequence[int]) -> bytes:
    return attribute.sub(lambda found: b"%b%d" % (found[1], ids[int(found[2])]), xml)


def _with_code_name(sheet: bytes, old_head: bytes) -> bytes:
    """Keep the name by which a workbook's macros know a sheet."""
    if not (found := _CODE_NAME.search(old_head)):
        return sheet
    if b"<sheetPr" not in sheet:
        sheet = sheet.replace(b"<dimension", b"<sheetPr/><dimension", 1)
    return sheet.replace(b"<sheetPr", b'<sheetPr codeName="%b"' % found[1], 1)


def _sheet_xml(frame: bytes, sheet: Sheet, style_ids: Sequence[int]) -> Iterator[bytes]:
    head, tail = frame.split(b"<sheetData/>")
    waiting, size = [head, b"<sheetData>"], 0
    for rows in sheet.rows_xml(style_ids):
        waiting.append(rows.encode())
        if (size := size + len(rows)) > 2**19:
            yield b"".join(waiting)
            waiting, size = [], 0
    yield b"".join([*waiting, b"</sheetData>", tail])


@cache
def _empty_workbook(date_1904: bool = False) -> Package:
    """A host without sheets, for a draft that is saved on its own."""
    properties = element("workbookPr", date1904=1 if date_1904 else None)
    workbook = element("workbook", properties + "<sheets/>", xmlns=SPREADSHEET)
    link = element(
        "Relationship", Id="rId1", Type=f"{RELATIONSHIPS}/officeDocument", Target="xl/workbook.xml"
    )
    xml_type = element("Default", Extension="xml", ContentType="application/xml")
    types = element("Types", xml_type, xmlns=f"{PACKAGE}/content-types")
    stream = BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, content in {
            CONTENT_TYPES: (DECLARATION + types).encode(),
            "_rels/.rels": relationships_xml(link),
            "xl/workbook.xml": (DECLARATION + workbook).encode(),
            "xl/_rels/workbook.xml.rels": relationships_xml(""),
        }.items():
            archive.writestr(ZipInfo(name), content)
    return Package(stream.getvalue())
