import math
from dataclasses import FrozenInstanceError, fields

import pytest

import keeneye as ke


@pytest.mark.parametrize("name", [each.name for each in fields(ke.Keenness)])
@pytest.mark.parametrize("value", [-0.1, math.nan, "high", None, (1, 2)])
def test_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(ke.InputError, match=name):
        ke.Keenness(**{name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [("threshold", 2.1), ("edge_falloff", 1.1), ("dark", 1.1), ("half_distance", 0)],
)
def test_setting_out_of_its_range_is_refused(name, value):
    with pytest.raises(ke.InputError, match=name):
        ke.Keenness(**{name: value})


def test_keenness_is_an_immutable_value():
    keenness = ke.Keenness(half_distance=math.inf)
    assert {keenness} == {ke.Keenness(half_distance=math.inf)}
    with pytest.raises(FrozenInstanceError):
        keenness.dark = 0.5
