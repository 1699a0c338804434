"""A sheet of a Draft: XlsxWriter's worksheet, with its rows written by faster means."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from io import StringIO
from itertools import islice, pairwise, repeat
from typing import Any

from xlsxwriter.format import Format
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from knn_excel.xlsx import cellxml
from knn_excel.xlsx.cellxml import Cells, Piece
from knn_excel.xlsx.markup import element, escape_attribute, excel_escape

MOST_LINKS = 65_530  # Excel's limit for one sheet
ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class _Run:
    rows: range
    column: int
    cells: Cells


class _InlineStrings:
    """Stands in for the table of shared strings, so that each cell holds its own text."""

    _get_shared_string_index = _get_shared_string = staticmethod(str)


class Sheet(Worksheet):
    """Every method of XlsxWriter's worksheet works, and write_columns is fast."""

    draft_format: Callable[..., Format]

    def _initialize(self, init_data: dict[str, Any]) -> None:
        super()._initialize(init_data)
        self.str_table = _InlineStrings()
        self._runs: list[_Run] = []
        self._dated: dict[tuple[Format | None, str], Format] = {}

    def write_columns(self, row: int, column: int, columns: Sequence[Cells]) -> None:
        """Write columns side by side from a cell, counted from 0. A cell written singly wins."""
        for at, cells in enumerate(columns, column):
            if rows := range(row, row + len(cells.values)):
                if self._check_dimensions(row, at) or self._check_dimensions(rows[-1], at):
                    raise ValueError(f"{len(rows)} cells do not fit at row {row}, column {at}.")
                self._runs.append(_Run(rows, at, cells))

    def _write_datetime(self, row: int, col: int, value: Any, style: Format | None = None) -> int:
        stored = cellxml.plain(value, self.date_1904)
        return self._write(row, col, stored, self._showing(value, style))

    def _showing(self, value: Any, style: Format | None) -> Format | None:
        """Return `style`, given a date's number format if the value needs one and it has none."""
        needed = cellxml.date_format(value)
        if not needed or (style and style.num_format not in ("General", "", 0)):
            return style
        if (style, needed) not in self._dated:
            properties = {**getattr(style, "properties", {}), "num_format": needed}
            self._dated[style, needed] = self.draft_format(**properties)
        return self._dated[style, needed]

    def _get_range_data(self, top: int, left: int, bottom: int, right: int) -> list[Any]:
        """Return the values that a chart keeps a copy of."""
        columns = [self._column_data(range(top, bottom + 1), at) for at in range(left, right + 1)]
        return [
            "" if value is None else value for row in zip(*columns, strict=True) for value in row
        ]

    def _column_data(self, rows: range, column: int) -> list[Any]:
        data = dict.fromkeys(rows)
        for run in self._runs:
            shared = range(max(rows.start, run.rows.start), min(rows.stop, run.rows.stop))
            if run.column == column and shared:
                first = shared.start - run.rows.start
                values = cellxml.as_list(run.cells.values[first : first + len(shared)])
                data |= zip(shared, map(cellxml.plain, values, repeat(self.date_1904)), strict=True)
        for row in self.table.keys() & rows:
            if column in self.table[row]:
                (data[row],) = super()._get_range_data(row, column, row, column)
        return list(data.values())

    def _write_sheet_data(self) -> None:
        """Leave the rows for later, but let the styles part know every format that they use."""
        styles = {cell.format for row in self.table.values() for cell in row.values()}
        styles |= {info.row_format for info in self.row_info.values()}
        for run in self._runs:
            values = cellxml.as_list(run.cells.values) if _may_hold_dates(run.cells) else ()
            samples = {cellxml.date_format(value): value for value in values}.values()
            for style in {run.cells.format, *run.cells.marked.values()}:
                styles |= {style, *(self._showing(value, style) for value in samples)}
        for style in sorted(filter(None, styles), key=Format._get_format_key):
            style._get_xf_index()
        self.fh.write("<sheetData/>")

    def _write_hyperlinks(self) -> None:
        outer, self.fh = self.fh, StringIO()  # type: ignore[has-type]
        super()._write_hyperlinks()
        single = self.fh.getvalue().removeprefix("<hyperlinks>").removesuffix("</hyperlinks>")
        self.fh = outer
        links = (
            f'<hyperlink ref="{letter}{row + 1}" location="{escape_attribute(place)}"/>'
            for run in self._runs
            if run.cells.links is not None
            for letter in [xl_col_to_name(run.column)]
            for row, place in zip(run.rows, run.cells.links, strict=True)
            if place
        )
        if inner := single + "".join(islice(links, max(MOST_LINKS - self.hlink_count, 0))):
            self.fh.write(element("hyperlinks", inner))

    def rows_xml(self, style_ids: Sequence[int]) -> Iterator[str]:
        """Yield the rows, many at a time. `style_ids` gives the host's id for each of ours."""
        single = {*self.table, *self.row_info}
        cuts = {*self.table, *(row + 1 for row in self.table)}
        for rows in {run.rows for run in self._runs}:
            cuts |= {*rows[::ROWS_AT_ONCE], rows.stop}
        for top, stop in pairwise(sorted(cuts | {0, max(single, default=-1) + 1})):
            rows = range(top, stop)
            cells = {
                run.column: self._run_xml(run, rows, style_ids)
                for run in self._runs
                if top in run.rows
            }
            for column, cell in self.table.get(top, {}).items():
                cells[column] = [self._single_xml(top, column, cell, style_ids)]
            stored = rows if cells else [row for row in rows if row in self.row_info]
            numbers = [str(row + 1) for row in stored]
            pieces: list[Piece] = ['<row r="', numbers, '">']
            if not self.row_info.keys().isdisjoint(stored):
                pieces[2] = [self._row_xml(row, style_ids) for row in stored]
            for column in sorted(cells):
                pieces += [f'<c r="{xl_col_to_name(column)}', numbers, *cells[column]]
            yield cellxml.interleave([*pieces, "</row>"], len(stored))

    def _row_xml(self, row: int, style_ids: Sequence[int]) -> str:
        xml, info = '"', self.row_info.get(row)
        if info and info.row_format:
            xml += f' s="{style_ids[info.row_format.xf_index]}" customFormat="1"'
        if info and info.height not in (None, self.original_row_height):
            xml += f' ht="{info.height * 0.75:g}" customHeight="1"'  # from pixels
        if info and info.level:
            xml += f' outlineLevel="{info.level}"'
        return xml + ' hidden="1"' * bool(info and info.hidden) + ">"

    def _run_xml(self, run: _Run, rows: range, style_ids: Sequence[int]) -> list[Piece]:
        cells, first = run.cells, rows.start - run.rows.start
        within = slice(first, first + len(rows))
        values = cellxml.as_list(cells.values[within])
        kinds = set(map(type, values))
        styles: Piece = _style_xml(cells.format, style_ids)
        if (dated := _has_dates(kinds)) or cells.marked:
            chosen = [cells.marked.get(at, cells.format) for at in range(first, within.stop)]
            chosen = list(map(self._showing, values, chosen, strict=True)) if dated else chosen
            spelled = {style: _style_xml(style, style_ids) for style in set(chosen)}
            styles = list(map(spelled.__getitem__, chosen))
        if cells.formulas is None:
            return [styles, *cellxml.values_xml(values, kinds, self.date_1904)]
        if isinstance(cells.formulas, str):
            formulas: Sequence[Any] = [cells.formulas.replace("{row}", str(r + 1)) for r in rows]
        else:
            formulas = cells.formulas[within]
        return [styles, list(map(self._content_xml, values, formulas, strict=True))]

    def _content_xml(self, value: Any, formula: str | None = None) -> str:
        if formula:
            return cellxml.formula_xml(formula, value, self.date_1904)
        return cellxml.value_xml(value, self.date_1904)

    def _single_xml(self, row: int, column: int, cell: Any, style_ids: Sequence[int]) -> str:
        style = cell.format
        if not style and row in self.row_info:
            style = self.row_info[row].row_format
        if not style and column in self.col_info:
            style = self.col_info[column].column_format
        match type(cell).__name__:
            case "Formula":
                content = self._content_xml(cell.value, cell.formula)
            case "ArrayFormula":
                content = self._content_xml(cell.value, cell.formula)
                content = content.replace("<f>", f'<f t="array" ref="{cell.range}">')
            case "RichString":
                content = f' t="inlineStr"><is>{excel_escape(cell.string)}</is></c>'
            case "Blank" | "Error":  # XlsxWriter makes an error of NaN
                content = cellxml.BLANK
            case "Boolean":
                content = self._content_xml(bool(cell.boolean))
            case _:
                content = self._content_xml(cell[0])
        return _style_xml(style, style_ids) + content


def _style_xml(style: Format | None, style_ids: Sequence[int]) -> str:
    return f'" s="{style_ids[style.xf_index if style else 0]}"'


def _has_dates(kinds: set[type]) -> bool:
    return any(issubclass(kind, date | time | timedelta) for kind in kinds)


def _may_hold_dates(cells: Cells) -> bool:
    kind = cells.values.dtype.kind if hasattr(cells.values, "dtype") else "O"
    return _has_dates(set(map(type, cells.values))) if kind == "O" else kind in "Mm"
