"""What the tutorials lead to: pandas, a scikit-learn grid search, and openpyxl to save."""

import shutil
import sys

import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

source, output = sys.argv[1:]
frame = pd.read_excel(source, index_col="ID", engine="openpyxl")
outcome = frame.pop("Outcome")
is_new = outcome.isna()
wide = pd.get_dummies(frame, dtype=float)
scaled = (wide - wide[~is_new].mean()) / wide[~is_new].std()

grid = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": list(range(1, 26, 2))})
best = grid.fit(scaled[~is_new], outcome[~is_new]).best_estimator_
distances, positions = best.kneighbors(scaled[is_new], min(10, best.n_neighbors))

neighbors = pd.DataFrame(distances, frame.index[is_new]).stack().to_frame("Distance")
neighbors["Neighbor"] = frame.index[~is_new][positions.ravel()]
neighbors["Outcome"] = outcome[~is_new].to_numpy()[positions.ravel()]
sheets = {
    "Predictions": frame[is_new].assign(Outcome=best.predict(scaled[is_new])),
    "Neighbors": neighbors.reset_index(),
    "Accuracy": pd.DataFrame(grid.cv_results_).filter(["params", "mean_test_score"]).astype(str),
}
with pd.ExcelWriter(shutil.copyfile(source, output), "openpyxl", mode="a") as book:
    for name, sheet in sheets.items():
        sheet.to_excel(book, sheet_name=name)
