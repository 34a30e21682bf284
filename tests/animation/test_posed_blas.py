"""Rigs are skinned only when a kernel reads them, and that changes no result."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import keeneye as ke
from keeneye.animation.posed_blas import PoseBatch
from keeneye.scene.snapshot import snapshot_of

AHEAD = ke.Eye((-6, 0, 1.5), size=(96, 72))


def crowd(count=30, seed=0):
    world, random = ke.World(), np.random.default_rng(seed)
    world.add(ke.Mesh.box((60, 60, 1)), position=(0, 0, -0.5))
    world.add_light(ke.SunLight(direction=(0.5, 0.3, -0.4)))
    people = []
    for _ in range(count):
        place, yaw = (*random.uniform(-4, 4, 2), 0), random.uniform(0, 360)
        people.append(world.add(ke.figure(), kind="npc", position=place, yaw=yaw))
        weights = dict(zip(ke.figure().clips, random.uniform(0, 1, 5) ** 4, strict=True))
        people[-1].play(weights, random.uniform(0, 9))
    return world, people


def built(world):
    """How many figures of the latest frame have been skinned."""
    frame = snapshot_of(world).frame
    memory = frame.shapes.owners[-1].memory
    return int((memory[(frame.instances["geometry"][1:] - memory.ctypes.data) // 8] > 0).sum())


def test_only_the_figures_that_are_looked_at_are_skinned():
    world, people = crowd(5)
    ke.see(world, ke.Eye((-6, 0, 1.5), (-1, 0, 0)))[0].ids.any()
    assert built(world) == 0
    ke.see(world, ke.Eye((*people[0].position[:2], 9), (0, 0, -1), fov=1))[0].ids.any()
    assert built(world) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_box_of_an_unskinned_figure_is_that_of_its_triangles(seed):
    world, people = crowd(seed=seed)
    for each in people:
        each.yaw = 90  # The box of a turned box would be wider.
    frame = snapshot_of(world).frame
    assert built(world) == 0
    for row, each in enumerate(people, 1):
        corners = each.triangles().reshape(-1, 3)
        tight = [*corners.min(axis=0), *corners.max(axis=0)]
        assert frame.instances["bounds"][row] == pytest.approx(tight, abs=1e-9)
        z = frame.shapes[row].geometry.vertices[:, 2]
        assert np.sort(z)[[0, -1]].tolist() == tight[2::3]


def test_views_are_the_same_whoever_looks_first_on_any_thread():
    def pictures(view):
        return view.ids.tobytes(), view.velocity.tobytes(), view.color.tobytes()

    expected = pictures(ke.see(crowd()[0], AHEAD)[0])
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            world, _ = crowd()
            snapshot_of(world)
            views = pool.map(lambda each: pictures(ke.see(each, AHEAD)[0]), [world] * 4)
            assert list(views) == [expected] * 4


def test_a_frame_keeps_its_poses_while_the_world_goes_on():
    (world, people), (twin, _) = crowd(), crowd()
    frame = snapshot_of(world).frame
    for step in range(12):
        for each in people:
            each.play("run", step / 10)
        ke.see(world, AHEAD)[0].ids.any()
    for kept, fresh in zip(frame.shapes, snapshot_of(twin).frame.shapes, strict=True):
        assert np.array_equal(kept.geometry.vertices, fresh.geometry.vertices)


def test_figures_that_stop_one_by_one_keep_their_shapes_and_few_batches():
    world, people = crowd()
    batches, shapes = weakref.WeakSet(), []
    for step in range(len(people)):
        for each in people[step:]:
            each.play("walk", step / 10)
        frame = snapshot_of(world).frame
        batches.update(each for each in frame.shapes.owners if isinstance(each, PoseBatch))
        shapes.append(frame.shapes[step + 1])
    gc.collect()
    assert 1 <= len(batches) <= 4
    assert list(frame.shapes)[1:] == shapes
    for shape, each in zip(shapes, people, strict=True):
        heights = pickle.loads(pickle.dumps(shape)).geometry.vertices[:, 2]
        assert heights.max() == each.triangles()[..., 2].max()


def test_an_earlier_frame_has_everything_as_it_was():
    now, then = ke.World(), ke.World()
    for world, time in ((now, 0.0), (then, -0.1)):
        world.add(ke.Mesh.box(1))
        world.add(ke.figure(), position=(2 + 3 * time, 0, 0), velocity=(3, 0, 0))
        world.add(ke.figure(), yaw=50 * time, angular_velocity=(0, 0, 50))
        world.add(ke.figure()).play("run", 1 + 2 * time, speed=2)
        world.add(ke.figure()).play("run", 1, speed=0)
    snapshot = snapshot_of(now)
    earlier, expected = snapshot.earlier(0.1), snapshot_of(then).frame
    assert snapshot.moving(0.1).tolist() == [False, True, True, True, False]
    assert earlier.instances["bounds"] == pytest.approx(expected.instances["bounds"], abs=1e-6)
    for one, other in zip(earlier.shapes, expected.shapes, strict=True):
        assert one.geometry.vertices == pytest.approx(other.geometry.vertices, abs=1e-6)
