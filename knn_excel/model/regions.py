"""The table seen along its two leading columns, and what would be predicted at each spot."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.outcome import Outcome
from knn_excel.model.problem import BLANK_CATEGORY, Cases, Problem
from knn_excel.model.quality import band_edges, bands_of, commonest, round_ticks
from knn_excel.model.recipe import Recipe, square_root_k
from knn_excel.model.vote import Tally

ACROSS, UP, STRIP = 30, 24, 4  # squares; a table of one column gets a strip
LABEL = -1  # stands in for a column where the label is what is drawn upward
_MOST_LEVELS = 8
_MOST_CLASSES = 8
_MOST_DOTS = 300
_MOST_CANDIDATES = 100  # columns
_MOST_NEIGHBORS = 15
_MOST_VOTERS = 2000


@dataclass(frozen=True)
class Scale:
    """Places a column's values along one side of the picture."""

    column: int
    ticks: Floats  # where the side is labeled
    levels: Floats | None = None  # of a column with few values: the one at each tick

    @classmethod
    def of(cls, column: int, values: Floats, needed: Floats, categorical: bool) -> Self:
        """`needed` are values that must be in the picture, the most important first."""
        values, needed = values[~np.isnan(values)], needed[~np.isnan(needed)]
        distinct, level_of = np.unique(np.append(needed, values), return_inverse=True)
        if categorical or (len(distinct) <= _MOST_LEVELS and len(values) >= 3 * len(distinct)):
            claims = np.bincount(level_of)
            claims[level_of[: len(needed)]] += len(values)
            claims[level_of[: len(needed[:1])]] += 2 * len(values)
            levels = distinct[commonest(claims, _MOST_LEVELS)]
            return cls(column, np.arange(len(levels)) + 0.5, levels)
        # A few far values would squeeze all the others into a corner.
        spare = len(values) // 200
        ends = np.append(np.sort(values)[spare : len(values) - spare], needed)
        return cls(column, round_ticks(ends.min(), ends.max()))

    @property
    def ends(self) -> tuple[float, float]:
        if self.levels is not None:
            return 0.0, float(len(self.levels))
        return float(self.ticks[0]), float(self.ticks[-1])

    def place(self, values: Floats, stride: float) -> Floats:
        """NaN is outside the picture. Rows of one level are fanned out, by steps of `stride`."""
        if self.levels is None:
            inside = np.abs(values - values.clip(*self.ends)) <= 1e-9 * np.ptp(self.ticks)
            return np.where(inside, values, np.nan)
        at = np.searchsorted(self.levels, values).clip(max=len(self.levels) - 1)
        fanned = 0.15 + 0.7 * ((0.5 + stride * np.arange(len(values))) % 1)
        return np.where(self.levels[at] == values, at + fanned, np.nan)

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
    def of(cls, problem: Problem, rows: Ints, needed: float) -> Self:
        if not problem.classes:
            return cls(None, band_edges(problem.labels[rows]))
        claims = problem.class_sizes(rows) + len(rows) * (np.arange(problem.classes) == needed)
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
        focus = _focus(outcome, columns)
        near, own = sample[:0], np.full(len(problem.names) + 1, np.nan)
        if focus is not None:
            near = made.neighbors.rows[slice(*made.neighbors.starts[focus : focus + 2])]
            near, own = near[:_MOST_NEIGHBORS], np.append(outcome.cases.values[focus], np.nan)
            own[LABEL] = made.values[focus]
        rows = np.append(near, sample[~np.isin(sample, near)])
        values = np.column_stack([problem.known.values[rows], problem.labels[rows]])
        values, categorical = np.vstack([own, values]), [*problem.categorical, problem.classes > 0]
        scales, places = [], []
        # With these two strides, the fanned rows fill a rectangle evenly.
        for column, stride in zip([*columns, LABEL][:2], (0.754878, 0.569840), strict=True):
            cells = values[:, column]
            if categorical[column] and column != LABEL and problem.has_blanks[column]:
                cells[focus is None :] = np.nan_to_num(cells[focus is None :], nan=BLANK_CATEGORY)
            scales.append(Scale.of(column, cells[1:], cells[: len(near) + 1], categorical[column]))
            places.append(scales[-1].place(cells, stride))
        spot, dots = np.transpose(places)[0], np.transpose(places)[1:]
        drawn = np.flatnonzero(~np.isnan(dots).any(axis=1))[:_MOST_DOTS]
        shading, k = Shading.of(problem, sample, own[LABEL]), outcome.settings["k"]
        assert isinstance(k, int)
        ks = 1, min(k if k > 1 else max(square_root_k(len(sample)), 2), len(sample))
        model = _flat_model(outcome, sorted(columns), sample)
        return cls(
            *scales[:2],  # type: ignore[arg-type]
            shading=shading,
            focus=focus,
            spot=spot,
            dots=dots[drawn],
            dot_shades=shading.shades(problem.labels[rows[drawn]]),
            neighbors=dots[drawn[drawn < len(near)]],
            ks=ks,
            regions=shading.shades(_predict_squares(model, *scales, ks)),
            voters=len(sample),
            exact=model is outcome.model,
        )

    def squares(self, places: Floats) -> tuple[Ints, Ints]:
        """The square upward and the square across, for rows by their two places."""
        _, up, across = self.regions.shape
        return self.up.square(places[:, 1], up), self.across.square(places[:, 0], across)


def leading_columns(outcome: Outcome) -> list[int]:
    """The two that weigh most and say most about the label, of those that can be drawn."""
    problem, rows = outcome.problem, outcome.problem.order[:1000]
    values, labels = problem.known.values[rows], problem.labels[rows]
    # Weights alone would not do: the textbook's are all equal.
    claims = np.sqrt(outcome.column_weights.round(9))
    claims[np.isnan(outcome.cases.values[:1000]).all(axis=0)] *= 1e-6
    order = problem.column_order[~np.isnan(values).all(axis=0)[problem.column_order]]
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
    counts = np.bincount(groups * size + kinds, minlength=(groups.max() + 1) * size)
    counts = counts.reshape(-1, size)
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
    cases, answers = Cases(spots), np.zeros((2, len(spots)))

    def record(sitting: Sitting) -> None:
        tally = Tally(sitting.found, np.array(ks))
        if model.problem.classes:
            lines, _ = model.winners(model.election(sitting, tally, model.recipe))
        else:
            lines = model.averages(sitting, tally, model.recipe)
        answers[:, sitting.found.queries] = lines

    model.convene(cases, cases.groups, ks[1], record)
    answers = answers.reshape(2, -1, ACROSS)
    return answers.repeat(STRIP, axis=1) if up.column == LABEL else answers
