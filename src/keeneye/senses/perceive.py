"""`perceive`: judges the targets, and builds each watcher's percept from what it noticed."""

from collections.abc import Iterable

import numpy as np

from keeneye.core import checks
from keeneye.core.errors import InputError
from keeneye.core.thread_pool import thread_count
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought, Watcher, checked_kinds, listed, refuse_slips
from keeneye.percepts.percept import DEFAULT_CHANNELS, Percept, checked_channels
from keeneye.scene.entity import Entity
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.eye_owner import with_owners
from keeneye.senses.see import checked_eyes, checked_worlds
from keeneye.senses.sense import sense
from keeneye.senses.visibility import checked_keenness, subjects_of


def perceive(
    world: World,
    eyes: Eye | Iterable[Eye] | Eyes,
    targets: Entity | str | Iterable[Entity | str] | Watcher,
    *,
    keenness: Keenness | Iterable[Keenness] | None = None,
    channels: Iterable[str] = DEFAULT_CHANNELS,
    seed: int = 0,
    threads: int | None = None,
) -> list[Percept]:
    """Returns one percept for each eye, of what that watcher notices.

    Each target is judged as by `visibility`, but without the farther targets of its own kind. One
    that stands out enough to be recognised is a sighting. Any other is rendered out of the percept,
    and leaves at most one cue for its body and one for its shadow. Entities that are not targets
    are sighted wherever they show in any light or, if wholly see-through, when they are recognised.

    Args:
        world: The world that holds the targets.
        eyes: One eye, several, or an `Eyes`.
        targets: Entities that have a kind, or kinds, or a `Suspicion`, which stands for its foes
            and clues. A clue that is not recognised leaves no cue.
        keenness: That of all the watchers, or one for each eye.
        channels: Which of "static", "velocity", "dynamic" and "color" to include.
        seed: >= 0. Noise depends only on this and the eye, so give another each tick.
        threads: As for `see`.
    """
    batch = checked_eyes(eyes)
    checked_worlds([world], batch)
    settings, wanted = checked_keenness(keenness, len(batch)), checked_channels(channels)
    seed = checks.whole("seed", seed, 0, 2**63 - 1)
    thread_count(threads, 1, 0)  # checks it
    snapshot, sought = _targets_in(world, targets)
    rows, every = rows_of(with_owners(snapshot, batch)), np.ones(len(batch), bool)
    percepts = sense(snapshot, rows, sought, settings, wanted, seed, threads, every)
    return [percepts[index] for index in range(len(rows))]


def _targets_in(
    world: World, targets: Entity | str | Iterable[Entity | str] | Watcher
) -> tuple[Snapshot, Sought]:
    """The world as it is now, and the targets in it."""
    entities: list[Entity] = []
    if isinstance(targets, Watcher):
        foes, clues = checked_kinds("foes", targets.foes), checked_kinds("clues", targets.clues)
        named = {"foes": foes, "clues": clues}
    else:
        given = listed(targets)
        entities = [each for each in given if not isinstance(each, str)]
        foes = checked_kinds("targets", [each for each in given if isinstance(each, str)])
        named, clues = {"targets": foes}, frozenset()
    with world._table.lock:
        snapshot, subjects = snapshot_of(world), subjects_of(world, entities)
        for name, kinds in named.items():
            refuse_slips(name, kinds, world._table.kinds)
    for subject in subjects:
        if subject.identity.kind is None:
            raise InputError(
                f"the target {subject.identity.name or 'without a name'} is level geometry, "
                "which is never sighted; give it a kind"
            )
    return snapshot, Sought(foes, clues, frozenset([each.id for each in entities]))
