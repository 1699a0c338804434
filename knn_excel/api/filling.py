"""The fill verb."""

from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from knn_excel.api.digested import Digested, frame_of
from knn_excel.api.gaps import for_filling
from knn_excel.api.problem import problem_of
from knn_excel.api.request import PathLike, Request
from knn_excel.errors import KnnError, counted
from knn_excel.model.fill import Filling, fillings
from knn_excel.report.fill_run import FillRun
from knn_excel.report.records import Fields
from knn_excel.settings import Settings
from knn_excel.table.sources import is_from
from knn_excel.table.typed import Table
from knn_excel.xlsx.read import Book

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from knn_excel.xlsx.draft import Draft


def fill(source: Any, *, settings: PathLike | None = None, **keywords: Any) -> FillResult:
    """Fill the blanks of every column from the nearest rows that have a value there.

    `source`, `settings` and `keywords` are as for `predict`; the source is not changed.
    Raises KnnError for a problem in any of them.
    """
    request = Request.open("fill", source, keywords, settings)
    with request.reading() as table:
        frame = source.copy() if is_from("pandas", source) else None
        return fill_in(table, request.settings, request.book, frame)


def fill_in(
    table: Table, settings: Settings, book: Book | None, frame: DataFrame | None = None
) -> FillResult:
    table = for_filling(table, settings)
    if len(table.used) < 2:
        raise KnnError(
            "Blanks are filled from a row's other columns, but the table has "
            f"{counted(len(table.used), 'usable column')}. Add a column that describes the "
            "rows, or name more with --columns."
        )
    run = FillRun(table, settings, tuple(fillings(problem_of(table), settings)))
    return FillResult(run, book, frame)


class FillResult(Digested[FillRun]):
    """A table with its blanks filled, the donors of each, and a score for each column."""

    verb = "fill"

    def __init__(self, run: FillRun, book: Book | None, frame: DataFrame | None) -> None:
        super().__init__(run, book)
        self._frame = frame

    @cached_property
    def filled(self) -> DataFrame:
        """The whole table. A DataFrame keeps its index and, where they fit, its types."""
        run, known = self.run, self.run.table.known
        columns = {run.column(filling).name: filling for filling in run.fillings}
        if self._frame is None or self._frame.ndim == 1:
            cells = {name: list(cells[:]) for name, cells in known.cells.items()}
            return frame_of(cells | {name: run.filled_cells(f) for name, f in columns.items()})
        frame = self._frame.copy()
        for name, filling in columns.items():
            place = known.sheet_columns[name]
            frame.isetitem(place, self._filled_series(frame.iloc[:, place], filling))
        return frame

    def _filled_series(self, own: Series, filling: Filling) -> Series:
        run, column = self.run, self.run.column(filling)
        places = run.table.known.numbers - 2  # as if the header stood in row 1
        if own.dtype.kind == "O" and column.kind != "category":
            # Numbers and dates that were typed as text do not go back to text.
            merged = own.astype(object)
            merged.iloc[places] = run.filled_cells(filling)
            return merged.infer_objects()
        got = ~np.isnan(filling.values)
        cells: list[Any] = run.as_cells(column, filling.values[got])
        if zone := getattr(own.dtype, "tz", None):
            from pandas import DatetimeIndex

            local = DatetimeIndex(cells).tz_localize(zone, [False] * len(cells), "shift_forward")
            cells = local.tolist()
        merged = own.astype(object)
        merged.iloc[places[filling.rows[got]]] = cells
        with suppress(TypeError, ValueError):
            return merged.astype(own.dtype)
        return merged

    @cached_property
    def cells(self) -> DataFrame:
        """One row per blank, with the value that it got."""
        return _stacked([self.run.cell_fields(filling) for filling in self.run.fillings])

    @cached_property
    def donors(self) -> DataFrame:
        """One row per listed donor. `for_row` and `column` say which cell it served."""
        run, parts = self.run, []
        for filling in run.fillings:
            served = np.repeat(filling.rows, np.diff(filling.donors.starts))
            column: Fields = {"column": [run.column(filling).name] * len(served)}
            parts.append(run.identities(served, "for_") | column | run.donor_fields(filling))
        return _stacked(parts)

    @cached_property
    def scores(self) -> DataFrame:
        """One row per column with blanks: how well its hidden cells were recovered."""
        return frame_of(self.run.score_fields()).astype({"value": float, "baseline": float})

    def _write_findings(self, draft: Draft) -> None:
        from knn_excel.report.fill_sheets import write_fill

        write_fill(draft, self.run)


def _stacked(parts: list[Fields]) -> DataFrame:
    names = parts[0] if parts else ("row", "column", "value")
    return frame_of({name: [*chain.from_iterable(part[name] for part in parts)] for name in names})
