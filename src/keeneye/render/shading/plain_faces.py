"""Shades plain faces, which are a texture under a lightmap, as most of a Quake 3 level is.

One block's arithmetic is a long chain, in which the processor mostly waits for the last result. So
a run of blocks takes each step together, as in a wavefront path tracer (Laine, Karras and Aila,
"Megakernels Considered Harmful", 2013). The steps are the very ones of `surface_sample`.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Records
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.simd import (
    LANES,
    as_bits,
    bits_of,
    from_bits,
    load,
    local_floats,
    local_ints,
    lowest_bit,
    mask_of,
    select,
    splat,
    store,
)
from keeneye.jit.vec3x8 import add, choose, grey, load_stored, multiply, scale, store_vec
from keeneye.render.camera import Camera
from keeneye.render.channels import BLOCK_WIDTH, samples_in_block
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.render.shading.direct_light import LitScene
from keeneye.render.shading.face_cache import (
    cached_face,
    lightmap_coordinates,
    texture_patch,
    triangle_of,
)
from keeneye.render.shading.lit_view import sight_lines
from keeneye.render.triangle_fetch import barycentric_on, next_triangle
from keeneye.spatial import mipmap
from keeneye.spatial.mipmap import Quad, QuadPair

RUN = 16  # blocks
RUN_FLOATS = RUN * 3 * LANES

# The stored vectors of a block.
_DIRECTION, _DISTANCE, _SPREAD, _IDS, _TRIANGLE_IDS = (row * LANES for row in (0, 3, 4, 5, 6))
_BLOCK_SIZE = 7 * LANES

# A look-up is the lanes of one block that share a texture and a lightmap. Its stored vectors are
# first its six coordinates, and then its quads in their place.
_LOOK_UP = np.dtype([("texture", "i8"), ("lightmap", "i8"), ("block", "i4"), ("lanes", "i4")])
_FINER, _COARSER, _LIGHT, _SHARE = (row * LANES for row in (0, 4, 8, 12))
_LOOK_UP_SIZE = 13 * LANES

_MOST_LOOK_UPS = RUN * LANES
_BLOCK_FLOATS, _LOOK_UP_FLOATS = RUN * _BLOCK_SIZE, _MOST_LOOK_UPS * _LOOK_UP_SIZE
_LOOK_UP_INTS = _MOST_LOOK_UPS * _LOOK_UP.itemsize // 4


class _LookUps(NamedTuple):
    rows: Records
    vectors: Floats


@kernel
def has_plain_light(scene: LitScene) -> bool:
    """Whether, in a scene that `is_prelit`, plain faces show just texture x lightmap."""
    background = scene.lighting.background[0]
    ambient = background["ambient"]
    return bool(background["gamma"] and ambient[0] + ambient[1] + ambient[2] == 0)


@kernel
def _cast_rays(
    camera: Camera, buffer: VisibilityBuffer, corner: tuple[int, int], marks: Ints, blocks: Floats
) -> int:
    """Stores the unmarked blocks that show no sky, and returns a bit for each."""
    stored = 0
    for block in range(len(marks)):
        samples = samples_in_block(camera, buffer, corner[0], corner[1] + block * BLOCK_WIDTH)
        if not (marks[block] or bits_of(samples.ids == 0)):
            (rays, hits, spread_angle), at = sight_lines(camera, samples), block * _BLOCK_SIZE
            store_vec(blocks, at + _DIRECTION, rays.direction)
            store(blocks, at + _DISTANCE, hits.distance)
            store(blocks, at + _SPREAD, spread_angle)
            store(blocks, at + _IDS, from_bits(hits.ids))
            store(blocks, at + _TRIANGLE_IDS, from_bits(hits.triangle_ids))
            stored |= 1 << block
    return stored


@kernel
def _list_block(
    scene: LitScene, faces: Records, camera: Camera, block: Floats, index: int, out: _LookUps
) -> int:
    """Lists a block's look-ups and counts them. It has none unless all its faces are plain."""
    direction, distance = load_stored(block, _DIRECTION), load(block, _DISTANCE)
    points = add(grey(splat(0.0)), scale(direction, distance))
    width, appearances = distance * load(block, _SPREAD), scene.lighting.appearances
    ids, triangle_ids = as_bits(load(block, _IDS)), as_bits(load(block, _TRIANGLE_IDS))
    waiting, count, last = (1 << LANES) - 1, 0, (0, 0)
    while waiting:
        entity, triangle_id, same = next_triangle(ids, triangle_ids, waiting)
        waiting &= ~bits_of(same)
        face = cached_face(faces, scene.tlas, appearances, entity, triangle_id, camera.position)
        if not face["plain"]:
            return 0
        fresh = face["texture"] != last[0] or face["lightmap"] != last[1]
        count, last = count + fresh, (face["texture"], face["lightmap"])
        row, at = out.rows[count - 1], (count - 1) * _LOOK_UP_SIZE
        row["texture"], row["lightmap"], row["block"] = last[0], last[1], index
        row["lanes"] = bits_of(same) | (0 if fresh else i64(row["lanes"]))
        bary = barycentric_on(triangle_of(face), points)
        coordinates = texture_patch(face, bary, direction, width) + lightmap_coordinates(face, bary)
        for each in coordinates:
            store(out.vectors, at, select(same | fresh, each, load(out.vectors, at)))
            at += LANES
    return count


@kernel
def _store_quad(vectors: Floats, at: int, quad: Quad) -> None:
    store(vectors, at, from_bits(quad.upper))
    store(vectors, at + LANES, from_bits(quad.lower))
    store(vectors, at + 2 * LANES, quad.across)
    store(vectors, at + 3 * LANES, quad.down)


@kernel
def _load_quad(vectors: Floats, at: int) -> Quad:
    upper, lower = as_bits(load(vectors, at)), as_bits(load(vectors, at + LANES))
    return Quad(upper, lower, load(vectors, at + 2 * LANES), load(vectors, at + 3 * LANES))


@kernel
def _find_texels(look_ups: _LookUps) -> None:
    for index in range(len(look_ups.rows)):
        row, own = look_ups.rows[index], look_ups.vectors[index * _LOOK_UP_SIZE :]
        u, v, blur_u = load_stored(own, 0)
        blur_v, light_u, light_v = load_stored(own, 3 * LANES)
        _store_quad(own, _LIGHT, mipmap.finest_quad(row["lightmap"], light_u, light_v))
        quads = mipmap.quads_over(row["texture"], u, v, blur_u, blur_v)
        _store_quad(own, _FINER, quads.finer)
        _store_quad(own, _COARSER, quads.coarser)
        store(own, _SHARE, quads.share)


@kernel
def _filter(look_ups: _LookUps, levels: Floats) -> None:
    product = grey(splat(0.0))
    for index in range(len(look_ups.rows)):
        row, own = look_ups.rows[index], look_ups.vectors[index * _LOOK_UP_SIZE :]
        light = mipmap.screen_color(mipmap.bilinear(row["lightmap"], _load_quad(own, _LIGHT)))
        quads = QuadPair(_load_quad(own, _FINER), _load_quad(own, _COARSER), load(own, _SHARE))
        color = mipmap.screen_color(mipmap.trilinear(row["texture"], quads))
        product = choose(mask_of(row["lanes"]), multiply(color, light), product)
        store_vec(levels, 3 * LANES * row["block"], product)


@subroutine
def shade_run(
    scene: LitScene,
    faces: Records,
    camera: Camera,
    buffer: VisibilityBuffer,
    corner: tuple[int, int],
    marks: Ints,
    levels: Floats,
) -> int:
    """Shades those of up to `RUN` blocks in a row that are unmarked and all plain.

    `corner` is the first one's row and column. It returns a bit for each block that it shaded, and
    stores that block's `SurfaceSamples.levels`.
    """
    blocks, vectors = local_floats(_BLOCK_FLOATS), local_floats(_LOOK_UP_FLOATS)
    rows, count, done = local_ints(_LOOK_UP_INTS).view(_LOOK_UP), 0, 0
    waiting = _cast_rays(camera, buffer, corner, marks, blocks)
    while waiting:
        block = lowest_bit(waiting)
        waiting &= waiting - 1
        out = _LookUps(rows[count:], vectors[count * _LOOK_UP_SIZE :])
        added = _list_block(scene, faces, camera, blocks[block * _BLOCK_SIZE :], block, out)
        count, done = count + added, done | (added > 0) << block
    _find_texels(_LookUps(rows[:count], vectors))
    _filter(_LookUps(rows[:count], vectors), levels)
    return done
