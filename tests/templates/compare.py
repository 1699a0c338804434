"""Comparing two sets of cells."""

import math
from datetime import date

import pandas as pd


def differences(expected, found):
    """Return the first few places where two {place: value} differ by more than rounding."""
    places = sorted(expected.keys() | found.keys(), key=str)
    pairs = [(place, expected.get(place), found.get(place)) for place in places]
    return [pair for pair in pairs if not _same(*pair[1:])][:8]


def _same(one, other):
    if isinstance(one, date) and isinstance(other, date):
        return abs(pd.Timestamp(one) - pd.Timestamp(other)) <= pd.Timedelta(seconds=1)
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
    return one == other
