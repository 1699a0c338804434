"""The sheets and columns that similar and fill share."""

from collections.abc import Callable, Mapping, Sequence

from knn_excel.arrays import Ints
from knn_excel.report import settings_sheet, summary_sheet
from knn_excel.report.answers import take
from knn_excel.report.digest import Digest
from knn_excel.report.fields import links_to
from knn_excel.report.page import Field, Page
from knn_excel.report.stored_settings import OtherLine
from knn_excel.report.story import place_of
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.refs import on_sheet


def write_summary(
    draft: Draft, run: Digest, contents: Mapping[str, str], findings: Callable[[Page], None]
) -> None:
    """`findings` adds the verb's own sections, and `contents` says what its sheets hold."""
    # Not KNN Summary, which may be there from a prediction whose other sheets stay.
    page = Page(draft, f"KNN {run.verb.capitalize()} Summary", summary_sheet.WIDTHS)
    page.title(run.title, place_of(run.table.known))
    answer, *rest = run.story
    page.text(answer, "lead")
    page.gap()
    for sentence in rest:
        page.text(sentence)
    findings(page)
    summary_sheet.write_notes(page, [*run.notes, *draft.notes])
    summary_sheet.write_columns(page, run.table, run.weights)
    summary_sheet.write_contents(page, {**contents, settings_sheet.NAME: settings_sheet.HOLDS})
    summary_sheet.write_command(page, run.verb, run.table, run.settings)
    page.finish()


def write_settings(draft: Draft, run: Digest, others: Sequence[OtherLine]) -> None:
    known = run.table.known
    chosen = {"data": on_sheet(known.sheet, known.range) or None} | run.settings.given()
    settings_sheet.write_settings(
        draft,
        run.settings,
        run.verb,
        columns=list(known.cells),
        chosen=chosen | run.in_force,
        others=others,
    )


def own_fields(run: Digest, rows: Ints) -> list[Field]:
    """The rows as the user had them, but for their ID."""
    table = run.table
    return [
        Field(column.name, take(table.known.cells[column.name], rows), column.number_format)
        for column in table.columns
        if column.name != table.id_column
    ]


def identity_fields(draft: Draft, run: Digest, rows: Ints, prefix: str = "") -> list[Field]:
    """Each row's number and its ID. With no `prefix` for the headers, the number is a link."""
    known, id_column = run.table.known, run.table.id_column
    numbers = known.numbers[rows]
    links = None if prefix else links_to(draft.source_sheet, known, numbers)
    fields = [Field(f"{prefix}row".capitalize(), numbers, links=links)]
    if id_column:
        ids = take(known.cells[id_column], rows)
        fields.append(Field(f"{prefix}{id_column}", ids, align="left", widest=28))
    return fields
