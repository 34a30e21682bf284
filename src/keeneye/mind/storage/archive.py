"""The file of a saved mind: a zip of one JSON document and the bytes of its arrays.

A value that JSON lacks is written as an object with one key, which starts with "$".
"""

import base64
import json
import math
import reprlib
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keeneye.core.atomic_write import written_whole
from keeneye.core.errors import FileError, InputError

FORMAT, VERSION = "keeneye mind", 2
_DOCUMENT = "mind.json"
MAX_BYTES = 2**30  # of the file, and of all that it unpacks to
MAX_DOCUMENT_BYTES = 2**26  # JSON takes many times its size once parsed
_NOT_A_MIND = "it is not a saved mind"
# All that `zipfile` raises on a damaged archive.
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError
_MAX_DEPTH = 64
_MAX_INT_BITS = 8192  # Python refuses to parse much longer ones
_COLLECTIONS: dict[str, Any] = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_TYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
)


def pack(sections: dict[str, Any], version: int) -> dict[str, bytes]:
    """The members of the zip that holds this plain data. `version` is the lowest that can."""
    arrays: list[bytes] = []
    document = {"format": FORMAT, "version": version}
    document |= {name: _encode(each, arrays, name) for name, each in sections.items()}
    members = {_DOCUMENT: json.dumps(document, separators=(",", ":")).encode()}
    members |= {f"arrays/{index}": data for index, data in enumerate(arrays)}
    _check_sizes({name: len(data) for name, data in members.items()})
    return members


def write(path: Path, members: dict[str, bytes]) -> None:
    """Writes atomically. Equal members give an equal file."""
    with written_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)  # Its date is fixed.
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, compresslevel=1)


def read(path: Path) -> Any:
    """The sections that `pack` was given. Errors give the cause, but not the file's name."""
    members = _members(path)
    try:
        document = json.loads(members.pop(_DOCUMENT))
    except (ValueError, RecursionError):
        raise InputError(f"{_DOCUMENT} is not JSON") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise FileError(_NOT_A_MIND)
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"its version is {reprlib.repr(version)}")
    if version > VERSION:
        raise FileError(
            f"it is of version {reprlib.repr(version)}, and this keeneye reads up to {VERSION}; "
            "upgrade keeneye"
        )
    names = {index: f"arrays/{index}" for index in range(len(members))}
    arrays = {index: members.pop(name) for index, name in names.items() if name in members}
    return {name: _decode(each, arrays) for name, each in document.items()}


def _members(path: Path) -> dict[str, bytes]:
    try:
        if path.exists() and not path.is_file():
            raise FileError("it is not a regular file")
        check_limit(path.stat().st_size, MAX_BYTES, "it has")
        file = path.open("rb")
    except OSError as error:
        raise FileError(str(error.strerror or error).lower()) from None
    try:
        with file:
            if (start := file.read(2)) != b"PK":
                raise FileError(_NOT_A_MIND if start else "the file is empty")
            with zipfile.ZipFile(file) as archive:
                listed = {each.filename: each for each in archive.infolist()}
                if _DOCUMENT not in listed:
                    raise FileError(_NOT_A_MIND)
                _check_sizes({name: each.file_size for name, each in listed.items()})
                return {name: _unpacked(archive, each) for name, each in listed.items()}
    except _DAMAGE:
        raise FileError("it is cut short or damaged") from None


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Reads at most the declared size. Only these two methods of compression allow that limit."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _check_sizes(sizes: dict[str, int]) -> None:
    check_limit(sizes[_DOCUMENT], MAX_DOCUMENT_BYTES, "its JSON has")
    check_limit(sum(sizes.values()), MAX_BYTES, "unpacked, it has")


def check_limit(size: int, limit: int, what: str, unit: str = "bytes") -> None:
    if size > limit:
        raise FileError(f"{what} {size:,} {unit}; the limit is {limit:,}")


def _encode(value: Any, arrays: list[bytes], where: str, depth: int = 0) -> Any:
    """`value` ready for `json.dumps`. Its arrays are added to `arrays`; `where` is for errors."""
    if depth > _MAX_DEPTH:
        raise InputError(f"{where[:60]}... holds itself, or is nested over {_MAX_DEPTH} deep")

    def inner(each: Any, key: Any) -> Any:
        return _encode(each, arrays, f"{where}[{key!r}]", depth + 1)

    if isinstance(value, np.generic) and value.dtype.name in _TYPES:
        return {"$number": [value.dtype.name, _encode(value.item(), arrays, where)]}
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int) and value.bit_length() <= _MAX_INT_BITS:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(float(value))}
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, list):
        return [inner(each, index) for index, each in enumerate(value)]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: inner(each, key) for key, each in value.items()}
        return {"$dict": [[inner(key, key), inner(each, key)] for key, each in value.items()]}
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            members = [inner(each, index) for index, each in enumerate(value)]
            return {tag: members if kind is tuple else sorted(members, key=json.dumps)}
    if type(value) is np.ndarray and value.dtype.name in _TYPES:
        arrays.append(value.astype(value.dtype.newbyteorder("<"), copy=False).tobytes())
        return {"$array": [value.dtype.name, list(value.shape), len(arrays) - 1]}
    found = f"array of {value.dtype}" if type(value) is np.ndarray else type(value).__name__
    raise InputError(
        f"{where} cannot be saved: it is of the type {found}, and not None, a number, a string, "
        "bytes, a NumPy array of numbers, or a list, tuple, set or dict of those"
    )


def _decode(value: Any, arrays: dict[int, bytes], depth: int = 0) -> Any:
    """The inverse of `_encode`. It removes each array that it uses, so a file cannot reuse one."""
    if depth > _MAX_DEPTH:
        raise InputError(f"its data is nested over {_MAX_DEPTH} deep")

    def inner(each: Any) -> Any:
        return _decode(each, arrays, depth + 1)

    if isinstance(value, list):
        return [inner(each) for each in value]
    if not isinstance(value, dict):
        return value
    if not any(key.startswith("$") for key in value):
        return {key: inner(each) for key, each in value.items()}
    try:
        ((tag, body),) = value.items()
        match tag, body:
            case "$float", "inf" | "-inf" | "nan":
                return float(body)
            case "$bytes", str():
                return base64.b64decode(body, validate=True)
            case "$dict", list() if all(isinstance(pair, list) for pair in body):
                return {inner(key): inner(each) for key, each in body}
            case _, list() if tag in _COLLECTIONS:
                return _COLLECTIONS[tag](map(inner, body))
            case "$number", [str(kind), int() | float() | {"$float": _} as number]:
                with np.errstate(over="raise"):
                    return _dtype(kind).type(_decode(number, arrays))
            case "$array", [str(kind), list(shape), int(index)]:
                return _array(kind, shape, arrays.pop(index))
    except InputError:
        raise
    except (TypeError, ValueError, KeyError, ArithmeticError):
        pass
    raise InputError(f"{reprlib.repr(value)} is malformed")


def _dtype(name: str) -> np.dtype[Any]:
    if name not in _TYPES:
        raise InputError(f"there is no type of number {reprlib.repr(name)}")
    return np.dtype(name)


def _array(kind: str, shape: list[int], data: bytes) -> NDArray[Any]:
    stored = _dtype("uint8" if kind == "bool" else kind).newbyteorder("<")
    if min(shape, default=0) < 0:
        raise ValueError
    return np.frombuffer(data, stored).reshape(shape).astype(kind)
