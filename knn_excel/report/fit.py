"""How much room a cell's content takes. Widths are in digits of the standard font, as in Excel."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_pixel_width

from knn_excel.report.wording import shown, terminal_width

DIGIT_PIXELS = 7
_SAMPLE = 100
_SPACE = 3 / DIGIT_PIXELS
_UNSEEN = re.compile(r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[\\\"_]|\*.")  # in a number format


@lru_cache(4096)
def text_width(text: str) -> float:
    # XlsxWriter knows no wide characters: each is about a digit more than it thinks.
    wide = 0 if text.isascii() else max(terminal_width(text) - len(text), 0)
    return xl_pixel_width(text) / DIGIT_PIXELS + wide


def line_count(text: str, width: float) -> int:
    """Return how many lines text takes when it wraps. Printers set it wider than screens do."""
    lines, width = 0, max(width * 0.96, 1)
    for paragraph in text.split("\n"):
        lines, used = lines + 1, 0.0
        for word in paragraph.split(" "):
            size = text_width(word)
            if used and used + size > width:
                lines, used = lines + 1, 0.0
            spilled = max(math.ceil(size / width) - 1, 0)
            lines, used = lines + spilled, used + size - spilled * width + _SPACE
    return lines


def header_width(text: str) -> float:
    """Return the width that holds a short header on one line, and a longer one on two."""
    words = text.split(" ")
    if text_width(text) <= 10:
        return text_width(text)
    halves = ((" ".join(words[:at]), " ".join(words[at:])) for at in range(min(len(words), 20)))
    return min(max(map(text_width, pair)) for pair in halves)


def sample(values: Any) -> list[Any]:
    """Return about a hundred filled cells from all over a list or an array."""
    step = max(len(values) // _SAMPLE, 1)
    if isinstance(values, np.ndarray):
        some = values[::step].tolist()
    else:
        # The second part finds the few cells of a column that is mostly blank.
        some = [*values[::step], *islice(filter(None, values), 10 * (step > 1))]
    return [cell for cell in some if cell is not None and cell == cell and cell != ""]


def cells_width(values: Any, number_format: str = "") -> float:
    """Return the width of the widest cell, judging a long column by a sample and its extremes."""
    cells = sample(values)
    texts = sorted({cell for cell in cells if isinstance(cell, str)}, key=len)[-4:]
    numbers = [cell for cell in cells if type(cell) in (int, float)]
    others = {type(cell): cell for cell in cells if type(cell) not in (str, int, float)}
    widest = [*texts, *others.values()]
    if numbers:
        widest += [*_extremes(values, numbers), *numbers[:6]]
    elif texts:
        widest.append(max(filter(str.__instancecheck__, values), key=len))
    return max((text_width(_displayed(cell, number_format)[:200]) for cell in widest), default=0.0)


def _extremes(values: Any, sampled: Sequence[float]) -> tuple[float, float]:
    """Text may be cut short, but a number that does not fit shows as ####."""
    if len(values) > _SAMPLE:
        try:
            numbers = np.asarray(values, float)
        except TypeError, ValueError:
            numbers = np.array([cell for cell in values if type(cell) in (int, float)], float)
        return float(np.nanmin(numbers)), float(np.nanmax(numbers))
    return min(sampled), max(sampled)


def _displayed(cell: Any, number_format: str) -> str:
    """Return text about as wide as the cell will look."""
    pattern = _UNSEEN.sub(r"\1", number_format.split(";")[0])
    if isinstance(cell, date | time | timedelta) or ("yy" in pattern and not isinstance(cell, str)):
        timed = isinstance(cell, datetime) and cell.time() != time() and not pattern
        named = 5 * (pattern.count("mmmm") + pattern.count("dddd"))
        return "0" * max(len(pattern) + named, 18 if timed else 10)
    if type(cell) not in (int, float):
        return shown(cell) + " " * isinstance(cell, bool)
    if "0" not in pattern and "#" not in pattern:
        return f"{cell:.10g}"
    decimals = len(re.sub(r"[^0#?]", "", pattern.partition(".")[2]))
    figure = f"{cell * (100 if '%' in pattern else 1):{',' * (',' in pattern)}.{decimals}f}"
    return figure.zfill(pattern.count("0")) + re.sub(r"[0#?,.]", "", pattern) + ")" * (cell < 0)
