import math
from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from keeneye.geometry.transform import heading
from tests.senses.stealth import ATTENTIVE, BLACK, GUARD, person, walk, wall, yard


def test_gauge_with_eyes_follows_the_best_placed():
    world = yard()
    thief = person(world, 10)
    eyes = [replace(GUARD, position=(x, 0, 1.7)) for x in (-20, 0, 15)]
    stimulus = ke.visibility(world, GUARD, thief).stimulus
    assert ke.gauge(world, thief, eyes) == pytest.approx(1 - math.exp(-stimulus / 12))
    assert ke.gauge(world, thief, eyes[2]) == ke.gauge(world, thief, []) == 0


def test_gauge_without_eyes_is_near_that_of_watchers_at_ten_metres():
    world = yard()
    thief = person(world, 0)
    outward = np.array([(math.cos(a), math.sin(a), 0) for a in np.radians(range(0, 360, 45))])
    ring = ke.Eyes(10 * outward + (0, 0, 1.7), -outward)
    stimulus = ke.visibility(world, ring, thief, keenness=ATTENTIVE).stimulus.max()
    assert ke.gauge(world, thief) == pytest.approx(1 - math.exp(-stimulus / 12), abs=0.03)


def test_gauge_tells_of_light_clothes_stance_and_pace():
    world = yard()
    thief = person(world, 0)
    standing = ke.gauge(world, thief)
    walk(thief, (0, 0, 0), (1.4, 0, 0), 0.2)
    assert ke.gauge(world, thief) > standing + 0.1
    thief.velocity = (0, 0, 0)
    thief.play("crouch", speed=0)
    crouched = ke.gauge(world, thief)
    assert 0 < crouched < standing - 0.05
    thief.color = (0.4, 0.4, 0.4)
    assert 0 < ke.gauge(world, thief) < crouched - 0.1
    world.ambient, world.sky = 0, BLACK
    assert ke.gauge(world, thief) == 0


@pytest.mark.parametrize("width", [1.2, 2, 4, 8])
def test_walls_of_the_grounds_colour_hardly_change_the_gauge(width):
    world = yard()
    thief = person(world, 0)
    in_the_open = ke.gauge(world, thief)
    world.add(ke.Mesh.box((width, width, 6)), color=(0.5, 0.5, 0.5))
    assert ke.gauge(world, thief) == pytest.approx(in_the_open, abs=0.2)


def test_gauge_without_eyes_tells_nothing_of_a_guard_behind_a_wall():
    world = yard()
    wall(world, (3, -9, 0), (3.2, 9, 4))
    thief = person(world, 0)
    alone = ke.gauge(world, thief)
    person(world, 4, kind="guard", velocity=(0, 1, 0))
    assert ke.gauge(world, thief) == alone


def test_steps_round_up_so_that_only_the_unseen_read_zero():
    world = yard()
    thief, readings = person(world, 0), []
    for distance in (-5, 200, 14, 10, 2):
        thief.position = (distance, 0, 0)
        readings.append(ke.gauge(world, thief, GUARD, steps=4))
    assert readings == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("degrees", [0, 20, 110, 247])
def test_a_silhouette_reads_as_it_does_to_the_guard_who_has_it_against_the_light(degrees):
    world, way = yard(), np.array(heading(degrees))
    world.ambient, world.sky = 0.002, BLACK
    thief = person(world, 0)
    assert ke.gauge(world, thief) == 0
    doorway = ke.Mesh.box((0.1, 1.2, 2.2))
    world.add(doorway, position=3 * way + (0, 0, 1.1), yaw=degrees, emission=(1, 1, 1))
    seen = ke.gauge(world, thief, ke.Eye((0, 0, 1.65) - 10 * way, way))
    assert 0.5 < seen == pytest.approx(ke.gauge(world, thief), abs=0.1)
