"""The labeled rows as arrays, and what follows from their content."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model import content

BLANK_CATEGORY = -1.0


@dataclass(frozen=True)
class Cases:
    """Rows by columns, NaN where blank, with the values that the neighbor rules look at."""

    values: Floats
    within: Floats | None = None
    before: Floats | None = None
    group: Floats | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asfortranarray(self.values))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints) -> Self:
        rules = (self.within, self.before, self.group)
        values = self.values.T.take(rows, axis=1).T  # by column, as they lie in memory
        return type(self)(values, *(None if r is None else r[rows] for r in rules))

    @property
    def groups(self) -> Ints:
        """The group rule's codes, with -1 for none."""
        return np.full(len(self), -1) if self.group is None else whole_codes(self.group)


def whole_codes(column: Floats) -> Ints:
    return np.nan_to_num(column, nan=BLANK_CATEGORY).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Problem:
    known: Cases
    labels: Floats  # numbers, or the positions of classes in text order
    classes: int  # 0 in regression
    names: tuple[str, ...]  # for messages alone
    categorical: Bools
    dates: Bools
    weights: Floats | None = None  # the user's
    ids: Ints | None = None  # equal for rows about one subject; -1 for none
    positive: int | None = None
    within_column: int | None = None  # neighbors are equal in it by rule, so it explains nothing

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def column_order(self) -> Ints:
        return content.column_order(self.known.values, self.labels)

    @cached_property
    def value_hashes(self) -> content.Hashes:
        return content.row_hashes(self.known.values[:, column] for column in self.column_order)

    @property
    def _labels_and_rules(self) -> list[Floats]:
        rules = (self.known.within, self.known.before, self.known.group)
        return [self.labels, *(column for column in rules if column is not None)]

    @cached_property
    def _hashes(self) -> content.Hashes:
        return content.row_hashes([self.value_hashes, *self._labels_and_rules])

    @cached_property
    def order(self) -> Ints:
        """Every row, in an order that neither sorting the sheet nor moving its columns changes."""
        columns = [self.known.values[:, column] for column in self.column_order]
        hashes = content.row_hashes(map(content.rounded, columns + self._labels_and_rules))
        ids = [] if self.ids is None else [self.ids]
        return content.row_order(hashes, lambda: [self._hashes, *ids])

    @cached_property
    def has_equal_rows(self) -> bool:
        hashes = np.sort(self.value_hashes)
        return bool((hashes[1:] == hashes[:-1]).any())

    @cached_property
    def pasted(self) -> Ints:
        if not self.has_equal_rows:
            return np.full(len(self), -1)
        columns = [*(self.known.values[:, column] for column in self.column_order), self.labels]
        return content.pasted_copies(self._hashes, columns, self.ids)

    @cached_property
    def units(self) -> Ints:
        """Rows that are held out together share a number: the place of their first in `order`."""
        links = [self.pasted, self.known.groups, *([] if self.ids is None else [self.ids])]
        units = np.empty(len(self), np.intp)
        units[self.order] = content.linked_rows(len(self), [link[self.order] for link in links])
        return units

    @cached_property
    def has_blanks(self) -> Bools:
        return np.array([np.isnan(column).any() for column in self.known.values.T])

    @cached_property
    def two_valued(self) -> Bools:
        """Per column. Among categories, blank counts as a value."""
        found = np.zeros(len(self.names), bool)
        for column, values in enumerate(self.known.values.T):
            if len(np.unique(values[:50])) <= 3:
                distinct = np.unique(values)
                blank_is_no_value = self.has_blanks[column] and not self.categorical[column]
                found[column] = len(distinct) - blank_is_no_value <= 2
        return found

    @cached_property
    def plausible(self) -> tuple[float, float]:
        """The range that an adjusted value, or the end of a range, may not leave."""
        return float(self.labels.min()), float(self.labels.max())

    def class_sizes(self, rows: Ints) -> Ints:
        return np.bincount(self.labels[rows].astype(np.intp), minlength=self.classes)

    def count_units(self, rows: Ints) -> int:
        return int(np.count_nonzero(np.bincount(self.units[rows])))
