"""Small made-up tables, and ways to look at what is reported about them."""

import csv
from random import Random

import openpyxl

import knn_excel

SHOP = [
    ["ID", "Visits", "Clicks", "Bought"],
    ["C1", 1, 10, "no"],
    ["C2", 2, 12, "no"],
    ["C3", 3, 11, "no"],
    ["C4", 4, 15, "no"],
    ["C5", 11, 40, "yes"],
    ["C6", 12, 45, "yes"],
    ["C7", 14, 41, "yes"],
    ["C8", 15, 48, "yes"],
]
NEW = [["C9", 12, 44, None], ["C10", 2, 13, None]]


def customers(rows=120, new=8, seed=1):
    """About one in four buys, mostly among those with many visits."""
    random, table = Random(seed), [SHOP[0]]
    for number in range(rows + new):
        visits, clicks = round(random.uniform(0, 20), 2), round(random.uniform(0, 60), 2)
        bought = "yes" if visits + random.gauss(0, 2) > 15 else "no"
        table.append([f"C{number:03}", visits, clicks, bought if number < rows else None])
    return table


def homes(rows=200, new=4, seed=2):
    """The price follows the area. The last two columns say nothing about it."""
    random, table = Random(seed), [["Home", "District", "Area", "Door", "Floor", "Price"]]
    for number in range(rows + new):
        area, district = round(random.uniform(30, 160), 1), random.choice(["north", "south"])
        price = round(2000 * area + random.gauss(0, 4000)) if number < rows else None
        noise = [random.randint(1, 99), random.randint(0, 30)]
        table.append([f"H{number:03}", district, area, *noise, price])
    return table


def as_csv(folder, rows, name="table.csv"):
    with (folder / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return folder / name


def as_xlsx(folder, rows, sheet="Data", name="table.xlsx", formats=None):
    book = openpyxl.Workbook()
    book.active.title = sheet
    for row in rows:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row):
        cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
        cell.number_format = (formats or {}).get(cell.column_letter, cell.number_format)
    book.save(folder / name)
    return folder / name


def predicted(folder, rows, **settings):
    return knn_excel.predict(as_xlsx(folder, rows), rows[0][-1], **settings)


def saved(result):
    return openpyxl.load_workbook(result.save())


def lines(sheet):
    """Return the table under a sheet's title, as one dict of cells per line."""
    headers, *rows = sheet.iter_rows(min_row=4)
    return [dict(zip((cell.value for cell in headers), row, strict=True)) for row in rows]


def column(sheet, header):
    return [line[header].value for line in lines(sheet)]


def all_text(sheet):
    return "\n".join(str(cell.value) for row in sheet for cell in row if cell.value is not None)
