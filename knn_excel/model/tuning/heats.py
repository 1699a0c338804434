"""Picking among recipes by their squared error, which is far steadier than a count of hits."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.recipe import Recipe
from knn_excel.model.scores import Measure, mean_and_error
from knn_excel.model.splits import Split
from knn_excel.model.threads import in_threads, one_blas_thread
from knn_excel.model.tuning.learned import Learned
from knn_excel.model.vote import Tally

_KS = (1, 2, 3, 5, 8, 13, 20, 32, 50)
_MOST_HELD = 4000
_MOST_POOLED = 20_000
_CLEAR_GAIN = 1.0  # standard errors
_UNLIKE_NEIGHBORS = 1.04  # on a near tie, real comparables beat strangers with large adjustments


class Heats:
    def __init__(
        self,
        measure: Measure,
        recipes: Sequence[Recipe],
        splits: Sequence[tuple[Split, Learned]],
        ks: Ints,
    ) -> None:
        self._measure, self._problem, self._recipes = measure, measure.problem, recipes
        self._ks = np.unique(np.clip(_KS, ks[0], ks[-1]))
        self._rows = np.concatenate([split.held for split, _ in splits])
        self._entered = np.unique(np.linspace(0, len(self._rows) - 1, _MOST_HELD).astype(np.intp))
        self._losses = np.full((len(recipes), len(self._ks), len(self._entered)), np.nan)
        starts = np.cumsum([0, *(len(split.held) for split, _ in splits)])
        edges = np.searchsorted(self._entered, starts)
        # Geometries with the same positions run together, the slowest to learn first.
        families: dict[object, list[Recipe]] = {}
        for geometry in dict.fromkeys(recipe.geometry for recipe in reversed(recipes)):
            families.setdefault(geometry.placing, []).append(geometry)
        heats = [
            (family, split, learned, np.arange(*edges[at : at + 2]))
            for family in families.values()
            for at, (split, learned) in enumerate(splits)
        ]
        import_module("knn_excel.model.compiled.descent")  # here, where compiling can be announced
        import_module("knn_excel.model.compiled.scan")
        with one_blas_thread():
            in_threads(lambda heat: self._run(*heat), heats, "Tuning")

    def _run(self, family: list[Recipe], split: Split, learned: Learned, at: Ints) -> None:
        problem, rows = self._problem, self._rows[self._entered[at]]

        def record(sitting: Sitting) -> None:
            tally, which = Tally(sitting.found, self._ks), sitting.found.queries
            actual = problem.labels[rows[which]]
            for number, recipe in enumerate(self._recipes):
                if recipe.geometry == sitting.model.recipe:
                    losses = _squared_errors(sitting, tally, recipe, actual)
                    self._losses[number][:, at[which]] = losses

        model = Model(problem, family[0], split.pool[:_MOST_POOLED], problem.units, learned)
        for geometry in family:
            model = model.variant(geometry, problem.units)
            model.convene(problem.known[rows], problem.units[rows], int(self._ks[-1]), record)

    def winner(self, among: Ints) -> Recipe:
        """Judge on the held rows at the positions `among`. The first recipe wins a close call."""
        judged = np.isin(self._entered, among) & ~np.isnan(self._losses[0, 0])
        if judged.sum() < 2:
            return self._recipes[0]
        rows, losses = self._rows[self._entered[judged]], self._losses[:, :, judged]
        weights = self._measure.row_weights(self._problem.labels[rows])
        means = np.einsum("ckr,r->ck", losses, weights)
        handicaps = [_UNLIKE_NEIGHBORS if _leans_on_effects(r) else 1 for r in self._recipes]
        best, best_k = int((means.min(axis=1) * handicaps).argmin()), means.argmin(axis=1)
        gains = losses[0, best_k[0]] - losses[best, best_k[best]]
        gain, error = mean_and_error(gains, weights, self._problem.units[rows])
        return self._recipes[best if gain > _CLEAR_GAIN * error else 0]


def _leans_on_effects(recipe: Recipe) -> bool:
    return recipe.adjust > 0 and recipe.shape in ("plain", "residual")


def _squared_errors(sitting: Sitting, tally: Tally, recipe: Recipe, actual: Floats) -> Floats:
    problem = sitting.model.problem
    if not problem.classes:
        return (sitting.answers(tally, recipe) - actual) ** 2
    election = sitting.election(tally, recipe)
    if problem.positive is not None:
        return (election.share_of(problem.positive) - (actual == problem.positive)) ** 2
    return (election.shares**2).sum(axis=1) - 2 * election.share_of(actual.astype(np.intp)) + 1
