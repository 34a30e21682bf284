"""Draws training.png: a view from each environment, chosen for how much it shows."""

from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image

from keeneye import rl

OPTIONS = {"channels": ("color", "ids", "depth"), "size": (200, 150)}
LEFT = 1
COLORS = np.array(
    [
        *[
            (0, 0, 0),
            (230, 230, 240),
            (200, 200, 200),
            (40, 200, 90),
            (200, 50, 210),
            (255, 210, 30),
        ],
        *[(255, 210, 30), (150, 90, 30), (60, 110, 255), (60, 220, 230), (240, 70, 40)],
    ],
    np.uint8,
)


def turning(task, seeds, **options):
    """What he sees as he turns round at the start."""
    env = gymnasium.make(f"keeneye/{task}-v0", **OPTIONS, **options)
    for seed in seeds:
        env.reset(seed=seed)
        yield from (env.step(LEFT)[0] for _ in range(24))


def seeking(seed):
    game = rl.hide_and_seek(**OPTIONS, hiders=5, head_start=0)
    game.reset(seed=seed)
    for _ in range(24):
        yield game.step(dict.fromkeys(game.agents, LEFT))[0]["seeker_0"]


def showing(observations, *names):
    def worth(seen):
        return np.prod([min((seen["ids"] == rl.IDS[name]).sum(), 900) for name in names])

    best = max(observations, key=worth)
    shade = np.where(best["ids"] == rl.IDS["level"], 1 / (1 + best["depth"] / 4), 1)
    return np.vstack([best["color"], np.uint8(COLORS[best["ids"]] * shade[..., None])])


columns = [
    showing(turning("Gather", [0]), "health", "poison"),
    showing(turning("Maze", [0, 1], cells=2), "goal"),
    showing(turning("Sneak", [0]), "guard"),
    showing(seeking(0), "hider"),
]
sheet = np.hstack([np.pad(each, ((0, 0), (1, 1), (0, 0)), constant_values=255) for each in columns])
Image.fromarray(sheet).save(Path(__file__).with_name("training.png"), optimize=True)
