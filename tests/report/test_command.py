import json
import shlex
import subprocess

import pytest

import knn_excel
from knn_excel.report.command import commands
from tests.report.runs import NEW, SHOP, as_csv, as_xlsx, predicted
from tests.support import needs


def command_of(result):
    return commands("predict", result.run.table, result.run.settings)


def test_an_ordinary_run_has_one_command_for_every_system(tmp_path):
    result = knn_excel.predict(as_xlsx(tmp_path, SHOP + NEW, name="my shop.xlsx"), k=3)
    assert command_of(result) == {
        "Windows or macOS": 'knn-excel predict "my shop.xlsx" --target Bought --k 3'
    }


def test_the_command_repeats_the_answer(tmp_path, knn):
    settings = {
        "k": 3,
        "weights": {"Visits": 2, "Clicks": 0.5},
        "balance": False,
        "vote": "inverse",
    }
    new = as_csv(tmp_path, [row[:-1] for row in SHOP[:1] + NEW], "next month.csv")
    result = knn_excel.predict(as_xlsx(tmp_path, SHOP), new=new, **settings)
    words = shlex.split(command_of(result)["Windows or macOS"])
    again = json.loads(knn(*words[1:], "--json", "--no-save").out)
    assert again["predictions"] == result.as_json(None)["predictions"]


@pytest.mark.parametrize(
    "name", ["Paid $x", "Paid!", 'The "sum"', "It's `paid`", "a\\", "가격 (원)"]
)
def test_a_shell_hands_back_the_column_name_unchanged(tmp_path, name):
    found = command_of(predicted(tmp_path, [[*SHOP[0][:-1], name], *SHOP[1:], *NEW], k=3))
    line = found.get("macOS") or found["Windows or macOS"]
    echo = line.replace("knn-excel", "printf '%s\\n'", 1)
    said = subprocess.run([needs("bash"), "-c", echo], capture_output=True, encoding="utf-8")
    assert said.stdout.splitlines() == ["predict", "table.xlsx", "--target", name, "--k", "3"]


def test_a_range_is_kept_from_the_history_expansion_of_a_mac(tmp_path):
    found = command_of(predicted(tmp_path, SHOP + NEW, k=3, data="Data!A1:D11"))
    assert '--data "Data!A1:D11"' in found["Windows"]
    assert "--data 'Data!A1:D11'" in found["macOS"]


def test_powershell_gets_a_dollar_between_single_quotes(tmp_path):
    found = command_of(predicted(tmp_path, [[*SHOP[0][:-1], "It's $x"], *SHOP[1:], *NEW], k=3))
    assert "--target 'It''s $x'" in found["Windows PowerShell"]


def test_a_run_on_a_dataframe_is_repeated_in_python():
    import pandas as pd

    result = knn_excel.predict(pd.DataFrame(SHOP[1:] + NEW, columns=SHOP[0]), k=3)
    assert command_of(result) == {"In Python": "knn_excel.predict(table, target='Bought', k=3)"}
