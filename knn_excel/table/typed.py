"""The typed table: what reading gives to the model and to the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from knn_excel.arrays import Floats, Ints
from knn_excel.xlsx.strip import Cell, Strip

__all__ = ["Cell", "Column", "Reader", "Rows", "Table"]


class Reader(Protocol):
    """The rule that was settled for a column, kept so that new rows meet the same one."""

    def read(self, strip: Strip) -> Floats: ...


@dataclass(frozen=True)
class Column:
    """One column, read by the same rule in the labeled rows and in the new ones.

    Values are NaN where blank, days since 1899-12-30 for a date, and for a category its position
    in `categories`. A column that is left out has no values, unless a neighbor rule needs them.
    """

    name: str
    kind: str  # number, category or date; else why not: id, text, constant, empty, helper
    used: bool
    reason: str  # why it is left out, or ""
    values: Floats
    new_values: Floats
    # Those of the labeled rows in text order (numbers by size), then those only new rows have.
    categories: tuple[Cell, ...] = ()
    number_format: str = ""
    reader: Reader | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Rows:
    """Rows as the user had them, and where."""

    numbers: Ints  # as in the sheet's margin; a DataFrame counts as if it stood at A1
    cells: Mapping[str, Sequence[Cell]]  # by column name, in the user's order; None is blank
    file: Path | None = None
    sheet: str = ""
    range: str = ""  # of the whole block, with its header: "A1:D42"
    header_row: int | None = None  # as in the margin
    sheet_columns: Mapping[str, int] = field(default_factory=dict)  # column A is 0

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True)
class Table:
    known: Rows  # the labeled rows; every row when there is no target
    new: Rows
    columns: tuple[Column, ...]  # all but the target, in the user's order
    target: Column | None  # a category when classifying; labeled new rows have new_values
    task: str  # classify or regress; "" when there is no target
    id_column: str | None = None  # the column that labels the neighbors
    # Per labeled row, the position of its ID among the sorted IDs; -1 where it has none.
    # None unless equal IDs mean the same subject.
    ids: Ints | None = None
    rules: Mapping[str, Column] = field(default_factory=dict)  # by "within", "before", "group"
    weights: Mapping[str, float] = field(default_factory=dict)  # the user's, by column name
    positive: int | None = None  # the positive label's position in target.categories
    notes: tuple[str, ...] = ()
    basis: Table | None = field(default=None, repr=False)  # the same table before any new rows

    @property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used)
