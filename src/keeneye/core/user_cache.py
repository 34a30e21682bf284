"""Keeps costly results on disk, under a hash of everything that they were made from.

The folder is `KEENEYE_CACHE`, or else in the user's cache folder. It can be deleted at any time.
An entry that is damaged, or that cannot be written, only costs the time to make it again.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_dir

from keeneye.core.atomic_write import written_whole
from keeneye.core.errors import FileError

MOST_BYTES = 2 << 30  # Beyond this, the entries that were used longest ago are deleted.
_SUFFIX = ".keeneye-cache"


def fetch(key: bytes) -> bytes | None:
    """What was stored under `key`, or None."""
    with suppress(OSError):
        with _path(key).open("rb", buffering=0) as file:
            seal, payload = file.read(32), file.read()
        if seal == _seal(key, payload):
            with suppress(OSError):
                os.utime(_path(key))
            return payload
    return None


def store(key: bytes, payload: bytes) -> None:
    """`key` must cover the code that made `payload`, as well as its inputs."""
    with suppress(OSError, FileError):
        with written_whole(_path(key)) as file:
            file.write(_seal(key, payload) + payload)
        entries = [(each.stat(), each) for each in _path(key).parent.glob(f"*{_SUFFIX}")]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += status.st_size
            if total > MOST_BYTES and path != _path(key):
                path.unlink()


def _path(key: bytes) -> Path:
    folder = os.environ.get("KEENEYE_CACHE") or Path(user_cache_dir("keeneye", False), "levels")
    return Path(folder, hashlib.sha256(key).hexdigest() + _SUFFIX)


def _seal(key: bytes, payload: bytes) -> bytes:
    seal = hashlib.sha256(key)
    seal.update(payload)  # Joining them would copy a hundred megabytes.
    return seal.digest()
