"""One new row that has no header of its own: typed as a setting, or left somewhere on the sheet."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from knn_excel.errors import KnnError
from knn_excel.table import words
from knn_excel.table.block import Block
from knn_excel.table.names import column_named, matched
from knn_excel.table.new_rows import TYPED
from knn_excel.xlsx.refs import Area, area_of
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Cell, Strip

_REFERENCE = r"\$?[A-Z]{1,3}\$?\d+"
_DIFFERENCE = re.compile(
    rf"(?<![!\w$])({_REFERENCE}(?::{_REFERENCE})?)[-,]({_REFERENCE}(?::{_REFERENCE})?)"
)
_MOST_LABELS = 200

Places = Mapping[str, tuple[int, int]]


def is_typed_row(where: str) -> bool:
    return "=" in where.strip()[1:] and not where.strip().startswith("'")


def typed_row(text: str, table: Block) -> Block:
    """Read "Visits=10; Clicks=12". Commas may part the columns too."""
    separator = r";" if ";" in text else r",(?=[^,=]*[^\W\d][^,=]*=)"
    cells: dict[str, Cell] = {}
    for pair in filter(str.strip, re.split(separator, text)):
        typed, equals, value = pair.partition("=")
        if not equals:
            raise KnnError(
                f'--new: "{pair.strip()}" has no value. Write a row as Visits=10; Clicks=12.'
            )
        name = column_named(typed, table, "new")
        if name in cells:
            raise KnnError(
                f'--new names column "{name}" twice. It takes one row; put more on a sheet.'
            )
        value = value.strip().strip('"')
        is_plain = re.fullmatch(r"-?(?:0|[1-9]\d{0,14})(?:\.(?!\d{3}$)\d+)?", value)
        cells[name] = float(value) if is_plain else value
    strips = {name: Strip.of([cells[name]]) for name in table.strips if name in cells}
    return Block(strips, np.zeros(1, np.intp), origin=TYPED)


def loose_row(table: Block, target: str | None, others: list[Block]) -> Block | None:
    """Look for a new row on the table's sheet, or as a list of names and values on any."""
    if not table.sheet or not table.area:
        return None
    searches = [(table.sheet, _measured_from(table)), (table.sheet, _under_a_label(table, target))]
    searches += [(block.sheet, _listed(block, table, target)) for block in others if block.sheet]
    for sheet, found in searches:
        for places in found:
            return _row(sheet, places, table)
    return None


def _row(sheet: Sheet, places: Places, table: Block) -> Block:
    rows, columns = zip(*places.values(), strict=True)
    return Block(
        {name: Strip.of([sheet.cell(*places[name])]) for name in table.strips if name in places},
        np.array([min(rows)]),
        {name: column for name, (_, column) in places.items()} if len(set(rows)) == 1 else {},
        area=Area(min(rows), min(columns), max(rows) + 1, max(columns) + 1),
        sheet=sheet,
        file=table.file,
    )


def _measured_from(table: Block) -> Iterator[Places]:
    """The user's own distance formulas say where the new row is: (A2-$F$2)^2."""
    assert table.sheet and table.area
    names, places = {at: name for name, at in table.columns.items()}, {}
    formulas = [table.formula(name).replace(" ", "") for name in table.strips]
    for formula in formulas:
        if not re.search(r"\^2|POWER\(|ABS\(|SUMXMY2\(|SUMSQ\(", formula):
            continue
        for pair in _DIFFERENCE.findall(formula):
            fixed, own = sorted(pair, key=lambda text: not re.search(r"\$\d", text))
            point, cells = area_of(fixed), area_of(own)
            if (
                point
                and cells
                and re.search(r"\$\d", fixed)
                and cells.top == table.rows[0]
                and not point.meets(table.area)
            ):
                for step, column in enumerate(range(cells.left, cells.right)):
                    if (
                        column in names
                        and table.sheet.cell(point.top, point.left + step) is not None
                    ):
                        places[names[column]] = (point.top, point.left + step)
    if places and not any(table.sheet.formula(*place) for place in places.values()):
        yield places


def _under_a_label(table: Block, target: str | None) -> Iterator[Places]:
    """Numbers after or below words such as "New customer", one for each number column."""
    sheet, area = table.sheet, table.area
    assert sheet and area
    numeric = [
        name
        for name, strip in table.strips.items()
        if name != target and 2 * np.isnan(strip.numbers).sum() < len(strip)
        if name in table.unnamed
        or not (words.is_working(name) or words.COUNTER(name) or words.ID(name))
    ]
    for row, column in _labels(sheet, area):
        for at, start in ((row, column + 1), (row + 1, column), (row + 1, column + 1)):
            aligned = {
                name: (at, own) for name, own in table.columns.items() if own != column or at != row
            }
            if not area.holds(at, area.left) and area.left - 1 <= column < area.right:
                given = [
                    name
                    for name in numeric
                    if name in aligned and _is_number(sheet.cell(*aligned[name]))
                ]
                if given and len(given) >= len(numeric) - (target is None):
                    yield {
                        name: place
                        for name, place in aligned.items()
                        if sheet.cell(*place) is not None
                    }
            run = 0
            while _is_number(sheet.cell(at, start + run)) and not area.holds(at, start + run):
                run += 1
            if run == len(numeric) > 1:
                yield {name: (at, start + step) for step, name in enumerate(numeric)}


def _labels(sheet: Sheet, table: Area) -> list[tuple[int, int]]:
    found = []
    for column, strip in enumerate(sheet.columns):
        rows = np.arange(len(strip))
        if table.left <= column < table.right:
            rows = np.append(rows[: table.top], rows[table.bottom :])
        outside = strip.take(rows)
        if len(outside.others) <= _MOST_LABELS:
            found += [(int(row), column) for row in rows[outside.where(_calls_it_new)]]
    return sorted(found)[:_MOST_LABELS]


def _calls_it_new(cell: Cell) -> bool:
    return (
        isinstance(cell, str)
        and words.NEW(cell)
        and not (words.SCORING(cell) or words.SCALED(cell) or words.FIGURES(cell))
    )


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, float)


def _listed(block: Block, table: Block, target: str | None) -> Iterator[Places]:
    """The table's headers down one column, each with a value to its right."""
    sheet, area = block.sheet, block.area
    if not sheet or not area or area.right - area.left != 2 or len(block) > _MOST_LABELS:
        return
    rows = {words.shown(sheet.cell(row, area.left)): row for row in range(area.top, area.bottom)}
    pairs = matched([name for name in table.strips if name not in table.unnamed], rows)
    places = {name: (rows[text], area.left + 1) for name, text in pairs.items()}
    cells = {name: sheet.cell(*place) for name, place in places.items() if name != target}
    given = {
        name: cell for name, cell in cells.items() if not (cell is None or words.is_blank(cell))
    }
    numeric = [name for name in given if not np.isnan(table.strips[name].numbers).all()]
    if len(given) < 2 or not numeric or not all(_is_number(given[name]) for name in numeric):
        return
    heading = " ".join([block.title, *set(block.strips) - block.unnamed - set(pairs.values())])
    is_called_new = words.NEW(f"{heading} {sheet.name}") or len(given) < len(places)
    is_like_a_row = sheet is table.sheet and all(
        _is_among(given[name], table.strips[name]) and not sheet.formula(*places[name])
        for name in numeric
    )
    if not words.FIGURES(heading) and (is_called_new or is_like_a_row):
        yield places


def _is_among(cell: Cell, strip: Strip) -> bool:
    low, high = np.nanmin(strip.numbers), np.nanmax(strip.numbers)
    return isinstance(cell, float) and bool(low <= cell <= high)
