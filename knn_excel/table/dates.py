"""Dates, as cells hold them and as people type them. A date's value is Excel's serial number."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import numpy as np

from knn_excel.arrays import Bools, Floats
from knn_excel.table.numerals import Ambiguous, clock
from knn_excel.table.words import folded
from knn_excel.xlsx.strip import Cell, Strip

_DAY_ZERO = datetime(1899, 12, 30)
# A plain number among dates has lost its format if it falls in the years 1927 to 2118.
_SERIALS = (10_000, 80_000)
_MONTHS = {
    name: number
    for number, names in enumerate(
        (
            "january jan januar janvier janv enero ene",
            "february feb februar février févr febrero",
            "march mar märz mär mrz mars marzo",
            "april apr avril avr abril abr",
            "may mai mayo",
            "june jun juni juin junio",
            "july jul juli juillet juil julio",
            "august aug août agosto ago",
            "september sep sept septembre septiembre",
            "october oct oktober okt octobre octubre",
            "november nov novembre noviembre",
            "december dec dezember dez décembre déc diciembre dic",
        ),
        1,
    )
    for name in names.split()
}
MAY_BE_DATE = re.compile(r"\s*+(?:\d{1,4}+[^\d]{1,12}\d|[^\W\d]{3,9}+\W.*\d\d)")
_TIME_START = re.compile(r"[ t](?:오[전후] )?\d\d?:")
_TIME = r"(오[전후] )?(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?) ?(z|utc|[-+]\d\d:?\d\d)?"
_ALL_ISO = r"(?:(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}(?::[0-9]{2}){1,2})?\0)*+"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | ?\(\w{1,3}\)$"
_YEAR_FIRST = (
    r"(\d{4}) ?[-/.년年] ?(\d\d?)(?: ?[-/.월月] ?(\d\d?) ?[.일日]?| ?[월月]|(?<=[-/]\d\d))"
)
_YEAR_LAST = r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)"
_DAY_NAME = r"(\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?:of |de )?([^\W\d]+)\.?[-, /]*(?:de )?(\d{4}|\d\d)"
_NAME_DAY = r"([^\W\d]+)\.?[- /](?:(\d\d?)(?:st|nd|rd|th)?[-, /]+(\d\d)?(\d\d)|(\d{4}))"


def serial(day: date) -> float:
    if not isinstance(day, datetime):
        return float((day - _DAY_ZERO.date()).days)
    if day.tzinfo:
        day = day.astimezone(UTC).replace(tzinfo=None)
    return (day - _DAY_ZERO) / timedelta(1)


def readings(cell: Cell) -> tuple[float, float] | None:
    """Return a date's value with the day first and with the month first; NaN where neither fits."""
    if isinstance(cell, date):
        return (value := serial(cell)), value
    if not isinstance(cell, str) or len(cell) > 50 or not MAY_BE_DATE.match(cell):
        return None
    text, hours = folded(cell), 0.0
    # Time stamps all differ, but their days and times recur, so each is read apart.
    if found := _TIME_START.search(text):
        text, hours = text[: found.start()].removesuffix(","), _hours(text[found.start() + 1 :])
    day_first, month_first = _days(text)
    if math.isnan(hours) or (math.isnan(day_first) and math.isnan(month_first)):
        return None
    return day_first + hours, month_first + hours


@lru_cache(maxsize=24 * 3600)
def _hours(text: str) -> float:
    if not (found := re.fullmatch(_TIME, re.sub(_WEEKDAY, "", text))):
        return math.nan
    hours = clock(found[2] + {"오전 ": "am", "오후 ": "pm"}.get(found[1], ""))
    return math.nan if hours is None else hours - _offset(found[3])


@lru_cache(maxsize=8192)
def _days(text: str) -> tuple[float, float]:
    text, value = re.sub(_WEEKDAY, "", text), math.nan
    if found := re.fullmatch(_YEAR_LAST, text):
        first, _, second, year = found.groups()
        return _day(year, second, first), _day(year, first, second)
    if found := re.fullmatch(_YEAR_FIRST, text):
        value = _day(found[1], found[2], found[3] or 1)
    elif found := re.fullmatch(_DAY_NAME, text):
        value = _day(found[3], _MONTHS.get(found[2], 0), found[1])
    elif found := re.fullmatch(_NAME_DAY, text):
        year = found[5] or (found[3] or "") + found[4]
        value = _day(year, _MONTHS.get(found[1], 0), found[2] or 1)
    return value, value


def _day(year: str, month: str | int, day: str | int) -> float:
    # As in Excel, 29 is 2029 and 30 is 1930.
    century = 0 if len(year) > 2 else 2000 if int(year) < 30 else 1900
    try:
        found = date(century + int(year), int(month), int(day))
    except ValueError:
        return math.nan
    return serial(found) if 1600 < found.year < 2300 or found.year == 9999 else math.nan


def _offset(zone: str | None) -> float:
    if not zone or zone[0] not in "+-":
        return 0
    return int(zone[0] + "1") * (int(zone[1:3]) + int(zone[-2:]) / 60) / 24


def all_readings(cells: Sequence[Cell]) -> Floats:
    """Return the values with the day first, and those with the month first. NaN is no date."""
    texts = [cell for cell in cells if type(cell) is str]
    if len(texts) == len(cells) > 200 and re.fullmatch(_ALL_ISO, "\0".join([*texts, ""])):
        with suppress(ValueError):
            days = (np.array(texts, "M8[s]") - np.datetime64(_DAY_ZERO, "s")) / np.timedelta64(
                1, "D"
            )
            return np.array([days, days])
    return np.array([readings(cell) or (np.nan,) * 2 for cell in cells]).reshape(-1, 2).T


def shown_orders(both: Floats) -> set[str]:
    """Return the orders, dmy and mdy, that some dates show beyond doubt."""
    day_first, month_first = ~np.isnan(both)
    only = {"dmy": day_first & ~month_first, "mdy": month_first & ~day_first}
    return {order for order, where in only.items() if where.any()}


def in_doubt(both: Floats) -> Bools:
    return np.abs(both[0] - both[1]) > 0


def half_converted(cells: Sequence[Cell], both: Floats) -> bool:
    """Return whether Excel, set to the other order, took in the dates it could and left the rest.

    Then 3/4/2024 became a date with day and month exchanged, and 13/4/2024 stayed text.
    """
    days = [cell.day for cell in cells if isinstance(cell, date)]
    texts = np.array([isinstance(cell, str) for cell in cells], bool) & ~np.isnan(both).all(axis=0)
    only_one_way = bool(texts.sum() >= 3 and np.isnan(both[:, texts]).any(axis=0).all())
    return only_one_way and len(days) >= 5 and 1 < max(days) <= 12


def _exchanged(cell: Cell) -> Cell:
    if isinstance(cell, date) and cell.day <= 12:
        return cell.replace(month=cell.day, day=cell.month)
    return cell


@dataclass(frozen=True)
class DateReader:
    order: str = ""  # dmy or mdy; "" when nothing settles it
    exchanged: bool = False  # the date cells have their day and month the wrong way round

    def read(self, strip: Strip) -> Floats:
        plausible = (strip.numbers >= _SERIALS[0]) & (strip.numbers < _SERIALS[1])
        both = all_readings(list(map(_exchanged, strip.others)) if self.exchanged else strip.others)
        for at in np.flatnonzero(in_doubt(both)).tolist() if not self.order else ():
            # Nobody writes the month first with dots.
            if not re.match(r"\s*\d+\.", strip.others[at]):
                raise Ambiguous(
                    strip.others[at],
                    "may have the day first or the month first. Say which with --date-order dmy "
                    "or --date-order mdy.",
                )
        first, second = both[:: -1 if self.order == "mdy" else 1]
        values = strip.spread(np.where(np.isnan(first), second, first), np.nan)
        return np.where(plausible, strip.numbers, values)
