"""knn-excel demo and template: workbooks to start from."""

from pathlib import Path
from typing import Annotated

import typer

from knn_excel import templates
from knn_excel.cli import console
from knn_excel.cli.parsing import as_output
from knn_excel.cli.verbs import run_verb
from knn_excel.errors import KnnError

Output = Annotated[
    str | None,
    typer.Option(
        *("-o", "--output"),
        metavar="PATH",
        help="The file or folder to write to. Default: the current folder.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]
Name = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME]", help=f"One of {', '.join(templates.TEMPLATES)}. Leave it out for a list."
    ),
]


def demo(output: Output = None, overwrite: Overwrite = False) -> None:
    """Write a made-up bag shop's customers, and predict who will buy.

    Examples:
      knn-excel demo
    """
    path = destination(output, templates.DEMO_NAME, overwrite)
    templates.write_demo(path, overwrite=overwrite)
    console.say(f'Wrote a made-up example. Running: knn-excel predict "{path}"\n')
    run_verb("predict", [str(path)])


def template(name: Name = None, output: Output = None, overwrite: Overwrite = False) -> None:
    """Write a ready-made workbook to paste your own rows into.

    Examples:
      knn-excel template
      knn-excel template classify
      knn-excel template regress -o prices.xlsx
    """
    if name is None:
        console.say("\n".join(f"{key:<10} {about}" for key, about in templates.TEMPLATES.items()))
        return
    path = destination(output, f"{Path(name).stem.casefold()}.xlsx", overwrite)
    console.say(f"Wrote {templates.write_template(name, path, overwrite=overwrite)}")


def destination(typed: str | None, default_name: str, overwrite: bool) -> Path:
    """Return the file that was named, or a free default name in the folder that was."""
    from knn_excel.api.files import free_path

    path, suffix = as_output(typed) or Path(), Path(default_name).suffix
    if path.is_dir():
        return path / default_name if overwrite else free_path(path / default_name)
    if path.suffix.casefold() not in ("", suffix):
        raise KnnError(f"Excel knows a file by its ending. Name it {path.stem}{suffix}.")
    return path if path.suffix else path.with_suffix(suffix)
