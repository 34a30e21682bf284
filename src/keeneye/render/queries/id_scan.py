"""Lists the entities in a view: the unique-id scan of Kuffner and Latombe (1999)."""

import math
from typing import Any

import numpy as np

from keeneye.core.arrays import Ints, Record, Records, Triple
from keeneye.jit.kernel import entry, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    LANES,
    M8,
    bits_of,
    count_bits,
    highest_bit,
    lane,
    least,
    load_int,
    lowest_bit,
    minimum,
    select,
    splat,
    splat_int,
)
from keeneye.jit.vec3 import dot3, plus3, scale3
from keeneye.render.camera import Camera, camera_of, rays_through
from keeneye.render.channels import Samples, samples_in_row
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.spatial.tlas import row_of, tlas_at

SIGHTING = np.dtype(
    [
        ("id", "i4"),
        ("covered", "i4"),
        ("box", "i4", 4),
        ("distance", "f8"),
        ("bearing", "f8"),
        ("point", "f8", 3),
        ("velocity", "f8", 3),
    ]
)


@kernel
def _count(sighting: Record, row: int, column: int, shown: M8, squares: F8, depth: F8) -> None:
    """Adds pixels to a sighting. Until `_finish`, its distance is squared and its point a pixel."""
    bits, box = bits_of(shown), sighting["box"]
    sighting["covered"] += count_bits(bits)
    box[0] = min(box[0], column + lowest_bit(bits))
    box[2] = max(box[2], column + highest_bit(bits) + 1)
    box[3] = row + 1
    if bits_of(shown & (squares < sighting["distance"])):
        nearest = least(select(shown, squares, np.inf))
        slot, point = lowest_bit(bits_of(shown & (squares == nearest))), sighting["point"]
        sighting["distance"] = nearest
        point[0], point[1], point[2] = column + slot, row, lane(depth, slot)


@kernel
def _finish(sighting: Record, camera: Camera, instance: Record) -> None:
    point = sighting["point"]
    ray = rays_through(camera, splat(point[0] + camera.left), splat(point[1] + camera.top))
    offset = scale3((lane(ray.x, 0), lane(ray.y, 0), lane(ray.z, 0)), point[2])
    place_sighting(sighting, camera, instance, offset)


@kernel
def place_sighting(sighting: Record, camera: Camera, instance: Record, offset: Triple) -> None:
    """Fills in all that follows from the offset of its point from the eye."""
    point = sighting["point"]
    sighting["distance"] = math.sqrt(dot3(offset, offset))
    leftward = 0.0 - dot3(offset, camera.right)
    sighting["bearing"] = math.degrees(math.atan2(leftward, dot3(offset, camera.forward)))
    place = plus3(camera.position, offset)
    for axis in range(3):
        point[axis], sighting["velocity"][axis] = place[axis], instance["velocity"][axis]


@kernel
def squared_distance(camera: Camera, samples: Samples) -> F8:
    """The squared distance to each sample."""
    x, y, spread = samples.x, samples.y, 0.0 if camera.panorama else 1 / camera.focal**2
    return samples.depth * samples.depth * ((x * x + y * y) * spread + 1.0)


@kernel
def _shows_in_column(camera: Camera, buffer: VisibilityBuffer, entity: int, column: int) -> bool:
    row = 0
    while row < camera.height and buffer.ids[row * camera.width + column] != entity:
        row += 1
    return row < camera.height


@subroutine
def _count_whole(sighting: Record, camera: Camera, buffer: VisibilityBuffer) -> None:
    """As `_count` over the view, without a branch, for an entity that may fill most of it."""
    entity, box = sighting["id"], sighting["box"]
    covered, nearest, nearest_row = splat_int(0), np.inf, box[1]
    for row in range(box[1], camera.height):
        before, squares = covered, splat(np.inf)
        for column in range(0, camera.width, LANES):
            samples = samples_in_row(camera, buffer, row, column)
            shown = samples.ids == entity
            squares = minimum(select(shown, squared_distance(camera, samples), np.inf), squares)
            covered = select(shown, covered + 1, covered)
        if bits_of(covered != before):
            box[3] = row + 1
        if least(squares) < nearest:
            nearest, nearest_row = least(squares), row
    bottom = box[3]
    for column in range(0, camera.width, LANES):
        samples = samples_in_row(camera, buffer, nearest_row, column)
        shown, squares = samples.ids == entity, squared_distance(camera, samples)
        if bits_of(shown):
            _count(sighting, nearest_row, column, shown, squares, samples.depth)
    box[0], box[2], box[3], sighting["covered"] = 0, camera.width, bottom, 0
    while not _shows_in_column(camera, buffer, entity, box[0]):
        box[0] += 1
    while not _shows_in_column(camera, buffer, entity, box[2] - 1):
        box[2] -= 1
    for slot in range(LANES):
        sighting["covered"] += lane(covered, slot)


@kernel
def _fills_half(camera: Camera, buffer: VisibilityBuffer, entity: int) -> bool:
    """Whether it shows in about half of the view, by a few samples."""
    shown = 0
    for sample in range(1, 18):
        shown += buffer.ids[camera.width * camera.height * sample // 19] == entity
    return shown > 8


@entry
def scan_ids(
    eye: Records, arrays: tuple[Any, ...], address: int, only_kinds: bool, slots: Ints, out: Records
) -> int:
    """`list_entities` for one `EYE` in an array. `arrays` is the buffer as a plain tuple, whose
    type Numba finds far sooner."""
    instances, buffer = tlas_at(address).instances, VisibilityBuffer(*arrays)
    return list_entities(camera_of(eye[0]), buffer, instances, only_kinds, slots, out)


@subroutine
def list_entities(
    camera: Camera,
    buffer: VisibilityBuffer,
    instances: Records,
    only_kinds: bool,
    slots: Ints,
    out: Records,
) -> int:
    """Writes a `SIGHTING` for each entity in a view, and returns how many.

    `only_kinds` skips entities without a kind, which fill most of a view. `slots` is a zero for
    each instance, and is left so.
    """
    count = level = 0
    for row in range(camera.height):
        for column in range(0, camera.width, LANES):
            shown = load_int(buffer.ids, row * camera.width + column)
            if not bits_of((shown != level) & (shown != 0)):
                continue
            samples = samples_in_row(camera, buffer, row, column)
            ids, squares = samples.ids, squared_distance(camera, samples)
            waiting = bits_of((ids != level) & (ids != 0))
            while waiting:
                entity = lane(ids, lowest_bit(waiting))
                waiting &= ~bits_of(ids == entity)
                owner = row_of(instances, entity)
                is_level = not instances[owner]["has_kind"]
                if only_kinds and is_level:
                    level = entity
                    continue
                if slots[owner] == 0:
                    new, box = out[count], out[count]["box"]
                    new["id"], new["covered"], new["distance"] = entity, 0, np.inf
                    box[0], box[1], box[2] = camera.width, row, 0
                    count += 1
                    slots[owner] = count
                    if is_level and not level and _fills_half(camera, buffer, entity):
                        _count_whole(new, camera, buffer)
                        level = entity
                        continue
                _count(out[slots[owner] - 1], row, column, ids == entity, squares, samples.depth)
    for index in range(count):
        owner = row_of(instances, out[index]["id"])
        slots[owner] = 0
        _finish(out[index], camera, instances[owner])
    return count
