"""Which pixels of a view are light and clear enough to read, without shading the view.

Only two levels of light matter, so each pixel takes the first of three ways that settles it: its
baked light alone; lamps, until enough has arrived; or, behind a see-through layer, full shading.
The soft shadows of the light grid are left out, since they darken the floor and no thing on it.
"""

from typing import Any, NamedTuple

from keeneye.geometry import mipmap
from keeneye.geometry.arrays import Floats, Ints, Records, Triple
from keeneye.geometry.finish import material_of
from keeneye.geometry.instances import CLEAR_LAYER, row_of, stage_at
from keeneye.geometry.kernel import entry, f64, i64, kernel, subroutine
from keeneye.geometry.lanes import (
    F8,
    I8,
    LANES,
    M8,
    bits_of,
    gather,
    gather_int,
    lane,
    lane_numbers,
    load_int,
    local_floats,
    local_ints,
    lowest_bit,
    mask_of,
    maximum,
    select,
    splat,
    splat_int,
    store,
    to_float,
)
from keeneye.geometry.rays import sight_query
from keeneye.geometry.shape import geometry_at
from keeneye.geometry.triples import dot3, plus3, scale3
from keeneye.geometry.vectors import Vec, add, dot, mean_of, spread
from keeneye.render.buffers import scratch_at
from keeneye.render.canvas import NO_SURFACE, Canvas, Picture, place
from keeneye.render.channels import Samples, offsets_of, samples_in_row
from keeneye.render.facets import Facet, facet_of
from keeneye.render.fog import fog_between
from keeneye.render.illumination import Scene, has_layers, lamplight_up_to
from keeneye.render.lens import Lens, lens_of
from keeneye.render.lighting import Lighting, lighting_at
from keeneye.render.raster import Scratch, rasterise
from keeneye.render.shading import shade, sight_lines, sky_toward
from keeneye.render.sheets import append, eight_listed
from keeneye.render.surfels import surfels_at

UNLIT, LIT, READABLE = range(3)
_HAZIEST = 0.25  # the least share of its light that layers and fog must leave a pixel

# Faces lately met. Each has three functions of the offset from the eye, as four floats: its
# baked light, and its place in a lightmap.
_KEPT = 256
_LIGHT, _U, _V, _FLOATS = 0, 4, 8, 12
_ENTITY, _SURFACE, _WHOLE, _LIGHTMAP, _INTS = 0, 1, 2, 3, 5  # An address takes two ints.


class _Faces(NamedTuple):
    floats: Floats
    ints: Ints


class _Levels(NamedTuple):
    """The linear light that must be exceeded."""

    lit: float
    readable: float  # >= lit


@kernel
def _grade(levels: _Levels, light: F8, clarity: F8) -> I8:
    light = select(clarity >= _HAZIEST, light * clarity, 0.0)
    lit = select(light > levels.lit, splat_int(LIT), UNLIT)
    return select(light > levels.readable, splat_int(READABLE), lit)


@kernel
def _write_slope(facet: Facet, corners: Triple, out: Floats, at: int) -> None:
    """The function that has these values at the facet's corners."""
    first, second, third = corners
    slope = plus3(scale3(facet.second, second - first), scale3(facet.third, third - first))
    out[at], out[at + 1], out[at + 2] = slope
    out[at + 3] = first - dot3(slope, facet.corner)


@kernel
def _value(floats: Floats, at: int, offsets: Vec) -> F8:
    return dot(offsets, spread(floats[at:])) + floats[at + 3]


@kernel
def _mean3(color: Floats) -> float:
    return f64(color[0] + color[1] + color[2]) / 3


@subroutine
def _meet_face(scene: Scene, base: Triple, entity: int, surface: int, kept: _Faces) -> None:
    """Fills one place of `_Faces`. `_WHOLE` is whether the face has no light but that and lamps."""
    facet = facet_of(scene.stage, entity, surface, base)
    finish = geometry_at(scene.stage.instances[facet.row]["geometry"]).finish
    material, look = material_of(finish, facet.face), scene.lighting.looks[facet.row]
    a, b, c = finish.faces[facet.face, 0], finish.faces[facet.face, 1], finish.faces[facet.face, 2]
    more = _mean3(material["emission"]) + _mean3(look["emission"]) + material["unlit"]
    corners = (0.0, 0.0, 0.0)
    if material["lightmap"]:
        for axis in range(2):
            uvs = finish.lightmap_uvs[:, axis]
            places = (f64(uvs[a]), f64(uvs[b]), f64(uvs[c]))
            _write_slope(facet, places, kept.floats, _V if axis else _U)
    elif material["has_vertex_light"]:
        light = finish.vertex_light
        corners = (_mean3(light[a]), _mean3(light[b]), _mean3(light[c]))
    else:
        corners = (_mean3(look["ambient"]), _mean3(look["ambient"]), _mean3(look["ambient"]))
        more += _mean3(look["directed"])
    _write_slope(facet, corners, kept.floats, _LIGHT)
    kept.ints[_ENTITY], kept.ints[_SURFACE], kept.ints[_WHOLE] = entity, surface, more == 0
    kept.ints[_LIGHTMAP], kept.ints[_LIGHTMAP + 1] = (
        material["lightmap"],
        material["lightmap"] >> 32,
    )


@kernel
def _baked_light(
    scene: Scene, lens: Lens, faces: _Faces, samples: Samples, waiting: int
) -> tuple[F8, int]:
    """The least baked light on the `waiting` lanes, and a bit for each where that is all."""
    offsets, light, whole = offsets_of(lens, samples), splat(0.0), 0
    u = v = splat(0.0)
    while waiting:
        lightmap = mapped = 0
        untried = waiting
        while untried:
            slot = lowest_bit(untried)
            entity, surface = lane(samples.ids, slot), lane(samples.surfaces, slot)
            same = (samples.ids == entity) & (samples.surfaces == surface)
            untried &= ~bits_of(same)
            at = surface & _KEPT - 1
            kept = _Faces(faces.floats[at * _FLOATS :], faces.ints[at * _INTS :])
            if kept.ints[_SURFACE] != surface or kept.ints[_ENTITY] != entity:
                _meet_face(scene, lens.position, entity, surface, kept)
            own = i64(kept.ints[_LIGHTMAP + 1]) << 32 | i64(kept.ints[_LIGHTMAP]) & 0xFFFFFFFF
            if not own:
                light = select(same, _value(kept.floats, _LIGHT, offsets), light)
            elif lightmap and own != lightmap:
                continue
            else:
                lightmap, mapped = own, mapped | bits_of(same)
                u = select(same, _value(kept.floats, _U, offsets), u)
                v = select(same, _value(kept.floats, _V, offsets), v)
            waiting &= ~bits_of(same)
            whole |= bits_of(same) * kept.ints[_WHOLE]
        if lightmap:
            texel = mipmap.linear_color(mipmap.sample_finest(lightmap, u, v))
            light = select(mask_of(mapped), mean_of(texel), light)
    return light, whole


@subroutine
def _draw_layers(scratch: Scratch, scene: Scene, lens: Lens, owner: int, picture: Picture) -> None:
    """Leaves ids on the canvas wherever a layer may lie before the solid surface."""
    canvas = scratch.canvas
    for row in range(lens.height):
        for column in range(0, lens.width, LANES):
            at = place(column // LANES, row, lens.height)
            nearness = (1 - 3e-4) / samples_in_row(lens, picture, row, column).depth
            store(canvas.nearness, at, maximum(nearness, max(1 / lens.far, 1e-30)))
            store(canvas.ids, at, i64(lens.panorama))
            store(canvas.surfaces, at, NO_SURFACE)
    if not lens.panorama:
        rasterise(scratch, scene.stage, lens, sight_query(CLEAR_LAYER, owner, 0))


@kernel
def _clarity(scene: Scene, lens: Lens, samples: Samples) -> F8:
    """What fog leaves of the surfaces' light."""
    if not len(scene.lighting.fogs):
        return splat(1.0)
    rays, hits, _ = sight_lines(lens, samples)
    distance = select(hits.ids != 0, hits.distance, 0.0)
    return fog_between(scene.lighting.fogs, rays, splat(0.0), distance)[1]


@kernel
def _first_look(
    scene: Scene, lens: Lens, levels: _Levels, faces: _Faces, samples: Samples, wanted: M8
) -> tuple[I8, M8]:
    """Grades by ambient, baked and sky light, and says which of `wanted` more light may change."""
    surround, clarity = scene.lighting.surround[0], _clarity(scene, lens, samples)
    light, sky = splat(_mean3(surround["ambient"])), samples.ids == 0
    wanted &= (_grade(levels, light, clarity) != READABLE) & (clarity >= _HAZIEST)
    baked, whole = _baked_light(scene, lens, faces, samples, bits_of(wanted & ~sky))
    if bits_of(wanted & sky):
        rays, _, spread_angle = sight_lines(lens, samples)
        baked = select(sky, mean_of(sky_toward(surround, rays.direction, spread_angle)), baked)
    grades = _grade(levels, light + baked, clarity)
    settled = sky | mask_of(0 if len(scene.lighting.lights) else whole)
    return grades, wanted & (grades != READABLE) & ~settled


@subroutine
def _closer_look(scene: Scene, lens: Lens, levels: _Levels, samples: Samples) -> I8:
    """Grades surfaces that have no layer before them."""
    rays, hits, spread_angle = sight_lines(lens, samples)
    surfels = surfels_at(scene.stage, scene.lighting.looks, rays, hits, spread_angle, False)
    ambient, clarity = spread(scene.lighting.surround[0]["ambient"]), _clarity(scene, lens, samples)
    light = mean_of(add(ambient, add(surfels.baked, surfels.glow)))
    low, high = levels.lit / clarity, levels.readable / clarity
    return _grade(levels, lamplight_up_to(scene, rays.base, surfels, light, low, high), clarity)


@kernel
def _grade_listed(
    scene: Scene,
    lens: Lens,
    levels: _Levels,
    owner: int,
    picture: Picture,
    listed: Ints,
    layered: bool,
    grades: Ints,
) -> None:
    for first in range(0, len(listed), LANES):
        pixels, _ = eight_listed(listed, first, len(listed))
        columns, rows = pixels & 0xFFFF, pixels >> 16
        at = rows * lens.width + columns
        samples = Samples(
            to_float(columns) + lens.left,
            to_float(rows) + lens.top,
            gather(picture.depth, at),
            gather_int(picture.ids, at),
            gather_int(picture.surfaces, at),
        )
        if layered:
            look = shade(scene, lens, owner, samples)
            found = _grade(levels, look.light, look.clarity)
        else:
            found = _closer_look(scene, lens, levels, samples)
        for slot in range(LANES):
            grades[lane(at, slot)] = lane(found, slot)


@kernel
def _has_unlit_thing(scene: Scene, lens: Lens, picture: Picture, grades: Ints) -> bool:
    instances, pixels, level = scene.stage.instances, lens.width * lens.height, 0
    for at in range(0, pixels, LANES):
        ids = load_int(picture.ids, at)
        unlit = (load_int(grades, at) == UNLIT) & (lane_numbers() < pixels - at)
        waiting = bits_of(unlit & (ids != 0) & (ids != level))
        while waiting:
            level = lane(ids, lowest_bit(waiting))
            waiting &= ~bits_of(ids == level)
            if instances[row_of(instances, level)]["has_kind"]:
                return True
    return False


@kernel
def _without_grid_shadows(lighting: Lighting) -> Lighting:
    surround, lights, fogs, looks, casters, bounds = lighting
    return Lighting(surround, lights, fogs, looks, casters[:0], bounds)


@entry
def grade_pixels(
    scratch_address: int,
    eye: Records,
    arrays: tuple[Any, ...],
    stage: int,
    lighting: int,
    lit: float,
    readable: float,
    grades: Ints,
) -> bool:
    """Grades each pixel by the light of which a white thing there would show more than `lit`, or
    `readable`. Returns whether an entity with a kind has an unlit one.

    The scratch must hold two canvases, and `grades` a vector's worth of padding.
    """
    scene = Scene(stage_at(stage), _without_grid_shadows(lighting_at(lighting)), 0)
    scratch, lens, picture = scratch_at(scratch_address), lens_of(eye[0]), Picture(*arrays)
    levels, owner, layers = _Levels(lit, readable), i64(eye[0]["owner"]), has_layers(scene.stage)
    faces = _Faces(local_floats(3072), local_ints(1280))
    for at in range(_KEPT):
        faces.ints[at * _INTS + _ENTITY] = 0
    if layers:
        _draw_layers(scratch, scene, lens, owner, picture)
    canvas: Canvas = scratch.canvas
    spare = place((lens.width + LANES - 1) // LANES, 0, lens.height)
    unsettled, behind_layers = canvas.ids[spare:], canvas.surfaces[spare:]
    doubts = hazes = 0
    for row in range(lens.height):
        for column in range(0, lens.width, LANES):
            samples, strip = samples_in_row(lens, picture, row, column), column // LANES
            inside, hazy = lane_numbers() + column < lens.width, mask_of(0)
            if layers:
                hazy = load_int(canvas.ids, place(strip, row, lens.height)) != 0
            if len(scene.lighting.fogs):
                hazy |= samples.ids == 0  # How far the sky is takes a ray.
            found, doubtful = _first_look(scene, lens, levels, faces, samples, inside & ~hazy)
            store(grades, row * lens.width + column, found)
            doubts = append(unsettled, doubts, strip, row, doubtful)
            hazes = append(behind_layers, hazes, strip, row, inside & hazy)
    for layered in range(2):
        listed = behind_layers[:hazes] if layered else unsettled[:doubts]
        _grade_listed(scene, lens, levels, owner, picture, listed, layered > 0, grades)
    return _has_unlit_thing(scene, lens, picture, grades)
