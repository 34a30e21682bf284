import numpy as np
import pytest

import keeneye as ke
from tests.formats.gltf.builder import Gltf, add_arm, turn
from tests.formats.mocap.builder import performance


def assert_turn_is_as_yaw(path, degrees, clips=None):
    turned = ke.World().add(ke.load_model(path, turn=degrees))
    yawed = ke.World().add(ke.load_model(path), yaw=degrees)
    assert turned.triangles() == pytest.approx(yawed.triangles(), abs=1e-5)
    if clips:
        for entity in (turned, yawed):
            entity.play(clips, 0.3)
        assert turned.triangles() == pytest.approx(yawed.triangles(), abs=1e-5)
        assert list(turned.joints()) == list(yawed.joints())
        assert turned.model.parts == yawed.model.parts


def test_a_turn_of_90_points_the_front_of_a_gltf_model_along_x(tmp_path):
    gltf = Gltf(tmp_path)
    gltf.node(mesh=gltf.mesh([(0, 0, 2), (0, 0, 0), (0, 1, 0)]))
    assert ke.load_model(gltf.glb()).vertices[0] == pytest.approx([0, -2, 0])
    assert ke.load_model(gltf.glb(), turn=90).vertices[0] == pytest.approx([2, 0, 0])
    assert_turn_is_as_yaw(gltf.glb(), -37)


@pytest.mark.parametrize("clips", ["bend", "leap", {"bend": 1, "leap": 2}], ids=str)
def test_a_turned_rig_moves_as_one_at_that_yaw_whatever_its_root_does(tmp_path, clips):
    gltf = Gltf(tmp_path)
    shoulder, _ = add_arm(gltf)
    gltf.animation(
        "leap",
        (shoulder, "translation", [0, 1], np.arange(18).reshape(6, 3) % 5, "CUBICSPLINE"),
        (shoulder, "rotation", [0, 1], [turn((1, 2, 3), 20), turn((3, 0, 1), 100)]),
        (shoulder, "scale", [0, 1], [(1, 1, 1), (1, 2, 3)]),
    )
    assert_turn_is_as_yaw(gltf.glb(), 125, clips)


def test_a_recording_turns_with_its_travel(tmp_path):
    (tmp_path / "take.bvh").write_text(performance(cycles=0.5))
    assert_turn_is_as_yaw(tmp_path / "take.bvh", 90, "capture")


def test_a_turn_must_be_a_number(tmp_path):
    with pytest.raises(ke.InputError, match=r"^turn must"):
        ke.load_model(tmp_path / "a.obj", turn=float("nan"))
