"""Chooses the reader for a path, and turns a loaded model about Z."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from keeneye.animation.clip import Channel
from keeneye.animation.rig import Anatomy, Rig, anatomy_of
from keeneye.core.arrays import Doubles
from keeneye.core.errors import FileError
from keeneye.formats.blend import reader as blend
from keeneye.formats.files import ANYWHERE, ReadScope, read_bytes, reading
from keeneye.formats.gltf import reader as gltf
from keeneye.formats.gltf.markers import Markers
from keeneye.formats.mocap import reader as mocap
from keeneye.formats.obj import reader as obj
from keeneye.formats.options import Options
from keeneye.formats.quake3 import reader as quake3
from keeneye.formats.quake3.archive import own_folder
from keeneye.geometry import transform
from keeneye.geometry.mesh import Mesh, assemble, surfaces_of
from keeneye.scene.world import World


class _FormatReader(NamedTuple):
    level: Callable[[Path, Options], World | tuple[World, Markers]]
    model: Callable[[Path, Options], Mesh | Rig] | None


_GLTF = _FormatReader(gltf.read_level, gltf.read_model)
_BLEND = _FormatReader(blend.read_level, blend.read_model)
_QUAKE3 = _FormatReader(quake3.read_world, None)
_BY_SUFFIX = {
    ".glb": _GLTF,
    ".gltf": _GLTF,
    ".blend": _BLEND,
    ".obj": _FormatReader(obj.read_world, obj.read_model),
    ".bvh": _FormatReader(mocap.read_world, mocap.read_model),
    ".bsp": _QUAKE3,
    ".pk3": _QUAKE3,
}
_BY_MAGIC = {b"glTF": _GLTF, b"BLEN": _BLEND, b"IBSP": _QUAKE3}
_UNSUPPORTED = [
    ((b"Kaydara FBX", b"; FBX"), ".fbx", "an FBX"),
    ((b"PXR-USDC", b"#usda"), ".usdz", "a USD"),
]


def scope_of(path: Path, trust: bool) -> ReadScope:
    """Where the level that the user names, at `path`, may read."""
    if trust:
        return ANYWHERE
    with reading(path):
        is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises for a long name
        folder = path if is_folder else path.parent
        is_map = is_folder or path.suffix.lower() == ".bsp"
        return ReadScope.around(own_folder(folder) if is_map else folder)


def read_level(path: Path, options: Options) -> tuple[World, Markers | None]:
    """The level in the file or folder at `path`, and its markers if its format has any."""
    with reading(path):
        level = _reader_for(path, options).level(path, options)
    return (level, None) if isinstance(level, World) else level


def read_model(path: Path, options: Options, turn: float = 0.0) -> Mesh | Rig:
    """All of the file at `path` as one model, turned by `turn` degrees about Z."""
    with reading(path):
        read = _reader_for(path, options).model
        if read is None:
            raise FileError("a Quake 3 level is not a model; use `load`")
        return turned(read(path, options), turn)


def turn_to_front(path: Path, options: Options) -> float:
    """The degrees that make a character face +X. Only glTF and Blender define a front."""
    with reading(path):
        reader = _reader_for(path, options)
        return 90.0 if reader is _BLEND or (reader is _GLTF and options.up != "z") else 0.0


def _reader_for(path: Path, options: Options) -> _FormatReader:
    reader = _QUAKE3 if path.is_dir() else _reader_for_file(path)
    if options.map is not None and reader is not _QUAKE3:
        raise FileError("the map option applies only to a PK3 or a folder of PK3s")
    return reader


def _reader_for_file(path: Path) -> _FormatReader:
    start = read_bytes(path, 64)
    for magics, suffix, description in _UNSUPPORTED:
        if start.startswith(magics) or path.suffix.lower() == suffix:
            raise FileError(f"it is {description} file, which keeneye cannot read; export glTF")
    if reader := _BY_MAGIC.get(start[:4]) or _BY_SUFFIX.get(path.suffix.lower()):
        return reader
    raise FileError(
        f"keeneye reads {', '.join(_BY_SUFFIX)} and .toml files; "
        "export glTF, or use Mesh.from_trimesh"
    )


def turned(model: Mesh | Rig, degrees: float) -> Mesh | Rig:
    """`model` as it would be at a yaw of `degrees`."""
    if degrees == 0:
        return model
    if isinstance(model, Rig):
        return Rig(_with_turned_roots(anatomy_of(model), degrees))
    return assemble(each.transformed(_matrix(degrees)) for each in surfaces_of(model))


def _with_turned_roots(anatomy: Anatomy, degrees: float) -> Anatomy:
    """Every joint descends from a root, so only the roots' rest poses and keys change."""
    roots, rest = anatomy.skeleton.parents < 0, anatomy.skeleton.rest.copy()
    rest[roots, :3] = _turned_values("translation", rest[roots, :3], degrees)
    rest[roots, 3:7] = _turned_values("rotation", rest[roots, 3:7], degrees)

    def follow(channel: Channel) -> Channel:
        if channel.path in ("translation", "rotation") and roots[channel.target]:
            return replace(channel, values=_turned_values(channel.path, channel.values, degrees))
        return channel

    clips = [replace(clip, channels=tuple(map(follow, clip.channels))) for clip in anatomy.clips]
    return replace(anatomy, skeleton=replace(anatomy.skeleton, rest=rest), clips=clips)


def _turned_values(path: str, values: Doubles, degrees: float) -> Doubles:
    """Both products are linear in `values`, so they hold for the tangents of cubic keys too."""
    if path == "rotation":
        return transform.multiply(transform.from_yaw(degrees), values)
    return transform.transform_points(_matrix(degrees), values)


def _matrix(degrees: float) -> Doubles:
    return transform.compose((0, 0, 0), transform.from_yaw(degrees), (1, 1, 1))
