"""The judge: the one place where a distance is measured exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_excel.arrays import Bools, Floats

POWERS = {"euclidean": 2.0, "manhattan": 1.0, "hamming": 1.0, "chebyshev": np.inf}
ANGLES = ("cosine", "correlation")
TIE = 1e-9  # distances, and votes, this close in relative terms are equal
LARGEST = 1e100  # the squares of larger numbers could overflow


@dataclass(frozen=True)
class Ruler:
    power: float
    units: Floats  # the length of a gap of 1 along each axis
    coded: Bools  # axes of whole-number codes, where any two different ones have a gap of 1
    blur: float = 0.0  # where positions are themselves rounded, a shorter distance is 0

    @cached_property
    def _caps(self) -> Floats:
        return np.where(self.coded, 1.0, np.inf)

    @cached_property
    def _all_numbers(self) -> bool:
        return not self.coded.any()

    @cached_property
    def _unscaled(self) -> bool:
        return bool((self.units == 1).all())

    def is_plain(self, queries: Floats) -> bool:
        """Whether every gap is a plain difference: no codes, and no blanks."""
        return self._all_numbers and not np.isnan(queries).any()

    def caps(self, queries: Floats) -> Floats:
        """The most that each gap counts for: nothing where the query is blank."""
        return np.where(np.isnan(queries), 0.0, self._caps)

    def gaps(self, points: Floats, queries: Floats) -> Floats:
        """Lengths along each axis, which is the last dimension. They may be negative."""
        # Subtracting before scaling keeps small gaps between large values exact.
        gaps = points - queries
        if not self.is_plain(queries):
            np.fmin(np.abs(gaps, out=gaps), self.caps(queries), out=gaps)
        if not self._unscaled:
            gaps *= self.units
        return gaps

    def distances(self, points: Floats, queries: Floats) -> Floats:
        gaps = self.gaps(points, queries)
        if self.power == 2:
            return np.sqrt(np.einsum("...a,...a->...", gaps, gaps))
        np.abs(gaps, out=gaps)
        if self.power == 1:
            return np.einsum("...a->...", gaps)
        widest = gaps.max(axis=-1)
        if self.power == np.inf:
            return widest
        gaps /= np.where(widest > 0, widest, 1.0)[..., None]  # or a high power would overflow
        return widest * np.einsum("...a->...", gaps**self.power) ** (1 / self.power)
