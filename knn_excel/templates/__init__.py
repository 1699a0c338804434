"""Workbooks to start from, each built by the module of its name. Naming them imports nothing."""

from importlib import import_module
from pathlib import Path

from knn_excel.api.files import write_file
from knn_excel.errors import KnnError, did_you_mean

TEMPLATES = {
    "classify": "Will this customer buy? Plain formulas, for any spreadsheet program.",
    "regress": "What is this used phone worth? Plain formulas, for any spreadsheet program.",
    "lambda": "=KNN.PREDICT() without Python or macros, for Excel 365 and 2024.",
    "functions": "Each function of the add-in in use, and a check that the install works.",
    "blank": "An empty table and a settings sheet, to fill in for knn-excel predict.",
}
DEMO_NAME = "bag-shop.xlsx"


def template_bytes(name: str) -> bytes:
    word = name.strip().casefold().removesuffix(".xlsx")
    if word not in TEMPLATES:
        raise KnnError(
            f'There is no template "{name}".{did_you_mean(word, TEMPLATES)} '
            f"The templates are {', '.join(TEMPLATES)}."
        )
    return import_module(f"{__name__}.{word}_book").build()


def demo_bytes() -> bytes:
    return import_module(f"{__name__}.demo_book").build()


def write_template(name: str, path: Path, *, overwrite: bool = False) -> Path:
    return write_file(path, template_bytes(name), overwrite=overwrite)


def write_demo(path: Path, *, overwrite: bool = False) -> Path:
    return write_file(path, demo_bytes(), overwrite=overwrite)
