"""`Watchers`: senses and meters for a game that has its own loop, bodies and behaviour.

As in Quake III's botlib, the game owns the ids and the time, says what changed, and reads what
happened. As in Box2D, what happened comes back in arrays after the step.
"""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, Strict
from keeneye.core.thread_pool import MAX_THREADS
from keeneye.mind.awareness.orders import Order, to_disable, to_investigate, to_raise_alarm
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.awareness.suspicion_state import SuspicionState
from keeneye.percepts.eye import Eye, eye_of, id_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import listed, refuse_slips
from keeneye.percepts.moment import LATEST
from keeneye.scene.entity import Entity
from keeneye.scene.lights import Lamp
from keeneye.scene.snapshot import snapshot_of
from keeneye.scene.world import World, member_id
from keeneye.senses.hearing import Hearing, Occlusion, checked_occlusion
from keeneye.senses.scheduler import Pace
from keeneye.sim.background import Background
from keeneye.sim.watch_inputs import checked_changes, checked_eyes, checked_news
from keeneye.sim.watch_result import WatchResult, joined_results
from keeneye.sim.watch_table import HIGHEST_WATCHER, WatchFrame, WatchTable

__internal__ = (
    "Watchers._keenness_of",
    "Watchers._lamps",
    "Watchers._latest_time",
    "Watchers._table",
    "Watchers._places_of_foes_of",
)

LampT = TypeVar("LampT", bound=Lamp)
Table = Mapping[str, Any]
Ids = int | Iterable[int]

_ORDINARY = Keenness()
_ACCEPTED = "The frame was accepted. Its sounds, touches and reports are kept for the next one."


class Watchers(Strict):
    """The senses and meters of many guards, fed with each frame's poses as arrays.

    Use it from one thread. The arguments after `world` are also attributes, which can be set.
    An order, such as `investigate`, takes one id or several, and goes with the next frame.

    Args:
        world: What they watch. Add and remove its entities under the game's ids.
        look_rate: How often each watcher looks, in times a second, >= 0.01. Looks are spread
            over frames. With inf, every watcher looks in every frame.
        max_staleness: Under a budget, a look that is due comes within this many updates, >= 1,
            if there are at most this many times `budget` watchers.
        seed: >= 0. It chooses the errors of hearing, and the noise of each `Keenness`.
        threads: How many work on an update, 1 to 256. The results are the same.
        occlusion: The game's own answer to what a sound loses on its way, as for `hear`. After
            `start`, it is called on the other thread.
    """

    look_rate = Setting(checks.number, 0.01, math.inf, doc="Looks a second, for each watcher.")
    max_staleness = Setting(checks.whole, 1, 2**31 - 1, doc="Updates within which a look comes.")
    seed = Setting(checks.whole, 0, 2**63 - 1, doc="Chooses the errors of the senses.")
    threads = Setting(checks.whole, 1, MAX_THREADS, doc="How many work on an update.")
    occlusion = Setting(checked_occlusion, doc="As for `hear`, or None.")

    def __init__(
        self,
        world: World,
        *,
        look_rate: float = 10.0,
        max_staleness: int = 30,
        seed: int = 0,
        threads: int = 1,
        occlusion: Occlusion | None = None,
    ) -> None:
        if not isinstance(world, World):
            raise InputError(f"world must be a keeneye.World, not {type(world).__name__}")
        self.look_rate, self.max_staleness = look_rate, max_staleness
        self.seed, self.threads, self.occlusion = seed, threads, occlusion
        self._world, self._table = world, WatchTable()
        self._lamps: dict[int, Lamp] = {}
        self._orders: list[tuple[int, Order]] = []  # for the next frame, by watchers' ids
        self._time = -math.inf  # of the latest frame that was accepted
        self._background = Background(self._table.update, joined_results)

    @property
    def world(self) -> World:
        """The world that they watch."""
        return self._world

    @property
    def ids(self) -> tuple[int, ...]:
        """The id of each watcher, in the order of adding."""
        return tuple(self._table.configs)

    def add(
        self,
        id: int,
        eye: Eye,
        *,
        keenness: Keenness = _ORDINARY,
        suspicion: Suspicion | None = None,
        again: bool = False,
    ) -> None:
        """Adds a watcher. It first waits for any work in the background.

        Args:
            id: The game's number for it, 0 to 2⁶³ - 1. It need not be an entity's.
            eye: Its lens, and where it is until a frame moves it. Its `owner` must be given: the
                guard's own entity, or 0 for a watcher with no body.
            keenness: What it can tell apart.
            suspicion: Its settings and any meters are copied. By default, `Suspicion()`. The
                owner's kind is a friend, unless it is named in `foes`.
            again: Whether it replaces any watcher that has this id. It then keeps that one's turn
                to look, so it can be retuned in every frame.
        """
        watcher = checks.whole("a watcher's id", id, 0, HIGHEST_WATCHER)
        suspicion = Suspicion() if suspicion is None else suspicion
        for name, given, kind in (
            ("eye", eye, Eye),
            ("keenness", keenness, Keenness),
            ("suspicion", suspicion, Suspicion),
        ):
            if not isinstance(given, kind):
                found = type(given).__name__
                raise InputError(f"{name} must be a keeneye.{kind.__name__}, not {found}")
        if watcher in self._table.configs and not checks.flag("again", again):
            raise InputError(f"there is already a watcher with the id {watcher}")
        if eye.owner is None:
            raise InputError(
                "the eye needs an owner, or the guard's own head would blind it: "
                "give Eye(owner=its entity or id), or owner=0 for a watcher with no body"
            )
        own = copy.copy(suspicion)
        own._state = SuspicionState(suspicion._state.config, suspicion._state.rows())
        if isinstance(eye.owner, Entity):
            member_id(self._world, eye.owner)
        if owner := id_of(eye.owner):
            own._side_with(self._world.entity(owner).kind)
        own._check_spelling(self._world._table.kinds)
        self._background.wait()
        self._table.add(watcher, eye, keenness, own._state)
        self._orders = [each for each in self._orders if each[0] != watcher]
        self._orders += [(watcher, order) for order in suspicion._state.orders]

    def remove(self, id: int) -> None:
        """Removes a watcher, with no events. It first waits for any work in the background."""
        watcher = int(self._table.ids[self._row_of(id)])
        self._background.wait()
        self._table.remove(watcher)
        self._orders = [each for each in self._orders if each[0] != watcher]

    def eye(self, id: int) -> Eye:
        """A watcher's eye as of the latest frame, for `see` or `visibility`."""
        eye = eye_of(self._table.eyes[self._row_of(id)].tobytes())
        return replace(eye, owner=eye.owner or 0)

    def suspicion(self, id: int) -> Suspicion:
        """A copy of a watcher's settings and meters, which `add` takes back.

        It first waits for any work in the background.
        """
        row, suspicion = self._row_of(id), Suspicion()
        self._background.wait()
        suspicion._state = self._table.state_of(row)
        suspicion._state.orders = [order for watcher, order in self._orders if watcher == id]
        return suspicion

    def investigate(self, ids: Ids, position: ArrayLike, *, radius: float = 0.0) -> None:
        """Gives the order `Suspicion.investigate`."""
        self._order(ids, to_investigate(position, radius))

    def raise_alarm(self, ids: Ids, position: ArrayLike, *, target: int | None = None) -> None:
        """Gives the order `Suspicion.raise_alarm`."""
        self._order(ids, to_raise_alarm(position, target))

    def stand_down(self, ids: Ids) -> None:
        """Gives the order `Suspicion.stand_down`."""
        self._order(ids, Order("stand_down"))

    def stun(self, ids: Ids, seconds: float) -> None:
        """Gives the order `Suspicion.stun`."""
        self._order(ids, to_disable("stun", seconds))

    def blind(self, ids: Ids, seconds: float) -> None:
        """Gives the order `Suspicion.blind`."""
        self._order(ids, to_disable("blind", seconds))

    def add_light(self, id: int, light: LampT) -> LampT:
        """Gives a light the game's id, 0 to 2⁶³ - 1, turns it on if it is not, and returns it."""
        key = checks.whole("a light's id", id, 0, HIGHEST_WATCHER)
        if key in self._lamps:
            raise InputError(f"there is already a light with the id {key}")
        if not any(light is each for each in self._world.lights):
            self._world.add_light(light)
        self._lamps[key] = light
        return light

    def remove_light(self, id: int) -> None:
        """Turns off the light with this id, and frees the id."""
        key = checks.whole("a light's id", id, 0, HIGHEST_WATCHER)
        if key not in self._lamps:
            raise InputError(f"no light has the id {key}")
        if (light := self._lamps.pop(key)) in self._world.lights:
            self._world.remove_light(light)

    def update(
        self,
        time: float,
        *,
        entities: Table | None = None,
        bones: Table | Sequence[Table] | None = None,
        lights: Table | None = None,
        eyes: Table | None = None,
        sounds: Table | None = None,
        touches: Table | None = None,
        reports: Table | None = None,
        budget: int | None = None,
    ) -> WatchResult:
        """Takes one frame, advances the world and the meters to it, and returns the result.

        Each table is a dict of arrays with a row for each item. What is left out stays as it was.

        Args:
            time: The game's clock, in seconds. It must never fall.
            entities: The arguments of `World.move`, by name.
            bones: The arguments of `World.pose`, by name; or a list of such, one for each rig.
            lights: "ids" as given to `add_light`, and the other arguments of `World.set_lights`.
            eyes: "ids" of watchers, and any of "positions", "forwards" and "ups", each (n, 3).
            sounds: "positions" (n, 3) and "loudness", as for `Sound`. Optional are "makers" (ids
                of entities, or 0), "tags" (one string, or one for each), and "ids" (for
                `WatchResult.heard`; by default, row numbers).
            touches: "watchers" (ids) and "positions" (n, 3) of contacts with foes that the game has
                found. A watcher whose eye has an owner also feels as `feel` does.
            reports: "speakers" and "listeners": ids of watchers, in pairs. Each listener is told
                what its speaker knew after the previous update.
            budget: The most looks in this update, >= 0, or None for all that are due.

        Raises:
            InputError: The frame is refused, and nothing has changed.
        """
        self._give(True, time, entities, bones, lights, eyes, sounds, touches, reports, budget)
        return self.collect()

    def start(
        self,
        time: float,
        *,
        entities: Table | None = None,
        bones: Table | Sequence[Table] | None = None,
        lights: Table | None = None,
        eyes: Table | None = None,
        sounds: Table | None = None,
        touches: Table | None = None,
        reports: Table | None = None,
        budget: int | None = None,
    ) -> None:
        """As `update`, but the senses and meters work on another thread, and it does not wait.

        The arrays and the world may be changed as soon as it returns. If the thread falls behind,
        it skips to the newest frame, with the sounds, touches and reports of those that it skipped.
        """
        self._give(False, time, entities, bones, lights, eyes, sounds, touches, reports, budget)

    def poll(self) -> WatchResult | None:
        """Returns what has been finished since the last result, or None. It never waits.

        An error in the background is raised here, once. No event or sound is lost by it.
        """
        try:
            return self._background.take()
        except Exception as error:
            error.add_note(_ACCEPTED)
            raise

    def collect(self) -> WatchResult:
        """As `poll`, but it first waits for every frame that was started. One must have been."""
        self._background.wait()
        if (result := self.poll()) is None:
            raise InputError("there is nothing to collect; call start first")
        return result

    def _give(self, here: bool, time: float, *given: Any) -> None:
        """Checks all of a frame before it changes anything."""
        entities, bones, lights, eyes, sounds, touches, reports, budget = given
        world, table = self._world, self._table
        time = checks.number("time", time, -LATEST, LATEST)
        if time < (latest := max(self._time, table.time)):
            whose = "" if latest == self._time else ", the time of a suspicion that was added,"
            raise InputError(f"time must never fall, but went from {latest}{whose} to {time}")
        budget = HIGHEST_WATCHER if budget is None else checks.whole("budget", budget, 0, 2**31 - 1)
        pace = Pace(self.look_rate, self.max_staleness, budget)
        eyes, news = checked_eyes(table, eyes), checked_news(table, sounds, touches, reports)
        with world._table.lock:
            for sought in table.soughts:
                refuse_slips("foes", sought.foes, world._table.kinds)
                refuse_slips("clues", sought.clues, world._table.kinds)
            for change in checked_changes(world._table, self._lamps, entities, bones, lights):
                change()
            if self._time == -math.inf:
                world._table.movement.start()
            else:
                world._advance("watchers", time - self._time)
            seconds = 0.0 if self._time == -math.inf else time - self._time
            self._time, table.eyes = time, eyes
            news, self._orders = news._replace(orders=tuple(self._orders)), []
            try:
                snapshot = snapshot_of(world)
                hearing = Hearing.of(world, snapshot, self.occlusion)
                frame = WatchFrame(time, snapshot, eyes, pace, self.seed, self.threads, hearing)
                news = table.with_touches(news, snapshot, seconds)
                news = news._replace(logged=table.frames.frame_of(snapshot, time))
            except Exception as error:
                self._background.give(None, news, here)
                error.add_note(_ACCEPTED)
                raise
        self._background.give(frame, news, here)

    def _latest_time(self) -> float:
        self._background.wait()
        latest = max(self._time, self._table.time)
        return 0.0 if latest == -math.inf else latest

    def _keenness_of(self, id: int) -> Keenness:
        return self._table.keenness_of(self._row_of(id))

    def _places_of_foes_of(self, kind: str) -> dict[int, Triple]:
        """Where the eye is, by id, of each watcher to whom this kind is a foe."""
        table = self._table
        places = zip(table.configs.items(), table.eyes["position"].tolist(), strict=True)
        return {watcher: place for (watcher, config), place in places if config.is_foe(kind)}

    def _order(self, ids: Ids, order: Order) -> None:
        watchers = [checks.whole("a watcher's id", e, 0, HIGHEST_WATCHER) for e in listed(ids)]
        self._table.known_rows(np.array(watchers, np.int64))
        self._orders += [(watcher, order) for watcher in watchers]

    def _row_of(self, id: int) -> int:
        watcher = checks.whole("a watcher's id", id, 0, HIGHEST_WATCHER)
        return int(self._table.known_rows(np.array([watcher]))[0])

    def __reduce__(self) -> NoReturn:
        raise InputError("Watchers cannot be copied or pickled; keep each one's suspicion(id)")

    def __repr__(self) -> str:
        return f"<Watchers: {len(self._table.configs):,}>"
