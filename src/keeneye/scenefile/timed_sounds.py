"""The sounds of a scene file, which are made at set times."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from keeneye.core import checks
from keeneye.scene.world import World
from keeneye.scenefile import schema
from keeneye.scenefile.schema import Table, blaming, checked
from keeneye.senses.hearing import Sound
from keeneye.sim.simulation import Simulation


class TimedSound(NamedTuple):
    sound: Sound  # One that has a maker is made wherever that then is.
    time: float  # seconds, of the first
    interval: float  # seconds, or inf


def checked_sound(world: World, table: Table, where: str) -> TimedSound:
    """One of `sounds`."""
    given = checked(table, schema.SOUND, where)
    if isinstance(given["position"], str):
        with blaming(f"{where}.position"):
            prop = world.entity(given["position"])
        given |= {"position": prop.position, "maker": prop}
    with blaming(where, schema.SOUND):
        time = checks.number("time", given.pop("time", 0.0), 0)
        interval = checks.number("interval", given.pop("interval", math.inf), 0.01, math.inf)
        return TimedSound(Sound(**given), time, interval)


def play_sounds(simulation: Simulation, sounds: Sequence[TimedSound]) -> None:
    """Adds the rule that makes them, and notes each as the event "sound"."""
    if sounds:
        simulation.rules.append(_Playlist(sounds))


class _Playlist:
    def __init__(self, sounds: Sequence[TimedSound]) -> None:
        self._sounds, self._due = sounds, [each.time for each in sounds]

    def __call__(self, simulation: Simulation) -> None:
        world, now = simulation.world, simulation.time + 1e-9
        for index, (sound, _, interval) in enumerate(self._sounds):
            if now < self._due[index]:
                continue
            self._due[index] += interval * ((now - self._due[index]) // interval + 1)
            if isinstance(sound.maker, int):
                if sound.maker not in world._table.rows:
                    continue
                sound = replace(sound, position=world.entity(sound.maker).position)
            simulation.sound(sound)
            simulation.note("sound", at=sound.position, loudness=sound.loudness, tag=sound.tag)
