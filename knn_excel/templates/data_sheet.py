"""The room for labeled rows that the formula templates share."""

from collections.abc import Collection, Sequence
from typing import Any

from knn_excel.report import look
from knn_excel.report.live_page import LivePage, column_of
from knn_excel.report.page import Field
from knn_excel.templates.examples import Example
from knn_excel.xlsx.refs import Area, address, letters

MOST_ROWS, MOST_COLUMNS = 1000, 10
HOW_TO_PASTE = (
    "The rows are made up. To use your own, clear the yellow cells and paste values there, "
    f"headers too: up to {MOST_ROWS:,} rows and {MOST_COLUMNS} columns of numbers."
)
NO_ROOM = "Data has more rows or columns than there is room for. Clear the rest."


def padded(values: Collection[Any], length: int = MOST_ROWS, filler: Any = None) -> list[Any]:
    return [*values, *[filler] * (length - len(values))]


def name(page: LivePage, **areas: Area) -> None:
    for word, area in areas.items():
        page.draft.define_name(word, page.reference(area))


def write_room(page: LivePage, example: Example, before: Sequence[Field] = ()) -> Area:
    """Write the example where users will paste over it, and return the table's body."""
    left = len(before)
    for at, words in enumerate(["Name or ID", "To predict", "Numbers to compare →"], left):
        page.sheet.write_string(page.row, at, words, page.style("note", text_wrap=False, indent=1))
    page.row += 1
    ids, *numbers, labels = zip(example.headers, *example.known, strict=True)
    columns = [ids, labels, *padded(numbers, MOST_COLUMNS, [""])]
    aligns = ["left", "left" if isinstance(labels[1], str) else "right", *["right"] * MOST_COLUMNS]
    fields = [
        Field(header, padded(cells), style="input", align=align, width=17 if cells else 11)
        for (header, *cells), align in zip(columns, aligns, strict=True)
    ]
    body = page.table([*before, *fields], frozen=0)
    for at, item in enumerate(fields, left):
        style = page.aligned("input", align=item.align, bold=True, bottom=2)
        page.sheet.write(body.top - 1, at, item.header, style)
    _mark_gaps(page, column_of(body, left + 2, MOST_COLUMNS))
    return body


def _mark_gaps(page: LivePage, numbers: Area) -> None:
    """Redden a cell with no number, in a labeled row and a column that is in use."""
    cell, letter = address(numbers.top, numbers.left), letters(numbers.left)
    label = "$" + address(numbers.top, numbers.left - 1)
    column = f"{letter}${numbers.top + 1}:{letter}${numbers.bottom}"
    condition = f'IF(ISNUMBER({cell}),FALSE,IF({label}="",FALSE,COUNTA({column})>0))'
    page.mark(numbers, condition, bg_color="#F9DEDB", font_color=look.RED)
