"""The similar verb."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from knn_excel.api.digested import Digested, frame_of
from knn_excel.api.problem import problem_of
from knn_excel.api.request import PathLike, Request
from knn_excel.arrays import Ints
from knn_excel.errors import KnnError, did_you_mean
from knn_excel.model.similar import MATCHES, Comparison, Matches
from knn_excel.report.similar_run import SimilarRun
from knn_excel.report.wording import quoted, shown
from knn_excel.settings import Settings
from knn_excel.table.categories import Spellings
from knn_excel.table.typed import Table
from knn_excel.xlsx.read import Book
from knn_excel.xlsx.strip import Strip

if TYPE_CHECKING:
    from pandas import DataFrame

    from knn_excel.xlsx.draft import Draft

_ROW = re.compile(r"(row\s*)?([0-9]{1,9})", re.IGNORECASE)
_MOST_SUGGESTED = 5000


def similar(source: Any, *, settings: PathLike | None = None, **keywords: Any) -> SimilarResult:
    """Find each row's nearest rows, with the odd rows and the duplicates first.

    With `like`, IDs or row numbers, list the rows most like those instead. `source`, `settings`
    and `keywords` are as for `predict`. Raises KnnError for a problem in any of them.
    """
    request = Request.open("similar", source, keywords, settings)
    with request.reading() as table:
        return similar_in(table, request.settings, request.book)


def similar_in(table: Table, settings: Settings, book: Book | None) -> SimilarResult:
    return SimilarResult(compared(table, Comparison(problem_of(table), settings), settings), book)


def compared(table: Table, comparison: Comparison, settings: Settings) -> SimilarRun:
    if not settings.like:
        everyone = comparison.lookalikes(np.arange(len(table.known)))
        return SimilarRun(table, settings, comparison, everyone, None)
    matches = matches_of(table, comparison, settings)
    return SimilarRun(table, settings, comparison, comparison.lookalikes(matches.rows), matches)


def matches_of(table: Table, comparison: Comparison, settings: Settings) -> Matches:
    chosen = rows_named(table, settings.like or ())
    if len(empty := chosen[comparison.blank[chosen]]):
        raise KnnError(
            f"--like: row {table.known.numbers[empty[0]]} is blank in every compared column, so "
            "no row is like it. Choose another."
        )
    return comparison.matches(chosen, settings.top or (comparison.k if settings.k else MATCHES))


def rows_named(table: Table, typed: Sequence[str]) -> Ints:
    """Return the rows with these IDs or row numbers. An ID may itself hold a comma."""
    cells = table.known.cells[table.id_column] if table.id_column else []
    ids = Spellings.of(cells if isinstance(cells, Strip) else Strip.of(cells))
    by_key: dict[str, list[int]] = {}
    for position, key in enumerate(ids.keys):
        by_key.setdefault(key, []).append(position)

    def with_id(name: str) -> Ints:
        keys = Spellings.of(Strip.of([name, name.removeprefix("#")])).keys
        wanted = next((by_key[key] for key in keys if key and key in by_key), [])
        return np.flatnonzero(np.isin(ids.rows, wanted))

    found = []
    for text in typed:
        names = (
            [text] if len(with_id(text)) else filter(None, map(str.strip, re.split("[,;]", text)))
        )
        found += [rows if len(rows := with_id(n)) else _numbered(table, ids, n) for n in names]
    if not found:
        raise KnnError("--like names no row. Give an ID or a row number, or leave it out.")
    return np.array(list(dict.fromkeys(np.concatenate(found).tolist())))


def _numbered(table: Table, ids: Spellings, name: str) -> Ints:
    numbers, match = table.known.numbers, _ROW.fullmatch(name)
    # Where IDs are numbers, a mistyped one must not pass for a row number.
    numeric = any(key.isdecimal() for key in ids.keys)
    if match and (match[1] or not numeric):
        if len(rows := np.flatnonzero(numbers == int(match[2]))):
            return rows
        raise KnnError(
            f"--like: row {int(match[2])} is not in the table, whose rows are "
            f"{numbers.min()} to {numbers.max()}."
        )
    by_number = f'a row number, as in --like "row {numbers[0]}"'
    if not table.id_column:
        raise KnnError(
            f"--like: the table has no ID column to find {quoted(name)} in. Give {by_number}."
        )
    advice = did_you_mean(name, map(shown, ids.cells[:_MOST_SUGGESTED])) if not numeric else ""
    raise KnnError(
        f"--like: no row has {quoted(name)} in column {quoted(table.id_column)}.{advice} "
        f"Give one of its values, or {by_number}."
    )


class SimilarResult(Digested[SimilarRun]):
    """Ranked rows, with the nearest rows of each."""

    verb = "similar"

    @cached_property
    def rows(self) -> DataFrame:
        """One row per listed row, in ranked order."""
        frame = frame_of(self.run.row_fields()).astype({"distance": float, "unusualness": float})
        return frame if self.run.matches else frame.astype({"nearest_row": "Int64"})

    @cached_property
    def neighbors(self) -> DataFrame:
        """One row per nearest row. `for_row` is the `row` that it is near."""
        run = self.run
        fields, starts = run.neighbor_fields()
        served = np.repeat(run.found.rows[run.order], np.diff(starts))
        return frame_of(run.identities(served, "for_") | fields)

    def _write_findings(self, draft: Draft) -> None:
        from knn_excel.report.similar_sheets import write_similar

        write_similar(draft, self.run)
