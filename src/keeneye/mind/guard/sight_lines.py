"""Whether a view would show something at a point, going by its depth."""

import math

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Longs, Records, Triple, read_only
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.vec3 import dot3, minus3, triple_of
from keeneye.percepts.percept import Percept
from keeneye.render.camera import Camera, camera_of


def pixels_showing(percept: Percept, points: Doubles, margin: float) -> Longs:
    """For each point (n, 3), its pixel; or -1 if it is out of view or `margin` metres behind."""
    (eye, depth), pixels = percept._eye_and_depth(), np.empty(len(points), np.int64)
    typed = np.array(eye), read_only(np.ascontiguousarray(depth, np.float32))
    _pixels_of(*typed, points, margin, pixels)
    return pixels


@entry
def _pixels_of(eye: Records, depth: Floats, points: Doubles, margin: float, out: Longs) -> None:
    camera = camera_of(eye[0])
    for row in range(len(points)):
        out[row] = pixel_of(camera, depth, triple_of(points[row]), margin)[0]


@kernel
def pixel_of(camera: Camera, depth: Floats, point: Triple, margin: float) -> tuple[int, bool]:
    """The pixel that would show something at `point`, or -1; and whether it has any depth."""
    offset = minus3(point, camera.position)
    across, ahead = dot3(offset, camera.right), dot3(offset, camera.forward)
    # Projects the point to a pixel. `away` is its depth, which in a panorama is the distance.
    x, away = across / ahead, ahead
    if camera.panorama:
        x, away = math.atan2(across, ahead), math.sqrt(dot3(offset, offset))
        ahead = math.hypot(across, ahead)
    column = x * camera.focal + camera.width / 2
    row = dot3(offset, camera.down) / ahead * camera.focal + camera.height / 2
    height, width = depth.shape
    if not (ahead > 0 and away < camera.far and 0 <= column < width and 0 <= row < height):
        return -1, False
    seen = depth[int(row), int(column)]
    return int(row) * width + int(column) if seen >= away - margin else -1, seen < math.inf
