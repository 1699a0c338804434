from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from knn_excel.api.grids import TALL, Grid, side_by_side
from knn_excel.api.options import read_options, spelled_as_options
from knn_excel.errors import KnnError
from tests.udfs.excel import NA, SPILL

LOOKALIKES = [
    True,
    1.0,
    "1",
    "TRUE",
    False,
    0.0,
    "",
    None,
    NA,
    float(NA),
    Decimal("1.5"),
    Decimal(1),
    45292.0,
]
LOOKALIKES += [datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 1), "a", "A", 1 + 2**-52]
GRIDS = st.lists(st.tuples(*[st.sampled_from(LOOKALIKES)] * 2), min_size=1, max_size=2)


def same(one, other):
    return Grid.of(one).holds_the_same(Grid.of(other))


@seed(0)
@given(GRIDS, GRIDS)
def test_two_ranges_are_the_same_only_when_values_and_types_agree(one, other):
    assert same(one, other) == (repr(one) == repr(other))


@pytest.mark.parametrize("beside", [1.0, 2.0, datetime(2024, 1, 1)])
def test_no_two_lookalike_cells_are_the_same(beside):
    for one in LOOKALIKES:
        assert sum(same((beside, one), (beside, other)) for other in LOOKALIKES) == 1


@pytest.mark.parametrize("beside", [1.0, datetime(2024, 1, 1)])
def test_equal_texts_are_the_same_whether_or_not_they_are_one_object(beside):
    word, copy = "north", "".join(["nor", "th"])
    assert same((word, word, beside), (word, copy, beside))


def test_a_remembered_range_does_not_follow_its_list():
    rows = [[2.0, "north"]]
    remembered = Grid.of(rows)
    rows[0][0] = 3.0
    assert not remembered.holds_the_same(Grid.of(rows))


def test_values_from_com_become_the_cells_of_a_file():
    row = (Decimal("1.25"), datetime(2024, 5, 1, 9, tzinfo=UTC), NA, SPILL, 7, True, None)
    expected = (1.25, datetime(2024, 5, 1, 9), "#N/A", "#SPILL!", 7.0, True, None)
    assert repr(Grid.of(row).cells()) == repr((expected,))


@pytest.mark.parametrize("last", [0, 1, 4095, 4096, 4097, TALL, 19_998, 19_999])
def test_a_tall_range_ends_at_its_last_filled_row_also_after_a_gap(last):
    rows = [(None, None)] * 20_000
    rows[last] = (None, 0.0)
    assert len(Grid.of(tuple(rows)).rows) == last + 1


def test_cutting_blank_rows_keeps_two_ranges_aligned_or_visibly_not():
    def tall(filled, height):
        return Grid.of(((1.0,),) * filled + ((None,),) * (height - filled))

    assert list(map(len, side_by_side(tall(9, 20_000), tall(5, 20_000)))) == [9, 9]
    assert list(map(len, side_by_side(tall(9, 20_000), tall(5, 19_998)))) == [9, 7]


@pytest.mark.parametrize(
    "options",
    [
        "metric=manhattan; weights=Area=2, k=0.5; balance; ignore=A, B",
        " Metric = MANHATTAN, balance=yes, ignore=A, B\nweights=Area=2, k=0.5;",
        (("metric=manhattan",), (None,), ("weights=Area=2, k=0.5; balance",), ("ignore=A, B",)),
        (
            ("Setting", "Value"),
            ("metric", "manhattan"),
            (None, None),
            ("vote", None),
            ("weights", "Area=2, k=0.5"),
            ("Balance", True),
            ("ignore", "A, B"),
        ),
    ],
)
def test_options_read_the_same_however_they_are_written(options):
    assert read_options(options).given() == {
        "metric": "manhattan",
        "weights": (("Area", 2.0), ("k", 0.5)),
        "balance": True,
        "ignore": ("A, B",),
        "tune": "k",
    }


@pytest.mark.parametrize(
    ("k", "options", "tune"),
    [
        (None, None, "k"),
        ("", "", "k"),
        (5, None, "none"),
        (None, "k=5", "none"),
        (5, "tune=all", "all"),
    ],
)
def test_a_formula_chooses_only_k_unless_told_otherwise(k, options, tune):
    assert read_options(options, k=k).tune == tune


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (5.0, "k=3", "given twice"),
        (((1.0,), (2.0,)), None, "one value"),
        (True, None, "whole number"),
        (None, "metric", "needs a value"),
        (None, "manhattan", 'no setting "manhattan"'),
        (None, "beside=yes", "no use in a formula"),
        (None, (("metric", "manhattan", "vote"),), "two columns"),
        (None, ((None, "manhattan"),), "two columns"),
    ],
)
def test_unclear_options_are_refused(k, options, message):
    with pytest.raises(KnnError, match=message):
        read_options(options, k=k)


@pytest.mark.parametrize(
    ("message", "spelled"),
    [
        ("Use --task classify, or --k 60 or less.", "Use task=classify, or k=60 or less."),
        ('Leave it out with --ignore "Sale price".', "Leave it out with ignore=Sale price."),
        ("Use --balance to give", "Use the option balance to give"),
        ("left out with --ignore", "left out with the option ignore"),
        ('It holds "--ignore" and a --b.', 'It holds "--ignore" and a --b.'),
    ],
)
def test_a_way_out_is_spelled_as_an_option(message, spelled):
    assert spelled_as_options(message) == spelled
