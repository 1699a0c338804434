"""The files that the user's names, folders and patterns stand for, and their outputs' names."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from knn_excel.api import files
from knn_excel.errors import KnnError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".csv", ".tsv")


def is_several(inputs: Sequence[str]) -> bool:
    paths = [os.path.expanduser(text) for text in inputs]  # noqa: PTH111
    return len(paths) != 1 or os.path.isdir(paths[0]) or _is_pattern(paths[0])  # noqa: PTH112


def _is_pattern(text: str) -> bool:
    # "Sales [final].xlsx" is a name, if there is such a file.
    return not os.path.lexists(text) and any(sign in text for sign in "*?[")


def expand(inputs: Sequence[str], apart: Iterable[Path | None] = ()) -> list[Path]:
    """Return each file once, in order. One that is missing stays, to be reported in its turn.

    Lock files, our own outputs and the files in `apart` are skipped even where they are named,
    because a shell may have expanded a pattern already.
    """
    found: dict[str, Path] = {}
    for text in inputs:
        for path in _matches(os.path.expanduser(text)):  # noqa: PTH111
            found.setdefault(os.path.normcase(os.path.realpath(path)), path)
    others = list(apart)
    wanted = [
        path
        for path in found.values()
        if not path.name.startswith(("~$", ".~lock.", "._")) and not files.is_among(path, others)
    ]
    fresh = [path for path in wanted if not files.is_our_output(path)]
    named_one_by_one = not any(is_several([text]) for text in inputs)
    chosen = fresh or (wanted if named_one_by_one else [])
    if not any(map(os.path.lexists, chosen)):
        places = ", ".join(f'"{text}"' for text in inputs[:5])
        hint = " Earlier results are skipped; name one by itself to run it again." * bool(
            len(wanted) > len(fresh)
        )
        raise KnnError(f"No workbook or CSV file was found in {places}.{hint}")
    return chosen


def _matches(text: str) -> list[Path]:
    if os.path.isdir(text):  # noqa: PTH112
        pattern = os.path.join(glob.escape(text), "*")  # noqa: PTH118
    elif _is_pattern(text):
        pattern = text
    else:
        return [Path(text)]
    # Brackets in a folder's name are more likely meant as they stand.
    names = glob.glob(pattern, recursive=True) or glob.glob(  # noqa: PTH207
        pattern.replace("[", "[[]"), recursive=True
    )
    paths = [Path(name) for name in sorted(names, key=str.casefold)]
    ends_freely = pattern.endswith("*")
    tables = [p for p in paths if p.is_file() and (p.suffix.lower() in SUFFIXES or not ends_freely)]
    return tables if tables or pattern != text else [Path(text)]


def outputs_of(
    sources: Sequence[Path], folder: Path | None, *, overwrite: bool, report_only: bool
) -> list[Path | None]:
    """Return where each file is saved: `folder` or None for its default name, or a full path.

    Files that would get the same name are told apart by their folder or their kind.
    """
    ending = files.REPORT if report_only else files.OUTPUT
    alike = defaultdict(list)
    for source in sources:
        alike[_key((folder or source.parent) / files.default_name(source, "", ""))].append(source)
    taken = {f"{key}{ending}" for key, group in alike.items() if len(group) == 1}
    outputs = dict.fromkeys(sources, folder)
    for group in (group for group in alike.values() if len(group) > 1):
        for source in group:
            macros = source.suffix.lower() == ".xlsm" and not report_only
            name = _telling_name(source, group) + ending + (".xlsm" if macros else ".xlsx")
            outputs[source] = path = next(
                path
                for path in files.numbered((folder or source.parent) / name)
                if _key(path.with_suffix("")) not in taken
                and (not os.path.lexists(path) or (overwrite and not files.is_among(path, sources)))
            )
            taken.add(_key(path.with_suffix("")))
    return [outputs[source] for source in sources]


def _key(path: Path) -> str:
    return os.path.realpath(path).casefold()  # Windows and macOS ignore case


def _telling_name(source: Path, group: Sequence[Path]) -> str:
    words = [files.default_name(source, "", "")]
    if len({_key(other.parent) for other in group}) > 1:
        words.append(source.absolute().parent.name)
    if len({other.suffix.lower() for other in group}) > 1:
        words.append(source.suffix[1:].lower())
    return "-".join(filter(None, words))


def common_folder(paths: Sequence[Path]) -> Path:
    """Return the folder that holds all the files, or else the current one."""
    folders = {_key(path.parent): path.parent for path in paths if os.path.lexists(path)}
    return folders.popitem()[1] if len(folders) == 1 else Path()
