import pickle

import numpy as np
import pytest

import keeneye as ke
import keeneye.rl
from tests.adapters.rl.rooms import (
    FORWARD,
    LEFT,
    RIGHT,
    WAIT,
    at_random,
    block,
    make,
    make_vec,
    play,
    room,
    same,
)

TASKS = ["Gather", "Maze", "Sneak"]
EVERY_CHANNEL = ("ids", "depth", "color", "static", "dynamic")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TASKS)
def test_gymnasiums_checker_passes_without_a_warning(task):
    from gymnasium.utils.env_checker import check_env

    check_env(make(task, channels=EVERY_CHANNEL, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize("task", TASKS)
def test_an_episode_follows_from_its_seed_whatever_came_before(task):
    env = make(task, channels=EVERY_CHANNEL, level=room(20, 20) if task == "Sneak" else None)
    count = env.action_space.n
    first = play(env, at_random(count), 8, seed=5)
    other = play(env, at_random(count), 8, seed=6)
    assert same(play(env, at_random(count), 8, seed=5), first)
    assert not same(other, first)


@pytest.mark.parametrize("task", TASKS)
def test_a_pickled_environment_carries_on_as_the_original_does(task):
    env = make(task, level=room(20, 20)).unwrapped
    play(env, at_random(), 3)
    twin = pickle.loads(pickle.dumps(env))
    assert all(same(twin.step(action), env.step(action)) for action in (3, 4, 3, 5))
    assert same(twin.reset(), env.reset())


def test_actions_turn_fifteen_degrees_and_walk_three_metres_a_second():
    env = make("Gather", level=room(20, 20), health=0, poison=0)
    _, before = env.reset(seed=1)
    for action, turn, stride in [
        (WAIT, 0, 0),
        (LEFT, 15, 0),
        (RIGHT, -15, 0),
        (FORWARD, 0, 0.3),
        (FORWARD + LEFT, 15, 0.3),
        (FORWARD + RIGHT, -15, 0.3),
        (WAIT, 0, 0),
    ]:
        after, yaw = env.step(action)[4], np.radians(before["yaw"] + turn)
        assert (after["yaw"] - before["yaw"] + 180) % 360 - 180 == pytest.approx(turn)
        way = stride * np.array([np.cos(yaw), np.sin(yaw), 0])
        assert after["position"] - before["position"] == pytest.approx(way, abs=1e-9)
        before = after


@pytest.mark.parametrize("task", TASKS)
def test_the_users_world_is_neither_changed_nor_followed(task):
    world = room(20, 20)
    block(world, (5, 5, 0), (5.1, 6, 2), kind="door")
    entities, triangles, env = world.entities, world.triangles(), make(task, level=world)
    first = play(env, at_random(), 3)
    assert world.entities == entities
    assert np.array_equal(world.triangles(), triangles)
    world.remove(entities[0])
    assert same(play(env, at_random(), 3), first)


def test_plays_in_a_quake_level_and_in_a_gltf_one(baseoa, corpus):
    quake, gltf = {"level": baseoa, "map": "oa_dm4"}, {"level": corpus / "kits/godot/zdm2.glb"}
    for env in (make("Sneak", **quake), make("Gather", **gltf)):
        trace = play(env, lambda *_: FORWARD + LEFT, 4)
        assert (trace[-1][0]["ids"] == 1).mean() > 0.2
        assert not np.allclose(trace[0][4]["position"], trace[-1][4]["position"])


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("Gather", {"channels": ["dept"]}, "did you mean 'depth'"),
        ("Gather", {"channels": []}, "at least one"),
        ("Gather", {"channels": 3}, "no channel 3"),
        ("Gather", {"size": 64}, "width, height"),
        ("Gather", {"size": (0, 5)}, "width must be"),
        ("Gather", {"level": 7}, "path or a keeneye.World"),
        ("Gather", {"level": "absent.glb"}, "absent.glb"),
        ("Gather", {"level": ke.World()}, "floor to walk on"),
        ("Gather", {"level": room(2, 2)}, "floor to walk on"),
        ("Gather", {"level": room(6, 6), "health": 40}, "room for"),
        ("Gather", {"map": "oa_dm1"}, "give that as level"),
        ("Gather", {"poison": -1}, "poison must be"),
        ("Gather", {"heath": 3}, "did you mean 'health'"),
        ("Maze", {"cells": 1}, "cells must be"),
        ("Maze", {"cells": 3, "level": room()}, "not both"),
        ("Sneak", {"sise": (8, 8)}, "did you mean 'size'"),
    ],
)
def test_a_bad_option_is_named(task, options, message):
    with pytest.raises(ke.KeeneyeError, match=message):
        make(task, **options)


def test_bad_actions_and_stepping_before_a_reset_are_refused():
    env = make("Gather").unwrapped
    with pytest.raises(ke.InputError, match="call reset before step"):
        env.step(0)
    env.reset()
    for action in (-1, 6, 1.5, np.float32("nan"), "1", None, [1, 2], np.array([1, 2])):
        with pytest.raises(ke.InputError, match="from 0 to 5"):
            env.step(action)


@pytest.mark.parametrize("channel", ["color", "ids", "depth"])
def test_plain_observation_is_the_array_that_the_dict_would_hold(channel):
    options = {"channels": channel, "size": (24, 16), "max_episode_steps": 2}
    plain, usual = (make("Gather", plain=p, **options) for p in (True, False))
    assert plain.observation_space == usual.observation_space[channel]
    assert np.array_equal(plain.reset(seed=1)[0], usual.reset(seed=1)[0][channel])
    assert np.array_equal(plain.step(4)[0], usual.step(4)[0][channel])
    last = usual.step(3)[0][channel]
    many = make_vec("Gather", 2, plain=True, autoreset_mode="SameStep", **options)
    assert many.reset(seed=1)[0] in many.observation_space
    assert many.step([4, 0])[0] in many.observation_space
    assert np.array_equal(many.step([3, 0])[4]["final_obs"][0], last)
    game = keeneye.rl.hide_and_seek(channels=channel, plain=True, size=(24, 16))
    assert (
        game.reset(seed=0)[0]["hider_0"]
        in plain.observation_space
        == game.observation_space("hider_0")
    )


def test_plain_observation_of_two_channels_is_refused():
    with pytest.raises(ke.InputError, match="plain=True needs one channel"):
        make("Gather", plain=True)
