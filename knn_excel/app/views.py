"""What a process hands to the server, which serves it to the page a few rows at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

type Json = dict[str, Any]


@dataclass(frozen=True)
class Column:
    """Cells become text only when they are shown, so a long column costs nothing."""

    header: str
    cells: Any  # a sequence or an array
    text: Callable[[Any], str]
    look: str = ""  # CSS classes: number, answer, flag, prose
    at: Any = None  # for each line, its position in `cells`, unless that is the line's own

    def shown(self, line: int) -> str:
        cell = self.cells[line if self.at is None else self.at[line]]
        return "" if cell is None or cell != cell else self.text(cell)


@dataclass(frozen=True)
class Grid:
    """A part of a table. The parts of one table have the same columns."""

    title: str
    columns: Sequence[Column]
    lines: Any  # a range or an array: which lines of the columns, in what order
    page_size: int = 10
    marked: bool = False

    def page(self, start: int) -> list[list[str]]:
        lines = self.lines[start : start + self.page_size]
        return [[column.shown(line) for column in self.columns] for line in lines]

    def opening(self) -> Json:
        sizes = {"count": len(self.lines), "size": self.page_size}
        return {"title": self.title, "marked": self.marked, "rows": self.page(0), **sizes}


@dataclass(frozen=True)
class Neighbors:
    """What opens under a line: a sentence, the row itself, and its neighbors."""

    reasons: Column
    own: Sequence[Column]
    listed: Sequence[Column]
    starts: Any  # line i has the listed lines from starts[i] up to starts[i + 1]

    def grids(self, line: int) -> list[Grid]:
        lines = range(self.starts[line], self.starts[line + 1])
        return [
            Grid("", self.own, [line], marked=True),
            Grid("Its neighbors, nearest first", self.listed, lines),
        ]


@dataclass(frozen=True)
class View:
    content: Json  # sent to the page as it is
    grids: Sequence[Grid] = ()
    neighbors: Neighbors | None = None  # of the first grid's lines
    download: tuple[str, bytes] | None = field(default=None, repr=False)

    @classmethod
    def of_error(cls, message: str) -> Self:
        return cls({"error": message})

    def opening(self) -> Json:
        table = table_of(self.grids) | {"opens": bool(self.neighbors)} if self.grids else None
        return self.content | {"table": table, "download": self.download and self.download[0]}

    def under(self, position: int) -> Json:
        assert self.neighbors
        reason = self.neighbors.reasons.shown(self.grids[0].lines[position])
        return {"reason": reason, "table": table_of(self.grids_under(position))}

    def grids_under(self, position: int) -> list[Grid]:
        return self.neighbors.grids(self.grids[0].lines[position]) if self.neighbors else []


def table_of(grids: Sequence[Grid]) -> Json:
    columns = [{"header": column.header, "look": column.look} for column in grids[0].columns]
    return {"columns": columns, "parts": [grid.opening() for grid in grids]}
