"""Made-up sheets, laid out cell by cell."""

import xlsxwriter

from knn_excel.settings import Settings
from knn_excel.table.read import read_table
from knn_excel.xlsx.read import Book
from knn_excel.xlsx.refs import area_of
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import strips_of

HEADER = ["Age", "Spend", "Bought"]
ROWS = [
    [23, 140, "no"],
    [31, 95, "no"],
    [45, 610, "yes"],
    [27, 220, "no"],
    [52, 480, "yes"],
    [38, 530, "yes"],
    [22, 310, "no"],
    [61, 720, "yes"],
    [35, 180, "no"],
    [48, 390, "yes"],
    [29, 450, "no"],
    [57, 260, "yes"],
]
TABLE = [HEADER, *ROWS]
NEW = [41, 415]
WHOLE = [*TABLE, [*NEW, None]]
AGES, SPENDS, LABELS = (list(column) for column in zip(*ROWS, strict=True))
DISTANCES = [((age - NEW[0]) ** 2 + (spend - NEW[1]) ** 2) ** 0.5 for age, spend, _ in ROWS]
RANKS = [sorted(DISTANCES).index(distance) + 1 for distance in DISTANCES]


def widened(rows, **columns):
    """Add columns at the right of rows that begin with their header."""
    added = [list(columns), *zip(*columns.values(), strict=True)]
    return [[*row, *more] for row, more in zip(rows, added, strict=True)]


def grid(**blocks):
    """Lay rows out by their top left cell: grid(A1=rows, F2="a remark")."""
    cells = {}
    for corner, rows in blocks.items():
        top, left, _, _ = area_of(corner)
        for row, values in enumerate(rows if isinstance(rows, list) else [[rows]], top):
            cells |= {(row, column): value for column, value in enumerate(values, left)}
    height, width = (max(places) + 1 for places in zip(*cells, strict=True))
    return [[cells.get((row, column)) for column in range(width)] for row in range(height)]


def book(*grids, **named):
    sheets = {f"Sheet{number}": rows for number, rows in enumerate(grids, 1)} | named
    return Book(None, "", [Sheet(name, strips_of(rows)) for name, rows in sheets.items()])


def read(source, **settings):
    source = book(source) if isinstance(source, list) else source
    return read_table(source, Settings.parse(settings))


def saved(path, rows, finish=lambda workbook, sheet: None):
    """Write a workbook. A cell given as (formula, value) is a calculated formula."""
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet = workbook.add_worksheet("Data")
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if isinstance(cell, tuple):
                    sheet.write_formula(row, column, cell[0], None, cell[1])
                elif cell is not None:
                    sheet.write(row, column, cell)
        finish(workbook, sheet)
    return path


def used(table):
    return [column.name for column in table.used]


def column(table, name):
    return next(column for column in table.columns if column.name == name)


def said(table):
    return " ".join(table.notes)


def essence(table):
    """What the model is given, whatever the names and the order of the columns."""
    columns = sorted((sorted(c.values.tolist()), c.new_values.tolist()) for c in table.used)
    return columns, sorted(table.target.categories[int(code)] for code in table.target.values)


CLEAN = sorted([(sorted(AGES), NEW[:1]), (sorted(SPENDS), NEW[1:])]), sorted(LABELS)
