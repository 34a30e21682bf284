"""Proves that a box cannot show in any sample of a view, on its own grid or on a finer one."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Triple
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, local_floats, splat, sqrt
from keeneye.jit.vec3 import cross3, dot3, minus3, plus3, scale3, triple_of
from keeneye.jit.vec3x8 import Vec3x8, add, dot, grey, splat3, taxicab
from keeneye.render.camera import Camera
from keeneye.render.difference.beam_cover import MOST_OCCLUDERS, SLACK, cover, is_narrow, sight_beam
from keeneye.render.raster.projection import MARGIN
from keeneye.spatial.tlas import Tlas

SIDES_FLOATS = 24  # float32s that hold the four sides of a frustum
OCCLUDERS_FLOATS = 18 * MOST_OCCLUDERS  # and those that hold the triangles of one proof


@kernel
def write_padded(bounds: Doubles, out: Doubles) -> None:
    """A box, with a margin for rounding."""
    margin = MARGIN + 1e-5 * max(
        bounds[3] - bounds[0], bounds[4] - bounds[1], bounds[5] - bounds[2]
    )
    for axis in range(3):
        out[axis], out[axis + 3] = bounds[axis] - margin, bounds[axis + 3] + margin


@kernel
def write_sides(camera: Camera, memory: Doubles) -> int:
    """Writes the inward normals of the frustum's sides, if any, and counts the numbers."""
    for index in range(4):
        aside = scale3(camera.right if index < 2 else camera.down, 1.0 - 2 * (index & 1))
        tangent = (camera.width if index < 2 else camera.height) / 2 / camera.focal
        normal = plus3(aside, scale3(camera.forward, tangent * (1 + SLACK) + SLACK))
        memory[3 * index], memory[3 * index + 1], memory[3 * index + 2] = normal
    return 0 if camera.panorama else 12


@kernel
def _sizes(normal: Triple) -> Vec3x8:
    return splat3((abs(normal[0]), abs(normal[1]), abs(normal[2])))


@kernel
def out_of_frustum(camera: Camera, sides: Doubles, middles: Vec3x8, halves: Vec3x8) -> M8:
    """Which of eight boxes, relative to the eye, are to one side or beyond `far`."""
    depth = sqrt(dot(middles, middles)) if camera.panorama else dot(middles, splat3(camera.forward))
    # A finer grid, which is aimed at a box, has a far plane of its own. A sphere allows for that.
    outside = depth - sqrt(dot(halves, halves)) > camera.far * (1 + SLACK)
    for first in range(0, len(sides), 3):
        normal = triple_of(sides[first:])
        outside |= dot(middles, splat3(normal)) + dot(halves, _sizes(normal)) < 0.0
    return outside


class Umbra(NamedTuple):
    """The space that a triangle hides from the eye: beyond its plane, and within three sides."""

    normals: tuple[Vec3x8, Vec3x8, Vec3x8, Vec3x8]  # inward; the plane's is first
    height: float  # of the plane


@kernel
def _inward(plane: Triple, sign: float) -> Triple:
    return scale3(plane, sign / (abs(plane[0]) + abs(plane[1]) + abs(plane[2])))


@kernel
def umbra_of(corners: Doubles) -> Umbra:
    """The corners are relative to the eye."""
    a, b, c = triple_of(corners), triple_of(corners[3:]), triple_of(corners[6:])
    normal = cross3(minus3(b, a), minus3(c, a))
    sign = math.copysign(1.0, dot3(normal, a))
    normals = (
        splat3(_inward(normal, sign)),
        splat3(_inward(cross3(a, b), sign)),
        splat3(_inward(cross3(b, c), sign)),
        splat3(_inward(cross3(c, a), sign)),
    )
    return Umbra(normals, dot3(_inward(normal, sign), a) * (1 + SLACK))


@kernel
def _least_along(normal: Vec3x8, middles: Vec3x8, halves: Vec3x8) -> F8:
    return dot(middles, normal) - dot(halves, Vec3x8(abs(normal.x), abs(normal.y), abs(normal.z)))


@kernel
def within_umbra(umbra: Umbra, middles: Vec3x8, halves: Vec3x8) -> M8:
    """Which of eight boxes, relative to the eye, it wholly holds."""
    plane, first, second, third = umbra.normals
    hidden = _least_along(plane, middles, halves) > umbra.height
    hidden &= _least_along(first, middles, halves) > 0.0
    hidden &= _least_along(second, middles, halves) > 0.0
    return hidden & (_least_along(third, middles, halves) > 0.0)


@kernel
def widened(middles: Vec3x8, halves: Vec3x8) -> Vec3x8:
    """The half sizes of boxes that are relative to the eye, with room for rounding."""
    return add(halves, grey((taxicab(middles) + taxicab(halves)) * splat(SLACK)))


@kernel
def is_out_of_frustum(camera: Camera, sides: Doubles, box: Doubles) -> bool:
    half = scale3(minus3(triple_of(box[3:]), triple_of(box)), 0.5)
    middles = splat3(minus3(plus3(triple_of(box), half), camera.position))
    return bits_of(out_of_frustum(camera, sides, middles, widened(middles, splat3(half)))) != 0


@subroutine
def is_hidden(tlas: Tlas, camera: Camera, sides: Doubles, box: Doubles, owner: int) -> bool:
    """Whether a padded box is outside the frustum, or surely behind level geometry."""
    if is_out_of_frustum(camera, sides, box):
        return True
    beam = sight_beam(camera.position, box, owner)
    occluders = local_floats(OCCLUDERS_FLOATS).view(np.float64)
    return is_narrow(beam) and cover(tlas, beam, sides, occluders)[0]
