"""KNN Map: the rows along their two leading columns, and the regions of each answer."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from knn_excel.arrays import Floats, Ints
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
LEFTS = (1, ACROSS + 3)  # the first column of each picture of regions
_END = LEFTS[1] + ACROSS
_SQUARE = 12  # pixels, which is what a column of width 1 has
_CHART = (840, 420)
_MOST_MARKED = 120  # more rows would hide the regions
_KEYS_ACROSS = 5
_BANDS = ("#2746A8", "#3FB0E8", "#74B04E", "#F0A020", look.RED)
_FONT = {"name": "Calibri", "size": 10, "color": look.MUTED}


def write_map(draft: Draft, run: Run) -> None:
    _MapPage(draft, run).write()


class _MapPage(Page):
    def __init__(self, draft: Draft, run: Run) -> None:
        super().__init__(draft, NAME, (14, *[1] * (_END - 1)), text_width=118)
        self._run, self._map, self._points = run, Map.of(run.outcome), Points(self)
        self._sides = self._map.across, self._map.up
        self._has_diamond = not np.isnan(self._map.spot).any()

    def _width(self, column: int, span: int = 1) -> float:
        """Across many narrow columns, their padding is much of the room that text has."""
        return super()._width(column, span) + (span - 1) * 5 / DIGIT_PIXELS

    def _pixels(self, columns: int) -> float:
        return self._width(0, columns) * DIGIT_PIXELS + 5

    def write(self) -> None:
        self.title("A map of the rows", self._subtitle())
        if len(self._map.dots):
            self.chart(self._scatter(), *_CHART)
            self.gap(4)
            self.text(" ".join([*self._about_dots(), *self._about_diamond()]), "note")
        self.heading("What would be predicted at each spot")
        self.text(self._about_regions())
        self.gap(4)
        self._write_regions()
        self._write_key()
        self.text(self._simplification(), "note")
        self._points.finish(_END)

    def _column(self, scale: Scale) -> Column:
        return self._run.target if scale.column == LABEL else self._run.table.used[scale.column]

    def _name(self, scale: Scale) -> str:
        return one_line(self._column(scale).name)

    def _words(self, scale: Scale, values: Floats) -> list[str]:
        column, numbers = self._column(scale), values.tolist()
        if column.kind == "category":
            return [one_line(level_of(column, code), 18) for code in numbers]
        if column.kind == "date":
            return [shown(as_date(days if np.ptp(values) < 7 else days // 1)) for days in numbers]
        if "%" in column.number_format:
            return [f"{number * 100:.6g}%" for number in numbers]
        commas = "," if abs(values).max() >= 1e4 else ""  # not in a year
        return [f"{number:{commas}.12g}" for number in numbers]

    @cached_property
    def _shades(self) -> list[tuple[str, str]]:
        """Each shade's name and color."""
        run, shading = self._run, self._map.shading
        if shading.classes is not None:
            names = [one_line(label, 24) for label in take(run.target.categories, shading.classes)]
            rest = [("other labels", look.GREY)] * (len(names) < len(run.answers.classes))
            return [*zip(names, look.SERIES, strict=False), *rest]
        edges = [run.answers.text(edge) for edge in shading.edges.tolist()]
        if not edges:
            return [(one_line(run.target.name), look.BLUE)]
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        names = [f"under {edges[0]}", *between, f"{edges[-1]} and up"]
        colors = take(_BANDS, np.linspace(0, len(_BANDS) - 1, len(names)).round().astype(int))
        return list(zip(names, colors, strict=True))

    @cached_property
    def _diamond_name(self) -> str:
        answers, focus = self._run.answers, np.array([self._map.focus])
        return names_of(answers.rows, self._run.table.id_column, answers.positions[focus])[0]

    def _scatter(self) -> Any:
        across, up = map(self._axis, self._sides)
        across["name_layout"], up["name_layout"] = {"x": 0.42, "y": 0.93}, {"x": 0.008, "y": 0.3}
        chart = new_chart(self.draft, "scatter", "", across, up)
        left = 0.18 if self._is_in_words(self._map.up) else 0.1
        chart.set_plotarea({"layout": {"x": left, "y": 0.04, "width": 0.78 - left, "height": 0.81}})
        unlisted = self._add_rows(chart)
        unlisted += [self._add_words(chart, s) for s in self._sides if self._is_in_words(s)]
        chart.set_legend({"position": "right", "font": _FONT, "delete_series": unlisted})
        return chart

    def _is_in_words(self, scale: Scale) -> bool:
        return scale.levels is not None or self._column(scale).kind == "date"

    def _axis(self, scale: Scale) -> dict[str, Any]:
        ticks = scale.ticks if scale.levels is None else np.arange(len(scale.levels) + 1.0)
        own = self._column(scale).number_format
        axis = axis_over(ticks, self._name(scale), own if "%" in own else "")
        axis["major_gridlines"] = {"visible": True, "line": {"color": look.RULE, "width": 0.75}}
        return axis | {"label_position": "none" if self._is_in_words(scale) else "low"}

    def _add_rows(self, chart: Any) -> list[int]:
        """Return the series that the legend leaves out."""
        seen, add = self._map, self._points.add
        size = 5 if len(seen.dots) > 100 else 7

        def add_diamond() -> int:
            return add(chart, self._diamond_name, seen.spot[None], dots(look.INK, 13, "diamond"))

        if self._has_diamond:
            add_diamond()
        for shade, (name, color) in enumerate(self._shades):
            if len(own := seen.dots[seen.dot_shades == shade]):
                add(chart, name, own, dots(color, size))
        if len(seen.neighbors):
            add(chart, "Neighbors", seen.neighbors, dots(look.MUTED, size + 5, hollow=True))
        # LibreOffice draws the first series on top and Excel the last, so the diamond is both.
        return [add_diamond()] if self._has_diamond else []

    def _add_words(self, chart: Any, scale: Scale) -> int:
        """A scatter chart's axis shows only numbers, so words are the labels of unseen points."""
        side = int(scale is self._map.up)
        words = self._words(scale, scale.ticks if scale.levels is None else scale.levels)
        # XlsxWriter would take a label that starts with "=" for a formula.
        texts = ("\N{WORD JOINER}" * word.startswith("=") + as_name(word) for word in words)
        custom = [{"value": text, "font": _FONT | {"size": 9}} for text in texts]
        labels = {"value": True, "position": ("below", "left")[side], "custom": custom}
        places = np.tile([each.ends[0] for each in self._sides], (len(words), 1))
        places[:, side] = scale.ticks
        unseen = {"line": {"none": True}, "marker": {"type": "none"}, "data_labels": labels}
        return self._points.add(chart, "Axis labels", places, unseen)

    def _write_regions(self) -> None:
        across, up = self._sides
        top, height = self.row + 1, self._map.regions.shape[1]
        for left, k, region in zip(LEFTS, self._map.ks, self._map.regions, strict=True):
            title = f"k = {k:,}" + ", as in the predictions" * (k == self._run.in_force["k"])
            self._label((top - 1, left, 1, ACROSS), title, bold=True, font_size=11)
            self.sheet.write_columns(top, left, self._squares(region))
            for start, size, word, lean in self._side_labels(across, ACROSS, 10):
                align = ("left", "center", "right")[lean]
                self._label((top + height, left + start, 1, size), word, align=align)
            self._label((top + height + 1, left, 1, ACROSS), self._name(across), bold=True)
        if up.column != LABEL:
            self._label((top - 1, 0, 1, 1), one_line(self._name(up), 22), bold=True, align="right")
            labels = self._side_labels(up, height, 1)
            words = {height - 1 - start - size // 2: word for start, size, word, _ in labels}
            style = self.style("note", font_size=8, align="right", text_wrap=False)
            self.sheet.write_columns(top, 0, [Cells(list(map(words.get, range(height))), style)])
        self.row = top
        for _ in range(height):
            self.gap(_SQUARE)
        self.row += 2

    def _side_labels(self, scale: Scale, count: int, room: int) -> list[tuple[int, int, str, int]]:
        """Each label's first square, how many it covers, its text, and 0 to 2 for its leaning."""
        if scale.levels is None:
            words = self._words(scale, np.linspace(*scale.ends, 3))
            return [((count - room) * lean // 2, room, words[lean], lean) for lean in range(3)]
        _, firsts, sizes = np.unique(scale.middles(count), return_index=True, return_counts=True)
        labels = zip(firsts.tolist(), sizes.tolist(), self._words(scale, scale.levels), strict=True)
        return [(first, size, word, 1) for first, size, word in labels]

    def _label(self, box: tuple[int, int, int, int], text: str, **more: Any) -> None:
        top, left, height, width = box
        small = {"font_size": 9, "align": "center", "text_wrap": False, "shrink": True}
        style = self.style("text" if "bold" in more else "note", "", **small | more)
        if height * width > 1:
            self.sheet.merge_range(top, left, top + height - 1, left + width - 1, "", style)
        self.sheet.write_string(top, left, text, style)

    def _squares(self, region: Ints) -> list[Cells]:
        """Each is filled in its answer's shade, and may hold a row's dot in that row's color."""
        seen, colors = self._map, [*(color for _, color in self._shades), look.INK]
        marks, inks = np.full(region.shape, "", object), np.full(region.shape, len(colors) - 1)
        if len(seen.dots) == seen.voters <= _MOST_MARKED:
            at = seen.squares(seen.dots)
            marks[at], inks[at] = "●", seen.dot_shades
        if self._has_diamond:
            at = seen.squares(seen.spot[None])
            marks[at], inks[at] = "◆", len(colors) - 1
        kinds, formats = region * len(colors) + inks, {}
        for kind in np.unique(kinds).tolist():
            fill, ink = (colors[at] for at in divmod(kind, len(colors)))
            formats[kind] = self.draft.format(
                bg_color=tint(fill), font_color=ink, font_size=7, align="center", valign="vcenter"
            )
        return [
            Cells(cells, None, dict(enumerate(map(formats.__getitem__, line))))
            for cells, line in zip(marks[::-1].T.tolist(), kinds[::-1].T.tolist(), strict=True)
        ]

    def _write_key(self) -> None:
        room = (_END - 1) // _KEYS_ACROSS
        for at, (name, color) in enumerate(self._shades):
            row, left = self.row + at // _KEYS_ACROSS, 1 + at % _KEYS_ACROSS * room
            self.sheet.write_blank(row, left, None, self.draft.format(bg_color=tint(color)))
            self._label((row, left + 1, 1, room - 1), f" {name}", align="left")
        self.row += (len(self._shades) - 1) // _KEYS_ACROSS + 1
        self.gap()

    def _subtitle(self) -> str:
        (across, up), count = map(self._name, self._sides), len(self._run.table.used)
        if self._map.up.column == LABEL:
            return f"Drawn by {across} and by the answer, {up}."
        which = "the two" if count == 2 else f"the leading two of the {count:,}"
        return f"Drawn by {across} and {up}, {which} columns that rows are compared on."

    def _about_dots(self) -> list[str]:
        total, drawn = len(self._run.table.known), len(self._map.dots)
        said = [f"Each dot is a labeled row, colored by {one_line(self._run.target.name)}."]
        if drawn < total:
            said.append(f"{drawn:,} of the {total:,} are drawn.")
        if fanned := " or ".join(self._name(scale) for scale in self._sides if scale.fan):
            said.append(f"Rows with the same {fanned} are fanned out, so that they show.")
        return said

    def _about_diamond(self) -> list[str]:
        run, focus = self._run, self._map.focus
        if focus is None:
            return []
        value = run.answers.text(run.outcome.predictions.values[focus])
        value = quoted(value) if run.answers.classifies else value
        voters, ringed = run.answers.voters[focus], len(self._map.neighbors)
        rings = "its neighbors" if ringed == voters else f"{ringed} of its {voters:,} neighbors"
        said = [f"The diamond is {self._diamond_name}, predicted to be {value}."]
        said.append(f"Rings mark {rings}.")
        if (hidden := len(run.table.used) - 2) > 0:
            more = counted(hidden, "more column")
            said.append(f"They need not be the nearest dots, since {more} helped to choose them.")
        return said

    def _about_regions(self) -> str:
        if np.array_equal(*self._map.regions):
            return f"Here k = 1 and k = {self._map.ks[1]:,} give the same picture."
        said = (
            "With k = 1, every odd row claims a patch of its own. That is overfitting: the map "
            "follows chance as well as the pattern. More neighbors smooth the patches away."
        )
        contrast = " Here k = 1 is in use, and a larger k is shown for contrast."
        return said + contrast * (self._run.in_force["k"] == 1)

    def _simplification(self) -> str:
        run, seen = self._run, self._map
        if seen.exact:
            return "Each square shows the prediction for its middle."
        names = [self._name(scale) for scale in self._sides if scale.column != LABEL]
        others = len(run.table.used) - len(names)
        lacks = [counted(others, "other column")] if others else []
        lacks += ["the tuning"] * run.outcome.tuned + ["the neighbor rules"] * bool(run.table.rules)
        sample = f", from a sample of {seen.voters:,} rows" * (seen.voters < len(run.table.known))
        without = f" They leave out {listed(lacks)}." if lacks else ""
        return (
            "These two pictures are simpler than the real model. They show textbook kNN on "
            f"{listed(names)} alone{sample}.{without} A row's real prediction can differ from the "
            "color of its square."
        )


def tint(color: str) -> str:
    parts = (round(255 - (255 - part) * 0.4) for part in bytes.fromhex(color[1:]))
    return "#" + bytes(parts).hex().upper()
