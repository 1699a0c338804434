"""The launchers and installers, as far as they can be run on one system."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path

import pytest

from knn_excel.app import launcher
from tests.app.client import soon
from tests.support import needs

INSTALLERS = Path(__file__).parents[2] / "installers"


def recorder(path, log):
    """Write a program that notes its arguments."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho \"$PWD: $*\" >> '{log}'\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def home(monkeypatch, tmp_path):
    needs("sh")
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def test_the_macos_launcher_starts_this_python_whatever_its_path(home, monkeypatch):
    python = recorder(home / "Kim's $files" / "python", log := home / "log")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(sys, "executable", str(python))
        launcher.make_launcher()
        bundle = launcher.make_launcher()  # a second install replaces it
    program = plistlib.loads((bundle / "Contents/Info.plist").read_bytes())["CFBundleExecutable"]
    subprocess.run([bundle / "Contents/MacOS" / program], check=True)
    assert bundle.parent == home / "Desktop"
    assert soon(lambda: log.exists() and log.read_text().endswith(": -P -m knn_excel app\n"))


@pytest.mark.skipif(sys.platform != "linux", reason="It would write on the real desktop.")
def test_shortcut_makes_a_launcher_or_says_why_not(home, knn):
    (home / "Desktop").touch()
    refused = knn("app", "--shortcut")
    assert (refused.status, "cannot be put on the desktop" in refused.err) == (2, True)
    (home / "Desktop").unlink()
    assert knn("app", "--shortcut").status == 0
    entry = (home / "Desktop" / "KNN for Excel.desktop").read_text()
    assert f'Exec="{sys.executable}" -P -m knn_excel app\n' in entry


def test_the_macos_installer_installs_its_folder_then_makes_the_launcher_and_opens_the_page(home):
    log = home / "log"
    recorder(home / "tools/uv", log)
    recorder(home / ".local/bin/knn-excel", log)
    path = {"PATH": f"{home / 'tools'}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([INSTALLERS / "install-macos.command"], env=os.environ | path, check=True)
    install, shortcut, page = log.read_text().splitlines()
    assert install.startswith(f"{INSTALLERS.parent}: tool install") and install.endswith(" .")
    assert (shortcut, page) == (f"{home}: app --shortcut", f"{home}: app")


def test_the_macos_installer_says_that_an_intel_mac_will_not_do(home):
    (uname := home / "uname").write_text("#!/bin/sh\necho Darwin x86_64\n")
    uname.chmod(0o755)
    done = subprocess.run(
        [INSTALLERS / "install-macos.command"],
        env=os.environ | {"PATH": f"{home}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Apple processor" in done.stdout) == (1, True)


def test_each_installer_has_the_line_ends_of_its_system():
    batch = (INSTALLERS / "install-windows.bat").read_bytes()
    assert batch.isascii() and batch.count(b"\n") == batch.count(b"\r\n")
    assert b"\r" not in (INSTALLERS / "install-macos.command").read_bytes()
