"""`Navigator`: a mind that finds its way through a level that it has never seen.

After Kuffner and Latombe (1999): it plans on its own map and memory alone, walks, looks, and
plans again when what it learns blocks the path.
"""

import math
from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple, read_only
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting
from keeneye.mind.memory.memory import Memory
from keeneye.mind.memory.observation import Change
from keeneye.mind.mind import Mind
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.state import NavState, Status
from keeneye.mind.navigation.update import NavUpdate
from keeneye.mind.storage.schema import checked
from keeneye.percepts.intent import Intent
from keeneye.percepts.kinds import checked_kinds
from keeneye.percepts.moment import Moment

PICKUPS = ("health", "ammo", "weapon", "armor", "powerup", "flag")


class _NavSetting(Setting[float]):
    """A number that is kept in the `NavState`, and so is saved."""

    def _read(self, instance: "Navigator") -> Any:
        return getattr(instance._nav, self._name)

    def __set__(self, instance: Any, value: Any) -> None:
        setattr(instance._nav, self._name, self._check(self._name, value, *self._limits))


class Navigator(Mind):
    """A mind that walks to a goal, or explores, by what it sees. Each argument can be set later.

    Args:
        goal: A position for the feet, or up to the body's height above one. None means explore.
        speed: Metres a second, >= 0. It slows to 1.6 before ground that it has not seen.
        caution: The cost of a metre of unknown ground, >= 1. At inf, any known path wins.
        within: Metres, >= 0, from the goal that will do if the body cannot stand on it. For a goal
            in or on a solid object, give more than half of its width and the body's together.
        passable: The kinds that it expects to walk through. They replace the default kinds,
            which are "health", "ammo", "weapon", "armor", "powerup" and "flag".
        memory: The objects that it knows already. None gives it an empty `Memory`.
        map: The ground that it knows already. None gives it an empty `Map` at its first thought.
    """

    memory: Memory
    _made_by_init = ("_nav",)
    speed = _NavSetting(checks.number, 0, doc="Metres a second.")
    caution = _NavSetting(checks.number, 1, math.inf, doc="The cost of a metre of unknown ground.")
    within = _NavSetting(checks.number, 0, doc="Metres from the goal that will do.")
    passable = Setting(checked_kinds, doc="The kinds that it expects to walk through.")

    def __init__(
        self,
        goal: ArrayLike | None = None,
        *,
        speed: float = 1.4,
        caution: float = 1.5,
        within: float = 0.5,
        passable: Iterable[str] = PICKUPS,
        memory: Memory | None = None,
        map: Map | None = None,
    ) -> None:
        super().__init__(memory=Memory() if memory is None else memory, map=map)
        self._nav = NavState()
        self.passable = passable
        self._changes: tuple[Change, ...] = ()
        self.goal = goal
        self.speed, self.caution, self.within = speed, caution, within

    @property
    def goal(self) -> Triple | None:
        """Where it is going, or None while it explores. It may be set at any time."""
        return self._nav.goal

    @goal.setter
    def goal(self, point: ArrayLike | None) -> None:
        self._nav.aim(None if point is None else checks.triple("goal", point))

    @property
    def status(self) -> Status:
        """With a goal, "going", "arrived" or "unreachable". Else "exploring" or "explored"."""
        return self._nav.status

    @property
    def path(self) -> Doubles:
        """The points (n, 3) that it has still to walk through. The array is read-only."""
        path: Doubles = read_only(self._nav.path)
        return path

    @property
    def changes(self) -> tuple[Change, ...]:
        """What its memory found new, changed or gone in the last thought."""
        return self._changes

    def think(self, moment: Moment) -> Intent:
        """Updates the memory and the map from `moment`, and returns the intent to walk on."""
        return self._observe(moment).steer(nearest=True)

    def _named_kinds(self) -> dict[str, frozenset[str]]:
        return {"passable": self.passable.difference(PICKUPS)}

    def _observe(self, moment: Moment) -> NavUpdate:
        """Learns without steering, so that a subclass can choose a goal before it steers."""
        self._check_ready(moment)
        self._look(moment)
        return self._learn(moment)

    def _look(self, moment: Moment) -> None:
        if self.map is not None and self.map.build != moment.build:
            raise InputError(f"the map is for {self.map.build}, but the body is {moment.build}")
        self._changes = tuple(self.memory.observe(moment.percept, moment.time))

    def _learn(self, moment: Moment) -> NavUpdate:
        if self.map is None:
            self.map = Map(moment.build)
        update = NavUpdate(self._nav, self.map._grid, self.memory, self.passable, moment)
        update.learn()
        return update

    def to_data(self) -> dict[str, Any]:
        """The goal, the settings and the progress along the path, for `save`."""
        return {"journey": self._nav.to_data()}

    def from_data(self, data: dict[str, Any]) -> None:
        """Takes back what `to_data` gave."""
        self._nav, self._changes = checked("journey", data.get("journey"), NavState), ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.status}>"
