"""Which lamps an eye can see, and where in its field their light falls."""

import math

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Floats, Record, Records, Triple
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    LANES,
    M8,
    bits_of,
    greatest,
    lane,
    least,
    load,
    local_floats,
    maximum,
    select,
    splat,
    sqrt,
    store,
)
from keeneye.jit.vec3 import cross3, dot3, minus3, plus3, scale3, triple_of, unit3
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    atan2,
    dot,
    grey,
    load_stored,
    mean_of,
    scale,
    sine_and_cosine,
    splat3,
    store_vec,
)
from keeneye.render.camera import Camera, camera_of
from keeneye.render.queries.wide_field import bearing_of, in_field, tile_of
from keeneye.render.shading.direct_light import LitScene, layer_transmittance
from keeneye.render.shading.glass import LAMP, LightBeam
from keeneye.render.shading.lit_view import fog_between
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.ray_query import CASTER, RayQuery, Rays, only, rays_from, sight_query, trace
from keeneye.spatial.tlas import SOLID_LAYER, Tlas, tlas_at

# A lamp that has a place of its own, whether it is on or off.
FIXTURE = np.dtype(
    [("position", "f8", 3), ("direction", "f8", 3), ("radius", "f8"), ("range", "f8")]
)

LIGHT_SIGHT = 60.0  # metres within which a change of light, or a lamp, is seen
_FAINTEST = 0.004  # linear light after exposure, whose coming or going cannot be seen
_RINGS = 16  # of a lamp's rays, each with twice as many; half as many in a narrow cone
_PACKET = 4 * LANES  # floats: eight points, and the width of the patch that each stands for
_PACKETS_FLOATS = 2 * _RINGS * _RINGS // LANES * _PACKET
_CLEAR = 0.03  # metres between a point and its surface
_BULB = 0.12  # metres round a lamp, in which anything is part of it
_LENS = 0.08  # the share of a spot light's intensity with which its lens glows
_DROP = 6.0  # metres from a lamp, within which the middle of its pool stands for it


@subroutine
def _in_sight(tlas: Tlas, eye: Camera, owner: int, periphery: float, to: Vec3x8, margin: F8) -> M8:
    """Whether points, from the eye, are in its field with nothing until `margin` before them.
    A lane with a negative margin is idle."""
    distance = sqrt(maximum(dot(to, to), 1e-12))
    direction = scale(to, 1.0 / distance)
    wanted = (margin >= 0.0) & (distance < min(eye.far, LIGHT_SIGHT))
    wanted &= in_field(eye, periphery, direction)
    if not bits_of(wanted):
        return wanted
    rays = only(rays_from(eye.position, direction, distance - margin), wanted)
    return wanted & (trace(tlas, rays, sight_query(SOLID_LAYER, owner, 0)).ids == 0)


@subroutine
def _ends_of(tlas: Tlas, start: Triple, direction: Vec3x8, near: float, far: float) -> F8:
    """How far light travels, or -1 if it meets nothing."""
    rays = Rays(start, grey(splat(0.0)), direction, splat(near), splat(far))
    hits = trace(tlas, rays, RayQuery(SOLID_LAYER, CASTER, 0, 0))
    return select(hits.ids != 0, hits.distance, -1.0)


@kernel
def _reach_of(lamp: Record, gain: float) -> float:
    power = max(lamp["power"][0], lamp["power"][1], lamp["power"][2]) * gain
    fades = math.inf if lamp["own_falloff"] else math.sqrt(power / _FAINTEST)
    return float(min(lamp["range"], fades, 4 * LIGHT_SIGHT))


@kernel
def _shine(tlas: Tlas, lamp: Record, reach: float, packets: Floats) -> tuple[int, float]:
    """Stores where rays through its cone land, from the lamp. Returns how many floats that takes,
    and the longest ray."""
    axis, rim = triple_of(lamp["direction"]), 0.0 if lamp["area"] else -1.0
    if lamp["cone"][0] > 0:
        rim = max(-lamp["cone"][1] / lamp["cone"][0], -1.0)
    axis = axis if dot3(axis, axis) > 0 else (0.0, 0.0, -1.0)
    first = unit3(cross3(axis, (0.0, 0.0, 1.0) if abs(axis[2]) < 0.9 else (1.0, 0.0, 0.0)))
    second, rings = cross3(axis, first), _RINGS if rim < 0.85 else _RINGS // 2
    width, used, longest = math.sqrt(math.pi * (1 - rim)) / rings, 0, 0.0
    for top in range(0, rings, 2):
        for left in range(0, 2 * rings, 4):
            sector, ring = tile_of(left, top)
            along = 1.0 - ring * ((1 - rim) / rings)
            sine, cosine = sine_and_cosine(sector * (math.pi / rings))
            out = add(scale(splat3(first), cosine), scale(splat3(second), sine))
            out = scale(out, sqrt(maximum(1.0 - along * along, 0.0)))
            direction = add(scale(splat3(axis), along), out)
            near = max(lamp["radius"], 2e-3)
            length = _ends_of(tlas, triple_of(lamp["position"]), direction, near, reach)
            if bits_of(length > 0.0):
                store_vec(packets, used, scale(direction, maximum(length - _CLEAR, 0.0)))
                store(packets, used + 3 * LANES, select(length > 0.0, length * width, -1.0))
                used, longest = used + _PACKET, max(longest, greatest(length))
    return used, longest


@kernel
def _widen(window: Doubles, eye: Camera, to: Vec3x8, width: F8, seen: M8) -> None:
    ahead, level, down = bearing_of(eye, to)
    azimuth, dip = atan2(dot(to, splat3(eye.right)), ahead), atan2(down, level)
    aside, tall = atan2(width, level), atan2(width, sqrt(dot(to, to)))
    window[0] = min(window[0], least(select(seen, azimuth - aside, np.inf)))
    window[1] = max(window[1], greatest(select(seen, azimuth + aside, -np.inf)))
    window[2] = min(window[2], least(select(seen, dip - tall, np.inf)))
    window[3] = max(window[3], greatest(select(seen, dip + tall, -np.inf)))


@entry
def find_pools(
    frame: int, lamps: Records, gain: float, eyes: Records, periphery: Doubles, windows: Doubles
) -> None:
    """Widens each eye's window, as in a `FAN`, to hold what it sees of these lamps' direct light.

    Rays from each `LIGHT` are traced once for all the eyes. Only a ray that ends in sight counts,
    so nothing hidden changes a window.
    """
    tlas, packets = tlas_at(frame), local_floats(_PACKETS_FLOATS)
    for at in range(len(lamps)):
        lamp, used = lamps[at], -1
        reach = _reach_of(lamp, gain)
        for index in range(len(eyes)):
            eye = eyes[index]
            offset = minus3(triple_of(lamp["position"]), triple_of(eye["position"]))
            if dot3(offset, offset) > (reach + LIGHT_SIGHT) ** 2:
                continue
            if used < 0:
                used, reach = _shine(tlas, lamp, reach, packets)
            camera = camera_of(eye)
            for first in range(0, used, _PACKET):
                to = add(load_stored(packets, first), splat3(offset))
                width = load(packets, first + 3 * LANES)
                margin = select(width > 0.0, splat(0.0), -1.0)
                seen = _in_sight(tlas, camera, i64(eye["owner"]), periphery[index], to, margin)
                if bits_of(seen):
                    _widen(windows[index], camera, to, width, seen)


@entry
def find_glare(
    frame: tuple[int, int], lamps: Records, eyes: Records, periphery: Doubles, out: Doubles
) -> None:
    """Writes (eyes, lamps) the light that reaches each eye from each `LIGHT` in its field, whatever
    the lamp's range. Seen from the front, the lens of a spot light glows outside its cone too.

    `frame` has the addresses of a TLAS and of its lighting.
    """
    scene = LitScene(tlas_at(frame[0]), lighting_at(frame[1]), 0)
    for index in range(len(eyes)):
        camera, owner = camera_of(eyes[index]), i64(eyes[index]["owner"])
        for at in range(len(lamps)):
            lamp, out[index, at] = lamps[at], 0.0
            to = minus3(triple_of(lamp["position"]), camera.position)
            square, facing = (
                max(dot3(to, to), _BULB**2),
                -dot3(unit3(to), triple_of(lamp["direction"])),
            )
            cone = min(max(facing * lamp["cone"][0] + lamp["cone"][1], 0.0), 1.0)
            share = (
                max(facing, 0.0)
                if lamp["area"]
                else max(cone * cone, _LENS * max(facing, 0.0) ** 2)
            )
            bulb = splat(max(lamp["radius"], _BULB))
            if share and bits_of(
                _in_sight(scene.tlas, camera, owner, periphery[index], splat3(to), bulb)
            ):
                rays = rays_from(camera.position, splat3(unit3(to)), math.sqrt(square) - bulb)
                passed = fog_between(scene.lighting.fogs, rays, rays.near, rays.far)[1]
                beam = LightBeam(splat(0.0), splat(0.0), splat(1.0), LAMP)
                passed *= mean_of(layer_transmittance(scene, rays, beam))
                power = (lamp["power"][0] + lamp["power"][1] + lamp["power"][2]) / 3
                out[index, at] = power * share * lane(passed, 0) / square


@entry
def find_fixtures(
    frame: int, absent: Bools, eye: Records, periphery: float, fixtures: Records, out: Bools
) -> None:
    """Marks each `FIXTURE` if one `EYE` in an array sees it, or the place that it shines at."""
    whole, camera, owner = tlas_at(frame), camera_of(eye[0]), i64(eye[0]["owner"])
    tlas = Tlas(whole.instances, whole.solid, whole.clear, absent)
    for index in range(len(fixtures)):
        fixture = fixtures[index]
        place, axis = triple_of(fixture["position"]), triple_of(fixture["direction"])
        to, bulb = minus3(place, camera.position), max(fixture["radius"], _BULB)
        out[index] = False
        if dot3(to, to) > LIGHT_SIGHT**2:
            continue
        seen = bits_of(_in_sight(tlas, camera, owner, periphery, splat3(to), splat(bulb)))
        if not seen:
            far = min(fixture["range"] / 2, _DROP)
            drop = lane(_ends_of(tlas, place, splat3(axis), bulb, far), 0)
            if drop > 0:
                pool = splat3(plus3(to, scale3(axis, drop - _CLEAR)))
                seen = bits_of(_in_sight(tlas, camera, owner, periphery, pool, splat(0.0)))
        out[index] = seen != 0
