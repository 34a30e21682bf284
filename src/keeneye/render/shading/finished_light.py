"""Shades surfaces that are more than matte: gloss and metal, and light that comes from behind.

Ambient light has no direction, so under it any surface shows its albedo.
"""

from keeneye.core.arrays import Record, Triple
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, local_floats, maximum, select, splat
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    dot,
    grey,
    mean_of,
    multiply,
    scale,
    splat3,
    subtract,
    taxicab,
)
from keeneye.render.shading.direct_light import LitScene, lamplight
from keeneye.render.shading.finish import FinishSamples, finishes_at, gloss_at
from keeneye.render.shading.lamps import lamp_width, sample_light
from keeneye.render.shading.probe_light import (
    CLEARANCE,
    blended_light,
    corner_weights,
    find_neighbours,
    neighbours_in_place,
)
from keeneye.render.shading.reflection_map import mirrored_light
from keeneye.render.shading.specular import Gloss, focused_share, highlight, reflected_direction
from keeneye.render.shading.surface_sample import SurfaceSamples
from keeneye.spatial.probe_volume import volume_at
from keeneye.spatial.ray_query import LIGHT, Hits, RayQuery, Rays, trace
from keeneye.spatial.tlas import SOLID_LAYER

THICKEST_SHEET = 0.05  # metres between the two faces of one translucent sheet
_BENDING = 0.5  # Glass of index 1.5 turns light by half the slope of a facet.


@kernel
def shows_finishes(scene: LitScene) -> bool:
    """Whether any light has a direction, and the world is not lit as Quake 3's are."""
    background = scene.lighting.background[0]
    return bool((background["probes"] or len(scene.lighting.lights)) and not background["gamma"])


@kernel
def _probes_before(
    address: int, base: Triple, sampled: SurfaceSamples, gloss: Gloss, wanted: M8
) -> tuple[Vec3x8, Vec3x8]:
    """The baked light on each surface, and the mean radiance that its gloss reflects."""
    volume, by_corner = volume_at(address), local_floats(64)
    near = find_neighbours(volume, base, sampled.point, sampled.face_normal, wanted)
    normaliser = corner_weights(near.fraction, near.usable, by_corner)
    light = blended_light(volume, near, by_corner, normaliser, sampled.normal, wanted)
    focused = focused_share(gloss)
    wanted &= focused > 0.0
    if not (len(volume.reflections) and bits_of(wanted)):
        return light, light
    toward = reflected_direction(gloss)
    mirrored = mirrored_light(volume, near, by_corner, gloss.normal, toward, gloss.alpha, wanted)
    return light, add(scale(light, 1.0 - focused), scale(mirrored, normaliser * focused))


@kernel
def _far_side(
    scene: LitScene,
    base: Triple,
    hits: Hits,
    sampled: SurfaceSamples,
    finish: FinishSamples,
    wanted: M8,
) -> tuple[SurfaceSamples, F8]:
    """The other side of a sheet, and the share of its light that gets across to this one."""
    inward, zero = scale(sampled.face_normal, splat(-1.0)), splat(0.0)
    step = 5e-4 + 3e-5 * taxicab(sampled.point)  # over twice the point's height above the surface
    point = add(sampled.point, scale(inward, step))
    reach = select(wanted & (finish.translucency > 0.0), splat(THICKEST_SHEET), -1.0)
    query = RayQuery(SOLID_LAYER, LIGHT, scene.without, 0)
    other = trace(scene.tlas, Rays(base, point, inward, zero, reach), query)
    is_thick = (other.ids == hits.ids) & wanted
    point = add(point, scale(inward, select(is_thick, other.distance + step, 0.0)))
    albedo = mean_of(sampled.albedo)
    returned = albedo * (1.0 - finish.translucency)  # It bounces to and fro between the faces.
    crossing = albedo * finish.translucency / maximum(1.0 - returned * returned, 1e-6)
    normal, black = scale(sampled.normal, splat(-1.0)), grey(zero)
    albedo_and_light = sampled.albedo, black, black, black, sampled.mapped
    far = SurfaceSamples(point, inward, normal, *albedo_and_light, wanted, sampled.levels)
    return far, select(is_thick, crossing, 1.0)


@kernel
def _frosted_glare(light: Record, base: Triple, far: SurfaceSamples, gloss: Gloss) -> F8:
    """How many times brighter frosted glass shows a lamp than a translucent sheet would."""
    lamp = sample_light(light, base, far.point)
    square = _BENDING**2 * gloss.alpha * gloss.alpha + lamp_width(light, lamp)
    aside = subtract(lamp.direction, gloss.sight)
    spread = square + dot(aside, aside)
    return square / (spread * spread * maximum(dot(lamp.direction, far.normal), 0.1))


@subroutine
def _from_behind(
    scene: LitScene,
    base: Triple,
    hits: Hits,
    sampled: SurfaceSamples,
    finish: FinishSamples,
    gloss: Gloss,
) -> Vec3x8:
    """The light that comes through frosted and translucent surfaces, before their albedo."""
    frosted, diffused = finish.frosting, finish.translucency * (1.0 - finish.frosting)
    wanted, total = frosted + diffused > 0.0, grey(splat(0.0))
    far, crossing = _far_side(scene, base, hits, sampled, finish, wanted)
    if scene.lighting.background[0]["probes"]:
        volume, by_corner = volume_at(scene.lighting.background[0]["probes"]), local_floats(64)
        lifted = add(far.point, scale(far.face_normal, splat(CLEARANCE)))
        near = neighbours_in_place(volume, base, lifted, far.face_normal, wanted)
        normaliser = corner_weights(near.fraction, near.usable, by_corner)
        light = blended_light(volume, near, by_corner, normaliser, far.normal, wanted)
        total = scale(light, frosted + diffused)
    for index in range(len(scene.lighting.lights)):
        lamp = scene.lighting.lights[index]
        share = diffused + frosted * _frosted_glare(lamp, base, far, gloss)
        total = add(total, scale(lamplight(scene, lamp, base, far, wanted), share))
    return choose(wanted, scale(total, crossing), grey(splat(0.0)))


@subroutine
def finished_light(
    scene: LitScene, rays: Rays, hits: Hits, spread_angle: F8, layer: bool, sampled: SurfaceSamples
) -> tuple[Vec3x8, Vec3x8]:
    """What the surfaces send toward the eye, and the light on them, if `shows_finishes`.

    Matte lanes get the very same values as from `light_on`.
    """
    finish = finishes_at(scene.tlas, rays, hits, spread_angle, layer, sampled.finished)
    gloss, found, base = gloss_at(rays, sampled, finish), hits.ids != 0, rays.base
    background, lamps = scene.lighting.background[0], scene.lighting.lights
    ambient = light = splat3(background["ambient"])
    directed = shine = grey(splat(0.0))
    if background["probes"]:
        unmapped = found & ~sampled.mapped
        directed, mirrored = _probes_before(background["probes"], base, sampled, gloss, unmapped)
        light, shine = add(light, directed), multiply(mirrored, gloss.reflectance)
    light = add(light, sampled.baked)
    for index in range(len(lamps)):
        arriving = lamplight(scene, lamps[index], base, sampled, found)
        light, directed = add(light, arriving), add(directed, arriving)
        if bits_of(arriving.x + arriving.y + arriving.z > 0.0):
            lamp = sample_light(lamps[index], base, sampled.point)
            glint = highlight(gloss, lamp.direction, lamp_width(lamps[index], lamp))
            shine = add(shine, multiply(arriving, glint))
    directed = scale(directed, (1.0 - finish.frosting) * (1.0 - finish.translucency))
    if bits_of(finish.frosting + finish.translucency > 0.0):
        directed = add(directed, _from_behind(scene, base, hits, sampled, finish, gloss))
    shown = add(multiply(sampled.albedo, add(ambient, scale(directed, gloss.diffuse))), shine)
    return choose(sampled.finished, shown, multiply(sampled.albedo, light)), light
