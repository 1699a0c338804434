"""Numbers as people type them: $1,200, 12%, (45), 1.234,5, 64 GB."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import time, timedelta
from typing import NamedTuple

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.table.words import tidy
from knn_excel.xlsx.delimited import plain_numbers
from knn_excel.xlsx.strip import Cell, Strip

_MONEY = (
    r"(?:US|R|A|C|HK|NT|S)?\$|[€£¥₩₹₽₺₪฿₫₱₦\\]|"
    r"USD|EUR|GBP|JPY|KRW|CHF|CNY|INR|CAD|AUD|Rs\.?|Rp\.?|kr\.?"
)
_SHAPE = (
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<money>{_MONEY})? ?(?P<inner>[-(])?"
    r"(?P<digits>\d(?:[\d.,]|[ '’](?=\d{3}))*+|[.,]\d+)(?P<power>[eE][-+]?\d{1,2})?"
    r" ?(?P<unit>%|[$€£¥₩₹₽₺₪฿₫]|°?[^\W\d_]{1,8}\.?(?: ?/? ?[^\W\d_]{1,4})?[23]?|°)?"
    r"(?P<close>\)|-)?(?: ?(?P<after>[$€£%]))?"
)
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.I)
# Quick to test, and true of all that `numeral` accepts.
MAY_BE_NUMBER = re.compile(rf"[^\w]*+(?:{_MONEY})?[^\w]*+\d")
_DASHES = str.maketrans("−–—‐", "----")
_SAME_UNIT = {"원": "₩", "\\": "₩", "krw": "₩", "usd": "$", "us$": "$", "eur": "€", "gbp": "£"}
_POINT_MONEY = ("$", "£", "₩", "¥")
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "bn": 1e9, "천": 1e3, "만": 1e4, "억": 1e8, "万": 1e4}


class Ambiguous(Exception):
    """A cell has two readings. The message finishes the sentence 'C4 holds "1.234", which ...'."""

    def __init__(self, cell: Cell, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


class Numeral(NamedTuple):
    with_point: float  # its value if the decimal mark is a point; NaN if it cannot be
    with_comma: float
    unit: str = ""
    multiple: str = ""  # the k of 12k

    @property
    def mark(self) -> str:
        """The decimal mark that it shows; "?" if the mark changes its value; else ""."""
        if self.with_point == self.with_comma:
            return ""
        return "," if math.isnan(self.with_point) else "." if math.isnan(self.with_comma) else "?"


def numeral(cell: Cell) -> Numeral | None:
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second)
    if isinstance(cell, timedelta):
        return Numeral(cell / timedelta(1), cell / timedelta(1), ":")
    if type(cell) is int:
        return Numeral(float(cell), float(cell))
    if not isinstance(cell, str) or len(cell) > 60 or not MAY_BE_NUMBER.match(cell):
        return None
    text = tidy(cell).translate(_DASHES).removeprefix("'")
    if (days := clock(text)) is not None:
        return Numeral(days, days, ":")
    found = re.fullmatch(_SHAPE, text)
    if not found or bool(found["open"] or found["inner"] == "(") != (found["close"] == ")"):
        return None
    sign = -1 if found["sign"] == "-" or found["inner"] or found["close"] else 1
    point, comma = (sign * _value(found["digits"], m, found["power"] or "") for m in ".,")
    if math.isnan(point) and math.isnan(comma):
        return None
    unit, multiple = found["unit"] or found["after"] or "", ""
    if unit.removesuffix("원").strip() in _MULTIPLES:
        multiple, unit = unit.removesuffix("원").strip(), "원" * unit.endswith("원")
    unit = ((found["money"] or "") + unit).casefold().replace(" ", "").rstrip(".")
    unit = _SAME_UNIT.get(unit, unit)
    return Numeral(point, comma, unit.removesuffix("s") if len(unit) > 2 else unit, multiple)


def clock(text: str) -> float | None:
    """Return "18:00" or "6:00 pm" as a share of a day."""
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hours = int(found[1]) % 12 + 12 * (found[4].lower() == "pm") if found[4] else int(found[1])
    return timedelta(hours=hours, minutes=int(found[2]), seconds=float(found[3] or 0)) / timedelta(
        1
    )


def _value(digits: str, mark: str, power: str) -> float:
    whole, _, decimals = digits.partition(mark)
    # Indian grouping has twos before the last three: 12,34,567.
    grouped = r"\d*|[1-9]\d{0,2}(?:([., '’])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}"
    if not re.fullmatch(grouped, whole) or (decimals and not decimals.isdecimal()):
        return math.nan
    return float(f"{re.sub(r'[^0-9]', '', whole) or 0}.{decimals}{power}")


@dataclass(frozen=True)
class NumberReader:
    mark: str = "."  # "?" when nothing settles it
    unit: str = ""
    multiplies: bool = True  # 12k is 12,000, unless every cell has the same letter
    typical: float = 0  # the size of the plain numbers, which tells whether 12% is 12 or 0.12
    note: str = ""

    def read(self, strip: Strip) -> Floats:
        if strip.codes is None:
            return strip.numbers
        values = [self._one(cell) for cell in strip.others]
        return np.where(strip.codes < 0, strip.numbers, strip.spread(values, np.nan))

    def _one(self, cell: Cell) -> float:
        found = numeral(cell)
        if found is None or (self.unit and found.unit not in ("", self.unit)):
            return math.nan
        mark = self.mark if found.mark == "?" else found.mark
        if mark == "?":
            raise Ambiguous(
                cell,
                f"may be {found.with_point:g} or {found.with_comma:g}. Name the decimal mark "
                "with --decimal point or --decimal comma.",
            )
        value = found.with_comma if mark == "," else found.with_point
        if found.unit == "%" and self.typical <= 1:
            return float(f"{value:.15g}e-2") if 1e-4 < abs(value) < 1e15 else value / 100
        return value * _MULTIPLES.get(found.multiple, 1) if self.multiplies else value

    @property
    def number_format(self) -> str:
        if self.unit == "%":
            return "0.0%" if self.typical <= 1 else '0.0"%"'
        if self.unit in ("$", "£", "€", "₩", "¥"):
            return f'"{self.unit}"#,##0' + ".00" * (self.unit in "$£€")
        return "[h]:mm:ss" if self.unit == ":" else ""


def with_plain_numbers(strip: Strip) -> Strip:
    """Return a strip with its plainest text numbers as numbers. A shortcut for large columns."""
    texts = strip.others
    if len(texts) < 200 or set(map(type, texts)) != {str}:
        return strip
    if not any(map(MAY_BE_NUMBER.match, texts[:20])):
        return strip
    numbers, _ = plain_numbers(texts)
    if np.isnan(numbers).mean() > 0.5:
        return strip
    found = strip.spread(numbers, np.nan)
    codes = np.where(np.isnan(found), strip.codes, -1)  # type: ignore[arg-type]
    return Strip(np.fmax(strip.numbers, found), codes, texts).take(slice(None))


def shown_mark(strip: Strip) -> set[str]:
    """Return the decimal marks that a column's text numbers show beyond doubt."""
    found = map(numeral, filter(MAY_BE_NUMBER.match, (c for c in strip.others if type(c) is str)))
    return {item.mark for item in found if item} & {".", ","}


def number_reader(strip: Strip, given: str, elsewhere: str) -> NumberReader:
    """Settle how a column's text numbers are read. `elsewhere` is the other columns' mark."""
    found = list(zip(map(numeral, strip.others), strip.counts().tolist(), strict=True))
    numerals = [item for item, _ in found if item]
    units = Counter[str]()
    for item, count in found:
        if item and item.unit:
            units[item.unit] += count
    unit = min(units, key=lambda name: (-units[name], name), default="")
    bare = [item.with_point for item in numerals if not item.unit and item.mark in ("", ".")]
    plain = np.abs(np.append(strip.numbers[~np.isnan(strip.numbers)], bare))
    typical = float(np.median(plain)) if len(plain) else 0
    mark, note = given, ""
    if not mark:
        mark, note = _settled_mark(numerals, unit, typical, elsewhere)
    if unit == "%" and typical:
        # Beside 120%, a plain 1.1 is 110%; beside 4%, a plain 3 is 3%.
        percent = np.median([abs(np.fmin(*item[:2])) for item in numerals if item.unit == "%"])
        typical = 100 if typical > max(1, percent / 10) else 0
    multiples = {item.multiple for item in numerals} | set([""] * len(plain[:1]))
    return NumberReader(mark, unit, len(multiples) != 1 or "" in multiples, typical, note)


def _settled_mark(
    numerals: list[Numeral], unit: str, typical: float, elsewhere: str
) -> tuple[str, str]:
    marks = {item.mark for item in numerals} - {""}
    if proven := marks - {"?"}:
        return (proven.pop() if len(proven) == 1 else "?"), ""
    if unit in _POINT_MONEY:
        return ".", ""
    if elsewhere in (".", ",") or not marks:
        return elsewhere or ".", ""
    doubtful = [item for item in numerals if item.mark == "?"]
    point, comma = np.median(np.abs([item[:2] for item in doubtful]), axis=0)
    whole = [abs(item.with_point) for item in numerals if not item.mark and item.with_point]
    if size := typical or (float(np.median(whole)) if whole else 0):
        mark = "." if abs(math.log(point / size)) <= abs(math.log(comma / size)) else ","
    elif elsewhere == "?":
        return "?", ""
    else:
        mark = "."
    word, other = ("point", "comma") if mark == "." else ("comma", "point")
    return mark, f"its numbers were read with a decimal {word}. --decimal {other} changes that."
