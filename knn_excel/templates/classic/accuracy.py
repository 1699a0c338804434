"""The k-Accuracy sheet, and the Leave one out sheet that it adds up."""

from typing import Any

import numpy as np

from knn_excel.model.lesson import Working
from knn_excel.report import formulas, look
from knn_excel.report.charts import dots, line, new_chart
from knn_excel.report.formulas import array, when
from knn_excel.report.live_page import LivePage, column_of
from knn_excel.report.page import Field
from knn_excel.templates.classic.choices import MOST_CLASSES, MOST_HELD_OUT
from knn_excel.templates.classic.labeled import distance
from knn_excel.templates.data_sheet import name, padded
from knn_excel.templates.solved import MOST_K, Solved
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import Area, letters

_KS = range(1, MOST_K + 1)
_GUESSES = 3  # the column of the first prediction on Leave one out


class Accuracy:
    def __init__(self, draft: Draft, solved: Solved) -> None:
        self.solved, self.curve = solved, solved.curve
        self.page = page = LivePage(draft, "k-Accuracy", [8, 12, 14], ours=False)
        better = (
            "Higher is better."
            if solved.classifies
            else "RMSE is the typical miss: lower is better."
        )
        page.title(
            "Which k?",
            "Each labeled row is left out in turn and predicted from the others. A small k follows "
            f"every odd row, and a large k blurs real differences. The root of the number of "
            f"rows, √n, is a common first guess. {better}",
        )
        scope = (
            'IF(HeldOutCount<RowCount,"To stay quick, this sheet uses "&HeldOutCount&" of the "'
            '&RowCount&" rows, spread evenly.","All "&RowCount&" rows take part.")'
        )
        shown = f"All {solved.rows} rows take part."
        page.live_text(f'IF(DataProblem="",{scope},DataProblem)', shown, page.style("text"), 0, 9)
        page.gap()
        self._top = page.row
        self._write_scores()

    def _write_scores(self) -> None:
        page, curve, classifies = self.page, self.curve, self.solved.classifies
        guesses = "INDEX(Guesses,0,A{row})"
        score = f"AVERAGE(IF(ISNUMBER({guesses}),--({guesses}=Truths)))"
        if not classifies:
            score = f"SQRT(AVERAGE(IF(ISNUMBER({guesses}),({guesses}-Truths)^2)))"
        scores = array(when("A{row}<HeldOutCount", score))
        marks = 'IF(A{row}=BestK,IF(A{row}=RootK,"best, √n","best"),IF(A{row}=RootK,"√n",""))'
        body = page.table(
            [
                Field("k", list(_KS), align="center"),
                Field(self.measure, curve.held_out, self.score_format, formulas=scores),
                Field("Note", self.solved.marks, formulas=marks),
            ]
        )
        page.highlight(body, f'LEFT($C{body.top + 1},4)="best"')
        name(page, EachK=column_of(body, 0), Scores=column_of(body, 1))

    @property
    def measure(self) -> str:
        return "Accuracy" if self.solved.classifies else "RMSE"

    @property
    def score_format(self) -> str:
        return "0.0%" if self.solved.classifies else formulas.AMOUNT_FORMAT

    def add_trials(self) -> None:
        """Add the Leave one out sheet, and finish this one with a chart of its points."""
        page, trials = self.page, LivePage(self.page.draft, "Leave one out", ours=False)
        trials.title("Leave one out", "The steps behind k-Accuracy. Nothing here needs changing.")
        _Trials(trials, self.solved).write()
        curve, marked = self._write_points(trials)
        trials.finish()
        across = {"name": "k", "min": 0, "max": MOST_K, "major_unit": 5}
        up = {"name": self.measure, "num_format": "0%" if self.solved.classifies else "General"}
        chart = new_chart(page.draft, "scatter", "", across, up)
        for title, area, marks in [
            (self.measure, curve, line(look.BLUE)),
            ("best k", marked._replace(bottom=marked.top + 1), dots(look.ORANGE, 11)),
            ("√n", marked._replace(top=marked.top + 1), dots(look.GREEN, 8, "diamond")),
        ]:  # fmt: skip
            cells = {"categories": trials.cells(area, 1), "values": trials.cells(area, 2)}
            chart.add_series({"name": title, **cells, **marks})
        bottom, page.row = page.row, self._top
        page.chart(chart, 520, 360, 3, offset=20)
        page.row = bottom
        page.finish()

    def _write_points(self, page: LivePage) -> tuple[Area, Area]:
        """The curve's last point repeats where rows are too few for a k."""
        solved, curve = self.solved, self.curve
        page.heading("The chart's points")
        best = f"{'MAX' if solved.classifies else 'MIN'}(Scores)"
        even = "(COUNT(FoundOrder)=2)*(MOD(EachK,2)=0)*100+" * solved.classifies
        near = f"{even}ABS(EachK-SQRT(HeldOutCount))"
        order = f"IF(ISNUMBER(Scores),IF(ABS(Scores-{best})<={best}*1E-12,{near}))"
        ks = [
            *(f"MAX(1,MIN({k},HeldOutCount-1))" for k in _KS),
            array(when("HeldOutCount>1", f"MATCH(MIN({order}),{order},0)")),
            when("HeldOutCount>1", "ROUND(SQRT(HeldOutCount),0)"),
        ]
        shown = [*_KS, curve.best_k, curve.sqrt_k]
        scores = curve.held_out[np.array(shown) - 1]
        body = page.table(
            [
                Field("Point", [*_KS, "Best", "√n"], align="right"),
                Field("k", shown, formulas=ks),
                Field("Score", scores, formulas="IF(HeldOutCount>1,INDEX(Scores,B{row}),0)"),
            ]
        )
        last = body.top + MOST_K
        name(page, BestK=Area(last, 1, last + 1, 2), RootK=Area(last + 1, 1, last + 2, 2))
        return body._replace(bottom=last), body._replace(top=last)


class _Trials:
    """A line for each row that is left out. From the right: distances, places, predictions."""

    def __init__(self, page: LivePage, solved: Solved) -> None:
        self.page, self.solved = page, solved
        self.workings = [[Working(row, k) for k in _KS] for row in solved.held_out]
        self.lasts, self.parts = _GUESSES + MOST_K, _GUESSES + 2 * MOST_K
        self.claims = _GUESSES + 3 * MOST_K
        self.matrix = self.claims + MOST_CLASSES * solved.classifies
        self.distances = _own_cells(self.matrix, MOST_HELD_OUT)
        self.truths = solved.groups if solved.classifies else solved.labels

    def write(self) -> None:
        page, classifies = self.page, self.solved.classifies
        self._write_others()
        for column, words in [
            (_GUESSES, "The prediction" + ", as a group" * classifies + ", at k ="),
            (self.lasts, "The last neighbor's distance, at k ="),
            (self.parts, "Each row's part of that place, at k ="),
            *[(self.claims, "A handicap that only settles ties, for group")] * classifies,
            (self.matrix, "The distance to line"),
        ]:
            page.put(page.row, column, None, words, page.style("label"))
        page.row += 1
        body = page.table([*self._rows(), *self._per_k(), *self._claims(), *self._distances()])
        name(page, Truths=column_of(body, 2), Guesses=column_of(body, _GUESSES, MOST_K))

    def _write_others(self) -> None:
        """Repeat each line's row and label above the column of distances to it."""
        page, top = self.page, self.page.row + 5
        for letter, values in [("B", range(1, self.solved.rows + 1)), ("C", self.truths)]:
            for at, value in enumerate(padded(values, MOST_HELD_OUT, "")):
                page.put(
                    page.row, self.matrix + at, f"{letter}{top + at}", value, page.aligned("muted")
                )
            page.row += 1
        name(
            page, OtherTruths=Area(page.row - 1, self.matrix, page.row, self.matrix + MOST_HELD_OUT)
        )

    def _rows(self) -> list[Field]:
        # One row from each stretch of the table, at a place that shifts in case labels alternate.
        start, end = (f"INT({line}*RowCount/HeldOutCount)" for line in ("(A{row}-1)", "A{row}"))
        row = f'SMALL(IF(Keys<>"",Lines),{start}+1+MOD(A{{row}},{end}-{start}))'
        lines, rows = range(1, MOST_HELD_OUT + 1), array(when("A{row}<=HeldOutCount", row))
        truth = f"INDEX({'Groups' if self.solved.classifies else 'Labels'},B{{row}})"
        return [
            Field("Line", list(lines)),
            _field("Row", lines[: self.solved.rows], rows),
            _field(
                "Group" if self.solved.classifies else "Label",
                self.truths,
                when('B{row}<>""', truth),
            ),
        ]

    def _per_k(self) -> list[Field]:
        guesses, lasts, parts = [], [], []
        for k in _KS:
            workings = [row[k - 1] for row in self.workings]
            last, part = (f"{letters(start + k - 1)}{{row}}" for start in (self.lasts, self.parts))
            smallest = when(f'AND(B{{row}}<>"",{k}<HeldOutCount)', f"SMALL({self.distances},{k})")
            lasts.append(_field(k, [one.last for one in workings], smallest, "0.000"))
            share = when(f'{last}<>""', formulas.last_part(self.distances, k, last))
            parts.append(
                _field(k, [one.last_part for one in workings], share, formulas.PLACE_FORMAT)
            )
            guess = array(
                when(f'{last}<>""', self._guess(k, formulas.place(self.distances, last, part)))
            )
            values = [one.prediction for one in workings]
            if self.solved.classifies:
                values = [self.solved.precedence.index(int(value)) + 1 for value in values]
            guesses.append(_field(k, values, guess))
        return [*guesses, *lasts, *parts]

    def _guess(self, k: int, places: str) -> str:
        if not self.solved.classifies:
            return f"SUM({places}*IF(ISNUMBER(OtherTruths),OtherTruths,0))/{k}"
        groups = "{" + ",".join(map(str, range(1, MOST_CLASSES + 1))) + "}"
        claims = f"MMULT({places},--(Truths={groups}))-{_own_cells(self.claims, MOST_CLASSES)}"
        return f"MATCH(MAX({claims}),{claims},0)"

    def _claims(self) -> list[Field]:
        """The rank of a group's nearest row, then the group's own place, both far below a vote."""
        fields = []
        for group in range(1, MOST_CLASSES * self.solved.classifies + 1):
            nearest = formulas.least_where(f"OtherTruths={group}", self.distances)
            formula = f"({formulas.rank(self.distances, nearest)}+{group}/100)/1E5"
            kinds = self.solved.precedence[group - 1 : group]
            ranks = [max([1, *row.nearest_ranks[kinds]]) for row in self.solved.held_out]
            values = [(rank + group / 100) / 1e5 for rank in ranks]
            formula = array(when('B{row}<>""', formula))
            fields.append(_field(group, values, formula, "0.0000000", width=11))
        return fields

    def _distances(self) -> list[Field]:
        fields, own = [], "INDEX(Numbers,$B{row},0)"
        for at in range(MOST_HELD_OUT):
            other = f"{letters(self.matrix + at)}${self.page.row - 2}"
            measured = distance(own, f"INDEX(Numbers,{other},0)")
            formula = f'IF(OR($B{{row}}="",{other}="",$B{{row}}={other}),"",{measured})'
            values = [row.distances[at] for row in self.solved.held_out if at < self.solved.rows]
            fields.append(_field(at + 1, values, formula, "0.000"))
        return fields


def _own_cells(column: int, count: int) -> str:
    return f"${letters(column)}{{row}}:${letters(column + count - 1)}{{row}}"


def _field(header: object, values: Any, formula: Any, shape: str = "", width: float = 9) -> Field:
    cells = padded(values, MOST_HELD_OUT)
    return Field(str(header), cells, shape, formulas=formula, align="right", width=width)
