"""Reads a .blend as the .glb that Blender makes of it, which is cached by content.

Blender only says which other files a level names. Whether each may be read, and where it is, is
decided here, as for any other format, and again whenever the cache is used.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from keeneye.animation.rig import Rig
from keeneye.core import user_cache
from keeneye.core.errors import FileError
from keeneye.formats.blend.program import ExportReport, exporter_sources, find_blender, run_exporter
from keeneye.formats.files import (
    OutOfScopeError,
    ReadScope,
    find_side_file,
    read_bytes,
    warn,
    why_missing,
)
from keeneye.formats.gltf import reader as gltf
from keeneye.formats.gltf.markers import Markers
from keeneye.formats.options import Options
from keeneye.geometry.mesh import Mesh
from keeneye.scene.world import World

MAX_LIBRARY_DEPTH = 8  # libraries, each named by the one before and each found in a new place

_MAGICS = (b"BLENDER", b"\x28\xb5\x2f\xfd", b"\x1f\x8b")  # plain, Zstandard and gzip


class _Conversion(NamedTuple):
    report: ExportReport
    digests: dict[str, bytes]  # of each file that the level names; empty if it is missing
    glb: bytes


def read_level(path: Path, options: Options) -> tuple[World, Markers]:
    """What Blender would render: the file's active scene, at its current frame."""
    return gltf.read_level(path, _for_glb(options), to_glb(path, options.scope))


def read_model(path: Path, options: Options) -> Mesh | Rig:
    """The same scene as one model."""
    return gltf.read_model(path, _for_glb(options), to_glb(path, options.scope))


def to_glb(path: Path, scope: ReadScope) -> bytes:
    """The level as one .glb with the extension KEENEYE_lighting. Warns of what is left out."""
    if not read_bytes(path, 64).startswith(_MAGICS):
        raise FileError("it is not a Blender file: it does not start as one does")
    blender = find_blender()
    program = str(blender), blender.stat().st_mtime_ns, exporter_sources()
    content = _digest(path)
    key = repr((content, program, scope.folder is None)).encode()
    conversion = _cached(key, path, scope)
    if conversion is None:
        conversion = _converted(blender, path, scope)
        if _digest(path) == content and conversion.report.complete:
            user_cache.store(key, msgspec.msgpack.encode(conversion))
    for reference, role in conversion.report.references.items():
        if not conversion.digests[reference]:
            warn(f"{path}: {role} is left out: {why_missing(reference)}")
    for message in conversion.report.warnings:
        warn(f"{path}: {message}")
    return conversion.glb


def _for_glb(options: Options) -> Options:
    if options.up == "y":
        raise FileError('a Blender file has Z up, so up cannot be "y"')
    return replace(options, up=None)


def _cached(key: bytes, path: Path, scope: ReadScope) -> _Conversion | None:
    if (stored := user_cache.fetch(key)) is None:
        return None
    conversion = msgspec.msgpack.decode(stored, type=_Conversion)
    try:
        files = _found(path, conversion.digests, scope)
    except OutOfScopeError:  # A library may have changed, and no longer name that file.
        return None
    return conversion if _digests(files) == conversion.digests else None


def _converted(blender: Path, path: Path, scope: ReadScope) -> _Conversion:
    """Each run that ends without a .glb has come upon more files to find."""
    files: dict[str, Path | None] = {}
    for _ in range(MAX_LIBRARY_DEPTH + 2):
        digests = _digests(files)
        report, glb = run_exporter(blender, path, files, trusted=scope.folder is None)
        if glb is not None:
            return _Conversion(report, digests, glb)
        files |= _found(path, report.references, scope)
    raise FileError(f"its libraries are nested more than {MAX_LIBRARY_DEPTH} deep")


def _found(level: Path, references: Iterable[str], scope: ReadScope) -> dict[str, Path | None]:
    return {each: find_side_file(level.parent, each, scope) for each in references}


def _digests(files: Mapping[str, Path | None]) -> dict[str, bytes]:
    return {name: _digest(path) if path else b"" for name, path in files.items()}


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
