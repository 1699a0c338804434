"""The functions template: each worksheet function beside the result that it must give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from knn_excel.api import cells, similar_cells
from knn_excel.report import formulas, look
from knn_excel.report.live_page import LivePage
from knn_excel.report.page import Field
from knn_excel.templates.examples import bag_shop
from knn_excel.templates.spilling import Block, SpillingDraft, write_block
from knn_excel.xlsx.refs import Area, area_of

_EXAMPLE = bag_shop(rows=12)
_ROWS = [_EXAMPLE.headers, *_EXAMPLE.known, *((*row, None) for row in _EXAMPLE.new[:3])]
_HEADER = 3  # the row of the Data sheet, counted from 0
_KNOWN_X, _KNOWN_Y = "Data!B5:C16", "Data!D5:D16"
_NEW_ROW, _NEW_ROWS = "Data!B17:C17", "Data!B17:C19"
_WIDEST = 6  # of the results
_UNCHECKED = "Not checked yet"  # a stored "agrees" would pass for proof in a preview


@dataclass(frozen=True)
class Use:
    name: str
    purpose: str
    compute: Callable[..., Block]
    arguments: tuple[str | int, ...]

    @property
    def formula(self) -> str:
        return f"{self.name}({', '.join(map(_spelled, self.arguments))})"

    def result(self) -> Block:
        return self.compute(
            *(_grid(str(item)) if _is_range(item) else item for item in self.arguments)
        )


def _is_range(argument: str | int) -> bool:
    return str(argument).startswith("Data!")


def _spelled(argument: str | int) -> str:
    return str(argument) if isinstance(argument, int) or _is_range(argument) else f'"{argument}"'


def _grid(reference: str) -> list[list[Any]]:
    area = area_of(reference.removeprefix("Data!"))
    assert area is not None
    rows = _ROWS[area.top - _HEADER : area.bottom - _HEADER]
    return [list(row[area.left : area.right]) for row in rows]


_ONE, _SEVERAL = (_NEW_ROW, _KNOWN_X, _KNOWN_Y, 3), (_NEW_ROWS, _KNOWN_X, _KNOWN_Y, 3)
USES = (
    Use("KNN_PREDICT", "a prediction for each new row", cells.predictions, _SEVERAL),
    Use("KNN_PROBA", "each label's share of the vote", cells.shares, (*_SEVERAL, "vote=inverse")),
    Use("KNN_NEIGHBORS", "the rows behind a prediction", cells.neighbors, _ONE),
    Use("KNN_DISTANCE", "each labeled row's distance and rank", cells.distances, _ONE),
    Use("KNN_ACCURACY", "the score at each k", cells.k_table, (_KNOWN_X, _KNOWN_Y, 5)),
    Use("KNN_BEST_K", "the k with the best score", cells.best_k, (_KNOWN_X, _KNOWN_Y, 5)),
    Use("KNN_SIMILAR", "the rows most like one", similar_cells.similar, ("Data!A4:C16", "C001", 3)),
)
_WITH_HEADERS = _NEW_ROW, "Data!B4:C16", "Data!D4:D16", 3
CHECK = Use(
    "KNN_CHECK", "how the ranges were read, or why a call fails", cells.check, _WITH_HEADERS
)


def build() -> bytes:
    draft = SpillingDraft()
    page = LivePage(
        draft, "Check", [*[12] * _WIDEST, 3, *[12] * _WIDEST], ours=False, text_width=140
    )
    page.title(
        "Does the add-in work?",
        "For Excel on Windows, after knn-excel addin install. Each function's result stands on the "
        "left, and what it must be on the right. Press Ctrl+Alt+F9 to run them all again.",
    )
    top, page.row = page.row, page.row + 1
    verdicts = [_write_use(page, use) for use in USES] + [_write_check(page)]
    bottom, page.row = page.row, top
    agreeing = "+".join(f'({cell}="Agrees")' for cell in verdicts)
    count, advice = len(verdicts), "In a terminal, knn-excel addin check says what to mend."
    yes, no = (
        f'"Yes: all {count} functions agree."',
        f'"No: "&({agreeing})&" of {count} agree. {advice}"',
    )
    formula = f"IF({agreeing}={count},{yes},{no})"
    shown = f"{_UNCHECKED}: open this file in Excel and enable editing."
    cell = page.live_text(formula, shown, page.style("lead"), 0, 2 * _WIDEST + 1, pixels=40)
    page.mark_problem(cell, f'LEFT({cell},3)<>"Yes"')
    page.row = bottom
    page.finish()
    _write_data(draft)
    return draft.as_bytes()


def _write_use(page: LivePage, use: Use) -> Area:
    """Write a function's section, and return the cell that says whether it agrees."""
    block = use.result()
    _write_heading(page, use)
    shapes = [
        "0.000" * any(isinstance(cell, float) for cell in line) for line in zip(*block, strict=True)
    ]
    live, muted = (
        [page.aligned(name, shape, "center") for shape in shapes] for name in ("answer", "muted")
    )
    result = write_block(page, 0, block, live, use.formula)
    wanted = write_block(page, _WIDEST + 1, block, muted)
    agrees = (
        f"AND(IF(ISNUMBER({wanted}),ABS({result}-{wanted})<{formulas.SLACK},{result}={wanted}))"
    )
    page.row = result.bottom
    return _write_verdict(page, result, agrees)


def _write_check(page: LivePage) -> Area:
    """Its sentences need the page's whole width, and may be reworded, so only "OK" is compared."""
    _write_heading(page, CHECK)
    style = page.style("text", text_wrap=False)
    result = write_block(page, 0, CHECK.result(), [style], CHECK.formula)
    page.put(page.row, _WIDEST + 1, None, "OK: …", page.aligned("muted", align="center"))
    page.row = result.bottom
    return _write_verdict(page, result, f'LEFT(A{result.top + 1},2)="OK"')


def _write_heading(page: LivePage, use: Use) -> None:
    page.heading(f"{use.name}: {use.purpose}")
    page.text(f"={use.formula}", "code", span=2 * _WIDEST)
    page.caption("Result", "label", 1, "center")
    page.put(page.row, _WIDEST + 1, None, "Expected", page.aligned("label", align="center"))
    page.row += 1


def _write_verdict(page: LivePage, result: Area, agrees: str) -> Area:
    cell = Area(result.top - 2, 2 * _WIDEST, result.top - 1, 2 * _WIDEST + 1)
    formula = formulas.array(f'IF(IFERROR({agrees},FALSE),"Agrees","Differs")')
    style = page.aligned("label", align="center", font_color=look.GREEN, shrink=True)
    page.put(cell.top, cell.left, formula, _UNCHECKED, style)
    page.mark_problem(cell, f'{cell}<>"Agrees"')
    return cell


def _write_data(draft: SpillingDraft) -> None:
    page = LivePage(draft, "Data", ours=False, text_width=70)
    page.title(
        "Made-up customers", "The expected results are for these rows, so leave them as they are."
    )
    page.table([Field(str(header), values) for header, *values in zip(*_ROWS, strict=True)])
    page.heading("Try your own rows")
    page.text("Paste them on a new sheet, and point any of the formulas at them.")
    page.finish()
