"""How a memory holds its objects: each as plain data, and all as instances that can be drawn."""

import copy
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keeneye.geometry.arrays import Triple
from keeneye.geometry.instances import INSTANCE
from keeneye.geometry.lanes import LANES
from keeneye.geometry.shape import Shape
from keeneye.mind.observation import Observation
from keeneye.percepts.eye import rows_of
from keeneye.percepts.percept import Percept
from keeneye.percepts.sighting import Sighting
from keeneye.render.absence import count_absent
from keeneye.render.buffers import canvas_size, scratch_for

_DEVIATIONS = 4  # of noise, beyond which a difference is taken to be real
_POSE = 16  # an instance's first numbers: position, rotation, scale, velocity and spin
_RAW = np.dtype((np.void, INSTANCE.itemsize))  # copies whole rows at once, not field by field


@dataclass(slots=True)
class Recollection:
    """One object as last seen."""

    sighting: Sighting
    pose: list[float]
    shape: Shape
    time: float
    uncertainty: float  # metres by which noise may have misplaced it
    row: int
    learnt: dict[str, Any] = field(default_factory=dict)

    def is_moving(self, speed: float) -> bool:
        """Whether it moved faster than `speed` metres a second, or spun as fast 1 m out."""
        return (
            max(math.hypot(*self.sighting.velocity), math.radians(math.hypot(*self.pose[13:])))
            > speed
        )

    def observation(self) -> Observation:
        x, y, z, i, j, k, w, *rest = self.pose
        return Observation(
            id=self.sighting.id,
            kind=self.sighting.kind or "",
            position=(x, y, z),
            rotation=(i, j, k, w),
            scale=(rest[0], rest[1], rest[2]),
            velocity=self.sighting.velocity,
            angular_velocity=(rest[6], rest[7], rest[8]),
            time=self.time,
            properties=copy.deepcopy(self.learnt | self.sighting.properties),
        )


class Recollections:
    """Row i of the instances is that of the i-th recollection in `_in_rows`, with no gaps."""

    def __init__(self) -> None:
        self.by_id: dict[int, Recollection] = {}
        self._in_rows: list[Recollection] = []
        self._instances = np.zeros(16, INSTANCE)
        self._most_nodes = 0
        self._just_seen: list[int] = []

    def take_in(
        self, percept: Percept, time: float
    ) -> list[tuple[Recollection | None, Recollection]]:
        """Stores each sighting, and returns what was held of it before and is now."""
        evidence, pairs = percept._evidence, []
        numbers = evidence.instances.view(np.float64).reshape(-1, INSTANCE.itemsize // 8)
        poses = numbers[:, :_POSE].tolist()
        for sighting, pose, shape in zip(percept.sightings, poses, evidence.shapes, strict=True):
            before = self.by_id.get(sighting.id)
            row = len(self._in_rows) if before is None else before.row
            uncertainty = _DEVIATIONS * evidence.depth_noise * sighting.distance
            after = Recollection(sighting, pose, shape, time, uncertainty, row)
            if before is not None and before.learnt:
                after.learnt = {
                    k: v for k, v in before.learnt.items() if k not in sighting.properties
                }
            if before is None or before.shape is not shape:
                self._most_nodes = max(self._most_nodes, len(shape.geometry.solid.nodes))
            self._in_rows[row : row + 1] = [after]
            self.by_id[sighting.id] = after
            pairs.append((before, after))
        if len(self._in_rows) > len(self._instances):
            self._instances = np.resize(self._instances, 2 * len(self._in_rows))
        rows = self._just_seen = [after.row for _, after in pairs]
        if rows:
            self._instances.view(_RAW)[rows] = evidence.instances.view(_RAW)
            self._link(rows)
        return pairs

    def absent_from(self, percept: Percept, least: float) -> list[Recollection]:
        """What the percept just taken in lacks, but should show in `least` readable pixels."""
        pixels = np.zeros(len(self._in_rows), np.int32)
        pixels[self._just_seen] = -1
        depth, readable = (
            np.zeros(percept.depth.size + LANES, np.float32),
            np.zeros(percept.depth.size + LANES, bool),
        )
        depth[:-LANES], readable[:-LANES] = percept.depth.ravel(), percept.readable.ravel()
        scratch = scratch_for(canvas_size(*percept.eye.size), self._most_nodes)
        margin = 2 * _DEVIATIONS * percept._evidence.depth_noise
        eye = rows_of([percept.eye])
        count_absent(scratch.address, eye, depth, readable, margin, self._instances, pixels)
        return [self._in_rows[row] for row in np.flatnonzero(pixels >= least).tolist()]

    def holds(self, held: Recollection, point: Triple) -> bool:
        """Whether `point` is within the box of a remembered object, or nearly so."""
        low, high = self._instances["bounds"][held.row].reshape(2, 3)
        margin = held.uncertainty + 0.1
        return bool(((low - margin <= point) & (point <= high + margin)).all())

    def drop(self, object_id: int) -> None:
        """The last row moves into the gap."""
        gone, last = self.by_id.pop(object_id), self._in_rows.pop()
        if last is not gone:
            self._instances[gone.row] = self._instances[last.row]
            self._in_rows[gone.row], last.row = last, gone.row
            self._link([last.row])

    def _link(self, rows: list[int]) -> None:
        ids, addresses = self._instances["id"], self._instances["geometry"]
        for row in rows:
            ids[row], addresses[row] = row + 1, self._in_rows[row].shape.address

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy has shapes of its own, at other addresses."""
        vars(self).update(state, _instances=state["_instances"].copy())
        self._most_nodes = max(
            [len(each.shape.geometry.solid.nodes) for each in self._in_rows], default=0
        )
        self._link(list(range(len(self._in_rows))))
