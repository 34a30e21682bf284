"""`Character`: a mind in a body, and how its targets and kind follow from the mind."""

import math
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, Protocol, TypeAlias

from keeneye.body.body import Body, require
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError, KeeneyeError
from keeneye.core.settings import Strict
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.guard import Guard
from keeneye.mind.memory.memory import Memory
from keeneye.mind.mind import Mind
from keeneye.mind.navigator import Navigator
from keeneye.mind.reactive import Reactive
from keeneye.percepts.eye import Eye
from keeneye.percepts.intent import STILL, Intent
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought, checked_kinds, refuse_slips
from keeneye.percepts.moment import Moment
from keeneye.percepts.percept import checked_channels
from keeneye.scene.entity import Entity

__internal__ = (
    "Character._body",
    "Character._entity",
    "Character._first_step",
    "Character._heard",
    "Character._keen",
    "Character._keenness",
    "Character._kind",
    "Character._label",
    "Character._lens",
    "Character._mind",
    "Character._moment",
    "Character._owed_at",
    "Character._phase",
    "Character._prepare",
    "Character._settings",
    "Character._targets",
    "Character._think",
    "Character._think_rate",
    "Character._suspicion",
    "Character._wants",
)

_ORDINARY = Keenness()
_NO_CHANNELS = Mind.channels


class Thinker(Protocol):
    """Any mind. It may also have `channels`: the names of the optional channels that it needs."""

    def think(self, moment: Moment, /) -> Intent: ...


class _MomentSource(Protocol):
    def __getitem__(self, index: int, /) -> Moment: ...


_Unread: TypeAlias = tuple[_MomentSource, int]  # the moment of a thought that it rested through


class Default(Enum):
    """An argument that is left to follow from the mind."""

    BY_MIND = "by the mind"

    def __repr__(self) -> str:
        return f"<{self.value}>"


class Character(Strict):
    """A mind in a body, as `Simulation.add` returns it.

    Its `mind`, `eye`, `keenness` and `targets` can be set at any time.

    Attributes:
        stats: Its own numbers, such as "health", for rules to change.
        action: The word and point that its intent asked for on the latest step, or None.
    """

    stats: dict[str, float]
    action: tuple[str, Triple | None] | None

    def __init__(
        self,
        mind: Thinker,
        body: Body,
        eye: Eye,
        keenness: Keenness | Default | None,
        targets: frozenset[str],
        stats: Mapping[str, float],
        *,
        has_usual_kind: bool,
        think_rate: float | None,
        phase: float,
        heard: int,
    ) -> None:
        self.stats, self.action = dict(stats), None
        self._moment: Moment | _Unread | None = None
        self._mind, self._body, self._entity, self._name = mind, body, body.entity, body.entity.name
        self._lens, self._keenness, self._targets = eye, keenness, targets
        self._has_usual_kind = has_usual_kind
        self._suspicion: Suspicion | None = None  # the one that has been told its targets
        self._think_rate, self._phase, self._first_step = think_rate, phase, 0
        self._heard = heard  # how many entries of the `SoundLog` it has had
        self._owed_at = math.inf  # when a turn that it has not had fell due
        self._sought()
        # What `_prepare` has worked out, and from which settings.
        self._settings: tuple[Any, ...] = ()
        self._wants: tuple[Sought, frozenset[str]] = Sought(targets), frozenset()  # and channels
        self._keen: Keenness | None = None
        self._kind: str | None = None
        self._revisions = -1  # the table's count when `_kind` was last checked

    @property
    def mind(self) -> Thinker:
        """What thinks for it.

        A new mind keeps the `targets` that were given. If the kind was left to its default, a
        mind with a `suspicion` makes the character a "guard".
        """
        return self._mind

    @mind.setter
    def mind(self, value: Thinker) -> None:
        self._mind, self._settings = checked_mind(value), ()
        if self._has_usual_kind and self.entity._present and self.entity.kind == "npc":
            self.entity.kind = usual_kind(value, self._targets)

    @property
    def eye(self) -> Eye:
        """Its eye, where its head is now. Setting it takes only the fov, size and so on."""
        return self._body.eye(self._lens)

    @eye.setter
    def eye(self, value: Eye) -> None:
        require("eye", value, Eye)
        self._lens = value

    @property
    def keenness(self) -> Keenness | None:
        """How well it makes out its targets. With None it notices all that is in view."""
        if isinstance(self._keenness, Default):
            return _ORDINARY if self._targets or suspicion_of(self._mind) else None
        return self._keenness

    @keenness.setter
    def keenness(self, value: Keenness | None) -> None:
        if value is not None:
            require("keenness", value, Keenness)
        self._keenness = value

    @property
    def targets(self) -> frozenset[str]:
        """The kinds that it must make out by light and contrast.

        For a mind with a `suspicion` they are its foes and clues. Setting them then keeps the
        clues that are listed, and makes foes of the rest.
        """
        sought = self._sought()
        suspicion = suspicion_of(self._mind)
        return sought.foes.union(suspicion.clues if suspicion else ())

    @targets.setter
    def targets(self, value: str | Iterable[str]) -> None:
        kinds = checked_kinds("targets", value)
        refuse_slips("targets", kinds, self.entity._table.kinds)
        if suspicion := suspicion_of(self._mind):
            suspicion.clues = {
                kind: each for kind, each in suspicion.clues.items() if kind in kinds
            }
            _aim(self._mind, suspicion, kinds)
        self._targets = kinds

    @property
    def body(self) -> Body:
        """The body that carries out its intents."""
        return self._body

    @property
    def entity(self) -> Entity:
        """The entity that others see."""
        return self._entity

    @property
    def name(self) -> str | None:
        """The name that it was added with."""
        return self._name

    @property
    def intent(self) -> Intent:
        """The intent that it is following."""
        return self._body.intent

    @property
    def moment(self) -> Moment | None:
        """The latest moment that it thought about, or None before its first step."""
        if isinstance(moment := self._moment, tuple):
            moment = self._moment = moment[0][moment[1]]
        return moment

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_moment": self.moment}

    def __repr__(self) -> str:
        return f"<Character {self._label()}>"

    def _label(self) -> str:
        return repr(self._name) if self._name else f"with the id {self.entity.id}"

    def _sought(self) -> Sought:
        """Its foes and clues. A suspicion that is new is first given its targets and its side."""
        if suspicion := suspicion_of(self._mind):
            if suspicion is not self._suspicion:
                self._suspicion = suspicion
                if unclaimed(self._mind, self._targets):
                    self._targets = frozenset()  # The foes that were named later replace them.
                _take_targets(self._mind, suspicion, self._targets)
            suspicion._side_with(self.entity.kind)
            return suspicion._sought
        return Sought(self._targets)

    def _prepare(self, kinds: frozenset[str], revisions: int) -> bool:
        """Takes up any new settings before a thought, and returns whether there were some.

        The arguments are those of the world's table.
        """
        if self._revisions != revisions:
            self._revisions = revisions
            self._settings = self._settings if self._entity.kind == self._kind else ()
        if self._settings == self._settings_under(kinds):
            return False
        check_spelling(self._mind, self._targets, kinds)
        self._body._allow_speed(_top_speed(self._mind))
        self._wants = self._sought(), self._channels()
        self._keen, self._kind = self.keenness, self.entity.kind
        self._settings = self._settings_under(kinds)
        return True

    def _settings_under(self, kinds: frozenset[str]) -> tuple[Any, ...]:
        """All that `_prepare` reads but its kind. Nothing in it is changed in place."""
        mind: Any = self._mind
        suspicion = getattr(mind, "suspicion", None)
        return (
            kinds,
            self._targets,
            self._keenness,
            mind._revision if isinstance(mind, Mind) else id(getattr(mind, "memory", None)),
            (suspicion, suspicion._state.config) if isinstance(suspicion, Suspicion) else None,
            getattr(mind, "channels", _NO_CHANNELS) is _NO_CHANNELS or self._channels(),
        )

    def _channels(self) -> frozenset[str]:
        try:
            return checked_channels(getattr(self._mind, "channels", ()))
        except InputError as error:
            raise InputError(f"the mind of character {self._label()}: {error}") from None

    def _think(self, moment: Moment) -> Intent:
        """Returns the intent, which is `STILL` if the character was removed meanwhile."""
        vars(self)["_moment"] = moment  # quicker than through `Strict`
        if self._suspicion is not None:
            self._suspicion._state.follow()
        try:
            intent = self._mind.think(moment)
        except Exception as error:
            raise KeeneyeError(
                f"the mind of character {self._label()} failed at {moment.time:g} s: "
                f"{type(error).__name__}: {error}"
            ) from error
        if not isinstance(intent, Intent):
            raise InputError(
                f"the mind of character {self._label()} must return a keeneye.Intent from think, "
                f"not {type(intent).__name__}"
            )
        with self._body._lock:
            if not self._entity._present:
                return STILL
            self._body.follow(intent)
        return intent


def checked_mind(mind: Any) -> Thinker:
    """`mind`, which must be able to think."""
    if isinstance(mind, type):
        raise InputError(f"a mind must be an object, not a class; call it, as in {mind.__name__}()")
    if not callable(getattr(mind, "think", None)):
        raise InputError(f"a mind needs a method think(moment), which {type(mind).__name__} lacks")
    thinker: Thinker = mind
    return thinker


def parts_of(mind: object) -> dict[str, object]:
    """Its parts that can serve only one body, by name. Other thinkers may keep no state."""
    parts = {"mind": mind, "memory": getattr(mind, "memory", None), "suspicion": suspicion_of(mind)}
    return {
        name: part for name, part in parts.items() if isinstance(part, Mind | Memory | Suspicion)
    }


def _top_speed(mind: Thinker) -> float:
    """The highest speed that a built-in mind has been told to go at, or 0 for another mind."""
    if isinstance(mind, Reactive):
        return max(mind.walk, mind.run)
    if isinstance(mind, Guard):
        return max(mind.speed, mind.run_speed)
    return mind.speed if isinstance(mind, Navigator) else 0.0


def suspicion_of(mind: object) -> Suspicion | None:
    """The mind's `Suspicion`. A mind of any class that has one is treated as a guard."""
    suspicion = getattr(mind, "suspicion", None)
    return suspicion if isinstance(suspicion, Suspicion) else None


def usual_kind(mind: Thinker, targets: frozenset[str]) -> str:
    """The kind of a character that is given none."""
    suspicion = suspicion_of(mind)
    return "guard" if suspicion and "guard" not in targets | suspicion.foes else "npc"


def check_spelling(mind: Thinker, targets: frozenset[str], known: frozenset[str]) -> None:
    """Refuses a kind in the mind's settings that is a misspelling of one of the `known`."""
    if suspicion := suspicion_of(mind):
        suspicion._check_spelling(known)
    else:
        refuse_slips("targets", targets, known)
    if isinstance(mind, Mind):
        mind._check_spelling(known)


def unclaimed(mind: Thinker, targets: frozenset[str]) -> frozenset[str]:
    """Those of `targets` that contradict the foes that the mind's suspicion was given."""
    suspicion = suspicion_of(mind)
    if suspicion is None or not suspicion._state.config.chosen:
        return frozenset()
    return targets - suspicion.foes - _harmless(mind, suspicion) - set(suspicion.clues)


def _take_targets(mind: Thinker, suspicion: Suspicion, targets: frozenset[str]) -> None:
    """Makes the suspicion look out for `targets`, as well as any foes that it was given."""
    if targets:
        _aim(
            mind, suspicion, targets | suspicion.foes if suspicion._state.config.chosen else targets
        )


def _aim(mind: Thinker, suspicion: Suspicion, targets: frozenset[str]) -> None:
    """Makes foes of `targets`. A friend or a valuable becomes a clue of no strength instead."""
    harmless = (targets & _harmless(mind, suspicion)) - suspicion.foes
    suspicion.foes = targets - harmless - (suspicion.clues.keys() - suspicion.foes)
    suspicion.clues = dict.fromkeys(sorted(harmless), 0.0) | dict(suspicion.clues)


def _harmless(mind: Thinker, suspicion: Suspicion) -> frozenset[str]:
    return suspicion.friends | (mind.valuables if isinstance(mind, Guard) else frozenset())
