"""The column to predict, when the user has not named it."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from knn_excel.arrays import Bools
from knn_excel.errors import KnnError
from knn_excel.table import words
from knn_excel.table.block import Block, listed_names, listed_rows
from knn_excel.table.categories import Spellings
from knn_excel.table.identity import Identities
from knn_excel.table.kinds import Contents
from knn_excel.table.names import matched
from knn_excel.table.target import edge_run, without_value
from knn_excel.xlsx.strip import Cell, Strip

_CHANGE = "--target names another."


def edge_runs(contents: Contents) -> dict[str, Bools]:
    """Return the columns whose blanks are one run at the top or bottom, with those blanks."""
    runs = {name: blank for name, blank in _blanks(contents) if edge_run(blank)}
    if any(blank[-2:].all() for blank in runs.values()):
        # Beside new rows at the bottom, a blank in the first row alone is a missing value.
        return {name: blank for name, blank in runs.items() if blank[1:].any()}
    return runs


def _blanks(contents: Contents) -> Iterator[tuple[str, Bools]]:
    for name, strip in contents.block.strips.items():
        blank = without_value(strip)
        if strip.others and contents[name].reader:
            blank |= strip.where(words.is_missing)
        if blank.any() and not blank.all():
            yield name, blank


def guess_target(
    contents: Contents, new: Block | None, helpers: Collection[str]
) -> tuple[str, str]:
    """Return the target and a note on how it was found."""
    block = contents.block
    lacking = _lacking(block, new) if new else {}
    candidates = _likeliest(contents, lacking, helpers)
    if len(candidates) == 1:
        (name,) = candidates
        return name, f'"{name}" is predicted, because the new rows have no value for it. {_CHANGE}'
    runs = edge_runs(contents)
    waiting = _likeliest(
        contents, {name: block.strips[name].take(run) for name, run in runs.items()}, helpers
    )
    if len(waiting) == 1:
        (name,) = waiting
        rows = listed_rows(block.rows[runs[name]])
        return name, f'"{name}" is predicted, because it has no value in {rows}. {_CHANGE}'
    raise KnnError(f"{_doubt(contents, candidates or waiting, helpers)} Name it with --target.")


def _doubt(contents: Contents, several: list[str], helpers: Collection[str]) -> str:
    if several:
        names = listed_names(several, most=10)
        return f"The new rows have no value for {names}, so any may be the column to predict."
    if scattered := [
        n for n, blank in _blanks(contents) if n not in helpers and not edge_run(blank)
    ]:
        names = listed_names(scattered, most=10)
        return f"The blanks of {names} are scattered, so they do not show the column to predict."
    names = listed_names(contents.block.strips, most=20)
    return f"No blanks in {contents.block} show which of {names} is the column to predict."


def _lacking(table: Block, new: Block) -> dict[str, Strip | None]:
    """Return the columns that the new rows lack (None) or leave wholly blank."""
    pairs = matched(table.strips, new.strips)
    cells = {name: new.strips[pairs[name]] if name in pairs else None for name in table.strips}
    return {
        name: strip
        for name, strip in cells.items()
        if strip is None or (~strip.filled() | strip.where(words.is_missing)).all()
    }


def _likeliest(
    contents: Contents,
    blank: Mapping[str, Strip | None],
    helpers: Collection[str],
) -> list[str]:
    """Of the columns without values, keep those that could be labels and ask most plainly."""
    possible = [name for name in blank if _could_be_labels(contents, name)] or [
        name for name in blank if _is_mostly_filled(contents.block, name) and not _names_rows(name)
    ]
    # "Distance" is a helper beside another blank column, but alone it is what is asked for.
    names = [name for name in possible if name not in helpers] or [
        name for name in possible if not words.WORKING(name)
    ]

    def plainness(name: str) -> int:
        cells = blank[name]
        return 0 if cells is None else 2 if cells.where(_asks).any() else 1

    best = max(map(plainness, names), default=0)
    return [name for name in names if plainness(name) == best]


def _asks(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip()[:1] in "?？"


def _names_rows(header: str) -> bool:
    return words.ID(header) or words.COUNTER(header) or words.NAME(header)


def _is_mostly_filled(block: Block, name: str) -> bool:
    return 2 * int(without_value(block.strips[name]).sum()) < len(block) and not words.REMARK(name)


def _could_be_labels(contents: Contents, name: str) -> bool:
    block, strip = contents.block, contents.block.strips[name]
    filled = ~without_value(strip)
    if contents[name].kind == "empty" or (filled.sum() < 2 < len(block) - 1):
        return False
    if words.REMARK(name) and 2 * filled.sum() < len(block):
        return False
    if filled.sum() < 6 and not _names_rows(name):
        return True
    identities = Identities(block.take(filled))
    if (values := contents.numbers(name)) is not None:
        found = identities.of_numbers(name, values[filled]) if not np.isnan(values).all() else None
    else:
        found = (
            identities.of_words(name, Spellings.of(strip.take(filled)))
            if contents[name].kind == "words"
            else None
        )
    return found is None or found.kind == "category"
