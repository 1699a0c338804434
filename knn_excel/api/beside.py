"""What --beside writes on the user's own sheet."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knn_excel.api.predicting import distances
from knn_excel.arrays import Ints
from knn_excel.errors import KnnError
from knn_excel.report.fit import cells_width, text_width
from knn_excel.report.run import Run
from knn_excel.table.typed import Rows
from knn_excel.xlsx.beside import Block, NewColumn, write_beside
from knn_excel.xlsx.graft import Graft
from knn_excel.xlsx.marks import column_header, marked_columns
from knn_excel.xlsx.refs import area_of

_WIDEST = 40


@dataclass(frozen=True)
class Beside:
    run: Run

    def write(self, graft: Graft) -> None:
        """Write the columns if they were asked for, or if an earlier run left some."""
        asked = self.run.settings.beside
        has_earlier = bool(marked_columns(graft.host))
        if not asked and not has_earlier:
            return
        blocks = [] if asked is False else self._blocks(graft)
        if asked and not blocks:
            raise KnnError(
                "--beside writes next to the predicted rows, but they are not in the workbook "
                "that is saved. Leave out "
                + ("--beside or --report-only." if self.run.settings.report_only else "--beside.")
            )
        write_beside(graft, blocks)

    def _blocks(self, graft: Graft) -> list[Block]:
        draft, table, answers = graft.draft, self.run.table, self.run.answers
        sheet = draft.source_sheet if answers.held_out else draft.new_sheet
        blocks = _block(sheet, answers.rows, self._answer_columns())
        if len(table.new) == 1 and not answers.held_out and draft.source_sheet:
            together = (sheet, table.new.range) == (draft.source_sheet, table.known.range)
            columns = [*blocks.pop().columns] if together else []
            blocks += _block(draft.source_sheet, table.known, columns + self._distance_columns())
        return blocks

    def _answer_columns(self) -> list[NewColumn]:
        answers, made = self.run.answers, self.run.outcome.predictions
        rows, target = answers.numbers, answers.target
        if not answers.classifies:
            amounts = {"Prediction": made.values, "Low": made.low, "High": made.high}
            return [
                _column(role, rows, answers.labels(values), answers.amounts.number_format)
                for role, values in amounts.items()
                if role == "Prediction" or not np.isnan(values).all()
            ]
        columns = [
            _column("Prediction", rows, answers.predicted, target.number_format),
            _column("Confidence", rows, made.confidence.tolist(), "0%"),
        ]
        if (positive := self.run.table.positive) is not None:
            columns.append(_column("Share", rows, made.class_shares[:, positive].tolist(), "0%"))
        return columns

    def _distance_columns(self) -> list[NewColumn]:
        rows, (lengths, ranks) = self.run.table.known.numbers, distances(self.run)
        return [
            _column("Distance", rows, lengths.tolist(), "#,##0.000"),
            _column("Rank", rows, [rank or None for rank in ranks.tolist()], "0"),
        ]


def _block(sheet: str | None, rows: Rows, columns: list[NewColumn]) -> list[Block]:
    if not sheet or not (area := area_of(rows.range)):
        return []
    return [Block(sheet, area, rows.header_row - 1 if rows.header_row else None, columns)]


def _column(role: str, numbers: Ints, values: list[Any], number_format: str) -> NewColumn:
    # A header is often bold, and may have a filter's button.
    width = max(text_width(column_header(role)) * 1.1 + 3, cells_width(values, number_format) + 2)
    return NewColumn(role, (numbers - 1).tolist(), values, number_format, min(width, _WIDEST))
