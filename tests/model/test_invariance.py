"""Sorting rows, moving columns and the company that a new row keeps change no answer."""

from random import Random

import pytest

from tests.model.tables import SHAPES, learnable, random_rows, run, with_rule_columns

FIELDS = ["prediction", "confidence", "low", "high", "tie", "no_close_match"]


def tied(shape, labels, count=60):
    return random_rows(Random(shape), shape, count + 12, labels)


CASES = {
    **{f"{shape}, classes": (tied(shape, "abc"), {"tune": "k"}) for shape in SHAPES},
    **{f"{shape}, numbers": (tied(shape, None), {"tune": "k"}) for shape in SHAPES},
    "folds": (tied("ties", "ab"), {"tune": "k", "validate": 4}),
    "share": (tied("mixed", None), {"tune": "k", "validate": 0.3, "test": 0.2}),
    "pasted": (
        tied("categories", "ab", 150)[:12] + tied("categories", "ab", 150) * 2,
        {"tune": "k"},
    ),
    "cosine": (tied("blanks", "ab"), {"tune": "k", "metric": "cosine"}),
    "call list": (tied("categories", "ab"), {"tune": "k", "positive": "a"}),
    "rules": (
        with_rule_columns(Random(1), tied("mixed", None)),
        {"tune": "k", "within": "district", "before": "day", "group": "customer"},
    ),
    "tuned classes": (learnable(1, 212, "classify"), {}),
    "tuned numbers": (learnable(2, 212, "regress"), {}),
    "tuned ties": (tied("categories", "abc", 170), {}),
}


def answers(result):
    made = result.predictions.filter(FIELDS)
    return made.astype(object).where(made.notna(), None).to_dict("records")


def everything(result):
    weights = result.columns.dropna().set_index("name").weight.to_dict()
    curve = result.k_accuracy.fillna(-1).to_dict("list")
    scores = result.score, result.run.outcome.test_score
    return answers(result), scores, result.settings, curve, pytest.approx(weights)


@pytest.mark.parametrize("case", CASES)
def test_sorting_rows_and_moving_columns_changes_nothing(case):
    rows, settings = CASES[case]
    random, names = Random(case), list(rows[0])
    random.shuffle(names)
    moved = [{name: row[name] for name in names} for row in rows]
    shuffled = random.sample(moved[12:], len(rows) - 12)
    first, second = run(rows[12:], rows[:12], **settings), run(shuffled, moved[:12], **settings)
    *exact, weights = everything(first)
    assert list(everything(second)[:-1]) == exact
    assert everything(second)[-1].expected == weights


def test_the_last_digit_that_a_program_saves_does_not_change_the_folds():
    rows = random_rows(Random(1), "smooth", 60, "ab")
    saved = [
        {name: v if name == "y" else float(f"{v:.15g}") for name, v in r.items()} for r in rows
    ]
    assert saved != rows
    first, second = (run(each, k=3, validate=4).run.outcome.splits for each in (rows, saved))
    assert [list(split.held) for split in first] == [list(split.held) for split in second]


@pytest.mark.parametrize("case", [case for case in CASES if not case.endswith(", numbers")])
def test_a_row_gets_the_same_answer_alone_as_among_others(case):
    rows, settings = CASES[case]
    new = [*rows[:11], rows[11] | {next(iter(rows[0])): None}]
    together = answers(run(rows[12:], new, **settings))
    assert answers(run(rows[12:], new[-1:], **settings)) == together[-1:]
    if not case.startswith("tuned"):
        assert answers(run(rows[12:], new[3::-1], **settings)) == together[3::-1]


@pytest.mark.parametrize("case", ["ties, classes", "mixed, numbers", "tuned numbers"])
def test_held_out_predictions_follow_their_rows_when_sorted(case):
    rows, settings = CASES[case]
    assert answers(run(rows[::-1], **settings))[::-1] == answers(run(rows, **settings))


@pytest.mark.parametrize("case", ["ties, classes", "mixed, numbers", "rules", "tuned classes"])
def test_the_shortlist_changes_nothing(force, case):
    rows, settings = CASES[case]
    outcomes = []
    for shortlist in ("Everything", "Scan"):
        force(shortlist)
        outcomes.append(everything(run(rows[12:], rows[:12], **settings))[:-1])
    assert outcomes[0] == outcomes[1]
