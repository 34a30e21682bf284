"""What is baked: the level's geometry, its sources of light, and a hash of both."""

import dataclasses
import hashlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Doubles, Ints, Longs, Records
from keeneye.core.color import to_linear
from keeneye.geometry.texture import Texture
from keeneye.spatial.blas import Blas
from keeneye.spatial.display import Display
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import FOG, LIGHT, Environment, no_grid

# The sources are numbered: these two, the entities that glow, the lamps, and the portals.
GLOW, SKY, FIRST_GLOWER = range(3)
MOST_GLOWERS = 22  # The rest share the source `GLOW`.

DOORWAY = np.dtype(
    [
        ("id", "i4"),
        ("centre", "f8", 3),
        ("axes", "f8", (3, 3)),  # the shut door's width, height and thickness, as vectors
    ]
)


class StaticScene(NamedTuple):
    """The part of a world that stands still, with its doors shut."""

    instances: Records
    shapes: NDArray[Any]
    doorways: Records
    lamps: Records  # of `LIGHT`
    sky: Texture | None  # None for one colour, which is baked as white
    daylight: float = 1.0  # what that sky is multiplied by, as a grey

    def frame(self) -> Frame:
        """Its geometry under its sky and its lamps."""
        instances, lit = self.instances.copy(), (self.lamps, np.zeros(0, FOG))
        instances["geometry"] = [each.address for each in self.shapes]
        sky = self.sky or (1.0, 1.0, 1.0)
        environment = Environment((0.0, 0.0, 0.0), sky, *lit, no_grid(), 1.0, Display())
        return Frame(instances, self.shapes, environment)

    def has_any(self, *fields: str) -> bool:
        """Whether any of its materials has one of these fields of `MATERIAL`."""
        tables = [each.geometry.material_table.materials for each in set(self.shapes)]
        return any(table[name].any() for table in tables for name in fields)

    def clamp(self) -> float:
        """The least `clamp` of its materials."""
        surfaces = (each for shape in set(self.shapes) for each in shape.surfaces)
        return min((each.material.clamp for each in surfaces), default=math.inf)

    def glowers(self) -> NDArray[np.intp]:
        """The rows of the instances whose glow is a source of its own. Those with a kind come
        first, since a game is likelier to change them."""
        rows = np.flatnonzero(glow_of(self.instances, self.shapes).any(axis=1))
        first = np.argsort(-self.instances["has_kind"][rows], kind="stable")[:MOST_GLOWERS]
        return np.sort(rows[first])

    def portals(self) -> Records:
        """An area light on each side of each door, for the light that passes when it is open."""
        rows = np.zeros((len(self.doorways), 2), LIGHT)
        axes, signs = self.doorways["axes"][:, None], np.array([[1.0], [-1.0]])
        sizes = np.linalg.norm(axes, axis=3)
        rows["direction"] = signs * axes[:, :, 2] / sizes[..., 2:]
        rows["position"] = self.doorways["centre"][:, None] + signs * axes[:, :, 2] / 2
        rows["position"] += 0.01 * rows["direction"]
        rows["sides"], rows["area"] = axes[:, :, :2], sizes[..., 0] * sizes[..., 1]
        rows["shadows"] = True
        return rows.ravel()

    def digest(self) -> bytes:
        """Differs whenever the baked light could."""
        digest, known = hashlib.sha256(), dict[int, int]()
        fields = ("position", "rotation", "scale", "color", "emission", "opacity", "has_kind")
        placed = tuple(self.instances[name] for name in fields)
        doors = self.doorways["centre"], self.doorways["axes"]
        sky = self.sky, self.daylight if self.has_any("finished") else None
        for part in _bytes_of((placed, doors, self.lamps, sky, *self.shapes), known):
            digest.update(part)
        return digest.digest()


def sources_of(ids: Ints, glowers: Ints) -> Longs:
    """The source that holds the glow of each entity. `glowers` are ids, in order."""
    return np.where(np.isin(ids, glowers), FIRST_GLOWER + glowers.searchsorted(ids), GLOW)


def glow_of(instances: Records, shapes: NDArray[Any]) -> Doubles:
    """The most linear light (n, 3) that each instance's materials and own emission give off."""
    own = {shape: material_glows(shape).max(axis=0, initial=0) for shape in set(shapes)}
    return np.reshape([own[shape] for shape in shapes], (-1, 3)) + to_linear(instances["emission"])


def material_glows(shape: Blas) -> Doubles:
    """The most linear light (materials, 3) that each of its materials gives off."""
    materials = shape.geometry.material_table.materials
    each = materials["emission"] + materials["color"] * materials["unlit"][:, None]
    return np.asarray(each, np.float64)


def _bytes_of(value: Any, known: dict[int, int]) -> Iterator[bytes]:
    """A shape or texture that is used again is given by the order in which it first came."""
    if isinstance(value, Blas | Texture):
        if id(value) in known:
            yield b"@%d" % known[id(value)]
            return
        known[id(value)] = len(known)
    if isinstance(value, Blas):
        value = value.geometry.vertices, value.surfaces
    elif isinstance(value, Texture):
        value = value.pixels, value._wrap, value._smooth
    elif dataclasses.is_dataclass(value):
        value = tuple(getattr(value, each.name) for each in dataclasses.fields(value))
    if isinstance(value, tuple):
        yield b"(%d" % len(value)
        for each in value:
            yield from _bytes_of(each, known)
    elif isinstance(value, np.ndarray):
        yield from (repr(value.shape).encode(), value.tobytes())
    else:
        yield repr(value).encode()
