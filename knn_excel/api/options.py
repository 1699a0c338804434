"""The settings of a worksheet function: its own argument, and text or a range of options."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from knn_excel.api.grids import Cells, Grid
from knn_excel.errors import KnnError
from knn_excel.settings import SETTINGS, Setting, Settings, setting_named, values

# These are about files and sheets; a function has ranges instead.
_NOT_IN_CELLS = ("target", "data", "new", "visible_only", "encoding", "top", "compare")
_PLAIN = (str, float, int, type(None))
_HEADERS = ("setting", "settings", "option", "options", "name")
_COMMA_BEFORE_NAME = re.compile(r",(?=[^,=]+=)")
_FLAG = re.compile(r'(?<![\w"-])--([a-z][a-z-]*)(?: ("[^"]*"|\d+|[A-Z]+\b|[a-z]+))?')


def is_option(setting: Setting, verb: str = "predict") -> bool:
    about_files = setting.name in _NOT_IN_CELLS or setting.topic == "Output"
    return verb in setting.verbs and not about_files


def read_options(options: Any, verb: str = "predict", **arguments: Any) -> Settings:
    """Return the settings. `arguments` are those that the function takes directly, such as k."""
    plain = all(isinstance(value, _PLAIN) for value in (options, *arguments.values()))
    return (_read_once if plain else _read)(options, verb, **arguments)


def _read(options: Any, verb: str, **arguments: Any) -> Settings:
    pairs = [(name, _one_cell(name, value)) for name, value in arguments.items()]
    if options is not None:
        pairs += _pairs(Grid.of(options).cells())
    found: dict[str, Any] = {}
    for name, written in pairs:
        setting = setting_named(name, verb)
        if not is_option(setting, verb):
            raise KnnError(f"{setting.label} has no use in a formula. Take it out of options.")
        value = setting.parse(written)
        if value is not None and found.setdefault(setting.name, value) != value:
            raise KnnError(f"{setting.label} is given twice, with different values. Keep one.")
    settings = Settings(**found)
    if verb in SETTINGS["tune"].verbs and settings.tune is None:
        # A formula must keep up with typing, so it chooses only k unless asked for more.
        return replace(settings, tune="k" if settings.k is None else "none")
    return settings


_read_once = lru_cache(64, typed=True)(_read)


def spelled_as_options(message: str) -> str:
    """Return a message with task=regress wherever it suggests --task regress."""

    def option(flag: re.Match[str]) -> str:
        label, word = flag.groups("")
        if (setting := SETTINGS.get(label.replace("-", "_"))) is None:
            return flag[0]
        if word and (not word.islower() or word[0] == '"' or word in setting.choices):
            return f"""{label}={word.strip('"')}"""
        return f"the option {label} {word}".rstrip()

    return _FLAG.sub(option, message)


def _one_cell(name: str, value: Any) -> Any:
    rows = Grid.of(value).cells()
    if len(rows) > 1 or len(rows[0]) > 1:
        raise KnnError(f"{name} must be one value, not a range of cells.")
    return rows[0][0]


def _pairs(rows: Cells) -> Iterator[tuple[str, Any]]:
    for row in rows:
        texts = [values.text(cell) for cell in row if cell is not None and cell != ""]
        if len(row) == 1 or not texts or "=" in texts[0]:
            for text in texts:
                yield from _written_pairs(text)
        elif len(row) > 2 or row[0] in (None, ""):
            raise KnnError("A range of options needs two columns: names, and their values.")
        elif texts[0].casefold() not in _HEADERS:
            yield texts[0], row[1]


def _written_pairs(text: str) -> Iterator[tuple[str, Any]]:
    for part in filter(str.strip, re.split(r"[;\n]", text)):
        name, equals, value = part.partition("=")
        # A comma parts options too, except in weights, whose value has equals signs of its own.
        if name.strip().casefold() != "weights":
            value, *rest = _COMMA_BEFORE_NAME.split(value, maxsplit=1)
            yield from _written_pairs("".join(rest))
        if not equals and setting_named(name).placeholder:
            raise KnnError(f"{name.strip()} needs a value, as in k=5; metric=manhattan.")
        yield name, value if equals else "yes"
