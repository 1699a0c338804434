"""The workbook that knn-excel demo runs: a plain table, as a user would have typed it."""

from io import BytesIO

from xlsxwriter import Workbook

from knn_excel.templates.examples import bag_shop


def build() -> bytes:
    example, content = bag_shop(), BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        workbook.set_properties({"title": "A bag shop's customers (made up)"})
        sheet = workbook.add_worksheet("Customers")
        sheet.write_row(0, 0, example.headers, workbook.add_format({"bold": True, "bottom": 1}))
        for row, cells in enumerate(example.known + example.new, 1):
            sheet.write_row(row, 0, cells)
        sheet.set_column(0, len(example.headers) - 1, 15)
        sheet.freeze_panes(1, 0)
    return content.getvalue()
