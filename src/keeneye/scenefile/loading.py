"""`load` and `load_model`: any supported file into a world or a model."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from keeneye.animation.rig import Rig
from keeneye.core import checks
from keeneye.core.errors import FileError, InputError
from keeneye.formats.dispatch import scope_of
from keeneye.formats.files import is_url
from keeneye.formats.options import Up
from keeneye.geometry.mesh import Mesh
from keeneye.scene.world import World
from keeneye.scenefile.build_world import read_model, read_scene
from keeneye.scenefile.character_spec import add_as_figure
from keeneye.scenefile.load_options import checked_options, checked_trust


def load(
    path: str | os.PathLike[str],
    *,
    map: str | None = None,
    scale: float | None = None,
    up: Up | None = None,
    kinds: Mapping[str, str] | None = None,
    hide: str | Iterable[str] = (),
    light_scale: float | None = None,
    cull_backfaces: bool | None = None,
    bake: bool | None = None,
    trust: bool = False,
) -> World:
    """Reads a level as a world.

    In a scene file, each argument that is given replaces the same key of `[level]`. The characters
    of a scene file, or of a level's empties, become standing figures. None of their code is run.

    Args:
        path: A Blender, glTF, GLB, OBJ, BVH, BSP, PK3 or TOML scene file, or a folder of PK3s. It
            may start with `~`.
        map: Which level of a PK3 or folder to read. It is needed if there are several.
        scale: Metres in one of the file's units, > 0. By default it is 1, a Blender file's unit
            scale, or 1/32 for Quake 3, and a BVH figure is made 1.8 m tall.
        up: The file's up axis. With "y", its (x, y, z) becomes (x, -z, y). By default it is "z" for
            Blender, for Quake 3 and for a BVH figure that stands along Z, and otherwise "y".
        kinds: Name patterns and the kind that each gives, such as `{"Medkit*": "health"}`. Patterns
            are shell-style and ignore letter case. The first match wins.
        hide: One or more name patterns to leave out, such as `"*_collision"`.
        light_scale: Multiplies the file's own light, >= 0. By default it is 1, or for glTF it is
            chosen from the file's exporter and intensities.
        cull_backfaces: Whether one-sided glTF and Quake 3 materials are invisible from behind. By
            default surfaces block sight from both sides, except see-through Quake 3 faces.
        bake: Whether to call `World.bake_light`. By default it is called if the level comes from
            a renderer that shows bounced light, or if a scene file has `bake = true`.
        trust: Whether the file may read other files anywhere on the disk. Otherwise it reads only
            from its own folder, or from the working folder if it is inside that.

    Raises:
        FileError: The file is missing, damaged or over a limit, or names a file that it may not
            read. Or it is a Blender file, and Blender is missing or takes too long.
        MissingExtraError: The file uses Draco or meshopt, and that extra is not installed.
    """
    options = checked_options(
        map=map,
        scale=scale,
        up=up,
        kinds=kinds,
        hide=hide,
        light_scale=light_scale,
        cull_backfaces=cull_backfaces,
    )
    bake = None if bake is None else checks.flag("bake", bake)
    scene = read_scene(checked_path(path), options, checked_trust(trust), bake)
    for spec in scene.specs:
        add_as_figure(scene.world, spec)
    return scene.world


def load_model(
    path: str | os.PathLike[str],
    *,
    scale: float | None = None,
    up: Up | None = None,
    turn: float = 0.0,
    hide: str | Iterable[str] = (),
    cull_backfaces: bool = False,
    trust: bool = False,
) -> Mesh | Rig:
    """Reads a whole file as one model for `World.add`.

    Args:
        path: A Blender, glTF, GLB, OBJ or BVH file.
        scale: Metres in one of the file's units, > 0. By default it is 1, and a BVH figure is made
            1.8 m tall.
        up: The file's up axis, "y" or "z". The default is as for `load`.
        turn: Degrees about Z, from +X toward +Y, applied to the model and its clips. A yaw of 0
            means facing +X and a glTF character faces -Y, so it needs `turn=90`.
        hide: One or more shell-style name patterns to leave out.
        cull_backfaces: Whether one-sided glTF materials are invisible from behind.
        trust: Whether the file may read other files anywhere on the disk.

    Returns:
        A `Rig` if anything in the file can move, and otherwise a `Mesh`.

    Raises:
        FileError: As for `load`, or the file is a Quake 3 level or a scene file.
        MissingExtraError: The file uses Draco or meshopt, and that extra is not installed.
    """
    options = checked_options(scale=scale, up=up, hide=hide, cull_backfaces=cull_backfaces)
    file = checked_path(path)
    scope = scope_of(file, checked_trust(trust))
    return read_model(file, options, checks.number("turn", turn), scope)


def checked_path(path: str | os.PathLike[str]) -> Path:
    """`path` as a `Path`, if it can name a local file."""
    if not _can_be_a_path(path):
        raise InputError(f"expected the path of a file, not {path!r}")
    if "://" in str(path) and is_url(str(path)):
        raise FileError(f"{path}: it is a URL, which keeneye never opens; download it first")
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises for an unknown user


def _can_be_a_path(path: str | os.PathLike[str]) -> bool:
    try:
        name = os.fsencode(path)
    except (TypeError, UnicodeError):
        return False
    return isinstance(os.fspath(path), str) and bool(name) and b"\0" not in name
