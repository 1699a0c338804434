"""What reaches a terminal or a pipe, seen from outside the process."""

import os
import re
import subprocess
import sys

import pytest

from knn_excel import __version__

HEAVY = {"numpy", "rich", "pydantic", "xlsxwriter", "pandas", "xlwings"}
WORK = """
import sys, time
from knn_excel.cli import console
from knn_excel.progress import announce
console.LONG_SECONDS = float(sys.argv[1])
with console.progress():
    announce(sys.argv[2], 0.5)
    announce(sys.argv[2])
    deadline = time.time() + 30 * (console.LONG_SECONDS == 0 and sys.stderr.isatty())
    while not console._bar and time.time() < deadline:
        time.sleep(0.01)
    console.say("the answer")
print("rich" in sys.modules)
"""


def on_a_terminal(*arguments):
    """Return stdout, and what a terminal on stderr was sent."""
    pty = pytest.importorskip("pty")
    screen, line = pty.openpty()
    command = [sys.executable, "-c", WORK, *arguments]
    environment = {**os.environ, "TERM": "xterm"}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=line, env=environment, text=True)
    os.write(line, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 65536)
    os.close(line)
    os.close(screen)
    return done.stdout, shown.decode().removesuffix("end")


def test_long_work_shows_its_stage_as_plain_text_on_stderr_alone():
    out, shown = on_a_terminal("0", "Reading [bold]a[/red]\x1b]0;title\x07.xlsx")
    assert out == "the answer\nTrue\n"
    assert r"Reading [bold]a[/red]\x1b]0;title\x07.xlsx" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")  # the cursor is back


def test_short_work_shows_no_bar_and_does_not_load_rich():
    assert on_a_terminal("60", "Reading") == ("the answer\nFalse\n", "")


@pytest.mark.parametrize(("stage", "lines"), [("Reading", 0), ("Compiling", 1)])
def test_without_a_terminal_only_compiling_is_said(stage, lines):
    done = subprocess.run([sys.executable, "-c", WORK, "0", stage], capture_output=True, text=True)
    assert done.stdout == "the answer\nFalse\n"
    assert done.stderr.count("Compiling") == len(done.stderr.splitlines()) == lines


@pytest.mark.parametrize("arguments", ["--version", "--help", "predict --help", "template"])
def test_help_and_the_version_load_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "knn_excel", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in loaded
    assert not loaded & HEAVY


def test_the_version_is_the_packages(knn):
    assert knn("--version").out == f"knn-excel {__version__}\n"
