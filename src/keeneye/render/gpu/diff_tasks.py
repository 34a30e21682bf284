"""The grids of samples that differential rendering gives the device, as arrays of `DIFF_TASK`.

These are the grids of `grids.py` and `shadow_sampling.py` in `render/difference`, for many pairs at
once. A box is (n, 6), the lowest corner and then the highest, relative to the eye.
"""

import itertools
import math

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Records
from keeneye.geometry.transform import normalized
from keeneye.render.difference.grids import _NEARBY
from keeneye.render.difference.shadow_sampling import _COLUMNS, _PROBES, _ROWS
from keeneye.render.gpu.records import fill
from keeneye.render.gpu.shaders import CLUTTER, LAMP_LIGHT, PARALLEL_LIGHT
from keeneye.render.raster.projection import MARGIN

_CORNERS = np.array(list(itertools.product((0, 3), (1, 4), (2, 5))))


def set_reach(tasks: Records, boxes: Doubles) -> None:
    """Rays that miss these boxes are not traced."""
    padded = _padded(boxes)
    fill(tasks, "reach_low", padded[:, :3])
    fill(tasks, "reach_high", padded[:, 3:])


def aimed_at(tasks: Records, boxes: Doubles, half: int) -> tuple[Records, Bools]:
    """A square grid for each box, `half` samples from its middle to the edge of its bounding
    sphere; and whether that is finer than the eye's own."""
    (offsets, radii), eyes = _bounding_spheres(boxes), tasks["eye"]
    squares = _dot(offsets, offsets)
    tangents = np.maximum(radii / np.sqrt(np.maximum(squares - radii**2, 1e-300)), 1e-4)
    finer = (squares >= 2 * radii**2) & (half / tangents > eyes["focal"])
    aimed, forward = tasks.copy(), normalized(offsets)
    grids, right = aimed["grid"], normalized(np.cross(eyes["down"], forward))
    right = np.where(right.any(axis=1, keepdims=True), right, eyes["right"])
    grids["forward"], grids["right"], grids["down"] = forward, right, np.cross(forward, right)
    ahead = np.where(eyes["panorama"], 1, np.maximum(_dot(forward, eyes["forward"]), 1e-3))
    fill(grids, "far", eyes["far"] / ahead)
    grids["focal"], grids["panorama"] = half / tangents, 0
    grids["left"] = grids["top"] = 0.5 - half
    grids["width"] = grids["height"] = 2 * half
    set_reach(aimed, boxes)
    return aimed, finer


def clutter_round(tasks: Records, boxes: Doubles) -> tuple[Records, Bools]:
    """The window of each eye's grid in which other motion is clutter, and whether there is one."""
    (offsets, radii), windows = _bounding_spheres(boxes), tasks.copy()
    radii = radii + np.sqrt(_dot(offsets, offsets)) * math.sin(_NEARBY)
    grids = windows["grid"]
    right, down, ahead = (_dot(offsets, grids[axis]) for axis in ("right", "down", "forward"))
    panorama, level = grids["panorama"] != 0, np.hypot(right, ahead)
    across = _angles_of_disc(right, ahead, radii)
    upright = _angles_of_disc(down, np.where(panorama, level, ahead), radii)
    upright[:, panorama & (level <= radii)] = [[-math.pi], [math.pi]]
    around = np.where(np.abs(across).max(axis=0) > math.pi, [[-math.pi], [math.pi]], across)
    spans = np.where(panorama, around, _tangents(across)), _tangents(upright)
    for (low, high), first, size in zip(spans, ("left", "top"), ("width", "height"), strict=True):
        start = np.floor(np.maximum(low * grids["focal"] - grids[first], 0))
        stop = np.ceil(np.minimum(high * grids["focal"] - grids[first], grids[size] - 1)) + 1
        grids[first], grids[size] = grids[first] + start, np.maximum(stop - start, 0)
    windows["kind"] = CLUTTER
    return windows, (grids["width"] > 0) & (grids["height"] > 0)


def from_sources(
    tasks: Records, boxes: Doubles, sources: Doubles, parallel: Bools
) -> tuple[Records, Bools]:
    """A grid of rays over each box from a source, and whether the box is wholly to one side of it.

    A source is the way its light travels if it is `parallel`, and else its offset from the eye.
    """
    middles, shines = _bounding_spheres(boxes)[0], parallel[:, None]
    origins = np.where(shines, middles, sources)
    axes = np.where(shines, sources, normalized(middles - origins))
    sides = normalized(np.cross(axes, np.where(np.abs(axes[:, 2:]) < 0.999, (0, 0, 1), (1, 0, 0))))
    corners, ups = _padded(boxes)[:, _CORNERS] - origins[:, None], np.cross(axes, sides)
    along = _dot(corners, axes[:, None])
    nearest, rays = along.min(axis=1), tasks.copy()
    grids, first_cell = rays["grid"], np.zeros_like(axes)
    for name, way, cells in (("right", sides, _COLUMNS), ("down", ups, _ROWS)):
        aside = _dot(corners, way[:, None]) / np.where(shines, 1, np.maximum(along, 1e-3))
        step = np.ptp(aside, axis=1, keepdims=True) / cells
        grids[name] = way * step
        first_cell += way * (aside.min(axis=1, keepdims=True) + step / 2)
    grids["forward"], grids["width"] = axes, _COLUMNS
    grids["height"] = _ROWS + math.ceil(_PROBES / _COLUMNS)  # The last rows are the probes.
    rays["kind"], rays["light_corner"] = np.where(parallel, PARALLEL_LIGHT, LAMP_LIGHT), first_cell
    rays["light_origin"] = origins + axes * nearest[:, None] * shines
    rays["light_past"] = np.where(parallel, 0, nearest)
    return rays, parallel | (nearest >= 1e-3)


def _dot(a: Doubles, b: Doubles) -> Doubles:
    products: Doubles = (a * b).sum(axis=-1)
    return products


def _padded(boxes: Doubles) -> Doubles:
    margins = np.abs(boxes).sum(axis=1, keepdims=True) * 1e-6 + MARGIN
    padded: Doubles = boxes + margins * np.repeat((-1, 1), 3)
    return padded


def _bounding_spheres(boxes: Doubles) -> tuple[Doubles, Doubles]:
    low, high = boxes[:, :3], boxes[:, 3:]
    return (low + high) / 2, np.linalg.norm(high - low, axis=1) / 2


def _angles_of_disc(aside: Doubles, ahead: Doubles, radii: Doubles) -> Doubles:
    """The least and greatest angle (2, n) at which a disc is seen; every angle from inside it."""
    distances = np.hypot(aside, ahead)
    outside, half = distances > radii, np.arcsin(radii / np.maximum(distances, radii + 1e-300))
    return np.where(outside, np.arctan2(aside, ahead) + np.array([-half, half]), [[-4], [4]])


def _tangents(angles: Doubles) -> Doubles:
    tangents: Doubles = np.tan(np.clip(angles, 1e-9 - math.pi / 2, math.pi / 2 - 1e-9))
    return tangents
