"""LibreOffice as a witness. It takes seconds to start, so give each call many files."""

import re
import subprocess
import tempfile
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

from python_calamine import CalamineWorkbook

from knn_excel.xlsx.package import Package
from knn_excel.xlsx.refs import address, area_of
from tests.support import needs

WRONG = -987654321

_ALWAYS_RECALCULATE = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode" oor:op="fuse"><value>0</value></prop></item>
</oor:items>"""
_FORMULA_CELL = re.compile(r"<c ([^>]*)>(<f(?: [^>]*)?/>|<f(?: [^>]*)?>[^<]*</f>).*?</c>", re.S)
_CELL = re.compile(r'<c r="([A-Z]+\d+)"([^>]*?)(?:/>|>.*?</c>)', re.S)
_ROW = re.compile(r'<row r="(\d+)"([^>]*?)(?:/>|>(.*?)</row>)', re.S)


def convert(paths, folder, to="xlsx"):
    """Open, recalculate and save each file. Return the new paths, in order."""
    paths, folder = [Path(path) for path in paths], Path(folder)
    assert len({path.stem for path in paths}) == len(paths), "the files need different names"
    with tempfile.TemporaryDirectory() as profile:
        settings = Path(profile, "user", "registrymodifications.xcu")
        settings.parent.mkdir()
        settings.write_text(_ALWAYS_RECALCULATE, "utf-8")
        command = [needs("soffice"), f"-env:UserInstallation={Path(profile).as_uri()}"]
        command += ["--headless", "--convert-to", to, "--outdir", folder, *paths]
        subprocess.run(command, check=True, capture_output=True, timeout=600)
    results = [folder / f"{path.stem}.{to.partition(':')[0]}" for path in paths]
    assert all(path.exists() for path in results), "LibreOffice could not open every file"
    return results


def recalculated(cases, folder):
    """Return for each case its values by sheet, as LibreOffice computes them.

    A case is a path, or a path and the cells to type first: {"Sheet": {"B2": 7}}. Every stored
    result is replaced by WRONG beforehand, so no value can come from the file itself.
    """
    cases = [case if isinstance(case, tuple) else (case, {}) for case in cases]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        planted = [
            edited(path, Path(scratch, f"case{number}.xlsx"), typed, plant=True)
            for number, (path, typed) in enumerate(cases)
        ]
        return [values(path) for path in convert(planted, Path(scratch, "done"))]


def values(path):
    """Return {sheet: {"A1": value}} for the cells that are not blank. Errors are their text."""
    with CalamineWorkbook.from_path(path) as book:
        return {
            name: {
                address(row, column): getattr(value, "value", value)
                for row, cells in enumerate(
                    sheet.to_python(skip_empty_area=False, preserve_errors=True)
                )
                for column, value in enumerate(cells)
                if value != ""
            }
            for name in book.sheet_names
            for sheet in [book.get_sheet_by_name(name, load_merged_cells=False)]
        }


def edited(path, copy, typed=None, *, plant=False):
    """Copy a workbook with cells typed into it. None clears a cell, and "=A1" is a formula."""
    package, typed = Package(Path(path).read_bytes()), typed or {}
    sheets = {sheet.part: sheet.name for sheet in package.sheets if sheet.kind == "worksheet"}
    assert set(typed) <= set(sheets.values()), "no such sheet"
    with zipfile.ZipFile(copy, "w") as archive:
        for entry in package.entries.values():
            content = package.read(entry.filename)
            if entry.filename in sheets:
                xml = _typed_into(content.decode(), typed.get(sheets[entry.filename], {}))
                content = _FORMULA_CELL.sub(_planted, xml) if plant else xml
            archive.writestr(entry.filename, content)
    return Path(copy)


def _planted(cell):
    attributes = re.sub(r'\s*\bt="\w+"', "", cell[1])
    return f"<c {attributes}>{cell[2]}<v>{WRONG}</v></c>"


def _typed_into(xml, typed):
    if not typed:
        return xml
    head, body, tail = re.split(
        "</?sheetData>", xml.replace("<sheetData/>", "<sheetData></sheetData>")
    )
    rows = {int(row[1]): (row[2], row[3] or "") for row in _ROW.finditer(body)}
    for place, value in typed.items():
        attributes, inner = rows.get(number := area_of(place).bottom, ("", ""))
        cells = {cell[1]: cell[0] for cell in _CELL.finditer(inner)}
        style = re.search(r' s="\d+"|$', cells.get(place, ""))[0]
        cells[place] = f'<c r="{place}"{style}{_content(value)}'
        in_order = sorted(cells, key=lambda name: (len(name), name))
        rows[number] = (attributes, "".join(cells[name] for name in in_order))
    body = "".join(f'<row r="{n}"{row[0]}>{row[1]}</row>' for n, row in sorted(rows.items()))
    return f"{head}<sheetData>{body}</sheetData>{tail}"


def _content(value):
    if value is None:
        return "/>"
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v></c>'
    if not isinstance(value, str):
        return f"><v>{value}</v></c>"
    if value.startswith("="):
        return f"><f>{escape(value[1:])}</f><v>{WRONG}</v></c>"
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'


def render(paths, folder, pages=20, dpi=70):
    """Print each workbook, and return for each the PNG files of its first pages."""
    pictures = []
    for pdf in convert(paths, folder, "pdf"):
        command = [needs("pdftoppm"), "-png", "-r", str(dpi), "-l", str(pages)]
        subprocess.run([*command, pdf, pdf.with_suffix("")], check=True)
        pictures.append(sorted(pdf.parent.glob(f"{pdf.stem}-*.png")))
    return pictures
