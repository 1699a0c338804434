"""Imports only point down, as docs/design.md draws them."""

import re
from pathlib import Path

import pytest

import knn_excel

PACKAGE = Path(knn_excel.__file__).parent
DOORS = {"cli", "app", "addin", "udfs"}
OUT_OF_REACH = {
    "xlsx": {"table", "model", "report", "templates", "api", *DOORS},
    "model": {"xlsx", "table", "report", "templates", "api", *DOORS},
    "table": {"model", "report", "templates", "api", *DOORS},
    "report": {"templates", "api", *DOORS},
    "api": DOORS,
}


@pytest.mark.parametrize("room", OUT_OF_REACH)
def test_a_room_imports_nothing_from_above(room):
    source = "".join(path.read_text("utf-8") for path in (PACKAGE / room).rglob("*.py"))
    imported = set(re.findall(r"(?:from|import) knn_excel\.(\w+)", source))
    assert room in imported
    assert not imported & OUT_OF_REACH[room]
