"""The classify and regress templates: textbook kNN in formulas that any spreadsheet has.

The sheets refer to one another through defined names alone, so none knows another's layout.
"""

from knn_excel.templates.classic import accuracy, front, labeled, workings
from knn_excel.templates.examples import Example
from knn_excel.templates.solved import Solved
from knn_excel.xlsx.draft import Draft
from knn_excel.xlsx.graft import as_bytes


def build(example: Example, question: str, k: int) -> bytes:
    draft, solved = Draft(), Solved(example, k)
    front_page = front.Front(draft, solved, question)
    labeled.write(draft, solved)
    accuracy_page = accuracy.Accuracy(draft, solved)
    plot = workings.write(draft, solved)
    front_page.add_chart(plot)
    accuracy_page.add_trials()
    return as_bytes(draft)
