"""A mind in a body, with the senses between them."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from keeneye.errors import InputError, KeeneyeError
from keeneye.geometry.arrays import Triple
from keeneye.mind.mind import Mind
from keeneye.percepts.eye import Eye
from keeneye.percepts.intent import Intent
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.moment import Moment
from keeneye.percepts.percept import checked_channels
from keeneye.scene.entity import Entity
from keeneye.sim.body import Body


class Thinker(Protocol):
    """Any mind. It may also have `channels`: the names of the optional channels that it needs."""

    def think(self, moment: Moment, /) -> Intent: ...


class Character:
    """Made by `Simulation.add`."""

    def __init__(
        self,
        mind: Thinker,
        body: Body,
        lens: Eye,
        keenness: Keenness | None,
        targets: frozenset[str],
        stats: Mapping[str, float],
    ) -> None:
        self.stats = dict(stats)  # his own numbers, such as "health", for rules to change
        self.moment: Moment | None = None  # the latest that he thought about
        self.action: tuple[str, Triple | None] | None = None  # asked for on the latest step
        self._mind, self._body, self._name = mind, body, body.entity.name
        self._lens, self._keenness, self._targets = lens, keenness, targets

    @property
    def mind(self) -> Thinker:
        """It can be exchanged at any time."""
        return self._mind

    @mind.setter
    def mind(self, value: Thinker) -> None:
        self._mind = checked_mind(value)

    @property
    def body(self) -> Body:
        """What carries out his intents."""
        return self._body

    @property
    def entity(self) -> Entity:
        """What others see of him."""
        return self._body.entity

    @property
    def name(self) -> str | None:
        """The name that he was added with."""
        return self._name

    @property
    def intent(self) -> Intent:
        """What he is doing."""
        return self._body.intent

    def __repr__(self) -> str:
        return f"<Character {self._label()}>"

    def _label(self) -> str:
        return repr(self._name) if self._name else f"with the id {self.entity.id}"

    def _channels(self) -> frozenset[str]:
        try:
            return checked_channels(getattr(self._mind, "channels", ()))
        except InputError as error:
            raise InputError(f"the mind of character {self._label()}: {error}") from None

    def _think(self, moment: Moment) -> None:
        self.moment = moment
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
        self._body.follow(intent)
        if intent.action is not None:
            self.action = intent.action, intent.at


def checked_mind(mind: Any) -> Thinker:
    """`mind`, which must be able to think."""
    if isinstance(mind, type):
        raise InputError(f"a mind must be an object, not a class; call it, as in {mind.__name__}()")
    if not callable(getattr(mind, "think", None)):
        raise InputError(f"a mind needs a method think(moment), which {type(mind).__name__} lacks")
    thinker: Thinker = mind
    return thinker


def refuse_shared_minds(cast: Iterable[Character], newcomer: object = None) -> None:
    """A `Mind` is of one body. A thinker of another class may well keep nothing, and be shared."""
    owners: dict[int, Character] = {}
    for mind, each in [*((each._mind, each) for each in cast), (newcomer, None)]:
        if id(mind) in owners and isinstance(mind, Mind):
            raise InputError(
                f"that mind is already character {owners[id(mind)]._label()}'s; "
                f"make a new {type(mind).__name__}() for each"
            )
        if each is not None:
            owners[id(mind)] = each


def checked_targets(targets: Any) -> frozenset[str]:
    """One kind, or several."""
    listed = isinstance(targets, Iterable) and not isinstance(targets, str)
    kinds = list(targets) if listed else [targets]
    if not all(isinstance(kind, str) for kind in kinds):
        raise InputError(f'targets must be kinds, such as ["player"], not {targets!r}')
    return frozenset(kinds)
