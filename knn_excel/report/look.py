"""The colors and cell styles of every sheet and template."""

from typing import Any

from knn_excel.xlsx.draft import Draft, Format

INK = "#1F2933"
MUTED = "#66727F"
RULE = "#DDE3EA"
NAVY = "#1F3A5F"
BLUE = "#2A6FB0"
TINT = "#E8F1FA"
ORANGE = "#D9730D"
GREEN = "#2E8B57"
RED = "#C0392B"
GREY = "#A9B4C0"
WHITE = "#FFFFFF"
# For classes and other series. Neighbors in this list differ for color-blind readers too.
SERIES = (BLUE, ORANGE, GREEN, "#A5569E", "#56B4E9", RED, "#C9A800", "#7A5C3E", NAVY, GREY)

_CELL = {"font_color": INK, "valign": "vcenter", "bottom": 1, "bottom_color": RULE}
_PROSE = {"font_color": INK, "valign": "vcenter", "text_wrap": True, "align": "left"}
_LINK = {"font_color": BLUE, "underline": 1}
_AMBER = {"bg_color": "#FDF0DC", "font_color": "#7A4100"}

STYLES: dict[str, dict[str, Any]] = {
    # Text across the page
    "title": {"font_color": NAVY, "font_size": 18, "bold": True, "valign": "vcenter"},
    "heading": {"font_color": NAVY, "font_size": 13, "bold": True, "valign": "bottom"},
    "text": _PROSE,
    "note": _PROSE | {"font_color": MUTED},
    "lead": _PROSE | {"font_color": NAVY, "font_size": 14, "bg_color": TINT, "indent": 1},
    "warning": _PROSE | _AMBER | {"indent": 1},
    "code": _PROSE | {"bg_color": "#F3F5F7", "indent": 1},
    # Cells of a table
    "header": _PROSE | {"font_color": WHITE, "bg_color": NAVY, "bold": True},
    "cell": _CELL,
    "muted": _CELL | {"font_color": MUTED},
    "label": _CELL | {"bold": True},
    "answer": _CELL | {"font_color": NAVY, "bg_color": TINT, "bold": True},
    "flag": _CELL | _AMBER,
    "link": _CELL | _LINK,
    "input": _CELL | {"bg_color": "#FFF9DB", "border": 1, "border_color": "#D9C36A"},
}


def style(draft: Draft, name: str, number_format: str = "", **more: Any) -> Format:
    """Return one of STYLES, with a number format and any other XlsxWriter properties."""
    properties = STYLES[name] | more
    if number_format:
        properties["num_format"] = number_format
    return draft.format(**properties)
