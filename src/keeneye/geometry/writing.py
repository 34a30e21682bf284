"""Writes files so that a failure never leaves half of one, or harms an earlier one."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from keeneye.errors import FileError


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which becomes `path` if the block ends well. Makes missing folders."""
    target = Path(os.path.realpath(path))  # A link is written through, and not replaced.
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {str(error.strerror or error).lower()}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
