"""The model's arrays in the user's terms: their rows, their labels and their IDs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.errors import counted
from knn_excel.model.outcome import Outcome
from knn_excel.report.wording import Amounts, as_date, listed, one_line
from knn_excel.table.typed import Cell, Column, Rows, Table
from knn_excel.xlsx.strip import Strip


def take[Item](items: Sequence[Item], positions: Ints) -> list[Item]:
    if isinstance(items, Strip):
        return cast(list[Item], items.take(positions)[:])
    return list(map(items.__getitem__, positions.tolist()))


def blank_for_nan(numbers: Floats) -> list[Any]:
    """Return nested lists, with None for NaN and infinity, which JSON and cells cannot hold."""
    cells = numbers.astype(object)
    cells[~np.isfinite(numbers)] = None
    return cells.tolist()


def labels_of(table: Table, values: Floats) -> list[Cell]:
    """Return the model's numbers as the target's labels, amounts or dates, and None for NaN."""
    assert table.target is not None
    if table.task == "classify":
        codes = np.where(np.isnan(values), -1, values).astype(int)
        return take((*table.target.categories, None), codes)
    cells = blank_for_nan(values)
    if table.target.kind == "date":
        return [None if days is None else as_date(days) for days in cells]
    return cells


@dataclass(frozen=True)
class Answers:
    """Each list has one entry per predicted row, in the order of `outcome.predictions`."""

    table: Table
    outcome: Outcome

    @property
    def target(self) -> Column:
        assert self.table.target is not None
        return self.table.target

    @property
    def classifies(self) -> bool:
        return self.table.task == "classify"

    @property
    def held_out(self) -> bool:
        """Whether labeled rows were predicted, for want of new ones."""
        return self.outcome.labeled_rows is not None

    @property
    def rows(self) -> Rows:
        """The block that the predicted rows stand in."""
        return self.table.known if self.held_out else self.table.new

    @cached_property
    def positions(self) -> Ints:
        """Where each predicted row is in `rows`."""
        labeled = self.outcome.labeled_rows
        return np.arange(len(self.rows)) if labeled is None else labeled

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def numbers(self) -> Ints:
        return self.rows.numbers[self.positions]

    @cached_property
    def order(self) -> Ints:
        """The predicted rows that a reader is shown: a call list's best first, else all in turn."""
        call_list = self.outcome.call_list
        return call_list.order if call_list else np.arange(len(self))

    @cached_property
    def amounts(self) -> Amounts:
        return Amounts.of(self.target)

    @property
    def classes(self) -> tuple[Cell, ...]:
        """The labels that `class_shares` has columns for."""
        return self.target.categories[: self.outcome.predictions.class_shares.shape[1]]

    @property
    def positive(self) -> Cell:
        position = self.table.positive
        return None if position is None else self.target.categories[position]

    def labels(self, values: Floats) -> list[Cell]:
        return labels_of(self.table, values)

    def text(self, value: float) -> str:
        """Return one of the model's numbers for a sentence."""
        if np.isnan(value):
            return ""
        if self.classifies:
            return one_line(self.target.categories[int(value)])
        return self.amounts.text(value)

    @cached_property
    def predicted(self) -> list[Cell]:
        return self.labels(self.outcome.predictions.values)

    @cached_property
    def actual(self) -> Floats | None:
        """The rows' own labels as the model's numbers, or None where no row has one."""
        values = self.target.values[self.positions] if self.held_out else self.target.new_values
        return None if np.isnan(values).all() else values

    def cells(self, column: str, which: Ints) -> list[Cell]:
        """Return what some predicted rows hold in a column, which their block may lack."""
        if column not in self.rows.cells:
            return [None] * len(which)
        return take(self.rows.cells[column], self.positions[which])

    @cached_property
    def owners(self) -> Ints:
        """For each listed neighbor, the predicted row that it is a neighbor of."""
        return np.repeat(np.arange(len(self)), np.diff(self.outcome.predictions.neighbors.starts))

    @cached_property
    def voters(self) -> Ints:
        """Rows tied for the last place all vote, so there may be more than k."""
        listing = self.outcome.predictions.neighbors
        return np.diff(listing.starts) + listing.unlisted

    @cached_property
    def flagged(self) -> dict[str, Bools]:
        """For each flag, the rows that carry it."""
        made = self.outcome.predictions
        missing = np.isnan(made.values)
        enough = cast(int, self.outcome.settings["k"]) if self.table.rules else 0
        return {
            "not predicted": missing,
            "tie": made.tie & ~missing,
            "no close match": made.far & ~missing,
            "few neighbors": (made.voters < enough) & ~missing,
            "blanks": self.lacking.sum(axis=1) > 0,
            "new category": self.unseen.sum(axis=1) > 0,
        }

    @cached_property
    def lacking(self) -> Bools:
        """Rows by used columns: where a new row is blank, and so was not compared."""
        # A labeled row's blank is filled, and a blank is a category where labeled rows have it.
        skipped = [
            not (self.held_out or (column.kind == "category" and np.isnan(column.values).any()))
            for column in self.table.used
        ]
        return np.isnan(self.outcome.cases.values) & skipped

    @cached_property
    def barred(self) -> Bools:
        """The rows with no prediction because a rule allows no neighbor, not for their blanks."""
        has_values = (~np.isnan(self.outcome.cases.values)).sum(axis=1) > 0
        return self.flagged["not predicted"] & has_values & bool(self.table.rules)

    @cached_property
    def unseen(self) -> Bools:
        """Rows by used columns: where a new row has a category that no labeled row has."""
        unseen = np.zeros_like(self.lacking)
        for position, column in enumerate(self.table.used):
            if column.kind == "category" and not self.held_out:
                unseen[:, position] = column.new_values > np.nanmax(column.values)
        return unseen

    @cached_property
    def flags(self) -> list[list[str]]:
        flags: list[list[str]] = [[] for _ in range(len(self))]
        for flag, rows in self.flagged.items():
            for row in np.flatnonzero(rows).tolist():
                flags[row].append(flag)
        return flags

    @cached_property
    def remarks(self) -> list[str]:
        """The flags in words, "" for most rows."""
        return [
            "; ".join(self._remark(flag, row) for flag in flags) if flags else ""
            for row, flags in enumerate(self.flags)
        ]

    def _remark(self, flag: str, row: int) -> str:
        if flag == "not predicted" and self.barred[row]:
            return "not predicted: no labeled row may be its neighbor"
        if flag == "few neighbors":
            return f"only {counted(int(self.outcome.predictions.voters[row]), 'neighbor')}"
        if flag == "blanks":
            return f"lacks {self.column_names(self.lacking[row])}"
        if flag == "new category":
            return f"new value in {self.column_names(self.unseen[row])}"
        return flag

    def column_names(self, chosen: Bools) -> str:
        return listed(take(self.used_names, np.flatnonzero(chosen)))

    @cached_property
    def used_names(self) -> list[str]:
        return [one_line(column.name) for column in self.table.used]


def ids_of(rows: Rows, id_column: str | None, positions: Ints) -> list[Cell]:
    if id_column is None or id_column not in rows.cells:
        return [None] * len(positions)
    return take(rows.cells[id_column], positions)


def names_of(rows: Rows, id_column: str | None, positions: Ints) -> list[str]:
    """Return what rows are called in a sentence: "C012", "#1047" or, with no ID, "row 7"."""
    distinct, back = np.unique(positions, return_inverse=True)
    names = [
        f"row {number}" if id is None else "#" * (not isinstance(id, str)) + one_line(id, 30)
        for id, number in zip(
            ids_of(rows, id_column, distinct), rows.numbers[distinct].tolist(), strict=True
        )
    ]
    return take(names, back)
