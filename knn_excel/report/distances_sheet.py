"""KNN Distances: one prediction at a time, worked out again in live formulas."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knn_excel.arrays import Ints
from knn_excel.model.lesson import Lesson, Working
from knn_excel.report import distances_words as words
from knn_excel.report import formulas
from knn_excel.report.answers import ids_of
from knn_excel.report.distances_columns import Gatherer, Given, format_of, shown_values
from knn_excel.report.distances_steps import Layout, Steps
from knn_excel.report.distances_values import write_values
from knn_excel.report.formulas import array, when
from knn_excel.report.live_page import LivePage
from knn_excel.report.page import Field
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import letters

NAME = "KNN Distances"

# Each rank compares its row with all others, so these keep Excel quick.
MOST_ROWS, MOST_ROWS_OF_A_BIG_TABLE = 2000, 1000
MOST_CELLS, MOST_AXES, MOST_CLASSES = 30_000, 150, 100

_INPUT = 2  # the column of the picker, of k and of the answer
_PICK_ROW, _TALLY_ROWS, _TEXT_ROWS = 3, 5, 5


def write_distances(draft: Draft, run: Run) -> None:
    page = LivePage(draft, NAME, widths=[9, 12, 13], text_width=110)
    if lesson := _lesson(run):
        _Sheet(page, run, lesson).write()
    else:
        write_values(page, run)
    page.finish()


def _lesson(run: Run) -> Lesson | None:
    problem, axes = run.outcome.problem, len(run.outcome.model.space.axes)

    def fits(rows: Ints) -> bool:
        most = MOST_ROWS if len(rows) == len(problem) else MOST_ROWS_OF_A_BIG_TABLE
        if len(rows) > most or len(rows) * axes > MOST_CELLS:
            return False
        return problem.classes <= MOST_CLASSES or len(set(problem.labels[rows])) <= MOST_CLASSES

    return Lesson.of(run.outcome, run.answers.order, fits, MOST_ROWS) if axes <= MOST_AXES else None


class _Sheet:
    """From the top: the picker and the answer, the tally, the labeled rows, workings, the picks."""

    def __init__(self, page: LivePage, run: Run, lesson: Lesson) -> None:
        self.page, self.run, self.lesson, self.answers = page, run, lesson, run.answers
        self.measured = lesson.measure(0, nearest_first=True)
        self.working = Working(self.measured, lesson.k)
        known = run.outcome.problem.known[self.measured.rows]
        self.givens = Gatherer(run, lesson, known, page.draft.date_1904).givens()
        if self.answers.held_out:
            self.givens.rules["unit"] = self._units()
        self.steps = Steps(run, self.working, self.givens, page.draft.date_1904)
        self.steps.at = self.at = self._layout()
        self.first_pick = self.at.last + len(self.steps.step_keys()) + 5

    def _units(self) -> Given:
        """Rows that are held out together go by the row number of one of them."""
        lesson, numbers = self.lesson, self.run.table.known.numbers
        rows = np.append(self.answers.positions[lesson.picks], self.measured.rows)
        units = lesson.known_groups[rows]
        _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
        picks, known = np.split(numbers[rows[first]][unit_of], [len(lesson.picks)])
        return Given("Held out with row", known, picks, "0")

    def _layout(self) -> Layout:
        steps, givens = self.steps, self.givens
        widths = {
            "row": 1,
            "id": int(self.run.table.id_column is not None),
            **dict.fromkeys([*steps.before_label, "label", *steps.after_label], 1),
            "numbers": len(givens.numbers),
            "categories": len(givens.categories),
            "effects": len(givens.effects),
            **dict.fromkeys(givens.rules, 1),
        }
        weighted = any(given.weight != 1 for given in givens.compared)
        lines = ["center"] * steps.angle + ["spread"] + ["weight"] * weighted + ["unit", "picked"]
        lines += ["zeroed"] * (steps.point == "zeroed")
        top = _PICK_ROW + 5 + _TALLY_ROWS * self.answers.classifies + _TEXT_ROWS
        at = Layout(widths, lines, top, len(self.measured.rows))
        column = letters(_INPUT)
        at.cells = {"pick": f"${column}${_PICK_ROW + 1}", "k": f"${column}${_PICK_ROW + 2}"}
        for row, key in enumerate(steps.step_keys(), at.last + 3):
            at.cells[key] = f"${letters(_INPUT + 1)}${row}"
        return at

    def write(self) -> None:
        page = self.page
        page.title(
            "One prediction, step by step",
            "Plain formulas work it out again. Change a yellow cell, and they follow.",
        )
        page.row += 4
        answer = self._write_tally() if self.answers.classifies else self.steps.average()
        page.heading("The labeled rows")
        for paragraph in words.method(self.steps):
            page.text(paragraph)
        page.text(words.scope(self.lesson), "note")
        page.gap()
        self._write_scales()
        self._write_table()
        self._write_workings()
        self._write_picks()
        bottom, page.row = page.row, _PICK_ROW
        self._write_inputs()
        self._write_answer(answer)
        page.row = bottom

    def _listed(self, column: int) -> str:
        """One column of the rows to pick from."""
        letter, last = letters(column), self.first_pick + len(self.lesson.picks) - 1
        return f"${letter}${self.first_pick}:${letter}${last}"

    def _picked(self, column: int) -> str:
        """What the picked row holds in a column, or "". INDEX alone would turn a blank into 0."""
        cell = f"INDEX({self._listed(column)},{self.at.cells['position']})"
        return f'IFERROR(IF({cell}="","",{cell}),"")'

    def _labels(self, values: Any) -> Any:
        return shown_values(self.run.target, np.asarray(values), self.page.draft.date_1904)

    @property
    def _answer_format(self) -> str:
        target = self.run.target
        return (
            target.number_format if self.answers.classifies else self.answers.amounts.number_format
        )

    def _caption(self, text: str, style: str = "label") -> None:
        row = self.page.row
        self.page.sheet.merge_range(row, 0, row, _INPUT - 1, text, self.page.style(style))

    def _write_inputs(self) -> None:
        page, lesson, table = self.page, self.lesson, self.run.table
        style, note = page.style("input", "0", align="center"), page.style("note", indent=1)
        row = page.row
        self._caption("Row to predict")
        page.sheet.write(row, _INPUT, int(self.answers.numbers[lesson.picks[0]]), style)
        self._restrict(
            row, "Pick one of the rows in the list.", "list", source=f"={self._listed(0)}"
        )
        hint = "Its number in the margin of your sheet. Pick one from the list."
        if self.at.has("id"):
            [name] = ids_of(
                self.answers.rows, table.id_column, self.answers.positions[lesson.picks[:1]]
            )
            hint = formulas.text(f"{one_line(table.id_column)}: ")
            shown = f"{one_line(table.id_column)}: {one_line(name, 255)}"
            page.live_text(f"{hint}&{self._picked(1)}", shown, note, _INPUT + 1, 6)
        else:
            page.live_text(formulas.text(hint), hint, note, _INPUT + 1, 6)
        self._caption("Neighbors (k)")
        page.sheet.write(row + 1, _INPUT, lesson.k, style)
        hint = f"A whole number from 1 to {lesson.most_k:,}."
        self._restrict(
            row + 1, hint, "integer", criteria="between", minimum=1, maximum=lesson.most_k
        )
        page.sheet.merge_range(row + 1, _INPUT + 1, row + 1, _INPUT + 6, hint, note)
        page.row += 1

    def _restrict(self, row: int, message: str, kind: str, **rule: Any) -> None:
        rule |= {"validate": kind, "error_message": message}
        self.page.sheet.data_validation(row, _INPUT, row, _INPUT, rule)

    def _write_answer(self, formula: str) -> None:
        page, problem = self.page, self.at.cells["problem"]
        shown = {"num_format": self._answer_format or "General", "align": "center", "shrink": True}
        [answer] = self._labels([self.working.prediction])
        self._caption("Prediction", "answer")
        page.put(page.row, _INPUT, formula, answer, page.style("answer", font_size=14, **shown))
        rule = words.decision(self.steps)
        formula = f'IF({problem}="",{formulas.text(rule)},{problem})'
        style = page.style("answer", bold=False, indent=1, text_wrap=True)
        page.mark_problem(page.live_text(formula, rule, style, _INPUT + 1, 6, 42), f'{problem}<>""')
        self._caption(f"In the run (k = {self.lesson.k:,})", "muted")
        [made] = self._labels(self.run.outcome.predictions.values[self.lesson.picks[:1]])
        picked = self._picked(self.at.columns["label"][0])
        page.put(page.row, _INPUT, picked, made, page.style("muted", **shown))

    def _tallied(self) -> tuple[Ints, int]:
        """Return the classes on the sheet in their order of precedence, and how many compete.

        Under a cutoff the positive class does not compete, and comes last.
        """
        model, positive = self.lesson.model, self.run.table.positive
        classes = model.precedence[np.isin(model.precedence, self.measured.labels)]
        if model.recipe.cutoff is None or positive not in classes or len(classes) == 1:
            return classes, len(classes)
        return np.append(classes[classes != positive], positive), len(classes) - 1

    def _write_tally(self) -> str:
        """Write a column for each class, and return the formula of the winner."""
        page, at, working, ready = self.page, self.at, self.working, self.steps.once_ready
        page.heading("The vote")
        (classes, rivals), top = self._tallied(), page.row + 1
        names, votes, _, ranks = (
            f"${letters(_INPUT)}${row}:${letters(_INPUT + rivals - 1)}${row}"
            for row in range(top, top + 4)
        )
        leading = [*working.leading(classes[:rivals]), False]
        for place, (label, kind) in enumerate(zip(self._labels(classes), classes, strict=True)):
            column, letter = _INPUT + place, letters(_INPUT + place)
            same, own = f"EXACT({at.every('label')},{letter}${top})", f"{letter}{top + 1}"
            header = page.style("header", self._answer_format, align="center")
            (page.sheet.write_string if isinstance(label, str) else page.sheet.write)(
                top - 1, column, label, header
            )
            lines = [
                (f"SUMPRODUCT(--{same},{at.every(self.steps.votes)})", working.votes[kind], "0.00"),
                (f"{own}/{at.cells['total']}", working.votes[kind] / working.total, "0.0%"),
            ]
            for row, (formula, value, shape) in enumerate(lines, top):
                page.put(
                    row, column, ready(formula), value, page.style("cell", shape, align="center")
                )
            if place < rivals:
                formula = array(ready(formulas.contender(own, votes, same, at.every("rank"))))
                rank = self.measured.nearest_ranks[kind] if leading[place] else ""
                page.put(top + 2, column, formula, rank, page.style("muted", align="center"))
            page.widen(column, 10)
        for caption, style in [
            (one_line(self.run.target.name, 22), "header"),
            ("Votes", "label"),
            ("Share", "label"),
            ("Leader's nearest rank", "muted"),
        ]:
            self._caption(caption, style)
            page.row += 1
        winner = formulas.winner(names, ranks)
        if rivals < len(classes):
            passes = formulas.at_least(f"{letter}{top + 2}", repr(self.lesson.model.recipe.cutoff))
            winner = f"IF({passes},{letter}{top},{winner})"
        return ready(winner)

    def _write_scales(self) -> None:
        """Write, above each column that is compared, the picked row and what a gap counts."""
        page, at, steps = self.page, self.at, self.steps
        captions = {
            "center": "Center",
            "spread": "Spread",
            "weight": "Weight",
            "unit": f"Factor = {'weight' if 'weight' in at.lines else 1} ÷ spread",
            "picked": "Picked row",
            "zeroed": "The same, with 0 for a blank",
        }
        for line, row in at.lines.items():
            style = page.style("answer" if line == "picked" else "muted", align="right", indent=1)
            page.sheet.merge_range(
                row - 1, 0, row - 1, at.columns["label"][0], captions[line], style
            )
        for column, given in enumerate(self.givens.every, at.columns["numbers"].start):
            self._write_scale(column, given)
        for key, formula, values in [("mean", steps.mean, 0), ("length", steps.length, 1)]:
            if at.has(key):
                live = when(f"ISNUMBER({at.cells['position']})", formula(steps.picked))
                style = page.style("answer", "0.000", align="right", indent=1)
                value = self.measured.vectors[values][-1]
                page.put(at.lines["picked"] - 1, at.columns[key][0], live, value, style)
        page.row = at.first - 2

    def _write_scale(self, column: int, given: Given) -> None:
        page, lines, letter = self.page, self.at.lines, letters(column)
        align = _align(given.known)
        page.widen(column, 11)
        shown = page.style("answer", given.number_format, align=align, indent=1)
        page.put(lines["picked"] - 1, column, self._picked(column), given.picks[0], shown)
        if not given.lacking:
            return
        picked, lacking = f"{letter}{lines['picked']}", given.lacking[0]
        style = page.style("muted", "[>=100]#,##0.0;0.0####", align=align, indent=1)
        for line in lines.keys() & {"center", "spread", "weight"}:
            page.sheet.write(lines[line] - 1, column, getattr(given, line), style)
        weight = f"{letter}{lines['weight']}" if "weight" in lines else "1"
        unit = f"{weight}/{letter}{lines['spread']}"
        if any(given.lacking):
            unit = f'IF({picked}="",0,{unit})'
        page.put(
            lines["unit"] - 1, column, unit, 0 if lacking else given.weight / given.spread, style
        )
        if "zeroed" in lines and column not in self.at.columns["categories"]:
            muted = page.style("muted", given.number_format, align=align, indent=1)
            page.put(
                lines["zeroed"] - 1, column, f"N({picked})", 0 if lacking else given.picks[0], muted
            )

    def _write_table(self) -> None:
        page, steps, table, rows = self.page, self.steps, self.run.table, self.measured.rows
        target = self.run.target
        label_format = format_of(target, self.measured.labels, page.draft.date_1904)
        before, after = (
            [_live(make()) for make in columns.values()]
            for columns in (steps.before_label, steps.after_label)
        )
        fields = [
            *self._names(table.known.numbers[rows], ids_of(table.known, table.id_column, rows)),
            *before,
            Field(one_line(target.name), self._labels(self.measured.labels), label_format),
            *after,
            *(_field(given, given.known, given.filled) for given in self.givens.every),
        ]
        body = page.table(fields, filters=True)
        own_vote = f"${letters(self.at.columns['place'][0])}{body.top + 1}"
        page.mark_voters(body._replace(right=self.at.columns["numbers"].start), own_vote)

    def _names(self, numbers: Ints, ids: list[Any]) -> list[Field]:
        id_column = self.run.table.id_column
        named = [] if id_column is None else [Field(one_line(id_column), ids, widest=24)]
        return [Field("Row", numbers, "0", "muted"), *named]

    def _write_workings(self) -> None:
        page = self.page
        page.gap()  # or Excel would stretch the filter over these rows
        page.heading("Workings")
        for step in self.steps.steps(self._listed(0), self.lesson.most_k):
            page.sheet.merge_range(page.row, 0, page.row, _INPUT, step.meaning, page.style("muted"))
            style = page.style("cell", step.number_format, align="right", indent=1)
            if step.formula:
                page.put(page.row, _INPUT + 1, step.formula, step.value, style)
            else:
                page.sheet.write(page.row, _INPUT + 1, step.value, style)
            page.row += 1

    def _write_picks(self) -> None:
        page, picks, answers = self.page, self.lesson.picks, self.answers
        page.heading(words.offer(self.lesson))
        ids = ids_of(answers.rows, self.run.table.id_column, answers.positions[picks])
        made = self._labels(self.run.outcome.predictions.values[picks])
        empty = Field("", [None] * len(picks))
        page.table(
            [
                *self._names(answers.numbers[picks], ids),
                *[empty] * len(self.steps.before_label),
                Field("In the run", made, self._answer_format),
                *[empty] * len(self.steps.after_label),
                *(_field(given, given.picks) for given in self.givens.every),
            ]
        )


def _live(item: Field) -> Field:
    """Leave room for results that another pick may bring."""
    return replace(item, align="right", width=max(10, min(len(item.header) + 4, 14)))


def _align(cells: Any) -> str:
    return "right" if isinstance(cells, np.ndarray) else "left"


def _field(given: Given, cells: Any, filled: Sequence[int] = ()) -> Field:
    style, marked = "muted" if given.learned else "cell", dict.fromkeys(filled, "flag")
    return Field(
        given.header, cells, given.number_format, style, marked, align=_align(cells), widest=24
    )
