"""What a command asks for, done for one file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import knn_excel
from knn_excel.api.predicting import Predictor
from knn_excel.api.request import Request
from knn_excel.api.result import Result, Savable
from knn_excel.errors import KnnError, counted
from knn_excel.report.story import score_text
from knn_excel.report.wording import one_line
from knn_excel.table.read import with_new_rows
from knn_excel.table.typed import Table
from knn_excel.xlsx.read import open_book

if TYPE_CHECKING:
    from knn_excel.report.batch_sheet import Figures


@dataclass(frozen=True)
class Job:
    verb: str
    keywords: Mapping[str, Any]  # the settings, as they were typed
    output: Path | None = None
    overwrite: bool = False
    in_place: bool = False
    save: bool = True
    known: Path | None = None
    settings_from: Path | None = None
    as_json: bool = False


@dataclass(frozen=True)
class Done:
    source: Path
    output: Path | None = None
    error: str = ""
    answer: str = ""  # in full for a file on its own; among others, what `figures` cannot say
    line: str = ""  # for one of several
    record: dict[str, Any] | None = None  # what --json prints
    figures: Figures | None = None


class Known:
    """The labeled rows of one file, fitted once for the new rows of many."""

    def __init__(self, job: Job) -> None:
        request = Request.open("predict", job.known, job.keywords, job.settings_from)
        self._request = replace(request, settings=replace(request.settings, new=None))
        self._history: Table | None = None
        self._predictors: dict[tuple[str, ...], Predictor] = {}

    def predict(self, source: Path) -> Result:
        settings = self._request.settings
        book = open_book(source, settings.encoding, settings.decimal)
        if self._history is None:
            # The first file can tell which column to predict: the one that it lacks.
            with replace(self._request, new=book).reading() as table:
                self._history = table
        else:
            table = with_new_rows(self._history, book, settings)
        # A file that lacks a column needs a fit without it.
        columns = tuple(column.name for column in table.used)
        if columns not in self._predictors:
            self._predictors[columns] = Predictor(table, settings)
        return Result(self._predictors[columns].predict(table), book)


@dataclass(frozen=True)
class Task:
    job: Job
    source: Path
    output: Path | None  # a file, or a folder or None for the default name

    def alone(self, known: Known | None = None) -> Done:
        result, done = self._finished(known)
        return done if self.job.as_json else replace(done, answer=result.answer(done.output))

    def among_others(self, known: Known | None = None) -> Done:
        """Whatever goes wrong is this file's error, and stops no other."""
        try:
            result, done = self._finished(known)
            said, figures = _in_brief(result)
        except KnnError as error:
            return self.failed(str(error))
        except MemoryError:
            return self.failed("There is not enough memory. Try this file alone, or --jobs 1.")
        except Exception as error:
            return self.failed(f"knn-excel has a fault: {type(error).__name__}: {error}")
        saved = f" Saved {_shown(done.output)}" if done.output else ""
        line = f"{_shown(self.source)}: {said}{saved}"
        return replace(done, line=line, figures=figures, answer="" if figures else said)

    def failed(self, error: str) -> Done:
        record = {"input": str(self.source), "error": error} if self.job.as_json else None
        line = f"{_shown(self.source)}: {' '.join(error.split())}"
        return Done(self.source, error=error, line=line, record=record)

    def _finished(self, known: Known | None) -> tuple[Savable[Any], Done]:
        job = self.job
        if known:
            result: Savable[Any] = known.predict(self.source)
        else:
            other = {"settings": job.settings_from} if job.settings_from else {}
            result = getattr(knn_excel, job.verb)(self.source, **other, **job.keywords)
        output = None
        if job.save:
            output = result.save(self.output, overwrite=job.overwrite, in_place=job.in_place)
        record = result.as_json(output) | {"input": str(self.source)} if job.as_json else None
        return result, Done(self.source, output, record=record)


def _shown(path: Path) -> str:
    return one_line(str(path), 4096)


def _in_brief(result: Savable[Any]) -> tuple[str, Figures | None]:
    from knn_excel.report.batch_sheet import Figures

    if not isinstance(result, Result):
        return result.run.story[0], None
    run, score = result.run, result.score
    figures = Figures.of(run)
    made = counted(figures.predictions, "held-out prediction" if figures.held_out else "prediction")
    scores = f"{score_text(run, score.value)} (baseline {score_text(run, score.baseline)})"
    return f"{made}, {score.name} {scores}.", figures
