"""knn-excel addin: the commands that bring =KNN_PREDICT() into Excel."""

import typer

from knn_excel.cli import console
from knn_excel.cli.parsing import Command, Group
from knn_excel.cli.starters import Output, Overwrite, destination
from knn_excel.errors import KnnError, counted

app = typer.Typer(cls=Group, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def addin(context: typer.Context) -> None:
    """Put =KNN_PREDICT() and its companions into Excel for Windows.

    Examples:
      knn-excel addin install
      knn-excel addin check
    """
    if context.invoked_subcommand is None:
        console.say(context.get_help())


@app.command(cls=Command)
def install() -> None:
    """Install the add-in for this user, and point it at this Python.

    Close Excel first. Run it again after updating knn_excel or xlwings.

    Examples:
      knn-excel addin install
    """
    from knn_excel.addin import setup

    console.say(
        f"Installed {setup.install()}\n"
        "Start Excel, and type =KNN_PREDICT( in a cell.\n"
        "For a workbook that tries every function, run: knn-excel template functions"
    )


@app.command(cls=Command)
def check() -> None:
    """Say what the add-in still needs, and how to mend it.

    Examples:
      knn-excel addin check
    """
    from knn_excel.addin import setup

    with console.progress():
        findings = setup.check()
    for finding in findings:
        console.say(f"{'MISSING' if finding.remedy else 'ok':<8} {finding.fact}")
        if finding.remedy:
            console.say(f"{'':<8} {finding.remedy}")
    if missing := sum(bool(finding.remedy) for finding in findings):
        raise KnnError(f"The add-in is not ready: {counted(missing, 'thing')} to mend.")
    console.say("All is in place. To try it in Excel, run: knn-excel template functions")


@app.command(cls=Command)
def remove() -> None:
    """Take the add-in out of Excel.

    Examples:
      knn-excel addin remove
    """
    from knn_excel.addin import setup

    removed = [f"Removed {path}" for path in setup.remove()]
    console.say("\n".join(removed) or "The add-in was not installed.")


@app.command(cls=Command)
def build(output: Output = None, overwrite: Overwrite = False) -> None:
    """Write the add-in to a file without installing it, on any system.

    Examples:
      knn-excel addin build -o knn_excel.xlam
    """
    from knn_excel.addin.build import addin_bytes
    from knn_excel.api.files import write_file

    path = destination(output, "knn_excel.xlam", overwrite)
    console.say(f"Wrote {write_file(path, addin_bytes(), overwrite=overwrite)}")
