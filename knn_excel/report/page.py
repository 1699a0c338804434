"""A sheet laid out from the top down: titles, wrapped text, tables and charts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import Any

from xlsxwriter.utility import xl_range_abs

from knn_excel.report import look
from knn_excel.report.fit import DIGIT_PIXELS, cells_width, header_width, line_count, sample
from knn_excel.report.wording import one_line
from knn_excel.xlsx.draft import Cells, Draft, Format
from knn_excel.xlsx.draft_sheet import MOST_LINKS
from knn_excel.xlsx.refs import MOST_COLUMNS, MOST_ROWS, Area, on_sheet

ROW_PIXELS = 20
LISTING_TOP = 4  # the first row of a table that follows a title, counted from 0
LISTING_ROWS = MOST_ROWS - LISTING_TOP
_INDENT = 1.3
_BUTTON_PIXELS = 16
_BOLD = 1.08  # how much wider bold text is
_STANDARD_WIDTH = 8.43
_TALLEST_ROW = 545  # Excel's limit, in pixels
_MOST_WRAPPED_ROWS = 500
_PRINTED = (700, 940)  # the pixels that fit between the margins of both A4 and Letter


@dataclass(frozen=True)
class Field:
    """One column of a table."""

    header: str
    values: Any  # a list or an array; with `formulas`, their results
    number_format: str = ""
    style: str = "cell"
    marked: Mapping[int, str] = field(default_factory=dict)  # other styles, by position
    formulas: str | Sequence[str | None] | None = None  # as for Cells
    links: Sequence[str | None] | None = None
    align: str = ""  # by default text goes left and numbers right
    width: float = 0  # by default fitted, up to `widest`
    widest: float = 36
    wrap: bool = False  # long tables never wrap
    span: int = 1  # how many of the sheet's columns it covers; such a field sets no width


@dataclass(frozen=True)
class _Text:
    text: str
    style: str
    row: int
    column: int
    span: int  # 0: as far as the page's text goes
    has_button: bool = False


class Page:
    """`row` is where the next thing goes. Text waits for `finish`, when all widths are known."""

    def __init__(
        self,
        draft: Draft,
        name: str,
        widths: Sequence[float] = (),
        *,
        ours: bool = True,
        text_width: float = 100,
    ) -> None:
        """A sheet that is `ours` is replaced by a later run. `widths` are least widths."""
        self.draft, self.row = draft, 0
        self.sheet = draft.add_sheet(name) if ours else draft.add_worksheet(name)
        self.widths = dict(enumerate(widths))
        self._text_width = text_width
        self._texts: list[_Text] = []
        self._wrapped: list[_Text] = []
        self._heights: dict[int, float] = {}
        self._sections: list[int] = []
        self._charts: list[tuple[int, int]] = []  # each one's column and width in pixels
        self._links_left = MOST_LINKS
        self._frozen: int | None = None

    def style(self, name: str, number_format: str = "", **more: Any) -> Format:
        return look.style(self.draft, name, number_format, **more)

    def title(self, text: str, subtitle: str = "") -> None:
        """Take three rows: the title, a line under it and a gap."""
        self.sheet.write_string(self.row, 0, one_line(text, 80), self.style("title"))
        self._heights |= {self.row: 38, self.row + 2: 8}
        self.row += 1
        self.text(subtitle, "note")
        self.row += 1

    def heading(self, text: str, column: int = 0) -> None:
        """Start a section, which printing keeps on one page where it can."""
        self.sheet.write_string(self.row, column, text, self.style("heading"))
        self._heights[self.row] = ROW_PIXELS if column else 42
        self._sections.append(self.row)
        self.row += 1

    def text(self, text: str, style: str = "text", column: int = 0, span: int = 0) -> None:
        """Add a paragraph in one merged row, as tall as it needs."""
        self._texts.append(_Text(text, style, self.row, column, span))
        self.row += 1

    def lines(self, text: str, style: str, column: int, span: int) -> None:
        """Add a paragraph over several rows, leaving their height to the table beside it."""
        bottom = self.row + line_count(text, self._width(column, span))
        box = (self.row, column, bottom - 1, column + span - 1)
        self.sheet.merge_range(*box, "", self.style(style, valign="top"))
        self.sheet.write_string(self.row, column, text, self.style(style, valign="top"))
        self.row = bottom

    def gap(self, pixels: int = 8) -> None:
        self._heights[self.row] = pixels
        self.row += 1

    def table(
        self,
        fields: Sequence[Field],
        column: int = 0,
        *,
        frozen: int | None = None,
        filters: bool = False,
    ) -> Area:
        """Add a table and return its body. `frozen` keeps its header and so many columns put."""
        top, left = self.row, column
        for item in fields[: MOST_COLUMNS - left]:
            self._write_field(item, top, column, filters)
            column += item.span
        self.row = top + 1 + max(len(item.values) for item in fields)
        if filters:
            self.sheet.autofilter(top, left, max(self.row - 1, top + 1), column - 1)
        if frozen is not None:
            self.sheet.freeze_panes(top + 1, frozen)
            self.sheet.repeat_rows(top)
            self._frozen = frozen
        if self.row > top + 1:
            body = Area(top + 1, left, self.row, column)
            ignored = self.sheet.ignored_errors or {}
            areas = f"{ignored.get('number_stored_as_text', '')} {body}".strip()
            self.sheet.ignore_errors(ignored | {"number_stored_as_text": areas})
        return Area(top + 1, left, self.row, column)

    def _write_field(self, item: Field, top: int, column: int, filters: bool) -> None:
        some = sample(item.values)
        is_text = 2 * sum(isinstance(cell, str | bool) for cell in some) >= len(some)
        align = item.align or ("left" if is_text else "right")
        placed: dict[str, Any] = {"align": align, "indent": int(align == "left")}
        wraps = item.wrap and len(item.values) <= _MOST_WRAPPED_ROWS
        cells = self._cells(item, text_wrap=wraps, **placed)
        self.sheet.write_columns(top + 1, column, [cells])

        # Filter buttons get a line of their own, or they would cover the headers.
        header = self.style("header", valign="top" if filters else "vcenter", **placed)
        self._write(top, column, item.span, item.header, header)
        self._wrapped.append(_Text(item.header, "header", top, column, item.span, filters))
        for at, value in enumerate(item.values if wraps or item.span > 1 else ()):
            row = top + 1 + at
            if item.span > 1:
                self._write(row, column, item.span, value, cells.marked.get(at, cells.format))
            if wraps and isinstance(value, str):
                self._wrapped.append(_Text(value, "cell", row, column, item.span))
        if item.span == 1:
            self.widen(column, item.width or _fitted(item, wraps))

    def _cells(self, item: Field, **properties: Any) -> Cells:
        @cache
        def styled(name: str) -> Format:
            return self.style(name, item.number_format, **properties)

        links, usual, marked = self._links(item), item.style, item.marked
        if links and all(links):
            usual = "link"
        elif links:
            marked = {**{at: "link" for at, link in enumerate(links) if link}, **marked}
        formats = dict(zip(marked, map(styled, marked.values()), strict=True))
        return Cells(item.values, styled(usual), formats, item.formulas, links)

    def _links(self, item: Field) -> list[str | None] | None:
        """Return the field's links, without those past Excel's limit."""
        if not item.links:
            return None
        kept = list(item.links[: self._links_left])
        self._links_left -= len(kept)
        return kept + [None] * (len(item.links) - len(kept))

    def _write(self, row: int, column: int, span: int, value: Any, style: Format | None) -> None:
        if span > 1:
            self.sheet.merge_range(row, column, row, column + span - 1, "", style)
        # XlsxWriter's write would take "{=A1}" for a formula.
        write = self.sheet.write_string if isinstance(value, str) else self.sheet.write
        write(row, column, value, style)

    def widen(self, column: int, width: float) -> None:
        self.widths[column] = max(self.widths.get(column, 0), width)

    def chart(
        self, chart: Any, width: int = 600, height: int = 320, column: int = 0, offset: int = 0
    ) -> None:
        """Add a chart, sized in pixels, `offset` pixels into its column."""
        chart.set_size({"width": width, "height": height})
        # Position 2 moves with its cell but keeps its size when rows are filtered.
        options = {"x_offset": offset, "object_position": 2, "description": chart.title.name or ""}
        self.sheet.insert_chart(self.row, column, chart, options)
        self._charts.append((column, offset + width))
        self.row += math.ceil(height / ROW_PIXELS)

    def cells(self, body: Area, column: int) -> str:
        """Return one column of a table's body, counted from its left, as a chart needs it."""
        return self.reference(
            Area(body.top, body.left + column, body.bottom, body.left + column + 1)
        )

    def reference(self, area: Area) -> str:
        fixed = xl_range_abs(area.top, area.left, area.bottom - 1, area.right - 1)
        return "=" + on_sheet(self.sheet.name, fixed)

    def finish(self) -> None:
        """Write the text, and set widths, heights and the printed page."""
        for text in self._texts:
            span = text.span or self._text_span(text.column)
            self._write(text.row, text.column, span, text.text, self.style(text.style))
            self._wrapped.append(replace(text, span=span))
        for text in self._wrapped:
            self._heights[text.row] = max(self._heights.get(text.row, 0), self._height(text))
        for column, width in self.widths.items():
            self.sheet.set_column(column, column, width)
        for row, height in self._heights.items():
            self.sheet.set_row_pixels(row, height)
        self.sheet.hide_gridlines(2)
        self.sheet.set_tab_color(look.BLUE)
        self._set_up_printing()

    def _width(self, column: int, span: int = 1) -> float:
        return sum(self.widths.get(at, _STANDARD_WIDTH) for at in range(column, column + span))

    def _pixels(self, columns: int) -> float:
        return self._width(0, columns) * DIGIT_PIXELS + 5 * columns

    def _text_span(self, column: int) -> int:
        span = 1
        while self._width(column, span) < self._text_width:
            span += 1
        self.widen(column + span - 1, self._width(column + span - 1))
        return span

    def _height(self, text: _Text) -> float:
        style = look.STYLES[text.style]
        scale = style.get("font_size", 11) / 11
        indented = text.style in ("header", "cell") or "indent" in style
        room = self._width(text.column, text.span) - _INDENT * indented
        lines = line_count(text.text, room / scale / (_BOLD if style.get("bold") else 1))
        # A box gets some air, unless it stands beside a table whose rows it would make uneven.
        air = 8 * scale**3 if "bg_color" in style and not text.column else 0
        extra = _BUTTON_PIXELS if text.has_button else air
        return min(round(lines * ROW_PIXELS * scale + extra), _TALLEST_ROW)

    def _set_up_printing(self) -> None:
        charts = (self._pixels(column) + pixels for column, pixels in self._charts)
        width = max([self._pixels(max(self.widths, default=0) + 1), *charts])
        across, down = _PRINTED
        if width > 1.25 * across:
            self.sheet.set_landscape()
            across, down = down, across
        pages = math.ceil(0.55 * width / across)  # smaller print is hard to read
        self.sheet.fit_to_pages(pages, 0)
        self.sheet.set_margins(0.45, 0.45, 0.5, 0.65)
        self.sheet.set_footer("&L&8&A&R&8Page &P of &N")
        if pages > 1 and self._frozen:
            self.sheet.repeat_columns(0, self._frozen - 1)
        if self._frozen is None:
            self.sheet.set_h_pagebreaks(self._breaks(down * max(width / across, 1)))

    def _breaks(self, page_height: float) -> list[int]:
        """Return the sections that start a new page, because they would not fit on the last."""
        breaks: list[int] = []
        used = 0.0
        for top, bottom in pairwise(sorted({0, *self._sections, self.row})):
            height = sum(self._heights.get(row, ROW_PIXELS) for row in range(top, bottom))
            if used and used + height > page_height > height:
                breaks, used = [*breaks, top], 0
            used = (used + height) % page_height
        return breaks


def _fitted(item: Field, wraps: bool) -> float:
    """Return the width that shows a field's cells, and its header on two lines at most."""
    is_bold = any(look.STYLES[name].get("bold") for name in {item.style, *item.marked.values()})
    content = cells_width(item.values, item.number_format) * (_BOLD if is_bold else 1.04)
    header = header_width(item.header) * _BOLD * 1.06
    widest = item.widest * 2 if item.wrap and not wraps else item.widest
    return min(max(content + 2 * _INDENT, header + 1.5 * _INDENT), widest)
