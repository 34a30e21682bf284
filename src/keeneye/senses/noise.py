"""The noise of a `Keenness`, in a percept's depth, velocities and sightings.

A pixel's error is a hash of the seed, the eye and the pixel. So it is the same in any batch, and
the sightings are shaken without working out the errors of the rest of the picture.
"""

import math

import numpy as np

from keeneye.core.arrays import Floats, Ints, Record, Records
from keeneye.jit.kernel import entry, f64, i64, kernel
from keeneye.jit.splitmix import hashed, hashed_with, nearly_normal
from keeneye.percepts.keenness import Keenness
from keeneye.render.queries.noticed_views import PIXELS, ROWS_OF_EVIDENCE, SIGHTINGS, NoticedViews

# No error exceeds 6.8 deviations, and a memory allows 8 before it finds an object gone. Up to this
# depth noise, exp(6.8 x noise) < 1 + 8 x noise, so what is behind the level is never found gone.
MILD_NOISE = 0.04

_DEPTH, _VELOCITY = 0, 1  # streams of errors; velocity has one for each axis


def is_noisy(keenness: Keenness | None) -> bool:
    return keenness is not None and bool(keenness.depth_noise or keenness.velocity_noise)


def shake_sightings(
    place: tuple[NoticedViews, list[int], list[int]], eye: Records, keenness: Keenness, seed: int
) -> None:
    """Changes the rows of one picture in place, and sorts them by distance again."""
    run, start, end = place
    if start[SIGHTINGS] < end[SIGHTINGS]:
        own, evidence = slice(start[SIGHTINGS], end[SIGHTINGS]), start[ROWS_OF_EVIDENCE]
        rows = run.sightings[own], run.labels[own], run.instances[own], run.evidence[evidence:]
        noise = keenness.depth_noise, keenness.velocity_noise
        _shake(eye, np.uint64(seed), *noise, run.ids[start[PIXELS] :], *rows)


def noisy_depth(depth: Floats, eye: Records, noise: float, seed: int) -> Floats:
    """A new picture."""
    errors = np.empty((*depth.shape, 1), np.float32)
    _write_errors(eye, np.uint64(seed), _DEPTH, noise, errors)
    shaken: Floats = depth * np.exp(errors[..., 0])
    return shaken


def noisy_velocity(velocity: Floats, ids: Ints, eye: Records, noise: float, seed: int) -> Floats:
    """A new picture, with no error where nothing is seen."""
    errors = np.empty(velocity.shape, np.float32)
    _write_errors(eye, np.uint64(seed), _VELOCITY, noise, errors)
    errors[ids == 0] = 0
    shaken: Floats = velocity + errors
    return shaken


@kernel
def _stream_of(eye: Record, seed: np.uint64, stream: int) -> np.uint64:
    """It does not depend on the eye's owner, whose id could tell of other entities."""
    state = hashed(seed, stream)
    for axis in range(3):
        state = hashed_with(hashed_with(state, eye["position"][axis]), eye["forward"][axis])
        state = hashed_with(state, eye["up"][axis])
    return hashed_with(hashed_with(state, eye["fov"]), f64(eye["width"]))


@entry
def _write_errors(eye: Records, seed: np.uint64, first: int, noise: float, errors: Floats) -> None:
    height, width, streams = errors.shape
    for stream in range(streams):
        state = _stream_of(eye[0], seed, first + stream)
        for row in range(height):
            for column in range(width):
                error = nearly_normal(hashed(state, row * width + column))
                errors[row, column, stream] = noise * error


@kernel
def _mean_error(sighting: Record, ids: Ints, width: int, state: np.uint64) -> float:
    """That of its pixels, or that of the picture's first if it has none."""
    box, total, count = sighting["box"], 0.0, 0
    for row in range(box[1], box[3]):
        for at in range(row * width + box[0], row * width + box[2]):
            if ids[at] == sighting["id"]:
                total, count = total + nearly_normal(hashed(state, at)), count + 1
    return total / count if count else nearly_normal(hashed(state, 0))


@kernel
def _swap_with_next(rows: Records, at: int) -> None:
    words = rows[at : at + 2].view(np.int32)
    half = len(words) // 2
    for word in range(half):
        words[word], words[half + word] = words[half + word], words[word]


@entry
def _shake(
    eyes: Records,
    seed: np.uint64,
    depth_noise: float,
    velocity_noise: float,
    ids: Ints,
    sightings: Records,
    labels: Records,
    instances: Records,
    evidence: Records,
) -> None:
    """A sighting's velocity is off, and it is moved along the line of sight, by its mean errors."""
    eye, width = eyes[0], i64(eyes[0]["width"])
    for index in range(len(sightings)):
        sighting, instance, stretch = sightings[index], instances[index], 1.0
        if depth_noise:
            error = _mean_error(sighting, ids, width, _stream_of(eye, seed, _DEPTH))
            stretch = math.exp(depth_noise * error)
        labels[index]["distance"] = sighting["distance"] = sighting["distance"] * stretch
        for axis in range(3):
            if velocity_noise:
                error = _mean_error(sighting, ids, width, _stream_of(eye, seed, _VELOCITY + axis))
                instance["velocity"][axis] += velocity_noise * error
                sighting["velocity"][axis] = instance["velocity"][axis]
            shift = (sighting["point"][axis] - eye["position"][axis]) * (stretch - 1)
            sighting["point"][axis] += shift
            instance["position"][axis] += shift
            instance["bounds"][axis] += shift
            instance["bounds"][axis + 3] += shift
            evidence[index]["position"][axis] = sighting["point"][axis]
            evidence[index]["velocity"][axis] = sighting["velocity"][axis]
        at = index - 1
        while at >= 0 and sightings[at]["distance"] > sightings[at + 1]["distance"]:
            _swap_with_next(sightings, at)
            _swap_with_next(labels, at)
            _swap_with_next(instances, at)
            _swap_with_next(evidence, at)
            at -= 1
