"""The direct light of sources that have an area: area lights, and clusters of points."""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Floats, Longs, Record, Records, Triple
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    LANES,
    bits_of,
    lane,
    lane_numbers,
    load,
    local_floats,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
    to_float,
)
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3, triple_of, unit3
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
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
from keeneye.lighting.emitters import PACKETS
from keeneye.lighting.fixtures import is_beside
from keeneye.lighting.glints import add_aimed
from keeneye.lighting.patches import MOST_SHEETS, TYPICAL_ALBEDO, Patches, coefficients_of
from keeneye.render.shading.direct_light import LitScene, layer_transmittance, transmittance
from keeneye.render.shading.finish import finishes_at
from keeneye.render.shading.glass import LAMP, LightBeam
from keeneye.render.shading.reflection_map import place_in_panorama
from keeneye.render.shading.surface_sample import sample_surfaces
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.probe_volume import (
    BANDS,
    COEFFICIENTS,
    PROBE_FLOATS,
    TEXELS,
    TURNS,
    ProbeVolume,
)
from keeneye.spatial.ray_query import (
    CASTER,
    RayQuery,
    Rays,
    only,
    only_hits,
    rays_from,
    trace,
    trace_on,
)
from keeneye.spatial.tlas import SOLID_LAYER, tlas_at

# A probe stands for the space round it, so one that chances to be beside a source counts as being
# this many metres from it.
_NEAREST = 0.05
# The packets of rays that the clusters of one source get: in all, and the least for each probe.
_PACKETS, _LEAST_PACKETS = 2_000_000, 32
_PATCH_CLUSTERS = 8  # of one source, that a patch takes by chance
# A level may have many fixtures, so each gets fewer from afar: this many from 1 m, and the least.
_FIXTURE_PACKETS = 400, 2
_SUMS = PROBE_FLOATS * LANES
_GOLDEN = (5**0.5 - 1) / 2


class _Source(NamedTuple):
    """What each of eight points is."""

    intensity: Triple
    area: float
    two_sided: bool
    lobe: float
    shadows: bool
    whole: tuple[float, float]  # for glass: the intensity and the area of all that shines
    sheet_limit: float  # as in `CLUSTER`
    mirrored: float  # the share of it that a panorama gets


class _Lane(NamedTuple):
    """All that shines of one source."""

    lamps: Records  # its area light, or none
    clusters: Records
    power: float  # when it is baked, as a grey
    most_packets: float


@kernel
def _emitted(cosine: F8, two_sided: bool, lobe: float) -> F8:
    """A point's intensity at this cosine from its normal. Each side gives π over the sphere."""
    if lobe:
        spread = 2.0 - 2.0 * cosine + lobe
        return (lobe * (1 + lobe / 4)) / (spread * spread)
    return abs(cosine) if two_sided else maximum(cosine, 0.0)


@kernel
def _beam(whole: tuple[float, float], square: F8) -> LightBeam:
    """`square` is that of the distance."""
    return LightBeam(whole[0] / square, whole[1] / np.pi / square, splat(TYPICAL_ALBEDO), LAMP)


@kernel
def _whole_cluster(cluster: Record, power: float) -> tuple[float, float]:
    """A quarter of a bulb shows from any side. But Cycles picks a triangle by chance, and one that
    faces the right way counts for more, so its clamp acts as if over half of the bulb showed."""
    return 0.6 * power * f64(cluster["whole"][0]), 0.6 * f64(cluster["whole"][1])


@subroutine
def _through_sheets(scene: LitScene, rays: Rays, beam: LightBeam, limit: float) -> Vec3x8:
    """As `transmittance`, but translucent faces let their share straight through.

    A glowing bulb is no lamp, and has no photons. It fills its shade with light evenly enough.
    """
    share, blur, query = grey(splat(1.0)), splat(0.1), RayQuery(SOLID_LAYER, CASTER, 0, 0)
    hits = trace(scene.tlas, rays, query)
    for _ in range(MOST_SHEETS):
        if not bits_of(hits.ids != 0):
            break
        at = sample_surfaces(scene.tlas, scene.lighting.appearances, rays, hits, blur, False)
        passing = finishes_at(scene.tlas, rays, hits, blur, False, at.finished).translucency
        passed, nearer = (
            multiply(share, scale(at.albedo, passing)),
            rays.far / (rays.far - hits.distance),
        )
        shown = mean_of(passed) * beam.light * nearer * nearer
        share = choose(
            hits.ids != 0, scale(passed, minimum(limit / maximum(shown, 1e-12), 1.0)), share
        )
        hits = trace_on(scene.tlas, rays, query, only_hits(hits, passing > 0.0))
    is_open = (hits.ids == 0) & (mean_of(share) > 0.0)
    share = multiply(share, layer_transmittance(scene, only(rays, is_open), beam))
    return choose(is_open, share, grey(splat(0.0)))


@kernel
def _passing(scene: LitScene, rays: Rays, beam: LightBeam, sheet_limit: float) -> Vec3x8:
    if sheet_limit:
        return _through_sheets(scene, rays, beam, sheet_limit)
    return transmittance(scene, rays, beam)


@subroutine
def _add_points(
    scene: LitScene, base: Triple, to: Vec3x8, facing: Vec3x8, source: _Source, sums: Floats
) -> None:
    """Adds the light of eight points to a vector for each float of a probe at `base`.

    If `sums` has room after those, their radiance is added to a panorama there.
    """
    square = maximum(dot(to, to), 1e-12)
    way = scale(to, 1.0 / sqrt(square))
    amount = _emitted(-dot(way, facing), source.two_sided, source.lobe)
    amount /= maximum(square + source.area / np.pi, _NEAREST**2)  # each as a small disc
    arriving = scale(splat3(source.intensity), amount)
    if source.shadows:
        far = select(amount > 0.0, sqrt(square) * (1 - 1e-5) - 1e-3, -1.0)
        beam = _beam(source.whole, square)
        arriving = multiply(
            arriving, _passing(scene, rays_from(base, way, far), beam, source.sheet_limit)
        )
    if len(sums) > _SUMS:
        band, turn = place_in_panorama(way)
        radiance = mean_of(arriving) * (source.mirrored * TEXELS / 4)  # Light is irradiance / π.
        for slot in range(LANES):
            row = max(min(i64(lane(band, slot)), BANDS - 1), 0)
            sums[_SUMS + row * TURNS + (i64(lane(turn, slot)) & TURNS - 1)] += lane(radiance, slot)
    terms = coefficients_of(way)
    for term in range(COEFFICIENTS):
        for channel in range(3):
            at = (3 * term + channel) * LANES
            store(sums, at, load(sums, at) + terms[term] * arriving[channel])


@kernel
def _add_area_light(scene: LitScene, light: Record, base: Triple, sums: Floats) -> None:
    """The rectangle is sampled on a regular grid."""
    middle, sides = minus3(triple_of(light["position"]), base), light["sides"]
    diagonal = dot3(triple_of(sides[0]), triple_of(sides[0]))
    diagonal += dot3(triple_of(sides[1]), triple_of(sides[1]))
    bits = 4 if dot3(middle, middle) > 4 * diagonal else 6  # of a sample's number
    # The bits are shared between the sides so that the cells are nearly square.
    aspect = dot3(triple_of(sides[0]), triple_of(sides[0])) / light["area"]
    along = max(min(i64(np.floor((bits + np.log2(aspect)) / 2 + 0.5)), bits), 0)
    share, columns, rows = 1 / (1 << bits), 1 << along, 1 << bits - along
    area, shadows = f64(light["area"]), light["shadows"] != 0
    whole = dot3(triple_of(light["power"]), (1.0, 1.0, 1.0)) / 3, area
    source = _Source((share, share, share), area * share, False, 0.0, shadows, whole, 0.0, 1.0)
    for first in range(0, 1 << bits, LANES):
        numbers = lane_numbers() + first
        u = (to_float(numbers & columns - 1) + 0.5) * (1 / columns) - 0.5
        v = (to_float(numbers >> along) + 0.5) * (1 / rows) - 0.5
        to = add(splat3(middle), add(scale(splat3(sides[0]), u), scale(splat3(sides[1]), v)))
        _add_points(scene, base, to, splat3(light["direction"]), source, sums)


@kernel
def _importance(cluster: Record, base: Triple) -> float:
    offset = minus3(triple_of(cluster["centre"]), base)
    return dot3(triple_of(cluster["intensity"]), (1.0, 1.0, 1.0)) / (dot3(offset, offset) + 0.25)


@kernel
def _total_importance(clusters: Records, base: Triple) -> float:
    total = 1e-300
    for index in range(len(clusters)):
        total += _importance(clusters[index], base)
    return total


@kernel
def _square_to_nearest(clusters: Records, base: Triple) -> float:
    nearest = np.inf
    for index in range(len(clusters)):
        offset = minus3(triple_of(clusters[index]["centre"]), base)
        nearest = min(nearest, dot3(offset, offset))
    return nearest


@kernel
def _budget_at(clusters: Records, base: Triple, most: float) -> float:
    if not len(clusters) or clusters[0]["two_sided"] or clusters[0]["lobe"]:  # glow, or the sun
        return most
    earned = _FIXTURE_PACKETS[0] / (_square_to_nearest(clusters, base) + 0.25)
    return min(max(earned, _FIXTURE_PACKETS[1]), most)


@kernel
def _add_clusters(
    scene: LitScene,
    clusters: Records,
    power: float,
    budget: float,
    caustic: float,
    probe: int,
    base: Triple,
    sums: Floats,
) -> None:
    """Each gets packets by its importance. One that earns less than one is taken by chance."""
    total, credit = _total_importance(clusters, base), probe * _GOLDEN % 1
    for index in range(len(clusters)):
        cluster = clusters[index]
        earned = budget * _importance(cluster, base) / total
        if earned < 1:
            credit += earned
            if credit < 1:
                continue
            credit -= 1
        packets = PACKETS if earned >= PACKETS else 1
        share = 1 / (packets * LANES)
        intensity = scale3(triple_of(cluster["intensity"]), share / min(earned, 1.0))
        two_sided, whole = cluster["two_sided"] != 0, _whole_cluster(cluster, power)
        source = _Source(
            intensity,
            cluster["area"] * share,
            two_sided,
            f64(cluster["lobe"]),
            True,
            whole,
            f64(cluster["sheet_limit"]),
            caustic if cluster["lobe"] else 1.0,
        )
        for packet in range(packets):
            points = cluster["points"][(probe + index + packet) % PACKETS]
            to = add(splat3(minus3(triple_of(cluster["centre"]), base)), load_vec(points, 0))
            _add_points(scene, base, to, load_vec(points, 3), source, sums)


@kernel
def _sum_at(
    scene: LitScene, source: _Lane, caustic: float, probe: int, base: Triple, sums: Floats
) -> None:
    for at in range(0, len(sums), LANES):
        store(sums, at, splat(0.0))
    if len(source.lamps):
        _add_area_light(scene, source.lamps[0], base, sums)
    budget = _budget_at(source.clusters, base, source.most_packets)
    _add_clusters(scene, source.clusters, source.power, budget, caustic, probe, base, sums)


@entry
def light_probes(
    tlas: int,
    lighting: int,
    lamps: Records,
    first_lamp: int,
    clusters: Records,
    starts: Longs,
    powers: Doubles,
    positions: Doubles,
    caustics: Floats,
    direct: Floats,
    panoramas: Floats,
    start: int,
    stop: int,
) -> None:
    """Sets `direct` to the light of eight sources, one to a lane. A lane has the clusters between
    two of `starts`, and the lamp that it counts to from `first_lamp`, if that is an area light.

    Unless `panoramas` is empty, the sources are also added to those, at their `powers`.
    Of a sun's caustic, each gets only its share in `caustics`.
    """
    scene, room = LitScene(tlas_at(tlas), lighting_at(lighting), 0), local_floats(344)
    sums = room[: _SUMS + (TEXELS if len(panoramas) else 0)]
    most = max(_PACKETS / len(positions), _LEAST_PACKETS)
    for slot in range(LANES):
        own, lamp = clusters[starts[slot] : starts[slot + 1]], first_lamp + slot
        has_lamp = 0 <= lamp < len(lamps) and lamps[lamp]["area"] > 0
        source = _Lane(lamps[max(lamp, 0) :][: i64(has_lamp)], own, powers[slot], most)
        for probe in range(start, stop if has_lamp or len(own) else start):
            base = triple_of(positions[probe])
            _sum_at(scene, source, f64(caustics[probe]), probe, base, sums)
            for texel in range(len(sums) - _SUMS):
                panoramas[probe, texel] += sums[_SUMS + texel] * powers[slot]
            for at in range(PROBE_FLOATS):
                direct[probe, at, slot] = lane_total(load(sums, at * LANES))


@kernel
def _glow_on(
    scene: LitScene, base: Triple, cluster: Record, power: float, points: Floats, turn: int
) -> Vec3x8:
    """The light on a packet of a patch's `points`, each from one point of the cluster."""
    places, source = load_vec(points, 0), cluster["points"][turn % PACKETS]
    centre = splat3(minus3(triple_of(cluster["centre"]), base))
    to = subtract(add(centre, load_vec(source, 0)), places)
    square = maximum(dot(to, to), 1e-12)
    way = scale(to, 1.0 / sqrt(square))
    amount = _emitted(
        -dot(way, load_vec(source, 3)), cluster["two_sided"] != 0, f64(cluster["lobe"])
    )
    amount *= maximum(dot(way, load_vec(points, 3)), 0.0)
    amount /= square + cluster["area"] / (np.pi * PACKETS * LANES)
    far = select(amount > 0.0, sqrt(square) * (1 - 1e-5) - 1e-3, -1.0)
    beam = _beam(_whole_cluster(cluster, power), square)
    return scale(
        _passing(
            scene, Rays(base, places, way, splat(0.0), far), beam, f64(cluster["sheet_limit"])
        ),
        amount,
    )


@entry
def add_glow_to_patches(
    volume: ProbeVolume,
    lighting: int,
    lamps: Records,
    first_lamp: int,
    is_traced: Bools,
    clusters: Records,
    starts: Longs,
    powers: Doubles,
    patches: Patches,
    own: Floats,
    aimed: Floats,
    start: int,
    stop: int,
) -> None:
    """Adds to `own` what each patch reflects of the clusters of eight sources, as `light_probes`
    divides them. The probes would not do: a tube may hang between a ceiling and its probes."""
    scene = LitScene(tlas_at(volume.grid[0]["tlas"]), lighting_at(lighting), 0)
    base = triple_of(volume.grid[0]["origin"])
    for index in range(start, stop):
        patch, points = patches.patches[index], patches.points[index]
        place, packets = plus3(base, triple_of(points[0, :3, 0])), -(-patch["count"] // LANES)
        unmapped = lane_total(load(patch["by_corner"], 0))  # A lightmap already holds this light.
        for slot in range(LANES if unmapped * max(triple_of(patch["albedo"])) > 0 else 0):
            sources = clusters[starts[slot] : starts[slot + 1]]
            total, credit = _total_importance(sources, place), index * _GOLDEN % 1
            budget, lamp = _budget_at(sources, place, _PATCH_CLUSTERS), first_lamp + slot
            for number in range(len(sources)):
                cluster = sources[number]
                chance = min(budget * _importance(cluster, place) / total, 1.0)
                credit += chance
                if credit < 1:
                    continue
                credit -= 1
                offset, light = minus3(triple_of(cluster["centre"]), place), grey(splat(0.0))
                used = packets if dot3(offset, offset) < (0.5 + 2 * patch["size"]) ** 2 else 1
                for packet in range(used):
                    some = points[packet]
                    more = _glow_on(scene, base, cluster, powers[slot], some, index + packet)
                    if lamp >= 0 and is_traced[lamp]:
                        beside = is_beside(lamps[lamp], base, load_vec(some, 0))
                        more = scale(more, select(beside, splat(0.0), 1.0))
                    light = add(light, more)
                share = unmapped * packets / (used * patch["count"] * chance)
                if len(aimed):
                    arriving = scale(multiply(light, splat3(cluster["intensity"])), splat(share))
                    add_aimed(aimed[index], slot, arriving, splat3(unit3(offset)))
                for channel in range(3):
                    reflected = patch["albedo"][channel] * cluster["intensity"][channel]
                    own[index, channel, slot] += share * reflected * lane_total(light[channel])
