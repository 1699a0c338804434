"""What `similar` found, in sentences and as plain data."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.errors import counted
from knn_excel.model.similar import Comparison, Lookalikes, Matches
from knn_excel.report.answers import blank_for_nan, ids_of, take
from knn_excel.report.digest import Digest, entries_of
from knn_excel.report.records import Fields, Record, records
from knn_excel.report.terminal import grid
from knn_excel.report.wording import listed, one_line

_FIRST_ROWS = 5
_NAMED = 3
_SHOWN_MATCHES = 10


class Highlight(NamedTuple):
    heading: str
    at: Ints
    measure: str
    figures: Floats


@dataclass(frozen=True)
class SimilarRun(Digest):
    """Positions such as `at` count along `found.rows`: the whole table, or else the matches."""

    verb = "similar"
    comparison: Comparison
    found: Lookalikes
    matches: Matches | None

    @property
    def title(self) -> str:
        return f"Rows like {self._chosen}" if self.matches else "Similar and unusual rows"

    @property
    def weights(self) -> Floats:
        return self.comparison.weights

    @property
    def in_force(self) -> dict[str, Any]:
        recipe, given = self.comparison.model.recipe, self.settings.given()
        chosen = {"k": self.comparison.k, "metric": recipe.metric, "scale": recipe.scale}
        others = ("p", "weights", "within", "before", "group", "like", "top")
        return chosen | {name: given[name] for name in others if name in given}

    @cached_property
    def ranking(self) -> Ints:
        return (
            np.arange(len(self.found.rows)) if self.matches else self.comparison.ranking(self.found)
        )

    @property
    def order(self) -> Ints:
        """The rows that are listed."""
        return self.ranking[: self.settings.top]

    @cached_property
    def flagged(self) -> dict[str, Bools]:
        found, problem = self.found, self.comparison.problem
        shared = np.zeros(len(problem), bool)
        if problem.ids is not None:
            shared = (np.bincount(problem.ids + 1)[problem.ids + 1] > 1) & (problem.ids >= 0)
        return {
            "unusual": found.odd,
            "duplicate": found.copy,
            "near-duplicate": found.near_copy,
            "repeated ID": shared[found.rows],
            "few neighbors": found.few,
            "not compared": found.nearest < 0,
            "blanks": np.isnan(problem.known.values[found.rows]).sum(axis=1) > 0,
        }

    @cached_property
    def highlights(self) -> list[Highlight]:
        """The first rows of each kind that there is."""
        found, ranking = self.found, self.ranking
        if self.matches:
            first = ranking[:_SHOWN_MATCHES]
            lists = [
                Highlight("The nearest rows", first, "Distance", self.matches.distances[first])
            ]
        else:
            twins = ranking[(found.copy | found.near_copy)[ranking]]
            # Of two rows that are each other's nearest, one tells all.
            low, high = np.sort([twins, found.nearest[twins]], axis=0)
            once = np.unique(low * len(ranking) + high, return_index=True)[1]
            twins = twins[np.sort(once)[:_FIRST_ROWS]]
            odd = ranking[np.argsort(-found.unusualness[ranking].round(12), kind="stable")]
            odd = odd[found.unusualness[odd] > 0][:_FIRST_ROWS]
            lists = [
                Highlight("The most unusual rows", odd, "Unusualness", found.unusualness[odd]),
                Highlight("The closest duplicates", twins, "Distance", found.distance[twins]),
            ]
        return [item for item in lists if len(item.at)]

    def flags(self, at: Ints) -> list[list[str]]:
        flags: list[list[str]] = [[] for _ in at]
        for flag, rows in self.flagged.items():
            for place in np.flatnonzero(rows[at]).tolist():
                flags[place].append(flag)
        return flags

    def nearest_names(self, at: Ints, most: int | None = None) -> list[str]:
        listing = self.found.neighbors
        entries, starts = entries_of(listing.starts, at, most)
        names = self.names(listing.rows[entries])
        return [listed(names[start:stop]) for start, stop in pairwise(starts.tolist())]

    @cached_property
    def _columns(self) -> list[str]:
        return [one_line(column.name) for column in self.table.used]

    def why(self, at: Ints) -> list[str]:
        found, matches = self.found, self.matches
        if matches:
            others, starts = matches.like[at], np.arange(len(at) + 1)
            names, odd = self.names(others), np.zeros(len(at), bool)
            twins, nearest = np.flatnonzero(matches.distances[at] == 0), others
        else:
            entries, starts = entries_of(found.neighbors.starts, at)
            others, names = found.neighbors.rows[entries], self.nearest_names(at, _NAMED)
            twins = np.flatnonzero((found.copy | found.near_copy)[at])
            odd, nearest = found.odd[at], found.nearest[at]
        most, least = (
            part.tolist() for part in self.comparison.alike(found.rows[at], starts, others)
        )
        sentences = list(map(self._sentence, names, odd.tolist(), most, least, strict=True))
        for place, said in zip(
            twins, self._twins(found.rows[at[twins]], nearest[twins]), strict=True
        ):
            sentences[place] = f"{said} {sentences[place]}" if odd[place] else said
        return sentences

    def _sentence(self, names: str, odd: bool, most: int, least: int) -> str:
        if not names:
            return ""
        if odd:
            where = f", most of all in {self._columns[least]}" if least >= 0 else ""
            return f"Far from its nearest rows{where}."
        if most < 0 or len(self._columns) == 1:
            return f"Like {names}."
        unlike = f", least in {self._columns[least]}" if least >= 0 else ""
        return f"Like {names}; most alike in {self._columns[most]}{unlike}."

    def _twins(self, rows: Ints, others: Ints) -> list[str]:
        own, other = (self.comparison.problem.known.values[part] for part in (rows, others))
        differs = (own != other) & ~(np.isnan(own) & np.isnan(other))
        # A copy may have the same ID, which would not tell the two apart.
        return [
            f"The same as {name} but for {listed(take(self._columns, np.flatnonzero(line)), 3)}."
            if any_differs
            else f"The same as {name} in every compared column."
            for name, line, any_differs in zip(
                self._full_names(others), differs, differs.any(axis=1).tolist(), strict=True
            )
        ]

    def _full_names(self, rows: Ints) -> list[str]:
        pairs = zip(self.names(rows), self.table.known.numbers[rows].tolist(), strict=True)
        return [name if name == f"row {row}" else f"{name} (row {row})" for name, row in pairs]

    @property
    def _chosen(self) -> str:
        assert self.matches
        return listed(self._full_names(self.matches.chosen), _NAMED)

    @property
    def story(self) -> list[str]:
        recipe, k = self.comparison.model.recipe, self.comparison.k
        method = (
            f"Rows were compared on {counted(len(self._columns), 'column')}, by {recipe.metric} "
            f"distance with scale {recipe.scale}."
        )
        scale = (
            f"Unusualness is a row's distance from its {counted(k, 'nearest row')} over that of a "
            "typical row: 1 is ordinary, and 3 is three times as far."
        )
        return [self._answer, " ".join([method, *self.rules_text("neighbor")]), scale]

    @property
    def _answer(self) -> str:
        if matches := self.matches:
            if not len(matches.rows):
                return f"No row may be a neighbor of {self._chosen}."
            best = listed(self.names(matches.rows[:_NAMED]))
            verb = "rows most like {} are" if len(matches.rows) > 1 else "row most like {} is"
            return f"The {verb.format(self._chosen)} {best}."
        odd, copies, near = (int(rows.sum()) for rows in list(self.flagged.values())[:3])
        parts = [
            (odd, "is unusual", "are unusual"),
            (copies, "has an exact duplicate", "have an exact duplicate"),
            (near, "has a near-duplicate", "have a near-duplicate"),
        ]
        said = listed([counted(*part) if part[0] else f"none {part[1]}" for part in parts])
        return f"Of {counted(len(self.table.known), 'row')}, {said}."

    @property
    def notes(self) -> list[str]:
        rows, flagged, k = self.found.rows, self.flagged, self.comparison.k
        blank = self.comparison.blank[rows]
        remarks = [
            (blank, "Not compared, because every compared column is blank"),
            (flagged["not compared"] & ~blank, "Not compared, because no row may be a neighbor"),
            (
                flagged["few neighbors"],
                f"Fewer than {k:,} rows may be neighbors, so those were used",
            ),
            (flagged["repeated ID"], "The ID is also that of another row"),
        ]
        notes = [
            f"{said}: {self.rows_text(rows[which])}." for which, said in remarks if which.any()
        ]
        if self.matches and self.matches.more and not self.settings.top:
            notes.append(f"The nearest {len(rows):,} are listed. For more, use --top.")
        elif self.matches and len(rows) < (self.settings.top or 0) and self.table.rules:
            notes.append(f"The neighbor rules leave only {counted(len(rows), 'row')} to list.")
        return [*notes, *self.table.notes]

    def row_fields(self) -> Fields:
        at, found, matches = self.order, self.found, self.matches
        ranks = matches.ranks if matches else np.arange(1, len(at) + 1)
        fields = {"rank": ranks.tolist()} | self.identities(found.rows[at])
        if matches:
            fields |= self.identities(matches.like, "like_")
            fields["distance"] = matches.distances.tolist()
            fields["similarity"] = matches.similarities.tolist()
        else:
            numbers = np.append(self.table.known.numbers, 0)[found.nearest[at]].tolist()
            fields["nearest_row"] = [number or None for number in numbers]
            fields["distance"] = blank_for_nan(found.distance[at])
        unusualness = blank_for_nan(found.unusualness[at])
        return fields | {"unusualness": unusualness, "flags": self.flags(at), "why": self.why(at)}

    def neighbor_fields(self) -> tuple[Fields, Ints]:
        """Also return where each listed row's neighbors start."""
        listing = self.found.neighbors
        entries, starts = entries_of(listing.starts, self.order)
        fields = {"rank": listing.ranks[entries].tolist()} | self.identities(listing.rows[entries])
        fields["distance"] = listing.distances[entries].tolist()
        return fields | {"similarity": listing.similarities[entries].tolist()}, starts

    def findings(self) -> Record:
        fields, starts = self.neighbor_fields()
        neighbors = records(fields)
        each = [neighbors[start:stop] for start, stop in pairwise(starts.tolist())]
        like = records(self.identities(self.matches.chosen)) if self.matches else None
        return {"like": like, "rows": records(self.row_fields() | {"neighbors": each})}

    def grids(self) -> list[str]:
        rest = len(self.order[_SHOWN_MATCHES:]) if self.matches else 0
        more = f"\n  ... and {counted(rest, 'more row')}" if rest else ""
        return [f"{item.heading}\n{self._grid(item)}{more}" for item in self.highlights]

    def _grid(self, item: Highlight) -> str:
        known, id_column, rows = self.table.known, self.table.id_column, self.found.rows[item.at]
        ids = [one_line(cell, 24) for cell in ids_of(known, id_column, rows)]
        return grid(
            [
                ("Row", [str(number) for number in known.numbers[rows]], ">"),
                (one_line(id_column, 24), ids, "<"),
                (item.measure, [f"{figure:,.2f}" for figure in item.figures], ">"),
                ("Why", [one_line(sentence, 76) for sentence in self.why(item.at)], "<"),
            ]
        )

    def figure(self, at: Ints) -> tuple[str, Floats]:
        """The one number to show for some rows in a short list."""
        if self.matches:
            return "Distance", self.matches.distances[at]
        return "Unusualness", self.found.unusualness[at]
