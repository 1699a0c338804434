"""Numbers as people type them: $1,200, 12%, (45), 1.234,5, 64 GB."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from itertools import compress
from typing import NamedTuple

import numpy as np

from knn_excel.arrays import Bools, Floats, Ints
from knn_excel.table.words import tidy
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
_ONES = str.maketrans("23456789", "11111111")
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
class Numerals:
    """Many cells read at once. Cells that differ only in their digits have one form."""

    forms: list[Numeral | None]
    form: Ints  # each cell's
    with_point: Floats
    with_comma: Floats

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> Numerals:
        texts = [cell for cell in cells if type(cell) is str]
        joined = "\0".join(texts)
        if len(cells) < 200 or not len(cells) == len(texts) == joined.count("\0") + 1:
            forms = list(map(numeral, cells))
            return cls(forms, np.arange(len(cells)), *_both_values(forms))
        shapes = re.sub(r"0(?<=[\d.,]0)", "1", joined.translate(_ONES)).split("\0")
        positions = {shape: at for at, shape in enumerate(dict.fromkeys(shapes))}
        form = np.fromiter(map(positions.__getitem__, shapes), np.intp, len(shapes))
        forms = list(map(numeral, positions))
        values, simple = [], np.ones(len(forms), bool)
        for mark, models in zip(".,", _both_values(forms), strict=True):
            # A form is simple if its digits and its mark alone give its size.
            bare = list(map(_size, _bare(list(positions), mark)))
            simple &= np.isnan(models) | ((np.abs(models) == bare) & (models != 0))
            wanted = (simple & ~np.isnan(models))[form]
            sizes = np.full(len(cells), np.nan)
            sizes[wanted] = list(map(float, _bare(list(compress(texts, wanted.tolist())), mark)))
            values.append(np.copysign(sizes, models[form]))
        rest = np.flatnonzero(~simple[form]).tolist()
        values[0][rest], values[1][rest] = _both_values([numeral(cells[at]) for at in rest])
        return cls(forms, form, *values)

    def where(self, test: Callable[[Numeral], object]) -> Bools:
        return np.array([bool(form and test(form)) for form in self.forms], bool)[self.form]

    @property
    def marks(self) -> set[str]:
        return {form.mark for form in self.forms if form} - {""}


def _both_values(forms: Sequence[Numeral | None]) -> Floats:
    return np.array([form[:2] if form else (np.nan,) * 2 for form in forms]).reshape(-1, 2).T


def _bare(texts: list[str], mark: str) -> list[str]:
    """Return the texts with nothing but their digits, and a point for their mark."""
    dropped = bytes(set(range(256)) - set(f"\0{mark}0123456789".encode()))
    kept = "\0".join(texts).encode(errors="replace").translate(None, dropped)
    return kept.decode().replace(mark, ".").split("\0") if texts else []


def _size(digits: str) -> float:
    return float(digits) if digits.count(".") < 2 and digits.strip(".") else math.nan


@dataclass(frozen=True)
class NumberReader:
    mark: str = "."  # "?" when nothing settles it
    unit: str = ""
    multiplies: bool = True  # 12k is 12,000, unless every cell has the same letter
    whole_percent: bool = False  # 12% is 12, like the plain numbers beside it
    note: str = ""

    def read(self, strip: Strip) -> Floats:
        if strip.codes is None:
            return strip.numbers
        found = Numerals.of(strip.others)
        fits = found.where(self.accepts)
        if self.mark == "?" and (doubt := fits & found.where(lambda form: form.mark == "?")).any():
            at = int(doubt.argmax())
            raise Ambiguous(
                strip.others[at],
                f"may be {found.with_point[at]:g} or {found.with_comma[at]:g}. Name the decimal "
                "mark with --decimal point or --decimal comma.",
            )
        first, second = (found.with_point, found.with_comma)[:: -1 if self.mark == "," else 1]
        values = np.where(fits, np.where(np.isnan(first), second, first), np.nan)
        if self.multiplies:
            factors = [_MULTIPLES.get(form.multiple, 1) if form else 1 for form in found.forms]
            values *= np.array(factors)[found.form]
        if not self.whole_percent:
            # Rounded so that 14.1% is the very same number as 0.141.
            percent = found.where(lambda form: form.unit == "%")
            values[percent] = np.round(values[percent] / 100, 12)
        return np.where(strip.codes < 0, strip.numbers, strip.spread(values, np.nan))

    def accepts(self, form: Numeral) -> bool:
        return not self.unit or form.unit in ("", self.unit)

    @property
    def number_format(self) -> str:
        if self.unit == "%":
            return '0.0"%"' if self.whole_percent else "0.0%"
        if self.unit in ("$", "£", "€", "₩", "¥"):
            return f'"{self.unit}"#,##0' + ".00" * (self.unit in "$£€")
        return "[h]:mm:ss" if self.unit == ":" else ""


def number_reader(strip: Strip, found: Numerals, given: str, elsewhere: str) -> NumberReader:
    """Settle how a column's text numbers are read. `elsewhere` is the other columns' mark."""
    units = Counter[str]()
    per_form = np.bincount(found.form, strip.counts(), len(found.forms))
    for form, count in zip(found.forms, per_form, strict=True):
        if form and form.unit:
            units[form.unit] += int(count)
    unit = min(units, key=lambda name: (-units[name], name), default="")
    sizes = np.abs(np.fmin(found.with_point, found.with_comma))
    bare = sizes[found.where(lambda form: not form.unit and form.mark != "?")]
    plain = np.append(np.abs(strip.numbers), bare)
    # Beside 120%, a plain 1.1 is 110%; beside 4%, a plain 3 is 3%.
    bound = max(1, _middle(sizes) / 10) if unit == "%" else 1
    whole_percent = np.count_nonzero(plain > bound) > np.count_nonzero(plain <= bound)
    mark, note = (given, "") if given else _settled_mark(found, unit, plain, elsewhere)
    multiples = {form.multiple for form in found.forms if form}
    all_alike = len(multiples) == 1 and "" not in multiples and np.isnan(strip.numbers).all()
    return NumberReader(mark, unit, not all_alike, bool(whole_percent), note)


def _middle(values: Floats) -> float:
    """Return the middle one of the values above 0, or 0."""
    values = np.sort(values[values > 0])
    return float(values[len(values) // 2]) if len(values) else 0


def _settled_mark(found: Numerals, unit: str, plain: Floats, elsewhere: str) -> tuple[str, str]:
    if proven := found.marks - {"?"}:
        return (proven.pop() if len(proven) == 1 else "?"), ""
    if unit in _POINT_MONEY:
        return ".", ""
    if elsewhere in (".", ",") or not found.marks:
        return elsewhere or ".", ""
    doubtful = found.where(lambda form: form.mark == "?")
    point, comma = (_middle(np.abs(v[doubtful])) for v in (found.with_point, found.with_comma))
    if size := _middle(plain) or _middle(np.abs(found.with_point[~doubtful])):
        mark = "." if abs(math.log(point / size)) <= abs(math.log(comma / size)) else ","
    elif elsewhere == "?":
        return "?", ""
    else:
        mark = "."
    word, other = ("point", "comma") if mark == "." else ("comma", "point")
    return mark, f"its numbers were read with a decimal {word}. --decimal {other} changes that."
