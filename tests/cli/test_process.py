"""The command as a process of its own, in the places where people really run it."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from knn_excel.templates import write_demo

COMMAND = [sys.executable, "-m", "knn_excel", "predict", "고객.csv", "--k", "1"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and devices")


@pytest.fixture(autouse=True)
def korean_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "고객.csv").write_text("방문,구매\n1,예\n2,예\n8,아니요\n9,아니요\n1,\n", "utf-8")


def through(code_page, *flags):
    environment = {**os.environ, "PYTHONIOENCODING": code_page}
    return subprocess.run([*COMMAND, "--no-save", *flags], env=environment, capture_output=True)


def test_korean_survives_a_pipe_in_any_code_page():
    assert '"예"' in through("cp949").stdout.decode("cp949")
    western = through("cp1252")
    assert western.returncode == 0
    assert rb"\uc608" in western.stdout
    record = json.loads(through("cp1252", "--json").stdout.decode("ascii"))
    assert (record["target"], record["predictions"][0]["prediction"]) == ("구매", "예")


def test_a_reader_that_has_left_costs_no_result_and_no_traceback(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(COMMAND, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "고객.knn.xlsx").exists()


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is full")
def test_json_that_cannot_be_written_is_a_failure():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "--json"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1


@posix_only
def test_ctrl_c_stops_it_without_a_traceback(tmp_path):
    waiting = """if True:
        import signal, time, knn_excel.api.batch as batch, knn_excel.cli as cli
        signal.signal(signal.SIGINT, signal.default_int_handler)
        batch.Batch.run = lambda self: print(flush=True) or time.sleep(60)
        cli.main()"""
    command = [sys.executable, "-c", waiting, *COMMAND[3:]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_a_plain_run_loads_no_heavy_library():
    book = write_demo(Path("shop.xlsx"))
    command = [sys.executable, "-X", "importtime", *COMMAND[1:4], book]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "numpy" in loaded
    assert not loaded & {"pandas", "openpyxl", "scipy", "sklearn", "xlwings", "rich", "pydantic"}
