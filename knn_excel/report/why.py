"""One plain sentence per prediction: which neighbors made it, and in what they are alike."""

from itertools import pairwise

import numpy as np

from knn_excel.arrays import Bools, Floats
from knn_excel.report.answers import Answers, names_of
from knn_excel.report.wording import listed, percent, quoted

_NAMED = 3


def why(answers: Answers) -> list[str]:
    """Return a sentence for each predicted row, and "" for a row with no prediction."""
    made = answers.outcome.predictions
    openings = _votes(answers) if answers.classifies else _averages(answers)
    columns = answers.used_names
    return [
        opening and opening + _likeness(columns, most, least)
        for opening, most, least in zip(
            openings, made.most_alike.tolist(), made.least_alike.tolist(), strict=True
        )
    ]


def _likeness(columns: list[str], most: int, least: int) -> str:
    if most < 0 or len(columns) == 1:
        return "."
    if least in (most, -1):
        return f"; most alike in {columns[most]}."
    return f"; most alike in {columns[most]}, least in {columns[least]}."


def _nearest_names(answers: Answers, eligible: Bools) -> list[str]:
    """Return, per predicted row, its first few neighbors among the eligible ones."""
    chosen = np.flatnonzero(eligible)
    owners = answers.owners[chosen]
    first_few = np.arange(len(chosen)) - np.searchsorted(owners, owners) < _NAMED
    rows = answers.outcome.predictions.neighbors.rows[chosen[first_few]]
    names = names_of(answers.table.known, answers.table.id_column, rows)
    edges = np.searchsorted(owners[first_few], np.arange(len(answers) + 1))
    return [listed(names[start:stop]) for start, stop in pairwise(edges.tolist())]


def _subjects(answers: Answers) -> Floats:
    """Return the label to explain: on a call list the one that ranks the row."""
    values, positive = answers.outcome.predictions.values, answers.table.positive
    return values if positive is None else np.where(np.isnan(values), np.nan, positive)


def _votes(answers: Answers) -> list[str]:
    made = answers.outcome.predictions
    subjects = np.nan_to_num(_subjects(answers), nan=-1).astype(int)
    agrees = answers.target.values[made.neighbors.rows] == subjects[answers.owners]
    agreeing = np.bincount(answers.owners[agrees], minlength=len(answers))
    shares = made.class_shares[np.arange(len(answers)), subjects]
    names = _nearest_names(answers, agrees | (agreeing == 0)[answers.owners])
    labels = [quoted(label) for label in answers.classes]
    return [
        _vote(labels[subject], share, count, voters, named) if subject >= 0 else ""
        for subject, share, count, voters, named in zip(
            subjects.tolist(),
            shares.tolist(),
            agreeing.tolist(),
            answers.voters.tolist(),
            names,
            strict=True,
        )
    ]


def _vote(label: str, share: float, agreeing: int, voters: int, names: str) -> str:
    if voters == 1:
        return f"Its nearest neighbor, {names}, is {'' if agreeing else 'not '}{label}"
    if abs(share - agreeing / voters) > 1e-9:
        led = f", led by {names}" if agreeing else ""
        return f"Its {voters:,} neighbors give {label} {percent(share)} of the vote{led}"
    if not agreeing:
        return f"None of its {voters:,} neighbors is {label}, the nearest being {names}"
    count = f"All {voters:,}" if agreeing == voters else f"{agreeing:,}"
    if agreeing == voters == 2:
        count = "Both"
    whole = "" if agreeing == voters else f"{voters:,} "
    led = f", led by {names}" if agreeing > _NAMED else f" ({names})"
    return f"{count} of its {whole}neighbors {'is' if agreeing == 1 else 'are'} {label}{led}"


def _averages(answers: Answers) -> list[str]:
    listing = answers.outcome.predictions.neighbors
    names = _nearest_names(answers, np.ones(len(listing.rows), bool))
    opening = "The" if listing.adjustments is None else "The adjusted"
    average = "median" if answers.outcome.settings["average"] == "median" else "average"

    def sentence(voters: int, named: str) -> str:
        if voters > _NAMED:
            return f"{opening} {average} of {voters:,} neighbors, led by {named}"
        if voters > 1:
            return f"{opening} {average} of {voters} neighbors ({named})"
        return f"{opening} value of its nearest neighbor, {named}" if voters else ""

    return list(map(sentence, answers.voters.tolist(), names, strict=True))
