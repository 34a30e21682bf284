"""Follows a scene graph by visiting only the branches that have changed.

Moving, painting, hiding, adding or removing a node makes the bounds of all its ancestors stale,
which advances each one's `get_bam_modified`. So a branch whose number stands still is passed over.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import compress, islice
from operator import ne
from typing import Any, NamedTuple

from panda3d import core

from keeneye.adapters.panda3d.things import Piece, Thing

AUDITED = 8  # nodes reread on each update, in turn, for the changes that Panda3D does not count

_modified = core.PandaNode.get_bam_modified
_ANY = core.PandaNode.get_all_camera_mask().get_word()
_OVERALL = core.PandaNode.get_overall_bit().get_word()
_NOWHERE = core.Mat4(*[float("nan")] * 16)


class Context(NamedTuple):
    """What a node hands down to its children."""

    net: Any  # its matrix to the root
    within: Any  # its matrix to the top node of `thing`
    state: Any
    mask: int  # the cameras that draw it
    present: bool  # neither stashed, nor passed over by a switch
    thing: Thing | None  # what the nodes below are pieces of
    chosen: int | None = None  # the address of the only child that a switch shows, or 0


class Branch:
    """One instance of a node, as it was when last visited."""

    __slots__ = (
        *("alive", "children", "context", "node", "nodes", "owner", "parent", "path"),
        *("stamps", "stashed"),
    )

    def __init__(self, path: Any, parent: "Branch | None") -> None:
        self.path, self.node, self.parent = path, path.node(), parent
        self.alive, self.stashed = True, False
        self.context: Context | None = None
        self.owner: Thing | None = None
        # By the address of each child's node, and in one order, to be compared in bulk.
        self.children: dict[int, Branch] = {}
        self.nodes: dict[int, Any] = {}
        self.stamps: dict[int, Any] = {}

    def below(self) -> Iterator["Branch"]:
        """Itself and all its descendants."""
        stack = [self]
        while stack:
            yield (branch := stack.pop())
            stack.extend(branch.children.values())


class Graph:
    """Sorts the nodes under `root` into things, and notes in `touched` those that may differ."""

    def __init__(self, root: Any, kind_of: Callable[[str], str | None], mask: int) -> None:
        self._kind_of, self._mask = kind_of, mask & _ANY
        self._top = Branch(root, None)
        self._stamp: Any = None
        self._outside: Context | None = None
        self._turns = deque([self._top])
        self._dead = 0  # at least as many as are in `_turns`
        self._switches: dict[Branch, None] = {}
        self.things: dict[int, Thing] = {}  # by the key of their top nodes
        self.touched: dict[Thing, None] = {}
        self.lit: dict[Branch, Any] = {}  # the LightAttrib of each node that has one
        self.visits = 0

    def follow(self) -> None:
        """Catches up with the scene."""
        top, identity = self._top, core.Mat4(core.Mat4.ident_mat())
        top.node.get_bounds()  # Bounds that are stale already would not go stale again.
        outside = Context(identity, identity, top.path.get_net_state(), _ANY | _OVERALL, True, None)
        if outside != self._outside or _modified(top.node) != self._stamp:
            self._outside = outside
            self.revisit(top)
            self._stamp = _modified(top.node)
        for branch in list(self._switches):
            if branch.alive and branch.context and _chosen(branch.node) != branch.context.chosen:
                self.revisit(branch)

    def audit(self) -> None:
        """Revisits the next few nodes."""
        for _ in range(min(AUDITED, len(self._turns))):
            if (branch := self._turns.popleft()).alive:
                self._turns.append(branch)
                self.revisit(branch)

    def find(self, path: Any) -> Branch | None:
        """The branch of a NodePath, if it was under the root when last followed."""
        addresses = []
        while not path.is_empty() and path != self._top.path:
            addresses.append(path.node().this)
            path = path.get_parent()
        branch = None if path.is_empty() else self._top
        while branch is not None and addresses:
            branch = branch.children.get(addresses.pop())
        return branch

    def revisit(self, start: Branch, *, everything: bool = False) -> None:
        """Reads `start` again, and under it what has changed, or `everything`."""
        stack = [start]
        while stack:
            branch = stack.pop()
            before = branch.context
            self._visit(branch)
            changed = self._changed_children(branch)
            if everything or branch.context is not before:
                changed = list(branch.children.values())
            stack.extend(reversed(changed))

    def _visit(self, branch: Branch) -> None:
        self.visits += 1
        node, parent = branch.node, branch.parent
        above = parent.context if parent else self._outside
        assert above is not None
        net, within, state, mask, present, thing, chosen = above
        if parent is not None:
            node.get_bounds()  # Those of a stashed node are not part of its parent's.
            parent.stamps[node.this] = _modified(node)
            transform = node.get_transform()
            if not transform.is_identity():
                mat = _NOWHERE if transform.is_invalid() else transform.get_mat()
                net, within = mat * net, mat * within
            state = state.compose(node.get_state())
            present = present and not branch.stashed and chosen in (None, node.this)
        control = node.draw_control_mask.get_word()
        mask = mask & ~control | node.draw_show_mask.get_word() & control
        shown = present and bool(mask & _OVERALL and mask & self._mask)

        tagged = node.get_tag("kind").strip()
        kind = tagged or self._kind_of(node.name)
        if not tagged and thing is not None and thing.kind == kind:
            kind = None  # "guard*" fits the guard, and his "guard_hat" too.
        owner, is_geom = thing, node.is_geom_node()
        is_character = isinstance(node, core.Character)
        if kind or (thing is None and (is_geom or is_character)):
            owner, within = self._thing_at(branch), core.Mat4.ident_mat()
            owner.name, owner.kind, owner.net = node.name or None, kind, net
            if kind or is_character:
                thing = owner
        if branch.owner is not owner:
            self._release(branch)
            branch.owner = owner
        if owner is not None:
            self.touched[owner] = None
            if shown and is_geom:
                owner.pieces[branch] = Piece(node, within, state)
            else:
                owner.pieces.pop(branch, None)
            if is_character:
                owner.characters[branch] = node

        lights = (node.get_state() if parent else state).get_attrib(core.LightAttrib)
        if lights is not None and present:
            self.lit[branch] = lights
        else:
            self.lit.pop(branch, None)
        chosen = _chosen(node)
        if chosen is not None:
            self._switches[branch] = None
        context = Context(net, within, state, mask, present, thing, chosen)
        if context != branch.context:  # Matrices are equal within 1e-6, so a creep must add up.
            branch.context = context

    def _thing_at(self, branch: Branch) -> Thing:
        """A key outlasts reparenting, so an entity does too."""
        key = branch.path.get_key()
        if key not in self.things:
            self.things[key] = Thing(branch.path)
        self.things[key].top = branch
        return self.things[key]

    def _release(self, branch: Branch) -> None:
        if (owner := branch.owner) is not None:
            self.touched[owner] = None
            owner.pieces.pop(branch, None)
            owner.characters.pop(branch, None)
            if owner.top is branch:
                owner.top = None

    def _changed_children(self, branch: Branch) -> list[Branch]:
        """Those modified or added. Those that have left are forgotten."""
        node, children = branch.node, branch.children
        count, stashed = node.get_num_children(), node.get_num_stashed()
        if not (children or count or stashed):
            return []
        differs = map(ne, map(_modified, branch.nodes.values()), branch.stamps.values())
        changed = []
        for child in list(compress(children.values(), differs)):
            if child.path.get_parent() == branch.path:
                child.stashed = bool(stashed) and node.find_stashed(child.node) >= 0
                changed.append(child)
            else:
                self._drop(child)
                for table in (children, branch.nodes, branch.stamps):
                    del table[child.node.this]
        newcomers = (
            (each, flag) for each, flag in _newest_first(node) if each.this not in children
        )
        for new, is_stashed in list(islice(newcomers, count + stashed - len(children)))[::-1]:
            child = children[new.this] = Branch(core.NodePath(branch.path, new), branch)
            child.stashed = is_stashed
            branch.nodes[new.this], branch.stamps[new.this] = new, None
            self._turns.append(child)
            changed.append(child)
        return changed

    def _drop(self, top: Branch) -> None:
        for branch in list(top.below()):
            self._release(branch)
            self.lit.pop(branch, None)
            self._switches.pop(branch, None)
            branch.alive, branch.owner, branch.context, branch.parent = False, None, None, None
            self._dead += 1
        if 2 * self._dead > len(self._turns):  # Or those waiting their turn would pile up.
            self._turns, self._dead = deque(each for each in self._turns if each.alive), 0


def _newest_first(node: Any) -> Iterator[tuple[Any, bool]]:
    """Its children, and whether each is stashed. A new one is nearly always last in its list."""
    count, stashed = node.get_num_children(), node.get_num_stashed()
    for back in range(1, max(count, stashed) + 1):
        if back <= count:
            yield node.get_child(count - back), False
        if back <= stashed:
            yield node.get_stashed(stashed - back), True


def _chosen(node: Any) -> int | None:
    """Of levels of detail it is the finest, since a watcher may be nearer than the player."""
    if isinstance(node, core.LODNode):
        index = node.get_highest_switch() if node.get_num_switches() else -1
    elif isinstance(node, core.SequenceNode):
        index = node.get_frame()
    elif isinstance(node, core.SwitchNode):
        index = node.get_visible_child()
    else:
        return None
    return int(node.get_child(index).this) if 0 <= index < node.get_num_children() else 0
