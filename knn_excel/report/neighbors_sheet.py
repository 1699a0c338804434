"""KNN Neighbors: the labeled rows behind each prediction."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.errors import counted
from knn_excel.report.answers import take
from knn_excel.report.fields import label_field, links_to, shows_cells
from knn_excel.report.page import LISTING_ROWS, LISTING_TOP, Field, Page
from knn_excel.report.run import Run
from knn_excel.report.wording import one_line
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import on_sheet

NAME = "KNN Neighbors"
MOST_DETAILED_LINES = 5_000
MOST_LINES = 50_000
_FEW = 10
_LEADING_COLUMNS = 8


@dataclass(frozen=True)
class _Lines:
    """The lines of the sheet: for each predicted row in turn, its own and then its neighbors'."""

    rows: Ints  # the predicted rows
    counts: Ints  # how many neighbors each has here
    detailed: bool  # each has a line of its own, and columns to compare
    few: int  # the most neighbors per row, where some are left off; else 0

    @classmethod
    def of(cls, run: Run) -> Self:
        rows = run.answers.order[:LISTING_ROWS]
        counts = np.diff(run.outcome.predictions.neighbors.starts)[rows]
        lines = counts.sum()
        few = min(max(MOST_LINES // len(rows), 1), _FEW) if lines > MOST_LINES else 0
        if not 0 < few < counts.max(initial=0):
            return cls(rows, counts, bool(lines + len(rows) <= MOST_DETAILED_LINES), 0)
        return cls(rows, np.minimum(counts, few), False, few)

    @property
    def sizes(self) -> Ints:
        return self.counts + self.detailed

    @property
    def firsts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes


class _Columns:
    """Makes the sheet's columns, each with one entry per line."""

    def __init__(self, run: Run, lines: _Lines) -> None:
        self.run, self.lines, self.listing = run, lines, run.outcome.predictions.neighbors
        self.owners = np.repeat(lines.rows, lines.sizes)
        places = np.arange(len(self.owners)) - np.repeat(lines.firsts, lines.sizes) - lines.detailed
        self.is_neighbor = places >= 0
        self.entries = (self.listing.starts[self.owners] + places)[self.is_neighbor]
        self.known = self.listing.rows[self.entries]

    def numbers(self, of_neighbors: Floats | Ints, own: Floats | float = np.nan) -> Floats:
        if not self.lines.detailed:
            return np.asarray(of_neighbors)
        merged = np.empty(len(self.owners))
        merged[self.is_neighbor], merged[~self.is_neighbor] = of_neighbors, own
        return merged

    def cells(self, of_neighbors: list[Any], own: list[Any]) -> list[Any]:
        if not self.lines.detailed:
            return of_neighbors
        sources = iter(own), iter(of_neighbors)
        return [next(sources[is_neighbor]) for is_neighbor in self.is_neighbor.tolist()]

    def users(self, name: str, *, own: bool = True) -> Field:
        rows, answers = self.lines.rows, self.run.answers
        own_cells = answers.cells(name, rows) if own and self.lines.detailed else [None] * len(rows)
        cells = self.cells(take(self.run.table.known.cells[name], self.known), own_cells)
        return Field(name, cells, self.run.number_formats.get(name, ""), widest=28)

    def identities(self, draft: Draft) -> list[Field]:
        run, rows, id_column = self.run, self.lines.rows, self.run.table.id_column
        numbers, links = run.table.known.numbers[self.known], None
        if self.lines.detailed and (
            links := links_to(draft.source_sheet, run.table.known, numbers)
        ):
            links = self.cells(links, [None] * len(rows))
        ranks = self.cells(self.listing.ranks[self.entries].tolist(), ["this row"] * len(rows))
        fields = [Field("For row", run.answers.numbers[self.owners])]
        if (
            id_column is not None
            and id_column in run.answers.rows.cells
            and not self.lines.detailed
        ):
            served = self.run.answers.cells(id_column, self.owners)
            fields.append(Field(f"For {one_line(id_column)}", served))
        fields.append(Field("Rank", ranks, align="right"))
        if id_column is not None:
            fields.append(self.users(id_column))
        return [*fields, Field("Row", self.numbers(numbers), links=links)]

    def figures(self) -> list[Field]:
        listing, entries = self.listing, self.entries
        distances = listing.distances[entries]
        return [
            Field("Distance", self.numbers(distances), _distance_format(distances)),
            Field("Similarity", self.numbers(listing.similarities[entries]), "0.000"),
            *self._labels(),
            Field("Share of vote", self.numbers(listing.shares[entries]), "0.0%"),
        ]

    def _labels(self) -> list[Field]:
        run, name = self.run, one_line(self.run.target.name)
        values = run.target.values[self.known]
        predicted = run.outcome.predictions.values[self.lines.rows]
        if self.listing.adjustments is None:
            averaged = self.lines.detailed
            return [label_field(run, name, self.numbers(values, predicted), averaged=averaged)]
        adjustments = self.listing.adjustments[self.entries]
        adjusted = self.numbers(values + adjustments, predicted)
        signed = run.answers.amounts.difference_format.split(";")[0]
        return [
            label_field(run, name, self.numbers(values)),
            Field("Adjustment", self.numbers(adjustments), f"+{signed};-{signed};{signed}"),
            label_field(run, f"Adjusted {name}", adjusted, averaged=True),
        ]

    def leading(self) -> list[Field]:
        """Return the columns of the neighbor rules, then those that weigh most."""
        if not (self.lines.detailed and shows_cells(self.run)):
            return []
        table = self.run.table
        heaviest = np.argsort(-self.run.outcome.column_weights.round(9), kind="stable")
        columns = [*table.rules.values(), *take(table.used, heaviest[:_LEADING_COLUMNS])]
        names = dict.fromkeys(column.name for column in columns)
        return [self.users(name) for name in names if name != table.id_column]

    def rest(self) -> list[Field]:
        """Return a column that counts, on each row's last line, the tied voters left off."""
        lines = self.lines
        unlisted = self.listing.unlisted[lines.rows]
        if lines.few or not unlisted.any():
            return []
        remarks = [""] * len(self.owners)
        for at in np.flatnonzero(unlisted).tolist():
            more = counted(int(unlisted[at]), "more row")
            remarks[lines.firsts[at] + lines.sizes[at] - 1] = f"{more} at this distance also voted"
        return [Field("Not listed", remarks, style="muted", widest=48)]


def write_neighbors(draft: Draft, run: Run) -> None:
    lines = _Lines.of(run)
    columns = _Columns(run, lines)
    page = Page(draft, NAME)
    page.title("The neighbors behind each prediction", _subtitle(run, lines))
    identities = columns.identities(draft)
    fields = [*identities, *columns.figures(), *columns.leading(), *columns.rest()]
    if lines.detailed:
        shaded = dict.fromkeys(lines.firsts.tolist(), "answer")
        fields = [replace(field, marked=shaded) for field in fields]
    page.table(fields, frozen=len(identities) - 1, filters=True)
    page.finish()


def links(draft: Draft, run: Run, rows: Ints) -> list[str | None]:
    """Return where the neighbors of some predicted rows begin on the sheet."""
    lines, column = _Lines.of(run), on_sheet(draft.name_for(NAME), "A")
    firsts = np.zeros(len(run.answers), int)
    firsts[lines.rows] = np.where(lines.sizes > 0, LISTING_TOP + 1 + lines.firsts, 0)
    return [f"{column}{first}" if first else None for first in firsts[rows].tolist()]


def _subtitle(run: Run, lines: _Lines) -> str:
    if lines.detailed:
        said = "Each shaded line is a row with its prediction. Its neighbors follow, nearest first."
    elif lines.few:
        nearest = f"{lines.few:,} neighbors" if lines.few > 1 else "neighbor"
        said = f"To keep the sheet short, it lists only the nearest {nearest} of each row."
        said += " The others voted too, so the shares shown add up to less than 100%."
    else:
        said = "One line for each neighbor, nearest first."
    if len(lines.rows) < len(run.answers.order):
        said += f" Only the first {len(lines.rows):,} rows fit on a sheet."
    if run.outcome.predictions.neighbors.adjustments is not None:
        said += " Each value is adjusted for how the neighbor differs from the row."
    return said


def _distance_format(distances: Floats) -> str:
    """Show about three digits of a usual distance, whatever its unit."""
    positive = distances[distances > 0]
    digits = int(np.floor(np.log10(np.median(positive)))) if len(positive) else 0
    decimals = min(max(2 - digits, 3 if digits < 1 else 0), 12)
    return "#,##0" + ("." + "0" * decimals if decimals else "")
