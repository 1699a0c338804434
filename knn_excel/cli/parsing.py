"""How Typer is used: flags made from the settings, values left as typed, help by topic."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from knn_excel.settings import SETTINGS, Setting, settings_of, values

type Action = Callable[..., None]

_EXAMPLES = "Examples:"
_ARGUMENTS = "Arguments"
_FIRST_TOPICS = (_ARGUMENTS, *dict.fromkeys(setting.topic for setting in SETTINGS.values()))
_LISTS = (values.names, values.weights)


def flags_of(shared: Action, without: tuple[str, ...]) -> Callable[[Action], Action]:
    """Give a command the parameters of `shared`, and a flag for each setting of its verb."""
    *parameters, _ = inspect.signature(shared).parameters.values()
    kept = [parameter for parameter in parameters if parameter.name not in without]

    def declare(command: Action) -> Action:
        flags = [*kept, *map(_flag, settings_of(command.__name__))]
        command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        return command

    return declare


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that were typed, as the API's keywords."""
    return {
        name: value[0] if isinstance(value, list) and len(value) == 1 else value
        for name, value in flags.items()
        if value is not None
    }


def as_path(typed: str | None) -> Path | None:
    # Windows' shells leave ~ alone. Path.expanduser would raise on a name such as ~draft.xlsx.
    return None if typed is None else Path(os.path.expanduser(typed))  # noqa: PTH111


def as_output(typed: str | None) -> Path | None:
    """A closing slash, which Path forgets, asks for a folder, so one is made."""
    path = as_path(typed)
    if typed and path and typed.endswith(("/", os.sep)):
        from knn_excel.api.files import make_folder

        make_folder(path)
    return path


def _flag(setting: Setting) -> inspect.Parameter:
    kind: Any = list[str] if setting.read in _LISTS else str
    spellings = [f"--{setting.label}", *["-k"] * (setting.name == "k")]
    help = f"{setting.help} Default: {setting.default}."
    if not setting.placeholder:
        # The second form lets a flag undo a "yes" on the sheet KNN Settings.
        kind, spellings, help = bool, [f"--{setting.label}/--no-{setting.label}"], setting.help
    option = typer.Option(
        *spellings, metavar=setting.placeholder, help=help, rich_help_panel=setting.topic
    )
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


def _as_typed(parameter: Any, context: typer.Context, value: Any) -> Any:
    if parameter.required and not value:
        context.fail(f"{parameter.metavar.rstrip('.')} is missing.")
    return parameter.callback(context, parameter, value) if parameter.callback else value


class _Plain:
    """Every value reaches the command as text, a list of texts or a switch.

    The settings check their own values, and Typer's checks would import Pydantic, which takes
    as long as predicting a small table.
    """

    help: str | None

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            parameter.process_value = partial(_as_typed, parameter)
        return parameters

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        """Wrap the prose of a docstring, and keep its examples on lines of their own."""
        prose, _, examples = (self.help or "").partition(_EXAMPLES)
        formatter.write_paragraph()
        formatter.write_text(prose.strip())
        if examples:
            formatter.write(f"\n{_EXAMPLES}{examples}\n")


class Command(_Plain, TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(name for name, _ in self.help_by_topic(ctx).get(_ARGUMENTS, ())), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for topic, lines in self.help_by_topic(ctx).items():
            with formatter.section(topic):
                formatter.write_dl(lines, col_max=24)

    def help_by_topic(self, context: Any) -> dict[str, list[tuple[str, str]]]:
        topics: dict[str, list[tuple[str, str]]] = {topic: [] for topic in _FIRST_TOPICS}
        for parameter in self.get_params(context):
            if parameter.param_type_name == "argument":
                topic, name = _ARGUMENTS, parameter.metavar
            else:
                topic, name = parameter.rich_help_panel, parameter.get_help_record(context)[0]
            if parameter.expose_value:
                topics.setdefault(topic or "Options", []).append((name, parameter.help))
        return {topic: lines for topic, lines in topics.items() if lines}


class Group(_Plain, TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if "predict" in self.commands and Path(args[0]).suffix:
            ctx.fail("Put a command before the file: knn-excel predict FILE")
        return super().resolve_command(ctx, args)
