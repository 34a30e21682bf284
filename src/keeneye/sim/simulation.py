"""The fixed-step loop: characters sense and think, bodies move, and then rules run."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from keeneye.animation import humanoid_skeleton
from keeneye.animation.humanoid import figure
from keeneye.animation.rig import Rig
from keeneye.body.body import HUMAN, Body, require
from keeneye.body.body_table import body_table_of
from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.collector import collector_paused
from keeneye.core.errors import InputError, KeeneyeWarning, suggest
from keeneye.core.settings import Setting, Strict
from keeneye.core.thread_pool import MAX_THREADS
from keeneye.geometry.mesh import Mesh
from keeneye.level.drop_to_floor import grounded
from keeneye.level.level_map import level_map
from keeneye.mind.guard import Guard
from keeneye.mind.navigation.map import Map
from keeneye.percepts.build import Build
from keeneye.percepts.eye import Eye
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import checked_kinds, refuse_slips
from keeneye.percepts.moment import LATEST
from keeneye.scene.entity import Entity
from keeneye.scene.frame_log import FrameLog
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.hearing import Occlusion, Sound, checked_occlusion
from keeneye.sim.backlog import Backlog
from keeneye.sim.character import (
    Character,
    Default,
    Thinker,
    check_spelling,
    checked_mind,
    unclaimed,
    usual_kind,
)
from keeneye.sim.departures import Departures
from keeneye.sim.felling import fell
from keeneye.sim.level_events import SceneLog
from keeneye.sim.roster import Roster, phase_at
from keeneye.sim.sensing import Moments, get_ahead, is_crowd
from keeneye.sim.sound_log import SoundLog, Speech
from keeneye.sim.touch_log import TouchLog
from keeneye.sim.turns import Turns

Rule: TypeAlias = Callable[["Simulation"], object]

__internal__ = (
    "Simulation._roster",
    "Simulation._work_door",
)

_LENS = Eye()
_ENDLESS_FALL = 25.0  # metres a second, reached after a fall of 32 m
_BODY_OPTIONS = list(inspect.signature(Body).parameters)[3:]


def _checked_budget(name: str, budget: Any) -> int | None:
    return None if budget is None else checks.whole(name, budget, 1, 2**31 - 1)


def _checked_rules(name: str, rules: Any) -> list[Rule]:
    listed = list(rules) if isinstance(rules, Iterable) else [rules]
    for rule in listed:
        if not callable(rule):
            raise InputError(f"a rule must be a function of the simulation, not {rule!r}")
    return listed


class Simulation(Strict):
    """Runs characters in a world at a fixed step.

    The same seed gives the same run on any number of threads, and `copy.deepcopy(simulation)`
    continues identically. `rate`, `think_rate`, `budget`, `rules`, `threads` and `occlusion` can be
    set at any time.

    Args:
        world: The world that the characters live in.
        seed: The seed of `random`, and of the noise in every sense.
        rate: Steps a second, 0.01 to 10,000.
        think_rate: Thoughts a second, > 0. A mind thinks at most once on a step, and minds are
            spread over the steps.
        budget: The most guards, >= 1, that may do slow work on one step: reviewing their whole
            view, mapping, planning and searching. The others wait their turn, but still look for
            foes. With None, no guard waits for another.
        rules: Functions that are called with the simulation after every step.
        threads: How many threads the senses work on.
        time: Seconds at which the clock starts, within 1e11 of 0. Restored minds need this.
        occlusion: The game's own answer to what a sound loses on its way, as for `hear`.

    Attributes:
        random: A NumPy generator for rules. The senses never draw on it.
        events: The events of the latest step, as dicts with the keys "time" and "event". Each
            change in the level of a character's `suspicion` is one, and `explain` can draw it.
    """

    think_rate = Setting(checks.positive, doc="Thoughts a second.")
    budget = Setting(_checked_budget, doc="The most guards that do slow work on a step, or None.")
    threads = Setting(checks.whole, 1, MAX_THREADS, doc="How many the senses work on.")
    rules = Setting(_checked_rules, doc="A list of the functions to call after every step.")
    occlusion = Setting(checked_occlusion, doc="As for `hear`, or None.")
    random: np.random.Generator
    events: list[dict[str, Any]]

    def __init__(
        self,
        world: World,
        *,
        seed: int = 0,
        rate: float = 30.0,
        think_rate: float = 10.0,
        budget: int | None = None,
        rules: Iterable[Rule] = (),
        threads: int = 1,
        time: float = 0.0,
        occlusion: Occlusion | None = None,
    ) -> None:
        require("world", world, World)
        self._world = world
        self._seed = checks.whole("seed", seed, 0, 2**63 - 1)
        self._rate = checks.number("rate", rate, 0.01, 1e4)
        self.think_rate, self.threads, self.rules = think_rate, threads, rules
        self.budget, self.occlusion = budget, occlusion
        self.random, self.events = np.random.default_rng(self._seed), []
        self._steps = 0
        self._remainder = 0.0  # seconds that `run` was given, less those that it has stepped
        # The time on some step, from which the rest is counted so that no rounding builds up.
        self._start, self._first = checks.number("time", time, -LATEST, LATEST), 0
        self._newcomers: list[tuple[Character, Triple]] = []  # that have yet to touch ground
        self._acting: list[Character] = []  # those that have an `action`
        with world._table.lock:
            self._body_table = body_table_of(world._table)
            world._table.movement.start()
            self._roster = Roster(world._table)
        self._departures, self._frames = Departures(), FrameLog()
        self._backlog, self._scenes = Backlog(), SceneLog()
        self._sound_log, self._touch_log = SoundLog(world), TouchLog(world._table, self._body_table)

    @property
    def world(self) -> World:
        """The world that it runs."""
        return self._world

    @property
    def seed(self) -> int:
        """The seed of `random`, and of the noise in every sense."""
        return self._seed

    @property
    def time(self) -> float:
        """Seconds on its clock."""
        return self._time_at(self._steps)

    @property
    def rate(self) -> float:
        """Steps a second."""
        return self._rate

    @rate.setter
    def rate(self, value: float) -> None:
        rate = checks.number("rate", value, 0.01, 1e4)
        self._start, self._first, self._rate = self.time, self._steps, rate

    @property
    def characters(self) -> tuple[Character, ...]:
        """Its characters, in the order added. Removing an entity removes its character."""
        with self._world._table.lock:
            return self._roster.characters

    def add(
        self,
        mind: Thinker,
        position: ArrayLike,
        *,
        id: int | None = None,
        yaw: float = 0.0,
        name: str | None = None,
        kind: str | Default | None = Default.BY_MIND,
        model: Mesh | Rig | None = None,
        color: ArrayLike | None = None,
        build: Build = HUMAN,
        eye: Eye = _LENS,
        keenness: Keenness | Default | None = Default.BY_MIND,
        targets: str | Iterable[str] = (),
        stats: Mapping[str, float] | None = None,
        think_rate: float | None = None,
        **body_options: Any,
    ) -> Character:
        """Adds a character, which thinks on the next step.

        A character that falls 32 m without meeting ground gives a `KeeneyeWarning`.

        Args:
            mind: Any object with a method `think(moment)` that returns an `Intent`. No two
                characters may share a `Mind`, a `Memory` or a `Suspicion`.
            position: Where its feet are, in metres.
            id: The id of its entity, as for `World.add`.
            yaw: Degrees from +X toward +Y that it faces.
            name: The name of its entity.
            kind: What others take it for. By default "guard" if the mind has a `suspicion`, and
                otherwise "npc".
            model: What others see. By default the built-in figure, as tall as `build`.
            color: The sRGB colour of its entity.
            build: The size of its body.
            eye: Gives the `fov`, `size`, `far`, `projection` and `max_speed` of its eye.
            keenness: How well it makes out its targets. By default `Keenness()` if it has any.
                With None it notices all that is in view, however dark.
            targets: The kinds that it must make out by light and contrast. If empty, they are the
                foes and clues of the mind's `suspicion`. Otherwise they become its foes.
            stats: Its own numbers, such as {"health": 100}.
            think_rate: Its thoughts a second, > 0. By default, the simulation's.
            **body_options: `max_speed` and the other options of `Body`. Unless you set it,
                `max_speed` rises to the speeds that a built-in mind has been given.
        """
        mind, kinds = checked_mind(mind), checked_kinds("targets", targets)
        if think_rate is not None:
            think_rate = checks.positive("think_rate", think_rate)
        require("build", build, Build)
        require("eye", eye, Eye)
        if not isinstance(keenness, Default | None):
            require("keenness", keenness, Keenness)
        if not isinstance(stats, Mapping | None):
            raise InputError(f"stats must be a mapping, not {type(stats).__name__}")
        for option in body_options.keys() - _BODY_OPTIONS:
            known = [*inspect.signature(self.add).parameters][:-1] + _BODY_OPTIONS
            raise InputError(f"there is no option {option!r}; {suggest(option, known)}")
        if surplus := unclaimed(mind, kinds):
            raise InputError(
                f"targets has the kind {min(surplus)!r}, which is neither a foe nor a clue of the "
                "suspicion; name it there, and leave targets out"
            )
        with self._world._table.lock:
            self._roster.claim(mind)
            refuse_slips("targets", kinds, self._world._table.kinds)
            if not kinds:
                check_spelling(mind, kinds, self._world._table.kinds)
            entity = self._world.add(
                figure() if model is None else model,
                id=id,
                name=name,
                kind=usual_kind(mind, kinds) if isinstance(kind, Default) else kind,
                position=position,
                yaw=yaw,
                scale=build.height / humanoid_skeleton.HEIGHT if model is None else 1.0,
                color=color,
            )
            try:
                body = Body(self._world, entity, build=build, **body_options)
            except InputError:
                self._world.remove(entity)
                raise
            character = Character(
                mind,
                body,
                eye,
                keenness,
                kinds,
                stats or {},
                has_usual_kind=kind is Default.BY_MIND,
                think_rate=think_rate,
                phase=phase_at(body.position),
                heard=self._sound_log.count,
            )
            self._roster.add(character)
            self._newcomers.append((character, body.position))
        return character

    def remove(self, character: Character) -> None:
        """Removes a character and its entity. A rule or a mind may call this."""
        if character not in self.characters:
            raise InputError(f"{character!r} is not a character of this simulation")
        self._world.remove(character.entity)

    def fell(self, character: Character) -> Entity:
        """Removes a character, and leaves its body on the floor for its friends to find.

        Whatever it was given to `carry` drops too.

        Returns:
            The body. It has the character's id and name, is not solid, and its kind is "fallen "
            and then the character's, such as "fallen guard".
        """
        if character not in self.characters:
            raise InputError(f"{character!r} is not a character of this simulation")
        return fell(self._world, character.body)

    def sound(self, sound: Sound) -> None:
        """Makes a noise, which the characters in earshot hear in their next moment."""
        require("sound", sound, Sound)
        self._sound_log.sounds.append(sound)

    def note(self, kind: str, /, **data: Any) -> None:
        """Adds an event to `events`. `data` should be values that JSON can hold."""
        if not isinstance(kind, str):
            raise InputError(f"an event's kind must be a string, not {kind!r}")
        if "time" in data or "event" in data:
            raise InputError('"time" and "event" are filled in by note; use other names')
        self.events.append({"time": self.time, "event": kind, **data})

    def step(self) -> None:
        """Takes one step: minds that are due think, everything moves, and rules run.

        Raises:
            KeeneyeError: A mind raised an exception, which is given as the cause.
        """
        seconds, table, began = 1 / self._rate, self._world._table, perf_counter()
        self.events = []
        while self._acting:
            self._acting.pop().action = None
        self._world._advance("simulation", seconds)
        with collector_paused():
            self._think()
        with table.lock:
            table.drift(seconds)
            self._body_table.step(self._roster.slots, seconds)
            self._touch_log.note_step(self._roster.characters, self._roster.slots, seconds)
            self._steps += 1
            if self._newcomers:
                self._look_for_ground()
            for each in self._acting:
                if each.entity._present and each.action and each.action[0] in ("open", "shut"):
                    for outcome, door in self._work_door(each.body, *each.action):
                        self.note(outcome, character=each.name, door=door.name, at=door.position)
        self._backlog.fill_step(began)
        for rule in tuple(self.rules):
            rule(self)

    def run(self, seconds: float) -> None:
        """Takes the number of steps nearest to `seconds`, and carries the rest to the next call.

        A game can therefore call it with the length of each frame.
        """
        due = self._remainder + checks.number("seconds", seconds, 0)
        steps = max(round(due * self._rate), 0)
        self._remainder = due - steps / self._rate
        for _ in range(steps):
            self.step()

    def __repr__(self) -> str:
        return f"<Simulation of {len(self.characters)} characters at {self.time:g} s>"

    def _time_at(self, step: int) -> float:
        return self._start + (step - self._first) / self._rate

    def _think(self) -> None:
        table, log, time = self._world._table, self._sound_log, self.time
        with table.lock:
            log.close_step(self._body_table, self._roster)
            if not (due := self._roster.due(self._steps, self._rate, self.think_rate)):
                if self._frames.is_wanted:
                    self._frames.record(snapshot_of(self._world), time)
                return
            characters = [each for each, _, _ in due]
            for each in characters:
                if each._prepare(table.kinds, table.revisions):
                    self._take_up_settings(each)
            seed = (self._seed * 0x9E3779B97F4A7C15 + self._steps) % 2**63
            last = table.snapshot
            self._frames.record(snapshot := snapshot_of(self._world), time)
            if is_crowd(len(characters), self.threads):
                get_ahead(snapshot, last)
                if self.occlusion is None:
                    log.deliver_ahead(snapshot)
            turns = Turns(due, time, self.budget)
            moments = Moments(self._body_table, characters, turns, time, self.threads)
            moments.touches = self._touch_log.take(characters)
        moments.sense(snapshot, self._frames, log, seed, self.occlusion)
        self._departures.review(snapshot, time, characters, moments)
        foreseen, turns.foreseen = turns.foreseen, []
        self._backlog.add(map(moments.picture, foreseen), time)
        self._backlog.draw_during(lambda: self._run_minds(turns, moments, snapshot), self.threads)
        self._backlog.add(map(moments.picture, turns.foreseen), time)

    def _run_minds(self, turns: Turns, moments: Moments, snapshot: Snapshot) -> None:
        snapshot = snapshot._replace(pasts={})  # Scenes are kept, and need not keep those frames.
        for index, each in enumerate(moments.characters):
            if not each._entity._present:  # An earlier mind has removed it.
                continue
            if moments.rests(index):
                vars(each)["_moment"] = moments, index
                continue
            intent = turns.think(index, moments[index])
            if each._suspicion and self._scenes.concerns(state := each._suspicion._state):
                scene, end = (
                    moments.scene(index, snapshot, self._frames if state.glimpsed else None),
                    self._time_at(self._steps + 1),
                )
                self.events += self._scenes.events_of(state, each.name, each._entity.id, scene, end)
            if intent.action is not None:
                each.action = intent.action, intent.at
                self._acting.append(each)
            if intent.say:
                voice = moments.mouth(index), intent._carry, each._entity.id
                self._sound_log.say(Speech(*voice, each._kind, intent.say))

    def _take_up_settings(self, character: Character) -> None:
        """A guard gets the level's map, and its patrol points in the air go down to the floor."""
        self._touch_log.expect(character._wants[0].foes)
        try:
            self._roster.claim(mind := character.mind, character)
        except InputError:
            character._settings = ()
            raise
        if not isinstance(mind, Guard):
            return
        self._departures.friends |= mind.suspicion.friends | mind.suspicion._state.config.own_kinds
        obstacles, body = self._body_table.obstacles(), character.body
        if mind.map is None:
            known = level_map(self._world, body.build)
            feet = grounded(obstacles, body.build, body.position, body.position[2])
            # Such a map has only level geometry, so it is of no use on a floor that has a kind.
            mind.map = Map(body.build) if known.state(feet) == "drop" else known
            mind.map._grid.prepare(feet)
        if mind.patrol and not mind._blackboard.stops:
            mind._blackboard.stops = tuple(
                grounded(obstacles, body.build, place, body.position[2]) for place in mind.patrol
            )

    def _work_door(self, body: Body, action: str, at: Triple | None) -> list[tuple[str, Entity]]:
        """Opens or shuts the door in reach. Returns "opened", "shut" or "locked" for each leaf."""
        doors = self._world._doors
        door = doors.in_reach(body.position, body.build, at)
        outcomes = [] if door is None else doors.work(door, action == "open", body.position)
        if outcomes:
            self._sound_log.note_door(body)
        return outcomes

    def _look_for_ground(self) -> None:
        """Warns, once, of each character that was added over nothing."""
        newcomers, self._newcomers = self._newcomers, []
        for each, (x, y, z) in newcomers:
            if not each.entity._present or each.body.grounded:
                continue
            if each.body.velocity[2] > -_ENDLESS_FALL:
                self._newcomers.append((each, (x, y, z)))
                continue
            warnings.warn(
                f"character {each._label()} has found no ground under ({x:g}, {y:g}, {z:g}), and "
                f"has fallen {z - each.body.position[2]:.0f} m; put its feet on a solid floor",
                KeeneyeWarning,
                stacklevel=3,
            )
