"""What a character noticed: all that a mind ever learns of the world."""

from collections.abc import Mapping
from dataclasses import dataclass

from keeneye.geometry.arrays import Bools, Floats, Ints
from keeneye.percepts.cue import Cue
from keeneye.percepts.eye import Eye
from keeneye.percepts.sighting import Sighting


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
