"""Finds the entities that have left their places at a stroke, so that guards can miss them.

Most of a guard's views are never drawn, so it cannot compare each with the one before. This only
says when that is worth doing. The two percepts alone decide whether a friend has vanished.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Ints, Records, Triple
from keeneye.jit.kernel import entry
from keeneye.mind.guard import Guard
from keeneye.percepts.evidence import NO_KIND, kind_named
from keeneye.percepts.seal import NEWS_RANGE
from keeneye.scene.snapshot import Snapshot
from keeneye.sim.character import Character
from keeneye.sim.sensing import Moments

_JUMP = 0.9  # metres between two frames, which only a sprinter at a low rate covers on foot
_FADED = 0.75  # of its opacity or height in the frame before
_KEPT = 1.0  # seconds, by when every guard that could miss it has thought


class _Departure(NamedTuple):
    time: float  # of the first frame without it
    id: int
    place: Triple


class Departures:
    """Those of one simulation. `friends` are the kinds that some guard would miss."""

    def __init__(self) -> None:
        self.friends: set[str] = set()
        self._recent: list[_Departure] = []
        self._last: tuple[Records, Ints] | None = None
        self._rows = np.empty(0, np.int32)

    def review(
        self, snapshot: Snapshot, time: float, characters: Sequence[Character], moments: Moments
    ) -> None:
        """Has each of these guards compare its views, if something near it has just left."""
        before, self._last = self._last, (snapshot.frame.instances, snapshot.kind_codes)
        if before is not None and self.friends:
            instances, codes = before
            if len(self._rows) < len(instances):
                self._rows = np.empty(2 * len(instances), np.int32)
            for row in self._rows[: _find_departed(*before, *self._last, self._rows)].tolist():
                if kind_named(codes[row, 1]) in self.friends:
                    x, y, z = instances["position"][row].tolist()
                    self._recent.append(_Departure(time, int(instances["id"][row]), (x, y, z)))
        if not self._recent:
            return
        self._recent = [each for each in self._recent if time - each.time <= _KEPT]
        for index, character in enumerate(characters):
            if isinstance(guard := character._mind, Guard):
                since, own = guard.memory._time, moments.mouth(index)
                ids = {
                    each.id
                    for each in self._recent
                    if each.time > since and math.dist(each.place, own) <= NEWS_RANGE
                }
                if ids and character.moment is not None:
                    guard._compare(character.moment, moments[index], ids)


@entry
def _find_departed(before: Records, was: Ints, now: Records, looks: Ints, out: Ints) -> int:
    """Lists rows of `before`, and counts them. Both frames are in the order of their ids."""
    count, at = 0, 0
    for row in range(len(before)):
        if was[row, 1] == NO_KIND:
            continue
        old = before[row]
        while at < len(now) and now[at]["id"] < old["id"]:
            at += 1
        stays = at < len(now) and now[at]["id"] == old["id"] and looks[at, 1] == was[row, 1]
        if stays:
            new = now[at]
            stays &= new["opacity"] >= _FADED * old["opacity"]
            stays &= abs(new["scale"][2]) >= _FADED * abs(old["scale"][2])
            for axis in range(3):
                stays &= abs(new["position"][axis] - old["position"][axis]) <= _JUMP
        if not stays:
            out[count], count = row, count + 1
    return count
