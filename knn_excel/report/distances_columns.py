"""The columns of KNN Distances that hold values: what is measured, and what the rules look at."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.model.lesson import Lesson
from knn_excel.model.problem import Cases
from knn_excel.model.space import Axis
from knn_excel.report.answers import take
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line
from knn_excel.table.typed import Column

_DAYS_TO_1904 = 1462
_LEARNED_FORMAT = "0.000"
_LONG_FORMAT = "[>=1]#,##0.000;0.0000"  # for numbers with more decimals than anyone reads


@dataclass(frozen=True)
class Given:
    """One column, in the labeled rows and in the rows to pick from. None or NaN is blank."""

    header: str
    known: Any
    picks: Any
    number_format: str = ""
    lacking: Sequence[bool] = ()  # the picks that are not compared on it
    filled: Sequence[int] = ()  # the labeled rows where the median stands in for a blank
    weight: float = 1.0
    spread: float = 1.0
    center: float = 0.0
    learned: bool = False


@dataclass
class Givens:
    """Each kind stands together on the sheet, so that one range covers it."""

    numbers: list[Given] = field(default_factory=list)
    categories: list[Given] = field(default_factory=list)
    effects: list[Given] = field(default_factory=list)
    rules: dict[str, Given] = field(default_factory=dict)

    @property
    def compared(self) -> list[Given]:
        return [*self.numbers, *self.categories, *self.effects]

    @property
    def every(self) -> list[Given]:
        return [*self.compared, *self.rules.values()]


def day_shift(column: Column, date_1904: bool) -> int:
    """What to take from the model's days to get the workbook's."""
    return _DAYS_TO_1904 * (date_1904 and column.kind == "date")


def shown_values(column: Column, values: Floats, date_1904: bool) -> Any:
    """Return numbers as they are, and categories in the one spelling that stands for each."""
    if column.kind != "category":
        return values - day_shift(column, date_1904)
    return take((*column.categories, None), np.nan_to_num(values, nan=-1).astype(np.intp))


def format_of(column: Column, values: Floats, date_1904: bool) -> str:
    if column.kind != "date":
        long = column.kind == "number" and (np.abs(values - values.round(4)) > 1e-12).any()
        return column.number_format or _LONG_FORMAT * bool(long)
    too_early = (values < day_shift(column, date_1904)).any()  # Excel would show ####
    return "0" if too_early else column.number_format or "yyyy-mm-dd"


class Gatherer:
    def __init__(self, run: Run, lesson: Lesson, known: Cases, date_1904: bool) -> None:
        """`known` are the lesson's labeled rows, in the order of the sheet."""
        self._run, self._lesson, self._known, self._date_1904 = run, lesson, known, date_1904

    def givens(self) -> Givens:
        givens, model = Givens(), self._lesson.model
        for axis in sorted(model.space.axes, key=_place):
            (givens.categories if axis.coded else givens.numbers).append(self._measured(axis))
        if model.recipe.adjust:
            givens.effects = self._effects()
        for rule, column in self._run.table.rules.items():
            known, picks = getattr(self._known, rule), getattr(self._lesson.cases, rule)
            given = self._plain(column, known, picks)
            givens.rules[rule] = replace(given, header=f"{given.header} ({rule})")
        return givens

    def _plain(self, column: Column, known: Floats, picks: Floats) -> Given:
        cells = [shown_values(column, values, self._date_1904) for values in (known, picks)]
        shape = format_of(column, np.append(known, picks), self._date_1904)
        return Given(one_line(column.name), cells[0], cells[1], shape)

    def _measured(self, axis: Axis) -> Given:
        reading, cases = axis.readings[0], self._lesson.cases
        column = self._run.table.used[reading.column]
        picks = axis.positions(cases.values, labeled=False)
        if _is_learned(axis):
            known = axis.positions(self._known.values, labeled=True)
            given = Given(self._learned_header(axis), known, picks, _LEARNED_FORMAT, learned=True)
        else:
            known = self._known.values[:, reading.column]
            blank = np.isnan(known) & (column.kind != "category")
            known = np.where(blank, reading.blank, known)
            given = self._plain(column, known, cases.values[:, reading.column])
            given = replace(given, filled=np.flatnonzero(blank).tolist())
        center = axis.center - day_shift(column, self._date_1904)
        lacking = np.isnan(picks).tolist()
        return replace(
            given, lacking=lacking, weight=axis.weight, spread=axis.spread, center=center
        )

    def _learned_header(self, axis: Axis) -> str:
        if len(axis.readings) > 1:
            return "Score from all columns"
        reading = axis.readings[0]
        name = one_line(self._run.table.used[reading.column].name)
        return f"{name}, {'on a curve' if reading.form == 'curve' else 'as a number'}"

    def _effects(self) -> list[Given]:
        """One column for all that every pick has, and one for each that some pick lacks."""
        model, used = self._lesson.model, self._run.table.used
        known = model.effects_of(self._known.values, labeled=True)
        picks = model.effects_of(self._lesson.cases.values, labeled=False)
        lacked = np.isnan(picks).sum(axis=0) > 0
        parts = [("the other columns" if lacked.any() else "all columns", ~lacked)]
        for at in np.flatnonzero(lacked):
            parts.append(
                (one_line(used[model.effects[at].column].name), np.arange(len(lacked)) == at)
            )
        shape = self._run.answers.amounts.difference_format
        return [
            Given(
                f"Effect of {name}",
                known[:, which].sum(axis=1),
                picks[:, which].sum(axis=1),
                shape,
                np.isnan(picks[:, which].sum(axis=1)).tolist(),
                weight=model.recipe.adjust,
                learned=True,
            )
            for name, which in parts
        ]


def _is_learned(axis: Axis) -> bool:
    return not axis.coded and (len(axis.readings) > 1 or axis.readings[0].form != "value")


def _place(axis: Axis) -> tuple[bool, int, bool]:
    """The user's columns in their own order, each before what tuning made of it. Scores last."""
    return len(axis.readings) > 1, axis.readings[0].column, _is_learned(axis)
