import numpy as np

from keeneye.geometry import pose
from tests.oracles import unit


def test_quaternions_turn_as_rodrigues_formula_says():
    rng = np.random.default_rng(1)
    for degrees in (0, 30, 90, 180, -170):
        axis, point = unit(rng.normal(size=(2, 3)))
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        turned = point * cos + np.cross(axis, point) * sin + axis * (axis @ point) * (1 - cos)
        np.testing.assert_allclose(pose.rotation_matrix(pose.about(axis, degrees)) @ point, turned)


def test_product_applies_the_inner_rotation_first():
    outer, inner = unit(np.random.default_rng(2).normal(size=(2, 20, 4)))
    expected = pose.rotation_matrix(outer) @ pose.rotation_matrix(inner)
    np.testing.assert_allclose(pose.rotation_matrix(pose.multiply(outer, inner)), expected)


def test_decomposing_undoes_composing_unless_the_matrix_shears():
    rng = np.random.default_rng(3)
    for _ in range(40):
        matrix = pose.compose(rng.normal(size=3), unit(rng.normal(size=4)), rng.normal(size=3))
        np.testing.assert_allclose(pose.compose(*pose.decompose(matrix)), matrix, atol=1e-12)
        matrix[:3, 0] += matrix[:3, 1]
        assert pose.decompose(matrix) is None
