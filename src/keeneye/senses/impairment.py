"""What darkness and noise make of a view, on its way to becoming a percept."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from keeneye.geometry.arrays import Bools, Doubles, Floats, frozen_copy
from keeneye.geometry.color import to_linear, to_srgb
from keeneye.geometry.lanes import LANES
from keeneye.percepts.cue import Cue
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.percept import Percept, percept_of
from keeneye.percepts.sighting import Sighting
from keeneye.render.canvas import Picture
from keeneye.render.motion import encode_motion
from keeneye.render.shading import shade_picture
from keeneye.senses.view import View, view_of

# To have noticed something ordinary, he must be able to tell apart two albedos this close: the
# dark greys of sRGB 0.1 and 0.3.
_ORDINARY_CONTRAST = 1 / 16


class Judgement(NamedTuple):
    """What one watcher made of the targets."""

    stimuli: Mapping[int, float]  # of those he recognised, by id
    places: Mapping[int, Doubles]  # the middle of what he saw of each of those
    cues: Sequence[Cue]


def impaired_percept(
    view: View,
    keenness: Keenness,
    seed: int,
    judgement: Judgement,
    channels: frozenset[str],
) -> Percept:
    """A percept of what `view` holds, with the darkness and noise that `keenness` asks for."""
    color, white = _shaded(view)
    # White must differ from black by the threshold, in all three channels together.
    least = keenness.threshold / math.sqrt(3)
    lit = white - keenness.dark > least
    if len(unlit := _wholly_unlit(view, lit, judgement)):
        snapshot = view._snapshot._replace(frame=view._snapshot.frame.without(unlit))
        return impaired_percept(view_of(snapshot, view.eye), keenness, seed, judgement, channels)
    readable = lit & (white > min(float(to_srgb(to_linear(least) / _ORDINARY_CONTRAST)), 0.9))
    depth, ids = view._picture.depth.copy(), view._picture.ids.copy()
    surfaces = view._picture.surfaces
    if keenness.dark > 0:
        # A recognised target stays: his outline against the light was enough.
        lost = np.flatnonzero(~lit & ~np.isin(view.ids, list(judgement.stimuli)))
        depth[lost], ids[lost] = np.inf, 0
        color = np.maximum(color, np.float32(keenness.dark))
    exact = view._as_it_appears(Picture(depth, ids, surfaces))
    arrays = {name: color if name == "color" else getattr(exact, name) for name in channels}
    pictured = set(exact.sighting_array["id"].tolist())
    unpictured = [
        exact._sighting_at(*pair) for pair in judgement.places.items() if pair[0] not in pictured
    ]
    percept = percept_of(exact, readable, arrays, judgement.stimuli, judgement.cues, unpictured)
    evidence = percept._evidence._replace(
        depth_noise=keenness.depth_noise, recognition=keenness.recognition
    )
    percept = replace(percept, _evidence=evidence)
    # Each eye has a stream of its own, so its noise is the same in any batch.
    digest = hashlib.sha256(replace(view.eye, owner=None)._row).digest()
    entropy = [seed, int.from_bytes(digest[:8])]
    if keenness.velocity_noise:
        random = np.random.default_rng([*entropy, 0])
        percept = _with_velocity_noise(percept, exact, keenness.velocity_noise, random)
    if keenness.depth_noise:
        random = np.random.default_rng([*entropy, 1])
        percept = _with_depth_noise(percept, exact, keenness.depth_noise, random)
    return percept


def _wholly_unlit(view: View, lit: Bools, judgement: Judgement) -> NDArray[np.intp]:
    """The rows of the unjudged things that show only where even white could not be seen."""
    snapshot = view._snapshot
    if lit.all():
        return np.zeros(0, np.intp)
    shown = view.sighting_array["id"]
    rows = snapshot.rows_of(shown)
    things = snapshot.frame.instances["has_kind"][rows] != 0
    unlit = [
        each not in judgement.stimuli and not lit[view.ids == each].any()
        for each in shown[things].tolist()
    ]
    return np.compress(unlit, rows[things])


def _error_of(sighting: Sighting, exact: View, errors: Floats) -> Any:
    """The mean error of its pixels, or that of one pixel if it has none."""
    return errors[exact.ids == sighting.id].mean(axis=0) if sighting.covered else errors[0, 0]


def _with_velocity_noise(percept: Percept, exact: View, noise: float, random: Generator) -> Percept:
    """A sighting's velocity is off by the mean of its pixels' errors."""
    errors = noise * random.standard_normal(exact.velocity.shape, np.float32)
    velocity = frozen_copy(exact.velocity + errors * (exact.ids != 0)[..., None])
    sightings, instances = [], percept._evidence.instances.copy()
    for row, each in enumerate(percept.sightings):
        instances["velocity"][row] += _error_of(each, exact, errors)
        sightings.append(replace(each, velocity=tuple(instances["velocity"][row].tolist())))
    dynamic = None if percept.dynamic is None else frozen_copy(encode_motion(velocity, exact.eye))
    return replace(
        percept,
        sightings=tuple(sightings),
        velocity=None if percept.velocity is None else velocity,
        dynamic=dynamic,
        _evidence=percept._evidence._replace(instances=instances),
    )


def _with_depth_noise(percept: Percept, exact: View, noise: float, random: Generator) -> Percept:
    """A sighting is moved along the line of sight by the mean of its pixels' errors."""
    errors = noise * random.standard_normal(exact.depth.shape, np.float32)
    sightings, instances = [], percept._evidence.instances.copy()
    for row, each in enumerate(percept.sightings):
        stretch = math.exp(_error_of(each, exact, errors))
        shift = np.subtract(each.point, exact.eye.position) * (stretch - 1)
        instances["position"][row] += shift
        instances["bounds"][row] += np.tile(shift, 2)
        point = tuple((each.point + shift).tolist())
        sightings.append(replace(each, point=point, distance=each.distance * stretch))
    order = np.argsort([each.distance for each in sightings], kind="stable")
    shapes = tuple(percept._evidence.shapes[row] for row in order)
    return replace(
        percept,
        sightings=tuple(sightings[row] for row in order),
        stimuli={sightings[row].id: percept.stimuli[sightings[row].id] for row in order},
        depth=frozen_copy(exact.depth * np.exp(errors)),
        _evidence=percept._evidence._replace(instances=instances.take(order), shapes=shapes),
    )


def _shaded(view: View) -> tuple[Floats, Floats]:
    """The lit view, and how bright a white thing would look at each pixel that is clear enough."""
    frame, shape = view._snapshot.frame, view.ids.shape
    white = np.empty(view.ids.size + LANES, np.float32)
    color = view._derive(shade_picture, frame.stage, frame.lighting(), white)
    return color, white[: view.ids.size].reshape(shape)
