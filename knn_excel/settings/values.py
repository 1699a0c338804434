"""Readers for a setting's value, as typed, as held in a cell or as passed from Python.

Each returns the clean value, or raises ValueError with the words that finish "k must be ...".
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

type Reader = Callable[[Any], Any]

_WEIGHT = re.compile(r"\s*([^=]+?)\s*=\s*(\d*[.,]?\d+)\s*(?:[,;]|$)")


def _number(value: Any) -> float:
    """Return NaN, which fails every comparison, for what is not a finite number."""
    text = str(value).strip().replace(",", ".")
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def text(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).strip()


def choice(*choices: str) -> Reader:
    def read(value: Any) -> str:
        if (word := text(value).casefold()) not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return word

    return read


def switch(value: Any) -> bool:
    word = text(value).casefold()
    if word not in ("yes", "true", "1", "no", "false", "0"):
        raise ValueError("yes or no")
    return word in ("yes", "true", "1")


def count(value: Any) -> int:
    # "1,000" is a thousand here, since a count has no decimals.
    number = _number(re.sub(r",(?=\d{3}\b)", "", str(value)))
    if not (number >= 1 and number.is_integer()):
        raise ValueError("a whole number, 1 or more")
    return int(number)


def neighbor_count(value: Any) -> int | str:
    if text(value).casefold() == "sqrt":
        return "sqrt"
    try:
        return count(value)
    except ValueError as error:
        raise ValueError(f"{error}, or sqrt") from None


def power(value: Any) -> float:
    if not 1 <= (number := _number(value)) <= 20:
        raise ValueError("a number from 1 to 20")
    return number


def share(value: Any) -> float:
    if not 0 < (number := _number(value)) < 1:
        raise ValueError("a share between 0 and 1, such as 0.2")
    return number


def validation(value: Any) -> str | int | float:
    """Return "loo", a number of folds as an int, or a held-out share as a float."""
    if text(value).casefold() == "loo":
        return "loo"
    number = _number(value)
    if number >= 2 and number.is_integer():
        return int(number)
    if 0 < number < 1:
        return number
    raise ValueError("loo, a number of folds (2 or more), or a share such as 0.3")


def names(value: Any) -> tuple[str, ...]:
    """Text stays whole: only the table can tell a comma in a header from one between two."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(text, value if several else [value]))


def weights(value: Any) -> tuple[tuple[str, float], ...]:
    if isinstance(value, Mapping):
        pairs, rest = list(value.items()), ""
    else:
        written = "; ".join(names(value))
        pairs, rest = _WEIGHT.findall(written), _WEIGHT.sub("", written)
    if rest.strip() or not all(_number(weight) >= 0 for _, weight in pairs):
        raise ValueError("columns with weights of 0 or more, such as Area=2, Age=0.5")
    return tuple((text(name), _number(weight)) for name, weight in pairs)


def written(value: Any) -> str:
    """Return a clean value as text that its reader takes back."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(
            f"{item[0]}={item[1]:.12f}".rstrip("0").rstrip(".") if isinstance(item, tuple) else item
            for item in value
        )
    return text(value)
