"""One recording in progress: its world, its characters and its clock."""

import itertools
import math
from collections.abc import Hashable
from pathlib import Path

from keeneye.percepts.moment import Moment
from keeneye.percepts.percept import Percept
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.view import View
from keeneye.sim.character import Character
from keeneye.sim.simulation import Simulation
from keeneye.sim.trace import plain
from keeneye.viewer.belief import MindState, mind_state_of
from keeneye.viewer.captions import event_words, name_of
from keeneye.viewer.drawing import CHARACTER_COLORS
from keeneye.viewer.recorder.blueprint import blueprint
from keeneye.viewer.recorder.character import CharacterLog
from keeneye.viewer.recorder.entities import EntityLog
from keeneye.viewer.recorder.stream import RateLimiter, RecordingStream, printable, slug


class Session:
    """Takes checked arguments. Its memory grows with the characters and level, not with time."""

    def __init__(self, path: Path, title: str, rate: float) -> None:
        self.stream = RecordingStream(path, title)
        self.world: World | None = None
        self.time = -math.inf
        self._rate, self._limiter = rate, RateLimiter(rate)
        self._entities = EntityLog(self.stream)
        self._logs: dict[Hashable, CharacterLog] = {}
        self._present: dict[Hashable, CharacterLog] = {}
        self._keys: dict[Character, Hashable] = {}  # An id alone will not do: it can be used again.
        self._last_moments: dict[Character, float] = {}  # when each last thought
        self._next_view: tuple[float, Snapshot] | None = None  # for the next think

    def show_world(self, world: World, time: float) -> None:
        """Advances the clock, and logs the world if that is due."""
        self.world, self.time, self.stream.time = world, time, time
        if self._limiter.is_due(time):
            self._show(snapshot_of(world))

    def show_character(
        self, name: str, seen: Percept | View, mind: MindState, key: Hashable = None
    ) -> None:
        """Logs a character that is identified by `key`, or else by its name."""
        assert self.world is not None
        self._log_of(key or name, name).follow(seen, snapshot_of(self.world), mind)

    def follow(self, simulation: Simulation) -> None:
        """Logs one step. Minds think at its start, so their views are of the world at that time."""
        world, characters = simulation.world, simulation.characters
        stepped = simulation.time > self.time
        for each in self._last_moments.keys() - set(characters):
            if log := self._present.pop(self._keys.pop(each), None):
                log.leave()
        for each in characters:
            if each.moment is not None and each.moment.time != self._last_moments.get(each):
                self._show_moment(each, each.moment, world)
        self._last_moments = {
            each: each.moment.time for each in characters if each.moment is not None
        }
        self.world, self.time, self.stream.time = world, simulation.time, simulation.time
        for event in simulation.events if stepped else ():
            self.stream.log_event(event_words(plain(event), characters))
        if self._limiter.is_due(self.time):
            self._show(snapshot_of(world))
        self._next_view = self.time, snapshot_of(world)

    def close(self) -> None:
        """Ends the file with a blueprint."""
        bounds = self.stream.placed(self._entities.bounds)
        self.stream.close(blueprint(list(self._logs.values()), bounds))

    def _show(self, snapshot: Snapshot) -> None:
        self._entities.follow(snapshot)
        alive = set(snapshot.frame.instances["id"].tolist())
        for key, log in list(self._present.items()):
            if log.owner and log.owner not in alive:
                self._present.pop(key).leave()

    def _show_moment(self, character: Character, moment: Moment, world: World) -> None:
        then, snapshot = self._next_view or (None, None)
        if snapshot is None or then != moment.time:
            snapshot = snapshot_of(world)
        self.stream.time = moment.time
        if self._entities.last is None:
            self._show(snapshot)
        mind = mind_state_of(character.mind, intended=character.intent.path)
        name = name_of(character)
        log = self._log_of(self._keys.setdefault(character, (character.entity.id, name)), name)
        log.follow(
            moment.percept, snapshot, mind._replace(stats=moment.stats, sounds=moment.sounds)
        )

    def _log_of(self, key: Hashable, name: str) -> CharacterLog:
        if key not in self._logs:
            taken = {each.slug for each in self._logs.values()}
            numbered = itertools.chain([""], (f" {number}" for number in itertools.count(2)))
            suffix = next(each for each in numbered if slug(slug(name)[:50] + each) not in taken)
            self._logs[key] = CharacterLog(
                self.stream,
                printable(name + suffix),
                slug(slug(name)[:50] + suffix),
                CHARACTER_COLORS[len(self._logs) % len(CHARACTER_COLORS)],
                self._rate,
                self._entities.reach,
            )
        return self._present.setdefault(key, self._logs[key])
