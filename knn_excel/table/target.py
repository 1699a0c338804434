"""The column to predict: which rows have a label, and whether labels are voted on or averaged."""

from dataclasses import replace

import numpy as np

from knn_excel.arrays import Bools, Floats
from knn_excel.errors import KnnError, did_you_mean
from knn_excel.settings import Settings
from knn_excel.table import words
from knn_excel.table.block import Block, listed_names
from knn_excel.table.categories import CategoryReader
from knn_excel.table.columns import category_column, number_column
from knn_excel.table.kinds import Content, Contents, placed, read_column
from knn_excel.table.numerals import NumberReader
from knn_excel.table.typed import Column
from knn_excel.xlsx.strip import Strip

MOST_LABELS = 2_000
_MOST_OFFERED = 20  # numbers of more different values are plainly not classes


def unlabeled(contents: Contents, name: str, notes: list[str]) -> Bools:
    """Return which rows have nothing in a column that could be a label."""
    strip, reader = contents.block.strips[name], contents[name].reader
    if reader:
        return np.isnan(read_column(reader, contents.block, name, notes))
    is_blank = words.is_missing if contents[name].kind == "empty" else words.is_blank
    return ~strip.filled() | strip.where(is_blank)


def without_value(strip: Strip) -> Bools:
    """Return which cells are blank, or hold only a mark for a missing value."""
    blank = ~strip.filled()
    if strip.codes is None:
        return blank
    among_numbers = len(strip.others) < 50 and not np.isnan(strip.numbers).all()
    is_blank = words.is_missing if among_numbers else words.is_blank
    return blank | strip.where(is_blank)


def edge_run(blank: Bools) -> bool:
    """Return whether some rows are blank, all together at the top or the bottom."""
    count = int(blank.sum())
    return 0 < count < len(blank) and bool(blank[:count].all() or blank[-count:].all())


def read_target(
    contents: Contents, name: str, settings: Settings, as_category: bool
) -> tuple[Column, str, str]:
    """Return the target column of the labeled rows, the task, and a note on the guess."""
    block, content = contents.block, contents[name]
    numbers = number_column(block, name, content, []) if content.reader else None
    task, note = _guess_task(name, content, numbers.values if numbers else None)
    if settings.task or as_category or settings.positive is not None:
        task, note = settings.task or "classify", ""
    if task == "regress" and numbers:
        return numbers, task, note
    strip = block.strips[name]
    through = content.reader if isinstance(content.reader, NumberReader) else None
    # "4WD" is a label, and a DataFrame's "1" must not come back as 1.
    keeps_text = np.isnan(strip.numbers).all() and (block.verbatim or (through and through.unit))
    column = category_column(block, name, None if keeps_text else through)
    labels = column.categories
    if task == "regress":
        if not (isinstance(column.reader, CategoryReader) and column.reader.is_yes_or_no):
            raise KnnError(
                f'--task regress averages numbers, but column "{name}" holds '
                f"{listed_names(labels, most=3)}. Use --task classify, or another --target."
            )
        return replace(column, kind="number", categories=()), task, ""
    if len(labels) > MOST_LABELS:
        raise KnnError(
            f'Column "{name}" has {len(labels):,} different labels, and the limit is '
            f"{MOST_LABELS:,}. Choose another --target, or for numbers use --task regress."
        )
    return replace(column, number_format=numbers.number_format if numbers else ""), task, note


def _guess_task(name: str, content: Content, values: Floats | None) -> tuple[str, str]:
    if values is None:
        return "classify", ""
    different = np.unique(values)
    if content.kind == "number" and len(different) <= 2:
        note = (
            f'"{name}" has only two values, so the neighbors vote. To average, use --task regress.'
        )
        return "classify", note if len(different) == 2 else ""
    if len(different) > _MOST_OFFERED:
        return "regress", ""
    are_codes = len(different) <= 10 and len(values) >= 3 * len(different)
    if content.kind != "number" or not are_codes or np.any(different % 1):
        return "regress", (
            f'"{name}" holds {content.kind}s, so the neighbors\' values are averaged. To vote on '
            "them as classes, use --task classify."
        )
    opening = f'"{name}" holds {len(different)} different whole numbers'
    if words.QUANTITY(name):
        return "regress", (
            f"{opening}, and its header speaks of a rating or a count, so the neighbors' values "
            "are averaged. To vote on them as classes, use --task classify."
        )
    return "classify", (
        f"{opening}, so they are taken as classes and the neighbors vote. To average them, use "
        "--task regress."
    )


def positive_label(typed: str, target: Column, block: Block) -> int:
    reader = target.reader
    if target.kind != "category" or not isinstance(reader, CategoryReader):
        raise KnnError("--positive names a label to rank by, so it cannot go with --task regress.")
    with placed(block, target.name):
        position = reader.read(Strip.of([typed]))[0]
    if np.isnan(position) and reader.through:
        position = reader.positions.get(words.folded(typed), np.nan)
    if np.isnan(position):
        advice = did_you_mean(typed, map(words.shown, reader.labels))
        raise KnnError(
            f'--positive: no row has the label "{typed}" in column "{target.name}".'
            + (advice or f" Its labels are {listed_names(reader.labels, most=10)}.")
        )
    return int(position)
