"""Seeded made-up tables, and the product's answers beside the reference's."""

from collections import defaultdict
from datetime import datetime, timedelta
from random import Random

import numpy as np
import pandas as pd
import pytest

import knn_excel
from tests.model.reference import Textbook

FIRST_ROW = 2  # a DataFrame's header counts as row 1

CELLS = {
    "smooth": lambda random: random.gauss(0, 1),
    "wide": lambda random: random.uniform(-500, 3000),
    "steps": lambda random: float(random.randint(0, 3)),
    "tenths": lambda random: random.randint(0, 6) / 10,
    "mostly_zero": lambda random: random.choice([0.0] * 12 + [2.5, 7.0]),
    "offset": lambda random: 1.7e9 + random.randint(0, 40) / 4,
    "outliers": lambda random: random.gauss(0, 1) + 1e7 * (random.random() < 0.04),
    "tiny": lambda random: random.gauss(0, 1e-12),
    "holes": lambda random: None if random.random() < 0.2 else round(random.gauss(50, 9), 1),
    "color": lambda random: random.choice(["red", "green", "blue", "black"]),
    "pair": lambda random: random.choice(["left", "left", "right"]),
    "patchy": lambda random: random.choice(["oak", "elm", "ash", None]),
}
NUMBER_SHAPES = {
    "smooth": ["smooth", "wide", "smooth"],
    "ties": ["steps", "steps", "tenths"],
    "offsets": ["offset", "offset", "smooth"],
    "outliers": ["outliers", "smooth", "mostly_zero"],
    "tiny": ["tiny", "tiny", "tiny"],
}
BLANK_SHAPES = {"blanks": ["holes", "holes", "steps", "wide"]}
CATEGORY_SHAPES = {
    "categories": ["color", "pair", "patchy"],
    "mixed": ["color", "holes", "pair", "smooth", "patchy"],
}
SHAPES = NUMBER_SHAPES | BLANK_SHAPES | CATEGORY_SHAPES


def columns_of(shape):
    return [f"{kind}_{letter}" for kind, letter in zip(SHAPES[shape], "abcde", strict=False)]


def random_rows(random, shape, count, labels=None):
    """`labels` are classes to pick from. Without them the label is a number."""
    rows = []
    for _ in range(count):
        row = {name: CELLS[name[:-2]](random) for name in columns_of(shape)}
        rows.append(row | {"y": random.choice(labels) if labels else random.uniform(5, 95)})
    return rows


def with_rule_columns(random, rows, days=12):
    start = datetime(2024, 1, 1)
    return [
        row
        | {
            "district": random.choice(["north"] * 5 + ["south"] * 4 + ["island"]),
            "day": start + timedelta(random.randrange(days)),
            "customer": f"C{random.randrange(len(rows) // 3 + 1):03}",
        }
        for row in rows
    ]


def run(known, new=(), columns=None, **settings):
    """Predict `new` from `known`, on the columns given or else on all."""
    frame = pd.DataFrame([*known, *(row | {"y": None} for row in new)])
    task = "classify" if isinstance(known[0]["y"], str) else "regress"
    if "weights" in settings:
        settings["weights"] = [f"{name}={times}" for name, times in settings["weights"].items()]
    columns = columns or [name for name in known[0] if name != "y"]
    return knn_excel.predict(frame, "y", task=task, columns=columns, **settings)


def neighbors_by_row(result):
    """Return {predicted row: {labeled position: line}}."""
    listed = defaultdict(dict)
    for line in result.neighbors.itertuples():
        listed[line.for_row][line.row - FIRST_ROW] = line
    return listed


def assert_answers(result, answers):
    listed = neighbors_by_row(result)
    for made, answer in zip(result.predictions.to_dict("records"), answers, strict=True):
        if answer.value is None:
            assert pd.isna(made["prediction"])
            continue
        lines = listed[made["row"]]
        assert set(lines) <= set(answer.shares)
        assert len(lines) == min(len(answer.shares), result.settings["k"] + 20)
        for at, line in lines.items():
            assert line.distance == pytest.approx(answer.distances[at], rel=1e-7, abs=1e-22)
            assert line.share == pytest.approx(answer.shares[at], rel=1e-6, abs=1e-12)
        assert made["prediction"] == pytest.approx(answer.value)
        assert made["tie"] == answer.tie
        for label, share in answer.class_shares.items():
            assert made[f"share_{label}"] == pytest.approx(share, abs=1e-7)
        if answer.class_shares:
            assert made["confidence"] == pytest.approx(answer.class_shares[answer.value], abs=1e-7)


def assert_textbook(known, new, columns, k, **settings):
    textbook = Textbook(known, columns, **settings)
    result = run(known, new, columns, k=k, **settings)
    assert_answers(result, [textbook.predict(row, k) for row in new])
    return result


def learnable(seed, count, task):
    """Rows whose label follows a few columns among useless ones, so that tuning pays."""
    random, rows = Random(seed), []
    for _ in range(count):
        row = {f"noise_{letter}": round(random.gauss(0, 1), 3) for letter in "abcd"}
        row |= {"size": round(random.lognormvariate(0, 0.8), 3), "age": random.randint(0, 40) / 2}
        row |= {"color": CELLS["color"](random), "pair": CELLS["pair"](random)}
        worth = 60 * row["size"] ** 0.5 - 3 * row["age"] + 25 * (row["color"] == "red")
        worth += random.gauss(0, 4)
        row["noise_a"] = None if random.random() < 0.1 else row["noise_a"]
        label = max(round(worth, 2), 1.5) if task == "regress" else "yes" if worth > 45 else "no"
        rows.append(row | {"y": label})
    return rows


def noise(seed, count, labels=None, columns=4):
    """A frame whose labels have nothing to do with its columns. Classes are equally common."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(count, columns))).add_prefix("x")
    y = np.resize(labels, count) if labels else random.normal(size=count)
    return frame.assign(y=random.permutation(y))
