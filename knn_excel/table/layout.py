"""Which of a workbook's blocks is the table, and which holds the new rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knn_excel.arrays import Bools
from knn_excel.errors import KnnError
from knn_excel.table import words
from knn_excel.table.block import Block, column_names, listed
from knn_excel.table.copies import is_copy, is_excerpt, is_scaled_beside
from knn_excel.table.names import find_column, header_named, matched
from knn_excel.table.target import edge_run, without_value
from knn_excel.xlsx.refs import Area
from knn_excel.xlsx.strip import Strip

_WIDEST_SPACER = 2


def choose_table(blocks: Sequence[Block], target: str | None) -> Block:
    """Return the block with the most labeled rows, and not a copy of it."""
    named = [block for block in blocks if target and header_named(target, block.strips)]
    lettered = [block for block in blocks if target and find_column(target, block)]
    candidates = named or lettered or list(blocks)
    if len(candidates) == 1:
        return candidates[0]
    best = max(candidates, key=lambda block: _size(block, target, blocks))
    for other in candidates:
        if (
            other is not best
            and _related(other, best)
            and _comes_before(other, best, target, blocks)
        ):
            best = other
    return best


def _size(block: Block, target: str | None, blocks: Sequence[Block]) -> float:
    name = find_column(target, block) if target else None
    size: float = int((~without_value(block.strips[name])).sum()) if name else len(block)
    if len(_features(block, name)) < 2 - bool(name):
        return size / 100
    if not name and (
        _waiting_columns(block)
        or any(_lacks_a_label(other, block) for other in blocks[:20] if other is not block)
    ):
        size *= 2
    return size if block.header_row is not None else size * 0.6


def _comes_before(other: Block, best: Block, target: str | None, blocks: Sequence[Block]) -> bool:
    if is_copy(best, other) or is_copy(other, best):
        if is_scaled_beside(best, other) or is_scaled_beside(other, best):
            return is_scaled_beside(best, other)
        return not _lacks_a_label(other, best) and (_is_worked(other), blocks.index(other)) < (
            _is_worked(best),
            blocks.index(best),
        )
    if _called(words.KNOWN, other) and _called(words.NEW, best) and not _called(words.KNOWN, best):
        return True
    return not target and len(other) > 1 and _lacks_a_label(best, other)


def _is_worked(block: Block) -> bool:
    return _called(words.SORTED, block) or _called(words.SCALED, block)


def _called(said: words.Words, block: Block) -> bool:
    """Return whether a block's title, corner or sheet holds one of these words."""
    corner = next(iter(block.strips))
    corner = "" if block.strips[corner].filled().any() else corner
    return said(f"{block.title} {corner}") or bool(block.sheet and said(block.sheet.name))


def _features(block: Block, target: str | None = None) -> list[str]:
    """Return the columns that, by their headers, may describe the rows."""
    return [
        name
        for name, strip in block.strips.items()
        if name != target and strip.filled().any()
        if name in block.unnamed
        or not any(
            said(name)
            for said in (words.WORKING, words.SCORING, words.ID, words.COUNTER, words.NAME)
        )
        if words.spaced(name) != "k" or name in block.unnamed
    ]


def _plain_features(block: Block, target: str | None = None) -> list[str]:
    named = [name for name in _features(block, target) if name not in block.unnamed]
    return [name for name in named if not words.is_working(name)] or named


def described_rows(block: Block) -> Bools:
    """Return which rows hold more than an ID, or helper formulas that were filled down."""
    names = [*_plain_features(block), *block.unnamed] or block.strips
    return np.any([block.strips[name].filled() for name in names], axis=0)


def _shared(block: Block, table: Block, target: str | None = None) -> dict[str, str]:
    """Return by the table's names the features that a block repeats, with cells of their sort."""
    named = [name for name in _features(table, target) if name not in table.unnamed]
    pairs = matched(named, [name for name in block.strips if name not in block.unnamed])
    return {name: own for name, own in pairs.items() if not without_value(block.strips[own]).all()}


def _related(one: Block, other: Block) -> bool:
    fewest = min(len(_plain_features(one)), len(_plain_features(other)))
    return 2 * len(_shared(one, other)) >= max(fewest, 1)


def _lacks_a_label(block: Block, table: Block) -> bool:
    """Return whether a block is the table's kind of rows, less some column of the table's."""
    shared = _shared(block, table)
    lacking = set(_plain_features(table)) - set(shared)
    extra = set(_plain_features(block)) - set(shared.values())
    return bool(lacking) and len(shared) >= len(lacking) > len(extra) - (len(block) < len(table))


def _waiting_columns(block: Block) -> list[str]:
    return [name for name in _plain_features(block) if edge_run(without_value(block.strips[name]))]


def joined_beside(blocks: Sequence[Block], target: str | None) -> list[Block]:
    """Join the halves of a table that an empty column parts."""
    result: list[Block] = []
    for block in blocks:
        for at, left in enumerate(result):
            if _continues_beside(left, block, target):
                result[at] = _side_by_side(left, block)
                break
        else:
            result.append(block)
    return result


def _continues_beside(left: Block, right: Block, target: str | None) -> bool:
    if not (left.area and right.area and 0 <= right.area.left - left.area.right <= _WIDEST_SPACER):
        return False
    if (
        left.header_row != right.header_row
        or not len(right)
        or not np.isin(right.rows, left.rows).all()
    ):
        return False
    if matched(right.strips, left.strips) or _is_worked(right) > _is_worked(left):
        return False
    holds_target = bool(target and header_named(target, right.strips))
    only_labels = len(right.strips) == 1 and 2 * len(right) > len(left) > 3
    return holds_target or only_labels or (len(right) == len(left) > 2 and _features(right) != [])


def _side_by_side(left: Block, right: Block) -> Block:
    assert left.area and right.area
    source = np.full(len(left), len(right))
    source[np.isin(left.rows, right.rows)] = np.arange(len(right))
    added = [Strip.joined([strip, Strip.blank(1)]).take(source) for strip in right.strips.values()]
    headers = [
        None if name in side.unnamed else name for side in (left, right) for name in side.strips
    ]
    columns = [*left.columns.values(), *right.columns.values()]
    names, unnamed = column_names(headers, columns)
    return replace(
        left,
        strips=dict(zip(names, [*left.strips.values(), *added], strict=True)),
        columns=dict(zip(names, columns, strict=True)),
        area=left.area._replace(right=right.area.right),
        unnamed=unnamed,
    )


def joined_below(table: Block, others: list[Block]) -> tuple[Block, list[Block]]:
    """Join the parts of a table that repeat its header, and return it with the other blocks.

    A single further part with labels throughout stays apart: it is a test set.
    """
    parts = [
        block
        for block in others
        if block.sheet is table.sheet
        and block.columns == table.columns
        and block.header_row is not None
        if not _lacks_a_label(block, table) and not words.NEW(block.title) and len(block)
        if not (is_copy(block, table) or is_excerpt(block, table) or is_scaled_beside(block, table))
    ]
    rest = [block for block in others if block not in parts]
    has_new_rows = any(map(_waiting_columns, [table, *parts])) or any(
        _lacks_a_label(block, table) and not is_copy(block, table) for block in rest
    )
    if not parts or (len(parts) == 1 and not has_new_rows):
        return table, others
    pieces = sorted([table, *parts], key=lambda block: block.header_row or 0)
    first, last = pieces[0].area, pieces[-1].area
    assert first and last
    whole = replace(
        pieces[0],
        strips={
            name: Strip.joined([piece.strips[name] for piece in pieces]) for name in table.strips
        },
        rows=np.concatenate([piece.rows for piece in pieces]),
        area=Area(first.top, first.left, last.bottom, first.right),
        notes=tuple(note for piece in pieces for note in piece.notes),
    )
    return whole.noting(
        f"{listed(list(map(str, pieces)))} have the same header, and were read as one table."
    ), rest


def candidates_for_new_rows(
    table: Block, blocks: Sequence[Block], target: str | None
) -> tuple[list[Block], list[Block]]:
    """Return the blocks that may hold new rows, the likeliest first, and the table's copies."""
    found, copies = [], []
    for block in blocks:
        if not len(block) or not _shared(block, table, target) or _holds_figures(block):
            continue
        labeled = has_labels(block, table, target)
        is_listing = labeled or (len(block) > 1 and _shows_working(block))
        if is_copy(block, table) or (
            is_listing and not words.NEW(block.title) and is_excerpt(block, table)
        ):
            copies.append(block)
        elif _shares_enough(block, table, target, labeled):
            found.append(block)
    return sorted(found, key=lambda block: _merit(block, table, target), reverse=True), copies


def _holds_figures(block: Block) -> bool:
    """Weights or means, one for each column, under a title that says so."""
    return words.FIGURES(block.title) and len(block) <= 4 and not words.NEW(block.title)


def _shows_working(block: Block) -> bool:
    return words.announces_working(block.title) or any(map(words.is_working, block.strips))


def _shares_enough(block: Block, table: Block, target: str | None, labeled: bool) -> bool:
    """A lookup table also repeats a header, but has as many of its own."""
    shared, features = len(_shared(block, table, target)), len(_plain_features(table, target))
    foreign = len(set(_plain_features(block)) - set(matched(block.strips, table.strips)))
    if labeled:
        enough = shared >= 0.7 * features or (shared >= max(2, features / 2) and not foreign)
        return enough and not is_scaled_beside(block, table)
    return 2 * shared > features or shared > 2 * foreign or _called(words.NEW, block)


def refuse_scaled_rows(new: Block, table: Block, copies: Sequence[Block]) -> None:
    """Stop where the only new rows belong to a scaled copy, and not to the table."""
    scaled = [copy for copy in copies if is_scaled_beside(copy, table)]
    if is_scaled_beside(new, table) and (scaled or words.SCALED(new.title)):
        way = f"use the scaled table with --data {scaled[0]}" if scaled else "add them to the table"
        raise KnnError(
            f"The new rows at {new} seem to be scaled, but the table at {table} is not. Point at "
            f"the rows as they were with --new, or {way}."
        )


def has_labels(block: Block, table: Block, target: str | None) -> bool:
    if not target:
        return not set(_plain_features(table)) - set(_shared(block, table))
    own = matched([target], block.strips).get(target)
    return own is not None and not without_value(block.strips[own]).all()


def _merit(block: Block, table: Block, target: str | None) -> tuple[bool, bool, int, bool]:
    return (
        not has_labels(block, table, target),
        not is_scaled_beside(block, table) and not words.announces_working(block.title),
        len(_shared(block, table, target)),
        _called(words.NEW, block),
    )


def rivals(candidates: Sequence[Block], table: Block, target: str | None) -> list[Block]:
    """Return the other candidates that are as likely as the first, and hold other rows."""
    first = candidates[0]
    return [
        block
        for block in candidates[1:]
        if _merit(block, table, target) == _merit(first, table, target)
        if not (len(block) == len(first) and is_excerpt(block, first))
    ]


def refuse_a_second_table(table: Block, others: Sequence[Block], target: str) -> None:
    """Stop where another block is as much a table to predict in as the chosen one."""
    for block in others:
        own = header_named(target, block.strips)
        if not own or 2 * len(block) < len(table) or block.sheet is table.sheet:
            continue
        blank = without_value(block.strips[own])
        mine = without_value(table.strips[target])
        both_wait = edge_run(blank) and edge_run(mine)
        unrelated = (
            not _related(block, table)
            and blank.any() == mine.any()
            and not blank.all()
            and len(_plain_features(block, own)) > 1
        )
        if (both_wait or unrelated) and not (is_copy(block, table) or _is_worked(block)):
            raise KnnError(
                f'{table} and {block} are both tables with a column "{target}". Say which one '
                "with --data."
            )


def best_match(blocks: Sequence[Block], table: Block) -> Block:
    """Return the block that repeats most of the table's headers, of those the user pointed at."""
    return max(
        blocks,
        key=lambda block: (
            len(_shared(block, table)),
            len(block) > 0,
            len(block.strips) > 1,
            len(block),
        ),
    )
