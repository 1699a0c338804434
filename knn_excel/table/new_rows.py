"""New rows, read by the rules that the labeled rows settled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from knn_excel.errors import KnnError, counted
from knn_excel.table.block import Block, listed_names, quote
from knn_excel.table.categories import CategoryReader
from knn_excel.table.columns import NO_VALUES
from knn_excel.table.kinds import read_column
from knn_excel.table.layout import best_match
from knn_excel.table.names import matched
from knn_excel.table.numerals import NumberReader
from knn_excel.table.typed import Column, Table
from knn_excel.table.words import COUNTER, ID, is_working
from knn_excel.xlsx.strip import Strip

ABSENT = "the new rows have no such column"
TYPED = "the row given with --new"


def joined(table: Table, new: Block, notes: tuple[str, ...] = ()) -> Table:
    """Return the table with these new rows in place of any that it had."""
    basis = table.basis or table
    new = _renamed(new, basis)
    said = [*notes, *new.notes]
    absent = [
        column.name for column in basis.columns if column.used and column.name not in new.strips
    ]
    if absent:
        _require_a_match(basis, new, absent)
        them = "it was" if len(absent) == 1 else "they were"
        said.append(f"The new rows lack {listed_names(absent)}, so {them} not used.")
    columns = tuple(
        column
        if not column.used
        else _unused(column)
        if column.name in absent
        else _read(column, new, said)
        for column in basis.columns
    )
    for rule, column in basis.rules.items():
        if column.name not in new.strips:
            raise KnnError(f'--{rule} needs column "{column.name}" in the new rows too ({new}).')
    return Table(
        basis.known,
        new.as_rows(),
        columns,
        basis.target and _labels(basis.target, new, said),
        basis.task,
        basis.id_column,
        basis.ids,
        {rule: _read(column, new, []) for rule, column in basis.rules.items()},
        basis.weights,
        basis.positive,
        tuple(dict.fromkeys((*basis.notes, *said))),
        basis,
    )


def pointed_at(blocks: Sequence[Block], table: Block, target: str | None) -> Block:
    """Return the new rows among the blocks that the user pointed at."""
    block = best_match(blocks, table)
    named = [name for name in block.strips if name not in block.unnamed]
    if matched(named, table.strips) or (named and len(table.unnamed) < len(table.strips)):
        return block
    return _by_position(block, table, target)


def _by_position(new: Block, table: Block, target: str | None) -> Block:
    """Name the columns of new rows that have no header, by their places or their order."""
    standing = {at: name for name, at in table.columns.items()}
    others = [name for name in table.strips if name != target]
    described = [name for name in others if not (is_working(name) or ID(name) or COUNTER(name))]
    numbers = [name for name in described if not np.isnan(table.strips[name].numbers).all()]
    choices = [list(table.strips), others, described, numbers]
    under_the_table = new.sheet is table.sheet or not target
    if under_the_table and all(at in standing for at in new.columns.values()):
        choices.insert(0, [standing[at] for at in new.columns.values()])
    for names in choices:
        if len(names) == len(new.strips):
            taken = listed_names(names, most=10)
            note = f"{new} has no headers, so its columns were taken as {taken}."
            return replace(
                new.noting(note),
                strips=dict(zip(names, new.strips.values(), strict=True)),
                columns=dict(zip(names, new.columns.values(), strict=True)),
            )
    raise KnnError(
        f"The new rows ({new}) have no headers, and {counted(len(new.strips), 'column')} where the "
        f"table has {len(others)} to compare on. Give them the table's headers."
    )


def _renamed(new: Block, table: Table) -> Block:
    """Give the new rows' columns the names that they have in the table."""
    known = table.known.cells
    if all(name in known for name in new.strips):
        return new
    names = matched(new.strips, known)
    strips: Mapping[str, Strip] = {
        names.get(name, name): strip for name, strip in new.strips.items()
    }
    columns = {names.get(name, name): at for name, at in new.columns.items()}
    return replace(new, strips=strips, columns=columns)


def _require_a_match(table: Table, new: Block, absent: list[str]) -> None:
    if len(absent) == len(table.used):
        raise KnnError(
            f"The new rows ({new}) have none of the columns that rows are compared on: "
            f"{listed_names(absent)}. Their headers are {listed_names(new.strips)}. Give them "
            "the table's headers."
        )


def _unused(column: Column) -> Column:
    return replace(column, used=False, reason=ABSENT, values=NO_VALUES)


def _read(column: Column, new: Block, notes: list[str]) -> Column:
    reader, strip, categories = column.reader, new.strips[column.name], column.categories
    assert reader
    if strip.codes is None and type(reader) is NumberReader:
        values = strip.numbers
    elif isinstance(reader, CategoryReader) and column.kind == "category":
        wider = reader.widened(strip)
        values, categories = read_column(wider, new, column.name, notes), wider.labels
        if unseen := categories[len(reader.labels) :]:
            where = new.places(column.name, values >= len(reader.labels))
            notes.append(
                f'No labeled row has {listed_names(unseen)} in column "{column.name}" ({where}).'
            )
    else:
        strays: list[str] = []
        values = read_column(reader, new, column.name, strays)
        if strays and new.origin == TYPED:
            raise KnnError(
                f'--new: column "{column.name}" holds {column.kind}s, and {quote(strip[0])} is '
                "not one. Correct it, or leave the column out of the row."
            )
        notes += strays
    # Spelled out because a formula filled down comes here once a cell, and `replace` is slow.
    return Column(
        column.name, column.kind, column.used, column.reason, column.values, values, categories,
        column.number_format, reader,
    )  # fmt: skip


def _labels(target: Column, new: Block, notes: list[str]) -> Column:
    if target.name in new.strips:
        return _read(target, new, notes)
    return replace(target, new_values=np.full(len(new), np.nan))
