"""What a report on a prediction is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from knn_excel.model.outcome import Outcome
from knn_excel.report.answers import Answers
from knn_excel.settings import Settings
from knn_excel.table.typed import Column, Table


@dataclass(frozen=True)
class Run:
    table: Table
    outcome: Outcome  # its columns are table.used, and its classes table.target.categories
    settings: Settings  # as the user gave them

    @cached_property
    def answers(self) -> Answers:
        return Answers(self.table, self.outcome)

    @property
    def target(self) -> Column:
        return self.answers.target

    @property
    def in_force(self) -> dict[str, Any]:
        """The model's settings, whether given or chosen."""
        return self.outcome.settings
