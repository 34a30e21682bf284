"""Builds the `Moment` of each character that is due to think, with batched senses."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from keeneye.body.body_table import BodyTable
from keeneye.core.arrays import Records
from keeneye.percepts.eye import EYE
from keeneye.percepts.kinds import Sought
from keeneye.percepts.moment import Moment, Turn, unchecked_moment
from keeneye.percepts.percept import Percept
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.sense import sense
from keeneye.sim.character import Character
from keeneye.sim.sound_log import SoundLog


def moments_of(
    snapshot: Snapshot,
    bodies: BodyTable,
    characters: Sequence[Character],
    turns: Sequence[Turn],
    log: SoundLog,
    time: float,
    seed: int,
    threads: int,
) -> list[Moment]:
    """A moment for each character. The senses mix `seed` with each eye's position."""
    slots = np.array([each._body._slot for each in characters], np.int32)
    eyes = bodies.eyes(
        slots, np.frombuffer(b"".join([each._lens._row for each in characters]), EYE)
    )
    percepts = _percepts(snapshot, characters, turns, eyes, seed, threads)
    sounds, messages = log.hear(snapshot, characters, eyes, seed)
    return [
        unchecked_moment(
            time=time,
            percept=percepts[index],
            position=position,
            yaw=yaw,
            velocity=velocity,
            build=each._body.build,
            bumps=bumps,
            sounds=sounds.get(index, ()),
            messages=messages.get(index, ()),
            stats=dict(each.stats),
        )
        for index, (each, (position, yaw, velocity, bumps)) in enumerate(
            zip(characters, bodies.motions(slots), strict=True)
        )
    ]


def _percepts(
    snapshot: Snapshot,
    characters: Sequence[Character],
    turns: Sequence[Turn],
    eyes: Records,
    seed: int,
    threads: int,
) -> dict[int, Percept]:
    """Runs one batch for each set of targets and channels."""
    groups: defaultdict[tuple[Sought, frozenset[str]], list[int]] = defaultdict(list)
    for index, each in enumerate(characters):
        groups[each._wants].append(index)
    percepts = {}
    for (sought, channels), group in groups.items():
        keenness = [characters[index]._keen for index in group]
        shared = keenness.count(keenness[0]) == len(group)
        batch = sense(
            snapshot,
            eyes if len(groups) == 1 else eyes.take(group),
            sought,
            keenness[0] if shared else keenness,
            channels,
            seed,
            threads,
            np.array([_is_read(characters[index], turns[index], threads) for index in group]),
            np.array([not _is_alert(characters[index]) for index in group]),
        )
        for row, index in enumerate(group):
            percepts[index] = batch[row]
    return percepts


def _is_read(character: Character, turn: Turn, threads: int) -> bool:
    """Whether to draw its picture in the batch. Otherwise it is drawn if its mind reads it."""
    return turn == "due" or (turn == "always" and (threads > 1 or character._keen is not None))


def _is_alert(character: Character) -> bool:
    """A full meter needs only to know that its target is recognised, and not how strongly."""
    return character._suspicion is not None and character._suspicion._state.level == "alert"
