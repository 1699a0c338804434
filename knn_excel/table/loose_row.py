"""New rows with no header of their own: typed as a setting, or left somewhere on the sheet."""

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
_FIXED_ROW = re.compile(r"\$\d")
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
    if not (sheet := table.sheet) or not (area := table.area):
        return None
    searches = [
        (sheet, _measured_from(table, sheet, area)),
        *((block.sheet, _listed(block, table, target)) for block in others if block.sheet),
        (sheet, _by_a_label(table, target, sheet, area)),
        (sheet, _alone(table, target, others)),
    ]
    return next((_row(on, places, table) for on, found in searches for places in found), None)


def _row(sheet: Sheet, places: Places, table: Block) -> Block:
    rows, columns = zip(*places.values(), strict=True)
    is_across, count = len(set(rows)) == 1, 1
    while is_across and _goes_on(sheet, places, count, table):
        count += 1
    cells = {
        name: sheet.columns[places[name][1]].take(slice(places[name][0], places[name][0] + count))
        if is_across
        else Strip.of([sheet.cell(*places[name])])
        for name in table.strips
        if name in places
    }
    return Block(
        cells,
        np.arange(count) + min(rows),
        {name: column for name, (_, column) in places.items()} if is_across else {},
        area=Area(min(rows), min(columns), max(rows) + count, max(columns) + 1),
        sheet=sheet,
        file=table.file,
    )


def _goes_on(sheet: Sheet, places: Places, down: int, table: Block) -> bool:
    """Return whether another new row stands so far below, and not the first one scaled."""
    below = [
        (row + down, column)
        for row, column in places.values()
        if _is_number(sheet.cell(row, column))
    ]
    if not below or (table.area and table.area.holds(*below[0])) or sheet.formula(*below[0]):
        return False
    label = words.shown(sheet.cell(below[0][0], min(column for _, column in below) - 1))
    is_worked = words.announces_working(label) or words.FIGURES(label)
    return not is_worked and all(_is_number(sheet.cell(*place)) for place in below)


def _measured_from(table: Block, sheet: Sheet, area: Area) -> Iterator[Places]:
    """The user's own distance formulas say where the new row is: (A2-$F$2)^2."""
    names, places = {at: name for name, at in table.columns.items()}, {}
    formulas = [table.formula(name).replace(" ", "") for name in table.strips]
    for pair in _DIFFERENCE.findall(" ".join(filter(words.MEASURES.search, formulas))):
        fixed, own = sorted(pair, key=lambda text: not _FIXED_ROW.search(text))
        point, cells = area_of(fixed) if _FIXED_ROW.search(fixed) else None, area_of(own)
        if point and cells and cells.top == table.rows[0] and not point.meets(area):
            for step, column in enumerate(range(cells.left, cells.right)):
                if column in names and sheet.cell(point.top, point.left + step) is not None:
                    places[names[column]] = (point.top, point.left + step)
    # A cell that is itself worked out is a mean or a scaled value.
    if places and not any(sheet.formula(*place) for place in places.values()):
        yield places


def _number_columns(table: Block, target: str | None) -> list[str]:
    return [
        name
        for name, strip in table.strips.items()
        if name != target and 2 * np.isnan(strip.numbers).sum() < len(strip)
        if name in table.unnamed
        or not (words.is_working(name) or words.COUNTER(name) or words.ID(name))
    ]


def _by_a_label(table: Block, target: str | None, sheet: Sheet, area: Area) -> Iterator[Places]:
    """Numbers after or below words such as "New customer", or before a question mark."""
    numeric = _number_columns(table, target)
    for row, column in _labels(sheet, area):
        starts = [(row, column + 1), (row + 1, column), (row + 1, column + 1), (row + 2, column)]
        if words.is_blank(sheet.cell(row, column)):
            starts = [(row, max(column - len(numeric), 0))]
        for at, start in starts:
            if area.left - 1 <= column < area.right and not area.holds(at, area.left):
                under = {name: (at, own) for name, own in table.columns.items()}
                given = [name for name in numeric if _is_number(sheet.cell(*under[name]))]
                if given and len(given) >= len(numeric) - (target is None):
                    yield {name: p for name, p in under.items() if sheet.cell(*p) is not None}
            run = 0
            while _is_number(sheet.cell(at, start + run)) and not area.holds(at, start + run):
                run += 1
            before = words.shown(sheet.cell(at, start - 1))
            if run == len(numeric) > 1 and not matched([before], table.strips):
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
    if not isinstance(cell, str) or words.SCORING(cell) or words.SCALED(cell):
        return False
    return not cell.strip("?？ ") or (words.NEW(cell) and not words.FIGURES(cell))


def _alone(table: Block, target: str | None, others: list[Block]) -> Iterator[Places]:
    """The sheet's only bare row of numbers, one for each number column and in its range."""
    numeric = _number_columns(table, target)
    rows = [
        block
        for block in others
        if block.sheet is table.sheet and block.header_row is None and not block.title
        if len(block) == 1 and len(block.strips) == len(numeric) > 1
    ]
    for block in rows if len(rows) == 1 else ():
        pairs = dict(zip(numeric, block.strips, strict=True))
        if all(
            _is_among(block.strips[own][0], table.strips[name]) and not block.formula(own)
            for name, own in pairs.items()
        ):
            yield {name: (int(block.rows[0]), block.columns[own]) for name, own in pairs.items()}


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, float)


def _listed(block: Block, table: Block, target: str | None) -> Iterator[Places]:
    """The table's headers down one column, each with a value to its right."""
    sheet, area = block.sheet, block.area
    if not sheet or not area or not 2 <= len(block.strips) <= 3 or len(block) > _MOST_LABELS:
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
    is_like_a_row = (
        sheet is table.sheet
        and len(block.strips) == 2
        and all(
            _is_among(given[name], table.strips[name]) and not sheet.formula(*places[name])
            for name in numeric
        )
    )
    if not words.FIGURES(heading) and (is_called_new or is_like_a_row):
        yield places


def _is_among(cell: Cell, strip: Strip) -> bool:
    low, high = np.nanmin(strip.numbers), np.nanmax(strip.numbers)
    return isinstance(cell, float) and bool(low <= cell <= high)
