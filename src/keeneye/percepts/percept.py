"""What a character noticed: all that a mind ever learns of the world."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from keeneye.errors import InputError, suggest
from keeneye.geometry.arrays import Bools, Floats, Ints, frozen_copy
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import Evidence
from keeneye.percepts.eye import Eye, pixel_area, rows_of
from keeneye.percepts.sighting import Sighting

CHANNELS = ("static", "velocity", "dynamic", "color")
DEFAULT_CHANNELS = ("static", "velocity")


@dataclass(frozen=True, kw_only=True, eq=False)
class Percept:
    """Finished, read-only data with no way back to the world. Made by `perceive`.

    The arrays are as in a `View` of a world that holds no target he failed to recognise.
    """

    eye: Eye  # its owner is an id
    sightings: tuple[Sighting, ...]  # the entities with a kind, as they appear, without names
    stimuli: Mapping[int, float]  # how much each of those stands out, by id, in square degrees
    cues: tuple[Cue, ...]  # the strongest first
    ids: Ints
    depth: Floats
    readable: Bools  # (h, w): where it was light and clear enough to have noticed something
    static: Floats | None = None  # these four are None unless asked for
    velocity: Floats | None = None
    dynamic: Floats | None = None
    color: Floats | None = None
    _evidence: Evidence = field(default_factory=Evidence, repr=False)


def checked_channels(channels: Iterable[str]) -> frozenset[str]:
    """The names of optional channels, each known."""
    names = (
        list(channels)
        if isinstance(channels, Iterable) and not isinstance(channels, str)
        else [channels]
    )
    for name in names:
        if name not in CHANNELS:
            raise InputError(f"there is no channel {name!r}; {suggest(str(name), CHANNELS)}")
    return frozenset(names)


class _Seen(Protocol):
    @property
    def eye(self) -> Eye: ...
    @property
    def ids(self) -> Ints: ...
    @property
    def depth(self) -> Floats: ...
    @property
    def sightings(self) -> list[Sighting]: ...
    def _evidence_of(self, sightings: Sequence[Sighting]) -> Evidence: ...


def percept_of(
    view: _Seen,
    readable: Bools,
    channels: Mapping[str, Any],
    stimuli: Mapping[int, float] | None = None,
    cues: Sequence[Cue] = (),
    unpictured: Sequence[Sighting] = (),
) -> Percept:
    """Copies a view into a percept. An entity without one of `stimuli` gets its area.

    `unpictured` are the targets that were recognised although they have no pixel in the view.
    """
    # The owner's entity would be a way back to the world.
    eye = replace(view.eye, owner=int(rows_of([view.eye])["owner"][0]) or None)
    shown = [each for each in view.sightings if each.kind is not None]
    sightings = tuple(sorted([*shown, *unpictured], key=lambda each: each.distance))
    middles = np.array([each.box for each in sightings]).reshape(-1, 2, 2).mean(axis=1)
    x, y = (middles - np.array(eye.size) / 2).T
    areas = pixel_area(rows_of([eye]), x, y) * [each.covered for each in sightings]
    judged = dict(zip([each.id for each in sightings], areas.tolist(), strict=True))
    return Percept(
        eye=eye,
        sightings=sightings,
        stimuli=judged | dict(stimuli or {}),
        cues=tuple(sorted(cues, key=lambda cue: (-cue.strength, cue.position))),
        ids=frozen_copy(view.ids),
        depth=frozen_copy(view.depth),
        readable=frozen_copy(readable),
        _evidence=view._evidence_of(sightings),
        **{name: frozen_copy(array) for name, array in channels.items()},
    )
