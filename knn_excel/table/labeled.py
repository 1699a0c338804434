"""The labeled rows as a typed table, under the settings that name columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from knn_excel.arrays import Ints
from knn_excel.errors import KnnError
from knn_excel.settings import Settings
from knn_excel.table import words
from knn_excel.table.block import Block, listed
from knn_excel.table.categories import CategoryReader, Spellings
from knn_excel.table.cautions import blank_note, cautions
from knn_excel.table.columns import NO_VALUES, category_column, number_column
from knn_excel.table.identity import COUNTER, Identities, Identity
from knn_excel.table.kinds import Content, Contents, refuse_uncalculated
from knn_excel.table.names import column_named, columns_named
from knn_excel.table.numerals import NumberReader
from knn_excel.table.target import positive_label, read_target
from knn_excel.table.typed import Column, Table

MOST_COLUMNS = 5_000
_RULES = ("within", "before", "group")


def labeled_table(
    block: Block,
    target: str | None,
    settings: Settings,
    helpers: Mapping[str, str] | None = None,
    honest: frozenset[str] = frozenset(),
) -> Table:
    """Type a block whose rows all have labels.

    `helpers` gives the reason for each helper column; `honest` columns are never row counters.
    """
    if len(block.strips) > MOST_COLUMNS:
        raise KnnError(
            f"{block} has {len(block.strips):,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Point at fewer with --data."
        )
    typist = _Typist(block, target, settings, helpers or {}, honest)
    columns = typist.columns()
    label, task, note = None, "", ""
    if target:
        label, task, note = read_target(
            typist.contents, target, settings, target in typist.categories
        )
    id_column = typist.id_column()
    table = Table(
        known=block.as_rows(),
        new=replace(block.take(slice(0)).as_rows(), range=""),
        columns=columns,
        target=label,
        task=task,
        id_column=id_column,
        ids=typist.subjects(),
        rules={rule: typist.rule(rule, name) for rule, name in typist.rules.items()},
        weights=typist.weights,
    )
    require_a_column(table, block)
    if label and settings.positive is not None:
        table = replace(table, positive=positive_label(settings.positive, label, block))
    notes = (note, *typist.notes, blank_note(block, table.used), *cautions(table, block))
    return replace(table, notes=tuple(filter(None, notes)))


def require_a_column(table: Table, block: Block) -> None:
    if not any(column.used for column in table.columns):
        reasons = listed([f'"{column.name}" ({column.reason})' for column in table.columns])
        raise KnnError(
            f"{block} has no usable column to compare rows on. "
            + (f"Left out: {reasons}. " if reasons else "")
            + "Add a column that describes the rows, or name one with --columns."
        )


class _Typist:
    def __init__(
        self,
        block: Block,
        target: str | None,
        settings: Settings,
        helpers: Mapping[str, str],
        honest: frozenset[str],
    ) -> None:
        self.block, self.target, self.helpers, self.honest = block, target, helpers, honest
        self.contents, self.identities = Contents(block, settings), Identities(block)
        self.chosen = set(columns_named(settings.columns, block, "columns"))
        self.ignored = set(columns_named(settings.ignore, block, "ignore"))
        self.categories = set(columns_named(settings.categories, block, "categories"))
        self.weights = {
            column_named(name, block, "weights"): weight for name, weight in settings.weights or ()
        }
        self.rules = {
            rule: column_named(typed, block, rule)
            for rule in _RULES
            if (typed := getattr(settings, rule)) is not None
        }
        for setting, names in (
            *((rule, [n]) for rule, n in self.rules.items()),
            ("weights", self.weights),
        ):
            if target in names:
                raise KnnError(f'--{setting} cannot name "{target}", the column to predict.')
        self.wanted = self.chosen | self.categories | set(self.weights)
        self.found: dict[str, Identity] = {}
        self.notes: list[str] = []

    def columns(self) -> tuple[Column, ...]:
        columns = {name: self._column(name) for name in self.block.strips if name != self.target}
        if not any(column.used for column in columns.values()):
            for name in [name for name, column in columns.items() if column.reason == COUNTER]:
                self.wanted.add(name)
                del self.found[name]
                columns[name] = self._column(name)
        return tuple(columns.values())

    def _column(self, name: str) -> Column:
        content, refusal = self.contents[name], self._refusal(name)
        if name in self.helpers and name not in self.wanted:
            return _left_out(name, "helper", self.helpers[name])
        if not refusal:
            refuse_uncalculated(self.block, name)
        if content.kind == "empty":
            return _left_out(name, "empty", "no values")
        identity = self._identity(name, content)
        if identity and identity.kind != "category":
            self.found[name] = identity
            if name not in self.wanted or refusal:
                return _left_out(name, identity.kind, identity.reason)
        is_code = name in self.categories or (identity and identity.kind == "category")
        if refusal:
            kind = "category" if is_code or content.kind == "words" else content.kind
            return _left_out(name, kind, refusal)
        column = (
            self._category(name, content)
            if is_code or not content.reader
            else number_column(self.block, name, content, self.notes)
        )
        if content.note:
            self.notes.append(f'In column "{name}", {content.note}')
        return self._unless_constant(column)

    def _refusal(self, name: str) -> str:
        if name in self.ignored:
            return "left out with --ignore"
        if name == self.rules.get("group"):
            return "keeps rows of one group apart (--group)"
        return "not among --columns" if self.chosen and name not in self.chosen else ""

    def _identity(self, name: str, content: Content) -> Identity | None:
        found = None
        if content.kind == "words":
            spellings = Spellings.of(self.block.strips[name])
            if len(set(spellings.keys) - {""}) > 1:
                found = self.identities.of_words(name, spellings)
        elif (values := self.contents.numbers(name)) is not None:
            found = self.identities.of_numbers(name, values)
        return None if found and found.reason == COUNTER and name in self.honest else found

    def _category(self, name: str, content: Content) -> Column:
        strip = self.block.strips[name]
        # Words among codes are codes too, but "1.0" and 1 are the same one.
        numbers = self.contents.numbers(name)
        all_numbers = numbers is not None and not np.any(np.isnan(numbers) & strip.filled())
        through = content.reader if all_numbers and strip.others else None
        column = category_column(
            self.block, name, through if isinstance(through, NumberReader) else None
        )
        return replace(
            column, number_format=self.block.number_format(name) if content.reader else ""
        )

    def _unless_constant(self, column: Column) -> Column:
        name, filled = column.name, int(np.count_nonzero(~np.isnan(column.values)))
        rows = len(column.values)
        if not filled:
            return _left_out(name, "empty", "no values")
        if name not in self.wanted and (
            (filled == 1 and rows > 3) or (name in self.block.unnamed and 2 * filled < rows)
        ):
            return _left_out(name, "empty", "nearly all blank")
        same = np.nanmin(column.values) == np.nanmax(column.values)
        if same and rows > 1 and (column.kind != "category" or filled == rows):
            return _left_out(name, "constant", "the same in every row")
        return column

    def rule(self, rule: str, name: str) -> Column:
        content = self.contents[name]
        refuse_uncalculated(self.block, name)
        if content.kind == "empty":
            raise KnnError(f'--{rule}: column "{name}" is empty. Fill it, or name another column.')
        if rule != "before":
            return self._category(name, content)
        if not content.reader:
            raise KnnError(
                f'--before needs dates or numbers, but column "{name}" holds text. '
                "Name another column, or type its dates as 2024-01-31."
            )
        return number_column(self.block, name, content, [])

    def _ids(self) -> list[str]:
        """The ID columns, the one that best tells a reader who a row is first."""

        def merit(name: str) -> tuple[bool, bool, bool, str]:
            is_counter = self.found[name].reason == COUNTER or words.COUNTER(name)
            is_key = words.ID(name) or words.NAME(name)
            return not is_key, is_counter, self.contents[name].kind != "words", words.folded(name)

        return sorted((name for name, found in self.found.items() if found.kind == "id"), key=merit)

    def id_column(self) -> str | None:
        named = (
            name
            for name in self.block.strips
            if name != self.target and words.NAME(name) and words.SUBJECT(name)
        )
        return next(iter([*self._ids(), *sorted(named)]), None)

    def subjects(self) -> Ints | None:
        # Where the first ID never repeats, equal names in another column are different people.
        for name in self._ids()[:1]:
            if self.found[name].subject and name not in self.wanted:
                strip = self.block.strips[name]
                if strip.codes is None:
                    codes = np.unique(strip.numbers, return_inverse=True)[1]
                else:
                    codes = np.nan_to_num(CategoryReader.of(strip).read(strip), nan=-1).astype(
                        np.intp
                    )
                codes = np.where(strip.filled(), codes, -1)
                return codes if codes.max() + 1 < np.count_nonzero(codes >= 0) else None
        return None


def _left_out(name: str, kind: str, reason: str) -> Column:
    return Column(name, kind, False, reason, NO_VALUES, NO_VALUES)
