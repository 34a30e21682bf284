import pytest

import keeneye as ke
from benchmarks.forecasting import real_times


def under_a_lamp():
    world = ke.World(ambient=0.01)
    world.add(ke.Mesh.box((90, 20, 0.2)), position=(0, 0, -0.1), color=(0.5, 0.5, 0.5))
    world.add_light(ke.PointLight(position=(9, 1, 3), intensity=20))
    looks = {"kind": "player", "yaw": 180, "color": (0.3, 0.3, 0.3)}
    return world, world.add(ke.figure(), position=(10, 0, 0), **looks)


@pytest.mark.parametrize(("level", "seconds"), [("alert", 2), ("alert", 8), ("curious", 3)])
def test_a_real_guard_takes_the_time_of_the_example(level, seconds):
    (world, figure), guard = under_a_lamp(), ke.Guard()
    observance = ke.tune(guard, world, figure, seconds=seconds, level=level, distance=10)
    assert (guard.suspicion.observance, len(world.entities)) == (observance, 2)
    (simulation := ke.Simulation(world)).add(guard, (0, 0, 0))
    assert real_times(simulation, 10)[level] == pytest.approx(seconds + 0.08, abs=0.12)


def test_a_suspicion_follows_the_formula_and_other_foes_do_not_count():
    world, figure = under_a_lamp()
    eye = ke.Eye((0, 0, 1.656), (10, 0, -0.75))
    stimulus = ke.visibility(world, eye, figure).stimulus
    world.add(ke.figure(), kind="player", position=(3, 1.5, 0), color=(1, 1, 1))
    observance = ke.tune(ke.Suspicion(), world, figure, seconds=2, position=(0, 0, 0))
    assert observance == pytest.approx(0.9 * (1 / 3 + 10 / stimulus) / 1.75, rel=0.05)


def test_a_character_is_tuned_where_it_stands_with_its_own_keenness():
    world, figure = under_a_lamp()
    simulation = ke.Simulation(world)
    guard = simulation.add(ke.Guard(), (2, 0, 0), keenness=ke.Keenness(half_distance=4))
    ke.tune(guard, world, figure, seconds=1.5)
    assert real_times(simulation, 3)["alert"] == pytest.approx(1.58, abs=0.1)


@pytest.mark.parametrize(
    ("example", "words"),
    [
        ({"seconds": 0.2}, "reaction_delay"),
        ({"distance": 45}, "only glimpsed"),
        ({"position": (14, 0, 0)}, "is hidden"),
        ({"distance": 200}, "no floor"),
        ({"level": "unaware"}, "level must be"),
        ({"distance": None}, "give the guard's distance"),
        ({"position": (0, 0, 0), "distance": 3}, "not both"),
    ],
)
def test_an_impossible_example_is_refused_and_changes_nothing(example, words):
    (world, figure), guard = under_a_lamp(), ke.Guard()
    world.add(ke.Mesh.box((0.2, 20, 5)), position=(12, 0, 2.5))
    usual = {"seconds": 1} | ({} if "position" in example else {"distance": 10})
    with pytest.raises(ke.InputError, match=words):
        ke.tune(guard, world, figure, **usual | example)
    assert guard.suspicion.observance == 1


def test_a_figure_that_is_no_foe_is_refused():
    world, figure = under_a_lamp()
    with pytest.raises(ke.InputError, match="not one of the foes: 'rat'"):
        ke.tune(ke.Suspicion(foes=["rat"]), world, figure, seconds=2, distance=10)
