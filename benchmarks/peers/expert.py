"""An expert's fastest script: calamine, FAISS in float32, XlsxWriter. It keeps no input sheet."""

import sys

import faiss
import numpy as np
import pandas as pd
import xlsxwriter

source, output = sys.argv[1:]
frame = pd.read_excel(source, index_col="ID", engine="calamine")
kinds, names = pd.factorize(frame.pop("Outcome"))
is_new, labels = kinds < 0, kinds[kinds >= 0]
wide = pd.get_dummies(frame).to_numpy(np.float32)
wide = (wide - wide[~is_new].mean(axis=0)) / wide[~is_new].std(axis=0)
known, ballots = wide[~is_new], np.identity(len(names), np.float32)[labels]

# The rows are in random order, so the first 10,000 are a sample. Each finds itself first.
others = faiss.knn(known[:10_000], known, min(len(known), 101))[1][:, 1:]
hits = ballots[others].cumsum(axis=1).argmax(axis=2) == labels[: len(others), None]
accuracy = hits.mean(axis=0)
squares, nearest = faiss.knn(wide[is_new], known, int(accuracy.argmax()) + 1)
words = names.to_numpy(object)
answers = frame[is_new].assign(Outcome=words[ballots[nearest].sum(axis=1).argmax(axis=1)])

shown = nearest[:, :10]
lines = [*np.indices(shown.shape), shown, np.sqrt(squares[:, :10]), words[labels[shown]]]
sheets = {
    "Predictions": answers.itertuples(),
    "Neighbors": zip(*(line.ravel().tolist() for line in lines), strict=True),
    "Accuracy": enumerate(accuracy.tolist(), 1),
}
with xlsxwriter.Workbook(output, {"constant_memory": True}) as book:
    for name, rows in sheets.items():
        sheet = book.add_worksheet(name)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
