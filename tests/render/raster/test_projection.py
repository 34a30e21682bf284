"""A panorama's sectors, against rays and against other windows on the same view."""

import numpy as np
import pytest

import keeneye as ke
from benchmarks.levels import level_eyes
from keeneye.jit.kernel import entry
from keeneye.jit.simd import LANES, lane_numbers, splat, store, to_float
from keeneye.percepts.eye import rows_of
from keeneye.render.camera import Camera, camera_of, rays_through
from keeneye.render.draw_views import raster_size, scratch_at, scratch_for
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.render.raster.visibility_pass import draw_view, resolve_view
from keeneye.spatial.ray_query import FARTHEST, rays_from, sight_query, trace
from keeneye.spatial.tlas import SOLID_LAYER, tlas_at
from tests.render.scenery import busy_world, random_eye


@entry
def _trace_rays(eye, tlas, depth, ids):
    camera, query = camera_of(eye[0]), sight_query(SOLID_LAYER, 0, 0)
    for row in range(camera.height):
        for column in range(0, camera.width, LANES):
            x = to_float(lane_numbers() + column) + camera.left
            ways = rays_through(camera, x, splat(row + camera.top))
            hits = trace(tlas_at(tlas), rays_from(camera.position, ways, splat(FARTHEST)), query)
            store(depth[row], column, hits.distance)
            store(ids[row], column, hits.ids)


@entry
def _draw_window(scratch, eye, tlas, left, top, width, height, depth, ids):
    whole, query = camera_of(eye[0]), sight_query(SOLID_LAYER, 0, 0)
    window = Camera(*whole[:6], whole.left + left, whole.top + top, width, height, *whole[10:])
    drawn = draw_view(scratch_at(scratch), tlas_at(tlas), -1, window, query)
    resolve_view(drawn, width, height, VisibilityBuffer(depth, ids[0], ids[1]))


def share_unlike_rays(world, eyes):
    unlike = []
    for view in ke.see(world, eyes):
        depth, ids = np.empty_like(view.depth), np.empty_like(view.ids)
        _trace_rays(rows_of([view.eye]), view._snapshot.frame.tlas, depth, ids)
        near = np.isclose(view.depth, np.where(ids != 0, depth, np.inf), rtol=1e-3, atol=0)
        unlike.append((~near | (view.ids != ids)).mean())
    return np.mean(unlike)


@pytest.mark.parametrize("fov", [20, 119, 121, 300, 360])
def test_panorama_shows_what_rays_do_of_cutouts_sky_and_one_sided_faces(fov):
    rng = np.random.default_rng(fov)
    lens = {"fov": fov, "size": (96, 70), "projection": "panorama"}
    eyes = [ke.Eye(rng.uniform(0, 4, 3), rng.normal(size=3), **lens) for _ in range(20)]
    assert share_unlike_rays(busy_world(), eyes) < 5e-5


@pytest.mark.filterwarnings("ignore::keeneye.KeeneyeWarning")
def test_panorama_of_a_level_shows_what_rays_do(baseoa):
    world = ke.load(baseoa, map="oa_dm3")
    lens = {"fov": 300, "projection": "panorama"}
    eyes = [ke.Eye(eye.position, eye.forward, **lens) for eye in level_eyes(world, 16)]
    assert share_unlike_rays(world, eyes) < 5e-5


def test_any_window_on_a_panorama_has_the_bits_of_the_whole():
    rng, world = np.random.default_rng(0), busy_world()
    eyes = [random_eye(rng, "panorama", rng.uniform(0, 4, 3)) for _ in range(150)]
    eyes += [ke.Eye((1, 1, 1), fov=240, size=(6, 5), projection="panorama")] * 20  # on the borders
    for view in ke.see(world, eyes):
        frame, size = view._snapshot.frame, view.eye.size
        left, top = corner = rng.integers(size).tolist()
        width, height = (1 + rng.integers(np.subtract(size, corner))).tolist()
        depth, ids = np.empty(width * height, np.float32), np.empty((2, width * height), np.int32)
        scratch = scratch_for(raster_size(*size), frame.most_nodes).address
        _draw_window(scratch, rows_of([view.eye]), frame.tlas, *corner, width, height, depth, ids)
        part = np.s_[top : top + height, left : left + width]
        assert depth.tobytes() == view.depth[part].tobytes(), view.eye
        assert ids[0].tobytes() == view.ids[part].tobytes(), view.eye
