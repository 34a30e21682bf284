"""What darkness and noise make of a view, on its way to becoming a percept."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from keeneye.geometry.arrays import Floats
from keeneye.geometry.lanes import LANES
from keeneye.percepts.cue import Cue
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.percept import Percept, percept_of
from keeneye.render.canvas import Picture
from keeneye.render.shading import shade_picture
from keeneye.senses.motion import encode_motion
from keeneye.senses.view import View


def impaired_percept(
    view: View,
    keenness: Keenness,
    seed: int,
    stimuli: Mapping[int, float],
    cues: Sequence[Cue],
    channels: frozenset[str],
) -> Percept:
    """A percept of what `view` holds, with the darkness and noise that `keenness` asks for."""
    color, white = _shaded(view)
    # White must differ from black by the threshold, in all three channels together.
    readable = (white - keenness.dark) * math.sqrt(3) > keenness.threshold
    depth, ids = view._picture.depth.copy(), view._picture.ids.copy()
    surfaces = view._picture.surfaces
    if keenness.dark > 0:
        # A recognised target stays: his outline against the light was enough.
        lost = np.flatnonzero(~readable & ~np.isin(view.ids, list(stimuli)))
        depth[lost], ids[lost] = np.inf, 0
        color = np.maximum(color, np.float32(keenness.dark))
    eye, exact = view.eye, view._as_it_appears(Picture(depth, ids, surfaces))
    arrays = {"color": color, "static": exact.static if "static" in channels else None}
    if not (keenness.depth_noise or keenness.velocity_noise):
        arrays |= {name: getattr(exact, name) for name in channels - arrays.keys()}
        return percept_of(exact, readable, {name: arrays[name] for name in channels}, stimuli, cues)

    # Each eye has a stream of its own, so its noise is the same in any batch.
    digest = hashlib.sha256(replace(eye, owner=None)._row).digest()
    random = np.random.default_rng([seed, int.from_bytes(digest[:8])])
    stretch = np.exp(keenness.depth_noise * random.standard_normal(len(depth), np.float32))
    jitter = keenness.velocity_noise * random.standard_normal(color.shape, np.float32)
    arrays["velocity"] = velocity = exact.velocity + jitter * (exact.ids != 0)[..., None]
    arrays["dynamic"] = encode_motion(velocity, eye) if "dynamic" in channels else None
    noisy = view._as_it_appears(Picture(depth * stretch, ids, surfaces))
    percept = percept_of(noisy, readable, {name: arrays[name] for name in channels}, stimuli, cues)
    sightings = tuple(
        replace(
            each, velocity=tuple((each.velocity + jitter[exact.ids == each.id].mean(0)).tolist())
        )
        for each in percept.sightings
    )
    return replace(percept, sightings=sightings)


def _shaded(view: View) -> tuple[Floats, Floats]:
    """The lit view, and how bright a white thing would look at each pixel that is clear enough."""
    frame, shape = view._snapshot.frame, view.ids.shape
    white = np.empty(view.ids.size + LANES, np.float32)
    color = view._derive(shade_picture, frame.stage, frame.lighting(), white)
    return color, white[: view.ids.size].reshape(shape)
