"""Filling blanks: each column in turn is predicted from the columns that bear on it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.outcome import Score
from knn_excel.model.problem import Cases, Problem
from knn_excel.model.recipe import Plan
from knn_excel.model.relations import Relations
from knn_excel.model.scores import Measure
from knn_excel.model.search.index import expect
from knn_excel.model.splits import from_the_past, set_aside
from knn_excel.model.threads import in_threads
from knn_excel.model.tuning.learned import Learned
from knn_excel.model.verdicts import Verdicts
from knn_excel.model.vote import Tally
from knn_excel.progress import announce
from knn_excel.settings import Settings

_KS = np.array([1, 2, 3, 5, 8, 12, 20, 30])
_UNTRIED_K = 3
_VOTES = ("inverse", "equal")
_MOST_LEARNED = 3000  # rows
_MOST_TRIED = 300
_MOST_TESTED = 400
_MOST_COMPARED = 16  # columns
_ESTIMATE_WEIGHT = 0.4  # beside 1 for the columns together
_MOST_DONORS = 2_000_000  # kept for listing, over all cells
_SHARES_AT_ONCE = 5_000_000
_LONG_TABLE = 50_000


@dataclass(frozen=True)
class Donors:
    """Every cell's donors end to end, nearest first. Cell i has starts[i] up to starts[i + 1]."""

    starts: Ints
    rows: Ints
    shares: Floats
    counts: Ints  # per cell, with those that are not listed


@dataclass(frozen=True)
class Filling:
    """One column's blanks. Rows and columns are positions in the problem."""

    column: int
    rows: Ints  # ascending
    values: Floats  # NaN where no row could be a donor
    agreement: Floats  # the winning value's share of a vote; NaN for an average
    few: Bools  # fewer than k rows could be donors
    donors: Donors
    k: int
    vote: str
    weights: Floats  # how much each column counted in finding donors; they add up to 1
    score: Score  # of hidden cells, beside the median or the commonest value


def fillings(problem: Problem, settings: Settings) -> list[Filling]:
    """Return one for each column that has blanks."""
    k = Plan.of(problem, Settings(k=settings.k)).k
    columns = np.flatnonzero(problem.has_blanks).tolist()
    if not columns:
        return []
    table = _Table(problem)
    queries = table.blanks + len(columns) * min(len(problem), _MOST_TRIED + _MOST_TESTED)
    expect(queries * len(problem) * min(len(problem.names), _MOST_COMPARED))

    def fill(column: int) -> Filling:
        return _Column(table, column).filling(k)

    if len(problem) < _LONG_TABLE:
        return in_threads(fill, columns, "Filling")
    done: list[Filling] = []
    for column in columns:  # each search keeps every core busy, and needs a copy of the table
        announce("Filling", len(done) / len(columns))
        done.append(fill(column))
    return done


class _Table:
    """The rows and columns in the order of their content, so that no sum depends on the sheet's."""

    def __init__(self, problem: Problem) -> None:
        self.problem, order, known = problem, problem.order, problem.known
        self.cases = replace(known, values=known.values[:, problem.column_order])[order]
        self.units, self.places = problem.units[order], order.argsort()
        self.filled_cells = np.count_nonzero(~np.isnan(self.cases.values), axis=1)
        self.blanks = int(known.values.size - self.filled_cells.sum())
        split = set_aside(problem, order, 0.2)
        if known.before is not None:
            latest = from_the_past(problem, order, known.before, 0.8, 1)
            split = latest if len(latest.learn) else split
        # The tested rows have no part in the weights, the estimates or the choice of k.
        self.learned, self.tested = self.places[split.learn], self.places[split.held]
        categorical = problem.categorical[problem.column_order]
        coded = categorical & (np.fmax.reduce(self.cases.values, axis=0) > 1)
        self.relations = Relations(self.cases.values, coded, self.learned[:_MOST_LEARNED])


class _Column:
    """The rows that have a value in one column, as labeled rows for those that lack it."""

    def __init__(self, table: _Table, column: int) -> None:
        self._table, self._column = table, column
        self._place = int(table.problem.column_order.argsort()[column])
        self._own = table.cases.values[:, self._place]
        self._donors = np.flatnonzero(~np.isnan(self._own))
        self._levels, codes = np.unique(self._own[self._donors], return_inverse=True)
        votes = table.problem.categorical[column] or len(self._levels) <= 2
        self._compared, self._weights = self._weighed()
        relations = table.relations
        coded = np.append(relations.coded[self._compared], False)
        spreads = relations.spread[np.append(self._compared, self._place)]
        self._problem = Problem(
            known=self._cases(relations.completed, self._donors),
            labels=codes.astype(float) if votes else self._own[self._donors],
            classes=len(self._levels) if votes else 0,
            names=("",) * len(coded),
            categorical=coded,
            dates=np.zeros_like(coded),
            # Two values drawn at random are about this many standard deviations apart.
            weights=np.append(self._weights, _ESTIMATE_WEIGHT) * np.where(coded, 1.5, 1 / spreads),
        )
        self._measure = Measure.of(self._problem, False)

    def _weighed(self) -> tuple[Ints, Floats]:
        """Return the columns to compare on, and weights for them that add up to 1."""
        weights = np.sqrt(self._table.relations.relevance(self._place))
        weights[self._table.problem.column_order == self._table.problem.within_column] = 0
        others = np.delete(np.arange(len(weights)), self._place)
        compared = others[np.argsort(-weights[others], kind="stable")[:_MOST_COMPARED]]
        # Slight weights tell rows apart that the others cannot, and so prevent wide ties.
        slight = 0.001 / np.sqrt(np.arange(1, len(compared) + 1))
        weights = weights[compared] + slight
        return compared, weights / (weights.sum() or 1)

    def _cases(self, values: Floats, rows: Ints) -> Cases:
        """The compared columns of some rows, and last the straight-line estimate."""
        table = self._table
        columns = [values[:, column][rows] for column in self._compared.tolist()]
        columns.append(table.relations.estimates[:, self._place][rows])
        rules = replace(table.cases, values=table.cases.values[:, :0])[rows]
        return replace(rules, values=np.array(columns).T)

    def _queries(self, rows: Ints) -> Cases:
        """A row with nothing in any other column has no estimate either, and so no donors."""
        cases = self._cases(self._table.cases.values, rows)
        cases.values[self._table.filled_cells[rows] == ~np.isnan(self._own[rows]), -1] = np.nan
        # A hidden cell must not be given away by a rule on its own column.
        table, blank = self._table, np.full(len(rows), np.nan)
        if self._column == table.problem.within_column:
            cases = replace(cases, within=blank)
        times = table.cases.before
        if times is not None and np.array_equal(times, self._own, equal_nan=True):
            cases = replace(cases, before=blank)
        return cases

    def _model(self, groups: Ints) -> Model:
        problem, rows = self._problem, np.arange(len(self._donors))
        plan = Plan.of(problem, Settings(k=1, metric="manhattan", scale="none"))
        return Model(
            problem, plan.textbook, rows, groups[self._donors], Learned(problem, plan, rows)
        )

    def _with_a_value(self, rows: Ints, most: int) -> tuple[Ints, Floats]:
        rows = rows[~np.isnan(self._own[rows])][:most]
        return rows, self._problem.labels[np.searchsorted(self._donors, rows)]

    def _answers(self, model: Model, rows: Ints, ks: Ints, votes: tuple[str, ...]) -> Floats:
        """Return votes by ks by rows: what each row would get if its own value were hidden."""
        answers = np.full((len(votes), len(ks), len(rows)), np.nan)

        def record(sitting: Sitting) -> None:
            tally = Tally(sitting.found, ks)
            for at, vote in enumerate(votes):
                lines = sitting.answers(tally, replace(model.recipe, vote=vote))
                lines = lines if self._problem.classes else self._valid(lines)
                answers[at][:, sitting.found.queries] = lines

        model.convene(self._queries(rows), self._table.units[rows], int(ks[-1]), record)
        return answers

    def _choice(self, model: Model, k: int | None) -> tuple[int, str]:
        rows, actual = self._with_a_value(self._table.learned, _MOST_TRIED)
        ks = np.array([k]) if k else _KS[: max(np.searchsorted(_KS, len(self._donors)), 1)]
        answers = self._answers(model, rows, ks, _VOTES).reshape(len(_VOTES) * len(ks), len(rows))
        if np.isnan(answers).all():
            return k or min(_UNTRIED_K, len(self._donors)), _VOTES[0]
        merits = self._measure.merits(self._measure.scores(answers, actual))
        place, vote = divmod(int(merits.reshape(len(_VOTES), -1).T.argmax()), len(_VOTES))
        return int(ks[place]), _VOTES[vote]

    def _score(self, model: Model, k: int, vote: str) -> Score:
        table, measure = self._table, self._measure
        rows, actual = self._with_a_value(table.tested, _MOST_TESTED)
        known = np.flatnonzero(np.isin(self._donors, table.learned))
        if not len(known):
            return Score(measure.name, np.nan, np.nan, False, 0)
        answers = self._answers(model, rows, np.array([k]), (vote,))[0, 0]
        score = measure.score(answers, actual, known, table.units[rows])
        if self._problem.classes:
            return score
        # The median is shown, but on a skewed column any average beats it. So the mean is to beat.
        medians = np.where(np.isnan(answers), np.nan, np.median(self._problem.labels[known]))
        baseline = float(measure.scores(medians[None], actual)[0])
        beats = score.beats_baseline and score.value < baseline
        return replace(score, baseline=baseline, beats_baseline=beats)

    @cached_property
    def _decimals(self) -> int | None:
        """How many the column's values have, or None if they have many."""
        return next((n for n in range(9) if (self._levels.round(n) == self._levels).all()), None)

    def _valid(self, averages: Floats) -> Floats:
        """Return values that the column could hold. Where its values recur, one of those."""
        levels = self._levels
        if 3 * len(levels) <= len(self._donors):
            nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, averages)
            return np.where(np.isnan(averages), np.nan, levels[nearest])
        rounded = averages if self._decimals is None else averages.round(self._decimals)
        return rounded.clip(levels[0], levels[-1]) + 0.0

    def filling(self, given_k: int | None) -> Filling:
        table, problem = self._table, self._table.problem
        model = self._model(table.units)
        k, vote = self._choice(model, given_k)
        score = self._score(model, k, vote)
        rows = np.flatnonzero(np.isnan(problem.known.values[:, self._column]))
        if table.cases.group is not None:  # else no real blank is barred from any row
            model = self._model(table.cases.groups)
        model.recipe = replace(model.recipe, vote=vote)
        step = max(_SHARES_AT_ONCE // max(self._problem.classes, 50), 1)
        parts = np.split(table.places[rows], range(step, len(rows), step))
        pieces = zip(*(self._filled(model, k, part) for part in parts), strict=True)
        values, agreement, counts, few, listed, donors, shares = map(np.concatenate, pieces)
        weights = np.zeros(len(problem.names))
        weights[problem.column_order[self._compared]] = self._weights
        listing = Donors(np.append(0, listed.cumsum()), problem.order[donors], shares, counts)
        return Filling(self._column, rows, values, agreement, few, listing, k, vote, weights, score)

    def _filled(self, model: Model, k: int, rows: Ints) -> tuple[np.ndarray, ...]:
        verdicts = Verdicts.of(model, k, self._queries(rows), listing=True)
        values, agreement = verdicts.values, np.full(len(rows), np.nan)
        if self._problem.classes:
            winners = np.nan_to_num(values, nan=-1).astype(np.intp)
            values = np.append(self._levels, np.nan)[winners]
            agreement = verdicts.class_shares[np.arange(len(rows)), winners]
        else:
            values = self._valid(values)
        listing = verdicts.listing(model)
        owners = np.repeat(np.arange(len(rows)), np.diff(listing.starts))
        # Where some match exactly, they take the whole vote and the others give nothing.
        gave = listing.shares > 0
        idle = np.bincount(owners[~gave], minlength=len(rows)) > 0
        places = np.arange(len(owners)) - listing.starts[owners]
        kept = gave & (places < max(_MOST_DONORS // self._table.blanks, 3))
        listed = np.bincount(owners[kept], minlength=len(rows))
        donors = self._donors[listing.rows[kept]]
        givers = np.where(idle, np.bincount(owners[gave], minlength=len(rows)), verdicts.voters)
        few = verdicts.voters < k
        return values, agreement, givers, few, listed, donors, listing.shares[kept]
