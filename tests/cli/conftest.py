import shlex
from types import SimpleNamespace

import pytest

from tagmask.cli import run
from tests.toy_fixtures import outlined, toy_data, toy_model, toy_recipe  # noqa: F401


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs a command line in `tmp_path`, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        with pytest.raises(SystemExit) as stopped:
            run(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code or 0, out=out, err=err)

    return run_line
