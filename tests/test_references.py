import pytest

from tests import references


@pytest.mark.parametrize("page", references.PAGES)
def test_the_reference_is_current(page):
    written = (references.DOCS / page).read_text("utf-8")
    assert written == references.current(page), "Run: python -m tests.references"
