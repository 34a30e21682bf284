"""How a memory holds its objects: each as plain data, and all as instances that can be drawn."""

import copy
import math
import struct
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.core.settings import unchecked
from keeneye.mind.memory.observation import Observation
from keeneye.percepts.attachments import PerceptAttachments
from keeneye.percepts.percept import Percept
from keeneye.percepts.seal import Columns, Remembered
from keeneye.render.queries.occlusion_query import Backdrop, unoccluded_rows
from keeneye.spatial.blas import Blas
from keeneye.spatial.tlas import INSTANCE

_DEVIATIONS = 4  # of noise, beyond which a difference is taken to be real
_POSE = struct.Struct("16d")  # how an instance starts: position, rotation, scale, velocity, spin
_MOTION = struct.Struct("80x6d")  # the last two of those
_SIZE = INSTANCE.itemsize
_LINK = struct.Struct("=iiq")  # an instance's id, has_kind and geometry
_LINK_AT = INSTANCE.fields["id"][1]  # type: ignore[index]


@dataclass(slots=True)
class StoredObject:
    """One object as last seen."""

    id: int
    kind: str | None
    seen: dict[str, Any]  # its observable properties
    learnt: dict[str, Any]
    instance: bytes  # an `INSTANCE` without id or address: bytes are the fastest to compare
    shape: Blas
    time: float
    uncertainty: float  # metres by which noise may have misplaced it
    row: int

    @property
    def pose(self) -> tuple[float, ...]:
        return _POSE.unpack_from(self.instance)

    def is_moving(self, speed: float) -> bool:
        """Whether it moved faster than `speed` metres a second, or spun as fast 1 m out."""
        x, y, z, *spin = _MOTION.unpack_from(self.instance)
        return math.hypot(x, y, z) > speed or math.radians(math.hypot(*spin)) > speed

    def observation(self) -> Observation:
        x, y, z, i, j, k, w, *rest = self.pose
        properties = self.learnt | self.seen
        return unchecked(
            Observation,
            id=self.id,
            kind=self.kind or "",
            position=(x, y, z),
            rotation=(i, j, k, w),
            scale=(rest[0], rest[1], rest[2]),
            velocity=(rest[3], rest[4], rest[5]),
            angular_velocity=(rest[6], rest[7], rest[8]),
            time=self.time,
            properties=properties and copy.deepcopy(properties),
        )


class ObjectStore:
    """Row i of the instances is that of the i-th object in `_in_rows`, with no gaps."""

    def __init__(self) -> None:
        self.by_id: dict[int, StoredObject] = {}
        self._in_rows: list[StoredObject] = []
        self._watched: Remembered | None = None
        self._set_rows(bytearray(16 * _SIZE))
        self._most_nodes = 0

    def update(
        self, columns: Columns, attachments: PerceptAttachments, time: float
    ) -> list[tuple[StoredObject | None, StoredObject]]:
        """Stores each sighting. Returns (old, new) for those that differ at all."""
        pairs = []
        instances, noise = attachments.instances.tobytes(), _DEVIATIONS * attachments.depth_noise
        starts = range(0, len(instances), _SIZE)
        for key, kind, seen, distance, shape, at in zip(
            *columns, attachments.shapes, starts, strict=True
        ):
            stored, instance = self.by_id.get(key), instances[at : at + _SIZE]
            learnt = {} if stored is None else stored.learnt
            if learnt and seen:
                learnt = {name: value for name, value in learnt.items() if name not in seen}
            if (
                stored is not None
                and stored.instance == instance
                and stored.shape is shape
                and stored.kind == kind
                and stored.seen == seen
            ):
                stored.seen, stored.learnt = seen, learnt
                stored.time, stored.uncertainty = time, noise * distance
                continue
            row = len(self._in_rows) if stored is None else stored.row
            new = StoredObject(
                key, kind, seen, learnt, instance, shape, time, noise * distance, row
            )
            self.put(new)
            pairs.append((stored, new))
        return pairs

    def as_sighted(self, percept: Percept, kinds: Set[str]) -> Iterator[StoredObject]:
        """What `update` would store for the objects that are remembered as of these kinds."""
        attachments = percept._attachments
        for index, (key, kind, seen, distance) in enumerate(zip(*percept._columns(), strict=True)):
            if (old := self.by_id.get(key)) is not None and old.kind in kinds:
                instance, shape = attachments.instances[index].tobytes(), attachments.shapes[index]
                noise = _DEVIATIONS * attachments.depth_noise * distance
                yield StoredObject(key, kind, seen, {}, instance, shape, old.time, noise, old.row)

    def put(self, stored: StoredObject) -> None:
        """Stores an object in its `row`: the one that its id already has, or else the next."""
        if stored.row == len(self._instances):
            self._set_rows(self._bytes * 2)
        self._note_change(self.by_id.get(stored.id, stored).kind, stored.kind)
        self._in_rows[stored.row : stored.row + 1] = [stored]
        self.by_id[stored.id] = stored
        self._write(stored)

    def absent_from(
        self, percept: Percept, seen: list[int], least: Callable[[], float]
    ) -> list[StoredObject]:
        """The objects that a percept lacks, but should show in `least()` readable pixels.

        `seen` are the ids of its sightings. The others are drawn over its depth, which gives what
        the paper's second render of memory gives.
        """
        attachments, by_id = percept._attachments, self.by_id
        shown = {
            by_id[key].row for key in (*seen, *(attachments.see_through or ())) if key in by_id
        }
        if len(shown) == len(self._in_rows):
            return []
        skipped = np.zeros(len(self._in_rows), np.int32)
        for row in shown:
            skipped[row] = -1
        margin, judged = (
            2 * _DEVIATIONS * attachments.depth_noise,
            attachments.see_through is not None,
        )
        backdrop = Backdrop(*percept._eye_and_depth(), percept._readable_at, margin, judged)
        rows = unoccluded_rows(backdrop, self._instances, self._most_nodes, skipped, least)
        return [self._in_rows[row] for row in rows]

    def of_kinds(self, kinds: Set[str]) -> Remembered:
        """The objects of these kinds. It returns the same copy until one of them changes."""
        if self._watched is None or self._watched.kinds != kinds:
            chosen, rows = [each for each in self._in_rows if each.kind in kinds], bytearray()
            for each in chosen:
                rows += each.instance
                _LINK.pack_into(rows, _LINK_AT - _SIZE, each.id, True, each.shape.address)
            shapes, looks = [each.shape for each in chosen], [(e.kind, e.seen) for e in chosen]
            most_nodes = max([each.solid_nodes for each in shapes], default=0)
            self._watched = Remembered(frozenset(kinds), bytes(rows), shapes, most_nodes, looks)
        return self._watched

    def _note_change(self, *kinds: str | None) -> None:
        if self._watched is not None and not self._watched.kinds.isdisjoint(kinds):
            self._watched = None

    def contains(self, stored: StoredObject, point: Triple) -> bool:
        """Whether `point` is within the box of a remembered object, or nearly so."""
        low, high = self._instances["bounds"][stored.row].reshape(2, 3)
        margin = stored.uncertainty + 0.1
        return bool(((low - margin <= point) & (point <= high + margin)).all())

    def drop(self, object_id: int) -> None:
        """The last row moves into the gap."""
        gone, last = self.by_id.pop(object_id), self._in_rows.pop()
        self._note_change(gone.kind)
        if last is not gone:
            self._in_rows[gone.row], last.row = last, gone.row
            self._write(last)

    def _set_rows(self, rows: bytearray) -> None:
        """Keeps two views of the rows, since writing a row as bytes is much faster."""
        self._bytes, self._instances = rows, np.frombuffer(rows, INSTANCE)

    def _write(self, stored: StoredObject) -> None:
        at = stored.row * _SIZE
        self._bytes[at : at + _SIZE] = stored.instance
        _LINK.pack_into(self._bytes, at + _LINK_AT, stored.row + 1, True, stored.shape.address)
        self._most_nodes = max(self._most_nodes, stored.shape.solid_nodes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy has shapes of its own, at other addresses."""
        vars(self).update(state, _watched=None)
        self._set_rows(bytearray(self._bytes))
        for stored in self._in_rows:
            self._write(stored)
