"""What each column adds to the label, as a smooth curve or an amount per category (ridge)."""

from dataclasses import dataclass, replace

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.model.space import Reading

KNOTS = 8
MOST_LEVELS = 60
MOST_TERMS = 400


@dataclass(frozen=True)
class Effects:
    readings: tuple[tuple[Reading, ...], ...]  # by target, then by column; each averages zero
    left_out: Floats  # rows by targets: each row's sum, from a fit without that row


def _terms(reading: Reading, column: Floats, budget: int) -> tuple[Reading, Floats, np.ndarray]:
    """Return the reading with its knots, each term's height at them, and which terms bend."""
    values, counts = np.unique(column, return_counts=True)
    if reading.form == "category" and len(values) > 2:
        common = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, budget)])
        reading = replace(reading, form="lookup", knots=values[common])
        return reading, np.eye(len(common)), np.zeros(len(common), bool)
    count = min(KNOTS, budget + 1)
    knots = values
    if len(values) > count:
        knots = np.unique(np.quantile(column, np.linspace(0, 1, count), method="nearest"))
    line = (knots - knots[0]) / (column.std() or 1)
    steps = (np.arange(len(knots))[:, None] > np.arange(len(knots) - 1)) * 1.0
    if len(knots) <= 2:
        steps = steps[:, :0]
    form = "lookup" if reading.form == "category" else "curve"
    bends = np.arange(1 + steps.shape[1]) > 0
    return replace(reading, form=form, knots=knots), np.column_stack([line, steps]), bends


def fit_effects(readings: list[Reading], values: Floats, targets: Floats) -> Effects:
    """`targets` is rows by targets. The penalties are chosen by the leave-one-out error."""
    budget = max(1, MOST_TERMS // len(readings))
    shaped, bases, blocks, bends = [], [], [], []
    for reading in readings:
        column = reading.positions(values, labeled=True)
        wide = MOST_LEVELS if reading.form == "category" and budget >= 8 else budget
        reading, basis, bend = _terms(reading, column, wide)
        terms = [replace(reading, heights=heights).positions(values, True) for heights in basis.T]
        (
            shaped.append(reading),
            bases.append(basis),
            blocks.append(np.array(terms)),
            bends.append(bend),
        )
    design = np.vstack(blocks).T
    means = design.mean(axis=0)
    design -= means
    slopes, left_out = _ridge(design, targets - targets.mean(axis=0), np.concatenate(bends))
    ends = np.cumsum([len(block) for block in blocks])[:-1]
    by_target = []
    for line in slopes.T:
        parts = zip(shaped, bases, np.split(line, ends), np.split(means, ends), strict=True)
        by_target.append(
            tuple(
                replace(
                    reading, heights=basis @ own - mean @ own, otherwise=_other(reading, mean @ own)
                )
                for reading, basis, own, mean in parts
            )
        )
    return Effects(tuple(by_target), left_out)


def _other(reading: Reading, mean: float) -> float:
    return 0.0 if len(reading.knots) <= 2 else -float(mean)


def _ridge(design: Floats, targets: Floats, bends: np.ndarray) -> tuple[Floats, Floats]:
    rows, gram, moments = len(design), design.T @ design, design.T @ targets
    best = np.inf, np.ones(len(gram)), 1.0
    for stiffness in (0.1, 0.5, 3.0):
        scale = np.where(bends, stiffness, 1.0)
        sizes, turn = np.linalg.eigh(gram * np.outer(scale, scale))
        along = ((turn.T @ (moments * scale[:, None])) ** 2).sum(axis=1)
        for penalty in np.geomspace(0.3, 3000, 17):
            shrunk = sizes + penalty
            error = (targets**2).sum() - (along * (sizes + 2 * penalty) / shrunk**2).sum()
            error /= max(1 - 1.2 * (1 + (sizes / shrunk).sum()) / rows, 1e-6) ** 2
            if error < best[0]:
                best = error, scale, penalty
    _, scale, penalty = best
    inverse = np.linalg.inv(gram + np.diag(penalty / scale**2))
    slopes = inverse @ moments
    leverage = np.einsum("rt,rt->r", design @ inverse, design)[:, None] + 1 / rows
    return slopes, targets - (targets - design @ slopes) / np.maximum(1 - leverage, 1e-6)
