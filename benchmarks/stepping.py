"""Steps a second of the environments under random play, and Gather's against ViZDoom's."""

import contextlib
import itertools
import os
import tempfile
from pathlib import Path

import numpy as np
from rich.table import Table

from benchmarks.timing import median_seconds

SIZE, COPIES = (160, 120), 64
_STEPS = 50  # in one call of a single environment


@contextlib.contextmanager
def _one_core():
    """ViZDoom's engine is a process of its own, which inherits this."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def _doom():
    """With its own interface, which is faster than its Gymnasium wrapper."""
    import vizdoom

    game = vizdoom.DoomGame()
    game.load_config(str(Path(vizdoom.scenarios_path, "health_gathering_supreme.cfg")))
    game.set_screen_resolution(vizdoom.ScreenResolution.RES_160X120)
    game.set_screen_format(vizdoom.ScreenFormat.DOOM_256_COLORS8)  # the least that it can give
    game.set_depth_buffer_enabled(True)
    game.set_labels_buffer_enabled(True)
    game.set_window_visible(False)
    game.set_seed(0)
    buttons = [(left, right, on) for on in (0, 1) for left, right in ((0, 0), (1, 0), (0, 1))]
    actions = (buttons[each] for each in _random_play(len(buttons)))

    def play():
        for _ in range(_STEPS):
            game.make_action(next(actions), 1)
            if game.is_episode_finished():
                game.new_episode()
            state = game.get_state()
            assert state.labels_buffer.shape == state.depth_buffer.shape == SIZE[::-1]

    # It leaves files where it runs.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        game.init()
        try:
            yield play
        finally:
            game.close()


def _random_play(actions, *shape):
    return itertools.cycle(np.random.default_rng(0).integers(actions, size=(4099, *shape)))


def _single(task, channels=("ids", "depth")):
    import gymnasium

    env = gymnasium.make(f"keeneye.rl:keeneye/{task}-v0", channels=channels, size=SIZE)
    env.reset(seed=0)
    actions = _random_play(env.action_space.n)

    def play():
        for _ in range(_STEPS):
            _, _, terminated, truncated, _ = env.step(next(actions))
            if terminated or truncated:
                env.reset()

    return play


def _vector(task):
    import gymnasium

    envs = gymnasium.make_vec(f"keeneye.rl:keeneye/{task}-v0", COPIES, size=SIZE, threads=1)
    envs.reset(seed=0)
    actions = _random_play(envs.single_action_space.n, COPIES)
    # Episodes end at different times, so that each round pays its share of the resets.
    for index in range(COPIES):
        for _ in range(envs.spec.max_episode_steps // COPIES):
            envs.step(next(actions))
        envs.reset(options={"reset_mask": np.arange(COPIES) == index})
    return lambda: envs.step(next(actions))


def _hide_and_seek():
    from keeneye import rl

    env, actions = rl.hide_and_seek(size=SIZE), _random_play(12)
    env.reset(seed=0)

    def play():
        for _ in range(_STEPS):
            env.step({agent: next(actions) for agent in env.agents})
            if not env.agents:
                env.reset()

    return play


def _rates(contenders, **rounds):
    """`contenders` gives each name a function, and how many steps one call of it takes."""
    seconds = median_seconds({name: play for name, (play, _) in contenders.items()}, **rounds)
    return {name: steps / seconds[name] for name, (_, steps) in contenders.items()}


def against_vizdoom():
    with _one_core(), _doom() as doom:
        contenders = {
            "ViZDoom, health_gathering_supreme": (doom, _STEPS),
            "Gather, single": (_single("Gather"), _STEPS),
            f"Gather, {COPIES} copies": (_vector("Gather"), COPIES),
        }
        rates = _rates(contenders, least=0.5)
    table = Table(
        "environment",
        "steps a second",
        "times ViZDoom",
        title="Ids (labels) and depth at 160x120, on one core, with no frame skip",
        caption="The scenes differ, and ViZDoom always draws a colour picture as well.",
    )
    for name, rate in rates.items():
        table.add_row(name, f"{rate:,.0f}", f"{rate / next(iter(rates.values())):.2f}")
    return table


def other_environments():
    contenders = {
        "Gather, colour alone": (_single("Gather", "color"), _STEPS),
        "Maze, single": (_single("Maze"), _STEPS),
        f"Maze, {COPIES} copies": (_vector("Maze"), COPIES),
        "Sneak, single": (_single("Sneak"), _STEPS),
        "Hide and seek, one against one": (_hide_and_seek(), _STEPS),
    }
    table = Table("environment", "steps a second", title="Ids and depth at 160x120, on one thread")
    for name, rate in _rates(contenders, rounds=5, least=0.5).items():
        table.add_row(name, f"{rate:,.0f}")
    return table
