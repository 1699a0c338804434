"""What each worksheet function answers: ranges in, a block of plain values out."""

from collections.abc import Iterator
from dataclasses import replace
from textwrap import wrap
from typing import Any

import numpy as np

from knn_excel.api.grids import Grid
from knn_excel.api.learned import learned
from knn_excel.api.options import read_options, spelled_as_options
from knn_excel.api.predicting import Predictor
from knn_excel.errors import KnnError, counted
from knn_excel.model.solver import Solver
from knn_excel.report import story
from knn_excel.report.answers import blank_for_nan, ids_of, labels_of
from knn_excel.report.notes import notes
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line, shown
from knn_excel.settings import values
from knn_excel.table.typed import Rows, Table

type Block = list[list[Any]]

UNANSWERED = object()  # stands for a row that is not blank, yet cannot be predicted
PROBLEM = "Problem: "
LONGEST_TEXT = 255  # in a cell of an array


def predictions(
    new_x: Any, known_x: Any, known_y: Any, k: Any = None, options: Any = None
) -> Block:
    table, predictor = _prepared(new_x, known_x, known_y, k, options)
    answers = labels_of(table, predictor.values(table))
    return _with_gaps([[answer] for answer in answers], table.new)


def shares(new_x: Any, known_x: Any, known_y: Any, k: Any = None, options: Any = None) -> Block:
    table, predictor = _prepared(new_x, known_x, known_y, k, options)
    if table.task != "classify":
        raise KnnError(
            "The labels are numbers to average, so there is no vote to share. "
            "To treat them as classes, use --task classify."
        )
    found = predictor.verdicts(table).class_shares
    if table.positive is not None:
        return _with_gaps(blank_for_nan(found[:, [table.positive]]), table.new)
    classes = labels_of(table, np.arange(found.shape[1], dtype=float))
    return [classes, *_with_gaps(blank_for_nan(found), table.new)]


def neighbors(new_x: Any, known_x: Any, known_y: Any, k: Any = None, options: Any = None) -> Block:
    table, predictor = _prepared(new_x, known_x, known_y, k, options)
    listing = predictor.verdicts(table, listing=True).listing(predictor.solver.model)
    columns = {
        "New row": np.repeat(np.arange(len(table.new)) + 1, np.diff(listing.starts)).tolist(),
        "Rank": listing.ranks.tolist(),
        "Row": table.known.numbers[listing.rows].tolist(),
        "Distance": listing.distances.tolist(),
        "Label": labels_of(table, predictor.solver.problem.labels[listing.rows]),
        "Share": listing.shares.tolist(),
    }
    if listing.adjustments is not None:
        columns["Adjustment"] = listing.adjustments.tolist()
    if table.id_column:
        columns["ID"] = ids_of(table.known, table.id_column, listing.rows)
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def distances(new_x: Any, known_x: Any, known_y: Any, k: Any = None, options: Any = None) -> Block:
    known = learned(known_x, known_y, read_options(options, k=k))
    table = known.with_rows(Grid.of(new_x))
    if len(table.new) != 1:
        raise KnnError(f"Distances are from one new row, but new_x has {len(table.new):,}.")
    found, ranks = known.predictor(table).distances(table)
    if not ranks.any():
        return _with_gaps([[None, None]], table.new)
    above = table.known.header_row or 0
    block = np.full((known.height - above, 2), np.nan)
    block[table.known.numbers - above - 1] = np.c_[found, np.where(ranks, ranks, np.nan)]
    return blank_for_nan(block)


def k_table(known_x: Any, known_y: Any, k_max: Any = None, options: Any = None) -> Block:
    solver = _choosing(known_x, known_y, k_max, options)
    contest = solver.contest
    scores = blank_for_nan(contest.scores(solver.choice.recipe))
    return [["k", contest.measure.name], *map(list, zip(contest.ks.tolist(), scores, strict=True))]


def best_k(known_x: Any, known_y: Any, k_max: Any = None, options: Any = None) -> Block:
    return [[int(_choosing(known_x, known_y, k_max, options).choice.k)]]


def check(new_x: Any, known_x: Any, known_y: Any, k: Any = None, options: Any = None) -> Block:
    try:
        table, predictor = _prepared(new_x, known_x, known_y, k, options)
        sentences = list(_account(predictor.predict(table)))
    except KnnError as error:
        sentences = f"{PROBLEM}{error}".splitlines()
    return [[line] for text in sentences for line in wrap(spelled_as_options(text), LONGEST_TEXT)]


def _prepared(
    new_x: Any, known_x: Any, known_y: Any, k: Any, options: Any
) -> tuple[Table, Predictor]:
    known = learned(known_x, known_y, read_options(options, k=k))
    table = known.with_rows(Grid.of(new_x))
    if not len(table.new):
        raise KnnError("new_x holds only headers. Include the rows below them.")
    return table, known.predictor(table)


def _choosing(known_x: Any, known_y: Any, k_max: Any, options: Any) -> Solver:
    """Options may be shared with KNN_PREDICT, so a k or "tune=none" among them is passed over."""
    settings = read_options(options, k_max=k_max)
    settings = replace(settings, k=None, tune="all" if settings.tune == "all" else "k")
    known = learned(known_x, known_y, settings)
    return known.predictor(known.table).solver


def _with_gaps(block: Block, new: Rows) -> Block:
    """Leave a blank row's answer blank, and mark any other row that has none."""
    for position, line in enumerate(block):
        if line[0] is None and any(shown(cells[position]).strip() for cells in new.cells.values()):
            line[:] = [UNANSWERED] * len(line)
    return block


def _account(run: Run) -> Iterator[str]:
    table = run.table
    yield f"OK: {counted(len(table.known), 'labeled row')}, {counted(len(table.new), 'new row')}."
    if table.known.header_row and table.new.header_row:
        yield "Both ranges have headers, so columns match by name."
    else:
        has = "a header row" if table.known.header_row else "no header row"
        yield f"known_x has {has}, and the columns of new_x match it by position."
    for column in table.columns:
        reading = column.kind if column.used else f"left out ({column.reason})"
        yield f"Column {one_line(column.name)}: {reading}."
    in_force = {"task": table.task, **run.in_force}.items()
    written = (f"{name.replace('_', '-')}={values.written(value)}" for name, value in in_force)
    yield f"Settings: {'; '.join(written)}"
    yield from story.story(run)
    yield from notes(run)
