"""The sheets of `fill`: the table with its blanks filled, and the donors of each."""

from itertools import chain
from typing import Any

import numpy as np

from knn_excel.errors import counted
from knn_excel.model.fill import Filling
from knn_excel.report import digest_sheets
from knn_excel.report.answers import take
from knn_excel.report.digest import entries_of, room_for
from knn_excel.report.digest_sheets import identity_fields
from knn_excel.report.fill_run import FillRun
from knn_excel.report.page import LISTING_ROWS, Field, Page
from knn_excel.report.wording import listed, one_line
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import MOST_ROWS, letters, on_sheet

FILLED, DONORS = "KNN Filled", "KNN Donors"
_CONTENTS = {
    FILLED: "Your table with its blanks filled. Filled cells are blue. Amber ones had few donors, "
    "or none.",
    DONORS: "The rows that each value came from.",
}


def write_fill(draft: Draft, run: FillRun) -> None:
    contents = _CONTENTS if run.fillings else {FILLED: "Your table, in which nothing was filled."}
    digest_sheets.write_summary(draft, run, contents, lambda page: _write_scores(page, run))
    _write_filled(draft, run)
    if run.fillings:
        _write_donors(draft, run)


def _write_scores(page: Page, run: FillRun) -> None:
    if not run.fillings:
        return
    fields = run.score_fields()
    own, naive = zip(*map(run.score_texts, run.fillings), strict=True)
    clear = {at: "answer" for at, beats in enumerate(fields["beats_baseline"]) if beats}
    page.heading("How well hidden cells were recovered")
    page.table(
        [
            Field("Column", fields["column"]),
            Field("From donors", own, marked=clear, align="left"),
            Field("Median or commonest", naive, align="left"),
            Field("Cells tested", fields["tested"], "#,##0"),
            Field("Blanks filled", fields["filled"], "#,##0"),
            Field("Donors each (k)", fields["k"], "#,##0"),
        ]
    )
    page.gap(4)
    page.text(
        'A score in blue is clearly the better one. "Off by" is the RMSE: the typical miss, with '
        "large misses counting extra.",
        "note",
    )
    page.heading("What each column's donors were most alike in")
    names = [listed([one_line(name) for name in names]) for names in fields["leans_on"]]
    page.table([Field("Column", fields["column"]), Field("Alike in", names, wrap=True, span=5)])


def _write_filled(draft: Draft, run: FillRun) -> None:
    """The header is in row 1 and nothing stands around the table, so it can be used as data."""
    page, table = Page(draft, FILLED), run.table
    by_name = {run.column(filling).name: filling for filling in run.fillings}
    fields = []
    for column in table.columns:
        cells, marked = table.known.cells[column.name], {}
        if filling := by_name.get(column.name):
            cells = run.filled_cells(filling)
            styles = take(("answer", "flag"), (filling.few | np.isnan(filling.values)) * 1)
            marked = dict(zip(filling.rows.tolist(), styles, strict=True))
        elif column.used and column.kind != "category":
            cells = run.as_cells(column, column.values)
        fields.append(
            Field(column.name, cells[: MOST_ROWS - 1], column.number_format, marked=marked)
        )
    page.table(fields, frozen=int(table.id_column == table.columns[0].name), filters=True)
    page.finish()


def _write_donors(draft: Draft, run: FillRun) -> None:
    most = room_for(np.concatenate([np.diff(filling.donors.starts) for filling in run.fillings]))
    said = "One line for each donor, nearest first. The value is their vote, or their average "
    said += "rounded to suit the column."
    if most or any((f.donors.counts > np.diff(f.donors.starts)).any() for f in run.fillings):
        nearest = f"the nearest {counted(most, 'donor')}" if most else "some donors"
        said += f" Where a cell's shares add up to less than 100%, only {nearest} had room here."
    parts = [_donor_lines(draft, run, filling, most) for filling in run.fillings]
    lines = {name: [*chain.from_iterable(part[name] for part in parts)] for name in parts[0]}
    if len(lines["row"]) > LISTING_ROWS:
        said += f" Only the first {LISTING_ROWS:,} lines fit on a sheet."
        lines = {name: cells[:LISTING_ROWS] for name, cells in lines.items()}
    page = Page(draft, DONORS)
    page.title("Where each filled value came from", said)
    rows, donors = (np.array(lines[name], np.intp) for name in ("row", "donor"))
    firsts = {at: "answer" for at, link in enumerate(lines["link"]) if link}
    flagged = {at: "flag" for at, remark in enumerate(lines["remark"]) if remark}
    fields = [
        Field("Column", lines["column"], links=lines["link"]),
        *identity_fields(draft, run, rows, "For "),
        Field("Filled with", lines["value"], marked=firsts, align="right"),
        *identity_fields(draft, run, donors, "Donor "),
        Field("Its value", lines["given"], align="right"),
        Field("Its share", lines["share"], "0.0%"),
        *([Field("Flags", lines["remark"], marked=flagged, align="left")] if flagged else []),
    ]
    page.table(fields, frozen=2, filters=True)
    page.finish()


def _donor_lines(
    draft: Draft, run: FillRun, filling: Filling, most: int | None
) -> dict[str, list[Any]]:
    column, donors, cells = run.column(filling), filling.donors, np.arange(len(filling.rows))
    entries, starts = entries_of(donors.starts, cells, most)
    owners = np.repeat(cells, np.diff(starts))
    rows, place = filling.rows[owners], [c.name for c in run.table.columns].index(column.name)
    letter = on_sheet(draft.name_for(FILLED), letters(place))
    leads = (np.diff(owners, prepend=-1) > 0).tolist()
    return {
        "column": [column.name] * len(rows),
        "link": [
            f"{letter}{n + 2}" if lead else None
            for n, lead in zip(rows.tolist(), leads, strict=True)
        ],
        "row": rows.tolist(),
        "value": take(run.as_cells(column, filling.values), owners),
        "donor": donors.rows[entries].tolist(),
        "given": run.as_cells(column, column.values[donors.rows[entries]]),
        "share": donors.shares[entries].tolist(),
        "remark": take(run.remarks(filling), owners),
    }
