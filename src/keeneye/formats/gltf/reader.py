"""Makes a world or one model of a glTF file's default scene."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keeneye.animation.rig import Rig
from keeneye.core.arrays import Doubles
from keeneye.formats.coordinates import bounded, trs_of, yaw_of
from keeneye.formats.files import warn
from keeneye.formats.gltf.animations import AnimatedGroup, Animations, whole_scene
from keeneye.formats.gltf.default_scene import DefaultScene
from keeneye.formats.gltf.keeneye_extension import add_lighting
from keeneye.formats.gltf.lights import add_lights, choose_lighting
from keeneye.formats.gltf.markers import MARKER, Markers
from keeneye.formats.gltf.node_tree import kind_in
from keeneye.formats.gltf.rigs import build_rig
from keeneye.formats.options import Options
from keeneye.geometry.mesh import Mesh, assemble
from keeneye.geometry.transform import NO_ROTATION, compose, from_yaw
from keeneye.scene.world import Spawn, World

_SPAWN_PREFIXES = ("spawn", "playerstart", "info_player")
_NO_ROTATION_OR_SCALE = (*NO_ROTATION, 1.0, 1.0, 1.0)


def read_level(path: Path, options: Options, data: bytes | None = None) -> tuple[World, Markers]:
    """An entity for each still mesh node and for each set of nodes that move together."""
    scene = DefaultScene(path, options, data, is_level=True)
    lighting = scene.document.extensions.lighting
    convention = None if lighting else choose_lighting(scene, options)
    world = _EntityBuilder(scene).build()
    if lighting:
        add_lighting(scene, lighting, world, options.light_scale)
    elif convention:
        add_lights(scene, world, convention)
    markers = Markers(scene)
    world.spawns.extend(_spawns(scene, markers))
    return world, markers


def read_model(path: Path, options: Options, data: bytes | None = None) -> Mesh | Rig:
    """The whole scene about the file's origin: a rig if any of it can move."""
    scene = DefaultScene(path, options, data)
    animations = Animations(scene)
    if groups := animations.groups():
        return build_rig(scene, animations, whole_scene(scene, groups), np.eye(4))
    placements = {node: scene.placements(node) for node in scene.shown}
    for node, matrices in placements.items():
        scene.spend_on_copies(node, len(matrices))
    return assemble(
        each.transformed(matrix)
        for node, matrices in placements.items()
        for matrix in matrices
        for each in scene.surfaces(node)
    )


def _spawns(scene: DefaultScene, markers: Markers) -> list[Spawn]:
    bones = {joint for skin in scene.document.skins for joint in skin.joints}
    nodes = [node for node in scene.visible if node not in bones and _is_spawn(scene, node)]
    matrices = (scene.tree.placed(node) for node in nodes if not markers.has_line(node))
    return [Spawn(tuple(matrix[:3, 3].tolist()), yaw_of(matrix)) for matrix in matrices]


def _is_spawn(scene: DefaultScene, node: int) -> bool:
    """A group such as "Spawns" or "SpawnRoom" is not itself a place to stand."""
    nodes = scene.tree.nodes
    source = nodes[node]
    if not source.is_empty:
        return False
    if scene.labels.kind(node) == "spawn":
        return all(nodes[child].mesh is not None for child in source.children)
    return not source.children and (source.name or "").casefold().startswith(_SPAWN_PREFIXES)


class _EntityBuilder:
    def __init__(self, scene: DefaultScene) -> None:
        self._scene = scene
        self._animations = Animations(scene)
        self._world = World()
        self._meshes: dict[int, tuple[Mesh, float]] = {}  # each with its largest coordinate
        self._shapes: dict[tuple[int, bytes], tuple[Mesh, tuple[float, ...]]] = {}

    def build(self) -> World:
        group_of = {node: group for group in self._animations.groups() for node in group.meshes}
        for node in self._scene.shown:
            if node not in group_of:
                self._add_static(node)
            elif node == group_of[node].meshes[0]:
                self._add_rig(group_of[node])
        return self._world

    def _add_static(self, node: int) -> None:
        """One entity for each instance. Nodes that share a glTF mesh share one `Mesh`."""
        labels = self._scene.labels
        for matrix in self._scene.placements(node):
            key = self._scene.shown[node], matrix[:3, :3].tobytes()
            if key not in self._shapes:
                self._shapes[key] = self._shape(node, matrix)
            mesh, turn_and_scale = self._shapes[key]
            properties = labels.properties(node)
            self._world.add(
                mesh,
                name=labels.name(node),
                kind=labels.chosen_kinds.get(node) or kind_in(properties),
                position=matrix[:3, 3],
                rotation=turn_and_scale[:4],
                scale=turn_and_scale[4:],
                properties=properties,
            )

    def _shape(self, node: int, matrix: Doubles) -> tuple[Mesh, tuple[float, ...]]:
        """The mesh, rotation and scale that together do what `matrix` does before it moves."""
        index, surfaces = self._scene.shown[node], self._scene.surfaces(node)
        if index not in self._meshes:
            mesh = assemble(surfaces)
            self._meshes[index] = mesh, float(np.abs(mesh.vertices).max(initial=0))
        mesh, extent = self._meshes[index]
        bounded(matrix[:3, :3] * extent, f"the scaled mesh of node {node}")
        if (trs := trs_of(matrix)) is not None:
            return mesh, tuple(trs[3:].tolist())
        self._scene.spend_on_copies(node, 1)
        shear = np.eye(4)
        shear[:3, :3] = matrix[:3, :3]
        return assemble(each.transformed(shear) for each in surfaces), _NO_ROTATION_OR_SCALE

    def _add_rig(self, group: AnimatedGroup) -> None:
        """One entity for all of `group`. It is upright and unscaled, so its yaw can be set."""
        scene, labels = self._scene, self._scene.labels
        top = group.joints[0]
        wrapper = self._wrapper(top, group)
        skinned = [node for node in group.meshes if scene.skin(node)]
        # An armature stands at the feet, where its first joint may be the hips.
        matrix = scene.tree.placed(wrapper if skinned else top)
        position, yaw = matrix[:3, 3], yaw_of(matrix)
        to_rig = np.asarray(np.linalg.inv(compose(position, from_yaw(yaw), (1, 1, 1))), np.float64)
        body = self._if_of_one_kind(skinned or group.meshes)
        properties: dict[str, Any] = {}
        for node in [*skinned, *body, wrapper, top]:
            properties |= labels.properties(node)
        properties.pop(MARKER, None)
        kind_sources = [*body, top, wrapper, *skinned]
        chosen = next(filter(None, map(labels.chosen_kinds.get, kind_sources)), None)
        self._warn_of_kinds_on_parts(group, chosen)
        name_sources = [*(skinned if len(skinned) == 1 else ()), wrapper, top, *group.meshes]
        self._world.add(
            build_rig(scene, self._animations, group, to_rig),
            name=next(filter(None, map(labels.own_name, name_sources)), labels.name(top)),
            kind=chosen or next(filter(None, map(labels.kind, kind_sources)), None),
            position=position,
            yaw=yaw,
            properties=properties,
        )

    def _wrapper(self, top: int, group: AnimatedGroup) -> int:
        """The empty parent of a root with no mesh, such as an armature, or else the root."""
        tree = self._scene.tree
        parent = tree.parents[top]
        if parent < 0 or tree.nodes[top].mesh is not None or tree.nodes[parent].mesh is not None:
            return top
        wraps_only_this = self._count_under(group.meshes)[parent] == self._meshes_under[parent]
        return parent if wraps_only_this else top

    @cached_property
    def _meshes_under(self) -> Counter[int]:
        return self._count_under(list(self._scene.shown))

    def _count_under(self, nodes: list[int]) -> Counter[int]:
        """For each node, how many of `nodes` are in its subtree."""
        counts: Counter[int] = Counter()
        for node in nodes:
            while node >= 0:
                counts[node] += 1
                node = self._scene.tree.parents[node]
        return counts

    def _if_of_one_kind(self, nodes: list[int]) -> list[int]:
        """A medkit on a lift must not make the whole lift a medkit."""
        return nodes if len(set(map(self._scene.labels.kind, nodes))) == 1 else []

    def _warn_of_kinds_on_parts(self, group: AnimatedGroup, kind: str | None) -> None:
        labels = self._scene.labels
        for node in group.meshes:
            if labels.chosen_kinds.get(node, kind) != kind:
                warn(
                    f"{self._scene.accessors.path}: {labels.name(node)!r} does not get the kind "
                    f"{labels.chosen_kinds[node]!r}, because it is a part of a moving entity"
                )
                return
