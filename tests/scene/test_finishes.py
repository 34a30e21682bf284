"""Light sets and finishes, as any fixed-function engine would give them."""

import numpy as np
import pytest

import keeneye as ke

WHITE = ke.Material(color=(1, 1, 1))


def panel(y):
    corners = [(2, y - 1, -1), (2, y + 1, -1), (2, y + 1, 1), (2, y - 1, 1)]
    return ke.Mesh(corners, [[0, 2, 1], [0, 3, 2]], material=WHITE)


def levels(world):
    """Of the left panel and the right."""
    return pytest.approx(ke.see(world, ke.Eye())[0].color[60, [40, 120], 0], abs=2e-3)


def test_each_joined_mesh_takes_the_set_of_its_finish_through_many_changes():
    world, sun = ke.World(ambient=0), ke.SunLight(direction=(1, 0, 0), intensity=0.25)
    wall = world.add(ke.Mesh.join([panel(1), panel(-1)]))
    ambients, on = np.outer([0, 0.1, 0.5], np.ones(3)), [[False], [True], [False]]
    world.light_sets = ke.LightSets(ambients=ambients, lamps=[world.add_light(sun)], on=on)
    assert levels(world) == (0, 0)
    wall.finishes = [ke.Finish(light_set=1), ke.Finish(light_set=2)]
    assert levels(world) == (0.35, 0.5)
    other = world.add(panel(9))
    for step in range(200):
        other.finishes = [ke.Finish(glow=(step / 200, 0, 0))]
    assert levels(world) == (0.35, 0.5)
    assert len(world._table.finishes.layout().finishes) < 100
    wall.finishes = [ke.Finish(light_set=7, glow=(0.2, 0, 0))]
    assert levels(world) == (0.2, 0)
    wall.model = ke.Mesh.join([panel(-1), panel(1), panel(5)])
    assert levels(world) == (0, 0.2)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: ke.LightSets(ambients=[]), "at least one"),
        (lambda _: ke.LightSets(ambients=[(0, 0, 0)], on=[[1, 1]]), "shape"),
        (lambda _: ke.LightSets(ambients=[(0, 0, 0)], lamps=[1], exponents=-1), "from 0"),
        (lambda w: setattr(w, "light_sets", ke.LightSets(ambients=[(0, 0, 0)], lamps=[1])), "int"),
        (lambda w: setattr(w, "light_sets", []), "LightSets"),
        (lambda _: ke.Finish(light_set=-1), "light_set"),
        (lambda w: setattr(w.add(panel(0)), "finishes", [1]), "Finish"),
        (lambda w: setattr(w.add(panel(0)), "model", "box"), "Mesh or Rig"),
        (lambda _: ke.Mesh.join([1]), "list of"),
    ],
)
def test_mistake_is_named(mistake, message):
    with pytest.raises(ke.InputError, match=message):
        mistake(ke.World())
