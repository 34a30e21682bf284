"""Measures a small shadow by rays from the light, and not from the eye.

On the floor a few metres off, a shadow is thinner than a row of pixels, so on the eye's grid it
would come and go. A grid of rays from the source through the instance does not move with the eye.
Each ray stands for the patch of surface that it would have lit, and so for a solid angle of view.
"""

from typing import NamedTuple

from keeneye.core.arrays import Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    bits_of,
    gather,
    gather_int,
    greatest,
    lane,
    lane_numbers,
    least,
    local_floats,
    local_ints,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    to_float,
    to_int,
)
from keeneye.jit.vec3 import cross3, minus3
from keeneye.jit.vec3x8 import Vec3x8, add, dot, scale, splat3, unit
from keeneye.render.camera import Camera
from keeneye.render.difference.contrast import (
    SQUARE_DEGREES,
    DiffObserver,
    add_to_patch,
    color_distance,
    contrast_of,
    falloff,
    in_view,
    shadow_weight,
)
from keeneye.render.difference.scene_pair import ScenePair, is_among
from keeneye.render.difference.shadow_volume import (
    LightView,
    light_view_of,
    open_rays_to_source,
    shadow_region,
    source_count,
)
from keeneye.render.shading.direct_light import LitScene
from keeneye.render.shading.lit_view import shade_rays
from keeneye.render.triangle_fetch import origins_and_normals
from keeneye.spatial.ray_query import (
    CASTER,
    FARTHEST,
    LIGHT,
    Hits,
    RayQuery,
    Rays,
    no_hits,
    only_hits,
    rays_from,
    sight_query,
    trace,
    trace_instance,
    with_span,
)
from keeneye.spatial.tlas import SOLID_LAYER

__internal__ = ("_COLUMNS", "_GRAZING", "_PROBES", "_ROWS")  # for render/gpu

_COLUMN_BITS, _ROWS = 4, 20  # A cell is `row << _COLUMN_BITS | column`.
_COLUMNS = 1 << _COLUMN_BITS
_CELLS = _COLUMNS * _ROWS
_PROBES = 24  # rays that decide whether a shadow is worth measuring
_GRAZING = 0.03  # the least cosine at which light is taken to meet a surface


class _LightRayGrid(NamedTuple):
    """A grid of rays over an instance's box, in the units of `_across`."""

    light_view: LightView
    up: Triple
    left: float
    top: float
    width: float  # of a cell
    height: float


@kernel
def _across(light_view: LightView, direction: Triple) -> F8:
    """The corners along `direction`: in metres for parallel light, and else as tangents."""
    aside = dot(light_view.corners, splat3(direction))
    return (
        aside if light_view.parallel else aside / dot(light_view.corners, splat3(light_view.axis))
    )


@kernel
def _seen_from(
    eye: Camera, scene: LitScene, owner: int, points: Vec3x8, lit: Hits
) -> tuple[Rays, Hits]:
    """The eye's rays to `points`. A hit's id is 0 where something else is seen instead."""
    distance, direction = sqrt(dot(points, points)), unit(points)
    depth = distance if eye.panorama else dot(points, splat3(eye.forward))
    wanted = (lit.ids != 0) & in_view(eye, direction) & (depth < eye.far)
    slack = distance * 1e-3
    rays = rays_from(eye.position, direction, select(wanted, distance + slack, -1.0))
    hits = trace(scene.tlas, rays, sight_query(SOLID_LAYER, owner, 0))
    return rays, only_hits(hits, (hits.ids == lit.ids) & (hits.distance > distance - slack))


@kernel
def _grid_of(light_view: LightView) -> _LightRayGrid:
    up = cross3(light_view.axis, light_view.side)
    xs, ys = _across(light_view, light_view.side), _across(light_view, up)
    left, top = f64(least(xs)), f64(least(ys))
    width, height = (greatest(xs) - left) / _COLUMNS, (greatest(ys) - top) / _ROWS
    return _LightRayGrid(light_view, up, left, top, width, height)


@kernel
def _light_through(grid: _LightRayGrid, eye: Triple, cells: I8) -> tuple[Rays, F8]:
    """The rays of eight cells, and each one's share of the beam: an area if the light is
    parallel, and else a solid angle."""
    light_view, zero, far = grid.light_view, splat(0.0), splat(FARTHEST)
    x = (to_float(cells & _COLUMNS - 1) + 0.5) * grid.width + grid.left
    y = (to_float(cells >> _COLUMN_BITS) + 0.5) * grid.height + grid.top
    axis, start = splat3(light_view.axis), splat3(minus3(light_view.origin, eye))
    offset = add(scale(splat3(light_view.side), x), scale(splat3(grid.up), y))
    section = splat(grid.width * grid.height)
    if light_view.parallel:
        back = scale(axis, splat(least(dot(light_view.corners, axis))))
        return Rays(eye, add(start, add(offset, back)), axis, zero, far), section
    secant = sqrt(x * x + y * y + 1.0)
    direction = scale(add(axis, offset), 1.0 / secant)
    return Rays(eye, start, direction, zero, far), section / (secant * secant * secant)


@subroutine
def _landing(pair: ScenePair, eye: Camera, light: Rays, past: F8) -> tuple[F8, Rays, Hits]:
    """How far light would go on from the distance `past`, and the eye's sight of where it lands."""
    scene = pair.first
    onward = with_span(light, past, light.far)
    query = RayQuery(SOLID_LAYER, LIGHT, i64(scene.tlas.instances[pair.row]["id"]), 0)
    lit = trace(scene.tlas, onward, query)
    reach = select(lit.ids != 0, lit.distance, 0.0)
    points = add(light.origin, scale(light.direction, reach))
    rays, hits = _seen_from(eye, scene, pair.owner, points, lit)
    return reach, rays, hits


@kernel
def _may_show(pair: ScenePair, eye: Camera, grid: _LightRayGrid) -> bool:
    """Whether any of a scattering of the rays lands in sight."""
    light_view = grid.light_view
    past = 0.0 if light_view.parallel else least(dot(light_view.corners, splat3(light_view.axis)))
    for first in range(0, _PROBES, LANES):
        numbers = lane_numbers() + first
        rows = to_int(to_float(numbers) * (_ROWS / _PROBES))
        columns = numbers * 7 & _COLUMNS - 1  # 7 is coprime with 16, which scatters them.
        light, _ = _light_through(grid, eye.position, rows << _COLUMN_BITS | columns)
        if bits_of(_landing(pair, eye, light, splat(past))[2].ids != 0):
            return True
    return False


@kernel
def _add_blocked_light(
    pair: ScenePair, observer: DiffObserver, source: int, grid: _LightRayGrid, cells: I8, past: F8
) -> None:
    """Adds the surface that eight rays would have lit, had they not been stopped at `past`."""
    scene, eye, parallel = pair.first, observer.eye, grid.light_view.parallel
    light, section = _light_through(grid, eye.position, cells)
    reach, rays, hits = _landing(pair, eye, light, past)
    if bits_of(hits.ids != 0):
        # Where this source gives no light anyway, another's shadow must not be counted again.
        back = open_rays_to_source(scene, source, pair.second.without, rays, hits)
        hits = only_hits(hits, (back.far > 0.0) & (back.far >= reach - past))
    if not bits_of(hits.ids != 0):
        return
    normals, spread_angle = origins_and_normals(scene.tlas, rays, hits)[1], splat(1 / eye.focal)
    a = shade_rays(pair.first, pair.owner, rays, hits, spread_angle).color
    b = shade_rays(pair.second, pair.owner, rays, hits, spread_angle).color
    excess = color_distance(a, b, observer.keenness) - observer.keenness["threshold"]
    incidence = -dot(light.direction, normals)
    area = (section if parallel else section * reach * reach) / maximum(incidence, _GRAZING)
    angle = area * abs(dot(rays.direction, normals)) / (hits.distance * hits.distance)
    weight = shadow_weight(observer.parts)
    factors = Vec3x8(contrast_of(excess), weight, falloff(observer, rays.direction, hits.distance))
    differs = (hits.ids != 0) & (excess > 0.0) & (incidence > 0.0)
    patch = observer.tally["shadow"]
    add_to_patch(patch, differs, angle * SQUARE_DEGREES, factors, rays.direction, hits.distance)


@kernel
def _sample_grid(pair: ScenePair, observer: DiffObserver, source: int, grid: _LightRayGrid) -> None:
    """Most rays miss the instance, so those that it stops are gathered into full vectors."""
    target, count = pair.first.tlas.instances[pair.row], 0
    stopped, distances = local_ints(_CELLS), local_floats(_CELLS)
    for first in range(0, _CELLS, LANES):
        light, _ = _light_through(grid, observer.eye.position, lane_numbers() + first)
        hits = trace_instance(target, light, no_hits(light), True, CASTER)
        waiting = bits_of(hits.ids != 0)
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - 1
            stopped[count], distances[count] = first + slot, lane(hits.distance, slot)
            count += 1
    for first in range(0, count, LANES):
        slots = minimum(lane_numbers() + first, count - 1)
        past = select(lane_numbers() + first < count, gather(distances, slots), FARTHEST)
        _add_blocked_light(pair, observer, source, grid, gather_int(stopped, slots), past)


@kernel
def sample_shadows(pair: ScenePair, observer: DiffObserver, sources: int) -> None:
    """Tallies the shadows that the target casts, from a `JOB`'s sources, on solid surfaces."""
    scene = pair.first
    target, lamps = scene.tlas.instances[pair.row], len(scene.lighting.lights)
    for source in range(source_count(scene)):
        is_own = source < lamps or scene.lighting.casters[source - lamps] == pair.row
        if is_own and is_among(sources, scene, source):
            rect = shadow_region(observer.eye, scene, source, target).rect
            if rect.left <= rect.right:
                light_view = light_view_of(scene, source, target)
                if light_view.bounded and _may_show(pair, observer.eye, _grid_of(light_view)):
                    _sample_grid(pair, observer, source, _grid_of(light_view))
