"""KNN Map: the rows along their two leading columns, and the regions of each answer."""

from itertools import pairwise
from typing import Any

import numpy as np

from knn_excel.errors import counted
from knn_excel.model.regions import ACROSS, LABEL, Map, Scale
from knn_excel.report import look
from knn_excel.report.answers import names_of, take
from knn_excel.report.charts import as_name, dots, new_chart
from knn_excel.report.comparison import level_of
from knn_excel.report.fit import DIGIT_PIXELS
from knn_excel.report.page import Page
from knn_excel.report.plots import Points, axis_over
from knn_excel.report.run import Run
from knn_excel.report.wording import as_date, listed, one_line, quoted, shown
from knn_excel.table.typed import Column
from knn_excel.xlsx.draft import Cells, Draft

NAME = "KNN Map"
_SQUARE = 12  # pixels, which is what a column of width 1 has
_LEFTS = (1, ACROSS + 3)  # the first column of each picture
_END = _LEFTS[1] + ACROSS
_MOST_MARKED = 120  # more rows would hide the regions
_BANDS = ("#2746A8", "#3FB0E8", "#74B04E", "#F0A020", look.RED)
_CHART = (840, 420)


class _SquaredPage(Page):
    """Across many narrow columns, their padding is most of the room that text has."""

    def _width(self, column: int, span: int = 1) -> float:
        return super()._width(column, span) + (span - 1) * 5 / DIGIT_PIXELS

    def _pixels(self, columns: int) -> float:
        return self._width(0, columns) * DIGIT_PIXELS + 5


def write_map(draft: Draft, run: Run) -> None:
    page = _SquaredPage(draft, NAME, (13, *[1] * (_END - 1)), text_width=118)
    points, seen = Points(page), Map.of(run.outcome)
    page.title("A map of the rows", _subtitle(run, seen))
    if len(seen.dots):
        page.chart(_chart(page, points, run, seen), *_CHART)
        page.gap(4)
        page.text(" ".join(_chart_remarks(run, seen)), "note")
    page.heading("What would be predicted at each spot")
    page.text(_region_lead(run, seen))
    page.gap(4)
    _write_regions(page, run, seen)
    _write_key(page, run, seen)
    page.text(_simplification(run, seen), "note")
    points.finish(_END)


def _column(run: Run, scale: Scale) -> Column:
    return run.target if scale.column == LABEL else run.table.used[scale.column]


def _subtitle(run: Run, seen: Map) -> str:
    across, up = (one_line(_column(run, scale).name) for scale in (seen.across, seen.up))
    count = len(run.table.used)
    if seen.up.column == LABEL:
        return f"{up} against {across}."
    if count == 2:
        return f"{across} and {up}, the two columns that rows are compared on."
    return f"{across} and {up}, the two that say most of the {count:,} columns that rows are compared on."


def _words(run: Run, scale: Scale, values: np.ndarray) -> list[str]:
    column = _column(run, scale)
    if column.kind == "category":
        return [one_line(level_of(column, code), 16) for code in values.tolist()]
    if column.kind == "date":
        return [
            shown(as_date(days if np.ptp(values) < 7 else round(days))) for days in values.tolist()
        ]
    if "%" in column.number_format:
        return [f"{value * 100:.6g}%" for value in values.tolist()]
    commas = "," if abs(values).max() >= 1e4 else ""  # not in a year
    return [f"{value:{commas}.12g}" for value in values.tolist()]


def _shades(run: Run, seen: Map) -> list[tuple[str, str]]:
    """Return each shade's name and color."""
    if (classes := seen.shading.classes) is not None:
        names = [one_line(label, 20) for label in take(run.target.categories, classes)]
        rest = [("other labels", look.GREY)] * (len(names) < len(run.answers.classes))
        return [*zip(names, look.SERIES, strict=False), *rest]
    edges = [run.answers.text(edge) for edge in seen.shading.edges.tolist()]
    if not edges:
        return [(one_line(run.target.name), look.BLUE)]
    names = [
        f"under {edges[0]}",
        *(f"{a} to {b}" for a, b in pairwise(edges)),
        f"{edges[-1]} and up",
    ]
    return list(
        zip(names, take(_BANDS, np.linspace(0, 4, len(names)).round().astype(int)), strict=True)
    )


def _focus_name(run: Run, seen: Map) -> str:
    answers = run.answers
    return names_of(answers.rows, run.table.id_column, answers.positions[[seen.focus]])[0]


def _chart(page: Page, points: Points, run: Run, seen: Map) -> Any:
    sides = seen.across, seen.up
    in_words = [s.levels is not None or _column(run, s).kind == "date" for s in sides]
    axes = [_axis(run, *pair) for pair in zip(sides, in_words, strict=True)]
    axes[0]["name_layout"], axes[1]["name_layout"] = {"x": 0.43, "y": 0.93}, {"x": 0.008, "y": 0.3}
    chart = new_chart(page.draft, "scatter", "", *axes)
    left = 0.15 if in_words[1] else 0.1
    chart.set_plotarea({"layout": {"x": left, "y": 0.04, "width": 0.76 - left, "height": 0.81}})
    unlisted = _add_rows(points, chart, run, seen)
    unlisted += [_add_words(points, chart, run, seen, side) for side in (0, 1) if in_words[side]]
    font = {"name": "Calibri", "size": 10, "color": look.MUTED}
    chart.set_legend({"position": "right", "font": font, "delete_series": unlisted})
    return chart


def _add_rows(points: Points, chart: Any, run: Run, seen: Map) -> list[int]:
    """Return the series that the legend leaves out."""
    marked = [] if np.isnan(seen.spot).any() else [_focus_name(run, seen)]
    diamond = *seen.spot[:, None], dots(look.INK, 13, "diamond")
    for name in marked:
        points.add(chart, name, *diamond)
    for shade, (name, color) in enumerate(_shades(run, seen)):
        if len(own := seen.dots[seen.dot_shades == shade]):
            points.add(chart, name, *own.T, dots(color, 5 if len(seen.dots) > 100 else 7))
    if len(seen.neighbors):
        ring = dots(look.MUTED, 10 if len(seen.dots) > 100 else 12, hollow=True)
        points.add(chart, "Neighbors", *seen.neighbors.T, ring)
    # LibreOffice draws the first series on top and Excel the last, so the diamond is both.
    return [points.add(chart, name, *diamond) for name in marked]


def _axis(run: Run, scale: Scale, in_words: bool) -> dict[str, Any]:
    column = _column(run, scale)
    ticks = scale.ticks if scale.levels is None else np.arange(len(scale.levels) + 1.0)
    own = column.number_format if "%" in column.number_format else ""
    axis = axis_over(ticks, one_line(column.name), own)
    grid = {"visible": True, "line": {"color": look.RULE, "width": 0.75}}
    return axis | {"major_gridlines": grid} | ({"label_position": "none"} if in_words else {})


def _add_words(points: Points, chart: Any, run: Run, seen: Map, side: int) -> int:
    """A scatter chart's axis shows only numbers, so words are the labels of unseen points."""
    scale, other = (seen.up, seen.across) if side else (seen.across, seen.up)
    words = _words(run, scale, scale.ticks if scale.levels is None else scale.levels)
    # XlsxWriter would take a label that starts with "=" for a formula.
    custom = [{"value": "\N{WORD JOINER}" * word.startswith("=") + as_name(word)} for word in words]
    font = {"name": "Calibri", "size": 9, "color": look.MUTED}
    labels = {"value": True, "position": "left" if side else "below", "font": font}
    labels["custom"] = [label | {"font": font} for label in custom]
    unseen = {"line": {"none": True}, "marker": {"type": "none"}, "data_labels": labels}
    places = [scale.ticks, np.full(len(words), other.ends[0])]
    across, up = places[::-1] if side else places
    return points.add(chart, "Axis labels", across, up, unseen)


def _chart_remarks(run: Run, seen: Map) -> list[str]:
    total, target = len(run.table.known), one_line(run.target.name)
    said = [f"Each dot is a labeled row, colored by {target}."]
    if len(seen.dots) < total:
        said.append(f"{len(seen.dots):,} of the {total:,} are drawn.")
    if fanned := [
        one_line(_column(run, s).name) for s in (seen.across, seen.up) if s.levels is not None
    ]:
        said.append(f"Rows with the same {' or '.join(fanned)} are fanned out, so that they show.")
    if seen.focus is None:
        return said
    value = run.answers.text(run.outcome.predictions.values[seen.focus])
    value = quoted(value) if run.answers.classifies else value
    voters, ringed = run.answers.voters[seen.focus], len(seen.neighbors)
    rings = "its neighbors" if ringed == voters else f"{ringed} of its {voters:,} neighbors"
    said.append(
        f"The diamond is {_focus_name(run, seen)}, predicted to be {value}, and rings mark {rings}."
    )
    if (hidden := len(run.table.used) - 2) > 0:
        said.append(
            f"They need not be the nearest dots, since {counted(hidden, 'more column')} went into choosing them."
        )
    return said


def _region_lead(run: Run, seen: Map) -> str:
    said = (
        "With k = 1, every odd row claims a patch of its own. That is overfitting: the map follows "
        "chance as well as the pattern. More neighbors smooth the patches away."
    )
    return said + " Here k = 1 is in use, and a larger k is shown for contrast." * (
        run.in_force["k"] == 1
    )


def _write_regions(page: Page, run: Run, seen: Map) -> None:
    small = {"font_size": 9, "font_color": look.MUTED, "valign": "vcenter"}
    _merge(
        page,
        (page.row, 0, 1, 1),
        one_line(_column(run, seen.up).name, 16) * (seen.up.column != LABEL),
        page.draft.format(align="right", bold=True, shrink=True, **small),
    )
    for left, k in zip(_LEFTS, seen.ks, strict=True):
        title = f"k = {k:,}" + ", as in the predictions" * (k == run.in_force["k"])
        _merge(
            page, (page.row, left, 1, ACROSS), title, page.style("label", align="center", bottom=0)
        )
    page.row += 1
    top, height = page.row, seen.regions.shape[1]
    for left, region in zip(_LEFTS, seen.regions, strict=True):
        page.sheet.write_columns(top, left, _squares(page, run, seen, region))
    for _ in range(height):
        page.gap(_SQUARE)
    if seen.up.column != LABEL:
        for start, size, word, side in _side_labels(run, seen.up, height, 2):
            placed = {
                "valign": ("bottom", "vcenter", "top")[side],
                "align": "right",
                "shrink": True,
            }
            _merge(
                page,
                (top + height - start - size, 0, size, 1),
                word,
                page.draft.format(**small | placed),
            )
    for left in _LEFTS:
        for start, size, word, side in _side_labels(run, seen.across, ACROSS, 10):
            placed = {"align": ("left", "center", "right")[side], "shrink": True}
            _merge(
                page, (page.row, left + start, 1, size), word, page.draft.format(**small | placed)
            )
        _merge(
            page,
            (page.row + 1, left, 1, ACROSS),
            one_line(_column(run, seen.across).name),
            page.draft.format(align="center", bold=True, **small),
        )
    page.row += 2


def _side_labels(run: Run, scale: Scale, count: int, room: int) -> list[tuple[int, int, str, int]]:
    """Return each label's first square, its squares, its text, and 0, 1 or 2 for where it leans."""
    if scale.levels is None:
        words = _words(run, scale, np.linspace(*scale.ends, 3))
        starts = (0, (count - room) // 2, count - room)
        return [(starts[side], room, words[side], side) for side in range(3)]
    _, firsts, sizes = np.unique(scale.middles(count), return_index=True, return_counts=True)
    words = _words(run, scale, scale.levels)
    return [(int(a), int(b), word, 1) for a, b, word in zip(firsts, sizes, words, strict=True)]


def _merge(page: Page, box: tuple[int, int, int, int], text: str, style: Any) -> None:
    top, left, height, width = box
    if height * width > 1:
        page.sheet.merge_range(top, left, top + height - 1, left + width - 1, "", style)
    page.sheet.write_string(top, left, text, style)


def _squares(page: Page, run: Run, seen: Map, region: np.ndarray) -> list[Cells]:
    """Each square is filled in its answer's shade, and may hold a row's dot in that row's color."""
    colors = [color for _, color in _shades(run, seen)] + [look.INK]
    marks, inks = np.full(region.shape, "", object), np.full(region.shape, len(colors) - 1)
    if len(seen.dots) == seen.voters <= _MOST_MARKED:
        at = seen.squares(seen.dots)
        marks[at], inks[at] = "●", seen.dot_shades
    if not np.isnan(seen.spot).any():
        at = seen.squares(seen.spot[None])
        marks[at], inks[at] = "◆", len(colors) - 1
    kinds = (region * len(colors) + inks)[::-1]
    text = {"font_size": 7, "align": "center", "valign": "vcenter"}
    formats = {
        kind: page.draft.format(
            bg_color=_tint(colors[kind // len(colors)]),
            font_color=colors[kind % len(colors)],
            **text,
        )
        for kind in np.unique(kinds).tolist()
    }
    return [
        Cells(cells, None, {at: formats[kind] for at, kind in enumerate(line)})
        for cells, line in zip(marks[::-1].T.tolist(), kinds.T.tolist(), strict=True)
    ]


def _tint(color: str) -> str:
    return "#" + "".join(
        f"{round(255 - (255 - part) * 0.4):02X}" for part in bytes.fromhex(color[1:])
    )


def _write_key(page: Page, run: Run, seen: Map) -> None:
    shades, room = _shades(run, seen), (_END - 1) // 5
    plain = page.draft.format(
        font_size=9, font_color=look.INK, indent=1, align="left", valign="vcenter", shrink=True
    )
    for at, (name, color) in enumerate(shades):
        row, left = page.row + at // 5, 1 + at % 5 * room
        page.sheet.write_blank(row, left, None, page.draft.format(bg_color=_tint(color)))
        _merge(page, (row, left + 1, 1, room - 1), name, plain)
    page.row += (len(shades) + 4) // 5
    page.gap()


def _simplification(run: Run, seen: Map) -> str:
    if seen.exact:
        return "Each square shows the prediction for its middle."
    names = [one_line(_column(run, s).name) for s in (seen.across, seen.up) if s.column != LABEL]
    lacks = [f"the other {counted(len(run.table.used) - len(names), 'column')}"] * (
        len(run.table.used) > len(names)
    )
    lacks += ["the tuning"] * run.outcome.tuned + ["the neighbor rules"] * bool(run.table.rules)
    sample = f", from a sample of {seen.voters:,} rows" * (seen.voters < len(run.table.known))
    without = f" They leave out {listed(lacks)}." if lacks else ""
    return (
        f"These two pictures are simpler than the real model. They show textbook kNN on "
        f"{listed(names)} alone{sample}.{without} A row's real prediction can differ from the color "
        "of its square."
    )
