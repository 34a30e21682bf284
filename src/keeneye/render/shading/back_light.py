"""The light that a surface shows from behind it: through paper, frosting, or Cycles' glass."""

from keeneye.core.arrays import Record, Triple
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, maximum, minimum, select, splat, sqrt
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    dot,
    grey,
    mean_of,
    multiply,
    scale,
    subtract,
    taxicab,
)
from keeneye.render.shading.direct_light import LitScene, lamplight
from keeneye.render.shading.finish import FinishSamples
from keeneye.render.shading.lamps import LightSample, lamp_width, sample_light
from keeneye.render.shading.probe_light import CLEARANCE, light_in_place
from keeneye.render.shading.specular import Gloss
from keeneye.render.shading.surface_sample import SurfaceSamples
from keeneye.spatial.material_table import NO_CLAMP
from keeneye.spatial.ray_query import CASTER, LIGHT, Hits, RayQuery, Rays, trace
from keeneye.spatial.tlas import CLEAR_LAYER, SOLID_LAYER

THICKEST_SHEET = 0.05  # metres between the two faces of one translucent sheet
_BENDING = 0.5  # Glass of index 1.5 turns light by half the slope of a facet.
_FAINTEST_IMAGE = 1e-3  # of a lamp in clear glass, over what a translucent sheet would show


@kernel
def within(radiance: Vec3x8, limit: F8) -> Vec3x8:
    """Cycles' clamp: `radiance`, dimmed until its mean is at most `limit`."""
    return scale(radiance, minimum(limit / maximum(mean_of(radiance), 1e-12), 1.0))


@kernel
def is_cycles_glass(finish: FinishSamples) -> M8:
    """Whether an eye looks through these faces by refraction, after which Cycles clamps."""
    return (finish.clamp < 0.5 * NO_CLAMP) & (finish.cover * finish.transmission > 0.5)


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
def _glare(light: Record, lamp: LightSample, normal: Vec3x8, gloss: Gloss) -> F8:
    """How many times brighter glass shows a lamp than a translucent sheet would.

    The image is the lamp's disc, and outside that the tail of the facets' own lobe.
    """
    blur, width = _BENDING**2 * gloss.alpha * gloss.alpha, lamp_width(light, lamp)
    aside = subtract(lamp.direction, gloss.sight)
    spread = maximum(dot(aside, aside) - width, 0.0) + sqrt(blur * (blur + width))
    share = width / (blur + width) + sqrt(blur / (blur + width))  # the integral of the image
    return blur / (spread * spread * share * maximum(dot(lamp.direction, normal), 0.1))


@subroutine
def from_behind(
    scene: LitScene,
    base: Triple,
    hits: Hits,
    sampled: SurfaceSamples,
    finish: FinishSamples,
    gloss: Gloss,
) -> Vec3x8:
    """The radiance that it adds, which is none for a lane that passes no light."""
    frosted, diffused = finish.frosting, finish.translucency * (1.0 - finish.frosting)
    wanted, clear = frosted + diffused > 0.0, is_cycles_glass(finish)
    far, crossing = _far_side(scene, base, hits, sampled, finish, wanted | clear)
    # Cycles aims at a lamp only from the last face of its glass, and clamps at the others.
    clamped = (clear | (frosted > 0.0)) & (finish.clamp < 0.5 * NO_CLAMP)
    reach = select(clamped, splat(THICKEST_SHEET), -1.0)
    inward = Rays(base, far.point, far.face_normal, splat(0.0), reach)
    is_last = trace(scene.tlas, inward, RayQuery(CLEAR_LAYER, CASTER, scene.without, 0)).ids == 0
    even = glaring = image = grey(splat(0.0))
    if scene.lighting.background[0]["probes"] and bits_of(wanted):
        lifted = add(far.point, scale(far.face_normal, splat(CLEARANCE)))
        where = lifted, far.face_normal, far.normal
        even, _ = light_in_place(scene.lighting.background[0]["probes"], base, *where, wanted)
        glaring = even
    for index in range(len(scene.lighting.lights)):
        lamp = scene.lighting.lights[index]
        glare = _glare(lamp, sample_light(lamp, base, far.point), far.normal, gloss)
        imaged = clear & is_last & (glare > (NO_CLAMP if lamp["sun"] else _FAINTEST_IMAGE))
        if bits_of(wanted | imaged):
            arriving = lamplight(scene, lamp, base, far, wanted | imaged)
            even, glaring = add(even, arriving), add(glaring, scale(arriving, glare))
            image = add(image, scale(arriving, select(imaged, glare, 0.0)))
    glaring = within(glaring, select(is_last, splat(NO_CLAMP), finish.clamp))
    light = scale(add(scale(even, diffused), scale(glaring, frosted)), crossing * gloss.diffuse)
    total = add(multiply(sampled.albedo, light), multiply(sampled.through, image))
    return choose(wanted | clear, total, grey(splat(0.0)))
