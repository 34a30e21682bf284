"""Environments for reinforcement learning. They need the extra `rl`.

Importing this module registers three environments with Gymnasium, and so does importing `keeneye`
after `gymnasium`. The id `"keeneye.rl:keeneye/Gather-v0"` needs no import.

| Id | Built-in level | Reward | Steps |
|---|---|---|---|
| `keeneye/Gather-v0` | A court, 20 m square | 1 for health, -1 for poison; either respawns | 300 |
| `keeneye/Maze-v0` | A new maze each episode | 1 at the goal, which ends the episode | 1,200 |
| `keeneye/Sneak-v0` | The heist's gallery | 1 at the treasure, -1 if caught; either ends it | 900 |

The thief in Sneak is caught when a guard is alert to it, or touches it.

## Options

`gymnasium.make` and `make_vec` take `level`, `map`, `trust`, `channels`, `plain`, `size` and
`render_mode`, as `hide_and_seek` does below, and also these.

| Keyword | For | Meaning |
|---|---|---|
| `max_episode_steps` | All | The step limit, > 0, or -1 for none |
| `health`, `poison` | Gather | How many, >= 0. By default 16 and 8, or fewer on a small floor |
| `cells` | Maze | Corridors along a side of the generated maze, 2..64. By default 5 |
| `autoreset_mode` | `make_vec` | `"NextStep"` (the default), `"SameStep"` or `"Disabled"` |
| `threads` | `make_vec` | Threads to render on, as for `see`. It does not change the result |
| `device` | `make_vec` | `"cpu"` or `"gpu"`: what renders the observations, as for `see` |

## Observations

An observation is a dict with a new array for each channel. With `plain=True` it is the one
channel's array itself, in a `Box`. The field of view is 90 degrees.

| Channel | Type | Holds |
|---|---|---|
| `ids` | uint8 (h, w) | The kind that each pixel appears to show, so a disguise works |
| `depth` | float32 (h, w) | Metres ahead. Sight ends at 100, which is also the background's value |
| `color` | uint8 (h, w, 3) | The lit view |
| `static`, `dynamic` | uint8 (h, w, 3) | The viewports of class and of motion |

`IDS` maps names to the values of `ids`: nothing 0, level 1, thing (any other kind) 2, health 3,
poison 4, goal 5, treasure 6, door 7, guard 8, hider 9 and seeker 10.

`info` holds ground truth for logging and reward shaping: the `position` of the agent's feet, its
`yaw`, and in Sneak `suspicion`, the fullest of the guards' meters.

## Actions

A step is 0.1 s. Action 0 waits, and 1 and 2 turn 15 degrees left and right. 3, 4 and 5 do the same
while walking at 3 m/s. In Sneak and in hide and seek, adding 6 crouches: 1.2 m/s, and silent.
The body slides along walls, climbs stairs, and stops at a drop.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from keeneye.adapters.rl import registry
from keeneye.adapters.rl.registry import IDS

if TYPE_CHECKING:
    from keeneye.adapters.rl.hide_and_seek import HideAndSeek
    from keeneye.scene.world import World

__all__ = ["IDS", "hide_and_seek"]

registry.register()


def hide_and_seek(
    *,
    level: "World | str | os.PathLike[str] | None" = None,
    map: str | None = None,
    trust: bool = False,
    channels: str | Iterable[str] = ("ids", "depth"),
    plain: bool = False,
    size: tuple[int, int] = (160, 120),
    render_mode: str | None = None,
    hiders: int = 1,
    seekers: int = 1,
    head_start: int = 50,
    max_cycles: int = 300,
) -> "HideAndSeek":
    """Makes a PettingZoo parallel environment with the agents "hider_0", "seeker_0" and so on.

    On each step in which a seeker can make out a pixel of a hider's body, every seeker earns 1 and
    every hider -1. On other steps it is the reverse. `visibility` judges this at 96x72.

    Args:
        level: The path of a level or scene file, or a `World` to copy. None is the built-in level.
        map: Which level of a PK3 or folder.
        trust: Lets the level read any file, and in Sneak run the minds that it names.
        channels: Any of "ids", "depth", "color", "static" and "dynamic".
        plain: Whether an observation is the array of the only channel, and not a dict.
        size: (width, height) of an observation, in pixels.
        render_mode: With "rgb_array", `render()` gives each agent's lit view at 320x240.
        hiders: How many, 1..64.
        seekers: How many, 1..64.
        head_start: Steps, >= 0, in which the seekers cannot see or move, and rewards are 0.
        max_cycles: Steps, > 0, in an episode, including the head start.
    """
    registry.import_extra("pettingzoo")
    from keeneye.adapters.rl.hide_and_seek import HideAndSeek

    return HideAndSeek(
        level=level,
        map=map,
        trust=trust,
        channels=channels,
        plain=plain,
        size=size,
        render_mode=render_mode,
        hiders=hiders,
        seekers=seekers,
        head_start=head_start,
        max_cycles=max_cycles,
    )
