"""Bounds the places that a target's shadows can darken, by boxes that end at the level's walls."""

import math

import numpy as np

from keeneye.core.arrays import Doubles, Record, Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import LANES, local_floats, lowest_bit
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3, triple_of
from keeneye.render.camera import Camera
from keeneye.render.difference.beam_cover import SLACK, cover, is_narrow, light_beam, swept_beam
from keeneye.render.difference.hidden_boxes import is_hidden, write_padded
from keeneye.render.difference.scene_pair import casters_overlapping
from keeneye.spatial import bvh
from keeneye.spatial.light_tables import SHADOW_LENGTH, LightTables
from keeneye.spatial.tlas import Tlas

_SOLES = 0.05  # metres at the bottom of a padded box, which may be sunk in the floor
_UNDERFOOT = 0.1  # metres below that box, from where on a shadow is taken apart
_RUNS = 62
_PIECE, _MOST_PIECES = 1.5, 8  # of a long shadow; the least is this many times its body


@kernel
def write_world_box(tlas: Tlas, out: Doubles) -> None:
    make_empty(out)
    for nodes in (tlas.solid, tlas.clear):
        for axis in range(3 if nodes[0]["used"] else 0):
            bounds, origin = nodes[0]["bounds"], nodes[0]["origin"][axis]
            out[axis] = min(out[axis], bvh.outer_bound(bounds, axis) + origin)
            out[axis + 3] = max(out[axis + 3], bvh.outer_bound(bounds, axis + 3) + origin)
    write_padded(out, out)


@kernel
def make_empty(box: Doubles) -> None:
    for axis in range(3):
        box[axis], box[axis + 3] = np.inf, -np.inf


@kernel
def write_lamp_shadow(
    tlas: Tlas, light: Record, body: Doubles, world: Doubles, out: Doubles
) -> None:
    """The shadow ends where level geometry would have stopped the light anyway."""
    make_empty(out)
    reach, square = np.inf if light["sun"] else light["range"] * (1 + SLACK), 0.0
    for axis in range(3):
        lamp = light["position"][axis]
        square += max(body[axis] - lamp, lamp - body[axis + 3], 0.0) ** 2
    if not light["shadows"] or square > reach * reach or _is_outside_cone(light, body):
        return
    beam = light_beam(light, body, world)
    if is_narrow(beam):
        cover(tlas, beam, body[:0], out)
        if out[0] > out[3]:
            return
    for axis in range(3):
        low, high, lamp = -np.inf, np.inf, light["position"][axis]
        if is_narrow(beam):
            low, high = min(out[axis], body[axis]), max(out[axis + 3], body[axis + 3])
        along = f64(light["direction"][axis])
        out[axis] = max(low, world[axis], lamp - _extent_of_cone(light, -along, reach))
        out[axis + 3] = min(high, world[axis + 3], lamp + _extent_of_cone(light, along, reach))
    write_padded(out, out)


@kernel
def _cone_of(light: Record) -> tuple[float, float]:
    """The cosine and the sine of a spot light's half angle. The cosine is 0 for any wider lamp."""
    slope, offset = light["cone"][0], light["cone"][1]
    is_spot = slope > 0 and not (light["sun"] or light["area"])
    cosine = min(max(-offset / slope - SLACK, 0.0), 1.0) if is_spot else 0.0
    return cosine, math.sqrt(1 - cosine * cosine)


@kernel
def _is_outside_cone(light: Record, box: Doubles) -> bool:
    cosine, sine = _cone_of(light)
    half = scale3(minus3(triple_of(box[3:]), triple_of(box)), 0.5)
    offset = minus3(plus3(triple_of(box), half), triple_of(light["position"]))
    along = dot3(offset, triple_of(light["direction"]))
    aside = math.sqrt(max(dot3(offset, offset) - along * along, 0.0))
    return cosine > 0 and aside * cosine - along * sine > math.sqrt(dot3(half, half))


@kernel
def _extent_of_cone(light: Record, along: float, reach: float) -> float:
    """How far its light goes in a direction that has the cosine `along` with its own."""
    cosine, sine = _cone_of(light)
    if cosine == 0 or along >= cosine:
        return reach
    nearest = along * cosine + math.sqrt(max(1 - along * along, 0.0)) * sine
    return reach * nearest if nearest > 0 else 0.0


@subroutine
def is_lamp_shadow_hidden(
    tlas: Tlas,
    light: Record,
    camera: Camera,
    sides: Doubles,
    body: Doubles,
    owner: int,
    whole: Doubles,
) -> bool:
    """A closer and slower test than that of the box `whole`, from `write_lamp_shadow`.

    A long shadow fills little of its box, so this tries a box round each piece of it in turn.
    """
    lamp, direction = triple_of(light["position"]), triple_of(light["direction"])
    size = length = gap = last = 0.0
    for axis in range(3):
        size = max(size, body[axis + 3] - body[axis])
        length = max(length, whole[axis + 3] - whole[axis])
        # The body is moved along a sun's light by `last`, or scaled about a lamp by 1 + `last`.
        if light["sun"] and abs(direction[axis]) > gap:
            gap = abs(direction[axis])
            last = (whole[axis + 3] - whole[axis]) / gap
        elif not light["sun"] and body[axis] - lamp[axis] > gap:
            gap = body[axis] - lamp[axis]
            last = (whole[axis + 3] - body[axis]) / gap
        elif not light["sun"] and lamp[axis] - body[axis + 3] > gap:
            gap = lamp[axis] - body[axis + 3]
            last = (body[axis + 3] - whole[axis]) / gap
    pieces = min(i64(length / (_PIECE * size)), _MOST_PIECES)
    if pieces < 2 or not (gap > 0 and last > 0):
        return False
    box = local_floats(12).view(np.float64)
    for piece in range(pieces):
        start, end, left = last * piece / pieces, last * (piece + 1) / pieces, True
        for axis in range(3):
            low = direction[axis] if light["sun"] else body[axis] - lamp[axis]
            high = direction[axis] if light["sun"] else body[axis + 3] - lamp[axis]
            box[axis] = max(body[axis] + min(low * start, low * end), whole[axis])
            box[axis + 3] = min(body[axis + 3] + max(high * start, high * end), whole[axis + 3])
            left &= box[axis] <= box[axis + 3]
        write_padded(box, box)
        if left and not is_hidden(tlas, camera, sides, box, owner):
            return False
    return True


@kernel
def join_boxes(box: Doubles, other: Doubles) -> None:
    for axis in range(3):
        box[axis], box[axis + 3] = min(box[axis], other[axis]), max(box[axis + 3], other[axis + 3])


@kernel
def _sweep_of(tlas: Tlas, lighting: LightTables, caster: int) -> Triple:
    """From a caster of the light grid to the end of its shadow."""
    row = lighting.casters[caster]
    box, toward = tlas.instances[row]["bounds"], triple_of(lighting.appearances[row]["toward"])
    reach = SHADOW_LENGTH * max(box[3] - box[0], box[4] - box[1], box[5] - box[2])
    return scale3(toward, -reach)


@kernel
def _write_swept(box: Doubles, sweep: Triple, out: Doubles) -> None:
    for axis in range(3):
        out[axis] = box[axis] + min(sweep[axis], 0.0)
        out[axis + 3] = box[axis + 3] + max(sweep[axis], 0.0)


@kernel
def _keep_within(box: Doubles, lighting: LightTables, caster: int) -> bool:
    """Cuts a box to a caster's shadow, and pads it. Returns whether anything is left."""
    theirs, left = lighting.shadow_bounds, True
    for axis in range(3):
        box[axis] = max(box[axis], f64(theirs[axis, caster]))
        box[axis + 3] = min(box[axis + 3], f64(theirs[axis + 3, caster]))
        left &= box[axis] <= box[axis + 3]
    write_padded(box, box)
    return left


@kernel
def _run_length(lighting: LightTables) -> int:
    """The casters are cut into `_RUNS` runs at most, so that a word can mark some of them."""
    return (len(lighting.casters) // (_RUNS * LANES) + 1) * LANES


@kernel
def write_grid_shadow(tlas: Tlas, lighting: LightTables, body: Doubles, out: Doubles) -> int:
    """Its own shadow, and the part of each other caster's that it may catch first. This box takes
    no account of walls. Returns a bit for each run that holds such a caster."""
    make_empty(out)
    swept, runs = local_floats(12).view(np.float64), 0
    for first in range(0, len(lighting.casters), LANES):
        waiting = casters_overlapping(lighting, first, triple_of(body), triple_of(body[3:]))
        while waiting:
            caster = first + lowest_bit(waiting)
            waiting &= waiting - 1
            _write_swept(body, _sweep_of(tlas, lighting, caster), swept)
            if _keep_within(swept, lighting, caster):
                join_boxes(out, swept)
            runs |= 1 << first // _run_length(lighting)
    return runs


@subroutine
def _write_landing(tlas: Tlas, box: Doubles, sweep: Triple, out: Doubles) -> None:
    """A light grid's shadow falls on the first surface only."""
    for side in range(6):
        out[side] = box[side]
    cover(tlas, swept_beam(box, sweep), box[:0], out)
    for axis in range(3):
        out[axis] = max(out[axis], box[axis] + min(sweep[axis], 0.0))
        out[axis + 3] = min(out[axis + 3], box[axis + 3] + max(sweep[axis], 0.0))


@kernel
def _write_landings(tlas: Tlas, body: Doubles, sweep: Triple, near: Doubles, deep: Doubles) -> None:
    """The floor is not known to stop the shadow of soles that are in it. So that shadow gets a box
    of its own, under the floor, which keeps the other box from passing under every wall."""
    part = local_floats(12).view(np.float64)
    for side in range(6):
        part[side] = body[side]
    make_empty(deep)
    if sweep[2] > -(_SOLES + _UNDERFOOT) or body[5] - body[2] < 2 * _SOLES:
        _write_landing(tlas, body, sweep, near)
        return
    part[2] = body[2] + _SOLES
    _write_landing(tlas, part, sweep, near)
    part[2], part[5] = body[2], body[2] + _SOLES
    _write_landing(tlas, part, sweep, deep)
    _write_swept(part, scale3(sweep, (_SOLES + _UNDERFOOT) / -sweep[2]), part)
    for axis in range(3):
        part[axis], part[axis + 3] = (
            max(part[axis], deep[axis]),
            min(part[axis + 3], deep[axis + 3]),
        )
    join_boxes(near, part)
    deep[5] = body[2] - _UNDERFOOT


@subroutine
def is_grid_shadow_hidden(
    tlas: Tlas,
    lighting: LightTables,
    camera: Camera,
    sides: Doubles,
    body: Doubles,
    owner: int,
    runs: int,
) -> bool:
    """A closer and slower test than that of the box of `write_grid_shadow`, which gave `runs`."""
    boxes, length, first = local_floats(24).view(np.float64), _run_length(lighting), 0
    while first < len(lighting.casters):
        if not runs >> first // length & 1:
            first += length
            continue
        waiting = casters_overlapping(lighting, first, triple_of(body), triple_of(body[3:]))
        while waiting:
            caster = first + lowest_bit(waiting)
            waiting &= waiting - 1
            sweep = _sweep_of(tlas, lighting, caster)
            if not dot3(sweep, sweep) > 0:
                return False
            _write_landings(tlas, body, sweep, boxes[:6], boxes[6:])
            for box in (boxes[:6], boxes[6:]):
                if _keep_within(box, lighting, caster) and not is_hidden(
                    tlas, camera, sides, box, owner
                ):
                    return False
        first += LANES
    return True
