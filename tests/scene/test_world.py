import copy
import pickle

import numpy as np
import pytest

import keeneye as ke
from keeneye.scene.lights import LightGrid
from keeneye.scene.snapshot import snapshot_of
from keeneye.spatial.light_tables import pin_light_tables
from tests.render.scenery import assert_matches_ray_casting, look, placing

BOX = ke.Mesh.box()


def test_ids_are_never_reused_and_survivors_keep_their_state():
    rng, world, places, issued = np.random.default_rng(1), ke.World(), {}, []
    for step in range(600):
        if places and rng.random() < 0.47:
            gone = world.entities[rng.integers(len(places))]
            world.remove(gone)
            del places[gone.id]
        else:
            placed = placing(rng, (8, 0, 0))
            issued.append(world.add(BOX, name=f"box {len(issued) + 1}", **placed).id)
            places[issued[-1]] = tuple(placed["position"])
        if step % 40 == 20 and places:
            assert_matches_ray_casting(world, ke.Eye(size=(12, 9)))
    assert len(set(issued)) == len(issued)
    assert [(e.id, e.position) for e in world.entities] == list(places.items())
    assert all(world.entity(f"box {key}") is world.entity(key) for key in places)


def test_unknown_or_ambiguous_name_gets_a_clear_error():
    world = ke.World()
    for name in ("door", "crate", "crate"):
        world.add(BOX, name=name)
    for key, cause in [("Dor", "did you mean 'door'"), ("crate", "2 entities"), (9, "no entity")]:
        with pytest.raises(ke.InputError, match=cause):
            world.entity(key)


def test_entity_of_another_world_cannot_be_removed():
    world, stranger = ke.World(), ke.World().add(BOX)
    own = world.add(BOX)
    with pytest.raises(ke.InputError, match="another world"):
        world.remove(stranger)
    assert world.entities == (own,)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"model": "box"}, "Mesh or Rig"),
        ({"yaw": 1, "rotation": (0, 0, 0, 1)}, "not both"),
        ({"position": (np.nan, 0, 0)}, "position"),
        ({"color": (255, 0, 0)}, "color"),
        ({"kind": 3}, "kind"),
        ({"kind": ""}, "kind must not be blank"),
        ({"model": ke.figure}, r"call it, as in figure\(\)"),
        ({"model": ke.Mesh.box}, r"call it, as in Mesh.box\(\)"),
        ({"model": ke.World()}, "load_model"),
        ({"model": "guard.glb"}, "load_model"),
        ({"model": ke.SunLight()}, "add_light"),
        ({"model": ke.Fog()}, "world.fog"),
        ({"model": ke.World().add(BOX)}, "entity.model"),
        ({"properties": [1]}, "properties"),
    ],
)
def test_refused_addition_leaves_the_world_empty(arguments, cause):
    world = ke.World()
    with pytest.raises(ke.InputError, match=cause):
        world.add(**{"model": BOX} | arguments)
    assert world.triangles().shape == (0, 3, 3)
    assert not look(world).ids.any()


@pytest.mark.parametrize(("name", "value"), [("ambient", -1), ("sky", "blue"), ("fog", 0.1)])
def test_invalid_surroundings_get_a_clear_error(name, value):
    with pytest.raises(ke.InputError, match=name):
        ke.World(**{name: value})


def test_each_change_of_surroundings_shows_in_the_next_view():
    world = ke.World()
    world.add(BOX, position=(2, 0, 0))
    pictures = [look(world).color.tobytes()]
    for name, value in [("ambient", 0.5), ("sky", (0, 0, 1)), ("fog", ke.Fog())]:
        setattr(world, name, value)
        pictures.append(look(world).color.tobytes())
    assert len(set(pictures)) == 4


def test_entity_scaled_out_of_range_is_named_and_can_be_put_right():
    world = ke.World()
    giant = world.add(ke.Mesh.box(1e6), scale=1e6)
    with pytest.raises(ke.InputError, match=f"entity {giant.id} is scaled"):
        look(world)
    giant.scale = 1e-6
    assert look(world).depth[60, 80] == pytest.approx(0.5)


def test_entity_is_removed_by_id_or_by_unique_name():
    world = ke.World()
    door, first, second = (world.add(BOX, name=name) for name in ("door", "crate", "crate"))
    for key, cause in [("crate", "2 entities"), (ke.SunLight(), "remove_light")]:
        with pytest.raises(ke.InputError, match=cause):
            world.remove(key)
    world.remove(np.int32(first.id))
    assert world.entities == (door, second)
    world.remove("crate")
    world.remove(door.id)
    assert world.entities == ()


def test_path_as_sky_points_to_texture():
    with pytest.raises(ke.InputError, match="Texture"):
        ke.World().sky = "sky.png"


class Level(ke.World):
    pass


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_copy_of_a_seen_world_keeps_all_of_it_and_a_subclasss_own_attributes(clone):
    world = Level(ambient=0.5, sky=(0, 0, 1))
    world.title, world.spawns = "yard", [ke.Spawn((1, 2, 3))]
    world.add(BOX, position=(2, 0, 0))
    picture = look(world).color
    other = clone(world)
    assert (other.title, other.spawns) == ("yard", world.spawns)
    assert np.array_equal(look(other).color, picture)


def test_light_tables_that_reuse_those_of_an_earlier_frame_are_those_made_afresh():
    world, random = ke.World(), np.random.default_rng(0)
    ambient, directed, toward = random.random((3, 4, 4, 4, 3), np.float32)
    ambient[:2] = 0
    arrays = {"ambient": ambient, "directed": directed, "toward": toward}
    world.add_light(LightGrid(origin=(0, 0, 0), spacing=(1, 1, 1), **arrays))
    things = [world.add(ke.Mesh.box(0.2), kind="crate", position=(x / 3, 1, 1)) for x in range(9)]
    for step in range(40):
        name = ("position", "color", "emission", "scale")[step % 4]
        setattr(things[step % len(things)], name, random.random(3) * (3 if step % 4 == 0 else 1))
        if step % 13 == 12:
            world.remove(things.pop(1))
        frame = snapshot_of(world).frame
        found, fresh = frame.light_tables(), pin_light_tables(frame.instances, frame.environment)
        assert found.appearances.tobytes() == fresh.arrays.appearances.tobytes()
        assert found.casters.tolist() == fresh.arrays.casters.tolist() != []
