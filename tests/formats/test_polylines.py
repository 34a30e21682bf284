"""A line's stops, against the line itself."""

from itertools import pairwise

import numpy as np
import pytest

import keeneye as ke
from keeneye.formats.polylines import TOLERANCE, stops_along


def distance_to_way(point, stops):
    along = np.linspace(0, 1, 500)[:, None]
    ways = [one + along * (other - one) for one, other in pairwise([*stops, stops[0]])]
    return np.linalg.norm(np.concatenate(ways) - point, axis=1).min()


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_round_keeps_near_a_winding_line_with_few_stops(seed, closed):
    turns = np.random.default_rng(seed).normal(0, 0.2, 80).cumsum()
    points = 0.3 * np.stack([np.cos(turns), np.sin(turns), 0 * turns], axis=1).cumsum(axis=0)
    stops = stops_along(points, [*pairwise(range(80)), *[(79, 0)] * closed], {40})
    assert max(distance_to_way(each, stops) for each in points) < TOLERANCE + 0.03
    assert len(np.unique(stops, axis=0)) < 16
    assert points[40].tolist() in stops.tolist()


def test_open_line_is_walked_there_and_back_whatever_the_order_of_its_edges():
    points = np.array([(0, 0, 0), (4, 4, 0), (4, 0, 0.0)])
    assert stops_along(points, [(1, 2), (2, 0)], ()).tolist() == points[[0, 2, 1, 2]].tolist()


def test_line_that_forks_is_refused():
    with pytest.raises(ke.FileError, match="branches"):
        stops_along(np.eye(4, 3), [(0, 1), (0, 2), (0, 3)], ())
