"""`sense`: the one batched path from a snapshot to percepts."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from keeneye.core.arrays import Bools, Records
from keeneye.percepts.batch import PerceptBatch
from keeneye.percepts.evidence import Concern
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.percepts.seal import Remembered
from keeneye.scene.frame_log import Interval
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.judgement import Judgement
from keeneye.senses.percept_source import BatchSource
from keeneye.senses.picture import Rendering
from keeneye.senses.view import View

_NONE: Mapping[int, Any] = MappingProxyType({})


def sense(
    snapshot: Snapshot,
    eyes: Records,
    sought: Sought,
    keenness: Keenness | Sequence[Keenness | None] | None,
    channels: frozenset[str],
    seed: int,
    threads: int | None,
    draw: Bools,
    concerns: Mapping[int, Concern] = _NONE,
    watched: Mapping[int, Remembered] = _NONE,
    intervals: Sequence[Interval] = (),
) -> PerceptBatch:
    """What each `EYE` notices. No argument is checked, and `eyes` must not change afterwards.

    Every eye's targets are judged. Its picture is drawn now if a target stirs it or `draw` asks for
    it, and otherwise when it is first read. That never changes any value.

    Args:
        keenness: One for all the eyes, or one for each. With None, an eye notices everything.
        concerns: By eye, what will be asked of its evidence, if not all. A settled target that is
            plainly recognised is measured only if its stimulus is read after all, and the picture
            may at first be drawn only round the targets.
        watched: By eye, in rising order, the objects that it will be asked for news of. Its picture
            is drawn now unless they are surely as remembered.
        intervals: From a `FrameLog`, what happened since each eye last looked. Without one, an eye
            notices only the movement that velocities tell of.
    """
    batch = Judgement(snapshot, eyes, keenness, sought)
    stirred = batch.judge(concerns, threads)
    if more := batch.notice_changes(intervals, threads):
        stirred[more] = True
    source = BatchSource(batch, Rendering(channels, seed, View), stirred)
    source.prepare(stirred, draw, concerns, watched, threads)
    return PerceptBatch(source.sealed(), stirred)
