"""kNN by the written rules, in plain loops. It is slow, and shares no code with the product.

A row is a dict, with None for a blank and text for a category.
"""

import math
import statistics
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

TIE = 1e-9


def close(a, b):
    return abs(a - b) <= TIE * max(abs(a), abs(b))


def center_and_spread(numbers, scale):
    if scale == "none" or min(numbers) == max(numbers):
        return 0, 1
    if scale == "minmax":
        return min(numbers), max(numbers) - min(numbers)
    if scale == "robust":
        first, middle, third = statistics.quantiles(numbers, n=4, method="inclusive")
        return middle, third - first or statistics.pstdev(numbers)
    return statistics.fmean(numbers), statistics.pstdev(numbers)


def length(gaps, metric, p=2):
    if metric == "chebyshev" or max(gaps) == 0:
        return max(gaps)
    if metric in ("manhattan", "hamming"):
        return math.fsum(gaps)
    power, widest = p if metric == "minkowski" else 2, max(gaps)
    return widest * math.fsum((gap / widest) ** power for gap in gaps) ** (1 / power)


def angle_distance(a, b, metric):
    if metric == "correlation":
        a, b = ([x - statistics.mean(row) for x in row] for row in (a, b))
    if not any(a) or not any(b):
        return 1.0
    # This is 1 - cos, in a form that does not cancel for rows that are nearly parallel.
    gap = math.dist(*([x / math.hypot(*row) for x in row] for row in (a, b)))
    return gap**2 / 2 if gap > 1e-12 else 0.0


def seats(distances, k):
    """Return {row: its part of one of the k places}. Rows that tie share what is left."""
    waiting, seated = sorted(distances, key=distances.get), {}
    while waiting and len(seated) < k:
        tied = [waiting.pop(0)]
        while waiting and close(distances[waiting[0]], distances[tied[-1]]):
            tied.append(waiting.pop(0))
        seated |= dict.fromkeys(tied, min(1, (k - len(seated)) / len(tied)))
    return seated


def strength(distance, nearest, vote):
    if vote == "inverse":
        return float(distance == 0) if nearest == 0 else 1 / distance
    return {"equal": 1, "similarity": 1 / (1 + distance), "kernel": math.exp(nearest - distance)}[
        vote
    ]


def weighted_median(pairs):
    """The value with half the weight on each side, or midway between the two that have."""

    def halfway(ordered):
        passed = accumulate(share for _, share in ordered)
        return ordered[next(at for at, s in enumerate(passed) if s > 0.5 or close(s, 0.5))][0]

    return (halfway(sorted(pairs)) + halfway(sorted(pairs, reverse=True))) / 2


@dataclass
class Answer:
    value: object = None
    tie: bool = False
    class_shares: dict = field(default_factory=dict)
    shares: dict = field(default_factory=dict)  # by the neighbor's position among the labeled rows
    distances: dict = field(default_factory=dict)


@dataclass
class Textbook:
    """The label is under "y". Text labels are voted on, and numbers are averaged."""

    known: list
    columns: list
    metric: str = "euclidean"
    p: float = 2
    scale: str = ""
    vote: str = "equal"
    average: str = "mean"
    weights: dict = field(default_factory=dict)
    balance: bool = False
    within: str = ""
    before: str = ""
    group: str = ""

    def __post_init__(self):
        unscaled = self.metric in ("cosine", "correlation", "hamming")
        self.scale = self.scale or ("none" if unscaled else "zscore")
        self.sizes = Counter(row["y"] for row in self.known)
        self.filled, self.centers, self.spreads, self.categories = {}, {}, {}, set()
        for name in self.columns:
            cells = [row[name] for row in self.known]
            if any(isinstance(cell, str) for cell in cells):
                self.categories.add(name)
                numbers = [float(cell == cells[0]) for cell in cells] * (len(set(cells)) == 2)
            else:
                median = statistics.median(cell for cell in cells if cell is not None)
                numbers = cells = [median if cell is None else cell for cell in cells]
            self.filled[name] = cells
            self.centers[name], self.spreads[name] = center_and_spread(numbers or [0], self.scale)

    def compared(self, row):
        """A blank is skipped, unless it is a category that labeled rows have too."""
        return [name for name in self.columns if row[name] is not None or None in self.filled[name]]

    def distance(self, row, other):
        names = self.compared(row)
        units = [self.weights.get(name, 1) / self.spreads[name] for name in names]
        pairs = [(row[name], self.filled[name][other]) for name in names]
        if self.metric in ("cosine", "correlation"):
            placed = [
                [(x - self.centers[name]) * unit for x in pair]
                for name, pair, unit in zip(names, pairs, units, strict=True)
            ]
            return angle_distance(*zip(*placed, strict=True), self.metric)
        gaps = [
            unit * (a != b if name in self.categories or self.metric == "hamming" else abs(a - b))
            for name, (a, b), unit in zip(names, pairs, units, strict=True)
        ]
        return length(gaps, self.metric, self.p)

    def allows(self, row, other):
        within, before, group = self.within, self.before, self.group
        return (
            (not within or other[within] == row[within])
            and (not before or other[before] < row[before])
            and (not group or other[group] != row[group])
        )

    def distances(self, row, without=()):
        if all(row[name] is None for name in self.columns):
            return {}
        return {
            at: self.distance(row, at)
            for at, other in enumerate(self.known)
            if at not in without and self.allows(row, other)
        }

    def predict(self, row, k, without=()):
        return self.decide(self.distances(row, without), k)

    def decide(self, distances, k):
        if not distances:
            return Answer()
        votes, nearest = {}, min(distances.values())
        for at, seat in seats(distances, k).items():
            votes[at] = seat * strength(distances[at], nearest, self.vote)
            votes[at] /= self.sizes[self.known[at]["y"]] if self.balance else 1
        shares = {at: vote / sum(votes.values()) for at, vote in votes.items()}
        answer = Answer(shares=shares, distances={at: distances[at] for at in shares})
        pairs = [(self.known[at]["y"], share) for at, share in shares.items()]
        if isinstance(pairs[0][0], str):
            self.elect(answer, pairs)
        elif self.average == "median":
            answer.value = weighted_median(pairs)
        else:
            answer.value = sum(value * share for value, share in pairs)
        return answer

    def elect(self, answer, pairs):
        totals = answer.class_shares = {
            label: sum(share for other, share in pairs if other == label) for label in self.sizes
        }
        leaders = [label for label in totals if close(totals[label], max(totals.values()))]
        nearest = {
            label: min(d for at, d in answer.distances.items() if self.known[at]["y"] == label)
            for label in leaders
        }
        closest = [label for label in leaders if close(nearest[label], min(nearest.values()))]
        answer.value = min(closest, key=lambda label: (-self.sizes[label], label))
        answer.tie = len(leaders) > 1

    def leave_one_out(self, ks):
        """Return {k: each labeled row's answer from the others}."""
        others = [self.distances(row, without={at}) for at, row in enumerate(self.known)]
        return {k: [self.decide(distances, k) for distances in others] for k in ks}


def score(rows, answers, name, positive=None):
    """Score the rows that got an answer."""
    pairs = [(row["y"], a) for row, a in zip(rows, answers, strict=True) if a.value is not None]
    if name == "RMSE":
        return math.sqrt(statistics.fmean((y - answer.value) ** 2 for y, answer in pairs))
    if name == "accuracy":
        return statistics.fmean(y == answer.value for y, answer in pairs)
    if name == "balanced accuracy":
        return statistics.fmean(
            statistics.fmean(y == answer.value for y, answer in pairs if y == label)
            for label in {y for y, _ in pairs}
        )
    hits = [answer.class_shares[positive] for y, answer in pairs if y == positive]
    misses = [answer.class_shares[positive] for y, answer in pairs if y != positive]
    return statistics.fmean(0.5 if close(a, b) else a > b for a in hits for b in misses)
