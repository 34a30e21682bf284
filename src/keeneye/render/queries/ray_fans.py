"""Judges changes outside an eye's picture, or between its pictures, by fans of rays.

A fan is aimed at one entity, or at a window of the eye's field. Each ray is shaded twice, and the
contrast is summed as for a stimulus: with and without the entity, or under two sets of lights.
"""

import math
import struct

import numpy as np

from keeneye.core.arrays import Doubles, Record, Records
from keeneye.core.checks import LARGEST
from keeneye.core.color import to_linear
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    M8,
    bits_of,
    count_bits,
    local_ints,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
)
from keeneye.jit.vec3 import cross3, dot3, minus3, scale3, triple_of, unit3
from keeneye.jit.vec3x8 import Vec3x8, add, grey, highest, mean_of
from keeneye.render.camera import Camera, camera_of
from keeneye.render.difference.contrast import (
    SQUARE_DEGREES,
    DiffObserver,
    _weigh_parts,
    add_to_patch,
    color_distance,
    contrast_of,
    exact_total,
    falloff,
    in_view,
    parts_at,
)
from keeneye.render.difference.diff_batch import _LINEAR_PAINT
from keeneye.render.queries.movers import NEAR_FEET
from keeneye.render.queries.noticing import own_row
from keeneye.render.queries.wide_field import RayGrid, bearing_of, directions_in, in_field
from keeneye.render.shading.direct_light import LitScene
from keeneye.render.shading.lit_view import shade_rays
from keeneye.spatial.blas import unposed_at
from keeneye.spatial.display import displayed
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.ray_query import (
    FARTHEST,
    SIGHT,
    Hits,
    Rays,
    choose_hits,
    no_hits,
    only,
    only_hits,
    rays_from,
    sight_query,
    trace,
    trace_instance,
)
from keeneye.spatial.tlas import SOLID_LAYER, centre_of, tlas_at

# What a fan compares, and what goes in the two patches of its `TALLY`, "body" and "shadow".
# SWEPT: the entity, where it is not in the other two frames; outside the picture, and inside it.
# BELOW: the entity, where it is under the picture; all in the first.
# RELIT: the scene under the lighting of the first other frame; what is darker now, and brighter.
SWEPT, BELOW, RELIT = range(3)
FAN = np.dtype(
    [
        ("mode", "i4"),
        ("row", "i4"),  # of the entity, or -1 to use the window
        ("frame", "i8", 2),  # the addresses of a TLAS and of its lighting
        ("others", "i8", 2),  # of two more TLASes; or if RELIT, of one and of its lighting
        ("parts", "i8"),
        ("placeholder", "i4"),  # as in `TARGET`
        ("follows", "i4"),  # whether it is only for an entity that the last fan met, unchanged
        ("periphery", "f8"),  # radians
        ("window", "f8", 4),  # the least and greatest azimuth, and likewise the dip
        ("spacing", "f8"),  # radians between its rays, unless that would make too many
    ]
)
pack_fan = struct.Struct("=2i5q2i6d").pack

# A change must be this many times the threshold, since it is not looked at squarely.
_DULLNESS = 2.0
_BESIDE_FEET = math.cos(math.radians(70))
_SIDE = 16  # samples across an entity; half as many if that keeps to the fan's spacing
_MOST_COLUMNS, _MOST_ROWS = 32, 20  # of a window
_SKY_DISTANCE = 30.0  # metres at which a change in the sky is placed
_REPAINT = round(_LINEAR_PAINT - float(to_linear(0.8)), 9)  # from the albedo of a placeholder


@kernel
def _reach_along(axis: tuple[float, float, float], box: Doubles) -> float:
    x, y, z = scale3(minus3(triple_of(box[3:]), triple_of(box)), 0.5)
    return abs(axis[0]) * x + abs(axis[1]) * y + abs(axis[2]) * z


@kernel
def _grid_round(eye: Camera, instance: Record, spacing: float) -> tuple[RayGrid, int, int]:
    """A grid that holds the instance's box, and its columns and rows."""
    offset, box = minus3(centre_of(instance), eye.position), instance["bounds"]
    forward = unit3(offset) if dot3(offset, offset) > 0 else eye.forward
    right = unit3(cross3(forward, (0.0, 0.0, 1.0)))
    right = right if dot3(right, right) > 0 else (0.0, -1.0, 0.0)
    down, nearest = cross3(forward, right), dot3(offset, forward) - _reach_along(forward, box)
    wide, tall, side = math.pi, math.pi / 2, 2 * _SIDE
    if nearest > 0:
        wide = math.atan(_reach_along(right, box) / nearest)
        tall, side = math.atan(_reach_along(down, box) / nearest), _SIDE
        side //= 2 if 4 * max(wide, tall) < _SIDE * spacing else 1
    return RayGrid(forward, right, down, -wide, -tall, 2 * wide / side, 2 * tall / side), side, side


@kernel
def _grid_of(eye: Camera, fan: Record) -> tuple[RayGrid, int, int]:
    if fan["row"] >= 0:
        return _grid_round(eye, tlas_at(fan["frame"][0]).instances[fan["row"]], fan["spacing"])
    left, right, top, bottom = (
        fan["window"][0],
        fan["window"][1],
        fan["window"][2],
        fan["window"][3],
    )
    columns = min(4 * i64((right - left) / fan["spacing"] / 4 + 1), _MOST_COLUMNS)
    rows = min(2 * i64((bottom - top) / fan["spacing"] / 2 + 1), _MOST_ROWS)
    steps = (right - left) / columns, (bottom - top) / rows
    return RayGrid(eye.forward, eye.right, eye.down, left, top, *steps), columns, rows


@subroutine
def _meet(instance: Record, rays: Rays) -> tuple[Hits, M8]:
    """Where rays meet an instance alone, and which of them meet a face that blocks sight."""
    geometry, hits = unposed_at(instance["geometry"]), no_hits(rays)
    blocked = hits.ids != 0
    for layer in range(2 if instance["layers"] else 0):
        if len(geometry.clear.leaves if layer else geometry.solid.leaves):
            hits = trace_instance(instance, rays, hits, layer == 0, SIGHT)
            if layer == 0 and instance["opacity"] == 1:
                blocked = hits.ids != 0
                if not bits_of(~blocked):
                    break
    return hits, blocked


@kernel
def _is_new(fan: Record, entity: int, rays: Rays, wanted: M8) -> M8:
    """Those of the `wanted` rays that meet the entity in neither of the other frames."""
    for index in range(1 if fan["others"][0] == fan["others"][1] else 2):
        instances = tlas_at(fan["others"][index]).instances
        row = own_row(instances, entity)
        if row >= 0 and bits_of(wanted):
            wanted &= _meet(instances[row], only(rays, wanted))[0].ids == 0
    return wanted


@kernel
def _is_underfoot(eye: Camera, direction: Vec3x8) -> M8:
    ahead, level, down = bearing_of(eye, direction)
    return (down > level * (eye.height / 2 / eye.focal)) & (ahead > level * _BESIDE_FEET)


@subroutine
def _sample(fan: Record, observer: DiffObserver, owner: int, rays: Rays, size: F8) -> None:
    """Adds eight rays, of which some may be idle, to the tally."""
    tlas, tally, mode = tlas_at(fan["frame"][0]), observer.tally, fan["mode"]
    scene, direction = LitScene(tlas, lighting_at(fan["frame"][1]), 0), rays.direction
    wanted, met, weights = rays.far > 0.0, no_hits(rays), splat(1.0)
    blocked, entity = met.ids != 0, 0
    if mode != RELIT:
        entity = i64(tlas.instances[fan["row"]]["id"])
        met, blocked = _meet(tlas.instances[fan["row"]], rays)
        wanted = met.ids != 0
        if mode == BELOW:
            wanted &= met.distance < NEAR_FEET
        elif tally["covered"]:
            wanted = _is_new(fan, entity, rays, wanted)
        if not bits_of(wanted):
            return
    behind = trace(tlas, only(rays, wanted), sight_query(SOLID_LAYER, owner, entity))
    other, distance = LitScene(tlas, scene.lighting, entity), met.distance
    if mode == RELIT:
        other = LitScene(tlas_at(fan["others"][0]), lighting_at(fan["others"][1]), 0)
        distance = select(behind.ids != 0, behind.distance, minimum(rays.far, _SKY_DISTANCE))
    else:
        wanted &= met.distance <= behind.distance
        is_first = not tally["covered"]
        tally["covered"] += count_bits(bits_of(wanted))
        if mode == SWEPT and is_first:
            wanted = _is_new(fan, entity, rays, wanted)
        if not bits_of(wanted):
            return
        weights = _weigh_parts(observer, tlas.instances[fan["row"]], met.triangle_ids, wanted)
    rays, behind, spread = only(rays, wanted), only_hits(behind, wanted), sqrt(size)
    now = shade_rays(scene, owner, rays, choose_hits(blocked & wanted, met, behind), spread)
    then = shade_rays(other, owner, rays, behind, spread).color
    step, area = color_distance(now.color, then, observer.keenness), size * SQUARE_DEGREES
    if fan["placeholder"]:
        radiance = add(now.radiance, grey(now.light * now.clarity * _REPAINT))
        painted = displayed(scene.lighting.display, highest(radiance, grey(splat(0.0))))
        repainted = color_distance(painted, then, observer.keenness)
        step = maximum(step, select(blocked, repainted, 0.0))
    excess = step - observer.keenness["threshold"] * (1.0 if mode == BELOW else _DULLNESS)
    second = (
        mean_of(now.color) > mean_of(then) if mode == RELIT else in_view(observer.eye, direction)
    )
    if mode == BELOW:
        tally["body"]["extent"] += exact_total(select(wanted, area, 0.0))
        tally["body"]["step"] += exact_total(select(wanted, area * step, 0.0))
    wanted &= excess > 0.0
    factors = Vec3x8(contrast_of(excess), weights, falloff(observer, direction, distance))
    add_to_patch(tally["body"], wanted & ~second, area, factors, direction, distance)
    add_to_patch(tally["shadow"], wanted & second, area, factors, direction, distance)


@kernel
def _sum_up(patch: Record, eye: Camera, out: Doubles) -> None:
    if patch["stimulus"] > 0:
        out[0] = math.sqrt(patch["stimulus"] * patch["contrast"] / patch["area"])
        for axis in range(3):
            place = eye.position[axis] + patch["moment"][axis] / patch["stimulus"]
            out[1 + axis] = min(max(place, -LARGEST), LARGEST)


@entry
def cast_fans(
    fans: Records, eyes: Records, keenness: Records, tallies: Records, summary: Doubles
) -> None:
    """Each `FAN` has its own `EYE`, `KEENNESS` and blank `TALLY`, whose "covered" will be above 0
    if any of its entity is in a line of sight. `summary` (fans, 2, 4) is blank too. For each patch,
    it gets the root of its stimulus times its mean contrast, and then its middle."""
    no_counts = local_ints(1)[:0]
    for index in range(len(fans)):
        fan, camera = fans[index], camera_of(eyes[index])
        if fan["follows"]:
            shown = summary[index - 1, 0, 0] + summary[index - 1, 1, 0]
            if shown or not tallies[index - 1]["covered"]:
                continue
        parts = parts_at(fan["parts"])
        observer = DiffObserver(camera, keenness[index], parts, tallies[index], no_counts)
        grid, columns, rows = _grid_of(camera, fan)
        for top in range(0, rows, 2):
            for left in range(0, columns, 4):
                direction, size = directions_in(grid, left, top)
                wanted = in_field(camera, fan["periphery"], direction)
                if fan["mode"] == BELOW:
                    wanted &= _is_underfoot(camera, direction)
                if bits_of(wanted):
                    rays = rays_from(camera.position, direction, splat(min(camera.far, FARTHEST)))
                    _sample(fan, observer, i64(eyes[index]["owner"]), only(rays, wanted), size)
        _sum_up(tallies[index]["body"], camera, summary[index, 0])
        _sum_up(tallies[index]["shadow"], camera, summary[index, 1])
