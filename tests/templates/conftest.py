from functools import cache

import pytest

from knn_excel.templates import write_template


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    """Return the path of a template, built once."""
    folder = tmp_path_factory.mktemp("templates")
    return cache(lambda name: write_template(name, folder / f"{name}.xlsx"))
