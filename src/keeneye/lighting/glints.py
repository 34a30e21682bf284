"""The first bounce off gloss, which goes on in the mirrored direction and not evenly all round.

A low sun on a dark, varnished floor lights the far wall more than the near one. Radiosity takes all
of a patch's bounce to be diffuse, so this finds the difference, for light straight from a source.
"""

from keeneye.core.arrays import Floats, Records
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.simd import F8, LANES, bits_of, load, maximum, splat, sqrt, store
from keeneye.jit.vec3 import dot3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    dot,
    grey,
    lane_total,
    load_vec,
    mean_of,
    multiply,
    scale,
    splat3,
    subtract,
)
from keeneye.lighting.patches import ProbeRays
from keeneye.render.shading.glass import FILTERED_ALPHA
from keeneye.render.shading.specular import Gloss, highlight
from keeneye.spatial.probe_volume import COEFFICIENTS

AIMED = 6  # floats that a patch has for each source: its light, and that times its direction


@kernel
def add_aimed(aimed: Floats, slot: int, light: Vec3x8, toward: Vec3x8) -> None:
    """Adds the sum of eight samples to a patch's row, in the lane of their source."""
    weight = mean_of(light)
    for axis in range(3):
        aimed[axis, slot] += lane_total(light[axis])
        aimed[3 + axis, slot] += lane_total(weight * toward[axis])


@kernel
def _agreement(aimed: Floats) -> tuple[Vec3x8, F8]:
    """The mean direction of a patch's light, and how nearly all of it comes from there."""
    moment = scale(load_vec(aimed, 3), 1.0 / maximum(mean_of(load_vec(aimed, 0)), 1e-20))
    square = maximum(dot(moment, moment), 1e-12)
    return scale(moment, 1.0 / sqrt(square)), square * square


@entry
def add_glints(
    rays: ProbeRays, patches: Records, aimed: Floats, light: Floats, start: int, stop: int
) -> None:
    """Adds to each probe what its patches' lobes give it, less what they give as diffuse light."""
    zero = splat(0.0)
    for probe in range(start, stop):
        variant, sums = rays.variants[probe], light[probe]
        for ray in range(rays.patches.shape[1]):
            index = rays.patches[probe, ray]
            if index < 0 or not bits_of(mean_of(load_vec(aimed[index], 0)) > 0.0):
                continue
            patch, way = patches[index], rays.directions[variant, ray // LANES, :, ray % LANES]
            cosine = splat(max(-dot3(triple_of(way), triple_of(patch["normal"])), 1e-3))
            facets = splat3(patch["head_on"]), splat3(patch["rise"])
            alpha = splat(max(patch["alpha"], FILTERED_ALPHA))  # Probes could show no sharper lobe.
            gloss = Gloss(
                splat3(patch["normal"]), splat3(way), cosine, alpha, *facets, grey(zero), zero
            )
            toward, agreement = _agreement(aimed[index])
            more = subtract(highlight(gloss, toward, zero), splat3(patch["gloss"]))
            weight = agreement * (patch["flatness"] * rays.clarity[probe, ray] / 255)
            seen = scale(multiply(load_vec(aimed[index], 0), more), weight)
            for term in range(COEFFICIENTS):
                for channel in range(3):
                    at, share = 3 * term + channel, rays.shares[variant, ray, term]
                    store(sums, at, load(sums, at) + seen[channel] * share)
