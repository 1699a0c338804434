"""KNN Predictions: each predicted row with its answer, its flags and its reason."""

from dataclasses import replace

import numpy as np

from knn_excel.arrays import Floats, Ints
from knn_excel.report import neighbors_sheet, notes
from knn_excel.report.answers import take
from knn_excel.report.fields import SHARE, label_field, links_to, shows_cells
from knn_excel.report.page import LISTING_ROWS, Field, Page
from knn_excel.report.run import Run
from knn_excel.report.story import answer_sentence
from knn_excel.report.wording import one_line, quoted
from knn_excel.xlsx.draft import Draft

NAME = "KNN Predictions"
_MOST_SHARE_COLUMNS = 8


def write_predictions(draft: Draft, run: Run) -> None:
    """Add the sheet, and a second one for rows that no longer fit on the first."""
    order, reasons = run.answers.order, run.why
    starts = range(0, max(len(order), 1), LISTING_ROWS)
    for number, start in enumerate(starts, 1):
        rows = order[start : start + LISTING_ROWS]
        page = Page(draft, NAME if number == 1 else f"{NAME} {number}")
        part = f" This is sheet {number} of {len(starts)}." if len(starts) > 1 else ""
        page.title(title(run), _subtitle(run) + part)
        leading = row_fields(draft, run, rows, first_rank=start + 1)
        answer = [*answer_fields(run, rows), *_share_fields(run, rows), _flags_field(run, rows)]
        own = _own_fields(run, rows)
        reason = [
            Field("Why", take(reasons, rows), wrap=True, widest=62),
            Field(
                "Neighbors", run.answers.voters[rows], links=neighbors_sheet.links(draft, run, rows)
            ),
        ]
        # Many columns of the user's would push the reason out of sight.
        fields = leading + answer + (own + reason if len(own) <= 5 else reason + own)
        page.table(fields, frozen=len(leading), filters=True)
        page.finish()


def title(run: Run) -> str:
    target = one_line(run.target.name)
    if run.outcome.call_list:
        return f"Call list: {target} = {one_line(run.answers.positive)}"
    return f"Predictions of {target}"


def _subtitle(run: Run) -> str:
    if run.outcome.call_list or not run.answers.held_out:
        return answer_sentence(run)
    return notes.opening(run)[0]


def row_fields(draft: Draft, run: Run, rows: Ints, first_rank: int = 1) -> list[Field]:
    """Return the columns that say which rows these are."""
    answers, id_column = run.answers, run.table.id_column
    numbers = answers.numbers[rows]
    sheet = draft.source_sheet if answers.held_out else draft.new_sheet
    fields = [Field("Row", numbers, links=links_to(sheet, answers.rows, numbers))]
    if run.outcome.call_list:
        fields.insert(0, Field("Rank", np.arange(len(rows)) + first_rank))
    if id_column is not None and id_column in answers.rows.cells:
        fields.append(replace(_own_field(run, id_column, rows), widest=28))
    return fields


def answer_fields(run: Run, rows: Ints) -> list[Field]:
    """Return the prediction, how sure it is, and the actual answer where there is one."""
    answers, made = run.answers, run.outcome.predictions
    header = f"Predicted {one_line(run.target.name)}"
    predicted = label_field(run, header, made.values[rows], averaged=True)
    if run.outcome.call_list:
        fields = [replace(_share_field(run, rows, run.table.positive), style="answer"), predicted]
    elif answers.classifies:
        confidence = Field("Confidence", made.confidence[rows], SHARE)
        fields = [replace(predicted, style="answer"), confidence]
    else:
        fields = [replace(predicted, style="answer")]
        if not np.isnan(made.low).all():
            fields.append(label_field(run, "80% range from", made.low[rows], averaged=True))
            fields.append(label_field(run, "80% range to", made.high[rows], averaged=True))
    all_alike = run.outcome.call_list and answers.held_out and len(answers.classes) == 2
    if answers.actual is not None and not all_alike:
        fields += _actual_fields(run, answers.actual[rows], made.values[rows])
    return fields


def _actual_fields(run: Run, actual: Floats, predicted: Floats) -> list[Field]:
    fields = [label_field(run, f"Actual {one_line(run.target.name)}", actual)]
    miss = predicted - actual
    if not run.answers.classifies:
        return [*fields, Field("Off by", miss, run.answers.amounts.difference_format)]
    if run.outcome.call_list:
        return fields
    verdicts = np.where(np.isnan(miss), 0, 1 + (miss != 0))
    wrong = dict.fromkeys(np.flatnonzero(verdicts == 2).tolist(), "flag")
    return [*fields, Field("Result", take(("", "right", "wrong"), verdicts), marked=wrong)]


def _share_field(run: Run, rows: Ints, position: int | None) -> Field:
    assert position is not None
    label = quoted(run.answers.classes[position])
    return Field(f"Share of {label}", run.outcome.predictions.class_shares[rows, position], SHARE)


def _share_fields(run: Run, rows: Ints) -> list[Field]:
    """Return a share for each class or, where classes are many, the runner-up's."""
    count, made = len(run.answers.classes), run.outcome.predictions
    if count < 2 or (run.outcome.call_list and count == 2):
        return []
    if count <= _MOST_SHARE_COLUMNS:
        listed = run.table.positive if run.outcome.call_list else None
        return [_share_field(run, rows, at) for at in range(count) if at != listed]
    shares = np.nan_to_num(made.class_shares[rows])
    shares[np.arange(len(rows)), np.nan_to_num(made.values[rows]).astype(int)] = 0
    best = shares.max(axis=1)
    return [
        label_field(run, "Runner-up", np.where(best > 0, shares.argmax(axis=1), np.nan)),
        Field("Its share", np.where(best > 0, best, np.nan), SHARE),
    ]


def _flags_field(run: Run, rows: Ints) -> Field:
    remarks = take(run.answers.remarks, rows)
    flagged = {at: "flag" for at, remark in enumerate(remarks) if remark}
    return Field("Flags", remarks, marked=flagged, wrap=True, widest=26)


def _own_fields(run: Run, rows: Ints) -> list[Field]:
    if not shows_cells(run):
        return []
    elsewhere = (run.table.id_column, run.target.name)
    return [_own_field(run, name, rows) for name in run.answers.rows.cells if name not in elsewhere]


def _own_field(run: Run, name: str, rows: Ints) -> Field:
    return Field(name, run.answers.cells(name, rows), run.number_formats.get(name, ""), widest=48)
