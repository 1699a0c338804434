"""The commands of docs/recipes.md, as they are written there."""

import re
import shlex
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tests.support import shared

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text("utf-8")
COMMANDS = {
    section.splitlines()[0]: re.findall(r"^knn-excel (.+)$", section, re.MULTILINE)
    for section in PAGE.split("\n## ")[1:]
}


def saved(table, name, blank=None, rows=slice(None)):
    """Save a public table under the recipe's name, with a column left blank in its last rows."""
    frame = pd.read_csv(shared(f"data/tables/{table}.csv"))[rows].reset_index(drop=True)
    for column, count in (blank or {}).items():
        frame[column] = frame[column].where(frame.index < len(frame) - count)
    frame.to_excel(name, index=False)
    return frame.set_axis(frame.index + 2)


def sheet(file, name, header=3):
    return pd.read_excel(file, name, header=header, engine="openpyxl")


def text(file, name="KNN Summary"):
    return " ".join(sheet(file, name, None).stack().dropna().astype(str))


@pytest.fixture
def cook(knn):
    def run(recipe, which=slice(None)):
        for command in COMMANDS[recipe][which]:
            done = knn(*shlex.split(command))
            assert done.status == 0, done.err

    return run


def neighbors(file, name="KNN Neighbors"):
    return sheet(file, name).query("Rank != 'this row'")


def test_cars_are_priced_from_cars_of_their_fuel(cook):
    cars = saved("toyota_corolla", "cars.xlsx", {"Price": 12}, slice(None, None, -3))
    cook("Price from comparables")
    lines, fuel = neighbors("cars.knn.xlsx"), cars["Fuel_Type"]
    assert list(fuel[lines["Row"]]) == list(fuel[lines["For row"]])
    assert set(fuel[lines["For row"]]) == {"Diesel", "Petrol"}
    assert sheet("cars.knn.xlsx", "KNN Predictions")["Predicted Price"].notna().sum() == 12


def test_the_call_list_holds_customers_like_those_with_a_loan(cook):
    customers = saved("universal_bank", "customers.xlsx", rows=slice(2000))
    cook("Make a call list")
    called = customers.loc[sheet("customers.knn.xlsx", "KNN Predictions")["Row"]]
    assert list(called["Personal Loan"]) == [0] * 100
    assert called["Income"].mean() > 1.3 * customers["Income"].mean()


def test_tomorrow_is_forecast_and_scored_as_a_forecast(cook):
    saved("bike_sharing", "days.xlsx", {"cnt": 1, "casual": 1, "registered": 1})
    cook("Forecast tomorrow")
    assert set(neighbors("days.knn.xlsx")["For row"]) == {732}
    assert "latest fifth" in text("days.knn.xlsx")


def test_lookalikes_and_odd_phones_are_listed(cook):
    phones = saved("used_phones", "phones.xlsx", rows=slice(1000))
    cook("Find lookalikes, odd rows and duplicates")
    first = sheet("phones.knn.xlsx", "KNN Similar").iloc[0]
    assert first["internal_memory"] == phones["internal_memory"].max()
    assert "internal_memory" in first["Why"]
    like = sheet("like-12.xlsx", "KNN Similar")
    assert (len(like), like["Row"][0]) == (11, 12)


def test_the_penguins_are_filled(cook):
    penguins = saved("penguins", "penguins.xlsx").drop(columns="Comments")
    cook("Fill blanks")
    filled = sheet("penguins.knn.xlsx", "KNN Filled", 0)[penguins.columns]
    assert penguins.isna().any().any() and not filled.isna().any().any()
    assert set(filled["Sex"]) == {"MALE", "FEMALE"}


def test_next_month_obeys_the_changed_settings_sheet(cook):
    saved("toyota_corolla", "january.xlsx", {"Price": 3}, slice(0, None, 8))
    february = saved("toyota_corolla", "february.xlsx", {"Price": 3}, slice(None, None, -8))
    cook("Run it again next month", slice(1))
    book = openpyxl.load_workbook("january.knn.xlsx")
    next(value for name, value, *_ in book["KNN Settings"].rows if name.value == "k").value = "3"
    book.save("january.knn.xlsx")
    cook("Run it again next month", slice(1, None))
    again = max(Path().glob("january*.xlsx"), key=lambda file: file.stat().st_mtime_ns)
    assert neighbors(again)["Rank"].max() == 3
    lines, fuel = neighbors("february.knn.xlsx"), february["Fuel_Type"]
    assert lines["Rank"].max() == 3
    assert list(fuel[lines["Row"]]) == list(fuel[lines["For row"]])


def test_every_recipe_has_a_test():
    source = Path(__file__).read_text("utf-8")
    assert set(re.findall(r'cook\("(.+?)"', source)) == {
        name for name in COMMANDS if COMMANDS[name]
    }
