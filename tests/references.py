"""Writes the reference part of three docs pages from the declarations.

Run `python -m tests.references` after changing a command, a setting or a worksheet function.
"""

from itertools import chain, groupby
from pathlib import Path

import typer

from knn_excel.addin.functions import ARGUMENTS, FUNCTIONS
from knn_excel.api.options import is_option
from knn_excel.cli.program import NAME, app
from knn_excel.settings import SETTINGS

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- The rest of this page is written by: python -m tests.references -->"


def commands(group=None, path=NAME):
    """Yield each command that does something, with the words that call it."""
    group = group or typer.main.get_command(app)
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def examples(command):
    return [line.strip() for line in command.help.partition("Examples:")[2].strip().splitlines()]


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|").replace("*", r"\*") for cell in line) + " |"
        for line in lines
    )


def _command_reference():
    for path, command in commands():
        lines = list(chain(*command.help_by_topic(typer.Context(command)).values()))
        labels = {f"--{setting.label}" for setting in SETTINGS.values()}
        own = [(f"`{name}`", help) for name, help in lines if not labels & set(name.split())]
        yield f"## {path}"
        yield command.help.partition("Examples:")[0].strip()
        yield "```text\n" + "\n".join(examples(command)) + "\n```"
        if own:
            yield _table(("Argument or flag", "Meaning"), own)
        if flags := [f"`{word}`" for name, _ in lines for word in name.split() if word in labels]:
            yield f"[Settings](settings.md): {', '.join(flags)}."


def _settings_reference():
    for topic, settings in groupby(SETTINGS.values(), lambda setting: setting.topic):
        rows = [
            (
                f"`{setting.label}`",
                ", ".join(setting.choices) or setting.placeholder,
                setting.help,
                setting.default,
                ", ".join([*setting.verbs, *["formulas"] * is_option(setting)]),
            )
            for setting in settings
        ]
        yield f"## {topic}"
        yield _table(("Setting", "Takes", "Meaning", "Default", "Used by"), rows)


def _functions_reference():
    yield "## Arguments"
    yield _table(("Argument", "Meaning"), [(f"`{a}`", help) for a, help in ARGUMENTS.items()])
    options = ", ".join(f"`{item.label}`" for item in SETTINGS.values() if is_option(item))
    yield f"These [settings](settings.md) can be options: {options}."
    for function in FUNCTIONS.values():
        yield f"## {function.name}"
        yield f"`{function.usage}`"
        yield f"{function.help} {function.result}"
        yield f"```text\n={function.name}({function.example})\n```"


PAGES = {
    "command-line.md": _command_reference,
    "settings.md": _settings_reference,
    "functions.md": _functions_reference,
}


def current(page):
    introduction = (DOCS / page).read_text("utf-8").partition(MARK)[0].rstrip()
    return "\n\n".join([introduction, MARK, *PAGES[page]()]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(current(page), "utf-8", newline="\n")
