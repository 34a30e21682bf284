"""Atomic file writes: a failure never leaves half a file, or damages the earlier one.

A file is written as a draft beside its path, and then renamed. The writer locks its draft. An
unlocked draft was therefore left by a killed process, and the next writer removes it.
"""

import os
import re
import stat
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from keeneye.core.errors import FileError

if sys.platform != "win32":
    import fcntl

_DRAFT = re.compile(r"\.keeneye-[0-9a-f]{32}\.tmp")


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which becomes `path` unless the block raises. Makes missing folders.

    It has the mode of the file that it replaces, and its owner and group where that is allowed.
    """
    target = Path(os.path.realpath(path))  # A link is written through, and not replaced.
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        earlier = target.stat() if target.exists() else None
        if earlier and not stat.S_ISREG(earlier.st_mode):
            raise OSError("it is a folder" if target.is_dir() else "it is not a regular file")
        _remove_abandoned_drafts(target.parent)
        with ExitStack() as held:
            with _new_draft(target.parent, held, private=earlier is not None) as file:
                if earlier:
                    _take_permissions(Path(file.name), earlier)
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {str(error.strerror or error).lower()}") from None


def write_all(files: Mapping[Path, bytes]) -> None:
    """Replaces none of these files until all are on the disk."""
    with ExitStack() as drafts:
        for path, data in files.items():
            file = drafts.enter_context(written_whole(path))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def _new_draft(folder: Path, held: ExitStack, private: bool) -> BinaryIO:
    """Opens a draft, which is locked until `held` closes and then removed."""
    mode = 0o600 if private else 0o666
    while True:
        draft = folder / f".keeneye-{uuid.uuid4().hex}.tmp"
        held.callback(_remove, draft)
        file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        if sys.platform != "win32":
            held.callback(os.close, lock := os.dup(file.fileno()))  # The lock outlasts `file`.
            with suppress(OSError):  # Where there are no locks, no draft is taken for abandoned.
                fcntl.flock(lock, fcntl.LOCK_EX)
        if draft.exists():  # Another writer may have removed it before it was locked.
            return file
        file.close()


def _take_permissions(draft: Path, earlier: os.stat_result) -> None:
    if sys.platform != "win32":
        for owner, group in ((-1, earlier.st_gid), (earlier.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):  # Some file systems have no modes.
        draft.chmod(stat.S_IMODE(earlier.st_mode))


def _remove_abandoned_drafts(folder: Path) -> None:
    with suppress(OSError):
        for name in filter(_DRAFT.fullmatch, os.listdir(folder)):  # noqa: PTH208 - much quicker
            draft = folder / name
            if sys.platform == "win32":
                _remove(draft)  # Windows refuses while its writer has it open.
            elif draft.is_file():
                with suppress(OSError), draft.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    draft.unlink()


def _remove(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
