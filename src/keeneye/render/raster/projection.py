"""Projects points, boxes and spheres onto the screen, and bounds the pixels that they cover.

A projected point is homogeneous, (X, Y, W): W is its depth, and (X / W, Y / W) its screen
coordinates. Boxes are made relative to the eye before they are rounded to float32.

A panorama is drawn in sectors, each projected on the plane that touches its cylinder in the middle.
A column of the cylinder is a straight line on that plane, so only the samples' places differ.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Record, Triple
from keeneye.jit.kernel import f32, f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    M8,
    bits_of,
    ceil,
    floor,
    greatest,
    lane,
    least,
    local_floats,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    to_float,
    to_int,
)
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    atan2,
    dot,
    grey,
    highest,
    lowest,
    scale,
    sine_and_cosine,
    splat3,
    subtract,
    taxicab,
)
from keeneye.render.camera import Camera
from keeneye.render.raster.framebuffer import Rect, join_rects, no_rect
from keeneye.spatial.tlas import anchor_of

NEAR = 1e-6  # metres; with a usual near plane, an eye against a wall would see through it

MARGIN = 0.01  # metres round a padded box; more than shadow rays are lifted off their surfaces

SECTORS = 3  # of a panorama, whatever its field of view, so that no window moves their borders
_SECTOR_ANGLE = 2 * math.pi / SECTORS

# A projection is 15 floats: an anchor in the mesh, where that projects to, and a 3x3 matrix.
_ANCHOR, _OFFSET, _COLUMNS = 0, 3, 6
PROJECTION_SIZE = 15


class ScreenGrid(NamedTuple):
    """What the rasteriser needs of a camera, in float32."""

    left: float  # bounds on where its samples are on the plane of projection
    right: float
    top: float
    bottom: float
    x: float  # the screen coordinates of column 0 and row 0
    y: float
    first: int  # the columns to draw, both ends included
    last: int
    height: int
    focal: float
    slack: float
    curved: bool  # whether it is a sector of a panorama
    middle: float  # the screen coordinate at which a sector touches its plane


class Extent(NamedTuple):
    """The bounds of eight things in screen coordinates."""

    left: F8
    right: F8
    top: F8
    bottom: F8


class Pixels(NamedTuple):
    """The samples within eight extents, both ends included."""

    left: I8
    right: I8
    top: I8
    bottom: I8
    any: M8


class Region(NamedTuple):
    rect: Rect
    inv_depth: float  # none of it is nearer than this


@kernel
def screen_of(camera: Camera) -> ScreenGrid:
    """The screen of a perspective camera."""
    right, bottom = camera.left + camera.width - 1, camera.top + camera.height - 1
    return ScreenGrid(
        f32(camera.left), f32(right), f32(camera.top), f32(bottom),
        f32(camera.left), f32(camera.top), 0, camera.width - 1, camera.height,
        f32(camera.focal), f32(camera.slack), False, f32(0),
    )  # fmt: skip


@subroutine
def sector_of(camera: Camera, index: int) -> tuple[Camera, ScreenGrid]:
    """A camera that faces one sector of a panorama, and its screen, which may have no columns."""
    position, right, down, forward, focal, far, x, y, width, height, _, slack = camera
    angle = (index - SECTORS // 2) * _SECTOR_ANGLE
    border = f64(f32(focal * _SECTOR_ANGLE / 2))  # rounded, so that every window subtracts exactly
    first = max(math.ceil((2 * index - SECTORS) * border - x), 0) if index else 0
    beyond = math.ceil((2 * index + 2 - SECTORS) * border - x) if index < SECTORS - 1 else width
    last = min(beyond, width) - 1
    left = math.tan((x + first) / focal - angle)
    rightmost = math.tan((x + last) / focal - angle)
    secant = math.sqrt(1 + max(left * left, rightmost * rightmost))
    top, bottom = min(y, y * secant), max(y + height - 1, (y + height - 1) * secant)
    screen = ScreenGrid(
        f32(left * focal), f32(rightmost * focal), f32(top), f32(bottom),
        f32(x), f32(y), first, last, height,
        f32(focal), f32(2 * slack), True, f32(angle * focal),
    )  # fmt: skip
    cosine, sine = (-0.5, math.copysign(math.sqrt(0.75), angle)) if angle else (1.0, 0.0)
    ahead = plus3(scale3(forward, cosine), scale3(right, sine))
    aside = minus3(scale3(right, cosine), scale3(forward, sine))
    return Camera(
        position, aside, down, ahead, focal, far, x, y, width, height, True, slack
    ), screen


@kernel
def on_plane(screen: ScreenGrid, columns: I8) -> tuple[F8, F8]:
    """Where a sector's columns are on its plane, and their cosines: y there is y / cosine."""
    across = to_float(columns) + screen.x - screen.middle
    sine, cosine = sine_and_cosine(across * (1.0 / screen.focal))
    return sine / cosine * screen.focal, cosine


@kernel
def _write_projected(camera: Camera, vector: Triple, out: Floats, at: int) -> None:
    out[at] = camera.focal * dot3(camera.right, vector)
    out[at + 1] = camera.focal * dot3(camera.down, vector)
    out[at + 2] = dot3(camera.forward, vector)


@kernel
def write_world_projection(camera: Camera, eye: Triple, out: Floats) -> None:
    """The projection of a space with the world's axes, in which the camera is at `eye`."""
    for axis in range(3):
        out[_ANCHOR + axis] = eye[axis]
        column = (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2))
        _write_projected(camera, column, out, _COLUMNS + 3 * axis)
    anchor = (f64(out[0]), f64(out[1]), f64(out[2]))
    _write_projected(camera, minus3(anchor, eye), out, _OFFSET)


@kernel
def write_projection(camera: Camera, instance: Record, root: Record, out: Floats) -> None:
    """The projection of an instance, whose hierarchy starts at `root`."""
    axes, (anchor, offset) = instance["axes"], anchor_of(instance, root, camera.position)
    for axis in range(3):
        column = scale3((axes[0, axis], axes[1, axis], axes[2, axis]), instance["scale"][axis])
        out[_ANCHOR + axis] = anchor[axis]
        _write_projected(camera, column, out, _COLUMNS + 3 * axis)
    _write_projected(camera, offset, out, _OFFSET)


@kernel
def _row(projection: Floats, at: int) -> Vec3x8:
    return splat3((projection[at], projection[at + 1], projection[at + 2]))


@kernel
def _terms(projection: Floats, points: Vec3x8) -> tuple[Vec3x8, Vec3x8, Vec3x8]:
    """What the x, the y and the z of each point add to its projection."""
    relative = subtract(points, _row(projection, _ANCHOR))
    return (
        add(scale(_row(projection, _COLUMNS), relative.x), _row(projection, _OFFSET)),
        scale(_row(projection, _COLUMNS + 3), relative.y),
        scale(_row(projection, _COLUMNS + 6), relative.z),
    )


@kernel
def project(projection: Floats, points: Vec3x8) -> Vec3x8:
    x, y, z = _terms(projection, points)
    return add(add(x, y), z)


@kernel
def extent_of(point: Vec3x8) -> Extent:
    """Where projected points in front of the eye fall."""
    inv_depth = 1.0 / point.z
    x, y = point.x * inv_depth, point.y * inv_depth
    return Extent(x, x, y, y)


@kernel
def join_extents(a: Extent, b: Extent) -> Extent:
    return Extent(
        minimum(a.left, b.left),
        maximum(a.right, b.right),
        minimum(a.top, b.top),
        maximum(a.bottom, b.bottom),
    )


@kernel
def choose_extent(mask: M8, a: Extent, b: Extent) -> Extent:
    return Extent(
        select(mask, a.left, b.left),
        select(mask, a.right, b.right),
        select(mask, a.top, b.top),
        select(mask, a.bottom, b.bottom),
    )


@subroutine
def _on_cylinder(extent: Extent, margin: F8, focal: float, middle: float) -> Extent:
    """Bounds in screen coordinates for what is within `margin` of `extent` on a sector's plane."""
    left = minimum(maximum((extent.left - margin) / focal, -2.0), 2.0)  # Tangents reach 1.74.
    right = maximum(minimum((extent.right + margin) / focal, 2.0), -2.0)
    inner, outer = maximum(maximum(left, -right), 0.0), maximum(-left, right)
    most, fewest = 1.0 / sqrt(inner * inner + 1.0), 1.0 / sqrt(outer * outer + 1.0)  # cosines
    top, bottom, one = extent.top - margin, extent.bottom + margin, splat(1.0)
    return Extent(
        atan2(left, one) * focal + middle,
        atan2(right, one) * focal + middle,
        minimum(top * most, top * fewest),
        maximum(bottom * most, bottom * fewest),
    )


@kernel
def pixels_within(screen: ScreenGrid, extent: Extent, margin: F8) -> Pixels:
    """The samples inside `extent` or within `margin` of it. A NaN bound is no bound."""
    if screen.curved:
        extent = _on_cylinder(extent, margin, screen.focal, screen.middle)
    first, last, rows = splat(screen.first), splat(screen.last), splat(screen.height - 1)
    left = maximum(ceil(extent.left - margin - screen.x), first)
    right = minimum(floor(extent.right + margin - screen.x), last)
    top = maximum(ceil(extent.top - margin - screen.y), 0.0)
    bottom = minimum(floor(extent.bottom + margin - screen.y), rows)
    return Pixels(
        to_int(minimum(left, last)),
        to_int(maximum(right, first)),
        to_int(minimum(top, rows)),
        to_int(maximum(bottom, 0.0)),
        (left <= right) & (top <= bottom),
    )


@kernel
def _edge_extent(base: Vec3x8, low: Vec3x8, high: Vec3x8) -> Extent:
    return join_extents(extent_of(add(base, low)), extent_of(add(base, high)))


@kernel
def _straddling_extent(screen: ScreenGrid, low: Vec3x8, high: Vec3x8) -> tuple[Extent, F8]:
    """Bounds, and least depth, for things that reach behind the eye, from their projected boxes.

    Such a thing runs off the screen on every side where it has points. If it has none on the
    left, say, it starts no sooner than X / W of its least X and greatest W.
    """
    farthest = 1.0 / high.z
    extent = Extent(
        select(low.x > 0.0, low.x * farthest, -np.inf),
        select(high.x < 0.0, high.x * farthest, np.inf),
        select(low.y > 0.0, low.y * farthest, -np.inf),
        select(high.y < 0.0, high.y * farthest, np.inf),
    )
    across = maximum(low.x, -high.x) / (max(screen.right, -screen.left) + 1)
    down = maximum(low.y, -high.y) / (max(screen.bottom, -screen.top) + 1)
    return extent, maximum(maximum(across, down), NEAR)


@kernel
def project_boxes(
    screen: ScreenGrid, projection: Floats, lows: Vec3x8, highs: Vec3x8
) -> tuple[Pixels, F8, F8]:
    """The samples that each of eight boxes may cover, and its least and greatest depth."""
    x0, y0, z0 = _terms(projection, lows)
    x1, y1, z1 = _terms(projection, highs)
    # These are summed as `project` sums, and rounding keeps order, so they hold to the last bit.
    low = add(add(lowest(x0, x1), lowest(y0, y1)), lowest(z0, z1))
    high = add(add(highest(x0, x1), highest(y0, y1)), highest(z0, z1))
    extent = join_extents(
        join_extents(_edge_extent(add(x0, y0), z0, z1), _edge_extent(add(x0, y1), z0, z1)),
        join_extents(_edge_extent(add(x1, y0), z0, z1), _edge_extent(add(x1, y1), z0, z1)),
    )
    nearest, straddles = low.z, low.z < NEAR
    if bits_of(straddles):
        wide, least_depth = _straddling_extent(screen, low, high)
        extent = choose_extent(straddles, wide, extent)
        nearest = select(straddles, least_depth, nearest)
    pixels = pixels_within(screen, extent, splat(screen.slack) * 32.0)
    in_view = pixels.any & (high.z >= NEAR)
    return Pixels(pixels.left, pixels.right, pixels.top, pixels.bottom, in_view), nearest, high.z


@kernel
def _tangents(aside: float, ahead: float, radius: float) -> tuple[float, float]:
    """The least and greatest aside / ahead in the part of a disc that is ahead."""
    distance = math.hypot(aside, ahead)
    if distance <= radius:
        return -1e9, 1e9
    angle, half, most = math.atan2(aside, ahead), math.asin(radius / distance), math.pi / 2 - 1e-9
    low, high = min(max(angle - half, -most), most), min(max(angle + half, -most), most)
    return math.tan(low), math.tan(high)


@kernel
def _rect_within(camera: Camera, left: float, right: float, top: float, bottom: float) -> Rect:
    """The pixels in and around bounds in screen coordinates."""
    x0, x1 = max(left - camera.left, 0.0), min(right - camera.left, camera.width - 1.0)
    y0, y1 = max(top - camera.top, 0.0), min(bottom - camera.top, camera.height - 1.0)
    rect = Rect(math.floor(x0), math.ceil(x1), math.floor(y0), math.ceil(y1))
    return rect if rect.left <= rect.right and rect.top <= rect.bottom else no_rect()


@kernel
def _panorama_rect(camera: Camera, offset: Triple, radius: float) -> Rect:
    right, ahead = dot3(offset, camera.right), dot3(offset, camera.forward)
    level = math.hypot(right, ahead)
    if level <= radius * 1.001:
        return Rect(0, camera.width - 1, 0, camera.height - 1)
    angle, half = math.atan2(right, ahead), math.asin(radius / level)
    if abs(angle) + half > math.pi:  # It shows at both sides.
        angle, half = 0.0, math.pi
    (top, bottom), focal = _tangents(dot3(offset, camera.down), level, radius), camera.focal
    left, right = (angle - half) * focal, (angle + half) * focal
    return _rect_within(camera, left, right, top * focal, bottom * focal)


@subroutine
def boxes_region(camera: Camera, low: Vec3x8, high: Vec3x8) -> Region:
    """The pixels that eight boxes, relative to the eye, can cover. Inside-out ones are ignored."""
    valid = (low.x <= high.x) & (low.y <= high.y) & (low.z <= high.z)
    if camera.panorama:
        rect, waiting, size = no_rect(), bits_of(valid), subtract(high, low)
        middle, squares = scale(add(low, high), splat(0.5)), dot(size, size)
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - 1
            x, y, z = lane(middle.x, slot), lane(middle.y, slot), lane(middle.z, slot)
            radius = math.sqrt(lane(squares, slot)) / 2
            rect = join_rects(rect, _panorama_rect(camera, (f64(x), f64(y), f64(z)), radius))
        return Region(rect, np.inf)
    projection = local_floats(PROJECTION_SIZE)
    write_world_projection(camera, (0.0, 0.0, 0.0), projection)
    pixels, nearest, _ = project_boxes(screen_of(camera), projection, low, high)
    shown, nowhere = valid & pixels.any & (nearest <= camera.far * 1.001), no_rect()
    rect = Rect(
        i64(least(select(shown, pixels.left, nowhere.left))),
        i64(greatest(select(shown, pixels.right, nowhere.right))),
        i64(least(select(shown, pixels.top, nowhere.top))),
        i64(greatest(select(shown, pixels.bottom, nowhere.bottom))),
    )
    return Region(rect, 1.001 / f64(least(select(shown, nearest, np.inf))))


@kernel
def padded(first: Triple, last: Triple, base: Triple) -> tuple[Vec3x8, Vec3x8]:
    """A box relative to `base`, with a margin."""
    low, high = splat3(minus3(first, base)), splat3(minus3(last, base))
    margin = grey((taxicab(low) + taxicab(high)) * 1e-6 + MARGIN)
    return subtract(low, margin), add(high, margin)


@kernel
def box_of(instance: Record, base: Triple) -> tuple[Vec3x8, Vec3x8]:
    return padded(triple_of(instance["bounds"]), triple_of(instance["bounds"][3:]), base)


@kernel
def instance_rect(camera: Camera, instance: Record) -> Rect:
    low, high = box_of(instance, camera.position)
    return boxes_region(camera, low, high).rect


@kernel
def sphere_rect(camera: Camera, offset: Triple, radius: float) -> Rect:
    """The pixels that a sphere at `offset` from the eye can cover."""
    if camera.panorama:
        return _panorama_rect(camera, offset, radius)
    ahead, focal = dot3(offset, camera.forward), camera.focal
    left, right = _tangents(dot3(offset, camera.right), ahead, radius)
    top, bottom = _tangents(dot3(offset, camera.down), ahead, radius)
    return _rect_within(camera, left * focal, right * focal, top * focal, bottom * focal)
