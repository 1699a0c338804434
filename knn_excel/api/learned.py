"""Labeled ranges, read and fitted once however many formulas refer to them."""

from collections.abc import Callable
from typing import Any, TypeVar

from knn_excel.api.grids import Grid, fingerprint, side_by_side
from knn_excel.api.predicting import Predictor
from knn_excel.errors import KnnError
from knn_excel.settings import Settings
from knn_excel.table.ranges import table_from_ranges, with_grid
from knn_excel.table.typed import Table

Kept = TypeVar("Kept")

MOST_MODELS = 32
MOST_BYTES = 32 * 2**20  # of fingerprints, about 9 a cell; a model takes a few times as much

_recent: list[tuple[tuple[bytes, Any, Settings], Any]] = []  # the last used first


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


def remembered(make: Callable[..., Kept], grids: tuple[Grid, ...], settings: Settings) -> Kept:
    """Return make(*grids, settings), or what it gave or raised before for the same content."""
    key = fingerprint(*grids), make, settings
    # Comparing with a few long keys is quicker than hashing one.
    position = next((at for at, entry in enumerate(_recent) if entry[0] == key), None)
    if position is not None:
        _recent.insert(0, _recent.pop(position))
    else:
        try:
            _recent.insert(0, (key, make(*grids, settings)))
        except KnnError as error:
            _recent.insert(0, (key, str(error)))  # a formula that fails is filled down too
        while len(_recent) > 1 and _is_full():
            _recent.pop()
    if isinstance(kept := _recent[0][1], str):
        raise KnnError(kept)
    return kept


def _is_full() -> bool:
    return len(_recent) > MOST_MODELS or sum(len(key[0]) for key, _ in _recent) > MOST_BYTES
