"""The rules of the heist, for any mind in the thief's place."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from keeneye.errors import InputError, suggest
from keeneye.geometry.arrays import Triple
from keeneye.mind.guard import Guard
from keeneye.percepts.eye import Eye
from keeneye.percepts.keenness import Keenness
from keeneye.senses.see import see
from keeneye.sim.character import Character, Thinker
from keeneye.sim.heist.estate import OUTFITS, ROUNDS, START, WAY_OUT, Round, estate
from keeneye.sim.simulation import Simulation
from keeneye.sim.trace import alarm_of, state_of

Outcome: TypeAlias = Literal["escaped", "caught", "undecided"]
ThingT = TypeVar("ThingT")

GUARDS_EYE = Eye(size=(96, 72))
_NOISE = Keenness(depth_noise=0.002, velocity_noise=0.2)
# Metres on the level, from his middle.
_REACH = 1.4  # to what he can take, wear or switch
_SEIZED, _TOUCHED = 1.2, 0.7  # to a guard who is alert, and to any
_OUT = 0.8  # to the way out


class Heist:
    """A thief with the mind `thief`, who must take the treasure to the way out.

    Beyond "open" and "shut", his actions are "take", "wear" and "switch". Each works on the
    treasure, coat or lamp within reach that is nearest to where it is aimed. The seed sets where
    on his round each guard starts, and the noise in their senses.
    """

    def __init__(
        self,
        thief: Thinker,
        seed: int = 0,
        *,
        clothes: str = "dark",
        all_lights: bool = False,
        rounds: Sequence[Round] = ROUNDS,
    ) -> None:
        self.estate = estate(all_lights=all_lights)
        self.simulation = Simulation(self.estate.world, seed=seed, rules=[self._judge])
        self.thief = self.simulation.add(
            thief, START.position, yaw=START.yaw, name="thief", kind="player"
        )
        self.clothes = clothes
        self.guards = [self._post(each) for each in rounds]
        self.outcome: Outcome = "undecided"
        self.captor: Character | None = None
        self.has_treasure = False
        self.in_view = 0.0  # seconds for which he has covered a pixel of some guard's view
        self._peaks = dict.fromkeys(self.guards, 0.0)
        self._states: dict[Character, Any] = dict.fromkeys(self.guards, "patrolling")
        self._looked_at, self._shown = 0.0, False

    @property
    def clothes(self) -> str:
        """One of `OUTFITS`."""
        return self._clothes

    @clothes.setter
    def clothes(self, name: str) -> None:
        if not isinstance(name, str) or name not in OUTFITS:
            raise InputError(f"there are no clothes {name!r}; {suggest(str(name), OUTFITS)}")
        self._clothes = name
        self.thief.entity.color, self.thief.entity.disguise = OUTFITS[name]

    def finished(self) -> bool:
        """Whether he is out or caught."""
        return self.outcome != "undecided"

    def results(self) -> dict[str, Any]:
        """As plain data."""
        return {
            "outcome": self.outcome,
            "caught_by": None if self.captor is None else self.captor.name,
            "has_treasure": self.has_treasure,
            "in_view_s": round(self.in_view, 2),
            "peak_meters": {each.name: round(peak, 3) for each, peak in self._peaks.items()},
        }

    def _post(self, beat: Round) -> Character:
        """A guard somewhere along his round. One who has a post faces south."""
        place, yaw, patrol = np.array(beat.places[0]), -90.0, beat.places[:0]
        if len(beat.places) > 1:
            leg, share = divmod(self.simulation.random.uniform(0, len(beat.places)), 1)
            patrol = beat.places[int(leg) + 1 :] + beat.places[: int(leg) + 1]
            way = np.subtract(patrol[0], patrol[-1])
            place, yaw = patrol[-1] + share * way, math.degrees(math.atan2(way[1], way[0]))
        senses: dict[str, Any] = {"eye": GUARDS_EYE, "keenness": _NOISE, "targets": "player"}
        return self.simulation.add(
            Guard(patrol), place, yaw=yaw, name=beat.name, kind="guard", **senses
        )

    def _judge(self, simulation: Simulation) -> None:
        if self.finished():
            return
        self._keep_score()
        if self.thief.action is not None:
            self._work(*self.thief.action)
        self.captor = next((each for each in self.guards if self._seizes(each)), None)
        if self.captor is not None:
            self.outcome = "caught"
            simulation.note("caught", character=self.thief.name, by=self.captor.name)
        elif self.has_treasure and self._apart(WAY_OUT) <= _OUT:
            self.outcome = "escaped"
            simulation.note("escaped", character=self.thief.name)

    def _keep_score(self) -> None:
        """As often as the guards think. The count of pixels knows nothing of light or clothes."""
        moment = self.thief.moment
        if moment is None or moment.time == self._looked_at:
            return
        self.in_view += self._shown * (moment.time - self._looked_at)
        eyes = [each.body.eye(GUARDS_EYE) for each in self.guards]
        views = see(self.estate.world, eyes, threads=1)
        self._looked_at, self._shown = moment.time, bool((views.ids == self.thief.entity.id).any())
        for each in self.guards:
            self._peaks[each] = max(self._peaks[each], (alarm_of(each.mind) or (0.0,))[0])
            if (state := state_of(each.mind)) != self._states[each]:
                self._states[each] = state
                self.simulation.note(str(state), character=each.name)

    def _work(self, action: str, at: Triple | None) -> None:
        place, note, name = self.estate, self.simulation.note, self.thief.name
        if action == "take" and not self.has_treasure:
            if self._apart(place.treasure.position) <= _REACH:
                place.world.remove(place.treasure)
                self.has_treasure = True
                note("took the treasure", character=name)
        elif action == "wear":
            coats = ((outfit, coat.position) for outfit, coat in place.coats.items())
            if outfit := self._aimed_at(coats, at):
                self.clothes = outfit
                note("changed", character=name, clothes=outfit)
        elif action == "switch":
            lamps = ((each, each.position) for each in place.lamps)
            if lamp := self._aimed_at(lamps, at):
                lamp.lit = not lamp.lit
                note("lit" if lamp.lit else "put out", character=name, lamp=lamp.name)

    def _aimed_at(
        self, things: Iterable[tuple[ThingT, Triple]], at: Triple | None
    ) -> ThingT | None:
        aim = (at or self.thief.body.position)[:2]
        near = [
            (math.dist(place[:2], aim), thing)
            for thing, place in things
            if self._apart(place) <= _REACH and self._is_open_to(place)
        ]
        return min(near, key=lambda pair: pair[0])[1] if near else None

    def _seizes(self, guard: Character) -> bool:
        """A guard who walks into him needs no light, but a uniform passes until one is alert."""
        alert = (alarm_of(guard.mind) or (0.0, ""))[1] == "alert"
        reach = _SEIZED if alert else 0.0 if self.thief.entity.disguise else _TOUCHED
        return self._apart(guard.body.position) <= reach and self._is_open_to(guard.body.position)

    def _apart(self, place: Triple) -> float:
        return math.dist(self.thief.body.position[:2], place[:2])

    def _is_open_to(self, place: Triple) -> bool:
        """Whether no wall or door lies between his waist and what stands or hangs at `place`."""
        (x, y, z), build = self.thief.body.position, self.thief.body.build
        if (gap := self._apart(place) - build.radius) <= 0:
            return True
        waist, way = (x, y, z + build.height / 2), (place[0] - x, place[1] - y, 0.0)
        eye = Eye(waist, way, fov=1, size=(1, 1), owner=self.thief.entity)
        return bool(see(self.estate.world, eye, threads=1)[0].depth[0, 0] >= gap)
