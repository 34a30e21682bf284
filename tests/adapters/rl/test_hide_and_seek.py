import multiprocessing

import numpy as np
import pytest

import keeneye as ke
from tests.adapters.rl.rooms import FORWARD, LEFT, TINY, WAIT, room, same

pytest.importorskip("pettingzoo")
HIDER = 9


def game(**options):
    from keeneye import rl

    return rl.hide_and_seek(**{"size": TINY} | options)


def trace_of(env, steps=8, seed=0):
    random, trace = np.random.default_rng(0), [env.reset(seed=seed)]
    return trace + [env.step({a: random.integers(12) for a in env.agents}) for _ in range(steps)]


@pytest.mark.filterwarnings("error::UserWarning")
def test_pettingzoos_checkers_pass():
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(game(hiders=2, seekers=2, head_start=3), num_cycles=12)
    parallel_seed_test(lambda: game(head_start=3, max_cycles=8), num_cycles=8)


def test_an_episode_follows_from_its_seed_whatever_came_before():
    env = game(level=room(5, 5), hiders=4, seekers=3, head_start=2, channels=("color", "dynamic"))
    first, other = trace_of(env), trace_of(env, seed=1)
    assert same(trace_of(env), first)
    assert not same(other, first)


def test_seekers_stand_blindfold_through_the_head_start():
    env = game(head_start=3, max_cycles=5)
    _, start = env.reset(seed=0)
    for step in range(1, 6):
        seen, rewards, _, truncated, info = env.step(dict.fromkeys(env.agents, FORWARD + LEFT))
        assert seen["hider_0"]["ids"].any()
        assert seen["seeker_0"]["ids"].any() == (seen["seeker_0"]["depth"] < 100).any()
        assert seen["seeker_0"]["ids"].any() == (step >= 3)
        assert same(info["seeker_0"], start["seeker_0"]) == (step <= 3)
        assert abs(rewards["hider_0"]) == (step > 3)
        assert truncated == dict.fromkeys(env.possible_agents, step == 5)
    assert env.agents == []
    assert env.step({}) == ({},) * 5


@pytest.mark.parametrize("ambient", [1, 0])
def test_a_seeker_earns_while_the_hider_is_in_view_and_there_is_light(ambient):
    env = game(level=room(8, 8, ke.World(ambient=ambient)), head_start=0, size=(96, 72))
    env.reset(seed=0)
    in_view = []
    for _ in range(24):
        seen, rewards, *_ = env.step({"hider_0": WAIT, "seeker_0": LEFT})
        in_view.append((seen["seeker_0"]["ids"] == HIDER).any())
        gain = 1 if in_view[-1] and ambient else -1
        assert rewards == {"seeker_0": gain, "hider_0": -gain}
        assert not (seen["hider_0"]["ids"] == HIDER).any()  # He does not see himself.
    assert 4 <= sum(in_view) <= 10


def test_no_observation_leads_to_another_players():
    seen, _ = game().reset(seed=0)
    assert all(array.base is None for each in seen.values() for array in each.values())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_is_the_same_game_when_pickled_for_a_worker():
    env = game(level=room(), head_start=0)
    expected = trace_of(env)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert same(pool.apply(trace_of, (env,)), expected)


def test_every_players_view_is_rendered():
    env = game(render_mode="rgb_array", hiders=2)
    env.reset(seed=0)
    assert env.render().shape == (240, 3 * 320, 3)


def test_an_episode_that_is_all_head_start_is_warned_of():
    with pytest.warns(ke.KeeneyeWarning, match="head_start=50 fills all of max_cycles=50"):
        game(max_cycles=50)
    env = game(head_start=1, max_cycles=2)
    assert all(trace_of(env, steps=2)[-1][1].values())


def test_misuse_is_named():
    env = game()
    with pytest.raises(ke.InputError, match="call reset"):
        env.step({})
    env.reset()
    for call, message in [
        (lambda: env.step({"hider_0": 0}), "action of seeker_0"),
        (lambda: env.step({"hider_0": 12, "seeker_0": 0}), "from 0 to 11"),
        (lambda: env.step({"hider0": 0}), "did you mean 'hider_0'"),
        (lambda: env.step([0, 0]), "a dict by agent"),
        (lambda: game(seekers=0), "seekers must be"),
        (lambda: game(level=room(5, 5), hiders=60), "room for"),
    ]:
        with pytest.raises(ke.InputError, match=message):
            call()
