"""Saving a result: its sheets go into a copy of the user's workbook, or into a new one."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from knn_excel.api import files
from knn_excel.api.data_copy import DataCopy
from knn_excel.api.destination import Destination
from knn_excel.api.request import PathLike
from knn_excel.errors import KnnError
from knn_excel.progress import announce
from knn_excel.table.typed import Rows, Table
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.graft import Graft, has_macros, is_signed
from knn_excel.xlsx.markup import Damaged
from knn_excel.xlsx.package import Package
from knn_excel.xlsx.read import Book, open_book

if TYPE_CHECKING:
    from knn_excel.api.beside import Beside


@dataclass(frozen=True)
class Contents:
    """What a job has to save."""

    verb: str
    write: Callable[[Draft], None]  # adds the result's sheets
    table: Table
    book: Book | None = None  # the source, as it was when it was read
    report_only: bool = False
    beside: Beside | None = None


@dataclass(frozen=True)
class _Host:
    """The workbook that gets the sheets, and its sheets that hold the table and the new rows."""

    package: Package | None
    source_sheet: str | None = None
    new_sheet: str | None = None
    notes: tuple[str, ...] = ()


def save(
    contents: Contents,
    path: PathLike | None = None,
    into: PathLike | None = None,
    *,
    overwrite: bool = False,
    in_place: bool = False,
) -> Path:
    """Save, and return where. `into` is a workbook to add the sheets to, instead of the source."""
    book, table = contents.book, contents.table
    source = book.path if book else None
    if contents.report_only and into is not None:
        raise KnnError("A report is a workbook of its own, so report_only cannot go with into.")
    if into is not None and not files.is_among(Path(into).expanduser(), [source]):
        book = open_book(Path(into).expanduser())
    destination = Destination(
        book.path if book else None,
        None if path is None else Path(path).expanduser(),
        *(overwrite, in_place, contents.report_only),
        other_inputs=(source, table.known.file, table.new.file),
    )
    target = destination.checked(_keeps_macros(contents, book))
    graft, content = _built(contents, book, destination, target)
    if in_place:
        return _replace_keeping_backup(target, content, graft)
    if destination.is_default and not destination.replaces(target):
        return files.write_numbered(target, content, destination.original)
    return files.write_file(target, content, overwrite=overwrite, private_as=destination.original)


def as_download(contents: Contents) -> tuple[str, bytes]:
    """Return the default name and what `save` would write, touching no file."""
    book = contents.book
    destination = Destination(book.path if book else None, report_only=contents.report_only)
    name = destination.default_name(_keeps_macros(contents, book))
    return name, _built(contents, book, destination, Path(name))[1]


def _keeps_macros(contents: Contents, book: Book | None) -> bool:
    return bool(book and book.package and not contents.report_only and has_macros(book.package))


def _built(
    contents: Contents, book: Book | None, destination: Destination, target: Path
) -> tuple[Graft, bytes]:
    announce("Saving")
    try:
        graft = _grafted(contents, _host(contents, book), destination)
        graft.save(stream := BytesIO(), macro_enabled=target.suffix.lower() == ".xlsm")
    except Damaged as damage:
        raise KnnError(
            f'No sheet can be added to "{destination.original}", because {damage}. Open it in '
            "Excel and save it again, or use --report-only."
        ) from None
    return graft, stream.getvalue()


def _grafted(contents: Contents, host: _Host, destination: Destination) -> Graft:
    graft = Graft(host.package, contents.verb, read=(host.source_sheet, host.new_sheet))
    draft = graft.draft
    draft.source_sheet, draft.new_sheet = host.source_sheet, host.new_sheet
    draft.notes += host.notes
    if is_signed(graft.host):
        if destination.in_place:
            raise KnnError(
                f'"{destination.original}" is digitally signed, and any change would void the '
                "signature. Leave out --in-place to get a copy."
            )
        draft.notes.append(
            "The workbook's digital signature is not valid for this copy, since sheets were "
            "added. The original is untouched."
        )
    if contents.beside:
        contents.beside.write(graft)
    contents.write(draft)
    return graft


def _host(contents: Contents, book: Book | None) -> _Host:
    table = contents.table
    if contents.report_only:
        return _Host(None)
    if book is None or (book.path is None and not book.names):
        return _host_of_rows(table)
    package, names, notes = book.package, {name: name for name in book.names}, []
    if package is None:
        copy = DataCopy()
        names = copy.add_book(book)
        package = copy.package()
        if book.path and book.kind != "csv":
            notes.append(
                f'This workbook holds the values of "{book.path.name}", without its formulas, '
                "formats or charts. To keep those, save it as .xlsx in Excel and run that file."
            )

    def home(rows: Rows) -> str | None:
        return names.get(rows.sheet) if book is contents.book and rows.file == book.path else None

    return _Host(package, home(table.known), home(table.new), tuple(notes))


def _host_of_rows(table: Table) -> _Host:
    known, new, copy = table.known, table.new, DataCopy()
    if _share_a_sheet(known, new):
        source_sheet = copy.add_rows(known.sheet, [known, new])
        return _Host(copy.package(), source_sheet, source_sheet)
    source_sheet = copy.add_rows(known.sheet, [known])
    new_sheet = copy.add_rows(new.sheet or "New rows", [new]) if len(new) else None
    return _Host(copy.package(), source_sheet, new_sheet)


def _share_a_sheet(known: Rows, new: Rows) -> bool:
    """Two DataFrames have the same file and sheet, none, but both start at A1."""
    if not len(new) or (known.file, known.sheet) != (new.file, new.sheet):
        return False
    side_by_side = not {*known.sheet_columns.values()} & {*new.sheet_columns.values()}
    apart = not {*known.numbers.tolist()} & {*new.numbers.tolist()}
    return bool(new.range) and (apart or side_by_side)


def _replace_keeping_backup(path: Path, content: bytes, graft: Graft) -> Path:
    original = graft.host.data
    if not files.holds(path, original):
        raise KnnError(
            f'"{path}" has changed since it was read, or is not the kind of file that its name '
            "says. Run again, or leave out --in-place."
        )
    backup = path.with_name(files.default_name(path, files.BACKUP, path.suffix))
    backup = files.write_numbered(backup, original, path)
    try:
        files.write_file(path, content, overwrite=True)
    except KnnError:
        backup.unlink()
        raise
    graft.draft.notes.append(f'The workbook as it was is kept as "{backup.name}".')
    return path
