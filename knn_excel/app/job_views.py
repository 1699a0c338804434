"""Step 3 of similar and fill: the answer, and each row or cell with the rows behind it."""

from itertools import chain

import numpy as np

from knn_excel.app import columns
from knn_excel.app.views import Column, Grid, Json, Neighbors, View, table_of
from knn_excel.arrays import Ints
from knn_excel.report.digest import Digest
from knn_excel.report.fill_run import FillRun
from knn_excel.report.similar_run import SimilarRun
from knn_excel.xlsx.strip import Strip


def similar_view(run: SimilarRun) -> View:
    found, listing = run.found, run.found.neighbors
    everyone = np.arange(len(found.rows))
    figures = [Column(*run.figure(everyone), "{:,.2f}".format, "number answer")]
    if any(flags := list(map("; ".join, run.flags(everyone)))):
        figures.append(Column("Flags", flags, str, "flag"))
    reasons = Column("Why", run.why(everyone), str)
    distances = columns.distance_column(listing.distances)
    neighbors = Neighbors(
        reasons,
        own=_around(run, found.rows, columns.blank_like(distances, len(everyone))),
        listed=_around(run, listing.rows, distances),
        starts=listing.starts,
    )
    grid = Grid(run.title, _around(run, found.rows, *figures), run.order)
    return View(_content(run), [grid], neighbors)


def fill_view(run: FillRun) -> View:
    if not (fillings := run.fillings):
        return View(_content(run))
    rows = np.concatenate([filling.rows for filling in fillings])
    names = [run.column(filling).name for filling in fillings]
    served = np.repeat(np.arange(len(fillings)), [len(filling.rows) for filling in fillings])
    cells = [*chain.from_iterable(run.as_cells(run.column(f), f.values) for f in fillings)]
    figures = [
        Column("Column", names, columns.as_text, at=served),
        Column("Filled with", cells, columns.as_text, "answer"),
    ]
    if any(remarks := [*chain.from_iterable(map(run.remarks, fillings))]):
        figures.append(Column("Flags", remarks, str, "flag"))
    donors, sizes, shares, values = _donors(run)
    own = (columns.blank_like(shares, len(rows)), Column(values.header, cells, columns.as_text))
    neighbors = Neighbors(
        Column("Why", [f"The donors of its {name}." for name in names], str, at=served),
        own=_around(run, rows, *own),
        listed=_around(run, donors, shares, values),
        starts=np.append(0, sizes.cumsum()),
    )
    grid = Grid("Blanks", _around(run, rows, *figures), np.argsort(rows, kind="stable"))
    return View(_content(run) | {"scores": _scores(run)}, [grid], neighbors)


def _donors(run: FillRun) -> tuple[Ints, Ints, Column, Column]:
    """Return every cell's donors end to end, how many each has, and their shares and values."""
    known, each = run.table.known, [filling.donors for filling in run.fillings]
    filled = [known.cells[run.column(filling).name] for filling in run.fillings]
    stacked = Strip.joined([c if isinstance(c, Strip) else Strip.of(c) for c in filled])
    at = np.concatenate([donors.rows + count * len(known) for count, donors in enumerate(each)])
    return (
        at % len(known),
        np.concatenate([np.diff(donors.starts) for donors in each]),
        columns.share_column("Share", np.concatenate([donors.shares for donors in each]), 1),
        Column("Value", stacked, columns.as_text, at=at),
    )


def _scores(run: FillRun) -> Json:
    fields = run.score_fields()
    own, naive = zip(*map(run.score_texts, run.fillings), strict=True)
    figures = [
        Column("Column", fields["column"], columns.as_text),
        Column("Filled", fields["filled"], "{:,}".format, "number"),
        Column("From donors", own, str, "answer"),
        Column("Median or commonest", naive, str),
    ]
    return table_of([Grid("", figures, range(len(own)), page_size=len(own))])


def _around(run: Digest, rows: Ints, *figures: Column) -> list[Column]:
    """Return some figures, between who the rows are and what they hold."""
    table = run.table
    return [
        *columns.who_columns(table, table.known, rows),
        *figures,
        *columns.leading_columns(table, run.weights, table.known, rows),
    ]


def _content(run: Digest) -> Json:
    answer, *sentences = run.story
    return {"answer": answer, "sentences": sentences, "notes": run.notes}
