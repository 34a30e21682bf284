"""Integrates a depth image into the voxels: adds its surfaces, and clears what it sees through.

Each pixel is one point of surface, so no more of a mesh is learnt than was seen of it. Only
surfaces that face up, and are flat enough by their neighbouring pixels, are floor. A map that knows
its level keeps only the surfaces that the level lacks, and the parts of it that were seen through.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Floats, Ints, Records, Triple
from keeneye.jit.kernel import entry, f32, f64, i64, kernel, subroutine
from keeneye.jit.simd import LANES, lane_numbers, local_floats, lowest_bit, splat, store, to_float
from keeneye.jit.vec3 import cross3, dot3, minus3, plus3, scale3
from keeneye.mind.navigation.grid.level_tiles import DATUM, MISSED, column_at
from keeneye.mind.navigation.grid.voxels import (
    CHUNKS,
    CLEARED,
    COLUMNS,
    EMPTY,
    FLOOR,
    LAYERS,
    SIDE,
    SOLID,
    STEEP,
    Voxels,
    cell_at,
    height_of,
    knows_level,
    layer_at,
    mark,
    middle_of,
    scale_in,
    voxels_at,
)
from keeneye.mind.navigation.grid.walkable import level_blocks, level_floor
from keeneye.render.camera import Camera, camera_of, rays_through

_FARTHEST = 120  # cells
_LEVEL_RANGE = 40  # cells: the range for clearing what a known level holds
_STRAIGHT = 5e-4  # the share of its depth by which a pixel may miss the line of its neighbours
_SHEER = 0.2  # the z of a unit normal below which a face may be the riser of a stair
_CLOSE = 15  # cells: the range for clearing a voxel that was cleared before and came back
_STRIPS = 32
_NOWHERE = (np.nan, np.nan, np.nan)
CLEARS, ADDS = 1, 2  # the stages of integrating, as bits


class DepthImage(NamedTuple):
    """A percept, as the kernels read it."""

    depth: Floats  # (h, w); 0 where it is too dark to tell, and inf where there is nothing
    level: Bools  # (h, w): whether the pixel is level geometry
    rays: Floats  # (3, h, w rounded up to whole vectors): scratch
    noise: float  # the share by which a depth may be wrong


@kernel
def _aim_rays(camera: Camera, rays: Floats) -> None:
    for row in range(camera.height):
        for left in range(0, camera.width, LANES):
            x = to_float(lane_numbers() + left) + camera.left
            direction = rays_through(camera, x, splat(row + camera.top))
            store(rays[0, row], left, direction.x)
            store(rays[1, row], left, direction.y)
            store(rays[2, row], left, direction.z)


@kernel
def _ray(seen: DepthImage, row: int, column: int) -> Triple:
    rays = seen.rays
    return f64(rays[0, row, column]), f64(rays[1, row, column]), f64(rays[2, row, column])


@kernel
def _offset(seen: DepthImage, row: int, column: int) -> Triple:
    """From the eye to the level at a pixel, or NaNs."""
    height, width = seen.level.shape
    if 0 <= row < height and 0 <= column < width and seen.level[row, column]:
        return scale3(_ray(seen, row, column), f64(seen.depth[row, column]))
    return _NOWHERE


@kernel
def _in_line(before: Triple, here: Triple, after: Triple) -> bool:
    """`before` and `after` are the vectors from one pixel to `here`, and on to the next."""
    bend, sweep = cross3(before, after), cross3(here, plus3(before, after))
    return dot3(bend, bend) <= _STRAIGHT**2 * dot3(sweep, sweep)


@kernel
def _tangent(before: Triple, after: Triple) -> Triple:
    """Of the vectors to two neighbours, the shorter is less likely to cross an edge."""
    return before if dot3(before, before) < dot3(after, after) or math.isnan(after[0]) else after


@subroutine
def _is_in_level(voxels: Voxels, point: Triple, is_floor: bool) -> bool:
    """Whether the level has this surface. Noise may have moved a wall into the next column."""
    scale, z = scale_in(voxels), point[2]
    x, y, margin = cell_at(scale, point[0]), cell_at(scale, point[1]), scale.layer
    if is_floor:  # A span keeps only its highest floor, and so not the one at the foot of a wall.
        if level_floor(voxels, x, y, z + max(margin, scale.step)) >= z - margin:
            return True
        covered = level_blocks(voxels, x, y, z + scale.step, z + scale.height)
        return covered or voxels.level[MISSED] > 0
    for near in range(4, 13):  # its own column first
        if level_blocks(voxels, x + near // 3 % 3 - 1, y + near % 3 - 1, z - margin, z + margin):
            return True
    return bool(voxels.level[MISSED] > 0)


@kernel
def _mark_surface(voxels: Voxels, point: Triple, planes: int) -> None:
    if not (knows_level(voxels) and _is_in_level(voxels, point, planes >> FLOOR & 1 != 0)):
        mark(voxels, point, planes)


@subroutine
def _fill(voxels: Voxels, start: Triple, span: Triple) -> None:
    """Floor seen at a glancing angle has whole cells between its pixels.

    It is only inferred, so it is never an obstacle. Walls are not filled: a doorway may hide
    between two pixels.
    """
    spacing = 0.7 * scale_in(voxels).cell
    pieces = min(int(math.sqrt(dot3(span, span)) / spacing) + 1, _FARTHEST)
    for piece in range(1, pieces):
        _mark_surface(voxels, plus3(start, scale3(span, piece / pieces)), 1 << FLOOR)


@kernel
def _add_pixel(voxels: Voxels, camera: Camera, seen: DepthImage, row: int, column: int) -> None:
    scale, here = scale_in(voxels), _offset(seen, row, column)
    apart = 1 + min(int(2 * seen.noise * camera.focal), 8)  # pixels, so that slope outweighs noise
    above = minus3(here, _offset(seen, row - apart, column))
    below = minus3(_offset(seen, row + apart, column), here)
    left = minus3(here, _offset(seen, row, column - apart))
    right = minus3(_offset(seen, row, column + apart), here)
    down, across = _tangent(above, below), _tangent(left, right)
    normal, point = cross3(down, across), plus3(camera.position, here)  # The normal faces the eye.
    rise, planes = normal[2] / math.sqrt(dot3(normal, normal)), 1 << SOLID
    if rise > _SHEER:
        flat = _in_line(above, here, below)
        leap = (2 * apart * scale.cell) ** 2  # Where both neighbours are far, nothing is certain.
        if rise < scale.flat:
            planes |= flat << STEEP
        elif (flat or dot3(down, down) < leap) and dot3(across, across) < leap:
            planes |= 1 << FLOOR
            if flat and dot3(above, above) > (0.7 * scale.cell) ** 2:
                _fill(voxels, point, scale3(above, -1.0))
                _fill(voxels, point, below)
    _mark_surface(voxels, point, planes)


@subroutine
def _add_surfaces(voxels: Voxels, camera: Camera, seen: DepthImage, reach: float) -> None:
    """Near surfaces have many pixels to a voxel, and those that add nothing are passed over."""
    scale = scale_in(voxels)
    close, level = (0.4 * scale.cell) ** 2, 0.1 * scale.layer
    for row in range(camera.height):
        last = _NOWHERE
        for column in range(camera.width):
            here = _offset(seen, row, column)
            moved = minus3(here, last)
            if dot3(here, here) <= reach**2 and not (
                dot3(moved, moved) < close and abs(moved[2]) < level
            ):
                _add_pixel(voxels, camera, seen, row, column)
                last = here


@subroutine
def _add_changes(voxels: Voxels, camera: Camera, seen: DepthImage, reach: float) -> None:
    """With a known level, 3x3 pixels are passed over if the level has the middle one's surface."""
    scale = scale_in(voxels)
    for row in range(1, camera.height + 1, 3):
        for column in range(1, camera.width + 1, 3):
            here = _offset(seen, min(row, camera.height - 1), min(column, camera.width - 1))
            x, y, z = plus3(camera.position, here)
            low, high = z - scale.layer / 4, z + scale.layer / 4
            if dot3(here, here) <= reach**2 and level_blocks(
                voxels, cell_at(scale, x), cell_at(scale, y), low, high
            ):
                continue
            for near in range(9):
                pixel = row + near // 3 - 1, column + near % 3 - 1
                here = _offset(seen, pixel[0], pixel[1])
                if dot3(here, here) <= reach**2:
                    _add_pixel(voxels, camera, seen, pixel[0], pixel[1])


@subroutine
def _add_emptiness(voxels: Voxels, camera: Camera, seen: DepthImage, reach: float) -> None:
    """Follows the lines of sight that fall below the feet, which tell a drop from unseen floor."""
    scale = scale_in(voxels)
    apart = max(int(camera.focal / 24), 1)
    for row in range(0, camera.height, apart):
        for column in range(row // apart % apart, camera.width, apart):
            ray = _ray(seen, row, column)
            depth = min(seen.depth[row, column] * (1 - seen.noise), camera.far)
            depth = min(depth, reach / math.sqrt(dot3(ray, ray)))
            # With noise over 1 the depth is negative, and an upward ray would pass the second test.
            if ray[2] < 0 and depth * -ray[2] > scale.height:
                stride = min(scale.cell / math.hypot(ray[0], ray[1]), scale.layer / -ray[2])
                depth -= stride / 4
                while depth * -ray[2] > scale.height - scale.step:
                    mark(voxels, plus3(camera.position, scale3(ray, depth)), 1 << EMPTY)
                    depth -= stride


@kernel
def _seen_through(camera: Camera, seen: DepthImage, offset: Triple, radius: float) -> bool:
    """Whether every pixel that a ball could cover shows something beyond it."""
    across, down = dot3(offset, camera.right), dot3(offset, camera.down)
    depth = ahead = dot3(offset, camera.forward)
    x = across / ahead
    if camera.panorama:
        x, depth = math.atan2(across, ahead), math.sqrt(dot3(offset, offset))
        ahead = math.hypot(across, ahead)
    if ahead < 2 * radius or depth + radius > camera.far:
        return False
    y = down / ahead
    column, row = x * camera.focal - camera.left, y * camera.focal - camera.top
    beyond = (depth + radius) * (1 + seen.noise)
    if not (0 <= column < camera.width and 0 <= row < camera.height):
        return False
    if seen.depth[int(row), int(column)] <= beyond:
        return False
    size = radius * camera.focal / (ahead - radius)
    wide, tall = size * (1.0 if camera.panorama else math.hypot(1, x)), size * math.hypot(1, y)
    if not (wide <= column <= camera.width - 1 - wide and tall <= row <= camera.height - 1 - tall):
        return False
    for other_row in range(math.ceil(row - tall), int(row + tall) + 1):
        for other in range(math.ceil(column - wide), int(column + wide) + 1):
            if seen.depth[other_row, other] <= beyond:
                return False
    return True


@subroutine
def _clear_chunk(
    voxels: Voxels, chunk: int, camera: Camera, seen: DepthImage, reach: float
) -> None:
    """A thin rail slips between distant pixels, so what is cleared and comes back is kept."""
    scale, place = scale_in(voxels), voxels.places[chunk]
    radius = math.sqrt(2 * scale.cell**2 + scale.layer**2) / 2
    for column in range(COLUMNS):
        planes = voxels.planes[chunk, column]
        remaining = i64(planes[SOLID] | planes[FLOOR])
        x = middle_of(scale, place[0] * SIDE + column // SIDE)
        y = middle_of(scale, place[1] * SIDE + column % SIDE)
        while remaining:
            bit = lowest_bit(remaining)
            remaining &= remaining - 1  # Clears that bit.
            offset = minus3(
                (x, y, height_of(scale, place[2] * LAYERS + bit + 0.5)), camera.position
            )
            limit = min(reach, _CLOSE * scale.cell) if planes[CLEARED] >> bit & 1 else reach
            if dot3(offset, offset) <= limit**2 and _seen_through(camera, seen, offset, radius):
                for plane in (SOLID, FLOOR, STEEP):
                    planes[plane] &= ~(1 << bit)
                planes[EMPTY] |= 1 << bit
                planes[CLEARED] |= 1 << bit
                voxels.tops[chunk, column, bit] = 0


@kernel
def _may_be_in_view(
    voxels: Voxels, east: int, north: int, height: float, camera: Camera, reach: float
) -> bool:
    """Of the chunk at this place, whose middle is at `height`."""
    scale = scale_in(voxels)
    x, y = middle_of(scale, east * SIDE + 4), middle_of(scale, north * SIDE + 4)
    offset = minus3((x, y, height), camera.position)
    wide, tall = SIDE * scale.cell, LAYERS * scale.layer / 2
    if offset[0] ** 2 + offset[1] ** 2 > (reach + wide) ** 2 or abs(offset[2]) > reach + tall:
        return False
    for side in (-1.0, 1.0):
        inward = plus3(
            scale3(camera.forward, camera.width / 2), scale3(camera.right, side * camera.focal)
        )
        slack = wide * math.hypot(inward[0], inward[1]) + tall * abs(inward[2])
        if not camera.panorama and dot3(offset, inward) < -slack:
            return False
    return True


@subroutine
def _find_deepest(seen: DepthImage, deepest: Floats) -> None:
    """The greatest depth in each of `_STRIPS` upright strips of the image."""
    height, width = seen.depth.shape
    for strip in range(_STRIPS):
        most = f32(0)
        for row in range(height):
            for column in range(strip * width // _STRIPS, (strip + 1) * width // _STRIPS):
                depth = seen.depth[row, column]
                most = most if depth <= most else depth if depth > most else f32(np.inf)
        deepest[strip] = most


@kernel
def _is_hidden(voxels: Voxels, chunk: int, camera: Camera, deepest: Floats) -> bool:
    """Whether no pixel that shows the middle of one of its voxels is deeper than that."""
    scale, place = scale_in(voxels), voxels.places[chunk]
    nearest, left, right = np.inf, np.inf, -np.inf
    for corner in range(8):
        x = middle_of(scale, place[0] * SIDE + (corner & 1) * (SIDE - 1))
        y = middle_of(scale, place[1] * SIDE + (corner >> 1 & 1) * (SIDE - 1))
        offset = minus3(
            (x, y, height_of(scale, (place[2] + (corner >> 2)) * LAYERS)), camera.position
        )
        ahead = dot3(offset, camera.forward)
        if camera.panorama or ahead < scale.cell:
            return False
        column = dot3(offset, camera.right) / ahead * camera.focal - camera.left
        nearest, left, right = min(nearest, ahead), min(left, column), max(right, column)
    # A pixel's strip may be the next one, since the strips start on whole pixels.
    first, last = (left - 1) * _STRIPS / camera.width, (right + 1) * _STRIPS / camera.width
    for strip in range(int(min(max(first, 0.0), _STRIPS)), int(min(max(last, -1.0) + 1, _STRIPS))):
        if deepest[strip] > nearest:
            return False
    return True


@subroutine
def _clear_chunks(voxels: Voxels, camera: Camera, seen: DepthImage, reach: float) -> None:
    deepest = local_floats(_STRIPS)
    _find_deepest(seen, deepest)
    for chunk in range(voxels.counts[CHUNKS]):
        place = voxels.places[chunk]
        height = height_of(scale_in(voxels), (place[2] + 0.5) * LAYERS)
        in_view = _may_be_in_view(voxels, i64(place[0]), i64(place[1]), height, camera, reach)
        if in_view and not _is_hidden(voxels, chunk, camera, deepest):
            _clear_chunk(voxels, chunk, camera, seen, reach)


@subroutine
def _clear_level_column(
    voxels: Voxels, x: int, y: int, camera: Camera, seen: DepthImage, reach: float
) -> None:
    """A floor may be one-sided, so it is gone (EMPTY) only if it is seen through from above."""
    scale, datum, column = scale_in(voxels), voxels.level[DATUM], column_at(voxels.level, x, y)
    radius, eye = math.sqrt(2 * scale.cell**2 + scale.layer**2) / 2, camera.position[2]
    for index in range(column.first, column.end):
        span = column.spans[index]
        low = max(f64(span["low"]) + datum, eye - 2 * scale.height)
        high = min(f64(span["high"]) + datum, eye + scale.height)
        if span["see_through"] or low > high:
            continue
        for layer in range(layer_at(scale, low), layer_at(scale, high) + 1):
            point = middle_of(scale, x), middle_of(scale, y), height_of(scale, layer + 0.5)
            offset = minus3(point, camera.position)
            if dot3(offset, offset) <= reach**2 and _seen_through(camera, seen, offset, radius):
                mark(voxels, point, 1 << CLEARED | (offset[2] < -scale.layer) << EMPTY)


@subroutine
def _clear_level(voxels: Voxels, camera: Camera, seen: DepthImage, reach: float) -> None:
    scale, (x, y, z) = scale_in(voxels), camera.position
    for east in range(cell_at(scale, x - reach) // SIDE, cell_at(scale, x + reach) // SIDE + 1):
        for north in range(
            cell_at(scale, y - reach) // SIDE, cell_at(scale, y + reach) // SIDE + 1
        ):
            if _may_be_in_view(voxels, east, north, z - scale.height / 2, camera, reach):
                for at in range(COLUMNS):
                    column = east * SIDE + at // SIDE, north * SIDE + at % SIDE
                    _clear_level_column(voxels, column[0], column[1], camera, seen, reach)


@entry
def integrate(
    address: int, eye: Records, depth: Floats, level: Bools, rays: Floats, noise: float, stages: int
) -> None:
    """Integrates one image. It can be repeated, with more room, if it used up the chunks."""
    voxels, camera = voxels_at(address), camera_of(eye[0])
    seen, cell = DepthImage(depth, level, rays, noise), scale_in(voxels).cell
    # The range ends where a pixel is wider than a cell, or the noise is deeper than one.
    reach = cell * min(camera.focal, _FARTHEST, 1 / max(noise, 1e-9))
    if stages & ADDS:
        _aim_rays(camera, rays)
    if stages & CLEARS and voxels.counts[CHUNKS]:
        _clear_chunks(voxels, camera, seen, reach)
    if stages & CLEARS and knows_level(voxels):
        _clear_level(voxels, camera, seen, min(reach, _LEVEL_RANGE * cell))
    if stages & ADDS and knows_level(voxels):
        _add_changes(voxels, camera, seen, reach)
    elif stages & ADDS:
        _add_surfaces(voxels, camera, seen, reach)
        _add_emptiness(voxels, camera, seen, reach)


@entry
def sort_pixels(depth: Floats, ids: Ints, objects: Ints, out: Floats, level: Bools) -> None:
    """Copies `depth`, and finds the level geometry, which the ids in `objects` are not."""
    last, is_level = 0, False
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            if ids[row, column] != last:
                last = ids[row, column]
                is_level = last != 0
                for other in objects:
                    is_level &= other != last
            level[row, column] = is_level
            out[row, column] = depth[row, column]
