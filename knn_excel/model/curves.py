"""Scores at every k, for the k-Accuracy sheet."""

from dataclasses import replace
from functools import partial

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.model.contest import Contest
from knn_excel.model.fitted import Model
from knn_excel.model.outcome import Curve
from knn_excel.model.recipe import Recipe, square_root_k
from knn_excel.model.threads import in_threads

GRID_METRICS = ("euclidean", "manhattan", "chebyshev")
SIDE_SAMPLE = 1000  # rows, for the curves that only illustrate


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
    """The recipe's held-out score under each metric, all on the same sample of rows."""
    problem, validation = contest.problem, contest.validation
    share = min(1, SIDE_SAMPLE / max(len(validation.rows), 1))
    samples = [
        np.arange(0, len(split.held), 1 / share).astype(np.intp) for split in validation.splits
    ]
    starts = np.cumsum([0, *(len(split.held) for split in validation.splits)])
    among = np.concatenate([starts[:0], *map(np.add, samples, starts)])
    grid = {recipe.metric: contest.scores(recipe, among)}

    def answers(metric: str, part: int) -> Floats:
        model, rows = models[part], validation.splits[part].held[samples[part]]
        model = model.variant(replace(recipe, metric=metric), problem.units)
        return model.answers(problem.known[rows], problem.units[rows], contest.ks, problem.positive)

    models = contest.hearing(recipe).models
    for metric in GRID_METRICS:
        if metric not in grid and len(among):
            pieces = in_threads(partial(answers, metric), range(len(models)))
            grid[metric] = contest.measure.scores(np.hstack(pieces), contest.actual[among])
    return grid
