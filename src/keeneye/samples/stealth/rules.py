"""The rules of the stealth game, for any level and with any mind as the thief."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.percepts.eye import Eye
from keeneye.samples.stealth.gear import Gear
from keeneye.samples.stealth.usables import Outfit, Switch, Usables, UsePoint, use_point_of
from keeneye.scene.entity import Entity
from keeneye.senses.see import see
from keeneye.sim.character import Character
from keeneye.sim.simulation import Simulation
from keeneye.sim.trace import alarm_of, state_of

Outcome: TypeAlias = Literal["escaped", "caught", "fell", "undecided"]

# Horizontal metres from the thief's centre.
_REACH = 1.4  # to what it can take, wear or switch
_CAUGHT, _TOUCHED = 1.2, 0.7  # to an alert guard, and to any guard
_AT_EXIT = 0.8  # to an exit
_BELOW, _ABOVE = 1.0, 3.3  # metres below and above the feet within which things can be used
_SLACK = 0.4  # metres before a thing within which its own shade or stand may be in the way
_FALLEN = 10.0  # metres under the lowest point of the level
_RAY = Eye(fov=1, size=(1, 1))


class Use(NamedTuple):
    """Something that the thief could do now. `action` and `at` go into its intent."""

    action: str
    at: Triple
    caption: str  # such as "Open the side door"


class StealthGame:
    """`thief` must take every treasure to an exit before one of `guards` catches it.

    Besides "open" and "shut", the thief's actions are "take", "wear" and "switch". Each acts on the
    thing within reach that is nearest to where it is aimed. With treasure but no exit, the exit is
    the start. With neither, the thief can only lose. The game adds itself to the simulation's
    rules, and so does its `gear`, which has the actions "torch" and "throw".
    """

    def __init__(
        self,
        simulation: Simulation,
        thief: Character,
        guards: Sequence[Character],
        usables: Usables,
    ) -> None:
        self.simulation, self.thief, self.guards = simulation, thief, list(guards)
        self.outcome: Outcome = "undecided"
        self.captor: Character | None = None
        self.wearing: str | None = None  # the name of the coat that the thief wears
        self.treasures = {each: use_point_of(each) for each in usables.treasures}  # not yet taken
        self.taken: list[str] = []
        home = [UsePoint("way you came in", thief.body.position)] if usables.treasures else []
        self.exits = list(usables.exits or home)
        self._usables = usables
        self.peaks = dict.fromkeys(self.guards, 0.0)  # the fullest that each meter has been
        self._states = {each: state_of(each.mind) for each in self.guards}
        self._bottom = float(simulation.world.triangles()[..., 2].min()) - _FALLEN
        self.gear = Gear(simulation, thief)
        simulation.rules.append(self._update)

    @property
    def has_treasure(self) -> bool:
        """Whether the thief has taken every treasure, and there was at least one."""
        return bool(self.taken) and not self.treasures

    @property
    def aim(self) -> UsePoint | None:
        """The nearest treasure, or the nearest exit when none is left."""
        return min(self.treasures.values() or self.exits, key=self._distance_to, default=None)

    def finished(self) -> bool:
        """Whether the game is won or lost."""
        return self.outcome != "undecided"

    def results(self) -> dict[str, Any]:
        """The outcome and each guard's peak meter, as plain data."""
        return {
            "outcome": self.outcome,
            "caught_by": None if self.captor is None else self.captor.name,
            "has_treasure": self.has_treasure,
            "peak_meters": {each.name: round(peak, 3) for each, peak in self.peaks.items()},
        }

    def uses(self) -> list[Use]:
        """All that the thief could do now."""
        uses = [use for use, _ in self._available_uses()]
        body = self.thief.body
        if door := self.simulation.world._doors.in_reach(body.position, body.build, None):
            point, action = use_point_of(door), "shut" if door.properties.get("open") else "open"
            uses.append(Use(action, point.position, f"{action.title()} the {point.name}"))
        return uses

    def wear(self, name: str, outfit: Outfit) -> None:
        """Dresses the thief, wherever it is."""
        self.wearing = name
        self.thief.entity.color, self.thief.entity.disguise = outfit

    def _update(self, simulation: Simulation) -> None:
        if self.finished():
            return
        self._keep_score()
        if self.thief.action is not None:
            self._perform(*self.thief.action)
        self.captor = next((each for each in self.guards if self._catches(each)), None)
        if self.captor is not None:
            self.outcome = "caught"
            simulation.note("caught", character=self.thief.name, by=self.captor.name)
        elif not self.treasures and any(self._is_within(_AT_EXIT, each) for each in self.exits):
            self.outcome = "escaped"
            simulation.note("escaped", character=self.thief.name)
        elif self.thief.body.position[2] < self._bottom:
            self.outcome = "fell"
            simulation.note("fell", character=self.thief.name)

    def _keep_score(self) -> None:
        for each in self.guards:
            self.peaks[each] = max(self.peaks[each], (alarm_of(each.mind) or (0.0,))[0])
            if (state := state_of(each.mind)) != self._states[each]:
                self._states[each] = state
                self.simulation.note(str(state), character=each.name)

    def _available_uses(self) -> Iterator[tuple[Use, Callable[[], None]]]:
        for treasure, point in self.treasures.items():
            if self._can_touch(point):
                use = Use("take", point.position, f"Steal the {point.name}")
                yield use, partial(self._take, treasure)
        for point, outfit in self._usables.coats:
            if point.name != self.wearing and self._can_touch(point):
                use = Use("wear", point.position, f"Put on the {point.name}")
                yield use, partial(self._change, point.name, outfit)
        for lamp in self._usables.lamps:
            if self._can_touch(UsePoint(lamp.name, lamp.position)):
                caption = f"{'Put out' if lamp.lit else 'Light'} the {lamp.name}"
                yield Use("switch", lamp.position, caption), partial(self._switch, lamp)

    def _perform(self, action: str, at: Triple | None) -> None:
        aim = at or self.thief.body.position
        if offers := [each for each in self._available_uses() if each[0].action == action]:
            min(offers, key=lambda each: math.dist(each[0].at, aim))[1]()

    def _take(self, treasure: Entity) -> None:
        self.taken.append(self.treasures.pop(treasure).name)
        self.simulation.world.remove(treasure)
        self.simulation.note("took the treasure", character=self.thief.name)

    def _change(self, name: str, outfit: Outfit) -> None:
        self.wear(name, outfit)
        self.simulation.note("changed", character=self.thief.name, clothes=name)

    def _switch(self, lamp: Switch) -> None:
        lamp.lit = not lamp.lit
        event = "lit" if lamp.lit else "put out"
        self.simulation.note(event, character=self.thief.name, lamp=lamp.name)

    def _catches(self, guard: Character) -> bool:
        """A guard that walks into the thief needs no light. A disguise works until it is alert."""
        alert = (alarm_of(guard.mind) or (0.0, ""))[1] == "alert"
        if self.thief.entity.disguise and not alert:
            return False
        mine, theirs, build = _waist(self.thief), _waist(guard), guard.body.build
        near = math.dist(mine[:2], theirs[:2]) <= (_CAUGHT if alert else _TOUCHED)
        level = abs(mine[2] - theirs[2]) < build.height
        return near and level and self._is_clear(mine, theirs, build.radius, guard.entity)

    def _distance_to(self, point: UsePoint) -> float:
        return math.dist(self.thief.body.position[:2], point.position[:2]) - point.radius

    def _is_within(self, reach: float, point: UsePoint) -> bool:
        rise = point.position[2] - self.thief.body.position[2]
        return self._distance_to(point) <= reach and -_BELOW <= rise <= _ABOVE

    def _can_touch(self, point: UsePoint) -> bool:
        slack = max(_SLACK, math.sqrt(2) * point.radius)
        return self._is_within(_REACH, point) and self._is_clear(
            self.thief.body.eye(_RAY).position, point.position, slack
        )

    def _is_clear(
        self, start: Triple, point: Triple, slack: float, entity: Entity | None = None
    ) -> bool:
        """Whether nothing but `entity` lies between `start` and `slack` metres before `point`."""
        if (gap := math.dist(start, point) - slack) <= 0:
            return True
        x, y, z = np.subtract(point, start).tolist()
        ray = Eye(start, (x, y, z), fov=1, size=(1, 1), owner=self.thief.entity)
        view = see(self.simulation.world, ray, threads=1)[0]
        return bool(view.depth[0, 0] >= gap or (entity and view.ids[0, 0] == entity.id))


def _waist(character: Character) -> Triple:
    x, y, z = character.body.position
    return x, y, z + character.body.build.height / 2
