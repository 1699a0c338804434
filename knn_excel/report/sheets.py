"""The sheets of a run, in the order of their tabs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from knn_excel.report import (
    compare_sheet,
    distances_sheet,
    k_sheet,
    map_sheet,
    neighbors_sheet,
    predictions_sheet,
    quality_sheet,
    settings_sheet,
)
from knn_excel.report.run import Run
from knn_excel.report.stored_settings import OtherLine
from knn_excel.report.summary_sheet import write_summary
from knn_excel.xlsx.draft import Draft


@dataclass(frozen=True)
class _Sheet:
    role: str
    write: Callable[[Draft, Run], None]
    holds: str  # for the Summary's list of sheets
    wanted: Callable[[Run], bool] = lambda run: not run.settings.report_only


_AFTER_SUMMARY = (
    _Sheet(
        predictions_sheet.NAME,
        predictions_sheet.write_predictions,
        "Every prediction, with how sure it is and why.",
        lambda run: True,
    ),
    _Sheet(
        neighbors_sheet.NAME,
        neighbors_sheet.write_neighbors,
        "The labeled rows behind each prediction.",
        lambda run: True,
    ),
    _Sheet(
        distances_sheet.NAME,
        distances_sheet.write_distances,
        "One prediction worked out again in plain formulas, with a row and a k to change.",
    ),
    _Sheet(k_sheet.NAME, k_sheet.write_k_accuracy, "The score at each number of neighbors."),
    _Sheet(quality_sheet.NAME, quality_sheet.write_quality, "Where the predictions go wrong."),
    _Sheet(map_sheet.NAME, map_sheet.write_map, "The rows and the answers, as pictures."),
    _Sheet(
        compare_sheet.NAME,
        compare_sheet.write_compare,
        "Other kinds of model, scored on the same rows.",
        lambda run: bool(run.settings.compare and not run.settings.report_only),
    ),
)


def write_sheets(draft: Draft, run: Run, others: Sequence[OtherLine]) -> None:
    write_settings = partial(settings_sheet.write_run_settings, others=others)
    settings = _Sheet(settings_sheet.NAME, write_settings, settings_sheet.HOLDS)
    sheets = [sheet for sheet in (*_AFTER_SUMMARY, settings) if sheet.wanted(run)]
    write_summary(draft, run, {sheet.role: sheet.holds for sheet in sheets})
    for sheet in sheets:
        sheet.write(draft, run)
