"""The column to predict: which rows have a label, and whether labels are voted on or averaged."""

import numpy as np

from knn_excel.arrays import Bools, Floats
from knn_excel.errors import KnnError, did_you_mean
from knn_excel.settings import Settings
from knn_excel.table import words
from knn_excel.table.block import Block, listed_names
from knn_excel.table.categories import CategoryReader
from knn_excel.table.kinds import Content, Contents, placed, read_column
from knn_excel.table.numerals import NumberReader
from knn_excel.table.typed import Column
from knn_excel.xlsx.strip import Strip

MOST_LABELS = 2_000
NO_VALUES: Floats = np.empty(0)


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
    strip = block.strips[name]
    values = read_column(content.reader, block, name, []) if content.reader else None
    task, note = _guess_task(name, content, values)
    if settings.task or as_category or settings.positive is not None:
        task, note = settings.task or "classify", ""
    if task == "regress" and values is not None:
        number_format = format_of(block, name, content, values)
        column = Column(
            name, content.kind, True, "", values, NO_VALUES, (), number_format, content.reader
        )
        return column, task, note
    through = content.reader if isinstance(content.reader, NumberReader) else None
    # "4WD" is a label, and a DataFrame's "1" must not come back as 1.
    keeps_text = np.isnan(strip.numbers).all() and (block.verbatim or (through and through.unit))
    reader = CategoryReader.of(strip, None if keeps_text else through, block.verbatim)
    if task == "regress":
        if reader.positions.get("yes") != reader.positions.get("1", -1):
            raise KnnError(
                f'--task regress averages numbers, but column "{name}" holds '
                f"{listed_names(reader.labels, most=3)}. Use --task classify, or another --target."
            )
        return (
            Column(name, "number", True, "", reader.read(strip), NO_VALUES, reader=reader),
            task,
            "",
        )
    if len(reader.labels) > MOST_LABELS:
        raise KnnError(
            f'Column "{name}" has {len(reader.labels):,} different labels, and the limit is '
            f"{MOST_LABELS:,}. Choose another --target, or for numbers use --task regress."
        )
    number_format = format_of(block, name, content, values)
    column = Column(
        name,
        "category",
        True,
        "",
        reader.read(strip),
        NO_VALUES,
        reader.labels,
        number_format,
        reader,
    )
    return column, task, note


def _guess_task(name: str, content: Content, values: Floats | None) -> tuple[str, str]:
    if values is None:
        return "classify", ""
    different = np.unique(values)
    if content.kind == "number" and len(different) <= 2:
        note = (
            f'"{name}" has only two values, so the neighbors vote. To average, use --task regress.'
        )
        return "classify", note if len(different) == 2 else ""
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


def format_of(block: Block, name: str, content: Content, values: Floats | None) -> str:
    """Return the format of a column's cells or, for typed text, one that looks like it."""
    if values is None or not content.reader:
        return ""
    if found := block.number_format(name):
        return found
    if isinstance(content.reader, NumberReader):
        found = content.reader.number_format
        return found if np.any(values % 1 > 0) else found.removesuffix(".00")
    return "yyyy-mm-dd hh:mm" if np.any(values % 1 > 0) else "yyyy-mm-dd"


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
