import numpy as np
import pytest

import keeneye as ke
from keeneye.animation.clip import Channel, Clip
from keeneye.animation.playback import playback, pose
from keeneye.animation.rig import Anatomy, Morph, Rig, Skeleton, Skin
from keeneye.geometry.mesh import Mesh
from keeneye.scene.snapshot import snapshot_of

AT_REST = [0, 0, 0, 0, 0, 0, 1, 1, 1, 1]


def about_z(degrees):
    return [0, 0, np.sin(np.radians(degrees) / 2), np.cos(np.radians(degrees) / 2)]


def channel(path, times, values, interpolation="linear", target=0):
    return Channel(target, path, np.array(times, float), np.array(values, float), interpolation)


def one_joint(*clips, morphs=()):
    """A triangle with a corner on each axis, carried by one joint. Clips are named a, b, c."""
    skeleton = Skeleton(("only",), np.array([-1]), np.array([AT_REST], float))
    skin = Skin(np.array([0]), np.eye(4)[None], np.zeros((3, 1), int), np.ones((3, 1)))
    made = [
        Clip(name, max(each.times[-1] for each in channels), tuple(channels))
        for name, channels in zip("abc", clips, strict=False)
    ]
    return Rig(Anatomy(Mesh(np.eye(3), [[0, 1, 2]]), skeleton, skin, made, {}, morphs))


def slide(times, xs, interpolation="linear"):
    return [channel("translation", times, [[x, 0, 0] for x in xs], interpolation)]


def x_at(rig, clips, time, **options):
    entity = ke.World().add(rig)
    entity.play(clips, time, **options)
    return entity.joints()["only"][0]


def pose_at(rig, clips, time=0):
    return pose(rig, playback(rig, clips, time, 1, False))


def yaw_of(posed):
    return np.degrees(np.arctan2(posed.vertices[0, 1], posed.vertices[0, 0]))


@pytest.mark.parametrize(
    ("time", "stepped", "linear"),
    [(0, 10, 10), (1, 10, 10), (1.5, 10, 15), (2, 20, 20), (3.5, 20, 5), (4, 0, 0), (9, 0, 0)],
)
def test_step_and_linear_keys_hold_their_ends(time, stepped, linear):
    keys = [1, 2, 4], [10, 20, 0]
    rig = one_joint(slide(*keys, "step"), slide(*keys))
    assert x_at(rig, "a", time, loop=False) == stepped
    assert x_at(rig, "b", time, loop=False) == pytest.approx(linear)


def test_cubic_keys_with_its_slopes_reproduce_a_cubic():
    times = [0, 0.5, 2]
    keys = [[[3 * t**2 - 2, 0, 0], [t**3 - 2 * t, 0, 0], [3 * t**2 - 2, 0, 0]] for t in times]
    rig = one_joint([channel("translation", times, keys, "cubic")])
    for t in (0, 0.2, 0.5, 1.3, 2):
        assert x_at(rig, "a", t, loop=False) == pytest.approx(t**3 - 2 * t)


def test_a_cubic_span_uses_the_out_tangent_before_it_and_the_in_tangent_after():
    keys = np.zeros((2, 3, 3))
    keys[:, :, 0] = [[99, 1, 4], [-8, 3, 99]]
    rig = one_joint([channel("translation", [0, 2], keys, "cubic")])
    assert x_at(rig, "a", 1) == pytest.approx((1 + 3) / 2 + 2 * (4 + 8) / 8)


def test_a_cubic_rotation_is_normalised():
    keys = [[[0] * 4, about_z(degrees), [0] * 4] for degrees in (0, 120)]
    posed = pose_at(one_joint([channel("rotation", [0, 1], keys, "cubic")]), "a", 0.5)
    np.testing.assert_allclose(posed.vertices[0], [0.5, 0.75**0.5, 0], atol=1e-6)


def test_two_keys_at_one_time_make_a_jump():
    rig = one_joint(slide([0, 1, 1, 2], [0, 1, 5, 6]))
    assert [x_at(rig, "a", time) for time in (0.5, 1, 1.5)] == [0.5, 5, 5.5]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("degrees", [0, 0.5, 160])
def test_rotations_turn_evenly_the_short_way(sign, degrees):
    rig = one_joint([channel("rotation", [0, 1], [about_z(0), sign * np.array(about_z(degrees))])])
    assert yaw_of(pose_at(rig, "a", 0.25)) == pytest.approx(degrees / 4, abs=1e-4)


def test_time_wraps_both_ways_unless_loop_is_off():
    rig = one_joint(slide([0, 2], [0, 10]))
    assert [x_at(rig, "a", time) for time in (4.5, -0.5, 2)] == [2.5, 7.5, 0]
    assert [x_at(rig, "a", time, loop=False) for time in (4.5, -0.5)] == [10, 0]


def test_a_clip_of_one_key_is_a_pose():
    assert x_at(one_joint(slide([0], [7])), "a", 3) == 7


def test_blended_clips_keep_in_step_over_their_mean_duration():
    rig = one_joint(slide([0, 1], [0, 4]), slide([0, 5], [0, 40]))
    # The cycle lasts 0.75 x 1 + 0.25 x 5 = 2 s, so at 0.5 s each is a quarter through.
    assert x_at(rig, {"a": 3, "b": 1}, 0.5) == pytest.approx(0.75 * 1 + 0.25 * 10)


def test_a_clip_that_leaves_a_joint_alone_blends_in_its_rest_pose():
    rig = one_joint(slide([0], [8]), [channel("scale", [0], [[3, 3, 3]])])
    posed = pose_at(rig, {"a": 1, "b": 1})
    np.testing.assert_allclose(posed.vertices, 2 * np.eye(3) + [4, 0, 0])


@pytest.mark.parametrize("sign", [1, -1])
def test_blended_rotations_meet_halfway_whatever_their_signs(sign):
    keys = [about_z(20)], [sign * np.array(about_z(100))]
    rig = one_joint(*([channel("rotation", [0], each)] for each in keys))
    assert yaw_of(pose_at(rig, {"a": 1, "b": 1})) == pytest.approx(60)


def test_morphs_have_a_weight_at_rest_and_apply_before_the_joints():
    morph = Morph(np.array([0]), np.array([[2.0, 0, 0]]), weight=0.5)
    clip = [channel("weight", [0, 1], [[0], [4]]), channel("rotation", [0], [about_z(90)])]
    rig = one_joint(clip, morphs=[morph])
    np.testing.assert_allclose(pose_at(rig, None).vertices[0], [2, 0, 0])
    posed = pose_at(rig, "a", 0.5)
    np.testing.assert_allclose(posed.vertices, [[0, 5, 0], [-1, 0, 0], [0, 0, 1]], atol=1e-6)


def literal_matrix(translation, axis, angle, scale):
    """Rodrigues' formula, which shares nothing with the quaternion arithmetic under test."""
    cross = np.cross(np.eye(3), axis)
    matrix = np.eye(4)
    matrix[:3, :3] = (
        np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    ) * scale
    matrix[:3, 3] = translation
    return matrix


@pytest.mark.parametrize("seed", range(5))
def test_skinning_a_random_tree_matches_the_literal_sum(seed):
    random = np.random.default_rng(seed)
    parents = np.array([random.integers(-1, joint) for joint in range(7)])
    rest, placed = [], []
    for parent in parents:
        translation, axis = random.normal(size=(2, 3))
        axis /= np.linalg.norm(axis)
        angle, scale = random.uniform(-3, 3), random.uniform(0.5, 1.5, 3)
        rest.append([*translation, *axis * np.sin(angle / 2), np.cos(angle / 2), *scale])
        local = literal_matrix(translation, axis, angle, scale)
        placed.append(local if parent < 0 else placed[parent] @ local)
    binds = np.tile(np.eye(4), (9, 1, 1))
    binds[:, :3] += 0.3 * random.normal(size=(9, 3, 4))
    skin = Skin(
        random.integers(0, 7, 9),
        binds,
        random.integers(0, 9, (30, 4)),
        random.dirichlet([1] * 4, 30),
    )
    mesh = Mesh(random.normal(size=(30, 3)), np.arange(30).reshape(-1, 3))
    skeleton = Skeleton(tuple("abcdefg"), parents, np.array(rest))

    posed = pose_at(Rig(Anatomy(mesh, skeleton, skin, [], {})), None)

    bones = np.array(placed)[skin.joints] @ binds
    points = np.column_stack([mesh.vertices, np.ones(30)])
    expected = np.einsum("vk,vkrc,vc->vr", skin.weights, bones[skin.bones], points)
    np.testing.assert_allclose(posed.vertices, expected[:, :3], atol=1e-4)
    np.testing.assert_allclose(posed.joints, np.array(placed)[:, :3], atol=1e-9)


def test_normals_turn_with_their_joint_but_do_not_move_with_it():
    plain = one_joint([channel("rotation", [0], [about_z(90)]), *slide([0], [5])])._anatomy
    mesh = Mesh(np.eye(3), [[0, 1, 2]], normals=[[1, 0, 0]] * 3)
    rig = Rig(Anatomy(mesh, plain.skeleton, plain.skin, plain.clips, {}))
    np.testing.assert_allclose(pose_at(rig, "a", 0).normals, [[0, 1, 0]] * 3, atol=1e-6)


def test_joints_are_in_world_space_and_entities_are_posed_apart():
    world, rig = ke.World(), one_joint(slide([0], [1]))
    moved, idle = world.add(rig, position=(0, 0, 3), yaw=90, scale=2), world.add(rig)
    moved.play("a")
    assert moved.joints()["only"] == pytest.approx((0, 2, 3))
    assert idle.joints()["only"] == (0, 0, 0)
    moved.play(None)
    assert moved.joints()["only"] == (0, 0, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("wlak",), "did you mean 'walk'"),
        (({"walk": 0},), "weight above 0"),
        (({},), "weight above 0"),
        (({"walk": -1},), "weight of 'walk'"),
        ((["walk"],), "names with weights"),
        (("walk", float("nan")), "time must be"),
    ],
)
def test_bad_arguments_to_play_are_named(arguments, message):
    with pytest.raises(ke.InputError, match=message):
        ke.World().add(ke.figure()).play(*arguments)


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (channel("translation", [0], [[0, 0, 0]], target=1), "target is out of range"),
        (channel("weight", [0], [[1]]), "target is out of range"),
        (channel("rotation", [0, 1], [about_z(0)]), "keys lack values"),
    ],
)
def test_a_malformed_rig_is_refused_before_a_kernel_reads_it(clip, message):
    with pytest.raises(ke.InputError, match=message):
        pose_at(one_joint([clip]), None)


@pytest.mark.parametrize(("interpolation", "speed"), [("step", 0), ("linear", 2)])
def test_jump_between_keys_is_not_a_velocity(interpolation, speed):
    rig = one_joint(slide([0, 1, 2], [0, 2, 4], interpolation))
    (world := ke.World()).add(rig).play("a", 0.9999)
    velocities = snapshot_of(world).frame.shapes[0].geometry.velocities
    np.testing.assert_allclose(velocities, [[speed, 0, 0]] * 3, atol=1e-3)


def arm(**options):
    """A triangle whose tip follows a second joint, 1 m along X."""
    mesh, binds = Mesh([(0, 0, 0), (0, 0, 1), (2, 0, 0)], [[0, 1, 2]]), np.array([np.eye(4)] * 2)
    binds[1, 0, 3] = 1
    given = {"parents": [-1, 0], "binds": binds, "bones": [[0, 1]] * 3}
    given |= {"joints": ["upper", "lower"], "weights": [[5, 0], [1, 0], [0, 2]]}
    return Rig.skinned(mesh, **given | options)


def test_a_rig_from_arrays_rests_as_its_mesh_and_bends_about_its_joints():
    entity = (world := ke.World()).add(arm())
    assert entity.triangles()[0].tolist() == [[0, 0, 0], [0, 0, 1], [2, 0, 0]]
    world.pose([entity.id], [[[1, 0, 0, *about_z(90)]]], joints=["lower"])
    assert entity.triangles()[0] == pytest.approx(np.array([(0, 0, 0), (0, 0, 1), (1, 1, 0)]))
    assert entity.joints()["lower"] == (1, 0, 0)


def test_deformed_vertices_and_normals_are_those_given_and_have_their_velocities():
    mesh = Mesh(np.eye(3), [[0, 1, 2]], normals=np.eye(3))
    entity = (world := ke.World()).add(mesh)
    with pytest.raises(ke.InputError, match="plain mesh"):
        entity.deform(np.eye(3))
    entity.model = Rig.skinned(mesh, binds=[np.diag([2, 2, 2, 1])])
    for size in (1, 1.5):
        entity.deform(size * np.eye(3), np.eye(3)[::-1])
        world.update(0.25)
    geometry = snapshot_of(world).frame.shapes[0].geometry
    expected = 1.5 * np.eye(3), np.eye(3)[::-1], 2 * np.eye(3)
    np.testing.assert_allclose(geometry[:3], expected, atol=1e-3)
    with pytest.raises(ke.InputError, match="2 normals, and not 3"):
        entity.deform(np.eye(3), np.eye(3)[:2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"joints": "upper"}, "list of names"),
        ({"joints": ["a", "a"]}, "different names"),
        ({"parents": [1, -1]}, "earlier joint"),
        ({"binds": np.zeros((2, 4, 4))}, "joint 'upper' must only"),
        ({"binds": np.eye(4)}, r"shape \(2, 4, 4\)"),
        ({"bones": [[0, 2]] * 3}, "from 0 to 1"),
        ({"bones": [[0, 0.5]] * 3}, "whole"),
        ({"weights": [[0, 0]] * 3}, "one above 0"),
        ({"weights": [[np.nan, 0]] * 3}, "finite"),
    ],
)
def test_bad_arrays_for_a_rig_are_named(options, message):
    with pytest.raises(ke.InputError, match=message):
        arm(**options)
