"""Batches on the GPU: what is sent and read, how they are split, and what can go wrong."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keeneye as ke
from keeneye.render.gpu import device, drawing, heap, readback, shaders
from tests import oracles
from tests.render.scenery import PROJECTIONS, busy_eyes, busy_world, clutter, random_eye

pytestmark = pytest.mark.usefixtures("gpu")

SMALL = ke.Eye((-9, 0, 0), size=(20, 12))


def see(world, eyes):
    return ke.see(world, eyes, device="gpu")


@pytest.fixture
def small_heap(gpu, monkeypatch):
    monkeypatch.setattr(gpu, "heap", heap.Heap(gpu.device, 1 << 16))


@pytest.mark.parametrize("seed", range(6))
def test_ids_and_depth_match_plain_ray_casting(seed):
    rng = np.random.default_rng(seed)
    world, eyes = (
        clutter(rng),
        [random_eye(rng, each, rng.normal(size=3)) for each in PROJECTIONS * 2],
    )
    for view in see(world, eyes):
        ids, depth, sure = oracles.cast(world, view.eye)
        np.testing.assert_array_equal(view.ids[sure], ids[sure])
        np.testing.assert_allclose(view.depth[sure], depth[sure], rtol=1e-3)


@pytest.mark.parametrize("lens", [{"fov": 360, "projection": "panorama"}, {"fov": 170}])
def test_no_ray_slips_out_of_a_closed_mesh(lens):
    (world := ke.World()).add(ke.Mesh.sphere(3, segments=64), rotation=(1, 2, 3, 4))
    assert see(world, ke.Eye(size=(256, 128), **lens)).ids.all()


def test_thousands_of_boxes_in_one_tile_fit_its_stack():
    random, world = np.random.default_rng(0), ke.World()
    corners = random.uniform(-1, 1, (6000, 1, 3)) + random.normal(0, 1, (6000, 3, 3))
    world.add(ke.Mesh(corners.reshape(-1, 3), np.arange(18000).reshape(-1, 3)))
    eye = replace(SMALL, fov=50)
    np.testing.assert_allclose(see(world, eye).depth, ke.see(world, eye).depth, rtol=1e-3)


def test_a_deep_hierarchy_gets_a_deeper_stack(gpu, small_heap, monkeypatch):
    monkeypatch.setattr(shaders, "_USUAL_LEVELS", 1)
    (world := ke.World()).add(ke.Mesh.sphere(3, segments=16))
    assert see(world, replace(SMALL, position=(0, 0, 0))).ids.all()
    assert 1 < gpu.heap.levels < shaders.stack_levels(gpu.heap.levels)


@pytest.mark.parametrize("place", [(0, 0, 0), (4e5, -3e6, 2e4)])
def test_what_is_hidden_changes_no_bit(place):
    world, eye = ke.World(), ke.Eye(place, size=(70, 40))
    world.add(ke.Mesh.sphere(3, segments=24), position=place, rotation=(1, 2, 3, 4))
    before = see(world, eye).depth
    for each in np.random.default_rng(0).uniform((5, -9, -9), 9, (40, 3)):
        world.add(ke.Mesh.box(), position=place + each)
    assert see(world, eye).depth.tobytes() == before.tobytes()
    np.testing.assert_allclose(before, ke.see(world, eye).depth, rtol=1e-4)


@pytest.mark.parametrize("skipped", [0, 300])
def test_large_reads_are_the_same_as_small_ones(skipped, monkeypatch):
    """Ids travel as bytes if they fit, and several threads copy to a recycled array."""
    world, eyes = clutter(np.random.default_rng(0)), [replace(SMALL, size=(21, 13))] * 3
    for _ in range(skipped):
        world.remove(world.add(world.entities[0].model))
    box = world.add(ke.Mesh.box(), position=(-7, 0, 0))
    small = see(world, eyes)
    expected = small.ids, small.depth
    monkeypatch.setattr(drawing, "_WORTH_PACKING", 1)
    monkeypatch.setattr(readback, "BYTES_WORTH_A_THREAD", 64)
    monkeypatch.setattr(readback, "_SMALL", 0)
    large = see(world, eyes)
    found = large.ids, large.depth
    assert not see(ke.World(), eyes).ids.any()
    np.testing.assert_array_equal(found, expected)
    assert box.id in found[0]


def test_empty_world_and_empty_batch():
    assert np.isinf(see(ke.World(), SMALL).depth).all()
    assert see(ke.World(), []).static.shape == see(ke.World(), []).points.shape == (0, 120, 160, 3)


def test_views_are_snapshots_of_their_own_worlds():
    worlds = [clutter(np.random.default_rng(seed)) for seed in range(3)]
    expected, views = ke.see(worlds, [SMALL] * 3), see(worlds, [SMALL] * 3)
    for world in worlds:
        world.remove(world.entities[1])
        assert see(world, SMALL).ids.any()
    np.testing.assert_array_equal(views[1].static, expected[1].static)
    np.testing.assert_array_equal(views.static, expected.static)
    assert np.shares_memory(views[2].static, views.static)


@pytest.mark.parametrize("span", [1, 100, 700])
def test_splitting_a_batch_changes_nothing(span, monkeypatch):
    world, eyes = busy_world(), [*busy_eyes(3, (21, 13)), replace(SMALL, size=(5, 40))]
    whole = see(world, eyes)
    monkeypatch.setattr(drawing, "SPAN", span)
    monkeypatch.setattr(device, "MOST_TASKS", 2)
    monkeypatch.setattr(device, "MOST_WORKGROUPS", 9)
    for ours, theirs in zip(see(world, eyes), whole, strict=True):
        assert (
            ours.depth.tobytes() + ours.dynamic.tobytes()
            == theirs.depth.tobytes() + theirs.dynamic.tobytes()
        )
    np.testing.assert_array_equal(see(world, eyes[:3]).points, [each.points for each in whole[:3]])


def test_only_what_changed_is_sent_and_nothing_is_read_unasked(gpu, monkeypatch):
    def bytes_for_a_view():
        before = gpu.heap.bytes_sent
        see(world, SMALL)
        return gpu.heap.bytes_sent - before

    monkeypatch.setattr(gpu, "read", None)
    world = ke.World()
    ball, figure = world.add(ke.Mesh.sphere(segments=128)), world.add(ke.figure())
    figure.play("walk")
    assert bytes_for_a_view() > 1_000_000
    assert bytes_for_a_view() < 200
    ball.position = figure.position = (1, 0, 0)
    assert bytes_for_a_view() < 2_000
    figure.play("run")
    assert 2_000 < bytes_for_a_view() < 100_000


def test_memory_is_given_back(gpu, small_heap, monkeypatch):
    monkeypatch.setattr(gpu.heap, "clear", None)
    for seed in range(20):
        assert see(clutter(np.random.default_rng(seed)), SMALL).ids.any()
        gc.collect(1)


def test_worlds_that_do_not_fit_together_take_turns(small_heap):
    worlds = [clutter(np.random.default_rng(seed)) for seed in range(24)]
    np.testing.assert_array_equal(
        see(worlds, [SMALL] * 24).static, ke.see(worlds, [SMALL] * 24).static
    )


def test_too_large_a_scene_is_an_error_that_harms_nothing(small_heap):
    world = clutter(np.random.default_rng(0))
    earlier = see(world, SMALL)
    expected = ke.see(world, SMALL).static
    world.add(ke.Mesh.sphere(segments=64))
    with pytest.raises(ke.DeviceError, match="too large for the GPU"):
        see(world, SMALL)
    np.testing.assert_array_equal(earlier.static, expected)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 70_000)), max_size=20))
def test_blocks_never_overlap_and_free_spans_join(steps):
    own, blocks = heap.Heap(device.the_gpu().device, 1 << 22), {}
    for slot, words in steps:
        blocks[slot] = own.put(np.zeros(words, np.int32)), words
        spans = sorted((block.address, block.address + size) for block, size in blocks.values())
        assert np.all(np.diff([1, *np.ravel(spans)]) >= 0)
    blocks.clear()
    assert own.put(np.zeros((1 << 20) - 4, np.int32)).address == 4


@pytest.mark.parametrize("module", ["raster", "views", "difference", "pack"])
def test_shaders_for_real_hardware_are_valid(module, gpu):
    source = shaders.source_of(shaders.Shader(module, "", shaders.BAKES_AND_SETS), 10, False)
    assert "texture_2d" not in source
    gpu.device.create_shader_module(code=source)


def test_threads_share_the_device():
    worlds = [clutter(np.random.default_rng(seed)) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda world: see(world, SMALL).ids[0], worlds))
    np.testing.assert_array_equal(found, see(worlds, [SMALL] * 8).ids)


@pytest.mark.parametrize("name", ["cuda", "GPU", None, 0])
def test_unknown_device_is_named(name):
    with pytest.raises(ke.InputError, match=r"there is no device .*gpu"):
        ke.see(ke.World(), SMALL, device=name)


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "wgpu", None)
    with pytest.raises(ke.MissingExtraError, match=r"\[gpu\]"):
        see(ke.World(), SMALL)


def test_a_forked_process_is_told_to_spawn(monkeypatch):
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(ke.DeviceError, match="spawn"):
        see(ke.World(), SMALL)


def printed_by(program, **settings):
    start = "import sys, keeneye as ke\nworld, eye = ke.World(), ke.Eye(size=(4, 4))\n"
    command = [sys.executable, "-c", start + program]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="hides Linux's drivers")
def test_wgpu_is_imported_only_when_asked_for_and_no_adapter_is_an_error():
    program = """
ke.see(world, eye)
print("wgpu" in sys.modules)
try:
    ke.see(world, eye, device="gpu")
except ke.DeviceError as error:
    print(error)
"""
    hidden = dict.fromkeys(("VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"), os.devnull)
    assert printed_by(program, **hidden).startswith("False\nno GPU could be opened")
    assert "set WGPUPY_WGPU_ADAPTER_NAME to" in printed_by(program, WGPUPY_WGPU_ADAPTER_NAME="none")


def test_a_lost_device_is_an_error_and_the_next_call_opens_it_again():
    program = """
from keeneye.render.gpu.device import the_gpu
views = ke.see(world, eye, device="gpu")
the_gpu().device.destroy()
for channel in ("ids", "static"):
    try:
        getattr(views, channel)
    except ke.DeviceError as error:
        print(str(error)[:16])
print(ke.see(world, eye, device="gpu").ids.shape)
"""
    assert printed_by(program).splitlines() == ["the GPU was lost"] * 2 + ["(1, 4, 4)"]
