"""Made-up tables for the page's tests."""

import numpy as np
import xlsxwriter

from knn_excel.templates.examples import bag_shop


def write_book(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def shop_rows():
    shop = bag_shop()
    return [shop.headers, *shop.known, *shop.new]


def home_rows(labeled=60, new=3):
    """Prices that follow the area, with the last rows' left blank."""
    random = np.random.default_rng(labeled)
    areas, ages = random.integers(300, 2000, (2, labeled + new)) / [[10], [40]]
    prices = [*(2000 * areas - 500 * ages + random.normal(0, 5000, len(areas))).round()[:labeled]]
    ids = [f"H{number:06}" for number in range(len(areas))]
    rows = zip(ids, areas.tolist(), ages.tolist(), prices + [None] * new, strict=True)
    return [("Home ID", "Area", "Age", "Price"), *rows]


def as_csv(rows):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    return "\n".join(lines).encode()
