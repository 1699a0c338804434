"""A launcher on the desktop, which opens the page with this Python and shows no terminal."""

import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

from knn_excel.errors import KnnError

NAME = "KNN for Excel"
# -P keeps the folder that it starts in off the import path.
_ARGUMENTS = ("-P", "-m", "knn_excel", "app")

# Windows knows where the desktop is, which is often inside OneDrive. Values come through the
# environment, so that none needs quoting, and the path goes back as UTF-8.
_SHORTCUT = (
    "$ErrorActionPreference = 'Stop'; "
    "$path = Join-Path ([Environment]::GetFolderPath('Desktop')) $env:KNN_LINK; "
    "$link = (New-Object -ComObject WScript.Shell).CreateShortcut($path); "
    "$link.TargetPath = $env:KNN_PYTHON; $link.Arguments = $env:KNN_ARGUMENTS; $link.Save(); "
    "$bytes = [Text.Encoding]::UTF8.GetBytes($path); "
    "[Console]::OpenStandardOutput().Write($bytes, 0, $bytes.Length)"
)


def make_launcher() -> Path:
    make = {"win32": _for_windows, "darwin": _for_macos}.get(sys.platform, _for_linux)
    try:
        return make(Path(sys.executable))
    except (OSError, subprocess.CalledProcessError) as error:
        reason = getattr(error, "strerror", None) or "PowerShell refused"
        raise KnnError(
            f"The launcher cannot be put on the desktop ({reason}). The page still opens with "
            "knn-excel app."
        ) from None


def _for_windows(python: Path) -> Path:
    windowless = python.with_name("pythonw.exe")
    values = {
        "KNN_LINK": f"{NAME}.lnk",
        "KNN_PYTHON": str(windowless if windowless.exists() else python),
        "KNN_ARGUMENTS": " ".join(_ARGUMENTS),
    }
    # Named in full, since Windows would look in the current folder first.
    powershell = Path(os.environ["SYSTEMROOT"], "System32/WindowsPowerShell/v1.0/powershell.exe")
    command = [str(powershell), "-NoProfile", "-NonInteractive", "-Command", _SHORTCUT]
    return Path(subprocess.check_output(command, env=os.environ | values).decode())


def _for_macos(python: Path) -> Path:
    bundle = Path.home() / "Desktop" / f"{NAME}.app"
    description = {
        "CFBundleName": NAME,
        "CFBundleIdentifier": "knn-excel.launcher",
        "CFBundleExecutable": "launch",
        "CFBundlePackageType": "APPL",
        "LSUIElement": True,  # no icon in the Dock
        "LSArchitecturePriority": ["arm64", "x86_64"],  # or a script would start under Rosetta
    }
    # The script ends at once, since macOS would not start a running app a second time.
    script = f"#!/bin/sh\nnohup {shlex.join([str(python), *_ARGUMENTS])} >/dev/null 2>&1 &\n"
    _write_program(bundle / "Contents/MacOS/launch", script)
    (bundle / "Contents/Info.plist").write_bytes(plistlib.dumps(description))
    return bundle


def _for_linux(python: Path) -> Path:
    # A desktop entry has escapes inside quotes, escapes of those backslashes, and % codes.
    program = re.sub(r'["`$\\]', r"\\\g<0>", str(python)).replace("\\", "\\\\").replace("%", "%%")
    command = " ".join([f'"{program}"', *_ARGUMENTS])
    path = Path.home() / "Desktop" / f"{NAME}.desktop"
    _write_program(path, f"[Desktop Entry]\nType=Application\nName={NAME}\nExec={command}\n")
    return path


def _write_program(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    path.chmod(0o755)
