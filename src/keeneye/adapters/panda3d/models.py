"""Builds a node group's mesh from its Geoms, and an Actor's rig. Copies share a mesh."""

from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from panda3d import core

from keeneye.adapters.panda3d.coordinates import PandaCoordinates
from keeneye.adapters.panda3d.graph import NodeGroup
from keeneye.adapters.panda3d.materials import PandaFinish, PandaMaterial, PandaMaterials, UvMapping
from keeneye.adapters.panda3d.skins import PandaSkin, joints_suffice, sliders_of
from keeneye.core import checks
from keeneye.core.arrays import Doubles, Ints, Triple
from keeneye.core.errors import InputError
from keeneye.geometry import transform
from keeneye.geometry.mesh import Mesh

EMPTY_MESH = Mesh([], [])

_IDENTITY = np.eye(4)
_Geom = core.Geom
_DTYPES = {
    _Geom.NT_uint8: "u1",
    _Geom.NT_uint16: "u2",
    _Geom.NT_uint32: "u4",
    _Geom.NT_int8: "i1",
    _Geom.NT_int16: "i2",
    _Geom.NT_int32: "i4",
    _Geom.NT_float32: "f4",
    _Geom.NT_float64: "f8",
}
_ADJACENCY = (core.GeomTrianglesAdjacency, core.GeomTristripsAdjacency)


class SurfaceKey(NamedTuple):
    """Identifies one surface, whatever its pose."""

    stamp: tuple[int, ...]
    style: PandaMaterial
    reflected: bool  # whether its matrix mirrors it, which decides the order of its corners
    flipped: bool  # Panda3D turns a mirrored mesh inside out, where keeneye keeps its front


class MeshSource(NamedTuple):
    """What a mesh is built from. Do not keep it, since it holds the game's Geoms."""

    geoms: list[Any]
    structure: tuple[SurfaceKey, ...]
    matrices: Doubles  # (n, 4, 4), into the entity's own space
    color: Triple | None  # the entity's, if all its surfaces have the same
    finishes: tuple[PandaFinish, ...]
    animated: bool


class MeshBuilder:
    """Builds and caches the meshes of one mirror."""

    def __init__(self, space: PandaCoordinates, materials: PandaMaterials) -> None:
        self._space, self._materials = space, materials
        self._shared: WeakValueDictionary[tuple[Any, ...], Mesh] = WeakValueDictionary()
        self._rows: WeakKeyDictionary[Mesh, list[Ints]] = WeakKeyDictionary()
        self.reads = 0  # of a Geom's vertices

    def source(self, group: NodeGroup, shear: Doubles | None) -> MeshSource:
        """`shear` is the part of the group's matrix that its entity's transform cannot hold."""
        geoms, matrices, keys, colors, finishes = [], [], [], [], []
        mirrored = group.net.get_upper_3().determinant() < 0
        for node, local, state in group.instances.values():
            matrix = _IDENTITY if local.is_identity() else self._space.matrix(local)
            reflected = local.get_upper_3().determinant() < 0
            inside_out = mirrored != reflected
            if shear is not None:
                matrix, reflected = shear @ matrix, inside_out
            for index in range(node.get_num_geoms()):
                geom = node.get_geom(index)
                if geom.primitive_type == geom.PT_polygons and (
                    seen := self._materials.of(state.compose(node.get_geom_state(index)))
                ):
                    style, color, finish = seen
                    flipped = inside_out and style.material.one_sided
                    keys.append(SurfaceKey(_stamp(geom), style, reflected, flipped))
                    geoms.append(geom)
                    matrices.append(matrix)
                    colors.append(color)
                    finishes.append(finish)
        shared = colors[0] if len(set(colors)) == 1 else None
        for index, key in enumerate(keys if shared is None else ()):
            material = replace(key.style.material, color=colors[index])
            keys[index] = key._replace(style=key.style._replace(material=material))
        animated = any(map(_is_animated, geoms))
        return MeshSource(geoms, tuple(keys), np.array(matrices), shared, tuple(finishes), animated)

    def mesh(self, source: MeshSource) -> Mesh:
        """Builds the mesh in its current pose. Copies and instances of a model share one."""
        if not source.geoms:
            return EMPTY_MESH
        cache_key = (source.structure, source.matrices.tobytes())
        if (mesh := self._shared.get(cache_key)) is not None:
            return mesh
        parts, rows = [], []
        for geom, key, matrix in zip(*source[:3], strict=True):
            part, used = self._read(geom, _animated_data(geom), key, matrix)
            parts.append(part)
            rows.append(used)
        mesh = Mesh.join(parts)
        self._rows[mesh] = rows
        if not source.animated:
            self._shared[cache_key] = mesh
        return mesh

    def skin(self, source: MeshSource) -> PandaSkin | None:
        """The source as a rig, if it is animated and the poses of joints say all about that."""
        datas = [geom.get_vertex_data() for geom in source.geoms]
        if not source.animated or any(each.get_transform_table() for each in datas):
            return None
        if not joints_suffice(sliders_of(datas), source.matrices):
            return None
        parts, blends = [], []
        for geom, data, key in zip(source.geoms, datas, source.structure, strict=True):
            part, rows = self._read(geom, data, key, _IDENTITY)
            parts.append(part)
            blends.append((rows, _column(data, "transform_blend", rows)))
        return PandaSkin(Mesh.join(parts), datas, blends, self._space)

    def points(self, mesh: Mesh, source: MeshSource) -> tuple[Doubles, Doubles | None]:
        """The vertices and normals of `mesh`, which has the source's structure, as they are now."""
        vertices, normals = [], []
        for geom, matrix, rows in zip(source.geoms, source.matrices, self._rows[mesh], strict=True):
            self.reads += 1
            own, ways = _points(_animated_data(geom), rows, self._space, matrix)
            vertices.append(own)
            normals.append(np.zeros_like(own) if ways is None else ways)
        joined = np.concatenate(normals)
        return np.concatenate(vertices), joined if joined.any() else None

    def _read(self, geom: Any, data: Any, key: SurfaceKey, matrix: Doubles) -> tuple[Mesh, Ints]:
        """A Geom with this vertex data, through `matrix`, and the rows of the data that it uses."""
        self.reads += 1
        corners = np.concatenate([np.zeros((0, 3), np.int32), *map(_faces, geom.get_primitives())])
        (rows, faces), style = np.unique(corners, return_inverse=True), key.style
        if len(rows) and not 0 <= rows[0] <= rows[-1] < data.get_num_rows():
            raise InputError(f"a triangle uses vertex {rows[-1]} of {data.get_num_rows()}")
        vertices, normals = _points(data, rows, self._space, matrix)
        reversed_ = style.clockwise ^ key.reflected ^ key.flipped
        made = Mesh(
            vertices,
            faces.reshape(-1, 3)[:, :: -1 if reversed_ else 1],
            normals=normals,
            uvs=_uvs(data, style.mapping, rows),
            colors=_colors(data, style, rows),
            material=style.material,
            emission_uvs=_uvs(data, style.emission_mapping, rows),
        )
        return made, rows


def _stamp(geom: Any) -> tuple[int, ...]:
    """A key that changes with the Geom's contents, from Panda3D's global modification counter.

    Holding the Geom itself would make the game's next `modify_geom` copy it.
    """
    data = geom.get_vertex_data()
    parts = (geom, data, *data.get_arrays(), *geom.get_primitives())
    return (data.this, *[part.get_modified().get_seq() for part in parts])


def _is_animated(geom: Any) -> bool:
    """Whether joints or sliders move its vertices."""
    return bool(geom.get_vertex_data().format.animation.animation_type != _Geom.AT_none)


def is_dynamic(geom: Any) -> bool:
    """Whether the Geom's usage hint says that it will be rewritten."""
    return geom.get_vertex_data().usage_hint in (_Geom.UH_dynamic, _Geom.UH_stream)


def _colors(data: Any, style: PandaMaterial, rows: Ints) -> Doubles | None:
    colors = _column(data, "color", rows) if style.vertex_colors else None
    if colors is None:
        return None
    alpha = colors[:, 3:] if colors.shape[1] > 3 and style.vertex_alpha else np.ones((len(rows), 1))
    rgba: Doubles = np.hstack([np.broadcast_to(colors[:, :3], (len(rows), 3)), alpha]).clip(0, 1)
    return rgba


def _animated_data(geom: Any) -> Any:
    return geom.get_vertex_data().animate_vertices(True, core.Thread.get_current_thread())


def _points(
    data: Any, rows: Ints, space: PandaCoordinates, matrix: Doubles
) -> tuple[Doubles, Doubles | None]:
    vertices, normals = _column(data, "vertex", rows), _column(data, "normal", rows)
    if vertices is None:
        raise InputError("its vertex data has no positions")
    width = min(vertices.shape[1], 3)
    if normals is not None:
        normals = np.nan_to_num(normals[:, :3], posinf=0, neginf=0) @ space.axes.T
        normals = transform.transform_normals(matrix, normals)
    vertices = vertices[:, :width] @ space.axes.T[:width] * space.scale
    return transform.transform_points(matrix, checks.table("vertices", vertices, 3)), normals


def _faces(primitive: Any) -> Ints:
    if primitive.primitive_type != _Geom.PT_polygons:
        return np.zeros((0, 3), np.int32)  # Lines and points hide nothing.
    triangles = primitive.decompose()
    count = triangles.get_num_vertices()
    if triangles.is_indexed():
        stored = triangles.get_vertices().get_handle().get_data()
        indices = np.frombuffer(stored, _DTYPES[triangles.index_type], count)
    else:
        indices = triangles.get_first_vertex() + np.arange(count)
    indices = indices[:: 2 if isinstance(triangles, _ADJACENCY) else 1]
    return indices[: len(indices) // 3 * 3].astype(np.int32).reshape(-1, 3)


def _column(data: Any, name: str, rows: Ints) -> Doubles | None:
    layout = data.format
    column = layout.get_column(name)
    if column is None:
        return None
    if column.get_numeric_type() not in _DTYPES:  # Packed into one word.
        reader = core.GeomVertexReader(data, name)
        unpacked = [tuple(reader.get_data4()) for _ in range(data.get_num_rows())]
        return np.array(unpacked, np.float64).reshape(-1, 4)[rows]
    array = data.get_array(layout.get_array_with(name))
    dtype = np.dtype(_DTYPES[column.get_numeric_type()])
    shape = (array.get_num_rows(), column.get_num_components())
    if not shape[0]:
        return np.zeros(shape)
    strides = (array.array_format.stride, dtype.itemsize)
    stored = np.ndarray(shape, dtype, array.get_handle().get_data(), column.get_start(), strides)
    values: Doubles = stored[rows].astype(np.float64)
    if dtype.kind == "u" and column.get_contents() == _Geom.C_color:
        values /= np.iinfo(dtype).max
    return values


def _uvs(data: Any, mapping: UvMapping | None, rows: Ints) -> Doubles | None:
    if mapping is None:
        return None
    given = np.zeros((len(rows), 3))
    given[:, 2] = 1
    if (stored := _column(data, mapping.column, rows)) is not None:
        given[:, : min(stored.shape[1], 2)] = stored[:, :2]
    uvs: Doubles = given @ np.reshape(mapping.matrix, (3, 2))
    uvs[:, 1] = 1 - uvs[:, 1]  # Panda3D's v runs upward.
    return uvs
