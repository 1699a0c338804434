"""Other kinds of model, scored on the rows and by the measure that kNN was scored on."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from knn_excel.arrays import Floats, Ints
from knn_excel.model.outcome import KNN, LASSO, Coefficients, Comparison, Contender, HeldOut
from knn_excel.model.problem import Cases, Problem
from knn_excel.model.quality import sought_class
from knn_excel.model.rivals import FOR_CLASSES, FOR_NUMBERS, MOST_LEVELS, Rival, Terms
from knn_excel.model.scores import Measure, mean_and_error
from knn_excel.model.splits import Split
from knn_excel.progress import announce

_MOST_FOLDS = 10
_FEWEST_ROWS, _MOST_ROWS = 100, 20_000  # that a model is cut down to, in one fold
_PERIODS = 4
_GROUP_PARTS = 3


def compare(
    measure: Measure, held_out: HeldOut, splits: Sequence[Split], forecast: bool
) -> Comparison:
    """`forecast` says that the score is the latest fifth's, where a row's own past is fair."""
    problem = measure.problem
    barred = problem.known.groups if forecast else problem.units
    folds = list(_fair_folds(measure, held_out.rows, splits, barred))
    if not folds or np.ptp(problem.labels) == 0:
        return Comparison(0, np.nan)
    field = _Field(measure, folds)
    at = np.argsort(held_out.rows)
    at = at[np.searchsorted(held_out.rows[at], field.held)]
    answers = {KNN: measure.answers(held_out.predicted, held_out.class_shares)[at]}
    limits, skipped = {}, {}
    rivals = FOR_CLASSES if problem.classes else FOR_NUMBERS
    # Solvers that we cut short would warn. On matrices this small, threads only slow them down.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for done, rival in enumerate(rivals):
            announce("Comparing", done / len(rivals))
            if reason := field.why_not(rival):
                skipped[rival.name] = reason
                continue
            answers[rival.name], limits[rival.name] = field.answers(rival), field.limits(rival)
        coefficients = field.coefficients([r for r in rivals if r.linear and r.name in answers])
    naive = np.full((1, len(at)), held_out.naive)
    return Comparison(
        rows=len(at),
        baseline=float(measure.scores(naive, problem.labels[field.held])[0]),
        contenders=_standings(measure, field.held, answers, limits),
        skipped=skipped,
        coefficients=coefficients,
    )


def _fair_folds(
    measure: Measure, scored: Ints, splits: Sequence[Split], barred: Ints
) -> Iterator[Split]:
    """The score's own splits, changed only where the search alone was keeping a rule."""
    times = measure.problem.known.before
    if times is not None and any(_sees_ahead(split, times) for split in splits):
        splits = _by_period(_in_order(measure, [split.learn for split in splits]), scored, times)
    elif len(splits) > _MOST_FOLDS:
        splits = [_joined(splits[first::_MOST_FOLDS]) for first in range(_MOST_FOLDS)]
    for split in splits:
        held = split.held[np.isin(split.held, scored)]
        codes, code_of = np.unique(barred[held], return_inverse=True)
        parts = _GROUP_PARTS if np.isin(barred[split.learn], codes[codes >= 0]).any() else 1
        for part in (held[code_of % parts == number] for number in range(parts)):
            codes = barred[split.learn]
            learn = split.learn[(codes < 0) | ~np.isin(codes, barred[part])]
            if len(part) and len(learn) > 1:
                yield Split(learn, learn, part)


def _sees_ahead(split: Split, times: Floats) -> bool:
    return not times[split.learn].max() < np.fmin.reduce(times[split.held], initial=np.inf)


def _in_order(measure: Measure, parts: Sequence[Ints]) -> Ints:
    order = measure.problem.order
    return order[np.isin(order, np.concatenate(parts))]


def _by_period(rows: Ints, scored: Ints, times: Floats) -> list[Split]:
    """The first period has no past to learn from, and is left out."""
    if not len(scored):
        return []
    starts = np.nanquantile(
        times[scored], np.arange(1, _PERIODS + 1) / (_PERIODS + 1), method="lower"
    )
    splits = []
    for start, end in pairwise([*np.unique(starts), np.inf]):
        earlier = rows[times[rows] < start]
        splits.append(
            Split(earlier, earlier, scored[(times[scored] >= start) & (times[scored] < end)])
        )
    return splits


def _joined(splits: Sequence[Split]) -> Split:
    held = np.concatenate([split.held for split in splits])
    learn = splits[0].learn[~np.isin(splits[0].learn, held)]
    return Split(learn, learn, held)


@dataclass(frozen=True)
class _Field:
    """What every rival is given."""

    measure: Measure
    folds: Sequence[Split]

    @cached_property
    def held(self) -> Ints:
        return np.concatenate([fold.held for fold in self.folds])

    @cached_property
    def _problem(self) -> Problem:
        """kNN knows the within column by its rule, so the others get it as one more column."""
        problem, within = self.measure.problem, self.measure.problem.known.within
        values, weights = problem.known.values, problem.weights
        if within is None or any(np.array_equal(within, own, equal_nan=True) for own in values.T):
            return problem
        return replace(
            problem,
            known=Cases(np.column_stack([values, within])),
            names=(*problem.names, "within"),
            categorical=np.append(problem.categorical, True),
            dates=np.append(problem.dates, False),
            weights=None if weights is None else np.append(weights, 1),
        )

    @cached_property
    def _columns(self) -> dict[str, Ints]:
        """Those that suit each kind of model, in an order that depends on their content."""
        problem, order = self._problem, self._problem.column_order
        if problem.weights is not None:
            order = order[problem.weights[order] > 0]
        switches = (problem.categorical | problem.two_valued)[order]
        whole = [not ((cells < 0) | (cells % 1 > 0)).any() for cells in problem.known.values.T]
        counts = order[(np.array(whole) & ~problem.dates & ~problem.categorical)[order]]
        return {
            "all": order,
            "numbers": order[~switches],
            "switches": order[switches],
            "counts": counts if len(counts) > 1 else order[:0],
        }

    def _most_rows(self, rival: Rival) -> int:
        problem, columns = self.measure.problem, self._columns[rival.takes]
        levels = (
            np.fmax.reduce(self._problem.known.values[self.folds[0].learn[:_MOST_ROWS]], initial=0)
            + 1
        )
        terms = np.where(self._problem.categorical, levels.clip(max=MOST_LEVELS), 1)[columns].sum()
        classes = max(problem.classes, 1)
        each = terms * (classes if classes > 2 else 1) * len(self.folds)
        most = min(rival.allowance / each, _MOST_ROWS, rival.most_shares / classes)
        return int(most) // 100 * 100

    def why_not(self, rival: Rival) -> str:
        """Return which columns it lacks, or "size", or "" if it can take part."""
        if not len(self._columns[rival.takes]):
            return rival.takes
        return "size" * (self._most_rows(rival) < max(_FEWEST_ROWS, 3 * self._problem.classes))

    def limits(self, rival: Rival) -> tuple[int, int]:
        """How many columns it uses, and the rows that it is cut down to, or 0."""
        most = self._most_rows(rival)
        cut = any(len(fold.learn) > most for fold in self.folds)
        return len(self._columns[rival.takes]), most * cut

    def _fit(self, rival: Rival, rows: Ints) -> tuple[Terms, Any]:
        """The model is None where the rows leave nothing to learn."""
        values, labels = self._problem.known.values[rows], self.measure.problem.labels[rows]
        terms = Terms(values, self._problem.categorical, self._columns[rival.takes])
        if np.ptp(labels) == 0 or not terms.free.any():
            return terms, None
        weights = self.measure.row_weights(labels) * len(rows)
        return terms, rival.fit(rival.read(terms, values), labels, weights)

    def answers(self, rival: Rival) -> Floats:
        most = self._most_rows(rival)
        return np.concatenate([self._answer(rival, f.learn[:most], f.held) for f in self.folds])

    def _answer(self, rival: Rival, learn: Ints, held: Ints) -> Floats:
        (terms, model), problem = self._fit(rival, learn), self._problem
        ranks = self.measure.name == "AUC"
        if model is None:
            base_rate = (problem.labels[learn] == problem.positive).mean()
            return np.full(len(held), base_rate if ranks else self.measure.naive_answer(learn))
        read = rival.read(terms, problem.known.values[held])
        if ranks:
            chances = model.predict_proba(read)[:, model.classes_ == problem.positive]
            return np.nan_to_num(chances.sum(axis=1))
        return model.predict(read)

    def coefficients(self, rivals: Sequence[Rival]) -> Coefficients | None:
        """Fit once more, on the rows that any fold learned from."""
        if not rivals:
            return None
        rows = _in_order(self.measure, [fold.learn for fold in self.folds])
        rows = rows[: 2 * min(map(self._most_rows, rivals))]
        fits = {rival.name: self._fit(rival, rows) for rival in rivals}
        terms, first = fits[rivals[0].name]
        models = {name: model for name, (_, model) in fits.items()}
        sought = sought_class(self.measure.problem)
        return None if first is None else _coefficients(terms, models, sought, len(rows))


def _coefficients(
    terms: Terms, models: dict[str, Any], sought: int | None, rows: int
) -> Coefficients:
    classes = getattr(next(iter(models.values())), "classes_", np.empty(0)).astype(np.intp)
    sign = -1 if len(classes) == 2 and sought == classes[0] else 1
    if len(classes) == 2:  # one line serves both classes, and speaks of the second
        classes = classes[::sign][1:]
    scaled = sign * np.array([np.atleast_2d(model.coef_) for model in models.values()]) + 0.0
    starts = sign * np.array([np.atleast_1d(model.intercept_) for model in models.values()])
    columns, slopes = terms.columns[terms.free], scaled / terms.spreads[terms.free]
    kept = terms.columns
    if LASSO in models:
        kept = columns[scaled[list(models).index(LASSO)].any(axis=0)]
    usual = dict(zip(terms.columns[terms.usual], terms.levels[terms.usual], strict=True))
    return Coefficients(
        models=tuple(models),
        classes=classes,
        columns=columns,
        levels=terms.levels[terms.free],
        usual_levels=np.array([usual.get(column, np.nan) for column in columns]),
        slopes=slopes,
        intercepts=starts - slopes @ terms.centers[terms.free],
        strengths=np.median(np.abs(scaled), axis=0),
        dropped=np.setdiff1d(terms.columns, kept),
        rows=rows,
    )


def _standings(
    measure: Measure, rows: Ints, answers: dict[str, Floats], limits: dict[str, tuple[int, int]]
) -> tuple[Contender, ...]:
    actual, units = measure.problem.labels[rows], measure.problem.units[rows]
    scores = measure.scores(np.array(list(answers.values())), actual)
    order = np.argsort(-measure.merits(scores), kind="stable").tolist()
    names, credits = list(answers), [_credits(measure, line, actual) for line in answers.values()]
    sides = actual == measure.problem.positive
    weights = Measure("balanced accuracy", measure.problem).row_weights(sides)
    weights = weights if measure.name == "AUC" else measure.row_weights(actual)
    standings = []
    for at in order:
        gap, error = mean_and_error(credits[order[0]] - credits[at], weights, units)
        # Each row of a pair has a part in the AUC, so the two sides' errors add up.
        close = not gap > 2 * error * (2 if measure.name == "AUC" else 1)
        columns, most = limits.get(names[at], (len(measure.problem.names), 0))
        standings.append(Contender(names[at], float(scores[at]), close, columns, most))
    return tuple(standings)


def _credits(measure: Measure, answers: Floats, actual: Floats) -> Floats:
    """What each row adds to the score. For AUC, the share of its pairs that are ranked right."""
    if measure.name != "AUC":
        return -((answers - actual) ** 2) if measure.name == "RMSE" else (answers == actual) * 1.0
    hits, credits = actual == measure.problem.positive, np.zeros(len(actual))
    for side, sign in ((hits, 1), (~hits, -1)):
        own, others = sign * answers[side].round(12), np.sort(sign * answers[~side].round(12))
        beaten = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        credits[side] = beaten / max(2 * len(others), 1)
    return credits
