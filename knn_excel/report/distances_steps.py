"""The formulas of KNN Distances, each with the model's own result beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from knn_excel.model.lesson import Working
from knn_excel.model.search.ruler import ANGLES
from knn_excel.report import formulas
from knn_excel.report.distances_columns import Givens, day_shift, shown_values
from knn_excel.report.formulas import array, same, when
from knn_excel.report.page import Field
from knn_excel.report.run import Run
from knn_excel.xlsx.refs import letters

INPUT = 2  # the column of the picker, of k and of the answer
DISTANCE_FORMAT = "[=0]0;[<0.001]0.0E+00;#,##0.000"
_STRENGTHS = {
    "inverse": "IF({distance}=0,1,{nearest}/{distance})",
    "similarity": "1/(1+{distance})",
    "kernel": "EXP({nearest}-{distance})",
}


@dataclass(frozen=True)
class Step:
    """One cell of the workings."""

    meaning: str
    value: Any
    formula: str | None = None
    number_format: str = ""


class Layout:
    """Where things are. Rows are as in the margin, and a key is a column or a run of columns."""

    def __init__(self, widths: dict[str, int], lines: Sequence[str], top: int, rows: int) -> None:
        """`lines` stand above the table's header, from the row `top` down."""
        ends = zip(widths.items(), accumulate(widths.values()), strict=True)
        self.columns = {key: range(end - width, end) for (key, width), end in ends}
        self.lines = {line: row for row, line in enumerate(lines, top)}
        self.first = top + len(lines) + 1
        self.last = self.first + rows - 1
        self.cells: dict[str, str] = {}

    def has(self, key: str) -> bool:
        return bool(self.columns.get(key))

    def own(self, key: str) -> str:
        """The cells of a formula's own row."""
        return self._across(key, "{}{{row}}")

    def above(self, line: str, key: str) -> str:
        return self._across(key, f"${{}}${self.lines[line]}")

    def every(self, key: str) -> str:
        letter = letters(self.columns[key][0])
        return f"${letter}${self.first}:${letter}${self.last}"

    def _across(self, key: str, cell: str) -> str:
        ends = dict.fromkeys([self.columns[key][0], self.columns[key][-1]])
        return ":".join(cell.format(letters(column)) for column in ends)


class Steps:
    def __init__(self, run: Run, working: Working, givens: Givens, date_1904: bool) -> None:
        self.run, self.working, self.givens, self.date_1904 = run, working, givens, date_1904
        self.measured, self.model = working.measured, working.measured.model
        self.recipe = self.model.recipe
        self.weighted = self.recipe.vote != "equal" or self.recipe.balance
        self.median = self.recipe.average == "median" and not run.answers.classifies
        self.angle = self.recipe.metric in ANGLES
        # The line that arithmetic reads, since a blank cannot be subtracted.
        blanks = any(any(given.lacking) for given in [*givens.numbers, *givens.effects])
        self.point = "zeroed" if blanks else "picked"
        self.at: Layout  # set once the columns are counted

    def labels(self, values: Any) -> Any:
        """Return the model's labels or predictions as cells."""
        return shown_values(self.run.target, np.asarray(values), self.date_1904)

    @property
    def answer_format(self) -> str:
        answers = self.run.answers
        return (
            self.run.target.number_format if answers.classifies else answers.amounts.number_format
        )

    @property
    def before_label(self) -> dict[str, Callable[[], Field]]:
        return {
            "distance": self._distance,
            "rank": self._rank,
            "place": self._place,
            **({"weight": self._weight, "share": self._share} if self.weighted else {}),
        }

    @property
    def after_label(self) -> dict[str, Callable[[], Field]]:
        wanted = [
            ("adjusted", self._adjusted, self.recipe.adjust),
            ("up_to", self._up_to, self.median),
            ("class_weight", self._class_weight, self.recipe.balance),
            ("mean", self._mean, self.recipe.metric == "correlation"),
            ("length", self._length, self.angle),
        ]
        return {key: make for key, make, is_wanted in wanted if is_wanted}

    @property
    def votes(self) -> str:
        return "weight" if self.weighted else "place"

    @property
    def values(self) -> str:
        return "adjusted" if self.recipe.adjust else "label"

    def _gaps(self, key: str) -> str:
        at = self.at
        if key == "categories":
            return f"(1-{same(at.own(key), at.above('picked', key))})*{at.above('unit', key)}"
        return f"({at.above(self.point, key)}-{at.own(key)})*{at.above('unit', key)}"

    def _distance(self) -> Field:
        at = self.at
        gaps = [self._gaps(key) for key in ("numbers", "categories") if at.has(key)]
        formula = (
            self._angle() if self.angle else formulas.distance(self.model.space.ruler.power, *gaps)
        )
        if rules := [self._allowed(rule) for rule in self.givens.rules]:
            formula = when(f"AND({','.join(rules)})", formula)
        formula = when(f"ISNUMBER({at.cells['position']})", formula)
        return Field("Distance", self.measured.distances, DISTANCE_FORMAT, formulas=formula)

    def _allowed(self, rule: str) -> str:
        own, picked = self.at.own(rule), self.at.above("picked", rule)
        return {
            "within": same(own, picked),
            "before": f"ISNUMBER({own}),{own}<{picked}",
            "group": f'OR({picked}="",NOT({same(own, picked)}))',
            "unit": f"{own}<>{picked}",
        }[rule]

    def scaled(self, cells: Callable[[str], str]) -> str:
        """For cosine and correlation: a row's numbers on their scale."""
        at = self.at
        return f"({cells('numbers')}-{at.above('center', 'numbers')})*{at.above('unit', 'numbers')}"

    def _vector(self, cells: Callable[[str], str]) -> str:
        if not self.at.has("mean"):
            return self.scaled(cells)
        return f"({self.scaled(cells)}-{cells('mean')})*({self.at.above('unit', 'numbers')}>0)"

    def picked(self, key: str) -> str:
        return self.at.above(self.point if key == "numbers" else "picked", key)

    def mean(self, cells: Callable[[str], str]) -> str:
        return f'SUMPRODUCT({self.scaled(cells)})/COUNTIF({self.at.above("unit", "numbers")},">0")'

    def length(self, cells: Callable[[str], str]) -> str:
        return formulas.distance(2, self._vector(cells))

    def _angle(self) -> str:
        """Half the squared distance between rows of length 1: the same, with less rounding."""
        sides = self.at.own, self.picked
        own, picked = (f"{self._vector(cells)}/{cells('length')}" for cells in sides)
        noise = [f"ABS({cells('mean')})*1E-14" if self.at.has("mean") else "0" for cells in sides]
        empty = [f"{cells('length')}<={least}" for cells, least in zip(sides, noise, strict=True)]
        return f"IF(OR({','.join(empty)}),1,ROUND(SUMPRODUCT(({own}-{picked})^2)/2,20))"

    def _mean(self) -> Field:
        formula = when(f"ISNUMBER({self.at.cells['position']})", self.mean(self.at.own))
        return Field("Row's mean", self.measured.vectors[0][:-1], "0.000", formulas=formula)

    def _length(self) -> Field:
        formula = when(f"ISNUMBER({self.at.cells['position']})", self.length(self.at.own))
        return Field("Row's length", self.measured.vectors[1][:-1], "0.000", formulas=formula)

    def _rank(self) -> Field:
        own = self.at.own("distance")
        formula = when(f"ISNUMBER({own})", formulas.rank(self.at.every("distance"), own))
        return Field("Rank", self.measured.ranks, "0", formulas=formula)

    def _place(self) -> Field:
        own, last, part = self.at.own("distance"), self.at.cells["last"], self.at.cells["part"]
        formula = when(f"COUNT({own},{last})=2", formulas.place(own, last, part))
        header = "Among the k" if self.weighted else "Vote"
        return Field(header, self.working.places, formulas.PLACE_FORMAT, formulas=formula)

    def _weight(self) -> Field:
        at = self.at
        factors = [at.own(key) for key in ("place", "class_weight") if at.has(key)]
        if strength := _STRENGTHS.get(self.recipe.vote):
            factors.append(
                strength.format(distance=at.own("distance"), nearest=at.cells["nearest"])
            )
        formula = when(f"ISNUMBER({at.own('place')})", "*".join(factors))
        return Field("Vote", self.working.weights, "[=0]0;0.000", formulas=formula)

    def _share(self) -> Field:
        own = self.at.own("weight")
        formula = when(f"ISNUMBER({own})", f"{own}/{self.at.cells['total']}")
        shares = self.working.weights / self.working.total
        return Field("Share", shares, "[=0]0%;0.0%", formulas=formula)

    def _class_weight(self) -> Field:
        weights = self.model.class_weights[self.measured.labels.astype(np.intp)]
        return Field("Class weight", weights, "0.000")

    def _adjusted(self) -> Field:
        at = self.at
        moved = f"{at.own('label')}+SUMPRODUCT({self._gaps('effects')})"
        formula = when(
            f"ISNUMBER({at.own('distance')})",
            f"MEDIAN({at.cells['low']},{moved},{at.cells['high']})",
        )
        values = self.labels(self.measured.values)
        return Field("Adjusted value", values, self.answer_format, formulas=formula)

    def _up_to(self) -> Field:
        at = self.at
        lower = f"--({at.every(self.values)}<={at.own(self.values)})"
        share = f"SUMPRODUCT({lower},{at.every(self.votes)})/{at.cells['total']}"
        formula = when(f"N({at.own(self.votes)})>0", share)
        return Field("Share up to this value", self.working.shares_up_to, "0.0%", formulas=formula)

    def step_keys(self) -> list[str]:
        keys = ["position", "problem", "voters", "nearest", "last", "part", "total"]
        return keys + ["low", "high"] * bool(self.recipe.adjust)

    def steps(self, picks: str, most_k: int) -> list[Step]:
        """Return the workings in the order of `step_keys`. `picks` is the list to pick from."""
        cells, distances, working = self.at.cells, self.at.every("distance"), self.working
        problem = formulas.first_of(
            (f'{cells["position"]}=""', formulas.text("Pick one of the rows in the list.")),
            (
                formulas.is_not_count(cells["k"], most_k),
                formulas.text(f"k must be a whole number from 1 to {most_k:,}."),
            ),
            (f"COUNT({distances})=0", formulas.text("No labeled row may be this row's neighbor.")),
        )
        part = formulas.last_part(distances, cells["voters"], cells["last"])
        nearest = float(np.nanmin(self.measured.distances))
        voting = [
            Step("Neighbors", working.voters, f"MIN({cells['k']},COUNT({distances}))"),
            Step("Least distance", nearest, f"MIN({distances})"),
            Step("Last neighbor's distance", working.last, f"SMALL({distances},{cells['voters']})"),
            Step("Each row's part of that place", working.last_part, part),
            Step("All votes", working.total, f"SUM({self.at.every(self.votes)})"),
        ]
        bounds = np.array(self.model.problem.plausible) - day_shift(self.run.target, self.date_1904)
        return [
            Step(
                "Picked row's place in the list",
                1,
                f'IFERROR(MATCH(N({cells["pick"]}),{picks},0),"")',
            ),
            Step("What is wrong", "", problem),
            *(replace(step, formula=self.once_ready(str(step.formula))) for step in voting),
            *(
                Step(f"{word} adjusted value allowed", bound, None, self.answer_format)
                for word, bound in zip(["Least", "Most"], bounds, strict=True)
                if self.recipe.adjust
            ),
        ]

    def once_ready(self, formula: str) -> str:
        return when(f'{self.at.cells["problem"]}=""', formula)

    def average(self) -> str:
        at = self.at
        if self.median:
            return array(self.once_ready(formulas.median(at.every(self.values), at.every("up_to"))))
        total = f"SUMPRODUCT({at.every(self.votes)},{at.every(self.values)})"
        return self.once_ready(f"{total}/{at.cells['total']}")
