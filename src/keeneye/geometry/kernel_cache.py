"""Keeps compiled kernels on disk.

Numba's own cache goes stale when a helper in another file changes, and raises on a damaged or
unwritable file. This one is stamped with every source that a kernel imports, checks what it reads,
and treats any failure as a reason to compile. The folder is Numba's choice: `NUMBA_CACHE_DIR`,
else `__pycache__` beside the source, else the user's cache folder.
"""

import contextlib
import functools
import hashlib
import logging
import os
import re
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

# One INFO record is logged before each kernel is compiled.
compile_log = logging.getLogger("keeneye.compile")

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (keeneye[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def attach_cache(dispatcher: Any) -> None:
    """Makes a Numba dispatcher load and save its machine code through this cache."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(OSError, RuntimeError):  # RuntimeError: no writable folder
            codec = caching.CompileResultCacheImpl(self._function)
            stored = self._path(codec, signature, context.codegen()).read_bytes()
            seal, payload = stored[:32], stored[32:]
            if seal == self._seal(payload):
                return codec.rebuild(context, serialize.pickle.loads(payload))
        compile_log.info("compiling %s", self._function.__name__)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, RuntimeError):
            codec = caching.CompileResultCacheImpl(self._function)
            if not codec.check_cachable(compiled):
                return
            payload = serialize.dumps(codec.reduce(compiled))
            path = self._path(codec, signature, compiled.codegen)
            draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
            try:
                draft.write_bytes(self._seal(payload) + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, codec: Any, signature: Any, codegen: Any) -> Path:
        variant = f"{signature} {codegen.magic_tuple()} {numba.config.BOUNDSCHECK}"
        digest = hashlib.sha256(variant.encode()).hexdigest()[:16]
        return Path(codec.locator.get_cache_path(), f"{codec.filename_base}.{digest}.kernel")

    def _seal(self, payload: bytes) -> bytes:
        """A hash that matches only undamaged code, built from today's sources by this Numba."""
        stamp = source_stamp(Path(self._function.__code__.co_filename))
        return hashlib.sha256(numba.__version__.encode() + stamp + payload).digest()


@functools.cache
def source_stamp(source: Path, root: Path = _SOURCE_ROOT) -> bytes:
    """A hash of `source` and of every module of keeneye that it imports, at any remove."""
    texts: dict[Path, bytes] = {}
    waiting = [source]
    while waiting:
        path = waiting.pop()
        if path in texts or not path.is_file():
            continue
        texts[path] = path.read_bytes()
        for module, names in _IMPORT.findall(texts[path]):
            base = root / module.decode().replace(".", os.sep)
            waiting.append(base.with_suffix(".py"))
            waiting += [base / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
    return hashlib.sha256(b"".join(texts[path] for path in sorted(texts))).digest()
