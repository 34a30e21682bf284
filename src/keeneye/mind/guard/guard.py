"""`Guard`: a mind that keeps watch, and goes after what it notices."""

import math
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, SettingError
from keeneye.mind.awareness.readings import Meter
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.guard import stimuli
from keeneye.mind.guard.blackboard import ROUSED, Blackboard, State
from keeneye.mind.guard.destination import floor_beyond_barrier
from keeneye.mind.guard.rest import NEW_VIEW, rest_after
from keeneye.mind.guard.slow_work import SlowWork
from keeneye.mind.guard.states import StateActions, choose_state
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigation.give_way import CLEARANCE
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.obstacles import approach_of, company_in, may_block, touching
from keeneye.mind.navigation.update import MAP_LATEST, can_coast
from keeneye.mind.navigator import Navigator
from keeneye.mind.storage.schema import checked
from keeneye.percepts.cue import Cue
from keeneye.percepts.intent import Intent
from keeneye.percepts.kinds import checked_kinds
from keeneye.percepts.moment import Moment
from keeneye.percepts.seal import Remembered

__internal__ = (
    "Guard._blackboard",
    "Guard._may_review_late",
    "Guard._rests_through",
    "Guard._slow_work",
    "Guard._watched",
)

_NEAR, _CLOSE, _AHEAD = 30.0, 12.0, 7.0  # radii of its body
_FORESIGHT = 2.5  # seconds
_ON_ITS_ROUND = frozenset(["patrolling", "returning"])
_ORDERS = frozenset(["patrol", "speed", "run_speed", "map"])  # that change a walk at once


class _SavedSetting(Setting[float]):
    """A setting that is saved with the guard, and so is kept on its blackboard."""

    def _read(self, guard: "Guard") -> Any:
        return getattr(guard._blackboard, self._name)

    def __set__(self, guard: Any, value: Any) -> None:
        setattr(guard._blackboard, self._name, self._check(self._name, value, *self._limits))


class Guard(Navigator):
    """A stealth guard that patrols, investigates, chases, calls its allies and searches.

    It is a `Navigator` that chooses its own `goal`. Each argument is also an attribute, which can
    be set at any time.

    Args:
        patrol: Places (n, 3) for its feet, which it visits in turn. In a `Simulation`, a point in
            the air means the floor under it. With none, it keeps its first position and facing.
        speed: Metres a second, >= 0, on patrol. It investigates and searches at 1.3 times this.
        run_speed: Metres a second, >= 0, in a chase.
        pause: Seconds, >= 0, that it stands at each place of the patrol.
        patience: Seconds, >= 0, that it searches. With inf, it searches while any place is left.
        valuables: The kinds that it misses when they have gone, or have moved by over 0.5 m.
        suspicion: Who its foes are, and how soon it reacts. By default, `Suspicion()`. Other
            guards are friends unless they are named as foes.
        memory: The objects that it already knows. By default, none.
        map: The ground that it already knows. By default a `Simulation` gives it the
            `level_map`, and elsewhere it has none. With an empty `Map()` it learns by sight.
    """

    suspicion: Suspicion
    _valuables: frozenset[str]
    run_speed = _SavedSetting(checks.number, 0, doc="Metres a second in a chase.")
    pause = _SavedSetting(checks.number, 0, doc="Seconds at each place of the patrol.")
    patience = _SavedSetting(checks.number, 0, math.inf, doc="Seconds that a search lasts.")
    valuables = Setting(checked_kinds, doc="The kinds that are missed when they have gone.")

    def __init__(
        self,
        patrol: ArrayLike = (),
        *,
        speed: float = 1.2,
        run_speed: float = 4.0,
        pause: float = 2.0,
        patience: float = 20.0,
        valuables: Iterable[str] = ("treasure",),
        suspicion: Suspicion | None = None,
        memory: Memory | None = None,
        map: Map | None = None,
    ) -> None:
        self._slow_work = SlowWork()
        super().__init__(speed=speed, memory=memory, map=map)
        if not isinstance(suspicion, Suspicion | None):
            found = type(suspicion).__name__
            raise InputError(f"suspicion must be a keeneye.Suspicion() or None, not {found}")
        self.suspicion = Suspicion() if suspicion is None else suspicion
        self.suspicion._side_with("guard")
        self._blackboard = Blackboard(patrol=(), run_speed=0, pause=0, patience=0)
        self.run_speed, self.pause, self.patience = run_speed, pause, patience
        self.patrol, self.valuables = patrol, valuables

    @property
    def patrol(self) -> tuple[Triple, ...]:
        """The places that the guard visits in turn. Given others, it starts at their first."""
        return self._blackboard.patrol

    @patrol.setter
    def patrol(self, places: ArrayLike) -> None:
        board, rows = self._blackboard, checks.table("patrol", places, 3).tolist()
        if (patrol := tuple(map(tuple, rows))) != board.patrol:
            board.patrol, board.stops, board.leg = patrol, (), 0
            if board.state == "patrolling":
                board.stopped_at = None

    @property
    def state(self) -> State:
        """One of "patrolling", "turning", "investigating", "chasing", "searching", "returning"."""
        return self._blackboard.state

    @property
    def likelihood(self) -> tuple[Doubles, Doubles]:
        """In a search, places (n, 3) and the target's probability (n,) at each. Otherwise empty."""
        if (search := self._blackboard.search) is None:
            return np.zeros((0, 3)), np.zeros(0)
        chances = search.by_place()
        return search.places[chances > 0], chances[chances > 0]

    def think(self, moment: Moment) -> Intent:
        """Updates the memory, map and suspicion from the moment, and returns what to do."""
        self._check_ready(moment)
        board, nav, suspicion, work = self._blackboard, self._nav, self.suspicion, self._slow_work
        work.rest = None
        if work.config is not suspicion._state.config or work.revision != self._revision:
            self._take_up_settings()
        if board.post is None:
            board.post, board.post_yaw = moment.position, math.radians(moment.yaw)
        turn, calm = moment._turn, board.state not in ROUSED
        hindered = bool(moment.bumps) or self._must_watch_its_way(moment.time)
        has_turn = turn != "denied" and (hindered or turn != "allowed")
        work.wanted = hindered and not has_turn
        stimuli.note_calls(board, moment.messages, moment.time)
        sounds = stimuli.unexplained_sounds(board, moment) if moment.sounds else []
        clues: list[Cue] = []
        in_the_way = False
        percept = moment.percept
        viewed = self._moment_to_review(moment, has_turn, calm and not hindered, bool(sounds))
        looks = viewed is not None
        if viewed is not None:
            self._look(viewed)
            board.looked_yaw, in_the_way = viewed.yaw, self._note_company(moment)
            clues = stimuli.thefts(board, self._changes, self.memory, self._valuables)
            board.intruder |= bool(clues)
            clues += stimuli.opened_doors(board, self._changes, self.memory, suspicion)
            if self._changes and may_block(self._changes, self.passable):
                nav.coasts_until = -math.inf
        elif self._changes:
            self._changes = ()
        if sounds:
            sounds = stimuli.not_of_friends(sounds, self.memory, suspicion, moment.time)
        routine = turn == "due" and calm and not (hindered or in_the_way)
        clear = routine and can_coast(nav, moment)
        updater = self._learn(moment) if has_turn and not clear else None
        reports = [each for each in moment.messages if isinstance(each, Meter)]
        suspicion.update(percept, moment.time, sounds=sounds, clues=clues, reports=reports)
        self.memory._time = moment.time  # so that a restored guard knows its clock
        before = board.state, board.rank
        if (meters := suspicion.meters) or board.state != "patrolling":
            choose_state(board, meters, reports, moment.time, lambda m: self._floor_of(m, moment))
        actions = StateActions(board, nav, cast(Map, self.map), work, moment, self._learn, updater)
        coasts = before == (board.state, board.rank) and actions.can_coast()
        intent = actions.coast() if coasts else actions.act()
        intent = stimuli.with_messages(board, self.memory, suspicion, moment, intent, looks)
        if board.state in _ON_ITS_ROUND and self._may_rest():
            work.rest = rest_after(moment, intent, board, nav, suspicion._state, work.revision)
        return intent

    def _may_rest(self) -> bool:
        """Whether it knows the level, and no code of the game's expects every thought."""
        is_stock = getattr(self.think, "__func__", None) is Guard.think
        return is_stock and self.map is not None and self.map._knows_level

    def _rests_through(
        self, time: float, motion: list[float], intent: Intent, messages: tuple[Any, ...]
    ) -> bool:
        """Takes the place of a thought that is not its turn and has no news, if that would change
        nothing but its clocks. `motion` is as for `Rest.allows`, and `intent` is its body's."""
        work = self._slow_work
        if (rest := work.rest) is None or rest.intent is not intent:
            return False
        state = self.suspicion._state
        if rest.revision != self._revision or rest.suspicion is not state:
            return False
        if messages and not stimuli.are_calls(messages):
            return False
        if not (work.config is state.config and rest.allows(time, motion) and state.idle_to(time)):
            return False
        if messages:
            stimuli.note_calls(self._blackboard, messages, time)
        vars(self.memory)["_time"] = time
        if self._changes:
            self._changes = ()
        return True

    def _watched(self) -> Remembered:
        return self.memory._store.of_kinds(self._slow_work.watched)

    def _take_up_settings(self) -> None:
        work, suspicion = self._slow_work, self.suspicion
        suspicion._side_with("guard")
        work.config, work.revision = suspicion._state.config, self._revision
        work.sought, work.watched = suspicion._state.sought, self.valuables | {"door"}

    def _moment_to_review(
        self, moment: Moment, has_turn: bool, at_ease: bool, has_heard: bool
    ) -> Moment | None:
        """Without news, a guard at ease reviews the view of its thought before, which a
        simulation can draw on any step in between."""
        board, work, percept = self._blackboard, self._slow_work, moment.percept
        earlier, work.earlier = work.earlier, None
        is_late = at_ease and earlier is not None and earlier.time == self.memory._time
        if (
            (has_turn and not is_late)
            or (board.state not in ROUSED and (has_heard or not percept._is_quiet(work.sought)))
            or self.memory._has_news(percept, work.watched)
        ):
            return moment
        if has_turn:
            return earlier
        if board.alone and abs(math.remainder(moment.yaw - board.looked_yaw, 360)) > NEW_VIEW:
            if not at_ease:
                return moment
            work.wanted = True
        return None

    def _may_review_late(self, time: float) -> bool:
        """Whether, without news, a turn will do with the view of the thought before."""
        return self._blackboard.state not in ROUSED and not self._must_watch_its_way(time)

    def _must_watch_its_way(self, time: float) -> bool:
        """Whether it needs its whole view on every thought."""
        nav, map = self._nav, self.map
        if map is None or not map._knows_level or nav.gives_way_to is not None:
            return True
        return nav.mapped_at + MAP_LATEST <= time < nav.doubts_until

    def _note_company(self, moment: Moment) -> bool:
        """Returns whether anyone that it has just seen is near the way ahead."""
        board, radius, (x, y, z) = self._blackboard, moment.build.radius, moment.position
        company = company_in(self.memory, moment.time)
        near = company and list(touching(company, moment.position, _NEAR * radius))
        gaps = [math.hypot(*approach_of(each, moment, _FORESIGHT)[1:]) for each in near]
        board.alone = min(gaps, default=math.inf) > _CLOSE * radius
        if board.alone:
            return False
        if min(gaps) < CLEARANCE * radius:
            return True
        yaw, reach = math.radians(moment.yaw), _AHEAD * radius
        return any(touching(near, (x + reach * math.cos(yaw), y + reach * math.sin(yaw), z), reach))

    def _floor_of(self, meter: Meter, moment: Moment) -> Triple | None:
        return floor_beyond_barrier(cast(Map, self.map), self.memory, moment.position, meter)

    def to_data(self) -> dict[str, Any]:
        """Returns a navigator's data, with the patrol, its settings, the state and any search."""
        return super().to_data() | {"watch": self._blackboard.to_data()}

    def from_data(self, data: dict[str, Any]) -> None:
        """Takes back what `to_data` gave."""
        board = checked("watch", data.get("watch"), Blackboard)
        super().from_data(data)
        self._blackboard = board

    def _named_kinds(self) -> dict[str, frozenset[str]]:
        return super()._named_kinds() | {"valuables": self.valuables}

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuses the two settings that `Guard.think` overwrites."""
        own = name in ("goal", "within") and type(self).think is Guard.think
        if own and hasattr(self, "_blackboard"):
            raise SettingError(f"a guard chooses its own {name}; to post it, set patrol = [place]")
        super().__setattr__(name, value)
        if name in _ORDERS and hasattr(self, "_blackboard"):
            self._nav.coasts_until = -math.inf

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.state}>"
