"""The command that repeats a run, ready to paste."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from knn_excel.settings import SETTINGS, Settings, values
from knn_excel.table.typed import Table

_BARE = re.compile(r"[\w./][\w./-]*|--[a-z-]+")
# What each shell still acts on between double quotes. PowerShell takes curly quotes for straight.
_LIVE_ON_MACOS = re.compile(r'[$`"!\\]')
_LIVE_ON_WINDOWS = re.compile(r'[$`"“”„]|%.*%|\\$')


def commands(verb: str, table: Table, settings: Settings) -> dict[str, str]:
    """Return the command by where to paste it: one line for all systems, if one will do."""
    given = {
        name: value for name, value in settings.given().items() if verb in SETTINGS[name].verbs
    }
    if table.target:
        given = {"target": table.target.name} | given
    source, other = table.known.file, table.new.file
    if source is None:
        keywords = "".join(f", {name}={_in_python(value)!r}" for name, value in given.items())
        return {"In Python": f"knn_excel.{verb}(table{keywords})"}
    if other and other != source:
        given["new"] = _seen_from(source.parent, other)
    words = ["knn-excel", verb, "./" * source.name.startswith("-") + source.name]
    for name, value in given.items():
        words += _flag(SETTINGS[name].label, value)
    windows = " ".join(map(_for_windows, words))
    macos = " ".join(map(_for_macos, words))
    if windows == macos and not any(map(_LIVE_ON_WINDOWS.search, words)):
        return {"Windows or macOS": windows}
    shell = "Windows PowerShell" if any(map(_LIVE_ON_WINDOWS.search, words)) else "Windows"
    return {shell: windows, "macOS": macos}


def _in_python(value: Any) -> Any:
    return values.written(value) if isinstance(value, tuple) else value


def _seen_from(folder: Path, file: Path) -> str:
    with suppress(ValueError):  # on another drive
        file = Path(os.path.relpath(file, folder))
    return file.as_posix()


def _flag(label: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{label}" if value else f"--no-{label}"]
    return [f"--{label}", values.written(value)]


def _for_macos(word: str) -> str:
    if _LIVE_ON_MACOS.search(word):
        return shlex.quote(word)
    return word if _BARE.fullmatch(word) else f'"{word}"'


def _for_windows(word: str) -> str:
    if _LIVE_ON_WINDOWS.search(word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return word if _BARE.fullmatch(word) else f'"{word}"'
