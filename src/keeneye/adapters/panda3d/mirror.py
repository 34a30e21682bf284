"""`Panda3DMirror`: a world that follows a scene graph."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError, MissingExtraError
from keeneye.core.settings import Setting, Strict
from keeneye.formats.options import Options
from keeneye.percepts.eye import Eye
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.scenefile.load_options import checked_options

if TYPE_CHECKING:
    from keeneye.adapters.panda3d.graph import Branch

_EYE_OPTIONS = ("fov", "size", "far", "projection", "owner", "max_speed")


class Panda3DMirror(Strict):
    """Keeps a `World` in step with a Panda3D or Ursina scene graph, which it only reads.

    It needs the extra `panda3d`. A node with a kind is one entity with all that is under it, and
    so is an Actor. Any other GeomNode is an entity of level geometry.

    Args:
        root: The scene's NodePath, such as `render` or Ursina's `scene`.
        scale: Metres in one of the scene's units, > 0.
        kinds: Name patterns and their kinds, as for `load`. A node's tag "kind" overrides them.
        mask: A camera mask, as a BitMask32 or an int. A node hidden from all its bits is not seen.
        lights: Whether to mirror lights and fog. If not, the world's own light falls on everything.
        cull_backfaces: Whether faces that Panda3D culls are invisible from behind.
        top_speed: Metres a second, > 0. A faster move is a teleport. Only this can be set later.
    """

    top_speed = Setting(checks.positive, doc="Metres a second; any faster move is a teleport.")

    def __init__(
        self,
        root: Any,
        *,
        scale: float = 1.0,
        kinds: Mapping[str, str] | None = None,
        mask: Any = None,
        lights: bool = True,
        cull_backfaces: bool = False,
        top_speed: float = 50.0,
    ) -> None:
        if find_spec("panda3d") is None:
            raise MissingExtraError(
                'mirroring a scene needs Panda3D; run `pip install ".[panda3d]"` '
                "in your clone of keeneye"
            )
        from keeneye.adapters.panda3d.sync import SceneSync

        self._root = _checked_path("root", root)
        self.top_speed = top_speed
        self._world = World()
        word = mask.get_word() if hasattr(mask, "get_word") else mask
        self._sync = SceneSync(
            self._world,
            self._root,
            scale=checks.positive("scale", scale),
            kind_of=Options(**checked_options(kinds=kinds)).kind_of,
            mask=checks.whole("mask", 2**32 - 1 if word is None else word, 1, 2**32 - 1),
            lights=checks.flag("lights", lights),
            cull_backfaces=checks.flag("cull_backfaces", cull_backfaces),
        )
        self.update(0.0)

    @property
    def world(self) -> World:
        """The scene at the last update, in metres with Z up. You may add entities and lights."""
        return self._world

    def update(self, seconds: float) -> None:
        """Applies what has changed in the `seconds`, >= 0, since the last update.

        Velocities are the motion over that time. With 0, every move is a teleport.
        """
        from keeneye.adapters.panda3d.sync import Tick

        seconds = checks.number("seconds", seconds, 0)
        with self._world.lock:
            self._sync.update(Tick(seconds, self.top_speed))
            self._world.update(seconds, clock="mirror")

    def teleport(self, node: Any) -> None:
        """Makes the next update's move of `node`, and of all under it, give no velocity."""
        for branch in self._branch(node).below():
            if branch.owner is not None:
                self._sync.proxy(branch.owner).teleported = True
                self._sync.graph.dirty[branch.owner] = None

    def refresh(self, node: Any) -> None:
        """Makes the next update reread all under `node`, for edits that Panda3D does not mark."""
        self._sync.graph.revisit(self._branch(node), everything=True)

    def entity(self, node: Any) -> Entity:
        """Returns the entity that `node` is part of, or else the only one under it."""
        branch = self._branch(node)
        groups = {branch.owner} if branch.owner else {each.owner for each in branch.below()}
        found = [group for group in groups if group is not None]
        if len(found) != 1:
            raise InputError(
                f"{node} holds {len(found)} entities; to make it one, "
                'give it a kind, as with node.set_tag("kind", "crate")'
            )
        return self._sync.proxy(found[0]).entity

    def node(self, entity: Entity | int) -> Any:
        """Returns the NodePath of an entity, or of an entity's id."""
        if not isinstance(entity, Entity):
            entity = self._world.entity(checks.whole("an entity's id", entity, 0, 2**31 - 1))
        if entity not in self._world:
            raise InputError(f"{entity!r} is not in the mirror's world")
        proxy = self._sync.by_id.get(entity.id)
        if proxy is None:
            raise InputError(f"{entity!r} was added to the world by hand, and has no node")
        return _checked_path("the entity's node", proxy.group.path)

    def eye(self, node: Any, **options: Any) -> Eye:
        """Returns an `Eye` at `node`, looking along its forward axis.

        Args:
            node: A NodePath. A camera also gives its lens's angle, aspect ratio and far plane.
            **options: `fov`, `size`, `far`, `projection`, `max_speed` and `owner`, as for `Eye`.
                The default owner is the entity that carries the node, unless it is level geometry.
        """
        from keeneye.adapters.panda3d.coordinates import eye_arguments

        if unknown := [name for name in options if name not in _EYE_OPTIONS]:
            raise InputError(f"eye takes {', '.join(_EYE_OPTIONS)}; not {unknown[0]!r}")
        path = _checked_path("node", node)
        if not path.is_same_graph(self._root):
            raise InputError(f"{path} is not in the same scene as {self._root}")
        if "owner" not in options:
            options["owner"] = self._owner_of(path)
        return Eye(**eye_arguments(path, self._root, self._sync.space) | options)

    def to_world(self, point: ArrayLike) -> Triple:
        """Converts a point from the root's coordinates to the world's, as for a `Sound`."""
        return checks.triple("point", self._sync.space.point(checks.triple("point", point)))

    def to_scene(self, point: ArrayLike) -> Triple:
        """Converts a point, such as a meter's, from the world's coordinates to the root's."""
        space = self._sync.space
        return checks.triple("point", space.axes.T @ checks.triple("point", point) / space.scale)

    def _owner_of(self, path: Any) -> Entity | None:
        """The nearest entity that `path` is or hangs from, unless that is level geometry."""
        graph = self._sync.graph
        while not path.is_empty() and graph.find(path) is None:
            path = path.get_parent()
        branch = graph.find(path)
        group = branch and branch.context and branch.context.group
        return self._sync.proxy(group).entity if group else None

    def _branch(self, node: Any) -> "Branch":
        """Looks at the graph first, so that a node can be asked about as soon as it is attached."""
        path, graph = _checked_path("node", node), self._sync.graph
        graph.follow()
        if (branch := graph.find(path)) is None:
            raise InputError(f"{path} is not under {self._root}")
        graph.revisit(branch)  # A new tag does not mark the node as modified.
        return branch


def _checked_path(name: str, value: Any) -> Any:
    """A plain copy, which neither `remove_node` empties nor a subclass reinterprets."""
    from panda3d.core import NodePath

    if not isinstance(value, NodePath):
        raise InputError(f"{name} must be a NodePath, not {type(value).__name__}")
    if value.is_empty():
        raise InputError(f"{name} is an empty NodePath; it was removed, or never found")
    return NodePath(value)
