"""What the model gives back. Rows and columns are positions in the arrays that it was given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from knn_excel.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from knn_excel.model.fitted import Model
    from knn_excel.model.problem import Cases, Problem
    from knn_excel.model.splits import Split


@dataclass(frozen=True)
class Listing:
    """Every row's neighbors end to end, nearest first. Row i has starts[i] up to starts[i + 1]."""

    starts: Ints
    rows: Ints  # among the labeled rows
    ranks: Ints  # tied rows have the same rank: 1, 2, 2, 4
    distances: Floats
    similarities: Floats
    shares: Floats  # of the whole vote
    adjustments: Floats | None  # added to the neighbor's value, where the recipe adjusts
    unlisted: Ints  # per row: further tied neighbors that voted


@dataclass(frozen=True)
class Predictions:
    """One entry per predicted row, in order. Numbers are NaN for a row with no neighbor."""

    values: Floats  # the class's position, or the average
    confidence: Floats  # the predicted class's share; NaN in regression
    class_shares: Floats  # rows by classes; no columns in regression
    tie: Bools
    low: Floats  # the 80% range; NaN in classification, or with too few rows to calibrate it
    high: Floats
    far: Bools  # no close match
    voters: Ints  # k, or fewer where a neighbor rule left too few
    most_alike: Ints  # the column in which the neighbors are most like the row, or -1
    least_alike: Ints
    neighbors: Listing


@dataclass(frozen=True)
class Score:
    name: str  # accuracy, balanced accuracy, AUC or RMSE
    value: float  # NaN when there are too few rows to hold any out
    baseline: float  # of always answering the commonest label, or the mean
    beats_baseline: bool  # by more than two standard errors
    rows: int  # how many were scored


@dataclass(frozen=True)
class HeldOut:
    """The predictions behind a score, none made with the help of its own row."""

    rows: Ints
    actual: Floats
    predicted: Floats
    class_shares: Floats
    naive: float  # the baseline's one answer


@dataclass(frozen=True)
class Curve:
    """The score of the chosen recipe at each k."""

    ks: Ints
    held_out: Floats
    per_fold: Floats  # folds by ks; under leave-one-out a fold is a fifth of the rows
    training: Floats  # each row among its own neighbors, which flatters
    best_k: int
    sqrt_k: int


@dataclass(frozen=True)
class Scoring:
    """How the headline score came about."""

    method: str  # loo, folds, share, or latest (the latest fifth, from earlier rows)
    folds: int
    chosen: bool  # something was chosen, so each fold repeated the choice without its own rows
    sampled: bool  # a sample was scored, not every row
    shared_ids: int  # rows held out together because they share an ID
    pasted_twice: int  # rows held out together because they repeat another


@dataclass(frozen=True)
class CallList:
    """Predicted rows ranked by their share of the positive label, cut at `top`."""

    order: Ints
    expected_hits: float  # from how held-out rows with such shares turned out
    hits_at_random: float


KNN, LASSO = "kNN", "Lasso"  # the two contenders that a report singles out


@dataclass(frozen=True)
class Contender:
    name: str
    value: float
    near_best: bool  # within two standard errors of the best model, row for row
    columns: int  # how many it uses
    sample_rows: int  # how many rows it was cut down to in each fold, or 0


@dataclass(frozen=True)
class Coefficients:
    """Those of the linear models. A term is a number column, or one value of a category."""

    models: tuple[str, ...]
    classes: Ints  # whose log-odds each line gives; empty in regression, which has one line
    columns: Ints  # per term; one past the last is the within rule's column
    levels: Floats  # per term: the category, or NaN for a number
    usual_levels: Floats  # per term: the category that it is measured from
    slopes: Floats  # models by lines by terms, per unit of the column
    intercepts: Floats  # models by lines
    strengths: Floats  # lines by terms: the slope's size per standard deviation
    dropped: Ints  # the columns that lasso does without
    rows: int


@dataclass(frozen=True)
class Comparison:
    rows: int  # that every model was scored on
    baseline: float
    contenders: tuple[Contender, ...] = ()  # the best first
    skipped: dict[str, str] = field(default_factory=dict)  # numbers, switches, counts or size
    coefficients: Coefficients | None = None


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    settings: dict[str, object]  # every model and scoring setting in force: k, tune, metric, ...
    model: Model
    # The predicted rows that `model` made: all, unless each fold of held-out rows has its own.
    modeled: Ints
    # With no new rows, the labeled rows that were predicted instead, each held out. Else None.
    labeled_rows: Ints | None
    cases: Cases  # the predicted rows
    predictions: Predictions
    score: Score
    scoring: Scoring
    held_out: HeldOut
    splits: tuple[Split, ...]  # those behind the score
    curve: Curve
    # Scores along curve.ks by metric, on a sample. It takes more searches, so it waits to be asked.
    metric_grid: Callable[[], dict[str, Floats]]
    comparison: Callable[[], Comparison]  # with other kinds of model; it too waits to be asked
    tuned: bool  # the recipe is not the textbook's
    textbook_score: Score | None  # under tune all: the textbook's on the same folds
    column_weights: Floats  # each column's share of the distance; they add up to 1
    test_score: Score | None  # on the test share
    new_score: Score | None  # on the new rows that have labels
    outvoted: tuple[int, ...]  # classes too rare ever to win a vote of k
    call_list: CallList | None
