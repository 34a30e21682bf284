"""Triangle rasterisation: sets up the eight triangles of a leaf at once, then fills each in turn.

Edges are homogeneous (Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous
Coordinates", 1997), so a triangle that reaches behind the eye needs no clipping. An edge or a
plane is a `Vec3x8` (X, Y, Z), whose value at screen coordinates (x, y) is X x + Y y + Z.

Each column of a strip is covered from one height to another, so a row evaluates no edge. There is
no top-left fill rule: edges are slightly widened and are inclusive, so neighbours overlap
and leave no crack. The depth test picks between them, and a tie goes to the greater triangle id.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Record
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    M8,
    as_bits,
    bits_of,
    ceil,
    floor,
    greatest,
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
    store,
    to_float,
    to_int,
)
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    cross,
    dot,
    highest,
    load_vec,
    lowest,
    scale,
    splat_stored,
    store_vec,
    subtract,
)
from keeneye.render.raster.framebuffer import RasterTarget, Rect, raster_index, rect_at, strips_of
from keeneye.render.raster.projection import (
    NEAR,
    Extent,
    ScreenGrid,
    choose_extent,
    extent_of,
    join_extents,
    on_plane,
    pixels_within,
    project,
)
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.material_table import Barycentric, blocks_sight
from keeneye.spatial.ray_query import THINNEST
from keeneye.spatial.tlas import ids_of_face, is_mirrored

_KEEP_IDS = -1
_FEW_ROWS = 12  # rows of strips up to which a triangle's whole rectangle is simply scanned

# The set-up of eight triangles, as stored vectors.
_SLOPES = 0  # of its three edges, as lines y = slope x + offset
_TOPS = 3 * LANES  # the offset of each edge that the triangle is below; else -inf
_BOTTOMS = 6 * LANES  # the offset of each edge that it is above; else inf
_PLANE = 9 * LANES  # its inverse depth
_NEAREST = 12 * LANES  # its greatest inverse depth
_BARYCENTRICS = 13 * LANES  # for cut-outs: three planes, in proportion to its barycentrics
_SETUP_SIZE = 22 * LANES


class _ScreenTriangle(NamedTuple):
    setup: Floats  # from the triangle's own lane on
    rect: Rect
    entity: int  # or `_KEEP_IDS`, to leave the ids as they are
    triangle_id: int


class _Strip(NamedTuple):
    """A triangle in eight columns."""

    top: F8  # screen coordinates, both ends included
    bottom: F8
    level: F8  # its inverse depth at y = 0
    tilt: F8  # and the change in that per row
    nearest: F8
    triangle_id: I8


@kernel
def _greatest3(values: Vec3x8) -> F8:
    return maximum(maximum(values.x, values.y), values.z)


@kernel
def _least3(values: Vec3x8) -> F8:
    return minimum(minimum(values.x, values.y), values.z)


@kernel
def _strip_at(triangle: _ScreenTriangle, columns: I8, x: F8) -> _Strip:
    setup, rect = triangle.setup, triangle.rect
    within = (columns >= rect.left) & (columns <= rect.right)
    rises, plane = scale(splat_stored(setup, _SLOPES), x), splat_stored(setup, _PLANE)
    return _Strip(
        select(within, _greatest3(add(rises, splat_stored(setup, _TOPS))), np.inf),
        _least3(add(rises, splat_stored(setup, _BOTTOMS))),
        plane.x * x + plane.z,
        plane.y,
        splat(setup[_NEAREST]),
        splat_int(triangle.triangle_id),
    )


@kernel
def _flat_strip(screen: ScreenGrid, triangle: _ScreenTriangle, index: int) -> _Strip:
    columns = lane_numbers() + index * LANES
    return _strip_at(triangle, columns, to_float(columns) + screen.x)


@kernel
def _any_strip(screen: ScreenGrid, triangle: _ScreenTriangle, index: int) -> tuple[_Strip, F8, F8]:
    """Also gives the columns' x on the plane, and the factor that takes y there."""
    columns = lane_numbers() + index * LANES
    x, cosine = to_float(columns) + screen.x, splat(1.0)
    if screen.curved:
        x, cosine = on_plane(screen, minimum(maximum(columns, screen.first), screen.last))
    top, bottom, level, tilt, nearest, triangle_id = _strip_at(triangle, columns, x)
    secant = 1.0 / cosine
    return (
        _Strip(top * cosine, bottom * cosine, level, tilt * secant, nearest, triangle_id),
        x,
        secant,
    )


@kernel
def _test_row(raster: RasterTarget, strip: _Strip, y: F8, at: int) -> tuple[M8, F8]:
    """Which pixels of a strip's row the triangle wins, and its inverse depth there."""
    inv_depth = minimum(strip.level + strip.tilt * y, strip.nearest)
    # Positive floats are ordered as their bits are, so `old - 1` turns > into >=. Breaking ties by
    # id keeps the picture independent of the order of drawing, which hidden things could affect.
    old = as_bits(load(raster.inv_depth, at))
    to_beat = select(strip.triangle_id > load_int(raster.triangle_ids, at), old - 1, old)
    return (y >= strip.top) & (y <= strip.bottom) & (as_bits(inv_depth) > to_beat), inv_depth


@kernel
def _write_row(
    raster: RasterTarget, triangle: _ScreenTriangle, wins: M8, inv_depth: F8, at: int
) -> None:
    triangle_ids = select(wins, splat_int(triangle.triangle_id), load_int(raster.triangle_ids, at))
    store(raster.inv_depth, at, select(wins, inv_depth, load(raster.inv_depth, at)))
    store(raster.triangle_ids, at, triangle_ids)
    if triangle.entity != _KEEP_IDS:
        store(raster.ids, at, select(wins, splat_int(triangle.entity), load_int(raster.ids, at)))


@kernel
def _may_win(raster: RasterTarget, strip: _Strip, y: F8, at: int, last: int) -> bool:
    """An early depth test of these rows, in under half the time that filling them takes."""
    ahead = splat(-np.inf)
    while at <= last:
        lead = strip.level + strip.tilt * y - load(raster.inv_depth, at)
        ahead = maximum(minimum(lead, minimum(y - strip.top, strip.bottom - y)), ahead)
        y += 1.0
        at += LANES
    return bits_of(ahead >= 0.0) != 0


@kernel
def _fill_strip(
    raster: RasterTarget,
    screen: ScreenGrid,
    triangle: _ScreenTriangle,
    strip: _Strip,
    place: tuple[int, int, int],
    test_first: bool,
) -> None:
    """`place` is the strip's index, and its top and bottom row."""
    index, top, bottom = place
    y = to_float(splat_int(top)) + screen.y
    at, last = raster_index(index, top, screen.height), raster_index(index, bottom, screen.height)
    if test_first and not _may_win(raster, strip, y, at, last):
        return
    while at <= last:
        wins, inv_depth = _test_row(raster, strip, y, at)
        _write_row(raster, triangle, wins, inv_depth, at)
        y += 1.0
        at += LANES


@kernel
def _find_rows(screen: ScreenGrid, triangle: _ScreenTriangle, first: int, rows: Ints) -> int:
    """Stores the top and bottom row in eight strips, and returns a bit for each that has any."""
    setup, rect, columns = triangle.setup, triangle.rect, (lane_numbers() + first) * LANES
    slopes = splat_stored(setup, _SLOPES)
    left = scale(slopes, to_float(maximum(columns, rect.left)) + screen.x)
    right = scale(slopes, to_float(minimum(columns + (LANES - 1), rect.right)) + screen.x)
    top = _greatest3(add(lowest(left, right), splat_stored(setup, _TOPS)))
    bottom = _least3(add(highest(left, right), splat_stored(setup, _BOTTOMS)))
    top = maximum(ceil(top - screen.y), rect.top)
    bottom = minimum(floor(bottom - screen.y), rect.bottom)
    store(rows, 0, to_int(minimum(top, rect.bottom)))
    store(rows, LANES, to_int(maximum(bottom, rect.top)))
    return bits_of((top <= bottom) & (columns <= rect.right))


@kernel
def _fill(
    raster: RasterTarget, screen: ScreenGrid, triangle: _ScreenTriangle, test_first: bool
) -> None:
    """`test_first` is for a triangle that is likely to be hidden: see `_may_win`."""
    rect = triangle.rect
    first, last = rect.left >> 3, rect.right >> 3
    if (last - first + 1) * (rect.bottom - rect.top + 1) <= _FEW_ROWS:
        for index in range(first, last + 1):
            strip = _flat_strip(screen, triangle, index)
            _fill_strip(raster, screen, triangle, strip, (index, rect.top, rect.bottom), False)
        return
    rows = local_ints(16)
    while first <= last:
        strips = _find_rows(screen, triangle, first, rows)
        while strips:
            slot = lowest_bit(strips)
            strips &= strips - 1
            place = first + slot, i64(rows[slot]), i64(rows[LANES + slot])
            strip = _flat_strip(screen, triangle, first + slot)
            _fill_strip(raster, screen, triangle, strip, place, test_first)
        first += LANES


@subroutine
def _fill_curved(raster: RasterTarget, screen: ScreenGrid, triangle: _ScreenTriangle) -> None:
    """On a cylinder an edge is not straight, so each strip finds its rows from its own columns."""
    rect = triangle.rect
    for index in strips_of(rect):
        strip = _any_strip(screen, triangle, index)[0]
        top = maximum(ceil(strip.top - screen.y) - 1.0, rect.top)  # a row more, for rounding
        bottom = minimum(floor(strip.bottom - screen.y) + 1.0, rect.bottom)
        covered = (top <= bottom) & (strip.top <= strip.bottom)
        if bits_of(covered):
            first, last = (
                least(select(covered, top, np.inf)),
                greatest(select(covered, bottom, 0.0)),
            )
            _fill_strip(raster, screen, triangle, strip, (index, i64(first), i64(last)), False)


@kernel
def _value_of(plane: Vec3x8, x: F8, y: F8) -> F8:
    return plane.x * x + plane.z + plane.y * y


@subroutine
def _fill_cutout(
    raster: RasterTarget, screen: ScreenGrid, triangle: _ScreenTriangle, geometry: int, face: int
) -> None:
    """Fills the pixels at which the face's texture blocks sight."""
    table, (setup, rect, _, _) = geometry_at(geometry).material_table, triangle
    for index in strips_of(rect):
        strip, x, secant = _any_strip(screen, triangle, index)
        for row in range(rect.top, rect.bottom + 1):
            y, at = splat(row) + screen.y, raster_index(index, row, screen.height)
            wins, inv_depth = _test_row(raster, strip, y, at)
            if bits_of(wins):
                y *= secant
                second = _value_of(splat_stored(setup, _BARYCENTRICS + 3 * LANES), x, y)
                third = _value_of(splat_stored(setup, _BARYCENTRICS + 6 * LANES), x, y)
                total = _value_of(splat_stored(setup, _BARYCENTRICS), x, y) + second + third
                wins &= blocks_sight(table, Barycentric(face, second / total, third / total))
                _write_row(raster, triangle, wins, inv_depth, at)


@kernel
def _direction(point: Vec3x8, focal: float) -> tuple[Vec3x8, F8]:
    """The point at about unit length, and the factor that made it so."""
    shrink = 1.0 / (abs(point.x) + abs(point.y) + abs(point.z) * focal)
    return scale(point, shrink), shrink


@kernel
def _widened(edge: Vec3x8, facing: F8, slack: float) -> Vec3x8:
    """The edge, positive inside the triangle and moved outward by `slack` pixels."""
    return Vec3x8(
        edge.x * facing, edge.y * facing, edge.z * facing + (abs(edge.x) + abs(edge.y)) * slack
    )


@kernel
def _store_line(setup: Floats, at: int, edge: Vec3x8) -> None:
    """Solves the edge for y. A vertical one is tilted, by far less than the slack, for a slope."""
    below = edge.y > 0.0
    lean = maximum(abs(edge.y), (abs(edge.x) + abs(edge.z)) * 1e-12 + 1e-37)
    factor = select(below, splat(-1.0), 1.0) / lean
    store(setup, _SLOPES + at, edge.x * factor)
    store(setup, _TOPS + at, select(below, edge.z * factor, -np.inf))
    store(setup, _BOTTOMS + at, select(below, splat(np.inf), edge.z * factor))


@kernel
def _beyond(a: Vec3x8, b: Vec3x8, c: Vec3x8, x: float, y: float, w: float) -> M8:
    """Whether all three corners are on the positive side of a plane through the eye."""
    plane = Vec3x8(splat(x), splat(y), splat(w))
    return minimum(minimum(dot(a, plane), dot(b, plane)), dot(c, plane)) > 0.0


@kernel
def _crossing_extent(a: Vec3x8, b: Vec3x8) -> Extent:
    """The extent of an edge's first corner, and of where the edge crosses the near plane."""
    nothing = Extent(splat(np.inf), splat(-np.inf), splat(np.inf), splat(-np.inf))
    own = choose_extent(a.z >= NEAR, extent_of(a), nothing)
    # An edge that crosses runs off the screen toward (X, Y) of its point at W = 0.
    share_a, share_b = abs(b.z), abs(a.z)
    x, y = a.x * share_a + b.x * share_b, a.y * share_a + b.y * share_b
    size_a, size_b = abs(a.x) + abs(a.y), abs(b.x) + abs(b.y)
    tolerance = (size_a * (share_a + NEAR) + size_b * (share_b + NEAR)) * 1e-3
    crosses = (a.z >= NEAR) ^ (b.z >= NEAR)
    return Extent(
        select(~(crosses & (x <= tolerance)), own.left, -np.inf),
        select(~(crosses & (x >= -tolerance)), own.right, np.inf),
        select(~(crosses & (y <= tolerance)), own.top, -np.inf),
        select(~(crosses & (y >= -tolerance)), own.bottom, np.inf),
    )


@kernel
def _set_up(
    screen: ScreenGrid, projection: Floats, leaf: Record, mirrored: bool, setup: Floats, rects: Ints
) -> tuple[int, int]:
    """Fills `setup` and `rects`. Returns a bit for each triangle that may cover a sample, and a bit
    for each that is seen from behind."""
    a = project(projection, load_vec(leaf["corners"], 0))
    b = project(projection, load_vec(leaf["corners"], 3))
    c = project(projection, load_vec(leaf["corners"], 6))
    nearest = minimum(minimum(a.z, b.z), c.z)
    extent = join_extents(join_extents(extent_of(a), extent_of(b)), extent_of(c))
    live = int(leaf["used"])
    if bits_of(nearest < NEAR):
        extent = join_extents(_crossing_extent(a, b), _crossing_extent(b, c))
        extent = join_extents(extent, _crossing_extent(c, a))
        outside = _beyond(a, b, c, 1.0, 0.0, -screen.right - 1.0)
        outside |= _beyond(a, b, c, -1.0, 0.0, screen.left - 1.0)
        outside |= _beyond(a, b, c, 0.0, 1.0, -screen.bottom - 1.0)
        outside |= _beyond(a, b, c, 0.0, -1.0, screen.top - 1.0)
        live &= ~bits_of(outside)
    pixels = pixels_within(screen, extent, splat(screen.slack) * 4.0)
    live &= bits_of(pixels.any)
    if not live:
        return 0, 0

    # The plane n.P = n.a holds P = W (x, y, 1), so 1 / W = (n / n.a).(x, y, 1). The sign of n.a,
    # a tetrahedron's volume, says which side faces the eye.
    ab, bc, ca = subtract(b, a), subtract(c, b), subtract(a, c)
    normal = cross(ca, ab)
    volume = dot(normal, a)
    plane = scale(normal, 1.0 / volume)
    to_a, shrink_a = _direction(a, screen.focal)
    to_b, shrink_b = _direction(b, screen.focal)
    to_c, shrink_c = _direction(c, screen.focal)
    closeness = maximum(maximum(abs(plane.x), abs(plane.y)) * screen.focal, abs(plane.z))
    # Rounding blurs the plane of a huge triangle by more than `THINNEST`.
    sharpness = minimum(minimum(shrink_a, shrink_b), shrink_c) * screen.focal * (1 / 1.5e-7)
    live &= bits_of(closeness < minimum(sharpness, 1 / THINNEST))
    backs = bits_of((volume > 0.0) ^ mirrored)
    live &= ~(i64(leaf["one_sided"]) & backs)

    # The edge from p to q is a multiple of cross(p, q). Taking it as cross(p/|p| + q/|q|, q - p)
    # stays accurate whether the edge is tiny or its ends are very unequally far, and it is the
    # exact negative of the same edge in the neighbouring triangle, so no crack opens between them.
    facing = select(volume > 0.0, splat(1.0), -1.0)
    first = _widened(cross(add(to_b, to_c), bc), facing, screen.slack)
    second = _widened(cross(add(to_c, to_a), ca), facing, screen.slack)
    third = _widened(cross(add(to_a, to_b), ab), facing, screen.slack)
    _store_line(setup, 0, first)
    _store_line(setup, LANES, second)
    _store_line(setup, 2 * LANES, third)
    inv_depth = 1.0 / maximum(nearest, NEAR)
    square_on = (a.z == b.z) & (a.z == c.z)  # Its one depth is known, so spare it the rounding.
    store_vec(setup, _PLANE, choose(square_on, Vec3x8(splat(0.0), splat(0.0), inv_depth), plane))
    store(setup, _NEAREST, inv_depth)
    if leaf["cutout"]:  # Undoing each edge's scale leaves cross(p, q), a corner's weight.
        store_vec(setup, _BARYCENTRICS, scale(first, 1.0 / (shrink_b + shrink_c)))
        store_vec(setup, _BARYCENTRICS + 3 * LANES, scale(second, 1.0 / (shrink_c + shrink_a)))
        store_vec(setup, _BARYCENTRICS + 6 * LANES, scale(third, 1.0 / (shrink_a + shrink_b)))
    store(rects, 0, pixels.left)
    store(rects, LANES, pixels.right)
    store(rects, 2 * LANES, pixels.top)
    store(rects, 3 * LANES, pixels.bottom)
    return live, backs


@kernel
def draw_leaf(
    raster: RasterTarget,
    screen: ScreenGrid,
    projection: Floats,
    instance: Record,
    leaf: Record,
    faces: tuple[int, int],
    write_ids: bool,
) -> None:
    """`faces` is a bit for each triangle to draw, and for each to draw as a cut-out.

    Without `write_ids`, only the sky writes ids.
    """
    wanted, cutouts = faces
    setup, rects = local_floats(_SETUP_SIZE), local_ints(32)
    live, backs = _set_up(screen, projection, leaf, is_mirrored(instance), setup, rects)
    live &= wanted
    if instance["opacity"] < 1:  # Its sky faces hide nothing.
        live &= ~leaf["sky"]
    # Front faces take bits 0 to 7 and back faces 8 to 15, so the fronts are drawn first.
    waiting = live & ~backs | (live & backs) << LANES
    while waiting:
        slot, behind = lowest_bit(waiting) & LANES - 1, lowest_bit(waiting) >= LANES
        waiting &= waiting - 1
        entity, triangle_id = ids_of_face(instance, leaf, slot)
        entity = entity if write_ids or entity == 0 else _KEEP_IDS
        triangle = _ScreenTriangle(setup[slot:], rect_at(rects, slot), entity, triangle_id)
        if cutouts >> slot & 1:
            _fill_cutout(raster, screen, triangle, instance["geometry"], i64(leaf["faces"][slot]))
        elif screen.curved:
            _fill_curved(raster, screen, triangle)
        else:
            _fill(raster, screen, triangle, behind)
