"""The whole job, from starting the process to a saved workbook, beside two peer scripts."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import made_up, saved
from benchmarks.timing import KNN_EXCEL, command, in_turns, peer, seconds, show

SIZES = (500, 20, 8), (10_000, 1000, 12), (100_000, 5000, 20)  # labeled rows, new rows, columns


def one_file(folder: Path, labeled: int, new: int, columns: int) -> None:
    source = saved(made_up("mixed", labeled, new, columns), folder / "table.xlsx")
    output = folder / "out.xlsx"
    ours = KNN_EXCEL, "predict", source, "-o", output, "--overwrite"
    sides = {"tune k": command(*ours, "--tune", "k"), "default": command(*ours)}
    sides["default"]()  # compiles, the first time
    times = in_turns(sides | {"expert": peer("expert", source, output)}, runs=5)
    times |= in_turns({"tutorial": peer("tutorial", source, output)}, 5 if labeled < 50_000 else 1)
    show(f"{labeled:,} + {new:,} rows, {columns} columns", times)


def batch(folder: Path) -> None:
    (inputs := folder / "inputs").mkdir()
    sources = [saved(made_up("mixed", 200, 10, 8, n), inputs / f"{n}.xlsx") for n in range(100)]
    times = {
        "default": seconds(command(KNN_EXCEL, "predict", inputs, "-o", folder / "outputs")),
        "tutorial": sum(seconds(peer("tutorial", path, folder / "out.xlsx")) for path in sources),
    }
    show("100 workbooks of 200 + 10 rows", times)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        show("start", in_turns({f: command(KNN_EXCEL, f) for f in ("--help", "--version")}, 9))
        for size in SIZES:
            one_file(Path(scratch), *size)
        batch(Path(scratch))
