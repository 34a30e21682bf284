from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from tests.senses.stealth import BLACK, GUARD, person, seconds_until, yard


def test_see_through_target_is_sighted_and_alerts_although_it_has_no_pixel():
    world = yard()
    ghost = person(world, 8, 2, color=BLACK, opacity=0.9)
    (percept,) = ke.perceive(world, GUARD, ghost)
    (sighting,) = percept.sightings
    assert (sighting.id, sighting.covered, percept.cues) == (ghost.id, 0, ())
    assert sighting.point == pytest.approx((8, 2, 1), abs=0.25)
    assert sighting.bearing == pytest.approx(np.degrees(np.arctan2(2, 8)), abs=1)
    assert seconds_until("alert", world, [ghost]) < 2


def test_recognition_does_not_depend_on_where_the_pixels_happen_to_fall():
    world = yard()
    thief = person(world, 25, color=BLACK, yaw=90)
    eyes = [replace(GUARD, forward=(1, turn, 0)) for turn in np.linspace(0, 0.025, 21)]
    assert ke.visibility(world, eyes, thief).covered.min() == 0
    assert all(len(percept.sightings) == 1 for percept in ke.perceive(world, eyes, thief))


def test_coarse_eye_cannot_recognise_what_is_smaller_than_its_pixel():
    world = yard()
    thief = person(world, 25, color=BLACK)
    keen, coarse = ke.visibility(world, [GUARD, replace(GUARD, size=(32, 24))], thief)
    assert keen.stimulus == pytest.approx(coarse.stimulus)
    assert (keen.recognized, coarse.recognized) == (True, False)


def test_rendering_a_target_out_does_not_reveal_what_it_wholly_hid():
    world = yard()
    crate = world.add(ke.Mesh.box(2), kind="crate", position=(5, 0, 1.7), color=BLACK)
    world.add(ke.Mesh.box(0.5), kind="key", position=(8, 0, 1.7), color=(1, 1, 0))
    (percept,) = ke.perceive(world, GUARD, crate, keenness=ke.Keenness(recognition=1e6))
    assert (percept.sightings, len(percept.cues)) == ((), 1)
    assert set(np.unique(percept.ids)) <= {0, world.entities[0].id}


def test_entity_that_is_all_but_opaque_still_blocks_sight():
    world = ke.World()
    box = world.add(ke.Mesh.box(1), position=(3, 0, 0), opacity=0.99)
    assert ke.see(world, ke.Eye())[0].ids[60, 80] == box.id
