"""The count of the votes on KNN Distances, with a column for each class."""

import numpy as np

from knn_excel.arrays import Ints
from knn_excel.report import formulas
from knn_excel.report.distances_steps import INPUT, Steps
from knn_excel.report.live_page import LivePage
from knn_excel.report.wording import one_line
from knn_excel.xlsx.refs import letters

ROWS = 5  # with the heading


def write_tally(page: LivePage, steps: Steps) -> str:
    """Write the tally, and return the formula of the winner."""
    page.heading("The vote")
    (classes, rivals), top = _classes(steps), page.row + 1
    names, votes, _, ranks = (
        f"${letters(INPUT)}${row}:${letters(INPUT + rivals - 1)}${row}"
        for row in range(top, top + 4)
    )
    leading = steps.working.leading(classes[:rivals])
    for place, kind in enumerate(classes.tolist()):
        letter, in_class = letters(INPUT + place), _write_class(page, steps, INPUT + place, kind)
        if place < rivals:
            claim = formulas.contender(
                f"{letter}{top + 1}", votes, in_class, steps.at.every("rank")
            )
            rank = steps.measured.nearest_ranks[kind] if leading[place] else ""
            style = page.aligned("muted", align="center")
            page.put(top + 2, INPUT + place, formulas.array(steps.once_ready(claim)), rank, style)
    for caption, name in [
        (one_line(steps.run.target.name, 22), "header"),
        ("Votes", "label"),
        ("Share", "label"),
        ("Leader's nearest rank", "muted"),
    ]:
        page.caption(caption, name, INPUT)
        page.row += 1
    winner = formulas.winner(names, ranks)
    if rivals < len(classes):
        passes = formulas.at_least(f"{letter}{top + 2}", repr(steps.recipe.cutoff))
        winner = f"IF({passes},{letter}{top},{winner})"
    return steps.once_ready(winner)


def _classes(steps: Steps) -> tuple[Ints, int]:
    """Return the classes on the sheet in their order of precedence, and how many compete.

    Under a cutoff the positive class does not compete, and comes last.
    """
    precedence, positive = steps.model.precedence, steps.run.table.positive
    classes = precedence[np.isin(precedence, steps.measured.labels)]
    others = classes[classes != positive]
    if steps.recipe.cutoff is None or not len(others):
        return classes, len(classes)
    return np.append(others, classes[classes == positive]), len(others)


def _write_class(page: LivePage, steps: Steps, column: int, kind: int) -> str:
    """Write a class's label, votes and share. Return the test for its rows."""
    at, working, letter, top = steps.at, steps.working, letters(column), page.row + 1
    header = page.aligned("header", steps.answer_format, "center")
    page.put(top - 1, column, None, steps.labels([kind])[0], header)
    in_class = formulas.same(at.every("label"), f"{letter}${top}")
    lines = [
        (f"SUMPRODUCT(--{in_class},{at.every(steps.votes)})", working.votes[kind], "0.00"),
        (f"{letter}{top + 1}/{at.cells['total']}", working.votes[kind] / working.total, "0.0%"),
    ]
    for row, (formula, value, shape) in enumerate(lines, top):
        style = page.aligned("cell", shape, "center")
        page.put(row, column, steps.once_ready(formula), value, style)
    page.widen(column, 10)
    return in_class
