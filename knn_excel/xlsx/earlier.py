"""The sheets of an earlier run: which may be replaced, and how one is taken out."""

from collections.abc import Collection, Iterable

from knn_excel.errors import KnnError
from knn_excel.xlsx import marks
from knn_excel.xlsx.markup import escape
from knn_excel.xlsx.package import Package, SheetEntry, part_key, relationships_part
from knn_excel.xlsx.revision import Revision

# All that a sheet of ours points at, also after another program saved it. A table, a pivot
# table, a comment or a picture on it is the user's work.
_PLAIN_KINDS = {"drawing", "chart", "chartStyle", "chartColorStyle", "printerSettings"}
_HOLD_NO_REFERENCE = ("sharedStrings", "styles", "theme", "calcChain")


def our_sheets(host: Package) -> dict[str, marks.SheetMark]:
    """Return by name the sheets that knn_excel wrote and that the user has not renamed."""
    found = {name: mark for name, mark in marks.marked_sheets(host).items() if not mark.kept}
    if any(mark.version > marks.VERSION for mark in found.values()):
        raise KnnError(
            "The workbook holds sheets from a newer version of knn_excel. Update knn_excel, or "
            "delete those sheets."
        )
    parts = [part_key(sheet.part) for sheet in host.sheets]
    return {
        sheet.name: found[sheet.name]
        for sheet in host.sheets
        if sheet.name in found and sheet.kind == "worksheet" and sheet.part in host
        if parts.count(part_key(sheet.part)) == 1
    }


def has_users_work(host: Package, sheet: SheetEntry) -> bool:
    return any(
        link.part and link.kind not in _PLAIN_KINDS
        for part in reachable(host, [sheet.part]).values()
        for link in host.relationships(part).values()
    )


def reachable(
    host: Package, starts: Iterable[str], avoiding: Collection[str] = ()
) -> dict[str, str]:
    """Return by key the parts that relationships lead to, never passing through `avoiding`."""
    found: dict[str, str] = {}
    waiting, avoided = list(starts), set(map(part_key, avoiding))
    while waiting:
        key = part_key(part := waiting.pop())
        if key not in found and key not in avoided:
            found[key] = part
            waiting += [link.part for link in host.relationships(part).values() if link.part]
    return found


def is_referred_to(host: Package, sheet: SheetEntry, going: Collection[SheetEntry]) -> bool:
    """Whether a name, a formula, a chart or a pivot table that stays mentions the sheet."""
    owners = {entry.name for entry in going}
    if any(sheet.name in name.formula for name in host.names if name.sheet not in owners):
        return True
    skipped = [entry.part for entry in going]
    skipped += [p for kind in _HOLD_NO_REFERENCE for p in host.related(host.workbook_part, kind)]
    staying = reachable(host, [host.workbook_part], skipped)
    del staying[part_key(host.workbook_part)]
    mention = escape(sheet.name).encode()
    return any(_holds(host, part, mention) for part in staying.values() if part in host)


def _holds(host: Package, part: str, text: bytes) -> bool:
    tail = b""
    for chunk in host.chunks(part):
        if text in tail + chunk:
            return True
        tail = chunk[-len(text) :]
    return False


def clear_out(revision: Revision, going: Collection[SheetEntry]) -> None:
    """Remove the charts and drawings that only these sheets use, and the order of calculation."""
    host, sheets = revision.host, [sheet.part for sheet in going]
    staying = reachable(host, [""], sheets)
    for key, part in reachable(host, sheets).items():
        if key not in staying:
            revision.remove(relationships_part(part))
            if part not in sheets:
                revision.remove(part)
    # It lists every formula's cell, and Excel calls a wrong list damage. A missing one it rebuilds.
    for part in host.related(host.workbook_part, "calcChain"):
        revision.unrelate(host.workbook_part, part)
        revision.remove(part)
