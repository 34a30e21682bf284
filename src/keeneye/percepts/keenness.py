"""The thresholds, fall-off and noise of a watcher's sight."""

import math
from dataclasses import dataclass

from keeneye.core import checks
from keeneye.core.settings import immutable


@immutable
@dataclass(frozen=True, kw_only=True)
class Keenness:
    """What a watcher can tell apart, and what draws its attention. Its resolution is its eye's.

    Attributes:
        threshold: The distance between sRGB colours that a change must exceed, 0 to 2.
        edge_falloff: The share of stimulus that is lost at the side of the view, 0 to 1.
        half_distance: The distance that halves a stimulus, in metres, > 0; inf for no fall-off.
        motion_gain: What a changing square degree counts for beside a still one, >= 0.
        recognition: The body's stimulus, with its motion, from which a target is a sighting and
            not a cue, >= 0. A person in plain view gives about 17 at 10 m, before fall-off.
        periphery: Degrees to either side of its axis, 0 to 180, within which it notices movement
            and changes of light, whatever its eye's `fov`. With 0 it notices nothing outside its
            picture, not even at its feet, as befits a camera.
        dark: An sRGB level, 0 to 1, below which all values look alike. Above 0, sight fails in the
            dark or in thick smoke: such pixels have id 0 and infinite depth in a percept, unless
            they show a recognised target.
        depth_noise: The standard deviation of a percept's depth, as a share of it, 0 to 1.
        velocity_noise: That of each component of its velocity, in m/s, >= 0.
    """

    threshold: float = 0.05
    edge_falloff: float = 0.5
    half_distance: float = 40.0
    motion_gain: float = 2.0
    recognition: float = 1.0
    periphery: float = 100.0
    dark: float = 0.0
    depth_noise: float = 0.0
    velocity_noise: float = 0.0

    def __post_init__(self) -> None:
        highest = {"threshold": 2.0, "edge_falloff": 1.0, "dark": 1.0, "depth_noise": 1.0}
        highest["periphery"] = 180.0
        for name, value in list(vars(self).items()):
            if name == "half_distance":
                vars(self)[name] = checks.positive(name, value, math.inf)
            else:
                vars(self)[name] = checks.number(name, value, 0, highest.get(name, checks.LARGEST))
