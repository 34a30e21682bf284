"""Shades the listed samples in both versions of the scene, and adds up their contrast."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Record
from keeneye.jit.findable import FindableLayout
from keeneye.jit.kernel import f64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    M8,
    bits_of,
    count_bits,
    greatest,
    lane,
    load,
    local_floats,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
)
from keeneye.jit.vec3x8 import Vec3x8, dot, exp2, grey, highest, splat3, subtract, taxicab
from keeneye.render.camera import Camera
from keeneye.render.channels import Samples
from keeneye.render.difference.diff_mask import DiffBuffers, on_target, samples_at
from keeneye.render.difference.scene_pair import ScenePair, versions
from keeneye.render.raster.framebuffer import eight_listed
from keeneye.render.shading.direct_light import has_layers
from keeneye.render.shading.lit_view import shade, sight_lines
from keeneye.spatial.ray_query import Hits, Rays, choose_hits
from keeneye.spatial.tlas import face_of

__internal__ = ("_weigh_parts",)  # for render/queries

# The differing samples of the body, or of the shadow. Angles are in square degrees.
PATCH = np.dtype(
    [
        ("samples", "i8"),
        ("area", "f8"),
        ("contrast", "f8"),  # the area, each sample weighted by how much it differs
        ("peak", "f8"),  # the greatest of those weights
        ("weighted", "f8"),  # as `contrast`, and by its part's weight too
        ("stimulus", "f8"),  # and by the fall-off with angle and distance
        ("moment", "f8", 3),  # the sum of stimulus x offset from the eye
        ("extent", "f8"),  # of a still body alone: the area that it covers, differing or not
        ("step", "f8"),  # that, each sample weighted by its distance in colour
    ]
)
TALLY = np.dtype(
    [
        ("covered", "i8"),
        ("pixels", "i8"),
        ("change", "f8"),  # the sum of absolute differences, over pixels and channels
        ("body", PATCH),
        ("shadow", PATCH),
    ]
)

# A sample's weight rises from 0 at the threshold toward 1, and is 63% of the way at this much more.
CONTRAST_SCALE = 0.25
SQUARE_DEGREES = (180 / math.pi) ** 2


class Parts(NamedTuple):
    of_face: Ints  # each face's part, or -1; empty for a model without parts
    weights: Floats  # of each part, and last of the shadow


PARTS_LAYOUT = FindableLayout(Parts(np.zeros(0, np.int32), np.zeros(0, np.float32)))
parts_at = PARTS_LAYOUT.reader


class DiffObserver(NamedTuple):
    """The eye that judges and its thresholds, whichever grid the samples are on."""

    eye: Camera
    keenness: Record
    parts: Parts
    tally: Record  # a `TALLY`, to add to
    part_pixels: Ints  # to add to; empty if they are not wanted


@kernel
def color_distance(a: Vec3x8, b: Vec3x8, keenness: Record) -> F8:
    floor = grey(splat(keenness["dark"]))
    change = subtract(highest(a, floor), highest(b, floor))
    return sqrt(dot(change, change))


@kernel
def contrast_of(excess: F8) -> F8:
    return 1.0 - exp2(maximum(excess, 0.0) * (-1 / CONTRAST_SCALE / math.log(2)))


@kernel
def solid_angle(camera: Camera, samples: Samples) -> F8:
    """The solid angle of each sample's pixel, in square degrees."""
    x, y = samples.x, samples.y
    squares = y * y if camera.panorama else x * x + y * y
    secant = sqrt(squares * (1 / camera.focal**2) + 1.0)
    return (SQUARE_DEGREES / camera.focal**2) / (secant * secant * secant)


@kernel
def _half_fov(eye: Camera) -> float:
    half = eye.width / 2 / eye.focal
    return half if eye.panorama else math.atan(half)


@kernel
def in_view(eye: Camera, direction: Vec3x8) -> M8:
    right, down = dot(direction, splat3(eye.right)), dot(direction, splat3(eye.down))
    ahead, half = dot(direction, splat3(eye.forward)), _half_fov(eye)
    level = sqrt(right * right + ahead * ahead)
    within = abs(down) <= (level if eye.panorama else ahead) * (eye.height / 2 / eye.focal)
    return within & (ahead >= level * (math.cos(half) - 1e-7))


@kernel
def falloff(observer: DiffObserver, direction: Vec3x8, distance: F8) -> F8:
    """The share of stimulus that is left at this angle from the axis, and this distance."""
    aside = subtract(direction, splat3(observer.eye.forward))
    edge = 4 * math.sin(_half_fov(observer.eye) / 2) ** 2  # that squared chord at the view's side
    loss = minimum(dot(aside, aside) * (1 / edge), 1.0) * f64(observer.keenness["edge_falloff"])
    ratio = distance * (1 / f64(observer.keenness["half_distance"]))
    return (1.0 - loss) / (1.0 + ratio * ratio)


@kernel
def shadow_weight(parts: Parts) -> F8:
    return splat(parts.weights[len(parts.weights) - 1])


@kernel
def _weigh_parts(observer: DiffObserver, target: Record, triangle_ids: I8, chosen: M8) -> F8:
    """The weight of each chosen lane's part, or else the shadow's. Counts pixels by part."""
    parts, counts = observer.parts, observer.part_pixels
    weights, waiting = local_floats(LANES), bits_of(chosen) if len(parts.of_face) else 0
    store(weights, 0, select(chosen, splat(1.0), shadow_weight(parts)))
    while waiting:
        slot = lowest_bit(waiting)
        waiting &= waiting - 1
        part = parts.of_face[face_of(target, lane(triangle_ids, slot))]
        if part >= 0:
            weights[slot] = parts.weights[part]
            if len(counts):
                counts[part] += 1
    return load(weights, 0)


@kernel
def exact_total(values: F8) -> float:
    """Rounds each lane to a multiple of 2**-36, so that sums of these do not depend on their order.

    How samples fall into vectors depends on the window, which even an unseen lamp can widen.
    """
    whole = 0.0
    for slot in range(LANES):  # A float64 near 1.5 x 2**16 has steps of 2**-36.
        whole += f64(lane(values, slot)) + 1.5 * 2**16 - 1.5 * 2**16
    return whole


@kernel
def add_to_patch(
    patch: Record, chosen: M8, area: F8, factors: Vec3x8, direction: Vec3x8, distance: F8
) -> None:
    """`factors` are the factors for contrast, part and fall-off."""
    if not bits_of(chosen):
        return
    area = select(chosen, area, 0.0)
    stimulus = select(chosen, area * factors.x * factors.y * factors.z, 0.0)
    arm = select(chosen, stimulus * distance, 0.0)
    patch["samples"] += count_bits(bits_of(chosen))
    patch["area"] += exact_total(area)
    patch["contrast"] += exact_total(area * factors.x)
    patch["peak"] = max(patch["peak"], f64(greatest(select(chosen, factors.x, 0.0))))
    patch["weighted"] += exact_total(area * factors.x * factors.y)
    patch["stimulus"] += exact_total(stimulus)
    moment = patch["moment"]
    moment[0] += exact_total(arm * direction.x)
    moment[1] += exact_total(arm * direction.y)
    moment[2] += exact_total(arm * direction.z)


@kernel
def _find_body(
    pair: ScenePair, camera: Camera, first: Samples, second: Samples
) -> tuple[Rays, Hits]:
    """The samples' rays, and where they meet the instance in either version, or else the rest."""
    rays, solid, _ = sight_lines(camera, first)
    hits = on_target(pair.first, pair.row, rays, solid)
    if versions(pair) == 2:
        other = on_target(pair.second, pair.row, rays, sight_lines(camera, second)[1])
        hits = choose_hits((hits.ids != 0) | (other.ids == 0), hits, other)
    return rays, hits


@subroutine
def tally_samples(
    buffers: DiffBuffers,
    span: tuple[int, int],
    pair: ScenePair,
    camera: Camera,
    observer: DiffObserver,
) -> None:
    """Adds a span of the listed samples to the observer's tally."""
    target, keenness, tally = pair.first.tlas.instances[pair.row], observer.keenness, observer.tally
    for start in range(span[0], span[1], LANES):
        pixels, valid = eight_listed(buffers.listed, start, span[1])
        first = samples_at(buffers.first, camera, pixels)
        second = samples_at(buffers.second, camera, pixels)
        a = shade(pair.first, camera, pair.owner, first).color
        b = shade(pair.second, camera, pair.owner, second).color
        step, area = color_distance(a, b, keenness), solid_angle(camera, first)
        excess, covered = step - keenness["threshold"], valid & (first.ids == target["id"])
        differs = valid & (excess > 0.0)
        tally["covered"] += count_bits(bits_of(covered))
        if bits_of(covered) and versions(pair) == 1:
            covered &= in_view(observer.eye, sight_lines(camera, first)[0].direction)
            tally["body"]["extent"] += exact_total(select(covered, area, 0.0))
            tally["body"]["step"] += exact_total(select(covered, area * step, 0.0))
        tally["pixels"] += count_bits(bits_of(differs))
        tally["change"] += exact_total(select(valid, taxicab(subtract(a, b)), 0.0))
        if not bits_of(differs):
            continue
        rays, hits = _find_body(pair, camera, first, second)
        differs &= in_view(observer.eye, rays.direction)
        body, distance = hits.ids != 0, hits.distance
        # A shadow can fall on a layer that has only sky behind it.
        if has_layers(pair.first.tlas) and bits_of(differs & ~body & (first.ids == 0)):
            layer = sight_lines(camera, samples_at(buffers.layers, camera, pixels))[1].distance
            distance = select(body | (first.ids != 0), distance, minimum(layer, distance))
        weights = _weigh_parts(observer, target, hits.triangle_ids, differs & body)
        factors = Vec3x8(contrast_of(excess), weights, falloff(observer, rays.direction, distance))
        add_to_patch(tally["body"], differs & body, area, factors, rays.direction, distance)
        add_to_patch(tally["shadow"], differs & ~body, area, factors, rays.direction, distance)
