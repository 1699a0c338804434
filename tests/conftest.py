from types import SimpleNamespace

import pytest

from knn_excel.cli.program import run


@pytest.fixture
def knn(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as end:
            run(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=end.value.code, out=out, err=err)

    return command
