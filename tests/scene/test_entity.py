import numpy as np
import pytest

import keeneye as ke
from tests.render.scenery import contents, look, soup

CHANGES = {
    "position": (3.0, 0.5, 0.0),
    "rotation": (0.0, 0.6, 0.0, 0.8),
    "yaw": 30.0,
    "scale": (1.0, -2.0, 1.0),
    "velocity": (1.0, 0.0, 0.0),
    "angular_velocity": (0.0, 0.0, 90.0),
    "color": (1.0, 0.0, 0.0),
    "opacity": 0.5,
    "emission": (0.0, 0.5, 0.0),
    "kind": "ammo",
}


@pytest.mark.parametrize(("name", "value"), CHANGES.items())
def test_setting_an_attribute_is_the_same_as_adding_with_it(name, value):
    edited, fresh = ke.World(), ke.World()
    entity = edited.add(ke.Mesh.box(), position=(3, 0, 0))
    before = contents(look(edited, size=(32, 24)))
    setattr(entity, name, value)
    fresh.add(ke.Mesh.box(), **{"position": (3, 0, 0), name: value})
    assert getattr(entity, name) == pytest.approx(value)
    assert before != contents(look(edited, size=(32, 24))) == contents(look(fresh, size=(32, 24)))


@pytest.mark.parametrize("name", CHANGES)
def test_nan_is_refused_and_changes_nothing(name):
    entity = ke.World().add(ke.Mesh.box())
    before = getattr(entity, name)
    with pytest.raises(ke.InputError, match=name):
        setattr(entity, name, np.full(np.shape(CHANGES[name]), np.nan).tolist())
    assert getattr(entity, name) == before


def test_removed_entity_gets_a_clear_error():
    world = ke.World()
    entity = world.add(ke.figure(), properties={"loot": 3})
    world.remove(entity)
    world.add(ke.Mesh.box())
    uses = [entity.triangles, entity.joints, lambda: entity.play("walk")]
    uses += [lambda: world.remove(entity), lambda: world.entity(entity.id)]
    uses += [lambda name=name: getattr(entity, name) for name in CHANGES]
    uses += [lambda change=change: setattr(entity, *change) for change in CHANGES.items()]
    for use in uses:
        with pytest.raises(ke.InputError, match="entity 1 has been removed"):
            use()
    assert (entity.id, entity.properties, repr(entity)) == (1, {"loot": 3}, "<Entity 1, removed>")


def test_model_is_scaled_then_rotated_then_moved():
    entity = ke.World().add(soup(np.eye(3)), scale=(2, 3, -1), yaw=90, position=(10, 0, 0))
    np.testing.assert_allclose(
        entity.triangles(), [[(10, 2, 0), (7, 0, 0), (10, 0, -1)]], atol=1e-9
    )


def test_rotation_is_normalised_and_may_not_be_zero():
    entity = ke.World().add(ke.Mesh.box(), rotation=(0, 0, 3, 3))
    assert entity.yaw == pytest.approx(90)
    with pytest.raises(ke.InputError, match="zero quaternion"):
        entity.rotation = (0, 0, 0, 0)


@pytest.mark.parametrize("name", ["position", "velocity", "scale", "rotation", "color"])
def test_adding_to_a_tuple_in_place_says_how_to_add(name):
    entity = ke.World().add(ke.Mesh.box(), color=(0, 0, 0))
    with pytest.raises(ke.InputError, match=rf"{name} is a tuple.*numpy\.add"):
        setattr(entity, name, (*getattr(entity, name), 1, 0, 0))
    with pytest.raises(ke.InputError, match="numbers, not"):
        setattr(entity, name, (7,) * 6)


@pytest.mark.parametrize("name", ["kind", "disguise"])
@pytest.mark.parametrize("blank", ["", " "])
def test_blank_kind_is_refused(name, blank):
    with pytest.raises(ke.InputError, match=f"{name} must not be blank"):
        setattr(ke.World().add(ke.Mesh.box(), kind="npc"), name, blank)
