"""Made-up tables for the tests of similar and fill."""

import numpy as np
import pandas as pd


def homes(rows=150, seed=0):
    random = np.random.default_rng(seed)
    area = random.normal(100, 25, rows).round(1)
    district = random.choice(["North", "South", "강남"], rows)
    return pd.DataFrame(
        {
            "ID": [f"H{number:04}" for number in range(rows)],
            "Area": area,
            "Rent": (area * 9 + (district == "North") * 200 + random.normal(0, 30, rows)).round(),
            "Rooms": (area / 30 + random.normal(0, 0.3, rows)).round().clip(1),
            "District": district,
            "Garden": np.where(area + random.normal(0, 8, rows) > 105, "yes", "no"),
            "Lift": (random.random(rows) < 0.4) * 1.0,
            "Listed": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 400, rows), "D"),
            "Agent": random.choice(list("ABCDEFG"), rows),
        }
    )


def with_blanks(table, share=0.1, seed=1, keep=("ID",)):
    hidden = pd.DataFrame(np.random.default_rng(seed).random(table.shape) < share)
    hidden = hidden.set_axis(table.columns, axis=1).set_axis(table.index)
    hidden[[name for name in keep if name in table]] = False
    return table.mask(hidden)


def shuffled(table, seed=2):
    return table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)


RULES = {
    "within": ("District", lambda own, other: own == other),
    "before": ("Listed", lambda own, other: other < own),
    "group": ("Agent", lambda own, other: own != other),
}
