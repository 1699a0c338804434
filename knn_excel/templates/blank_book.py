"""The blank template: a table to type over, and the settings as cells."""

from knn_excel.report import look
from knn_excel.report.page import Page
from knn_excel.report.settings_sheet import write_settings
from knn_excel.settings import Settings
from knn_excel.templates.examples import bag_shop
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.graft import as_bytes

_MARKED_COLUMNS = 12


def build() -> bytes:
    draft = Draft()
    _write_guidance(draft)
    _write_table(draft)
    write_settings(draft, Settings())
    return as_bytes(draft)


def _write_guidance(draft: Draft) -> None:
    page = Page(draft, "Start here", ours=False, text_width=90)
    page.title("Predict from your own table", "A workbook to fill in for knn-excel.")
    page.heading("1  Put your table on the Data sheet")
    page.text(
        "Type or paste it over the made-up rows: headers first, then a row for each customer, "
        "house or case. Columns may hold numbers, dates or words, and may have blanks. "
        "Use as many rows and columns as you need."
    )
    page.heading("2  Add the rows to predict at the bottom")
    page.text("Leave their answer blank, as the last two rows do under Bought.")
    page.heading("3  Save, and run it")
    page.text("Drop the file on the knn-excel page, or type this with your file's name:")
    page.text("knn-excel predict blank.xlsx", "code")
    page.text(
        "You get a copy with the predictions and the reasons for them. No setting is needed, "
        "but the KNN Settings sheet has them all."
    )
    page.sheet.activate()
    page.finish()


def _write_table(draft: Draft) -> None:
    example, sheet = bag_shop(rows=20), draft.add_worksheet("Data")
    sheet.set_column(0, _MARKED_COLUMNS - 1, 16, look.style(draft, "input", align="center"))
    header = look.style(draft, "input", align="center", bold=True, bottom=2)
    sheet.write_row(0, 0, example.headers, header)
    for row, cells in enumerate(example.known + example.new[:2], 1):
        sheet.write_row(row, 0, cells)
    sheet.freeze_panes(1, 0)
    sheet.set_tab_color(look.BLUE)
