"""KNN Distances: one prediction at a time, worked out again in live formulas."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knn_excel.arrays import Ints
from knn_excel.model.lesson import Lesson, Working
from knn_excel.report import distances_tally, formulas
from knn_excel.report import distances_words as words
from knn_excel.report.answers import ids_of
from knn_excel.report.distances_columns import Gatherer, Given, format_of
from knn_excel.report.distances_steps import INPUT, Layout, Steps
from knn_excel.report.distances_values import write_values
from knn_excel.report.formulas import when
from knn_excel.report.live_page import LivePage
from knn_excel.report.page import Field
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line, shown
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import letters

NAME = "KNN Distances"

# Each rank compares its row with all others, so these keep Excel quick.
MOST_ROWS, MOST_ROWS_OF_A_BIG_TABLE = 2000, 1000
MOST_CELLS, MOST_AXES, MOST_CLASSES = 30_000, 150, 100

_NOTE_SPAN = 6
_PICK_ROW, _INPUT_ROWS, _TEXT_ROWS = 3, 4, 5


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
        top = (
            _PICK_ROW
            + 1
            + _INPUT_ROWS
            + distances_tally.ROWS * self.answers.classifies
            + _TEXT_ROWS
        )
        at = Layout(widths, lines, top, len(self.measured.rows))
        column = letters(INPUT)
        at.cells = {"pick": f"${column}${_PICK_ROW + 1}", "k": f"${column}${_PICK_ROW + 2}"}
        for row, key in enumerate(steps.step_keys(), at.last + 3):
            at.cells[key] = f"${letters(INPUT + 1)}${row}"
        return at

    def write(self) -> None:
        page = self.page
        page.title(
            "One prediction, step by step",
            "Plain formulas work it out again. Change a yellow cell, and they follow.",
        )
        page.row += _INPUT_ROWS
        if self.answers.classifies:
            answer = distances_tally.write_tally(page, self.steps)
        else:
            answer = self.steps.average()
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

    def _write_inputs(self) -> None:
        page, lesson, id_column = self.page, self.lesson, self.run.table.id_column
        style, note = page.aligned("input", "0", "center"), page.style("note", indent=1)
        page.caption("Row to predict", "label", INPUT)
        page.put(page.row, INPUT, None, int(self.answers.numbers[lesson.picks[0]]), style)
        self._restrict("Pick one of the rows in the list.", "list", source=f"={self._listed(0)}")
        formula, hint = None, "Its number in the margin of your sheet. Pick one from the list."
        if id_column is not None:
            [name] = ids_of(self.answers.rows, id_column, self.answers.positions[lesson.picks[:1]])
            start = f"{one_line(id_column)}: "
            formula, hint = f"{formulas.text(start)}&{self._picked(1)}", start + shown(name)
        page.live_text(formula, hint, note, INPUT + 1, _NOTE_SPAN)
        page.caption("Neighbors (k)", "label", INPUT)
        page.put(page.row, INPUT, None, lesson.k, style)
        hint = f"A whole number from 1 to {lesson.most_k:,}."
        self._restrict(hint, "integer", criteria="between", minimum=1, maximum=lesson.most_k)
        page.live_text(None, hint, note, INPUT + 1, _NOTE_SPAN)

    def _restrict(self, message: str, kind: str, **rule: Any) -> None:
        rule |= {"validate": kind, "error_message": message}
        self.page.sheet.data_validation(self.page.row, INPUT, self.page.row, INPUT, rule)

    def _write_answer(self, formula: str) -> None:
        page, steps, problem = self.page, self.steps, self.at.cells["problem"]
        in_the_run = self.run.outcome.predictions.values[self.lesson.picks[0]]
        answer, made = steps.labels([self.working.prediction, in_the_run])
        page.caption("Prediction", "answer", INPUT)
        style = page.aligned("answer", steps.answer_format, "center", font_size=14, shrink=True)
        page.put(page.row, INPUT, formula, answer, style)
        rule = words.decision(steps)
        formula = f'IF({problem}="",{formulas.text(rule)},{problem})'
        style = page.aligned("answer", align="left", bold=False, text_wrap=True)
        cell = page.live_text(formula, rule, style, INPUT + 1, _NOTE_SPAN, pixels=42)
        page.mark_problem(cell, f'{problem}<>""')
        page.caption(f"In the run (k = {self.lesson.k:,})", "muted", INPUT)
        style = page.aligned("muted", steps.answer_format, "center", shrink=True)
        page.put(page.row, INPUT, self._picked(self.at.columns["label"][0]), made, style)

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
        for line in at.lines:
            name = "answer" if line == "picked" else "muted"
            page.caption(captions[line], name, at.columns["label"].stop, "right")
            page.row += 1
        for column, given in enumerate(self.givens.every, at.columns["numbers"].start):
            self._write_scale(column, given)
        for key, formula, values in [("mean", steps.mean, 0), ("length", steps.length, 1)]:
            if at.has(key):
                live = when(f"ISNUMBER({at.cells['position']})", formula(steps.picked))
                style = page.aligned("answer", "0.000")
                value = self.measured.vectors[values][-1]
                page.put(at.lines["picked"] - 1, at.columns[key][0], live, value, style)

    def _write_scale(self, column: int, given: Given) -> None:
        page, lines, letter = self.page, self.at.lines, letters(column)
        align = _align(given.known)
        page.widen(column, 11)
        style = page.aligned("answer", given.number_format, align)
        page.put(lines["picked"] - 1, column, self._picked(column), given.picks[0], style)
        if not given.lacking:
            return
        picked, lacking = f"{letter}{lines['picked']}", given.lacking[0]
        style = page.aligned("muted", formulas.AMOUNT_FORMAT, align)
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
            muted = page.aligned("muted", given.number_format)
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
            Field(one_line(target.name), self.steps.labels(self.measured.labels), label_format),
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
            page.caption(step.meaning, "muted", INPUT + 1)
            style = page.aligned("cell", step.number_format)
            page.put(page.row, INPUT + 1, step.formula, step.value, style)
            page.row += 1

    def _write_picks(self) -> None:
        page, picks, answers = self.page, self.lesson.picks, self.answers
        page.heading(words.offer(self.lesson))
        ids = ids_of(answers.rows, self.run.table.id_column, answers.positions[picks])
        made = self.steps.labels(self.run.outcome.predictions.values[picks])
        empty = Field("", [None] * len(picks))
        page.table(
            [
                *self._names(answers.numbers[picks], ids),
                *[empty] * len(self.steps.before_label),
                Field("In the run", made, self.steps.answer_format),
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
