"""Charts whose points stand in no table that is meant for reading."""

from typing import Any, NamedTuple

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.report.charts import Options, as_name
from knn_excel.report.page import Page
from knn_excel.xlsx.draft import Cells
from knn_excel.xlsx.refs import Area


def axis_over(ticks: Floats, name: str, number_format: str = "") -> dict[str, Any]:
    """Return the options for an axis that runs from the first of these ticks to the last."""
    step = float(f"{ticks[1] - ticks[0]:.3g}")
    ends = {"min": float(ticks[0]), "max": float(ticks[-1]), "major_unit": step, "crossing": "min"}
    return {"name": name, "num_format": number_format or plain_format(step), **ends}


def plain_format(step: float) -> str:
    """Return a number format with just enough decimals for multiples of a round step."""
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-6)))
    return "General" if decimals > 6 or step > 1e11 else ("#,##0." + "0" * decimals).rstrip(".")


class _Series(NamedTuple):
    chart: Any
    name: str
    places: Floats
    drawn: Options


class Points:
    """Collects the series of a page's charts, and puts their points below what is printed."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._series: list[_Series] = []

    def add(self, chart: Any, name: str, places: Floats, drawn: Options) -> int:
        """`places` is points by across and up. Return the series' position in its chart."""
        self._series.append(_Series(chart, name, places, drawn))
        return sum(series.chart is chart for series in self._series) - 1

    def finish(self, column: int = 0) -> None:
        """Finish the page too. The points start at `column`."""
        page, sheet = self._page, self._page.sheet
        page.finish()
        if not self._series:
            return
        sheet.print_area(0, 0, page.row - 1, max(page.widths))
        muted, top = page.style("note", text_wrap=False, align="general"), page.row + 4
        sheet.write_string(top - 2, column, "The points behind the charts, across and up", muted)
        names = [series.name for series in self._series for _ in series.places]
        across, up = np.vstack([series.places for series in self._series]).T
        sheet.write_columns(top, column, [Cells(cells, muted) for cells in (names, across, up)])
        for chart, name, places, drawn in self._series:
            body = Area(top, column + 1, top + len(places), column + 3)
            cells = {"categories": page.cells(body, 0), "values": page.cells(body, 1)}
            chart.add_series({"name": as_name(name), **cells, **drawn})
            top = body.bottom
