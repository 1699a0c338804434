"""A sheet's cells as blocks: each table on it, without titles, remarks and totals.

The first cell that no block has claimed is a caption or the corner of a block, which then grows
down until other headers begin.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from knn_excel.arrays import Bools, Ints
from knn_excel.table import words
from knn_excel.table.block import Block, column_names, listed_rows
from knn_excel.table.headers import BLANK, MARK, NUMBER, SAMPLE, WORD, Sorts, heads, sorts_of
from knn_excel.table.names import header_named, matched
from knn_excel.table.summaries import summary_rows
from knn_excel.xlsx.refs import Area
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Cell, Strip

_MOST_SEEDS = 400
_MOST_EXAMINED = 200
_PAGES = 6  # a header that comes so often heads the pages of one table
_PROSE = re.compile(
    r"\s*(?:[*#※(]|```|notes?\b|source\b|출처).*|.*[:=].*|(?:\S+\s+){3,}\S+\s*", re.I | re.S
)


@dataclass(frozen=True)
class _Profile:
    """What a block's first rows are like."""

    numeric: Bools
    wordy: Bools
    filled: float  # cells in a typical row


class Survey:
    def __init__(self, sheet: Sheet, file: Path | None = None, target: str | None = None) -> None:
        self.sheet, self.file, self.target = sheet, file, target
        self._free: Sorts = np.zeros((sheet.height + 1, sheet.width), np.int8)
        for at, strip in enumerate(sheet.columns):
            self._free[:-1, at] = sorts_of(strip)
        self._captions: dict[int, list[range]] = {}

    def within(self, area: Area) -> list[Block]:
        """Return the blocks of a range that the user named, each as wide as the range."""
        top, left, bottom, right = area
        kept = self._free[top:bottom, left:right].copy()
        self._free[top:bottom, left:right] = BLANK
        filled = np.flatnonzero(kept.any(axis=0))
        if not len(filled):
            return []
        columns, outside = range(left + filled[0], left + filled[-1] + 1), self._free
        self._free = np.zeros_like(outside)
        self._free[top:bottom, left:right] = kept
        # A name or a selection often leaves the header out.
        above = outside[top - 1 : top, columns.start : columns.stop]
        if top and (above == WORD).all() and not self._heads(top, columns):
            self._free[top - 1, columns.start : columns.stop], above[:] = above, BLANK
        blocks = self._blocks(columns)
        self._free = outside
        return blocks

    def blocks(self) -> list[Block]:
        found = [
            self._block(table.top, range(table.left, min(table.right, self.sheet.width)), True)
            for table in self.sheet.tables
            if table.top < self.sheet.height
            and (self._free[table.top, table.left : table.right] == WORD).any()
            if all(
                isinstance(cell, str)
                for cell in self._cells(table.top, range(table.left, table.right))
            )
        ]
        return sorted([*found, *self._blocks()], key=lambda block: block.area or ())

    def _blocks(self, fixed: range | None = None) -> list[Block]:
        blocks, top = [], 0
        for _ in range(_MOST_SEEDS):
            cells = self._free[top:].reshape(-1).view(bool)
            if not len(cells) or not cells[first := int(cells.argmax())]:
                break
            top, left = top + first // self.sheet.width, first % self.sheet.width
            columns = fixed or self._span(top, left)
            if self._is_caption(top, columns):
                self._captions.setdefault(top, []).append(columns)
                self._free[top, columns.start : columns.stop] = BLANK
                continue
            headed = self._heads(top, columns)
            if headed and not fixed:
                columns = self._before_a_twin(top, columns)
            blocks.append(self._block(top, columns, headed))
        return blocks

    def _cells(self, row: int, columns: range) -> list[Cell]:
        return [self.sheet.cell(row, column) for column in columns]

    def _texts(self, row: int, columns: range) -> list[str]:
        return [text for cell in self._cells(row, columns) if (text := words.shown(cell))]

    def _sorts(self, rows: int | slice | Ints, columns: range) -> Sorts:
        return self._free[rows, columns.start : columns.stop]

    def _span(self, top: int, left: int) -> range:
        """Return the columns that hang together with a cell."""
        own = _run(self._free[top] != BLANK, left)
        below = self._next_row(top, own)
        filled = (self._free[top] != BLANK) | (self._free[top if below is None else below] != BLANK)
        # Far below a few cells, a wider row is another table's.
        if below is not None and below > top + 1 and not self._sorts(below, own).all():
            filled = self._free[top] != BLANK
        rows = self._sorts(slice(top, top + 200), _run(filled, left)).any(axis=1)
        depth = len(rows) if rows.all() else int(rows.argmin())
        mostly = 3 * np.count_nonzero(self._free[top : top + depth], axis=0) >= depth
        return _run(filled | mostly, left)

    def _next_row(self, row: int, columns: range) -> int | None:
        filled = self._sorts(slice(row + 1, row + 4), columns).any(axis=1)
        return row + 1 + int(filled.argmax()) if filled.any() else None

    def _sample(self, top: int, columns: range) -> Ints:
        """Return the first filled rows from `top` that seem to be of one block."""
        sorts = self._sorts(slice(top, top + 2 * _MOST_EXAMINED), columns)
        rows = np.flatnonzero(sorts.any(axis=1))[:_MOST_EXAMINED]
        has_numbers, gaps = (sorts[rows] == NUMBER).any(axis=1), np.diff(rows, prepend=rows[:1]) - 1
        after_gap = (gaps > 2) | ((gaps > 0) & (np.arange(len(rows)) > 3))
        all_words = ~has_numbers & (sorts[rows] == WORD).any(axis=1)
        ends = after_gap | (
            all_words & (np.cumsum(has_numbers) > 0) & ((gaps > 0) | (np.arange(len(rows)) > 1))
        )
        return top + rows[: ends.argmax() if ends.any() else None]

    def _heads(self, row: int, columns: range) -> bool:
        first = self._sorts(row, columns)
        if (
            self.target
            and header_named(self.target, self._texts(row, columns))
            and len(self.target) > 1
            and not self.target.isdigit()
        ):
            return True
        rows = self._sample(row, columns)
        if not (first == NUMBER).any() and len(rows) > 2 and self._is_units(int(rows[1]), columns):
            return True
        cells = [self.sheet.columns[column].take(rows)[:] for column in columns]
        return len(rows) > 0 and heads(self._sorts(rows, columns), cells)

    def _words_over_numbers(self, row: int, columns: range) -> int:
        numeric = self._profile(row + 1, columns).numeric
        return len(
            {
                words.shown(self.sheet.cell(row, columns[at]))
                for at in np.flatnonzero(numeric & (self._sorts(row, columns) == WORD))
            }
        )

    def _is_units(self, row: int, columns: range) -> bool:
        sorts, texts = self._sorts(row, columns), self._texts(row, columns)
        if (sorts == NUMBER).any() or not texts or any("?" in text for text in texts):
            return False
        numeric = self._profile(row + 1, columns).numeric
        over_numbers = [
            words.shown(self.sheet.cell(row, columns[at]))
            for at in np.flatnonzero(numeric & (sorts != BLANK))
        ]
        units = sum(bool(words.UNIT.fullmatch(text)) for text in over_numbers)
        others = [text for text in texts if not words.UNIT.fullmatch(text)]
        return 2 * units > len(over_numbers) and len(others) <= (
            len(texts) > 2 and (sorts[numeric] == WORD).any()
        )

    def _is_caption(self, top: int, columns: range) -> bool:
        """Return whether a row is a title, a remark or the upper half of a header."""
        own, texts = np.count_nonzero(self._sorts(top, columns)), self._texts(top, columns)
        if (below := self._next_row(top, columns)) is None:
            return own == 1 or not (self._sorts(top, columns) == NUMBER).any()
        under, sorts = np.count_nonzero(self._sorts(below, columns)), self._sorts(below, columns)
        if own == 1 and (under > 2 or (under == 2 and below > top + 1) or len(columns) > 2):
            return not (self._sorts(top, columns) == NUMBER).any() or self._heads(below, columns)
        named_here = self.target and header_named(self.target, texts)
        if (sorts == NUMBER).any():
            return 2 * own <= under and self._heads(below, columns)
        if own > 1 and self._is_units(below, columns) and (own >= under):
            return False
        if not (over_numbers := self._words_over_numbers(below, columns)):
            return 2 * own <= under and (own == 1 or not named_here)
        is_whole = own == len(columns) == len(set(texts)) and not words.PARAMETER.fullmatch(
            texts[0]
        )
        if is_whole and (self._sorts(top, columns) == WORD).all():
            return (
                over_numbers > 1 and under == own and not named_here and self._heads(below, columns)
            )
        return self._heads(below, columns)

    def _before_a_twin(self, top: int, columns: range) -> range:
        """Stop where the headers begin again over a new row or a sorted copy."""
        rows = self._sample(top + 1, columns)
        headers = [words.NEW.removed_from(words.shown(cell)) for cell in self._cells(top, columns)]
        seen: dict[str, int] = {}
        for at, header in enumerate(headers):
            if header and (first := seen.setdefault(header, at)) != at and at > 1 and len(rows) > 3:
                one, other = (self.sheet.columns[columns[c]].take(rows) for c in (first, at))
                is_short = (
                    2 * other.filled().sum() <= one.filled().sum()
                    and not other.filled()[len(rows) // 2 :].any()
                )
                if is_short or (
                    one != other
                    and sorted(map(str, one)) == sorted(map(str, other))
                    and headers[at + 1 : at + 2] == headers[first + 1 : first + 2]
                ):
                    return columns[:at]
        return columns

    def _profile(self, top: int, columns: range) -> _Profile:
        sorts = self._sorts(self._sample(top, columns)[:SAMPLE], columns)
        numbers, texts = (sorts == NUMBER).sum(axis=0), (sorts == WORD).sum(axis=0)
        numeric = (numbers > texts) | ((numbers == texts) & (sorts[:1] == NUMBER).any(axis=0))
        filled = float(np.median(np.count_nonzero(sorts, axis=1))) if len(sorts) else 0
        return _Profile(numeric, texts > 4 * numbers, filled)

    def _block(self, top: int, columns: range, headed: bool) -> Block:
        first = top + headed
        if headed and self._is_second_header(first, columns):
            first += 1
        body = _Body(self, first, columns, self._texts(top, columns) if headed else [])
        headers = self._headers(top, columns) if headed else [None] * len(columns)
        bottom = int(body.rows[-1]) + 1 if len(body.rows) else first
        self._free[top : max(bottom, top + 1), columns.start : columns.stop] = BLANK
        self._free[body.summaries, columns.start : columns.stop] = BLANK
        names, unnamed = column_names(headers, columns)
        block = Block(
            {name: self._strip(column, first) for name, column in zip(names, columns, strict=True)},
            np.arange(self.sheet.height),
            dict(zip(names, columns, strict=True)),
            top if headed else None,
            Area(top, columns.start, max(bottom, top + 1), columns.stop),
            self.sheet,
            self.file,
            title=self._title(top, columns),
            unnamed=unnamed,
            notes=tuple(body.notes()),
        )
        chosen = np.zeros(self.sheet.height, bool)
        chosen[body.rows] = True
        return _without_empty_margins(block.take(chosen))

    def _is_second_header(self, row: int, columns: range) -> bool:
        if (self._sorts(row, columns) == NUMBER).any():
            return False
        return self._is_units(row, columns) or (
            self._words_over_numbers(row, columns) > 1 and self._heads(row, columns)
        )

    def _headers(self, top: int, columns: range) -> list[Cell]:
        """Complete blank and repeated headers from the row above."""
        headers = self._cells(top, columns)
        above = self._cells(top - 1, columns)
        spans = [
            area
            for area in self.sheet.merged
            if area.holds(top - 1, area.left) and area.bottom > top
        ]
        is_header = top - 1 in self._captions and (sum(c is not None for c in above) > 1 or spans)
        if not is_header:
            return headers
        texts, group = [words.folded(words.shown(header)) for header in headers], ""
        for at, (text, upper) in enumerate(zip(texts, above, strict=True)):
            group = words.shown(upper) or group
            if not text and isinstance(upper, str):
                headers[at] = upper
            elif text and texts.count(text) > 1:
                headers[at] = f"{group} {words.shown(headers[at])}"
        return headers

    def _title(self, top: int, columns: range) -> str:
        near = range(max(columns.start - 1, 0), columns.stop)
        for row in (top - 1, top - 2):
            if 0 < len(texts := self._texts(row, near)) <= 2:
                return " ".join(texts)
        return ""

    def _strip(self, column: int, first: int) -> Strip:
        """Return a column in which each cell of a merge holds the merge's value."""
        strip = self.sheet.columns[column]
        merges = [m for m in self.sheet.merged if m.left == column and m.bottom > m.top + 1 > first]
        if not merges:
            return strip
        source = np.arange(len(strip))
        for merge in merges:
            source[merge.top : merge.bottom] = merge.top
        return strip.take(source)


class _Body:
    """The rows below a header, or from a first row on, that belong to one table."""

    def __init__(self, survey: Survey, first: int, columns: range, headers: Sequence[str]) -> None:
        self.survey, self.columns, self.headers = survey, columns, headers
        self.profile = survey._profile(first, columns)
        ends = [
            table.top
            for table in survey.sheet.tables
            if table.top >= first and table.left < columns.stop and columns.start < table.right
        ]
        sorts = survey._sorts(slice(first, min(ends, default=None)), columns)
        filled = sorts.any(axis=1)
        rows = first + np.flatnonzero(filled)
        sorts = sorts[filled]
        after_gap = np.diff(rows, prepend=rows[:1]) > 1
        repeats = self._repeated_headers(rows, sorts)
        remarks = self._remarks(rows, sorts, after_gap)
        apart = after_gap | np.roll(remarks, 1) & (np.arange(len(rows)) > 0)
        end = self._end(rows, sorts, apart, repeats, remarks)
        rows, sorts, apart, repeats, remarks = (
            a[:end] for a in (rows, sorts, apart, repeats, remarks)
        )
        summaries = np.zeros(len(rows), bool)
        data = ~(repeats | remarks)
        summaries[data] = summary_rows(
            survey.sheet, rows[data], columns, sorts[data], self.profile.numeric, self.profile.wordy
        )
        data &= ~summaries
        # Below a gap the table resumes at the first row that is like its own.
        steps = np.arange(len(rows))
        last_break = np.maximum.accumulate(np.where(apart, steps, -1))
        if apart.any():
            data &= (
                np.maximum.accumulate(np.where(data & self._fits(sorts), steps, -1)) >= last_break
            )
        self.rows, self.summaries = rows[data], rows[summaries]
        self.repeats, self.remarks = rows[repeats], rows[~(data | summaries | repeats)]

    def notes(self) -> list[str]:
        sheet = self.survey.sheet.name
        return [
            f'On sheet "{sheet}", {listed_rows(rows)} {said[len(rows) > 1]}.'
            for rows, said in (
                (
                    self.summaries,
                    ("sums up the others and was left out", "sum up the others and were left out"),
                ),
                (
                    self.repeats,
                    ("repeats the header and was left out", "repeat the header and were left out"),
                ),
                (
                    self.remarks,
                    ("was taken as a remark, not as data", "were taken as remarks, not as data"),
                ),
            )
            if len(rows)
        ]

    def _fits(self, sorts: Sorts) -> Bools:
        numeric, wordy, typical = self.profile.numeric, self.profile.wordy, self.profile.filled
        filled = np.count_nonzero(sorts, axis=1)
        numbers = (sorts[:, numeric] == NUMBER).sum(axis=1)
        clashes = (sorts[:, numeric] == WORD).sum(axis=1) + (sorts[:, wordy] == NUMBER).sum(axis=1)
        agrees = (clashes == 0) | ((filled >= 3 * clashes) & ((numbers >= 2) | (filled >= typical)))
        nearly_all = (filled >= typical - 1) & (numbers > 0)
        return agrees & (
            ((2 * filled > typical) & (filled > 1))
            | (numbers >= 2)
            | nearly_all
            | (filled >= typical)
        )

    def _repeated_headers(self, rows: Ints, sorts: Sorts) -> Bools:
        top = int(rows[0]) - 1 if len(rows) else 0
        while (
            top > 0 and self.survey._texts(top, self.columns) != self.headers and top > rows[0] - 6
        ):
            top -= 1
        same = (
            np.flatnonzero(sorts[:, :1].any(axis=1) | True)
            if len(self.headers) > 1
            else np.empty(0, np.intp)
        )
        for column in self.columns:
            header = words.folded(words.shown(self.survey.sheet.cell(top, column)))
            if header and len(same):
                strip = self.survey.sheet.columns[column]
                same = same[_equal_to(strip, rows[same], header)]
        repeats = np.zeros(len(rows), bool)
        repeats[same] = True
        return repeats

    def _remarks(self, rows: Ints, sorts: Sorts, after_gap: Bools) -> Bools:
        """Return the rows that hold only a few words, or a word and its value."""
        remarks, counts = np.zeros(len(rows), bool), np.count_nonzero(sorts, axis=1)
        if len(self.columns) == 1:
            return remarks
        for at in np.flatnonzero(
            (counts <= 2) & (counts < max(self.profile.filled, 3)) & (sorts == WORD).any(axis=1)
        )[: 50 * _MOST_EXAMINED].tolist():
            column = int(np.flatnonzero(sorts[at])[0])
            text = words.shown(self.survey.sheet.cell(int(rows[at]), self.columns[column]))
            if sorts[at, column] != WORD:
                continue
            out_of_place = bool(self.profile.numeric[column])
            if counts[at] == 1:
                remarks[at] = (
                    out_of_place
                    or after_gap[at]
                    or not self.profile.wordy[column]
                    or bool(
                        _PROSE.fullmatch(text)
                        and self.profile.filled > 1
                        and not self._is_prose_column(rows, column)
                    )
                )
            elif words.PARAMETER.fullmatch(text) and (
                counts[at] < self.profile.filled or out_of_place
            ):
                remarks[at] = (
                    out_of_place
                    or after_gap[at]
                    or (at > 0 and remarks[at - 1])
                    or text[-1] in ":="
                )
        return remarks

    def _is_prose_column(self, rows: Ints, column: int) -> bool:
        cells = self.survey.sheet.columns[self.columns[column]].take(rows[:SAMPLE])
        return 2 * cells.where(lambda cell: _PROSE.fullmatch(str(cell))).sum() > len(cells) > 2

    def _end(self, rows: Ints, sorts: Sorts, apart: Bools, repeats: Bools, remarks: Bools) -> int:
        """Return the position of the first row that begins something else."""
        survey, columns = self.survey, self.columns
        all_words = ~(sorts == NUMBER).any(axis=1) & (sorts == WORD).any(axis=1)
        beyond = survey._free[rows, min(columns.stop, survey.sheet.width - 1)] == WORD
        possible = all_words & (
            apart
            | remarks
            | self.profile.numeric.any()
            | (beyond & (columns.stop < survey.sheet.width))
        )
        possible &= ~repeats | (apart & (repeats.sum() < _PAGES))
        for at in np.flatnonzero(possible)[:_MOST_EXAMINED].tolist():
            row = int(rows[at])
            if repeats[at] or self._begins_another(
                row, bool(apart[at]) or at < 3, bool(remarks[at])
            ):
                while at and remarks[at - 1] and rows[at] - rows[at - 1] < 3:
                    at -= 1
                return at
        return len(rows)

    def _begins_another(self, row: int, apart: bool, is_remark: bool) -> bool:
        survey, columns = self.survey, self.columns
        left = columns[int(np.flatnonzero(survey._sorts(row, columns))[0])]
        span = _run(survey._free[row] != BLANK, left)
        texts = survey._texts(row, columns)
        if is_remark and len(span) <= 2:
            title = texts[0]
            worked = words.is_working(title) or words.SORTED(title) or words.SCALED(title)
            if apart and len(texts) == 1 and worked and not words.NEW(title):
                return True
        if (
            len(matched(texts, self.headers)) >= max(1, min(2, len(self.headers) - 1))
            and len(self.headers) > 1
            and (apart or len(texts) > 1)
        ):
            return True
        if len(span) < 2 or not survey._heads(row, span):
            return False
        over_numbers = survey._words_over_numbers(row, span)
        if len(span) > len(columns) and (over_numbers or (apart and len(span) >= 2 * len(columns))):
            return apart or over_numbers > 1
        like_data = (
            min(np.count_nonzero(survey._sorts(slice(row, row + 2), columns), axis=1))
            >= self.profile.filled
        )
        return apart and over_numbers > like_data


def _equal_to(strip: Strip, rows: Ints, text: str) -> Bools:
    """Return which rows hold a text, comparing only cells of about its length."""
    if strip.codes is None or not (among := strip.codes[rows] >= 0).any():
        return np.zeros(len(rows), bool)
    cells = strip.take(rows[among])
    keys = words.all_folded(list(map(str, cells.others)))
    among[among] = cells.spread(list(map(text.__eq__, keys)), False, bool)
    return among


def _run(filled: Bools, at: int) -> range:
    blanks = np.flatnonzero(~filled)
    after = int(np.searchsorted(blanks, at))
    return range(
        int(blanks[after - 1]) + 1 if after else 0,
        int(blanks[after]) if after < len(blanks) else len(filled),
    )


def _without_empty_margins(block: Block) -> Block:
    """Drop the columns that have neither a header nor a value."""
    empty = {name for name in block.unnamed if not block.strips[name].filled().any()}
    if not empty or len(empty) == len(block.strips):
        return block
    return replace(
        block,
        strips={name: strip for name, strip in block.strips.items() if name not in empty},
        columns={name: at for name, at in block.columns.items() if name not in empty},
    )
