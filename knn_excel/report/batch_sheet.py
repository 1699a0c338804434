"""The workbook that sums up a batch, with a line for each file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Self

import numpy as np

from knn_excel.errors import counted
from knn_excel.report.page import Field, Page
from knn_excel.report.run import Run
from knn_excel.report.story import score_format
from knn_excel.xlsx.draft import Draft

SHEET = "KNN Batch"


@dataclass(frozen=True)
class Figures:
    """What a line says about a file that was predicted."""

    target: str
    labeled_rows: int
    predictions: int
    held_out: bool  # the file had no new rows, so its labeled rows were predicted
    k: int
    score_name: str
    score: float
    baseline: float
    beats_baseline: bool
    score_format: str

    @classmethod
    def of(cls, run: Run) -> Self:
        score, values = run.outcome.score, run.outcome.predictions.values
        return cls(
            run.target.name,
            len(run.table.known),
            int(np.count_nonzero(~np.isnan(values))),
            run.answers.held_out,
            run.in_force["k"],
            *(score.name, score.value, score.baseline, score.beats_baseline),
            score_format(run),
        )


@dataclass(frozen=True)
class Line:
    source: Path
    output: Path | None
    error: str
    answer: str  # of a job that has no figures
    figures: Figures | None


def write_batch(draft: Draft, lines: Sequence[Line], folder: Path) -> None:
    """`folder` is where the summary goes. Outputs are linked from there."""
    page = Page(draft, SHEET)
    failed = {at: "flag" for at, line in enumerate(lines) if line.error}
    done = counted(len(lines) - len(failed), "file")
    page.title("Batch summary", f"{done} done" + (f", {len(failed):,} failed." if failed else "."))
    outputs = [_from(folder, line.output) if line.output else None for line in lines]
    fields = [
        Field("File", _short_names([line.source for line in lines]), style="label", widest=50),
        Field("Result", ["failed" if line.error else "done" for line in lines], marked=failed),
        *(_figure_fields(lines) if any(line.figures for line in lines) else ()),
        Field("Saved as", outputs, widest=50),
        Field("Note", list(map(_note, lines)), marked=failed, wrap=True, widest=70),
    ]
    body = page.table(fields, frozen=1, filters=True)
    headers = [field.header for field in fields]
    for row, (line, output) in enumerate(zip(lines, outputs, strict=True), body.top):
        if figures := line.figures:
            style = page.style("cell", figures.score_format, align="right")
            scores = (figures.score, figures.baseline)
            page.sheet.write_row(row, headers.index("Score"), scores, style)
        if output and "#" not in output:  # a link takes what follows "#" for a cell
            style = page.style("link", align="left", indent=1)
            page.sheet.write_url(
                row, headers.index("Saved as"), f"external:{output}", style, output
            )
    page.finish()


def _figure_fields(lines: Sequence[Line]) -> list[Field]:
    def each(name: str) -> list[object]:
        return [getattr(line.figures, name, None) for line in lines]

    return [
        Field("Predicted column", each("target")),
        Field("Labeled rows", each("labeled_rows"), "#,##0"),
        Field("Predictions", each("predictions"), "#,##0"),
        Field("k", each("k"), "0"),
        Field("Measure", each("score_name")),
        Field("Score", each("score"), "#,##0.000"),
        Field("Baseline", each("baseline"), "#,##0.000"),
    ]


def _note(line: Line) -> str | None:
    if not line.figures:
        return line.error or line.answer or None
    said = ["No new rows, so each labeled row was predicted from others."] * line.figures.held_out
    said += ["Not clearly better than the baseline."] * (not line.figures.beats_baseline)
    return " ".join(said) or None


def _short_names(paths: Sequence[Path]) -> list[str]:
    """Leave out the folders that all the files share."""
    split = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100
    levels = zip(*(parts[:-1] for parts in split), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [str(Path(*parts[shared:])) for parts in split]


def _from(folder: Path, path: Path) -> str:
    try:
        return os.path.relpath(path, folder)
    except ValueError:  # on another drive
        return str(path.absolute())
