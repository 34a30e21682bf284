"""Shades a whole view, in blocks of eight pixels, to the same bits as `lit_view.shade` gives.

See-through layers, fog and the light grid's shadows each touch few pixels, but are slow to rule out
ray by ray. So each first marks the blocks that it may touch, and the rest are shaded without it.
"""

from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Records, Triple
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    LANES,
    M8,
    bits_of,
    lane,
    load_int,
    local_floats,
    local_ints,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
)
from keeneye.jit.vec3 import triple_of
from keeneye.jit.vec3x8 import Vec3x8, dot, grey, highest, load_stored, scale, taxicab
from keeneye.render.camera import Camera, camera_of, rays_through
from keeneye.render.channels import (
    BLOCK_HEIGHT,
    BLOCK_WIDTH,
    offsets_of,
    samples_in_block,
    samples_in_row,
    write_block,
)
from keeneye.render.draw_views import raster_size, scratch_at, scratch_for
from keeneye.render.raster.framebuffer import (
    VisibilityBuffer,
    background_inv_depth,
    raster_index,
    reset_pixels,
)
from keeneye.render.raster.projection import box_of, boxes_region, padded
from keeneye.render.raster.traversal import RasterScratch
from keeneye.render.raster.visibility_pass import draw_layer
from keeneye.render.shading.direct_light import LitScene, grid_shadow_rays, has_layers
from keeneye.render.shading.face_cache import FACE, FACE_INTS
from keeneye.render.shading.gamma_space import linear_of
from keeneye.render.shading.lit_view import is_prelit, prelit_radiance, shade_behind, sight_lines
from keeneye.render.shading.plain_faces import RUN, RUN_FLOATS, has_plain_light, shade_run
from keeneye.spatial.display import displayed
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import LightTables, lighting_at
from keeneye.spatial.ray_query import sight_query
from keeneye.spatial.tlas import CLEAR_LAYER, tlas_at

_LAYERS, _FOG, _SHADOWS = 1, 2, 4  # the bits of a block's mark
_CACHE_INTS = 128 * FACE_INTS  # enough faces for the rows of blocks at hand

# Shading finds layers by rays, which round otherwise than the rasteriser does. Marks allow for it.
_SLACK = 0.01  # pixels
_DEEPER = 1.005


class _MarkedView(NamedTuple):
    camera: Camera
    buffer: VisibilityBuffer
    marks: Ints  # for each block, row by row


def shade_picture(
    eye: Records, buffer: VisibilityBuffer, frame: Frame, linear: bool, out: Floats
) -> None:
    """The lit view of one `EYE` in an array, as three floats a pixel: radiance or colour."""
    pixels = raster_size(int(eye["width"][0]), int(eye["height"][0]))
    scratch = scratch_for(pixels, frame.most_nodes)
    _shade_picture(scratch.address, eye, tuple(buffer), frame.tlas, frame.lighting(), linear, out)


@kernel
def _block_at(camera: Camera, row: int, column: int) -> int:
    across = (camera.width + BLOCK_WIDTH - 1) // BLOCK_WIDTH
    return row // BLOCK_HEIGHT * across + column // BLOCK_WIDTH


@kernel
def _generous(camera: Camera) -> Camera:
    """The camera with more slack, and no far limit, as fog before the sky has none."""
    position, right, down, forward, focal, _, left, top, width, height, panorama, slack = camera
    axes, slack = (right, down, forward), slack + _SLACK
    return Camera(position, *axes, focal, np.inf, left, top, width, height, panorama, slack)


@kernel
def _clear_marks(view: _MarkedView) -> None:
    for at in range(_block_at(view.camera, view.camera.height - 1, view.camera.width - 1) + 1):
        view.marks[at] = 0


@subroutine
def _mark_layers(scratch: RasterScratch, view: _MarkedView, scene: LitScene, owner: int) -> None:
    """A layer may itself be in fog or in shadow, so it sets every bit."""
    (camera, buffer, marks), raster = view, scratch.raster
    for row in range(camera.height):
        for column in range(0, camera.width, LANES):
            inv_depth = (1 / _DEEPER) / samples_in_row(camera, buffer, row, column).depth
            inv_depth = maximum(inv_depth, background_inv_depth(camera.far * _DEEPER))
            at = raster_index(column // LANES, row, camera.height)
            reset_pixels(raster, at, inv_depth, 0)
    draw_layer(scratch, scene.tlas, _generous(camera), sight_query(CLEAR_LAYER, owner, 0))
    _clear_marks(view)
    for column in range(0, camera.width, LANES):
        inside = (1 << min(camera.width - column, LANES)) - 1
        for row in range(camera.height):
            at = raster_index(column // LANES, row, camera.height)
            drawn = bits_of(load_int(raster.ids, at) != 0) & inside
            if drawn & 0x0F:
                marks[_block_at(camera, row, column)] = _LAYERS | _FOG | _SHADOWS
            if drawn & 0xF0:
                marks[_block_at(camera, row, column) + 1] = _LAYERS | _FOG | _SHADOWS


@kernel
def _crosses_box(start: Vec3x8, way: Vec3x8, end: F8, low: Vec3x8, high: Vec3x8, margin: F8) -> M8:
    """Whether `start` + t x `way` comes within `margin` of a box, for some t from 0 to `end`."""
    begin = splat(0.0)
    for axis in range(3):
        slope = 1.0 / select(abs(way[axis]) > 1e-12, way[axis], 1e-12)
        a = (low[axis] - margin - start[axis]) * slope
        b = (high[axis] + margin - start[axis]) * slope
        begin, end = maximum(begin, minimum(a, b)), minimum(end, maximum(a, b))
    return begin <= end


@kernel
def _blocks(first: int, last: int, size: int) -> range:
    return range(first & -size, last + 1, size)


@subroutine
def _mark_fog(view: _MarkedView, first: Triple, last: Triple) -> None:
    camera, buffer, marks = view
    low, high = padded(first, last, camera.position)
    (rect, inv_depth), eye = boxes_region(_generous(camera), low, high), grey(splat(0.0))
    for row in _blocks(rect.top, rect.bottom, BLOCK_HEIGHT):
        for column in _blocks(rect.left, rect.right, BLOCK_WIDTH):
            samples = samples_in_block(camera, buffer, row, column)
            if bits_of(samples.depth * inv_depth >= 1.0):
                way = rays_through(camera, samples.x, samples.y)
                if bits_of(_crosses_box(eye, way, samples.depth * _DEEPER, low, high, eye.x)):
                    marks[_block_at(camera, row, column)] |= _FOG


@subroutine
def _mark_shadow(view: _MarkedView, scene: LitScene, caster: int) -> None:
    (camera, buffer, marks), lighting = view, scene.lighting
    swept, row_in_tlas = lighting.shadow_bounds[:, caster], i64(lighting.casters[caster])
    low, high = padded(triple_of(swept[:3]), triple_of(swept[3:]), camera.position)
    corner = highest(high, scale(low, splat(-1.0)))
    rect, inv_depth = boxes_region(_generous(camera), low, high)
    farthest = lane(sqrt(dot(corner, corner)), 0) * _DEEPER
    low, high = box_of(scene.tlas.instances[row_in_tlas], camera.position)
    for row in _blocks(rect.top, rect.bottom, BLOCK_HEIGHT):
        for column in _blocks(rect.left, rect.right, BLOCK_WIDTH):
            samples = samples_in_block(camera, buffer, row, column)
            near = (samples.depth * inv_depth >= 1.0) & (samples.depth <= farthest)
            if bits_of(near):
                points = offsets_of(camera, samples)
                rays = grid_shadow_rays(scene, row_in_tlas, camera.position, points, near)
                margin = taxicab(points) * 1e-4  # Shadow rays start a little off far surfaces.
                if bits_of(_crosses_box(points, rays.direction, rays.far, low, high, margin)):
                    marks[_block_at(camera, row, column)] |= _SHADOWS


@kernel
def _mark(scratch: RasterScratch, view: _MarkedView, scene: LitScene, owner: int) -> None:
    fogs = scene.lighting.fogs
    if has_layers(scene.tlas):
        _mark_layers(scratch, view, scene, owner)
    else:
        _clear_marks(view)
    for index in range(len(fogs)):
        _mark_fog(view, triple_of(fogs[index]["low"]), triple_of(fogs[index]["high"]))
    for caster in range(len(scene.lighting.casters)):
        _mark_shadow(view, scene, caster)


@kernel
def _with_only(scene: LitScene, mark: int) -> LitScene:
    """The scene without the fog or the casters, unless they are marked."""
    background, lights, fogs, appearances, casters, bounds, display = scene.lighting
    fogs = fogs[: len(fogs) if mark & _FOG else 0]
    casters = casters[: len(casters) if mark & _SHADOWS else 0]
    lighting = LightTables(background, lights, fogs, appearances, casters, bounds, display)
    return LitScene(scene.tlas, lighting, scene.without)


@kernel
def _radiance(
    scene: LitScene, faces: Records, view: _MarkedView, owner: int, row: int, column: int
) -> Vec3x8:
    camera, buffer, marks = view
    mark = marks[_block_at(camera, row, column)]
    rays, solid, spread_angle = sight_lines(camera, samples_in_block(camera, buffer, row, column))
    if is_prelit(scene) and not mark:
        return prelit_radiance(scene, faces, rays, solid, spread_angle)
    layered = mark & _LAYERS != 0
    return shade_behind(_with_only(scene, mark), owner, rays, solid, spread_angle, layered).radiance


@entry
def _shade_picture(
    scratch_address: int,
    eye: Records,
    arrays: tuple[Any, ...],
    tlas: int,
    lighting: int,
    linear: bool,
    out: Floats,
) -> None:
    scene, camera = LitScene(tlas_at(tlas), lighting_at(lighting), 0), camera_of(eye[0])
    scratch, buffer = scratch_at(scratch_address), VisibilityBuffer(*arrays)
    marks = scratch.raster.triangle_ids  # Once the layers are drawn, only their ids are read.
    view, owner = _MarkedView(camera, buffer, marks), i64(eye[0]["owner"])
    _mark(scratch, view, scene, owner)
    faces, levels = local_ints(_CACHE_INTS).view(FACE), local_floats(RUN_FLOATS)
    for index in range(len(faces)):
        faces[index]["entity"] = 0
    plain = is_prelit(scene) and has_plain_light(scene)
    for row in range(0, camera.height, BLOCK_HEIGHT):
        for first in range(0, camera.width, RUN * BLOCK_WIDTH):
            count, done = min((camera.width - first + BLOCK_WIDTH - 1) // BLOCK_WIDTH, RUN), 0
            if plain:
                own = marks[_block_at(camera, row, first) :][:count]
                done = shade_run(scene, faces, camera, buffer, (row, first), own, levels)
            for block in range(count):
                column = first + block * BLOCK_WIDTH
                if done >> block & 1:
                    value = linear_of(load_stored(levels, 3 * LANES * block))
                else:
                    value = _radiance(scene, faces, view, owner, row, column)
                if not linear:
                    value = displayed(scene.lighting.display, value)
                write_block(camera, row, column, value, out)
