"""The Data sheet: the labeled rows, each with its distance, rank and vote."""

from knn_excel.report import formulas
from knn_excel.report.formulas import first_of, when
from knn_excel.report.live_page import LivePage, column_of
from knn_excel.report.page import Field
from knn_excel.templates.data_sheet import (
    HOW_TO_PASTE,
    MOST_COLUMNS,
    MOST_ROWS,
    name,
    padded,
    write_room,
)
from knn_excel.templates.solved import Solved
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import Area, letters

_FIRST, _LAST = 5, 5 + MOST_COLUMNS - 1  # the columns of numbers
_NEW_ROW = 5


def distance(row: str, other: str) -> str:
    gaps = f"Compared*({row}-{other})/Spread"
    return f'IF(Metric="Manhattan",{formulas.distance(1, gaps)},{formulas.distance(2, gaps)})'


def write(draft: Draft, solved: Solved) -> None:
    page = LivePage(draft, "Data", ours=False, text_width=130)
    page.title("The labeled rows", HOW_TO_PASTE)
    _write_status(page, solved)
    page.gap()
    page.row += 2
    body = write_room(page, solved.example, _live_fields(solved))
    _write_scales(page, solved, body)
    header = body._replace(top=body.top - 1, bottom=body.top)
    name(page, Distances=column_of(body, 0), Ranks=column_of(body, 1), Votes=column_of(body, 2))
    name(page, Labels=column_of(body, 4), Numbers=column_of(body, _FIRST, MOST_COLUMNS))
    name(page, Names=column_of(body, 3), NameHeader=column_of(header, 3))
    name(page, LabelHeader=column_of(header, 4), Headers=column_of(header, _FIRST, MOST_COLUMNS))
    name(page, BelowRoom=Area(body.bottom, 3, body.bottom + MOST_ROWS, body.right))
    name(page, BesideRoom=Area(body.top, body.right, body.bottom, body.right + MOST_COLUMNS))
    page.mark_voters(body, f"$C{body.top + 1}")
    page.finish()


def _write_status(page: LivePage, solved: Solved) -> None:
    ready = (
        "Distance: each gap to the new row is divided by its column's spread, and the gaps are "
        "combined. Rank 1 is nearest. The k nearest vote."
    )
    formula = f'IF(Problem="",{formulas.text(ready)},Problem)'
    cell = page.live_text(formula, ready, page.style("text"), 0, 10)
    page.mark_problem(cell, f'LEFT({cell},9)<>"Distance:"')


def _live_fields(solved: Solved) -> list[Field]:
    own = f"{letters(_FIRST)}{{row}}:{letters(_LAST)}{{row}}"
    measured = when(f'AND(InputProblem="",COUNT({own})>0)', distance(own, "Point"))
    rank = when("ISNUMBER(A{row})", formulas.rank("Distances", "A{row}"))
    vote = when(
        "COUNT(A{row},LastDistance)=2", formulas.place("A{row}", "LastDistance", "LastPart")
    )
    working = solved.working
    return [
        Field(header, padded(values), shape, formulas=formula, align="center", width=11)
        for header, values, shape, formula in [
            ("Distance", working.measured.distances, "0.000", measured),
            ("Rank", working.measured.ranks, "0", rank),
            ("Vote", working.places, formulas.PLACE_FORMAT, vote),
        ]
    ]


def _write_scales(page: LivePage, solved: Solved, body: Area) -> None:
    """Write the new row and each column's spread above the columns that they belong to."""
    point, spreads = padded(solved.point, MOST_COLUMNS, 0), padded(solved.spreads, MOST_COLUMNS, 1)
    answer, muted = (page.aligned(style) for style in ("answer", "muted"))
    page.sheet.write_string(_NEW_ROW, _FIRST - 1, "New row", answer)
    page.sheet.write_string(_NEW_ROW + 1, _FIRST - 1, "Spread", muted)
    for at in range(MOST_COLUMNS):
        typed, cells = f"INDEX(NewRow,{at + 1})", page.cells(body, _FIRST + at).split("!")[1]
        page.put(_NEW_ROW, _FIRST + at, f"IF(ISNUMBER({typed}),{typed},0)", point[at], answer)
        quartiles = f"QUARTILE({cells},3)-QUARTILE({cells},1)"
        spread = first_of(
            (f'OR(DataProblem<>"",INDEX(Compared,{at + 1})=0,Scaling="none")', "1"),
            ('Scaling="minmax"', f"MAX({cells})-MIN({cells})"),
            (f'AND(Scaling="robust",{quartiles}>0)', quartiles),
            otherwise=f"STDEVP({cells})",
        )
        style = page.aligned("muted", formulas.AMOUNT_FORMAT)
        page.put(_NEW_ROW + 1, _FIRST + at, spread, spreads[at], style)
    both = Area(_NEW_ROW, _FIRST, _NEW_ROW + 2, _LAST + 1)
    name(page, Point=both._replace(bottom=_NEW_ROW + 1), Spread=both._replace(top=_NEW_ROW + 1))
    letter = letters(_FIRST)
    unused = f"COUNTA({letter}${body.top + 1}:{letter}${body.bottom})=0"
    page.hide(both, unused)
