"""Kernels hold bare addresses, so copies, garbage, threads and forks each get a test."""

import copy
import gc
import multiprocessing
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import keeneye as ke
from tests.render.scenery import busy_eyes, busy_world, contents, floor, look


@pytest.fixture(scope="module")
def expected():
    return contents(ke.see(busy_world(), busy_eyes()))


def overwritten_garbage():
    """Arrays that take the place of freed ones, so that a stale address reads nonsense."""
    gc.collect()
    return [np.full(size, 255, np.uint8) for size in np.geomspace(16, 2e5, 3000).astype(int)]


def through_read_only_buffers(world):
    """As Ray and joblib hand arrays to a worker."""
    buffers = []
    data = pickle.dumps(world, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[each.raw().tobytes() for each in buffers])


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda world: pickle.loads(pickle.dumps(world)), through_read_only_buffers],
    ids=["deepcopy", "pickle", "read-only buffers"],
)
def test_copy_of_a_world_renders_the_same_after_the_original_is_gone(expected, duplicate):
    world = busy_world()
    contents(ke.see(world, busy_eyes()))
    twin = duplicate(world)
    world.entity("walker").position = (0, 0, 9)
    del world
    _garbage = overwritten_garbage()
    assert contents(ke.see(twin, busy_eyes())) == expected
    room = twin.add(ke.Mesh.box())
    assert (look(twin, (0, 0, 0.2), (0, 0, 1)).ids == room.id).all()


def test_views_outlive_their_world_meshes_and_batch(expected):
    views = list(ke.see(busy_world(), busy_eyes()))
    _garbage = overwritten_garbage()
    for name, data in expected.items():
        assert b"".join(getattr(view, name).tobytes() for view in views) == data


def test_removed_mesh_and_its_texture_are_freed():
    world, texture = ke.World(), ke.Texture(np.ones((4, 4)))
    entity = world.add(floor(texture=texture), position=(0, 0, -1))
    watched = weakref.ref(entity.model), weakref.ref(texture)
    assert look(world).color.any()
    world.remove(entity)
    del texture
    assert not look(world).color.any()
    gc.collect()
    assert [each() for each in watched] == [None, None]


def test_several_threads_can_see_one_new_world_and_read_one_batch(expected):
    with ThreadPoolExecutor(6) as pool:
        for _ in range(3):
            seen = pool.map(lambda w: ke.see(w, busy_eyes(), threads=2), [busy_world()] * 6)
            assert all(each == expected for each in pool.map(contents, list(seen) * 2))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_forked_child_sees_on_threads_of_its_own(expected):
    world = busy_world()
    ke.see(world, busy_eyes(), threads=4)

    def in_child():
        assert contents(ke.see(world, busy_eyes(), threads=4)) == expected

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
