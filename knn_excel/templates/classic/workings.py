"""The Workings sheet: the checks, the labels that occur, and the chart's points."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from knn_excel.arrays import Bools
from knn_excel.report import formulas
from knn_excel.report.formulas import array, when
from knn_excel.report.live_page import LivePage, column_of, row_of
from knn_excel.report.page import Field
from knn_excel.templates.classic.checks import Step, checks
from knn_excel.templates.classic.choices import LISTED, MOST_CLASSES, MOST_HELD_OUT
from knn_excel.templates.data_sheet import MOST_COLUMNS, MOST_ROWS, name, padded
from knn_excel.templates.solved import Solved
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import letters

_AXES = ("Across", "Up")


@dataclass(frozen=True)
class Plot:
    """The cells that the chart draws. A pair is across and up."""

    series: list[tuple[str, str]]  # groups 1 and 2, the other groups, the voters and the new row
    titles: tuple[str, str]
    legend: tuple[str, str]  # for groups 1 and 2


def write(draft: Draft, solved: Solved) -> Plot:
    page = LivePage(draft, "Workings", widths=[16] * 11, ours=False)
    page.title("Workings", "The steps behind the other sheets. Nothing here needs changing.")
    cells = _write_steps(page, [*checks(solved.classifies), *_figures(solved), *_charted(solved)])
    _write_columns(page, solved)
    if solved.classifies:
        _write_labels(page, solved)
    _write_nearest(page, solved)
    series = [*_write_points(page, solved), (cells["NewAcross"], cells["NewUp"])]
    page.finish()
    titles, legend = (cells["TitleAcross"], cells["TitleUp"]), (cells["Blue"], cells["Orange"])
    return Plot(series, titles, legend)


def _figures(solved: Solved) -> list[Step]:
    working, ready = solved.working, 'Problem=""'
    last = when(ready, "SMALL(Distances,ChosenK)")
    part = when(ready, formulas.last_part("Distances", "ChosenK", "LastDistance"))
    held_out = f'IF(DataProblem="",MIN(RowCount,{MOST_HELD_OUT}),0)'
    return [
        ("RowCount", "Labeled rows", "COUNTA(Labels)", solved.rows),
        ("HeldOutCount", "Rows on k-Accuracy", held_out, solved.rows),
        ("LastDistance", "The last neighbor's distance", last, working.last),
        ("LastPart", "Each row's part of that place", part, working.last_part),
    ]


def _charted(solved: Solved) -> list[Step]:
    steps: list[Step] = []
    for at, axis in enumerate(_AXES):
        bad = formulas.is_not_count(f"Chart{axis}", MOST_COLUMNS)
        steps += [
            (f"Column{axis}", "Chart: the column", f"IF({bad},{at + 1},Chart{axis})", at + 1),
            (f"New{axis}", "Chart: the new row", f"INDEX(Point,Column{axis})", solved.point[at]),
            (
                f"Title{axis}",
                "Chart: a title",
                f"INDEX(ColumnNames,Column{axis})",
                solved.names[at],
            ),
        ]
    for at, (color, third) in enumerate([("Blue", "lowest third"), ("Orange", "highest third")]):
        if solved.classifies:
            steps.append(
                (color, "Chart: the legend", f'INDEX(Classes,{at + 1})&""', solved.classes[at])
            )
        else:
            cut = when('DataProblem=""', f"PERCENTILE(Labels,{at + 1}/3)")
            steps.append((f"{color}Edge", f"Chart: edge of the {third}", cut, solved.thirds[at]))
            legend = f'LabelHeader&": {third}"', f"{solved.example.headers[-1]}: {third}"
            steps.append((color, "Chart: the legend", *legend))
    return steps


def _write_steps(page: LivePage, steps: Sequence[Step]) -> dict[str, str]:
    """Name each step's cell, and return the references."""
    names, meanings, results, values = map(list, zip(*steps, strict=True))
    body = page.table(
        [
            Field("Name", names, style="label"),
            Field("Meaning", meanings, style="muted", span=2),
            Field("Value", values, formulas=results, align="left", width=16),
        ]
    )
    cells = {word: column_of(row_of(body, at), 3) for at, word in enumerate(names)}
    name(page, **cells)
    return {word: page.reference(cell) for word, cell in cells.items()}


def _write_columns(page: LivePage, solved: Solved) -> None:
    page.heading("The columns of numbers")
    fields = [Field("Column", ["Number", "In use", "Varies", "Name"], style="label")]
    for at, header in enumerate(padded(solved.names, MOST_COLUMNS, ""), 1):
        cells, title = f"INDEX(Numbers,0,{at})", f"INDEX(Headers,{at})"
        results = [
            None,
            f"IF(COUNTA({cells})>0,1,0)",
            f"IFERROR(IF(MAX({cells})>MIN({cells}),1,0),0)",
            when(f"INDEX(Used,{at})=1", f'IF({title}="","Column {at}",{title}&"")'),
        ]
        used = int(bool(header))
        fields.append(Field("", [at, used, used, header], formulas=results, align="right"))
    body = column_of(page.table(fields), 1, MOST_COLUMNS)
    rows = ["ColumnNumbers", "Used", "Compared", "ColumnNames"]
    name(page, **{word: row_of(body, at) for at, word in enumerate(rows)})


def _write_labels(page: LivePage, solved: Solved) -> None:
    page.heading("The labels as they first occur, and their group: the commonest is 1")
    top, counts = page.row + 2, Counter(solved.labels)
    firsts = []
    for own in range(top, top + MOST_CLASSES):
        unseen = "".join(f"*(Keys<>C{row})" for row in range(top, own))
        firsts.append(array(f'IFERROR(MATCH(1,1*(Keys<>""){unseen},0),"")'))
    found, label = 'A{row}<>""', "INDEX(Labels,A{row})"
    ahead = "(FoundCounts>D{row})+(FoundCounts=D{row})*(FoundLabels<B{row})"
    rows = [solved.labels.index(label) for label in counts]
    columns: list[tuple[str, Any, Any]] = [
        ("First row", [row + 1 for row in rows], firsts),
        ("Label", counts, when(found, f"IF(ISTEXT({label}),TRIM({label}),{label})")),
        ("Key", counts, when(found, "INDEX(Keys,A{row})")),
        (
            "Rows",
            padded(counts.values(), MOST_CLASSES, 0),
            f"IF({found},SUMPRODUCT(--(Keys=C{{row}})),0)",
        ),
        ("Group", [solved.groups[row] for row in rows], when(found, f"1+SUMPRODUCT({ahead})")),
    ]
    body = page.table(
        [
            Field(header, padded(values, MOST_CLASSES), formulas=formula, align="right")
            for header, values, formula in columns
        ]
    )
    words = ["FoundLabels", "FoundKeys", "FoundCounts", "FoundOrder"]
    name(page, **{word: column_of(body, at) for at, word in enumerate(words, 1)})


def _write_nearest(page: LivePage, solved: Solved) -> None:
    page.heading("The nearest rows")
    by_rank = "IF(ISNUMBER(Ranks),Ranks*10000+ROW(Ranks)-ROW(NameHeader))"
    formula = array(f'IFERROR(MOD(SMALL({by_rank},{{line}}),10000),"")')
    rows = [row + 1 for row in solved.nearest[:LISTED]]
    name(page, NearestRows=page.table([Field("Row", rows, formulas=formula)]))


def _write_points(page: LivePage, solved: Solved) -> list[tuple[str, str]]:
    page.heading("Each labeled row, and the chart's points")
    page.text("Where a row is not in a series, the series repeats one of its own points.", "note")
    label = "INDEX(Labels,A{row})"
    group = "SUMPRODUCT(--(FoundKeys=B{row}),FoundOrder)"
    if not solved.classifies:
        group = f"IF({label}<=BlueEdge,1,IF({label}>=OrangeEdge,2,3))"
    keys, groups = padded([str(label) for label in solved.labels]), padded(solved.groups, filler=0)
    fields = [
        Field("Row", list(range(1, MOST_ROWS + 1))),
        Field("Key", keys, formulas=f'IFERROR(LOWER(TRIM({label})),"")'),
        Field("Group", groups, formulas=f'IF(OR(B{{row}}="",DataProblem<>""),0,{group})'),
    ]
    page.caption("Point to repeat", "muted", len(fields), "right")
    for series, at in product(_series(solved), range(len(_AXES))):
        fields.append(_coordinates(page, solved, series, at, len(fields)))
    page.row += 1
    body = page.table(fields)
    name(page, Lines=column_of(body, 0), Keys=column_of(body, 1), Groups=column_of(body, 2))
    return [(page.cells(body, at), page.cells(body, at + 1)) for at in range(3, len(fields), 2)]


class _Series(NamedTuple):
    title: str
    includes: str  # a formula that says whether a row is in it
    first: str  # a formula that finds its first row
    members: Bools  # for each of the example's rows


def _series(solved: Solved) -> list[_Series]:
    groups, voting = np.array(solved.groups), "IF(C{row}>0,N(INDEX(Votes,A{row}))>0,FALSE)"
    return [
        _Series("Blue", "C{row}=1", "MATCH(1,Groups,0)", groups == 1),
        _Series("Orange", "C{row}=2", "MATCH(2,Groups,0)", groups == 2),
        _Series("Grey", "C{row}>2", "MATCH(3,Groups,0)", groups > 2),
        _Series("Ringed", voting, "MATCH(MAX(Votes),Votes,0)", solved.working.places > 0),
    ]


def _coordinates(page: LivePage, solved: Solved, series: _Series, at: int, column: int) -> Field:
    """Write the point that a series repeats along one axis, and return its column."""
    axis, numbers = _AXES[at], np.array([row[1 + at] for row in solved.example.known])
    spare = numbers[series.members][0] if series.members.any() else solved.point[at]
    first = f"IFERROR(N(INDEX(Numbers,{series.first},Column{axis})),New{axis})"
    page.put(page.row, column, first, spare, page.aligned("muted"))
    own = f"N(INDEX(Numbers,A{{row}},Column{axis}))"
    formula = f"IF({series.includes},{own},{letters(column)}${page.row + 1})"
    values = padded(np.where(series.members, numbers, spare), filler=spare)
    return Field(f"{series.title}: {axis.lower()}", values, formulas=formula)
