"""Installing, checking and removing, on a Windows made of temporary folders."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pyopenvba
import pytest

from knn_excel.addin import build, setup
from knn_excel.errors import KnnError


@pytest.fixture
def windows(tmp_path, monkeypatch):
    profile, prefix = tmp_path / "홍 & Co", tmp_path / "environment"
    prefix.mkdir()
    for name in build.dll_names():
        (prefix / name).touch()
    system = SimpleNamespace(platform="win32", executable=sys.executable, prefix=str(prefix))
    monkeypatch.setattr(setup, "sys", system)
    monkeypatch.setattr(setup.metadata, "files", lambda name: [])
    monkeypatch.setattr(setup.locale, "getencoding", lambda: "cp949")
    monkeypatch.setattr(setup, "_TRIAL", "")
    monkeypatch.setenv("USERPROFILE", str(profile))
    monkeypatch.setenv("APPDATA", str(profile / "Roaming"))
    return SimpleNamespace(
        system=system,
        prefix=prefix,
        addin=profile / "Roaming/Microsoft/Excel/XLSTART/knn_excel.xlam",
        config=profile / ".knn_excel/knn_excel.conf",
    )


def problems(knn):
    result = knn("addin", "check")
    assert result.status == 2
    assert "knn-excel addin install" in result.out
    return [line for line in result.out.splitlines() if line.startswith("MISSING")]


def test_install_check_and_remove_go_round(windows, knn):
    assert len(problems(knn)) == 2
    assert str(windows.addin) in knn("addin", "install").out
    assert windows.config.read_bytes().decode("cp949") == (
        f'"INTERPRETER_WIN","{sys.executable}"\r\n"DLL_FOLDER","{windows.prefix.resolve()}"\r\n'
    )
    assert knn("addin", "install").status == 0
    assert knn("addin", "check").status == 0
    assert knn("addin", "remove").out.count("Removed") == 2
    assert not list(windows.addin.parent.iterdir())
    assert not windows.config.exists()
    assert "not installed" in knn("addin", "remove").out


def test_a_korean_folder_is_written_in_the_code_page_that_vba_reads(windows):
    windows.system.executable = r"C:\Users\사용자\python.exe"
    setup.install()
    assert r"C:\Users\사용자\python.exe".encode("cp949") in windows.config.read_bytes()


def test_a_folder_that_excel_cannot_spell_is_refused_before_anything_is_written(windows):
    windows.system.executable = r"C:\ผู้ใช้\python.exe"
    with pytest.raises(KnnError, match="code page"):
        setup.install()
    assert not windows.addin.exists()


def test_the_library_is_found_where_the_installer_recorded_it(windows, monkeypatch, tmp_path):
    name = build.dll_names()[1]
    moved = (windows.prefix / name).rename(tmp_path / name)
    with pytest.raises(KnnError, match=name):
        setup.install()
    recorded = SimpleNamespace(name=name, locate=lambda: windows.prefix / ".." / name)
    monkeypatch.setattr(setup.metadata, "files", lambda name: [recorded])
    setup.install()
    assert f'"{moved.parent.resolve()}"' in windows.config.read_text("cp949")


def test_check_notices_an_add_in_built_for_another_xlwings(windows, knn):
    setup.install()
    with pyopenvba.ExcelFile(windows.addin) as file:
        older = file.get_module("KnnPython").replace(build.dll_names()[1], "xlwings64-0.1.dll")
        file.set_module("KnnPython", older)
        file.save()
    (problem,) = problems(knn)
    assert "another version" in problem


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda w: w.addin.write_bytes(b"not a zip"), "damaged"),
        (lambda w: w.config.write_bytes(b"\xff\xfe"), "names no Python"),
        (lambda w: (w.prefix / build.dll_names()[0]).unlink(), "xlwings32"),
        (lambda w: setattr(w.system, "executable", "/moved/python"), "another Python"),
    ],
)
def test_check_names_the_one_thing_that_is_wrong(windows, knn, spoil, named):
    setup.install()
    spoil(windows)
    (problem,) = problems(knn)
    assert named in problem


@pytest.mark.skipif(sys.platform == "win32", reason="pywin32 is there")
def test_check_really_starts_python_and_repeats_its_complaint(windows, knn, monkeypatch, trial):
    setup.install()
    monkeypatch.setattr(setup, "_TRIAL", trial)
    (problem,) = problems(knn)
    assert "pywin32" in problem


@pytest.fixture(scope="session")
def trial():
    return setup._TRIAL


@pytest.mark.parametrize("command", ["install", "remove"])
def test_an_add_in_that_excel_has_open_is_left_whole(windows, knn, monkeypatch, command):
    before = setup.install().read_bytes()
    unlink = Path.unlink

    def locked(*arguments, **named):
        if windows.addin in map(Path, arguments):
            raise PermissionError(13, "Permission denied")
        return unlink(*arguments, **named)

    monkeypatch.setattr(os, "replace", locked)
    monkeypatch.setattr(Path, "unlink", locked)
    result = knn("addin", command)
    assert result.status == 2
    assert "Excel" in result.err.replace(str(windows.addin), "")
    assert windows.addin.read_bytes() == before
    assert list(windows.addin.parent.iterdir()) == [windows.addin]


@pytest.mark.parametrize("command", ["install", "check", "remove"])
def test_a_mac_is_pointed_to_the_lambda_template(windows, knn, command):
    windows.system.platform = "darwin"
    result = knn("addin", command)
    assert result.status == 2
    assert "Windows-only" in result.err
    assert "knn-excel template lambda" in result.err


def test_build_works_on_any_system(knn, tmp_path):
    assert knn("addin", "build", "-o", "mine.xlam").status == 0
    assert build.is_current(tmp_path / "mine.xlam")


def test_build_replaces_no_file_unasked_and_needs_the_right_ending(knn, tmp_path):
    (tmp_path / "mine.xlam").write_text("mine")
    assert "--overwrite" in knn("addin", "build", "-o", "mine.xlam").err
    assert "mine.xlam" in knn("addin", "build", "-o", "mine.xlsx").err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
