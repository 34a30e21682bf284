"""`gauge`: one number for a player's "how visible am I" display."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles
from keeneye.core.errors import InputError
from keeneye.geometry.transform import heading
from keeneye.percepts.eye import Eye, Eyes
from keeneye.percepts.keenness import Keenness
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.senses.see import checked_eyes, checked_worlds, see
from keeneye.senses.visibility import ORDINARY, checked_keenness, subjects_of, visibility

_SCALE = 12.0  # the stimulus that reads 0.63; a person in plain view at 10 m reads about 0.75
_REFERENCE = 10.0  # metres
_FIXED, _SIDES = 8, 9  # The last side is the one that has the brightest backdrop.
_RING = 120  # directions in which that is looked for
_STRIDE = 4  # sides from one refresh to the next, so that any few in a row surround the target
# Watchers are a little above the target, as a standing guard is, and see it against the floor.
_PITCH = 8.0  # degrees
_STAND_OFF = 4.0  # times the target's size: how far away its imagined watchers stand, given room


def gauge(
    world: World,
    target: Entity,
    eyes: Eye | Iterable[Eye] | Eyes | None = None,
    *,
    keenness: Keenness | Iterable[Keenness] | None = None,
    steps: int | None = None,
) -> float:
    """How visible a target is, from 0 for unseen toward 1. It is 1 - exp(-stimulus / 12).

    For the time that it has left until the guards react, see `forecast`.

    Args:
        world: The world that holds the target.
        target: Usually the player's entity.
        eyes: The watchers, of whom the best placed counts. Without them, the target is judged as
            from 10 m with no fall-off, from whichever open side shows it best. That reflects its
            light, backdrop, clothes, stance and pace, and not where the guards are.
        keenness: That of the watchers, or one for each eye.
        steps: 1 to 1,000. Rounds the result up to a multiple of 1 / steps, so 0 still means unseen.
    """
    if steps is not None:
        steps = checks.whole("steps", steps, 1, 1000)
    if not isinstance(target, Entity):
        raise InputError(f"gauge takes one entity, not {type(target).__name__}")
    checked_worlds([world], ())
    if eyes is None:
        sides = SlicedGauge(world, target, checked_keenness(keenness, 1)[0])
        sides.judge(range(_SIDES), threads=None)
        value = sides.value
    else:
        seen = visibility(world, checked_eyes(eyes), target, keenness=keenness)
        value = _reading(seen.stimulus.max(initial=0.0))
    return value if steps is None else math.ceil(value * steps) / steps


class SlicedGauge:
    """The gauge without eyes, which can judge one side a frame so that no frame pays for all."""

    def __init__(self, world: World, target: Entity, keenness: Keenness = ORDINARY) -> None:
        self.value = 0.0  # 0..1
        self._world, self._target = world, target
        self._keenness = replace(keenness, edge_falloff=0.0, half_distance=math.inf)
        self._stimuli = np.full(_SIDES, np.nan)  # NaN for a side that is blocked or not yet judged
        self._outward = np.array([heading(360 * side / _FIXED, _PITCH) for side in range(_SIDES)])
        self._side = 0

    def refresh(self) -> None:
        """Judges the target from the next side."""
        self._side = (self._side + _STRIDE) % _SIDES
        self.judge([self._side], threads=1)

    def judge(self, sides: Sequence[int], threads: int | None) -> None:
        """Judges the target from those of `sides` that are open."""
        world, target = self._world, self._target
        (subject,) = subjects_of(world, [target])
        low, high = subject.frame.instances["bounds"][subject.row].astype(np.float64).reshape(2, 3)
        middle, size = (low + high) / 2, max(float((high - low).max()), 1e-3)
        if _FIXED in sides:
            self._outward[_FIXED] = heading(self._against_the_light(middle, size), _PITCH)
        outward = self._outward
        probes = Eyes([middle] * _SIDES, outward, size=(1, 1), fov=1, owners=[target] * _SIDES)
        free = see(world, probes, threads=threads).depth.ravel()
        room = np.minimum(0.9 * free, _STAND_OFF * size)
        is_open = room >= min(size, room.max())  # If it is shut in, the roomiest side will do.
        self._stimuli[~is_open] = np.nan
        if chosen := [side for side in sides if is_open[side]]:
            places = middle + outward[chosen] * room[chosen, None]
            ring = Eyes(places, -outward[chosen], size=(80, 60), owners=[0] * len(chosen))
            seen = visibility(world, ring, target, keenness=self._keenness, threads=threads)
            self._stimuli[chosen] = seen._comparison.stimuli.magnified(
                (room[chosen] / _REFERENCE) ** 2
            )
        if len(judged := self._stimuli[~np.isnan(self._stimuli)]):
            self.value = _reading(judged.max())

    def _against_the_light(self, middle: Doubles, size: float) -> float:
        """The yaw from the target to where a watcher would have the most light behind it."""
        lens = {"fov": 360, "size": (_RING, 1), "projection": "panorama"}
        ring = see(self._world, Eye(middle, owner=self._target, **lens), threads=1)[0]  # type: ignore[arg-type]
        light = ring.color[0].max(axis=1)
        light = np.roll(light, -1) + 2 * light + np.roll(light, 1)
        has_room = np.roll(ring.depth[0], _RING // 2) >= size
        # The first column looks along -X, and the columns run clockwise.
        return -360 * (int((light * has_room).argmax()) + 0.5) / _RING


def _reading(stimulus: float) -> float:
    return -math.expm1(-stimulus / _SCALE)
