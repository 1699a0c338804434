"""Small made-up workbooks, and ways to graft into them and to compare the outcome."""

import re
import zipfile
from io import BytesIO
from xml.etree import ElementTree

import xlsxwriter
from openpyxl.utils.cell import coordinate_to_tuple

from knn_excel.xlsx.beside import write_beside
from knn_excel.xlsx.graft import Graft, has_macros
from knn_excel.xlsx.package import Package
from tests.support.validity import parts

HEADERS = ("Visits", "Clicks", "Bought")
LABELED = [
    (2, 1, "no"),
    (1, 3, "no"),
    (4, 2, "no"),
    (12, 9, "yes"),
    (9, 14, "yes"),
    (14, 11, "yes"),
]

_MAY_CHANGE = re.compile(r"\[content_types\]|workbook\d*\.xml|styles\d*\.xml", re.I)
_SELECTED = re.compile(rb'\stabSelected="\w+"')


def shop(path, new=((10, 12), (2, 2)), more=None, **options):
    """Write a table at Data!A1 with new rows below. `more(workbook, sheet)` may add to it."""
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet("Data")
        for row, cells in enumerate([HEADERS, *LABELED, *new]):
            sheet.write_row(row, 0, cells)
        if more:
            more(workbook, sheet)
    return path


def repacked(source, target, changes):
    """Copy a workbook. A change is a part's new bytes, a function of its text, or None."""
    content = parts(source)
    for name, change in changes.items():
        if callable(change):
            changed = change(content[name].decode())
            assert changed != content[name].decode(), f"{name} did not change"
            change = changed
        content[name] = change
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in content.items():
            if data is not None:
                archive.writestr(name, data)
    return target


def adding(xml, before):
    """Return a change for `repacked` that inserts XML."""
    return lambda text: text.replace(before, xml + before, 1)


def sample_sheets(draft, answer="yes", roles=("KNN Summary", "KNN Predictions")):
    """Add sheets that use a bit of everything that a graft has to carry over."""
    for role in roles:
        sheet = draft.add_sheet(role)
        sheet.write("A1", answer, draft.format(bold=True, bg_color="#E8F1FA", left=1))
        sheet.write_column("B1", [0.25, 0.5], draft.format(num_format="0.000%"))
        sheet.write_formula("C1", "=SUM(B1:B2)", None, 0.75)
        sheet.set_column("D:D", 20, draft.format(italic=True))
        rule = {"type": "no_blanks", "format": draft.format(font_color="#C0392B", num_format="0.0")}
        sheet.conditional_format("B1:B2", rule)
        sheet.autofilter("A1:B2")
        chart = draft.add_chart({"type": "line"})
        chart.add_series({"values": [sheet.name, 0, 1, 1, 1]})
        sheet.insert_chart("F2", chart)


def grafted(host, output=None, write=sample_sheets, blocks=None, verb="predict"):
    """Graft into a path or a BytesIO. Return `output`, or else a BytesIO."""
    package = Package(host.getvalue() if isinstance(host, BytesIO) else host.read_bytes())
    graft, stream = Graft(package, verb), BytesIO()
    if blocks is not None:
        write_beside(graft, blocks)
    write(graft.draft)
    graft.save(stream, macro_enabled=has_macros(package))
    if output:
        output.write_bytes(stream.getvalue())
    return output or stream


def changed_parts(before, after):
    """Return the user's parts that are gone or different, but for which tab is selected."""
    new = parts(after)
    return [
        name
        for name, data in parts(before).items()
        if not _MAY_CHANGE.search(name)
        and _SELECTED.sub(b"", data) != _SELECTED.sub(b"", new.get(name, b"gone"))
    ]


def stored_cells(path, part="xl/worksheets/sheet1.xml"):
    """Return {(row, column): all that the cell stores}, counting from 1."""
    cells, number = {}, 0
    for row in ElementTree.fromstring(parts(path)[part]).findall("{*}sheetData/{*}row"):
        number, column = int(row.get("r", number + 1)), 0
        for cell in row.findall("{*}c"):
            column = coordinate_to_tuple(cell.attrib.pop("r"))[1] if cell.get("r") else column + 1
            cells[number, column] = [(node.tag, node.attrib, node.text) for node in cell.iter()]
    return cells
