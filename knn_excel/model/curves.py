"""Scores at every k, for the k-Accuracy sheet."""

from dataclasses import replace
from functools import partial

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.contest import Contest
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.outcome import Curve
from knn_excel.model.recipe import Recipe, square_root_k
from knn_excel.model.threads import in_threads

GRID_METRICS = ("euclidean", "manhattan", "chebyshev")
SIDE_SAMPLE = 1000  # rows, for the curves that only illustrate

_PROBED = 8  # rows
_WIDE_TIE = 1000


def curve(contest: Contest, model: Model) -> Curve:
    problem, recipe, ks = contest.problem, model.recipe, contest.ks
    held_out, folds = contest.scores(recipe), range(len(contest.validation.folds))
    per_fold = [contest.scores(recipe, np.flatnonzero(contest.fold_of == fold)) for fold in folds]
    sample = contest.rows[:SIDE_SAMPLE]
    seen = model.answers(problem.known[sample], problem.known.groups[sample], ks, problem.positive)
    return Curve(
        ks=ks,
        held_out=held_out,
        per_fold=np.reshape(per_fold, (-1, len(ks))),
        training=contest.measure.scores(seen, problem.labels[sample]),
        best_k=contest.best_k(held_out),
        sqrt_k=square_root_k(len(problem)),
    )


def metric_grid(contest: Contest, recipe: Recipe) -> dict[str, Floats]:
    """The recipe's held-out score under each metric that suits it, on one sample of rows."""
    problem, validation = contest.problem, contest.validation
    share = min(1, SIDE_SAMPLE / max(len(validation.rows), 1))
    samples = [
        np.arange(0, len(split.held), 1 / share).astype(np.intp) for split in validation.splits
    ]
    starts = np.cumsum([0, *(len(split.held) for split in validation.splits)])
    among = np.concatenate([starts[:0], *map(np.add, samples, starts[:-1], strict=True)])
    grid = {recipe.metric: contest.scores(recipe, among)}

    def answers(models: list[Model], part: int) -> Floats:
        model, rows = models[part], validation.splits[part].held[samples[part]]
        return model.answers(problem.known[rows], problem.units[rows], contest.ks, problem.positive)

    for metric in GRID_METRICS if len(among) else ():
        if metric in grid:
            continue
        other = replace(recipe, metric=metric)
        models = [model.variant(other, problem.units) for model in contest.hearing(recipe).models]
        if not _ties_run_wide(models[0], validation.splits[0].held[:_PROBED], int(contest.ks[-1])):
            pieces = in_threads(partial(answers, models), range(len(models)))
            grid[metric] = contest.measure.scores(np.hstack(pieces), contest.actual[among])
    return grid


def _ties_run_wide(model: Model, rows: Ints, k: int) -> bool:
    """Chebyshev on categories sees only whether any differs, so that thousands of rows tie."""
    voters: list[int] = []

    def count(sitting: Sitting) -> None:
        voters.append(int(np.count_nonzero(sitting.found.seats(k))))

    if len(model.rows) > _WIDE_TIE:
        model.convene(model.problem.known[rows], model.problem.units[rows], k, count)
    return sum(voters) > (k + _WIDE_TIE) * len(rows)
