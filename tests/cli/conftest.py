from typing import NamedTuple

import pytest

from keeneye.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: list[str]  # without the notice of compiling, which depends on earlier runs


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        out, err = capsys.readouterr()
        lines = [line for line in err.splitlines() if not line.startswith("Compiling")]
        return Outcome(stop.value.code or 0, out, lines)

    return run
