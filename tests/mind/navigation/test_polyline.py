import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keeneye.mind.navigation.polyline import nearest_point, points_before, waypoints_of


def legs(seed):
    """A path of straight legs, some of which climb or double back."""
    random = np.random.default_rng(seed)
    steps = random.choice([-0.2, 0, 0.2], (random.integers(1, 6), 3)) + np.array([1e-3, 0, 0])
    return steps.repeat(random.integers(1, 30, len(steps)), axis=0).cumsum(axis=0)


def length_of(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=1).sum()


@given(st.integers(0, 2**20))
def test_waypoints_make_the_same_line_with_few_points(seed):
    path = np.concatenate([np.zeros((1, 3)), legs(seed)])
    kept = waypoints_of(path)
    assert (kept[0], kept[-1]) == (tuple(path[1]), tuple(path[-1]))
    assert np.isclose(length_of(kept), length_of(path[1:]))
    assert len(kept) <= 5 + 3 * 5


@given(st.integers(0, 2**20))
def test_queries_agree_with_numpy(seed):
    path, random = legs(seed), np.random.default_rng(seed)
    middles = random.normal(0, 1, (random.integers(4), 3))
    inside = (abs(path[:, None] - middles) <= 0.7).all(axis=2).any(axis=1)
    boxes = np.c_[middles - 0.7, middles + 0.7]
    assert points_before(path, boxes) == [*inside, True].index(True)
    feet = random.normal(0, 1, 3)
    gaps = np.linalg.norm((path - feet) * (1, 1, 0.5), axis=1)
    index, gap = nearest_point(path, tuple(feet.tolist()))
    assert np.allclose([gap, gaps[index]], gaps.min())
