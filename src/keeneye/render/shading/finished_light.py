"""Shades surfaces that are more than matte: gloss and metal, and light that comes from behind.

Ambient light has no direction, so under it any surface shows its albedo.
"""

from typing import NamedTuple

from keeneye.core.arrays import Triple
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, local_floats, mask_of, maximum, minimum, select, splat
from keeneye.jit.vec3x8 import Vec3x8, add, choose, grey, mean_of, multiply, scale, splat3
from keeneye.render.shading.back_light import from_behind, is_cycles_glass
from keeneye.render.shading.direct_light import LitScene, lamplight
from keeneye.render.shading.finish import finishes_at, gloss_at
from keeneye.render.shading.glass import index_beyond, refraction
from keeneye.render.shading.lamps import lamp_width, sample_light
from keeneye.render.shading.probe_light import blended_light, corner_weights, find_neighbours
from keeneye.render.shading.reflection_map import mirrored_light
from keeneye.render.shading.specular import Gloss, focused_share, highlight, reflected_direction
from keeneye.render.shading.surface_sample import SurfaceSamples
from keeneye.render.shading.traced_reflection import is_polished, traced_reflection
from keeneye.spatial.material_table import NO_CLAMP
from keeneye.spatial.probe_volume import volume_at
from keeneye.spatial.ray_query import Hits, Rays

_TOTAL = 0.999  # A face that mirrors this share hides all behind it, and is traced like a solid.


class FinishedLight(NamedTuple):
    shown: Vec3x8  # what the surfaces send toward the eye
    light: Vec3x8  # on them
    limit: F8  # the most radiance that anything behind them may show
    passed: F8  # the share of what is behind them that their inside does not mirror away
    way: Vec3x8  # in which the eye looks on, if they are Cycles' glass


@kernel
def shows_finishes(scene: LitScene) -> bool:
    """Whether any light has a direction, and the world is not lit as Quake 3's are."""
    background = scene.lighting.background[0]
    return bool((background["probes"] or len(scene.lighting.lights)) and not background["gamma"])


@kernel
def _probes_before(
    address: int, base: Triple, sampled: SurfaceSamples, gloss: Gloss, wanted: M8, rough: M8
) -> tuple[Vec3x8, Vec3x8]:
    """The baked light on each surface, and the mean radiance that `rough` gloss reflects."""
    volume, by_corner = volume_at(address), local_floats(64)
    near = find_neighbours(volume, base, sampled.point, sampled.face_normal, wanted)
    normaliser = corner_weights(near.fraction, near.usable, by_corner)
    light = blended_light(volume, near, by_corner, normaliser, sampled.normal, wanted)
    focused = focused_share(gloss)
    wanted &= rough & (focused > 0.0)
    if not (len(volume.reflections) and bits_of(wanted)):
        return light, light
    toward = reflected_direction(gloss)
    mirrored = mirrored_light(volume, near, by_corner, gloss.normal, toward, gloss.alpha, wanted)
    return light, add(scale(light, 1.0 - focused), scale(mirrored, normaliser * focused))


@kernel
def _mirroring(gloss: Gloss, share: F8, wanted: M8) -> Gloss:
    """`gloss`, but the `wanted` lanes reflect this share."""
    normal, sight, cosine, alpha, head_on, rise, reflectance, diffuse = gloss
    facets = choose(wanted, grey(share), head_on), choose(wanted, grey(splat(0.0)), rise)
    reflectance = choose(wanted, grey(share), reflectance)
    return Gloss(normal, sight, cosine, alpha, *facets, reflectance, diffuse)


@subroutine
def finished_light(
    scene: LitScene,
    rays: Rays,
    hits: Hits,
    spread_angle: F8,
    layer: bool,
    sampled: SurfaceSamples,
    limit: F8,
) -> FinishedLight:
    """If `shows_finishes`. Matte lanes get the very same values as from `light_on`.

    `limit` is that of the glass before these surfaces.
    """
    finish = finishes_at(scene.tlas, rays, hits, spread_angle, layer, sampled.finished)
    gloss, found, base = gloss_at(rays, sampled, finish), hits.ids != 0, rays.base
    background, lamps = scene.lighting.background[0], scene.lighting.lights
    ambient = light = splat3(background["ambient"])
    directed = shine = grey(splat(0.0))
    is_glass, way, trapped = is_cycles_glass(finish), rays.direction, splat(0.0)
    # A second face is taken to undo the first. One that is met first from behind has the eye inside
    # its glass, so it is a mirror beyond the critical angle.
    is_first = is_glass & (limit > 0.5 * NO_CLAMP)
    if bits_of(is_first):
        bent, returned = refraction(way, sampled.normal, index_beyond(finish))
        way = choose(is_first, bent, way)
        is_inside = is_first & ~finish.front
        trapped = select(is_inside, finish.cover * returned, 0.0)
        gloss = _mirroring(gloss, trapped, is_inside)
    if background["probes"]:
        unmapped, is_mirror = found & ~sampled.mapped, trapped > _TOTAL
        polished = unmapped & is_polished(finish, gloss) & (mask_of(0 if layer else -1) | is_mirror)
        where = background["probes"], base, sampled, gloss
        directed, mirrored = _probes_before(*where, unmapped, ~polished)
        light, shine = (
            add(light, directed),
            multiply(mirrored, gloss.reflectance),
        )
        if bits_of(polished):
            traced = traced_reflection(scene.lighting, base, sampled, gloss, directed, polished)
            shine = choose(polished, traced, shine)
    light = add(light, sampled.baked)
    for index in range(len(lamps)):
        arriving = lamplight(scene, lamps[index], base, sampled, found)
        light, directed = add(light, arriving), add(directed, arriving)
        if bits_of(arriving.x + arriving.y + arriving.z > 0.0):
            lamp = sample_light(lamps[index], base, sampled.point)
            width = lamp_width(lamps[index], lamp)
            glint = highlight(gloss, lamp.direction, width)
            if bits_of(is_glass):
                # Cycles follows a reflection in glass by chance, so it clamps the lamp's own
                # radiance, as blurred by the facets, and not the little that is reflected.
                room = limit * (width + 4.0 * gloss.alpha * gloss.alpha)
                room /= maximum(lamp.strength * mean_of(splat3(lamps[index]["power"])), 1e-12)
                glint = scale(glint, select(is_glass, minimum(room, 1.0), 1.0))
            shine = add(shine, multiply(arriving, glint))
    directed = scale(directed, (1.0 - finish.frosting) * (1.0 - finish.translucency))
    passed = select(trapped > _TOTAL, splat(0.0), 1.0 - trapped)
    if bits_of(is_glass | (finish.frosting + finish.translucency > 0.0)):
        shine = add(shine, scale(from_behind(scene, base, hits, sampled, finish, gloss), passed))
    shine = add(shine, scale(ambient, trapped))
    shown = add(multiply(sampled.albedo, add(ambient, scale(directed, gloss.diffuse))), shine)
    shown = choose(sampled.finished, shown, multiply(sampled.albedo, light))
    return FinishedLight(shown, light, select(is_glass, finish.clamp, NO_CLAMP), passed, way)
