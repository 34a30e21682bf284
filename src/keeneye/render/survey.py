"""Measures a small shadow from its source's side.

On the floor a few metres off, a shadow is thinner than a row of pixels, so on the eye's grid it
would come and go. A grid of rays from the source through the instance does not move with the eye.
Each ray stands for the patch of surface that it would have lit, and so for a solid angle of view.
"""

from keeneye.geometry.arrays import Record, Triple
from keeneye.geometry.instances import SOLID_LAYER
from keeneye.geometry.kernel import f64, i64, kernel, subroutine
from keeneye.geometry.lanes import (
    F8,
    bits_of,
    greatest,
    lane_numbers,
    least,
    maximum,
    select,
    splat,
    sqrt,
    to_float,
)
from keeneye.geometry.rays import (
    FARTHEST,
    LIGHT,
    Hits,
    Query,
    Rays,
    no_hits,
    sight_query,
    trace,
    trace_instance,
)
from keeneye.geometry.triples import cross3, minus3
from keeneye.geometry.vectors import Vec, add, choose, dot, grey, scale, spread3, unit
from keeneye.render.contrast import (
    SQUARE_DEGREES,
    Watcher,
    add_to_patch,
    colour_distance,
    contrast_of,
    falloff,
    in_view,
)
from keeneye.render.facets import facet_of, next_face
from keeneye.render.illumination import Scene
from keeneye.render.lens import Lens
from keeneye.render.regions import shadow_region, source_count
from keeneye.render.shading import shade_rays
from keeneye.render.shafts import Outlook, outlook_from
from keeneye.render.sheets import Pair

_COLUMNS, _ROWS = 16, 20  # of rays; the columns are two vectors' worth
_GRAZING = 0.03  # the least cosine at which light is taken to meet a surface


@kernel
def _across(outlook: Outlook, direction: Triple) -> F8:
    """The corners along `direction`: in metres for parallel light, and else as tangents."""
    aside = dot(outlook.corners, spread3(direction))
    return aside if outlook.parallel else aside / dot(outlook.corners, spread3(outlook.axis))


@kernel
def _seen_from(eye: Lens, scene: Scene, owner: int, points: Vec, lit: Hits) -> tuple[Rays, Hits]:
    """The eye's rays to `points`. A hit's id is 0 where something else is seen instead."""
    distance, direction = sqrt(dot(points, points)), unit(points)
    depth = distance if eye.panorama else dot(points, spread3(eye.forward))
    wanted = (lit.ids != 0) & in_view(eye, direction) & (depth < eye.far)
    slack, zero = distance * 1e-3, splat(0.0)
    rays = Rays(eye.position, grey(zero), direction, zero, select(wanted, distance + slack, -1.0))
    hits = trace(scene.stage, rays, sight_query(SOLID_LAYER, owner, 0))
    ids = select((hits.ids == lit.ids) & (hits.distance > distance - slack), hits.ids, 0)
    return rays, Hits(hits.distance, ids, hits.surfaces)


@kernel
def _normals(scene: Scene, eye: Lens, hits: Hits) -> Vec:
    normals, waiting = grey(splat(0.0)), bits_of(hits.ids != 0)
    while waiting:
        entity, surface, same = next_face(hits.ids, hits.surfaces, waiting)
        waiting &= ~bits_of(same)
        facet = facet_of(scene.stage, entity, surface, eye.position)
        normals = choose(same, spread3(facet.normal), normals)
    return normals


@subroutine
def _follow(
    pair: Pair, watcher: Watcher, light: Rays, section: F8, parallel: bool, patch: Record
) -> None:
    """Adds the surface that eight rays would have lit, had the instance not stopped them.

    `section` is each one's share of the beam: an area if `parallel`, and else a solid angle.
    """
    scene, eye = pair.first, watcher.eye
    target = scene.stage.instances[pair.row]
    stopped = trace_instance(target, light, no_hits(light), True, LIGHT)
    if not bits_of(stopped.ids != 0):
        return
    far = select(stopped.ids != 0, light.far, -1.0)
    onward = Rays(light.base, light.origin, light.direction, stopped.distance, far)
    lit = trace(scene.stage, onward, Query(SOLID_LAYER, LIGHT, i64(target["id"]), 0))
    reach = select(lit.ids != 0, lit.distance, 0.0)
    points = add(light.origin, scale(light.direction, reach))
    rays, hits = _seen_from(eye, scene, pair.owner, points, lit)
    if not bits_of(hits.ids != 0):
        return
    normals, spread_angle = _normals(scene, eye, hits), splat(1 / eye.focal)
    a = shade_rays(pair.first, pair.owner, rays, hits, spread_angle).color
    b = shade_rays(pair.second, pair.owner, rays, hits, spread_angle).color
    excess = colour_distance(a, b, watcher.keenness) - watcher.keenness["threshold"]
    incidence = -dot(light.direction, normals)
    surface = (section if parallel else section * reach * reach) / maximum(incidence, _GRAZING)
    angle = surface * abs(dot(rays.direction, normals)) / (hits.distance * hits.distance)
    weight = splat(watcher.parts.weights[-1])
    shares = Vec(contrast_of(excess), weight, falloff(watcher, rays.direction, hits.distance))
    differs = (hits.ids != 0) & (excess > 0.0) & (incidence > 0.0)
    add_to_patch(patch, differs, angle * SQUARE_DEGREES, shares, rays.direction, hits.distance)


@kernel
def _sweep(pair: Pair, watcher: Watcher, outlook: Outlook, patch: Record) -> None:
    axis, side, eye = outlook.axis, outlook.side, watcher.eye.position
    up = cross3(axis, side)
    xs, ys = _across(outlook, side), _across(outlook, up)
    left, top = f64(least(xs)), f64(least(ys))
    width, height = (greatest(xs) - left) / _COLUMNS, (greatest(ys) - top) / _ROWS
    start, zero, far = spread3(minus3(outlook.origin, eye)), splat(0.0), splat(FARTHEST)
    for index in range(2 * _ROWS):
        x = (to_float(lane_numbers() + index % 2 * 8) + 0.5) * width + left
        y = splat((index // 2 + 0.5) * height + top)
        offset, section = add(scale(spread3(side), x), scale(spread3(up), y)), splat(width * height)
        if outlook.parallel:
            back = scale(spread3(axis), splat(least(dot(outlook.corners, spread3(axis)))))
            light = Rays(eye, add(start, add(offset, back)), spread3(axis), zero, far)
        else:
            secant = sqrt(x * x + y * y + 1.0)
            section /= secant * secant * secant
            light = Rays(eye, start, scale(add(spread3(axis), offset), 1.0 / secant), zero, far)
        _follow(pair, watcher, light, section, outlook.parallel, patch)


@kernel
def survey_shadows(pair: Pair, watcher: Watcher, patch: Record) -> None:
    """Adds the shadows that the instance casts on solid surfaces in view to a `PATCH`."""
    scene = pair.first
    target, lamps = scene.stage.instances[pair.row], len(scene.lighting.lights)
    for source in range(source_count(scene)):
        if source < lamps or scene.lighting.casters[source - lamps] == pair.row:
            rect = shadow_region(watcher.eye, scene, source, target).rect
            if rect.left <= rect.right:
                outlook = outlook_from(scene, source, target)
                if outlook.bounded:
                    _sweep(pair, watcher, outlook, patch)
