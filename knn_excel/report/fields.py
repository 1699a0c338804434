"""Table columns that several sheets share."""

from dataclasses import replace

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.report.page import Field
from knn_excel.report.run import Run
from knn_excel.table.typed import Rows
from knn_excel.xlsx.refs import letters, on_sheet

SHARE = "0%"


def links_to(sheet: str | None, rows: Rows, numbers: Ints) -> list[str] | None:
    """Return a link to the first cell of each row, or None if the output lacks their sheet."""
    if sheet is None:
        return None
    column = on_sheet(sheet, letters(min(rows.sheet_columns.values(), default=0)))
    return [f"{column}{number}" for number in numbers.tolist()]


def label_field(run: Run, header: str, values: Floats, *, averaged: bool = False) -> Field:
    """Return the model's numbers as the target's labels or amounts."""
    answers = run.answers
    field = Field(header, answers.labels(values), run.target.number_format, widest=48)
    if answers.classifies:
        return replace(field, align="left")
    if averaged or (not field.number_format and np.any(values % 1 > 0)):
        return replace(field, number_format=answers.amounts.number_format)
    return replace(field, number_format=field.number_format or answers.amounts.whole_format)


def shows_cells(run: Run) -> bool:
    """Whether the predicted rows' own cells are repeated on our sheets.

    Labeled rows are not, where that would copy a long table or give it away in a report.
    """
    answers = run.answers
    if not answers.held_out:
        return True
    is_short_list = run.settings.top is not None and len(answers.order) < len(answers)
    return len(answers.order) <= 20_000 and (is_short_list or not run.settings.report_only)
