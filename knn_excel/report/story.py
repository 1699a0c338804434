"""The answer in a few sentences, the same at every door."""

import math

import numpy as np

from knn_excel.errors import counted
from knn_excel.model.outcome import Score
from knn_excel.report.run import Run
from knn_excel.report.wording import listed, one_line, percent, quoted
from knn_excel.table.typed import Rows

SCORE_TITLES = {
    "accuracy": "Right answers (accuracy)",
    "balanced accuracy": "Found per class (balanced accuracy)",
    "AUC": "Pairs ranked right (AUC)",
    "RMSE": "Typical miss (RMSE)",
}


def story(run: Run) -> list[str]:
    """Return what was predicted, how, and how far to trust it."""
    return [answer_sentence(run), method_sentence(run), score_sentence(run)]


def score_text(run: Run, value: float, name: str = "") -> str:
    """Return a figure on the scale of the run's score, or of the score called `name`."""
    name = name or run.outcome.score.name
    if math.isnan(value):
        return "not known"
    if name == "RMSE":
        return run.answers.amounts.difference(value)
    return f"{value:.3f}" if name == "AUC" else percent(value, 1).replace(".0%", "%")


def score_format(run: Run, name: str = "") -> str:
    """Return the number format that goes with `score_text`."""
    name = name or run.outcome.score.name
    if name == "RMSE":
        return run.answers.amounts.difference_format
    return "0.000" if name == "AUC" else "0.0%"


def baseline_words(score: Score) -> str:
    return {
        "accuracy": "always answering the commonest label",
        "balanced accuracy": "always giving the same answer",
        "AUC": "ranking at random",
        "RMSE": "always answering the average",
    }[score.name]


def place_of(rows: Rows) -> str:
    """Return "shop.xlsx, sheet Data, A1:D42", or as much of it as there is."""
    file = rows.file.name if rows.file else ""
    is_text_file = file.lower().endswith((".csv", ".tsv", ".txt"))
    sheet = f"sheet {rows.sheet}" if rows.sheet and not is_text_file else ""
    return ", ".join(one_line(part, 255) for part in (file, sheet, rows.range) if part)


def answer_sentence(run: Run) -> str:
    answers, target = run.answers, one_line(run.target.name)
    values = run.outcome.predictions.values
    values = values[~np.isnan(values)]
    if run.outcome.call_list:
        return _call_list_sentence(run)
    if not len(values):
        return f"No row could be predicted, of {counted(len(answers), 'row')}."
    if len(answers) == 1:
        return _single_answer(run)
    rows = counted(len(answers), "labeled row" if answers.held_out else "new row")
    rows = rows if len(values) == len(answers) else f"{len(values):,} of {rows}"
    return f"{target} is predicted for {rows}: {_spread(run, values)}."


def _spread(run: Run, values: np.ndarray) -> str:
    text = run.answers.text
    if values.min() == values.max():
        label = run.answers.labels(values[:1])[0]
        same = quoted(label) if run.answers.classifies else text(values[0])
        return same if len(values) == 1 else f"{same} for each"
    if not run.answers.classifies:
        return f"from {text(values.min())} to {text(values.max())}"
    counts = np.bincount(values.astype(int))
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    parts = [f"{quoted(run.target.categories[code])} for {counts[code]:,}" for code in commonest]
    if len(parts) > 5:
        parts[4:] = [f"{len(parts) - 4:,} other labels for the rest"]
    return listed(parts)


def _single_answer(run: Run) -> str:
    answers, made = run.answers, run.outcome.predictions
    opening = f"{one_line(run.target.name)} is predicted to be"
    if answers.classifies:
        share = percent(made.confidence[0])
        return f"{opening} {quoted(answers.predicted[0])}, with {share} of the neighbors' vote."
    likely = f", likely between {range_text(run, 0, ' and ')}" if range_text(run, 0) else ""
    return f"{opening} {answers.text(made.values[0])}{likely}."


def range_text(run: Run, row: int, between: str = " to ") -> str:
    """Return a predicted row's 80% range, or "" if it has none."""
    made, text = run.outcome.predictions, run.answers.text
    return "" if np.isnan(made.low[row]) else text(made.low[row]) + between + text(made.high[row])


def _call_list_sentence(run: Run) -> str:
    answers, call_list = run.answers, run.outcome.call_list
    assert call_list is not None
    label, length = quoted(answers.positive), len(call_list.order)
    rows = counted(len(answers), "new row")
    if answers.held_out:
        rows = f"{counted(len(answers), 'row')} not yet {label}"
    ranked = f"The call list ranks {rows} by how likely {one_line(run.target.name)} is {label}."
    if math.isnan(call_list.expected_hits) or not length:
        return ranked
    expect = "If they follow their neighbors, expect" if answers.held_out else "Expect"
    hits = f"{expect} about {_hits(call_list.expected_hits)}"
    if length == len(answers):
        return f"{ranked} {hits} in all."
    at_random = _hits(call_list.hits_at_random)
    return f"{ranked} {hits} in its top {length:,}, against {at_random} if picked at random."


def _hits(expected: float) -> str:
    figure = f"{expected:,.0f}" if expected >= 10 else f"{expected:.1f}".removesuffix(".0")
    return f"{figure} hit{'' if figure == '1' else 's'}"


def method_sentence(run: Run) -> str:
    k, names = run.in_force["k"], run.answers.used_names
    labeled = counted(len(run.table.known), "labeled row")
    columns = listed(names, 4) if len(names) <= 5 else f"{len(names):,} columns"
    if k == 1:
        source = f"comes from the most similar one of {labeled}"
    else:
        made = "vote" if run.answers.classifies else run.in_force["average"]
        source = f"is the {made.replace('mean', 'average')} of the {k:,} most similar of {labeled}"
    said = f"Each prediction {source}, compared on {columns}.{_rule_sentence(run)}"
    if k > 1 and run.in_force["vote"] != "equal":
        said += " Nearer rows count more."
    if run.outcome.predictions.neighbors.adjustments is not None:
        said += " Each neighbor's value is first adjusted for how it differs."
    if (cutoff := run.settings.cutoff) and run.answers.positive is not None:
        said += f" {quoted(run.answers.positive)} wins with {percent(cutoff)} of the vote or more."
    return said


def _rule_sentence(run: Run) -> str:
    needs = {"within": "the same", "before": "an earlier", "group": "another"}
    rules = [f"{needs[rule]} {one_line(column.name)}" for rule, column in run.table.rules.items()]
    return f" A neighbor must have {listed(rules)}." if rules else ""


def score_sentence(run: Run) -> str:
    score = run.outcome.score
    if math.isnan(score.value):
        return "There are too few labeled rows to tell how often it is right."
    rows = counted(score.rows, "labeled row")
    tested = f"Tested on {rows} with their answers hidden"
    if run.outcome.scoring.method == "latest":
        tested = f"Tested on the latest {rows}, predicted from earlier ones"
    return f"{tested}, {performance(run, score)}."


def performance(run: Run, score: Score) -> str:
    """Return "it was right 90% of the time, against 55% for always answering ..."."""
    value, baseline = (score_text(run, x, score.name) for x in (score.value, score.baseline))
    if score.name == "AUC":
        return (
            f"it ranked a {quoted(run.answers.positive)} row above another row "
            f"{percent(score.value)} of the time (AUC {value}), against 50% at random"
        )
    did = {
        "accuracy": f"it was right {value} of the time",
        "balanced accuracy": f"it found {value} of each class on average",
        "RMSE": f"it was typically off by {value} (RMSE)",
    }[score.name]
    return f"{did}, against {baseline} for {baseline_words(score)}"


def scoring_sentence(run: Run) -> str:
    """Return how rows were held out for the score."""
    scoring = run.outcome.scoring
    how = {
        "loo": "Each row was hidden in turn and predicted from the others",
        "folds": f"The rows were split into {scoring.folds} parts, and each part was predicted "
        "from the others",
        "share": "A share of the rows was set aside and predicted from the others",
        "latest": "The latest fifth of the rows was predicted from the earlier ones",
    }[scoring.method]
    if scoring.chosen:
        return f"{how}. The hidden rows had no say in the choice of k or of any other setting."
    return f"{how}."


def choices(run: Run) -> dict[str, str]:
    """Return the model's main settings in words, by name."""
    settings = run.in_force
    metrics = {
        "euclidean": "straight-line distance",
        "manhattan": "the differences added up",
        "chebyshev": "the largest difference",
        "minkowski": f"the differences to the power {settings.get('p') or 2:g}",
        "cosine": "the angle between two rows",
        "correlation": "how alike two rows rise and fall",
        "hamming": "the number of columns that differ",
    }
    scales = {
        "zscore": "each column measured in standard deviations",
        "minmax": "each column stretched from 0 to 1",
        "robust": "each column measured by the spread of its middle half",
        "none": "columns used as they are",
    }
    votes = {
        "equal": "every neighbor counts the same",
        "inverse": "nearer neighbors count more, by 1/d",
        "similarity": "nearer neighbors count more, by 1/(1+d)",
        "kernel": "nearer neighbors count more, by exp(-d)",
    }
    tunings = {
        "all": "weights, metric, vote and k were chosen"
        if run.outcome.tuned
        else "tuning kept the textbook way",
        "k": "the textbook way, with only k chosen",
        "none": "the textbook way, with nothing chosen",
    }
    return {
        "tune": tunings[settings["tune"]],
        "k": "how many neighbors make each prediction",
        "metric": metrics[settings["metric"]],
        "scale": scales[settings["scale"]],
        "vote": votes[settings["vote"]],
    }
