import copy
import math
import pickle

import numpy as np
import pytest

import keeneye as ke
from keeneye.geometry.transform import rotation_matrix


def a_guard(**where):
    world = ke.World(ambient=0.0)
    return world, world.add(ke.figure(), kind="guard", name="guard", **where)


def test_a_load_keeps_its_place_in_its_carriers_axes():
    random, (world, guard) = np.random.default_rng(0), a_guard()
    lamp = world.add_light(ke.SpotLight(position=(0.3, -0.2, 1.3), direction=(1, 0, 0)))
    box = world.add(ke.Mesh.box(0.2), position=(0.5, 0, 1), yaw=90)
    idle = world.add_light(ke.PointLight(position=(1, 2, 3)))
    world.carry(lamp, guard)
    world.carry(box, "guard")
    for _ in range(20):
        guard.position, guard.rotation = random.normal(size=3), random.normal(size=4)
        world.update(0.1)
        axes = rotation_matrix(guard.rotation)
        assert lamp.position == pytest.approx(guard.position + axes @ (0.3, -0.2, 1.3))
        assert lamp.direction == pytest.approx(axes[:, 0])
        assert box.position == pytest.approx(guard.position + axes @ (0.5, 0, 1))
        assert rotation_matrix(box.rotation)[:, 0] == pytest.approx(axes[:, 1])
    assert idle.position == (1, 2, 3)
    assert (world.carrier_of(lamp), world.carrier_of(idle)) == (guard, None)


def test_a_torch_lights_the_wall_that_its_carrier_faces_with_no_update():
    world, guard = a_guard(yaw=180)
    world.add(ke.Mesh.box((0.2, 10, 6)), position=(4, 0, 0))
    world.add_torch(guard)
    eye = ke.Eye((0, 0, 1.6), owner=guard, size=(32, 24))
    assert ke.see(world, eye)[0].color.max() < 1e-3
    guard.yaw = 0
    assert ke.see(world, eye)[0].color.max() > 0.5


def test_a_load_that_the_game_places_stays_there_and_follows_from_there():
    world, guard = a_guard()
    torch = world.add_torch(guard, intensity=5)
    guard.position, torch.position = (2, 0, 0), (2, 1, 1)
    world.update(0.1)
    assert torch.position == (2, 1, 1)
    world.remove_light(torch)
    guard.yaw = 90
    world.update(0.1)
    assert world.add_light(torch).position == pytest.approx((1, 0, 1))


@pytest.mark.parametrize("drop", ["by hand", "with its carrier"])
def test_a_dropped_load_stays_where_it_was(drop):
    world, guard = a_guard()
    torch = world.add_torch(guard)
    place = torch.position
    if drop == "by hand":
        world.carry(torch, None)
        guard.position = (5, 0, 0)
    else:
        world.remove(guard)
    world.update(0.1)
    assert (torch.position, world.carrier_of(torch)) == (place, None)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_of_a_world_carries_its_own_lights(clone):
    world, guard = a_guard()
    torch, twin = world.add_torch(guard), clone(world)
    twin.entity("guard").position = (3, 0, 0)
    twin.update(0.1)
    assert math.dist(twin.lights[0].position, torch.position) == pytest.approx(3)


def test_what_cannot_be_carried_is_refused():
    world, guard = a_guard()
    box = world.add(ke.Mesh.box(0.2))
    world.carry(box, guard)
    with pytest.raises(ke.InputError, match="cannot carry itself"):
        world.carry(guard, box)
    with pytest.raises(ke.InputError, match="not SunLight"):
        world.carry(ke.SunLight(), guard)
    with pytest.raises(ke.KeeneyeError, match="intensity"):
        world.add_torch(guard, intensty=3)
    assert not world.lights
