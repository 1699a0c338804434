"""Every setting, declared once. Flags, keywords, options, the sheet and the docs derive from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from knn_excel.errors import KnnError, did_you_mean
from knn_excel.settings import values

AUTO = "auto"
EVERY_VERB = ("predict", "similar", "fill")
METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation", "hamming")


@dataclass(frozen=True)
class Setting:
    name: str  # the Python keyword
    topic: str
    help: str
    default: str  # in words
    read: values.Reader
    placeholder: str  # stands for the value in --help; "" for a switch
    choices: tuple[str, ...]
    verbs: tuple[str, ...]

    @property
    def label(self) -> str:
        """The name as people type it: k-max."""
        return self.name.replace("_", "-")

    def parse(self, value: Any, place: str = "") -> Any:
        """Return the clean value, or None for a blank or "auto". `place` names its cell."""
        unset = ("",) if self.name == "positive" else ("", AUTO)  # a gearbox can be "auto"
        if value is None or (isinstance(value, str) and value.strip().casefold() in unset):
            return None
        try:
            return self.read(value)
        except ValueError as error:
            where = f"{place}: " if place else ""
            shown = values.text(value)
            raise KnnError(f'{where}{self.label} must be {error}, not "{shown}".') from None


def _setting(
    topic: str,
    help: str,
    default: str,
    takes: tuple[str, ...] | values.Reader,
    placeholder: str = "",
    verbs: tuple[str, ...] = ("predict",),
) -> Any:
    if isinstance(takes, tuple):
        read, choices, placeholder = values.choice(*takes), takes, placeholder or "|".join(takes)
    else:
        read, choices = takes, ("yes", "no") if takes is values.switch else ()
    declared = (topic, help, default, read, placeholder, choices, verbs)
    return field(default=None, metadata={"declared": declared})


@dataclass(frozen=True)
class Settings:
    """What the user asked for. None means that they left the choice to knn_excel."""

    # fmt: off
    target: str | None = _setting(
        "Table", "The column to predict: its header or its letter.",
        "the column that the new rows leave blank", values.text, "COLUMN")
    data: str | None = _setting(
        "Table", "Where the table is: a sheet, a range such as Data!B4:F90, an Excel table or a "
        "defined name.", "found", values.text, "WHERE", EVERY_VERB)
    new: str | None = _setting(
        "Table", "Where the rows to predict are, or one row such as Visits=10; Clicks=12.",
        "found", values.text, "WHERE")
    task: str | None = _setting(
        "Table", "Whether the neighbors vote on a label (classify) or average a number (regress).",
        "guessed", ("classify", "regress"))
    columns: tuple[str, ...] | None = _setting(
        "Table", "Compare rows on these columns only.",
        "every usable column", values.names, "COLUMNS", EVERY_VERB)
    ignore: tuple[str, ...] | None = _setting(
        "Table", "Leave these columns out.", "none", values.names, "COLUMNS", EVERY_VERB)
    categories: tuple[str, ...] | None = _setting(
        "Table", "Read these columns as categories, even where they hold numbers.",
        "guessed", values.names, "COLUMNS", EVERY_VERB)
    visible_only: bool | None = _setting(
        "Table", "Leave out hidden and filtered rows.", "no", values.switch, verbs=EVERY_VERB)
    date_order: str | None = _setting(
        "Table", "How to read a date typed as 01/02/2024: day first or month first.",
        "settled per column", ("dmy", "mdy"), verbs=EVERY_VERB)
    decimal: str | None = _setting(
        "Table", "The decimal mark in numbers stored as text.",
        "settled per column", ("point", "comma"), verbs=EVERY_VERB)
    encoding: str | None = _setting(
        "Table", "The text encoding of a CSV file, such as cp1252.",
        "detected", values.text, "NAME", EVERY_VERB)

    k: int | str | None = _setting(
        "Model", "How many neighbors: a whole number, or sqrt for the square root of the rows.",
        "chosen", values.neighbor_count, "N", EVERY_VERB)
    tune: str | None = _setting(
        "Model", "What is chosen on held-out rows: all (column weights, metric, vote and k), "
        "k alone, or none.", "all; none when k is given", ("all", "k", "none"))
    metric: str | None = _setting(
        "Model", f"How distance is measured: {', '.join(METRICS)}.",
        "euclidean, unless tuned", METRICS, "NAME", ("predict", "similar"))
    p: float | None = _setting(
        "Model", "The power of the minkowski metric.",
        "2", values.power, "NUMBER", ("predict", "similar"))
    scale: str | None = _setting(
        "Model", "How columns are put on one scale: zscore, minmax, robust or none.",
        "zscore; none for cosine, correlation and hamming",
        ("zscore", "minmax", "robust", "none"), "NAME", ("predict", "similar"))
    vote: str | None = _setting(
        "Model", "How much a neighbor at distance d counts: equal, inverse (1/d), "
        "similarity (1/(1+d)) or kernel (exp(-d)).", "equal, unless tuned",
        ("equal", "inverse", "similarity", "kernel"), "NAME")
    average: str | None = _setting(
        "Model", "How the neighbors' numbers are averaged.", "mean", ("mean", "median"))
    weights: tuple[tuple[str, float], ...] | None = _setting(
        "Model", "Make columns count more or less, such as Area=2, Age=0.5.",
        "1 each, unless tuned", values.weights, "COLUMN=N", ("predict", "similar"))
    balance: bool | None = _setting(
        "Model", "Give every class the same total vote, and choose by balanced accuracy.",
        "no", values.switch)

    within: str | None = _setting(
        "Neighbors", "Neighbors must have the same value in this column.",
        "no rule", values.text, "COLUMN", EVERY_VERB)
    before: str | None = _setting(
        "Neighbors", "Neighbors must have an earlier date in this column.",
        "no rule", values.text, "COLUMN", EVERY_VERB)
    group: str | None = _setting(
        "Neighbors", "Neighbors must have another value in this column, such as another customer.",
        "no rule", values.text, "COLUMN", EVERY_VERB)
    like: tuple[str, ...] | None = _setting(
        "Neighbors", "List the rows most like these, named by ID or by row number.",
        "each row's own nearest rows", values.names, "ROWS", ("similar",))

    positive: str | None = _setting(
        "Call list", "Rank the rows by their share of this label, and choose by AUC.",
        "no ranking", values.text, "LABEL")
    top: int | None = _setting(
        "Call list", "List only this many rows from the top of the ranking.",
        "all", values.count, "N", ("predict", "similar"))
    cutoff: float | None = _setting(
        "Call list", "Predict the positive label when its share is this or more.",
        "the largest share wins", values.share, "SHARE")

    validate: str | int | float | None = _setting(
        "Score", "How rows are held out: loo (one at a time), a number of folds, or a share "
        "such as 0.3.", "5 folds where tune all learns, else loo", values.validation, "HOW")
    test: float | None = _setting(
        "Score", "A share of the labeled rows kept out of every choice and scored once.",
        "none", values.share, "SHARE")
    k_max: int | None = _setting(
        "Score", "The largest k to try.", "100", values.count, "N")
    compare: bool | None = _setting(
        "Score", "Score other kinds of model on the same folds, on the sheet KNN Compare.",
        "no", values.switch)

    beside: bool | None = _setting(
        "Output", "Also write the predictions as new columns on your own sheet.",
        "no", values.switch)
    report_only: bool | None = _setting(
        "Output", "Save only Summary, Predictions and Neighbors, as values, without your table.",
        "no", values.switch)
    # fmt: on

    @classmethod
    def parse(cls, given: Mapping[str, Any], verb: str = "predict") -> Self:
        """Read settings from flags, keywords or options, under either spelling of their names."""
        parsed = {}
        for name, value in given.items():
            setting = setting_named(name, verb)
            parsed[setting.name] = setting.parse(value)
        return cls(**parsed)

    def given(self) -> dict[str, Any]:
        return {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}

    def over(self, weaker: Self) -> Self:
        """Return these settings, with those of `weaker` where these say nothing."""
        return replace(weaker, **self.given())


SETTINGS = {item.name: Setting(item.name, *item.metadata["declared"]) for item in fields(Settings)}


def settings_of(verb: str) -> list[Setting]:
    return [setting for setting in SETTINGS.values() if verb in setting.verbs]


def setting_named(name: str, verb: str = "predict") -> Setting:
    labels = {setting.label: setting for setting in settings_of(verb)}
    label = name.strip().lstrip("-").casefold().replace("_", "-").replace(" ", "-")
    if label not in labels:
        raise KnnError(f'{verb} has no setting "{name.strip()}".{did_you_mean(label, labels)}')
    return labels[label]
