"""What the verbs return."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from knn_excel.api.request import PathLike
from knn_excel.model.outcome import Score
from knn_excel.report import frames, notes, records, terminal
from knn_excel.report.run import Run
from knn_excel.report.stored_settings import lines_of_other_verbs
from knn_excel.settings import Settings
from knn_excel.table.typed import Table
from knn_excel.xlsx.read import Book

if TYPE_CHECKING:
    from pandas import DataFrame

    from knn_excel.api.beside import Beside
    from knn_excel.api.saving import Contents
    from knn_excel.xlsx.draft import Draft


class _AnyRun(Protocol):
    @property
    def table(self) -> Table: ...
    @property
    def settings(self) -> Settings: ...


class Savable[AnyRun: _AnyRun](ABC):
    verb: str

    def __init__(self, run: AnyRun, book: Book | None = None) -> None:
        self.run, self.book = run, book
        self._saving_notes: list[str] = []

    @property
    def source(self) -> Path | None:
        return self.book.path if self.book else None

    def save(
        self,
        path: PathLike | None = None,
        into: PathLike | None = None,
        *,
        overwrite: bool = False,
        in_place: bool = False,
    ) -> Path:
        """Add the result sheets to a copy of the source, or of `into`. Return the copy's path."""
        from knn_excel.api.saving import save

        return save(self._contents(), path, into, overwrite=overwrite, in_place=in_place)

    def as_download(self) -> tuple[str, bytes]:
        """Return the default name and the bytes of what `save` would write, touching no file."""
        from knn_excel.api.saving import as_download

        return as_download(self._contents())

    def _contents(self) -> Contents:
        from knn_excel.api.saving import Contents

        def write(draft: Draft) -> None:
            self._saving_notes = draft.notes
            self._write(draft)

        alone = bool(self.run.settings.report_only)
        return Contents(self.verb, write, self.run.table, self.book, alone, self._beside())

    def noted_run(self) -> AnyRun:
        """The run, with what the last save had to say among its table's notes."""
        if not self._saving_notes:
            return self.run
        table = replace(self.run.table, notes=(*self.run.table.notes, *self._saving_notes))
        return replace(self.run, table=table)  # type: ignore[type-var]

    def _beside(self) -> Beside | None:
        return None

    @abstractmethod
    def _write(self, draft: Draft) -> None: ...

    @abstractmethod
    def as_json(self, output: Path | None = None) -> dict[str, Any]:
        """What `--json` prints."""

    @abstractmethod
    def answer(self, output: Path | None = None) -> str:
        """What the command prints."""

    def __str__(self) -> str:
        return self.answer()


class Result(Savable[Run]):
    """Predictions, with their neighbors and their score."""

    verb = "predict"

    @cached_property
    def predictions(self) -> DataFrame:
        return frames.predictions(self.run)

    @cached_property
    def neighbors(self) -> DataFrame:
        return frames.neighbors(self.run)

    @cached_property
    def k_accuracy(self) -> DataFrame:
        return frames.k_accuracy(self.run)

    @cached_property
    def columns(self) -> DataFrame:
        return frames.columns(self.run)

    @cached_property
    def comparison(self) -> DataFrame:
        """kNN and other kinds of model on the same rows, best first. Fitted on first use."""
        return frames.models(self.run)

    @cached_property
    def coefficients(self) -> DataFrame:
        """Those of the comparison's linear models."""
        return frames.coefficients(self.run)

    @property
    def score(self) -> Score:
        return self.run.outcome.score

    @property
    def settings(self) -> dict[str, Any]:
        """The model's settings, whether given or chosen."""
        return self.run.in_force

    @property
    def notes(self) -> list[str]:
        return notes.notes(self.noted_run())

    def as_json(self, output: Path | None = None) -> dict[str, Any]:
        return records.as_json(self.noted_run(), output)

    def answer(self, output: Path | None = None) -> str:
        return terminal.answer(self.noted_run(), output)

    def _write(self, draft: Draft) -> None:
        from knn_excel.report.sheets import write_sheets

        write_sheets(draft, self.run, lines_of_other_verbs(self.book, self.verb))

    def _beside(self) -> Beside:
        from knn_excel.api.beside import Beside

        return Beside(self.run)
