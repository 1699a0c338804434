"""Tiny tables whose answers follow from the rules, and textbook cases with published answers."""

import json
import subprocess
import sys

import pytest

from tests.model.tables import learnable
from tests.support import shared


def agrees(found, expected):
    """None is not checked, and "" stands for a row with no prediction."""
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(agrees, found, expected, strict=True))
    return expected is None or ("" if found is None else found) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["rules", "published"])
def test_the_cases_give_their_known_answers(knn, name):
    folder = shared(f"data/{name}")
    for case in json.loads((folder / "CASES.json").read_text("utf-8")):
        ran = knn("predict", folder / case.pop("file"), *case.pop("args"), "--json", "--no-save")
        if "error" in case:
            assert (ran.status, case["error"] in ran.err) == (2, True), case
            continue
        record = json.loads(ran.out)
        first = record["predictions"][0]
        found = first | {
            "predictions": [row["prediction"] for row in record["predictions"]],
            "used": [column["name"] for column in record["columns"] if column["used"]],
            "distances": [neighbor["distance"] for neighbor in first["neighbors"]],
            "neighbor_rows": [neighbor["row"] for neighbor in first["neighbors"]],
        }
        for key, expected in case.items():
            assert agrees((record | found)[key], expected), (record["input"], key)


@pytest.mark.parametrize(("task", "settings"), [("classify", "tune='k'"), ("regress", "k=5")])
def test_a_small_textbook_job_imports_no_heavy_library(tmp_path, task, settings):
    rows = learnable(1, 520, task)
    rows[500:] = [row | {"y": None} for row in rows[500:]]
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    text = "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in lines)
    (tmp_path / "table.csv").write_text(text, "utf-8")
    script = f"import sys, knn_excel; knn_excel.predict('table.csv', {settings}).save()"
    command = [sys.executable, "-c", f"{script}; print(*sys.modules)"]
    modules = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert "knn_excel.report.sheets" in modules
    assert not {"numba", "scipy", "sklearn", "pandas", "openpyxl"} & set(modules)
