"""The figure that is put at each place: its model, its two poses, and which way it faces."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keeneye.animation import humanoid_skeleton
from keeneye.animation.humanoid import figure
from keeneye.animation.keyframes import AT_REST
from keeneye.animation.rig import Rig
from keeneye.audit.line_of_sight import are_clear
from keeneye.body.gaits import gait_of
from keeneye.body.state import GAITS
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import KeeneyeWarning
from keeneye.geometry.mesh import Mesh
from keeneye.percepts.build import Build
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.spatial.frame import Frame

_CLIPS = ("stand", "crouch")  # in the order of `STANCES`
_JOINTS = ["head", "chest", "left_shoulder", "right_shoulder"]
_JOINTS += ["left_wrist", "right_wrist", "left_knee", "right_knee"]
_TURNS = np.array([0.0, 45.0, -45.0, 90.0, -90.0, 135.0, -135.0, 180.0])  # the least first


class Outline(NamedTuple):
    """Points of a pose, relative to the feet, with the figure facing +X."""

    centre: Doubles  # of its box
    joints: Doubles  # (8, 3): the head, the chest, and the shoulders, wrists and knees
    extremes: Doubles  # (8, 3): what sticks out farthest, all round


@dataclass(frozen=True, eq=False)
class Figure:
    """The character that is hiding. Every guard treats it as a foe."""

    build: Build
    model: Mesh | Rig | None = None  # by default the built-in one, as tall as `build`
    color: Triple | None = None

    def add(
        self, world: World, stance: int, feet: ArrayLike = (0, 0, 0), yaw: float = 0.0
    ) -> Entity:
        """Adds the figure, holding still in the stance with this index."""
        model, scale = self.model or figure(), self.build.height / humanoid_skeleton.HEIGHT
        entity = world.add(
            model,
            kind="player",
            color=self.color,
            scale=1 if self.model else scale,
            position=feet,
            yaw=yaw,
        )
        entity.name = "figure"
        if isinstance(model, Rig) and (clip := self._clips[stance]) != AT_REST:
            entity.play(list(model.clips)[clip], speed=0)
        return entity

    def outline(self, stance: int) -> Outline:
        """The outline of a stance. Joints are the built-in figure's, since a model's names vary."""
        corners = self.add(World(), stance).triangles().reshape(-1, 3)
        corners = corners if len(corners) else np.zeros((1, 3))
        joints = Figure(self.build).add(World(), stance).joints()
        extremes = corners[(turned(np.array([[1.0, 0, 0]]), _TURNS)[:, 0] @ corners.T).argmax(1)]
        extremes[:, 2] = np.maximum(extremes[:, 2], self.build.step)  # Toes may be in a stair.
        centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
        return Outline(centre, np.array([joints[each] for each in _JOINTS]), extremes)

    def warn_of_stances(self) -> None:
        """Warns if the model has the same pose for both stances."""
        if self._clips[0] == self._clips[1]:
            text = "the player's model has no clip named crouch, so it stands in both stances"
            warnings.warn(text, KeeneyeWarning, stacklevel=2)

    @cached_property
    def _clips(self) -> tuple[int, int]:
        return self._clip(0), self._clip(1)

    def _clip(self, stance: int) -> int:
        return gait_of(self.model or figure(), None).clips[GAITS.index(_CLIPS[stance])]


def turned(points: Doubles, yaws: Doubles) -> Doubles:
    """`points` (k, 3) turned about Z by each of `yaws` (...), as (..., k, 3)."""
    angles = np.radians(yaws)[..., None]
    (x, y, z), cosine, sine = points.T, np.cos(angles), np.sin(angles)
    return np.stack([x * cosine - y * sine, x * sine + y * cosine, z + 0 * sine], axis=-1)


def facings(frame: Frame, outline: Outline, feet: Doubles, toward: Doubles) -> Doubles:
    """The yaw at each of `feet` (n, 3): facing its point of `toward`, unless a wall is in the way.

    A crouch reaches past a body's cylinder, so the figure could show through a thin wall.
    """
    x, y, _ = (toward - feet).T
    yaws = (np.degrees(np.arctan2(y, x))[:, None] + _TURNS + 180).round() % 360 - 180
    ends = (feet[:, None, None] + turned(outline.extremes, yaws)).reshape(len(feet), -1, 3)
    axis = feet + np.array([0.0, 0.0, outline.extremes[:, 2].mean()])
    clear = are_clear(frame, axis, ends).reshape(*yaws.shape, -1).sum(axis=2)
    chosen: Doubles = yaws[np.arange(len(feet)), clear.argmax(axis=1)]
    return chosen
