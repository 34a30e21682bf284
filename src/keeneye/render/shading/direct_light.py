"""How much light reaches a surface: ambient, baked, probes, and each lamp that nothing shadows."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Record, Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    LANES,
    M8,
    bits_of,
    greatest,
    least,
    load,
    lowest_bit,
    maximum,
    select,
    splat,
)
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    dot,
    grey,
    mean_of,
    multiply,
    scale,
    splat3,
    taxicab,
)
from keeneye.render.shading.glass import LAMP, MOST_GAIN, SHARP_LIGHT, LightBeam, through_layers
from keeneye.render.shading.lamps import LightSample, lamp_rays, lamp_width, sample_light
from keeneye.render.shading.probe_light import probe_light
from keeneye.render.shading.surface_sample import SurfaceSamples
from keeneye.spatial.light_tables import SHADOW_LENGTH, LightTables, lighting_at
from keeneye.spatial.probe_volume import volume_at
from keeneye.spatial.ray_query import (
    CASTER,
    Rays,
    admits,
    no_hits,
    only,
    shadow_query,
    trace,
    trace_instance,
    with_span,
)
from keeneye.spatial.tlas import Tlas

_USUAL_GLOSS = 0.06  # what gloss adds to an albedo


class LitScene(NamedTuple):
    """A TLAS and its lights, perhaps with one entity left out of it."""

    tlas: Tlas
    lighting: LightTables
    without: int  # its id, or 0


@kernel
def has_layers(tlas: Tlas) -> bool:
    return bool(tlas.clear[0]["used"])


@kernel
def layer_transmittance(scene: LitScene, rays: Rays, beam: LightBeam) -> Vec3x8:
    """The share of `beam` that the see-through layers along `rays` let pass."""
    if not has_layers(scene.tlas):
        return grey(splat(1.0))
    return through_layers(scene.tlas, scene.lighting.appearances, scene.without, rays, beam)


@kernel
def transmittance(scene: LitScene, rays: Rays, beam: LightBeam) -> Vec3x8:
    """The share of `beam` that travels the length of `rays`."""
    clear = trace(scene.tlas, rays, shadow_query(scene.without, 0)).ids == 0
    share = layer_transmittance(scene, only(rays, clear), beam)
    return scale(share, select(clear, splat(1.0), 0.0))


@subroutine
def _crowding(lighting: LightTables) -> float:
    """Cycles aims at one lamp by chance, and strengthens it to make up for that before it clamps.

    Its light tree finds even the nearest of n lamps only about √(2 / n) of the time. In a baked
    world they are counted as they were baked.
    """
    count, probes = len(lighting.lights), lighting.background[0]["probes"]
    if probes:
        count = len(lighting_at(volume_at(probes).grid[0]["lighting"]).lights)
    return math.sqrt(max(count, 2) / 2)


@kernel
def beam_of(scene: LitScene, light: Record, lamp: LightSample, albedo: F8) -> LightBeam:
    """Glass spreads the sun too widely for a shadow ray, so its caustic is in the bake."""
    arriving = lamp.strength * mean_of(splat3(light["power"]))
    if has_layers(scene.tlas) and not light["sun"]:
        arriving *= _crowding(scene.lighting)
    return LightBeam(
        arriving, lamp_width(light, lamp), albedo, SHARP_LIGHT if light["sun"] else LAMP
    )


@kernel
def _unshadowed(lamp: LightSample, sampled: SurfaceSamples) -> F8:
    """The share of a lamp's power that the surface would take in."""
    amount = lamp.strength * dot(lamp.direction, sampled.normal)
    return select((amount > 0.0) & (dot(lamp.direction, sampled.face_normal) > 0.0), amount, 0.0)


@kernel
def lamplight(
    scene: LitScene, light: Record, base: Triple, sampled: SurfaceSamples, lit: M8
) -> Vec3x8:
    """What one lamp gives the `lit` lanes, after its shadows."""
    lamp = sample_light(light, base, sampled.point)
    amount = select(lit, _unshadowed(lamp, sampled), 0.0)
    arriving, reached = scale(splat3(light["power"]), amount), amount > 0.0
    if light["shadows"] and bits_of(reached):
        rays = lamp_rays(lamp, base, sampled.point, reached)
        albedo = mean_of(sampled.albedo) + select(sampled.finished, splat(_USUAL_GLOSS), 0.0)
        return multiply(arriving, transmittance(scene, rays, beam_of(scene, light, lamp, albedo)))
    return arriving


@kernel
def _most_from(scene: LitScene, light: Record, base: Triple, sampled: SurfaceSamples) -> F8:
    lamp = sample_light(light, base, sampled.point)
    gain = MOST_GAIN if has_layers(scene.tlas) and not light["sun"] else 1.0
    return _unshadowed(lamp, sampled) * mean_of(splat3(light["power"])) * gain


@kernel
def lamplight_up_to(
    scene: LitScene, base: Triple, sampled: SurfaceSamples, light: F8, low: F8, high: F8
) -> F8:
    """Adds lamps to `light`, until it is known whether the total exceeds `low` and `high`."""
    lamps, untried = scene.lighting.lights, splat(0.0)
    for index in range(len(lamps)):
        untried += _most_from(scene, lamps[index], base, sampled) * 1.001
    for index in range(len(lamps)):
        open_ = (light <= high) & (light + untried > select(light > low, high, low))
        if not bits_of(open_):
            break
        light += mean_of(lamplight(scene, lamps[index], base, sampled, open_))
        untried -= _most_from(scene, lamps[index], base, sampled)
    return light


@kernel
def grid_shadow_rays(scene: LitScene, row: int, base: Triple, points: Vec3x8, wanted: M8) -> Rays:
    """From `points` toward the light that the grid gives the instance in `row`."""
    box = scene.tlas.instances[row]["bounds"]
    reach = SHADOW_LENGTH * max(box[3] - box[0], box[4] - box[1], box[5] - box[2])
    toward = splat3(scene.lighting.appearances[row]["toward"])
    return Rays(base, points, toward, splat(0.0), select(wanted, splat(reach), -1.0))


@subroutine
def _grid_shadow(scene: LitScene, row: int, base: Triple, sampled: SurfaceSamples) -> F8:
    """The share of baked light that is left by the shadow of the instance in `row`.

    It takes away the share that the grid calls directed, and less with distance, as a soft
    shadow does.
    """
    caster, appearance = scene.tlas.instances[row], scene.lighting.appearances[row]
    facing = dot(sampled.face_normal, splat3(appearance["toward"]))
    rays = grid_shadow_rays(scene, row, base, sampled.point, sampled.mapped & (facing > 0.0))
    hits = trace_instance(caster, rays, no_hits(rays), True, CASTER)
    shaded = hits.ids != 0
    if not bits_of(shaded):
        return splat(1.0)
    # A shadow falls on the first surface only, not on the storey below.
    between = with_span(rays, rays.near, select(shaded, hits.distance, -1.0))
    query = shadow_query(scene.without, i64(caster["id"]))
    shaded &= trace(scene.tlas, between, query).ids == 0
    directed = taxicab(splat3(appearance["directed"])) * facing
    share = directed / maximum(directed + taxicab(splat3(appearance["ambient"])), 1e-12)
    faded = hits.distance / rays.far
    return select(shaded, 1.0 - share * (1.0 - faded * faded) * f64(caster["opacity"]), 1.0)


@kernel
def _overlaps(lighting: LightTables, first: int, axis: int, places: F8, wanted: M8) -> M8:
    """Which of eight casters' shadows reach the span of `places` along one axis."""
    low, high = least(select(wanted, places, np.inf)), greatest(select(wanted, places, -np.inf))
    bounds = lighting.shadow_bounds
    return (load(bounds[axis], first) <= high) & (load(bounds[axis + 3], first) >= low)


@kernel
def _baked_light(scene: LitScene, base: Triple, sampled: SurfaceSamples) -> Vec3x8:
    lighting, share = scene.lighting, splat(1.0)
    if bits_of(sampled.mapped):
        places = add(sampled.point, splat3(base))
        for first in range(0, len(lighting.casters), LANES):
            near = _overlaps(lighting, first, 0, places.x, sampled.mapped)
            near &= _overlaps(lighting, first, 1, places.y, sampled.mapped)
            waiting = bits_of(near & _overlaps(lighting, first, 2, places.z, sampled.mapped))
            while waiting:
                row = i64(lighting.casters[first + lowest_bit(waiting)])
                waiting &= waiting - 1
                if admits(shadow_query(scene.without, 0), scene.tlas, row):
                    share *= _grid_shadow(scene, row, base, sampled)
    return scale(sampled.baked, share)


@kernel
def diffuse_light(scene: LitScene, base: Triple, sampled: SurfaceSamples, wanted: M8) -> Vec3x8:
    """The ambient light and that of the probes. A surface's own lightmap already holds theirs."""
    background, wanted = scene.lighting.background[0], wanted & ~sampled.mapped
    light = splat3(background["ambient"])
    if background["probes"] and bits_of(wanted):
        where = sampled.point, sampled.face_normal, sampled.normal
        return add(light, probe_light(background["probes"], base, *where, wanted))
    return light


@subroutine
def light_on(scene: LitScene, base: Triple, sampled: SurfaceSamples, wanted: M8) -> Vec3x8:
    """The linear light on the `wanted` lanes, whose points are relative to `base`."""
    lighting = scene.lighting
    total = add(diffuse_light(scene, base, sampled, wanted), _baked_light(scene, base, sampled))
    for index in range(len(lighting.lights)):
        total = add(total, lamplight(scene, lighting.lights[index], base, sampled, wanted))
    return total
