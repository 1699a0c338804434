"""Installs, checks and removes the add-in for the current Windows user."""

import csv
import locale
import os
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from knn_excel.addin import build
from knn_excel.addin.functions import MODULE
from knn_excel.api.files import write_file
from knn_excel.errors import KnnError

_INSTALL = "Close Excel, and run: knn-excel addin install"
_REINSTALL = "Install knn_excel again, then run: knn-excel addin install"
_TRIAL_SECONDS = 60  # as long as xlwings waits
# os._exit, because on an ordinary exit xlwings ends every Excel process that has no window.
_TRIAL = f"""
try:
    {build.PRELUDE}, xlwings.com_server, {MODULE}
except BaseException as error:
    print(ascii(error), flush=True)
    os._exit(1)
os._exit(0)
"""


@dataclass(frozen=True)
class Finding:
    fact: str
    remedy: str = ""  # none when all is well


def install() -> Path:
    addin, config = _places()
    dll_folder = _dll_folder()
    if dll_folder is None:
        raise KnnError(f"The library {build.dll_names()[1]} of xlwings is missing. {_REINSTALL}")
    entries = {build.INTERPRETER: sys.executable, build.DLL_FOLDER: dll_folder}
    try:
        text = "".join(f'"{key}","{value}"\r\n' for key, value in entries.items())
        content = text.encode(locale.getencoding())  # VBA and xlwings use the system's code page
    except UnicodeEncodeError:
        raise KnnError(
            f"Excel cannot start {sys.executable}, because Windows' code page lacks some of its "
            r"letters. Install knn_excel in a folder such as C:\knn, and try again."
        ) from None
    _put(addin, build.addin_bytes())
    _put(config, content)
    if (finding := _check_addin(addin)).remedy:
        raise KnnError(f"{finding.fact} {finding.remedy}")
    return addin


def remove() -> list[Path]:
    """Return the files that were there."""
    present = [path for path in _places() if path.exists()]
    for path in present:
        try:
            path.unlink()
        except OSError as error:
            raise KnnError(
                f"Cannot remove {path}: {error.strerror}. Close Excel, and try again."
            ) from None
    return present


def check() -> list[Finding]:
    addin, config = _places()
    entries = _read_config(config)
    if not {build.INTERPRETER, build.DLL_FOLDER} <= entries.keys():
        return [_check_addin(addin), Finding(f"{config} names no Python.", _INSTALL)]
    return [
        _check_addin(addin),
        _check_library(Path(entries[build.DLL_FOLDER])),
        _check_python(Path(entries[build.INTERPRETER])),
    ]


def _places() -> tuple[Path, Path]:
    """Return where the add-in and its configuration belong."""
    if sys.platform != "win32":
        raise KnnError(
            "The add-in needs Excel for Windows: xlwings' worksheet functions are Windows-only.\n"
            "On a Mac or on the web, use =KNN.PREDICT(), a LAMBDA that needs no Python:\n"
            "  knn-excel template lambda"
        )
    profile = Path(os.environ.get("USERPROFILE") or Path.home())
    roaming = Path(os.environ.get("APPDATA") or profile / "AppData" / "Roaming")
    # Excel loads and trusts what is in XLSTART.
    addin = roaming / "Microsoft" / "Excel" / "XLSTART" / "knn_excel.xlam"
    return addin, profile.joinpath(*build.CONFIG.parts)


def _put(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, content, overwrite=True)
    except OSError, KnnError:  # their advice to save elsewhere is no use here
        raise KnnError(
            f"{path} cannot be written. Close Excel, see that the folder is writable and the disk "
            "is not full, and try again."
        ) from None


def _dll_folder() -> Path | None:
    """Installers put the library in the environment's root, or in the user's own under --user."""
    name = build.dll_names()[1]
    listed = [file.locate() for file in metadata.files("xlwings") or () if file.name == name]
    places = (Path(path).resolve() for path in (*listed, Path(sys.prefix, name)))
    return next((path.parent for path in places if path.is_file()), None)


def _read_config(config: Path) -> dict[str, str]:
    try:
        lines = config.read_text(locale.getencoding(), errors="replace").splitlines()
    except OSError:
        return {}
    return {row[0]: row[1] for row in csv.reader(lines) if len(row) == 2}


def _check_addin(addin: Path) -> Finding:
    if not addin.is_file():
        return Finding(f"There is no add-in at {addin}.", _INSTALL)
    if "PythonSoftwareFoundation." in str(addin.resolve()):
        return Finding(
            "Python from the Microsoft Store keeps the add-in in a private folder.",
            f"Copy {addin.resolve()} to {addin.parent} in File Explorer.",
        )
    if not build.is_current(addin):
        return Finding(f"{addin} is damaged, or from another version.", _INSTALL)
    return Finding(f"The add-in is at {addin}.")


def _check_library(folder: Path) -> Finding:
    for name in build.dll_names():
        if not (folder / name).is_file():
            return Finding(f"The library {name} of xlwings is not in {folder}.", _REINSTALL)
    return Finding(f"The library of xlwings is in {folder}.")


def _check_python(python: Path) -> Finding:
    """Start it as Excel does, short of serving."""
    if python.parent != Path(sys.executable).parent:
        return Finding(f"The add-in points at another Python, {python}.", _INSTALL)
    command = [str(python), *build.PYTHON_FLAGS, _TRIAL]
    try:
        trial = subprocess.run(command, capture_output=True, timeout=_TRIAL_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding(f"{python} does not start ({type(error).__name__}).", _REINSTALL)
    if trial.returncode:
        reason = (trial.stdout or trial.stderr).decode("ascii", "replace").strip()
        return Finding(f"{python} cannot load the functions: {reason}", _REINSTALL)
    return Finding(f"{python} loads the functions.")
