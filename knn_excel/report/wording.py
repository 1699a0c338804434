"""Cells, numbers and lists as they are written in a sentence."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Self
from unicodedata import combining, east_asian_width

import numpy as np

from knn_excel.errors import counted
from knn_excel.table.typed import Cell, Column

_DAY_ZERO = datetime(1899, 12, 30)
_CURRENCY = re.compile(r"(?<!\[)[$€£¥₩₹]")  # a "$" after "[" only opens a locale code
_LONGEST_NAME = 60


def shown(cell: Cell) -> str:
    """Return a cell as its owner would type it."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)


def one_line(cell: Cell, longest: int = _LONGEST_NAME) -> str:
    """Return a cell cut to length, without line breaks or codes that a terminal would obey."""
    text = shown(cell)
    if not text.isprintable():
        text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def terminal_width(text: str) -> int:
    """Korean, Chinese and Japanese characters take two places."""
    return sum(2 if east_asian_width(char) in "WF" else not combining(char) for char in text)


def quoted(cell: Cell) -> str:
    return f'"{one_line(cell)}"'


def listed(words: Sequence[str], most: int = 5) -> str:
    """Return "A, B and C", or "A, B and 7 more"."""
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def percent(share: float, decimals: int = 0) -> str:
    """Return a share as a percentage, never rounded up to all or down to none."""
    step = 10.0**-decimals
    value = min(max(share * 100, step), 100 - step) if 1e-9 < share < 1 - 1e-9 else share * 100
    return f"{value:.{decimals}f}%"


def as_date(days: float) -> datetime:
    return _DAY_ZERO + timedelta(seconds=round(days * 86400))


@dataclass(frozen=True)
class Amounts:
    """How averages and errors of one column are shown: in its own unit, to a useful precision."""

    column: Column
    decimals: int

    @classmethod
    def of(cls, column: Column) -> Self:
        spread = float(np.nanmax(column.values) - np.nanmin(column.values))
        spread = spread or abs(float(np.nanmax(column.values))) or 1.0
        return cls(column, min(max(2 - math.floor(math.log10(spread)), 0), 12))

    @property
    def number_format(self) -> str:
        """The column's own, unless it would round an average such as 3.6 stars to 4."""
        if self.column.kind == "date":
            return self.column.number_format or "yyyy-mm-dd"
        return self.difference_format

    @property
    def difference_format(self) -> str:
        own = self.column.number_format
        fine_enough = not self.decimals or "." in own or "%" in own
        if self.column.kind != "date" and "0" in own and fine_enough:
            return own
        return "#,##0" + ("." + "0" * self.decimals if self.decimals else "")

    @property
    def whole_format(self) -> str:
        """For the column's own values, where they are whole numbers."""
        return "" if self.column.kind == "date" else "#,##0"

    def text(self, value: float) -> str:
        if self.column.kind == "date":
            return shown(as_date(round(value, self.decimals and 6)))
        own = self.column.number_format
        if "%" in own:
            return f"{value:,.{max(self.decimals - 2, 0)}%}"
        sign, digits = "-" if value < 0 else "", f"{abs(value):,.{self.decimals}f}"
        if not (symbol := _CURRENCY.search(own)):
            return sign + digits
        leads = "0" in own[symbol.end() :].split(";")[0].split("]")[-1]
        return f"{sign}{symbol[0]}{digits}" if leads else f"{sign}{digits} {symbol[0]}"

    def difference(self, value: float) -> str:
        return counted(round(value), "day") if self.column.kind == "date" else self.text(value)
