"""Error on unseen rows with no settings, beside a random forest and a grid-searched kNN.

    python -m benchmarks.accuracy FOLDER

FOLDER holds CSV tables and INDEX.tsv, whose columns are name, target, task and leaky (columns that
give the target away). The peers get the columns that knn_excel used.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import knn_excel

GRID = {"n_neighbors": [1, 3, 5, 9, 15, 25], "weights": ["uniform", "distance"], "p": [1, 2]}


def as_numbers(known: pd.DataFrame, new: pd.DataFrame) -> list[np.ndarray]:
    numbers = known.select_dtypes("number").columns
    both = pd.concat([known, new]).fillna(known[numbers].median())
    both[numbers] = (both[numbers] - known[numbers].mean()) / known[numbers].std()
    both = both[[name for name in both if name in numbers or known[name].nunique() <= 60]]
    return np.split(pd.get_dummies(both).to_numpy(float), [len(known)])


def one_split(table: pd.DataFrame, target: str, task: str, seed: int) -> dict[str, float]:
    known, new = train_test_split(table, test_size=0.3, random_state=seed)
    actual = new.pop(target).to_numpy()

    def error(predicted: np.ndarray) -> float:
        if task == "regress":
            return float(np.mean((predicted - actual) ** 2) ** 0.5)
        return float(np.mean(predicted != actual)) + 0.01  # or near-perfect tables would dominate

    result = knn_excel.predict(known, target, new, task=task)
    ours, used = result.predictions, result.columns.query("used")["name"].tolist()
    used = [name for name in used if name in known]
    if task == "regress":
        search = GridSearchCV(KNeighborsRegressor(), GRID, scoring="neg_mean_squared_error")
        forest, claimed = RandomForestRegressor(random_state=0, n_jobs=-1), result.score.value
        held = {"in range": float(np.mean((ours["low"] <= actual) & (actual <= ours["high"])))}
    else:
        search, held = GridSearchCV(KNeighborsClassifier(), GRID), {}
        forest, claimed = (
            RandomForestClassifier(random_state=0, n_jobs=-1),
            1.01 - result.score.value,
        )
    rows, queries = as_numbers(known[used], new[used])
    peers = {"forest": forest, "grid kNN": search}
    errors = {name: error(m.fit(rows, known[target]).predict(queries)) for name, m in peers.items()}
    return errors | held | {"ours": error(ours["prediction"].to_numpy()), "claimed": claimed}


def one_table(folder: Path, name: str, target: str, task: str, leaky: str) -> pd.Series:
    table = pd.read_csv(folder / f"{name}.csv", na_values=[" ", "?"]).dropna(subset=target)
    table = table.drop(columns=leaky.split(",") if leaky else [])
    table = table.sample(min(len(table), 6000), random_state=1)
    seeds = range(100, 105 if len(table) < 2000 else 102)
    mean = pd.DataFrame(one_split(table, target, task, seed) for seed in seeds).mean()
    ratios = {f"over {peer}": mean["ours"] / mean[peer] for peer in ("forest", "grid kNN")}
    ratios |= {
        "claimed over true": mean["claimed"] / mean["ours"],
        "in range": mean.get("in range"),
    }
    return pd.Series(ratios, name=name, dtype=float)


if __name__ == "__main__":
    home = Path(sys.argv[1])
    index = pd.read_csv(home / "INDEX.tsv", sep="\t", keep_default_na=False)
    entries = index[["name", "target", "task", "leaky"]].itertuples(index=False)
    figures = pd.DataFrame([one_table(home, *entry) for entry in entries])
    figures.loc["geometric mean"] = np.exp(np.log(figures).mean())
    print(figures.round(3).to_string(na_rep=""))
