"""Light and verdicts against Cycles. `KEENEYE_BLENDER` must name a Python that has bpy.

Cycles' pictures are kept in out/cycles; delete that folder after a change to the rooms.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image
from rich.table import Table

import keeneye as ke
from keeneye.core.color import to_linear

FOLDER = Path("out/cycles")
EYE = ke.Eye((6, 0, 1.7), (-1, 0, 0))
CLOTH, PLACES = (0.1, 0.1, 0.1), 30
HIDDEN, PLAIN = 7, 20  # the figure's mean difference on the screen, in levels of 255
BLACK = 0.002  # linear luminance, added to both sides of a ratio
SMOOTHING, ACROSS = 2, 6  # pixels; rooms in a row of the picture
LUMA = np.array([0.2126, 0.7152, 0.0722])


def _blender(*arguments):
    script = Path(__file__).with_name("render.py")
    command = [os.environ["KEENEYE_BLENDER"], script, FOLDER, *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _sights(world):
    """The triangles, pixels and verdict of a figure at seeded places where all of it shows."""
    figure = world.add(ke.figure(), kind="player", color=CLOTH)
    figure.play("stand", 0, speed=0)
    places = [(x, y, 0) for x in range(-6, 3) for y in range(-3, 4)]
    for x, y, z in np.random.default_rng(0).permutation(places):
        figure.position, figure.yaw = (x, y, z), np.degrees(np.arctan2(-y, 6 - x))
        seen = ke.visibility(world, EYE, figure)
        alone = ke.World()
        alone.add(ke.figure(), position=figure.position, yaw=figure.yaw).play("stand", 0, speed=0)
        mask = ke.see(world, EYE)[0].ids == figure.id
        if mask.sum() == np.count_nonzero(ke.see(alone, EYE).ids):
            yield figure.triangles(), mask, bool(seen.recognized)


def _step(cycles, shot, mask):
    """A figure's mean difference on Blender's screen. Noise would add to that, so each pixel is
    first averaged with its neighbours on the figure, in linear light, as a denoiser would."""
    places = np.argwhere(mask)
    near = np.abs(places[:, None] - places).max(axis=2) <= SMOOTHING
    tones = [
        np.sort(np.append(cycles[whole] @ LUMA, cycles[figures][::4] @ LUMA))
        for whole, figures in (("radiance", "linear"), ("empty", "shots"))
    ]
    shown = [
        np.interp(near @ (each[mask] @ LUMA) / near.sum(axis=1), *tones)
        for each in (shot, cycles["radiance"])
    ]
    return 255 * np.abs(np.subtract(*shown)).mean()


def _score(level):
    world = ke.load(level)
    view = ke.see(world, EYE)[0]
    triangles, masks, verdicts = map(np.array, zip(*list(_sights(world))[:PLACES], strict=True))
    if not level.with_suffix(".cycles.npz").exists():
        given = {"triangles": triangles, "masks": masks, "color": to_linear(CLOTH)}
        np.savez(level.with_suffix(".figures.npz"), **given)
        _blender(level.stem)
    cycles = dict(np.load(level.with_suffix(".cycles.npz")))
    ours, theirs = (
        (each @ LUMA).reshape(6, 20, 8, 20).mean((1, 3)) + BLACK
        for each in (view.radiance, cycles["radiance"])
    )
    steps = np.array([_step(cycles, *each) for each in zip(cycles["linear"], masks, strict=True)])
    cells = (
        f"{np.median(ours / theirs):.2f}",
        f"{np.mean(np.abs(np.log(ours / theirs)) < np.log(1.3)):.0%}",
        f"{np.sum(~verdicts[steps >= PLAIN])} of {np.sum(steps >= PLAIN)}",
        f"{np.sum(verdicts[steps <= HIDDEN])} of {np.sum(steps <= HIDDEN)}",
    )
    return cells, np.vstack([cycles["empty"], view.color])


def against_cycles():
    if not FOLDER.exists():
        FOLDER.mkdir(parents=True)
        _blender()
    columns = "median luminance / Cycles'", "blocks within 30%", "plain, missed", "hidden, seen"
    table, pairs = Table("room", *columns, title=f"Cycles above keeneye: {FOLDER}/rooms.png"), []
    for level in sorted(FOLDER.glob("*.blend")):
        cells, pair = _score(level)
        table.add_row(level.stem, *cells)
        pairs.append(np.pad(pair, ((0, 6), (1, 1), (0, 0)), constant_values=1))
    pairs += [np.ones_like(pairs[0])] * (-len(pairs) % ACROSS)
    rows = [np.hstack(pairs[first : first + ACROSS]) for first in range(0, len(pairs), ACROSS)]
    Image.fromarray((255 * np.vstack(rows)).round().astype(np.uint8)).save(FOLDER / "rooms.png")
    return table
