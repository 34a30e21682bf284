"""Keeps compiled kernels on disk.

Numba's own cache goes stale when a helper in another file changes, and raises on a damaged or
unwritable file. This one stores a hash of the kernel's stamp and machine code, checks it, and
treats any failure as a reason to compile. The folder is Numba's choice: `NUMBA_CACHE_DIR`, else
`__pycache__` beside the source, else the user's cache folder. A frozen program has one of its own.

The wheel that `make dist` builds also has kernels in `SHIPPED`, which is tried first and is never
written to.
"""

import contextlib
import hashlib
import logging
import platform
import shutil
import sys
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from platformdirs import user_cache_dir

from keeneye.core.atomic_write import written_whole
from keeneye.core.errors import FileError, KeeneyeError
from keeneye.jit import compile_pool
from keeneye.jit.kernel_stamp import kernel_stamp

# One INFO record is logged before each kernel is compiled.
compile_log = logging.getLogger("keeneye.compile")
# The dispatcher of each kernel that has been loaded or compiled, by full name, in that order.
used_kernels: dict[str, Any] = {}

SHIPPED = Path(__file__).with_name("shipped")
# The processor that shipped kernels are compiled for, and every extension that LLVM may then use.
if platform.machine() in ("x86_64", "AMD64"):
    BASELINE = "x86-64-v3"
    _EXTENSIONS: tuple[str, ...] = (
        *("cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"),
        *("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
    )
else:
    BASELINE = "generic"
    _EXTENSIONS = ()


def attach_cache(dispatcher: Any) -> None:
    """Makes a Numba dispatcher load and save its machine code through this cache."""
    dispatcher._cache = _KernelCache(dispatcher)


def copy_for_shipping(folder: Path) -> None:
    """Copies every kernel that this process has used, as `SHIPPED` must hold them."""
    for name, dispatcher in used_kernels.items():
        if dispatcher.targetctx.codegen().magic_tuple()[1:] != (BASELINE, ""):
            raise KeeneyeError(f"set NUMBA_CPU_NAME to {BASELINE} and NUMBA_CPU_FEATURES to ''")
        cache = dispatcher._cache
        for signature in dispatcher.signatures:
            if signature not in cache.files:
                raise KeeneyeError(f"the kernel {name} could not be stored")
            shutil.copyfile(cache.files[signature], folder / cache._shipped_name(signature))


def _runs_baseline(codegen: Any) -> bool:
    """Whether shipped kernels suit. They do not if the user has named another processor."""
    _, processor, features = codegen.magic_tuple()
    if numba.config.CPU_NAME is not None:
        return (processor, features) == (BASELINE, "")
    return {f"+{each}" for each in _EXTENSIONS} <= {*features.split(",")}


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self._function = dispatcher, dispatcher.py_func
        self._full_name = f"{self._function.__module__}.{self._function.__name__}"
        self.files: dict[Any, Path] = {}  # where each signature was loaded from or saved

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        used_kernels[self._full_name] = self._dispatcher
        if _runs_baseline(context.codegen()) and (
            shipped := self._load(SHIPPED / self._shipped_name(signature), signature, context)
        ):
            return shipped
        try:
            path = self._path(signature, context.codegen())
        except RuntimeError:  # No folder is writable.
            path = None
        if path and (cached := self._load(path, signature, context)):
            return cached
        compile_log.info("compiling %s", self._function.__name__)
        if path and compile_pool.wait_for(self._full_name, numba.config.NUMBA_NUM_THREADS):
            return self._load(path, signature, context)
        return None

    def _load(self, path: Path, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError, RuntimeError):
            stored = path.read_bytes()
            seal, payload = stored[:32], stored[32:]
            if seal == self._seal(signature, payload):
                self.files[signature] = path
                return CompileResult._rebuild(context, *serialize.pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Its code holds addresses of this process.
            return
        with contextlib.suppress(OSError, RuntimeError, FileError):
            payload = serialize.dumps(compiled._reduce())
            with written_whole(path := self._path(signature, compiled.codegen)) as file:
                file.write(self._seal(signature, payload) + payload)
            self.files[signature] = path

    def _path(self, signature: Any, codegen: Any) -> Path:
        """An updated kernel has the same path, so that it takes the place of the stale one."""
        return self._folder() / self._name(signature, codegen.magic_tuple())

    def _shipped_name(self, signature: Any) -> str:
        """LLVM's name for the system is not used: on macOS it changes with each release."""
        return self._name(signature, (sys.platform, platform.machine(), BASELINE))

    def _name(self, signature: Any, target: tuple[str, ...]) -> str:
        variant = f"{signature} {target} {numba.config.BOUNDSCHECK or None}"
        digest = hashlib.sha256(f"{variant} {sys.implementation.cache_tag}".encode()).hexdigest()
        return f"{self._full_name}.{digest[:16]}.kernel"

    def _folder(self) -> Path:
        if getattr(sys, "frozen", False):  # Numba would name it after a temporary folder.
            root = numba.config.CACHE_DIR or user_cache_dir("keeneye", appauthor=False)
            return Path(root, Path(sys.executable).stem)
        return Path(caching.CompileResultCacheImpl(self._function).locator.get_cache_path())

    def _seal(self, signature: Any, payload: bytes) -> bytes:
        """A hash that matches only undamaged machine code, made from the code that is running."""
        return hashlib.sha256(kernel_stamp(self._function, signature) + payload).digest()
