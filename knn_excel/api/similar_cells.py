"""What KNN_SIMILAR answers."""

from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from knn_excel.api.cells import LONGEST_TEXT, Block
from knn_excel.api.grids import Grid
from knn_excel.api.learned import remembered
from knn_excel.api.lookalikes import compared, matches_of
from knn_excel.api.options import read_options
from knn_excel.api.problem import problem_of
from knn_excel.errors import KnnError
from knn_excel.model.similar import Comparison
from knn_excel.report.answers import blank_for_nan, ids_of
from knn_excel.report.wording import one_line, shown
from knn_excel.settings import Settings
from knn_excel.table.ranges import table_from_ranges

_HEADERS = ("Unusualness", "Flags", "Nearest row", "Distance", "Lookalikes")


def similar(table_x: Any, chosen: Any = None, k: Any = None, options: Any = None) -> Block:
    settings = read_options(options, "similar", k=k)
    like = settings.like
    if chosen is not None:
        cells = chain.from_iterable(Grid.of(chosen).cells())
        if not (named := tuple(filter(str.strip, map(shown, cells)))):
            raise KnnError("chosen is blank. Give an ID or a row number, or leave it out.")
        like = (*named, *(like or ()))
    rows = remembered(_Rows, (Grid.of(table_x),), replace(settings, like=None))
    return rows.like(like) if like else [list(line) for line in rows.each]


class _Rows:
    """A range, read and scaled once however many formulas ask about its rows."""

    def __init__(self, table_x: Grid, settings: Settings) -> None:
        cells = table_x.cells()
        try:
            self._table = table_from_ranges(None, cells, None, settings)
        except KnnError as error:
            raise KnnError(str(error).replace("known_x", "table_x")) from None
        self._height, self._settings = len(cells), settings
        self._comparison = Comparison(problem_of(self._table), settings)

    @cached_property
    def each(self) -> Block:
        run = compared(self._table, self._comparison, self._settings)
        found, known = run.found, self._table.known
        block: Block = [[None] * len(_HEADERS) for _ in range(self._height)]
        if known.header_row:
            block[known.header_row - 1] = list(_HEADERS)
        columns = (
            blank_for_nan(found.unusualness),
            ["; ".join(flags) for flags in run.flags(found.rows)],
            [int(known.numbers[row]) if row >= 0 else None for row in found.nearest.tolist()],
            blank_for_nan(found.distance),
            [one_line(names, LONGEST_TEXT) for names in run.nearest_names(found.rows)],
        )
        for number, *line in zip(known.numbers.tolist(), *columns, strict=True):
            block[number - 1] = line
        return block

    def like(self, chosen: tuple[str, ...]) -> Block:
        table = self._table
        matches = matches_of(table, self._comparison, replace(self._settings, like=chosen))
        columns = {
            "Rank": matches.ranks.tolist(),
            "Row": table.known.numbers[matches.rows].tolist(),
            "Distance": matches.distances.tolist(),
            "Like row": table.known.numbers[matches.like].tolist(),
        }
        if table.id_column:
            columns["ID"] = ids_of(table.known, table.id_column, matches.rows)
        return [list(columns), *map(list, zip(*columns.values(), strict=True))]
