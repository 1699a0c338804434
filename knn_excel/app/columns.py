"""Columns that several of the page's tables share."""

from functools import partial
from typing import Any

import numpy as np

from knn_excel.app.views import Column
from knn_excel.arrays import Floats
from knn_excel.report.wording import one_line, percent
from knn_excel.table.typed import Rows, Table

_LEADING_COLUMNS = 5

as_text = partial(one_line, longest=200)


def row_column(rows: Rows, at: Any = None) -> Column:
    return Column("Row", rows.numbers, str, "number", at)


def users_column(name: str, rows: Rows, at: Any = None) -> Column:
    """Return a column as the user has it; a blank one where these rows lack it."""
    cells = rows.cells.get(name, np.broadcast_to(np.nan, len(rows)))
    is_text = isinstance(next((cell for cell in cells[:20] if cell is not None), ""), str)
    return Column(name, cells, as_text, "" if is_text else "number", at)


def who_columns(table: Table, rows: Rows, at: Any = None) -> list[Column]:
    """Return the columns that say which rows these are."""
    ids = [users_column(table.id_column, rows, at)] if table.id_column else []
    return [row_column(rows, at), *ids]


def leading_columns(table: Table, weights: Floats, rows: Rows, at: Any = None) -> list[Column]:
    """Return the columns of the neighbor rules, then those that weigh most."""
    heaviest = np.argsort(-weights.round(9), kind="stable")[:_LEADING_COLUMNS]
    leading = (*table.rules.values(), *(table.used[position] for position in heaviest))
    names = dict.fromkeys(column.name for column in leading)
    return [users_column(name, rows, at) for name in names if name != table.id_column]


def share_column(header: str, shares: Floats, decimals: int = 0, look: str = "") -> Column:
    return Column(header, shares, partial(percent, decimals=decimals), f"number {look}")


def distance_column(distances: Floats, header: str = "Distance") -> Column:
    return Column(header, distances, _distance, "number")


def _distance(distance: float) -> str:
    return f"{distance:,.3f}" if distance >= 0.01 else f"{distance:.2g}"


def blank_like(column: Column, length: int) -> Column:
    return Column(column.header, np.broadcast_to(np.nan, length), str, column.look)
