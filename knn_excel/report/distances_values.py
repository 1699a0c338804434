"""KNN Distances where formulas would be too many for Excel: one row's neighbors, as values."""

import numpy as np

from knn_excel.errors import counted
from knn_excel.report.answers import ids_of
from knn_excel.report.distances_steps import DISTANCE_FORMAT
from knn_excel.report.page import Field, Page
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line

_MOST_LINES = 1000


def write_values(page: Page, run: Run) -> None:
    answers, table, listing = run.answers, run.table, run.outcome.predictions.neighbors
    predicted = answers.order[~np.isnan(run.outcome.predictions.values[answers.order])]
    if not len(predicted):
        page.title("One prediction, step by step", "No row could be predicted.")
        return
    first = int(predicted[0])
    start, stop = listing.starts[first : first + 2]
    lines = np.arange(start, min(stop, start + _MOST_LINES))
    rows, more = listing.rows[lines], int(listing.unlisted[first] + stop - start - len(lines))
    page.title(
        f"The neighbors of row {answers.numbers[first]}",
        "These are values: so many neighbors, columns or labels are too many for live formulas.",
    )
    answer = answers.text(run.outcome.predictions.values[first])
    page.text(f"Prediction: {answer}", "lead")
    if more:
        page.text(f"Not listed: {counted(more, 'more neighbor')}, none of them nearer.", "note")
    page.gap()
    ids = ids_of(table.known, table.id_column, rows)
    labels = answers.labels(run.target.values[rows])
    page.table(
        [
            Field("Row", table.known.numbers[rows], "0", "muted"),
            *([] if table.id_column is None else [Field(one_line(table.id_column), ids)]),
            Field("Distance", listing.distances[lines], DISTANCE_FORMAT),
            Field("Rank", listing.ranks[lines], "0"),
            Field("Share", listing.shares[lines], "0.0%"),
            Field(one_line(run.target.name), labels, run.target.number_format),
        ],
        frozen=0,
    )
