"""The short answer that a terminal shows, as plain text."""

from pathlib import Path

from knn_excel.errors import counted
from knn_excel.report import comparison, notes
from knn_excel.report.answers import ids_of
from knn_excel.report.run import Run
from knn_excel.report.story import range_text, score_text, story
from knn_excel.report.wording import listed, one_line, percent, quoted, terminal_width

_WIDTH = 88
_MOST_ROWS = 10


def answer(run: Run, output: Path | None) -> str:
    said, method, score = story(run)
    blocks = [
        paragraph(" ".join(notes.opening(run))),
        paragraph(said),
        paragraph(run.why[0]) if len(run.answers) == 1 else _predictions(run),
        paragraph(" ".join([method, score, *notes.warnings(run)])),
        _comparison(run) if run.settings.compare else "",
        bullets([*notes.details(run), *_guesses(run)]),
        f"Saved {one_line(str(output), 4096)}" if output else "",
    ]
    return "\n\n".join(block for block in blocks if block)


def paragraph(text: str, first: str = "") -> str:
    """Wrap at spaces only, so that a flag such as --k-max can be copied."""
    lines: list[str] = []
    for word in one_line(text, 4096).split():
        if lines and terminal_width(f"{lines[-1]} {word}") <= _WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append((" " * len(first) if lines else first) + word)
    return "\n".join(lines)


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


def _comparison(run: Run) -> str:
    contenders = run.outcome.comparison().contenders
    names = [contender.name for contender in contenders]
    scores = [score_text(run, contender.value) for contender in contenders]
    table = grid([("Model", names, "<"), (run.outcome.score.name, scores, ">")])
    return f"{paragraph(comparison.verdict(run))}\n\n{table}".rstrip()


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
        header = f"Share of {quoted(answers.positive)}"
        shares = made.class_shares[first, run.table.positive]
    columns += [
        ("Prediction", [answers.text(value) for value in made.values[first]], side),
        (header, [percent(share) if share >= 0 else "" for share in shares], ">"),
        ("80% range", [range_text(run, row) for row in first], "<"),
        ("Note", [one_line(answers.remarks[row], 40) for row in first], "<"),
    ]
    rest = len(answers.order) - len(first)
    return grid(columns) + (f"\n  ... and {counted(rest, 'more row')}" if rest else "")


def _guesses(run: Run) -> list[str]:
    """What the table's notes do not tell, and the user may want to change."""
    said = []
    if left_out := [one_line(column.name) for column in run.table.columns if not column.used]:
        said.append(f"Not compared: {listed(left_out, 8)}. --columns or --ignore changes that.")
    if run.in_force["tune"] != "none" and run.settings.k is None:
        said.append(f"k = {run.in_force['k']:,} was chosen by testing. --k sets another.")
    return said
