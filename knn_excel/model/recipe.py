"""One way to predict, and the plan of what is fixed and what is to be chosen."""

import math
from dataclasses import dataclass, replace
from typing import Self

from knn_excel.errors import KnnError, counted
from knn_excel.model.problem import Problem
from knn_excel.model.search.ruler import ANGLES
from knn_excel.settings import Settings

K_MAX = 100


@dataclass(frozen=True)
class Recipe:
    metric: str = "euclidean"
    p: float = 2.0
    scale: str = "zscore"
    vote: str = "equal"
    average: str = "mean"
    balance: bool = False
    cutoff: float | None = None
    shape: str = "plain"  # the axes: one per column, or a learned shape
    sharpness: float = 1.0  # multiplies every weight, which narrows the kernel vote
    adjust: float = 0.0  # how much of the columns' effects is added to a neighbor's value

    @property
    def reads_labels(self) -> bool:
        return self.shape != "plain" or self.adjust > 0

    @property
    def placing(self) -> tuple[str, str, str]:
        """Equal for recipes that give rows the same positions."""
        shape = "weighted" if self.shape == "half" else self.shape
        return shape, self.scale, self.metric if self.metric in (*ANGLES, "hamming") else ""

    @property
    def geometry(self) -> Self:
        """A recipe that finds the same neighbors, so that one search serves both."""
        return replace(self, vote="equal", sharpness=1.0, adjust=0.0)


def square_root_k(rows: int) -> int:
    return max(1, round(math.sqrt(rows)))


@dataclass(frozen=True)
class Plan:
    given: Settings
    textbook: Recipe
    tune: str
    k: int | None  # None: to be chosen
    k_max: int

    @classmethod
    def of(cls, problem: Problem, given: Settings) -> Self:
        metric = given.metric or ("euclidean" if given.p is None else "minkowski")
        tune = given.tune or ("all" if given.k is None else "none")
        k = given.k if isinstance(given.k, int) else None
        if given.k == "sqrt" or (tune == "none" and k is None):
            k = square_root_k(len(problem))
        _check(problem, given, metric, k)
        unscaled = metric in (*ANGLES, "hamming")
        textbook = Recipe(
            metric=metric,
            p=given.p or 2.0,
            scale=given.scale or ("none" if unscaled else "zscore"),
            vote=given.vote or "equal",
            average=given.average or "mean",
            balance=bool(given.balance),
            cutoff=given.cutoff,
        )
        return cls(given, textbook, tune, k, given.k_max or K_MAX)


def _check(problem: Problem, given: Settings, metric: str, k: int | None) -> None:
    if k is not None and k > len(problem):
        raise KnnError(
            f"k is {k:,}, but the table has only {counted(len(problem), 'labeled row')}. "
            f"Use --k {len(problem)} or less, or leave k out to have it chosen."
        )
    if given.p is not None and metric != "minkowski":
        raise KnnError(
            f"p belongs to the minkowski metric, not to {metric}. Leave one of them out."
        )
    if problem.weights is not None and not problem.weights.any():
        raise KnnError("Every column has a weight of 0. Give at least one a weight above 0.")
    for name in ("balance", "positive"):
        if getattr(given, name) and not problem.classes:
            raise KnnError(
                f"--{name} is for predicting a label, but this column is read as a number. "
                "Leave it out, or add --task classify."
            )
    for name in ("cutoff", "top"):
        if getattr(given, name) and problem.positive is None:
            raise KnnError(f"--{name} needs --positive LABEL, to say which label you are after.")
    check_metric(problem, metric)


def check_metric(problem: Problem, metric: str) -> None:
    categories = [
        name for name, flag in zip(problem.names, problem.categorical, strict=True) if flag
    ]
    if metric in ANGLES and categories:
        listed = ", ".join(categories)
        raise KnnError(
            f"The {metric} metric needs numbers, but these columns hold categories: {listed}. "
            f'Leave them out with --ignore "{listed}", or use --metric euclidean.'
        )
    if metric == "correlation" and len(problem.names) < 2:
        raise KnnError(
            "The correlation metric needs two columns or more. Use --metric euclidean instead."
        )
