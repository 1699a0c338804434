"""Labeled ranges, read and fitted once however many formulas refer to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from knn_excel.api.grids import Grid, side_by_side
from knn_excel.api.predicting import Predictor
from knn_excel.errors import KnnError
from knn_excel.settings import Settings
from knn_excel.table.ranges import table_from_ranges, with_grid
from knn_excel.table.typed import Table

MOST_MODELS = 32
MOST_CELLS = 4_000_000  # over all models; the last one used is kept whatever its size


@dataclass
class _Entry:
    key: object
    grids: tuple[Grid, ...]
    cells: int
    made: Any = None
    failure: str = ""

    def serves(self, key: object, grids: tuple[Grid, ...]) -> bool:
        # Comparing with a few tables is quicker than hashing one.
        return self.key == key and all(map(Grid.holds_the_same, self.grids, grids, strict=True))


_recent: list[_Entry] = []  # the last used first


class Learned:
    def __init__(self, known_x: Grid, known_y: Grid, settings: Settings) -> None:
        cells, labels = side_by_side(known_x, known_y)
        self.table = table_from_ranges(None, cells, labels, settings)
        self.height, self._settings = len(cells), settings
        self._predictors: dict[tuple[str, ...], Predictor] = {}

    def with_rows(self, new_x: Grid) -> Table:
        return with_grid(self.table, new_x.cells())

    def predictor(self, table: Table) -> Predictor:
        """New rows whose headers lack a column need a fit without it."""
        columns = tuple(column.name for column in table.used)
        if columns not in self._predictors:
            self._predictors[columns] = Predictor(table, self._settings)
        return self._predictors[columns]


def learned(known_x: Any, known_y: Any, settings: Settings) -> Learned:
    return remembered(Learned, (Grid.of(known_x), Grid.of(known_y)), settings)


def remembered[Kept](
    make: Callable[..., Kept], grids: tuple[Grid, ...], settings: Settings
) -> Kept:
    """Return make(*grids, settings), or what it gave or raised before for the same content."""
    key = make, settings
    position = next((at for at, entry in enumerate(_recent) if entry.serves(key, grids)), None)
    if position is None:
        entry = _Entry(key, grids, sum(grid.size for grid in grids))
        try:
            entry.made = make(*grids, settings)
        except KnnError as error:
            entry.failure = str(error)  # a formula that fails is filled down too
    else:
        entry = _recent.pop(position)
    _recent.insert(0, entry)
    while len(_recent) > 1 and _is_full():
        _recent.pop()
    if entry.failure:
        raise KnnError(entry.failure)
    return entry.made


def _is_full() -> bool:
    return len(_recent) > MOST_MODELS or sum(entry.cells for entry in _recent) > MOST_CELLS
