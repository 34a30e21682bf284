"""Compares two versions of a scene on the eye's own grid of samples, or on a finer one."""

import math

from keeneye.core.arrays import Triple
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import (
    I8,
    LANES,
    M8,
    bits_of,
    lane,
    load_int,
    lowest_bit,
    mask_of,
    select,
    splat_int,
    store,
)
from keeneye.jit.vec3 import cross3, dot3, minus3, plus3, scale3, unit3
from keeneye.render.camera import Camera
from keeneye.render.difference.contrast import (
    SQUARE_DEGREES,
    DiffObserver,
    color_distance,
    exact_total,
    solid_angle,
    tally_samples,
)
from keeneye.render.difference.diff_mask import (
    DiffBuffers,
    DiffScope,
    affected_rect,
    box_round_listed,
    diff_buffers_in,
    draw,
    list_candidates,
    list_marked,
    samples_at,
    shows_body,
)
from keeneye.render.difference.scene_pair import (
    EVERYWHERE,
    FEW_CASTERS,
    ScenePair,
    WholePair,
    narrowed,
)
from keeneye.render.difference.stimulus import clear_patch, is_recognized_still, will_be_recognized
from keeneye.render.raster.framebuffer import Rect, eight_listed, window_of
from keeneye.render.raster.projection import instance_rect, sphere_rect
from keeneye.render.raster.traversal import RasterScratch
from keeneye.render.shading.lit_view import shade
from keeneye.spatial.ray_query import sight_query
from keeneye.spatial.tlas import SOLID_LAYER, row_of

__internal__ = ("_FINE", "_NEARBY")  # for render/gpu

# A small instance is sampled on a grid aimed at it, this many samples from its middle to the edge
# of its bounding sphere. The grid moves with the instance, so its stimulus does not flicker.
_FINE, FINEST = 20, 60
TOO_FEW = 48  # differing samples, below which the finest grid is used
_PATCH = 8  # samples from the middle of a patch to its side
_BETWEEN_CHECKS = 2 * LANES  # samples
_NEARBY = math.radians(20)  # how far round an instance other motion counts as clutter


@kernel
def _aimed(eye: Camera, toward: Triple, tangent: float, half: int) -> Camera:
    """A square grid from the same place: `half` samples out to an angle with this `tangent`."""
    forward = unit3(toward)
    right = unit3(cross3(eye.down, forward))
    if dot3(right, right) == 0:
        right = eye.right
    far = eye.far if eye.panorama else eye.far / max(dot3(forward, eye.forward), 1e-3)
    return Camera(
        eye.position, right, cross3(forward, right), forward, half / tangent, far,
        0.5 - half, 0.5 - half, 2 * half, 2 * half, False, 4e-6 * half,
    )  # fmt: skip


@kernel
def _box_round(pair: ScenePair) -> tuple[Triple, Triple]:
    """The instance's box in both scenes."""
    a = pair.first.tlas.instances[pair.row]["bounds"]
    b = pair.second.tlas.instances[pair.row]["bounds"]
    low = (min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2]))
    return low, (max(a[3], b[3]), max(a[4], b[4]), max(a[5], b[5]))


@kernel
def _bounding_sphere(pair: ScenePair, eye: Camera) -> tuple[Triple, float]:
    """The offset from the eye, and the radius, of a sphere that holds the instance in both."""
    low, high = _box_round(pair)
    size = minus3(high, low)
    return minus3(plus3(low, scale3(size, 0.5)), eye.position), math.sqrt(dot3(size, size)) / 2


@kernel
def _ready_to_shade(
    whole: WholePair, buffers: DiffBuffers, camera: Camera, count: int
) -> ScenePair:
    box = EVERYWHERE
    if len(whole.pair.first.lighting.casters) > FEW_CASTERS:
        box = box_round_listed(buffers, camera, count)
    return narrowed(whole, box)


@subroutine
def compare(
    scratch: RasterScratch, whole: WholePair, grid: Camera, observer: DiffObserver, scope: DiffScope
) -> bool:
    """Adds to the observer's tally. Returns whether the scope made it leave out any of the body."""
    pair = narrowed(whole, _box_round(whole.pair)) if scope.sources else whole.pair
    rect = affected_rect(pair, grid, scope.sources)
    if rect.left > rect.right:
        return False
    camera = window_of(grid, rect)
    buffers = diff_buffers_in(scratch, camera)
    count = list_candidates(scratch, buffers, pair, camera, scope)
    if count:
        pair = _ready_to_shade(whole, buffers, camera, count)
    body = observer.tally["body"]
    step = _BETWEEN_CHECKS if scope.until_recognized else max(count, 1)
    for start in range(0, count, step):
        tally_samples(buffers, (start, min(start + step, count)), pair, camera, observer)
        # No pixel is larger than the one in the middle of the grid.
        more = (count - start + scope.elsewhere) * SQUARE_DEGREES / camera.focal**2
        is_last_grid = scope.until_recognized and body["samples"] >= TOO_FEW
        if is_last_grid and will_be_recognized(body, more, observer.keenness, observer.eye):
            return True
    return not scope.body and shows_body(buffers)


@kernel
def _tangent_of(pair: ScenePair, eye: Camera) -> float:
    """That of the angle from the instance's middle to its edge, or inf if no grid is aimed."""
    offset, radius = _bounding_sphere(pair, eye)
    square = dot3(offset, offset)
    # Two pixels more catch an instance so small that it lies between the eye's own samples.
    rect = sphere_rect(eye, offset, radius + 2 * math.sqrt(square) / eye.focal)
    if square < 2 * radius**2 or rect.left > rect.right:
        return math.inf
    return max(radius / math.sqrt(square - radius**2), 1e-4)


@kernel
def is_small(pair: ScenePair, eye: Camera) -> bool:
    """Whether `refine` is sure to replace what the eye's own grid makes of the body."""
    return _FINE / _tangent_of(pair, eye) > eye.focal


@kernel
def refine(scratch: RasterScratch, whole: WholePair, observer: DiffObserver, hasty: bool) -> bool:
    """Replaces the tally's "body", where it is small in the view. If `hasty`, it stops once the
    body is sure to be recognised, and says so."""
    eye, body, stopped = observer.eye, observer.tally["body"], False
    offset, tangent = _bounding_sphere(whole.pair, eye)[0], _tangent_of(whole.pair, eye)
    for half in (_FINE, FINEST):
        if half / tangent > eye.focal and (half == _FINE or body["samples"] < TOO_FEW):
            clear_patch(body)
            grid = _aimed(eye, offset, tangent, half)
            stopped = compare(scratch, whole, grid, observer, DiffScope(True, 0, hasty, 0))
    return stopped


@kernel
def is_plainly_recognized(scratch: RasterScratch, whole: WholePair, observer: DiffObserver) -> bool:
    """Whether the still body alone is enough. It shades no more samples than that takes."""
    eye, body = observer.eye, observer.tally["body"]
    left, right, top, bottom = instance_rect(eye, whole.pair.first.tlas.instances[whole.pair.row])
    clear_patch(body)
    # A patch in the middle of a large body is often enough, and takes little to draw.
    for half in (_PATCH, 1 << 20):
        x, y = (left + right) // 2, (top + bottom) // 2
        rect = Rect(
            max(x - half, left),
            min(x + half - 1, right),
            max(y - half, top),
            min(y + half - 1, bottom),
        )
        if left <= right and not is_small(whole.pair, eye):
            clear_patch(body)
            elsewhere = (right - left + 1) * (bottom - top + 1) if half == _PATCH else 0
            if compare(
                scratch, whole, window_of(eye, rect), observer, DiffScope(True, 0, True, elsewhere)
            ):
                return True
    stopped = refine(scratch, whole, observer, True)
    return stopped or is_recognized_still(body, observer.keenness, eye)


@kernel
def _moved(pair: ScenePair, ids: I8) -> M8:
    """Which lanes show an instance that is not the same in both scenes."""
    moved, waiting = 0, bits_of(ids != 0)
    while waiting:
        entity = lane(ids, lowest_bit(waiting))
        same = bits_of(ids == entity)
        waiting &= ~same
        row = row_of(pair.first.tlas.instances, entity)
        a, b = pair.first.tlas.instances[row], pair.second.tlas.instances[row]
        changed = a["geometry"] != b["geometry"]
        for axis in range(3):
            changed |= a["position"][axis] != b["position"][axis]
            changed |= a["rotation"][axis] != b["rotation"][axis]
        moved |= same if changed else 0
    return mask_of(moved)


@kernel
def find_clutter(scratch: RasterScratch, whole: WholePair, observer: DiffObserver) -> float:
    """The area near the instance that others change, where the scenes differ in all that moves."""
    pair, total = whole.pair, 0.0
    offset, radius = _bounding_sphere(pair, observer.eye)
    margin = math.sqrt(dot3(offset, offset)) * math.sin(_NEARBY)
    rect = sphere_rect(observer.eye, offset, radius + margin)
    if rect.left > rect.right:
        return total
    camera, query = window_of(observer.eye, rect), sight_query(SOLID_LAYER, pair.owner, 0)
    buffers, entity = diff_buffers_in(scratch, camera), pair.first.tlas.instances[pair.row]["id"]
    draw(scratch, buffers.first, pair.first, camera, query)
    draw(scratch, buffers.second, pair.second, camera, query)
    for at in range(0, len(buffers.marks), LANES):
        now, then = load_int(buffers.first.ids, at), load_int(buffers.second.ids, at)
        others = (_moved(pair, now) | _moved(pair, then)) & (now != entity) & (then != entity)
        store(buffers.marks, at, select(others, splat_int(1), 0))
    count = list_marked(buffers, camera)
    if count:
        pair = _ready_to_shade(whole, buffers, camera, count)
    for start in range(0, count, LANES):
        pixels, valid = eight_listed(buffers.listed, start, count)
        first = samples_at(buffers.first, camera, pixels)
        a = shade(pair.first, camera, pair.owner, first).color
        b = shade(pair.second, camera, pair.owner, samples_at(buffers.second, camera, pixels)).color
        differs = valid & (color_distance(a, b, observer.keenness) > observer.keenness["threshold"])
        area = select(differs, solid_angle(camera, first), 0.0)
        total += exact_total(area)
    return total
