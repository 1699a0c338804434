"""The one exception that users see, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class KnnError(Exception):
    """A problem in the input or the settings. The message gives its place and a way out."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that suggests the nearest name, or ""."""
    names = {name.casefold(): name for name in known}
    close = get_close_matches(typed.strip().casefold(), names, n=1)
    return f' Did you mean "{names[close[0]]}"?' if close else ""


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
