import gc
import weakref

import numpy as np
import pytest

import keeneye as ke
from keeneye.percepts.eye import rows_of
from keeneye.scene.frame_log import LONGEST, FrameLog
from keeneye.scene.snapshot import snapshot_of


@pytest.mark.parametrize("seed", range(3))
def test_each_watcher_gets_every_frame_since_its_last_look_and_its_eye_then(seed):
    random, log, snapshot = np.random.default_rng(seed), FrameLog(), snapshot_of(ke.World())
    last, forgotten = {}, 0
    for frame in range(200):
        log.record(snapshot, frame / 10)
        keys = np.flatnonzero(random.random(5) < (0.9, 0.5, 0.3, 0.1, 0.03)).tolist()
        found = {}
        for each in log.intervals(keys):
            for row, eye in zip(each.rows, each.eyes_then(), strict=True):
                found[keys[row]] = [e.number - 1 for e in each.frames], tuple(eye["position"])
        recent = [key for key in keys if key in last and frame - last[key] < 10 * LONGEST]
        assert found == {k: (list(range(last[k], frame + 1)), (k, last[k], 0)) for k in recent}
        forgotten += len(last.keys() & set(keys)) - len(recent)
        log.note_looks(keys, rows_of([ke.Eye((key, frame, 0)) for key in keys]))
        last |= dict.fromkeys(keys, frame)
    assert forgotten


def test_a_world_keeps_frames_only_while_it_is_being_perceived():
    world, frames = ke.World(), []
    crate = world.add(ke.Mesh.box(1))

    def kept(count, looks):
        for frame in range(count):
            crate.position = len(frames), 0, 0
            world.update(0.1)
            frames.append(weakref.ref(snapshot_of(world).frame))
            if looks and frame % 3 == 0:
                ke.perceive(world, ke.Eye(size=(8, 6)), "player")
        gc.collect()
        return sum(each() is not None for each in frames)

    assert 3 <= kept(30, True) <= 8
    assert kept(30, False) == 1
