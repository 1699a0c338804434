import pytest

from knn_excel.api import cells, learned
from knn_excel.errors import KnnError

ROWS = [(1.5, 3.0), (2.5, 1.0), (8.5, 9.0), (9.5, 7.0)]
LABELS = [("a",), ("a",), ("b",), ("b",)]


@pytest.fixture
def readings(monkeypatch):
    """Counts how often labeled ranges are read, and how often a model is made."""
    calls = {"table_from_ranges": 0, "Predictor": 0}

    def counting(name, real):
        def call(*arguments):
            calls[name] += 1
            return real(*arguments)

        return call

    monkeypatch.setattr(learned, "_recent", [])
    for name in calls:
        monkeypatch.setattr(learned, name, counting(name, getattr(learned, name)))
    return calls


def fresh(rows):
    return tuple(tuple(value * 1 for value in row) for row in rows)


def test_formulas_filled_down_share_one_fit(readings):
    for step in range(5):
        for function in (cells.predictions, cells.shares, cells.neighbors, cells.check):
            function([(step + 0.5, 2.0)], fresh(ROWS), fresh(LABELS))
    cells.best_k(fresh(ROWS), fresh(LABELS))
    assert set(readings.values()) == {1}


def test_an_edit_in_place_to_any_known_cell_is_seen_at_once():
    rows, labels = [list(row) for row in ROWS], [list(label) for label in LABELS]
    seen = [cells.neighbors([(5.0, 5.0)], rows, labels, 4)]
    for row in (*rows, *labels):
        for position in range(len(row)):
            row[position] += 1e-6 if row in rows else "c"
            answer = cells.neighbors([(5.0, 5.0)], rows, labels, 4)
            assert answer not in seen
            seen.append(answer)


def test_true_is_not_taken_for_one():
    def predicted(yes, no):
        return cells.predictions([ROWS[0]], ROWS, [(yes,), (yes,), (no,), (no,)], 1)[0][0]

    assert predicted(True, False) is True
    assert predicted(1.0, 0.0) is not True


def test_other_settings_or_other_columns_get_a_model_of_their_own():
    rows, labels = [("x", "y"), *ROWS], [("label",), *LABELS]
    assert cells.predictions([("x", "y"), (1.0, 20.0)], rows, labels, 1) == [["b"]]
    assert cells.predictions([("x", "y"), (1.0, 20.0)], rows, labels, 1, "ignore=y") == [["a"]]
    assert cells.predictions([("x",), (1.0,)], rows, labels, 1) == [["a"]]


def test_a_failing_formula_filled_down_reads_its_ranges_once(readings):
    for _ in range(3):
        with pytest.raises(KnnError, match="known_y"):
            cells.predictions([ROWS[0]], ROWS, LABELS[:2])
    assert readings["table_from_ranges"] == 1


def test_the_least_recently_used_model_makes_room(readings, monkeypatch):
    monkeypatch.setattr(learned, "MOST_MODELS", 2)
    for k in (1, 2, 1, 3, 1):
        cells.predictions([ROWS[0]], ROWS, LABELS, k)
    assert readings["Predictor"] == 3
    cells.predictions([ROWS[0]], ROWS, LABELS, 2)
    assert readings["Predictor"] == 4


def test_a_table_larger_than_the_cache_is_kept_alone(readings, monkeypatch):
    monkeypatch.setattr(learned, "MOST_CELLS", 1)
    for k in (1, 2, 2):
        cells.predictions([ROWS[0]], ROWS, LABELS, k)
    assert (len(learned._recent), readings["Predictor"]) == (1, 2)
