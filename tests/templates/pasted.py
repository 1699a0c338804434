"""Made-up rows to paste over a template's own, and what knn_excel.predict says of them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import knn_excel
from knn_excel.templates.data_sheet import MOST_COLUMNS
from knn_excel.xlsx.refs import address

EXAMPLE_ROWS = 60


@dataclass
class Pasted:
    x: list
    y: list
    new: list
    settings: dict = field(default_factory=dict)

    @classmethod
    def made_up(cls, seed, rows, columns, labels=None, levels=None, new=1, **settings):
        """Few `levels` make tied distances. With no `labels` there are numbers to average."""
        random, shape = np.random.default_rng(seed), (rows + new, columns)
        x = random.integers(0, levels, shape) if levels else random.normal(size=shape)
        signal = x[:rows, :2].sum(axis=1) + random.normal(size=rows)
        y = (signal * 10).round(2).tolist()
        if labels:
            y = [labels[place * len(labels) // rows] for place in signal.argsort().argsort()]
        x = (x * np.resize([0.1, 0.1, 3, 40], columns)).tolist()
        return cls(x[:rows], y, x[rows:], settings)

    def predicted(self, **more):
        names = [f"x{at}" for at in range(len(self.x[0]))]
        frame = pd.DataFrame(self.x + self.new, columns=names)
        frame["y"] = pd.Series([*self.y, *[None] * len(self.new)], dtype=object)
        settings = {"tune": None if self.settings.get("k") else "k", **self.settings, **more}
        return knn_excel.predict(frame, "y", columns=names, **settings)

    def cells(self, top, left):
        """Return the cells to type on Data, whose first label is at (top, left)."""
        cleared = {
            address(top + row, left + at): None
            for row in range(EXAMPLE_ROWS)
            for at in range(-1, 4)
        }
        rows = [[label, *numbers] for label, numbers in zip(self.y, self.x, strict=True)]
        return cleared | grid(rows, top, left)

    def new_cells(self, top, left, height=1):
        return grid([[None] * MOST_COLUMNS] * height, top, left) | grid(self.new, top, left)


def grid(rows, top, left):
    return {
        address(row, column): cell
        for row, cells in enumerate(rows, top)
        for column, cell in enumerate(cells, left)
    }
