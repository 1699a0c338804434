"""Scatter charts whose points stand in no table that is meant for reading."""

from typing import Any

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.report.charts import Options, as_name
from knn_excel.report.page import Page
from knn_excel.xlsx.draft import Cells
from knn_excel.xlsx.refs import Area


def axis_over(ticks: Floats, name: str, number_format: str = "") -> dict[str, Any]:
    """Return the options for an axis that runs from the first of these ticks to the last."""
    ends = {"min": float(ticks[0]), "max": float(ticks[-1]), "crossing": "min"}
    step = float(f"{ticks[1] - ticks[0]:.3g}")
    return {
        "name": name,
        "major_unit": step,
        "num_format": number_format or plain_format(step),
        **ends,
    }


def plain_format(step: float) -> str:
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    return "General" if decimals > 6 else ("#,##0." + "0" * decimals).rstrip(".")


class Points:
    """Collects the series of a page's charts, and puts their points below what is printed."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._series: list[tuple[Any, str, Floats, Floats, Options]] = []

    def add(self, chart: Any, name: str, across: Any, up: Any, drawn: Options) -> int:
        """Return the series' position in its chart."""
        self._series.append((chart, name, np.asarray(across), np.asarray(up), drawn))
        return sum(series[0] is chart for series in self._series) - 1

    def finish(self, column: int = 0) -> None:
        """Finish the page too. The points start at `column`."""
        page = self._page
        page.finish()
        if not self._series:
            return
        page.sheet.print_area(0, 0, page.row - 1, max(page.widths))
        note, cell = page.style("note", text_wrap=False), page.style("muted")
        page.sheet.write_string(page.row + 2, column, "The points behind the charts", note)
        top = page.row + 4
        lengths = [len(series[2]) for series in self._series]
        for (chart, name, *_, drawn), length in zip(self._series, lengths, strict=True):
            across, up = (
                page.reference(Area(top, at, top + length, at + 1))
                for at in (column + 1, column + 2)
            )
            chart.add_series({"name": as_name(name), "categories": across, "values": up, **drawn})
            top += length
        names = [series[1] for series in self._series for _ in series[2]]
        numbers = (np.concatenate([series[at] for series in self._series]) for at in (2, 3))
        for at, header in enumerate(("Series", "Across", "Up"), column):
            page.sheet.write_string(page.row + 3, at, header, page.style("label"))
        page.sheet.write_columns(
            page.row + 4, column, [Cells(c, cell) for c in (names, *map(_short, numbers))]
        )


def _short(numbers: Floats) -> Floats:
    """Long fractions are slow to write, and no chart shows them."""
    step = 10.0 ** (7 - np.floor(np.log10(np.abs(numbers).clip(1e-15, 1e7))))
    return (numbers * step).round() / step
