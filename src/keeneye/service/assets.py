"""A game's textures, materials and meshes, and the models that its entities' parts make of them.

They arrive as raw arrays, so there is no file format to parse, and nothing that could name a path.
"""

import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from keeneye.animation.rig import Rig
from keeneye.core import checks
from keeneye.core.arrays import Doubles, Floats, Ints
from keeneye.core.color import to_linear
from keeneye.core.errors import InputError
from keeneye.geometry.material import TEXTURES, Material
from keeneye.geometry.mesh import Mesh, assemble
from keeneye.geometry.surface import Surface, surface
from keeneye.geometry.texture import Texture
from keeneye.geometry.transform import normalized
from keeneye.service.axes import GameAxes
from keeneye.service.protocol import MATRIX_BYTES, ArrayReader
from keeneye.service.schema import (
    MAX_JOINTS,
    Arguments,
    MaterialText,
    MeshText,
    PartText,
    SurfaceText,
    TextureText,
    built,
    require_room,
)

ValueT = TypeVar("ValueT")

MAX_ASSETS = 1_000_000  # of each type
MAX_BYTES = 2**31  # of all textures and meshes, as they were sent
MAX_CORNERS = 60_000_000  # of all models: three for a triangle, or their vertices if more


class Slot(Generic[ValueT]):
    """What an id now stands for. Its users hold this, and so outlast the id."""

    def __init__(self, value: ValueT) -> None:
        self.value = value


class Shelf(Generic[ValueT]):
    """The definitions of one type, by id. `changed` gets those that are defined again."""

    def __init__(self, what: str, changed: set[Slot[Any]]) -> None:
        self._what, self._changed = what, changed
        self._slots: dict[int, Slot[ValueT]] = {}

    def define(self, key: int, value: ValueT) -> None:
        if (slot := self._slots.get(key)) is None:
            require_room(len(self._slots) + 1, MAX_ASSETS, f"definitions of a {self._what}")
            self._slots[key] = Slot(value)
        elif slot.value != value:
            slot.value = value
            self._changed.add(slot)

    def __getitem__(self, key: int) -> Slot[ValueT]:
        if key not in self._slots:
            raise InputError(f"no {self._what} has the id {key}")
        return self._slots[key]

    def remove(self, key: int) -> None:
        self._slots.pop(key, None)


class _Allowance:
    """A limit on the sum of the sizes of the objects that are alive."""

    def __init__(self, limit: int, what: str) -> None:
        self._limit, self._what, self._used = limit, what, 0

    def require(self, size: int) -> None:
        require_room(self._used + size, self._limit, self._what)

    def charge(self, owner: ValueT, size: int) -> ValueT:
        self._used += size
        weakref.finalize(owner, self._refund, size)
        return owner

    def _refund(self, size: int) -> None:
        self._used -= size


class _SurfacePaint(NamedTuple):
    """A material, with what it does to a surface's arrays. Equal ones give equal models."""

    material: Material = Material()
    uv_scale: tuple[float, float] = (1.0, 1.0)
    uv_offset: tuple[float, float] = (0.0, 0.0)
    vertex_colors: str = "none"


class _Recipe(NamedTuple):
    """A `_SurfacePaint` whose textures may yet be defined again."""

    paint: _SurfacePaint
    textures: tuple[tuple[str, Slot[Texture]], ...]

    def mixed(self) -> _SurfacePaint:
        if not self.textures:
            return self.paint
        textures: Any = {name: slot.value for name, slot in self.textures}
        return self.paint._replace(material=replace(self.paint.material, **textures))


class _BareSurface(NamedTuple):
    surface: Surface
    joints: Ints | None  # (n, k), as are the weights
    weights: Floats | None


@dataclass(frozen=True, eq=False)
class _BareMesh:
    surfaces: tuple[_BareSurface, ...]
    corners: int


class Part(NamedTuple):
    mesh: Slot[_BareMesh]
    materials: tuple[Slot[_Recipe] | None, ...]
    shadows: bool
    joint: int
    copies: bytes  # the protocol's matrices

    @property
    def times(self) -> int:
        """That its mesh is drawn."""
        return len(self.copies) // MATRIX_BYTES or 1

    def slots(self) -> set[Slot[Any]]:
        """Everything whose change would change it."""
        materials = [each for each in self.materials if each]
        return {self.mesh, *materials, *[t for e in materials for _, t in e.value.textures]}


@dataclass(frozen=True, eq=False)
class Assembly:
    """A model of parts. A rig's last joint is for those that are fixed."""

    model: Mesh | Rig
    centers: Doubles  # (joints, 3), of the vertices that follow each


class Assets:
    """
    Attributes:
        changed: The slots that have been defined again. Whoever rebuilds their users clears it.
    """

    def __init__(self, axes: GameAxes) -> None:
        self._axes = axes
        self.changed: set[Slot[Any]] = set()
        self.textures = Shelf[Texture]("texture", self.changed)
        self._materials = Shelf[_Recipe]("material", self.changed)
        self._meshes = Shelf[_BareMesh]("mesh", self.changed)
        self._bytes = _Allowance(MAX_BYTES, "bytes of textures and meshes")
        self._corners = _Allowance(MAX_CORNERS, "corners of triangles")
        self._assemblies = weakref.WeakValueDictionary[Any, Assembly]()

    def define_texture(self, text: TextureText, data: bytes) -> None:
        self._bytes.require(len(data))
        arrays = ArrayReader(data)
        pixels = arrays.take("u1", text.height, text.width, 4)
        arrays.finish()
        texture = Texture(pixels, wrap=text.wrap, smooth=text.smooth)
        self.textures.define(text.id, self._bytes.charge(texture, len(data)))

    def define_material(self, text: MaterialText, arguments: Arguments) -> None:
        flags = {name: getattr(text, name) for name in ("unlit", "one_sided", "shadows")}
        material = built(Material, arguments | flags)
        ids = {name: getattr(text, name) for name in TEXTURES}
        textures = tuple((name, self.textures[key]) for name, key in ids.items() if key)
        paint = _SurfacePaint(material, text.uv_scale, text.uv_offset, text.vertex_colors)
        self._materials.define(text.id, _Recipe(paint, textures))

    def define_mesh(self, text: MeshText, data: bytes) -> None:
        self._bytes.require(len(data))
        arrays = ArrayReader(data)
        with np.errstate(invalid="ignore"):  # A signalling NaN is only a bad number.
            surfaces = tuple(self._surface(each, arrays) for each in text.surfaces)
        arrays.finish()
        corners = sum(max(each.indices, each.vertices) for each in text.surfaces)
        self._meshes.define(text.id, self._bytes.charge(_BareMesh(surfaces, corners), len(data)))

    def remove(self, key: int) -> None:
        for shelf in (self.textures, self._materials, self._meshes):
            shelf.remove(key)

    def parts(self, texts: Iterable[PartText], data: bytes) -> tuple[Part, ...]:
        arrays, parts = ArrayReader(data), []
        for text in texts:
            copies = arrays.take("<f4", text.copies, 12)
            if not self._axes.in_range(copies).all():
                raise InputError("the matrix of a copy is not finite, or is too large")
            materials = tuple(self._materials[key] if key else None for key in text.materials)
            mesh = self._meshes[text.mesh]
            parts.append(Part(mesh, materials, text.shadows, text.joint, copies.tobytes()))
        arrays.finish()
        return tuple(parts)

    def assembly(self, parts: Sequence[Part], shear: Doubles | None = None) -> Assembly:
        """Equal parts give the same one. Only a plain mesh takes the `shear`."""
        paints = [_paints_of(each) for each in parts]
        is_rig = any(each.joint >= 0 for each in parts)
        shear = None if is_rig else shear
        recipe = [(p.mesh.value, p.joint, p.copies, e) for p, e in zip(parts, paints, strict=True)]
        key = *recipe, None if shear is None else shear.tobytes()
        if (found := self._assemblies.get(key)) is not None:
            return found
        corners = sum(each.mesh.value.corners * each.times for each in parts)
        self._corners.require(corners)
        surfaces, skins = [], []
        for part, own in zip(parts, paints, strict=True):
            matrices = self._axes.matrices(part.copies) if part.copies else None
            if shear is not None:
                matrices = shear @ (np.eye(3, 4)[None] if matrices is None else matrices)
            for bare, paint in zip(part.mesh.value.surfaces, own, strict=True):
                if len(bare.surface.faces):
                    painted = _painted(bare.surface, paint)
                    surfaces.append(painted if matrices is None else _copied(painted, matrices))
                    skins.append((bare, part))
        mesh = assemble(surfaces)
        found = _rigged(mesh, skins) if is_rig and skins else Assembly(mesh, np.zeros((0, 3)))
        self._assemblies[key] = self._corners.charge(found, corners)
        return found

    def _surface(self, text: SurfaceText, arrays: ArrayReader) -> _BareSurface:
        count, data = text.vertices, dict[str, Any]()
        vertices = self._axes.points(arrays.take("<f4", count, 3))
        if text.normals:
            data["normals"] = self._axes.directions(_finite(arrays.take("<f4", count, 3)))
        if text.uvs:
            data["uvs"] = _finite(arrays.take("<f4", count, 2))
        if text.colors:
            data["colors"] = _finite(arrays.take("<f4", count, 4)).clip(0, 1)
        joints = weights = None
        if text.influences:
            joints = arrays.take("<i4", count, text.influences)
            weights = _finite(arrays.take("<f4", count, text.influences)).clip(0)
            joints = np.where(weights > 0, joints, 0).astype(np.int32)
            if not ((joints >= 0) & (joints < MAX_JOINTS)).all():
                raise InputError(f"joints must be from 0 to {MAX_JOINTS - 1}")
            weights[~weights.any(axis=1), 0] = 1
        indices = arrays.take("<i4", text.indices) if text.indices else np.arange(count)
        if len(indices) % 3:
            raise InputError(f"a surface has {len(indices)} corners, which are not whole triangles")
        faces = indices.reshape(-1, 3)[:, :: -1 if self._axes.clockwise else 1]
        return _BareSurface(surface(vertices, faces, **data), joints, weights)


def _finite(values: Floats) -> Floats:
    """Exporters write NaN for the normals and UVs of degenerate triangles."""
    return np.where(np.abs(values) <= checks.LARGEST, values, np.float32(0))


def _paints_of(part: Part) -> tuple[_SurfacePaint, ...]:
    count = len(part.mesh.value.surfaces)
    slots = (*part.materials, *[None] * count)[:count]
    paints = [each.value.mixed() if each else _SurfacePaint() for each in slots]
    if not part.shadows:
        paints = [e._replace(material=replace(e.material, shadows=False)) for e in paints]
    return tuple(paints)


def _painted(bare: Surface, paint: _SurfacePaint) -> Surface:
    uvs, colors = bare.uvs, None if paint.vertex_colors == "none" else bare.colors
    if uvs is not None and (paint.uv_scale, paint.uv_offset) != ((1, 1), (0, 0)):
        uvs = _finite((uvs * paint.uv_scale + paint.uv_offset).astype(np.float32))
    if colors is not None and paint.vertex_colors == "srgb":
        colors = np.hstack([to_linear(colors[:, :3]), colors[:, 3:]], dtype=np.float32)
    return replace(bare, material=paint.material, uvs=uvs, colors=colors)


def _copied(one: Surface, matrices: Doubles) -> Surface:
    """As `Surface.transformed`, for each of many matrices (n, 3, 4)."""
    columns, count = matrices[:, :, :3].swapaxes(1, 2), len(matrices)
    vertices = (one.vertices @ columns + matrices[:, None, :, 3]).reshape(-1, 3)
    mirrored = (np.linalg.det(columns) < 0)[:, None, None]
    faces = np.where(mirrored, one.faces[:, ::-1], one.faces)
    faces = faces + (np.arange(count) * len(one.vertices))[:, None, None]
    given = {"uvs": one.uvs, "colors": one.colors}
    data: Any = {name: np.tile(e, (count, 1)) for name, e in given.items() if e is not None}
    if one.normals is not None:
        cofactors = np.cross(columns[:, [1, 2, 0]], columns[:, [2, 0, 1]])
        turned = one.normals.astype(np.float64) @ np.where(mirrored, -cofactors, cofactors)
        data["normals"] = normalized(turned).reshape(-1, 3)
    return surface(vertices, faces.reshape(-1, 3), one.material, **data)


def _rigged(mesh: Mesh, skins: Sequence[tuple[_BareSurface, Part]]) -> Assembly:
    width = max(1 if bare.joints is None else bare.joints.shape[1] for bare, _ in skins)
    bones = np.zeros((len(mesh.vertices), width), np.int32)
    weights, start = np.zeros(bones.shape), 0
    for bare, part in skins:
        rows = slice(start, start := start + len(bare.surface.vertices) * part.times)
        bones[rows] = part.joint
        if bare.joints is None or bare.weights is None or part.joint < 0:
            weights[rows, 0] = 1
        else:
            bones[rows, : bare.joints.shape[1]] += np.tile(bare.joints, (part.times, 1))
            weights[rows, : bare.joints.shape[1]] = np.tile(bare.weights, (part.times, 1))
    count = int(bones.max()) + 2
    require_room(count - 1, MAX_JOINTS, "joints in one entity")
    bones[bones < 0] = count - 1
    # Each joint is put in the middle of its vertices, so that its speed is theirs.
    moments = [weights, *(weights * mesh.vertices[:, axis, None] for axis in range(3))]
    total, *sums = (np.bincount(bones.ravel(), each.ravel(), count) for each in moments)
    binds = np.tile(np.eye(4), (count, 1, 1))
    binds[:, :3, 3] = centers = np.transpose(sums) / np.maximum(total, 1e-300)[:, None]
    names = [str(joint) for joint in range(count)]
    return Assembly(Rig.skinned(mesh, names, binds=binds, bones=bones, weights=weights), centers)
