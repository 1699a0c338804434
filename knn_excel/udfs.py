"""=KNN_PREDICT() and its companions, for xlwings. addin/functions.py declares them."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from textwrap import shorten
from typing import Any

import xlwings
from xlwings.conversion import Accessor, Pipeline

from knn_excel.addin.functions import ARGUMENTS, CATEGORY, FAILED, FUNCTIONS, NO_ANSWER, OPTIONAL
from knn_excel.api import cells, similar_cells
from knn_excel.api.grids import TALL, Grid
from knn_excel.api.options import spelled_as_options
from knn_excel.errors import KnnError

_SCATTERED = object()
_ONE_BLOCK = "A range is in several parts. Give one block, and drop columns with the option ignore."


class _Unconverted(Accessor):
    """Hands over cells as COM gives them: converting each costs more than a prediction does."""

    @classmethod
    def reader(cls, options: dict[str, Any]) -> Pipeline:
        return Pipeline([cls._read])

    @staticmethod
    def _read(context: Any) -> None:
        if (area := context.range) is None:
            return
        if (parts := getattr(area.api, "Areas", None)) is not None and parts.Count > 1:
            context.value = _SCATTERED  # Excel would give the values of the first part alone
            return
        height, width = area.shape
        if height > TALL:
            # Fetch only the part in use. If Excel will not say, all of it gives the same answer.
            with suppress(Exception):
                used, top, left = area.sheet.api.UsedRange, area.row, area.column
                rows = max(1, min(height, used.Row + used.Rows.Count - top))
                area = area.sheet.range((top, left), (top + rows - 1, left + width - 1))
        context.value = Grid.of(area.raw_value, height)


def _exposed(name: str, answer: Callable[..., cells.Block]) -> Callable[..., Any]:
    declared = FUNCTIONS[name]

    def function(*arguments: Any, **named: Any) -> Any:
        try:
            if any(argument is _SCATTERED for argument in arguments):
                raise KnnError(_ONE_BLOCK)
            block = answer(*arguments, **named)
        except KnnError as error:
            start = cells.PROBLEM if declared.in_words else FAILED
            return shorten(start + spelled_as_options(str(error)), cells.LONGEST_TEXT)
        return [list(map(_for_excel, row)) for row in block]

    function.__name__, function.__doc__ = name, declared.help
    # xlwings reads the arguments from the signature, where a type hint would select a converter.
    function.__annotations__ = {}
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [_parameter(argument) for argument in declared.arguments]
    )
    for argument in declared.arguments:
        xlwings.arg(argument, _Unconverted, doc=ARGUMENTS[argument])(function)
    # Last, because each xlwings.arg sets these back to their defaults.
    return xlwings.func(category=CATEGORY, call_in_wizard=False)(function)


def _for_excel(cell: Any) -> Any:
    # A large int would travel as a 64-bit integer, which 32-bit Excel does not know.
    return NO_ANSWER if cell is cells.UNANSWERED else float(cell) if type(cell) is int else cell


def _parameter(name: str) -> inspect.Parameter:
    default = None if name in OPTIONAL else inspect.Parameter.empty
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)


KNN_PREDICT = _exposed("KNN_PREDICT", cells.predictions)
KNN_PROBA = _exposed("KNN_PROBA", cells.shares)
KNN_NEIGHBORS = _exposed("KNN_NEIGHBORS", cells.neighbors)
KNN_DISTANCE = _exposed("KNN_DISTANCE", cells.distances)
KNN_ACCURACY = _exposed("KNN_ACCURACY", cells.k_table)
KNN_BEST_K = _exposed("KNN_BEST_K", cells.best_k)
KNN_SIMILAR = _exposed("KNN_SIMILAR", similar_cells.similar)
KNN_CHECK = _exposed("KNN_CHECK", cells.check)
