"""A level's markers: the empties and lines with which its maker marks places, routes and volumes.

An empty is a node that has no mesh, camera or light. What its extras mean is decided in
scenefile/empties.py. docs/formats/gltf-extension.md defines KEENEYE_marker.
"""

import math
import re
from collections import defaultdict
from functools import cached_property
from itertools import pairwise, product
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import FileError
from keeneye.formats.coordinates import bounded, yaw_of
from keeneye.formats.gltf.default_scene import DefaultScene
from keeneye.formats.limits import require_within
from keeneye.formats.polylines import stops_along

MARKER = "KEENEYE_marker"
MAX_LINE_POINTS = 20_000

_LINES, _LINE_LOOP, _LINE_STRIP = 1, 2, 3  # modes of a primitive
_UPRIGHT = math.cos(math.radians(30))  # An axis that is steeper than this points nowhere.


class _Gizmo(msgspec.Struct):
    """How the editor draws an empty, in its node's own axes and units."""

    shape: Literal["axes", "arrow", "cube", "sphere"] = "axes"
    size: Annotated[float, msgspec.Meta(ge=0)] = 1.0
    points: list[Triple] = []
    edges: list[tuple[int, int]] = []
    knots: list[int] = []


class Markers:
    """The markers of a default scene, each known by its node. Nothing is read until it is asked."""

    def __init__(self, scene: DefaultScene) -> None:
        self._scene, self._tree = scene, scene.tree
        self.nodes = scene.visible  # in the file's order, markers or not

    def name(self, node: int) -> str:
        return self._scene.labels.own_name(node) or f"node {node}"

    def lineage(self, node: int) -> list[int]:
        """The node, and then its ancestors."""
        nodes = [node]
        while (parent := self._tree.parents[nodes[-1]]) >= 0:
            nodes.append(parent)
        return nodes

    def properties(self, node: int) -> dict[str, Any]:
        """Its own extras."""
        extras = self._scene.labels.extras(node)
        extras.pop(MARKER, None)
        return extras

    def is_empty(self, node: int) -> bool:
        return self._tree.nodes[node].is_empty

    def is_bare(self, node: int) -> bool:
        """Whether it is no bone, and no face, camera or lamp is at it or under it."""
        return node not in self._furnished

    def lamps_under(self, node: int) -> list[str]:
        """By name, since a Blender file's lamps are under copies of their parents."""
        return self._lamps.get(self.name(node), [])

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """The markers that have each name. A line stands for an empty that shares its name."""
        found = defaultdict(list)
        for node in self.nodes:
            if self.is_empty(node) or self.is_bare(node):
                found[self.name(node)].append(node)
        for name, nodes in found.items():
            if len(nodes) > 1:
                own = [each for each in nodes if each not in self._holders]
                found[name] = [each for each in own if self.has_line(each)] or own or nodes
        return dict(found)

    def position(self, node: int) -> Triple:
        return _triple(self._tree.placed(node)[:3, 3])

    def yaw(self, node: int) -> float:
        """That of its X axis; or of its Z axis, if that is drawn as an arrow or X is upright."""
        matrix = self._tree.placed(node)
        x, z = matrix[:3, 0], matrix[:3, 2]
        if not _is_upright(z) and (_is_upright(x) or self._gizmo(node).shape == "arrow"):
            matrix = z[:, None]
        return round(yaw_of(matrix), 3) + 0.0

    def radius(self, node: int) -> float | None:
        """How far it reaches sideways, if it is drawn as a sphere."""
        if self._gizmo(node).shape != "sphere":
            return None
        return round(float(np.linalg.norm(self._reach(node)[:2], 2)), 4)

    def box(self, node: int) -> tuple[Triple, Triple] | None:
        """The upright box round it, if it is drawn as a cube."""
        if self._gizmo(node).shape != "cube":
            return None
        corners = np.array([*product((-1, 1), repeat=3)]) @ self._reach(node).T
        corners += self.position(node)
        return _triple(corners.min(axis=0)), _triple(corners.max(axis=0))

    def is_askew(self, node: int) -> bool:
        """Whether its axes are not along the world's."""
        sizes = np.abs(self._tree.placed(node)[:3, :3])
        return bool((sizes.sum(axis=0) > 1.02 * sizes.max(axis=0)).any())

    def has_line(self, node: int) -> bool:
        return bool(self._gizmo(node).edges or self._line_primitives(node))

    def children(self, node: int) -> list[int]:
        """The markers directly under it, in order of name, with 10 after 9."""
        shown = (each for each in self._tree.nodes[node].children if each in self._visible)
        return sorted(filter(self.is_bare, shown), key=lambda each: _in_order(self.name(each)))

    def stops(self, node: int) -> list[Triple]:
        """One round of its line."""
        gizmo = self._gizmo(node)
        points, edges = np.reshape(gizmo.points, (-1, 3)), gizmo.edges
        if not edges:
            points, edges = self._mesh_line(node)
        require_within(max(len(points), len(edges)), MAX_LINE_POINTS, "points in a line")
        if not all(0 <= end < len(points) for edge in edges for end in edge):
            raise FileError("its line has an edge to a point that it lacks")
        matrix = self._tree.placed(node)
        points = self._scene.space.points(bounded(points, "its line"))
        points = bounded(points @ matrix[:3, :3].T + matrix[:3, 3], "its line")
        return [_triple(each) for each in stops_along(points, edges, set(gizmo.knots))]

    def _mesh_line(self, node: int) -> tuple[Doubles, list[tuple[int, int]]]:
        """Points at one place are joined, since exporters may give each edge its own."""
        accessors, pairs = self._scene.accessors, []
        for primitive in self._line_primitives(node):
            points = accessors.numbers(primitive.attributes["POSITION"])
            order = np.arange(len(points))
            if primitive.indices is not None:
                order = accessors.elements(primitive.indices).stored.ravel()
            require_within(max(len(points), len(order)), MAX_LINE_POINTS, "points in a line")
            is_sound = order.dtype.kind in "iu" and ((order >= 0) & (order < len(points))).all()
            if points.shape[1] != 3 or not is_sound:
                raise FileError("its line has damaged points or indices")
            places = [*map(tuple, points[order].tolist())]
            places += places[:1] if primitive.mode == _LINE_LOOP else []
            pairs += [*pairwise(places)][:: 2 if primitive.mode == _LINES else 1]
        rows = {at: row for row, at in enumerate(dict.fromkeys(e for pair in pairs for e in pair))}
        return np.reshape([*rows], (-1, 3)), [(rows[one], rows[other]) for one, other in pairs]

    def _line_primitives(self, node: int) -> list[Any]:
        if (mesh := self._tree.nodes[node].mesh) is None:
            return []
        primitives = self._scene.document.meshes[mesh].primitives
        lines = [each for each in primitives if _LINES <= each.mode <= _LINE_STRIP]
        is_all = len(lines) == len(primitives)
        return [each for each in lines if is_all and "POSITION" in each.attributes]

    def _reach(self, node: int) -> Doubles:
        """Its three half axes as drawn, as columns in metres."""
        size = self._gizmo(node).size * self._scene.space.unit
        return bounded(self._tree.placed(node)[:3, :3] * size, "its size")

    def _gizmo(self, node: int) -> _Gizmo:
        try:
            return msgspec.convert(self._scene.labels.extras(node).get(MARKER, {}), _Gizmo)
        except msgspec.ValidationError as error:
            raise FileError(f"the {MARKER} of node {node} is not valid: {error}") from None

    @cached_property
    def _visible(self) -> set[int]:
        return set(self.nodes)

    @cached_property
    def _furnished(self) -> set[int]:
        nodes = {joint for skin in self._scene.document.skins for joint in skin.joints}
        for node in reversed(self._tree.scene):
            if node in nodes or not (self.is_empty(node) or self._line_primitives(node)):
                nodes |= {node, self._tree.parents[node]}
        return nodes

    @cached_property
    def _holders(self) -> set[int]:
        """The nodes with no place of their own that a Blender file's lamps and fog are under."""
        sources = {node: self._tree.nodes[node] for node in self.nodes}
        held = [n for n, s in sources.items() if s.extensions.light or s.extensions.lighting.fog]
        is_converted = self._scene.document.extensions.lighting is not None
        return {each for node in held for each in self.lineage(node)} if is_converted else set()

    @cached_property
    def _lamps(self) -> dict[str, list[str]]:
        lamps = defaultdict(list)
        for node in self.nodes:
            if self._tree.nodes[node].extensions.light:
                for ancestor in self.lineage(node)[1:]:
                    lamps[self.name(ancestor)].append(self.name(node))
        return lamps


def _is_upright(axis: Doubles) -> bool:
    return bool(abs(axis[2]) >= _UPRIGHT * np.linalg.norm(axis))


def _triple(point: Doubles) -> Triple:
    """Rounded, since a file holds 0.1 as 0.10000000149."""
    x, y, z = (round(each, 4) + 0.0 for each in point.tolist())
    return x, y, z


def _in_order(name: str) -> list[tuple[int, str]]:
    """A key by which numbers in names go by value. Texts and numbers take turns in it."""
    parts = re.split(r"([0-9]+)", name.casefold())
    numbers = [each.lstrip("0") for each in parts]
    return [
        (len(numbers[at]), numbers[at]) if at % 2 else (0, parts[at]) for at in range(len(parts))
    ]
