"""What the results of similar and fill have in common."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from knn_excel.api.result import Savable
from knn_excel.report.digest import Digest
from knn_excel.report.records import Fields

if TYPE_CHECKING:
    from pandas import DataFrame

AnyDigest = TypeVar("AnyDigest", bound=Digest)


class Digested(Savable[AnyDigest]):
    @cached_property
    def columns(self) -> "DataFrame":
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


def frame_of(fields: Fields) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(fields)
