"""The commands of knn-excel, and the exit status for a problem."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from knn_excel import __version__
from knn_excel.cli import addin, console, starters, verbs
from knn_excel.cli.app import open_page
from knn_excel.cli.parsing import Command, Group
from knn_excel.errors import KnnError

NAME = "knn-excel"
BAD_INPUT = 2

# Without a markup mode, help is plain text and Rich stays unloaded.
app = typer.Typer(
    cls=Group,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("app", cls=Command)(open_page)
for command in (verbs.predict, verbs.similar, verbs.fill, starters.demo, starters.template):
    app.command(cls=Command)(command)
app.add_typer(addin.app, name="addin")


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Predict from a spreadsheet with k-nearest neighbors, and see the rows behind each answer.

    Examples:
      knn-excel demo
      knn-excel predict shop.xlsx
      knn-excel predict --help
    """
    if version or context.invoked_subcommand is None:
        console.say(f"{NAME} {__version__}" if version else context.get_help())
        raise typer.Exit


def run(arguments: Sequence[str]) -> None:
    """Run one command and exit."""
    console.prepare()
    try:
        # Given no arguments, Typer would expand * and $ on Windows, also in labels and ranges.
        typer.main.get_command(app).main(list(arguments), NAME)
    except KnnError as error:
        console.warn(str(error))
        sys.exit(BAD_INPUT)
    except MemoryError:
        console.warn("The computer ran out of memory. Close other programs, or use fewer rows.")
        sys.exit(BAD_INPUT)
