"""Values as the XML of cells, a column at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from numbers import Number
from typing import Any

import numpy as np
import orjson
from xlsxwriter.format import Format

from knn_excel.xlsx.markup import escape, excel_escape

LONGEST_TEXT = 32_767
ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
BLANK = "/>"

type Piece = str | Sequence[str]
"""Some XML that is the same in every row, or one for each."""


@dataclass(frozen=True)
class Cells:
    """A run of cells down one column. None, NaN and infinity are blank."""

    values: Any  # a list or an array; with `formulas`, their results
    format: Format | None = None
    marked: Mapping[int, Format] = field(default_factory=dict)  # other formats, by position
    # One per cell (None for a plain value), or one for all in which {row} is the margin's number.
    formulas: str | Sequence[str | None] | None = None
    links: Sequence[str | None] | None = None  # places in the workbook: 'My data'!A7


def plain(value: Any, date_1904: bool) -> str | float | bool | None:
    """Return what a cell stores for a value. A date that Excel cannot show becomes text."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.char}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return value if abs(value) < 10**15 else str(value)  # Excel keeps 15 digits
    if value != value:  # NaN, or pandas' missing time
        return None
    if isinstance(value, date | time | timedelta):
        return _serial(value, date_1904)
    if isinstance(value, Number) and not isinstance(value, complex):
        return number if math.isfinite(number := float(value)) else None  # type: ignore[arg-type]
    return str(value)


def _serial(value: date | time | timedelta, date_1904: bool) -> float | str:
    day = timedelta(days=1)
    if isinstance(value, timedelta):
        return value / day
    if isinstance(value, time):
        return (datetime.combine(date.min, value, None) - datetime.min) / day
    if value.year < (1904 if date_1904 else 1900):
        return str(value)
    days = value.toordinal() - (date(1904, 1, 1) if date_1904 else date(1899, 12, 30)).toordinal()
    if not date_1904 and days < 61:
        days -= 1  # Excel counts a 29 February 1900
    return days + float(_serial(value.time(), False)) if isinstance(value, datetime) else days


def date_format(value: Any) -> str:
    """Return a number format that shows a date or a time, or "" for another value."""
    if isinstance(value, datetime) and (value.hour or value.minute or value.second):
        return "yyyy-mm-dd hh:mm:ss" if value.second else "yyyy-mm-dd hh:mm"
    if isinstance(value, date):
        return "yyyy-mm-dd"
    return "hh:mm:ss" if isinstance(value, time) else "[h]:mm:ss" * isinstance(value, timedelta)


def value_xml(value: Any, date_1904: bool) -> str:
    """Return a cell from behind its address and style to its end."""
    value = plain(value, date_1904)
    if value is None or value == "":
        return BLANK
    if isinstance(value, str):
        space = ' xml:space="preserve"' if value != value.strip() or "\n" in value else ""
        return f' t="inlineStr"><is><t{space}>{_text(value)}</t></is></c>'
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v></c>'
    return f"><v>{value!r}</v></c>"


def formula_xml(formula: str, result: Any, date_1904: bool) -> str:
    result = plain(result, date_1904)
    if isinstance(result, bool):
        kind, stored = ' t="b"', f"{result:d}"
    elif result is None or isinstance(result, str):
        kind, stored = ' t="e"' if result in ERRORS else ' t="str"', _text(result or "")
    else:
        kind, stored = "", repr(result)
    return f"{kind}><f>{escape(excel_escape(formula.removeprefix('=')))}</f><v>{stored}</v></c>"


def _text(text: str) -> str:
    if len(text) > LONGEST_TEXT // 2:  # Excel counts an emoji as two
        text = text.encode("utf-16-le", "replace")[: 2 * LONGEST_TEXT].decode("utf-16-le", "ignore")
    return escape(excel_escape(text))


def as_list(values: Any) -> Sequence[Any]:
    if not isinstance(values, np.ndarray):
        return values
    timed = values.dtype.kind in "Mm"
    return (values.astype(f"{values.dtype.char}8[us]") if timed else values).tolist()


def values_xml(values: Sequence[Any], kinds: set[type], date_1904: bool) -> list[Piece]:
    """Return value_xml for a whole column, whose values are of the types in `kinds`."""
    if _all_plain_numbers(values, kinds):
        return ["><v>", _numerals(values), "</v></c>"]
    if kinds <= {float, type(None)}:
        return [[BLANK if text == "null" else f"><v>{text}</v></c>" for text in _numerals(values)]]
    if kinds <= {str, type(None)} and (texts := _plain_texts_xml(set(values))):
        return [list(map(texts.__getitem__, values))]
    # True equals 1, so booleans among numbers cannot be looked up.
    if kinds <= {str, bool, type(None)} or kinds <= {str, int, float, date, type(None)}:
        distinct = {value: value_xml(value, date_1904) for value in set(values)}
        return [list(map(distinct.__getitem__, values))]
    return [[value_xml(value, date_1904) for value in values]]


def _numerals(values: Sequence[float | None]) -> list[str]:
    """The digits that repr gives, ten times as fast. None, NaN and infinity give "null"."""
    return orjson.dumps(list(values)).decode()[1:-1].split(",")


def _plain_texts_xml(texts: set[str | None]) -> dict[str | None, str] | None:
    """Return the XML of each text, if one look at them all finds nothing to escape or keep."""
    filled = [text for text in texts if text]
    joined = "|".join(["", *filled, ""])
    if not joined.isprintable() or any(
        sign in joined for sign in ("&", "<", ">", "_x", "| ", " |")
    ):
        return None
    if max(map(len, filled), default=0) > LONGEST_TEXT // 2:
        return None
    xml: dict[str | None, str] = {None: BLANK, "": BLANK}
    return xml | {text: f' t="inlineStr"><is><t>{text}</t></is></c>' for text in filled}


def _all_plain_numbers(values: Sequence[Any], kinds: set[type]) -> bool:
    if kinds == {float}:
        return math.isfinite(sum(values))
    if not kinds <= {int, float}:
        return False
    return max(map(abs, values)) < 10**15 and math.isfinite(sum(values))


def interleave(pieces: Sequence[Piece], rows: int) -> str:
    """Return the pieces of the first row, then those of the second, and so on."""
    merged: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    flat = [piece if isinstance(piece, str) else "" for piece in merged] * rows
    for position, piece in enumerate(merged):
        if not isinstance(piece, str):
            flat[position :: len(merged)] = piece
    return "".join(flat)
