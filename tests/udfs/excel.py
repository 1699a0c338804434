"""The side of the tests that plays Excel. Faking COM spoils a process, so it gets its own."""

import io
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from types import SimpleNamespace

MODULE = "knn_excel.udfs"
OMITTED = -2147352572
NA, DIV0, SPILL = -2146826246, -2146826281, -2146826243
SHEET_ROWS = 1_048_576


@dataclass
class Reference:
    """Cells passed by reference. With `height`, blank rows follow down to that many."""

    rows: list
    height: int = 0
    parts: int = 1


def start(yardstick):
    sys.path.insert(0, yardstick)
    import fake_com  # noqa: F401


def call(function, *arguments):
    import fake_com

    return fake_com.call(MODULE, function, *map(_as_com, arguments))


def call_on_a_sheet_in_use(function, new, *columns):
    """Pass whole columns of a sheet that knows its used range. Also return the rows fetched."""
    import fake_com

    fetched = []

    def whole(rows):
        def top(first, last):
            fetched.append(last)
            return _as_com(Reference(rows, last))

        area = fake_com.Range(((None,) * len(rows[0]),) * SHEET_ROWS)
        del area.Value  # fetching all of it fails
        area.Worksheet = type(area.Worksheet)()
        area.Worksheet.UsedRange = SimpleNamespace(Row=1, Rows=SimpleNamespace(Count=len(rows) + 9))
        area.Worksheet.Cells = lambda row, column: row
        area.Worksheet.Range = top
        return area

    return fake_com.call(MODULE, function, _as_com(new), *map(whole, columns)), fetched


def stock_import():
    """Return the VBA that xlwings' Import Functions writes, and the help that it registers."""
    from importlib import import_module

    from xlwings.udfs import generate_vba_wrapper

    module, vba = import_module(MODULE), io.StringIO()
    generate_vba_wrapper(MODULE, module, vba, SimpleNamespace(Name="book.xlsm"))
    declared = [f.__xlfunc__ for f in vars(module).values() if hasattr(f, "__xlfunc__")]
    help = {f["name"]: [f["ret"]["doc"], *(a["doc"] for a in f["args"])] for f in declared}
    return vba.getvalue(), help


def _as_com(argument):
    import fake_com

    if not isinstance(argument, Reference):
        return argument
    rows = tuple(tuple(map(_cell, row)) for row in argument.rows)
    rows += tuple(tuple([None] * len(rows[0])) for _ in range(argument.height - len(rows)))
    area = fake_com.Range(rows[0][0] if len(rows) == len(rows[0]) == 1 else rows)
    area.Areas = SimpleNamespace(Count=argument.parts)
    return area


def _cell(value):
    import fake_com

    if isinstance(value, datetime):
        return fake_com.ComTime.combine(value.date(), value.time(), UTC)
    return float(value) if type(value) is int and value > -2_000_000_000 else value
