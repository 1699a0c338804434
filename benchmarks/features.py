"""Every feature through the command line, Python and the page, on tables of several shapes.

    python -m benchmarks.features ROWS [TABLE...]

ROWS is the number of labeled rows. Name tables, such as dated or formats, to try only those. The
.xls and .ods formats need LibreOffice.
"""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import knn_excel
from benchmarks.tables import SHAPES, made_up, saved, with_history
from benchmarks.timing import KNN_EXCEL, command, in_turns, show
from knn_excel.settings import METRICS
from tests.app.client import Server, served
from tests.support.office import convert

Case = tuple[str, str, pd.DataFrame, dict[str, str]]  # title, verb, table, settings


def cases(rows: int) -> Iterator[Case]:
    tables = {shape: made_up(shape, rows, rows // 20) for shape in SHAPES if shape != "wide"}
    tables["wide"] = made_up("wide", rows // 5, rows // 100)
    tables["mostly new"] = made_up("mixed", rows // 20, rows)
    tables["no new rows"] = made_up("mixed", rows, 0)
    for shape, table in tables.items():
        yield shape, "predict", table, {}
        yield shape, "predict", table, {"tune": "k"}
    mixed, dated = tables["mixed"], with_history(tables["mixed"])
    for metric in METRICS:
        power = {"p": "3"} if metric == "minkowski" else {}
        numbers = mixed.drop(columns=["Region", "Plan"])
        yield "numbers", "predict", numbers, {"tune": "k", "metric": metric, **power}
    for rule in ({}, {"within": "Region"}, {"before": "Day"}, {"group": "Client"}):
        yield "dated", "predict", dated, rule
    yield "prices", "predict", tables["prices"], {"average": "median"}
    yield "mixed", "predict", mixed, {"positive": "type 1"}
    for switch in ("balance", "compare", "beside", "report-only"):
        yield "mixed", "predict", mixed, {switch: "yes"}
    for shape in ("mixed", "duplicates"):
        yield shape, "similar", tables[shape], {}
    yield "blanks", "fill", tables["blanks"], {}


def through_the_page(server: Server, source: Path, verb: str, settings: dict[str, str]) -> None:
    file = server.upload(server.tab(), source.name, source.read_bytes())
    edits = {name.replace("-", "_"): value for name, value in settings.items()}
    server.work(file, "read", verb, **edits)
    server.work(file, "run", verb, **edits)
    assert server.ask("GET", f"{file}/download").status == 200
    server.json("DELETE", file.partition("/files")[0])


def measure(folder: Path, server: Server, rows: int, only: list[str]) -> None:
    output, sources = ["-o", folder / "out.xlsx", "--overwrite"], {}
    for title, verb, table, settings in cases(rows):
        if only and title not in only:
            continue
        if title not in sources:
            sources[title] = saved(table, folder / f"{title}.xlsx")
        settings = {"target": "Outcome"} | settings if title == "no new rows" else settings
        flags = [f"--{name}" + f"={value}" * (value != "yes") for name, value in settings.items()]
        doors = {
            "command": command(KNN_EXCEL, verb, sources[title], *flags, *output),
            "DataFrame": partial(getattr(knn_excel, verb), table, **settings),
            "page": partial(through_the_page, server, sources[title], verb, settings),
        }
        show(f"{rows:,} {title}: {verb} {' '.join(flags)}", in_turns(doors, runs=1))


def measure_formats(folder: Path, rows: int) -> None:
    table, output = made_up("mixed", rows, rows // 20), ["-o", folder / "out.xlsx", "--overwrite"]
    formats = [saved(table, folder / f"formats.{suffix}") for suffix in ("xlsx", "csv")]
    for suffix in ("ods", "xls")[: 1 + (rows < 60_000)] if shutil.which("soffice") else ():
        formats += convert(formats[:1], folder, to=suffix)
    for source in formats:
        door = {"command": command(KNN_EXCEL, "predict", source, *output)}
        show(f"{rows:,} mixed: predict {source.suffix}", in_turns(door, runs=1))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, served(Path(scratch)) as running:
        running.tab()  # an open tab keeps the server up
        size, names = int(sys.argv[1]), sys.argv[2:]
        measure(Path(scratch), running, size, names)
        if "formats" in names or not names:
            measure_formats(Path(scratch), size)
