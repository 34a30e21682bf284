"""The node hierarchy (glTF 2.0, section 3.5): each node's parent, transform, name and kind."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Raw

from keeneye.core.arrays import Doubles
from keeneye.core.errors import FileError
from keeneye.formats.coordinates import FileCoordinates, bounded, matrices_of
from keeneye.formats.gltf.accessors import Accessors
from keeneye.formats.gltf.container import decode_json
from keeneye.formats.gltf.schema import NO_EXTRAS, Document, Mesh, Node, item
from keeneye.formats.limits import MAX_NESTING, require_within
from keeneye.formats.options import Options

_NO_MESH = Mesh()
_BYTES_PER_JSON_BYTE = 16  # about what Python's objects take


class NodeTree:
    """Every node of a document, by its index there. Transforms are in metres with Z up."""

    def __init__(self, document: Document, space: FileCoordinates) -> None:
        self.nodes = document.nodes
        self.parents = _parents(self.nodes)  # -1 for a root
        roots = [node for node, parent in enumerate(self.parents) if parent < 0]
        self.order = self.under(roots)  # each node comes before its children
        if len(self.order) < len(self.nodes):
            raise FileError(f"its nodes form a cycle: node {self._on_cycle()} is its own ancestor")
        self.depths = [0] * len(self.nodes)
        for node in self.order:
            if self.parents[node] >= 0:
                self.depths[node] = self.depths[self.parents[node]] + 1
        require_within(max(self.depths, default=0) + 1, MAX_NESTING, "levels of nested nodes")
        if document.scenes:
            roots = list(item(document.scenes, document.scene or 0, "scene").nodes)
            for root in roots:
                item(self.nodes, root, "node")
        self.scene = self.under(roots)  # the nodes of the default scene
        stored = [(*node.translation, *node.rotation, *node.scale) for node in self.nodes]
        self.trs_rows = space.trs(np.array(stored).reshape(-1, 10))  # unused under a `matrix`
        self.local = matrices_of(self.trs_rows)
        given = [index for index, node in enumerate(self.nodes) if node.matrix is not None]
        self.local[given] = space.matrices(np.array([self.nodes[node].matrix for node in given]))
        self.world = self._chained()

    def under(self, roots: Iterable[int]) -> list[int]:
        """`roots` and all that descends from them, depth first and once each."""
        found: dict[int, None] = {}
        waiting = list(roots)[::-1]
        while waiting:
            node = waiting.pop()
            if node not in found:
                found[node] = None
                waiting.extend(reversed(self.nodes[node].children))
        return list(found)

    def placed(self, node: int) -> Doubles:
        """The world matrix of a node that is in use, checked for range."""
        return bounded(self.world[node], f"the transform of node {node}")

    def _on_cycle(self) -> int:
        node = min(set(range(len(self.nodes))) - set(self.order))
        for _ in self.nodes:
            node = self.parents[node]
        return node

    def _chained(self) -> Doubles:
        parents, depths = np.array(self.parents), np.array(self.depths)
        world = self.local.copy()
        with np.errstate(over="ignore", invalid="ignore"):  # `placed` refuses what overflowed.
            for depth in range(1, max(self.depths, default=0) + 1):
                level = np.flatnonzero(depths == depth)
                world[level] = world[parents[level]] @ self.local[level]
        return world


def _parents(nodes: tuple[Node, ...]) -> list[int]:
    parents = [-1] * len(nodes)
    for index, node in enumerate(nodes):
        for child in node.children:
            item(nodes, child, "node")
            if parents[child] not in (-1, index):
                raise FileError(
                    f"its nodes form a cycle or share a child: node {child} "
                    f"is under both node {parents[child]} and node {index}"
                )
            parents[child] = index
    return parents


class NodeLabels:
    """Names, kinds and hiding. A subtree inherits the last two, and the nearest kind wins."""

    def __init__(self, accessors: Accessors, tree: NodeTree, options: Options) -> None:
        self._accessors = accessors
        self._tree = tree
        self.hidden: set[int] = set()
        self.in_characters: set[int] = set()  # each empty that has a mind, and all under it
        self.chosen_kinds: dict[int, str] = {}  # by the user's patterns
        self._stored_kinds: dict[int, str] = {}  # by the nodes' extras
        for node in tree.order:
            source, parent, name = tree.nodes[node], tree.parents[node], self.own_name(node)
            visible = source.extensions.visibility.visible
            if parent in self.hidden or not visible or options.hides(name):
                self.hidden.add(node)
            if kind := options.kind_of(name) or self.chosen_kinds.get(parent):
                self.chosen_kinds[node] = kind
            extras = self.extras(node)
            if parent in self.in_characters or ("mind" in extras and source.is_empty):
                self.in_characters.add(node)
            if kind := kind_in(extras) or self._stored_kinds.get(parent):
                self._stored_kinds[node] = kind
        options.warn_of_unmatched_patterns(accessors.path, map(self.own_name, tree.scene))

    def own_name(self, node: int) -> str | None:
        """The node's name, or else its mesh's."""
        return self._tree.nodes[node].name or self._mesh(node).name or None

    def name(self, node: int) -> str | None:
        """Its own name, or else its parent's: optimisers move a mesh into a nameless child."""
        parent = self._tree.parents[node]
        return self.own_name(node) or (self.own_name(parent) if parent >= 0 else None)

    def properties(self, node: int) -> dict[str, Any]:
        """A fresh copy of its mesh's extras, then its ancestors' kind, then its own extras."""
        properties = self._extras(self._mesh(node).extras)
        if node in self._stored_kinds:
            properties["kind"] = self._stored_kinds[node]
        return properties | self.extras(node)

    def extras(self, node: int) -> dict[str, Any]:
        """A fresh copy of its own extras."""
        return self._extras(self._tree.nodes[node].extras)

    def kind(self, node: int) -> str | None:
        """The kind from the user's patterns, or else from the file."""
        return self.chosen_kinds.get(node) or kind_in(self.properties(node))

    def _mesh(self, node: int) -> Mesh:
        index = self._tree.nodes[node].mesh
        return _NO_MESH if index is None else item(self._accessors.document.meshes, index, "mesh")

    def _extras(self, extras: Raw) -> dict[str, Any]:
        if extras is NO_EXTRAS:
            return {}
        self._accessors.spend(_BYTES_PER_JSON_BYTE * len(extras))
        value = decode_json(extras, object)
        return value if isinstance(value, dict) else {}


def kind_in(properties: dict[str, Any]) -> str | None:
    """The `kind` among `properties`, if it is a string."""
    kind = properties.get("kind")
    return kind if isinstance(kind, str) and kind.strip() else None
