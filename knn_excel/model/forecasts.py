"""New rows that come after the labeled ones are forecasts, and are judged by forecasts.

Only the score and the ranges change. The model never depends on the new rows.
"""

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.model.contest import Contest
from knn_excel.model.evidence import Evidence
from knn_excel.model.problem import Cases
from knn_excel.model.splits import Split, from_the_past
from knn_excel.model.verdicts import Verdicts

_NEXT_STEP = 0.02  # of the labeled rows' span of time


class Forecasts:
    def __init__(self, contest: Contest) -> None:
        self._contest, self._problem = contest, contest.problem
        self._spans = [_span(times) for times in self._clocks(self._problem.known)]
        self._evidence: dict[tuple[int, bool], Evidence | None] = {}

    def evidence_for(self, cases: Cases) -> Evidence | None:
        """The latest fifth's score, if most of the new rows are later than the labeled ones."""
        for clock, times in enumerate(self._clocks(cases)):
            dated = times[~np.isnan(times)]
            if len(dated) and (middle := np.median(dated)) >= self._spans[clock][1]:
                return self._latest(clock, rolling=bool(middle <= self._next_step(clock)))
        return None

    def widen(self, ends: Floats, verdicts: Verdicts, cases: Cases) -> None:
        """Give each later row the range that forecasts as far ahead have needed."""
        for clock, times in enumerate(self._clocks(cases)):
            later, soon = times > self._spans[clock][1], times <= self._next_step(clock)
            for rolling, rows in ((True, later & soon), (False, later & ~soon)):
                if rows.any() and (latest := self._latest(clock, rolling)):
                    ends[:, rows] = latest.ranges.around(verdicts, self._problem.plausible)[:, rows]

    def _clocks(self, cases: Cases) -> list[Floats]:
        """The columns that tell time. There are none if the user has said how to score."""
        if self._contest.plan.given.validate is not None:
            return []
        if cases.before is not None:
            return [cases.before]
        dated = (column for column in self._problem.column_order if self._problem.dates[column])
        return [cases.values[:, column] for column in dated]

    def _next_step(self, clock: int) -> float:
        """Under the before rule, a row up to this time is like a labeled one: it has its eve."""
        first, last = self._spans[clock]
        return -np.inf if self._problem.known.before is None else last + (last - first) * _NEXT_STEP

    def _latest(self, clock: int, rolling: bool) -> Evidence | None:
        """`rolling` lets the latest rows be neighbors of still later ones."""
        if (clock, rolling) not in self._evidence:
            times, rows = self._clocks(self._problem.known)[clock], self._contest.rows
            past = from_the_past(self._problem, rows, times, 0.8, 1)
            split = Split(past.learn, rows, past.held) if rolling else past
            possible = len(split.learn) and len(split.held)
            evidence = Evidence.of_latest(self._contest, split) if possible else None
            self._evidence[clock, rolling] = evidence
        return self._evidence[clock, rolling]


def _span(times: Floats) -> tuple[float, float]:
    """When the labeled rows begin and end, leaving aside the odd mistyped year."""
    dated = times[~np.isnan(times)]
    if not len(dated):
        return 0.0, np.inf
    early, late = np.quantile(dated, [0.05, 0.95], method="nearest")
    usual = dated[(2 * early - late <= dated) & (dated <= 2 * late - early)]
    return float(usual.min()), float(usual.max())
