"""A sheet's cells as blocks: each table on it, without titles, remarks and totals.

The first cell that nothing has claimed is a caption or the corner of a block, which then grows
down until other headers begin.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from knn_excel.arrays import Ints
from knn_excel.table import words
from knn_excel.table.block import Block, column_names
from knn_excel.table.body import Body
from knn_excel.table.canvas import Canvas
from knn_excel.table.headers import NUMBER, WORD
from knn_excel.xlsx.refs import Area
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Cell, Strip

_MOST_CAPTIONS = 2_000
_MOST_BLOCKS = 200


class Survey:
    """Call `blocks` or `within`, once."""

    def __init__(self, sheet: Sheet, file: Path | None = None, target: str | None = None) -> None:
        self._sheet, self._file = sheet, file
        self._canvas = Canvas(sheet, target)
        self._captions: set[int] = set()
        for top, left, bottom, right in sheet.totals:
            self._canvas.claim(slice(top, bottom), range(left, right))

    def blocks(self) -> list[Block]:
        found = []
        for table in self._sheet.tables:
            columns = range(table.left, table.right)
            has_header = all(isinstance(c, str) for c in self._canvas.cells(table.top, columns))
            if has_header and self._canvas.sorts(table.top, columns).all():
                found.append(self._block(table.top, columns, headed=True))
        return sorted([*found, *self._blocks()], key=lambda block: block.area or ())

    def within(self, area: Area) -> list[Block]:
        """Return the blocks of a range that the user named, each as wide as the range."""
        canvas, rows = self._canvas, slice(area.top, area.bottom)
        filled = np.flatnonzero(canvas.sorts(rows, range(area.left, area.right)).any(axis=0))
        if not len(filled):
            return []
        columns = range(area.left + int(filled[0]), area.left + int(filled[-1]) + 1)
        canvas.claim(slice(area.bottom, None), columns)
        canvas.free[:, : columns.start] = canvas.free[:, columns.stop :] = 0
        # A name or a selection often leaves the header out.
        under_words = area.top > 0 and bool((canvas.sorts(area.top - 1, columns) == WORD).all())
        adopts = under_words and not canvas.heads(area.top, columns)
        canvas.claim(slice(area.top - (adopts and canvas.heads(area.top - 1, columns))), columns)
        return self._blocks(columns)

    def _blocks(self, fixed: range | None = None) -> list[Block]:
        canvas, blocks, top = self._canvas, list[Block](), 0
        for _ in range(_MOST_CAPTIONS):
            if len(blocks) == _MOST_BLOCKS or not (corner := canvas.first_free(top)):
                break
            top, columns = corner[0], fixed or canvas.span(*corner)
            if self._is_caption(top, columns):
                self._captions.add(top)
                canvas.claim(top, columns)
            elif canvas.heads(top, columns):
                blocks.append(self._block(top, fixed or self._before_a_twin(top, columns), True))
            else:
                blocks.append(self._block(top, columns, headed=False))
        return blocks

    def _is_caption(self, top: int, columns: range) -> bool:
        """Return whether a row is a title, a remark or the upper half of a header."""
        canvas = self._canvas
        upper, below = canvas.sorts(top, columns), canvas.next_row(top, columns)
        if below is None:
            return NUMBER not in upper
        lower = canvas.sorts(below, columns)
        own, under = int(np.count_nonzero(upper)), int(np.count_nonzero(lower))
        if own == 1 and (len(columns) > 2 or (under == 2 and below > top + 1)):
            return NUMBER not in upper or canvas.heads(below, columns)
        if NUMBER in lower:
            return 2 * own <= under and canvas.heads(below, columns)
        if own >= max(under, 2) and canvas.holds_units(below, columns):
            return False
        names_the_target = canvas.names_the_target(top, columns)
        if not (over_numbers := canvas.words_over_numbers(below, columns)):
            return 2 * own <= under and (own == 1 or not names_the_target)
        texts = canvas.texts(top, columns)
        is_whole = len(set(texts)) == len(columns) and not words.PARAMETER.fullmatch(texts[0])
        if (
            is_whole
            and NUMBER not in upper
            and (over_numbers < 2 or under < own or names_the_target)
        ):
            return False
        return canvas.heads(below, columns)

    def _before_a_twin(self, top: int, columns: range) -> range:
        """Stop where the headers begin again, over a new row or a sorted copy."""
        cells = self._canvas.cells(top, columns)
        headers = [words.NEW.removed_from(words.shown(cell)) for cell in cells]
        rows, seen = self._canvas.sample(top + 1, columns), dict[str, int]()
        for at, header in enumerate(headers):
            first = seen.setdefault(header, at)
            if not header or first == at or at < 2 or len(rows) < 4:
                continue
            one, other = (self._sheet.columns[columns[c]].at(rows) for c in (first, at))
            half = len(rows) // 2
            is_short = set(other[half:]) == {None} and None not in one[: half + 1]
            is_reordered = one != other and sorted(map(str, one)) == sorted(map(str, other))
            if is_short or (is_reordered and headers[at + 1 : at + 2] == [headers[first + 1]]):
                return columns[:at]
        return columns

    def _block(self, top: int, columns: range, headed: bool) -> Block:
        canvas = self._canvas
        first = top + headed + (headed and self._is_second_header(top + 1, columns))
        body = Body(canvas, first, columns, top if headed else None)
        bottom = max(top + 1, int(body.rows[-1]) + 1 if len(body.rows) else first)
        canvas.claim(slice(top, bottom), columns)
        canvas.claim(body.summaries, columns)
        headers = self._headers(top, columns) if headed else [None] * len(columns)
        names, unnamed = column_names(headers, columns)
        positions = dict(zip(names, columns, strict=True))
        block = Block(
            {name: self._strip(column, first) for name, column in positions.items()},
            np.arange(self._sheet.height),
            positions,
            top if headed else None,
            Area(top, columns.start, bottom, columns.stop),
            self._sheet,
            self._file,
            title=self._title(top, columns),
            unnamed=unnamed,
            notes=body.notes(),
        )
        return _without_spacers(block.take(body.rows))

    def _is_second_header(self, row: int, columns: range) -> bool:
        canvas = self._canvas
        numbering = [text.strip("()-") for text in canvas.texts(row, columns)]
        if numbering == [str(number + 1) for number in range(max(len(columns), 3))]:
            return bool(canvas.profile(row + 1, columns).wordy.any())
        return NUMBER not in canvas.sorts(row, columns) and (
            canvas.holds_units(row, columns)
            or (canvas.words_over_numbers(row, columns) > 1 and canvas.heads(row, columns))
        )

    def _headers(self, top: int, columns: range) -> list[Cell]:
        """Complete blank and repeated headers from the row above."""
        headers, above = self._canvas.cells(top, columns), self._canvas.cells(top - 1, columns)
        reaches_down = any(area.top < top < area.bottom for area in self._sheet.merged)
        if top - 1 not in self._captions or (
            above.count(None) > len(above) - 2 and not reaches_down
        ):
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
            if row in self._captions and 0 < len(texts := self._canvas.texts(row, near)) <= 2:
                return " ".join(texts)
        return ""

    def _strip(self, column: int, first: int) -> Strip:
        """Return a column in which each row of a merge holds the merge's value."""
        strip = self._sheet.columns[column]
        merges = [
            m for m in self._sheet.merged if m.left == column and m.bottom - 1 > m.top >= first
        ]
        if not merges:
            return strip
        source: Ints = np.arange(len(strip))
        for merge in merges:
            source[merge.top : merge.bottom] = merge.top
        return strip.take(source)


def _without_spacers(block: Block) -> Block:
    """Drop the columns that have neither a header nor a value."""
    empty = {name for name in block.unnamed if not block.strips[name].filled().any()}
    if not empty or len(empty) == len(block.strips):
        return block
    return replace(
        block,
        strips={name: strip for name, strip in block.strips.items() if name not in empty},
        columns={name: at for name, at in block.columns.items() if name not in empty},
        unnamed=block.unnamed - empty,
    )
