"""Applies the scene graph's changes to a world's entities, and derives their velocities."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from keeneye.adapters.panda3d.coordinates import PandaCoordinates, turn_between
from keeneye.adapters.panda3d.graph import NodeGroup, SceneGraph
from keeneye.adapters.panda3d.lighting import PandaLights
from keeneye.adapters.panda3d.materials import PandaFinish, PandaMaterials, warn
from keeneye.adapters.panda3d.models import (
    EMPTY_MESH,
    MeshBuilder,
    MeshSource,
    SurfaceKey,
    is_dynamic,
)
from keeneye.adapters.panda3d.skins import PandaSkin, joints_suffice
from keeneye.animation.rig import Rig
from keeneye.core import checks
from keeneye.core.arrays import Doubles, Floats
from keeneye.core.errors import InputError
from keeneye.geometry import transform
from keeneye.scene.entity import Entity
from keeneye.scene.world import World

_STILL = (0.0, 0.0, 0.0)


class Tick(NamedTuple):
    """One update."""

    seconds: float  # since the update before
    top_speed: float  # metres a second, beyond which a move is a teleport


class EntityProxy:
    """A node group's entity, and the state that it was last updated from."""

    def __init__(self, group: NodeGroup, entity: Entity, world: World) -> None:
        self.group, self.entity, self._world = group, entity, world
        self.teleported = False  # whether its next move is a teleport
        self.dynamic = False  # whether its vertices may change with no sign in the graph
        self.finishes: tuple[PandaFinish, ...] = ()  # of its surfaces
        self._net: Any = None
        self._shear: Doubles | None = None
        self._labels: tuple[Any, ...] = ()
        self._structure: tuple[SurfaceKey, ...] = ()
        self._matrices = b""
        # Its model is the skin's rig if it has one. Otherwise it is the mesh, or a rig of that.
        self._skin: PandaSkin | None = None
        self._mesh = EMPTY_MESH
        self._joints: Doubles | None = None  # as they were last given
        self._vertices: Doubles | Floats = EMPTY_MESH.vertices  # likewise
        self._normals: Doubles | None = None
        self.translates = False
        self.deforms = False  # whether its vertices moved in the last update

    def follow(self, space: PandaCoordinates, models: MeshBuilder, tick: Tick) -> None:
        """Updates the entity from its group. Raises InputError if that cannot be mirrored."""
        group, entity = self.group, self.entity
        # An entity that was hidden reappears without a velocity.
        smooth = tick.seconds > 0 and not self.teleported and bool(self._structure)
        if self._net is None or group.net.compare_to(self._net, 1e-30) or group.net.is_nan():
            smooth = self._place(space.matrix(group.net), tick, smooth)
            self._net = group.net
        elif tick.seconds > 0:
            self._stop()
        source = models.source(group, self._shear)
        self._shape(source, models, tick, smooth)
        self.finishes = source.finishes
        if (labels := (group.name, group.kind, source.color)) != self._labels:
            entity.name, entity.kind, entity.color = self._labels = labels
        self.teleported = False

    def clear(self) -> None:
        """Gives the entity an empty mesh."""
        self._stop()
        self._net, self._structure, self._skin, self.finishes = None, (), None, ()
        self.entity.model = self._mesh = EMPTY_MESH
        self._vertices, self.deforms = EMPTY_MESH.vertices, False

    def _place(self, matrix: Doubles, tick: Tick, smooth: bool) -> bool:
        """Sets the transform and velocities. Returns False if the move was a teleport."""
        entity = self.entity
        checks.table("its transform", matrix, 4)
        if (parts := transform.decompose(matrix)) is None:  # The mesh takes the shear.
            self._shear = matrix.copy()
            self._shear[:3, 3] = 0
            position, rotation, scale = matrix[:3, 3], np.array(transform.NO_ROTATION), np.ones(3)
            turned = False
        else:
            position, rotation, scale = parts
            # A flip shows as half a turn in the rotation.
            turned = self._shear is None and scale[0] * entity.scale[0] > 0
            self._shear = None
        step = position - entity.position
        smooth = smooth and math.hypot(*step) <= tick.top_speed * tick.seconds
        if smooth:
            entity.velocity = step / tick.seconds
            spin = turn_between(entity.rotation, rotation.tolist()) * (turned / tick.seconds)
            entity.angular_velocity = np.clip(spin, -checks.LARGEST, checks.LARGEST)
            self.translates = True
        else:
            self._stop()
        entity.rotation, entity.scale = rotation, scale
        entity.teleport(position)  # so that the world does not derive another velocity
        return smooth

    def _stop(self) -> None:
        if self.translates:
            self.entity.velocity = self.entity.angular_velocity = _STILL
            self.translates = False

    def _shape(self, source: MeshSource, models: MeshBuilder, tick: Tick, smooth: bool) -> None:
        moved = source.animated or source.matrices.tobytes() != self._matrices
        self._matrices = source.matrices.tobytes()
        outgrown = self._skin and not joints_suffice(self._skin.sliders, source.matrices)
        if outgrown or source.structure != self._structure:
            self._rebuild(source, models, tick, smooth)
        elif self._skin is None and moved and source.geoms:
            self._deform(*models.points(self._mesh, source), source, tick, smooth)
        elif self.deforms:
            self._deform(self._vertices, self._normals, source, tick, smooth)
        if self._skin is not None:
            joints, before = self._skin.joints(source.matrices), self._joints
            if before is None or not np.array_equal(joints, before):
                slow = before is not None and self._is_slow(joints[..., 3], before[..., 3], tick)
                jumps = not (smooth and slow)
                self._world.pose([self.entity.id], joints[None], space="model", teleport=jumps)
                self._joints = joints

    def _rebuild(self, source: MeshSource, models: MeshBuilder, tick: Tick, smooth: bool) -> None:
        """Gives the entity a new model. If it has the same faces, its vertices have moved."""
        rewritten = any(map(_is_rewritten, self._structure, source.structure))
        self.dynamic |= rewritten or any(map(is_dynamic, source.geoms))
        self.dynamic |= source.animated and not self.group.characters
        before, self._skin = self._mesh, models.skin(source)
        self._mesh = mesh = EMPTY_MESH if self._skin else models.mesh(source)
        self._structure, self._joints, self._normals = source.structure, None, None
        self.entity.model, self.deforms = self._skin.rig if self._skin else mesh, False
        alike = np.array_equal(mesh.faces, before.faces) and len(mesh.vertices) == len(
            self._vertices
        )
        if smooth and alike and not np.array_equal(mesh.vertices, self._vertices.astype("f4")):
            self._deform(mesh.vertices, None, source, tick, smooth)
        self._vertices = mesh.vertices

    def _deform(
        self,
        vertices: Doubles | Floats,
        normals: Doubles | None,
        source: MeshSource,
        tick: Tick,
        smooth: bool,
    ) -> None:
        """An animation may hold each frame for some updates, which the world allows for. Anything
        else starts and stops at once."""
        entity, before = self.entity, self._vertices
        moves = not np.array_equal(vertices.astype(np.float32), before.astype(np.float32))
        if not (moves or self.deforms):
            return
        starts = not (source.animated or self.deforms)
        if not isinstance(entity.model, Rig):
            entity.model, starts = Rig.skinned(self._mesh), True
        if starts:
            entity.deform(before, normals, teleport=True)
        smooth = smooth and moves and self._is_slow(vertices, before, tick)
        entity.deform(vertices, normals, teleport=not smooth)
        self._vertices, self._normals = vertices, normals
        self.deforms = moves and not source.animated

    def _is_slow(self, points: Doubles | Floats, before: Doubles | Floats, tick: Tick) -> bool:
        """Whether no point, in the entity's own space, has moved so fast that it teleported."""
        steps = np.linalg.norm((points - before) * self.entity.scale, axis=1)
        return bool(steps.max(initial=0) <= tick.top_speed * tick.seconds)


def _is_rewritten(before: SurfaceKey, after: SurfaceKey) -> bool:
    """Whether the same vertex data now has other contents."""
    return before.stamp[0] == after.stamp[0] and before.stamp != after.stamp


class SceneSync:
    """The working parts of a `Panda3DMirror`."""

    def __init__(
        self,
        world: World,
        root: Any,
        *,
        scale: float,
        kind_of: Callable[[str], str | None],
        mask: int,
        lights: bool,
        cull_backfaces: bool,
    ) -> None:
        self.space = PandaCoordinates(scale)
        self.graph = SceneGraph(root, kind_of, mask)
        self._world = world
        self._materials = PandaMaterials(cull_backfaces=cull_backfaces, always_lit=not lights)
        self.models = MeshBuilder(self.space, self._materials)
        self._lighting = PandaLights(world, root, self.space) if lights else None
        self.proxies: dict[NodeGroup, EntityProxy] = {}
        self.by_id: dict[int, EntityProxy] = {}
        self._actors: dict[NodeGroup, None] = {}
        self._polled: dict[NodeGroup, None] = {}  # to update even if they are not dirty
        self._failed: set[NodeGroup] = set()

    def update(self, tick: Tick) -> None:
        """Applies every change since the last update."""
        graph = self.graph
        self._materials.clear_cache()
        # Exposed joints move nodes, so Actors are posed first. New ones need a second pass.
        graph.dirty.update({group: None for group in self._actors if group.animate()})
        graph.follow()
        graph.rescan()
        if fresh := [t for t in graph.dirty if t.characters and t not in self._actors]:
            for group in fresh:
                group.animate()
            graph.follow()
        groups, graph.dirty, self._polled = graph.dirty | self._polled, {}, {}
        for group in groups:
            self._follow(group, tick)
        if self._lighting is not None:
            self._lighting.follow()

    def proxy(self, group: NodeGroup) -> EntityProxy:
        """The group's proxy. A new one has an empty mesh until the next update."""
        if group not in self.proxies:
            entity = self._world.add(EMPTY_MESH, name=group.name, kind=group.kind)
            self.proxies[group] = self.by_id[entity.id] = EntityProxy(group, entity, self._world)
        return self.proxies[group]

    def _follow(self, group: NodeGroup, tick: Tick) -> None:
        if group.characters and group.instances:
            self._actors[group] = None
        else:
            self._actors.pop(group, None)
        if group.top is None:
            self._forget(group)
            return
        proxy = self.proxy(group)
        if proxy.entity not in self._world:
            return  # The game has taken it out of the world by hand.
        try:
            proxy.follow(self.space, self.models, tick)
            self._failed.discard(group)
        except InputError as error:
            proxy.clear()
            if group not in self._failed:
                self._failed.add(group)
                warn(f"{group.path} is left out: {error}")
        if self._lighting is not None:
            self._lighting.assign(proxy.entity, proxy.finishes)
        if proxy.translates or proxy.deforms or proxy.dynamic:  # It may stop with no sign.
            self._polled[group] = None

    def _forget(self, group: NodeGroup) -> None:
        self.graph.groups.pop(group.key, None)
        self._failed.discard(group)
        if (proxy := self.proxies.pop(group, None)) is not None:
            del self.by_id[proxy.entity.id]
            if self._lighting is not None:
                self._lighting.assign(proxy.entity, ())
            if proxy.entity in self._world:
                self._world.remove(proxy.entity)
