"""How large a file may be. docs/limits.md lists the same figures."""

from knn_excel.errors import KnnError
from knn_excel.xlsx.refs import MOST_COLUMNS, MOST_ROWS

MOST_CELLS = 40_000_000
LARGEST_FILE = 2**30
LARGEST_UNPACKED = 2 * 2**30
LARGEST_TEXT_PART = 512 * 2**20
# Real sheets pack about tenfold. A large part that packs this well is made to exhaust memory.
TIGHTEST_PACKING = 200
SMALL_PART = 64 * 2**20


class TooLarge(KnnError):
    pass


def check_extent(what: str, rows: int, columns: int) -> None:
    for count, most, unit in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise TooLarge(
                f"{what} spans more than {most:,} {unit}, which is the limit. Delete the rows "
                "and columns that are not needed, and any stray cell far from the table."
            )


def check_size(what: str, size: int, most: int) -> None:
    if size > most:
        raise TooLarge(
            f"{what} takes {size >> 20:,} MB, and the limit is {most >> 20:,} MB. "
            "Save the table alone in a new file."
        )


def check_part(name: str, part: str, size: int, packed_size: int) -> None:
    is_sheet = "sheet" in part.lower() or part == "content.xml"
    most = LARGEST_UNPACKED if is_sheet else LARGEST_TEXT_PART
    most = min(most, max(SMALL_PART, packed_size * TIGHTEST_PACKING))
    check_size(f'Unpacked, a part of "{name}"', size, most)
