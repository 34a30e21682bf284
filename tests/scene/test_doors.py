import numpy as np
import pytest

import keeneye as ke

EYE = ke.Eye((0, 0, 1))


def doorway():
    world = ke.World()
    return world, world.add(ke.Mesh.box((0.1, 1, 2)), name="gate", kind="door", position=(2, 0, 1))


def blocks(world):
    return ke.see(world, EYE)[0].depth[60, 80] < 3


def test_whoever_sees_a_door_can_tell_that_it_is_open():
    world, door = doorway()
    door.properties.update(open=True, locked=True)
    assert ke.see(world, EYE)[0].sightings[0].properties == {"open": True}
    door.observable = ["locked"]
    assert set(ke.see(world, EYE)[0].sightings[0].properties) == {"open", "locked"}


def test_whatever_looks_like_a_door_is_seen_to_be_shut_until_it_is_opened():
    world, door = doorway()
    crate = world.add(ke.Mesh.box(0.4), kind="crate", position=(3, 2, 1))
    mimic = world.add(ke.Mesh.box(0.4), kind="npc", position=(4, -2, 1))
    crate.kind = mimic.disguise = "door"
    for percept in (ke.see(world, EYE)[0].percept(), ke.perceive(world, EYE, [])[0]):
        assert [each.properties for each in percept.sightings] == [{"open": False}] * 3
    assert ke.see(world, EYE)[0].sightings[0].properties == {"open": False}
    assert door.properties == {}


def test_a_door_swings_open_and_back_as_time_passes():
    world, door = doorway()
    world.update(0.1)
    assert world.open_door("gate", away_from=(0, 0, 0))
    assert blocks(world)
    for _ in range(8):
        world.update(0.1)
    assert not blocks(world)
    assert door.triangles()[..., 0].max() > 2.9
    world.shut_door(door)
    ke.Simulation(world).run(1)
    assert door.position == (2, 0, 1)
    assert door.properties["open"] is False
    assert door.velocity == door.angular_velocity == (0, 0, 0)


def test_a_door_opened_while_setting_up_is_open_at_once():
    world, door = doorway()
    world.open_door(door)
    assert not blocks(world)
    assert door.velocity == (0, 0, 0)


def test_a_locked_door_stays_shut_until_it_is_unlocked():
    world, door = doorway()
    world.lock_door(door)
    assert not world.open_door(door)
    assert blocks(world)
    world.lock_door(door, False)
    assert world.open_door(door)


def test_only_a_door_can_be_opened():
    world = ke.World()
    with pytest.raises(ke.InputError, match="is not a door"):
        world.open_door(world.add(ke.Mesh.box(1), kind="crate"))


def test_a_door_removed_in_mid_swing_leaves_its_id_free():
    world, door = doorway()
    world.update(0.1)
    world.open_door(door)
    world.update(0.1)
    world.remove(door)
    crate = world.add(ke.Mesh.box(1), id=door.id)
    world.update(0.1)
    assert crate.position == (0, 0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_the_door_in_reach_is_that_which_a_search_of_all_doors_finds(seed, monkeypatch):
    world, random = ke.World(), np.random.default_rng(seed)
    leaf = ke.Mesh.box((0.1, 1, 2))
    for index in range(12):
        place, size = random.uniform(-7, 7, 3) * (1, 1, 0.1), random.uniform(0.5, 3)
        door = world.add(leaf, kind="door", position=place, yaw=30 * index, scale=size)
        if index % 2:
            world.open_door(door)
    places, doors = (random.uniform(-9, 9, (40, 3)) * (1, 1, 0.1)).tolist(), world._doors
    found = [doors.in_reach(feet, ke.Build(), None) for feet in places]
    monkeypatch.setattr(doors, "_near", lambda *_: world.entities)
    assert found == [doors.in_reach(feet, ke.Build(), None) for feet in places]
    assert 5 < found.count(None) < 38
