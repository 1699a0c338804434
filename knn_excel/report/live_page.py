"""A page whose cells are mostly formulas, each stored with its result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knn_excel.report import look
from knn_excel.report.page import Field, Page
from knn_excel.xlsx.draft import Format
from knn_excel.xlsx.refs import Area


class LivePage(Page):
    """Formulas have no leading "=", and may be marked with formulas.array."""

    def aligned(
        self, name: str, number_format: str = "", align: str = "right", **more: Any
    ) -> Format:
        """Return a style that lines up with the cells of a table."""
        return self.style(name, number_format, align=align, indent=int(align == "left"), **more)

    def put(self, row: int, column: int, formula: str | None, value: Any, style: Format) -> None:
        """Write a formula with its result or, with no formula, the value alone."""
        if not formula:
            self._write(row, column, 1, value, style)
        else:
            self.sheet.write_formula(row, column, formula, style, value)

    def caption(self, text: str, name: str, span: int, align: str = "left") -> None:
        """Write words across the first columns of the present row, which stays the present one."""
        self._write(self.row, 0, span, text, self.aligned(name, align=align))

    def live_text(
        self,
        formula: str | None,
        value: Any,
        style: Format,
        column: int,
        span: int,
        pixels: int = 0,
    ) -> Area:
        """Add a formula in one merged row, and return its cell."""
        self.sheet.merge_range(self.row, column, self.row, column + span - 1, "", style)
        self.put(self.row, column, formula, value, style)
        if pixels:
            self.gap(pixels)
        else:
            self.row += 1
        return Area(self.row - 1, column, self.row, column + 1)

    def table(self, fields: Sequence[Field], column: int = 0, **options: Any) -> Area:
        """As on any page, but formulas may be arrays, and {line} in one counts its rows from 1."""
        fields = [self._spelled_out(item) for item in fields]
        body = super().table(fields, column, **options)
        for item in fields:
            for line, formula in enumerate(
                item.formulas if isinstance(item.formulas, list) else ()
            ):
                if formula and formula.startswith("{="):
                    style = self.aligned(item.style, item.number_format, item.align or "right")
                    self.put(body.top + line, column, formula, item.values[line], style)
            column += item.span
        return body

    def _spelled_out(self, item: Field) -> Field:
        formula = item.formulas
        if not isinstance(formula, str) or not (formula.startswith("{=") or "{line}" in formula):
            return item
        lines = [
            formula.replace("{line}", str(line)).replace("{row}", str(self.row + 1 + line))
            for line in range(1, len(item.values) + 1)
        ]
        return replace(item, formulas=lines)

    def live_header(self, body: Area, column: int, formula: str, value: Any, align: str) -> None:
        style = self.aligned("header", align=align)
        self.put(body.top - 1, body.left + column, formula, value, style)

    def mark(self, area: Area, condition: str, **properties: Any) -> None:
        """Restyle cells while a condition, written for the first of them, holds."""
        rule = {"type": "formula", "criteria": f"={condition}"}
        self.sheet.conditional_format(str(area), rule | {"format": self.draft.format(**properties)})

    def hide(self, area: Area, condition: str) -> None:
        white = dict.fromkeys(["font_color", "bg_color", "border_color"], look.WHITE)
        self.mark(area, condition, border=1, **white)

    def mark_voters(self, area: Area, vote: str) -> None:
        self.highlight(area, f"N({vote})>0")

    def highlight(self, area: Area, condition: str) -> None:
        self.mark(area, condition, bg_color=look.TINT, font_color=look.NAVY, bold=True)

    def mark_problem(self, area: Area, condition: str) -> None:
        warning = look.STYLES["warning"]
        self.mark(area, condition, bg_color=warning["bg_color"], font_color=warning["font_color"])


def column_of(body: Area, column: int, count: int = 1) -> Area:
    """Return some columns of a table's body, counted from its left."""
    return Area(body.top, body.left + column, body.bottom, body.left + column + count)


def row_of(body: Area, row: int) -> Area:
    return Area(body.top + row, body.left, body.top + row + 1, body.right)
