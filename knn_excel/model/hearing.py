"""One search for the held-out rows' neighbors, heard again by every recipe and k that it suits."""

from collections.abc import Callable, Sequence
from functools import partial

from knn_excel.arrays import Ints
from knn_excel.model.fitted import Model, Sitting
from knn_excel.model.splits import Split
from knn_excel.model.threads import in_threads

_MOST_KEPT = 2_000_000  # entries; where ties run wider, searching again beats remembering


class Hearing:
    def __init__(self, splits: Sequence[Split], models: Sequence[Model], k: int) -> None:
        self.models, self._splits, self._k = models, splits, k
        self._kept: list[tuple[Ints, Sitting]] | None = None

    def each(self, visit: Callable[[Ints, Sitting], None], stage: str) -> None:
        """Visit every batch, with its rows' positions among all the splits' held rows."""
        if self._kept is not None:
            in_threads(lambda batch: visit(*batch), self._kept, stage)
            return
        kept, sizes, start = [], [], 0

        def hear(start: int, sitting: Sitting) -> None:
            at = sitting.found.queries + start
            visit(at, sitting)
            sizes.append(sitting.found.points.size)
            if sum(sizes) <= _MOST_KEPT:
                kept.append((at, sitting))

        for split, model in zip(self._splits, self.models, strict=True):
            cases, units = model.problem.known[split.held], model.problem.units[split.held]
            model.convene(cases, units, self._k, partial(hear, start), stage)
            start += len(split.held)
        self._kept = kept if len(kept) == len(sizes) else None
