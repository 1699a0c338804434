"""KNN Settings: the settings as cells that the next run obeys. stored_settings reads them back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from knn_excel.report.page import Field, Page
from knn_excel.report.run import Run
from knn_excel.report.stored_settings import (
    HEADERS,
    NAME,
    VERSION,
    VERSION_LABEL,
    OtherLine,
    line_name,
    unset,
)
from knn_excel.report.wording import shown
from knn_excel.settings import AUTO, Setting, Settings, settings_of, values
from knn_excel.xlsx.draft import Draft

HOLDS = "The settings as cells. Change one and run this file again."

_TEXT = "@"  # or Excel would make a date of 1-2 and a formula of -x
_LONGEST_LIST = 255  # Excel's limit for the text of a dropdown
_SUGGESTIONS = {
    "k": ("sqrt", "1", "3", "5", "7", "9", "15", "25"),
    "validate": ("loo", "5", "10", "0.3"),
    "test": ("0.1", "0.2", "0.3"),
    "top": ("10", "50", "100", "500"),
}


class _Line(NamedTuple):
    name: str
    setting: Setting
    given: object
    used: object = None


def write_run_settings(draft: Draft, run: Run, others: Sequence[OtherLine]) -> None:
    table, settings = run.table, run.settings
    is_typed = settings.new is not None and table.new.file is None
    if len(table.new) and table.new.file != table.known.file and not is_typed:
        # The other source is not stored, and it may be all that told which column to predict.
        settings = replace(settings, new=None, target=run.target.name)
    names = [column.name for column in (*table.columns, run.target)]
    labels = [shown(label) for label in run.answers.classes]
    write_settings(draft, settings, columns=names, labels=labels, chosen=run.chosen, others=others)


def write_settings(
    draft: Draft,
    settings: Settings,
    verb: str = "predict",
    *,
    columns: Sequence[str] = (),
    labels: Sequence[str] = (),
    chosen: Mapping[str, object] | None = None,
    others: Sequence[OtherLine] = (),
) -> None:
    """`columns` and `labels` fill dropdowns. `chosen` is what the last run used, by setting."""
    page = Page(draft, NAME)
    page.title(
        "Settings",
        f'Change a yellow cell, save, and run this file again. "{AUTO}" or an empty cell leaves '
        "the choice to knn-excel. A setting given with the command wins over this sheet.",
    )
    lines = _lines(settings, verb, chosen or {})
    if others:
        lines += ["For other jobs", *(_Line(*line) for line in others)]
    body = page.table(_fields(lines, after_a_run=bool(chosen)), frozen=0)
    for row, line in enumerate(lines, body.top):
        if isinstance(line, _Line):
            offered = {"COLUMN": columns, "LABEL": labels}.get(line.setting.placeholder, ())
            _add_dropdown(page, row, line.setting, _SUGGESTIONS.get(line.setting.name, offered))
    page.row += 1
    muted = page.style("muted", align="left", indent=1)
    page.sheet.write_row(page.row, 0, [VERSION_LABEL, VERSION], muted)
    page.finish()


def _lines(settings: Settings, verb: str, chosen: Mapping[str, object]) -> list[_Line | str]:
    """Each topic's name is followed by its settings."""
    lines: list[_Line | str] = []
    for topic, members in groupby(settings_of(verb), lambda setting: setting.topic):
        lines.append(topic)
        for setting in members:
            given, used = getattr(settings, setting.name), chosen.get(setting.name)
            lines.append(_Line(line_name(setting, verb), setting, given, used))
    return lines


def _fields(lines: Sequence[_Line | str], after_a_run: bool) -> list[Field]:
    cells = [
        (line.upper(), "", "", "") if isinstance(line, str) else _cells(line) for line in lines
    ]
    topics = {at: "answer" for at, line in enumerate(lines) if isinstance(line, str)}
    names, given, used, helps = zip(*cells, strict=True)
    fields = [
        Field(HEADERS[0], names, style="label", marked=topics, width=16),
        Field(HEADERS[1], given, _TEXT, "input", topics, width=24, wrap=True),
        Field("In the last run", used, _TEXT, "muted", topics, width=24, wrap=True),
        Field("What it does", helps, marked=topics, width=70, wrap=True),
    ]
    return fields if after_a_run else [*fields[:2], fields[3]]


def _cells(line: _Line) -> tuple[str, str, str, str]:
    name, setting, given, used = line
    return (
        name,
        unset(setting) if given is None else values.written(given),
        "" if used is None else values.written(used),
        f"{setting.help} {unset(setting).capitalize() or 'Empty'}: {setting.default}.",
    )


def _add_dropdown(page: Page, row: int, setting: Setting, suggestions: Sequence[str]) -> None:
    """Offer a setting's choices and refuse others, or offer suggestions and accept anything."""
    items = [AUTO] if unset(setting) else []
    for item in setting.choices or suggestions:
        fits = len(",".join([*items, item]).encode("utf-16-le", "replace")) <= 2 * _LONGEST_LIST
        # A list has no way to hold its own separator or quotes.
        if fits and item.isprintable() and not {",", '"'} & set(item):
            items.append(item)
    if len(items) > 1:
        rule = {"validate": "list", "source": items, "show_error": bool(setting.choices)}
        if setting.choices:
            rule["error_message"] = f"{setting.label} must be one of {', '.join(items)}."
        page.sheet.data_validation(row, 1, row, 1, rule)
