import pytest

from knn_excel.model.search import shortlists
from knn_excel.model.search.index import Index


@pytest.fixture
def force(monkeypatch):
    """Makes every search use the shortlist with this name, whatever the size of the table."""

    def use(name):
        kind = getattr(shortlists, name)

        def forced(index, *_):
            return kind(index.points, index.ruler, index.groups)

        monkeypatch.setattr(Index, "_shortlist", forced)

    return use
