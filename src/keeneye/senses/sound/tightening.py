"""Pulls a path through the air tight against the true faces, and finds its opening."""

import math

from keeneye.core.arrays import Doubles, Triple
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3, triple_of, unit3
from keeneye.senses.sound.transmission import Link, between, distance_between, is_clear
from keeneye.senses.sound.wavefront import put

_FINE = 0.04  # metres to which a corner is found
_WORTH = 0.02  # metres that a move must be able to save
_ROUNDS = 4
_SLANT = math.sqrt(0.5)
# The ways that the edge under a corner is likely to run.
_EDGES = (
    (0.0, 0.0, 1.0),
    (1.0, 0.0, 0.0),
    (0.0, 1.0, 0.0),
    (_SLANT, _SLANT, 0.0),
    (_SLANT, -_SLANT, 0.0),
)
_STRAIGHT = 0.6  # metres from a straight line, within which a path has passed no opening
_BEYOND = 0.5  # metres past an opening that a sound seems to be, so that it draws a guard through
_LEAST_LEAD = 3.0  # metres along the path, likewise
# An opening may be no way for feet, so one who stands within these metres of it hears the next.
# Feet stop farther from one at which the path climbs or falls by the last of these.
_AT_OPENING, _AT_DROP, _STOREY = 1.2, 2.5, 2.0


@kernel
def length_of(points: Doubles) -> float:
    length = 0.0
    for index in range(1, len(points)):
        length += distance_between(triple_of(points[index - 1]), triple_of(points[index]))
    return length


@kernel
def _reverse(points: Doubles) -> None:
    for index in range(len(points) // 2):
        a, b = triple_of(points[index]), triple_of(points[len(points) - 1 - index])
        put(points, index, b)
        put(points, len(points) - 1 - index, a)


@subroutine
def _pull(link: Link, points: Doubles, stops: int) -> int:
    """From each corner, goes straight to as far along the path as is in view. Returns the count."""
    last, kept, seen = len(points) - 1, 1, 1
    while True:
        here, hidden = triple_of(points[kept - 1]), last + 1
        while hidden - seen > 1:
            tried = last if hidden > last else (seen + hidden) // 2
            if is_clear(link, here, triple_of(points[tried]), stops):
                seen = tried
            else:
                hidden = tried
        a, b = triple_of(points[seen]), triple_of(points[min(hidden, last)])
        while distance_between(a, b) > _FINE:
            middle = between(a, b, 0.5)
            a, b = (middle, b) if is_clear(link, here, middle, stops) else (a, middle)
        put(points, kept, a)
        kept, seen = kept + 1, seen + 1
        if seen > last:
            return kept


@subroutine
def _slide(link: Link, points: Doubles, stops: int) -> None:
    """Moves each corner along its edge, to where the path would be straight if it were unfolded."""
    for index in range(1, len(points) - 1):
        a, b = triple_of(points[index - 1]), triple_of(points[index + 1])
        for edge in _EDGES:
            corner = triple_of(points[index])
            far_a, far_b = distance_between(a, corner), distance_between(b, corner)
            up_a, up_b = dot3(minus3(a, corner), edge), dot3(minus3(b, corner), edge)
            out_a = math.sqrt(max(far_a * far_a - up_a * up_a, 1e-12))
            out_b = math.sqrt(max(far_b * far_b - up_b * up_b, 1e-12))
            move = (up_a * out_b + up_b * out_a) / (out_a + out_b)
            for _ in range(2):
                moved, move = plus3(corner, scale3(edge, move)), move / 2
                if distance_between(a, moved) + distance_between(b, moved) > far_a + far_b - _WORTH:
                    break
                if is_clear(link, a, moved, stops) and is_clear(link, moved, b, stops):
                    put(points, index, moved)
                    break


@subroutine
def _cut_corners(link: Link, points: Doubles, count: int, stops: int) -> int:
    """Makes two corners of one, where the path rounds something thick. Returns the count."""
    for index in range(count - 2, 0, -1):
        a, corner = triple_of(points[index - 1]), triple_of(points[index])
        b = triple_of(points[index + 1])
        to_a, to_b = unit3(minus3(a, corner)), unit3(minus3(b, corner))
        reach = min(distance_between(a, corner), distance_between(b, corner)) / 2
        saving, cut, tried = 2 - distance_between(to_a, to_b), 0.0, 0.1
        while tried <= reach and count < len(points):
            if tried * saving > _WORTH:
                ends = plus3(corner, scale3(to_a, tried)), plus3(corner, scale3(to_b, tried))
                if not is_clear(link, ends[0], ends[1], stops):
                    break
                cut = tried
            tried *= 2
        if cut:
            for later in range(count, index + 1, -1):
                put(points, later, triple_of(points[later - 1]))
            put(points, index, plus3(corner, scale3(to_a, cut)))
            put(points, index + 1, plus3(corner, scale3(to_b, cut)))
            count += 1
    return count


@subroutine
def tighten(link: Link, points: Doubles, count: int, stops: int) -> int:
    """Shortens the path in the first `count` rows, and returns its new count."""
    before = math.inf
    for _ in range(_ROUNDS):
        for _ in range(2):
            count = _pull(link, points[:count], stops)
            _reverse(points[:count])
            _slide(link, points[:count], stops)
        count = _cut_corners(link, points, count, stops)
        length = length_of(points[:count])
        if length > 0.99 * before:
            break
        before = length
    return count


@kernel
def _bends_before(points: Doubles, last: int) -> bool:
    ear = triple_of(points[0])
    way = unit3(minus3(triple_of(points[last]), ear))
    for index in range(1, last):
        offset = minus3(triple_of(points[index]), ear)
        along = min(max(dot3(offset, way), 0.0), distance_between(ear, triple_of(points[last])))
        if distance_between(offset, scale3(way, along)) > _STRAIGHT:
            return True
    return False


@subroutine
def opening_of(points: Doubles) -> Triple:
    """Where a sound seems to be: just past the first real bend from the ear, or at its source."""
    bend, passed, ear = 1, 0, triple_of(points[0])
    while bend + 1 < len(points):
        if _bends_before(points[passed:], bend + 1 - passed):
            x, y, z = triple_of(points[bend])
            is_steep = max(abs(z - ear[2]), abs(points[bend + 1, 2] - z)) > _STOREY
            if distance_between(ear, (x, y, ear[2])) > (_AT_DROP if is_steep else _AT_OPENING):
                break
            passed = bend
        bend += 1
    left = max(length_of(points[: bend + 1]) + _BEYOND, _LEAST_LEAD)
    for index in range(1, len(points)):
        a, b = triple_of(points[index - 1]), triple_of(points[index])
        if left < distance_between(a, b):
            return between(a, b, left / distance_between(a, b))
        left -= distance_between(a, b)
    return triple_of(points[len(points) - 1])
