"""Sources that are not files: DataFrames, worksheets, ranges and grids of cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from knn_excel.errors import KnnError
from knn_excel.table.block import Block, column_names
from knn_excel.xlsx.limits import check_extent
from knn_excel.xlsx.refs import Area
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import UNCALCULATED, Strip, strips_of

# What COM hands over for an error cell is this plus the error's number.
_COM_ERROR = -2146828288
_ERROR_NAMES = {
    2000: "#NULL!", 2007: "#DIV/0!", 2015: "#VALUE!", 2023: "#REF!", 2029: "#NAME?", 2036: "#NUM!",
    2042: "#N/A", 2043: "#GETTING_DATA", 2045: "#SPILL!", 2046: "#CONNECT!", 2047: "#BLOCKED!",
    2048: "#UNKNOWN!", 2049: "#FIELD!", 2050: "#CALC!", 2051: "#BUSY!",
}  # fmt: skip


def is_from(library: str, source: object) -> bool:
    """Tell by the class, so that no library is imported only to ask."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(source).__mro__)


def frame_block(frame: Any, origin: str) -> Block:
    """Take a DataFrame as it is, as if it stood at A1. A Series is one row."""
    if frame.ndim == 1:
        frame = frame.to_frame().T
    headers = [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns
    ]
    names, unnamed = column_names(headers, range(len(headers)))
    return Block(
        {name: _series_strip(frame.iloc[:, at]) for at, name in enumerate(names)},
        np.arange(1, len(frame) + 1),
        {name: at for at, name in enumerate(names)},
        header_row=0,
        area=Area(0, 0, len(frame) + 1, max(len(names), 1)),
        origin=origin,
        unnamed=unnamed,
        verbatim=True,
    )


def _series_strip(series: Any) -> Strip:
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
        largest = 2.0**53 if series.dtype.kind in "iu" else np.inf
        if not np.any(np.abs(numbers) >= largest):
            return Strip(numbers)
    return Strip.of(series.tolist())


def worksheet_sheet(worksheet: Any) -> Sheet:
    """Read an openpyxl worksheet. It holds either formulas or their results, never both."""
    if not hasattr(worksheet, "iter_rows"):
        raise KnnError("Pass one worksheet, such as workbook.active, or the workbook's path.")
    check_extent(f'Sheet "{worksheet.title}"', worksheet.max_row or 0, worksheet.max_column or 0)
    formulas, formats = {}, {}

    def value(cell: Any) -> Any:
        if cell.value is not None and cell.row <= 200:
            formats[cell.row - 1, cell.column - 1] = cell.number_format
        if cell.data_type != "f":
            return cell.value
        formulas[cell.row - 1, cell.column - 1] = str(getattr(cell.value, "text", cell.value))
        return UNCALCULATED

    rows = ([value(cell) for cell in row] for row in worksheet.iter_rows(min_row=1, min_col=1))
    merged = getattr(worksheet, "merged_cells", ())
    heights = getattr(worksheet, "row_dimensions", {})
    return Sheet(
        worksheet.title,
        strips_of(rows),
        [Area(at.min_row - 1, at.min_col - 1, at.max_row, at.max_col) for at in merged],
        [number - 1 for number, row in heights.items() if row.hidden],
        formula=lambda row, column: formulas.get((row, column), ""),
        number_format=lambda row, column: formats.get((row, column), ""),
    )


def range_sheet(cells: Any) -> Sheet:
    """Read an xlwings range into a sheet that holds it alone, where it stood."""
    if not hasattr(cells, "options"):
        raise KnnError('Pass a range, such as sheet["A1"].expand(), or the workbook\'s path.')
    strips = grid_strips(cells.options(ndim=2, err_to_str=True).value)
    top, left = cells.row - 1, cells.column - 1
    placed = [Strip.joined([Strip.blank(top), strip]) for strip in strips]
    return Sheet(cells.sheet.name, [Strip.blank(len(placed[0]))] * left + placed)


def grid_strips(grid: Sequence[Sequence[Any]]) -> list[Strip]:
    if len(grid) == 1 and set(map(type, grid[0])) == {float}:
        numbers = np.array(grid, float).T
        if np.isfinite(numbers).all():
            return list(map(Strip, numbers))
    return strips_of(grid, _grid_strip)


def _grid_strip(cells: list[Any]) -> Strip:
    if int in set(map(type, cells)):
        cells = [_ERROR_NAMES.get(c - _COM_ERROR, c) if type(c) is int else c for c in cells]
    return Strip.of(cells)
