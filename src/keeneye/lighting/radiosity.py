"""Radiosity between patches and probes: each patch reads the probes, and each probe its patches.

Light adds, so each source is solved alone, at unit power. Eight are solved at once, one to a lane.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Floats, Ints, Longs, Record, Records
from keeneye.jit.kernel import entry, f32, i64, kernel
from keeneye.jit.simd import (
    LANES,
    bits_of,
    floor,
    lane_numbers,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
    to_float,
)
from keeneye.jit.vec3 import dot3, minus3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    dot,
    grey,
    lane_total,
    load_vec,
    mean_of,
    scale,
    splat3,
    subtract,
)
from keeneye.lighting.denoise import Denoiser
from keeneye.lighting.extended_sources import add_glow_to_patches, light_probes
from keeneye.lighting.fixtures import Fixtures, is_beside
from keeneye.lighting.glints import AIMED, add_aimed, add_glints
from keeneye.lighting.patches import TYPICAL_ALBEDO, Patches, ProbeRays, Spread
from keeneye.lighting.reflections import add_rays, caustic_shares
from keeneye.lighting.static_scene import FIRST_GLOWER, GLOW, SKY, sources_of
from keeneye.lighting.surface_probes import SurfaceProbes
from keeneye.render.shading.direct_light import LitScene, beam_of, transmittance
from keeneye.render.shading.lamps import lamp_rays, sample_light
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.probe_volume import COEFFICIENTS, PROBE_FLOATS, UP, ProbeVolume
from keeneye.spatial.tlas import tlas_at

BOUNCES = 4  # as many diffuse bounces as Cycles follows by default
_UNDERFOOT = 0.9  # the cosine of the cone in which a probe looks at the floor


class Sources(NamedTuple):
    """All that gives light, in the order of `static_scene`'s numbers."""

    glowers: Ints  # their ids, in order
    glow: Records  # the clusters of all that glows
    lamps: Records  # with the portals
    fixtures: Fixtures
    powers: Doubles  # of each source when it is baked, as a grey
    brightest: float  # No point that glow lights bounces more radiance than this.


def solve(
    volume: ProbeVolume,
    frame: Frame,
    on_surfaces: SurfaceProbes,
    rays: ProbeRays,
    patches: Patches,
    sky: Floats,
    given: Sources,
    panoramas: Floats,
    spread: Spread,
) -> Iterator[Floats]:
    """The light (probes, PROBE_FLOATS) of each source in turn. Of a lamp that is shaded for each
    pixel, that is only its bounce. Unless `panoramas` is empty, it is filled by the end."""
    glowers, clusters, lamps, fixtures, powers, brightest = given
    probe_count, patch_count = len(rays.positions), len(patches.patches)
    first_lamp = FIRST_GLOWER + len(glowers)
    sources = first_lamp + len(lamps)
    glows = sources_of(patches.patches["emitter"], glowers)
    owners = np.concatenate(
        [sources_of(clusters["id"], glowers), first_lamp + fixtures.clusters["id"]]
    )
    order = owners.argsort(kind="stable")
    clusters = np.concatenate([clusters, fixtures.clusters])[order]
    starts = owners[order].searchsorted(np.arange(sources + LANES + 1))
    powers, shown = np.pad(powers, (0, LANES)), np.zeros(patch_count, np.float32)
    # A portal has no power of its own. There are many, so patches get their light from the probes.
    is_portal = np.pad(~lamps["power"].any(axis=1), (first_lamp, LANES))
    own_count = int(np.count_nonzero(on_surfaces.faces < 0))
    denoiser = Denoiser(volume.cells, rays.positions[:own_count])
    caustics = caustic_shares(volume.cells, patches.patches, probe_count)
    on_surfaces.borrow(caustics)
    share = 0.4 / -(-sources // LANES) / (BOUNCES + 2)

    def gather(radiance: Floats, light: Floats, start: int, stop: int) -> None:
        seen = np.empty((rays.patches.shape[1], 3, LANES), np.float32)
        _gather(rays, on_surfaces.faces, radiance, seen, light, start, stop)

    def solved(first: int) -> Floats:
        direct = np.zeros((probe_count, PROBE_FLOATS, LANES), np.float32)
        own = np.zeros((patch_count, 3, LANES), np.float32)  # what patches give before any bounce
        glowing = np.flatnonzero(glows // LANES == first // LANES)
        own[glowing, :, glows[glowing] % LANES] = patches.patches["emitted"][glowing]
        scene = frame.lighting(), lamps, first - first_lamp
        through_probes, portals = (
            np.zeros(direct.shape, np.float32),
            is_portal[first : first + LANES],
        )
        clustered = clusters, starts[first:], powers[first:]
        extended = frame.tlas, *scene, *clustered, rays.positions, caustics, direct, panoramas
        spread(lambda *run: light_probes(*extended, *run), probe_count, share)
        through_probes[..., portals] = direct[..., portals]
        if first == 0:
            _add_lost_lamps(rays, patches.patches, through_probes)
            on_surfaces.borrow(through_probes[..., GLOW])  # They cannot all see the floor.
            direct[..., GLOW] += through_probes[..., GLOW]
        aimed = np.zeros((patch_count if len(panoramas) else 0, AIMED, LANES), np.float32)
        lit = volume, *scene, fixtures.is_traced, fixtures.brightest, patches, own, aimed
        spread(lambda *run: _light_patches(*lit, *run), patch_count, share / 2)
        clusters_own = np.zeros_like(own)
        glow = volume, *scene, fixtures.is_traced, *clustered, patches, clusters_own, aimed
        spread(lambda *run: add_glow_to_patches(*glow, *run), patch_count, share / 2)
        glow_lanes = slice(max(first_lamp - first, 0))
        kept = _unclamped(clusters_own[..., glow_lanes].mean(axis=1, keepdims=True) / brightest)
        clusters_own[..., glow_lanes] *= kept
        aimed[..., glow_lanes] *= kept[: len(aimed)]
        light = np.zeros(direct.shape, np.float32)
        radiance = np.zeros((max(patch_count, 1), 3, LANES), np.float32)  # Sky rays read row 0.
        glints = np.zeros_like(direct) if aimed.any() else None
        if glints is not None:
            mirrored = rays, patches.patches, aimed, glints
            spread(lambda *run: add_glints(*mirrored, *run), probe_count, 0)
        has_through = through_probes.any()
        for bounce in range(BOUNCES + 1):
            # The light of a lamp's clusters has already bounced once, so it joins one round later.
            own += clusters_own * (bounce == 1 + (np.arange(first, first + LANES) >= first_lamp))
            if bounce:
                _reflect(volume.cells, patches.patches, own, light, radiance)
                spread(functools.partial(gather, radiance, light), probe_count, share)
                if glints is not None:
                    light += glints
            if first == 0:
                light[..., SKY] += sky
            if bounce < BOUNCES and has_through:
                light += through_probes
            on_surfaces.lend_light(light)
        shown[:] += radiance[:patch_count].mean(axis=1) @ powers[first : first + LANES]
        on_surfaces.lend_light(direct)
        light = denoiser.smoothed(light[:own_count])
        light += direct[:own_count]
        return light

    for first in range(0, sources, LANES):
        yield from np.moveaxis(solved(first), 2, 0)[: sources - first].copy()
    if len(panoramas):
        seen = np.zeros_like(panoramas)
        mirrored = frame.lighting(), rays, shown, float(powers[SKY]), seen
        spread(lambda *run: add_rays(*mirrored, *run), probe_count, 0)
        on_surfaces.lend_views(seen)
        on_surfaces.lend_views(panoramas)
        seen = denoiser.smoothed(seen[:own_count].reshape(own_count, -1, LANES))
        panoramas[:own_count] += seen.reshape(own_count, -1)


def _unclamped(means: Floats) -> Floats:
    """The share of a glowing mesh's light that a clamp of 1 leaves. Cycles clamps each sample, and
    those of a mesh vary about as much as an exponential distribution does."""
    means = np.maximum(means, 1e-6)
    return np.asarray(-np.expm1(-means) / means)


@kernel
def _on_area(light: Record, first: int) -> Vec3x8:
    """Eight terms of Roberts' R2 sequence, as offsets from a lamp's centre."""
    numbers = to_float(lane_numbers() + first % 4096)
    u, v = numbers * 0.7548777, numbers * 0.5698403
    across = scale(splat3(light["sides"][0]), u - floor(u) - 0.5)
    return add(across, scale(splat3(light["sides"][1]), v - floor(v) - 0.5))


@entry
def _light_patches(
    volume: ProbeVolume,
    lighting: int,
    lamps: Records,
    first: int,
    is_traced: Bools,
    brightest: Doubles,
    patches: Patches,
    own: Floats,
    aimed: Floats,
    start: int,
    stop: int,
) -> None:
    """What each patch reflects of the lamps from `first` on."""
    scene = LitScene(tlas_at(volume.grid[0]["tlas"]), lighting_at(lighting), 0)
    base = triple_of(volume.grid[0]["origin"])
    for index in range(start, stop):
        patch, points = patches.patches[index], patches.points[index]
        # What a path carries after this patch, the surface before it, and Russian roulette.
        carried = np.sqrt(TYPICAL_ALBEDO * max(triple_of(patch["albedo"])))
        for slot in range(max(-first, 0), min(len(lamps) - first, LANES)):
            light, total, count = lamps[first + slot], grey(splat(0.0)), 0
            power = max(triple_of(light["power"]))
            if light["area"] and not power:
                continue
            most = brightest[first + slot] / max(max(triple_of(patch["albedo"])) * power, 1e-30)
            # Beside a lamp the light changes fast, and needs every point.
            offset = minus3(minus3(triple_of(light["position"]), base), triple_of(points[0, :3, 0]))
            reach = (3 * patch["size"]) ** 2 + light["area"]
            is_near = not light["sun"] and dot3(offset, offset) < reach
            packets = (patch["count"] + LANES - 1) // LANES
            packets = packets if is_near else min(packets, 2)
            toward = grey(splat(0.0))
            for packet in range(packets):
                places, normals = load_vec(points[packet], 0), load_vec(points[packet], 3)
                # To move the points is to move the lamp, here to a place on its area for each.
                shift = _on_area(light, (index + packet) * LANES)
                lamp = sample_light(light, base, subtract(places, shift))
                amount = maximum(lamp.strength * dot(lamp.direction, normals), 0.0)
                if light["area"]:  # as a disc of this sample's area, and not of the whole
                    square, disc = lamp.distance * lamp.distance, light["area"] / np.pi
                    amount *= (square + disc) / (square + disc / (packets * LANES))
                else:
                    amount = minimum(amount, most)
                if is_traced[first + slot]:
                    amount = select(is_beside(light, base, places), splat(0.0), amount)
                arriving = grey(splat(1.0))
                if light["shadows"] and bits_of(amount > 0.0):
                    rays = lamp_rays(lamp, base, places, amount > 0.0)
                    beam = beam_of(scene, light, lamp, splat(carried))
                    arriving = transmittance(scene, rays, beam)
                total = add(total, scale(arriving, amount))
                toward = add(toward, scale(lamp.direction, mean_of(arriving) * amount))
                count += i64(lane_total(select(dot(normals, normals) > 0.0, splat(1.0), 0.0)))
            if len(aimed) and bits_of(mean_of(total) > 0.0):
                share = 1 / max(count, lane_total(mean_of(total)) / most)
                toward = scale(toward, 1.0 / maximum(mean_of(total), 1e-20))
                add_aimed(aimed[index], slot, scale(total, splat(share)), toward)
            for channel in range(3):
                mean = min(lane_total(total[channel]) / count, most)
                own[index, channel, slot] = patch["albedo"][channel] * mean


@entry
def _add_lost_lamps(rays: ProbeRays, patches: Records, direct: Floats) -> None:
    """Stands in for the lamps and sky that a lightmap was baked from, which no ray can find.

    Quake lit a model by the lightmap under it. Here, as much of that light as the surfaces
    overhead do not explain comes from above. An upright face gets half of it under the open sky,
    which is exact for a plain one. Under a roof it gets a quarter, as from lamps 38 degrees off
    the vertical.
    """
    has_lightmap = False
    for index in range(len(patches)):
        has_lightmap |= max(triple_of(patches[index]["baked"])) > 0
    for probe in range(len(rays.positions) if has_lightmap else 0):
        variant = rays.variants[probe]
        for channel in range(3):
            below, count, explained, roofed = 0.0, 0, 0.0, 0.0
            for ray in range(rays.patches.shape[1]):
                is_down = rays.directions[variant, ray // LANES, 2, ray % LANES] < -_UNDERFOOT
                count += is_down
                if rays.patches[probe, ray] >= 0:
                    patch = patches[rays.patches[probe, ray]]
                    below += patch["baked"][channel] * is_down
                    explained += patch["shown"][channel] * rays.shares[variant, ray, UP]
                    roofed += rays.shares[variant, ray, UP]
            lost = max(below / max(count, 1) - explained, 0.0)
            direct[probe, 3 * UP + channel, GLOW] += lost
            for side in range(UP):
                direct[probe, 3 * side + channel, GLOW] += lost * (2 - roofed) / 4


@entry
def _reflect(cells: Records, patches: Records, own: Floats, light: Floats, out: Floats) -> None:
    """Each patch's radiance: its own, and what it reflects of the probes' `light`."""
    for index in range(len(patches)):
        patch, total = patches[index], grey(splat(0.0))
        for corner in range(8):
            probe = light[cells[patch["cell"]]["probes"][corner]]
            for term in range(COEFFICIENTS):
                weight = patch["by_corner"][corner] * patch["by_normal"][term]
                if weight:
                    total = add(total, scale(load_vec(probe, 3 * term), splat(weight)))
        for channel in range(3):
            reflected = maximum(total[channel], 0.0) * patch["albedo"][channel]
            store(out[index], channel, load(own[index], channel) + reflected)


@kernel
def _weighted(seen: Floats, shares: Floats, term: int) -> tuple[Vec3x8, Vec3x8, Vec3x8]:
    """Three coefficients from `term` on, whose nine sums fit in registers."""
    first = second = third = grey(splat(0.0))
    for ray in range(len(shares)):
        radiance = load_vec(seen[ray], 0)
        first = add(first, scale(radiance, splat(shares[ray, term])))
        second = add(second, scale(radiance, splat(shares[ray, term + 1])))
        third = add(third, scale(radiance, splat(shares[ray, term + 2])))
    return first, second, third


@entry
def _gather(
    rays: ProbeRays,
    faces: Longs,
    radiance: Floats,
    seen: Floats,
    light: Floats,
    start: int,
    stop: int,
) -> None:
    """Each probe's light from the patches that it sees. `seen` is scratch, with a row for each ray.

    A probe on a surface lends only the coefficient of its face, so most of the rest are left out.
    """
    for probe in range(start, stop):
        # With no branch or sum in this loop, its cache misses overlap.
        for ray in range(len(seen)):
            patch = rays.patches[probe, ray]
            clarity = splat(rays.clarity[probe, ray] * (patch >= 0) * f32(1 / 255))
            for channel in range(3):
                store(seen[ray], channel, load(radiance[max(patch, 0)], channel) * clarity)
        for term in range(0, COEFFICIENTS, 3):
            if faces[probe] < 0 or term <= faces[probe] < term + 3:
                sums = _weighted(seen, rays.shares[rays.variants[probe]], term)
                for at in range(3):
                    for channel in range(3):
                        store(light[probe], 3 * (term + at) + channel, sums[at][channel])
