import numpy as np
import pytest

import keeneye as ke
from keeneye.adapters.rl.observations import Observer
from tests.adapters.rl.rooms import LEFT, at_random, block, eye_of, make, play, room, same

EVERY_CHANNEL = ("ids", "depth", "color", "static", "dynamic")


@pytest.mark.parametrize("size", [(1, 1), (7, 5), (20, 9), (64, 48)])
def test_observations_are_what_see_gives(size):
    world = room()
    world.add_light(ke.PointLight(position=(5, 5, 2.5), intensity=20))
    values = np.ones(9, np.uint8)
    values[0] = 0
    for x, kind, value in [(2, "crate", 2), (5, "guard", 8), (8, "treasure", 6)]:
        values[block(world, (x, 4, 0), (x + 1, 6, 2), kind=kind).id] = value
    env = make("Gather", level=world, channels=EVERY_CHANNEL, size=size, health=0, poison=0)
    trace = play(env, lambda *_: LEFT, 24, seed=2)
    for seen, *_, info in trace:
        (view,) = ke.see(world, eye_of(info, size))
        assert seen in env.observation_space
        assert np.array_equal(seen["ids"], values[view.ids])
        assert np.allclose(seen["depth"], view.depth.clip(max=100), rtol=1e-5)
        for name in ("color", "static", "dynamic"):
            assert np.abs(seen[name] - 255 * getattr(view, name)).max() < 0.51
    assert size == (1, 1) or len(np.unique([each[0]["ids"] for each in trace])) >= 4


@pytest.mark.parametrize("task", ["Gather", "Maze", "Sneak"])
def test_what_is_hidden_changes_no_observation(task):
    crowded = ke.World()
    for number in range(20):  # They come first, so every other entity has another id.
        block(crowded, (-9, number, 0), (-8, number + 0.5, 1), kind=("crate", None)[number % 2])
    crowded.remove(crowded.entities[3])
    first, second = (
        play(make(task, level=room(20, 20, world), channels=EVERY_CHANNEL), at_random(), 6)
        for world in (ke.World(), crowded)
    )
    assert same(first, second)


def test_a_disguise_cannot_be_told_from_the_real_thing():
    traces = []
    for kind, disguise in (("guard", None), ("spy", "guard")):
        world = room()
        block(world, (4, 4, 0), (6, 6, 2), kind=kind).disguise = disguise
        env = make("Gather", level=world, channels=("ids", "static"), health=0, poison=0)
        traces.append(play(env, lambda *_: LEFT, 24))
    assert same(*traces)
    assert any((each[0]["ids"] == 8).any() for each in traces[1])


def test_a_later_step_never_changes_an_earlier_observation():
    env = make("Gather", channels=EVERY_CHANNEL)
    first = env.reset(seed=0)
    kept = [{name: each.copy() for name, each in part.items()} for part in first]
    later, *_ = env.step(LEFT)
    assert same(first, kept)
    assert not same(later, first[0])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_too_large_for_the_cache_shows_each_agent_its_own_view(threads):
    world, size = room(), (301, 201)
    block(world, (2, 4, 0), (3, 6, 2), kind="crate")
    observer = Observer(11, ("ids", "depth", "static"), size, threads)
    for index in range(11):
        observer.enter(index, world if index % 3 else room())
    observer.eyes["position"] = np.linspace((4, 1, 1), (9, 9, 2), 11)
    observer.eyes["forward"] = (-1, 0, 0)
    together = observer.observe()
    for index in range(11):
        for name, (alone,) in observer.observe([index]).items():
            assert np.array_equal(together[name][index], alone)
    assert len({each.tobytes() for each in together["depth"]}) == 11
