"""Two formula engines that run LAMBDA, behind one call."""

import ironcalc
from pyopenvba.apps.excel import ExcelApplication

from knn_excel.xlsx.refs import area_of


def in_ironcalc(path):
    """Recalculate a file, and return a function from a sheet and an address to its value."""
    model = ironcalc.load_from_xlsx(str(path))
    model.evaluate()
    names = [sheet["name"] for sheet in model.get_worksheets_properties()]

    def value(sheet, place):
        cell = area_of(place)
        return model.get_cell_value(names.index(sheet), cell.bottom, cell.right)

    return value


def in_pyopenvba(path):
    """As in_ironcalc. A sheet is recalculated when it is first read."""
    excel, done = ExcelApplication.open(path, with_vba=False), set()
    excel.add_module("Sub Again(name)\nSheets(name).UsedRange.Calculate\nEnd Sub\n", name="Tests")

    def value(sheet, place):
        if sheet not in done:
            excel.run("Again", sheet)
            done.add(sheet)
        found = excel.sheet(sheet).value(place)
        return None if str(found) == "Empty" else found

    return value


ENGINES = {"ironcalc": in_ironcalc, "pyopenvba": in_pyopenvba}
