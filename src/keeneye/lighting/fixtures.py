"""Follows a lamp's light through its fixture, and makes clusters of the places where it bounces.

A cove, a can or a shade is too small and too bright for the probes: their rays seldom find it, and
there is no probe inside it to carry its bounces. So photons are traced from the lamp for as long as
they stay beside it, and each bounce becomes a point that shines (Keller, "Instant Radiosity",
1997). Patches beside such a lamp then get none of its light. The far side of a translucent sheet
becomes such points too, wherever the lamp is, and so does the sunlit glass that Cycles blurs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Floats, Record, Records, Triple
from keeneye.geometry import transform
from keeneye.jit.kernel import entry, f64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    LANES,
    M8,
    bits_of,
    load,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
)
from keeneye.jit.vec3 import dot3, minus3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    clamp,
    dot,
    load_vec,
    mean_of,
    multiply,
    scale,
    splat3,
    subtract,
    unit,
)
from keeneye.lighting.emitters import CLUSTER, SurfacePoints, cluster_of, cubes_of, joined, scatter
from keeneye.lighting.patches import TYPICAL_ALBEDO, bounce_of
from keeneye.lighting.refraction import lone_faces, stretched
from keeneye.render.shading.back_light import THICKEST_SHEET
from keeneye.render.shading.direct_light import LitScene, beam_of, transmittance
from keeneye.render.shading.finish import finishes_at
from keeneye.render.shading.glass import LAMP, LightBeam, index_beyond
from keeneye.render.shading.lamps import lamp_rays, sample_light
from keeneye.render.shading.surface_sample import sample_surfaces
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.material_table import NO_CLAMP
from keeneye.spatial.ray_query import (
    CASTER,
    Hits,
    RayQuery,
    Rays,
    bounce_query,
    only,
    only_hits,
    shadow_query,
    trace,
    with_span,
)
from keeneye.spatial.tlas import CLEAR_LAYER, tlas_at

REACH = 0.6  # metres from a lamp, within which a surface may be its fixture
_ENCLOSED = 0.55  # the share of a lamp's light that must land there; one plane takes under half
_PHOTONS, _BOUNCES = 4096, 4
_SHEET_POINTS = 8192  # on all translucent surfaces together
_LEAST_CLUSTERS, _MOST_CLUSTERS, _MOST_SUN_CLUSTERS = 24, 48, 256  # of one lamp
_MOST_FIXTURES = 96
_LATER = 0.6  # of `brightest`, for later bounces: Russian roulette makes Cycles clamp them harder
_PANE_LOBE = 0.13  # the square of the angle, in radians, by which Cycles' glass spreads the sun
_DEEPEST_PANE = 0.3  # metres that the sun travels through one window
_GLAZED = 0.4  # the share of a lamp's light that must meet glass beside it, to make that a lantern
_CARRIED = 0.85  # by one of Cycles' paths, after Russian roulette at two faces of glass
_LIFT = 1e-3  # metres


class Fixtures(NamedTuple):
    clusters: Records  # whose `id` is the number of their lamp
    is_traced: Bools  # for each lamp: whether the clusters hold all that bounces beside it
    brightest: Doubles  # for each lamp: the most radiance that a point which it lights bounces


class _Photons(NamedTuple):
    """Packets of eight. Places are relative to the lamp's base."""

    starts: Floats  # (packets, 7, 8): a place, a direction, and the steradians or m² that it has
    random: Floats  # (packets, _BOUNCES, 3, 8): unit vectors
    chances: Floats  # (packets, _BOUNCES, 8), in 0..1
    # (packets, _BOUNCES, 2, 10, 8): on each side, a place, a normal, the flux and its area.
    bounces: Floats
    tally: Floats  # (packets, 5, 8): the flux in all, and the four parts of `find_fixtures`


def find_fixtures(frame: Frame, lamps: Records, limits: tuple[float, float], seed: int) -> Fixtures:
    """At unit power. `limits` are the most radiance that a lit point bounces, and Cycles' clamp."""
    random, found = np.random.default_rng(seed), [np.zeros(0, CLUSTER)]
    sheets = _points_on(frame, lambda each: each["translucency"] > 0, random)
    panes = _points_on(frame, _is_cycles_glass, random) if lamps["sun"].any() else None
    is_traced, count, brightest = np.zeros(len(lamps), bool), 0, np.full(len(lamps), limits[0])
    crowding = math.sqrt(max(lamps["power"].any(axis=1).sum(), 2) / 2)  # as in `beam_of`
    in_lantern = min(limits[0], limits[1] / _CARRIED / crowding)
    for number in np.lexsort([-lamps["power"].sum(axis=1), -lamps["sun"]]):
        lamp, parts, first = lamps[number : number + 1], [], len(found)
        if not (lamp["power"].any() and lamp["shadows"][0]) or count == _MOST_FIXTURES:
            continue
        is_sun = bool(lamp["sun"][0])
        base = some.places[0] if is_sun and (some := panes or sheets) else lamp["position"][0]
        scene = frame.tlas, frame.lighting(), lamp, tuple(base.tolist())
        most = _MOST_SUN_CLUSTERS if is_sun else _MOST_CLUSTERS
        if not is_sun:
            photons = _photons(_leaving(lamp[0], random), random)
            _trace_from_lamp(*scene, limits[0], photons)
            total, landed, translucent, shadowless, glazed = photons.tally.sum(axis=(0, 2))
            if glazed > _GLAZED * total and in_lantern < limits[0]:
                brightest[number] = in_lantern
                _trace_from_lamp(*scene, in_lantern, photons)
            is_shaded = landed > _ENCLOSED * total or translucent > 0.02 * total
            is_traced[number] = is_shaded and shadowless < 0.05 * total
            parts += [photons.bounces] if is_traced[number] else []
        elif panes:
            photons = _photons(_rows_of(panes, base), random)
            _light_panes(*scene, photons)
            found.append(_clusters_of(photons.bounces, base, most))
            found[-1]["lobe"] = _PANE_LOBE
        if sheets:
            photons = _photons(_rows_of(sheets, base), random)
            _trace_from_sheets(*scene, limits[0], bool(is_traced[number]), photons)
            parts.append(photons.bounces)
        if parts:
            found.append(_clusters_of(np.concatenate(parts), base, most))
        for clusters in found[first:]:
            clusters["id"] = number
        count += any(map(len, found[first:]))
    return Fixtures(np.concatenate(found), is_traced, brightest)


def _is_cycles_glass(materials: Records) -> Bools:
    is_glass: Bools = materials["transmission"] + materials["frosting"] > 0
    return is_glass & (materials["clamp"] < NO_CLAMP / 2)


def _points_on(
    frame: Frame, wanted: Callable[[Records], Bools], random: np.random.Generator
) -> SurfacePoints | None:
    """Over the `wanted` materials, if there are any."""
    own = {shape: wanted(shape.geometry.material_table.materials) for shape in set(frame.shapes)}
    chosen = {row: own[shape] for row, shape in enumerate(frame.shapes) if own[shape].any()}
    points = scatter(frame, chosen, _SHEET_POINTS, random) if chosen else None
    return points if points and len(points.places) else None


def _rows_of(points: SurfacePoints, base: Doubles) -> Doubles:
    return np.column_stack([points.places - base, points.normals, points.areas])


def _leaving(lamp: Record, random: np.random.Generator) -> Doubles:
    """Photons on a Fibonacci spiral over the lamp's cone, from all over its area."""
    (steepness, offset), numbers = lamp["cone"], np.arange(_PHOTONS)
    edge = 0.0 if lamp["area"] else max(-offset / steepness, -1.0) if steepness else -1.0
    heights, turns = 1 - (1 - edge) * (numbers + 0.5) / _PHOTONS, numbers * np.pi * (3 - 5**0.5)
    axis = lamp["direction"] if lamp["direction"].any() else np.array([0.0, 0.0, 1.0])
    across = transform.normalized(np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))
    rings = np.sqrt(1 - heights**2)
    ways = np.column_stack([rings * np.cos(turns), rings * np.sin(turns), heights])
    ways = ways @ [across, np.cross(axis, across), axis]
    places = (random.random((_PHOTONS, 2)) - 0.5) @ lamp["sides"]
    return np.column_stack([places, ways, np.full(_PHOTONS, 2 * np.pi * (1 - edge) / _PHOTONS)])


def _photons(rows: Doubles, random: np.random.Generator) -> _Photons:
    packets = -(-len(rows) // LANES)
    starts = np.resize(rows, (packets * LANES, 7))
    starts[len(rows) :, 6] = 0
    ways = transform.normalized(random.normal(size=(packets, _BOUNCES, LANES, 3)))
    return _Photons(
        np.ascontiguousarray(starts.reshape(-1, LANES, 7).swapaxes(1, 2), np.float32),
        np.ascontiguousarray(ways.swapaxes(2, 3), np.float32),
        random.random((packets, _BOUNCES, LANES), np.float32),
        np.zeros((packets, _BOUNCES, 2, 10, LANES), np.float32),
        np.zeros((packets, 5, LANES), np.float32),
    )


def _clusters_of(bounces: Floats, base: Doubles, most: int) -> Records:
    every = bounces.swapaxes(-1, -2).reshape(-1, 10)
    rows: Doubles = every[every[:, 6:9].any(axis=1)].astype(np.float64)
    ids, size = np.zeros(len(rows), np.int32), 1.0
    points = SurfacePoints(rows[:, :3] + base, rows[:, 3:6], rows[:, 9], ids, ids)
    while len(groups := cubes_of(points.places / size, ids)) > most:
        size *= 2
    intensities, clusters = rows[:, 6:9] / np.pi, []
    for members in groups:
        # Little of a deep fixture is seen from any one place, so it needs many points.
        count = math.ceil(_LEAST_CLUSTERS * intensities[members].sum() / intensities.sum())
        order = members[np.argsort(points.places[members, 2], kind="stable")]
        parts = np.array_split(order, min(count, len(order)))
        clusters += [cluster_of(points, intensities, each, two_sided=False) for each in parts]
    return joined(clusters)


@kernel
def to_lamp(light: Record, base: Triple, places: Vec3x8) -> Vec3x8:
    """From each place to the nearest point of the lamp."""
    to = subtract(splat3(minus3(triple_of(light["position"]), base)), places)
    for axis in range(2 if light["area"] else 0):
        side = triple_of(light["sides"][axis])
        along = clamp(dot(to, splat3(side)) * (1 / dot3(side, side)), -0.5, 0.5)
        to = subtract(to, scale(splat3(side), along))
    return to


@kernel
def is_beside(light: Record, base: Triple, places: Vec3x8) -> M8:
    to = to_lamp(light, base, places)
    return dot(to, to) < REACH * REACH


@kernel
def _light_on(light: Record, base: Triple, places: Vec3x8, normals: Vec3x8) -> F8:
    """Roughly, at unit power and unshadowed. A long lamp lights a place with its nearest part."""
    if not light["area"]:
        lamp = sample_light(light, base, places)
        return lamp.strength * abs(dot(lamp.direction, normals))
    to = to_lamp(light, base, places)
    square, used = maximum(dot(to, to), 1e-12), splat(1.0)
    for axis in range(2):
        side = triple_of(light["sides"][axis])
        used *= minimum(1.6 * sqrt(square), math.sqrt(dot3(side, side)))
    cosines = abs(dot(to, normals) * dot(to, splat3(light["direction"]))) / square
    return used * cosines / ((square + used * (1 / math.pi)) * f64(light["area"]))


@kernel
def _keep(out: Floats, place: Vec3x8, normal: Vec3x8, flux: Vec3x8, area: F8, kept: M8) -> None:
    for axis in range(3):
        store(out, axis, place[axis])
        store(out, 3 + axis, normal[axis])
        store(out, 6 + axis, select(kept, flux[axis], 0.0))
    store(out, 9, area)


@kernel
def _is_open(scene: LitScene, base: Triple, places: Vec3x8, normals: Vec3x8, hits: Hits) -> M8:
    """Whether a face is other than the inside of a thick sheet, whose light no ray would find."""
    reach = select(hits.ids != 0, splat(THICKEST_SHEET), -1.0)
    rays = Rays(base, places, normals, splat(0.0), reach)
    return trace(scene.tlas, rays, bounce_query()).ids != hits.ids


@subroutine
def _walk(
    scene: LitScene,
    light: Record,
    brightest: float,
    rays: Rays,
    hits: Hits,
    flux: Vec3x8,
    beside: bool,
    photons: _Photons,
    packet: int,
) -> None:
    """Follows photons from their first `hits`: `beside` the lamp, or else within a thick sheet."""
    base, area, room, blur = rays.base, splat(0.0), splat(1.0), splat(0.05)
    for bounce in range(_BOUNCES):
        found = hits.ids != 0
        if not bits_of(found):
            break
        at = sample_surfaces(scene.tlas, scene.lighting.appearances, rays, hits, blur, False)
        finish = finishes_at(scene.tlas, rays, hits, blur, False, at.finished)
        albedo, passing = bounce_of(at, finish).albedo, finish.translucency
        # A sample's own normal and point are on the side of the base, and not that of the ray.
        sign = select(dot(at.face_normal, rays.direction) > 0.0, splat(-1.0), 1.0)
        normal, inward = scale(at.face_normal, sign), scale(at.face_normal, -sign)
        place = add(rays.origin, scale(rays.direction, select(found, hits.distance, 0.0)))
        before = subtract(place, scale(rays.direction, splat(_LIFT / 2)))
        before = add(before, scale(normal, splat(_LIFT / 4)))
        behind = add(place, scale(inward, splat(_LIFT / 2)))
        if not bounce:
            lit = maximum(_light_on(light, base, place, normal), 1e-12)
            shown = mean_of(multiply(albedo, splat3(light["power"]))) * lit
            shown *= maximum(passing, 1.0 - passing)
            area = mean_of(flux) / lit
            room = brightest / maximum(shown, 1e-30)
            flux = scale(flux, minimum(room, 1.0))
            if beside:
                store(photons.tally[packet], 2, select(found, mean_of(flux) * passing, 0.0))
        if bounce == 1:
            flux = scale(flux, minimum(room * _LATER, 1.0) / minimum(room, 1.0))
        flux, out = multiply(flux, albedo), photons.bounces[packet, bounce]
        found &= ~at.mapped  # A lightmap already holds this light.
        kept = found & (passing > 0.0) & _is_open(scene, base, behind, inward, hits)
        _keep(out[1], behind, inward, scale(flux, passing), area, kept)
        if beside:
            kept = found & ((passing == 0.0) | _is_open(scene, base, before, normal, hits))
            _keep(out[0], before, normal, scale(flux, 1.0 - passing), area, kept)
        passes = load(photons.chances[packet], bounce) < passing
        side = choose(passes, inward, normal)
        way = unit(add(scale(side, splat(1.001)), load_vec(photons.random[packet, bounce], 0)))
        reach = select(found, splat(4 * REACH if beside else 2 * THICKEST_SHEET), -1.0)
        rays, last = Rays(base, choose(passes, behind, before), way, splat(0.0), reach), hits.ids
        hits = trace(scene.tlas, rays, bounce_query())
        landed = add(rays.origin, scale(way, hits.distance))
        hits = only_hits(hits, is_beside(light, base, landed) if beside else hits.ids == last)


@entry
def _trace_from_lamp(
    tlas: int, lighting: int, lamps: Records, base: Triple, brightest: float, photons: _Photons
) -> None:
    scene, light = LitScene(tlas_at(tlas), lighting_at(lighting), 0), lamps[0]
    near = splat(light["radius"] + _LIFT)
    for packet in range(len(photons.starts)):
        starts, tally = photons.starts[packet], photons.tally[packet]
        way = load_vec(starts, 3)
        rays = Rays(base, load_vec(starts, 0), way, near, splat(4 * REACH))
        hits = trace(scene.tlas, rays, bounce_query())
        offset = scale(way, hits.distance)
        lamp = sample_light(light, base, offset)
        flux = load(starts, 6) * lamp.strength * hits.distance * hits.distance
        if light["area"]:
            flux = load(starts, 6) * dot(way, splat3(light["direction"]))
        landed = add(rays.origin, offset)
        hits = only_hits(hits, is_beside(light, base, landed))
        # A face that casts no shadow is lit, and yet the light goes on.
        onward = Rays(base, rays.origin, way, near, hits.distance + _LIFT)
        passed = trace(scene.tlas, only(onward, hits.ids != 0), shadow_query(0, 0)).ids == 0
        beside = with_span(rays, near, minimum(hits.distance, REACH))
        glazed = trace(scene.tlas, beside, RayQuery(CLEAR_LAYER, CASTER, 0, 0)).ids != 0
        store(tally, 0, flux)
        store(tally, 4, select(glazed, flux, 0.0))
        store(tally, 1, select(hits.ids != 0, flux, 0.0))
        store(tally, 3, select((hits.ids != 0) & passed, flux, 0.0))
        back = lamp_rays(lamp, base, subtract(landed, scale(way, splat(_LIFT))), hits.ids != 0)
        beam = beam_of(scene, light, lamp, splat(TYPICAL_ALBEDO))
        arriving = scale(transmittance(scene, back, beam), flux)
        _walk(scene, light, brightest, rays, hits, arriving, True, photons, packet)


@entry
def _trace_from_sheets(
    tlas: int,
    lighting: int,
    lamps: Records,
    base: Triple,
    brightest: float,
    is_traced: bool,
    photons: _Photons,
) -> None:
    """Here each photon starts at a point of a sheet, with the light that its area gets."""
    scene, light = LitScene(tlas_at(tlas), lighting_at(lighting), 0), lamps[0]
    for packet in range(len(photons.starts)):
        starts = photons.starts[packet]
        places, normals = load_vec(starts, 0), load_vec(starts, 3)
        random = load_vec(photons.random[packet, _BOUNCES - 1], 0)  # Each part is even in -1..1.
        shift = scale(splat3(light["sides"][0]), 0.5 * random.x)
        chance = load(photons.chances[packet], _BOUNCES - 1)
        shift = add(shift, scale(splat3(light["sides"][1]), chance - 0.5))
        lamp = sample_light(light, base, subtract(places, shift))
        cosine = dot(lamp.direction, normals)
        flux = lamp.strength * abs(cosine) * load(starts, 6)
        if is_traced:
            flux = select(is_beside(light, base, places), splat(0.0), flux)
        side = scale(normals, select(cosine < 0.0, splat(-1.0), 1.0))
        lifted = add(places, scale(side, splat(_LIFT)))
        light_here, width, albedo, _ = beam_of(scene, light, lamp, splat(TYPICAL_ALBEDO))
        beam = LightBeam(light_here, width, albedo, LAMP)  # A blind is close behind its window.
        arriving = scale(
            transmittance(scene, lamp_rays(lamp, base, lifted, flux > 0.0), beam), flux
        )
        reach = select(mean_of(arriving) > 0.0, splat(2 * _LIFT), -1.0)
        rays = Rays(base, lifted, scale(side, splat(-1.0)), splat(0.0), reach)
        hits = trace(scene.tlas, rays, bounce_query())
        _walk(scene, light, brightest, rays, hits, arriving, False, photons, packet)


@entry
def _light_panes(tlas: int, lighting: int, lamps: Records, base: Triple, photons: _Photons) -> None:
    """Keeps a sun's caustic at points of glass, where it leaves the last face of a window."""
    scene, light = LitScene(tlas_at(tlas), lighting_at(lighting), 0), lamps[0]
    way, query = splat3(light["direction"]), RayQuery(CLEAR_LAYER, CASTER, 0, 0)
    for packet in range(len(photons.starts)):
        starts = photons.starts[packet]
        normals, lamp = load_vec(starts, 3), sample_light(light, base, way)
        cosine = dot(way, normals)
        inside = add(
            load_vec(starts, 0), scale(normals, select(cosine < 0.0, splat(-_LIFT), _LIFT))
        )
        onward = Rays(base, inside, way, splat(0.0), splat(_DEEPEST_PANE))
        rays = lamp_rays(lamp, base, inside, trace(scene.tlas, onward, query).ids == 0)
        arriving, width, albedo, _ = sharp = beam_of(scene, light, lamp, splat(TYPICAL_ALBEDO))
        whole = transmittance(scene, rays, LightBeam(arriving, width, albedo, LAMP))
        caustic = subtract(whole, transmittance(scene, rays, sharp))
        # Behind another window, the light is already in the clusters of that one.
        outside = transmittance(scene, with_span(rays, splat(_DEEPEST_PANE), rays.far), sharp)
        # One face alone bends the lobe. A clamp flattens its peak, and so undoes a bend outward.
        face = lone_faces(scene, with_span(rays, rays.near, minimum(rays.far, _DEEPEST_PANE)))
        index = index_beyond(finishes_at(scene.tlas, rays, face, splat(0.0), True, face.ids != 0))
        unclamped = transmittance(scene, rays, LightBeam(splat(0.0), width, albedo, LAMP))
        peak = mean_of(whole) / maximum(mean_of(unclamped), 1e-12)
        bent = stretched(way, normals, minimum(index, 1.0 + maximum(index - 1.0, 0.0) * peak))
        # The part of the lobe that points back through the glass is made up for.
        steep = abs(dot(bent, normals))
        ahead = 0.5 + 0.5 * steep / sqrt(steep * steep + _PANE_LOBE)
        flux = scale(caustic, abs(cosine) * load(starts, 6) / ahead)
        kept = (mean_of(outside) > 0.0) & (mean_of(caustic) > 1e-4)
        _keep(photons.bounces[packet, 0, 0], inside, bent, flux, load(starts, 6), kept)
