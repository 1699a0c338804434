import json
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

import knn_excel
from knn_excel import KnnError
from knn_excel.model.relations import Relations
from tests.jobs.tables import RULES, homes, shuffled, with_blanks
from tests.support import shared
from tests.support.validity import faults, validator_errors


@pytest.fixture(scope="module")
def gappy():
    return with_blanks(homes())


@pytest.fixture(scope="module")
def result(gappy):
    return knn_excel.fill(gappy)


def test_every_blank_is_filled_and_nothing_else_changes(gappy, result):
    assert not result.filled.isna().any().any()
    pd.testing.assert_frame_equal(result.filled.mask(gappy.isna()), gappy)
    assert len(result.cells) == gappy.isna().sum().sum() > 100


def test_only_valid_values_are_filled_in(gappy, result):
    filled = result.filled
    for name in ("District", "Garden", "Lift", "Rooms"):
        assert set(filled[name]) == set(gappy[name].dropna())
    assert (filled["Rent"] % 1 == 0).all()
    assert (filled["Area"] == filled["Area"].round(1)).all()
    assert (filled["Listed"] == filled["Listed"].dt.normalize()).all()
    for name in ("Area", "Rent", "Listed"):
        assert filled[name].between(gappy[name].min(), gappy[name].max()).all()


def test_the_listed_donors_reproduce_each_value(gappy, result):
    donors = result.donors.groupby(["column", "for_row"])
    for cell in result.cells.query("column in ('Rent', 'Garden')").itertuples():
        own = donors.get_group((cell.column, cell.row))
        assert list(own["value"]) == list(gappy[cell.column].iloc[own["row"] - 2])
        assert own["share"].sum() == pytest.approx(1)
        if cell.column == "Rent":
            assert abs((own["value"] * own["share"]).sum() - cell.value) <= 0.5 + 1e-9
        else:
            assert own["share"][own["value"] == cell.value].sum() == pytest.approx(cell.confidence)
            assert cell.confidence >= 0.5


@pytest.mark.parametrize("seed", range(3))
def test_sorting_rows_and_moving_columns_changes_nothing(seed):
    table = with_blanks(homes(80, seed))
    table = pd.concat([table, table[:30]], ignore_index=True).drop(columns="ID")
    first, second = knn_excel.fill(table), knn_excel.fill(shuffled(table, seed))
    pd.testing.assert_frame_equal(second.filled.loc[table.index, table.columns], first.filled)
    scores = [r.scores.set_index("column").sort_index()[["k", "value"]] for r in (first, second)]
    pd.testing.assert_frame_equal(*scores)


@pytest.mark.parametrize("rule", RULES)
def test_donors_are_exactly_the_rows_that_a_rule_allows(rule):
    column, allows = RULES[rule]
    table = with_blanks(homes(40), keep=("ID", column))
    done = knn_excel.fill(table, k=40, **{rule: column})
    donors = done.donors.groupby(["column", "for_row"])["row"].agg(set)
    for cell in done.cells.itertuples():
        allowed = allows(table[column][cell.row - 2], table[column]) & table[cell.column].notna()
        assert donors.get((cell.column, cell.row), set()) == set(table.index[allowed] + 2)
        assert cell.note == ("few donors" if allowed.any() else "not filled")


def test_a_cell_with_no_donor_stays_blank_and_is_named():
    table = homes(60)
    table.loc[3, ["District", "Rent"]] = "East", np.nan
    table.loc[5, table.columns[1:]] = np.nan
    done = knn_excel.fill(table, within="District")
    pd.testing.assert_frame_equal(done.filled, table)
    assert "Not filled, because no row may be a donor: C5." in done.notes
    assert any("nothing to compare: 8 cells (B7," in note for note in done.notes)


@pytest.mark.parametrize("rule", ["within", "before"])
def test_a_rule_does_not_give_its_own_hidden_column_away(gappy, rule):
    column, _ = RULES[rule]
    score = knn_excel.fill(gappy, **{rule: column}).scores.set_index("column").loc[column]
    assert (score["filled"], score["tested"]) == (0, 0)


def test_the_score_is_near_the_real_error():
    truth = homes(1500)
    table = with_blanks(truth, 0.2)
    done = knn_excel.fill(table)
    scores = done.scores.set_index("column")
    for name in ("Area", "Rent"):
        misses = (done.filled[name] - truth[name])[table[name].isna()]
        median = (table[name].median() - truth[name])[table[name].isna()]
        assert scores["value"][name] == pytest.approx((misses**2).mean() ** 0.5, rel=0.25)
        assert scores["baseline"][name] == pytest.approx((median**2).mean() ** 0.5, rel=0.25)
    assert list(scores["beats_baseline"][["Rent", "Garden", "Lift"]]) == [True, True, False]
    assert any("Lift" in note and "rough guesses" in note for note in done.notes)


@pytest.mark.parametrize("copies", [1, 2])
def test_noise_is_not_claimed_to_be_recovered_even_if_pasted_twice(copies):
    noise = with_blanks(
        pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("x")
    )
    scores = knn_excel.fill(pd.concat([noise] * copies)).scores
    assert (scores["value"] / scores["baseline"]).mean() > 0.98
    assert scores["beats_baseline"].mean() < 0.15


def test_an_estimate_never_depends_on_its_own_cell():
    values = with_blanks(homes()[["Area", "Rent", "Rooms", "Lift"]]).to_numpy(copy=True)
    coded, learn = np.zeros(4, bool), np.arange(100)
    before = Relations(values, coded, learn).estimates[100:, 1]
    values[100:125, 1], values[125:, 1] = 5000, np.nan
    after = Relations(values, coded, learn).estimates[100:, 1]
    assert after == pytest.approx(before, abs=0.01)
    assert before.std() > 100


@pytest.mark.parametrize(
    "name", ["toyota_corolla", "universal_bank", "bike_sharing", "used_phones", "penguins"]
)
def test_numbers_are_recovered_better_than_by_the_imputer_of_scikit_learn(name):
    truth = pd.read_csv(shared(f"data/tables/{name}.csv"))
    ids = ("Id", "ID", "instant", "Sample Number")
    table = with_blanks(truth, keep=ids)
    numbers = [c for c in truth.select_dtypes("number") if c not in ids and truth[c].std()]
    center, spread = table[numbers].mean(), table[numbers].std()
    peer = KNNImputer().fit_transform((table[numbers] - center) / spread)
    ours = (knn_excel.fill(table).filled[numbers] - center) / spread
    actual = ((truth[numbers] - center) / spread).where(table[numbers].isna())
    errors = [(((actual - filled) ** 2).mean() ** 0.5).mean() for filled in (ours, peer)]
    assert not ours.isna().any().any()
    assert errors[0] < 0.97 * errors[1]


def test_a_constant_is_filled_but_a_column_of_ticks_is_not():
    table = homes(50).assign(Floors=2.0, Checked=["x", None] * 25, Sold=[1, None] * 25)
    table.loc[4, "Floors"] = np.nan
    done = knn_excel.fill(table)
    pd.testing.assert_frame_equal(done.filled, table.assign(Floors=2.0))
    assert any(
        "blanks stay" in note and "Checked" in note and "Sold" in note for note in done.notes
    )


def test_na_among_words_is_a_blank_only_where_numbers_use_it_too():
    table = homes(50)
    table.loc[4, "Garden"] = "NA"
    assert knn_excel.fill(table).filled["Garden"][4] == "NA"
    table = table.astype({"Rent": object})
    table.loc[9, "Rent"] = "NA"
    assert knn_excel.fill(table).filled["Garden"][4] in ("yes", "no")
    assert knn_excel.fill(table, categories="Agent, garden").filled["Garden"][4] == "NA"
    table.loc[:20, "Garden"] = "NA"
    assert knn_excel.fill(table).filled["Garden"][4] == "NA"


def test_a_frame_keeps_its_index_and_its_types():
    table = homes(60).astype({"Rooms": "Int64", "District": "category", "Area": "float32"})
    table["Lift"] = table["Lift"].astype("boolean")
    table["Took"] = pd.to_timedelta(table["Rent"], "min")
    table["Opens"] = [time(int(rooms) + 6, 30) for rooms in table["Rooms"]]
    table["Seen"] = table["Listed"].dt.tz_localize("Asia/Seoul")
    table = with_blanks(table.set_axis([7, 3] * 30))
    filled = knn_excel.fill(table).filled
    assert not filled.isna().any().any()
    assert dict(filled.dtypes) == dict(table.dtypes)
    for name in table:
        known = table[name].notna().to_numpy()
        assert list(filled[name][known]) == list(table[name][known])
    assert filled["Took"].min() > timedelta(hours=1)
    assert set(filled["Opens"]) == set(table["Opens"].dropna())


@pytest.mark.parametrize("rows", [3, 4, 7])
def test_a_tiny_table_gets_values_from_its_own_range(rows):
    table = pd.DataFrame({"A": np.arange(rows) * 1.5, "B": np.arange(rows) ** 2 * 2.5 + 1})
    table.loc[1, "B"] = np.nan
    done = knn_excel.fill(table)
    assert table["B"].min() <= done.filled["B"][1] <= table["B"].max()
    assert json.dumps(done.as_json(), allow_nan=False)


def test_one_column_or_too_large_a_k_is_refused():
    with pytest.raises(KnnError, match="1 usable column"):
        knn_excel.fill(pd.DataFrame({"A": [1.5, None, 2.5, 7]}))
    with pytest.raises(KnnError, match="k is 99"):
        knn_excel.fill(with_blanks(homes(20)), k=99)


def test_a_table_with_no_blanks_says_so(tmp_path):
    done = knn_excel.fill(homes(20))
    assert done.answer().startswith("There is no blank to fill.")
    assert done.cells.empty and done.donors.empty and done.scores.empty
    assert not faults(done.save(tmp_path / "same.xlsx"))


def test_the_sheets_mark_filled_cells_and_keep_text_as_text(knn, tmp_path, gappy):
    table = gappy.assign(District=gappy["District"].replace("South", "=1+1"))
    with pd.ExcelWriter(
        "homes.xlsx", engine_kwargs={"options": {"strings_to_formulas": False}}
    ) as out:
        table.to_excel(out, index=False, startrow=2, startcol=1)
    record = json.loads(knn("fill", "homes.xlsx", "--json", "--k", "4").out)
    book = openpyxl.load_workbook(record["output"])
    assert book.sheetnames[1:] == ["KNN Fill Summary", "KNN Filled", "KNN Donors", "KNN Settings"]
    lines = list(book["KNN Filled"].iter_rows(min_row=2))
    assert [[cell.font.b for cell in line] for line in lines] == table.isna().to_numpy().tolist()
    assert {(line[4].value, line[4].data_type) for line in lines} >= {("=1+1", "s")}
    assert all(isinstance(line[7].value, datetime) for line in lines)
    for cell in record["cells"]:
        assert book.worksheets[0][cell["cell"]].value in (None, "")
        if cell["column"] == "Rent":
            assert lines[cell["row"] - 4][2].value == cell["value"]
    assert book["KNN Donors"].max_row - 4 == sum(len(cell["donors"]) for cell in record["cells"])
    assert not faults(tmp_path / record["output"])
    again = json.loads(knn("fill", record["output"], "--json", "--no-save").out)
    assert (again["settings"], again["cells"]) == ({"k": 4}, record["cells"])
    assert not validator_errors(tmp_path / record["output"], tmp_path / "homes.xlsx")
