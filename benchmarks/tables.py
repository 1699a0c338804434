"""Made-up tables of several shapes. The target is "Outcome", and it is blank in the new rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter

SHAPES = ("mixed", "prices", "wide", "categories", "classes", "duplicates", "ties", "blanks")


def made_up(shape: str, labeled: int, new: int, columns: int = 12, seed: int = 1) -> pd.DataFrame:
    random, rows = np.random.default_rng(seed), labeled + new
    columns = 200 if shape == "wide" else columns
    classes = 300 if shape == "classes" else 3
    kind = random.integers(classes, size=rows)
    centers = random.normal(scale=0.5, size=(classes, columns - 2))
    numbers = centers[kind] + random.normal(size=(rows, columns - 2))
    if shape == "ties":
        numbers = numbers.round().clip(-1, 1)
    outcome = np.array([f"type {number}" for number in range(classes)], object)[kind]
    if shape == "prices":
        outcome = (100 + 9 * numbers[:, 0] + 4 * numbers[:, 1] ** 2 + numbers[:, 2]).round(2)
    numbers = (numbers * random.choice([1, 10, 1000], columns - 2)).round(3)
    if shape == "blanks":
        numbers[random.random(numbers.shape) < 0.1] = np.nan
    table = pd.DataFrame(numbers, columns=[f"Measure {n + 1}" for n in range(columns - 2)])
    levels = {"Region": 4, "Plan": 3}
    if shape == "categories":
        table = table.iloc[:, :2]
        levels |= {f"Trait {n + 1}": 5 * 2 ** (n % 7) for n in range(columns - 4)}
    for name, count in levels.items():
        words = np.array([f"{name.lower()} {chr(97 + n % 26)}{n // 26}" for n in range(count)])
        table[name] = words[(kind + random.integers(count, size=rows) ** 2) % count]
    if shape == "duplicates":
        table = table.iloc[random.integers(40, size=rows) + kind].reset_index(drop=True)
    table.insert(0, "ID", [f"R{number:07}" for number in range(rows)])
    table["Outcome"] = pd.Series(outcome).where(np.arange(rows) < labeled)
    return table


def with_history(table: pd.DataFrame) -> pd.DataFrame:
    """Add a date and a customer, for the neighbor rules."""
    random, rows = np.random.default_rng(2), len(table)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(1500, size=rows), "D")
    return table.assign(Day=days, Client=[f"K{n}" for n in random.integers(rows // 5, size=rows)])


def saved(table: pd.DataFrame, path: Path) -> Path:
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
        return path
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("Table")
        sheet.write_row(0, 0, table.columns)
        for column, name in enumerate(table):
            sheet.write_column(
                1, column, table[name].astype(object).where(table[name].notna(), None)
            )
    return path
