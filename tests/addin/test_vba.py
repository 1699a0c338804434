"""The add-in's own VBA, as read back from the built file and run by pyopenvba's interpreter."""

import os
import re
import shlex
import subprocess
import sys
from importlib import metadata

import pyopenvba
import pytest
from pyopenvba import interpreter as vba
from pyopenvba.apps.excel import ExcelApplication

from knn_excel.addin import build
from knn_excel.addin.functions import ARGUMENTS, FAILED, FUNCTIONS, NO_ANSWER

VALUE, NAME, NA = "Error 2015", "Error 2029", "Error 2042"
OMITTED = "omitted"


@pytest.fixture(scope="module")
def addin(tmp_path_factory):
    path = tmp_path_factory.mktemp("addin") / "knn_excel.xlam"
    path.write_bytes(build.addin_bytes())
    return path


@pytest.fixture(scope="module")
def modules(addin):
    with pyopenvba.ExcelFile(addin) as file:
        return file.vba_modules()


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def evaluated(modules, expression, answer="", wizard=False):
    """Run an expression with the real wrappers, and a server whose CallUDF runs `answer`."""
    excel = ExcelApplication()
    excel.add_workbook()
    server = f"Function CallUDF(script, name, arguments)\n{answer}\nEnd Function"
    excel.add_module(server, name="Server", kind="class")
    excel.add_module("Function KnnServer()\nSet KnnServer = New Server\nEnd Function", name="Fake")
    # The interpreter has no toolbars.
    toolbar = 'Application.CommandBars("Standard").Controls(1).Enabled'
    assert toolbar in modules["KnnCells"]
    excel.add_module(modules["KnnCells"].replace(toolbar, str(not wizard)), name="KnnCells")
    excel.add_module(modules["KnnFunctions"], name="KnnFunctions")
    excel.add_module(
        f"""Function Shown()
            Dim result, cell
            result = {expression}
            If Not IsArray(result) Then result = Array(result)
            For Each cell In result
                Shown = Shown & IIf(IsError(cell), "", TypeName(cell) & " ") & CStr(cell) & "|"
            Next
        End Function""",
        name="Test",
    )
    return excel.run("Shown").split("|")[:-1]


def test_the_add_in_is_a_sound_file(addin, modules):
    assert pyopenvba.check_file(addin).errors == ()
    with pyopenvba.ExcelFile(addin) as file:
        assert file.validate() == []
    assert set(modules) == {"Sheet2", *build.sources()}


def test_every_module_passes_a_syntax_check_that_can_fail(modules):
    for name, source in modules.items():
        kind = "standard" if name.startswith("Knn") else "class"
        for bits in ("#If Win64", "#If Not Win64"):
            vba.Interpreter().add_module(source.replace("#If Win64", bits), name=name, kind=kind)
        assert max(map(len, source.splitlines())) <= 1023
    with pytest.raises(vba.VBACompileError):
        vba.Interpreter().add_module(modules["KnnCells"].replace("End If", "", 1), name="Broken")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('"yes"', ["String yes"]),
        ("2.5", ["Double 2.5"]),
        ("True", ["Boolean True"]),
        ('"#N/A is my label"', ["String #N/A is my label"]),
        (quoted(FAILED + "k is too large."), [VALUE]),
        (quoted(NO_ANSWER), [NA]),
        (f"Array(0.5, {quoted(NO_ANSWER)})", ["Double 0.5", NA]),
    ],
)
def test_failures_become_real_errors_and_answers_stay_as_they_are(modules, answer, expected):
    assert evaluated(modules, "KNN_PREDICT(1, 2, 3)", f"CallUDF = {answer}") == expected


def test_one_unanswered_row_leaves_the_others_in_place(modules):
    table = f"""Dim t(0 To 2, 0 To 0)
        t(0, 0) = "a": t(1, 0) = {quoted(NO_ANSWER)}: t(2, 0) = "b"
        CallUDF = t"""
    assert evaluated(modules, "KNN_PREDICT(1, 2, 3)", table) == ["String a", NA, "String b"]


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_each_wrapper_passes_its_own_name_and_every_argument(modules, function):
    echo = f"""Dim a
        CallUDF = script & " " & name
        For Each a In arguments
            If IsMissing(a) Then a = "{OMITTED}"
            CallUDF = CallUDF & " " & a
        Next"""
    given = [str(position) for position in range(len(function.arguments) - 1)]
    found = evaluated(modules, f"{function.name}({', '.join(given)})", echo)
    assert found == [f"String knn_excel.udfs {function.name} {' '.join(given)} {OMITTED}"]


def test_ordinary_ranges_travel_as_values_and_others_as_ranges(modules):
    kinds = """Dim a
        For Each a In arguments
            CallUDF = CallUDF & TypeName(a) & " "
        Next"""
    call = 'KNN_PREDICT(Range("A1:B2"), Range("A:B"), Range("A1:A2,C1:C2"), Range("A1"))'
    assert evaluated(modules, call, kinds) == ["String Variant() Range Range Empty Error "]


def test_without_python_cells_show_an_error_and_the_check_says_why(modules):
    broken = 'Err.Raise 1000, "x", "Python process exited"'
    assert evaluated(modules, "KNN_PREDICT(1, 2, 3)", broken) == [NAME]
    (sentence,) = evaluated(modules, "KNN_CHECK(1, 2, 3)", broken)
    assert "knn-excel addin check" in sentence
    assert sentence.endswith("Python process exited")


def test_python_is_not_called_while_the_function_wizard_is_open(modules):
    assert evaluated(modules, "KNN_PREDICT(1, 2, 3)", 'CallUDF = "called"', wizard=True) == [NA]


class Recorder(vba.VBAObject):
    """Stands for Application, ThisWorkbook and ActiveWorkbook."""

    def __init__(self):
        self.described, self.scheduled = {}, []

    @vba.member
    def Name(self):
        return "knn_excel.xlam"

    @vba.setter("Saved")
    def set_saved(self, value):
        self.saved = value

    @vba.method
    def OnTime(self, when, procedure):
        self.scheduled.append(procedure)

    @vba.method
    def MacroOptions(self, Macro, Description, Category, ArgumentDescriptions):
        self.described[Macro] = [Description, *ArgumentDescriptions.items]


def opened(modules, workbook_in_view):
    excel, host = Recorder(), vba.HostBridge()
    active = excel if workbook_in_view else vba.NOTHING
    names = {"application": excel, "thisworkbook": excel, "activeworkbook": active}
    unknown = host.global_object("")
    host.global_object = lambda name: names.get(name.lower(), unknown)
    interpreter = vba.Interpreter(host)
    interpreter.add_module(modules["KnnHelp"], name="KnnHelp")
    interpreter.add_module(modules["ThisWorkbook"].replace("Private ", ""), name="Events")
    interpreter.run("Workbook_Open")
    return excel


def test_the_wizard_gets_help_for_every_argument_within_excels_limit(modules):
    excel = opened(modules, workbook_in_view=True)
    assert excel.saved  # else Excel would offer to save the add-in
    assert excel.described == {
        f"'knn_excel.xlam'!{name}": [function.help, *map(ARGUMENTS.get, function.arguments)]
        for name, function in FUNCTIONS.items()
    }
    assert max(len(text) for texts in excel.described.values() for text in texts) <= 255


def test_the_help_waits_until_a_workbook_is_in_view(modules):
    excel = opened(modules, workbook_in_view=False)
    assert (excel.described, excel.scheduled) == ({}, ["'knn_excel.xlam'!KnnDescribeFunctions"])


def test_no_workbook_has_a_say_in_what_runs(modules):
    code = "\n".join(
        line
        for name in ("KnnPython", "KnnCells", "KnnFunctions")
        for line in modules[name].splitlines()
        if not line.lstrip().startswith("'")
    )
    assert not re.findall(r"Workbook|Sheet|Caller|CurDir|cmd\.exe|PYTHONPATH|sys\.path", code)
    assert re.findall(r"Open (.*) For", code) == [
        r'Environ("USERPROFILE") & "\.knn_excel\knn_excel.conf"'
    ]


@pytest.mark.parametrize(
    ("path", "accepted"),
    [(r"C:\a\python.exe", True), (r"\\host\a", True), ("python", False), ("C:a", False)],
)
def test_only_a_full_path_can_name_python(modules, path, accepted):
    interpreter = vba.Interpreter()
    interpreter.add_module(modules["KnnPython"], name="KnnPython")
    assert interpreter.run("KnnIsFullPath", [path]) is accepted


def starting(modules, loads, starts):
    """Ask twice for the server, with Windows, the library and the user's file played by VBA."""
    source = re.sub(r"Private Declare .*", "", modules["KnnPython"])
    source = re.sub(r"(?s)Private Function Configured.*?End Function", "", source)
    interpreter = vba.Interpreter()
    interpreter.add_module(source, name="KnnPython")
    interpreter.add_module(
        f"""Dim log
        Function Configured(key)
            Configured = "C:\\" & key
        End Function
        Function LoadLibrary(fullName)
            log = log & "load " & fullName & "|"
            LoadLibrary = {int(loads)}
        End Function
        Function XLPyDLLActivateAuto(result, command, mode)
            log = log & "start " & Split(command, " ")(0) & "|"
            If {starts} Then Set result = New Collection Else result = "exited"
            XLPyDLLActivateAuto = {int(not starts)}
        End Function
        Function Twice()
            Dim turn, outcome
            On Error Resume Next
            For turn = 1 To 2
                Err.Clear
                outcome = TypeName(KnnServer())
                log = log & IIf(Err.Number, Err.Description, outcome) & "|"
            Next
            Twice = log
        End Function""",
        name="Windows",
    )
    return interpreter.run("Twice").split("|")[:-1]


def test_the_library_is_loaded_once_by_its_full_name_and_never_searched_for(modules):
    name = build.dll_names()[1]
    load, start = rf"load C:\DLL_FOLDER\{name}", r'start "C:\INTERPRETER_WIN"'
    assert starting(modules, True, True) == [load, start, "Collection", start, "Collection"]
    assert starting(modules, False, True) == [load, f"{name} cannot be loaded."] * 2


def test_a_python_that_does_not_start_is_not_waited_for_in_every_cell(modules):
    assert starting(modules, True, False)[2:] == ["exited", "exited"]


def test_python_imports_nothing_from_the_folder_of_a_workbook(modules, tmp_path):
    interpreter = vba.Interpreter()
    interpreter.add_module(modules["KnnPython"], name="KnnPython")
    command = shlex.split(interpreter.run("KnnStartCommand", [sys.executable]))
    (tmp_path / "xlwings.py").write_text("print('the planted module ran')")

    def output(command):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        return (done.stdout + done.stderr).decode()

    assert "planted" in output([sys.executable, "-c", "import xlwings"])
    started = output(command)
    assert "planted" not in started
    assert re.search("pywin32|com_server", started)  # it got as far as serving


def test_the_library_and_the_licence_are_those_of_the_installed_xlwings(modules):
    source = modules["KnnPython"]
    for bits in (32, 64):
        assert f'Lib "xlwings{bits}-{metadata.version("xlwings")}.dll" (ByRef Result' in source
    for words in ("BSD 3-clause", "Zoomer Analytics", "POSSIBILITY OF SUCH DAMAGE"):
        assert words in source
