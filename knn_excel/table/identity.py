"""Columns that name a row, or remark on it, and do not describe it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.table import words
from knn_excel.table.block import Block
from knn_excel.table.categories import Spellings

COUNTER = "a row counter"
DIFFERS = "different in every row, so probably an ID"
BY_HEADER = "an ID, by its header and its values"
REPEATED = "nearly every row has its own value, so probably a name or an ID"
FREE_TEXT = "free text"

_MANY = 20
# So many repeats would be expected by chance that their absence shows a numbering.
_UNLIKELY_REPEATS = 10
_YEARS = (1800, 2200)


@dataclass(frozen=True)
class Identity:
    kind: str  # id, text, or category for numbers that are codes
    reason: str = ""
    subject: bool = False  # rows with equal values are about the same person or thing


class Identities:
    """Judges the columns of the labeled rows."""

    def __init__(self, block: Block) -> None:
        self.block = block

    def of_numbers(self, name: str, values: Floats) -> Identity | None:
        header = "" if name in self.block.unnamed else name
        if np.any(values[:50] % 1 > 0) or np.any(values > np.floor(values)):
            return None
        filled = values[~np.isnan(values)]
        different = np.unique(filled)
        if words.POSTCODE(header):
            return Identity("category") if different[-1] >= 100 else None
        found = _by_header(header, len(different), len(filled), is_text=False)
        # Small numbers with repeats and wide gaps are counts, even under "Number".
        are_counts = len(filled) > len(different) < different[-1] / 2 and different[0] < 100
        if found and (not are_counts or words.ID(header) or words.SUBJECT(header)):
            return found
        if words.PHONE(header) and different[0] > 1e6:
            return Identity("id", BY_HEADER, subject=True)
        if _is_numbering(different) and not words.TIME(header):
            if len(different) == len(filled) and 2 * len(filled) > len(values):
                return Identity("id", COUNTER)
            if self._repeats_only_with_its_row(len(different)):
                return Identity("id", COUNTER, subject=True)
        is_code = (
            words.ID(header) or words.CODE(header) or self.block.number_format(name) == "00000"
        )
        if is_code and len(different) == len(filled) > 5:
            return Identity("id", DIFFERS)
        return Identity("category") if is_code else None

    def of_words(self, name: str, spellings: Spellings) -> Identity | None:
        header = "" if name in self.block.unnamed else name
        if words.POSTCODE(header):
            return None
        keys = set(spellings.keys) - {""}
        different, filled = len(keys), int(np.count_nonzero(spellings.rows >= 0))
        wordy = " ".join(keys).count(" ") + 1 >= (3 if words.REMARK(header) else 6) * different
        if wordy and (words.REMARK(header) or 2 * different > filled):
            return Identity("text", FREE_TEXT)
        if different == filled and 2 * filled < len(spellings.rows):
            return Identity("text", "mostly blank, and different wherever it is filled")
        if different == filled:
            return Identity("text", FREE_TEXT) if words.REMARK(header) else Identity("id", DIFFERS)
        if found := _by_header(header, different, filled, is_text=True):
            return found
        share = 0.6 if words.NAME(header) else 0.9
        if (different >= share * filled and filled >= _MANY) or self._repeats_only_with_its_row(
            different
        ):
            return Identity("id", REPEATED, subject=True)
        return None

    def _repeats_only_with_its_row(self, different: int) -> bool:
        """An ID stays one when the table is pasted twice."""
        possible = different >= max(6, len(self.block) / 10) and len(self.block.strips) > 2
        return possible and different == self._different_rows

    @cached_property
    def _different_rows(self) -> int:
        return len(np.unique(self.block.digests(self.block.strips)))


def _by_header(header: str, different: int, filled: int, is_text: bool) -> Identity | None:
    """Few values under such a header are a category ("Store ID") or a count ("Floor No.")."""
    is_key, is_counter = words.ID(header) or words.ID_FIRST(header), words.COUNTER(header)
    if not (is_key or is_counter or words.SERIAL(header)):
        return None
    spaced = words.spaced(header)
    names_a_subject = spaced == "id" or words.SUBJECT(" ".join(spaced.split()[-2:]))
    if different == filled:
        found = True
    elif names_a_subject:
        found = different > (2 if is_key else min(10, filled / 5))
    elif is_key or is_counter:
        found = different > max(5, filled / 3) or different > max(_MANY, filled / _MANY)
    else:
        found = different > max(_MANY, filled / 4) or (is_text and different > max(5, filled / 2))
    subject = names_a_subject or not (is_counter or words.BATCH(header))
    return Identity("id", BY_HEADER, subject) if found else None


def _is_numbering(different: Floats) -> bool:
    count, span = len(different), different[-1] - different[0] + 1
    if _YEARS[0] <= different[0] and different[-1] <= _YEARS[1]:
        return False
    # Heights from 58 to 72 are a measurement, but 101 to 115 are a numbering.
    first = different[0]
    if count == span and count >= (4 if first in (0, 1) else 8 if first == 2 or first > 99 else 25):
        return True
    # A counter with gaps: rows were deleted, or are waiting to be predicted.
    return count * (count - 1) / (2 * span) > _UNLIKELY_REPEATS
