"""80% ranges: wider where the neighbors disagree, and sized by the errors on held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knn_excel.arrays import Floats
from knn_excel.model.verdicts import Verdicts

_FEWEST_ERRORS = 9  # with fewer, not even the largest error marks the outer tenth


@dataclass(frozen=True)
class Ranges:
    base: float  # neighbors can agree by luck, so this much is added to their spread
    below: float
    above: float

    @classmethod
    def calibrated(cls, held_out: Verdicts, actual: Floats, centered: bool) -> Self:
        """`centered` is for forecasts: that the last ones ran high says little of the next."""
        answered = ~np.isnan(held_out.values)
        errors, spread = (actual - held_out.values)[answered], held_out.spread[answered]
        if len(errors) < _FEWEST_ERRORS:
            return cls(np.nan, np.nan, np.nan)
        base = float(np.abs(errors).mean() / 2) or 1.0
        # The Weibull positions put a fresh error between the two with a chance of 80%.
        steps = errors / (spread + base)
        steps = np.append(steps, -steps) if centered else steps
        below, above = np.quantile(steps, [0.1, 0.9], method="weibull")
        return cls(base, min(below, 0.0), max(above, 0.0))

    def around(self, verdicts: Verdicts, plausible: tuple[float, float]) -> Floats:
        """Return the low ends and the high ends."""
        steps = np.outer([self.below, self.above], verdicts.spread + self.base)
        return (verdicts.values + steps).clip(*plausible)
