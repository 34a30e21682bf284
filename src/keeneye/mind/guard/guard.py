"""`Guard`: a mind that keeps watch, and goes after what it notices."""

import math
from collections.abc import Iterable, Set
from typing import Any, cast

from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, SettingError, ValueT
from keeneye.mind.awareness.readings import Meter
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.guard.blackboard import ON_ITS_ROUND, ROUSED, Blackboard, State
from keeneye.mind.guard.calls import note_reports, with_calls
from keeneye.mind.guard.clues import ClueCall, Clues, vanishing_clues
from keeneye.mind.guard.destination import floor_beyond_barrier, floor_past
from keeneye.mind.guard.errand import shut_door, take_up_door
from keeneye.mind.guard.friends import friends_in
from keeneye.mind.guard.leads import note_leads, note_offers
from keeneye.mind.guard.legs import Legs
from keeneye.mind.guard.rest import NEW_VIEW, rest_after
from keeneye.mind.guard.search import Search, SearchState
from keeneye.mind.guard.slow_work import SlowWork
from keeneye.mind.guard.states import act
from keeneye.mind.guard.transitions import choose_state, stand_down
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigation.give_way import CLEARANCE
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.obstacles import approach_of, company_in, may_block, touching
from keeneye.mind.navigation.update import MAP_LATEST, can_coast
from keeneye.mind.navigator import Navigator
from keeneye.mind.storage.schema import checked
from keeneye.percepts.cue import Cue
from keeneye.percepts.intent import STILL, Intent
from keeneye.percepts.kinds import checked_kinds
from keeneye.percepts.moment import Moment
from keeneye.percepts.percept import Percept
from keeneye.percepts.seal import Remembered

__internal__ = (
    "Guard._blackboard",
    "Guard._compare",
    "Guard._may_review_late",
    "Guard._rests_through",
    "Guard._slow_work",
    "Guard._watched",
)

_NEAR, _CLOSE, _AHEAD = 30.0, 12.0, 7.0  # radii of its body
_FORESIGHT = 2.5  # seconds
_ON_EDGE = 0.25  # from which that shows in its behaviour
_FREE_TO_GLANCE = ON_ITS_ROUND | {"searching"}
_ORDERS = frozenset(["patrol", "speed", "run_speed", "map"])  # that change a walk at once


class _SavedSetting(Setting[ValueT]):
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
        shuts_doors: Whether, when calm, it shuts an open door that it has once seen shut.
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
    shuts_doors = _SavedSetting(checks.flag, doc="Whether it shuts the doors that should be.")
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
        shuts_doors: bool = True,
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
        self.patrol, self.valuables, self.shuts_doors = patrol, valuables, shuts_doors
        self._clues, self._search = Clues(self.suspicion, memory=self.memory), Search()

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
        return self._search.likelihood

    def investigate(self, position: ArrayLike, *, radius: float = 0.0) -> None:
        """Orders it to go and look at a place. As every order, it acts on its next thought."""
        self.suspicion.investigate(position, radius=radius)

    def raise_alarm(self, position: ArrayLike, *, target: int | None = None) -> None:
        """Orders it to run to a place, call its allies and search, for the foe with the id `target`
        or for anyone."""
        self.suspicion.raise_alarm(position, target=target)

    def stand_down(self) -> None:
        """Orders it to forget its suspicions and return to its patrol, no longer on edge."""
        self.suspicion.stand_down()

    def stun(self, seconds: float) -> None:
        """Has it stand still, senseless and silent, for a time that may be inf. 0 ends a stun."""
        self.suspicion.stun(seconds)

    def blind(self, seconds: float) -> None:
        """As `stun`, but it still hears, feels and calls, and turns toward what it notices."""
        self.suspicion.blind(seconds)

    def think(self, moment: Moment) -> Intent:
        """Updates the memory, map and suspicion from the moment, and returns what to do."""
        self._check_ready(moment)
        board, nav, suspicion, work = self._blackboard, self._nav, self.suspicion, self._slow_work
        work.rest, tended = None, board.door
        if work.config is not suspicion._state.config or work.revision != self._revision:
            self._take_up_settings()
        if board.post is None:
            board.post, board.post_yaw = moment.position, math.radians(moment.yaw)
        if suspicion._state.blind_at(moment.time):
            return self._think_blindly(moment)
        turn, calm = moment._turn, board.state not in ROUSED
        hindered = bool(moment.bumps) or self._must_watch_its_way(moment.time)
        has_turn = turn != "denied" and (hindered or turn != "allowed")
        work.wanted = hindered and not has_turn
        if moment.messages:
            self._clues._hear(moment.messages, moment.time)
            self._search._hear(moment.messages, moment.time)
        clues, work.vanished, in_the_way = list(work.vanished), (), False
        viewed = self._moment_to_review(
            moment, has_turn, calm and not hindered, bool(moment.sounds)
        )
        if viewed is not None:
            clues += self._review(viewed)
            if turn == "always":  # Otherwise a simulation says when to compare views.
                clues += self._clues._vanished(viewed.percept, viewed.time)
            in_the_way = self._note_company(moment)
        elif self._changes:
            self._changes = ()
        routine = turn == "due" and calm and not (hindered or in_the_way)
        clear = routine and can_coast(nav, moment)
        updater = self._learn(moment) if has_turn and not clear else None
        before = board.state, board.rank, board.stopped_at
        self._weigh(moment, moment.percept, clues)
        self.memory._time = moment.time  # so that a restored guard knows its clock
        legs = Legs(board, nav, cast(Map, self.map), work, moment, self._learn, updater)
        is_settled = before == (board.state, board.rank, board.stopped_at)
        intent = self._act(legs, is_settled, viewed is not None)
        intent = with_calls(
            board, self._clues, self._search, moment, intent, tended, viewed is not None
        )
        if board.state in ON_ITS_ROUND and self._may_rest():
            work.rest = rest_after(moment, intent, board, nav, suspicion._state, work.revision)
        return intent

    def _review(self, viewed: Moment) -> list[Cue]:
        """Takes in the whole of a view, and returns the clues in it."""
        board, percept = self._blackboard, viewed.percept
        self._look(viewed)
        board.looked_yaw, board.wary = viewed.yaw, self.suspicion._state.edge > _ON_EDGE
        clues = self._clues._amiss(percept, viewed.time, self._changes)
        if self._changes and may_block(self._changes, self.passable):
            self._nav.coasts_until = -math.inf
        return clues

    def _weigh(self, moment: Moment, percept: Percept | None, clues: list[Cue]) -> None:
        """Updates its meters, and from them its state."""
        board, suspicion, time = self._blackboard, self.suspicion, moment.time
        reports = [each for each in moment.messages if isinstance(each, Meter)]
        sounds = self._clues._unexplained(moment.sounds, time) if moment.sounds else ()
        suspicion.update(
            percept, time, sounds=sounds, touches=moment.touches, clues=clues, reports=reports
        )
        if moment.messages and not suspicion._state.stunned_at(time):
            note_offers(board, moment.messages, time)
        if suspicion._state.stood_down_at == time:
            stand_down(board, time)
            self._nav.coasts_until = -math.inf
        if (meters := suspicion.meters) or board.state != "patrolling":
            note_leads(board, meters, sounds, suspicion._state.config, moment.position)
            choose_state(board, meters, reports, moment, lambda each: self._floor_of(each, moment))
            if board.state != "searching":
                self._search.end()
            if reports:
                note_reports(board, reports, time)

    def _act(self, legs: Legs, is_settled: bool, has_looked: bool) -> Intent:
        board, clues, time = self._blackboard, self._clues, legs.moment.time
        tidies = board.shuts_doors and board.state in ON_ITS_ROUND
        if tidies and has_looked and board.door is None and clues._doors.ajar:
            take_up_door(legs, clues)
        intent = None if board.door is None else shut_door(legs, clues)
        if intent is None:
            self._search._map = self.map
            intent = act(legs, self._search, is_settled)
            if board.state != "searching":
                self._search.end()
        if intent.action == "open" and intent.at:
            opened = clues._doors.note_opening(self.memory, intent.at, time)
            if opened and tidies and not board.is_at_door and board.door not in opened:
                board.take_up(opened[0], time)
        elif time < board.glances_until and board.state in _FREE_TO_GLANCE and not intent.action:
            return intent._with(look_at=board.glance, _sweep=None)
        return intent

    def _think_blindly(self, moment: Moment) -> Intent:
        """It stands still, and takes up its state again when it can see."""
        board, work, time = self._blackboard, self._slow_work, moment.time
        is_stunned, tended = self.suspicion._state.stunned_at(time), board.door
        work.earlier, work.vanished, work.wanted, self._changes = None, (), False, ()
        if self.map is None:
            self.map = Map(moment.build)
        if not is_stunned:
            self._clues._hear(moment.messages, time)
        self._weigh(moment, None, [])
        board.take_up(None, time)
        if board.state == "searching":
            board.entered_at = time
        elif board.state == "investigating":
            board.reacted_at, board.stopped_at = board.reacted_at if board.foe else time, None
        legs = Legs(board, self._nav, self.map, work, moment, self._learn, None)
        legs.halt()
        if is_stunned:
            return STILL
        intent = STILL if board.state in ON_ITS_ROUND else legs.turn_to(board.last_known)
        board.lead = None  # It cannot go and look.
        return with_calls(board, self._clues, self._search, moment, intent, tended, False)

    def _compare(self, before: Moment, now: Moment, ids: Set[int]) -> None:
        """Notes which of the friends with these ids have vanished since its last thought."""
        state, work = self.suspicion._state, self._slow_work
        if before.time == self.memory._time and not state.blind_at(now.time):
            friends = friends_in(before.percept, state.config, before.time)
            missed = [each for each in friends if each[0] in ids]
            if found := vanishing_clues(missed, now.percept, now.time):
                work.vanished, work.rest = tuple(found), None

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
        if messages and any(type(each) is not ClueCall for each in messages):
            return False
        if not (work.config is state.config and rest.allows(time, motion) and state.idle_to(time)):
            return False
        if messages:
            self._clues._hear(messages, time)
        vars(self.memory)["_time"] = time
        if self._changes:
            self._changes = ()
        return True

    def _watched(self) -> Remembered:
        return self.memory._store.of_kinds(self._slow_work.watched)

    def _take_up_settings(self) -> None:
        work, suspicion = self._slow_work, self.suspicion
        suspicion._side_with("guard")
        suspicion._leave_fallen()
        clues, self._search.map = self._clues, self.map
        clues.suspicion, clues.memory, clues.valuables = suspicion, self.memory, self.valuables
        if not self.shuts_doors:
            self._blackboard.take_up(None, 0.0)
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
        if meter.cause == "sound" and not meter.in_sight:
            return floor_past(cast(Map, self.map), meter.position, moment.position)
        return floor_beyond_barrier(cast(Map, self.map), self.memory, moment.position, meter)

    def to_data(self) -> dict[str, Any]:
        """Returns a navigator's data, with the patrol, its settings, the state and any search."""
        watch = self._blackboard.to_data() | self._clues.to_data() | self._search.to_data()
        return super().to_data() | {"watch": watch}

    def from_data(self, data: dict[str, Any]) -> None:
        """Takes back what `to_data` gave."""
        watch, clues = data.get("watch"), Clues(self.suspicion, memory=self.memory)
        board, search = checked("watch", watch, Blackboard), checked("watch", watch, SearchState)
        clues.from_data(data["watch"])
        super().from_data(data)
        self._blackboard, self._clues, self._search._state = board, clues, search
        self._slow_work = SlowWork()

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
