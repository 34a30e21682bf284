"""Gloss: how much light a rough surface reflects, and from where.

The surface is Trowbridge and Reitz's (GGX) microfacets, with Smith's height-correlated masking, as
in glTF and Blender's Principled BSDF. What the gloss does not reflect goes to the diffuse layer
under it. Light lost between facets is given back as Turquin does ("Practical multiple scattering
compensation for microfacet models", 2019). The fitted curves are held to sums by the tests.
"""

from typing import NamedTuple

from keeneye.jit.kernel import kernel
from keeneye.jit.simd import F8, maximum, minimum, splat, sqrt
from keeneye.jit.vec3x8 import Vec3x8, add, clamp, dot, grey, multiply, scale, subtract

_SMOOTHEST = 1e-3  # a mirror's alpha, so that its highlight is finite


class Gloss(NamedTuple):
    """Eight surfaces, each seen from one direction."""

    normal: Vec3x8
    sight: Vec3x8  # from the eye
    cosine: F8  # between the normal and the way to the eye
    alpha: F8  # roughness squared: the facets' typical slope
    head_on: Vec3x8  # what a facet reflects square on
    rise: Vec3x8  # and how much more at a grazing angle
    reflectance: Vec3x8  # of light that comes evenly from all round
    diffuse: F8  # the share of the albedo that is left to the layer underneath


@kernel
def fresnel_rise(cosine: F8) -> F8:
    """From 0 square on to 1 edge on. It is nearer to Fresnel's curve for glass than Schlick's."""
    square = (1.0 - cosine) * (1.0 - cosine)
    cube = square * (1.0 - cosine)
    return cube * (0.4 + 0.6 * square * cube)


@kernel
def grazing_reflectance(specular: F8) -> F8:
    """It is 1 for all real things, but must fade out with `specular`."""
    return sqrt(minimum(specular * 25.0, 1.0))


@kernel
def over_facets(cosine: F8, alpha: F8) -> tuple[F8, F8]:
    """The share of light that leaves after one bounce, and that share times `fresnel_rise`."""
    square = (1.0 - cosine) * (1.0 - cosine)
    lost = 4.071 * alpha * alpha * (cosine + 0.196) / (alpha + 1.398)
    risen = fresnel_rise(cosine) + 1.276 * alpha * square
    risen /= 1.0 + alpha * (0.365 + 45.524 * alpha + 12.684 * square * square)
    return 1.0 / (1.0 + lost), risen


@kernel
def gloss_of(
    normal: Vec3x8, sight: Vec3x8, albedo: Vec3x8, specular: F8, metallic: F8, alpha: F8, cover: F8
) -> Gloss:
    """`cover` is the share of the pixel that the surface fills, which `albedo` already has."""
    cosine, alpha = clamp(-dot(normal, sight), 1e-3, 1.0), maximum(alpha, _SMOOTHEST)
    once, risen = over_facets(cosine, alpha)
    grazing, plain = grazing_reflectance(specular), 1.0 - metallic
    head_on = add(grey(specular * plain * cover), scale(albedo, metallic))
    rise = subtract(grey((grazing * plain + metallic) * cover), head_on)
    gain = add(grey(splat(1.0)), scale(head_on, 1.0 / once - 1.0))
    head_on, rise = multiply(head_on, gain), multiply(rise, gain)
    reflectance = add(scale(head_on, once), scale(rise, risen))
    diffuse = plain * (1.0 - (specular * once + (grazing - specular) * risen))
    return Gloss(normal, sight, cosine, alpha, head_on, rise, reflectance, diffuse)


@kernel
def highlight(gloss: Gloss, toward: Vec3x8, width: F8) -> Vec3x8:
    """The albedo of a matte surface that would look as bright, in the light from `toward`.

    `width` is the square of the lamp's angular radius. A wide lamp acts as a rougher surface.
    """
    square, seen = gloss.alpha * gloss.alpha + 0.25 * width, gloss.cosine
    lit = maximum(dot(gloss.normal, toward), 1e-3)
    half = subtract(toward, gloss.sight)
    length = maximum(dot(half, half), 1e-12)  # squared
    # The facets' tilt is found from the part of `half` along the surface, which keeps its digits.
    height = dot(half, gloss.normal)
    along = subtract(half, scale(gloss.normal, height))
    spread = maximum(dot(along, along) + square * height * height, 1e-15) / length
    masking = lit * sqrt(seen * seen * (1.0 - square) + square)
    masking += seen * sqrt(lit * lit * (1.0 - square) + square)
    facet = add(gloss.head_on, scale(gloss.rise, fresnel_rise(minimum(0.5 * sqrt(length), 1.0))))
    return scale(facet, 0.5 * square / (spread * spread * masking))


@kernel
def reflected_direction(gloss: Gloss) -> Vec3x8:
    """The middle of the lobe, not quite of unit length. Roughness lifts it off the surface."""
    lift = 1.1 * gloss.alpha * (1.0 - gloss.cosine) * (1.0 - gloss.cosine)
    return add(gloss.sight, scale(gloss.normal, 2.0 * gloss.cosine + lift))


@kernel
def focused_share(gloss: Gloss) -> F8:
    """The share of the lobe that lies near `reflected_direction`. The rest is spread evenly."""
    return maximum(1.0 - gloss.alpha * (1.2 * gloss.cosine * gloss.cosine + 2.2 * gloss.alpha), 0.0)
