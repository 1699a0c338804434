import pytest

from tests.app.client import served


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def tab(server):
    """A tab that stays open, which also keeps the server from ending between tests."""
    return server.tab()
