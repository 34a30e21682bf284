"""What a file's default scene shows: its mesh nodes, their instances and their surfaces."""

from pathlib import Path

import numpy as np

from keeneye.core.arrays import Doubles
from keeneye.core.errors import FileError
from keeneye.formats.coordinates import bounded, matrices_of
from keeneye.formats.files import reading, warn
from keeneye.formats.gltf import draco
from keeneye.formats.gltf.accessors import OBJECT_BYTES, Accessors
from keeneye.formats.gltf.materials import GltfMaterials
from keeneye.formats.gltf.node_tree import NodeLabels, NodeTree
from keeneye.formats.gltf.primitives import (
    DecodedPrimitive,
    Vertices,
    decode_primitive,
    triangle_count,
)
from keeneye.formats.gltf.schema import Primitive, Skin, item
from keeneye.formats.limits import MAX_ENTITIES, MAX_TRIANGLES, require_within
from keeneye.formats.options import Options
from keeneye.geometry.surface import VERTEX_DATA, Surface

_INSTANCE_COLUMNS = {"TRANSLATION": (0, 3), "ROTATION": (3, 4), "SCALE": (7, 3)}


class DefaultScene:
    """An opened file, with the meshes that it shows read and within the limits."""

    def __init__(
        self, path: Path, options: Options, data: bytes | None = None, *, is_level: bool = False
    ) -> None:
        """`data` stands in for the contents of a file that was converted to glTF.

        In a level, the meshes under a character only stand in for it. They would wall it in.
        """
        self.accessors = Accessors(path, options.scope, data)
        self.document = self.accessors.document
        lighting = self.document.extensions.lighting
        self.space = options.coordinates(scale=lighting.unit if lighting else 1.0, up="y")
        self.tree = NodeTree(self.document, self.space)
        self.labels = NodeLabels(self.accessors, self.tree, options)
        self.visible = [node for node in self.tree.scene if node not in self.labels.hidden]
        stand_ins = self.labels.in_characters if is_level else set()
        self.shown = self._meshes_within_limits(stand_ins)  # node -> mesh, if it has triangles
        self.materials = GltfMaterials(self.accessors, options.cull_backfaces)
        self.primitives = self._read_meshes()
        self._morph_counts = {
            mesh: max(len(decoded.vertices.primitive.targets) for decoded in primitives)
            for mesh, primitives in self.primitives.items()
        }
        if not self.shown and not self.labels.hidden:
            warn(f"{path}: its default scene has no triangles")

    def morph_count(self, node: int) -> int:
        """How many morph targets the mesh of a node has; none unless it is shown."""
        return self._morph_counts[self.shown[node]] if node in self.shown else 0

    def skin(self, node: int) -> Skin | None:
        """The skin of a shown node, if it has one."""
        index = self.tree.nodes[node].skin
        return None if index is None else item(self.document.skins, index, "skin")

    def instances(self, node: int) -> Doubles:
        """The matrices (n, 4, 4) from each copy of a node's mesh into the node."""
        attributes = self._instance_attributes(node)
        if not attributes:
            return np.eye(4)[None]
        trs_rows = np.tile([0.0, 0, 0, 0, 0, 0, 1, 1, 1, 1], (self._instance_count(node), 1))
        for name, (start, width) in _INSTANCE_COLUMNS.items():
            if name in attributes:
                what = f"the {name} of node {node}'s instances"
                values = self.accessors.numbers(attributes[name])
                if values.shape != (len(trs_rows), width):
                    raise FileError(f"{what} must be {len(trs_rows)} rows of {width} numbers")
                trs_rows[:, start : start + width] = bounded(values, what)
        return matrices_of(self.space.trs(trs_rows))

    def placements(self, node: int) -> Doubles:
        """The world matrices (n, 4, 4) of each copy of a node's mesh."""
        matrix = self.tree.placed(node)
        if not self._instance_attributes(node):
            return matrix[None]
        return bounded(matrix @ self.instances(node), f"the instances of node {node}")

    def surfaces(self, node: int) -> list[Surface]:
        """The surfaces of a node's mesh, in the node's own space."""
        return [decoded.surface for decoded in self.primitives[self.shown[node]]]

    def spend_on_copies(self, node: int, copies: int) -> None:
        """Counts the memory for `copies` of a node's mesh, before they are made."""
        for each in self.surfaces(node):
            arrays = [each.vertices, each.faces, *(getattr(each, name) for name in VERTEX_DATA)]
            size = sum(array.nbytes for array in arrays if array is not None)
            self.accessors.spend(copies * (size + OBJECT_BYTES))

    def _instance_attributes(self, node: int) -> dict[str, int]:
        instancing = self.tree.nodes[node].extensions.instancing
        return {} if instancing is None else instancing.attributes

    def _instance_count(self, node: int) -> int:
        accessors = self._instance_attributes(node).values()
        return max((self.accessors.accessor(index).count for index in accessors), default=1)

    def _meshes_within_limits(self, left_out: set[int]) -> dict[int, int]:
        sizes: dict[int, int] = {}
        shown = {}
        triangles = entities = 0
        for node in self.visible:
            mesh = self.tree.nodes[node].mesh
            if mesh is None or node in left_out:
                continue
            if mesh not in sizes:
                primitives = item(self.document.meshes, mesh, "mesh").primitives
                sizes[mesh] = sum(triangle_count(self.accessors, each) for each in primitives)
            if sizes[mesh] and (copies := self._instance_count(node)):
                shown[node] = mesh
                triangles += copies * sizes[mesh]
                entities += copies
        require_within(triangles, MAX_TRIANGLES, "triangles")
        require_within(entities, MAX_ENTITIES, "mesh instances")
        return shown

    def _read_meshes(self) -> dict[int, list[DecodedPrimitive]]:
        wanted: list[tuple[int, Primitive]] = [
            (mesh, primitive)
            for mesh in dict.fromkeys(self.shown.values())
            for primitive in self.document.meshes[mesh].primitives
            if triangle_count(self.accessors, primitive)
        ]
        unpacked = draco.unpack(self.accessors, [primitive for _, primitive in wanted])
        primitives: dict[int, list[DecodedPrimitive]] = {}
        for (mesh, primitive), arrays in zip(wanted, unpacked, strict=True):
            resolved = self.materials.resolve(primitive)
            with reading(self.describe_mesh(mesh)):
                decoded = decode_primitive(
                    Vertices(self.accessors, primitive, arrays), resolved, self.space
                )
            primitives.setdefault(mesh, []).append(decoded)
        return primitives

    def describe_mesh(self, mesh: int) -> str:
        """How an error message names a mesh."""
        name = self.document.meshes[mesh].name
        return f"mesh {name!r}" if name else f"mesh {mesh}"
