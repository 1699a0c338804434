"""New sheets, built in memory with XlsxWriter, to be grafted into a workbook."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.packager import Packager

from knn_excel.xlsx.cellxml import Cells
from knn_excel.xlsx.draft_sheet import Sheet

__all__ = ["Cells", "Draft", "Format", "Sheet"]

LONGEST_SHEET_NAME = 31

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OPTIONS = {
    "in_memory": True,
    "strings_to_formulas": False,
    "strings_to_urls": False,
    # Without a scheme, the host's theme cannot swap the font that the widths were fitted to.
    "default_format_properties": {"font_name": "Calibri", "font_size": 11, "font_scheme": "none"},
}


class Draft(Workbook):
    """An XlsxWriter workbook that knows the workbook that its sheets will join.

    `taken` are the names of the user's sheets, and `earlier` the names that an earlier run gave
    to each role. `source_sheet` and `new_sheet` name the sheets of the output that hold the
    table and the new rows, at their original addresses, or are None where the output lacks them.
    """

    worksheet_class = Sheet
    selects_a_sheet = True  # off for a future host, whose sheets then need no change

    def __init__(
        self,
        taken: Iterable[str] = (),
        *,
        date_1904: bool = False,
        earlier: Mapping[str, str] | None = None,
        source_sheet: str | None = None,
        new_sheet: str | None = None,
    ) -> None:
        super().__init__(None, {**_OPTIONS, "date_1904": date_1904})
        self.source_sheet, self.new_sheet = source_sheet, new_sheet
        self.roles: dict[str, str] = {}  # by name, the sheets that are to be marked as ours
        self.notes: list[str] = []  # what the user should know about the saving itself
        self._names = dict(earlier or {})
        # "results" would clash with "Results": Excel ignores case in sheet names.
        self._taken = {name.casefold() for name in (*taken, *self._names.values())}
        self._shared_formats: dict[tuple[Any, ...], Format] = {}

    def name_for(self, role: str) -> str:
        """Return the name that a sheet such as "KNN Summary" has, or will have, in the output."""
        if role not in self._names:
            self._names[role] = self.free_name(role)
        return self._names[role]

    def free_name(self, wanted: str) -> str:
        """Reserve and return `wanted`, with a number if another sheet has that name."""
        endings = (f" ({number})" if number > 1 else "" for number in count(1))
        names = (wanted[: LONGEST_SHEET_NAME - len(ending)] + ending for ending in endings)
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name

    def add_sheet(self, role: str) -> Sheet:
        """Add a sheet that is marked as ours, so that a later run replaces it."""
        sheet = self.add_worksheet(self.name_for(role))
        self.roles[sheet.name] = role
        return sheet

    def add_worksheet(self, name: str | None = None, worksheet_class: Any = None) -> Sheet:
        sheet = super().add_worksheet(name, worksheet_class)
        sheet.draft_format = self.format
        return sheet

    def format(self, **properties: Any) -> Format:
        """Return the one format with these XlsxWriter properties. Do not change it."""
        key = tuple(sorted(properties.items()))
        if key not in self._shared_formats:
            self._shared_formats[key] = self.add_format(properties)
            self._shared_formats[key].properties = properties
        return self._shared_formats[key]

    @property
    def first_sheet(self) -> Sheet:
        """The sheet that the output opens on: the activated one, or else the first of ours."""
        sheets = self.worksheets()
        activated = [sheet for sheet in sheets if sheet.selected]
        return (activated or [sheet for sheet in sheets if sheet.name in self.roles] or sheets)[0]

    def parts(self) -> dict[str, bytes]:
        """Finish the draft and return its parts. Each sheet's rows come from Sheet.rows_xml."""
        first = self.first_sheet
        for sheet in self.worksheets():
            sheet.selected = sheet.active = sheet is first and self.selects_a_sheet
        self._prepare_defined_names()
        self._prepare_vml()
        self._prepare_drawings()
        self._add_chart_data()
        self._prepare_tables()
        if any(sheet.has_dynamic_arrays or sheet.has_vml for sheet in self.worksheets()):
            raise ValueError("Dynamic-array formulas and comments cannot be grafted.")
        packager = Packager()
        packager._add_workbook(self)
        packager._set_in_memory(True)
        self.fileclosed = True
        return {
            name: stream.getvalue() if binary else _as_xml(stream.getvalue())
            for stream, name, binary in packager._create_package()
        }


def _as_xml(text: str) -> bytes:
    """XlsxWriter lets control characters through in charts, headers and validations."""
    return _NOT_XML.sub(" ", text).encode()
