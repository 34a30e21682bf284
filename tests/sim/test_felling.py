"""What a felled character drops."""

import pytest

import keeneye as ke


def bearers():
    world = ke.World(ambient=0)
    world.add(ke.Mesh.box((40, 40, 0.2)), position=(0, 0, 1.9))
    simulation = ke.Simulation(world)
    pair = [simulation.add(ke.Guard(), (9, y, 2), yaw=90) for y in (0, 8)]
    return simulation, pair, [world.add_torch(each.entity) for each in pair]


def test_loads_drop_with_their_carrier_and_no_others():
    simulation, (first, _), (torch, other) = bearers()
    world = simulation.world
    lantern = world.add(ke.Mesh.box(0.2), position=(9.3, 0, 3), solid=False)
    flame = world.add_light(ke.PointLight(position=(9.3, 0, 3.15)))
    world.carry(lantern, first.entity)
    world.carry(flame, lantern)
    simulation.run(0.2)
    body = simulation.fell(first)
    simulation.run(0.2)
    assert body.triangles()[:, :, 2].max() < torch.position[2] < 2.5
    assert (lantern.position[2], flame.position[2]) == pytest.approx((2.1, 2.25), abs=0.01)
    assert other.position[2] == pytest.approx(3.35, abs=0.05)


@pytest.mark.parametrize("is_walled", [False, True])
def test_a_torch_that_drops_in_the_dark_is_a_cue_unless_it_is_hidden(is_walled):
    simulation, (first, second), _ = bearers()
    simulation.remove(second)
    if is_walled:
        simulation.world.add(ke.Mesh.box((0.3, 40, 6)), position=(4, 0, 5))
    simulation.add(guard := ke.Guard(), (0, 0, 2))
    simulation.run(1)
    assert not guard.suspicion.meters
    simulation.fell(first)
    simulation.run(0.3)
    assert [each.tag for each in guard.suspicion.meters] == ([] if is_walled else ["beam"])
