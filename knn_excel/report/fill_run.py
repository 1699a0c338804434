"""What `fill` did, in sentences and as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time, timedelta
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.errors import counted
from knn_excel.model.fill import Filling
from knn_excel.report.answers import blank_for_nan, take
from knn_excel.report.digest import Digest
from knn_excel.report.records import Fields, Record, records, whole
from knn_excel.report.terminal import grid
from knn_excel.report.wording import Amounts, as_date, listed, one_line, percent
from knn_excel.table.typed import Cell, Column
from knn_excel.xlsx.refs import address

_SHOWN_COLUMNS = 20
_LEANED_ON = 3


@dataclass(frozen=True)
class FillRun(Digest):
    verb = "fill"
    fillings: tuple[Filling, ...]

    @property
    def title(self) -> str:
        return "Blanks filled from similar rows"

    @property
    def weights(self) -> Floats:
        """Each filled column has weights of its own. This is their average."""
        used = len(self.table.used)
        total = sum((filling.weights for filling in self.fillings), np.full(used, 1e-12))
        return total / total.sum()

    @property
    def in_force(self) -> dict[str, Any]:
        given = self.settings.given()
        return {name: given[name] for name in ("k", "within", "before", "group") if name in given}

    def column(self, filling: Filling) -> Column:
        return self.table.used[filling.column]

    def as_cells(self, column: Column, values: Floats) -> list[Cell]:
        """Return the model's numbers as the column's own kind of cell, and None for NaN."""
        if column.kind == "category":
            return take((*column.categories, None), np.nan_to_num(values, nan=-1).astype(np.intp))
        cells, kinds = blank_for_nan(values), self._kinds[column.name]
        if column.kind == "date":
            return [None if days is None else as_date(days) for days in cells]
        if timedelta in kinds:
            return [None if days is None else as_date(days) - as_date(0) for days in cells]
        if time in kinds:
            return [None if days is None else as_date(days).time() for days in cells]
        return cells

    @cached_property
    def _kinds(self) -> dict[str, set[type]]:
        cells = self.table.known.cells.items()
        return {name: set(map(type, getattr(strip, "others", strip))) for name, strip in cells}

    def filled_cells(self, filling: Filling) -> list[Cell]:
        """The whole column. Numbers and dates that were typed as text are as they were read."""
        column = self.column(filling)
        cells = self.table.known.cells[column.name]
        if column.kind == "category":
            merged, rows = list(cells[:]), filling.rows[~np.isnan(filling.values)]
            own, values = rows, filling.values[~np.isnan(filling.values)]
            replacements = self.as_cells(column, values)
        else:
            values = column.values.copy()
            values[filling.rows] = filling.values
            merged, own = self.as_cells(column, values), np.flatnonzero(np.isnan(values))
            replacements = take(cells, own)
        for row, cell in zip(own.tolist(), replacements, strict=True):
            merged[row] = cell
        return merged

    def addresses(self, filling: Filling, at: Ints | slice = slice(None)) -> list[str]:
        """Where the blanks are on the user's own sheet."""
        known = self.table.known
        column = known.sheet_columns[self.column(filling).name]
        return [address(row - 1, column) for row in known.numbers[filling.rows[at]].tolist()]

    @staticmethod
    def remarks(filling: Filling) -> list[str]:
        kinds = np.where(np.isnan(filling.values), 2, filling.few)
        return take(("", "few donors", "not filled"), kinds)

    @property
    def story(self) -> list[str]:
        if not self.fillings:
            return ["There is no blank to fill."]
        blanks = sum(len(filling.rows) for filling in self.fillings)
        counts = [int(np.count_nonzero(~np.isnan(filling.values))) for filling in self.fillings]
        filled = counted(blanks, "blank")
        filled = filled if sum(counts) == blanks else f"{sum(counts):,} of {filled}"
        method = (
            "Each value comes from donors: the nearest rows that have that column, judged on the "
            "columns that say most about it. Donors vote on a category, and their numbers are "
            "averaged and then rounded to a value that the column could hold."
        )
        return [
            f"Filled {filled} in {counted(len(self.fillings), 'column')}.",
            " ".join([method, *self.rules_text("donor")]),
            "To test this, known cells were hidden and recovered. Beside each score is that of "
            "filling with the column's median or commonest value.",
        ]

    @property
    def notes(self) -> list[str]:
        return [*self._about_cells(), *self._about_scores(), *self.table.notes]

    def _about_cells(self) -> Iterator[str]:
        values = [column.values for column in self.table.used]
        bare = np.logical_and.reduce([np.isnan(column) for column in values])
        kinds = {
            "Not filled, because the row has nothing to compare": lambda f: bare[f.rows],
            "Not filled, because no row may be a donor": lambda f: (
                np.isnan(f.values) & ~bare[f.rows]
            ),
            "Few rows may be donors, so those were used": lambda f: f.few & ~np.isnan(f.values),
        }
        for said, test in kinds.items():
            found = [(filling, np.flatnonzero(test(filling))) for filling in self.fillings]
            if count := sum(len(at) for _, at in found):
                first = [*chain.from_iterable(self.addresses(f, at[:5]) for f, at in found)][:5]
                some = f"{counted(count, 'cell')} ({', '.join(first)}, ...)"
                yield f"{said}: {some if count > 5 else listed(first)}."

    def _about_scores(self) -> Iterator[str]:
        def named(fillings: list[Filling]) -> str:
            return listed([one_line(self.column(filling).name) for filling in fillings], 8)

        doubted = [filling for filling in self.fillings if _is_in_doubt(filling)]
        if weak := [filling for filling in doubted if filling.score.rows]:
            yield (
                f"In {named(weak)}, the donors were not clearly better than one value for every "
                "blank, so take those cells as rough guesses."
            )
        if untested := [filling for filling in doubted if not filling.score.rows]:
            yield f"Too few cells are known to test the filling of {named(untested)}."

    def leans_on(self, filling: Filling) -> list[str]:
        """The columns that counted most in finding donors."""
        heaviest = np.argsort(-filling.weights.round(9), kind="stable")[:_LEANED_ON]
        heaviest = heaviest[filling.weights[heaviest] > 0.5 * filling.weights.max()]
        return [column.name for column in take(self.table.used, heaviest)]

    def score_texts(self, filling: Filling) -> tuple[str, str]:
        """The donors' score and the baseline's, in words."""
        score, column = filling.score, self.column(filling)
        if not score.rows:
            return "", ""
        figures = score.value, score.baseline
        if score.name == "accuracy":
            own, naive = (f"{percent(figure)} right" for figure in figures)
        else:
            amounts = Amounts(column, Amounts.of(column).decimals + 1)
            own, naive = (f"off by {amounts.difference(figure)}" for figure in figures)
        return own, naive

    def score_fields(self) -> Fields:
        scores = [filling.score for filling in self.fillings]
        return {
            "column": [self.column(filling).name for filling in self.fillings],
            "blanks": [len(filling.rows) for filling in self.fillings],
            "filled": [int((~np.isnan(filling.values)).sum()) for filling in self.fillings],
            "k": [filling.k for filling in self.fillings],
            "vote": [filling.vote for filling in self.fillings],
            "name": [score.name for score in scores],
            "value": blank_for_nan(np.array([score.value for score in scores])),
            "baseline": blank_for_nan(np.array([score.baseline for score in scores])),
            "beats_baseline": [bool(score.beats_baseline) for score in scores],
            "tested": [score.rows for score in scores],
            "leans_on": list(map(self.leans_on, self.fillings)),
        }

    def cell_fields(self, filling: Filling) -> Fields:
        column = self.column(filling)
        return self.identities(filling.rows) | {
            "column": [column.name] * len(filling.rows),
            "cell": self.addresses(filling),
            "value": whole(self.as_cells(column, filling.values)),
            "confidence": blank_for_nan(filling.agreement),
            "note": self.remarks(filling),
            "unlisted_donors": (filling.donors.counts - np.diff(filling.donors.starts)).tolist(),
        }

    def donor_fields(self, filling: Filling) -> Fields:
        column, donors = self.column(filling), filling.donors
        values = whole(self.as_cells(column, column.values[donors.rows]))
        return self.identities(donors.rows) | {"value": values, "share": donors.shares.tolist()}

    def findings(self) -> Record:
        cells: list[Record] = []
        for filling in self.fillings:
            donors, edges = records(self.donor_fields(filling)), filling.donors.starts.tolist()
            each = [donors[start:stop] for start, stop in pairwise(edges)]
            cells += records(self.cell_fields(filling) | {"donors": each})
        return {"scores": records(self.score_fields()), "cells": cells}

    def grids(self) -> list[str]:
        shown, rest = self.fillings[:_SHOWN_COLUMNS], len(self.fillings[_SHOWN_COLUMNS:])
        texts = list(map(self.score_texts, shown))
        columns = [
            ("Column", [one_line(self.column(filling).name, 28) for filling in shown], "<"),
            (
                "Filled",
                [f"{count:,}" for count in self.score_fields()["filled"][: len(shown)]],
                ">",
            ),
            ("From donors", [own for own, _ in texts], "<"),
            ("Median or commonest", [naive for _, naive in texts], "<"),
        ]
        return [grid(columns) + (f"\n  ... and {counted(rest, 'more column')}" if rest else "")]


def _is_in_doubt(filling: Filling) -> bool:
    score = filling.score
    flawless = score.rows and score.value == (score.name == "accuracy")
    return not (score.beats_baseline or flawless or np.isnan(filling.values).all())
