"""knn-excel predict, similar and fill."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from knn_excel.cli import console
from knn_excel.cli.parsing import as_output, as_path, flags_of, given
from knn_excel.errors import KnnError, counted
from knn_excel.settings import values

if TYPE_CHECKING:
    from knn_excel.api.batch import Batch, Done

SOME_FAILED = 1


def _option(*spellings: str, help: str, metavar: str = "", topic: str = "Output") -> Any:
    return typer.Option(*spellings, help=help, metavar=metavar, rich_help_panel=topic)


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="Workbooks or CSV files, folders, or patterns such as *.xlsx."
    ),
]
Output = Annotated[
    str | None,
    _option(
        *("-o", "--output"),
        metavar="PATH",
        help="Where to save; a folder for several files. Default: shop.xlsx gives shop.knn.xlsx.",
    ),
]
Overwrite = Annotated[bool, _option("--overwrite", help="Replace the output if it exists.")]
InPlace = Annotated[
    bool, _option("--in-place", help="Add the sheets to the workbook itself, and keep a backup.")
]
NoSave = Annotated[bool, _option("--no-save", help="Show the answer, and write no file.")]
Json = Annotated[
    bool, _option("--json", help="Print one line of JSON for each file, and nothing else.")
]
Jobs = Annotated[
    str | None,
    _option(
        *("-j", "--jobs"),
        metavar="N",
        topic="Many files",
        help="How many files to work on at once. Default: chosen from the processor's cores.",
    ),
]
Known = Annotated[
    str | None,
    _option(
        "--known",
        metavar="FILE",
        topic="Many files",
        help="Take the labeled rows from this file, and predict the rows of every FILE.",
    ),
]
SettingsFrom = Annotated[
    str | None,
    _option(
        "--settings",
        metavar="FILE",
        topic="Many files",
        help="Obey the sheet KNN Settings of this workbook. Flags win over it.",
    ),
]


def run_verb(
    verb: str,
    files: Files,
    output: Output = None,
    overwrite: Overwrite = False,
    in_place: InPlace = False,
    no_save: NoSave = False,
    as_json: Json = False,
    jobs: Jobs = None,
    known: Known = None,
    settings_from: SettingsFrom = None,
    **flags: Any,
) -> None:
    """Work through the files, and print the answer to each as it comes."""
    failed = 0
    with console.progress():
        from knn_excel.api.batch import Batch, Job

        job = Job(
            verb,
            given(flags),
            output=as_output(output),
            overwrite=overwrite,
            in_place=in_place,
            save=not no_save,
            known=as_path(known),
            settings_from=as_path(settings_from),
            as_json=as_json,
        )
        batch = Batch(job, files, _jobs(jobs))
        for done in batch.run():
            failed += bool(done.error)
            _show(done, batch.several)
    if batch.several:
        (console.warn if as_json else console.say)(_closing(batch, failed))
    if failed:
        raise typer.Exit(SOME_FAILED)


def _show(done: Done, several: bool) -> None:
    if done.record is not None:
        console.say_json(done.record)
    if done.error:
        console.warn(done.line)
    elif done.record is None:
        console.say(done.line if several else done.answer)


def _closing(batch: Batch, failed: int) -> str:
    failures = f", {failed:,} failed" if failed else ""
    summary = f" Summary: {batch.summary}" if batch.summary else ""
    return f"{counted(len(batch.files) - failed, 'file')} done{failures}.{summary}"


def _jobs(typed: str | None) -> int | None:
    try:
        return None if typed is None else values.count(typed)
    except ValueError as error:
        raise KnnError(f'--jobs must be {error}, not "{typed}".') from None


@flags_of(run_verb, without=("verb",))
def predict(**flags: Any) -> None:
    """Predict the rows that lack a label from those that have one.

    The results are added to a copy of the workbook. No flag is needed: the table, the column to
    predict and the settings are found, and the answer says what was chosen.

    Examples:
      knn-excel predict shop.xlsx
      knn-excel predict homes.xlsx --target Price --k 7 --ignore Listing
      knn-excel predict shop.xlsx --new "App visits=10; Product clicks=12" --no-save
      knn-excel predict shop.xlsx --positive yes --top 3
      knn-excel predict branches --known history.xlsx -o results
    """
    run_verb("predict", **flags)


@flags_of(run_verb, without=("verb", "known"))
def similar(**flags: Any) -> None:
    """Find lookalikes, odd rows and near-duplicates.

    It lists the nearest rows of each row, and predicts no column. The results
    are added to a copy of the workbook.

    Examples:
      knn-excel similar shop.xlsx
      knn-excel similar shop.xlsx --like C007 --top 10
    """
    run_verb("similar", **flags)


@flags_of(run_verb, without=("verb", "known"))
def fill(**flags: Any) -> None:
    """Fill the blanks of every column from the nearest rows.

    The filled table goes on a new sheet, in a copy of the workbook.

    Examples:
      knn-excel fill survey.xlsx
      knn-excel fill survey.xlsx --within Region -o filled.xlsx
    """
    run_verb("fill", **flags)
