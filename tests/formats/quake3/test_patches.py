from collections import Counter

import numpy as np
import pytest

from tests.formats.quake3.builder import Map, load, normals, surfaces


def sheet(heights):
    """Control points 64 units apart, with columns along +X and rows along +Y."""
    return [[(64 * x, 64 * y, z) for x, z in enumerate(row)] for y, row in enumerate(heights)]


def open_edges(triangles):
    """The edges (n, 2, 3) that no triangle runs back along."""
    corners = [list(map(tuple, each)) for each in triangles.tolist()]
    edges = Counter((each[i - 1], each[i]) for each in corners for i in range(3))
    return np.array([edge for edge in edges if edge[::-1] not in edges])


def test_flat_patch_is_two_triangles_facing_up(tmp_path):
    triangles = load(tmp_path, Map().patch(sheet(np.zeros((3, 3))))).triangles()
    assert normals(triangles).tolist() == [[0, 0, 16]] * 2


@pytest.mark.parametrize(("height", "steps"), [(4, 1), (16, 2), (64, 4), (256, 8), (9000, 16)])
def test_arch_lies_on_its_parabola_and_is_cut_only_along_its_curve(tmp_path, height, steps):
    (arch,) = surfaces(load(tmp_path, Map().patch(sheet([[0, height, 0]] * 3)), scale=1))
    t = arch.vertices[:, 0] / 128
    assert arch.vertices[:, 2] == pytest.approx(2 * t * (1 - t) * height)
    assert arch.uvs[:, 0] == pytest.approx(t)
    assert len(arch.faces) == 2 * steps


@pytest.mark.parametrize("seed", range(8))
def test_pieces_and_neighbouring_patches_meet_without_cracks(tmp_path, seed):
    random = np.random.default_rng(seed)
    points = np.array(sheet(random.normal(size=(5, 9)) * random.choice([1, 10, 200], (5, 9))))
    # The second patch runs the other way round, with its rows as columns.
    level = Map().patch(points[:, :5]).patch(np.rot90(points[:, 4:]))
    middles = open_edges(load(tmp_path, level, scale=1).triangles()).mean(axis=1)
    assert (np.isin(middles[:, 0], (0, 512)) | np.isin(middles[:, 1], (0, 256))).all()


def test_cone_has_no_degenerate_triangle_at_its_tip(tmp_path):
    rim = np.array([(64, 0, 0), (64, 64, 0), (0, 64, 0)])
    tip = np.array([(0, 0, 64)] * 3)
    triangles = load(tmp_path, Map().patch([rim, (rim + tip) / 2, tip])).triangles()
    assert len(triangles) == 4
    assert np.linalg.norm(normals(triangles), axis=1).min() > 1
