"""What KNN Distances says about its formulas."""

from knn_excel.errors import counted
from knn_excel.model.lesson import Lesson
from knn_excel.report.distances_steps import Steps
from knn_excel.report.wording import one_line, percent, quoted

_GAPS = "Each gap to the picked row is multiplied by its column's factor"
_METRICS = {
    "euclidean": f"{_GAPS}; the distance is the root of the sum of their squares.",
    "manhattan": f"{_GAPS}, and the distance is their sum.",
    "chebyshev": f"{_GAPS}, and the distance is the largest of them.",
    "minkowski": f"{_GAPS}; the distance is the p-th root of the sum of their p-th powers.",
    "hamming": "The distance counts the columns that differ from the picked row.",
    "cosine": "The distance is 1 minus the cosine of the angle to the picked row.",
    "correlation": "The distance is 1 minus the correlation with the picked row.",
}
_SPREADS = {
    "zscore": "A column's spread is its standard deviation.",
    "minmax": "A column's spread runs from its least value to its largest.",
    "robust": "A column's spread is that of the middle half of its values.",
}
_VOTES = {
    "equal": "The k nearest have one vote each",
    "inverse": "Each of the k nearest votes with the least distance divided by its own",
    "similarity": "Each of the k nearest votes with 1 / (1 + distance)",
    "kernel": "Each of the k nearest votes with exp(least distance − its own)",
}
_RULES = {
    "within": "the same {}",
    "before": "an earlier {}",
    "group": "another {}",
}


def method(steps: Steps) -> list[str]:
    """Return a paragraph on the distance, and one on the vote."""
    givens, recipe = steps.givens, steps.recipe
    distance = [_METRICS[recipe.metric]]
    if recipe.scale in _SPREADS and givens.numbers:
        distance.append(_SPREADS[recipe.scale])
    if givens.categories and recipe.metric != "hamming":
        distance.append("Two different categories have a gap of 1.")
    if any(given.filled for given in givens.compared):
        distance.append("An amber cell was blank, and holds its column's median.")
    if any(given.learned for given in givens.compared):
        distance.append("Grey columns were learned from the labeled rows, and are given as values.")
    needs = [_RULES[rule].format(one_line(of.name)) for rule, of in steps.run.table.rules.items()]
    if needs:
        distance.append(f"Only rows with {' and '.join(needs)} are measured.")
    if "unit" in givens.rules:
        distance.append("The picked row is left out, and so are the rows held out with it.")
    vote = [
        _VOTES[recipe.vote] + ", times their class's weight" * recipe.balance + ".",
        "Rows tied for the last place share it.",
    ]
    if recipe.adjust:
        vote.append(
            f"A neighbor's {one_line(steps.run.target.name)} is first adjusted by "
            f"{percent(recipe.adjust)} of the picked row's effect less its own."
        )
    return [" ".join(distance), " ".join(vote)]


def decision(steps: Steps) -> str:
    name, answers = one_line(steps.run.target.name), steps.run.answers
    if not answers.classifies:
        values = "adjusted values" if steps.recipe.adjust else name
        average = "median" if steps.median else "average"
        return f"The {average} of the neighbors' {values}, each counted by its vote."
    if steps.recipe.cutoff is None:
        return "The label with the most votes. A tie goes to the label with the nearest row."
    return (
        f"{quoted(answers.positive)} if its share is {steps.recipe.cutoff * 100:g}% or more, "
        "or else the other label with the most votes."
    )


def scope(lesson: Lesson) -> str:
    """Say which rows the sheet has."""
    rows, outcome = len(lesson.rows), lesson.outcome
    words = f"All {counted(rows, 'labeled row')} are here"
    if rows < len(outcome.problem):
        words = (
            f"The table is big, so of its {len(outcome.problem):,} labeled rows only the {rows:,} "
            f"nearest to the rows on offer are here, and ranks past {lesson.most_k:,} count only "
            "these. They are"
        )
    else:
        words += ","
    return (
        f"{words} nearest first. After picking another row, sort by Rank. "
        "The rows to pick from are listed below."
    )


def offer(lesson: Lesson) -> str:
    """Say which rows can be picked."""
    picks, predicted = len(lesson.picks), len(lesson.outcome.predictions.values)
    words = "The rows to pick from"
    return words if picks == predicted else f"{words}: {picks:,} of the {predicted:,}"
