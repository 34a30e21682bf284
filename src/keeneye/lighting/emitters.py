"""Finds the brightest glowing surfaces, as clusters of points that probes aim shadow rays at.

A probe's own rays nearly always miss a bulb, and now and then hit it, which gives speckle. So glow
is split at a radiance: clusters hold what is above it, and the probes' rays find the rest. It is 0
unless the level has more glowing surface than the clusters can hold.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Ints, Longs, Record, Records, Triple
from keeneye.geometry import transform
from keeneye.jit.kernel import entry, f64, kernel
from keeneye.jit.simd import LANES, bits_of, lane, lane_numbers, select, splat, splat_int
from keeneye.jit.vec3 import dot3, plus3, scale3, triple_of
from keeneye.jit.vec3x8 import splat3
from keeneye.lighting.static_scene import glow_of, material_glows
from keeneye.render.shading.surface_sample import sample_surfaces
from keeneye.spatial.blas import Blas
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.ray_query import LIGHT, Hits, RayQuery, Rays, rays_from, trace
from keeneye.spatial.tlas import SOLID_LAYER, tlas_at

PACKETS = 4  # of points in a cluster; any one of them covers it
_MOST_CLUSTERS, _CLUSTER_SIZE = 512, 1.0  # the edge, in metres, of the cube that holds one
_POINTS, _DENSEST = 300_000, 10_000  # in all, and to a square metre; but each triangle has one
_CUT = 1024  # points of equal intensity, from which a cluster's are picked

CLUSTER = np.dtype(
    [
        ("centre", "f8", 3),
        ("id", "i4"),  # of an entity in it; all are of the same source
        ("intensity", "f4", 3),  # of all its points, if they faced the same way
        ("area", "f4"),
        ("whole", "f4", 2),  # the grey intensity and the area of the bulb that it is a part of
        ("two_sided", "i4"),
        # If not 0, its points shine in a lobe along their normals: the square of its half angle.
        ("lobe", "f4"),
        # If not 0, it shines through translucent faces, which then show at most this radiance.
        ("sheet_limit", "f4"),
        ("points", "f4", (PACKETS, 6, LANES)),  # places, from the centre, and their normals
    ]
)


class SurfacePoints(NamedTuple):
    places: Doubles
    normals: Doubles
    areas: Doubles
    ids: Ints
    triangle_ids: Ints


class Emitters(NamedTuple):
    clusters: Records
    split: float  # the radiance above which glow is in the clusters
    points: SurfacePoints  # all that the clusters stand for
    intensities: Doubles  # of those


def find_emitters(frame: Frame, glowers: Ints, seed: int) -> Emitters:
    """No cluster mixes one of the entities in `glowers` with another entity."""
    rows = np.flatnonzero(glow_of(frame.instances, frame.shapes[:]).any(axis=1))
    if not len(rows):
        none, ids = np.zeros((0, 3)), np.zeros(0, np.int32)
        return Emitters(
            np.zeros(0, CLUSTER), 0.0, SurfacePoints(none, none, none[:, 0], ids, ids), none
        )
    glowing = {
        row: material_glows(frame.shapes[row]).any(axis=1) | frame.instances[row]["emission"].any()
        for row in rows.tolist()
    }
    points = scatter(frame, glowing, _POINTS, np.random.default_rng(seed))
    radiance = np.empty_like(points.places)
    _shade(frame.tlas, frame.lighting(), points, radiance)
    groups = cubes_of(points.places / _CLUSTER_SIZE, points.ids * np.isin(points.ids, glowers))
    peaks = np.array([radiance[each].max() for each in groups])
    split = float(np.sort(peaks)[-1 - _MOST_CLUSTERS]) if len(peaks) > _MOST_CLUSTERS else 0.0
    intensities = (radiance - split).clip(min=0) * points.areas[:, None] / np.pi
    chosen = [groups[index] for index in np.flatnonzero(peaks > split)]
    clusters = [cluster_of(points, intensities, each, two_sided=True) for each in chosen]
    lit = intensities.any(axis=1)
    points = SurfacePoints._make(each[lit] for each in points)
    return Emitters(joined(clusters), split, points, intensities[lit])


def joined(clusters: list[Record]) -> Records:
    """The clusters as an array. Those that are near each other are parts of one whole."""
    rows = np.array(clusters, CLUSTER)
    near = np.linalg.norm(rows["centre"][:, None] - rows["centre"], axis=2) < _CLUSTER_SIZE / 2
    rows["whole"] = near @ np.column_stack([rows["intensity"].mean(axis=1), rows["area"]])
    return rows


def cubes_of(places: Doubles, owners: Ints) -> list[Longs]:
    """The indices of the places in each unit cube, apart for each owner."""
    keys = np.column_stack([np.floor(places).astype(np.int64), owners])
    order = np.lexsort(keys.T)
    starts = np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1
    return np.split(order, starts) if len(order) else []


def _triangles_of(instance: Record, shape: Blas, materials: Bools) -> tuple[Doubles, Ints]:
    """Their corners in the world, and their triangle ids."""
    table = shape.geometry.material_table
    faces = np.flatnonzero(materials[table.face_materials]).astype(np.int32)
    matrix = transform.compose(instance["position"], instance["rotation"], instance["scale"])
    corners = transform.transform_points(matrix, shape.geometry.vertices[table.faces[faces]])
    return corners, faces + instance["first_triangle"]


def scatter(
    frame: Frame, chosen: dict[int, Bools], count: int, random: np.random.Generator
) -> SurfacePoints:
    """About `count` points, over the `chosen` materials of the instances in some rows."""
    found = [_triangles_of(frame.instances[row], frame.shapes[row], chosen[row]) for row in chosen]
    corners, triangle_ids = map(np.concatenate, zip(*found, strict=True))
    ids = frame.ids[list(chosen)].repeat([len(each) for each, _ in found])
    edges = corners[:, 1:] - corners[:, :1]
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1) / 2
    counts = np.ceil(areas * count / max(areas.sum(), count / _DENSEST)).astype(np.int64)
    of = np.arange(len(counts)).repeat(counts)
    weights = random.random((len(of), 2))
    weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
    places = corners[of, 0] + (edges[of] * weights[..., None]).sum(axis=1)
    normals = transform.normalized(normals)[of]
    return SurfacePoints(places, normals, areas[of] / counts[of], ids[of], triangle_ids[of])


@kernel
def _glow(tlas: int, lighting: int, rays: Rays, hits: Hits) -> Triple:
    appearances = lighting_at(lighting).appearances
    x, y, z = sample_surfaces(tlas_at(tlas), appearances, rays, hits, splat(0.0), True).emitted
    return f64(lane(x, 0)), f64(lane(y, 0)), f64(lane(z, 0))


@entry
def _shade(tlas: int, lighting: int, points: SurfacePoints, radiance: Doubles) -> None:
    """Shadow rays stop 1 mm short, so of glowing faces that lie so close only one may count."""
    one, query = lane_numbers() == 0, RayQuery(SOLID_LAYER, LIGHT, 0, 0)
    for index in range(len(radiance)):
        normal = triple_of(points.normals[index])
        # Back-to-back faces must be looked at from the same side.
        normal = scale3(normal, math.copysign(1.0, dot3(normal, (0.31, 0.53, 0.79))))
        base = plus3(triple_of(points.places[index]), scale3(normal, 1e-3))
        rays = rays_from(base, splat3(scale3(normal, -1.0)), select(one, splat(2e-3), -1.0))
        ids = select(one, splat_int(points.ids[index]), 0)
        own = Hits(splat(1e-3), ids, splat_int(points.triangle_ids[index]))
        glow, first = _glow(tlas, lighting, rays, own), trace(tlas_at(tlas), rays, query)
        is_other = one & ((first.ids != ids) | (first.triangle_ids != own.triangle_ids))
        is_hidden = bits_of(is_other) != 0 and max(_glow(tlas, lighting, rays, first)) > 0
        for channel in range(3):
            radiance[index, channel] = 0.0 if is_hidden else glow[channel]


def cluster_of(
    points: SurfacePoints, intensities: Doubles, members: Longs, *, two_sided: bool
) -> Record:
    """Picks points by median cut: halves them by intensity, again and again, along the place or
    normal in which they differ most, and takes the most typical of each group."""
    members = members[intensities[members].any(axis=1)]
    running = intensities[members].sum(axis=1).cumsum()
    groups = members[running.searchsorted((np.arange(_CUT) + 0.5) / _CUT * running[-1])][None]
    while True:
        features = np.concatenate([points.places[groups] * 4, points.normals[groups]], axis=2)
        offsets, each = features - features.mean(axis=1, keepdims=True), np.arange(len(groups))
        if len(groups) == PACKETS * LANES:
            break
        order = offsets[each, :, (offsets**2).sum(axis=1).argmax(axis=1)].argsort(kind="stable")
        groups = groups[each[:, None], order].reshape(2 * len(groups), -1)
    picks = groups[each, (offsets**2).sum(axis=2).argmin(axis=1)]
    cluster: Record = np.zeros(1, CLUSTER)[0]
    cluster["centre"], cluster["id"] = points.places[picks].mean(axis=0), points.ids[picks[0]]
    cluster["intensity"] = intensities[members].sum(axis=0)
    cluster["area"], cluster["two_sided"] = points.areas[members].sum(), two_sided
    rows = np.column_stack([points.places[picks] - cluster["centre"], points.normals[picks]])
    cluster["points"] = rows.reshape(LANES, PACKETS, 6).transpose(1, 2, 0)
    return cluster
