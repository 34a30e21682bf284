"""Casts rays from every probe, and groups their hits into patches of surface.

A patch is the surface in one cell that faces one of six ways and sees the same corners, so the two
sides of a wall are never one patch. Light is worked out for a patch as a whole. That spreads a
small bright spot over all the rays that come near it, where a path tracer would give noise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bytes, Doubles, Floats, Ints, Records
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    bits_of,
    floor,
    lane,
    lane_numbers,
    load,
    local_floats,
    maximum,
    minimum,
    select,
    splat,
    splat_int,
    store,
    to_float,
)
from keeneye.jit.vec3 import dot3, minus3, triple_of, unit3
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    dot,
    grey,
    load_vec,
    lowest,
    mean_of,
    multiply,
    scale,
    splat3,
)
from keeneye.lighting.refraction import first_faces, lone_faces, scattered, throw_dice
from keeneye.lighting.static_scene import StaticScene
from keeneye.lighting.surface_probes import NORMALS, SurfaceProbes
from keeneye.render.shading.direct_light import LitScene, has_layers, layer_transmittance
from keeneye.render.shading.finish import FinishSamples, finishes_at
from keeneye.render.shading.glass import ANYTHING, FILTERED_ALPHA, LightBeam
from keeneye.render.shading.probe_light import corner_weights, find_neighbours, normal_weights
from keeneye.render.shading.sky import sky_light
from keeneye.render.shading.specular import gloss_of, over_facets
from keeneye.render.shading.surface_sample import SurfaceSamples, sample_surfaces
from keeneye.render.triangle_fetch import origins_and_normals
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.material_table import NO_CLAMP
from keeneye.spatial.probe_volume import COEFFICIENTS, PROBE_FLOATS, ProbeVolume
from keeneye.spatial.ray_query import (
    FARTHEST,
    Hits,
    Rays,
    bounce_query,
    choose_hits,
    only,
    rays_from,
    trace,
    with_span,
)
from keeneye.spatial.tlas import tlas_at

_RAYS = 8_000_000  # in all, if each probe then has enough
_BANDS = (10, 24)  # the least and most bands of height on a probe's sphere, with 2 x bands² rays
_VARIANTS = 31  # sets of directions, which probes take in turn; and as many for each surface face
_DICE = 4093  # packets; a prime
_POINTS = 2_000_000  # that are sampled on all patches
_ALBEDO = 0.5  # assumed of a surface whose light and colour were baked into one glow
TYPICAL_ALBEDO = 0.45  # of whatever a probe lights, where Cycles' clamp depends on that
MOST_SHEETS = 4  # translucent faces that a ray may pass
# A hit's key is its cell, its face and its usable corners.
_CELL_SHIFT, _FACE_SHIFT, _NEAR = 11, 8, 1 << 30

PATCH = np.dtype(
    [
        ("cell", "i4"),
        ("count", "i4"),  # of its points
        ("size", "f4"),  # of its cell
        ("albedo", "f4", 3),  # with its gloss
        ("gloss", "f4", 3),
        *[(name, "f4", 3) for name in ("head_on", "rise", "normal")],  # as in `Gloss`
        ("alpha", "f4"),
        ("caustic", "f4"),  # the share of a window's blurred sun that its gloss reflects
        ("flatness", "f4"),  # 1 if all its points face the same way
        ("emitted", "f4", 3),
        ("shown", "f4", 3),  # the same, with the glow that clusters hold
        ("baked", "f4", 3),  # the light on it, if its maker baked that
        ("emitter", "i4"),  # the id of the entity at its brightest point
        ("by_corner", "f4", 8),  # the mean weights with which its points read the probes
        ("by_normal", "f4", COEFFICIENTS),
    ]
)
# Calls `work(start, stop)` on all cores for that many jobs, which are that share of the whole bake.
Spread = Callable[[Callable[[int, int], None], int, float], None]


class ProbeRays(NamedTuple):
    """The last two are (probes, rays)."""

    positions: Doubles  # (probes, 3)
    variants: Ints  # by probe
    directions: Floats  # (variants, packets, 3, 8)
    shares: Floats  # (variants, rays, COEFFICIENTS): what a ray's radiance adds to each
    patches: Ints  # at first the hit's key; -1 for the sky
    clarity: Bytes  # of 255: what see-through layers let pass


class _RayHits(NamedTuple):
    distances: Floats  # negative, and from the glass, if a ray was bent
    ids: Ints
    triangle_ids: Ints
    dice: Floats  # with which packets are bent, in turn


class _Course(NamedTuple):
    rays: Rays  # of its last stretch
    hits: Hits
    tint: Vec3x8
    clamp: F8  # of the glass that bent it, or `NO_CLAMP`


class Bounce(NamedTuple):
    """The fields of `PATCH` that have these names."""

    albedo: Vec3x8
    gloss: Vec3x8
    head_on: Vec3x8
    rise: Vec3x8
    alpha: F8


class Patches(NamedTuple):
    patches: Records
    points: Floats  # (patches, packets, 6, 8): places, from the volume's origin, and their normals


def trace_probes(
    scene: StaticScene,
    volume: ProbeVolume,
    probes: SurfaceProbes,
    lighting: int,
    split: float,
    seed: int,
    spread: Spread,
) -> tuple[ProbeRays, Patches, Floats]:
    """Returns the rays, what they hit, and the sky's direct light at each probe.

    Glow above the radiance `split` is left out.
    """
    positions = probes.positions
    bands = int(np.clip(np.sqrt(_RAYS / len(positions) / 2) // 2 * 2, *_BANDS))
    random = np.random.default_rng(seed)
    directions, dice = _stratified_directions(bands, random), throw_dice(_DICE, random)
    # A probe on a surface mirrors the rays that would point into it.
    folded = (
        directions - 2 * (directions @ each).clip(max=0)[..., None] * each for each in NORMALS
    )
    directions = np.concatenate([directions, *folded])
    variants = np.arange(len(positions)) % _VARIANTS + _VARIANTS * (probes.faces + 1)
    shape = len(positions), directions.shape[1]
    packets = directions.reshape(len(directions), -1, LANES, 3).transpose(0, 1, 3, 2)
    rays = ProbeRays(
        positions,
        variants.astype(np.int32),
        np.ascontiguousarray(packets, np.float32),
        np.empty((len(directions), shape[1], COEFFICIENTS), np.float32),
        np.empty(shape, np.int32),
        np.empty(shape, np.uint8),
    )
    _fill_shares(rays)
    rays.shares[_VARIANTS:] /= 2
    ids, triangle_ids = np.empty((2, *shape), np.int32)
    hits = _RayHits(np.empty(shape, np.float32), ids, triangle_ids, dice)
    sky = np.zeros((len(positions), PROBE_FLOATS), np.float32)
    lit = volume, lighting, scene.daylight, scene.has_any("translucency")
    spread(lambda *run: _cast(*lit, rays, hits, sky, *run), len(positions), 0.5)
    tally = np.zeros((min(24 * len(volume.cells), rays.patches.size), 5), np.int32)
    count = _number_patches(rays.patches.ravel(), np.full(len(volume.cells), -1, np.int32), tally)
    packet_count = int(np.clip(_POINTS // LANES // max(count, 1), 1, 32))
    chosen = np.full((count, packet_count * LANES), -1, np.int32)
    _choose_hits(rays.patches.ravel(), tally, chosen)
    found = Patches(np.zeros(count, PATCH), np.zeros((count, packet_count, 6, LANES), np.float32))
    found.patches["cell"] = tally[:count, _KEY] >> _CELL_SHIFT
    described = volume, lighting, split, rays, hits, chosen, found
    spread(lambda *run: _describe(*described, *run), count, 0.1)
    return rays, found, sky


def _stratified_directions(bands: int, random: np.random.Generator) -> Doubles:
    """(variants, rays, 3), jittered in cells of equal area. Each eight are a tile of 2 by 4."""
    band, turn, row, column = np.indices((bands // 2, bands // 2, 2, 4)).reshape(4, -1)
    up, around = random.random((2, _VARIANTS, len(band)))
    z = 2 * (2 * band + row + up) / bands - 1
    angle, ring = np.pi * (4 * turn + column + around) / bands, np.sqrt(1 - z * z)
    return np.stack([ring * np.cos(angle), ring * np.sin(angle), z], axis=-1)


@kernel
def coefficients_of(way: Vec3x8) -> tuple[F8, ...]:
    """A probe's coefficients for a unit of light that comes from each direction.

    A cross term xy is the difference between the two diagonals of that plane, in the mean light on
    both sides of a surface that faces along the diagonal.
    """
    x, y, z = way
    xy, yz, zx = abs(x + y) - abs(x - y), abs(y + z) - abs(y - z), abs(z + x) - abs(z - x)
    east, north, up = maximum(x, 0.0), maximum(y, 0.0), maximum(z, 0.0)
    return east, east - x, north, north - y, up, up - z, xy * 8**-0.5, yz * 8**-0.5, zx * 8**-0.5


@entry
def _fill_shares(rays: ProbeRays) -> None:
    each = 4 / rays.shares.shape[1]  # The sphere is 4π steradians, and light is irradiance / π.
    for variant in range(len(rays.shares)):
        for ray in range(rays.shares.shape[1]):
            terms = coefficients_of(load_vec(rays.directions[variant, ray // LANES], 0))
            for term in range(COEFFICIENTS):
                rays.shares[variant, ray, term] = each * lane(terms[term], ray % LANES)


@kernel
def _facing(normals: Vec3x8) -> I8:
    """Which of the six axis directions each normal is nearest to."""
    x, y, z = normals
    along = select(abs(x) > abs(y), x, y)
    face = select(abs(z) >= abs(along), splat_int(4), select(abs(x) > abs(y), splat_int(0), 2))
    return face + select(select(face == 4, z, along) < 0.0, splat_int(1), 0)


@kernel
def bounce_of(at: SurfaceSamples, finish: FinishSamples) -> Bounce:
    """All that a surface reflects. Its gloss is taken to be diffuse, with its mean strength.

    That is nearly so in Cycles, whose Filter Glossy blurs it, and thereby also dims it.
    """
    alpha, up = finish.roughness * finish.roughness, splat3((0.0, 0.0, 1.0))
    sight = splat3((0.75**0.5, 0.0, -0.5))  # Gloss has about its mean at 60 degrees.
    gloss = gloss_of(up, sight, at.albedo, finish.specular, finish.metallic, alpha, finish.cover)
    alpha = select(finish.clamp < 0.5 * NO_CLAMP, maximum(alpha, FILTERED_ALPHA), alpha)
    once, risen = over_facets(gloss.cosine, alpha)
    mirrored = add(scale(gloss.head_on, once), scale(gloss.rise, risen))
    albedo = choose(at.finished, add(scale(at.albedo, gloss.diffuse), mirrored), at.albedo)
    return Bounce(albedo, mirrored, gloss.head_on, gloss.rise, alpha)


@subroutine
def _past_sheets(scene: LitScene, rays: Rays, hits: Hits, first: int) -> tuple[Hits, Vec3x8]:
    """Lets rays straight through translucent faces, by chance. Also returns the tint that they get.

    `first` numbers the rays, for their dice. Light from all round is little changed by diffusion.
    """
    tint, going, blur = grey(splat(1.0)), hits.ids != 0, splat(0.1)
    dice = to_float(lane_numbers() + first % 8191) * 0.618034
    dice -= floor(dice)
    for _ in range(MOST_SHEETS):
        at = sample_surfaces(scene.tlas, scene.lighting.appearances, rays, hits, blur, False)
        chance = finishes_at(scene.tlas, rays, hits, blur, False, at.finished).translucency
        going &= dice < chance
        if not bits_of(going):
            break
        tint, dice = choose(going, multiply(tint, at.albedo), tint), dice / maximum(chance, 1e-6)
        onward = with_span(rays, hits.distance * (1 + 1e-5) + 1e-4, select(going, rays.far, -1.0))
        hits = choose_hits(going, trace(scene.tlas, onward, bounce_query()), hits)
    return hits, tint


@kernel
def _to_solid(scene: LitScene, rays: Rays, has_sheets: bool, first: int) -> tuple[Hits, Vec3x8]:
    hits = trace(scene.tlas, rays, bounce_query())
    if has_sheets:
        return _past_sheets(scene, rays, hits, first)
    return hits, grey(splat(1.0))


@subroutine
def _bent_by_glass(
    scene: LitScene, path: _Course, has_sheets: bool, first: int, dice: Floats
) -> _Course:
    """`path` is straight. Those of its rays that cross one face of Cycles' glass turn there."""
    rays = path.rays
    faces = lone_faces(scene, with_span(rays, rays.near, path.hits.distance))
    if not bits_of(faces.ids != 0):
        return path
    turned, share, clamp, bent = scattered(scene, rays, faces, load_vec(dice, 0), load(dice, 3))
    before = only(with_span(rays, rays.near, faces.distance), bent)
    share = multiply(share, _to_solid(scene, before, has_sheets, first)[1])
    hits, beyond = _to_solid(scene, only(turned, bent), has_sheets, first + 4099)
    origin = choose(bent, turned.origin, rays.origin)
    way = choose(bent, turned.direction, rays.direction)
    return _Course(
        Rays(rays.base, origin, way, rays.near, rays.far),
        choose_hits(bent, hits, path.hits),
        choose(bent, multiply(share, beyond), path.tint),
        select(bent, clamp, path.clamp),
    )


@entry
def _cast(
    volume: ProbeVolume,
    lighting: int,
    daylight: float,
    has_sheets: bool,
    rays: ProbeRays,
    hits: _RayHits,
    sky: Floats,
    start: int,
    stop: int,
) -> None:
    scene = LitScene(tlas_at(volume.grid[0]["tlas"]), lighting_at(lighting), 0)
    spread_angle = splat(np.sqrt(4 * np.pi / rays.patches.shape[1]))
    for probe in range(start, stop):
        base, variant = triple_of(rays.positions[probe]), rays.variants[probe]
        for packet in range(rays.directions.shape[1]):
            way, first = load_vec(rays.directions[variant, packet], 0), packet * LANES
            dice = hits.dice[(probe * rays.directions.shape[1] + packet) % _DICE]
            lines, number = rays_from(base, way, splat(FARTHEST)), probe * 1153 + first
            path = _Course(lines, *_to_solid(scene, lines, has_sheets, number), splat(NO_CLAMP))
            if has_layers(scene.tlas):
                path = _bent_by_glass(scene, path, has_sheets, number, dice)
            lines, hit, through, clamp = path
            found, light = hit.ids != 0, grey(splat(0.0))
            if bits_of(~found):
                light = sky_light(scene.lighting.background[0], lines.direction, spread_angle)
            shining = select(found, splat(0.0), mean_of(light) * daylight)
            beam = LightBeam(shining, splat(1.0), splat(TYPICAL_ALBEDO), ANYTHING)
            span = with_span(lines, lines.near, hit.distance)
            through = multiply(through, layer_transmittance(scene, span, beam))
            room = clamp / maximum(TYPICAL_ALBEDO * mean_of(through) * shining, 1e-6)
            points, normals = origins_and_normals(scene.tlas, lines, hit)
            # A hit is described from the probe's side, which a bent ray may not have met.
            is_bent = clamp < 0.5 * NO_CLAMP
            is_lost = found & (dot(normals, lines.direction) > 0.0)
            through = scale(through, select(is_bent, minimum(room, 1.0), 1.0))
            through = scale(through, select(is_bent & is_lost, splat(0.0), 1.0))
            near = find_neighbours(volume, base, points, normals, found)
            key = near.cell << _CELL_SHIFT | _facing(normals) << _FACE_SHIFT | near.usable
            key |= select(hit.distance < 1.5 * near.size, splat_int(_NEAR), 0)
            store(rays.patches[probe], first, select(found, key, -1))
            store(hits.distances[probe], first, select(is_bent, -hit.distance, hit.distance))
            store(hits.ids[probe], first, hit.ids)
            store(hits.triangle_ids[probe], first, hit.triangle_ids)
            light = multiply(light, through)
            for slot in range(LANES):
                rays.clarity[probe, first + slot] = 255 * lane(mean_of(through), slot) + 0.5
                if not lane(hit.ids, slot):
                    for term in range(COEFFICIENTS):
                        share = rays.shares[variant, first + slot, term]
                        for channel in range(3):
                            sky[probe, 3 * term + channel] += share * lane(light[channel], slot)


_KEY, _NEXT, _HITS, _FAR_HITS, _SEEN = range(5)  # the columns of the tally


@entry
def _number_patches(keys: Ints, firsts: Ints, tally: Ints) -> int:
    """Replaces each key by its patch, and keeps its `_NEAR` bit. Each cell has a linked list."""
    count = 0
    for ray in range(len(keys)):
        if keys[ray] < 0:
            continue
        key, near = keys[ray] & ~_NEAR, keys[ray] & _NEAR
        cell = key >> _CELL_SHIFT
        patch = i64(firsts[cell])
        while patch >= 0 and tally[patch, _KEY] != key:
            patch = i64(tally[patch, _NEXT])
        if patch < 0 and count < len(tally):
            tally[count, _KEY], tally[count, _NEXT] = key, firsts[cell]
            firsts[cell], patch, count = count, count, count + 1
        keys[ray] = patch | near
        if patch >= 0:
            tally[patch, _HITS] += 1
            tally[patch, _FAR_HITS] += not near
    return count


@entry
def _choose_hits(patches: Ints, tally: Ints, chosen: Ints) -> None:
    """Takes hits at even steps through each patch's own, and clears the `_NEAR` bits.

    A probe's rays crowd together on a surface near it, so far hits are preferred: they are even.
    """
    for ray in range(len(patches)):
        if patches[ray] < 0:
            continue
        patch, near = patches[ray] & ~_NEAR, patches[ray] & _NEAR
        patches[ray], row = patch, tally[patch]
        only_far = row[_FAR_HITS] >= LANES
        if not (only_far and near):
            among = i64(row[_FAR_HITS] if only_far else row[_HITS])
            chosen[patch, row[_SEEN] * min(chosen.shape[1], among) // among] = ray
            row[_SEEN] += 1


@kernel
def _first(vector: F8) -> float:
    return f64(lane(vector, 0))


@entry
def _describe(
    volume: ProbeVolume,
    lighting: int,
    split: float,
    rays: ProbeRays,
    hits: _RayHits,
    chosen: Ints,
    found: Patches,
    start: int,
    stop: int,
) -> None:
    """Averages the material at each patch's chosen hits, and keeps their places."""
    scene = LitScene(tlas_at(volume.grid[0]["tlas"]), lighting_at(lighting), 0)
    tlas, appearances = scene.tlas, scene.lighting.appearances
    by_corner, by_normal, one = local_floats(64), local_floats(72), lane_numbers() == 0
    for index in range(start, stop):
        patch, count, brightest = found.patches[index], 0, 0.0
        while count < chosen.shape[1] and chosen[index, count] >= 0:
            count += 1
        patch["count"], packets = count, (count + LANES - 1) // LANES
        for number in range(count):
            probe, ray = divmod(i64(chosen[index, number]), rays.patches.shape[1])
            base, distance = triple_of(rays.positions[probe]), hits.distances[probe, ray]
            way = splat3(rays.directions[rays.variants[probe], ray // LANES, :, ray % LANES])
            ids = select(one, splat_int(hits.ids[probe, ray]), 0)
            hit = Hits(splat(abs(distance)), ids, splat_int(hits.triangle_ids[probe, ray]))
            lines = rays_from(base, way, splat(FARTHEST))
            blur = splat(0.1 / max(abs(distance), 0.1))
            if distance < 0:
                dice = hits.dice[chosen[index, number] // LANES % _DICE, :, ray % LANES]
                faces = first_faces(scene, lines)
                lines = scattered(scene, lines, faces, splat3(dice), splat(dice[3])).rays
            at = sample_surfaces(tlas, appearances, lines, hit, blur, False)
            near = find_neighbours(volume, base, at.point, at.face_normal, one)
            finish = finishes_at(tlas, lines, hit, blur, False, at.finished)
            bounce = bounce_of(at, finish)
            # A lightmap already holds all the light on its surface.
            emitted = add(lowest(at.emitted, grey(splat(split))), multiply(at.albedo, at.baked))
            shown = add(at.emitted, multiply(at.albedo, at.baked))
            baked = add(at.baked, scale(at.emitted, select(at.mapped, splat(1 / _ALBEDO), 0.0)))
            if _first(mean_of(emitted)) > brightest:
                patch["emitter"], brightest = hits.ids[probe, ray], _first(mean_of(emitted))
            normaliser = corner_weights(near.fraction, near.usable, by_corner)
            normaliser = select(at.mapped, splat(0.0), normaliser)
            normal_weights(at.face_normal, by_normal)
            for corner in range(8):
                weight = load(by_corner, corner * LANES) * normaliser
                patch["by_corner"][corner] += _first(weight) / count
            for term in range(COEFFICIENTS):
                patch["by_normal"][term] += by_normal[term * LANES] / count
            # Points are dealt to the packets in turn, so that any one packet covers the patch.
            slots = found.points[index, number % packets, :, number // packets]
            place = add(at.point, splat3(minus3(base, triple_of(volume.grid[0]["origin"]))))
            for axis in range(3):
                patch["albedo"][axis] += _first(bounce.albedo[axis]) / count
                patch["gloss"][axis] += _first(bounce.gloss[axis]) / count
                patch["head_on"][axis] += _first(bounce.head_on[axis]) / count
                patch["rise"][axis] += _first(bounce.rise[axis]) / count
                patch["normal"][axis] += _first(at.face_normal[axis]) / count
                patch["emitted"][axis] += _first(emitted[axis]) / count
                patch["shown"][axis] += _first(shown[axis]) / count
                patch["baked"][axis] += _first(baked[axis]) / count
                slots[axis], slots[3 + axis] = _first(place[axis]), _first(at.face_normal[axis])
            patch["size"] = _first(near.size)
            patch["alpha"] += _first(bounce.alpha) / count
            # Filter Glossy blurs glass only for paths whose density is under 1. That is about 2.5
            # alpha of a lobe's, and they carry so little that the clamp leaves them 1.6 times more.
            patch["caustic"] += min(4 * _first(finish.roughness) ** 2, 1.0) / count
        normal = triple_of(patch["normal"])
        patch["flatness"] = dot3(normal, normal) ** 4
        patch["normal"][0], patch["normal"][1], patch["normal"][2] = unit3(normal)
