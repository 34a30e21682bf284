"""The lit view: the solid surface of each sample, behind its see-through layers and fog."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.geometry import mipmap
from keeneye.geometry.arrays import Floats, Record, Records
from keeneye.geometry.instances import CLEAR_LAYER, SOLID_LAYER, stage_at
from keeneye.geometry.kernel import entry, kernel, subroutine
from keeneye.geometry.lanes import (
    F8,
    LANES,
    bits_of,
    load,
    local_floats,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
)
from keeneye.geometry.rays import FARTHEST, Hits, Query, Rays, trace
from keeneye.geometry.vectors import (
    Vec,
    add,
    choose,
    dot,
    encode_srgb,
    exp2,
    grey,
    multiply,
    scale,
    spread,
    store_vec,
)
from keeneye.render.canvas import Picture
from keeneye.render.channels import Samples, samples_in_row, write_pixels
from keeneye.render.illumination import Scene, has_layers, light_on, past
from keeneye.render.lens import Lens, lens_of, rays_through
from keeneye.render.lighting import lighting_at
from keeneye.render.surfels import surfels_at


class _Path(NamedTuple):
    """What a ray has gathered, from the eye out to `distance`."""

    color: Vec
    through: Vec  # the share of what lies farther that still reaches the eye
    distance: F8


@kernel
def _within_slab(bank: Record, axis: int, start: float, direction: F8) -> tuple[F8, F8]:
    slope = 1.0 / select(abs(direction) > 1e-12, direction, 1e-12)
    a, b = slope * (bank["low"][axis] - start), slope * (bank["high"][axis] - start)
    return minimum(a, b), maximum(a, b)


@kernel
def _through_fog(fogs: Records, rays: Rays, path: _Path, distance: F8) -> _Path:
    """`path` carried on to `distance`. Banks that share that stretch are mixed, not ordered."""
    if not len(fogs):
        return _Path(path.color, path.through, distance)
    thickness, tint = splat(0.0), grey(splat(0.0))
    for index in range(len(fogs)):
        bank = fogs[index]
        enters_x, leaves_x = _within_slab(bank, 0, rays.base[0], rays.direction.x)
        enters_y, leaves_y = _within_slab(bank, 1, rays.base[1], rays.direction.y)
        enters_z, leaves_z = _within_slab(bank, 2, rays.base[2], rays.direction.z)
        enters = maximum(maximum(enters_x, enters_y), maximum(enters_z, path.distance))
        leaves = minimum(minimum(leaves_x, leaves_y), minimum(leaves_z, distance))
        own = maximum(leaves - enters, 0.0) * bank["density"]
        thickness, tint = thickness + own, add(tint, scale(spread(bank["color"]), own))
    remains = exp2(thickness * (-1 / math.log(2)))
    haze = scale(tint, (1.0 - remains) / maximum(thickness, 1e-20))
    color = add(path.color, multiply(path.through, haze))
    return _Path(color, scale(path.through, remains), distance)


@kernel
def _sky(surround: Record, direction: Vec, spread_angle: F8) -> Vec:
    if not surround["sky_texture"]:
        return spread(surround["sky"])
    lanes = local_floats(24)
    store_vec(lanes, 0, direction)
    for slot in range(LANES):
        x, y, z = lanes[slot], lanes[LANES + slot], lanes[2 * LANES + slot]
        lanes[slot] = 0.5 - math.atan2(y, x) / (2 * math.pi)
        lanes[LANES + slot] = math.acos(min(max(z, -1.0), 1.0)) / math.pi
    blur = spread_angle * (1 / math.pi)
    texel = mipmap.sample(surround["sky_texture"], load(lanes, 0), load(lanes, 8), blur * 0.5, blur)
    return mipmap.linear_color(texel)


@subroutine
def _meet(
    scene: Scene, rays: Rays, hits: Hits, spread_angle: F8, layer: bool, path: _Path
) -> _Path:
    """`path` carried on through the surfaces of `hits`, in the lanes that have one."""
    found = hits.ids != 0
    path = _through_fog(
        scene.lighting.fogs, rays, path, select(found, hits.distance, path.distance)
    )
    surfels = surfels_at(scene.stage, scene.lighting.looks, rays, hits, spread_angle, layer)
    light = light_on(scene, rays.base, surfels, found)
    shown = multiply(path.through, add(multiply(surfels.albedo, light), surfels.glow))
    return _Path(add(path.color, shown), multiply(path.through, surfels.through), path.distance)


@kernel
def _through_layers(
    scene: Scene, rays: Rays, solid: Hits, owner: int, spread_angle: F8, path: _Path
) -> _Path:
    query = Query(np.int64(CLEAR_LAYER), False, owner, scene.without)
    # A layer laid on a surface, such as a stain, counts as in front of it.
    far = select(solid.ids != 0, solid.distance * (1 + 1e-4), rays.far)
    rays = Rays(rays.base, rays.origin, rays.direction, rays.near, far)
    hits = trace(scene.stage, rays, query)
    if bits_of((hits.ids != 0) & (solid.ids == 0)):
        # The buffer does not say how far away a sky face is, yet it hides the layers behind it.
        sky = trace(scene.stage, rays, Query(np.int64(SOLID_LAYER), False, owner, scene.without))
        far = select(solid.ids != 0, far, sky.distance)
        rays = Rays(rays.base, rays.origin, rays.direction, rays.near, far)
        hits = trace(scene.stage, rays, query)
    while bits_of(hits.ids != 0):
        # A partly solid face is in both layers, and must not be counted in each.
        ids = select((hits.ids != solid.ids) | (hits.surfaces != solid.surfaces), hits.ids, 0)
        path = _meet(scene, rays, Hits(hits.distance, ids, hits.surfaces), spread_angle, True, path)
        hits = trace(scene.stage, past(rays, hits), query)
    return path


@subroutine
def shade(scene: Scene, lens: Lens, owner: int, samples: Samples) -> Vec:
    """The sRGB colour of eight samples. Each lane's is the same whatever the others hold."""
    reach = rays_through(lens, samples.x, samples.y)
    length, zero = sqrt(dot(reach, reach)), splat(0.0)
    far = minimum(length * lens.far, FARTHEST)
    rays = Rays(lens.position, grey(zero), scale(reach, 1.0 / length), zero, far)
    solid = Hits(samples.depth * length, samples.ids, samples.surfaces)
    spread_angle = 1.0 / (length * lens.focal)
    path = _Path(grey(zero), grey(splat(1.0)), zero)
    if has_layers(scene.stage):
        path = _through_layers(scene, rays, solid, owner, spread_angle, path)
    path = _meet(scene, rays, solid, spread_angle, False, path)
    color = path.color
    if bits_of(solid.ids == 0):
        path = _through_fog(scene.lighting.fogs, rays, path, splat(FARTHEST))
        sky = _sky(scene.lighting.surround[0], rays.direction, spread_angle)
        color = choose(solid.ids == 0, add(path.color, multiply(path.through, sky)), color)
    return Vec(encode_srgb(color.x), encode_srgb(color.y), encode_srgb(color.z))


@entry
def shade_picture(eye: Records, picture: Picture, stage: int, lighting: int, out: Floats) -> None:
    """The lit view of one `EYE` in an array, as three floats a pixel."""
    scene, lens = Scene(stage_at(stage), lighting_at(lighting), np.int64(0)), lens_of(eye[0])
    owner = np.int64(eye[0]["owner"])
    for row in range(lens.height):
        for column in range(0, lens.width, LANES):
            samples = samples_in_row(lens, picture, row, column)
            write_pixels(lens, row, column, shade(scene, lens, owner, samples), out)
