"""The short answer that a terminal shows, as plain text."""

import textwrap
from pathlib import Path

from knn_excel.errors import counted
from knn_excel.report import notes
from knn_excel.report.answers import ids_of
from knn_excel.report.run import Run
from knn_excel.report.story import place_of, range_text, story
from knn_excel.report.why import why
from knn_excel.report.wording import listed, one_line, percent, terminal_width

_WIDTH = 88
_MOST_ROWS = 10


def answer(run: Run, output: Path | None) -> str:
    said, method, score = story(run)
    blocks = [
        paragraph(" ".join(notes.opening(run))),
        paragraph(said),
        paragraph(why(run)[0]) if len(run.answers) == 1 else _predictions(run),
        paragraph(" ".join([method, score, *notes.warnings(run)])),
        bullets([*_reading(run), *notes.details(run)]),
        f"Saved {one_line(str(output), 4096)}" if output else "",
    ]
    return "\n\n".join(block for block in blocks if block)


def paragraph(text: str, first: str = "") -> str:
    # Flags such as --k-max and paths stay whole, so that they can be copied.
    return textwrap.fill(
        one_line(text, 4096),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
        break_long_words=False,
    )


def bullets(sentences: list[str]) -> str:
    return "\n".join(paragraph(sentence, "- ") for sentence in sentences)


def grid(columns: list[tuple[str, list[str], str]]) -> str:
    """Lay out (header, texts, "<" or ">") columns, leaving out those with nothing in them."""
    padded = []
    for header, texts, side in columns:
        if any(texts):
            widths = [terminal_width(text) for text in (header, *texts)]
            gaps = [" " * (max(widths) - width) for width in widths]
            pairs = zip((header, *texts), gaps, strict=True)
            padded.append([text + gap if side == "<" else gap + text for text, gap in pairs])
    return "\n".join(f"  {'  '.join(line)}".rstrip() for line in zip(*padded, strict=True))


def _predictions(run: Run) -> str:
    answers, made, id_column = run.answers, run.outcome.predictions, run.table.id_column
    first = answers.order[:_MOST_ROWS]
    side = "<" if answers.classifies else ">"
    ids = ids_of(answers.rows, id_column, answers.positions[first])
    columns = [
        ("Row", [str(number) for number in answers.numbers[first]], ">"),
        (one_line(id_column, 24), [one_line(cell, 24) for cell in ids], "<"),
    ]
    if answers.actual is not None and not (run.outcome.call_list and answers.held_out):
        columns.append(("Actual", [answers.text(value) for value in answers.actual[first]], side))
    header, shares = "Confidence", made.confidence[first]
    if run.table.positive is not None:
        header = f"Share {one_line(answers.positive, 24)}"
        shares = made.class_shares[first, run.table.positive]
    columns += [
        ("Prediction", [answers.text(value) for value in made.values[first]], side),
        (header, [percent(share) if share >= 0 else "" for share in shares], ">"),
        ("80% range", [range_text(run, row) for row in first], "<"),
        ("Note", [one_line(answers.remarks[row], 40) for row in first], "<"),
    ]
    rest = len(answers.order) - len(first)
    return grid(columns) + (f"\n  ... and {counted(rest, 'more row')}" if rest else "")


def _reading(run: Run) -> list[str]:
    """The guesses about the table, which the user may want to change."""
    said = [f"Read {place_of(run.table.known)}."] if run.table.known.file else []
    left_out = [one_line(column.name) for column in run.table.columns if not column.used]
    if left_out:
        said.append(f"Not compared: {listed(left_out, 8)}.")
    return said
