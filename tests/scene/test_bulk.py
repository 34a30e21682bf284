"""The setters for many entities and lights, against those for one."""

import copy

import numpy as np
import pytest

import keeneye as ke
from keeneye.animation.playback import playback, pose
from keeneye.animation.rig import anatomy_of
from keeneye.geometry.transform import decompose
from keeneye.scene.lights import light_row
from keeneye.scene.snapshot import snapshot_of
from keeneye.spatial.light_tables import LIGHT

RIG, BOX = ke.figure(), ke.Mesh.box(0.5)
EYE = ke.Eye((0, 0, 1.5))


@pytest.mark.parametrize("seed", range(3))
def test_moving_many_is_as_moving_each(seed):
    random, ids = np.random.default_rng(seed), np.array([9, 3, 70, 5, 2**31 - 1, 11])
    many, single = ke.World(), ke.World()
    for world in (many, single):
        for each in ids:
            world.add(BOX, id=each)
    for _ in range(60):
        chosen = random.permutation(ids)[: random.integers(7)]
        places, yaws = random.uniform(0, 0.1, (len(chosen), 3)), random.uniform(0, 9, len(chosen))
        jumps = random.random(len(chosen)) < 0.1
        many.move(chosen, places, yaws=yaws, teleport=jumps)
        for each, place, yaw, jump in zip(chosen, places, yaws, jumps, strict=True):
            entity = single.entity(each)
            entity.position, entity.yaw = place, yaw
            if jump:
                entity.teleport(place)
        many.remove(many.add(BOX))  # The rows are repacked now and then.
        many.update(1 / 30)
        single.update(1 / 30)
        for one, other in zip(many.entities, single.entities, strict=True):
            for name in ("position", "rotation", "velocity", "angular_velocity"):
                assert getattr(one, name) == pytest.approx(getattr(other, name), abs=1e-9)


def test_given_velocities_are_kept_and_rotations_are_normalised():
    world = ke.World()
    thing = world.add(BOX)
    world.move([thing.id], [(0.01, 0, 0)], [(0, 0, 2, 0)], velocities=[(0, 7, 0)])
    world.update(0.1)
    assert (thing.velocity, thing.rotation) == ((0, 7, 0), (0, 0, 1, 0))


def test_a_thousand_frames_a_second_give_the_velocity_of_the_last_tenth():
    world = ke.World()
    thing = world.add(BOX)
    for frame in range(1, 600):
        world.move([thing.id], [(frame / 1000, max(frame - 450, 0) / 500, 0)])
        world.update(0.001)
    assert thing.velocity == pytest.approx((1, 2, 0))


def joints_at(time):
    """The figure's joints in a run, as matrices in the model's space."""
    joints = pose(RIG, playback(RIG, "run", time, 1, True)).joints
    return np.concatenate([joints, np.tile([0, 0, 0, 1], (len(joints), 1, 1))], axis=1)


def runner():
    world = ke.World(sky=(0.5, 0.5, 0.5))
    return world, world.add(RIG, kind="npc", position=(4, 0, 0), yaw=90, color=(0, 0, 0))


@pytest.mark.parametrize("form", ["model", "4x4", "3x4", "7", "10", "shuffled"])
def test_the_joints_of_a_clip_give_the_pose_of_that_clip(form):
    (world, posed), (_, played) = runner(), runner()
    played.play("run", 0.2)
    placed, parents = joints_at(0.2), anatomy_of(RIG).skeleton.parents
    local = np.linalg.solve(np.append(placed, [np.eye(4)], axis=0)[parents], placed)
    parts = np.array([np.concatenate(decompose(each)) for each in local])
    given = {"model": placed, "4x4": local, "3x4": local[:, :3], "7": parts[:, :7], "10": parts}
    if form == "shuffled":  # A run does not turn the wrists.
        order = [at for at, name in enumerate(RIG.joints) if "wrist" not in name][::-1]
        world.pose([posed.id], [placed[order]], joints=np.take(RIG.joints, order), space="model")
    else:
        world.pose([posed.id], [given[form]], space="model" if form == "model" else "parent")
    assert posed.triangles() == pytest.approx(played.triangles(), abs=1e-5)
    assert copy.deepcopy(world).triangles() == pytest.approx(played.triangles(), abs=1e-5)


def motion_of(world, entity):
    return ke.visibility(world, EYE, entity).breakdown.motion


def test_moved_joints_have_the_velocity_and_motion_of_the_clip_until_they_stop():
    (world, posed), (other, played) = runner(), runner()
    played.play("run", 0.05)
    for time in (0.049, 0.05):
        world.pose([posed.id], [joints_at(time)], space="model")
        world.update(0.001)
    found, expected = (ke.see(each, EYE)[0].velocity for each in (world, other))
    assert np.abs(expected).max() > 3
    assert np.abs(found - expected).mean() < 0.1 * np.abs(expected).mean()
    assert motion_of(world, posed) == pytest.approx(motion_of(other, played), rel=0.35)
    for _ in range(8):
        world.pose([posed.id], [joints_at(0.05)], space="model")
        world.update(1 / 60)
    assert motion_of(world, posed) == 0


@pytest.mark.parametrize("frames_held", [1, 3, 12])
def test_limbs_keep_moving_between_the_frames_of_a_slow_animation(frames_held):
    world, posed = runner()
    for frame in range(40):
        if frame % frames_held == 0:
            world.pose([posed.id], [joints_at(frame / 60)], space="model")
        world.update(1 / 60)
        speed = np.abs(ke.see(world, EYE)[0].velocity).max()
        assert frame < 24 or 1 < speed < 12


def test_a_first_pose_and_a_teleported_one_are_not_motion():
    world, posed = runner()
    for time, teleport in ((0.1, False), (0.3, True)):
        world.pose([posed.id], [joints_at(time)], space="model", teleport=teleport)
        world.update(0.1)
        assert motion_of(world, posed) == 0


def lamps():
    place = {"position": (0, 0, 3)}
    return [
        ke.PointLight(**place, range=9, falloff=ke.Falloff(linear=1)),
        ke.SpotLight(**place, outer_angle=20),
        ke.SunLight(shadows=False),
        ke.AreaLight(**place, size=(1, 2)),
    ]


def test_setting_many_lights_is_as_setting_each():
    world, random = ke.World(), np.random.default_rng(0)
    many, single = [world.add_light(each) for each in lamps()], lamps()
    snapshot_of(world)
    (places, ways, colors), levels = random.random((3, 4, 3)), random.random(4)
    world.set_lights(many, positions=places, directions=ways, intensities=levels, colors=colors)
    for lamp, *values in zip(single, places, ways, levels, colors, strict=True):
        for name, value in zip(
            ("position", "direction", "intensity", "color"), values, strict=True
        ):
            if hasattr(lamp, name):
                setattr(lamp, name, value)
    found, expected = snapshot_of(world).frame.environment.lights, map(light_row, single)
    for row, other in zip(found, np.array(list(expected), LIGHT), strict=True):
        assert np.hstack([*map(np.ravel, row.tolist())]) == pytest.approx(
            np.hstack([*map(np.ravel, other.tolist())])
        )
    assert [vars(each).keys() for each in many] == [vars(each).keys() for each in single]


HERE, STILL = [(1, 1, 1)], np.tile(np.eye(4), (1, len(RIG.joints), 1, 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: w.move([7], HERE), "no entity has the id 7"),
        (lambda w: w.move([1.0], HERE), "whole numbers"),
        (lambda w: w.move(1, HERE), "list or array"),
        (lambda w: w.move([1, 1], HERE * 2), "1 more than once"),
        (lambda w: w.move([1, 2], HERE), "2 rows"),
        (lambda w: w.move([1], HERE, [(0, 0, 0, 0)]), "all zeros"),
        (lambda w: w.move([1], HERE, [(0, 0, 0, 1)], yaws=[1]), "not both"),
        (lambda w: w.move([1], HERE, yaws=[np.nan]), "yaws must"),
        (lambda w: w.move([1], HERE, teleport=[True, False]), "one for each"),
        (lambda w: w.pose([2], STILL), "plain mesh"),
        (lambda w: w.pose([1, 2], STILL), "share one rig"),
        (lambda w: w.pose([1], STILL[:, :3]), r"\(1, 18, 4, 4\)"),
        (lambda w: w.pose([1], STILL[:, :1], joints=["haed"]), "did you mean 'head'"),
        (lambda w: w.pose([1], STILL[:, :2], joints=["head"] * 2), "more than once"),
        (lambda w: w.pose([1], STILL, space="world"), "no space"),
        (lambda w: w.pose([1], STILL + np.eye(4, k=-3)), "transpose"),
        (lambda w: w.pose([1], STILL[:, :, :3] * np.nan), "within"),
        (lambda w: w.pose([1], np.zeros((1, 18, 7))), "zero quaternion"),
        (lambda w: w.set_lights(w.lights, positions=HERE, intensities=[-1]), "from 0"),
        (lambda w: w.set_lights(w.lights, positions=HERE, colors=[(2, 0, 0)]), "from 0 to 1"),
        (lambda w: w.set_lights([1], positions=HERE), "not int"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    world, _ = runner()
    world.add(BOX)
    world.add_light(ke.PointLight(position=(0, 0, 3)))
    before = snapshot_of(world)
    with pytest.raises(ke.InputError, match=message):
        call(world)
    assert snapshot_of(world) is before
