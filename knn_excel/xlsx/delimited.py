"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import Any

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.errors import KnnError
from knn_excel.xlsx.limits import check_extent
from knn_excel.xlsx.sheet import Sheet
from knn_excel.xlsx.strip import Strip, strips_of

_SEPARATORS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)
_BOOLEANS = {"true": True, "false": False}

# Zero-padded codes, and whole numbers too long for a float, are not plain numbers.
_NUMBER = r"-?+(?:0|[1-9][0-9]{0,14}+)(?:MARK[0-9]++)?+(?:[eE][-+]?+[0-9]{1,2}+)?+"
_ONE = {mark: re.compile(_NUMBER.replace("MARK", f"[{mark}]")) for mark in ".,"}
_ALL = {mark: re.compile(f"(?:{one.pattern}\n)*+") for mark, one in _ONE.items()}
# 1.234 may be a thousand and more, but 0.234, 1.23 and 1234.567 may not.
_PROOF = {
    mark: re.compile(rf"[{mark}](?:(?![0-9]{{3}}\n)|(?<=[0-9]{{4}}.)|(?<=\b0.))") for mark in ".,"
}


def _plain_numbers(texts: Sequence[str], assumed: str = "") -> tuple[Floats, str]:
    """Return the texts that can only be one number as that, the rest as NaN, and their mark.

    Where no text shows whether 1.234 has decimals, that takes the mark `assumed`.
    """
    joined = "\n".join(texts) + "\n"
    mark = "," if joined.count(",") > joined.count(".") else "."
    numbers, plain = np.full(len(texts), np.nan), np.ones(len(texts), bool)
    if joined.count("\n") != len(texts) or not _ALL[mark].fullmatch(joined):
        plain = np.fromiter(map(bool, map(_ONE[mark].fullmatch, texts)), bool, len(texts))
        if ("." if mark == "," else ",") in joined:
            assumed = ""
        texts = list(compress(texts, plain.tolist()))
        joined = "\n".join(texts) + "\n"
    proven = mark if _PROOF[mark].search(joined) else ""
    if texts:
        spelled = texts if mark == "." else joined.replace(",", ".").split()
        numbers[plain] = np.fromiter(map(float, spelled), float, len(texts))
    if not proven and mark != assumed and mark in joined:
        numbers[np.flatnonzero(plain)[[mark in text for text in texts]]] = np.nan
    return numbers, proven


def read_delimited(
    data: bytes, name: str, sheet: str, encoding: str | None, decimal: str = ""
) -> tuple[Sheet, list[str]]:
    """Return a text file's cells, and notes on what was detected."""
    notes, widths = [], list[int]()
    if not encoding:
        encoding = _detected(data, name)
        if not (encoding.startswith("utf") or data.isascii()):
            notes.append(
                f'The text of "{name}" was read as {encoding}. If letters look wrong, name '
                "another encoding with --encoding."
            )
    try:
        separator, skipped = _separator(list(islice(_lines(data, encoding), 50)))
        rows = _rows(islice(_lines(data, encoding), skipped, None), separator, name, widths)
        reader = _TextReader(decimal or ("." if separator == "," else ""))
        columns = strips_of(rows, reader.read)
    except LookupError:
        raise KnnError(f'"{encoding}" is not a text encoding. Try utf-8 or cp1252.') from None
    except UnicodeError:
        raise KnnError(
            f'"{name}" is not {encoding} text. Name its encoding with --encoding, or save it '
            'again as "CSV UTF-8".'
        ) from None
    unsettled = "?" if separator == ";" else ""
    mark = reader.marks.pop() if len(reader.marks) == 1 else unsettled
    return Sheet(sheet, columns, decimal=mark, line_widths=widths), notes


def _detected(data: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False)
    if not found["encoding"]:
        raise KnnError(f'"{name}" is not a workbook or a text table. Save it as .xlsx or CSV.')
    return found["encoding"]


def _lines(data: bytes, encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    yield text.readline().removeprefix("\ufeff").replace("\0", "")
    yield from (line.replace("\0", "") for line in text) if b"\0" in data else text


def _separator(lines: list[str]) -> tuple[str, int]:
    """Return the separator, and how many lines to skip. A single column has none to find."""
    if named := _SEPARATOR_LINE.fullmatch(lines[0]):
        return named[1], 1
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("".join(lines), delimiters=list(_SEPARATORS))
    return (dialect and dialect.delimiter) or ",", 0


def _rows(
    lines: Iterable[str], separator: str, name: str, widths: list[int]
) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    count = width = line = 0
    try:
        for count, row in enumerate(reader, 1):
            if len(row) > width or not count % 1024:
                width = max(width, len(row))
                check_extent(f'"{name}"', count, width)
            # A quote that never closes swallows the rows below it.
            if reader.line_num > line + 1 and _holds_rows(row, separator, width):
                raise csv.Error
            line = reader.line_num
            widths.append(len(row))
            yield row
    except csv.Error:
        raise KnnError(
            f'Line {line + 1} of "{name}" opens a quotation mark (") that does not close, or has '
            f"a cell of over {csv.field_size_limit():,} characters. Correct it, or save the file "
            "again from Excel."
        ) from None
    check_extent(f'"{name}"', count, width)


def _holds_rows(row: list[str], separator: str, width: int) -> bool:
    for cell in row:
        counts = [line.count(separator) for line in cell.splitlines()[1:]]
        if 0 < width - 1 <= max(counts, default=0) and (
            len(row) < width or 2 <= counts.count(width - 1) >= len(counts) - 1
        ):
            return True
    return False


class _TextReader:
    """Reads a stretch of a column as Excel would on opening the file, where that loses nothing."""

    def __init__(self, assumed: str) -> None:
        self.assumed = assumed
        self.marks: set[str] = set()

    def read(self, cells: list[Any]) -> Strip:
        texts = [cell or "" for cell in cells] if None in cells else cells
        numbers, mark = _plain_numbers(texts, self.assumed)
        count = np.count_nonzero(~np.isnan(numbers))
        if count == len(texts):
            strip = Strip(numbers)
        else:
            strip = Strip.around(numbers, texts)
            # Among words, 1e3 and 1.10 are labels and must keep their spelling.
            if 0 < count < strip.counts().sum():
                strip, mark = Strip.of(texts), ""
        self.marks.update(mark)
        if len(strip.others) < 20 and any(text.lower() in _BOOLEANS for text in strip.others):
            others = [_BOOLEANS.get(text.lower(), text) for text in strip.others]
            return Strip.joined([Strip(strip.numbers, strip.codes, others), Strip.blank(0)])
        return strip
