"""Tools that tests of several rooms share."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared(path=""):
    """Return a file or folder of the public test data that lies beside the project."""
    if not (SHARED / path).exists():
        missing(f"../shared/{path}")
    return SHARED / path


def needs(tool):
    """Return the path of a program, such as soffice."""
    return shutil.which(tool) or missing(tool)


def missing(what):
    """Skip the test, except in CI, where a skipped test would pass unseen."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is needed, and CI may not skip tests.")
    pytest.skip(f"{what} is not there.", allow_module_level=True)
