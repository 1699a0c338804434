"""Where an output goes, and writing it so that it is either whole or absent."""

import errno
import os
import re
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from knn_excel.errors import KnnError

OUTPUT, REPORT, BACKUP, SUMMARY = ".knn", ".knn-report", ".knn-backup", ".knn-summary"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# Held while a temporary file exists, so that a process can end without leaving one behind.
WRITING = threading.RLock()

_OUR_ENDING = re.compile(r"\.knn(-report|-backup|-summary)?(-\d+)?$", re.I)


def is_our_output(path: Path) -> bool:
    return bool(_OUR_ENDING.search(path.stem))


def default_name(source: Path, ending: str, suffix: str) -> str:
    """Return "shop.knn.xlsx" for shop.csv, and also for shop.knn-2.xlsx."""
    return _OUR_ENDING.sub("", source.stem) + ending + suffix


def numbered(path: Path) -> Iterator[Path]:
    """Yield shop.knn.xlsx, shop.knn-2.xlsx, shop.knn-3.xlsx, and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def free_path(path: Path) -> Path:
    return next(choice for choice in numbered(path) if not os.path.lexists(choice))


def is_among(path: Path, others: Iterable[Path | None]) -> bool:
    """Whether a file is one of the others, under whatever name or link."""
    for other in filter(None, others):
        with suppress(OSError, ValueError):
            if path.samefile(other):
                return True
    return False


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Raise now whatever writing there would raise later, as far as that can be known."""
    with _explained(path):
        if not path.parent.is_dir():
            raise KnnError(f'There is no folder "{path.parent}". Create it, or save elsewhere.')
        if path.is_dir():
            raise KnnError(f'"{path}" is a folder. Give the name of a file.')
        if os.path.lexists(path):
            if not overwrite:
                raise _taken(path)
            _check_replaceable(path)
        with _temporary(path, b""):
            pass


def _check_replaceable(path: Path) -> None:
    # Only Windows locks an open file. Elsewhere the next Save in Excel would undo our work.
    for lock in (f"~${path.name}", f".~lock.{path.name}#"):
        if os.path.lexists(path.with_name(lock)):
            raise KnnError(
                f'"{path}" is open in Excel or another program. Close it there and try again. '
                f'If it is not open, delete the leftover file "{lock}" beside it.'
            )
    if path.exists():
        if not path.is_file() or not path.stat().st_mode & stat.S_IWUSR:
            raise KnnError(f'"{path}" is read-only. Save under another name with -o.')
        path.open("r+b").close()


def write_file(
    path: Path, content: bytes, *, overwrite: bool = False, private_as: Path | None = None
) -> Path:
    """Write a file in one step. Nobody may read it who may not read the file `private_as`."""
    check_writable(path, overwrite=overwrite)
    with _explained(path):
        target = path.resolve()  # a link stays a link
        with _temporary(target, content, target if target.exists() else private_as) as temporary:
            if overwrite:
                temporary.replace(target)
            elif not _claim(temporary, target):
                raise _taken(path)
    return path


def write_numbered(path: Path, content: bytes, private_as: Path | None = None) -> Path:
    """Write a file under the first of its numbered names that is free, also in a race."""
    check_writable(free_path(path), overwrite=True)
    with _explained(path), _temporary(path, content, private_as) as temporary:
        return next(choice for choice in numbered(path) if _claim(temporary, choice))


def _claim(temporary: Path, path: Path) -> bool:
    """Give a finished file its name, unless that is taken."""
    try:
        os.link(temporary, path)
    except OSError:  # taken, or a drive that has no links, such as a memory stick
        if os.path.lexists(path):
            return False
        temporary.rename(path)
    return True


@contextmanager
def _temporary(path: Path, content: bytes, model: Path | None = None) -> Iterator[Path]:
    temporary = path.with_name(f"~$knn-{os.urandom(6).hex()}.tmp")
    mode = model.stat().st_mode & 0o666 | 0o600 if model and model.exists() else 0o666
    WRITING.acquire()
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if content:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if model == path:
            with suppress(OSError):  # some drives have no permissions
                temporary.chmod(mode)  # a replaced file keeps its own, whatever the umask
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()
        WRITING.release()


def _taken(path: Path) -> KnnError:
    return KnnError(f'"{path}" already exists. Add --overwrite to replace it, or use another name.')


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            reason = "the disk is full. Free some space, or save on another drive with -o"
        elif isinstance(error, PermissionError) and os.path.lexists(path):
            reason = "it is open in Excel, or read-only. Close it, or use another name with -o"
        elif isinstance(error, PermissionError):
            reason = "you may not write in that folder. Save elsewhere with -o"
        else:
            reason = f"{getattr(error, 'strerror', None) or error}. Save elsewhere with -o"
        raise KnnError(f'"{path}" cannot be saved: {reason}.') from None


def holds(path: Path, content: bytes) -> bool:
    with _explained(path):
        return path.read_bytes() == content


def make_folder(path: Path) -> None:
    if os.path.isfile(path) or (path.suffix.lower() in WORKBOOK_SUFFIXES and not path.exists()):  # noqa: PTH113
        raise KnnError(
            f'With several files, -o names a folder, but "{path}" is the name of a file.'
        )
    with _explained(path):
        path.mkdir(parents=True, exist_ok=True)
        with _temporary(path / "any", b""):
            pass
