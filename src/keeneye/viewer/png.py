"""Writes pictures so that a failure never leaves half a file, or harms an earlier one."""

import contextlib
import os
import uuid
from pathlib import Path

from PIL import Image

from keeneye.errors import FileError


def write_png(image: Image.Image, path: Path) -> None:
    """Saves `image` at `path`, making any folders that are missing."""
    target = Path(os.path.realpath(path))  # A link is written through, and not replaced.
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            image.save(file, "PNG")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {str(error.strerror or error).lower()}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
