"""One job of an audit: puts the figure at some places, and measures it from every guard's gaze."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from keeneye.audit import thumbnails
from keeneye.audit.figure import Figure, Outline, facings
from keeneye.audit.line_of_sight import EyeProjections, are_clear
from keeneye.audit.patrols import Patrol
from keeneye.audit.ray_baselines import ray_verdicts
from keeneye.audit.reaction_times import reaction_times
from keeneye.batch.serialize import fresh_copy
from keeneye.core.arrays import Bools, Doubles, Floats, Records
from keeneye.level.graphs import Indices
from keeneye.percepts.eye import Eye, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.scene.snapshot import snapshot_of
from keeneye.scene.world import World
from keeneye.scenefile.expectations import STANCES
from keeneye.senses.backend import Device, backend_of
from keeneye.senses.diff_stages import Comparison, Pairing, Subject
from keeneye.senses.eye_owner import with_owners
from keeneye.senses.see import see
from keeneye.senses.visibility import Visibilities, subjects_of

_MOST_VIEWS_KEPT = 512
_UP = np.array([0.0, 0.0, 1.0])

# One place in one stance. Arrays of three are for curious, searching and alert.
READING = np.dtype(
    [
        ("fits", "?"),  # all else is 0 where the stance does not fit
        ("yaw", "f8"),
        # The best view of the guard that is first to the highest level that any reaches.
        ("gaze", "i4"),  # an index into all the guards' gazes, one guard after another
        ("guard", "i4"),
        ("stimulus", "f8"),
        ("recognized", "?"),
        *[(name, "i4") for name in ("covered", "pixels", "shadow")],
        ("aim", "f8", 2),  # how far across and down that picture its centre is, or -1
        # Over all rounds.
        ("best_stimulus", "f8"),
        ("share", "f8"),  # of a round in which it gives a stimulus, at most
        ("exposure", "f8"),  # meters filled a second, summed over the guards
        ("soonest", "f8", 3),  # seconds, or inf
        ("latest", "f8", 3),
        ("first", "i4", 3),  # the guard whose time is `soonest`
        ("surest", "i4", 3),  # and `latest`
        ("one_ray", "?"),
        ("eight_rays", "f8"),
    ]
)
# One guard's own part in a reading. There is one for each guard that gets a stimulus there.
REACTION = np.dtype(
    [(name, "i4") for name in ("row", "stance", "guard")]
    + [(name, READING[name]) for name in ("soonest", "latest", "share", "exposure")]
    + [("ceiling", "f8")]  # the highest that its meter is driven
)
# What one gaze measures at one place. `drive` is the most that any one meter gets.
_OF_VISIBILITY = ("stimulus", "recognized", "covered", "pixels", "shadow")
_MEASURED = np.dtype([(name, READING[name]) for name in _OF_VISIBILITY] + [("drive", "f8")])


class Places(NamedTuple):
    """The places of one job."""

    feet: Doubles  # (n, 3)
    stands: Bools  # whether there is room to stand at each


@dataclass(frozen=True, eq=False)
class AuditSite:
    """What every job shares. The world has no characters in it."""

    world: World
    figure: Figure
    patrols: tuple[Patrol, ...]
    device: Device = "cpu"

    @cached_property
    def gazes(self) -> "Gazes":
        """Made once in each worker, and not sent to it."""
        return Gazes(self)


class Gazes:
    """The gazes of all the guards, one guard after another."""

    def __init__(self, site: AuditSite) -> None:
        self._world, self._device, patrols = site.world, site.device, site.patrols
        self.eyes: list[Eye] = [eye for patrol in patrols for eye in patrol.eyes]
        self.guards = np.repeat(np.arange(len(patrols)), [len(each.gazes) for each in patrols])
        self.keenness: list[Keenness] = [patrols[each].keenness for each in self.guards]
        self.reach = np.array([each.config.reach for each in patrols])[self.guards]
        self.projections = EyeProjections(self.eyes)
        self._views: dict[int, Floats] = {}

    def empty_view(self, gaze: int) -> Floats:
        """The colours that a gaze sees without the figure."""
        if gaze not in self._views:
            if len(self._views) == _MOST_VIEWS_KEPT:
                del self._views[next(iter(self._views))]
            eye = thumbnails.thumbnail_eye(self.eyes[gaze])
            self._views[gaze] = see(self._world, eye, threads=1, device=self._device)[0].color
        return self._views[gaze]


def measure(site: AuditSite, places: Places) -> tuple[Records, list[bytes], Records]:
    """A `READING` (places, stances), the thumbnail patch of each in turn, and all `REACTION`s."""
    readings = np.zeros((len(places.feet), len(STANCES)), READING)
    patches, reactions = np.full(readings.shape, b"", object), [np.zeros(0, REACTION)]
    for stance, fits in enumerate((places.stands, np.ones_like(places.stands))):
        if fits.any():
            readings[fits, stance], pictures, own = _in_stance(site, places.feet[fits], stance)
            patches[fits, stance] = np.array(pictures, object)
            own["row"], own["stance"] = np.flatnonzero(fits)[:, None], stance
            reactions.append(own[own["share"] > 0])
    return readings, patches.ravel().tolist(), np.concatenate(reactions)


def _in_stance(site: AuditSite, feet: Doubles, stance: int) -> tuple[Records, list[bytes], Records]:
    gazes = site.gazes
    readings = np.zeros(len(feet), READING)
    empty, outline = snapshot_of(site.world).frame, site.figure.outline(stance)
    nearness = _nearness(site, gazes, outline, feet)
    yaws = facings(empty, outline, feet, gazes.projections.positions[nearness.argmax(axis=1)])
    world = fresh_copy(site.world)
    figures = [site.figure.add(world, stance, *each) for each in zip(feet, yaws, strict=True)]
    subjects = subjects_of(world, figures)
    measured = _measure_apart(site, subjects)
    keys = nearness, measured["covered"], measured["stimulus"], measured["recognized"]
    reactions = _reactions(site.patrols, gazes.guards, measured)
    promptness = -np.moveaxis(reactions["soonest"][:, gazes.guards], 2, 0)  # Alert counts most.
    readings["gaze"] = np.lexsort((*keys, *promptness))[:, -1]
    readings["best_stimulus"] = measured["stimulus"].max(axis=1)

    best_of_each = np.arange(len(feet)), readings["gaze"]
    for name in _OF_VISIBILITY:
        readings[name] = measured[name][best_of_each]
    aims, shown = gazes.projections.project(feet + _UP * outline.centre[2])
    readings["aim"] = np.where(shown[best_of_each][:, None], aims[best_of_each], -1)
    readings["fits"], readings["yaw"] = True, yaws
    readings["guard"] = gazes.guards[readings["gaze"]]
    instances = subjects[0].frame.instances[-len(feet) :]
    verdicts = ray_verdicts(empty, gazes.projections, outline, feet, yaws, instances)
    readings["one_ray"], readings["eight_rays"] = verdicts
    _sum_up(reactions, readings)
    return readings, _patches(site, subjects, readings), reactions


def _nearness(site: AuditSite, gazes: Gazes, outline: Outline, feet: Doubles) -> Doubles:
    """Scores (places, gazes). A clear line to the head counts most, then the view, then range."""
    heads, eyes = feet + _UP * outline.joints[0, 2], gazes.projections.positions
    shown = gazes.projections.project(heads)[1]
    ends = np.where(shown[..., None], eyes, heads[:, None])
    clear = shown & are_clear(snapshot_of(site.world).frame, heads, ends)
    ranks: Doubles = 1 / (2 + np.linalg.norm(eyes - heads[:, None], axis=2)) + shown + clear
    return ranks


def _measure_apart(site: AuditSite, figures: Sequence[Subject]) -> Records:
    """A `_MEASURED` (figures, gazes) of each figure alone, from one batch."""
    gazes, snapshot, backend = site.gazes, figures[0].snapshot, backend_of(site.device)
    eyes, pairing = rows_of(gazes.eyes), Pairing(apart=True)
    comparison = Comparison(snapshot, eyes, gazes.keenness, figures, pairing, 1, backend.measure)
    pairs = np.arange(len(eyes) * len(figures)).reshape(len(eyes), -1).T
    seen, measured = (
        Visibilities(comparison, pairs, gazes.eyes, backend),
        np.zeros(pairs.shape, _MEASURED),
    )
    for name in _OF_VISIBILITY:
        measured[name] = getattr(seen, name)
    # An unrecognised body and its shadow are two cues, with one meter if they are near.
    parts = comparison.stimuli
    body, shadow = parts.of_body[pairs], parts.of_shadow[pairs]
    gaps = np.linalg.norm(parts.places[:, 0] - parts.places[:, 1], axis=1)[pairs]
    are_two = ~measured["recognized"] & (gaps > gazes.reach)
    measured["drive"] = np.where(are_two, np.maximum(body, shadow), measured["stimulus"])
    # As for `visibility`, an eye inside a figure is that figure's own.
    bounds = snapshot.frame.instances["bounds"][[each.row for each in figures], None]
    near = ((bounds[..., :3] <= eyes["position"]) & (eyes["position"] <= bounds[..., 3:])).all(
        axis=2
    )
    for index, gaze in np.argwhere(near).tolist():
        alone = snapshot._replace(figures=(int(snapshot.frame.ids[figures[index].row]),))
        if alone.figures[0] in snapshot.figures and with_owners(alone, [gazes.eyes[gaze]])[0].owner:
            measured[index, gaze] = 0
    return measured


def _patches(site: AuditSite, figures: Sequence[Subject], readings: Records) -> list[bytes]:
    """The thumbnail patch of each figure alone, from the gaze of its reading."""
    gazes, snapshot, patches = site.gazes, figures[0].snapshot, [b""] * len(figures)
    rows = np.array([each.row for each in figures])
    shown = np.flatnonzero((readings["stimulus"] > 0) | (readings["covered"] > 0)).tolist()
    best = readings["gaze"][shown].tolist()
    alone = [snapshot._replace(frame=snapshot.frame.hiding(np.delete(rows, e))) for e in shown]
    eyes = [thumbnails.thumbnail_eye(gazes.eyes[each]) for each in best]
    views = backend_of(site.device).see(eyes, alone, 1)
    if site.device == "gpu" and len({each.size for each in eyes}) == 1:
        _ = views.ids, views.color  # Two reads then serve every view.
    for index, gaze, view in zip(shown, best, views, strict=True):
        figure, behind = int(snapshot.frame.ids[rows[index]]), gazes.empty_view(gaze)
        patches[index] = thumbnails.patch_of(view, behind, figure, gazes.keenness[gaze])
    return patches


def _reactions(patrols: tuple[Patrol, ...], guards: Indices, measured: Records) -> Records:
    """A `REACTION` (places, guards). Patrols are not synchronised, so each guard is taken alone."""
    reactions = np.zeros((len(measured), len(patrols)), REACTION)
    for guard, patrol in enumerate(patrols):
        seen, own = measured[:, guards == guard][:, patrol.samples], reactions[:, guard]
        drives = np.ascontiguousarray(seen["drive"])
        times = reaction_times(patrol.config, drives, seen["recognized"], patrol.seconds)
        own["guard"], own["share"] = guard, (drives > 0).mean(axis=1)
        for name, values in times._asdict().items():
            own[name] = values
    return reactions


def _sum_up(reactions: Records, readings: Records) -> None:
    """Fills in what all the guards do together. The reading's own guard wins a tie."""
    named = reactions[np.arange(len(readings)), readings["guard"]]
    for time, whose in (("soonest", "first"), ("latest", "surest")):
        readings[time], least = reactions[time].min(axis=1), reactions[time].argmin(axis=1)
        readings[whose] = np.where(named[time] == readings[time], named["guard"][:, None], least)
    readings["share"] = reactions["share"].max(axis=1)
    readings["exposure"] = reactions["exposure"].sum(axis=1)
