"""Which of the rows below a header belong to its table, and where the table ends."""

import re

import numpy as np

from knn_excel.arrays import Bools, Ints
from knn_excel.table import words
from knn_excel.table.block import listed_rows
from knn_excel.table.canvas import Canvas
from knn_excel.table.headers import NUMBER, SAMPLE, WORD, Sorts
from knn_excel.table.names import matched
from knn_excel.table.summaries import summary_rows
from knn_excel.xlsx.strip import Strip

_MOST_EXAMINED = 200
_MOST_REMARKS = 10_000
_PAGES = 6  # a header that comes so often heads the pages of one table
_PROSE = re.compile(
    r"(?:[*#※(]|```|notes?\b|source\b|출처).*|.*[:=].*|(?:\S+\s+){3,}\S+", re.I | re.S
)


class Body:
    """`rows` are the data rows; the other row lists are what was left out, and why."""

    def __init__(self, canvas: Canvas, first: int, columns: range, header: int | None) -> None:
        self._canvas, self._columns, self._header = canvas, columns, header
        self._headers = [] if header is None else canvas.texts(header, columns)
        self._profile = canvas.profile(first, columns)
        sorts = canvas.sorts(slice(first, self._next_excel_table(first)), columns)
        filled = np.flatnonzero(sorts.any(axis=1))
        rows, sorts = first + filled, sorts[filled]
        after_gap = np.diff(rows, prepend=rows[:1]) > 1
        repeats, remarks = self._repeats(rows, sorts), self._remarks(rows, sorts, after_gap)
        apart = after_gap | np.append(False, remarks)[:-1]
        own = slice(self._end(rows, sorts, apart, repeats, remarks))
        self._sort_out(rows[own], sorts[own], apart[own], repeats[own], remarks[own])

    def _sort_out(
        self, rows: Ints, sorts: Sorts, apart: Bools, repeats: Bools, remarks: Bools
    ) -> None:
        data, summaries = ~(repeats | remarks), np.zeros(len(rows), bool)
        summaries[data] = summary_rows(
            self._canvas.sheet, rows[data], self._columns, sorts[data], self._profile
        )
        data &= ~summaries
        if apart.any():
            # Below a gap the table resumes at the first row that is like its own.
            data &= _latest(data & self._fits(sorts)) >= _latest(apart)
        self.rows, self.summaries, self.repeats = rows[data], rows[summaries], rows[repeats]
        self.remarks = rows[~(data | summaries | repeats)]

    def notes(self) -> tuple[str, ...]:
        return tuple(
            f'On sheet "{self._canvas.sheet.name}", {listed_rows(rows)} '
            f"{'was' if len(rows) == 1 else 'were'} left out as {why}."
            for rows, why in (
                (self.summaries, "totals or other summary figures"),
                (self.repeats, "the header over again"),
                (self.remarks, "remarks, not being like the table's rows"),
            )
            if len(rows)
        )

    def _next_excel_table(self, first: int) -> int | None:
        left, right = self._columns.start, self._columns.stop
        tables = self._canvas.sheet.tables
        tops = [t.top for t in tables if t.top > first and t.left < right and left < t.right]
        return min(tops, default=None)

    def _fits(self, sorts: Sorts) -> Bools:
        numeric, wordy, typical = self._profile.numeric, self._profile.wordy, self._profile.filled
        filled = np.count_nonzero(sorts, axis=1)
        numbers = (sorts[:, numeric] == NUMBER).sum(axis=1)
        clashes = (sorts[:, numeric] == WORD).sum(axis=1) + (sorts[:, wordy] == NUMBER).sum(axis=1)
        full = (numbers >= 2) | (filled >= typical)
        partial = (2 * filled > max(typical, 2)) | ((filled >= typical - 1) & (numbers > 0))
        return (full & (filled >= 3 * clashes)) | (partial & (clashes == 0))

    def _repeats(self, rows: Ints, sorts: Sorts) -> Bools:
        """Return which rows are the header again."""
        repeats = np.zeros(len(rows), bool)
        if self._header is None or len(self._headers) < 2:
            return repeats
        own = self._canvas.sorts(self._header, self._columns)
        same = np.flatnonzero((sorts == own).all(axis=1))
        for column in self._columns:
            strip = self._canvas.sheet.columns[column]
            if len(same) and isinstance(header := strip[self._header], str):
                same = same[_equal_to(strip.take(rows[same]), header)]
            elif len(same) and isinstance(header, float):
                same = same[strip.numbers[rows[same]] == header]
        repeats[same] = True
        return repeats

    def _remarks(self, rows: Ints, sorts: Sorts, after_gap: Bools) -> Bools:
        """Return which rows hold only a few words, or a word and its value."""
        profile, counts = self._profile, np.count_nonzero(sorts, axis=1)
        remarks, is_prose = np.zeros(len(rows), bool), self._prose_columns(rows)
        short = np.flatnonzero(counts <= 2 * (len(self._columns) > 1))
        firsts = (sorts[short] != 0).argmax(axis=1)
        possible = (sorts[short, firsts] == WORD) & (
            (counts[short] < max(profile.filled, 2)) | profile.numeric[firsts]
        )
        for at, first in zip(short[possible][:_MOST_REMARKS], firsts[possible], strict=False):
            text = words.shown(self._canvas.sheet.cell(rows[at], self._columns[first]))
            if counts[at] == 1:
                odd = not profile.wordy[first] or (_PROSE.fullmatch(text) and not is_prose[first])
                remarks[at] = odd or (after_gap[at] and profile.filled > 1)
            elif words.PARAMETER.fullmatch(text):
                stands_apart = after_gap[at] or (at > 0 and remarks[at - 1])
                remarks[at] = profile.numeric[first] or stands_apart or text[-1] in ":="
        return remarks

    def _prose_columns(self, rows: Ints) -> list[bool]:
        def is_prose(column: int) -> bool:
            cells = self._canvas.sheet.columns[column].at(rows[:SAMPLE])
            return 2 * sum(bool(_PROSE.fullmatch(words.shown(c))) for c in cells) > len(cells) > 2

        wordy = self._profile.wordy
        return [yes and is_prose(at) for at, yes in zip(self._columns, wordy, strict=True)]

    def _end(self, rows: Ints, sorts: Sorts, apart: Bools, repeats: Bools, remarks: Bools) -> int:
        """Return the position of the first row that begins something else."""
        all_words = ~(sorts == NUMBER).any(axis=1) & (sorts == WORD).any(axis=1)
        goes_on = self._canvas.free[rows, self._columns.stop] == WORD
        possible = all_words & (apart | remarks | goes_on | self._profile.numeric.any())
        possible = np.where(repeats, apart & (repeats.sum() < _PAGES), possible)
        for at in np.flatnonzero(possible)[:_MOST_EXAMINED].tolist():
            row, is_apart = int(rows[at]), bool(apart[at]) or at < 3
            if repeats[at] or self._begins_another(row, is_apart, bool(remarks[at])):
                while at and remarks[at - 1] and rows[at] - rows[at - 1] < 3:
                    at -= 1
                return at
        return len(rows)

    def _begins_another(self, row: int, apart: bool, is_remark: bool) -> bool:
        canvas, columns = self._canvas, self._columns
        texts = canvas.texts(row, columns)
        if is_remark and apart and len(texts) == 1 and words.announces_working(texts[0]):
            return True
        enough = min(2, len(self._headers) - 1)
        if 0 < enough <= len(matched(texts, self._headers)) and (apart or len(texts) > 1):
            return True
        span = canvas.run(row, columns[int(np.flatnonzero(canvas.sorts(row, columns))[0])])
        if len(span) < 2 or not (apart or len(span) > len(columns)) or not canvas.heads(row, span):
            return False
        over_numbers = canvas.words_over_numbers(row, span)
        if len(span) > len(columns):
            return over_numbers > (not apart) or (apart and len(span) >= 2 * len(columns))
        # One word over numbers may be a slip in a data row, if that row and the next are full.
        counts = np.count_nonzero(canvas.sorts(slice(row, row + 2), columns), axis=1)
        return over_numbers > (counts.min() >= self._profile.filled)


def _latest(where: Bools) -> Ints:
    """Return for each position the last one up to it that is true, or -1."""
    return np.maximum.accumulate(np.where(where, np.arange(len(where)), -1))


def _equal_to(strip: Strip, text: str) -> Bools:
    keys = words.all_folded(list(map(str, strip.others)))
    return strip.spread(list(map(words.folded(text).__eq__, keys)), False, bool)
