"""`load` and `load_model`: any supported file into a world or a model."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from keeneye.errors import InputError
from keeneye.formats.dispatch import read_model, read_world
from keeneye.formats.options import Options, Up
from keeneye.geometry import checks
from keeneye.geometry.mesh import Mesh
from keeneye.scene.rig import Rig
from keeneye.scene.world import World


def load(
    path: str | os.PathLike[str],
    *,
    map: str | None = None,
    scale: float | None = None,
    up: Up | None = None,
    kinds: Mapping[str, str] | None = None,
    hide: str | Iterable[str] = (),
    light_scale: float | None = None,
    cull_backfaces: bool = False,
) -> World:
    """The level in a glTF, GLB, OBJ, BVH, BSP, PK3 or scene file, or in a folder of PK3s.

    map: which level of a PK3 or folder.
    scale: metres to one of the file's units; by default 1, or 1/32 for Quake 3.
    up: the file's up axis, "y" or "z"; by default "y", or "z" for Quake 3.
    kinds: name patterns and the kind that each gives, such as {"Medkit*": "health"}.
    hide: name patterns of what to leave out, such as "*_collision".
    light_scale: multiplies the file's own lights.
    cull_backfaces: makes the materials that a glTF file calls one-sided absent from behind.
    """
    options = Options(
        scale=_checked_scale(scale),
        up=_checked_up(up),
        map=checks.text("map", map),
        kinds=_checked_kinds(kinds),
        hide=_checked_patterns(hide),
        light_scale=None if light_scale is None else checks.number("light_scale", light_scale, 0),
        cull_backfaces=bool(cull_backfaces),
    )
    return read_world(_checked_path(path), options)


def load_model(
    path: str | os.PathLike[str],
    *,
    scale: float | None = None,
    up: Up | None = None,
    hide: str | Iterable[str] = (),
    cull_backfaces: bool = False,
) -> Mesh | Rig:
    """All of a glTF, GLB, OBJ or BVH file as one model for `World.add`: a rig if it can move.

    The arguments are those of `load`.
    """
    options = Options(
        scale=_checked_scale(scale),
        up=_checked_up(up),
        hide=_checked_patterns(hide),
        cull_backfaces=bool(cull_backfaces),
    )
    return read_model(_checked_path(path), options)


def _checked_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise InputError(f"expected the path of a file, not {path!r}")
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own raises for an unknown user


def _checked_scale(scale: float | None) -> float | None:
    return None if scale is None else checks.positive("scale", scale)


def _checked_up(up: str | None) -> Up | None:
    axes: dict[str, Up] = {"y": "y", "z": "z"}
    if up is not None and str(up).lower() not in axes:
        raise InputError(f"up must be 'y' or 'z', not {up!r}")
    return None if up is None else axes[up.lower()]


def _checked_kinds(kinds: Mapping[str, str] | None) -> dict[str, str]:
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping) or not all(
        isinstance(text, str) for pair in kinds.items() for text in pair
    ):
        raise InputError(f"kinds must map name patterns to kinds, both strings, not {kinds!r}")
    return dict(kinds)


def _checked_patterns(hide: str | Iterable[str]) -> tuple[str, ...]:
    patterns = tuple(hide) if isinstance(hide, Iterable) and not isinstance(hide, str) else (hide,)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise InputError(f"hide must be a name pattern or several, as strings, not {hide!r}")
    return patterns
