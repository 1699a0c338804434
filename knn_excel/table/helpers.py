"""Helper columns: the distances, ranks and scaled copies of a kNN worked by hand.

A header alone is weak evidence, since "Distance" and "Rank" are also honest data. What settles it
is the formula, the values, and whether the new rows have something of their own in the column.
"""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from knn_excel.arrays import Bools, Floats
from knn_excel.table import words
from knn_excel.table.block import Block
from knn_excel.table.copies import MOST_ROWS, follows, is_distance, looks_scaled
from knn_excel.table.kinds import Contents
from knn_excel.table.names import matched
from knn_excel.table.target import without_value
from knn_excel.xlsx.refs import column_of, letters

DISTANCE = "a helper column: a distance, or a step toward one"
_OURS = re.compile(r"knn (?:prediction|confidence|low|high|distance|rank)", re.I)
_OWN_ROW = re.compile(r"(?<![\w!$])\$?([A-Z]{1,3})(\d+)(?![\w(])")
_STRUCTURED = re.compile(r"(?:\[#This Row\],|@)\[?([^\]]+)\]")
_FIXED = r"(?:(?:'[^']+'|\w+)!)?\$?[A-Z]{1,3}\$\d+"
_GAP = re.compile(rf"-\(?{_FIXED}|{_FIXED}\)?-")
_SCALES = re.compile(r"STANDARDIZE\(|/.*(?:\$\d|MAX\(|STDEV)", re.I)
_MOST_POINTS = 5
_MOST_FITTED = 60


def helper_columns(contents: Contents, target: str | None, new: Block | None) -> dict[str, str]:
    """Return the reason for each helper column. `new` are the new rows, as far as known."""
    return _Helpers(contents, target, new).find()


def honest_ranks(block: Block, new: Block | None) -> frozenset[str]:
    """Return the rank columns that the new rows fill too, which makes them data."""
    pairs = matched(filter(words.RANK, block.strips), new.strips) if new else {}
    return frozenset(
        name for name, other in pairs.items() if new and new.strips[other].filled().all()
    )


class _Helpers:
    def __init__(self, contents: Contents, target: str | None, new: Block | None) -> None:
        self.contents, self.block, self.target = contents, contents.block, target
        self.names = [name for name in self.block.strips if name != target]
        self.new = new if new and len(new) else None
        self.found: dict[str, str] = {}

    def find(self) -> dict[str, str]:
        for name in self.names:
            if _OURS.fullmatch(name):
                self.found[name] = "written by an earlier run"
            elif self._is_distance(name):
                self.found[name] = DISTANCE
        for name in self._rest():
            if source := self._scaled_from(name):
                self.found[name] = f'a helper column: a scaled copy of "{source}"'
        while more := {name: source for name in self._rest() if (source := self._source(name))}:
            self.found |= {
                name: f'a helper column: worked out from "{source}"'
                for name, source in more.items()
            }
        by_header = self._says if self.found else words.PLAINLY_WORKING
        for name in self._rest():
            if self._in_new(name) == "lacking" and by_header(name):
                self.found[name] = "a helper column, by its header, and the new rows leave it blank"
        return self.found

    def _rest(self) -> list[str]:
        return [name for name in self.names if name not in self.found]

    def _says(self, name: str) -> bool:
        return name not in self.block.unnamed and words.is_working(name)

    @cached_property
    def _pairs(self) -> dict[str, str]:
        return matched(self.names, self.new.strips) if self.new else {}

    def _in_new(self, name: str) -> str:
        """Return what the new rows have in a column: lacking, zero, some zero, own, or ""."""
        if not self.new:
            return ""
        if name not in self._pairs:
            return "lacking"
        strip = self.new.strips[self._pairs[name]]
        if not (strip.filled() & ~strip.where(words.is_missing)).any():
            return "lacking"
        zeros = strip.numbers == 0
        return "zero" if zeros.all() else "some zero" if zeros.any() else "own"

    def _is_distance(self, name: str) -> bool:
        state = self._in_new(name)
        is_plain = words.WORKING(name) or any(map(_measures_a_gap, self._formulas(name)))
        if state == "own":
            return is_plain and self._fits_a_distance(name)
        is_suspect = state in ("lacking", "zero") or self._says(name)
        return is_plain or (is_suspect and self._fits_a_distance(name))

    def _fits_a_distance(self, name: str) -> bool:
        values = self._numbers.get(name)
        if (
            values is None
            or len(self.names) > _MOST_FITTED
            or len(np.unique(values[:MOST_ROWS])) < 4
        ):
            return False
        features = {
            other: numbers
            for other in self.names
            if other != name
            and not self._says(other)
            and other not in self.found
            and self._in_new(other) != "lacking"
            if (numbers := self.contents.numbers(other)) is not None
        }
        columns = list(features.values())
        if not columns:
            return False
        steps = [s for found in self.found if (s := self.contents.numbers(found)) is not None]
        return (
            any(is_distance(values, columns, point) for point in self._points(values, features))
            or follows(values, steps)
            or follows(values**2, steps)
        )

    def _points(self, values: Floats, features: dict[str, Floats]) -> list[list[float]]:
        """Return the rows that the distances may be from."""
        if (zeros := np.flatnonzero(values == 0)).size:
            return [[column[zeros[-1]] for column in features.values()]]
        if not self.new:
            return [[]]
        columns = [self.new.strips[self._pairs[name]].numbers[:_MOST_POINTS] for name in features]
        return np.transpose(columns).tolist()

    def _scaled_from(self, name: str) -> str:
        if name not in self._seeming_scaled:
            return ""
        for other in self._correlated[name]:
            lost = self._in_new(other) == "lacking" != self._in_new(name)
            is_rawer = other not in self._seeming_scaled or (
                self._says_scaled(name) > self._says_scaled(other)
            )
            if other in self.found or lost or not is_rawer:
                continue
            if follows(self._numbers[name], [self._numbers[other]], 0.012):
                return other
        return ""

    @cached_property
    def _labeled(self) -> Bools | slice:
        inside = self.new and self.new.sheet and self.new.area == self.block.area
        return ~np.isin(self.block.rows, self.new.rows) if self.new and inside else slice(0)

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        found = {name: self.contents.numbers(name) for name in sorted(self.names)}
        return {name: values for name, values in found.items() if values is not None}

    @cached_property
    def _seeming_scaled(self) -> set[str]:
        return {name for name, values in self._numbers.items() if self._seems_scaled(name, values)}

    @cached_property
    def _correlated(self) -> dict[str, list[str]]:
        """For each column, the others that are worth a closer look."""
        names = list(self._numbers)
        sample = np.ma.masked_invalid([values[:100] for values in self._numbers.values()])
        with np.errstate(all="ignore"):
            centered = (sample - sample.mean(axis=1, keepdims=True)).filled(0)
            unit = centered / np.sqrt((centered**2).sum(axis=1, keepdims=True))
            close = np.abs(np.einsum("ik,jk->ij", unit, unit)) > 0.9
        np.fill_diagonal(close, False)
        return {
            name: [names[at] for at in np.flatnonzero(row)]
            for name, row in zip(names, close, strict=True)
        }

    def _says_scaled(self, name: str) -> bool:
        is_twin = name.endswith(f" ({letters(self.block.columns.get(name, 0))})")
        by_header = words.SCALED(name) and words.spaced(name) != "z"
        return is_twin or by_header or any(map(_SCALES.search, self._formulas(name)))

    def _seems_scaled(self, name: str, values: Floats) -> bool:
        if self._says_scaled(name) or looks_scaled(values) or looks_scaled(values[self._labeled]):
            return True
        state = self._in_new(name)
        return state in ("lacking", "zero") or (state != "own" and self._says(name))

    def _source(self, name: str) -> str:
        """Return the helper column, or the target, from which a column was worked out."""
        distances = [found for found, reason in self.found.items() if "scaled copy" not in reason]
        for source in self._read_by(name):
            if source in distances or source == self.target:
                return source
        state, says = self._in_new(name), self._says(name)
        if state == "lacking" and self.target and self._restates(name, self.target):
            return self.target
        if not distances or (state == "own" and not words.RANK(name)):
            return ""
        # A label can split near rows from far ones, and so can any column of a few values.
        is_varied = 2 * len(np.unique(self.block.digests([name]))) > max(len(self.block), 10)
        if state == "lacking":
            is_suspect = says or is_varied or self.target is not None
        else:
            is_suspect = says or (not state and is_varied and len(self._rest()) > 2)
        return next((d for d in distances if is_suspect and self._in_step(name, d)), "")

    def _restates(self, name: str, target: str) -> bool:
        """Return whether a column is the label again: as a code, or as one series of a chart."""
        rows = self.block.take(~without_value(self.block.strips[target]))
        labels, filled = rows.digests([target]), ~without_value(rows.strips[name])
        classes = len(np.unique(labels))
        if len(rows) < max(10, 3 * classes) or not filled.any() or classes < 2:
            return False
        if not filled.all():
            return bool(np.array_equal(filled, labels == labels[filled.argmax()]))
        return (
            classes
            == len(np.unique(rows.digests([name])))
            == len(np.unique(rows.digests([name, target])))
        )

    def _in_step(self, name: str, source: str) -> bool:
        """Return whether a column rises or falls with another, or is filled where that is low."""
        distances, values = self.contents.numbers(source), self.contents.numbers(name)
        if distances is None:
            return False
        known = ~np.isnan(distances) & (distances != 0)
        filled = self.block.strips[name].filled()
        if values is None:
            near, far = distances[known & filled], distances[known & ~filled]
            return len(near) > 0 and len(far) > 1 and near.max() <= far.min()
        known &= ~np.isnan(values)
        return (
            known.sum() > 2
            and np.ptp(values[known]) > 0
            and any(
                np.all(np.diff(signed[np.lexsort((signed, distances[known]))]) >= 0)
                for signed in (values[known], -values[known])
            )
        )

    @cached_property
    def _all_formulas(self) -> dict[str, list[tuple[str, int]]]:
        return {name: [(self.block.formula(name, at), at) for at in (1, 2)] for name in self.names}

    def _formulas(self, name: str) -> list[str]:
        return [formula for formula, _ in self._all_formulas[name] if formula]

    def _read_by(self, name: str) -> Iterator[str]:
        """Yield the columns of its own row that a column's formula reads."""
        by_position = {at: other for other, at in self.block.columns.items()}
        first_rows = set((self.block.rows[:3] + 1).tolist())
        for formula in self._formulas(name):
            yield from _STRUCTURED.findall(formula)
            for letter, row in _OWN_ROW.findall(formula):
                if int(row) in first_rows and (other := by_position.get(column_of(letter) or 0)):
                    yield other


def _measures_a_gap(formula: str) -> bool:
    formula = formula.replace(" ", "")
    return "SUMXMY2(" in formula.upper() or bool(
        _GAP.search(formula) and words.MEASURES.search(formula)
    )
