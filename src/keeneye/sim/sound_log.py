"""The sounds and speeches of a simulation, kept until every character has had its turn to hear."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from keeneye.body.body import Body
from keeneye.body.body_table import BodyTable
from keeneye.core import thread_pool
from keeneye.core.arrays import Doubles, Ints, Records, Triple
from keeneye.core.locking import Lock
from keeneye.core.settings import unchecked
from keeneye.percepts.cue import Cue
from keeneye.scene.snapshot import Snapshot
from keeneye.scene.world import World
from keeneye.senses.hearing import (
    DOOR,
    FOOTSTEP,
    SPEECH,
    Hearing,
    Occlusion,
    Sound,
    Sounds,
    cues_of,
)
from keeneye.sim.character import Character
from keeneye.sim.roster import Roster

_TIDY_AT = 16  # entries
_DOOR, _OVERHEARD = (
    6.0,
    12.0,
)  # metres that a door carries, and a voice to those it is not meant for
_FOOTSTEP = np.array([FOOTSTEP], object)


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

    def __init__(self, world: World) -> None:
        self._world, self._lock = world, Lock()
        self.sounds: list[Sound] = []  # since the latest entry
        self._speeches: list[Speech] = []  # that have yet to be delivered
        self._told: dict[Character, list[Any]] = {}  # messages that have yet to be read
        self._audience: tuple[Sequence[Character], Doubles, Ints]  # everyone, and their ears
        self.count = 0  # of the entries that it has ever had
        self._entries: list[list[Sounds]] = []

    def say(self, speech: Speech) -> None:
        """Those of another kind hear a voice, but get no message."""
        self._speeches.append(speech)
        loudness = min(speech.carry, _OVERHEARD)
        voice = {"position": speech.position, "maker": speech.speaker, "tag": SPEECH}
        self.sounds.append(unchecked(Sound, loudness=loudness, **voice))

    def note_door(self, body: Body) -> None:
        """The noise of a door that a body works, which comes from the body's side of it."""
        x, y, z = body.position
        loudness = _DOOR / 2 if body.intent.crouch else _DOOR
        self.sounds.append(
            Sound((x, y, z + body.build.height / 2), loudness, maker=body.entity, tag=DOOR)
        )

    def close_step(self, bodies: BodyTable, roster: Roster) -> None:
        """Makes audible what has been made so far. Hold the table's lock."""
        characters, footsteps = roster.characters, bodies.take_footsteps()
        if self._speeches:
            self._audience = characters, *bodies.ears(roster.slots)
        sounds = [Sounds.of(self.sounds)] if self.sounds else []
        if count := len(footsteps.makers):
            makers, places, loudness = footsteps
            sounds.append(Sounds(places, loudness, makers, _FOOTSTEP.repeat(count)))
        if not sounds:
            return
        if len(self._entries) >= _TIDY_AT:
            oldest = min([each._heard for each in characters], default=self.count)
            self._entries = self._since(oldest)
            self._told = {who: told for who, told in self._told.items() if who._entity._present}
        self._entries.append(sounds)
        self.sounds, self.count = [], self.count + 1

    def deliver_ahead(self, snapshot: Snapshot) -> None:
        """Starts on the speeches, on another thread. `hear` waits for it, or does the work."""
        if said := self._speeches:
            hearing = Hearing.of(self._world, snapshot, None)
            thread_pool.in_background(lambda: self._deliver(hearing, said))

    def hear(
        self,
        snapshot: Snapshot,
        listeners: Sequence[Character],
        eyes: Records,
        seed: int,
        occlusion: Occlusion | None,
    ) -> Heard:
        """What each has not had a turn to hear yet."""
        heard, groups = Heard({}, {}), defaultdict(list)
        hearing = Hearing.of(self._world, snapshot, occlusion)
        self._deliver(hearing, self._speeches)
        for index, each in enumerate(listeners):
            if each._heard < self.count:
                groups[each._heard].append(index)

        def knows(ear: int, kind: str, tag: str) -> bool:
            listener = listeners[group[ear]]
            if tag == SPEECH and kind == listener._kind:
                return True
            suspicion = listener._suspicion
            return suspicion is not None and suspicion._state.config.is_friend(kind)

        for since, group in groups.items():
            made = Sounds.joined([each for sounds in self._since(since) for each in sounds])
            ears, owners = eyes["position"].take(group, axis=0), eyes["owner"].take(group)
            if len(routes := hearing.hear(ears, owners, made, seed, knows)):
                for ear, cue in zip(routes["ear"].tolist(), cues_of(routes, made), strict=True):
                    heard.sounds[group[ear]] = (*heard.sounds.get(group[ear], ()), cue)
        # Only now are they marked, since a game's occlusion may raise.
        for index, each in enumerate(listeners if groups else ()):
            vars(each)["_heard"] = self.count  # quicker than through `Strict`
            if each in self._told:
                heard.messages[index] = tuple(self._told.pop(each))
        return heard

    def _deliver(self, hearing: Hearing, said: list[Speech]) -> None:
        with self._lock:
            if said and said is self._speeches:
                self._tell_allies(hearing, said)

    def _tell_allies(self, hearing: Hearing, said: list[Speech]) -> None:
        """Gives each speech to all the allies in earshot at once, since one flood serves them."""
        characters, ears, owners = self._audience
        places, carries, speakers, _, _ = zip(*said, strict=True)
        rows = np.array(places), np.array(carries), np.array(speakers, np.int32)
        voices = Sounds(*rows, np.full(len(said), SPEECH, object))

        def is_ally(ear: int, row: int) -> bool:
            return characters[ear]._kind == said[row].kind

        for ear, row in hearing.reaches(ears, owners, voices, is_ally):
            self._told.setdefault(characters[ear], []).extend(said[row].messages)
        self._speeches = []

    def _since(self, count: int) -> list[list[Sounds]]:
        return self._entries[len(self._entries) - (self.count - count) :]
