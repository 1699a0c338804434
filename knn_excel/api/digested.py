"""What the results of similar and fill have in common."""

from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from knn_excel.api.result import Savable
from knn_excel.report.digest import Digest
from knn_excel.report.records import Fields
from knn_excel.report.stored_settings import lines_of_other_verbs

if TYPE_CHECKING:
    from pandas import DataFrame

    from knn_excel.xlsx.draft import Draft


class Digested[AnyDigest: Digest](Savable[AnyDigest]):
    @cached_property
    def columns(self) -> DataFrame:
        """How each column was read."""
        return frame_of(self.run.column_fields())

    @property
    def settings(self) -> dict[str, Any]:
        return self.run.in_force

    @property
    def notes(self) -> list[str]:
        return self.noted_run().notes

    def as_json(self, output: Path | None = None) -> dict[str, Any]:
        return self.noted_run().as_json(output)

    def answer(self, output: Path | None = None) -> str:
        return self.noted_run().answer(output)

    @abstractmethod
    def _write_findings(self, draft: Draft) -> None: ...

    def _write(self, draft: Draft) -> None:
        from knn_excel.report.digest_sheets import write_settings

        self._write_findings(draft)
        write_settings(draft, self.run, lines_of_other_verbs(self.book, self.verb))


def frame_of(fields: Fields) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(fields)
