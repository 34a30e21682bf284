"""A picture takes short cuts, and must have the very bits that contrast gets from `shade`."""

from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from benchmarks.levels import level_eyes
from keeneye.jit.kernel import entry, i64
from keeneye.jit.simd import LANES
from keeneye.percepts.eye import rows_of
from keeneye.render.camera import camera_of
from keeneye.render.channels import samples_in_row, write_pixels
from keeneye.render.shading.direct_light import LitScene
from keeneye.render.shading.lit_view import shade
from keeneye.scene.lights import LightGrid
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.tlas import tlas_at
from tests.lighting.rooms import room
from tests.render.scenery import PROJECTIONS, busy_eyes, busy_world, random_eye


@entry
def _shade_every_row(eye, buffer, tlas, lighting, out):
    scene, camera = LitScene(tlas_at(tlas), lighting_at(lighting), 0), camera_of(eye[0])
    for row in range(camera.height):
        for column in range(0, camera.width, LANES):
            samples = samples_in_row(camera, buffer, row, column)
            color = shade(scene, camera, i64(eye[0]["owner"]), samples).color
            write_pixels(camera, row, column, color, out)


def assert_as_shaded(world, eyes):
    for view in ke.see(world, eyes):
        frame, full = view._snapshot.frame, np.empty_like(view.color)
        eye, buffer = rows_of([view.eye]), view._visibility_buffer
        _shade_every_row(eye, buffer, frame.tlas, frame.lighting(), full.reshape(-1))
        np.testing.assert_array_equal(view.color, full)


@pytest.mark.parametrize("lamps", [True, False])
def test_layers_fog_and_shadows_are_as_shaded_at_any_size(lamps):
    rng, world = np.random.default_rng(0), busy_world()
    for light in world.lights:
        if not lamps and not isinstance(light, LightGrid):
            world.remove_light(light)
    eyes = [random_eye(rng, each, rng.uniform(0, 4, 3)) for each in PROJECTIONS * 15]
    eyes += [replace(eyes[0], size=size) for size in ((1, 1), (3, 2), (4, 1), (65, 3))]
    assert_as_shaded(world, busy_eyes(6, (83, 61)) + eyes)


def test_reflections_and_lanterns_are_as_shaded():
    rng, world = np.random.default_rng(0), room((4, 4, 3))
    for roughness in (0, 0.3, 0.5, 0.9):
        steel = ke.Material(metallic=1, roughness=roughness)
        world.add(ke.Mesh.sphere(0.6, material=steel), position=rng.uniform(-1.5, 1.5, 3))
    glass = ke.Material(transmission=0.9, frosting=0.5, specular=0.04, roughness=0.1, clamp=10)
    for size in (0.5, 0.49):
        world.add(ke.Mesh.box(size, material=glass), position=(1, 0, 2))
    world.add(ke.Mesh.box((1, 0.1, 0.1)), position=(0, 1, 2.8), emission=(1, 1, 1))
    world.add_light(ke.PointLight(position=(1, 0, 2), intensity=3, diameter=0.1))
    world.add_light(ke.AreaLight(position=(-1, -1, 2.9)))
    world.bake_light()
    assert_as_shaded(world, ke.Eye((0, 0, 1.5), projection="panorama", size=(131, 67)))


@pytest.mark.filterwarnings("ignore::keeneye.KeeneyeWarning")
@pytest.mark.parametrize("name", ["oa_dm1", "oa_thor", "czest2ctf"])
def test_lightmapped_level_is_as_shaded(baseoa, name):
    world = ke.load(baseoa, map=name)
    eyes = level_eyes(world, 24)
    for eye in eyes[:8]:
        world.add(ke.figure(), kind="npc", position=np.add(eye.position, (1.5, 0, -1.5)))
    odd = [replace(eye, size=(67, 41), forward=np.add(eye.forward, (0, 0, -1))) for eye in eyes]
    round_ = [replace(eye, projection="panorama", fov=300) for eye in eyes[:4]]
    assert_as_shaded(world, eyes + odd + round_)
    world.ambient = 0.05
    assert_as_shaded(world, eyes[:2])


def test_pictures_that_are_kept_are_never_drawn_over():
    world, eyes = busy_world(), busy_eyes(3, (160, 120))
    kept = [view.color[5:] for view in ke.see(world, eyes)]
    copies = [each.copy() for each in kept]
    for _ in range(3):
        assert all(view.radiance.any() for view in ke.see(world, eyes[::-1]))
    assert np.array_equal(kept, copies)
