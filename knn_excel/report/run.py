"""What a report on a prediction is made from."""

from dataclasses import dataclass

from knn_excel.model.outcome import Outcome
from knn_excel.settings import Settings
from knn_excel.table.typed import Table


@dataclass(frozen=True)
class Run:
    table: Table
    outcome: Outcome  # its columns are table.used, and its classes table.target.categories
    settings: Settings  # as the user gave them
