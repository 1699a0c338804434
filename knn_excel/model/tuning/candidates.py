"""The recipes that tuning tries. None departs from a setting that the user gave."""

from dataclasses import replace
from itertools import product

from knn_excel.arrays import Ints
from knn_excel.model.problem import Problem
from knn_excel.model.recipe import Plan, Recipe

FEWEST_ROWS = 80  # fewer cannot show a clear gain, so they stay textbook

_SHARPNESS = (0.7, 1.0, 1.5)


def candidates(problem: Problem, plan: Plan, rows: Ints) -> list[Recipe]:
    """The textbook comes first."""
    textbook, given = plan.textbook, plan.given
    if plan.tune != "all" or problem.count_units(rows) < FEWEST_ROWS or problem.classes == 1:
        return [textbook]
    metric = textbook.metric if given.metric or given.p else "manhattan"
    shapes = ["plain"]
    if metric in ("manhattan", "euclidean") and problem.weights is None and given.scale != "none":
        shapes += ["half", "weighted", "scored" if problem.classes else "residual"]
    recipes = [textbook, replace(textbook, vote=given.vote or "inverse")]
    for shape, adjust in product(shapes, [0.0] if problem.classes else [0.0, 0.5, 1.0]):
        tuned = replace(textbook, metric=metric, shape=shape, adjust=adjust)
        if given.vote != "kernel" or shape == "plain":
            recipes.append(replace(tuned, vote=given.vote or "inverse"))
        if given.vote in (None, "kernel") and shape != "plain":
            recipes += [replace(tuned, vote="kernel", sharpness=each) for each in _SHARPNESS]
    return list(dict.fromkeys(recipes))
