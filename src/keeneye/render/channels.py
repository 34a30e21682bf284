"""The channels that follow from a visibility buffer without light: points, velocity and classes.

Each kernel takes one `EYE` in an array, and writes a flat array of three floats a pixel.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Record, Records
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.pinned import CACHE_LINE, LINE_INTS
from keeneye.jit.prefetch import prefetch
from keeneye.jit.shuffle import interleaved, low_halves
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    bits_of,
    lane_numbers,
    load,
    load_int,
    local_floats,
    select,
    splat,
    store,
    to_float,
)
from keeneye.jit.vec3 import dot3, minus3, scale3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    cross,
    grey,
    multiply,
    rotate,
    scale,
    splat3,
    store_vec,
)
from keeneye.render.camera import Camera, camera_of, rays_through
from keeneye.render.motion_colors import STILL_COLOR, encode_in_place
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.render.recycler import Recycler
from keeneye.render.triangle_fetch import (
    WorldTriangle,
    barycentric_on,
    fetch_triangle,
    next_triangle,
)
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.material_table import interpolate_vec
from keeneye.spatial.tlas import Tlas, row_of, tlas_at

__internal__ = ("_FLOOR_NORMAL",)  # for render/gpu

BLOCK_WIDTH, BLOCK_HEIGHT = 4, 2  # Fewer edges cross these eight pixels than eight in a row.

# The least upward share of a floor's normal, less what rounding takes from a 3-4-5 ramp.
_FLOOR_NORMAL = 0.8 - 1e-6

_RECYCLED = range(1 << 15, 1 << 17)  # floats, or 128 to 512 KB. `malloc` keeps smaller ones itself.
_pictures = Recycler(128, _RECYCLED.stop + LINE_INTS)


class Samples(NamedTuple):
    """Eight samples of a visibility buffer."""

    x: F8  # screen coordinates
    y: F8
    depth: F8
    ids: I8
    triangle_ids: I8


def new_picture(width: int, height: int) -> Floats:
    """An uninitialised array (height, width, 3)."""
    if (size := 3 * width * height) not in _RECYCLED:
        return np.empty((height, width, 3), np.float32)
    return _pictures.take(size).view(np.float32).reshape(height, width, 3)


@kernel
def samples_in_row(camera: Camera, buffer: VisibilityBuffer, row: int, column: int) -> Samples:
    """Eight pixels from `column` on. Those past the row's end show nothing."""
    at, columns = row * camera.width + column, lane_numbers() + column
    inside = columns < camera.width
    return Samples(
        to_float(columns) + camera.left,
        splat(row + camera.top),
        select(inside, load(buffer.depth, at), np.inf),
        select(inside, load_int(buffer.ids, at), 0),
        load_int(buffer.triangle_ids, at),
    )


@kernel
def _prefetch_below(camera: Camera, row: int, column: int, address: int, size: int) -> None:
    """Fetches this block's share of the next row of blocks, from pixels of `size` bytes.

    The processor foresees one row after another, but not two rows at once.
    """
    first = address + ((row + BLOCK_HEIGHT) * camera.width + BLOCK_HEIGHT * column) * size
    for offset in range(0, LANES * size, CACHE_LINE):
        prefetch(first + offset)


@kernel
def samples_in_block(camera: Camera, buffer: VisibilityBuffer, row: int, column: int) -> Samples:
    """The block with this top left pixel. What is outside the view shows nothing."""
    upper = row * camera.width + column
    lower = upper + camera.width if row + 1 < camera.height else upper
    columns, rows = (lane_numbers() & 3) + column, (lane_numbers() >> 2) + row
    inside = (columns < camera.width) & (rows < camera.height)
    depth, ids, triangle_ids = buffer
    for address in (depth.ctypes.data, ids.ctypes.data, triangle_ids.ctypes.data):
        _prefetch_below(camera, row, column, i64(address), 4)
    return Samples(
        to_float(columns) + camera.left,
        to_float(rows) + camera.top,
        select(inside, low_halves(load(depth, upper), load(depth, lower)), np.inf),
        select(inside, low_halves(load_int(ids, upper), load_int(ids, lower)), 0),
        low_halves(load_int(triangle_ids, upper), load_int(triangle_ids, lower)),
    )


@kernel
def offsets_of(camera: Camera, samples: Samples) -> Vec3x8:
    """From the eye to what each sample shows; zero where it shows nothing."""
    depth = select(samples.ids != 0, samples.depth, 0.0)
    return scale(rays_through(camera, samples.x, samples.y), depth)


@subroutine
def _write_some(values: Vec3x8, first: int, count: int, out: Floats) -> None:
    lanes = local_floats(24)
    store_vec(lanes, 0, values)
    for slot in range(count):
        for channel in range(3):
            out[3 * slot + channel] = lanes[channel * LANES + first + slot]


@kernel
def write_pixels(camera: Camera, row: int, column: int, values: Vec3x8, out: Floats) -> None:
    """Writes what goes with `samples_in_row`."""
    at, (x, y, z) = 3 * (row * camera.width + column), values
    if column + LANES <= camera.width:
        store(out, at, interleaved(x, y, z, 0))
        store(out, at + 8, interleaved(x, y, z, 8))
        store(out, at + 16, interleaved(x, y, z, 16))
    else:
        _write_some(values, 0, camera.width - column, out[at:])


@kernel
def write_block(camera: Camera, row: int, column: int, values: Vec3x8, out: Floats) -> None:
    """Writes what goes with `samples_in_block`."""
    at, below, (x, y, z) = 3 * (row * camera.width + column), 3 * camera.width, values
    _prefetch_below(camera, row, column, i64(out.ctypes.data), 12)
    if column + BLOCK_WIDTH <= camera.width and row + BLOCK_HEIGHT <= camera.height:
        store(out, at, interleaved(x, y, z, 0))  # A row's twelve floats take two stores.
        store(out, at + 4, interleaved(x, y, z, 4))
        store(out, at + below, interleaved(x, y, z, 12))
        store(out, at + below + 4, interleaved(x, y, z, 16))
    else:
        count = min(camera.width - column, BLOCK_WIDTH)
        for step in range(min(camera.height - row, BLOCK_HEIGHT)):
            _write_some(values, step * BLOCK_WIDTH, count, out[at + step * below :])


@entry
def find_offsets(eye: Records, buffer: VisibilityBuffer, out: Floats) -> None:
    """From the eye to what each pixel shows; NaN where it shows nothing."""
    camera = camera_of(eye[0])
    for row in range(camera.height):
        for column in range(0, camera.width, LANES):
            samples = samples_in_row(camera, buffer, row, column)
            offsets = choose(samples.ids != 0, offsets_of(camera, samples), grey(splat(np.nan)))
            write_pixels(camera, row, column, offsets, out)


@kernel
def _velocity_on(tlas: Tlas, camera: Camera, triangle: WorldTriangle, offsets: Vec3x8) -> Vec3x8:
    instance = tlas.instances[triangle.row]
    arms = add(offsets, splat3(minus3(camera.position, triple_of(instance["position"]))))
    spin = splat3(scale3(triple_of(instance["angular_velocity"]), math.pi / 180))
    velocity = add(splat3(instance["velocity"]), cross(spin, arms))
    geometry = geometry_at(instance["geometry"])
    if len(geometry.velocities):
        bary = barycentric_on(triangle, offsets)
        limbs = interpolate_vec(geometry.material_table, geometry.velocities, bary)
        limbs = rotate(instance["axes"], multiply(limbs, splat3(instance["scale"])))
        velocity = add(velocity, limbs)
    return velocity


@kernel
def _stands_still(instance: Record) -> bool:
    velocity, spin = triple_of(instance["velocity"]), triple_of(instance["angular_velocity"])
    has_limbs = len(geometry_at(instance["geometry"]).velocities) > 0
    return dot3(velocity, velocity) + dot3(spin, spin) == 0 and not has_limbs


@subroutine
def _velocities_of(tlas: Tlas, camera: Camera, samples: Samples, still: int) -> tuple[Vec3x8, int]:
    """Also gives an entity that is known to stand still, which is `still` or a later find."""
    offsets, velocities = offsets_of(camera, samples), grey(splat(0.0))
    waiting = bits_of((samples.ids != 0) & (samples.ids != still))
    while waiting:
        entity, triangle_id, same = next_triangle(samples.ids, samples.triangle_ids, waiting)
        if _stands_still(tlas.instances[row_of(tlas.instances, entity)]):
            same, still = samples.ids == entity, i64(entity)
        else:
            triangle = fetch_triangle(tlas, entity, triangle_id, camera.position)
            velocities = choose(same, _velocity_on(tlas, camera, triangle, offsets), velocities)
        waiting &= ~bits_of(same)
    return velocities, still


@entry
def find_motion(
    eye: Records, buffer: VisibilityBuffer, address: int, as_colors: bool, out: Floats
) -> None:
    """Each pixel's velocity in the world, or the colour code of that. It is the sum of those of
    its entity, its spin and its limb."""
    tlas, camera, still = tlas_at(address), camera_of(eye[0]), 0
    at_rest = splat3(STILL_COLOR if as_colors else (0.0, 0.0, 0.0))
    for row in range(camera.height):
        for column in range(0, camera.width, LANES):
            samples = samples_in_row(camera, buffer, row, column)
            if not bits_of((samples.ids != 0) & (samples.ids != still)):
                write_pixels(camera, row, column, at_rest, out)
                continue
            velocities, still = _velocities_of(tlas, camera, samples, still)
            write_pixels(camera, row, column, velocities, out)
            first = row * camera.width + column
            for pixel in range(first, first + min(camera.width - column, LANES) * as_colors):
                encode_in_place(camera, eye[0]["max_speed"], out[3 * pixel :])


@entry
def paint_classes(
    eye: Records, buffer: VisibilityBuffer, address: int, by_row: Floats, level: Floats, out: Floats
) -> None:
    """Colours an entity with a kind `by_row`, and the rest as `level`'s floor, wall or ceiling."""
    tlas, camera = tlas_at(address), camera_of(eye[0])
    last_entity = last_surface = 0
    color = level[0]
    for pixel in range(camera.width * camera.height):
        entity, triangle_id = buffer.ids[pixel], buffer.triangle_ids[pixel]
        if entity != 0 and (entity != last_entity or triangle_id != last_surface):
            triangle = fetch_triangle(tlas, entity, triangle_id, camera.position)
            upward = triangle.normal[2]
            slope = 0 if upward >= _FLOOR_NORMAL else 2 if upward <= -_FLOOR_NORMAL else 1
            has_kind = tlas.instances[triangle.row]["has_kind"]
            color = by_row[triangle.row] if has_kind else level[slope]
            last_entity, last_surface = entity, triangle_id
        for channel in range(3):
            out[3 * pixel + channel] = color[channel] if entity != 0 else 0.0
