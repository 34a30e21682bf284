import numpy as np

from keeneye.formats.repairs import distinct, tamed


def test_repeated_names_are_numbered_without_taking_another_name():
    assert distinct(["a", "a", "a.2", "b", "a"]) == ["a", "a.3", "a.2", "b", "a.4"]


def test_wild_values_become_zero_and_the_rest_stay():
    assert tamed(np.array([np.nan, -np.inf, 1e30, -2.5])).tolist() == [0, 0, 0, -2.5]
