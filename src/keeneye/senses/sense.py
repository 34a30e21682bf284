"""`sense`: the one batched path from a snapshot to percepts."""

from collections.abc import Sequence

from keeneye.core.arrays import Bools, Records
from keeneye.percepts.batch import PerceptBatch
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.judgement import Judgement
from keeneye.senses.percept_source import BatchSource
from keeneye.senses.picture import Rendering
from keeneye.senses.view import View


def sense(
    snapshot: Snapshot,
    eyes: Records,
    sought: Sought,
    keenness: Keenness | Sequence[Keenness | None] | None,
    channels: frozenset[str],
    seed: int,
    threads: int | None,
    draw: Bools,
    weigh: Bools | None = None,
) -> PerceptBatch:
    """What each `EYE` notices. No argument is checked, and `eyes` must not change afterwards.

    Every eye's targets are judged. Its picture is drawn now if a target stirs it or `draw` asks for
    it, and otherwise when it is first read. That never changes any value.

    Args:
        keenness: One for all the eyes, or one for each. With None, an eye notices everything.
        weigh: The eyes whose stimuli are going to be read. By default, all. For the others, that
            of a target that is plainly recognised is measured only if it is read after all, and the
            picture is at first drawn only round such targets.
    """
    batch = Judgement(snapshot, eyes, keenness, sought)
    stirred = batch.judge(weigh, threads)
    source = BatchSource(batch, Rendering(channels, seed, View), stirred)
    source.draw(stirred, draw, weigh, threads)
    return PerceptBatch(source.sealed(), stirred)
