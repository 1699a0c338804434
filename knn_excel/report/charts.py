"""Native charts in the look of the sheets."""

from collections.abc import Mapping
from typing import Any

from knn_excel.report import look
from knn_excel.report.wording import one_line
from knn_excel.xlsx.draft import Draft

Options = Mapping[str, Any]

_FONT = {"name": "Calibri", "size": 10, "color": look.MUTED, "bold": False}


def new_chart(
    draft: Draft,
    kind: str,
    title: str = "",
    x: Options | None = None,
    y: Options | None = None,
    *,
    legend: bool = True,
) -> Any:
    """Return an XlsxWriter chart. `x` holds its options for the axis across, `y` for the other."""
    chart = draft.add_chart({"type": kind})
    title_font = _FONT | {"size": 12, "color": look.NAVY, "bold": True}
    chart.set_title({"name": as_name(title), "name_font": title_font} if title else {"none": True})
    chart.set_x_axis(_axis(x or {}, gridlines=kind == "bar"))
    chart.set_y_axis(_axis(y or {}, gridlines=kind != "bar"))
    chart.set_legend({"position": "bottom", "font": _FONT} if legend else {"none": True})
    chart.set_chartarea({"border": {"color": look.RULE}})
    return chart


def _axis(options: Options, gridlines: bool) -> dict[str, Any]:
    axis = {
        "name_font": _FONT,
        "num_font": _FONT,
        "line": {"none": True} if gridlines else {"color": look.GREY},
        "major_tick_mark": "none",
        "minor_tick_mark": "none",
        "label_position": "low",
        "major_gridlines": {"visible": gridlines, "line": {"color": look.RULE, "width": 0.75}},
        **options,
    }
    return axis | {"name": as_name(options["name"])} if "name" in options else axis


def as_name(text: str) -> str:
    """Return text for a title or a series, which XlsxWriter must not take for a cell's address."""
    return one_line(text, 80).replace("!", "!\N{WORD JOINER}")


def line(color: str, width: float = 2.25, dash: str = "solid") -> dict[str, Any]:
    """Return the options that draw a series as a line."""
    return {"line": {"color": color, "width": width, "dash_type": dash}, "marker": {"type": "none"}}


def dots(
    color: str, size: int = 6, shape: str = "circle", *, hollow: bool = False
) -> dict[str, Any]:
    """Return the options that draw a series as dots."""
    fill = {"none": True} if hollow else {"color": color}
    marker = {"type": shape, "size": size, "fill": fill, "border": {"color": color}}
    return {"line": {"none": True}, "marker": marker}


def bars(color: str, number_format: str = "") -> dict[str, Any]:
    """Return the options that draw a series as bars, each with its value if a format is given."""
    labels = {"value": True, "num_format": number_format, "font": _FONT}
    return {"fill": {"color": color}, "gap": 45} | (
        {"data_labels": labels} if number_format else {}
    )
