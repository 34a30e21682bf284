import numpy as np
import pytest

import keeneye as ke
from tests.render.scenery import look

CORNERS = [(2, 1, -1), (2, -1, -1), (2, 0, 1)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"faces": [(0, 1, 2), (0, 1, 3)]}, "face 1 .* out of range for 3 vertices"),
        ({"faces": [(0, 1, -1)]}, "out of range"),
        ({"faces": [(0, 1, 2**32 + 2)]}, "out of range"),
        ({"faces": [(0, 1, 1.5)]}, "whole numbers"),
        ({"faces": [(0, 1, 2, 0)]}, "triangles"),
        ({"faces": [(0, 1, 2), (0, 1)]}, "triangles"),
        ({"vertices": [*CORNERS, (np.nan, 0, 0)]}, "row 3"),
        ({"vertices": np.zeros((3, 2))}, "shape"),
        ({"uvs": np.zeros((2, 2))}, "2 uvs for 3 vertices"),
        ({"colors": np.full((3, 3), 255)}, "from 0 to 1"),
        ({"material": "stone"}, "Material"),
    ],
)
def test_index_out_of_range_and_the_like_get_a_clear_error(arguments, cause):
    with pytest.raises(ke.InputError, match=cause):
        ke.Mesh(**{"vertices": CORNERS, "faces": [(0, 1, 2)]} | arguments)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("floats", "ints"), [("f4", "i4"), (">f8", "u1"), ("f2", ">i8")])
def test_mesh_copies_input_of_any_layout(order, floats, ints):
    vertices = np.array(CORNERS, floats, order=order)
    faces, world = np.array([(0, 1, 2)] * 2, ints, order=order), ke.World()
    mesh = world.add(ke.Mesh(vertices, faces)).model
    vertices[:], faces[:] = 0, 0
    assert look(world).depth[60, 80] == 2
    assert not mesh.vertices.flags.writeable
    assert not mesh.faces.flags.writeable


@pytest.mark.parametrize(
    ("mesh", "volume"),
    [(ke.Mesh.box((1, 2, 3)), 6), (ke.Mesh.sphere(2, segments=200), 4 / 3 * np.pi * 8)],
)
def test_primitives_are_centred_and_wound_outward(mesh, volume):
    assert np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6 == pytest.approx(volume, rel=1e-3)
    np.testing.assert_allclose(mesh.vertices.min(axis=0), -mesh.vertices.max(axis=0))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"alpha_mode": "masks"}, "did you mean 'mask'"),
        ({"opacity": 2}, "opacity"),
        ({"transmission": np.nan}, "transmission"),
        ({"texture": "wall.png"}, "Texture"),
    ],
)
def test_senseless_material_gets_a_clear_error(arguments, cause):
    with pytest.raises(ke.InputError, match=cause):
        ke.Material(**arguments)
