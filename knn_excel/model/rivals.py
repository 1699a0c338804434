"""The other kinds of model, from scikit-learn, and the columns as they need them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.model.outcome import LASSO
from knn_excel.model.problem import BLANK_CATEGORY
from knn_excel.model.quality import commonest

MOST_LEVELS = 30  # of one category column; rarer ones count as its commonest
_TREES = 100
_STRENGTHS = (100.0, 20.0, 4.0, 0.8, 1 / 6)  # of the penalty, from the harshest
_MOST_FOR_STRENGTH = 2000  # rows


class Terms:
    """Columns as numbers, by rules that come from the rows given here and from no others.

    A number is one term, with the median for a blank. A category is a term of 0 or 1 per value.
    """

    def __init__(self, values: Floats, categorical: Bools, columns: Ints) -> None:
        parts: list[tuple[int, float, float, bool]] = []
        for column in columns.tolist():
            cells = values[:, column]
            if categorical[column]:
                levels, sizes = np.unique(
                    np.nan_to_num(cells, nan=BLANK_CATEGORY), return_counts=True
                )
                kept = commonest(sizes, MOST_LEVELS)
                parts += [(column, levels[at], BLANK_CATEGORY, at == sizes.argmax()) for at in kept]
            else:
                present = cells[~np.isnan(cells)]
                parts.append((column, np.nan, np.median(present) if len(present) else 0.0, False))
        self.columns, self.levels, self._blanks, self.usual = map(
            np.array, zip(*parts, strict=True)
        )
        raw = self.raw(values)
        self.centers, self.spreads = raw.mean(axis=0), raw.std(axis=0)
        self.varies = np.ptp(raw, axis=0) > 0

    def raw(self, values: Floats) -> Floats:
        cells = values[:, self.columns]
        cells = np.where(np.isnan(cells), self._blanks, cells)
        return np.where(np.isnan(self.levels), cells, cells == self.levels)

    @property
    def free(self) -> Bools:
        """A category's commonest value is what its others are measured from."""
        return self.varies & ~self.usual

    def scaled(self, values: Floats) -> Floats:
        return (self.raw(values) - self.centers)[:, self.free] / self.spreads[self.free]

    def switches(self, values: Floats) -> Floats:
        return (self.raw(values) > self.centers)[:, self.varies].astype(np.float64)

    def counts(self, values: Floats) -> Floats:
        return self.raw(values)[:, self.varies]


type Fit = Callable[[Floats, Floats, Floats], Any]
"""Takes terms, labels and row weights, and returns a fitted scikit-learn model."""


@dataclass(frozen=True)
class Rival:
    name: str
    fit: Fit
    # How many cells, times classes, it may learn from over all folds. This bounds its time.
    allowance: float
    takes: str = "all"  # which columns: all, numbers, switches or counts
    read: Callable[[Terms, Floats], Floats] = Terms.scaled
    linear: bool = False
    most_shares: float = np.inf  # rows times classes, for a model that keeps so many in memory


def _plain(kind: Callable[..., Any], **options: Any) -> Fit:
    return lambda terms, labels, weights: kind(**options).fit(terms, labels, weights)


def _forest(kind: Callable[..., Any]) -> Fit:
    def fit(terms: Floats, labels: Floats, weights: Floats) -> Any:
        forest = kind(_TREES, random_state=0, n_jobs=-1 if terms.size > 10_000 else 1)
        # Threads would add up the trees' answers in no fixed order.
        return forest.fit(terms, labels, None if np.ptp(weights) == 0 else weights).set_params(
            n_jobs=1
        )

    return fit


def _shrunk(l1_ratio: float) -> Fit:
    def fit(terms: Floats, labels: Floats, weights: Floats) -> Any:
        # The penalty is on the label's scale, so only a scaled label mixes its two kinds evenly.
        spread, folds = labels.std() or 1.0, min(5, len(labels))
        model = linear_model.ElasticNetCV(l1_ratio=l1_ratio, alphas=30, cv=folds, max_iter=300)
        model.fit(terms, labels / spread)
        model.coef_, model.intercept_ = model.coef_ * spread, model.intercept_ * spread
        return model

    return fit


def _logistic(l1_ratio: float) -> Fit:
    def fit(terms: Floats, labels: Floats, weights: Floats) -> Any:
        """Try the penalties on part of the rows, each from where the last ended."""
        solver = {"solver": "saga", "tol": 1e-3, "max_iter": 40} if l1_ratio else {}
        model = linear_model.LogisticRegression(
            l1_ratio=l1_ratio, warm_start=True, random_state=0, **solver
        )
        rows = np.argsort(labels[:_MOST_FOR_STRENGTH], kind="stable")
        tried = rows[1::3]
        rest = np.union1d(np.setdiff1d(rows, tried), np.unique(labels, return_index=True)[1])
        places, losses = np.searchsorted(np.unique(labels), labels[tried]), []
        for strength in _STRENGTHS:
            model.set_params(alpha=strength).fit(terms[rest], labels[rest], weights[rest])
            chances = model.predict_proba(terms[tried])[np.arange(len(tried)), places]
            losses.append(-(weights[tried] * np.log(chances + 1e-9)).sum())
        model.set_params(alpha=_STRENGTHS[int(np.argmin(losses))], warm_start=False, max_iter=100)
        return model.fit(terms, labels, weights)

    return fit


FOR_NUMBERS = (
    Rival("Linear regression", _plain(linear_model.LinearRegression), 2e7, linear=True),
    Rival("Ridge", _plain(linear_model.RidgeCV, alphas=np.logspace(-2, 5, 22)), 2e7, linear=True),
    Rival(LASSO, _shrunk(1.0), 2e7, linear=True),
    Rival("Elastic net", _shrunk(0.5), 2e7, linear=True),
    Rival("Random forest", _forest(ensemble.RandomForestRegressor), 6e5),
)
FOR_CLASSES = (
    Rival(
        "Logistic regression",
        _plain(linear_model.LogisticRegression, alpha=0, max_iter=200),
        2e7,
        linear=True,
    ),
    Rival("Ridge", _logistic(0.0), 2e7, linear=True),
    Rival(LASSO, _logistic(1.0), 2e6, linear=True),
    Rival("Elastic net", _logistic(0.5), 2e6, linear=True),
    Rival("Gaussian naive Bayes", _plain(naive_bayes.GaussianNB), 2e8, "numbers"),
    Rival(
        "Bernoulli naive Bayes", _plain(naive_bayes.BernoulliNB), 2e8, "switches", Terms.switches
    ),
    Rival(
        "Multinomial naive Bayes", _plain(naive_bayes.MultinomialNB), 2e8, "counts", Terms.counts
    ),
    Rival("Random forest", _forest(ensemble.RandomForestClassifier), 2e7, most_shares=3e5),
)
