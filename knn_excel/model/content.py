"""What a table's content alone says: the order of its rows and columns, and which rows repeat."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from knn_excel.arrays import Floats, Ints

type Hashes = NDArray[np.uint64]


def _mixed(bits: Hashes) -> Hashes:
    """The SplitMix64 finalizer: every input bit affects every output bit."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 27
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    return bits


def _bits(column: np.ndarray) -> Hashes:
    if column.dtype == np.uint64:
        return column
    return np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)  # one NaN, one zero


def row_hashes(columns: Iterable[np.ndarray]) -> Hashes:
    hashes = np.ones(1, np.uint64)
    for column in columns:
        hashes = _mixed(hashes * np.uint64(3) + _mixed(_bits(column)))
    return hashes


def equal_rows(columns: Iterable[np.ndarray]) -> Ints:
    """Number the distinct rows from 0."""
    return np.unique(row_hashes(columns), return_inverse=True)[1]


def rounded(column: Floats) -> Hashes:
    """The bits of about seven digits. Programs differ in the last digits that they save."""
    return np.right_shift(_bits(column) + np.uint64(1 << 27), np.uint64(28))


def column_order(values: Floats, labels: Floats) -> Ints:
    """Order the columns by their values, and by the rest of the rows that those stand in."""
    context = _mixed(rounded(labels))
    for bits in (rounded, rounded, rounded, _bits):
        keys = np.array([_mixed(bits(column) + context).sum() for column in values.T])
        if len(set(keys.tolist())) == len(keys):
            break
        for key, column in zip(keys, values.T, strict=True):
            context = context + _mixed(bits(column) + key)
    return np.argsort(keys, kind="stable")


def row_order(hashes: Hashes, tie_breaks: Callable[[], Sequence[np.ndarray]]) -> Ints:
    """A shuffle that depends on content alone, so that any leading part is a fair sample."""
    order = np.argsort(hashes)
    if (hashes[order[1:]] == hashes[order[:-1]]).any():
        order = np.lexsort((*reversed(tie_breaks()), hashes))
    return order[np.argsort(_mixed(np.arange(1, len(order) + 1, dtype=np.uint64)))]


def pasted_copies(hashes: Hashes, columns: Sequence[Floats], ids: Ints | None) -> Ints:
    """Give rows that were evidently pasted more than once a shared code, and other rows -1."""
    _, first, kinds, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    if counts.max() == 1:
        return np.full(len(kinds), -1)
    by_chance = np.full(len(counts), float(len(kinds)))
    for column in columns:
        _, value_of, frequency = np.unique(column, return_inverse=True, return_counts=True)
        by_chance *= frequency[value_of[first]] / len(kinds)
    times = _times_pasted(counts)
    copies = np.where((by_chance < 0.05) & (counts <= max(times, 5)), counts, 1)
    if times <= 10:
        copies = np.maximum(copies, times)
    order = np.lexsort((kinds,) if ids is None else (ids, kinds))
    position = np.empty_like(order)
    position[order] = np.arange(len(order))
    earlier_copies = position - (counts.cumsum() - counts)[kinds]
    return np.where(copies[kinds] > 1, position - earlier_copies % copies[kinds], -1)


def _times_pasted(counts: Ints) -> int:
    """Equal rows are natural among few values, but not that most of many rows come in pairs."""
    if len(counts) >= 8 and (times := np.gcd.reduce(counts)) > 1:
        return int(times)
    rows_with = np.bincount(counts, minlength=counts.max() + 2)
    times = int(rows_with.argmax())
    # Rows drawn independently, however unevenly, make no sharper peak than a Poisson count does.
    fewer, peak, more = np.sqrt(rows_with[times - 1 : times + 2]) + np.array([1.5, -1.5, 1.5])
    return times if times > 1 and peak**4 * times > (fewer * more) ** 2 * (times + 1) else 1


def linked_rows(count: int, links: Sequence[Ints]) -> Ints:
    """Give each row the least row that it is linked to, through equal codes other than -1."""
    leader = np.arange(count)
    while True:
        before = leader.copy()
        for codes in links:
            least = np.full(codes.max() + 2, count)
            np.minimum.at(least, codes, leader)
            leader = np.where(codes >= 0, least[codes], leader)
        leader = leader[leader]
        if np.array_equal(before, leader):
            return leader
