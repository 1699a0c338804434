"""The table seen along its two leading columns, and what would be predicted at each spot."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.fitted import Model
from knn_excel.model.outcome import Outcome
from knn_excel.model.problem import BLANK_CATEGORY, Cases, Problem
from knn_excel.model.quality import band_edges, bands_of, commonest, round_ticks
from knn_excel.model.recipe import Recipe, square_root_k

ACROSS, UP, STRIP = 30, 24, 4  # squares; a table of one column gets a strip
LABEL = -1  # stands in for a column where the label is what is drawn upward
_MOST_LEVELS = 8
_MOST_CLASSES = 8
_MOST_DOTS = 250
_MOST_CANDIDATES = 100  # columns
_MOST_NEIGHBORS = 15
_MOST_VOTERS = 2000
_STRIDES = (0.754878, 0.569840)  # steps of these two fill a rectangle evenly


@dataclass(frozen=True)
class Scale:
    """Places a column's values along one side of the picture."""

    column: int
    ticks: Floats  # where the side is labeled
    levels: Floats | None = None  # of a column with few values: the one at each tick
    fan: float = 0.0  # how widely rows with one value are spread, so that they all show

    @classmethod
    def of(cls, column: int, values: Floats, needed: Floats, categorical: bool) -> Self:
        """`needed` are those of the values that must be in the picture, the chief one first."""
        values, needed = values[~np.isnan(values)], needed[~np.isnan(needed)]
        distinct, claims = np.unique(values, return_counts=True)
        if categorical or len(distinct) <= min(_MOST_LEVELS, len(values) / 3):
            claims += len(values) * (np.isin(distinct, needed) + 2 * np.isin(distinct, needed[:1]))
            levels = distinct[commonest(claims, _MOST_LEVELS)]
            return cls(column, np.arange(len(levels), dtype=float) + 0.5, levels, 0.7)
        # A few far values would squeeze all the others into a corner.
        spare = len(values) // 200
        ends = np.append(np.sort(values)[spare : len(values) - spare], needed)
        crowded = len(distinct) <= min(ACROSS, len(values) / 10)
        fan = 0.6 * float(np.diff(distinct).min()) if crowded else 0.0
        return cls(column, round_ticks(ends.min() - fan / 2, ends.max() + fan / 2), None, fan)

    @property
    def ends(self) -> tuple[float, float]:
        if self.levels is not None:
            return 0.0, float(len(self.levels))
        return float(self.ticks[0]), float(self.ticks[-1])

    def place(self, values: Floats) -> Floats:
        """NaN is outside the picture."""
        if self.levels is None:
            inside = np.abs(values - values.clip(*self.ends)) <= 1e-9 * np.ptp(self.ticks)
            return np.where(inside, values, np.nan)
        at = np.searchsorted(self.levels, values).clip(max=len(self.levels) - 1)
        return np.where(self.levels[at] == values, self.ticks[at], np.nan)

    def square(self, places: Floats, count: int) -> Ints:
        low, high = self.ends
        return ((places - low) / (high - low) * count).astype(np.intp).clip(0, count - 1)

    def middles(self, count: int) -> Floats:
        """The value in the middle of each of so many squares."""
        low, high = self.ends
        places = low + (np.arange(count) + 0.5) / count * (high - low)
        return places if self.levels is None else self.levels[places.astype(np.intp)]


@dataclass(frozen=True)
class Shading:
    """Sorts labels into a few shades: the commonest classes and one for the rest, or bands."""

    classes: Ints | None
    edges: Floats  # in regression, where each band after the first starts

    @classmethod
    def of(cls, problem: Problem, rows: Ints, needed: Floats) -> Self:
        if not problem.classes:
            return cls(None, band_edges(problem.labels[rows]))
        claims = problem.class_sizes(rows) + len(rows) * np.isin(np.arange(problem.classes), needed)
        return cls(commonest(claims, _MOST_CLASSES), np.empty(0))

    def shades(self, labels: Floats) -> Ints:
        if self.classes is None:
            return np.searchsorted(self.edges, labels, "right")
        at = np.searchsorted(self.classes, labels).clip(max=len(self.classes) - 1)
        return np.where(self.classes[at] == labels, at, len(self.classes))


@dataclass(frozen=True)
class Map:
    across: Scale
    up: Scale
    shading: Shading
    focus: int | None  # the predicted row that is marked
    spot: Floats  # its place across and up; NaN where it has none
    dots: Floats  # labeled rows by their two places
    dot_shades: Ints
    neighbors: Floats  # the dots that are the marked row's neighbors
    ks: tuple[int, int]  # 1, and the k in use or, if that is 1 too, the rule of thumb
    regions: Ints  # the shade predicted, by k, square upward and square across
    voters: int  # how many labeled rows the regions come from
    exact: bool  # the regions are the real model's, and not those of a simpler one

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        problem, made = outcome.problem, outcome.predictions
        sample, columns = problem.order[:_MOST_VOTERS], leading_columns(outcome)
        focus, near = _focus(outcome, columns), sample[:0]
        own = np.empty((0, len(problem.names) + 1))
        if focus is not None:
            listed = slice(*made.neighbors.starts[focus : focus + 2])
            near = made.neighbors.rows[listed][:_MOST_NEIGHBORS]
            own = np.append(outcome.cases.values[focus], made.values[focus])[None]
        rows = np.append(near, sample[~np.isin(sample, near)])
        values = np.vstack([own, np.c_[problem.known.values[rows], problem.labels[rows]]])
        (across, x), (up, y) = (
            _side(problem, column, values[:, column], len(own) + len(near), stride)
            for column, stride in zip([*columns, LABEL], _STRIDES, strict=False)
        )
        spots, dots = np.split(np.column_stack([x, y]), [len(own)])
        drawn = np.flatnonzero(~np.isnan(dots).any(axis=1))[:_MOST_DOTS]
        shading, k = Shading.of(problem, sample, own[:, LABEL]), cast(int, outcome.settings["k"])
        ks = 1, min(k if k > 1 else max(square_root_k(len(sample)), 2), len(sample))
        model = _flat_model(outcome, sorted(columns), sample)
        return cls(
            across=across,
            up=up,
            shading=shading,
            focus=focus,
            spot=spots[0] if len(own) else np.full(2, np.nan),
            dots=dots[drawn],
            dot_shades=shading.shades(problem.labels[rows[drawn]]),
            neighbors=dots[drawn[drawn < len(near)]],
            ks=ks,
            regions=shading.shades(_predict_squares(model, across, up, ks)),
            voters=len(sample),
            exact=model is outcome.model,
        )

    def squares(self, places: Floats) -> tuple[Ints, Ints]:
        """The square upward and the square across, for rows by their two places."""
        _, up, across = self.regions.shape
        return self.up.square(places[:, 1], up), self.across.square(places[:, 0], across)


def _side(
    problem: Problem, column: int, values: Floats, needed: int, stride: float
) -> tuple[Scale, Floats]:
    """Return a scale on which the first `needed` values show, and every value's place on it."""
    categorical = problem.classes > 0 if column == LABEL else bool(problem.categorical[column])
    if categorical and problem.has_blanks[column]:
        values = np.nan_to_num(values, nan=BLANK_CATEGORY)
    scale = Scale.of(column, values, values[:needed], categorical)
    offsets = ((0.5 + stride * np.arange(len(values))) % 1 - 0.5).round(3)
    return scale, scale.place(values) + scale.fan * offsets


def leading_columns(outcome: Outcome) -> list[int]:
    """The two that weigh most and say most about the label, of those that can be drawn."""
    problem, rows = outcome.problem, outcome.problem.order[:1000]
    values, labels = problem.known.values[rows], problem.labels[rows]
    # Weights alone would not do: the textbook's are all equal.
    claims = np.sqrt(outcome.column_weights.round(9))
    claims[np.isnan(outcome.cases.values[:1000]).all(axis=0)] *= 1e-6
    order = problem.column_order[np.isnan(values).mean(axis=0)[problem.column_order] < 1]
    order = order[np.argsort(-claims[order], kind="stable")[:_MOST_CANDIDATES]]
    kinds = labels.astype(np.intp) if problem.classes else bands_of(labels, labels)
    for column in order:
        groups = _groups(values[:, column], problem.categorical[column])
        claims[column] *= (groups > 0).mean() * (0.02 + _association(groups, kinds))
    return order[np.argsort(-claims[order], kind="stable")[:2]].tolist() or [0]


def _groups(values: Floats, categorical: bool) -> Ints:
    """Number a few groups of the values from 1, with 0 for those that would not be drawn."""
    groups, present = np.zeros(len(values), np.intp), ~np.isnan(values)
    if categorical:
        codes = np.nan_to_num(values, nan=BLANK_CATEGORY).astype(np.intp) + 1
        kept = commonest(np.bincount(codes), _MOST_LEVELS)
        return np.where(np.isin(codes, kept), np.searchsorted(kept, codes) + 1, 0)
    if present.any():
        groups[present] = bands_of(values[present], values[present]) + 1
    return groups


def _association(groups: Ints, kinds: Ints) -> float:
    """How much likelier two rows are to be of one kind when they are in one group."""
    size = kinds.max() + 1
    pairs = np.bincount(groups * size + kinds, minlength=(groups.max() + 1) * size)
    counts = pairs.reshape(-1, size)
    within = ((counts**2).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)).sum() / len(kinds)
    return max(within - ((counts.sum(axis=0) / len(kinds)) ** 2).sum(), 0) ** 0.5


def _focus(outcome: Outcome, columns: list[int]) -> int | None:
    """The first predicted row, or the top of a call list, that has a place in the picture."""
    problem, values = outcome.problem, outcome.predictions.values
    blank_is_a_value = (problem.categorical & problem.has_blanks)[columns]
    placed = (~np.isnan(outcome.cases.values[:, columns]) | blank_is_a_value).all(axis=1)
    order = outcome.call_list.order if outcome.call_list else np.arange(len(values))
    return next(map(int, order[(placed & ~np.isnan(values))[order]]), None)


def _flat_model(outcome: Outcome, columns: list[int], sample: Ints) -> Model:
    """The real model if it has only these columns. Else plain kNN on them and on the sample."""
    problem, real = outcome.problem, outcome.model
    known, recipe = problem.known, real.recipe
    ruled = any(rule is not None for rule in (known.within, known.before, known.group))
    if len(columns) == len(problem.names) and len(sample) == len(problem) and not ruled:
        return real
    flat = replace(
        problem,
        known=Cases(known.values[sample][:, columns]),
        labels=problem.labels[sample],
        names=tuple(problem.names[column] for column in columns),
        categorical=problem.categorical[columns],
        dates=problem.dates[columns],
        weights=None,
        ids=None,
    )
    plain = Recipe(average=recipe.average, balance=recipe.balance, cutoff=recipe.cutoff)
    return Model(flat, plain, np.arange(len(sample)), flat.known.groups, real.learned)


def _predict_squares(model: Model, across: Scale, up: Scale, ks: tuple[int, int]) -> Floats:
    sides = [across.middles(ACROSS), *([] if up.column == LABEL else [up.middles(UP)])]
    spots = np.column_stack([side.ravel() for side in np.meshgrid(*sides)])
    if up.column != LABEL and across.column > up.column:
        spots = spots[:, ::-1]  # the model has its columns in the table's order
    cases = Cases(spots)
    answers = model.answers(cases, cases.groups, np.array(ks))
    return answers.reshape(2, -1, ACROSS).repeat(STRIP if up.column == LABEL else 1, axis=1)
