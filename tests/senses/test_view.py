"""The channels of a view: classes, motion and sightings."""

import json

import numpy as np
import pytest

import keeneye as ke
from tests import oracles
from tests.render.scenery import (
    CHANNELS,
    both_projections,
    busy_eyes,
    busy_world,
    clutter,
    contents,
    look,
    pane,
    random_eye,
    soup,
)

FLOOR, WALL, CEILING = (0, 1, 0), (0, 0, 1), (1, 0, 0)


def test_default_view_has_read_only_channels_of_the_stated_types():
    views = ke.see(busy_world(), ke.Eye((0, 0, 1)))
    for name in CHANNELS:
        one, batch = getattr(views[0], name), getattr(views, name)
        assert one.shape == (120, 160) + (3,) * (name not in ("ids", "depth"))
        assert one.dtype == {"ids": np.int32, "points": np.float64}.get(name, np.float32)
        assert not one.flags.writeable
        assert not batch.flags.writeable
        np.testing.assert_array_equal(batch, one[None], strict=True)


@both_projections
def test_row_zero_is_the_top_and_column_zero_the_left(projection):
    world = ke.World()
    world.add(ke.Mesh.box(), position=(4, 2, 2))
    ids = look(world, projection=projection).ids
    assert ids[:60, :80].sum() == ids.sum() > 0


@both_projections
def test_view_is_unchanged_by_later_edits_to_the_world(projection):
    eye, world = ke.Eye((0, 0, 1.6), size=(64, 48), projection=projection), busy_world()
    expected, view = ke.see(busy_world(), eye)[0], ke.see(world, eye)[0]
    world.entity("walker").play("run", 0.1)
    for entity in world.entities:
        entity.position, entity.velocity, entity.angular_velocity = (3, 1, 1), (1, 2, 3), (9, 9, 9)
        entity.kind, entity.name, entity.color, entity.emission = "x", "y", (1, 0, 0), (0, 1, 0)
    ke.see(world, eye)
    for entity in world.entities:
        world.remove(entity)
    for light in world.lights:
        world.remove_light(light)
    world.ambient, world.sky, world.fog = 1, (1, 0, 1), None
    world.set_class_color("npc", (1, 1, 1))
    world.add(ke.Mesh.box())
    assert contents(ke.see(world, eye)) != contents(expected)
    assert contents(view) == contents(expected)
    assert view.sightings == expected.sightings


@pytest.mark.parametrize(
    ("kind", "color"),
    [
        ("health", (1, 1, 0)),
        ("npc", (0, 0.5, 0)),
        ("spaceship", (0, 0.7, 0.7)),
        ("ammo", (1, 0.5, 0)),
        ("ball", (1, 0, 1)),
    ],
)
def test_kinds_have_the_papers_colours(kind, color):
    world = ke.World()
    world.add(ke.Mesh.sphere(), kind=kind, position=(2, 0, 0), color=(0.1, 0.2, 0.3))
    view = look(world)
    assert view.ids.any()
    np.testing.assert_allclose(view.static, (view.ids != 0)[..., None] * np.array(color))


def test_user_chooses_the_colour_of_a_kind_or_of_walls():
    world = ke.World()
    crate = world.add(ke.Mesh.box(), kind="crate", position=(2, 0, 0))
    view = look(world)
    np.testing.assert_allclose(view.static[60, 80], view.class_color("crate"))
    world.set_class_color("crate", (0, 0, 0))
    world.set_class_color("wall", (0.25, 0.5, 0.75))
    assert not look(world).static.any()
    crate.kind = None
    assert look(world).static[60, 80].tolist() == [0.25, 0.5, 0.75]


@both_projections
@pytest.mark.parametrize("winding", [1, -1])
@pytest.mark.parametrize(
    ("upward", "color"),
    [
        *[(z, FLOOR) for z in (1, 0.8001, 0.8)],
        *[(z, WALL) for z in (0.7999, 0, -0.7999)],
        *[(z, CEILING) for z in (-0.8, -0.8001, -1)],
    ],
)
def test_level_is_classed_by_the_normal_that_faces_the_viewer(projection, winding, upward, color):
    normal = np.array([np.sqrt(1 - upward**2), 0, upward])
    across, along = np.array([0, 1, 0]), np.cross(normal, (0, 1, 0))
    world = ke.World()
    world.add(soup(np.array([along - across, along + across, -along])[::winding] * 5))
    view = look(world, normal, -normal, size=(5, 5), projection=projection)
    assert (view.static == color).all()


def test_slope_is_judged_after_scale_and_rotation():
    world = ke.World()
    ramp = world.add(soup([(-1, -1, -1), (-1, 1, -1), (1, 0, 1)]))
    for scale, rotation, color in [
        (1, (0, 0, 0, 1), WALL),
        ((-2, 1, 1), (0, 0, 0, 1), FLOOR),
        (1, (0, 0.3, 0, 1), FLOOR),
    ]:
        ramp.scale, ramp.rotation = scale, rotation
        assert (look(world, (0, 0, 5), (0, 0, -1), size=(1, 1)).static == color).all()


@both_projections
@pytest.mark.parametrize(
    ("velocity", "code"),
    [
        ((0, 0, 0), (0, 0.5, 0.5)),
        ((0, 5, 0), (0.5, 0, 0.5)),
        ((0, -30, 0), (1, 1, 0.5)),
        ((2, 0, 0), (0.2, 0.5, 1)),
        ((-3, 4, 0), (0.5, 0.1, 0.2)),
        ((0, 0, -1), (0.1, 0.5, 0.5)),
    ],
)
def test_motion_is_coded_relative_to_the_viewer(projection, velocity, code):
    world = ke.World()
    world.add(ke.Mesh.sphere(), position=(0, 3, 0), velocity=velocity)
    view = look(world, (0, 0, 0), (0, 1, 0), projection=projection)
    seen = (view.ids != 0)[..., None]
    np.testing.assert_allclose(view.dynamic, np.where(seen, code, (0, 0.5, 0.5)), atol=1e-6)
    np.testing.assert_array_equal(view.velocity, seen * np.array(velocity))


def test_receding_ball_has_the_colour_of_the_papers_example():
    world = ke.World()
    ball = world.add(ke.Mesh.sphere(), position=(3, 0, 0), velocity=(5 * 0.91**0.5, -5 * 0.3, 0))
    assert look(world).dynamic[60, 80].round(2).tolist() == pytest.approx([0.5, 0.02, 0.65])
    ball.velocity = (5, 0, 0)
    assert look(world, max_speed=20).dynamic[60, 80, 0] == 0.25


def test_decoder_returns_the_velocity_but_takes_down_for_up():
    rng = np.random.default_rng(1)
    for _ in range(40):
        world, velocity = ke.World(), rng.uniform(-3, 3, 3) * (rng.random() < 0.9)
        world.add(ke.Mesh.box(), velocity=velocity)
        eye = random_eye(rng, "perspective", (0, 0, 0), max_speed=6)
        up = oracles.axes(eye)[2]
        decoded = ke.decode_motion(ke.see(world, eye).dynamic, eye)
        assert np.allclose(decoded, velocity - 2 * min(velocity @ up, 0) * up, atol=5e-3)


@pytest.mark.parametrize("colors", [(0, 0), (2, 0, 0), (np.nan, 0, 0), "red", None])
def test_decoder_refuses_what_is_not_a_colour(colors):
    with pytest.raises(ke.InputError, match="colors"):
        ke.decode_motion(colors, ke.Eye())


@both_projections
def test_spin_is_in_degrees_a_second_about_the_entitys_position(projection):
    world = ke.World()
    motion = {"velocity": (0, 0, 1), "angular_velocity": (0, 0, 180)}
    world.add(ke.Mesh.box(), position=(1e4, 0, 0), yaw=90, scale=(1, -4, 1), **motion)
    view = look(world, (1e4 - 5, 0, 0), size=(21, 21), projection=projection)
    np.testing.assert_allclose(view.velocity[10, 10], (0, -2 * np.pi, 1), atol=1e-5)
    seen = view.ids != 0
    expected = np.cross((0, 0, np.pi), view.points[seen] - (1e4, 0, 0)) + motion["velocity"]
    np.testing.assert_allclose(view.velocity[seen], expected, atol=1e-4)


@both_projections
@pytest.mark.parametrize(
    ("clips", "time", "options"),
    [
        ("walk", 0.313, {}),
        ("run", 0.213, {"speed": -0.5}),
        ({"walk": 0.6, "run": 0.4}, 7.317, {"speed": 2}),
        ("walk", 0.413, {"loop": False}),
        ("walk", 9, {"loop": False}),
    ],
)
def test_limb_velocity_is_how_fast_the_triangles_move(projection, clips, time, options):
    world = ke.World()
    walker = world.add(ke.figure(), position=(3, 0, 0), yaw=70, scale=(1, -1.3, 0.9))
    walker.play(clips, time, **options)
    now = walker.triangles()
    view = look(world, (0, 0, 1), fov=35, size=(30, 40), projection=projection)
    walker.play(clips, time + 1e-3, **options)
    corners = (walker.triangles() - now) / 1e-3 * options.get("speed", 1)
    seen = view.ids != 0
    reach, second, third = oracles.crossings(now, (0, 0, 1), oracles.pixel_rays(view.eye)[seen])
    pixel, face = np.arange(seen.sum()), reach.argmin(axis=1)
    shares = np.stack([1 - second - third, second, third], axis=-1)[pixel, face]
    expected = np.einsum("pc,pcx->px", shares, corners[face])
    assert (np.abs(expected).max() > 0.3) == (time != 9)
    np.testing.assert_allclose(view.velocity[seen], expected, atol=0.02)


@both_projections
def test_sightings_are_exactly_the_ids_in_the_buffer(projection):
    rng, checked = np.random.default_rng(2), 0
    for _ in range(60):
        world = clutter(rng, count=30)
        for entity in world.entities[::4]:
            world.remove(entity)
        # The eye after it fills the buffer's padding with other ids.
        view = ke.see(world, [random_eye(rng, projection, rng.normal(size=3)) for _ in "ab"])[0]
        assert sorted(s.id for s in view.sightings) == np.unique(view.ids[view.ids != 0]).tolist()
        assert (np.diff([s.distance for s in view.sightings]) >= 0).all()
        points = oracles.pixel_rays(view.eye) * np.where(view.ids, view.depth, 0)[..., None]
        for sighting in view.sightings:
            rows, columns = np.nonzero(view.ids == sighting.id)
            own, point = points[rows, columns], np.subtract(sighting.point, view.eye.position)
            ahead, rightward, _ = np.array(oracles.axes(view.eye)) @ point
            assert sighting.kind == world.entity(sighting.id).kind
            assert sighting.covered == len(rows)
            assert sighting.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            assert sighting.distance == pytest.approx(np.linalg.norm(own, axis=1).min(), rel=1e-5)
            assert sighting.distance == pytest.approx(np.linalg.norm(point))
            assert np.linalg.norm(own - point, axis=1).min() < 1e-4
            assert sighting.bearing == pytest.approx(np.degrees(np.arctan2(-rightward, ahead)))
            checked += 1
    assert checked > 100


def test_sighting_turns_into_json():
    world = ke.World()
    world.add(pane(1.9), name="Kit", kind="health", position=(4, 3, 0), velocity=(1, 2, 3))
    (sighting,) = look(world, size=(4, 1)).sightings
    assert json.loads(json.dumps(sighting.to_dict(), allow_nan=False)) == {
        "id": 1,
        "name": "Kit",
        "kind": "health",
        "covered": 1,
        "box": [0, 0, 1, 1],
        "distance": pytest.approx(5),
        "bearing": pytest.approx(36.8699),
        "point": pytest.approx([4, 3, 0]),
        "velocity": [1, 2, 3],
        "properties": {},
    }


def test_channels_do_not_depend_on_the_order_they_are_read_in():
    forward, backward = (ke.see(busy_world(), busy_eyes()) for _ in range(2))
    read = {name: getattr(backward[1], name).tobytes() for name in reversed(CHANNELS)}
    assert contents(backward) == contents(forward)
    assert contents(forward[1]) == read
