"""What metal and polished surfaces reflect, found by rays through the baked level.

Lit surfaces and the sky are found by a few rays. They are spread over the facets that the eye sees
(Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps", 2023), in the same pattern
at every pixel, so there is no noise. So few rays would miss the sources, which are small and
bright. Each piece of those therefore gives a highlight, as a lamp does.

Every ray meets only what was baked, so neither a figure nor its shadow is ever reflected.
"""

import math

from keeneye.core.arrays import Record, Records, Triple
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, maximum, minimum, select, splat, sqrt
from keeneye.jit.vec3 import minus3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    cross,
    dot,
    grey,
    lowest,
    mean_of,
    multiply,
    scale,
    splat3,
    subtract,
    unit,
)
from keeneye.render.shading.back_light import from_behind, within
from keeneye.render.shading.direct_light import LitScene, layer_transmittance, light_on
from keeneye.render.shading.finish import FinishSamples, finishes_at, gloss_at
from keeneye.render.shading.glass import REFLECTION, LightBeam
from keeneye.render.shading.probe_light import CLEARANCE, light_in_place
from keeneye.render.shading.sky import sky_light
from keeneye.render.shading.specular import Gloss, fresnel_rise, highlight
from keeneye.render.shading.surface_sample import SurfaceSamples, sample_surfaces
from keeneye.spatial.light_tables import LightTables, lighting_at
from keeneye.spatial.probe_volume import volume_at
from keeneye.spatial.ray_query import (
    CASTER,
    FARTHEST,
    Hits,
    RayQuery,
    Rays,
    bounce_query,
    only,
    only_hits,
    trace,
    with_span,
)
from keeneye.spatial.tlas import SOLID_LAYER, tlas_at

__internal__ = ("_GOLDEN_ANGLE", "_POLISHED", "_POLISHED_METAL", "_RAYS")  # for render/gpu

# The alpha below which gloss is traced: a roughness of 0.32, or of 0.61 for metal.
_POLISHED, _POLISHED_METAL = 0.1, 0.37
_RAYS, _GOLDEN_ANGLE = 8, math.pi * (3 - 5**0.5)
# A Fibonacci spiral: each ray's share of the way down the cap, and the cosine and sine of its turn.
_SPIRAL = tuple(
    ((ray + 0.5) / _RAYS, *(round(of(ray * _GOLDEN_ANGLE + 1), 6) for of in (math.cos, math.sin)))
    for ray in range(_RAYS)
)
_FAINTEST = 0.003  # the share of a reflection that a highlight must add, to get its shadow ray


@kernel
def is_polished(finish: FinishSamples, gloss: Gloss) -> M8:
    limit = _POLISHED + (_POLISHED_METAL - _POLISHED) * finish.metallic
    return (gloss.alpha < limit) & (finish.specular + finish.metallic > 0.0)


@kernel
def _under(scene: LitScene, background: Records, lights: Records) -> LitScene:
    _, _, fogs, appearances, casters, bounds, display = scene.lighting
    rest = fogs, appearances, casters, bounds, display
    return LitScene(scene.tlas, LightTables(background, lights, *rest), 0)


@kernel
def _mirrored(gloss: Gloss, across: Vec3x8, ray: int) -> tuple[Vec3x8, F8]:
    """A ray's direction and its weight. `across` lies in the surface, and points toward the eye."""
    (down, cosine, sine), alpha = _SPIRAL[ray], gloss.alpha
    eye = unit(Vec3x8(-alpha * dot(gloss.sight, across), splat(0.0), gloss.cosine))
    height = (1.0 - down) * (1.0 + eye.z) - eye.z
    ring = sqrt(maximum(1.0 - height * height, 0.0))
    tilt = add(
        scale(across, ring * cosine + eye.x), scale(cross(gloss.normal, across), ring * sine)
    )
    facet = unit(add(scale(tilt, alpha), scale(gloss.normal, height + eye.z)))
    seen = minimum(maximum(-dot(gloss.sight, facet), 0.0), 1.0)
    way = add(gloss.sight, scale(facet, 2.0 * seen))
    lit = maximum(dot(way, gloss.normal), 0.0)
    unmasked = lit / (lit + sqrt(alpha * alpha + (1.0 - alpha * alpha) * lit * lit))
    return way, unmasked * (mean_of(gloss.head_on) + mean_of(gloss.rise) * fresnel_rise(seen))


@kernel
def _facing(rays: Rays, hits: Hits, at: SurfaceSamples) -> SurfaceSamples:
    """A sample's own point and normals are on the side of the base. These are on the ray's."""
    cosine = dot(at.face_normal, rays.direction)
    sign, distance = (
        select(cosine > 0.0, splat(-1.0), 1.0),
        select(hits.ids != 0, hits.distance, 0.0),
    )
    # Only the ray itself is known to be clear of walls.
    back = minimum(CLEARANCE / maximum(abs(cosine), 0.01), 0.5 * distance)
    point = add(rays.origin, scale(rays.direction, distance - back))
    face, normal = scale(at.face_normal, sign), scale(at.normal, sign)
    rest = at.albedo, at.emitted, at.baked, at.through, at.mapped, at.finished, at.levels
    return SurfaceSamples(point, face, normal, *rest)


@subroutine
def _radiance_along(
    baked: LitScene, now: LightTables, rays: Rays, blur: F8, usual: Vec3x8
) -> Vec3x8:
    """Gloss at the hits is taken to be diffuse. One that sees no probe gets the `usual` light."""
    probes, base = now.background[0]["probes"], rays.base
    hits = trace(baked.tlas, rays, bounce_query())
    found, radiance = hits.ids != 0, sky_light(now.background[0], rays.direction, blur)
    if bits_of(found):
        at = sample_surfaces(baked.tlas, baked.lighting.appearances, rays, hits, blur, False)
        at = _facing(rays, hits, at)
        finish = finishes_at(baked.tlas, rays, hits, blur, False, at.finished)
        gloss, unmapped = gloss_at(rays, at, finish), found & ~at.mapped
        light, known = light_in_place(probes, base, at.point, at.face_normal, at.normal, unmapped)
        light = choose(unmapped, choose(known, light, usual), grey(splat(0.0)))
        lamplit = _under(baked, baked.lighting.background, now.lights)  # with no ambient or probes
        light = add(light, light_on(lamplit, base, at, found))
        kept = gloss.diffuse * (1.0 - finish.frosting) * (1.0 - finish.translucency)
        shown = multiply(light, add(scale(at.albedo, kept), gloss.reflectance))
        if bits_of(finish.translucency > 0.0):
            lit = _under(baked, now.background, now.lights)
            shown = add(shown, from_behind(lit, base, hits, at, finish, gloss))
        glow = lowest(at.emitted, grey(splat(volume_at(probes).grid[0]["split"])))
        radiance = choose(found, add(within(shown, finish.clamp), glow), radiance)
    beam = LightBeam(mean_of(radiance), splat(1.0), splat(1.0), REFLECTION)
    span = with_span(rays, rays.near, hits.distance)
    return multiply(radiance, layer_transmittance(baked, span, beam))


@kernel
def _passing(baked: LitScene, piece: Record, base: Triple, points: Vec3x8, wanted: M8) -> Vec3x8:
    """The share of a piece's light that gets to `points`. Any glow of its mesh counts as it."""
    to = subtract(splat3(minus3(triple_of(piece["anchor"]), base)), points)
    length, zero = sqrt(maximum(dot(to, to), 1e-12)), splat(0.0)
    far = select(wanted, length * (1 - 1e-5) - 1e-3, -1.0)
    rays = Rays(base, points, scale(to, 1.0 / length), zero, far)
    hits = trace(baked.tlas, rays, RayQuery(SOLID_LAYER, CASTER, 0, 0))
    own, arrives = only_hits(hits, hits.ids == piece["id"]), hits.ids == 0
    if bits_of(own.ids != 0):
        at = sample_surfaces(baked.tlas, baked.lighting.appearances, rays, own, zero, False)
        arrives |= mean_of(at.emitted) > 0.0
    beam = LightBeam(zero, splat(1.0), splat(1.0), REFLECTION)
    share = layer_transmittance(baked, only(rays, arrives), beam)
    return scale(share, select(wanted & arrives, splat(1.0), 0.0))


@kernel
def _highlight_of(piece: Record, base: Triple, sampled: SurfaceSamples, gloss: Gloss) -> Vec3x8:
    """Its radiance, before any shadow."""
    to = subtract(splat3(minus3(triple_of(piece["centre"]), base)), sampled.point)
    square, axes = maximum(dot(to, to), 1e-12), piece["axes"]
    way = scale(to, 1.0 / sqrt(square))
    shown = -dot(way, splat3(axes[0]))
    shown = abs(shown) if piece["id"] else maximum(shown, 0.0)
    shown += abs(dot(way, splat3(axes[1]))) + abs(dot(way, splat3(axes[2])))
    square += piece["spread"]
    amount = shown * maximum(dot(way, sampled.normal), 0.0) / square
    amount = select(dot(way, sampled.face_normal) > 0.0, amount, 0.0)
    glint = highlight(gloss, way, splat(piece["spread"]) / square)
    return scale(multiply(glint, splat3(piece["intensity"])), amount)


@subroutine
def traced_reflection(
    now: LightTables,
    base: Triple,
    sampled: SurfaceSamples,
    gloss: Gloss,
    light: Vec3x8,
    wanted: M8,
) -> Vec3x8:
    """The radiance that the gloss of the `wanted` lanes reflects of baked light. `light` is the
    probes' there."""
    volume = volume_at(now.background[0]["probes"])
    grid = volume.grid[0]
    baked = LitScene(tlas_at(grid["tlas"]), lighting_at(grid["lighting"]), 0)
    # The small step settles which way is `across` for an eye that looks square on.
    to_eye = subtract(splat3((3.1e-4, 5.3e-4, 7.9e-4)), gloss.sight)
    across = unit(subtract(to_eye, scale(gloss.normal, dot(to_eye, gloss.normal))))
    weights, blur = splat(1e-9), 0.7 * gloss.alpha + 0.005
    total = scale(light, weights)  # It stands in if every ray points into the surface.
    for ray in range(_RAYS):
        way, weight = _mirrored(gloss, across, ray)
        going = wanted & (weight > 0.0) & (dot(way, sampled.face_normal) > 0.0)
        rays = Rays(base, sampled.point, way, splat(0.0), select(going, splat(FARTHEST), -1.0))
        seen = scale(_radiance_along(baked, now, rays, blur, light), weight)
        total = choose(going, add(total, seen), total)
        weights += select(going, weight, 0.0)
    total = multiply(scale(total, 1.0 / weights), gloss.reflectance)
    faintest = _FAINTEST * mean_of(
        add(total, scale(multiply(sampled.albedo, light), gloss.diffuse))
    )
    for index in range(len(volume.pieces)):
        piece = volume.pieces[index]
        glint = _highlight_of(piece, base, sampled, gloss)
        counts = wanted & (mean_of(glint) > faintest)
        if bits_of(counts):
            if piece["shadows"]:
                glint = multiply(glint, _passing(baked, piece, base, sampled.point, counts))
            total = choose(counts, add(total, glint), total)
    return total
