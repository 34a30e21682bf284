"""The light that passes through see-through layers, and what Cycles makes of glass.

Plain glass tints light, and loses what it reflects. Glass with a `clamp` follows Cycles, where
shadow rays stop at glass, and light comes through only as a caustic. Two defaults then act on it:
Filter Glossy makes even clear glass rough, and the indirect clamp cuts off the peak of the blurred
lamp. So one rule serves a pane, a lantern and a frosted globe: all are frosted, and nothing seen in
them is brighter than the clamp. The sky is dimmer than that, and a bare lamp far brighter.

The constants were measured in Cycles 4.5, with suns behind panes and lamps in boxes and balls.
"""

from typing import NamedTuple

from keeneye.core.arrays import Records
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, mask_of, maximum, minimum, select, splat, sqrt
from keeneye.jit.vec3x8 import Vec3x8, add, choose, dot, grey, mean_of, multiply, scale, subtract
from keeneye.render.shading.finish import FinishSamples, finishes_at
from keeneye.render.shading.specular import fresnel_rise, grazing_reflectance
from keeneye.render.shading.surface_sample import sample_surfaces
from keeneye.spatial.material_table import NO_CLAMP
from keeneye.spatial.ray_query import CASTER, RayQuery, Rays, trace, trace_on
from keeneye.spatial.tlas import CLEAR_LAYER, Tlas

# What a ray looks for: whatever it may hit; a lamp; a lamp whose caustics are in the bake; or what
# a polished surface reflects, for which Cycles leaves glass clear.
ANYTHING, LAMP, SHARP_LIGHT, REFLECTION = range(4)
# Cycles can make light: under the rule, glass passes at most this many times what falls on it.
MOST_GAIN = 4.0

FILTERED_ALPHA = 0.44  # the least that Filter Glossy leaves a surface, after a diffuse bounce
_BLUR = 0.165  # the square of the angle by which glass spreads a lamp, over that of its alpha
_ENCLOSING = 1.0  # metres from a lamp, within which glass is taken to be its lantern


class LightBeam(NamedTuple):
    """The source at the far end of eight rays, and the surface that it lights."""

    light: F8  # that would arrive square on, with nothing in the way
    width: F8  # the square of its angular radius
    albedo: F8  # the share of that light that goes on to the camera
    sought: int  # ANYTHING, LAMP, SHARP_LIGHT or REFLECTION


class _Panes(NamedTuple):
    """The faces of Cycles' glass that eight rays have crossed."""

    faces: F8
    passed: F8  # by all of them, of light that is not clamped
    alone: F8  # by the first, if it were the only one
    carried: F8  # by a path, when it gets to the last
    blur: F8  # the square of the angle by which they spread the source, as it is seen from here
    beyond: F8  # the share of the way to the source that is left after the first
    cosine: F8  # at the first
    clamp: F8


@kernel
def index_beyond(finish: FinishSamples) -> F8:
    """The index of refraction beyond a face, over that before it."""
    root = sqrt(minimum(finish.specular, 0.5))
    return select(finish.front, (1.0 + root) / (1.0 - root), (1.0 - root) / (1.0 + root))


@kernel
def refraction(way: Vec3x8, normal: Vec3x8, index: F8) -> tuple[Vec3x8, F8]:
    """The direction beyond a face, by Snell's law, and the share that is mirrored, by Fresnel's."""
    near = maximum(-dot(way, normal), 1e-3)  # the cosines on the two sides
    far = sqrt(maximum(1.0 - (1.0 - near * near) / (index * index), 0.0))
    s, p = (near - index * far) / (near + index * far), (index * near - far) / (index * near + far)
    bent = subtract(scale(way, 1.0 / index), scale(normal, far - near / index))
    return bent, 0.5 * (s * s + p * p)


@kernel
def _slant(cosine: F8) -> F8:
    """Near 0 for a ball round a lamp, whose faces are square to it, and near 1 for a box."""
    return minimum(6.0 * (1.0 - cosine * cosine), 1.0)


@kernel
def _crossed(
    panes: _Panes, finish: FinishSamples, cosine: F8, beyond: F8, metres: F8, glass: M8
) -> _Panes:
    """`panes` and one face more, which is `metres` from the source."""
    alpha, first = finish.roughness * finish.roughness, glass & (panes.faces == 0.0)
    # A blurred face loses light between its facets. One that is truly rough is given that back.
    restored = minimum(alpha * (0.9 + 0.8 * alpha), 0.95)
    each = 0.58 + 0.28 * cosine * cosine
    # One face alone leaves the source, or the lit surface, inside glass. That magnifies or shrinks.
    is_lantern = metres < _ENCLOSING
    magnified = (
        select(is_lantern, 1.35 - 0.4 * _slant(cosine), 1.35 * cosine * cosine * cosine) + 0.45
    )
    alone = select(finish.front, magnified, 0.45 + 0.3 * restored)
    alpha = maximum(alpha, FILTERED_ALPHA)
    blur = _BLUR * alpha * alpha * beyond * beyond
    return _Panes(
        panes.faces + select(glass, splat(1.0), 0.0),
        panes.passed * select(glass, each + (1.0 - each) * restored, 1.0),
        select(first, alone, panes.alone),
        # At each face after the first, Russian roulette ends some paths and strengthens the rest,
        # to the square root of what they carried.
        select(glass & ~first, sqrt(panes.carried), panes.carried),
        select(glass, maximum(blur, panes.blur), panes.blur),
        select(first, beyond, panes.beyond),
        select(first, cosine, panes.cosine),
        select(glass, minimum(panes.clamp, finish.clamp), panes.clamp),
    )


@kernel
def _clamped(panes: _Panes, beam: LightBeam, passed: F8, carried: F8, blur: F8) -> F8:
    """What is left of the share `passed`. A source of radiance L gives the light L x its width.

    The blurred image is a lobe 1 / (1 + u)², in the square u of the angle. Cut off at q times its
    peak, it keeps 2√q - q of its light. But it is no wider than the globe round it.
    """
    room = panes.clamp / maximum(carried * beam.light, 1e-12)
    q = minimum(room * (blur + 0.08 * beam.width) / (passed * maximum(panes.cosine, 0.1)), 1.0)
    globe = room * (1.3 * panes.beyond * panes.beyond + beam.width)
    lobe = minimum(passed * (2.0 * sqrt(q) - q), globe)
    return maximum(lobe, passed * minimum(room * beam.width, 1.0))


@kernel
def _caustic(panes: _Panes, beam: LightBeam, metres: F8, shadowless: M8) -> F8:
    """The share of a source `metres` away that comes through `panes`, before their tint."""
    if beam.sought == ANYTHING:
        room = panes.clamp / maximum(panes.carried * beam.light, 1e-12)
        return select(panes.faces == 1.0, sqrt(panes.passed), panes.passed) * minimum(room, 1.0)
    # A lamp in a box of single faces shows in two or three of them at once.
    is_lantern, slant = panes.beyond * metres < _ENCLOSING, _slant(panes.cosine)
    images = select(is_lantern, 1.1 + 0.65 * slant, 1.0)
    first = _clamped(panes, beam, panes.alone, beam.albedo, panes.blur * images)
    every = _clamped(panes, beam, panes.passed, panes.carried, panes.blur)
    # A lantern's pane is hardly larger than the blurred lamp, so from aside less of that shows.
    every *= select(is_lantern, panes.cosine * (1.0 + 0.15 * slant), 1.0)
    # If the others cast no shadow, the first face is lit by the lamp as well as by them.
    return select(panes.faces == 1.0, first, every + select(shadowless, first, 0.0))


@subroutine
def through_layers(
    tlas: Tlas, appearances: Records, without: int, rays: Rays, beam: LightBeam
) -> Vec3x8:
    """The share of `beam` that the layers along `rays` let pass, but for the entity `without`."""
    query, zero, one = RayQuery(CLEAR_LAYER, CASTER, without, 0), splat(0.0), splat(1.0)
    hits, shadowless = trace(tlas, rays, query), mask_of(-1)
    sharp = tint = grey(one)  # what passes as if in a straight line, and the colour of all faces
    panes = _Panes(zero, one, one, beam.albedo, zero, zero, one, splat(NO_CLAMP))
    while bits_of(hits.ids != 0):
        layer = sample_surfaces(tlas, appearances, rays, hits, zero, True)
        straight = color = layer.through
        if bits_of(layer.finished):
            finish = finishes_at(tlas, rays, hits, zero, True, layer.finished)
            glass, holes = finish.transmission + finish.frosting > 0.0, grey(1.0 - finish.cover)
            cosine = minimum(abs(dot(layer.face_normal, rays.direction)), 1.0)
            refracted = add(subtract(straight, holes), scale(layer.albedo, finish.frosting))
            rise = fresnel_rise(cosine)
            mirrored = finish.specular * (1.0 - rise) + grazing_reflectance(finish.specular) * rise
            straight = choose(glass, add(holes, scale(refracted, 1.0 - mirrored)), straight)
            glass &= finish.clamp < (0.0 if beam.sought == REFLECTION else 0.5 * NO_CLAMP)
            color = choose(glass, refracted, straight)
            passes = ~finish.shadows & mask_of(0 if beam.sought == ANYTHING else -1)
            straight = choose(glass, choose(passes, grey(one), holes), straight)
            metres, shadowless = rays.far - hits.distance, shadowless & (passes | ~glass)
            panes = _crossed(panes, finish, cosine, metres / rays.far, metres, glass)
        sharp, tint = multiply(sharp, straight), multiply(tint, color)
        hits = trace_on(tlas, rays, query, hits)
    if beam.sought == SHARP_LIGHT or not bits_of(panes.faces > 0.0):
        return sharp
    dimmed = LightBeam(beam.light * mean_of(tint), beam.width, beam.albedo, beam.sought)
    caustic = minimum(_caustic(panes, dimmed, rays.far, shadowless), MOST_GAIN - 1)
    return choose(panes.faces > 0.0, add(sharp, scale(tint, caustic)), sharp)
