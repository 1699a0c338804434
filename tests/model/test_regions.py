"""The map's regions, against the plain reference."""

from random import Random

import numpy as np
import pytest

from knn_excel.model.regions import ACROSS, UP, Map
from tests.model.reference import Textbook
from tests.model.tables import learnable, random_rows, run


def mapped(rows, new, columns=None, **settings):
    result = run(rows, new, columns, **settings)
    seen = Map.of(result.run.outcome)
    return seen, [result.run.table.used[side.column].name for side in (seen.across, seen.up)]


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize(
    ("columns", "settings"), [(["size", "age"], {"metric": "manhattan"}), (None, {})]
)
def test_each_square_has_the_shade_of_the_prediction_for_its_middle(task, columns, settings):
    rows = learnable(1, 90, task)
    seen, names = mapped(rows, rows[:1], columns, k=6, **settings)
    textbook = Textbook(rows, names, **settings)
    assert (seen.exact, seen.ks, sorted(names)) == (bool(columns), (1, 6), ["age", "size"])
    for up, across in Random(1).sample(list(np.ndindex(UP, ACROSS)), 60):
        middle = seen.across.middles(ACROSS)[across], seen.up.middles(UP)[up]
        for k, region in zip(seen.ks, seen.regions, strict=True):
            value = textbook.predict(dict(zip(names, middle, strict=True)), k).value
            shade = value == "yes" if task == "classify" else (value >= seen.shading.edges).sum()
            assert region[up, across] == shade


def test_the_new_row_and_its_neighbors_are_in_the_picture_however_far_out():
    rows = learnable(2, 3000, "regress")
    rows += [rows[0] | {"size": 900.0 + at, "age": 3.0 + at} for at in range(3)]
    seen, names = mapped(rows, [rows[0] | {"size": 950.0}], ["size", "age"], k=3, k_max=1)
    side = names.index("size")
    assert seen.spot[side] == 950
    assert sorted(seen.neighbors[:, side]) == [900, 901, 902]
    assert (len(seen.dots), seen.voters, seen.exact) == (250, 2000, False)


def test_a_column_that_the_new_row_lacks_is_not_drawn():
    rows = learnable(3, 100, "regress")
    seen, names = mapped(rows, [rows[0] | {"size": None}], k=3)
    assert "size" not in names
    assert seen.focus == 0


def test_the_map_does_not_depend_on_the_order_of_the_rows():
    rows = random_rows(Random(4), "mixed", 500, "abc")
    first, second = (mapped(known, rows[:3], k=4)[0] for known in (rows, rows[::-1]))
    np.testing.assert_array_equal(first.dots, second.dots)
    np.testing.assert_array_equal(first.regions, second.regions)
