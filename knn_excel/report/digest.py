"""What the verbs without a target, similar and fill, report in the same way."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.errors import counted
from knn_excel.report.answers import ids_of, names_of
from knn_excel.report.records import Fields, Record, records, whole
from knn_excel.report.terminal import bullets, paragraph
from knn_excel.report.wording import listed, one_line
from knn_excel.settings import Settings
from knn_excel.table.typed import Table

_MOST_LINES = 50_000


@dataclass(frozen=True)
class Digest(ABC):
    verb: ClassVar[str]
    table: Table
    settings: Settings  # as the user gave them

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def story(self) -> list[str]:
        """The answer in a sentence, and then how it came about."""

    @property
    @abstractmethod
    def notes(self) -> list[str]: ...

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """Each used column's share of the distance."""

    @property
    @abstractmethod
    def in_force(self) -> dict[str, Any]:
        """The settings, whether given or chosen."""

    @abstractmethod
    def findings(self) -> Record:
        """The verb's own part of the JSON."""

    @abstractmethod
    def grids(self) -> list[str]:
        """The tables that a terminal shows."""

    def names(self, rows: Ints) -> list[str]:
        return names_of(self.table.known, self.table.id_column, rows)

    def identities(self, rows: Ints, prefix: str = "") -> Fields:
        known, id_column = self.table.known, self.table.id_column
        fields: Fields = {f"{prefix}row": known.numbers[rows].tolist()}
        if id_column:
            fields[f"{prefix}id"] = whole(ids_of(known, id_column, rows))
        return fields

    def rows_text(self, rows: Ints) -> str:
        numbers = [str(number) for number in self.table.known.numbers[rows[:6]].tolist()]
        if len(rows) > 5:
            return f"{counted(len(rows), 'row')} ({', '.join(numbers[:5])}, ...)"
        return f"row{'s' * (len(rows) > 1)} {listed(numbers)}"

    def rules_text(self, neighbor: str) -> list[str]:
        words = {"within": "the same", "before": "an earlier", "group": "another"}
        rules = self.table.rules.items()
        needs = [f"{words[rule]} {one_line(column.name)}" for rule, column in rules]
        return [f"A {neighbor} must have {listed(needs)}."] if needs else []

    def column_fields(self) -> Fields:
        columns, weights = self.table.columns, iter(self.weights.tolist())
        fields = {
            name: [getattr(column, name) for column in columns]
            for name in ("name", "kind", "used", "reason")
        }
        return fields | {"weight": [next(weights) if column.used else None for column in columns]}

    def as_json(self, output: Path | None) -> Record:
        known = self.table.known
        return {
            "input": str(known.file) if known.file else None,
            "output": str(output) if output else None,
            "sheet": known.sheet,
            "range": known.range,
            "table_rows": len(known),
            "summary": self.story,
            "settings": self.in_force,
            "columns": records(self.column_fields()),
            **self.findings(),
            "notes": self.notes,
        }

    def answer(self, output: Path | None) -> str:
        (said, *how), table = self.story, self.table
        left_out = [one_line(column.name) for column in table.columns if not column.used]
        reading = f"Left out: {listed(left_out, 8)}." if left_out else ""
        blocks = [
            paragraph(said),
            *self.grids(),
            paragraph(" ".join(how)),
            bullets([*self.notes, reading]),
            f"Saved {one_line(str(output), 4096)}" if output else "",
        ]
        return "\n\n".join(block for block in blocks if block)


def entries_of(starts: Ints, runs: Ints, most: int | None = None) -> tuple[Ints, Ints]:
    """Pick some runs from a list that holds them end to end, up to `most` entries of each.

    Return the entries, and where each run starts among them.
    """
    sizes = np.diff(starts)[runs].clip(max=most or np.iinfo(np.intp).max)
    firsts = np.append(0, sizes.cumsum())
    return np.arange(firsts[-1]) + np.repeat(starts[runs] - firsts[:-1], sizes), firsts


def room_for(sizes: Ints) -> int | None:
    """How many entries of each run a sheet has room for, or None if it has room for all."""
    most = max(_MOST_LINES // max(len(sizes), 1), 1)
    return most if sizes.sum() > _MOST_LINES and sizes.max() > most else None
