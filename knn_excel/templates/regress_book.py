"""The regress template."""

from knn_excel.templates import classic
from knn_excel.templates.examples import used_phones


def build() -> bytes:
    return classic.build(used_phones(), "What is this used phone worth?", k=5)
