"""`perceive`: what each watcher notices, and nothing of what he does not."""

from collections.abc import Iterable

import numpy as np

from keeneye.errors import InputError
from keeneye.geometry import checks
from keeneye.geometry.arrays import Bools, Doubles, Records
from keeneye.percepts.cue import Cue
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.percept import DEFAULT_CHANNELS, Percept, checked_channels
from keeneye.render import workers
from keeneye.scene.entity import Entity
from keeneye.scene.snapshot import snapshot_of
from keeneye.scene.world import World
from keeneye.senses.comparison import Comparison
from keeneye.senses.impairment import impaired_percept
from keeneye.senses.see import checked_eyes, checked_worlds
from keeneye.senses.view import view_of
from keeneye.senses.visibility import checked_keenness, subjects_of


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

    Each of `targets` is judged by `visibility`. One that stands out enough to be recognised is a
    sighting. Any other is rendered out of the percept, and leaves at most an anonymous cue for its
    body and one for its shadow. Entities that are not targets are noticed wherever they show.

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
    comparison = Comparison(rows_of(batch), settings, subjects, watchers, watched, threads)
    stimuli = comparison.stimuli
    percepts: dict[int, Percept] = {}

    def notice(index: int) -> Percept:
        eye, keen = batch[index], settings[index % len(settings)]
        jobs = slice(index * len(rows), (index + 1) * len(rows))
        body, shadow = stimuli.of_body[jobs], stimuli.of_shadow[jobs]
        covered = comparison.tallies["covered"][jobs]
        known = (body > 0) & (body >= keen.recognition) & (covered > 0)
        ids = snapshot.frame.instances["id"][rows]
        hidden = ~known & (ids != rows_of([eye])["owner"][0])
        cues = [
            *_cues(eye, body, stimuli.body[jobs], stimuli.moving_body[jobs], hidden),
            *_cues(eye, shadow, stimuli.shadow[jobs], stimuli.moving_shadow[jobs], hidden),
        ]
        view = view_of(snapshot._replace(frame=snapshot.frame.without(rows[hidden])), eye)
        judged = dict(zip(ids[known].tolist(), (body + shadow)[known].tolist(), strict=True))
        return impaired_percept(view, keen, seed, judged, cues, wanted)

    def work(first: int, step: int) -> None:
        percepts.update({index: notice(index) for index in range(first, len(batch), step)})

    workers.share(work, workers.thread_count(threads, len(batch), len(batch) * 10**6))
    return [percepts[index] for index in range(len(batch))]


def _cues(
    eye: Eye, strengths: Doubles, still: Records, moving: Records, wanted: Bools
) -> list[Cue]:
    """A cue at the middle of each wanted patch that has any strength."""
    chosen = wanted & (strengths > 0)
    moments = still["moment"][chosen] + moving["moment"][chosen]
    weights = still["stimulus"][chosen] + moving["stimulus"][chosen]
    places = (eye.position + moments / weights[:, None]).clip(-checks.LARGEST, checks.LARGEST)
    return [Cue(place, strength) for place, strength in zip(places, strengths[chosen], strict=True)]
