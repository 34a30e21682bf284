"""A character's own lit view, at the size of a card."""

from dataclasses import replace

import numpy as np
from PIL import Image

from keeneye.percepts.eye import Eye
from keeneye.scene.world import World
from keeneye.senses.see import see
from keeneye.sim.preview import is_unlit
from keeneye.viewer.legends import image_of

SIZE = (160, 120)
_SHADES = {"floor": 0.55, "ceiling": 0.35}  # beside a wall's
_HALF_LIGHT = 12.0  # metres
_LIFT = 0.8  # the power that makes dark places readable; white and black stay as they are


def portrait(world: World, eye: Eye) -> Image.Image:
    """What `eye` sees, in its own proportions, within `SIZE`."""
    zoom = min(side / own for side, own in zip(SIZE, eye.size, strict=True))
    width, height = (max(round(zoom * side), 1) for side in eye.size)
    view = see(world, replace(eye, size=(width, height)) if zoom < 1 else eye, threads=1)[0]
    colors = view.color**_LIFT
    if is_unlit(world):  # Flat colours show no form, and the world's light is not ours to change.
        shade = np.where(view.ids > 0, 1 / (1 + view.depth / _HALF_LIGHT), 1)
        for name, share in _SHADES.items():
            shade[(view.static == np.array(view.class_color(name), np.float32)).all(axis=-1)] *= (
                share
            )
        colors = colors * shade[..., None]
    return image_of(colors).resize((width, height), Image.Resampling.NEAREST)
