"""Files that earlier releases wrote. They must open for good, so never write them again."""

import math
from pathlib import Path

import pytest

import keeneye as ke
from tests.mind.saving import Sentry
from tests.mind.test_saved_navigator import GOAL, walled_room

STORED = Path(__file__).parent / "stored"


def test_version_1_navigator_knows_his_room_and_walks_on_to_his_goal():
    (mind := ke.Navigator()).restore(STORED / "navigator-1.mind")
    assert (mind.goal, mind.speed, mind.caution, mind.status) == (GOAL, 2.5, math.inf, "going")
    assert {each.kind: each.position for each in mind.memory.objects.values()} == {
        "crate": (2.5, 0.5, 0.25),
        "fence": (2.5, -2, 1),
    }
    places = [(2.4, 1.9, 0), (3, 1, 0), GOAL]
    assert [mind.map.state(each) for each in places] == ["walkable", "blocked", "unknown"]
    sim, walker = walled_room(ke.Mind())
    sim.run(0.3)
    walker.mind = mind
    sim.run(8)
    assert math.dist(walker.body.position, GOAL) < 0.5


def test_version_1_sentry_has_his_memory_his_meter_and_the_alarm_he_had_yet_to_raise():
    (mind := Sentry()).restore(STORED / "sentry-1.mind")
    thief = mind.memory.objects[1]
    assert (thief.kind, thief.time) == ("npc", 0.4)
    assert (thief.position, thief.velocity) == ((4, 1, 0), (0, 1.5, 0))
    assert (thief.properties, mind.tally) == ({"holds": ("key", 2), "met": (0, {1})}, [2, 0, 0])
    assert (mind.suspicion.meter(1).value, mind.suspicion.level) == (1, "searching")
    (event,) = mind.suspicion.update(None, 0.65)
    assert (event.level, event.time) == ("alert", pytest.approx(0.5905, abs=1e-4))


@pytest.mark.parametrize(("margin", "kept"), [(149, []), (150, [1]), (760, [1]), (761, [1, 2])])
def test_version_1_shapes_cover_the_pixels_that_they_did(margin, kept):
    """The sneaking figure had 149 pixels, and the fence 760 between its holes."""
    mind = Sentry()
    mind.memory = ke.Memory(margin=margin)
    mind.restore(STORED / "sentry-1.mind")
    mind.memory.observe(ke.see(ke.World(), ke.Eye((0, 0, 1)))[0], 1)
    assert list(mind.memory.objects) == kept
