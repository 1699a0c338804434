"""A score, with the held-out predictions that it rests on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from knn_excel.arrays import Ints
from knn_excel.model.contest import Choice, Contest
from knn_excel.model.fitted import Model
from knn_excel.model.outcome import HeldOut, Score, Scoring
from knn_excel.model.problem import Problem
from knn_excel.model.ranges import Ranges
from knn_excel.model.splits import MOST_SCORED, Split
from knn_excel.model.tuning.learned import Learned
from knn_excel.model.verdicts import Verdicts


@dataclass(frozen=True)
class Evidence:
    score: Score
    scoring: Scoring
    held_out: HeldOut
    splits: tuple[Split, ...]
    ranges: Ranges
    textbook_score: Score | None = None

    @classmethod
    def of_contest(cls, contest: Contest) -> Self:
        validation, problem = contest.validation, contest.problem
        verdicts = contest.held_out()
        evidence = cls._of(contest, verdicts, validation.folds, contest.rows, validation.method)
        textbook = evidence.score if contest.plan.tune == "all" else None
        if any(choice.recipe != contest.plan.textbook for choice in contest.fold_choices):
            answers, units = contest.textbook_answers(), problem.units[validation.rows]
            textbook = contest.measure.score(answers, contest.actual, contest.rows, units)
        return replace(evidence, textbook_score=textbook)

    @classmethod
    def of_split(cls, contest: Contest, split: Split, choice: Choice, method: str) -> Self:
        """Score a choice that was made without the split's held rows."""
        problem, learned = contest.problem, Learned(contest.problem, contest.plan, split.learn)
        model = Model(problem, choice.recipe, split.pool, problem.known.groups, learned)
        verdicts = Verdicts.of(model, choice.k, problem.known[split.held], stage="Scoring")
        return cls._of(contest, verdicts, (split,), split.learn, method)

    @classmethod
    def of_latest(cls, contest: Contest, split: Split) -> Self:
        """Repeat the whole choice on the earlier rows, and forecast the latest ones."""
        earlier, plan = Contest(contest.problem, contest.plan, split.learn), contest.plan
        sample = Split(split.learn, split.pool, split.held[:MOST_SCORED])
        choice = earlier.choose()
        evidence = cls.of_split(contest, sample, choice, "latest")
        textbook = evidence.score if plan.tune == "all" else None
        if choice.recipe != plan.textbook:
            plain = earlier.choose(recipe=plan.textbook)
            textbook = cls.of_split(contest, sample, plain, "latest").score
        scoring = replace(evidence.scoring, sampled=len(split.held) > MOST_SCORED)
        return replace(evidence, scoring=scoring, textbook_score=textbook)

    @classmethod
    def _of(
        cls,
        contest: Contest,
        verdicts: Verdicts,
        splits: tuple[Split, ...],
        known: Ints,
        method: str,
    ) -> Self:
        problem, measure, validation = contest.problem, contest.measure, contest.validation
        rows = np.concatenate([known[:0], *(split.held for split in splits)])
        actual, answered = problem.labels[rows], ~np.isnan(verdicts.values)
        answers = measure.answers(verdicts.values, verdicts.class_shares)
        parts = actual[answered], verdicts.values[answered], verdicts.class_shares[answered]
        return cls(
            score=measure.score(answers, actual, known, problem.units[rows]),
            scoring=Scoring(
                method=method,
                folds=len(splits),
                chosen=contest.chooses,
                sampled=validation.sampled,
                shared_ids=_rows_sharing_an_id(problem),
                pasted_twice=int(np.count_nonzero(problem.pasted >= 0)),
            ),
            held_out=HeldOut(rows[answered], *parts, measure.naive_answer(known)),
            splits=splits,
            ranges=Ranges.calibrated(verdicts, actual, centered=method == "latest"),
        )


def _rows_sharing_an_id(problem: Problem) -> int:
    if problem.ids is None:
        return 0
    sizes = np.bincount(problem.ids[problem.ids >= 0])
    return int(sizes[sizes > 1].sum())
