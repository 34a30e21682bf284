import dataclasses
import pickle

import numpy as np
import pytest

import keeneye as ke
from tests import oracles
from tests.render.scenery import both_projections, look


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"position": (0, np.nan, 0)}, "position must be finite"),
        ({"position": (0, 0)}, "position must be 3 numbers"),
        ({"forward": (0, 0, 0)}, "forward must be a direction"),
        ({"forward": (np.inf, 0, 0)}, "forward must be finite"),
        ({"up": (0, 0, 0)}, "up must be a direction"),
        ({"up": (-2, 0, 0)}, "parallel"),
        ({"fov": 180}, "panorama"),
        ({"fov": 0}, "fov"),
        ({"fov": np.nan}, "fov"),
        ({"fov": 361, "projection": "panorama"}, "fov"),
        ({"projection": "panoramic"}, "did you mean 'panorama'"),
        ({"size": (0, 10)}, "width"),
        ({"size": (10, 2.5)}, "height"),
        ({"size": 64}, "size"),
        ({"far": 0}, "far"),
        ({"far": np.nan}, "far"),
        ({"max_speed": 0}, "max_speed"),
        ({"owner": "guard"}, "owner"),
    ],
)
def test_nan_eye_zero_forward_and_the_like_get_a_clear_error(arguments, cause):
    with pytest.raises(ke.InputError, match=cause):
        ke.Eye(**arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"positions": [(0, 0, 0), (0, np.nan, 0)]}, "row 1"),
        ({"positions": (0, 0, 0)}, "shape"),
        ({"forwards": [(1, 0, 0), (0, 0, 0)]}, "eye 1: forward"),
        ({"forwards": np.ones((3, 3))}, "3 forwards for 2"),
        ({"forwards": np.array(1.0)}, "forwards"),
        ({"up": [(0, 0, 1), (0, 0, 0)]}, "eye 1: up"),
        ({"up": (3, 0, 0)}, "eye 0: up must not be parallel"),
        ({"owners": [1]}, "owners"),
        ({"fov": 200}, "fov"),
    ],
)
def test_faulty_array_of_eyes_names_the_eye(arguments, cause):
    with pytest.raises(ke.InputError, match=cause):
        ke.Eyes(**{"positions": np.zeros((2, 3))} | arguments)


def test_eye_is_an_immutable_value():
    place = np.array([1.0, 2, 3])
    eye = ke.Eye(place, [0, 1, 0], size=np.array([8, 6]))
    place[0] = 9
    assert {eye, pickle.loads(pickle.dumps(eye))} == {ke.Eye((1, 2, 3), (0, 1, 0), size=(8, 6))}
    with pytest.raises(dataclasses.FrozenInstanceError):
        eye.fov = 10


@both_projections
@pytest.mark.parametrize("forward", [(0, 0, 1), (0, 0, -1), (1, 2, 3), (0, 1e-9, 1)])
@pytest.mark.parametrize("length", [1, 1e-200, 1e6])
def test_forward_may_have_any_length_and_be_vertical(projection, forward, length):
    world, options = ke.World(), {"size": (5, 3), "projection": projection}
    world.add(ke.Mesh.box())
    points = look(world, (0, 0, 0), np.multiply(forward, length), **options).points
    rays = oracles.pixel_rays(ke.Eye((0, 0, 0), forward, **options))
    np.testing.assert_allclose(oracles.unit(points), oracles.unit(rays), atol=1e-6)
