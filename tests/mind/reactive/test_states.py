import itertools

import numpy as np
import pytest

import keeneye as ke
from tests.mind.reactive.courts import moment_in, pickup, room

# Rows are health and columns ammo: below the lower threshold, between, above the upper.
TABLE = [[6, 6, 6], [5, 4, 2], [5, 3, 1]]


@pytest.mark.parametrize("thresholds", [{}, {"lower": 0.35, "upper": 0.6}])
def test_state_table_holds_at_and_around_each_threshold(thresholds):
    lower, upper = thresholds.get("lower", 0.2), thresholds.get("upper", 0.8)
    bands = [
        (0, lower - 0.01, np.nextafter(lower, 0)),
        (lower, np.nextafter(lower, 1), np.nextafter(upper, 0), upper),
        (np.nextafter(upper, 1), upper + 0.01, 1),
    ]
    levels = [(band, value) for band, values in enumerate(bands) for value in values]
    mind, percept = ke.Reactive(**thresholds), moment_in(room(), size=(32, 24)).percept
    for (row, health), (column, ammo) in itertools.product(levels, levels):
        stats = {"health": health, "ammo": ammo}
        mind.think(ke.Moment(time=0, percept=percept, position=(0, 0, 0), stats=stats))
        assert mind.state == TABLE[row][column], stats


@pytest.mark.parametrize(
    ("health", "ammo", "nearer", "goal", "speed"),
    [
        (0.5, 1.0, "ammo", "health", 1.5),
        (1.0, 0.5, "health", "ammo", 1.5),
        (0.5, 0.5, "ammo", "ammo", 1.5),
        (0.5, 0.5, "health", "health", 1.5),
        (0.5, 0.1, "health", "ammo", 4),
        (0.1, 0.1, "ammo", "health", 4),
    ],
)
def test_each_state_makes_for_the_floor_under_its_pickup(health, ammo, nearer, goal, speed):
    world = room()
    places = {nearer: (4, 2), "ammo" if nearer == "health" else "health": (5.5, -2)}
    for kind, place in places.items():
        pickup(world, kind, (*place, 1.0))
    moment = moment_in(world, stats={"health": health, "ammo": ammo})
    intent = ke.Reactive(walk=1.5, run=4).think(moment)
    assert intent.path[-1] == pytest.approx((*places[goal], 0), abs=0.3)
    assert intent.speed == speed


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"upper": 80}, "upper must be from 0 to 1"),
        ({"lower": 0.9}, "lower must be from 0 to 0.8"),
        ({"seed": -1}, "seed"),
        ({"fights": "no"}, "fights must be True or False"),
        ({"opponents": [3]}, "opponents must be kinds"),
        ({"share": 0}, "share"),
        ({"refresh": 0.5}, "refresh"),
        ({"run": float("nan")}, "run"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ke.InputError, match=cause):
        ke.Reactive(**settings)


def test_percentages_and_missing_channels_are_refused():
    with pytest.raises(ke.InputError, match="'health' must be from 0 to 1"):
        ke.Reactive().think(moment_in(room(), stats={"health": 100}))
    bare = ke.see(room(), ke.Eye((0, 0, 1.6)))[0].percept(channels=())
    with pytest.raises(ke.InputError, match="needs the percept's 'static' channel"):
        ke.Reactive().think(ke.Moment(time=0, percept=bare, position=(0, 0, 0)))
