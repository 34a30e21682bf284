import itertools
import math

from keeneye.percepts.palette import class_color

FIXED = ["floor", "wall", "ceiling", "health", "npc", "spaceship", "ammo", "ball"]
FIXED += ["weapon", "armor", "powerup", "flag", "door", "platform"]
FIXED += ["player", "guard", "enemy", "thief", "key", "treasure", "car", "crate"]


def test_fixed_colours_are_well_apart():
    colors = [(0, 0, 0), *map(class_color, FIXED)]
    assert min(itertools.starmap(math.dist, itertools.combinations(colors, 2))) >= 0.35


def test_any_other_kind_gets_a_colour_of_its_own():
    kinds = ["", "Health", "épée", "\ud800", *(f"kind {index}" for index in range(200))]
    colors, taken = set(map(class_color, kinds)), [(0, 0, 0), *map(class_color, FIXED)]
    assert len(colors) == len(kinds)
    assert min(itertools.starmap(math.dist, itertools.product(colors, taken))) >= 0.25
