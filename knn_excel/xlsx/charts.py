"""The chart settings that XlsxWriter leaves out.

Their absence means "off" only in a file from Excel 2007. In a newer host it can mean smoothed
lines, rounded corners, varied colors or deleted axes.
"""

import re

from knn_excel.xlsx.markup import Document, Node, element

_AXIS = (
    "axId scaling delete=0 axPos majorGridlines minorGridlines title numFmt majorTickMark=out "
    "minorTickMark=none"
)
_LABELS = (
    "dLbl idx layout tx numFmt spPr txPr dLblPos showLegendKey=0 showVal=0 showCatName=0 "
    "showSerName=0 showPercent=0 showBubbleSize=0"
)
_LINE = "idx order tx spPr marker dPt dLbls trendline errBars cat val xVal yVal smooth=0"
# The children of each element in the schema's order, as far as the last one that has a default.
_CHILDREN = {
    "chartSpace": "date1904 lang roundedCorners=0",
    "chart": "title autoTitleDeleted=0 plotArea legend plotVisOnly=0 dispBlanksAs=gap",
    "title": "tx layout overlay=0",
    "legend": "legendPos legendEntry layout overlay=0",
    "areaChart": "grouping varyColors=0",
    "barChart": "barDir grouping varyColors=0",
    "lineChart": "grouping varyColors=0",
    "scatterChart": "scatterStyle varyColors=0",
    "barChart/ser": "idx order tx spPr invertIfNegative=0",
    "barChart/dPt": "idx invertIfNegative=0",
    "lineChart/ser": _LINE,
    "scatterChart/ser": _LINE,
    "catAx": _AXIS,
    "dateAx": _AXIS,
    "valAx": _AXIS,
    "dLbl": _LABELS,
    "dLbls": _LABELS,
}
_POINTS = re.compile(rb"(<c:ptCount .*?)(?=</c:(?:num|str|multiLvlStr)Cache>)", re.S)
_POINTS_WERE_HERE = b"<!---->"


def with_defaults(chart: bytes) -> bytes:
    # The cached points are most of the XML, and need no parsing.
    pieces = _POINTS.split(chart)
    document = Document(_POINTS_WERE_HERE.join(pieces[::2]))
    _complete(document, document.root, "")
    pieces[::2] = bytes(document).split(_POINTS_WERE_HERE)
    return b"".join(pieces)


def _complete(document: Document, node: Node, plot: str) -> None:
    if node.tag == "dLbl" and node.find("delete"):
        return
    order = (_CHILDREN.get(node.tag) or _CHILDREN.get(f"{plot}/{node.tag}", "")).split()
    earlier: tuple[str, ...] = ()
    for tag, _, default in (child.partition("=") for child in order):
        if default and not node.find(tag):
            document.insert(node, element(tag, val=default), after=earlier)
        earlier += (tag,)
    for child in node.children:
        if child.prefix == node.prefix:
            _complete(document, child, node.tag if node.tag.endswith("Chart") else plot)
