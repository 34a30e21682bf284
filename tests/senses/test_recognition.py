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


def test_visibility_among_the_targets_is_what_the_percept_holds():
    world = yard()
    pair = [person(world, 10), person(world, 11)]
    seen = ke.visibility(world, GUARD, pair[0], among=pair)
    assert seen.stimulus == ke.perceive(world, GUARD, pair)[0].stimuli[pair[0].id]
    assert seen.stimulus > 3 * ke.visibility(world, GUARD, pair[0]).stimulus
    assert seen.pixels == (np.linalg.norm(seen.difference, axis=-1) > 0.05).sum()


def test_what_is_not_a_target_is_not_sighted_in_pitch_darkness():
    world = yard(sky=BLACK)
    other = person(world, 5)
    assert [each.id for each in ke.perceive(world, GUARD, [])[0].sightings] == [other.id]
    world.ambient = 0
    (percept,) = ke.perceive(world, GUARD, [])
    assert (percept.sightings, other.id in percept.ids) == ((), False)


@pytest.mark.parametrize(("changes_at", "still_a_foe"), [(5, True), (-5, False)])
def test_disguise_fools_only_a_guard_who_did_not_watch_it_put_on(changes_at, still_a_foe):
    world, guard = yard(), ke.Suspicion(friends=["guard"])
    thief = person(world, 5)
    for tick in range(30):
        thief.position = (changes_at if 10 <= tick < 20 else 5, 0, 0)
        thief.disguise = "guard" if tick >= 15 else None
        guard.update(ke.perceive(world, GUARD, thief)[0], tick / 10)
    assert guard.meter(thief.id).in_sight == still_a_foe
