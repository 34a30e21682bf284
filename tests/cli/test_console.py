import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

import keeneye as ke
from keeneye.cli.console import reporting

COMMAND = [sys.executable, "-m", "keeneye"]


@pytest.mark.parametrize(
    "arguments", [["--help"], ["look", "--help"], ["spot", "--help"], ["--version"]]
)
def test_help_does_not_import_numba(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "keeneye", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "keeneye" in done.stdout
    assert "typer" in done.stderr
    assert "numba" not in done.stderr


def test_compiling_is_announced_once_on_stderr(capsys):
    with reporting():
        for name in "abc":
            logging.getLogger("keeneye.compile").info("compiling %s", name)
    out, err = capsys.readouterr()
    assert (out, err.count("Compiling")) == ("", 1)
    assert "Each compiles once" in err


def test_ctrl_c_exits_quietly(run, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(ke, "load", interrupted)
    status, out, err = run("look", "a.glb")
    assert (status, out, "".join(err)) == (130, "", "")


def test_closed_pipe_exits_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_stdout_gets_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr == b"error: cannot write the output: no space left on device\n"
