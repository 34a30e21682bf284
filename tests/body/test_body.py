import math

import numpy as np
import pytest

import keeneye as ke
from tests.sim.grounds import TICK, distance_to_line, track, walker, yard


def random_path(random, count=6):
    turns = np.cumsum(random.uniform(-np.pi, np.pi, count))
    legs = random.uniform(0.2, 4, (count, 1)) * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.pad(np.cumsum(legs, axis=0), ((0, 0), (0, 1)))


def gaze(body):
    x, y, z = body.eye(ke.Eye()).forward
    return math.degrees(math.atan2(y, x)), math.degrees(math.asin(z))


@pytest.mark.parametrize("speed", [0.7, 1.4, 6.0])
@pytest.mark.parametrize("seed", range(4))
def test_any_path_is_followed_closely_and_within_his_limits(seed, speed):
    path, body = random_path(np.random.default_rng(seed)), walker(yard(), max_speed=4)
    body.follow(ke.Intent(path=path, speed=speed))
    places, yaws = [body.position], [body.yaw]
    for _ in range(round((8 + 18 / speed) / TICK)):
        body.step(TICK)
        places.append(body.position)
        yaws.append(body.yaw)
    velocities = np.diff(places, axis=0) / TICK
    speeds = np.linalg.norm(velocities, axis=1)
    assert distance_to_line(places, [(0, 0, 0), *path]).max() < 0.1
    assert distance_to_line(path, places).max() < 0.2
    assert math.dist(places[-1], path[-1]) < 0.03
    assert speeds[-1] == 0
    assert speeds.max() <= min(speed, 4) + 1e-9
    assert np.linalg.norm(np.diff(velocities, axis=0), axis=1).max() <= 10 * TICK + 1e-6
    assert np.abs(np.diff(np.unwrap(yaws, period=360))).max() <= 360 * TICK + 1e-6
    facing = np.column_stack([np.cos(np.radians(yaws[1:])), np.sin(np.radians(yaws[1:]))])
    assert velocities[:, :2] == pytest.approx(facing * speeds[:, None], abs=1e-6)
    assert body.travelled == pytest.approx(speeds.sum() * TICK)


def test_dense_curve_resent_from_slightly_behind_is_walked_without_a_pause():
    angles = np.linspace(0, 5, 300)
    curve = np.column_stack([np.sin(angles), 1 - np.cos(angles), 0 * angles]) * 1.5
    body, places = walker(yard()), []
    for _ in range(60):
        nearest = np.linalg.norm(curve - body.position, axis=1).argmin()
        places.extend(track(body, 0.1, path=curve[max(nearest - 10, 0) :]))
    assert distance_to_line(places, curve).max() < 0.05
    assert math.dist(body.position, curve[-1]) < 0.03


@pytest.mark.parametrize("goal", [(0, 0.1, 0), (-0.05, 0, 0), (0.3, -0.3, 0), (-2, 0, 0)])
def test_sluggish_turner_goes_straight_to_a_near_point_without_orbiting(goal):
    body = walker(yard(), turn_rate=60)
    assert math.dist(track(body, 6, path=[goal], speed=6)[-1], goal) < 0.025
    assert body.travelled < 1.25 * math.hypot(*goal)


def test_path_that_doubles_back_or_closes_is_walked_whole():
    body = walker(yard())
    places = track(body, 8, path=[(0, 0, 0), (3, 0, 0), (3, 0, 0), (0, 0, 0)])
    assert places[:, 0].max() == pytest.approx(3, abs=0.05)
    assert places[-1] == pytest.approx((0, 0, 0), abs=0.03)


def test_head_turns_at_its_own_rate_and_the_body_only_as_far_as_it_must():
    body = walker(yard())
    track(body, 0.1, look_at=(0, 5, 0.92 * 1.8))
    assert (body.yaw, gaze(body)[0]) == pytest.approx((10, 40))
    track(body, 1, look_at=(-5, -5, 50))
    assert (body.yaw, *gaze(body)) == pytest.approx((-55, -135, 60))
    track(body, 1, look_at=(0, 0, 0))
    assert gaze(body)[1] == pytest.approx(-70)
    track(body, 1, look_at=None)
    assert gaze(body) == pytest.approx((-55, 0))


def test_walker_looks_aside_without_leaving_his_way_and_his_rig_shows_it():
    def head(look_at):
        body = walker(yard())
        track(body, 1, path=[(9, 0, 0)], look_at=look_at)
        faces = body.entity.model._anatomy.parts["head"]
        return body, body.entity.triangles()[faces] - body.entity.joints()["head"]

    (_, ahead), (body, aside) = head(None), head((-50, 1, 0.92 * 1.8))
    assert (body.yaw, gaze(body)[0]) == pytest.approx((0, 80))
    skull = ahead[..., 2] > 0.03
    turned = (ahead[skull] @ (1, 1j, 0)) * np.exp(1j * math.radians(80))
    assert aside[skull] @ (1, 1j, 0) == pytest.approx(turned, abs=1e-5)


def test_eye_keeps_its_lens_and_never_sees_its_owner():
    world = yard()
    body = walker(world, (1, 2, 0), 90)
    eye = body.eye(ke.Eye(fov=120, size=(32, 24), far=9))
    assert (eye.fov, eye.size, eye.far, eye.owner) == (120, (32, 24), 9, body.entity)
    assert eye.position == pytest.approx((1, 2, 0.92 * 1.8))
    assert body.entity.id not in ke.see(world, eye)[0].ids


def sliding(body, speed, crouch=False):
    """The median speed of the stillest vertex on the ground, as a share of his own."""
    track(body, 1.5, path=[(29, 0, 0)], speed=speed, crouch=crouch)
    slips = []
    for _ in range(40):
        body.step(0.025)
        before = body.entity.triangles().reshape(-1, 3)
        body.step(0.005)
        moves = (body.entity.triangles().reshape(-1, 3) - before)[before[:, 2] < 0.015, 0]
        if len(moves):
            slips.append(np.abs(moves).min() / 0.005 / speed)
    assert len(slips) > 10
    return np.median(slips)


@pytest.mark.parametrize(
    ("speed", "crouch"), [(0.5, False), (1.4, False), (2.5, False), (5.5, False), (0.9, True)]
)
def test_figures_feet_do_not_slide(speed, crouch):
    assert sliding(walker(yard()), speed, crouch) < 0.1


@pytest.mark.parametrize(
    ("file", "options", "speed"),
    [
        ("khronos/Fox.glb", {"scale": 0.01, "turn": 90}, 1.0),
        ("kits/kaykit/Knight.glb", {"turn": 90}, 0.8),
        ("khronos/CesiumMan.glb", {"turn": 90}, 0.8),
        ("bvh/02_01_walk.bvh", {}, 1.4),
    ],
)
def test_loaded_rigs_find_their_gaits_and_keep_their_feet(corpus, file, options, speed):
    model = ke.load_model(corpus / file, **options)
    assert sliding(walker(yard(), model=model), speed) < 0.25  # Their own feet are uneven.


def test_knight_at_rest_plays_his_idle_clip_and_not_one_of_getting_up(corpus):
    world, knight = yard(), ke.load_model(corpus / "kits/kaykit/Knight.glb")
    body, twin = walker(world, model=knight), world.add(knight, solid=False)
    body.step(0.5)
    twin.play("Idle", 0.5)
    assert np.abs(body.entity.triangles() - twin.triangles()).max() < 1e-4


def test_without_gaits_the_clips_are_left_to_the_user():
    world = yard()
    body, twin = walker(world, gaits={}), world.add(ke.figure(), solid=False)
    for entity in (body.entity, twin):
        entity.play("crouch")
    twin.position = track(body, 1, path=[(9, 0, 0)])[-1]
    assert body.entity.triangles() == pytest.approx(twin.triangles())


def test_plain_mesh_walks_and_obeys_a_change_to_its_entity():
    body = walker(yard(), model=ke.Mesh.box())
    track(body, 1, path=[(2, 0, 0)])
    assert body.velocity == pytest.approx((1.4, 0, 0))
    track(body, 1, speed=0)
    body.entity.position, body.entity.yaw = (5, 5, 0), 90
    body.step(TICK)
    assert (*body.position, body.yaw) == pytest.approx((5, 5, 0, 90))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"build": 0.3}, "keeneye.Build"),
        ({"max_speed": math.nan}, "max_speed"),
        ({"acceleration": 0}, "acceleration"),
        ({"careful": "no"}, "True or False"),
        ({"gaits": {"wlak": "walk"}}, "did you mean 'walk'"),
        ({"gaits": {"walk": "sneek"}}, "did you mean 'sneak'"),
    ],
)
def test_bad_option_is_named(options, message):
    with pytest.raises(ke.InputError, match=message):
        walker(yard(), **options)


def test_entity_has_one_body_and_a_removed_one_none():
    world = yard()
    body = walker(world)
    with pytest.raises(ke.InputError, match="already has a body"):
        ke.Body(world, body.entity)
    world.remove(body.entity)
    heir = walker(world)
    with pytest.raises(ke.InputError, match="removed"):
        body.follow(ke.Intent(path=[(5, 0, 0)]))
    assert track(heir, 1)[-1] == pytest.approx((0, 0, 0))
