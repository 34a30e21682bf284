"""Trains PPO on Gather for a few minutes on one core, and compares it with random play.

pip install ".[rl]" stable-baselines3
python examples/training/gather_ppo.py [--steps N] [--seed N] [--level FILE]
"""

import argparse
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from keeneye.rl import IDS

WIDTH, HEIGHT = 32, 16
UNSEEN_SEEDS = range(1_000_000, 1_000_100)


def planes(observation):
    """Where health is, where poison is, and how near each pixel is."""
    ids, nearness = observation["ids"], 1 / (1 + observation["depth"])
    return np.stack([ids == IDS["health"], ids == IDS["poison"], nearness], dtype=np.float32)


def gather(level):
    env = gymnasium.make("keeneye/Gather-v0", level=level, size=(WIDTH, HEIGHT))
    space = gymnasium.spaces.Box(0, 1, (3, HEIGHT, WIDTH), np.float32)
    return gymnasium.wrappers.TransformObservation(env, planes, space)


def score(env, choose):
    """The mean return of `choose` over episodes that it was not trained on."""
    returns = []
    for seed in UNSEEN_SEEDS:
        (observation, _), total, over = env.reset(seed=seed), 0.0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(choose(observation))
            total, over = total + reward, terminated or truncated
        returns.append(total)
    error = np.std(returns, ddof=1) / np.sqrt(len(returns))
    return f"{np.mean(returns):.2f} ± {error:.2f} (standard error, {len(returns)} episodes)"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--level", help="a level or scene file; by default the built-in court")
    options = parser.parse_args()
    torch.set_num_threads(1)

    envs = make_vec_env(lambda: gather(options.level), n_envs=16, seed=options.seed)
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        gamma=0.95,
        learning_rate=7e-4,
        ent_coef=0.01,
        seed=options.seed,
        device="cpu",
    )
    start = time.process_time()
    model.learn(options.steps)
    print(f"{model.num_timesteps:,} steps in {time.process_time() - start:.0f} s of processor time")

    env = gather(options.level)
    env.action_space.seed(options.seed)
    print("random: ", score(env, lambda _: env.action_space.sample()))
    print("trained:", score(env, lambda observation: model.predict(observation)[0]))


if __name__ == "__main__":
    main()
