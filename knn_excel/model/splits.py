"""Which rows are held out, and which may help to predict them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.problem import Problem

FOLDS = 5
MOST_SCORED = 10_000


@dataclass(frozen=True, eq=False)
class Split:
    """Each keeps the order of Problem.order. A held row never gets neighbors of its own unit."""

    learn: Ints  # rows whose labels may shape the model
    pool: Ints  # rows that may be neighbors
    held: Ints


@dataclass(frozen=True)
class Validation:
    method: str  # loo, folds or share
    splits: tuple[Split, ...]
    # The held rows again, in the parts that a score repeats the choice without.
    folds: tuple[Split, ...]
    sampled: bool = False

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([np.empty(0, np.intp), *(split.held for split in self.splits)])


def _in_label_order(problem: Problem, rows: Ints) -> tuple[Ints, int]:
    """Number the units by label, so that dealing them out spreads each label evenly."""
    _, first, unit_of = np.unique(problem.units[rows], return_index=True, return_inverse=True)
    places = np.argsort(problem.labels[rows[first]], kind="stable").argsort()
    return places[unit_of], len(first)


def stratified(problem: Problem, rows: Ints, count: int = FOLDS) -> list[Split]:
    places, units = _in_label_order(problem, rows)
    count = min(count, units)
    parts = (places % count == fold for fold in range(count if count > 1 else 0))
    return [Split(rows[~held], rows[~held], rows[held]) for held in parts]


def set_aside(problem: Problem, rows: Ints, share: float) -> Split:
    """Hold out a share of the units: at least one, and never all of them."""
    places, units = _in_label_order(problem, rows)
    wanted = min(max(round(units * share), 1), units - 1)
    held = np.isin(places, (2 * np.arange(wanted) + 1) * units // (2 * max(wanted, 1)))
    return Split(rows[~held], rows[~held], rows[held])


def from_the_past(problem: Problem, rows: Ints, times: Floats, start: float, end: float) -> Split:
    """Hold out the rows between two shares of the way through time. One moment is never split."""
    dated = np.sort(times[rows][~np.isnan(times[rows])])
    low, high = (np.append(dated, np.inf)[int(len(dated) * share)] for share in (start, end))
    held = rows[(times[rows] >= low) & (times[rows] < high)]
    earlier = rows[times[rows] < low]
    # A customer's own past is fair, unless the group rule bars it. The search sees to that.
    return Split(earlier, earlier, held)


def covering(problem: Problem, rows: Ints) -> list[Split]:
    """Folds that hold out every row that can be predicted. None learns from its own future."""
    if (times := problem.known.before) is None:
        return stratified(problem, rows)
    steps = np.linspace(0, 1, FOLDS + 1)
    folds = (from_the_past(problem, rows, times, *pair) for pair in pairwise(steps))
    return [fold for fold in folds if len(fold.held)]


def plan_validation(
    problem: Problem, rows: Ints, how: str | int | float | None, learns: bool
) -> Validation:
    """`learns` says that the model reads labels, and so must be refitted without the held rows."""
    if isinstance(how, float):
        whole = set_aside(problem, rows, how)
        parts = stratified(problem, whole.held) if len(whole.held) else []
        held = [part.held for part in parts] or [whole.held][: len(whole.held)]
        folds = [Split(whole.learn, whole.pool, part) for part in held]
        return _sampled(problem, "share", folds, together=True)
    if learns and problem.known.before is not None and how in (None, "loo"):
        later = covering(problem, rows)[2:]  # the first folds have too little to learn from
        folds = [Split(fold.learn, rows, fold.held) for fold in later]
        if folds:
            return _sampled(problem, "folds", folds, together=False)
    if isinstance(how, int):
        return _sampled(problem, "folds", stratified(problem, rows, how), together=False)
    folds = stratified(problem, rows)
    if learns and how is None and len(rows) <= 2 * MOST_SCORED:
        return _sampled(problem, "folds", folds, together=False)
    return _leave_one_out(problem, rows, folds, learns)


def _leave_one_out(problem: Problem, rows: Ints, folds: list[Split], learns: bool) -> Validation:
    plan = _sampled(problem, "loo", folds, together=False)
    if not folds:
        return plan
    unscored = rows[~np.isin(problem.units[rows], problem.units[plan.rows])] if learns else rows
    if len(unscored) >= MOST_SCORED or not learns:
        splits = [Split(unscored, rows, plan.rows)]
    else:
        splits = [Split(fold.learn, rows, fold.held) for fold in plan.folds]
    return Validation("loo", tuple(splits), plan.folds, plan.sampled)


def _sampled(problem: Problem, method: str, folds: list[Split], together: bool) -> Validation:
    """Cut the held rows down to a sample. `together` joins folds that share their other rows."""
    total = sum(len(fold.held) for fold in folds)
    if total > MOST_SCORED:
        ends = np.cumsum([0, *(len(fold.held) for fold in folds)]) * MOST_SCORED // total
        sizes = zip(folds, np.diff(ends), strict=True)
        folds = [Split(fold.learn, fold.pool, fold.held[:size]) for fold, size in sizes if size]
    splits = folds
    if together and folds:
        splits = [Split(folds[0].learn, folds[0].pool, np.concatenate([f.held for f in folds]))]
    return Validation(method, tuple(splits), tuple(folds), total > MOST_SCORED)
