"""What held-out predictions show: which classes are mixed up, or how large the misses are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.outcome import HeldOut
from knn_excel.model.problem import Problem
from knn_excel.model.scores import auc

MOST_IN_MATRIX = 10
_MOST_RANKED = 5
_MOST_WITH_AUC = 30
_MOST_POINTS = 60  # of a curve
_MOST_DOTS = 250
_MOST_LISTED = 10
_CUTOFFS = np.arange(1, 10) / 10


def commonest(sizes: Ints, most: int) -> Ints:
    """The positions of the largest sizes above 0, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))])


def sought_class(problem: Problem) -> int | None:
    """The class that the user is after: the one they named, or else the rarer of two."""
    if problem.positive is not None or problem.classes != 2:
        return problem.positive
    first, second = problem.class_sizes(problem.order)
    return int(second <= first)


def _ratio(parts: np.ndarray, wholes: np.ndarray | float) -> Floats:
    return parts / np.where(np.greater(wholes, 0), wholes, np.nan)


@dataclass(frozen=True)
class Ranking:
    """What comes of taking the rows in order of their share of one class."""

    label: int
    auc: float
    # Going down the list, as shares of all rows, of the class's rows and of the other rows.
    taken: Floats
    found: Floats
    false_alarms: Floats
    # At each tenth of the list. Rows with equal shares count as if shuffled.
    tenths: Floats
    found_by_tenth: Floats
    hit_rates: Floats
    lifts: Floats
    # If the class were predicted from each of these shares upward.
    cutoffs: Floats
    flagged: Ints
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, label: int, shares: Floats, hits: Bools) -> Self:
        levels, level_of = np.unique(-shares.round(12), return_inverse=True)
        rows = np.append(0, np.bincount(level_of).cumsum())
        found = np.append(0, np.bincount(level_of, hits).cumsum())
        taken, recall, misses = rows / rows[-1], found / found[-1], rows - found
        # Points are spaced by their way along the curve, so that its steep start keeps its shape.
        corners = np.unique(np.searchsorted(taken + recall, np.linspace(0, 2, _MOST_POINTS)))
        tenths = np.arange(1, 11) / 10
        by_tenth = np.interp(tenths, taken, recall)
        passing = np.searchsorted(levels, -_CUTOFFS, "right")
        return cls(
            label=label,
            auc=auc(shares, hits),
            taken=taken[corners],
            found=recall[corners],
            false_alarms=misses[corners] / misses[-1],
            tenths=tenths,
            found_by_tenth=by_tenth,
            hit_rates=by_tenth / tenths * hits.mean(),
            lifts=by_tenth / tenths,
            cutoffs=_CUTOFFS,
            flagged=rows[passing],
            precision=_ratio(found[passing], rows[passing]),
            recall=recall[passing],
        )


@dataclass(frozen=True)
class ClassQuality:
    right: int
    # Per class.
    tested: Ints
    predicted: Ints
    precision: Floats  # NaN where the class was never predicted
    recall: Floats  # NaN where it was never tested
    f1: Floats
    auc: Floats  # of each class against the rest; NaN for all but the commonest
    # Actual by predicted. A last line and column hold the classes that are not `in_matrix`.
    in_matrix: Ints
    matrix: Ints
    mix_ups: Ints  # lines of actual class, predicted class and rows; the commonest first
    rankings: tuple[Ranking, ...]

    @classmethod
    def of(cls, problem: Problem, held_out: HeldOut) -> Self:
        classes, shares = problem.classes, held_out.class_shares
        actual, answer = held_out.actual.astype(np.intp), held_out.predicted.astype(np.intp)
        right = actual == answer
        tested, predicted, found = (
            np.bincount(labels, minlength=classes) for labels in (actual, answer, actual[right])
        )
        in_matrix = commonest(tested + predicted, MOST_IN_MATRIX)
        size = len(in_matrix) + 1
        places = np.full(classes, size - 1)
        places[in_matrix] = np.arange(size - 1)
        matrix = np.bincount(places[actual] * size + places[answer], minlength=size**2)
        areas = np.full(classes, np.nan)
        for label in commonest(tested, _MOST_WITH_AUC):
            areas[label] = auc(shares[:, label], actual == label)
        sought = sought_class(problem)
        ranked = commonest(tested, _MOST_RANKED).tolist() if sought is None else [sought]
        return cls(
            right=int(right.sum()),
            tested=tested,
            predicted=predicted,
            precision=_ratio(found, predicted),
            recall=_ratio(found, tested),
            f1=_ratio(2 * found, tested + predicted),
            auc=areas,
            in_matrix=in_matrix,
            matrix=matrix.reshape(size, size),
            mix_ups=_mix_ups(actual[~right], answer[~right], classes),
            rankings=tuple(
                Ranking.of(label, shares[:, label], actual == label)
                for label in ranked
                if 0 < tested[label] < len(actual)
            ),
        )


def _mix_ups(actual: Ints, answer: Ints, classes: int) -> Ints:
    pairs, counts = np.unique(actual * classes + answer, return_counts=True)
    lines = np.column_stack([*np.divmod(pairs, classes), counts])
    return lines[np.argsort(-counts, kind="stable")[:_MOST_LISTED]]


@dataclass(frozen=True)
class Misses:
    """A miss is the prediction less the actual value."""

    mae: float
    rmse: float
    median: float
    ninth_tenth: float  # nine in ten misses are this large or less
    bias: float
    r2: float  # NaN where the actual values are all equal

    @classmethod
    def of(cls, actual: Floats, predicted: Floats | float) -> Self:
        misses = predicted - actual
        sizes, square = np.abs(misses), float((misses**2).mean())
        median, ninth_tenth = np.quantile(sizes, [0.5, 0.9]).tolist()
        r2 = 1 - square / float(actual.var()) if np.ptp(actual) else np.nan
        return cls(float(sizes.mean()), square**0.5, median, ninth_tenth, float(misses.mean()), r2)


@dataclass(frozen=True)
class NumberQuality:
    misses: Misses
    baseline: Misses
    dots: Ints  # a fair sample of the held-out rows, as are all positions here
    each_miss: Floats
    largest: Ints
    # A histogram. Its first and last bars also hold the few misses beyond them.
    bar_centers: Floats
    bar_rows: Ints
    # The rows in up to five bands by their prediction, lowest first.
    band_rows: Ints
    band_predicted: Floats
    band_actual: Floats
    band_mae: Floats

    @classmethod
    def of(cls, held_out: HeldOut) -> Self:
        actual, predicted = held_out.actual, held_out.predicted
        misses = predicted - actual
        low, high = np.quantile(misses, [0.01, 0.99])
        step = round_step(max(high - low, abs(high) * 1e-6) / min(16, 2 * len(misses) ** 0.5))
        bars = (misses.clip(low, high) / step).round().astype(np.intp)
        _, band = np.unique(bands_of(predicted, predicted), return_inverse=True)
        sizes = np.bincount(band)
        return cls(
            misses=Misses.of(actual, predicted),
            baseline=Misses.of(actual, held_out.naive),
            dots=np.linspace(0, len(actual) - 1, min(len(actual), _MOST_DOTS)).astype(np.intp),
            each_miss=misses,
            largest=np.argsort(-np.abs(misses), kind="stable")[:_MOST_LISTED],
            bar_centers=np.arange(bars.min(), bars.max() + 1) * step,
            bar_rows=np.bincount(bars - bars.min()),
            band_rows=sizes,
            band_predicted=np.bincount(band, predicted) / sizes,
            band_actual=np.bincount(band, actual) / sizes,
            band_mae=np.bincount(band, np.abs(misses)) / sizes,
        )


def band_edges(values: Floats) -> Floats:
    """Up to four of the values, which cut them into about equal bands. An edge starts a band."""
    edges = np.unique(np.quantile(values, [0.2, 0.4, 0.6, 0.8], method="higher"))
    if (above := edges[edges > values.min()]).size:
        return above
    return np.unique(values)[1:2]  # most are the lowest


def bands_of(values: Floats, among: Floats) -> Ints:
    return np.searchsorted(band_edges(among), values, "right")


def round_step(least: float) -> float:
    """The smallest 1, 2 or 5 times a power of ten that is at least this."""
    if least <= 0:
        return 1.0
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least * 0.999))


def round_ticks(low: float, high: float) -> Floats:
    """A few round numbers in equal steps, from `low` or below to `high` or above."""
    step = round_step(max(high - low, abs(high) * 1e-12) / 7 if high > low else abs(high) / 7)
    first = np.floor(low / step)
    return np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step + 0.0
