"""The rules for the name of an output."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from knn_excel.api import files
from knn_excel.errors import KnnError


@dataclass(frozen=True)
class Destination:
    """What the user asked for. `original` is the file that gets the sheets, or names the report."""

    original: Path | None
    path: Path | None = None
    overwrite: bool = False
    in_place: bool = False
    report_only: bool = False
    other_inputs: Sequence[Path | None] = ()

    @property
    def is_default(self) -> bool:
        """Whether the name is ours to choose: none was given, or only a folder."""
        return not self.in_place and (self.path is None or os.path.isdir(self.path))  # noqa: PTH112

    def checked(self, has_macros: bool = False) -> Path:
        """Return the file to write, before any number is added, or raise why it cannot be."""
        if self.in_place:
            return self._checked_in_place()
        if self.is_default:
            return self._checked_default(has_macros)
        assert self.path
        if files.is_among(self.path, [self.original, *self.other_inputs]):
            raise KnnError(
                f'"{self.path}" is an input, and is never overwritten. Use another name, or '
                "--in-place, which adds the sheets to the workbook itself and keeps a backup."
            )
        self._check_suffix(self.path, has_macros)
        files.check_writable(self.path, overwrite=self.overwrite)
        return self.path

    def _checked_in_place(self) -> Path:
        if self.report_only:
            raise KnnError(
                "--in-place would replace your table by the report. Leave one of them out."
            )
        if not self.original or self.original.suffix.lower() not in files.WORKBOOK_SUFFIXES:
            raise KnnError(
                "--in-place works only on an .xlsx or .xlsm file. Leave it out to get a new "
                "workbook that holds both the data and the results."
            )
        if self.path and not files.is_among(self.path, [self.original]):
            raise KnnError("--in-place saves in the workbook itself, so it cannot go with -o.")
        files.check_writable(self.original, overwrite=True)
        return self.original

    def default_name(self, has_macros: bool) -> str:
        if not self.original:
            raise KnnError('The table came from no file, so name one: save("results.xlsx").')
        macros = has_macros or (self.original.suffix.lower() == ".xlsm" and not self.report_only)
        ending = files.REPORT if self.report_only else files.OUTPUT
        return files.default_name(self.original, ending, ".xlsm" if macros else ".xlsx")

    def _checked_default(self, has_macros: bool) -> Path:
        name = self.default_name(has_macros)
        assert self.original
        path = (self.path or self.original.parent) / name
        files.check_writable(path if self.replaces(path) else files.free_path(path), overwrite=True)
        return path

    def replaces(self, path: Path) -> bool:
        """Whether a file that is already there gives way. An input gets a number instead."""
        return self.overwrite and not files.is_among(path, [self.original, *self.other_inputs])

    def _check_suffix(self, path: Path, has_macros: bool) -> None:
        if path.suffix.lower() not in files.WORKBOOK_SUFFIXES:
            raise KnnError(
                f'The results are a workbook, so "{path}" must end in .xlsx or .xlsm, or be a '
                "folder that exists."
            )
        if has_macros and path.suffix.lower() != ".xlsm":
            raise KnnError(
                f"The workbook has macros, which an .xlsx file cannot hold. Save it as "
                f'"{path.with_suffix(".xlsm")}".'
            )
