"""`Suspicion`: percepts, sounds, clues and reports in; levels and events out."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, Strict, ValueT
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.ledger import FOREVER
from keeneye.mind.awareness.meaning import Meaning
from keeneye.mind.awareness.orders import Order, to_disable, to_investigate, to_raise_alarm
from keeneye.mind.awareness.readings import Event, Level, Meter
from keeneye.mind.awareness.suspicion_state import (
    SuspicionState,
    cue_evidence,
    report_evidence,
)
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import CLUED, EVIDENCE, SOUNDED, TOUCHED, kind_named
from keeneye.percepts.kinds import Sought, checked_kinds, refuse_slips
from keeneye.percepts.moment import LATEST
from keeneye.percepts.percept import Percept

__internal__ = (
    "Suspicion._check_spelling",
    "Suspicion._leave_fallen",
    "Suspicion._side_with",
    "Suspicion._sought",
    "Suspicion._state",
)

_DEFAULT_FOES = ("npc", "player")
_LISTS = frozenset((list, tuple))
# Where the kinds are, when rows of `EVIDENCE` are read as 32-bit numbers.
_KINDS = slice(1, None, EVIDENCE.itemsize // 4)


class _SuspicionSetting(Setting[ValueT]):
    """A setting that is kept in the config, which checks it against the others."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def _read(self, suspicion: "Suspicion") -> Any:
        return getattr(suspicion._state.config, self._name)

    def __set__(self, suspicion: Any, value: Any) -> None:
        suspicion._reconfigure(**{self._name: value})


class Suspicion(Strict):
    """One guard's awareness meters: one for each foe, and one for each place with other evidence.

    Each argument is also an attribute, which can be set at any time. An order, such as
    `investigate` or `stun`, is carried out in the next update, with no reaction delay.

    Args:
        foes: The kinds that raise a meter when recognised.
        friends: Kinds that never raise a meter, even if they are among the foes. A glimpse that
            turns out to be a friend is dropped. In a `Simulation` the guard's own kind is a friend
            too, unless you name it in `foes`. The sight of a friend's body, whose kind is such as
            "fallen guard", is a clue with the tag "fallen".
        clues: Kinds that count as a clue, once for each entity, with their strengths, >= 0. For
            example, `{"bloodstain": 6}`.
        observance: A factor, >= 0, on the rate at which meters fill.
        memory: Seconds, > 0, for a full meter to drain. With inf, meters never drain.
        reaction_delay: Seconds, >= 0, from a change in a meter to its event and level.
        thresholds: Where "curious", "searching" and "alert" begin: rising, above 0 and up to 1.
        hysteresis: How far below its threshold a level lasts: >= 0, and under the first threshold.
        trust: The share, 0 to 1, of an ally's reported meter that the guard takes on.
        reach: Metres, >= 0, beyond the radius of each, within which a cue belongs to a meter.
        wariness: Seconds, >= 0, that the guard stays on edge after it was alert or heard an ally
            who was. Every stimulus counts double for half of that time, and then less and less.
        habituation: The share, 0 to 1, of its effect that a cue loses each time that it is
            repeated. A foe, its glimpse or shadow, and a touch always count in full.
        tags: What cues with each tag mean, as a `Meaning` or a dict of its fields. They go on top
            of the usual ones: "alarm", "explosion", "fallen", "gunshot", "scream" and "vanished"
            alert the guard at once; and those, "footstep", "glare" and "theft" never habituate.
    """

    friends = _SuspicionSetting[frozenset[str]]("The kinds that never raise a meter.")
    observance = _SuspicionSetting[float]("How fast meters fill.")
    memory = _SuspicionSetting[float]("Seconds for a full meter to drain.")
    reaction_delay = _SuspicionSetting[float]("Seconds from a change to its event and level.")
    thresholds = _SuspicionSetting[Triple]('Where "curious", "searching" and "alert" begin.')
    hysteresis = _SuspicionSetting[float]("How far below its threshold a level lasts.")
    trust = _SuspicionSetting[float]("The share of an ally's meter that is taken on.")
    reach = _SuspicionSetting[float]("Metres within which a cue belongs to a meter.")
    wariness = _SuspicionSetting[float]("Seconds that the guard stays on edge after an alarm.")
    habituation = _SuspicionSetting[float]("The share that a cue loses with each repetition.")

    def __init__(
        self,
        *,
        foes: Iterable[str] = _DEFAULT_FOES,
        friends: Iterable[str] = (),
        clues: Mapping[str, float] | None = None,
        observance: float = 1.0,
        memory: float = 20.0,
        reaction_delay: float = 0.25,
        thresholds: Triple = (0.25, 0.5, 0.9),
        hysteresis: float = 0.1,
        trust: float = 0.75,
        reach: float = 3.0,
        wariness: float = 300.0,
        habituation: float = 0.25,
        tags: Mapping[str, Meaning | Mapping[str, Any]] | None = None,
    ) -> None:
        config = SuspicionConfig(
            foes=foes,  # type: ignore[arg-type]
            friends=friends,  # type: ignore[arg-type]
            clues={} if clues is None else clues,  # type: ignore[arg-type]
            observance=observance,
            memory=memory,
            reaction_delay=reaction_delay,
            thresholds=thresholds,
            hysteresis=hysteresis,
            trust=trust,
            reach=reach,
            wariness=wariness,
            habituation=habituation,
            tags={} if tags is None else tags,  # type: ignore[arg-type]
            chosen=foes is not _DEFAULT_FOES,
        )
        self._state = SuspicionState(config)
        self._known: frozenset[str] = frozenset()  # the kinds that are known to exist
        self._spelt: frozenset[int] = frozenset()  # codes of those that the settings have passed

    @property
    def foes(self) -> frozenset[str]:
        """The kinds that raise a meter. Any that you set here cease to be friends."""
        return self._state.foes

    @foes.setter
    def foes(self, value: Iterable[str]) -> None:
        kinds = checked_kinds("foes", value)
        self._reconfigure(foes=kinds, friends=self.friends - kinds, chosen=True)

    @property
    def clues(self) -> Mapping[str, float]:
        """The kinds that are clues, with their strengths. To change them, assign a new mapping."""
        return MappingProxyType(self._state.config.clues)

    @clues.setter
    def clues(self, value: Mapping[str, float] | None) -> None:
        self._reconfigure(clues={} if value is None else value)

    @property
    def tags(self) -> Mapping[str, Meaning]:
        """What each tag means, with the usual ones. To change them, assign a new mapping."""
        return MappingProxyType(self._state.config.tags)

    @tags.setter
    def tags(self, value: Mapping[str, Meaning | Mapping[str, Any]] | None) -> None:
        self._reconfigure(tags={} if value is None else value)

    def update(
        self,
        percept: Percept | None,
        time: float,
        *,
        sounds: Iterable[Cue] = (),
        touches: Iterable[Cue] = (),
        clues: Iterable[Cue] = (),
        reports: Iterable[Meter] = (),
    ) -> list[Event]:
        """Advances the meters to `time`, and returns the events since the last update, in order.

        Args:
            percept: What the guard sees at that time, or None on a tick when it does not look.
            time: Absolute seconds, which must never fall.
            sounds: Cues from `hear`. Each counts every time that it is given.
            touches: What the guard feels. Each counts every time that it is given.
            clues: Each counts unless one was given within 0.5 m and `memory` seconds.
            reports: What an ally's `reports()` returned. Join several with `+`.
        """
        state, evidence = self._state, b""
        if type(time) is not float or not -LATEST <= time <= LATEST:
            time = checks.number("time", time, -LATEST, LATEST)
        if time < state.time:
            raise InputError(f"time must never fall, but went from {state.time} to {time}")
        if percept is not None:
            if not isinstance(percept, Percept):
                given = type(percept).__name__
                hint = "; perceive returns one for each eye, and a view has percept()"
                raise InputError(f"expected one keeneye.Percept or None, not {given}{hint}")
            if state.stirred or percept._is_drawn or not percept._is_quiet(state.sought):
                evidence = state.evidence_in(percept, time)
                self._check_spelling_against(evidence)
        # Nearly always these four are empty lists, which need no further check.
        if type(sounds) not in _LISTS or sounds:
            evidence += cue_evidence("sounds", SOUNDED, sounds)
        if type(touches) not in _LISTS or touches:
            evidence += cue_evidence("touches", TOUCHED, touches)
        if type(clues) not in _LISTS or clues:
            evidence += cue_evidence("clues", CLUED, clues)
        if type(reports) not in _LISTS or reports:
            evidence += report_evidence(reports)
        return state.update(time, percept, evidence)

    @property
    def level(self) -> Level:
        """The highest level of any meter: "unaware", "curious", "searching" or "alert"."""
        return self._state.level

    @property
    def meters(self) -> tuple[Meter, ...]:
        """A reading of each meter, from the highest level and value to the lowest."""
        return self._state.meters()

    def meter(self, target: int) -> Meter | None:
        """The meter of the target with this id, or None if there is none."""
        target = checks.whole("a target's id (entity.id)", target, 0, 2**31 - 1)
        return next((meter for meter in self.meters if meter.target == target), None)

    def reports(self) -> tuple[Meter, ...]:
        """What the guard would tell an ally: the meters whose level is above "unaware".

        A guard that is stunned tells nothing.
        """
        if (state := self._state).stunned_at(state.time):
            return ()
        return tuple([meter for meter in state.meters() if meter.level != "unaware"])

    @property
    def on_edge(self) -> float:
        """1 during an alarm and for half of `wariness` after it. Then it falls to 0."""
        return self._state.edge

    @property
    def stunned(self) -> float:
        """Seconds for which the guard stays stunned, as of the latest update, or 0."""
        return self._seconds_left("stun")

    @property
    def blinded(self) -> float:
        """Seconds for which the guard stays blind or stunned, as of the latest update, or 0."""
        return max(self._seconds_left("blind"), self.stunned)

    def investigate(self, position: ArrayLike, *, radius: float = 0.0) -> None:
        """Orders a meter at "searching", at a place that may be wrong by `radius` metres."""
        self._state.orders.append(to_investigate(position, radius))

    def raise_alarm(self, position: ArrayLike, *, target: int | None = None) -> None:
        """Orders a full meter at a place: that of the foe with the id `target`, or an anonymous
        one."""
        self._state.orders.append(to_raise_alarm(position, target))

    def stand_down(self) -> None:
        """Orders every meter emptied. The guard is no longer on edge, and ignores reports of what
        happened before. A foe that is still in view fills its meter anew."""
        self._state.orders.append(Order("stand_down"))

    def stun(self, seconds: float) -> None:
        """Stops every sense for a time, which may be inf. The meters drain meanwhile, and what the
        guard had not yet reacted to is lost. It never shortens an earlier stun, but 0 ends one."""
        self._state.orders.append(to_disable("stun", seconds))

    def blind(self, seconds: float) -> None:
        """As `stun`, but only for sight. The guard still hears and feels."""
        self._state.orders.append(to_disable("blind", seconds))

    @property
    def _sought(self) -> Sought:
        return self._state.targets

    def _seconds_left(self, verb: str) -> float:
        now = 0.0 if self._state.time == -math.inf else self._state.time
        until = self._state.until(verb, now)
        return math.inf if until >= FOREVER else max(until - now, 0.0)

    def _leave_fallen(self) -> None:
        """Notes that the bodies of friends will be given as clues, so sighting one adds nothing."""
        if self._state.config.finds_fallen:
            self._reconfigure(finds_fallen=False)

    def _reconfigure(self, **changes: Any) -> None:
        self._state.reconfigure(replace(self._state.config, **changes))
        self._spelt = frozenset()

    def _side_with(self, kind: str | None) -> None:
        """Notes that `kind` is the guard's own."""
        if kind is not None and kind not in (own := self._state.config.own_kinds):
            self._reconfigure(own_kinds=own | {kind})

    def _check_spelling(self, kinds: frozenset[str]) -> None:
        """Notes that these kinds exist, and refuses a setting that misspells one."""
        known, config = self._known | kinds, self._state.config
        named = {"foes": config.foes, "friends": config.friends, "clues": frozenset(config.clues)}
        unnamed = known.difference(*named.values())
        for name, own in named.items():
            refuse_slips(name, own - known, unnamed)
        self._known = known

    def _check_spelling_against(self, evidence: bytes) -> None:
        codes = memoryview(evidence).cast("i")[_KINDS]
        if not self._spelt.issuperset(codes):
            self._check_spelling(frozenset(kind_named(code) or "" for code in codes))
            self._spelt = self._spelt.union(codes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spelt": frozenset()}  # Codes hold only in this process.

    def __repr__(self) -> str:
        return f"<Suspicion: {self.level}, meters: {len(self.meters)}>"
