"""The bottom-level acceleration structure (BLAS): a BVH over one mesh's triangles, 8 to a leaf."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.core.arrays import Bools, Floats, Ints, Records
from keeneye.geometry.mesh import Mesh, assemble, surfaces_of
from keeneye.geometry.surface import Surface, surface
from keeneye.jit.indirect import call_at, load_acquire, longs_at
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.pinned import BlockTemplate, PinnedLayout, aligned, clone_block
from keeneye.jit.simd import LANES, greatest, least, load, maximum, minimum
from keeneye.spatial import bvh, material_table
from keeneye.spatial.material_table import FaceFlags, MaterialTable

_FLAGS = "cutout", "sky", "one_sided", "adds", "casts", "frosted"
LEAF = np.dtype(
    {
        # corners: x, y, z of the first corners, then the second, then the third
        # Unused lanes repeat lane 0. The last seven fields have a bit for each lane.
        "names": ["corners", "faces", "used", *_FLAGS],
        "formats": [("f4", (9, LANES)), ("i4", LANES), *["i4"] * 7],
        "itemsize": 352,
    }
)


class TriangleTree(NamedTuple):
    nodes: Records
    leaves: Records


class BlasGeometry(NamedTuple):
    """A BLAS as kernels read it, in the mesh's own space."""

    vertices: Floats
    normals: Floats  # empty if the mesh has none
    velocities: Floats  # of each vertex as its limbs move; empty if they don't
    solid: TriangleTree  # what blocks sight
    clear: TriangleTree  # see-through layers
    material_table: MaterialTable


_NO_XYZ = np.zeros((0, 3), np.float32)
_NO_TREE = TriangleTree(np.zeros(0, bvh.NODE), np.zeros(0, LEAF))
_NO_TABLE = material_table.pack([surface([], [])], np.zeros((0, 3), np.int32))
_LAYOUT = PinnedLayout(BlasGeometry(_NO_XYZ, _NO_XYZ, _NO_XYZ, _NO_TREE, _NO_TREE, _NO_TABLE))
_built_at = _LAYOUT.reader

# A deferred BLAS is built when a kernel first reads it. Its address is DEFERRED more than that of
# these words: the address of the result, once it is above 0; the kernel that builds it; the BLAS
# that it is a deformed copy of; and its box, as six float32.
DEFERRED = 1
BUILT, BUILDER, UNPOSED, BOX, DEFERRED_WORDS = 0, 1, 2, 3, 6


@kernel
def geometry_at(address: int) -> BlasGeometry:
    """The BLAS at `address`, which is built now if it was deferred."""
    if address & DEFERRED:
        stub = address - DEFERRED
        address = load_acquire(stub + 8 * BUILT)
        if address <= 0:
            address = call_at(longs_at(stub, DEFERRED_WORDS)[BUILDER], stub)
    return _built_at(address)


@kernel
def unposed_at(address: int) -> BlasGeometry:
    """As `geometry_at`, but it builds nothing. Its materials, faces and sizes are right."""
    if address & DEFERRED:
        address = longs_at(address - DEFERRED, DEFERRED_WORDS)[UNPOSED]
    return _built_at(address)


class Blas:
    """Keeps a `BlasGeometry`, and the textures that it points to, alive at `address`."""

    base: "Blas | None" = None

    def __init__(self, geometry: BlasGeometry, surfaces: tuple[Surface, ...]) -> None:
        self._pinned = _LAYOUT.pin(geometry)
        self.surfaces = surfaces
        self._templates: dict[tuple[bool, bool], BlockTemplate] = {}
        self._textured = False
        self._most_leaves = max(len(geometry.solid.leaves), len(geometry.clear.leaves))
        self.solid_nodes = len(geometry.solid.nodes)
        self.address = self._pinned.address

    @property
    def geometry(self) -> BlasGeometry:
        return self._pinned.arrays

    def template(self, normals: bool, velocities: bool) -> BlockTemplate:
        """A template for clones whose vertices are moved and then `fit`."""
        if (normals, velocities) not in self._templates:
            vertices, own_normals, _, solid, clear, table = self.geometry
            own_normals = own_normals if normals else _NO_XYZ
            points = vertices, own_normals, vertices if velocities else _NO_XYZ
            pinned = _LAYOUT.pin(BlasGeometry(*points, solid, clear, table))
            self._templates[normals, velocities] = BlockTemplate(pinned, [*points, *solid, *clear])
        return self._templates[normals, velocities]

    def deformed(self, vertices: Floats, normals: Floats, velocities: Floats) -> "Blas":
        """The same faces on moved vertices. The hierarchy is refitted, not rebuilt."""
        base = self.base or self
        template = base.template(len(normals) > 0, len(velocities) > 0)
        block = template.new_block()
        blas = DeformedBlas(base, template, block, _clone(template.address, block))
        for own, given in zip(blas.geometry[:3], (vertices, normals, velocities), strict=True):
            own[:] = given
        _fit_at(blas.address, base.new_bounds())
        return blas

    def new_bounds(self) -> Floats:
        """Scratch for `fit`."""
        return np.empty((self._most_leaves, 6), np.float32)

    def shape_at(self, address: int) -> "Blas":
        """Itself, as the owner of a shape in `Shapes`."""
        return self

    def load_textures(self) -> None:
        """Decodes every texture, for shading. Until then only those of cut-outs are decoded."""
        if self.base is not None:
            self.base.load_textures()
        elif not self._textured:
            indices = range(len(self.surfaces))
            material_table.link_textures(self.geometry.material_table, self.surfaces, indices)
            self._textured = True

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built again, since the addresses in this one hold only in this process."""
        if self.base is None:
            return _build, (assemble(self.surfaces),)
        return Blas.deformed, (self.base, *self.geometry[:3])


class DeformedBlas(Blas):
    """A clone of `base` in `block`, with moved vertices and refitted boxes."""

    def __init__(self, base: Blas, template: BlockTemplate, block: Ints, address: int) -> None:
        self.base, self._template, self._block, self.address = base, template, block, address
        self.surfaces, self.solid_nodes = base.surfaces, base.solid_nodes

    @property
    def geometry(self) -> BlasGeometry:
        vertices, normals, velocities, *trees = self._template.arrays_in(self._block)
        solid, clear = TriangleTree(*trees[:2]), TriangleTree(*trees[2:])
        table = self._template.original.material_table
        return BlasGeometry(vertices, normals, velocities, solid, clear, table)


blas_cache: WeakKeyDictionary[Mesh, Blas] = WeakKeyDictionary()


def blas_of(mesh: Mesh) -> Blas:
    """The BLAS of `mesh`, which the first call builds."""
    if mesh not in blas_cache:
        blas_cache.setdefault(mesh, _build(mesh))
    return blas_cache[mesh]


def _build(mesh: Mesh) -> Blas:
    # Unpickled arrays can be read-only, for which Numba would compile the kernels again.
    vertices = np.require(mesh._vertices, requirements=["C", "W"])
    faces = np.require(mesh._faces, requirements=["C", "W"])
    surfaces = surfaces_of(mesh)
    flags, table = material_table.face_flags(surfaces), material_table.pack(surfaces, faces)
    cutouts = np.unique(table.face_materials[flags.cutout])
    table.materials["cutout"][cutouts] = True
    material_table.link_textures(table, surfaces, cutouts.tolist())
    normals = material_table.vertex_data(surfaces, "normals")
    solid = _tree(vertices, faces, flags.solid, flags)
    never = np.zeros_like(flags.cutout)
    clear = _tree(vertices, faces, flags.clear, flags._replace(cutout=never, frosted=never))
    blas = Blas(BlasGeometry(vertices, normals, _NO_XYZ, solid, clear, table), surfaces)
    _fit_at(blas.address, blas.new_bounds())
    return blas


def _tree(vertices: Floats, faces: Ints, members: Bools, flags: FaceFlags) -> TriangleTree:
    chosen = np.flatnonzero(members).astype(np.int32)
    a, b, c = (vertices[faces[chosen, corner]] for corner in range(3))
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    nodes, slots = bvh.build(low, high, LANES)
    used = slots >= 0
    leaves = aligned(len(slots), LEAF)
    leaves["faces"] = chosen[np.where(used, slots, slots[:, :1])]
    leaves["used"] = np.packbits(used, axis=1, bitorder="little")[:, 0]
    for name in _FLAGS:
        lanes = getattr(flags, name)[leaves["faces"]] & used
        leaves[name] = np.packbits(lanes, axis=1, bitorder="little")[:, 0]
    return TriangleTree(nodes, leaves)


@entry
def _clone(template: int, block: Ints) -> int:
    return clone_block(template, block)


@entry
def _fit_at(address: int, bounds: Floats) -> None:
    fit(geometry_at(address), bounds)


@kernel
def fit(geometry: BlasGeometry, bounds: Floats) -> None:
    """Fills in the leaves' corners and the nodes' boxes from the vertices. `bounds` is scratch."""
    for tree in (geometry.solid, geometry.clear):
        _fit_tree(tree, geometry.vertices, geometry.material_table.faces, bounds)


@kernel
def _fit_tree(tree: TriangleTree, vertices: Floats, faces: Ints, bounds: Floats) -> None:
    nodes, leaves = tree
    for index in range(len(leaves)):
        corners = leaves[index]["corners"]
        for slot in range(LANES):
            face = leaves[index]["faces"][slot]
            for corner in range(3):
                vertex = faces[face, corner]
                x, y, z = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
                corners[3 * corner, slot], corners[3 * corner + 1, slot] = x, y
                corners[3 * corner + 2, slot] = z
        for axis in range(3):
            a, b, c = load(corners, axis), load(corners, 3 + axis), load(corners, 6 + axis)
            bounds[index, axis] = least(minimum(minimum(a, b), c))
            bounds[index, 3 + axis] = greatest(maximum(maximum(a, b), c))
    bvh.refit(nodes, bounds)
