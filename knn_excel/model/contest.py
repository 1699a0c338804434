"""Choosing a recipe and k on held-out rows, and scoring that choice without flattering it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.hearing import Hearing
from knn_excel.model.problem import Problem
from knn_excel.model.recipe import Plan, Recipe
from knn_excel.model.scores import Measure
from knn_excel.model.splits import Split, plan_validation
from knn_excel.model.tuning.candidates import candidates
from knn_excel.model.tuning.heats import Heats
from knn_excel.model.tuning.learned import MOST_ROWS, Learned
from knn_excel.model.verdicts import Verdicts
from knn_excel.model.vote import Tally

# Up to so many rows, each fold's k is chosen by a search of the other rows alone. Above, it comes
# from the other rows' held-out answers, in which the fold's labels have only a slight part.
_AFRESH = 1000


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    k: int


class Contest:
    def __init__(self, problem: Problem, plan: Plan, rows: Ints) -> None:
        self.problem, self.plan, self.rows = problem, plan, rows
        self.measure = Measure.of(problem, plan.textbook.balance)
        self.recipes = candidates(problem, plan, rows)
        learns = len(self.recipes) > 1
        self.validation = plan_validation(problem, rows, plan.given.validate, learns)
        self.actual = problem.labels[self.validation.rows]
        self._answers: dict[Recipe, Floats] = {}
        self._learned: dict[Split, Learned] = {}
        self._hearings: dict[Recipe, Hearing] = {}

    @property
    def chooses(self) -> bool:
        return self.plan.k is None or len(self.recipes) > 1

    @cached_property
    def ks(self) -> Ints:
        pools = [len(s.pool) - (len(s.pool) == len(self.rows)) for s in self.validation.splits]
        ks = np.arange(1, max(1, min(self.plan.k_max, len(self.rows) - 1, *pools)) + 1)
        return ks if self.plan.k is None else np.union1d(ks, [self.plan.k])

    @cached_property
    def fold_of(self) -> Ints:
        """For each held row."""
        sizes = np.array([len(fold.held) for fold in self.validation.folds], np.intp)
        return np.repeat(np.arange(len(sizes)), sizes)

    def learned(self, split: Split) -> Learned:
        if split not in self._learned:
            self._learned[split] = Learned(self.problem, self.plan, split.learn)
        return self._learned[split]

    def hearing(self, recipe: Recipe) -> Hearing:
        # Adjusted values need each label apart, where a plain mean lets equal rows pool theirs.
        geometry = replace(recipe.geometry, adjust=float(recipe.adjust > 0))
        if geometry not in self._hearings:
            problem, splits = self.problem, self.validation.splits
            models = [
                Model(problem, geometry, s.pool, problem.units, self.learned(s)) for s in splits
            ]
            self._hearings[geometry] = Hearing(splits, models, int(self.ks[-1]))
        return self._hearings[geometry]

    def answers(self, recipe: Recipe) -> Floats:
        """Return ks by held rows: what the measure scores."""
        if recipe not in self._answers:
            answers, ks = np.full((len(self.ks), len(self.actual)), np.nan), self.ks

            def record(at: Ints, sitting: Sitting) -> None:
                tally = Tally(sitting.found, ks)
                answers[:, at] = sitting.answers(tally, recipe, self.problem.positive)

            self.hearing(recipe).each(record, "Trying each k")
            self._answers[recipe] = answers
        return self._answers[recipe]

    @cached_property
    def _heats(self) -> Heats:
        splits = [(split, self.learned(split)) for split in self.validation.splits]
        ks = self.ks if self.plan.k is None else np.array([self.plan.k])
        return Heats(self.measure, self.recipes, splits, ks)

    def choose(self, among: Ints | None = None, recipe: Recipe | None = None) -> Choice:
        """Choose on the held rows at the positions `among`, or on all of them."""
        among = np.arange(len(self.actual)) if among is None else among
        recipe = recipe or self._best_recipe(among)
        if self.plan.k is not None:
            return Choice(recipe, self.plan.k)
        return Choice(recipe, self.best_k(self.scores(recipe, among)))

    def _best_recipe(self, among: Ints) -> Recipe:
        several = len(self.recipes) > 1 and len(among) > 1
        return self._heats.winner(among) if several else self.plan.textbook

    def scores(self, recipe: Recipe, among: Ints | slice = slice(None)) -> Floats:
        return self.measure.scores(self.answers(recipe)[:, among], self.actual[among])

    def best_k(self, scores: Floats) -> int:
        merits = self.measure.merits(scores)
        best = self.ks[np.isclose(merits, merits.max(), rtol=1e-12, atol=0)].tolist()
        two_classes, root = self.problem.classes == 2, len(self.rows) ** 0.5
        return int(min(best, key=lambda k: (two_classes and k % 2 == 0, abs(k - root))))

    def _others(self, fold: int) -> Ints:
        """The positions of the held rows that may inform this fold's choice."""
        informs = np.zeros(len(self.problem), bool)
        informs[self._informants(fold)] = True
        return np.flatnonzero(informs[self.validation.rows])

    def _informants(self, fold: int) -> Ints:
        if self.validation.method == "share":
            return self.rows[~np.isin(self.rows, self.validation.folds[fold].held)]
        return self.validation.folds[fold].learn

    @cached_property
    def fold_choices(self) -> list[Choice]:
        """What would have been chosen without each fold's rows."""
        return [self._choice_without(fold) for fold in range(len(self.validation.folds))]

    def _choice_without(self, fold: int) -> Choice:
        others = self._others(fold)
        recipe = self._best_recipe(others)
        if self.plan.k is not None or recipe.reads_labels or len(self.rows) > _AFRESH:
            return self.choose(others, recipe)
        plan = replace(self.plan, textbook=recipe, tune="k")
        return Contest(self.problem, plan, self._informants(fold)).choose()

    def held_out(self) -> Verdicts:
        """Predict every held row by its fold's own choice."""
        verdicts = Verdicts(len(self.actual), self.problem.classes)
        choices, fold_of = self.fold_choices, self.fold_of

        def decide(recipe: Recipe, at: Ints, sitting: Sitting) -> None:
            ks = np.array([choice.k * (choice.recipe == recipe) for choice in choices])[fold_of[at]]
            for k in set(ks.tolist()) - {0}:
                verdicts.decide(at[ks == k], sitting.up_to(k)[ks == k], recipe, k)

        for recipe in dict.fromkeys(choice.recipe for choice in choices):
            self.hearing(recipe).each(partial(decide, recipe), "Scoring")
        return verdicts

    def final_model(self, recipe: Recipe) -> Model:
        """The recipe on every labeled row, with what it learns from this contest's rows."""
        problem, splits = self.problem, self.validation.splits
        order, groups = problem.order, problem.known.groups
        if (
            len(splits) == 1
            and splits[0].pool is order
            and len(splits[0].learn) >= min(MOST_ROWS, len(order))
        ):
            return self.hearing(recipe).models[0].variant(recipe, groups)  # a refit adds nothing
        return Model(problem, recipe, order, groups, Learned(problem, self.plan, self.rows))

    def textbook_answers(self) -> Floats:
        """The held rows' answers under the textbook recipe, each fold with its own k."""
        textbook, folds = self.plan.textbook, range(len(self.validation.folds))
        ks = np.array([self.choose(self._others(fold), textbook).k for fold in folds], np.intp)
        lines = np.searchsorted(self.ks, ks[self.fold_of])
        return self.answers(textbook)[lines, np.arange(len(lines))]
