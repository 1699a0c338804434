"""The sheets of `similar`: the ranked rows, and each one's nearest rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from knn_excel.arrays import Ints
from knn_excel.errors import counted
from knn_excel.report import digest_sheets
from knn_excel.report.digest import entries_of, room_for
from knn_excel.report.digest_sheets import identity_fields, own_fields
from knn_excel.report.page import LISTING_ROWS, LISTING_TOP, Field, Page
from knn_excel.report.similar_run import SimilarRun
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import on_sheet

SIMILAR, LOOKALIKES = "KNN Similar", "KNN Lookalikes"
_FIGURE = "#,##0.000"
_UNUSUALNESS = "#,##0.00"
_MOST_COPIED_CELLS = 500_000


def write_similar(draft: Draft, run: SimilarRun) -> None:
    contents = {SIMILAR: "The most similar rows, nearest first, under the chosen ones."}
    if not run.matches:
        contents = {
            SIMILAR: "Every row, with unusual rows and duplicates first.",
            LOOKALIKES: "The nearest rows of each.",
        }
    digest_sheets.write_summary(draft, run, contents, lambda page: _write_highlights(page, run))
    if run.matches:
        _write_matches(draft, run)
    else:
        lines = _Lines(run)
        _write_ranking(draft, run, lines)
        _write_lookalikes(draft, run, lines)


def _write_highlights(page: Page, run: SimilarRun) -> None:
    for heading, at, measure, figures in run.highlights:
        page.heading(heading)
        figure = Field(measure, figures, _UNUSUALNESS, "answer")
        why = Field("Why", run.why(at), wrap=True, span=4)
        page.table([Field("Row", run.names(run.found.rows[at])), figure, why])


def _copies_cells(run: SimilarRun, lines: int) -> bool:
    return lines * len(run.table.columns) <= _MOST_COPIED_CELLS


def _flag_fields(flags: list[list[str]]) -> list[Field]:
    marked = {at: "flag" for at, row in enumerate(flags) if row and row != ["blanks"]}
    texts = ["; ".join(row) for row in flags]
    return [Field("Flags", texts, marked=marked, align="left")] if any(texts) else []


def _why_field(sentences: list[str]) -> Field:
    return Field("Why", sentences, wrap=True, widest=58, align="left")


def _write_matches(draft: Draft, run: SimilarRun) -> None:
    matches, page = run.matches, Page(draft, SIMILAR)
    assert matches
    page.title(run.title, "The chosen rows are shaded. The others follow, nearest first.")
    rows = np.append(matches.chosen, matches.rows)[:LISTING_ROWS]
    count, at = len(matches.chosen), run.order[: LISTING_ROWS - len(matches.chosen)]
    above = [None] * count
    leading = [
        Field("Rank", ["chosen"] * count + matches.ranks[at].tolist(), align="right"),
        *identity_fields(draft, run, rows),
    ]
    fields = [
        *leading,
        *([Field("Most like", [*above, *run.names(matches.like[at])])] if count > 1 else []),
        Field("Distance", [*above, *matches.distances[at].tolist()], _FIGURE),
        Field("Similarity", [*above, *matches.similarities[at].tolist()], _FIGURE),
        Field("Unusualness", [*above, *run.found.unusualness[at].tolist()], _UNUSUALNESS),
        *(own_fields(run, rows) if _copies_cells(run, len(rows)) else []),
        _why_field([""] * count + run.why(at)),
    ]
    shaded = dict.fromkeys(range(count), "answer")
    fields = [replace(field, marked=shaded) for field in fields]
    page.table(fields, frozen=len(leading), filters=True)
    page.finish()


class _Lines:
    """The lines of KNN Lookalikes. Where cells are copied, each row has a line of its own first."""

    def __init__(self, run: SimilarRun) -> None:
        starts, self.at = run.found.neighbors.starts, run.order[:LISTING_ROWS]
        self.most = room_for(np.diff(starts)[self.at])
        self.entries, self.starts = entries_of(starts, self.at, self.most)
        self.detailed = not self.most and _copies_cells(run, len(self.entries) + len(self.at))
        self.sizes = np.diff(self.starts) + self.detailed
        self.firsts = self.sizes.cumsum() - self.sizes

    def merged(self, of_neighbors: np.ndarray, own: Any) -> np.ndarray:
        return np.insert(of_neighbors, self.starts[:-1], own) if self.detailed else of_neighbors


def _write_ranking(draft: Draft, run: SimilarRun, lines: _Lines) -> None:
    page, found, at = Page(draft, SIMILAR), run.found, lines.at
    said = "Unusual rows come first, then duplicates, then the rest from the least ordinary."
    if len(at) < len(found.rows):
        said += f" These are the first {len(at):,} of {len(found.rows):,} rows."
    page.title(run.title, said)
    leading = [Field("Rank", np.arange(1, len(at) + 1)), *identity_fields(draft, run, at)]
    fields = [
        *leading,
        Field("Unusualness", found.unusualness[at], _UNUSUALNESS, "answer"),
        *_flag_fields(run.flags(at)),
        _nearest_field(draft, run, lines),
        Field("Its distance", found.distance[at], _FIGURE),
        _why_field(run.why(at)),
        *(own_fields(run, at) if _copies_cells(run, len(at)) else []),
    ]
    page.table(fields, frozen=len(leading), filters=True)
    page.finish()


def _nearest_field(draft: Draft, run: SimilarRun, lines: _Lines) -> Field:
    nearest: Ints = run.found.nearest[lines.at]
    has = (nearest >= 0).tolist()
    names = [name if any_ else "" for name, any_ in zip(run.names(nearest), has, strict=True)]
    column, firsts = on_sheet(draft.name_for(LOOKALIKES), "A"), lines.firsts + LISTING_TOP + 1
    links = [f"{column}{n}" if any_ else None for n, any_ in zip(firsts.tolist(), has, strict=True)]
    return Field("Nearest row", names, links=links, align="left")


def _write_lookalikes(draft: Draft, run: SimilarRun, lines: _Lines) -> None:
    page, listing, entries = Page(draft, LOOKALIKES), run.found.neighbors, lines.entries
    said = "One line for each of a row's nearest rows, nearest first."
    if lines.detailed:
        said = "Each shaded line is a row. Its nearest rows follow, nearest first."
    elif lines.most:
        said = f"To keep the sheet short, each row has {counted(lines.most, 'line')}. "
        said += "For all of a row's nearest rows, use --top or --like."
    page.title("The nearest rows of each row", said)
    rows, owners = lines.merged(listing.rows[entries], lines.at), np.repeat(lines.at, lines.sizes)
    served = identity_fields(draft, run, owners, "For ")[: 1 if lines.detailed else 2]
    ranks = lines.merged(listing.ranks[entries].astype(object), "this row").tolist()
    identities = identity_fields(draft, run, rows)
    fields = [
        *served,
        Field("Rank", ranks, align="right"),
        *(replace(field, links=None) for field in identities),
        Field("Distance", lines.merged(listing.distances[entries], np.nan), _FIGURE),
        Field("Similarity", lines.merged(listing.similarities[entries], np.nan), _FIGURE),
    ]
    if lines.detailed:
        shaded = dict.fromkeys(lines.firsts.tolist(), "answer")
        fields = [replace(field, marked=shaded) for field in (*fields, *own_fields(run, rows))]
    page.table(fields, frozen=len(served) + 1 + len(identities), filters=True)
    page.finish()
