"""Tells which objects are characters, stops and expectations, by keeneye's own rules."""

import math
import re

from mathutils import Vector

EXPECTING = ("hidden_for", "seen_within")


def is_character(each):
    return each.type == "EMPTY" and "mind" in each


def is_expectation(each):
    return each.type == "EMPTY" and any(key in each for key in EXPECTING)


def character_of(each):
    """The character that an object is, or is under."""
    while each and not is_character(each):
        each = each.parent
    return each


def stops_of(character):
    """Its own child empties, in order of name with 10 after 9."""
    plain = (e for e in character.children if e.type == "EMPTY" and e.instance_type == "NONE")
    stops = (each for each in plain if not (is_character(each) or is_expectation(each)))
    return sorted(stops, key=lambda e: re.sub(r"\d+", lambda n: n[0].zfill(64), e.name.casefold()))


def facing(each):
    """Its X axis on the level; or its Z axis, if that is drawn as an arrow or X is upright."""
    x, _, z = (column.normalized() for column in each.matrix_world.to_3x3().col)
    upright = math.cos(math.radians(30))
    by_z = abs(x.z) >= upright or each.empty_display_type == "SINGLE_ARROW"
    axis = z if by_z and abs(z.z) < upright else x
    return Vector((axis.x, axis.y, 0)).normalized()
