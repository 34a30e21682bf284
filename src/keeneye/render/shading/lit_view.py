"""Shades the lit view: the solid surface or sky of each sample, behind clear layers and fog."""

import math
from typing import NamedTuple

from keeneye.core.arrays import Record, Records
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, bits_of, maximum, minimum, select, splat, sqrt
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    dot,
    exp2,
    grey,
    mean_of,
    multiply,
    scale,
    splat3,
)
from keeneye.render.camera import Camera, rays_through
from keeneye.render.channels import Samples
from keeneye.render.shading.back_light import within
from keeneye.render.shading.direct_light import LitScene, has_layers, light_on
from keeneye.render.shading.finished_light import finished_light, shows_finishes
from keeneye.render.shading.fixed_function import fixed_function_light, has_light_sets
from keeneye.render.shading.gamma_space import gamma_product, linear_of
from keeneye.render.shading.sky import sky_toward
from keeneye.render.shading.surface_sample import SurfaceSamples, sample_surfaces, sample_with
from keeneye.spatial.display import displayed
from keeneye.spatial.material_table import NO_CLAMP
from keeneye.spatial.ray_query import (
    FARTHEST,
    Hits,
    Rays,
    only_hits,
    rays_from,
    sight_query,
    trace,
    trace_on,
    with_span,
)
from keeneye.spatial.tlas import CLEAR_LAYER, SOLID_LAYER


class Shade(NamedTuple):
    color: Vec3x8  # sRGB, after the display
    radiance: Vec3x8  # linear, before it
    light: F8  # linear: how bright a white thing there would be
    clarity: F8  # the share of it that layers and fog would let through


class _Path(NamedTuple):
    """What a ray has gathered, from the eye out to `distance`."""

    color: Vec3x8
    through: Vec3x8  # the share of what lies farther that still reaches the eye
    distance: F8
    light: F8  # on the last surface met, or given off by it
    # Cycles clamps what lit surfaces show behind one face of its glass, and glow behind two.
    limit: F8
    glow_limit: F8
    way: Vec3x8  # to the sky, which one face of that glass bends


@kernel
def _fog_span(fog: Record, rays: Rays) -> tuple[F8, F8]:
    """Where rays from their base enter and leave a volume, by the slab test."""
    enters, leaves = splat(-math.inf), splat(math.inf)
    for axis, direction in enumerate(rays.direction):
        slope, start = 1.0 / select(abs(direction) > 1e-12, direction, 1e-12), rays.base[axis]
        a, b = slope * (fog["low"][axis] - start), slope * (fog["high"][axis] - start)
        enters, leaves = maximum(enters, minimum(a, b)), minimum(leaves, maximum(a, b))
    return enters, leaves


@subroutine
def fog_between(fogs: Records, rays: Rays, start: F8, end: F8) -> tuple[Vec3x8, F8]:
    """The colour that fog adds between two distances, and the share that it lets through.

    It steps from one volume's boundary to the next, applying the Beer-Lambert law to each stretch.
    """
    fog_color, remains = grey(splat(0.0)), splat(1.0)
    while bits_of(start < end):
        stop, density, tint = end, splat(0.0), grey(splat(0.0))
        for index in range(len(fogs)):
            enters, leaves = _fog_span(fogs[index], rays)
            ahead = (enters < leaves) & (leaves > start)
            stop = select(ahead, minimum(select(enters > start, enters, leaves), stop), stop)
            own = select(ahead & (enters <= start), splat(fogs[index]["density"]), 0.0)
            density, tint = density + own, add(tint, scale(splat3(fogs[index]["color"]), own))
        passes = exp2(maximum(stop - start, 0.0) * density * (-1 / math.log(2)))
        fog_color = add(fog_color, scale(tint, remains * (1.0 - passes) / maximum(density, 1e-30)))
        start, remains = maximum(stop, start), remains * passes
    return fog_color, remains


@kernel
def _through_fog(scene: LitScene, rays: Rays, path: _Path, distance: F8) -> _Path:
    """`path` carried on to `distance`."""
    rest = path.light, path.limit, path.glow_limit, path.way
    if not len(scene.lighting.fogs):
        return _Path(path.color, path.through, distance, *rest)
    fog_color, remains = fog_between(scene.lighting.fogs, rays, path.distance, distance)
    color = add(path.color, multiply(path.through, fog_color))
    through = scale(path.through, remains)
    return _Path(color, through, distance, *rest)


@kernel
def _to_sky(scene: LitScene, rays: Rays, owner: int) -> F8:
    """The length of rays that show no entity. A sky face hides the layers and fog behind it."""
    hits = trace(scene.tlas, rays, sight_query(SOLID_LAYER, owner, scene.without))
    return select(hits.ids == 0, hits.distance, rays.far)  # A ray can graze what its pixel missed.


@kernel
def _reflected(scene: LitScene, sampled: SurfaceSamples, light: Vec3x8) -> Vec3x8:
    if not scene.lighting.background[0]["gamma"]:
        return multiply(sampled.albedo, light)
    # Under its lightmap alone, a plain face's screen values are known, and need not be found again.
    alone = (light.x == sampled.baked.x) & (light.y == sampled.baked.y)
    known = alone & (light.z == sampled.baked.z) & (sampled.levels.x >= 0.0)
    reflected = linear_of(sampled.levels)
    if bits_of(~known):
        return choose(known, reflected, gamma_product(sampled.albedo, light))
    return reflected


@subroutine
def _shade_hits(
    scene: LitScene, rays: Rays, hits: Hits, spread_angle: F8, layer: bool, path: _Path
) -> _Path:
    """`path` carried on through the surfaces of `hits`, in the lanes that have one."""
    found = hits.ids != 0
    path = _through_fog(scene, rays, path, select(found, hits.distance, path.distance))
    sampled = sample_surfaces(
        scene.tlas, scene.lighting.appearances, rays, hits, spread_angle, layer
    )
    limit, passed, way, emitted = splat(NO_CLAMP), splat(1.0), path.way, sampled.emitted
    if has_light_sets(scene):
        reflected, light = fixed_function_light(scene, rays, hits, spread_angle, layer, sampled)
    elif bits_of(sampled.finished) and shows_finishes(scene):
        where = rays, hits, spread_angle, layer
        reflected, light, limit, passed, way = finished_light(scene, *where, sampled, path.limit)
    else:
        light = light_on(scene, rays.base, sampled, found)
        reflected = _reflected(scene, sampled, light)
    if bits_of(path.limit < 0.5 * NO_CLAMP):
        reflected, emitted = within(reflected, path.limit), within(emitted, path.glow_limit)
    shown = multiply(path.through, add(reflected, emitted))
    through = multiply(path.through, scale(sampled.through, passed)) if layer else path.through
    brightness = mean_of(add(light, sampled.emitted))
    limits = minimum(limit, path.limit), select(limit < 0.5 * NO_CLAMP, path.limit, path.glow_limit)
    way = choose(limit < 0.5 * NO_CLAMP, way, path.way)
    return _Path(add(path.color, shown), through, path.distance, brightness, *limits, way)


@kernel
def _through_layers(
    scene: LitScene, rays: Rays, solid: Hits, owner: int, spread_angle: F8, path: _Path
) -> _Path:
    query = sight_query(CLEAR_LAYER, owner, scene.without)
    # A layer laid on a surface, such as a stain, counts as in front of it.
    far = select(solid.ids != 0, solid.distance * (1 + 1e-4), rays.far)
    rays = with_span(rays, rays.near, far)
    hits = trace(scene.tlas, rays, query)
    if bits_of((hits.ids != 0) & (solid.ids == 0)):
        far = select(solid.ids != 0, far, _to_sky(scene, rays, owner))
        rays = with_span(rays, rays.near, far)
        hits = trace(scene.tlas, rays, query)
    while bits_of(hits.ids != 0):
        # A partly solid face is in both layers, and must not be counted in each.
        other = (hits.ids != solid.ids) | (hits.triangle_ids != solid.triangle_ids)
        path = _shade_hits(scene, rays, only_hits(hits, other), spread_angle, True, path)
        hits = trace_on(scene.tlas, rays, query, hits)
    return path


@kernel
def sight_lines(camera: Camera, samples: Samples) -> tuple[Rays, Hits, F8]:
    """The samples as rays and what they hit, and the angle across each one's pixel."""
    reach = rays_through(camera, samples.x, samples.y)
    length = sqrt(dot(reach, reach))
    far = minimum(length * camera.far, FARTHEST)
    rays = rays_from(camera.position, scale(reach, 1.0 / length), far)
    hits = Hits(samples.depth * length, samples.ids, samples.triangle_ids)
    return rays, hits, 1.0 / (length * camera.focal)


@kernel
def shade(scene: LitScene, camera: Camera, owner: int, samples: Samples) -> Shade:
    """Shades eight samples. Each lane's result is the same whatever the others hold."""
    rays, solid, spread_angle = sight_lines(camera, samples)
    return shade_rays(scene, owner, rays, solid, spread_angle)


@kernel
def shade_rays(scene: LitScene, owner: int, rays: Rays, solid: Hits, spread_angle: F8) -> Shade:
    return shade_behind(scene, owner, rays, solid, spread_angle, has_layers(scene.tlas))


@subroutine
def shade_behind(
    scene: LitScene, owner: int, rays: Rays, solid: Hits, spread_angle: F8, layered: bool
) -> Shade:
    """`layered` may be false if no see-through layer lies before `solid`."""
    zero, unlimited = splat(0.0), splat(NO_CLAMP)
    path = _Path(grey(zero), grey(splat(1.0)), zero, zero, unlimited, unlimited, rays.direction)
    if layered:
        path = _through_layers(scene, rays, solid, owner, spread_angle, path)
    path = _shade_hits(scene, rays, solid, spread_angle, False, path)
    color, through, light, seen = path.color, path.through, path.light, solid.ids != 0
    if bits_of(~seen):
        if len(scene.lighting.fogs):
            end = _to_sky(scene, rays, owner)
            path = _through_fog(scene, rays, path, select(end < rays.far, end, FARTHEST))
        sky = sky_toward(scene.lighting.background[0], path.way, spread_angle)
        shown = multiply(path.through, within(sky, path.glow_limit))
        color = choose(seen, color, add(path.color, shown))
        through = choose(seen, through, path.through)
        light = select(seen, light, light + mean_of(sky))
    return Shade(displayed(scene.lighting.display, color), color, light, mean_of(through))


@kernel
def is_prelit(scene: LitScene) -> bool:
    """Whether the only light is the ambient, and that which surfaces and the light grid hold."""
    lighting = scene.lighting
    return not (len(lighting.lights) or lighting.background[0]["probes"] or has_light_sets(scene))


@kernel
def prelit_radiance(
    scene: LitScene, faces: Records, rays: Rays, solid: Hits, spread_angle: F8
) -> Vec3x8:
    """The radiance of `shade_rays`, to the bit, if the scene `is_prelit` and the rays meet no
    layer, fog or shadow. `faces` is the cache of `sample_with`."""
    background, seen = scene.lighting.background[0], solid.ids != 0
    radiance = grey(splat(0.0))
    if bits_of(seen):
        appearances = scene.lighting.appearances
        sampled = sample_with(faces, scene.tlas, appearances, rays, solid, spread_angle, False)
        light = add(splat3(background["ambient"]), sampled.baked)
        radiance = add(_reflected(scene, sampled, light), sampled.emitted)
    if bits_of(~seen):
        radiance = choose(seen, radiance, sky_toward(background, rays.direction, spread_angle))
    return radiance
