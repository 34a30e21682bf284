"""Turns the patches of differing samples into a stimulus, and decides whether it is recognised."""

import math

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Record, Records
from keeneye.jit.kernel import entry, i64, kernel
from keeneye.render.camera import Camera, camera_of
from keeneye.render.difference.contrast import CONTRAST_SCALE, PATCH, SQUARE_DEGREES

# What one `JOB` measured. The moving patches compare the target with itself as it just was.
MEASURES = np.dtype(
    [
        *[(name, PATCH) for name in ("body", "shadow", "moving_body", "moving_shadow")],
        ("motion_share", "f8"),  # the target's share of all that moves near it
    ]
)

_FRAGMENT = 0.2  # the least that a part counts for when the rest of its body blends in
_FARTHEST = checks.LARGEST


@kernel
def clear_patch(patch: Record) -> None:
    patch["samples"] = 0
    patch["area"] = patch["contrast"] = patch["peak"] = patch["weighted"] = patch["stimulus"] = 0.0
    patch["extent"] = patch["step"] = 0.0
    for axis in range(3):
        patch["moment"][axis] = 0.0


@kernel
def _wholeness(patch: Record, threshold: float) -> float:
    """A dark shape on a patch of lit floor is not yet a person. A still body counts by its mean
    step from the background, on a Weibull psychometric curve that is 63% at twice the threshold."""
    twice = 2 * threshold * patch["extent"]
    ratio = patch["step"] / twice if twice > 1e-30 else math.inf
    return max(-math.expm1(-ratio * ratio * ratio), _FRAGMENT)


@kernel
def _summed_share(peak: float, contrast: float, threshold: float) -> float:
    """Area makes up for low contrast only so far, or a figure that fills the view would go from
    unseen to glaring as it crossed the threshold.

    Area x contrast counts in full up to a limit, and then as its fourth root. As in an energy
    detector, the limit grows with the square of the greatest excess over the threshold. It is about
    1 at half a threshold more.
    """
    # 1 / sqrt(limit). The odds of a low contrast are its excess over `CONTRAST_SCALE`.
    faintness = threshold / (2 * CONTRAST_SCALE) * (1 - peak) / max(peak, 1e-12)
    over = contrast * faintness * faintness
    # Square roots, unlike powers, round alike on every processor.
    root = math.sqrt(math.sqrt(math.sqrt(1 + over * over)))
    return 1 / (root * root * root)


@kernel
def _share(patch: Record, threshold: float, size: float) -> float:
    summed = _summed_share(patch["peak"], patch["contrast"] * size, threshold)
    return summed * _wholeness(patch, threshold)


@kernel
def _is_enough(stimulus: float, body: Record, keenness: Record, eye: Camera) -> bool:
    """A target is recognised if it stands out enough, over an area of at least one pixel."""
    resolved = body["area"] >= SQUARE_DEGREES / eye.focal**2
    return bool(stimulus > 0 and stimulus >= keenness["recognition"] and resolved)


@kernel
def is_recognized_still(body: Record, keenness: Record, eye: Camera) -> bool:
    """Whether a body is recognised even without its motion, which can only add to it."""
    return _is_enough(
        body["stimulus"] * _share(body, keenness["threshold"], 1.0), body, keenness, eye
    )


@kernel
def will_be_recognized(body: Record, more: float, keenness: Record, eye: Camera) -> bool:
    """Whether it will be, whatever is in the `more` square degrees that are yet to be added.

    Those cannot lower its stimulus, area or peak, nor add more contrast than their area.
    """
    share = _summed_share(body["peak"], body["contrast"] + more, keenness["threshold"])
    return _is_enough(body["stimulus"] * share * _FRAGMENT * (1 - 1e-6), body, keenness, eye)


@entry
def _write_shares(patches: Records, thresholds: Doubles, sizes: Doubles, out: Doubles) -> None:
    for index in range(len(patches)):
        out[index] = _share(patches[index], thresholds[index], sizes[index])


def counted_share(patches: Records, thresholds: Doubles, size: Doubles | float = 1.0) -> Doubles:
    """The share of each `PATCH`'s stimulus that counts, were its area `size` times as large."""
    shares = np.empty(len(patches))
    _write_shares(patches.copy(), thresholds.copy(), np.full(len(patches), size), shares)
    return shares


@kernel
def _with_motion(still: Record, moving: Record, threshold: float, factor: float) -> float:
    counted = still["stimulus"] * _share(still, threshold, 1.0)
    return float(counted + factor * (moving["stimulus"] * _share(moving, threshold, 1.0)))


@kernel
def stimulus_of_body(measures: Record, keenness: Record) -> float:
    factor = keenness["motion_gain"] * measures["motion_share"]
    return _with_motion(measures["body"], measures["moving_body"], keenness["threshold"], factor)


@kernel
def _write_middle(still: Record, moving: Record, eye: Camera, out: Doubles) -> None:
    """Where in the world a pair of patches lies, weighted by its stimulus."""
    weight = max(still["stimulus"] + moving["stimulus"], 1e-300)
    for axis in range(3):
        place = eye.position[axis] + (still["moment"][axis] + moving["moment"][axis]) / weight
        out[axis] = min(max(place, -_FARTHEST), _FARTHEST)


@kernel
def conclude(job: Record, measures: Record, keenness: Record, eye: Camera) -> None:
    """Fills in a `JOB` from its `MEASURES`."""
    shadow, moving_shadow = measures["shadow"], measures["moving_shadow"]
    factor = keenness["motion_gain"] * measures["motion_share"]
    body = job["stimuli"][0] = stimulus_of_body(measures, keenness)
    job["stimuli"][1] = _with_motion(shadow, moving_shadow, keenness["threshold"], factor)
    _write_middle(measures["body"], measures["moving_body"], eye, job["places"][0])
    _write_middle(shadow, moving_shadow, eye, job["places"][1])
    job["recognized"] = _is_enough(body, measures["body"], keenness, eye)


@entry
def conclude_all(jobs: Records, measures: Records, keenness: Records, eyes: Records) -> None:
    """For a back end that fills in only the `MEASURES`, (n, 2), of each look of each job."""
    for index in range(len(jobs)):
        job, looks = jobs[index], measures[index]
        own = keenness[job["eye"] % len(keenness)]
        job["painted"] = stimulus_of_body(looks[1], own) > stimulus_of_body(looks[0], own)
        conclude(job, looks[i64(job["painted"])], own, camera_of(eyes[job["eye"]]))
