"""Writes a command's files together, so that the files of two runs are never mixed.

A file's name is not enough reason to remove it. A trace must have keeneye's header, and a picture
must be named by keeneye's summary.
"""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from keeneye.cli import interrupts
from keeneye.core.atomic_write import write_all
from keeneye.core.errors import FileError

_TRACE_HEADER = b'{"format":"keeneye trace"'
_SUMMARY_KEYS = {"version", "scenario", "ended", "trace", "picture"}


def write_together(files: Mapping[Path, bytes], streamed: ExitStack | None = None) -> None:
    """Replaces no file until all are on the disk. An interrupt waits until all are replaced.

    `streamed` holds the drafts of any other files that belong with them.
    """
    with interrupts.held(), streamed or ExitStack():
        write_all(files)


def refuse_folders(paths: Iterable[Path]) -> None:
    """Raises now, before any slow work, if a folder is in the way of one of these files."""
    for path in filter(os.path.isdir, paths):
        raise FileError(f"cannot write {path}: it is a folder")


def trace_path(folder: Path, number: int = 1) -> Path:
    """Where the trace of a run, or of this try at a game, goes."""
    return folder / ("trace.jsonl" if number == 1 else f"trace-{number}.jsonl")


def companions(folder: Path) -> set[Path]:
    """What keeneye wrote with the trace in `folder`: a summary and picture, or later tries."""
    later = (trace_path(folder, number) for number in count(2))
    found = set(takewhile(lambda path: _read(path, len(_TRACE_HEADER)) == _TRACE_HEADER, later))
    summary: Any = None
    with suppress(ValueError, RecursionError):
        summary = json.loads(_read(folder / "summary.json"))
    if isinstance(summary, dict) and summary.keys() >= _SUMMARY_KEYS:
        # A run has no later tries, so any such trace is a copy that the user has kept.
        found = {folder / "summary.json"}
        if summary["picture"] and (folder / "run.gif").is_file():
            found.add(folder / "run.gif")
    return found


def remove(paths: Iterable[Path]) -> None:
    """Deletes these files. One that has already gone is not an error."""
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            cause = str(error.strerror).lower()
            raise FileError(f"cannot remove {path}, an earlier run's: {cause}") from None


def _read(path: Path, size: int = -1) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(size)
    return b""
