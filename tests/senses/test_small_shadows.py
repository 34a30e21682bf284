"""A shadow too thin for the eye's grid is measured from the light. A finer eye is the oracle."""

from dataclasses import replace

import pytest

import keeneye as ke
from tests.senses.stealth import ATTENTIVE, GUARD, person, wall, yard

LIGHTS = {
    "sun": ke.SunLight(direction=(0.3, -1, -0.8), intensity=1.5),
    "lamp": ke.PointLight(position=(14, 4, 3.5), intensity=120),
    "spot": ke.SpotLight(position=(12, 3, 4), direction=(1, -2, -2), intensity=150),
}


@pytest.mark.parametrize("light", LIGHTS.values(), ids=LIGHTS)
@pytest.mark.parametrize("projection", ["perspective", "panorama"])
def test_thin_shadow_has_the_stimulus_that_a_far_finer_eye_finds(light, projection):
    world = yard(ambient=0.1)
    world.add_light(light)
    thief = person(world, 14, yaw=90)
    eye = replace(GUARD, projection=projection)
    coarse = ke.visibility(world, eye, thief, keenness=ATTENTIVE)
    fine = ke.visibility(world, replace(eye, fov=30, size=(1600, 1000)), thief, keenness=ATTENTIVE)
    assert coarse.shadow < 48 < 1000 < fine.shadow
    assert coarse.breakdown.shadow == pytest.approx(fine.breakdown.shadow, rel=0.2)


def test_shadow_behind_a_wall_gives_nothing():
    world = yard(ambient=0.1)
    world.add_light(LIGHTS["sun"])
    thief = person(world, 14)
    wall(world, (10, -20, 0), (10.2, 20, 3))
    assert ke.visibility(world, GUARD, thief).stimulus == 0


def test_a_lamp_whose_light_is_walled_off_adds_nothing_to_a_thin_shadow():
    world = yard(ambient=0.1)
    world.add_light(LIGHTS["lamp"])
    thief = person(world, 14, yaw=90)
    wall(world, (12, 4.5, 0), (16, 4.7, 8))
    alone = ke.visibility(world, GUARD, thief, keenness=ATTENTIVE).breakdown.shadow
    world.add_light(ke.PointLight(position=(14, 5, 4.2), intensity=120))
    both = ke.visibility(world, GUARD, thief, keenness=ATTENTIVE).breakdown.shadow
    assert both == alone > 0
