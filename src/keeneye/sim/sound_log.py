"""The sounds and speeches of a simulation, kept until every character has had its turn to hear."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Records, Triple
from keeneye.percepts.cue import Cue
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.hearing import HeardCues, Sound, Sounds, hear_all
from keeneye.sim.character import Character

_TIDY_AT = 16  # entries


class Speech(NamedTuple):
    """Messages that were shouted to the characters of one kind."""

    position: Triple
    carry: float  # metres, in the open
    speaker: int
    kind: str | None
    messages: tuple[Any, ...]


class Heard(NamedTuple):
    """What the listeners heard, by their index. Those who heard nothing are left out."""

    sounds: dict[int, tuple[Cue, ...]]
    messages: dict[int, tuple[Any, ...]]


class SoundLog:
    """It has an entry for each step that was not silent. Characters count those they have heard."""

    def __init__(self) -> None:
        self.sounds: list[Sound] = []  # since the latest entry
        self.speeches: list[Speech] = []
        self.count = 0  # of the entries that it has ever had
        self._entries: list[tuple[list[Sounds], list[Speech]]] = []

    def close_step(self, footsteps: Sounds, characters: Sequence[Character]) -> None:
        """Makes audible what has been made so far."""
        sounds = [Sounds.of(self.sounds)] if self.sounds else []
        if len(footsteps.makers):
            sounds.append(footsteps)
        if not (sounds or self.speeches):
            return
        if len(self._entries) >= _TIDY_AT:
            oldest = min([each._heard for each in characters], default=self.count)
            self._entries = self._since(oldest)
        self._entries.append((sounds, self.speeches))
        self.sounds, self.speeches, self.count = [], [], self.count + 1

    def hear(
        self, snapshot: Snapshot, listeners: Sequence[Character], eyes: Records, seed: int
    ) -> Heard:
        """What each has not had a turn to hear yet."""
        heard, groups = Heard({}, {}), defaultdict(list)
        for index, each in enumerate(listeners):
            if each._heard < self.count:
                groups[each._heard].append(index)
                vars(each)["_heard"] = self.count  # quicker than through `Strict`

        def listen(group: list[int], sounds: Sounds) -> HeardCues:
            ears, owners = eyes["position"].take(group, axis=0), eyes["owner"].take(group)
            return hear_all(snapshot, ears, owners, sounds, seed)

        for since, group in groups.items():
            entries = self._since(since)
            if made := [each for sounds, _ in entries for each in sounds]:
                joined = made[0] if len(made) == 1 else map(np.concatenate, zip(*made, strict=True))
                cues = listen(group, Sounds(*joined))
                for ear, _ in _spans(cues):
                    heard.sounds[group[ear]] = tuple(cues.of_ear(ear))
            said = [each for _, speeches in entries for each in speeches]
            for kind in {each.kind for each in said}:
                if allies := [index for index in group if listeners[index]._kind == kind]:
                    own = [each for each in said if each.kind == kind]
                    places, carries, speakers, _, _ = zip(*own, strict=True)
                    voices = np.array(places), np.array(carries), np.array(speakers, np.int32)
                    cues = listen(allies, Sounds(*voices))
                    rows = cues.cues["sound"].tolist()
                    for ear, span in _spans(cues):
                        told = [each for row in sorted(rows[span]) for each in own[row].messages]
                        heard.messages[allies[ear]] = tuple(told)
        return heard

    def _since(self, count: int) -> list[tuple[list[Sounds], list[Speech]]]:
        return self._entries[len(self._entries) - (self.count - count) :]


def _spans(cues: HeardCues) -> list[tuple[int, slice]]:
    """Each ear that heard anything, with its rows."""
    if not len(cues.cues):
        return []
    bounds = enumerate(pairwise(cues.offsets.tolist()))
    return [(ear, slice(start, stop)) for ear, (start, stop) in bounds if start < stop]
