"""All the bodies of one world, as one array that a kernel steps."""

import heapq
import struct
from typing import Any, NamedTuple

import numpy as np

from keeneye.animation.keyframes import AT_REST
from keeneye.body.contacts import unsettle
from keeneye.body.gaits import Gait, gait_of, write_playbacks
from keeneye.body.readout import aim_eyes, drain_footsteps, read_motion
from keeneye.body.state import BODY, LARGEST_RADIUS, LIMIT, NEEDED, BodyScratch
from keeneye.body.step import step_bodies
from keeneye.core.arrays import Doubles, Ints, Records, Triple, without_gaps
from keeneye.core.errors import InputError
from keeneye.percepts.eye import EYE
from keeneye.percepts.intent import Intent, Sweep, points_of
from keeneye.scene.colliders import Solids
from keeneye.scene.entity import Entity
from keeneye.scene.entity_table import EntityTable
from keeneye.spatial.overlap_query import NearbyTriangles

_ORDERS, _ORDERS_AT = struct.Struct("=4d3q"), BODY.fields["wanted_speed"][1]  # type: ignore[index]
_PATH, _PATH_AT = struct.Struct("=4q"), BODY.fields["path_start"][1]  # type: ignore[index]
_SWEEP, _SWEEP_AT = struct.Struct("=4d"), BODY.fields["sweep_reach"][1]  # type: ignore[index]
_POINT = struct.Struct("=3d16x")  # a row of a path
_NOWHERE = (0.0, 0.0, 0.0)


class Footsteps(NamedTuple):
    """The latest footstep of each body that has made one, in the order of their slots."""

    makers: Ints  # ids
    positions: Doubles  # (n, 3)
    loudness: Doubles  # metres that each carries


class BodyTable:
    """A body keeps its slot until its entity is removed. Made by `body_table_of`.

    Hold the table's lock to use it.
    """

    def __init__(self, table: EntityTable) -> None:
        self.bodies = np.zeros(0, BODY)
        self.slots: dict[int, int] = {}  # by the id of the entity
        self._table = table
        self._paths = np.zeros((64, LIMIT + 1))  # each body has a run of these rows
        self._paths_used = 0
        self._free: list[int] = []  # a heap of slots
        self._packings = table.packings  # when the bodies' rows were looked up
        self._behind = False  # whether any body has been stepped since its playback was written
        self._room = 256  # how many nearby triangles the scratch holds
        self._solids: Solids | None = None
        self._scratch: BodyScratch | None = None
        self._edits = -1  # the table's count when `_solids` was last right
        self._stepped = -1  # and after the latest step
        self._spare = np.zeros(1, BODY)
        self._solid_edits = -1  # and its count of those, when the bodies' `solid` was set
        self._view_bytes()

    def add(self, entity: Entity, gait: Gait) -> int:
        """A blank slot for the body of `entity`."""
        row = entity._row()
        if entity.id in self.slots:
            raise InputError(f"{entity!r} already has a body")
        if not self._free:
            more = max(len(self.bodies), 1)
            self._free = list(range(len(self.bodies), len(self.bodies) + more))
            self.bodies = np.concatenate([self.bodies, np.zeros(more, BODY)])
            self._scratch = None
            self._view_bytes()
        slot = self.slots[entity.id] = heapq.heappop(self._free)
        self.bodies["id"][slot], self.bodies["row"][slot] = entity.id, row
        self._set_gait(slot, gait)
        self._set_walker(row, True)
        return slot

    def set_path(self, slot: int, path: tuple[Triple, ...]) -> None:
        """Starts a body on `path`."""
        at, count = slot * BODY.itemsize + _PATH_AT, len(path) + 1
        start, room, _, _ = _PATH.unpack_from(self._bytes, at)
        if count > room:
            room = count + count // 2 + 4
            start = self._reserve(room)
        _PATH.pack_into(self._bytes, at, start, room, count, True)
        rows = b"".join([_POINT.pack(*point) for point in path])
        self._path_bytes[(start + 1) * _POINT.size : (start + count) * _POINT.size] = rows

    def set_orders(self, slot: int, intent: Intent) -> None:
        """Gives a body all of `intent` but its path, and clears its bumps."""
        look_at, at = intent.look_at, slot * BODY.itemsize + _ORDERS_AT
        x, y, z = look_at or _NOWHERE
        looks = look_at is not None
        _ORDERS.pack_into(self._bytes, at, intent.speed, x, y, z, looks, intent.crouch, 0)

    def set_sweep(self, slot: int, sweep: Sweep | None) -> None:
        reach, pitch, rate, _, phase = sweep or (0.0,) * 5
        _SWEEP.pack_into(self._bytes, slot * BODY.itemsize + _SWEEP_AT, reach, pitch, rate, phase)

    def eyes(self, slots: Ints, lenses: Records) -> Records:
        """For each body, a copy of its row of `lenses` that is in its head. Both are `EYE`s."""
        eyes = np.frombuffer(bytearray(lenses.tobytes()), lenses.dtype)
        aim_eyes(self.bodies, self._states(), slots, eyes)
        return eyes

    def ears(self, slots: Ints) -> tuple[Doubles, Ints]:
        """The place of each body's eye, and its id."""
        eyes = np.empty(len(slots), EYE)
        aim_eyes(self.bodies, self._states(), slots, eyes)
        return eyes["position"].copy(), eyes["owner"].copy()

    def motions(self, slots: Ints) -> Doubles:
        """A row for each body: its position, yaw in degrees, velocity, and number of bumps."""
        rows = np.empty((len(slots), 8))
        read_motion(self.bodies, self._states(), slots, rows)
        return rows

    def bumps(self, slot: int) -> tuple[Triple, ...]:
        """The points where a body has been stopped since it was last given orders."""
        return points_of(self.bodies["bumps"][slot, : self.bodies["bump_count"][slot]])

    def take_footsteps(self) -> Footsteps:
        """The footsteps since the last call."""
        makers, rows = np.empty(len(self.bodies), np.int32), np.empty((len(self.bodies), 4))
        count = drain_footsteps(self.bodies, makers, rows)
        return Footsteps(makers[:count], rows[:count, :3].copy(), rows[:count, 3].copy())

    def obstacles(self) -> NearbyTriangles:
        """All that is solid, but for the bodies. It is valid until the world changes."""
        table = self._table
        if self._solids is None or self._edits != table.edits:
            self._refresh()
        assert self._solids is not None
        return self._solids.obstacles

    def step(self, slots: Ints, seconds: float) -> None:
        """Moves these bodies, one after another."""
        if not len(slots):
            return
        table, obstacles, states = self._table, self.obstacles(), self._states()
        while len(slots):
            edited = self._stepped != table.edits
            if self._scratch is None or self._scratch.obstacles is not obstacles:
                self._scratch, edited = self._new_scratch(obstacles), True
            work = self._scratch, states, self._paths
            slots = slots[step_bodies(*work, slots, seconds, self._spare, edited) :]
            if len(slots):
                self._room, self._scratch = 2 * int(self._scratch.counts[NEEDED]), None
        self._behind = True
        self._stepped = self._edits = table.edits = table.edits + 1

    def catch_up(self) -> None:
        """Gives each rig that has moved the playback of its gait."""
        if self._behind:
            self._states()
            poses, self._behind = self._table.poses, False
            write_playbacks(self.bodies, poses.rows, poses.numbers)
            poses.is_stale = True

    def remodel(self, entity_id: int) -> None:
        """Finds the gaits of an entity's new model by their names, if it has a body."""
        if entity_id in self.slots:
            self._states()
            model = self._table.identities[self._table.rows[entity_id]].model
            self._set_gait(self.slots[entity_id], gait_of(model, None))
            self.bodies["stepped"][self.slots[entity_id]] = False

    def release(self, entity_id: int) -> None:
        """Frees the slot of an entity that is being removed, if it has one."""
        if (slot := self.slots.pop(entity_id, None)) is not None:
            self.bodies[slot] = 0
            self._set_walker(self._table.rows[entity_id], False)
            heapq.heappush(self._free, slot)

    def __getstate__(self) -> dict[str, Any]:
        """A copy gathers its own obstacles: those here are tied to addresses in this process."""
        return vars(self) | dict.fromkeys(("_solids", "_scratch", "_bytes", "_path_bytes"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        arrays = {name: state[name].copy() for name in ("bodies", "_paths", "_spare")}
        vars(self).update(state, **arrays)  # They may arrive read-only.
        self._view_bytes()

    def _view_bytes(self) -> None:
        """`struct` writes a few fields to these ten times as fast as NumPy does to a record."""
        self._bytes = self.bodies.view(np.uint8).data
        self._path_bytes = self._paths.reshape(-1).view(np.uint8).data

    def _reserve(self, room: int) -> int:
        """The first of so many new rows of paths. When all are used, the gaps are closed."""
        if self._paths_used + room > len(self._paths):
            runs = self.bodies["path_start"], self.bodies["path_room"]
            self._paths, self._paths_used = without_gaps(self._paths, *runs, room)
            self._view_bytes()
        self._paths_used += room
        return self._paths_used - room

    def _states(self) -> Records:
        """The entities' array, in which each body then has the right `row`."""
        table = self._table
        if self._packings != table.packings:
            self.bodies["row"][list(self.slots.values())] = [table.rows[i] for i in self.slots]
            self._packings = table.packings
        return table.states

    def _set_gait(self, slot: int, gait: Gait) -> None:
        body = self.bodies[slot]
        size = max(abs(self._table.states["scale"][body["row"], 0]), 1e-9)
        body["clips"], body["has_clips"] = gait.clips, max(gait.clips) != AT_REST
        body["durations"], body["travels"] = gait.durations, np.multiply(gait.travels, size)
        body["head"] = gait.head

    def _set_walker(self, row: int, walks: bool) -> None:
        table = self._table
        table.walkers[row], table.solid_edits = walks, table.solid_edits + 1
        table.note_row(row)

    def _refresh(self) -> None:
        table = self._table
        if self._solids is None or self._solid_edits != table.solid_edits:
            ids = self.bodies["id"]
            self.bodies["solid"] = (ids != 0) & ~np.isin(ids, list(table.passable))
            self._solid_edits = table.solid_edits
        if self._solids is None:
            self._solids, self.bodies["settled"] = Solids(table), 0
        elif len(boxes := self._solids.update()):
            unsettle(self.bodies, boxes)
        self._edits = table.edits

    def _new_scratch(self, obstacles: NearbyTriangles) -> BodyScratch:
        return BodyScratch(
            obstacles,
            self.bodies,
            np.empty((self._room, 3, 3)),
            np.empty(len(self.bodies), np.int32),
            np.empty((8, 5)),
            np.zeros(NEEDED + 1, np.int32),
            np.empty(2 << len(self.bodies).bit_length(), np.int32),
            np.empty(LARGEST_RADIUS + 1),
        )


def body_table_of(table: EntityTable) -> BodyTable:
    """The bodies of the world that has this table of entities."""
    if not isinstance(table.animator, BodyTable):
        table.animator = BodyTable(table)
    return table.animator
