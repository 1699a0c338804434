"""Notes on a typed table: its blanks, and what looks too good or mistyped."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.errors import counted
from knn_excel.table.block import Block, listed, quote
from knn_excel.table.typed import Column, Table
from knn_excel.table.words import folded

_ENOUGH_ROWS = 20
_MOST_COMPARED = 200


def blank_note(block: Block, columns: Sequence[Column]) -> str:
    blanks = {column.name: np.isnan(column.values) for column in columns}
    counts = {name: int(where.sum()) for name, where in blanks.items() if where.any()}
    if not counts:
        return ""
    places = [
        f'{count:,} in "{name}" ({"first " * (count > 1)}at {first})'
        for name, count in counts.items()
        for first in [block.place(name, int(blanks[name].argmax()))]
    ]
    return (
        f"{counted(sum(counts.values()), 'cell is', 'cells are')} blank, missing or in error: "
        f"{listed(places)}. A blank number counts as its column's median, and a blank category "
        "as a category of its own."
    )


def cautions(table: Table, block: Block) -> Iterator[str]:
    if not (target := table.target):
        return
    if target.kind == "category":
        yield from _misspelled(target, block)
    if len(block) >= _ENOUGH_ROWS and np.ptp(target.values):
        for column in table.used:
            if _gives_away(column, target):
                yield (
                    f'Column "{column.name}" all but gives "{target.name}" away. If it is not '
                    f'known before the outcome is, leave it out with --ignore "{column.name}".'
                )


def _misspelled(target: Column, block: Block) -> Iterator[str]:
    labels = target.categories[:_MOST_COMPARED]
    counts = np.bincount(target.values.astype(np.intp)).tolist()
    texts = [(at, folded(label)) for at, label in enumerate(labels) if isinstance(label, str)]
    for rare, slip in texts:
        for common, word in texts:
            if 4 * counts[rare] <= counts[common] and _one_slip_apart(slip, word):
                where = block.places(target.name, target.values == rare)
                yield (
                    f"The label {quote(labels[rare])} at {where} may be {quote(labels[common])} "
                    "misspelled. They were kept apart: correct the cells if they are the same."
                )
                break


def _one_slip_apart(slip: str, word: str) -> bool:
    if abs(len(slip) - len(word)) > 1 or min(len(slip), len(word)) < 2 or len(slip + word) < 5:
        return False
    # "Class 1" and "Class 2", or "Type A" and "Type B", differ on purpose.
    if slip.split()[:-1] == word.split()[:-1] and len(slip.split()[-1]) == 1:
        return False
    if [c for c in slip if c.isdigit()] != [c for c in word if c.isdigit()]:
        return False
    alike = sum(match.size for match in SequenceMatcher(None, slip, word).get_matching_blocks())
    return alike >= max(len(slip), len(word)) - 1


def _gives_away(column: Column, target: Column) -> bool:
    values, labels = column.values, target.values
    if column.kind == "category":
        return _determines(np.nan_to_num(values, nan=-1).astype(np.intp) + 1, labels)
    filled = ~np.isnan(values)
    if not filled.all():
        values, labels = values[filled], labels[filled]
    if len(values) < _ENOUGH_ROWS or not np.ptp(labels) or not np.ptp(values):
        return False
    if target.kind != "category":
        return abs(np.corrcoef(values, labels)[0, 1]) > 0.999
    # Most columns fail on their first rows, and whatever fails there fails on all.
    return _separates(values[:200], labels[:200]) and _separates(values, labels)


def _determines(codes: np.ndarray, labels: Floats) -> bool:
    """Return whether rows of one category always have one label, with rows enough to show it."""
    example = np.zeros(codes.max() + 1)
    example[codes] = labels
    return 5 * len(example) <= len(codes) and bool((example[codes] == labels).all())


def _separates(values: Floats, labels: Floats) -> bool:
    """Return whether each label has a stretch of the values to itself."""
    classes, codes = np.unique(labels, return_inverse=True)
    low, high = np.full(len(classes), np.inf), np.full(len(classes), -np.inf)
    np.minimum.at(low, codes, values)
    np.maximum.at(high, codes, values)
    order = np.argsort(low)
    return bool((high[order][:-1] < low[order][1:]).all())
