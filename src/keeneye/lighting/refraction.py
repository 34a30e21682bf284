"""Bends the bake's rays at Cycles' glass of one face, such as a window that is a plane.

The second face of a pane undoes what the first does. After one face alone, all that lies beyond is
inside glass, or all that lies before. From the front, a room then sees only the sky within 42
degrees of the normal. From the back, the face mirrors the room at any wider angle. Filter Glossy
makes it rough, so each ray meets a facet by chance (Walter and others, "Microfacet Models for
Refraction through Rough Surfaces", 2007).
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, LANES, M8, bits_of, maximum, select, splat, sqrt
from keeneye.jit.vec3x8 import Vec3x8, add, choose, cross, dot, grey, scale, splat3, subtract, unit
from keeneye.render.shading.direct_light import LitScene
from keeneye.render.shading.finish import finishes_at
from keeneye.render.shading.glass import FILTERED_ALPHA, index_beyond, refraction
from keeneye.render.shading.surface_sample import sample_surfaces
from keeneye.spatial.material_table import NO_CLAMP
from keeneye.spatial.ray_query import (
    CASTER,
    FARTHEST,
    Hits,
    RayQuery,
    Rays,
    only_hits,
    trace,
    trace_on,
)
from keeneye.spatial.tlas import CLEAR_LAYER

_LIFT = 1e-3  # metres
_INSIDE = 0.5  # metres behind a ray, within which more of the same glass is the pane's other face


class Scattered(NamedTuple):
    rays: Rays  # that go on from the faces
    share: Vec3x8  # of what they find, that gets back
    clamp: F8
    is_glass: M8  # The other lanes mean nothing.


def throw_dice(packets: int, random: np.random.Generator) -> Floats:
    """(packets, 4, 8): the cosine and sine of a turn, and two numbers in 0..1."""
    turns, *rest = random.random((3, packets, LANES))
    return np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns), *rest], 1, dtype="f4")


@kernel
def first_faces(scene: LitScene, rays: Rays) -> Hits:
    return trace(scene.tlas, rays, RayQuery(CLEAR_LAYER, CASTER, 0, 0))


@kernel
def lone_faces(scene: LitScene, rays: Rays) -> Hits:
    """The see-through face of each ray that crosses just one, and does not start inside a pane."""
    faces = first_faces(scene, rays)
    if not bits_of(faces.ids != 0):
        return faces
    seconds = trace_on(scene.tlas, rays, RayQuery(CLEAR_LAYER, CASTER, 0, 0), faces)
    back, reach = scale(rays.direction, splat(-1.0)), select(faces.ids != 0, splat(_INSIDE), -1.0)
    behind = first_faces(scene, Rays(rays.base, rays.origin, back, splat(0.0), reach))
    return only_hits(faces, (seconds.ids == 0) & (behind.ids != faces.ids))


@kernel
def stretched(way: Vec3x8, normal: Vec3x8, factor: F8) -> Vec3x8:
    """The direction whose slope from `normal` is `factor` times that of `way`."""
    return unit(add(scale(way, factor), scale(normal, (1.0 - factor) * dot(way, normal))))


@kernel
def _facet(way: Vec3x8, normal: Vec3x8, alpha: F8, dice: Vec3x8) -> Vec3x8:
    """One of those that a ray sees, from a spherical cap as in `traced_reflection`."""
    eye = stretched(scale(way, splat(-1.0)), normal, alpha)
    height = (1.0 - dice.z) * (1.0 + dot(eye, normal)) - dot(eye, normal)
    across = unit(cross(normal, splat3((0.31, 0.53, 0.79))))
    ring = add(scale(across, dice.x), scale(cross(normal, across), dice.y))
    cap = add(scale(ring, sqrt(maximum(1.0 - height * height, 0.0))), scale(normal, height))
    return stretched(add(cap, eye), normal, alpha)


@subroutine
def scattered(scene: LitScene, rays: Rays, faces: Hits, dice: Vec3x8, chance: F8) -> Scattered:
    """Reflects or refracts rays from their base, by the Fresnel equations."""
    zero, way = splat(0.0), rays.direction
    at = sample_surfaces(scene.tlas, scene.lighting.appearances, rays, faces, zero, True)
    finish = finishes_at(scene.tlas, rays, faces, zero, True, at.finished)
    is_glass = (finish.transmission + finish.frosting > 0.0) & (finish.clamp < 0.5 * NO_CLAMP)
    rough, ratio = finish.roughness * finish.roughness, index_beyond(finish)
    alpha, normal = maximum(rough, FILTERED_ALPHA), at.face_normal
    facet = _facet(way, normal, alpha, dice)
    refracted, mirrored = refraction(way, facet, ratio)
    passes = chance >= mirrored
    onward = unit(choose(passes, refracted, subtract(way, scale(facet, 2.0 * dot(way, facet)))))
    side = scale(normal, select(passes, splat(-1.0), 1.0))
    out = maximum(dot(onward, side), 0.0)
    unmasked = 2.0 * out / (out + sqrt(alpha * alpha + (1.0 - alpha * alpha) * out * out))
    tint = choose(passes, add(at.through, scale(at.albedo, finish.frosting)), grey(splat(1.0)))
    place = add(scale(way, select(is_glass, faces.distance, 0.0)), scale(side, splat(_LIFT)))
    onwards = Rays(rays.base, place, onward, zero, select(out > 0.0, splat(FARTHEST), -1.0))
    return Scattered(onwards, scale(tint, unmasked), finish.clamp, is_glass & (finish.cover > 0.99))
