"""Draws the eight triangles of a leaf.

Edges are homogeneous (Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous
Coordinates", 1997), so a triangle that reaches behind the eye needs no clipping. An edge or a
plane is a `Vec` whose value at picture coordinates (x, y) is X x + Y y + Z.
"""

from typing import NamedTuple

import numpy as np

from keeneye.geometry.arrays import Floats, Ints, Record
from keeneye.geometry.finish import Spot, blocks_sight
from keeneye.geometry.kernel import i64, kernel, subroutine
from keeneye.geometry.lanes import (
    F8,
    I8,
    LANES,
    M8,
    as_bits,
    bits_of,
    ceil,
    floor,
    lane_numbers,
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
    store,
    to_float,
    to_int,
)
from keeneye.geometry.shape import geometry_at
from keeneye.geometry.vectors import (
    Vec,
    add,
    choose,
    cross,
    dot,
    load_vec,
    pick,
    scale,
    store_vec,
    subtract,
)
from keeneye.render.canvas import Canvas, Rect, place, rect_at
from keeneye.render.projection import (
    NEAR,
    Extent,
    Screen,
    choose_extent,
    extent_of,
    join,
    pixels_within,
    project,
)

_THINNEST = 1e-5  # metres: a plane that passes this near the eye is seen edge on, and skipped
_FEW_ROWS = 12  # rows of strips up to which a triangle's whole rectangle is simply scanned

# Where a leaf's set-up is kept while its triangles are drawn one by one.
_EDGES, _PLANE, _NEAREST, _WEIGHTS = 0, 9 * LANES, 12 * LANES, 13 * LANES
_SETUP_SIZE = 16 * LANES
_RECTS_SIZE = 4 * LANES


class Triangle(NamedTuple):
    """One triangle, the same in every lane."""

    first: Vec  # the edges facing its first, second and third corner: positive inside
    second: Vec
    third: Vec
    plane: Vec  # its nearness
    nearest: F8
    entity: I8
    surface: I8


@kernel
def _direction(point: Vec, focal: float) -> tuple[Vec, F8]:
    shrink = 1.0 / (abs(point.x) + abs(point.y) + abs(point.z) * focal)
    return scale(point, shrink), shrink


@kernel
def _widened(edge: Vec, facing: F8, slack: float) -> Vec:
    return Vec(
        edge.x * facing, edge.y * facing, edge.z * facing + (abs(edge.x) + abs(edge.y)) * slack
    )


@kernel
def _beyond(a: Vec, b: Vec, c: Vec, x: float, y: float, w: float) -> M8:
    """Whether all three corners are on the positive side of a plane through the eye."""
    plane = Vec(splat(x), splat(y), splat(w))
    return minimum(minimum(dot(a, plane), dot(b, plane)), dot(c, plane)) > 0.0


@kernel
def _crossing_extent(a: Vec, b: Vec) -> Extent:
    """Where the part of an edge's first corner and its crossing of the near plane fall."""
    nothing = Extent(splat(np.inf), splat(-np.inf), splat(np.inf), splat(-np.inf))
    own = choose_extent(a.z >= NEAR, extent_of(a), nothing)
    # An edge that crosses runs off the picture toward (X, Y) of its point at W = 0.
    share_a, share_b = abs(b.z), abs(a.z)
    x, y = a.x * share_a + b.x * share_b, a.y * share_a + b.y * share_b
    doubt = (
        (abs(a.x) + abs(a.y)) * (share_a + NEAR) + (abs(b.x) + abs(b.y)) * (share_b + NEAR)
    ) * 1e-3
    crosses = (a.z >= NEAR) ^ (b.z >= NEAR)
    return Extent(
        select(~(crosses & (x <= doubt)), own.left, -np.inf),
        select(~(crosses & (x >= -doubt)), own.right, np.inf),
        select(~(crosses & (y <= doubt)), own.top, -np.inf),
        select(~(crosses & (y >= -doubt)), own.bottom, np.inf),
    )


@kernel
def _set_up(
    screen: Screen, projection: Floats, leaf: Record, mirrored: bool, setup: Floats, rects: Ints
) -> int:
    """Fills `setup` and `rects`, and returns a bit for each triangle that may cover a sample."""
    a = project(projection, load_vec(leaf["corners"], 0))
    b = project(projection, load_vec(leaf["corners"], 3))
    c = project(projection, load_vec(leaf["corners"], 6))
    nearest = minimum(minimum(a.z, b.z), c.z)
    extent = join(join(extent_of(a), extent_of(b)), extent_of(c))
    live = int(leaf["used"])
    if bits_of(nearest < NEAR):
        extent = join(join(_crossing_extent(a, b), _crossing_extent(b, c)), _crossing_extent(c, a))
        outside = _beyond(a, b, c, 1.0, 0.0, -screen.right - 1.0)
        outside |= _beyond(a, b, c, -1.0, 0.0, screen.left - 1.0)
        outside |= _beyond(a, b, c, 0.0, 1.0, -screen.bottom - 1.0)
        outside |= _beyond(a, b, c, 0.0, -1.0, screen.top - 1.0)
        live &= ~bits_of(outside)
    pixels = pixels_within(screen, extent, splat(screen.slack) * 4.0)
    live &= bits_of(pixels.any)
    if not live:
        return 0

    ab, bc, ca = subtract(b, a), subtract(c, b), subtract(a, c)
    normal = cross(ca, ab)
    volume = dot(normal, a)
    plane = scale(normal, 1.0 / volume)
    to_a, shrink_a = _direction(a, screen.focal)
    to_b, shrink_b = _direction(b, screen.focal)
    to_c, shrink_c = _direction(c, screen.focal)
    closeness = maximum(maximum(abs(plane.x), abs(plane.y)) * screen.focal, abs(plane.z))
    # Rounding blurs the plane of a huge triangle by more than `_THINNEST`.
    sharpness = minimum(minimum(shrink_a, shrink_b), shrink_c) * screen.focal * (1 / 1.5e-7)
    live &= bits_of(closeness < minimum(sharpness, 1 / _THINNEST))
    live &= ~(i64(leaf["one_sided"]) & bits_of((volume > 0.0) ^ mirrored))

    # The edge from p to q is a multiple of cross(p, q). Taking it as cross(p/|p| + q/|q|, q - p)
    # stays accurate whether the edge is tiny or its ends are very unequally far, and it is the
    # exact negative of the same edge in the neighbouring triangle, so no crack opens between them.
    facing = select(volume > 0.0, splat(1.0), -1.0)
    slack = screen.slack
    store_vec(setup, _EDGES, _widened(cross(add(to_b, to_c), bc), facing, slack))
    store_vec(setup, _EDGES + 3 * LANES, _widened(cross(add(to_c, to_a), ca), facing, slack))
    store_vec(setup, _EDGES + 6 * LANES, _widened(cross(add(to_a, to_b), ab), facing, slack))
    nearness = 1.0 / maximum(nearest, NEAR)
    square_on = (a.z == b.z) & (a.z == c.z)  # Its one depth is known, so spare it the rounding.
    store_vec(setup, _PLANE, choose(square_on, Vec(splat(0.0), splat(0.0), nearness), plane))
    store(setup, _NEAREST, nearness)
    if leaf["cutout"]:
        multiples = Vec(shrink_b + shrink_c, shrink_c + shrink_a, shrink_a + shrink_b)
        store_vec(setup, _WEIGHTS, multiples)
    store(rects, 0, pixels.left)
    store(rects, LANES, pixels.right)
    store(rects, 2 * LANES, pixels.top)
    store(rects, 3 * LANES, pixels.bottom)
    return live


@kernel
def _across_strip(screen: Screen, triangle: Triangle, rect: Rect, strip: int) -> tuple[Vec, F8]:
    """The three edges and the nearness in the columns of a strip, at y = 0."""
    columns = lane_numbers() + strip * LANES
    x = to_float(columns) + screen.left
    first, second, third, plane = triangle.first, triangle.second, triangle.third, triangle.plane
    within = (columns >= rect.left) & (columns <= rect.right)
    edges = Vec(
        select(within, first.x * x + first.z, -np.inf),
        second.x * x + second.z,
        third.x * x + third.z,
    )
    return edges, plane.x * x + plane.z


@kernel
def _test_row(
    canvas: Canvas, triangle: Triangle, edges: Vec, level: F8, y: F8, at: int
) -> tuple[M8, F8]:
    """Which pixels of a strip's row the triangle wins, and its nearness there."""
    up = -y
    inside = (edges.x >= triangle.first.y * up) & (edges.y >= triangle.second.y * up)
    inside &= edges.z >= triangle.third.y * up
    nearness = minimum(level + triangle.plane.y * y, triangle.nearest)
    # Positive floats are ordered as their bits are. A tie goes to the later surface, so that the
    # picture does not depend on the order of drawing, which hidden things could affect.
    old = as_bits(load(canvas.nearness, at))
    to_beat = select(triangle.surface > load_int(canvas.surfaces, at), old - 1, old)
    return inside & (as_bits(nearness) > to_beat), nearness


@kernel
def _write_row(canvas: Canvas, triangle: Triangle, wins: M8, nearness: F8, at: int) -> None:
    surfaces = select(wins, triangle.surface, load_int(canvas.surfaces, at))
    ids = select(wins, triangle.entity, load_int(canvas.ids, at))
    store(canvas.nearness, at, select(wins, nearness, load(canvas.nearness, at)))
    store(canvas.surfaces, at, surfaces)
    store(canvas.ids, at, ids)


@kernel
def _fill_strip(
    canvas: Canvas,
    screen: Screen,
    triangle: Triangle,
    rect: Rect,
    strip: int,
    top: int,
    bottom: int,
) -> None:
    edges, level = _across_strip(screen, triangle, rect, strip)
    y = splat(top) + screen.top
    at, last = place(strip, top, screen.height), place(strip, bottom, screen.height)
    while at <= last:
        wins, nearness = _test_row(canvas, triangle, edges, level, y, at)
        _write_row(canvas, triangle, wins, nearness, at)
        y += 1.0
        at += LANES


@kernel
def _narrow_rows(edge: Vec, left: F8, top: F8, bottom: F8) -> tuple[F8, F8]:
    """Narrows the spans of y in eight strips to where `edge` is positive somewhere."""
    best = maximum(edge.x * left + edge.z, edge.x * (left + 7.0) + edge.z)
    crossing = -best / edge.y
    top = select(edge.y > 0.0, maximum(crossing, top), top)
    bottom = select(edge.y < 0.0, minimum(crossing, bottom), bottom)
    return select(~((edge.y == 0.0) & (best < 0.0)), top, np.inf), bottom


@kernel
def _find_rows(screen: Screen, triangle: Triangle, rect: Rect, first: int, rows: Ints) -> int:
    """Stores the top and bottom row in eight strips, and returns a bit for each that has any."""
    strips = lane_numbers() + first
    left = to_float(strips * LANES) + screen.left
    top, bottom = splat(rect.top) + screen.top, splat(rect.bottom) + screen.top
    top, bottom = _narrow_rows(triangle.first, left, top, bottom)
    top, bottom = _narrow_rows(triangle.second, left, top, bottom)
    top, bottom = _narrow_rows(triangle.third, left, top, bottom)
    top, bottom = ceil(top - screen.top - 0.01), floor(bottom - screen.top + 0.01)
    store(rows, 0, to_int(minimum(top, rect.bottom)))
    store(rows, LANES, to_int(maximum(bottom, rect.top)))
    return bits_of((top <= bottom) & (strips <= rect.right >> 3))


@kernel
def _fill(canvas: Canvas, screen: Screen, triangle: Triangle, rect: Rect) -> None:
    first, last = rect.left >> 3, rect.right >> 3
    if (last - first + 1) * (rect.bottom - rect.top + 1) <= _FEW_ROWS:
        for strip in range(first, last + 1):
            _fill_strip(canvas, screen, triangle, rect, strip, rect.top, rect.bottom)
        return
    rows = local_ints(16)
    while first <= last:
        strips = _find_rows(screen, triangle, rect, first, rows)
        while strips:
            slot = lowest_bit(strips)
            strips &= strips - 1
            top, bottom = i64(rows[slot]), i64(rows[LANES + slot])
            _fill_strip(canvas, screen, triangle, rect, first + slot, top, bottom)
        first += LANES


@subroutine
def _fill_cutout(
    canvas: Canvas,
    screen: Screen,
    triangle: Triangle,
    rect: Rect,
    multiples: Vec,
    geometry: int,
    face: int,
) -> None:
    finish = geometry_at(geometry).finish
    for strip in range(rect.left >> 3, (rect.right >> 3) + 1):
        edges, level = _across_strip(screen, triangle, rect, strip)
        for row in range(rect.top, rect.bottom + 1):
            y, at = splat(row) + screen.top, place(strip, row, screen.height)
            wins, nearness = _test_row(canvas, triangle, edges, level, y, at)
            if bits_of(wins):
                # Each edge's value is in proportion to the share of the corner that faces it.
                first = (edges.x + triangle.first.y * y) / multiples.x
                second = (edges.y + triangle.second.y * y) / multiples.y
                third = (edges.z + triangle.third.y * y) / multiples.z
                total = first + second + third
                wins &= blocks_sight(finish, Spot(face, second / total, third / total))
                _write_row(canvas, triangle, wins, nearness, at)


@kernel
def draw_leaf(
    canvas: Canvas, screen: Screen, projection: Floats, instance: Record, leaf: Record, wanted: int
) -> None:
    """Draws the triangles that have a bit in `wanted`."""
    setup, rects = local_floats(_SETUP_SIZE), local_ints(_RECTS_SIZE)
    stretch = instance["scale"]
    live = _set_up(screen, projection, leaf, stretch[0] * stretch[1] * stretch[2] < 0, setup, rects)
    live &= wanted
    if instance["opacity"] < 1:  # Its sky faces hide nothing.
        live &= ~leaf["sky"]
    while live:
        slot = lowest_bit(live)
        live &= live - 1
        face = i64(leaf["faces"][slot])
        triangle = Triangle(
            pick(setup, _EDGES + slot),
            pick(setup, _EDGES + 3 * LANES + slot),
            pick(setup, _EDGES + 6 * LANES + slot),
            pick(setup, _PLANE + slot),
            splat(setup[_NEAREST + slot]),
            splat_int(0 if leaf["sky"] >> slot & 1 else instance["id"]),
            splat_int(instance["first_surface"] + face),
        )
        rect = rect_at(rects, slot)
        if leaf["cutout"] >> slot & 1:
            multiples = pick(setup, _WEIGHTS + slot)
            _fill_cutout(canvas, screen, triangle, rect, multiples, instance["geometry"], face)
        else:
            _fill(canvas, screen, triangle, rect)
