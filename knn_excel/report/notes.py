"""What a reader should know before relying on the answer."""

import math
from collections.abc import Iterator

import numpy as np

from knn_excel.errors import counted
from knn_excel.report.run import Run
from knn_excel.report.story import baseline_words, performance
from knn_excel.report.wording import listed, one_line, quoted


def notes(run: Run) -> list[str]:
    """Return every note, the weightiest first."""
    return [*opening(run), *warnings(run), *details(run)]


def opening(run: Run) -> list[str]:
    """Return what must be said before the answer, if anything."""
    if not run.answers.held_out:
        return []
    target = one_line(run.target.name)
    instead = "each labeled row was predicted from the others, with its own answer hidden"
    if run.outcome.call_list:
        instead = "the list holds labeled rows, each ranked with its own answer hidden"
    elif len(run.answers) < len(run.table.known):
        instead = instead.replace("each labeled row", f"each of {len(run.answers):,} labeled rows")
    return [
        f"There are no new rows, so {instead}. "
        f"To predict new rows, add them to the table and leave {target} blank."
    ]


def warnings(run: Run) -> list[str]:
    """Return the reasons to doubt the answer as a whole."""
    target, score = one_line(run.target.name), run.outcome.score
    values = run.target.values
    if values.min() == values.max():
        only = run.answers.text(values[0])
        only = f'"{only}"' if run.answers.classifies else only
        return [
            f"{target} is {only} in every labeled row, so nothing else can be predicted. "
            "Add rows with other answers."
        ]
    found = list(_outvoted(run))
    if len(values) == 2:
        found.append("There are only two labeled rows, too few to trust the answer or the score.")
    elif not (score.beats_baseline or math.isnan(score.value)):
        found.insert(
            0,
            f"This is not clearly better than {baseline_words(score)}, so do not rely on it. "
            f"More labeled rows, or columns that say more about {target}, may help.",
        )
    return found


def _outvoted(run: Run) -> Iterator[str]:
    rare = [quoted(run.target.categories[code]) for code in run.outcome.outvoted]
    if rare and not run.outcome.call_list:
        has = "has" if len(rare) == 1 else "have"
        yield (
            f"{listed(rare)} {has} too few rows ever to win a vote of {run.in_force['k']:,} "
            "neighbors. Use --balance to give every class the same total vote."
        )


def details(run: Run) -> list[str]:
    return [*_about_rows(run), *run.table.notes, *_about_scores(run)]


def _about_rows(run: Run) -> Iterator[str]:
    answers, k = run.answers, run.in_force["k"]
    flagged = answers.flagged
    partial = flagged["blanks"] & ~flagged["not predicted"]
    lacked = answers.column_names(answers.lacking[partial].sum(axis=0) > 0)
    remarks = [
        (
            flagged["not predicted"] & ~answers.barred,
            "Not predicted, because every compared column is blank",
        ),
        (answers.barred, "Not predicted, because no row may be a neighbor"),
        (flagged["few neighbors"], f"Fewer than {k:,} rows may be neighbors, so those were used"),
        (partial, f"Blank in {lacked}, and so compared on the other columns only"),
        (flagged["no close match"], "No close match among the labeled rows, so less sure"),
        (flagged["tie"], "A tied vote, won by the label with the nearest neighbor"),
    ]
    shown = np.sort(answers.order)  # a call list may be cut short
    for rows, remark in remarks:
        if len(numbers := answers.numbers[shown[rows[shown]]]):
            yield f"{remark}: {_rows_text(run, numbers)}."


def _rows_text(run: Run, numbers: np.ndarray) -> str:
    first = ", ".join(map(str, numbers[:5].tolist()))
    if len(run.answers) == 1:
        return "the new row"
    if len(numbers) > 5:
        return f"{counted(len(numbers), 'row')} ({first}, ...)"
    return f"row{'s' * (len(numbers) > 1)} {listed(first.split(', '))}"


def _about_scores(run: Run) -> Iterator[str]:
    outcome, scoring = run.outcome, run.outcome.scoring
    if scoring.method == "latest":
        yield (
            "The score is that of the latest fifth of the labeled rows, predicted from earlier "
            "ones, because that is how later rows are predicted. Hiding rows at random would "
            "flatter it."
        )
    if scoring.sampled:
        yield (
            f"The score comes from a sample of {outcome.score.rows:,} of the "
            f"{len(run.table.known):,} labeled rows."
        )
    together = "were hidden together in the test, so that none could give another's answer away"
    if scoring.shared_ids:
        yield f"{counted(scoring.shared_ids, 'row')} with a shared ID {together}."
    if scoring.pasted_twice:
        yield f"{counted(scoring.pasted_twice, 'row')} that seem to be pasted twice {together}."
    for score, rows in (
        (outcome.test_score, "kept out of every choice"),
        (outcome.new_score, "among the new ones whose answer is known"),
    ):
        if score and not math.isnan(score.value):
            yield f"On the {counted(score.rows, 'row')} {rows}, {performance(run, score)}."
