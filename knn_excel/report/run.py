"""What a report on a prediction is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from knn_excel.errors import counted
from knn_excel.model.outcome import Outcome
from knn_excel.report.answers import Answers
from knn_excel.report.why import why
from knn_excel.settings import Settings
from knn_excel.table.typed import Column, Table
from knn_excel.xlsx.refs import on_sheet


@dataclass(frozen=True)
class Run:
    table: Table
    outcome: Outcome  # its columns are table.used, and its classes table.target.categories
    settings: Settings  # as the user gave them

    @cached_property
    def answers(self) -> Answers:
        return Answers(self.table, self.outcome)

    @cached_property
    def why(self) -> list[str]:
        return why(self.answers)

    @property
    def target(self) -> Column:
        return self.answers.target

    @property
    def in_force(self) -> dict[str, Any]:
        """The model's settings, whether given or chosen."""
        return self.outcome.settings

    @property
    def chosen(self) -> dict[str, Any]:
        """What the run used for each setting that has a value, whether given or guessed."""
        table = self.table
        guessed = {
            "target": self.target.name,
            "task": table.task,
            "data": on_sheet(table.known.sheet, table.known.range) or None,
            "new": counted(len(table.new), "row"),
        }
        return self.settings.given() | guessed | self.in_force

    @cached_property
    def number_formats(self) -> dict[str, str]:
        return {column.name: column.number_format for column in self.table.columns}
