"""From a problem and settings to an outcome. Each step is taken once, and only if needed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model import likeness
from knn_excel.model.calls import call_list
from knn_excel.model.contest import Choice, Contest
from knn_excel.model.curves import curve, metric_grid
from knn_excel.model.evidence import Evidence
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.forecasts import Forecasts
from knn_excel.model.outcome import Comparison, Curve, Outcome, Predictions, Score
from knn_excel.model.problem import Cases, Problem
from knn_excel.model.recipe import Plan
from knn_excel.model.splits import Split, covering, set_aside
from knn_excel.model.tuning.learned import Learned
from knn_excel.model.verdicts import Verdicts
from knn_excel.settings import SETTINGS, Settings

_FAR_SAMPLE = 1000


class Solver:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.plan = problem, Plan.of(problem, settings)
        self._comparisons: dict[tuple[Split, ...], Comparison] = {}

    @cached_property
    def _test(self) -> Split | None:
        share = self.plan.given.test
        return set_aside(self.problem, self.problem.order, share) if share else None

    @property
    def _rows(self) -> Ints:
        """The rows that choices may look at."""
        return self._test.learn if self._test else self.problem.order

    @cached_property
    def contest(self) -> Contest:
        return Contest(self.problem, self.plan, self._rows)

    @cached_property
    def choice(self) -> Choice:
        return self.contest.choose()

    @cached_property
    def model(self) -> Model:
        return self.contest.final_model(self.choice.recipe)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of_contest(self.contest)

    def outcome(self, cases: Cases, labels: Floats) -> Outcome:
        """Predict the new rows, whose `labels` are NaN where unknown, or else the labeled ones."""
        problem, choice = self.problem, self.choice
        evidence = self._forecasts.evidence_for(cases) or self.evidence
        model, labeled_rows, modeled = self.model, None, np.arange(len(cases))
        if len(cases):
            verdicts = Verdicts.of(model, choice.k, cases, listing=True, stage="Predicting")
        else:
            wanted = problem.labels != (-1 if problem.positive is None else problem.positive)
            labeled_rows = np.flatnonzero(wanted | (not problem.classes))
            cases = problem.known[labeled_rows]
            verdicts, model, modeled = self._each_held_out(labeled_rows)
        calls = None
        if problem.positive is not None:
            held, positive = evidence.held_out, problem.positive
            hits = held.class_shares[:, positive], held.actual == positive
            calls = call_list(verdicts, positive, self.plan.given.top, *hits)
        return Outcome(
            problem=problem,
            settings=self._settings(),
            model=model,
            modeled=modeled,
            labeled_rows=labeled_rows,
            cases=cases,
            predictions=self._predictions(verdicts, cases),
            score=evidence.score,
            scoring=evidence.scoring,
            held_out=evidence.held_out,
            splits=evidence.splits,
            curve=self._curve,
            metric_grid=lambda: self._metric_grid,
            comparison=lambda: self._comparison(evidence),
            tuned=choice.recipe != self.plan.textbook,
            textbook_score=evidence.textbook_score,
            column_weights=self._column_weights,
            test_score=self._test_score,
            new_score=self._new_score(verdicts, labels),
            outvoted=self._outvoted(),
            call_list=calls,
        )

    def _each_held_out(self, rows: Ints) -> tuple[Verdicts, Model, Ints]:
        """Also return the last model used, and which of `rows` it predicted."""
        problem, order, choice = self.problem, self.problem.order, self.choice
        folds = covering(problem, order) if choice.recipe.reads_labels else []
        verdicts = Verdicts(len(rows), problem.classes, listing=True)
        for fold in folds or [Split(order, order, order)]:
            # The earliest rows under a date rule have nothing to learn from.
            recipe = choice.recipe if len(fold.learn) else self.plan.textbook
            learned = Learned(problem, self.plan, fold.learn)
            model = Model(problem, recipe, order, problem.units, learned)
            at = np.flatnonzero(np.isin(rows, fold.held))
            cases, units = problem.known[rows[at]], problem.units[rows[at]]
            verdicts.add(at, model, choice.k, cases, units, "Predicting")
        return verdicts, model, at

    def _predictions(self, verdicts: Verdicts, cases: Cases) -> Predictions:
        problem, listing = self.problem, verdicts.listing(self.model)
        confidence, ends = np.full(len(cases), np.nan), np.full((2, len(cases)), np.nan)
        if problem.classes:
            winners = np.nan_to_num(verdicts.values).astype(np.intp)
            confidence = verdicts.class_shares[np.arange(len(cases)), winners]
        else:
            ends = self.evidence.ranges.around(verdicts, problem.plausible)
            self._forecasts.widen(ends, verdicts, cases)
        most, least = likeness.most_and_least_alike(
            self.model, self._column_weights, cases, listing
        )
        return Predictions(
            values=verdicts.values,
            confidence=confidence,
            class_shares=verdicts.class_shares,
            tie=verdicts.tie,
            low=ends[0],
            high=ends[1],
            far=verdicts.nearest > self._unusual_distance,
            voters=np.minimum(verdicts.voters, self.choice.k),
            most_alike=most,
            least_alike=least,
            neighbors=listing,
        )

    @cached_property
    def _forecasts(self) -> Forecasts:
        return Forecasts(self.contest)

    @cached_property
    def _unusual_distance(self) -> float:
        """Only one labeled row in a hundred is this far from its nearest other."""
        problem, sample = self.problem, self.problem.order[:_FAR_SAMPLE]
        model = self.model.variant(self.choice.recipe, problem.units)
        nearest = np.full(len(sample), np.inf)

        def record(sitting: Sitting) -> None:
            nearest[sitting.found.queries] = sitting.found.distances[:, 0]

        model.convene(problem.known[sample], problem.units[sample], 1, record)
        nearest = nearest[np.isfinite(nearest)]
        return float(np.quantile(nearest, 0.99) * 1.1) if len(nearest) else np.inf

    @cached_property
    def _column_weights(self) -> Floats:
        return likeness.column_weights(self.model)

    @cached_property
    def _curve(self) -> Curve:
        return curve(self.contest, self.model)

    @cached_property
    def _metric_grid(self) -> dict[str, Floats]:
        return metric_grid(self.contest, self.choice.recipe)

    def _comparison(self, evidence: Evidence) -> Comparison:
        from knn_excel.model.compare import compare  # scikit-learn is slow to load

        splits, forecast = evidence.splits, evidence.scoring.method == "latest"
        if splits not in self._comparisons:
            measure = self.contest.measure
            self._comparisons[splits] = compare(measure, evidence.held_out, splits, forecast)
        return self._comparisons[splits]

    @cached_property
    def _test_score(self) -> Score | None:
        if not self._test:
            return None
        return Evidence.of_split(self.contest, self._test, self.choice, "share").score

    def _new_score(self, verdicts: Verdicts, labels: Floats) -> Score | None:
        labeled, measure = np.flatnonzero(~np.isnan(labels)), self.contest.measure
        if not len(labeled):
            return None
        answers = measure.answers(verdicts.values, verdicts.class_shares)[labeled]
        return measure.score(answers, labels[labeled], self.problem.order, labeled)

    def _outvoted(self) -> tuple[int, ...]:
        """Under an equal vote, a class needs at least an equal part of the k places to win."""
        recipe, k = self.choice.recipe, self.choice.k
        if not self.problem.classes or recipe.vote != "equal" or recipe.balance or recipe.cutoff:
            return ()
        sizes = self.problem.class_sizes(self.problem.order)
        can_win: Bools = np.array([np.minimum(sizes, size).sum() >= k for size in sizes])
        return tuple(np.flatnonzero(~can_win & (sizes > 0)).tolist())

    def _settings(self) -> dict[str, object]:
        recipe, validation = self.choice.recipe, self.contest.validation
        folds = len(validation.folds) if validation.method == "folds" else "loo"
        in_force = replace(
            self.plan.given,
            k=self.choice.k,
            tune=self.plan.tune,
            metric=recipe.metric,
            p=recipe.p if recipe.metric == "minkowski" else None,
            scale=recipe.scale,
            vote=recipe.vote,
            average=recipe.average,
            validate=self.plan.given.validate or folds,
        )
        topics = ("Model", "Neighbors", "Call list", "Score")
        given = in_force.given().items()
        return {name: value for name, value in given if SETTINGS[name].topic in topics}
