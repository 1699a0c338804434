"""The Predict sheet: what the user types, the answer, the nearest rows and the chart."""

from typing import Any

import numpy as np

from knn_excel.report import formulas, look
from knn_excel.report.charts import dots, new_chart
from knn_excel.report.formulas import array, when
from knn_excel.report.live_page import LivePage, column_of
from knn_excel.report.page import Field
from knn_excel.templates.classic.choices import LISTED, METRICS, MOST_CLASSES, SCALINGS
from knn_excel.templates.classic.workings import Plot
from knn_excel.templates.data_sheet import MOST_COLUMNS, name, padded
from knn_excel.templates.solved import Solved
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import Area, address, letters

_WIDTH = 15
_LEFT = 5  # the columns that the chart leaves free
_READY = 'Problem=""'


class Front:
    def __init__(self, draft: Draft, solved: Solved, question: str) -> None:
        self.solved = solved
        self.page = page = LivePage(
            draft, "Predict", [_WIDTH] * MOST_COLUMNS, ours=False, text_width=150
        )
        settle = "lets them vote" if solved.classifies else "averages them"
        page.title(
            question,
            f"kNN finds the k rows on the Data sheet that are most like a new row, and {settle}. "
            "Change a yellow cell and watch. The data is made up.",
        )
        self._write_new_row()
        self._chart_row = page.row + 1
        self._write_choices()
        self._write_answer()
        self._write_nearest()

    def _write_new_row(self) -> None:
        page, solved = self.page, self.solved
        page.heading("1  Type a new row")
        typed = padded(solved.point, MOST_COLUMNS)
        body = page.table([Field("", [cell], style="input", align="center") for cell in typed])
        for at, header in enumerate(padded(solved.names, MOST_COLUMNS, "")):
            page.live_header(body, at, f"INDEX(ColumnNames,{at + 1})", header, "center")
        page.hide(body._replace(top=body.top - 1), f'A${body.top}=""')
        name(page, NewRow=body)

    def _write_choices(self) -> None:
        page, solved = self.page, self.solved
        page.heading("2  Choose how to compare")
        best = '"How many neighbors. Best on k-Accuracy: "&BestK&"."'
        shown = f"How many neighbors. Best on k-Accuracy: {solved.curve.best_k}."
        self._input("k", "ChosenK", solved.k, {"validate": "integer", "criteria": ">=", "value": 1})
        page.live_text(when('BestK<>""', best), shown, page.style("note", indent=1), 2, _LEFT - 2)
        for label, word, choices, hint in [
            ("Distance", "Metric", METRICS, "A straight line, or the gaps added up."),
            ("Scaling", "Scaling", SCALINGS, "Keeps big numbers from drowning small ones."),
        ]:
            self._input(label, word, choices[0], {"validate": "list", "source": list(choices)})
            page.live_text(None, hint, page.style("note", indent=1), 2, _LEFT - 2)

    def _input(
        self, label: str, word: str, value: Any, rule: dict[str, Any], left: int = 0
    ) -> None:
        page, cell = self.page, Area(self.page.row, left + 1, self.page.row + 1, left + 2)
        page.put(page.row, left, None, label, page.aligned("label", align="left"))
        page.put(page.row, cell.left, None, value, page.aligned("input", align="center"))
        page.sheet.data_validation(str(cell), rule)
        name(page, **{word: cell})

    def _write_answer(self) -> None:
        page, solved = self.page, self.solved
        page.heading("3  Read the answer")
        answer, target = solved.run.answers.predicted[0], solved.example.headers[-1]
        if solved.classifies:
            formula, shape = formulas.winner("Classes", "Contenders"), ""
            votes = round(float(solved.working.votes.max()), 2)
            why = (
                'ROUND(MAX(ClassVotes),2)&" of the "&ChosenK&" votes."'
                '&IF(COUNT(Contenders)>1," A tie, settled by the nearest row.","")'
            )
            shown = f"{votes:g} of the {solved.k} votes."
        else:
            formula, shape = "SUMPRODUCT(Votes,Labels)/ChosenK", formulas.AMOUNT_FORMAT
            why = '"The average of the "&ChosenK&" nearest rows."'
            shown = f"The average of the {solved.k} nearest rows."
        style = page.aligned("answer", align="left", text_wrap=True)
        page.put(page.row, 0, 'LabelHeader&""', target, style)
        style = page.aligned("answer", shape, "center", font_size=18, shrink=True)
        page.put(page.row, 1, when(_READY, formula), answer, style)
        name(page, Answer=Area(page.row, 1, page.row + 1, 2))
        style = page.aligned("answer", align="left", bold=False, text_wrap=True)
        cell = page.live_text(f"IF({_READY},{why},Problem)", shown, style, 2, _LEFT - 2, pixels=44)
        page.mark_problem(cell._replace(left=0), f'$B${cell.bottom}=""')
        name(page, Message=cell)

    def _write_nearest(self) -> None:
        page, solved, working = self.page, self.solved, self.solved.working
        page.heading(f"The {LISTED} nearest rows")
        rows = solved.nearest[:LISTED]
        ids, labels = ([solved.example.known[row][at] for row in rows] for at in (0, -1))
        row = "INDEX(NearestRows,{line})"
        columns = [
            ("Rank", working.measured.ranks[rows], "0", f"INDEX(Ranks,{row})"),
            ("", ids, "", f'INDEX(Names,{row})&""'),
            ("Distance", working.measured.distances[rows], "0.000", f"INDEX(Distances,{row})"),
            ("", labels, "", f"INDEX(Labels,{row})"),
            ("Vote", working.places[rows], formulas.PLACE_FORMAT, f"INDEX(Votes,{row})"),
        ]
        body = page.table(
            [
                _centered(header, values, shape, when(f'{row}<>""', formula))
                for header, values, shape, formula in columns
            ]
        )
        page.live_header(body, 1, 'NameHeader&""', solved.example.headers[0], "center")
        page.live_header(body, 3, 'LabelHeader&""', solved.example.headers[-1], "center")
        page.mark_voters(body, f"$E{body.top + 1}")
        page.text(
            "Rows tied for the last place share it.",
            "note",
            span=_LEFT,
        )

    def add_chart(self, plot: Plot) -> None:
        """Finish the sheet, once the Workings sheet has the chart's points."""
        page, bottom = self.page, self.page.row
        page.row = self._chart_row
        page.chart(self._chart(plot), 520, 400, _LEFT, offset=24)
        page.row -= 3  # the rows beside the chart are taller than most
        rule = {"validate": "integer", "criteria": "between", "minimum": 1, "maximum": MOST_COLUMNS}
        self._input("Across: column", "ChartAcross", 1, rule, _LEFT + 1)
        self._input("Up: column", "ChartUp", 2, rule, _LEFT + 3)
        page.row += 1
        note = "Every column counts, shown or not."
        more = f'"{note}"&IF(MAX(Groups)>2," Grey: other labels.","")'
        formula = more if self.solved.classifies else None
        page.live_text(formula, note, page.style("note"), _LEFT + 1, 4)
        if self.solved.classifies:
            page.gap(20)
            self._write_tally()
        page.row = max(page.row, bottom)
        page.finish()
        page.sheet.set_h_pagebreaks([])
        page.sheet.fit_to_pages(1, 1)

    def _chart(self, plot: Plot) -> Any:
        chart = new_chart(
            self.page.draft, "scatter", "", *({"name_formula": cell} for cell in plot.titles)
        )
        first, second, others, voters, new = plot.series
        mark = new, "new row", dots(look.GREEN, 15, "diamond")
        # LibreOffice draws the first series on top, and Excel the last.
        series = [
            mark,
            (first, plot.legend[0], dots(look.BLUE, 7)),
            (second, plot.legend[1], dots(look.ORANGE, 7)),
            (others, "in between", dots(look.GREY, 7)),
            (voters, "neighbors", dots(look.INK, 11, hollow=True)),
            mark,
        ]
        for (across, up), title, marks in series:
            chart.add_series({"name": title, "categories": across, "values": up, **marks})
        chart.legend["delete_series"] = [0, 3] if self.solved.classifies else [0]
        return chart

    def _write_tally(self) -> None:
        page, working = self.page, self.solved.working
        classes = np.array(self.solved.precedence)
        label, own = (letters(_LEFT + at) + "{row}" for at in (1, 2))
        listed, in_class = f'AND({_READY},{label}<>"")', f"LOWER(TRIM(Labels))=LOWER({label})"
        names = 'IFERROR(INDEX(FoundLabels,MATCH({line},FoundOrder,0)),"")'
        claim = formulas.contender(own, "ClassVotes", in_class, "Ranks")
        votes = working.votes[classes]
        ranks = np.where(working.leading(classes), working.measured.nearest_ranks[classes], np.nan)
        columns = [
            ("Label", self.solved.classes, "", names),
            ("Votes", votes, "0.00", when(listed, f"SUMPRODUCT(--({in_class}),Votes)")),
            ("Share", votes / working.total, "0%", when(listed, f"{own}/ChosenK")),
            ("Leader's rank", ranks, "0", array(when(listed, claim))),
        ]
        fields = [
            _centered(header, padded(values, MOST_CLASSES), shape, formula)
            for header, values, shape, formula in columns
        ]
        body = page.table(fields, _LEFT + 1)
        name(page, Classes=column_of(body, 0), ClassVotes=column_of(body, 1))
        name(page, Contenders=column_of(body, 3))
        page.hide(body, f'${address(body.top, body.left)}=""')


def _centered(header: str, values: Any, shape: str, formula: str) -> Field:
    return Field(header, values, shape, formulas=formula, align="center", width=_WIDTH)
