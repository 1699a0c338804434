"""Builds the .xlam from the empty add-in of the installed xlwings.

Its VBA is replaced, not kept, because it lets the active workbook, and any file beside that,
choose which program runs. Only its licence and the declaration of its library carry over.
"""

import re
from importlib import metadata, resources
from pathlib import Path, PureWindowsPath
from string import Template
from tempfile import TemporaryDirectory

from pyopenvba import ExcelFile, VBAModuleKind

from knn_excel.addin import functions
from knn_excel.addin.functions import ARGUMENTS, FUNCTIONS, OPTIONAL, Function
from knn_excel.api.grids import TALL
from knn_excel.errors import KnnError

CONFIG = PureWindowsPath(".knn_excel", "knn_excel.conf")  # in the user's profile
INTERPRETER, DLL_FOLDER = "INTERPRETER_WIN", "DLL_FOLDER"

# Python inherits Excel's current folder. -P keeps that off the import path, -E does the same for
# PYTHONPATH, and leaving it keeps Windows from finding libraries and programs there.
PYTHON_FLAGS = ("-E", "-P", "-c")
PRELUDE = "import os, sys; os.chdir(sys.prefix); import xlwings"
_SERVE = f"{PRELUDE}; xlwings.serve('$(CLSID)')"

_WRAPPER = Template("""
Public Function $name($parameters)
    $name = CVErr(xlErrNA)
    If KnnInWizard() Then Exit Function
    On Error GoTo unanswered
    $name = KnnWithErrors(KnnServer().CallUDF("$module", "$name", Array($arguments)))
    Exit Function
unanswered:
    $name = $unanswered
End Function
""")


def addin_bytes() -> bytes:
    with TemporaryDirectory() as folder, ExcelFile(_empty_addin()) as addin:
        project = addin.vba_project()
        for module in list(project.modules):
            if module.kind == VBAModuleKind.standard or module.name == "Dictionary":
                project.delete_module(module.name)
        for name, source in sources().items():
            if name in project.module_names():
                addin.set_module(name, source)
            else:
                project.add_module(name, source)
        addin.save(built := Path(folder, "built.xlam"))
        return built.read_bytes()


def is_current(path: Path) -> bool:
    """Say whether this add-in has the code that would be built now."""
    try:
        with ExcelFile(path) as addin:
            found = addin.vba_modules()
    except Exception:  # whatever the damage, installing again mends it
        return False
    return all(source in found.get(name, "") for name, source in sources().items())


def sources() -> dict[str, str]:
    """Return the VBA by module name."""
    stock = _stock_vba()
    dll32, dll64 = dll_names()
    modules = {
        "ThisWorkbook": "Private Sub Workbook_Open()\n    KnnDescribeFunctions\nEnd Sub\n",
        "KnnHelp": _filled(
            "KnnHelp.bas",
            category=_quoted(functions.CATEGORY),
            descriptions="\n".join(map(_description, FUNCTIONS.values())),
        ),
        "KnnPython": _found(r"^'xlwings is distributed.*\n(?:'.*\n)+", stock)
        + "\n"
        + _filled(
            "KnnPython.bas",
            dll32=dll32,
            dll64=dll64,
            activate=_found(r'(?<=\.dll" )\(ByRef Result.*', stock),
            config=str(CONFIG),
            interpreter=INTERPRETER,
            dll_folder=DLL_FOLDER,
            python_arguments=_quoted(f'{" ".join(PYTHON_FLAGS)} "{_SERVE}"'),
        ),
        "KnnCells": _filled(
            "KnnCells.bas",
            tall=str(TALL),
            failed=_quoted(functions.FAILED),
            no_answer=_quoted(functions.NO_ANSWER),
        ),
        "KnnFunctions": "Option Explicit\n" + "".join(map(_wrapper, FUNCTIONS.values())),
    }
    return {name: source.replace("\n", "\r\n") for name, source in modules.items()}


def dll_names() -> tuple[str, str]:
    """Return the names of xlwings' library for 32-bit Excel and for 64-bit Excel."""
    stock = _stock_vba()
    return _found(r"xlwings32-[\w.]+\.dll", stock), _found(r"xlwings64-[\w.]+\.dll", stock)


def _wrapper(function: Function) -> str:
    # No workbook is passed: xlwings would look through it for sheets of Python code.
    return _WRAPPER.substitute(
        name=function.name,
        module=functions.MODULE,
        parameters=", ".join("Optional " * (a in OPTIONAL) + a for a in function.arguments),
        arguments=", ".join(f"KnnValues({name})" for name in function.arguments),
        unanswered="KnnNoPython(Err.Description)" if function.in_words else "CVErr(xlErrName)",
    )


def _description(function: Function) -> str:
    arguments = ", _\n        ".join(_quoted(ARGUMENTS[name]) for name in function.arguments)
    return (
        f"    Describe {_quoted(function.name)}, {_quoted(function.help)}, _\n"
        f"        Array({arguments})"
    )


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _filled(name: str, **values: str) -> str:
    return Template(resources.files(__package__).joinpath(name).read_text("ascii")).substitute(
        values
    )


def _empty_addin() -> Path:
    return Path(str(metadata.distribution("xlwings").locate_file("xlwings/quickstart_addin.xlam")))


def _stock_vba() -> str:
    with ExcelFile(_empty_addin()) as addin:
        return addin.get_module("xlwings").replace("\r\n", "\n")


def _found(pattern: str, stock: str) -> str:
    if match := re.search(pattern, stock, re.MULTILINE):
        return match[0]
    raise KnnError(
        f"The add-in cannot be built from xlwings {metadata.version('xlwings')}. "
        'Install a version that it knows: pip install "xlwings==0.37.*"'
    )
