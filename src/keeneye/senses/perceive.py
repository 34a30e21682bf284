"""`perceive`: what each watcher notices, and nothing of what he does not."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from keeneye.errors import InputError
from keeneye.geometry import checks
from keeneye.geometry.arrays import Doubles, Records
from keeneye.percepts.cue import Cue
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.percept import DEFAULT_CHANNELS, Percept, checked_channels
from keeneye.render import workers
from keeneye.scene.entity import Entity
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.comparison import Comparison
from keeneye.senses.impairment import Judgement, impaired_percept
from keeneye.senses.see import checked_eyes, checked_worlds
from keeneye.senses.view import View, view_of
from keeneye.senses.visibility import checked_keenness, groups_of, subjects_of


def perceive(
    world: World,
    eyes: Eye | Iterable[Eye] | Eyes,
    targets: Entity | Iterable[Entity],
    *,
    keenness: Keenness | Iterable[Keenness] | None = None,
    channels: Iterable[str] = DEFAULT_CHANNELS,
    seed: int = 0,
    threads: int | None = None,
) -> list[Percept]:
    """One percept for each eye, in one batch.

    Each of `targets` is judged as by `visibility`, but without the farther targets of its own
    kind. One that stands out enough to be recognised is a sighting. Any other is rendered out of
    the percept, and leaves at most an anonymous cue for its body and one for its shadow. Entities
    that are not targets are noticed wherever they show in any light.

    keenness: the watchers', or one for each eye.
    channels: which of "static", "velocity", "dynamic" and "color" to include.
    seed: of the noise that `keenness` asks for; give another each tick.
    """
    batch = checked_eyes(eyes)
    checked_worlds([world], batch)
    settings, wanted = checked_keenness(keenness, len(batch)), checked_channels(channels)
    seed = checks.whole("seed", seed, 0, 2**63 - 1)
    listed = list(targets) if isinstance(targets, Iterable) else [targets]
    subjects = list({subject.row: subject for subject in subjects_of(world, listed)}.values())
    for subject in subjects:
        if subject.identity.kind is None:
            raise InputError(
                f"the target {subject.identity.name or 'without a name'} is level geometry, "
                "which is never sighted; give it a kind"
            )
    snapshot, rows = snapshot_of(world), np.array([each.row for each in subjects], np.intp)
    watchers, watched = np.indices((len(batch), len(subjects))).reshape(2, -1)
    groups = groups_of(subjects)
    comparison = Comparison(rows_of(batch), settings, subjects, watchers, watched, threads, groups)
    stimuli, ids = comparison.stimuli, snapshot.frame.instances["id"][rows]
    percepts: dict[int, Percept] = {}

    def notice(index: int) -> Percept:
        eye, jobs = batch[index], slice(index * len(rows), (index + 1) * len(rows))
        body, shadow, known = (
            stimuli.of_body[jobs],
            stimuli.of_shadow[jobs],
            comparison.recognized[jobs],
        )
        bodies = _middles(eye, stimuli.body[jobs], stimuli.moving_body[jobs])
        shadows = _middles(eye, stimuli.shadow[jobs], stimuli.moving_shadow[jobs])
        judgement = Judgement(
            dict(zip(ids[known].tolist(), (body + shadow)[known].tolist(), strict=True)),
            dict(zip(ids[known].tolist(), bodies[known], strict=True)),
            [
                Cue(places[each], strengths[each])
                for places, strengths in ((bodies, body), (shadows, shadow))
                for each in np.flatnonzero(~known & (strengths > 0))
            ],
        )
        view = _view_without(snapshot, eye, rows[~known & (ids != rows_of([eye])["owner"][0])])
        keen = settings[index % len(settings)]
        return impaired_percept(view, keen, seed, judgement, wanted)

    def work(first: int, step: int) -> None:
        percepts.update({index: notice(index) for index in range(first, len(batch), step)})

    workers.share(work, workers.thread_count(threads, len(batch), len(batch) * 10**6))
    return [percepts[index] for index in range(len(batch))]


def _middles(eye: Eye, still: Records, moving: Records) -> Doubles:
    """Where in the world each pair of patches lies, weighted by its stimulus."""
    weights = np.maximum(still["stimulus"] + moving["stimulus"], 1e-300)[:, None]
    places: Doubles = eye.position + (still["moment"] + moving["moment"]) / weights
    return places.clip(-checks.LARGEST, checks.LARGEST)


def _view_without(snapshot: Snapshot, eye: Eye, rows: NDArray[np.intp]) -> View:
    """The view without these instances, and without any thing that they wholly hid."""
    if not len(rows):
        return view_of(snapshot, eye)
    truly_shown = view_of(snapshot, eye).sighting_array["id"]
    while True:
        view = view_of(snapshot._replace(frame=snapshot.frame.without(rows)), eye)
        revealed = snapshot.rows_of(np.setdiff1d(view.sighting_array["id"], truly_shown))
        revealed = revealed[snapshot.frame.instances["has_kind"][revealed] != 0]
        if not len(revealed):
            return view
        rows = np.concatenate([rows, revealed])
