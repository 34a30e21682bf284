"""Front-to-back BVH traversal with occlusion culling: draws whatever is not already hidden.

Boxes wait in a bucket queue by their least depth, which gives nearly the true order over the whole
BVH without sorting. A box gets a depth test against what is drawn when its turn comes.
"""

from typing import NamedTuple

from keeneye.core.arrays import Floats, Ints, Record
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.pinned import CACHE_LINE
from keeneye.jit.prefetch import prefetch
from keeneye.jit.simd import (
    LANES,
    as_bits,
    bits_of,
    from_bits,
    greatest,
    lane,
    lane_numbers,
    least,
    load,
    load_int,
    local_floats,
    local_ints,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    splat_int,
    sqrt,
    store,
    to_float,
    to_int,
)
from keeneye.jit.vec3x8 import load_vec
from keeneye.render.camera import Camera
from keeneye.render.raster.framebuffer import RasterTarget, passes_depth_test, raster_index, rect_at
from keeneye.render.raster.projection import (
    PROJECTION_SIZE,
    SECTORS,
    ScreenGrid,
    on_plane,
    project_boxes,
    screen_of,
    sector_of,
    write_projection,
    write_world_projection,
)
from keeneye.render.raster.triangles import draw_leaf
from keeneye.spatial.blas import LEAF, TriangleTree, geometry_at
from keeneye.spatial.bvh import NODE
from keeneye.spatial.ray_query import LIGHT, SIGHT, RayQuery, admits
from keeneye.spatial.tlas import SOLID_LAYER, Tlas, from_origin

OUTLINE = -1  # the mode of a query that is as `SIGHT`, but draws cut-outs without their gaps

# An opened node leaves these vectors in the queue's memory, after the four of its rectangles.
# A box is an index into the first vector. Each bucket is a linked list from `heads`, through _NEXT.
_INV_DEPTH, _CHILD, _BUCKET, _NEXT = (row * LANES for row in range(4, 8))
INTS_PER_NODE = 8 * LANES
_NODE_BYTES, _LEAF_BYTES = NODE.itemsize, LEAF.itemsize
_BUCKETS = 64
_DONE = 2**31 - 1


class RasterScratch(NamedTuple):
    """One thread's working memory."""

    raster: RasterTarget
    outer: Ints  # INTS_PER_NODE for each node of the TLAS
    inner: Ints  # and for each node of the largest BLAS


class _BucketQueue(NamedTuple):
    filled: int  # a bit for each bucket with a box in it
    used: int  # ints of memory
    first_bits: int  # the nearest bucket's depth, as the bits of a float32
    buckets_per_bit: float  # so that buckets are even in the logarithm of depth


@kernel
def _open(
    queue: _BucketQueue,
    heads: Ints,
    memory: Ints,
    screen: ScreenGrid,
    projection: Floats,
    node: Record,
) -> tuple[_BucketQueue, int]:
    """Queues the children of `node` that are in view, and gives a bit for each."""
    lows, highs = load_vec(node["bounds"], 0), load_vec(node["bounds"], 3)
    pixels, nearest, farthest = project_boxes(screen, projection, lows, highs)
    filled, at, first_bits, buckets_per_bit = queue
    if at == 0:  # The root sets the range. A positive float's bits grow nearly as its logarithm.
        deepest = greatest(farthest)
        first_bits = least(as_bits(maximum(nearest, deepest / 512)))
        buckets_per_bit = _BUCKETS / (max(lane(as_bits(splat(deepest)), 0) - first_bits, 0) + 1)
    buckets = to_float(as_bits(nearest) - first_bits) * buckets_per_bit
    store(memory, at, pixels.left)
    store(memory, at + LANES, pixels.right)
    store(memory, at + 2 * LANES, pixels.top)
    store(memory, at + 3 * LANES, pixels.bottom)
    store(memory, at + _INV_DEPTH, as_bits(1.00001 / nearest))
    store(memory, at + _CHILD, load_int(node["children"], 0))
    store(memory, at + _BUCKET, to_int(minimum(maximum(buckets, 0.0), _BUCKETS - 1)))
    queued = waiting = bits_of(pixels.any) & node["used"]
    while waiting:
        box = at + lowest_bit(waiting)
        waiting &= waiting - 1
        bucket = memory[box + _BUCKET]
        memory[box + _NEXT] = heads[bucket]
        heads[bucket] = box
        filled |= 1 << bucket
    return _BucketQueue(filled, at + INTS_PER_NODE, first_bits, buckets_per_bit), queued


@kernel
def _next_visible(
    queue: _BucketQueue, heads: Ints, memory: Ints, raster: RasterTarget, height: int
) -> tuple[_BucketQueue, int]:
    """Takes boxes from the queue until one is not hidden, and returns its child, or `_DONE`."""
    filled, child = queue.filled, _DONE
    while filled:
        bucket = lowest_bit(filled)
        box = heads[bucket]
        heads[bucket] = memory[box + _NEXT]
        filled ^= (heads[bucket] < 0) << bucket  # Clears the bit of an emptied bucket.
        inv_depth = lane(from_bits(splat_int(memory[box + _INV_DEPTH])), 0)
        if passes_depth_test(raster, height, rect_at(memory, box), inv_depth):
            child = memory[box + _CHILD]
            break
    return _BucketQueue(filled, queue.used, queue.first_bits, queue.buckets_per_bit), child


@kernel
def _empty_queue(heads: Ints) -> _BucketQueue:
    for at in range(0, _BUCKETS, LANES):
        store(heads, at, -1)
    return _BucketQueue(0, 0, 0, 0.0)


@kernel
def _prefetch_children(tree: TriangleTree, node: Record, queued: int) -> None:
    """A level's hierarchy outgrows the nearer caches, and a box waits long enough to be fetched."""
    nodes, leaves = i64(tree.nodes.ctypes.data), i64(tree.leaves.ctypes.data)
    while queued:
        child = i64(node["children"][lowest_bit(queued)])
        queued &= queued - 1
        address = nodes + child * _NODE_BYTES if child >= 0 else leaves + ~child * _LEAF_BYTES
        for offset in range(0, _LEAF_BYTES, CACHE_LINE):  # For a node too, which saves a branch.
            prefetch(address + offset)


@subroutine
def _draw_faces(
    scratch: RasterScratch,
    camera: Camera,
    screen: ScreenGrid,
    instance: Record,
    solid: bool,
    mode: int,
    write_ids: bool,
) -> None:
    geometry = geometry_at(instance["geometry"])
    tree = geometry.solid if solid else geometry.clear
    projection, heads = local_floats(PROJECTION_SIZE), local_ints(_BUCKETS)
    write_projection(camera, instance, tree.nodes[0], projection)
    queue, child = _empty_queue(heads), 0
    while child != _DONE:
        if child >= 0:
            node = tree.nodes[child]
            queue, queued = _open(queue, heads, scratch.inner, screen, projection, node)
            _prefetch_children(tree, node, queued)
        else:
            leaf = tree.leaves[~child]
            wanted = i64(leaf["used"] & ~leaf["adds"] if mode == LIGHT else leaf["used"])
            if wanted:
                faces = wanted, 0 if mode == OUTLINE else i64(leaf["cutout"])
                draw_leaf(scratch.raster, screen, projection, instance, leaf, faces, write_ids)
        queue, child = _next_visible(queue, heads, scratch.inner, scratch.raster, screen.height)


@kernel
def draw_instance(scratch: RasterScratch, camera: Camera, instance: Record) -> None:
    """Draws the solid faces of an instance on `scratch.raster`, in perspective."""
    _draw_faces(scratch, camera, screen_of(camera), instance, True, SIGHT, True)


@subroutine
def _rescale(raster: RasterTarget, screen: ScreenGrid, to_plane: bool) -> None:
    """Turns a sector's inverse distances into inverse depths before its plane, or back."""
    for strip in range(screen.first >> 3, (screen.last >> 3) + 1):
        columns = lane_numbers() + strip * LANES
        own = (columns >= screen.first) & (columns <= screen.last)
        _, cosine = on_plane(screen, columns)
        for row in range(screen.height):
            slope = (splat(row) + screen.y) / screen.focal
            length, at = sqrt(slope * slope + 1.0), raster_index(strip, row, screen.height)
            factor = length / cosine if to_plane else cosine / length
            store(raster.inv_depth, at, load(raster.inv_depth, at) * select(own, factor, 1.0))


@subroutine
def rasterise(
    scratch: RasterScratch, tlas: Tlas, camera: Camera, query: RayQuery, implicit_row: int
) -> None:
    """Draws one layer of the TLAS on `scratch.raster`, as if all its faces blocked sight.

    A `LIGHT` query leaves out the faces that only add light. The instance in `implicit_row` writes
    no entity id (see `visibility_pass`); -1 is none.
    """
    facing, screen = camera, screen_of(camera)
    for index in range(SECTORS if camera.panorama else 1):
        if camera.panorama:
            facing, screen = sector_of(camera, index)
            if screen.first > screen.last:
                continue
            _rescale(scratch.raster, screen, True)
        _draw_instances(scratch, tlas, facing, screen, query, implicit_row)
        if camera.panorama:
            _rescale(scratch.raster, screen, False)


@kernel
def _draw_instances(
    scratch: RasterScratch,
    tlas: Tlas,
    camera: Camera,
    screen: ScreenGrid,
    query: RayQuery,
    implicit_row: int,
) -> None:
    solid = query.layer == SOLID_LAYER
    nodes = tlas.solid if solid else tlas.clear
    projection, heads = local_floats(PROJECTION_SIZE), local_ints(_BUCKETS)
    write_world_projection(camera, from_origin(nodes, camera.position), projection)
    queue, child = _empty_queue(heads), 0
    while child != _DONE:
        if child >= 0:
            queue, _ = _open(queue, heads, scratch.outer, screen, projection, nodes[child])
        elif admits(query, tlas, ~child):
            instance, write_ids = tlas.instances[~child], ~child != implicit_row
            _draw_faces(scratch, camera, screen, instance, solid, query.mode, write_ids)
            if instance["opacity"] < 1:
                _draw_faces(scratch, camera, screen, instance, True, query.mode, write_ids)
        queue, child = _next_visible(queue, heads, scratch.outer, scratch.raster, screen.height)
