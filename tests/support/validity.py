"""Whether a workbook obeys the file format, by Microsoft's validator and by checks of our own."""

import json
import math
import posixpath
import re
import subprocess
import zipfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from openpyxl.formula import Tokenizer
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from tests.support import needs


def validator_errors(path, original=None):
    """Return what the Open XML SDK finds in a file and did not find in its original."""
    errors = _validated(path)
    if errors and original:
        errors -= _validated(original)
    return sorted(errors)


def _validated(path):
    done = subprocess.run([needs("ooxml-validator"), path], capture_output=True, timeout=600)
    assert done.returncode in (0, 1), done.stderr
    return Counter(
        f"{error.get('path')}: {error['description']}"
        for error in json.loads(done.stdout)["errors"]
    )


def faults(path, original=None):
    """Return the new faults of kinds that the validator misses. This starts no program.

    It shares no code with the product's own reading of a package.
    """
    found = Counter(_Inspection(path).faults())
    if found and original:
        found -= Counter(_Inspection(original).faults())
    return sorted(found)


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class _Inspection:
    def __init__(self, path):
        self.path = path if hasattr(path, "read") else Path(path)
        self.parts = {name.lower(): data for name, data in parts(self.path).items()}
        self.workbook = self.linked("", "officeDocument")[0]
        self.strings = [_text(item) for root in self.roots("sharedStrings") for item in root]
        self.styles = next(iter(self.roots("styles")), ElementTree.Element("none"))

    def root(self, part):
        return ElementTree.fromstring(self.parts[part])

    def roots(self, kind):
        return [self.root(part) for part in self.linked(self.workbook, kind)]

    def links(self, part):
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link.get("Id"): (link.get("Type").rpartition("/")[2], unquote(target).lower()[1:])
            for link in (self.root(listing) if listing in self.parts else ())
            if link.get("TargetMode") != "External"
            for target in [posixpath.normpath(posixpath.join("/", folder, link.get("Target")))]
        }

    def linked(self, part, kind):
        return [to for of, to in self.links(part).values() if of == kind and to in self.parts]

    def style_count(self, name):
        return len(self.styles.findall(f"{{*}}{name}/*"))

    def faults(self):
        yield from self.package_faults()
        yield from self.workbook_faults()
        yield from self.style_faults()
        tables = []
        for part in self.linked(self.workbook, "worksheet"):
            yield from (f"{part}: {fault}" for fault in self.sheet_faults(part))
            tables += map(self.root, self.linked(part, "table"))
        yield from _repeated("table id", [table.get("id") for table in tables])
        yield from _repeated("table name", [table.get("displayName").lower() for table in tables])

    def package_faults(self):
        with zipfile.ZipFile(self.path) as archive:
            yield from _repeated("part", [name.lower() for name in archive.namelist()])
        types = self.root("[content_types].xml")
        typed = [node.get("PartName").lower()[1:] for node in types.findall("{*}Override")]
        yield from _repeated("content type", typed)
        yield from (f"a content type for the missing {p}" for p in typed if p not in self.parts)
        for part in self.parts:
            for kind, target in self.links(part).values():
                if target not in self.parts:
                    yield f"{part} points at the missing {target}"
                elif kind in ("worksheet", "chart", "drawing", "styles") and target not in typed:
                    yield f"{target} has no content type"

    def workbook_faults(self):
        root = self.root(self.workbook)
        sheets = root.findall("{*}sheets/{*}sheet")
        yield from _repeated("sheet name", [sheet.get("name").casefold() for sheet in sheets])
        yield from _repeated("sheet id", [sheet.get("sheetId") for sheet in sheets])
        names = root.findall("{*}definedNames/{*}definedName")
        yield from _repeated(
            "name", [(n.get("name").lower(), n.get("localSheetId")) for n in names]
        )
        for name in names:
            if int(name.get("localSheetId", 0)) >= len(sheets):
                yield f"{name.get('name')} belongs to no sheet"
        for view in root.findall("{*}bookViews/{*}workbookView"):
            if int(view.get("activeTab", 0)) >= len(sheets):
                yield "the active tab is no sheet"
        selected = [
            part
            for _, part in self.links(self.workbook).values()
            if re.search(rb'tabSelected="(1|true)"', self.parts.get(part, b""))
        ]
        if len(selected) > 1:
            yield "several sheets are selected"
        ids = {sheet.get("sheetId") for sheet in sheets}
        if any(c.get("i") not in {None, *ids} for chain in self.roots("calcChain") for c in chain):
            yield "the calculation chain names a missing sheet"

    def style_faults(self):
        codes = [node.get("numFmtId") for node in self.styles.findall("{*}numFmts/{*}numFmt")]
        yield from _repeated("number format id", codes)
        for style in self.styles.findall("{*}cellXfs/{*}xf"):
            for name in ("font", "fill", "border"):
                if int(style.get(f"{name}Id", 0)) >= self.style_count(f"{name}s"):
                    yield f"a cell format has no {name}"
            if int(style.get("numFmtId", 0)) >= 164 and style.get("numFmtId") not in codes:
                yield "a cell format has no number format"

    def sheet_faults(self, part):
        root, texts, last_row = self.root(part), {}, 0
        styles = max(self.style_count("cellXfs"), 1)
        for row in root.findall("{*}sheetData/{*}row"):
            number, last_column = int(row.get("r", last_row + 1)), 0
            if number <= last_row:
                yield f"row {number} is out of order"
            for cell in row.findall("{*}c"):
                at = coordinate_to_tuple(r) if (r := cell.get("r")) else (number, last_column + 1)
                if at[0] != number or at[1] <= last_column:
                    yield f"cell {at} is out of order"
                if int(cell.get("s", 0)) >= styles:
                    yield f"cell {at} has no style"
                yield from (f"cell {at} {fault}" for fault in self.cell_faults(cell))
                texts[at], last_column = cell, at[1]
            last_row = number
        for rule in root.findall(".//{*}cfRule"):
            if int(rule.get("dxfId", -1)) >= self.style_count("dxfs"):
                yield "a conditional format has no style"
        spans = [(int(c.get("min")), int(c.get("max"))) for c in root.findall("{*}cols/{*}col")]
        columns = [column for low, high in spans for column in range(low, high + 1)]
        yield from _repeated("width of column", columns)
        for table in self.linked(part, "table"):
            yield from self.table_faults(self.root(table), texts)

    def cell_faults(self, cell):
        kind, value = cell.get("t", "n"), cell.findtext("{*}v")
        if kind == "s" and value and not 0 <= int(value) < len(self.strings):
            yield "points at no shared string"
        if kind == "n" and value and not _is_finite(value):
            yield f"holds {value}"
        if (formula := cell.findtext("{*}f")) and not _is_balanced(formula):
            yield f"has the broken formula {formula}"

    def table_faults(self, table, cells):
        left, top, right, _ = range_boundaries(table.get("ref"))
        headers = [column.get("name") for column in table.findall("{*}tableColumns/*")]
        yield from _repeated("table column", [header.casefold() for header in headers])
        if len(headers) != right - left + 1:
            yield "a table's width is not its count of columns"
        for column, header in enumerate(
            headers if table.get("headerRowCount") != "0" else (), left
        ):
            cell = cells.get((top, column), ElementTree.Element("c"))
            text = self.strings[int(cell.findtext("{*}v"))] if cell.get("t") == "s" else _text(cell)
            if text != header:
                yield f"the table header {header!r} is {text!r} in its cell"


def _text(node):
    return "".join(text.text or "" for text in node.findall(".//{*}t"))


def _repeated(what, items):
    return (f"{what} {item} is repeated" for item, count in Counter(items).items() if count > 1)


def _is_finite(text):
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _is_balanced(formula):
    try:
        return not Tokenizer(f"={formula}").token_stack
    except TokenizerError, IndexError:
        return False
