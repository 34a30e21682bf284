"""One whole scene, moved to the ends of the range of coordinates, against itself at the origin.

Offsets are whole metres, so that a map's cells, of 0.2 m, lie on the scene in the same way.
"""

import functools
from unittest import mock

import numpy as np
import pytest

import keeneye as ke
from keeneye.scene.lights import LightGrid

HOME, END = (0, 0, 0), 9_999_860
OFFSETS = [(0, 5_000_000, 0), (END, -END, END), (-END, END, -END)]
OFFSETS += [tuple(np.random.default_rng(0).integers(-END, END, 3).tolist())]
everywhere = pytest.mark.parametrize("offset", OFFSETS, ids=str)


def scene(offset, seed=0, ambient=0.05):
    """Two rooms with a door between them, and crates, glass, lamps and fog in the first."""
    random, world = np.random.default_rng(seed), ke.World(ambient=ambient)

    def block(low, high, **looks):
        middle = np.add(low, high) / 2 + offset
        return world.add(ke.Mesh.box(np.subtract(high, low)), position=middle, **looks)

    block((-1, -6, -0.2), (21, 6, 0), color=(0.7, 0.7, 0.7))
    for low, high in [((-1, -6), (21, -5)), ((-1, 5), (21, 6)), ((-1, -5), (0, 5))]:
        block((*low, 0), (*high, 3))
    for low, high in [((20, -5), (21, 5)), ((12, -5), (12.2, -0.6)), ((12, 0.6), (12.2, 5))]:
        block((*low, 0), (*high, 3))
    block((12.05, -0.6, 0), (12.15, 0.6, 2.1), kind="door", name="door")
    block((9, 2, 0), (9.02, 4, 2), opacity=0.4, color=(0.2, 0.6, 0.9))
    for x in (3.5, 6.5, 10):
        place = np.add((x, random.choice([-1, 1]) * random.uniform(2, 4), 0.4), offset)
        crate = ke.Mesh.box(0.8)
        world.add(crate, kind="crate", name=f"at {x}", position=place, yaw=random.uniform(0, 90))
    for x in (4, 9, 16):
        place = np.add((x, random.uniform(-3, 3), 2.7), offset)
        world.add_light(ke.PointLight(position=place, intensity=6))
    world.add_light(ke.SunLight(direction=(0.2, 0.3, -1), intensity=0.2))
    world.fog = [ke.Fog(density=0.3, box=(np.add((7, -5, 0), offset), np.add((8, 0, 3), offset)))]
    return world


def thief_in(world, offset, place=(7.3, 0.9, 0)):
    at = np.add(place, offset)
    return world.add(ke.figure(), kind="player", position=at, yaw=150, color=(0.1, 0.1, 0.1))


def eyes_at(offset, seed=0):
    random = np.random.default_rng(seed)
    places = random.uniform((0.5, -1.5, 1), (3, 1.5, 2), (6, 3))
    lenses = [{}] * 4 + [{"fov": 360, "size": (240, 60), "projection": "panorama"}] * 2
    ways = random.uniform((1, -0.4, -0.3), (1, 0.4, 0), (6, 3))
    return [
        ke.Eye(at + offset, way, **lens) for at, way, lens in zip(places, ways, lenses, strict=True)
    ]


def assert_same_pictures(far, near):
    assert (far.ids == near.ids).mean() > 0.999
    assert np.isclose(far.depth, near.depth, rtol=1e-4).mean() > 0.999
    assert (np.abs(far.color - near.color) < 0.005).mean() > 0.999


@everywhere
@pytest.mark.parametrize("seed", range(3))
def test_views_visibility_and_percepts_are_the_same(offset, seed):
    def sensed(offset):
        thief = thief_in(world := scene(offset, seed), offset)
        return [
            (
                ke.see(world, eye)[0],
                ke.visibility(world, eye, thief),
                ke.perceive(world, eye, [thief], keenness=ke.Keenness())[0],
            )
            for eye in eyes_at(offset, seed)
        ]

    near, far = sensed(HOME), sensed(offset)
    assert any(seen.breakdown.shadow > 0 for _, seen, _ in near)
    for (view, seen, percept), (view0, seen0, percept0) in zip(far, near, strict=True):
        assert_same_pictures(view, view0)
        points = [np.subtract(each.point, offset) for each in view.sightings]
        assert np.allclose(points, [each.point for each in view0.sightings], atol=0.01)
        assert (seen.pixels, seen.shadow) == pytest.approx((seen0.pixels, seen0.shadow), abs=1)
        assert seen.stimulus == pytest.approx(seen0.stimulus, rel=0.01)
        assert seen.breakdown.shadow == pytest.approx(seen0.breakdown.shadow, rel=0.01)
        assert dict(percept.stimuli) == pytest.approx(dict(percept0.stimuli), rel=0.01)
        assert (percept.readable == percept0.readable).mean() > 0.999


@everywhere
def test_baked_light_is_sampled_at_the_same_place(offset):
    def view(offset):
        thief_in(world := scene(offset), offset)
        light = np.random.default_rng(0).uniform(0.05, 0.5, (2, 40, 20, 6, 3)).astype(np.float32)
        toward = np.broadcast_to(np.float32((0, 0.6, 0.8)), light[0].shape)
        lights = {"ambient": light[0], "directed": light[1], "toward": toward}
        world.add_light(LightGrid(origin=np.add((0, -5, 0), offset), spacing=(0.5,) * 3, **lights))
        return ke.see(world, eyes_at(offset)[0])[0]

    assert_same_pictures(view(offset), view(HOME))


@pytest.mark.parametrize("far", [100_000, -4_000_000])
def test_a_mesh_modelled_far_from_its_own_origin_takes_and_casts_shadows(far):
    def view(far):
        world, cube = ke.World(ambient=0), ke.Mesh.box()
        world.add(ke.Mesh(cube.vertices * (16, 16, 1) + (far, far, -0.5), cube.faces))
        world.add(ke.Mesh(cube.vertices * (1, 1, 0.125) + (far, far, 0.125), cube.faces))
        world.add_light(ke.PointLight(position=(far + 2, far, 1), intensity=4))
        return ke.see(world, ke.Eye((far - 2, far, 0.5), (1, 0, -0.4)))[0]

    near = view(0)
    assert (near.color[near.ids == 1].max(axis=1) == 0).sum() > 50
    assert_same_pictures(view(far), near)


@everywhere
def test_sounds_are_heard_alike(offset):
    def heard(offset):
        random = np.random.default_rng(0)
        places = random.uniform((1, -4, 0.5), (19, 4, 2), (12, 3)) + offset
        sounds = [ke.Sound(place, 20) for place in places[2:]]
        world = scene(offset)
        return [[cue.strength for cue in ke.hear(world, ke.Eye(at), sounds)] for at in places[:2]]

    for far, near in zip(heard(offset), heard(HOME), strict=True):
        assert near
        assert far == pytest.approx(near, rel=0.15)  # The lattice lies otherwise in the level.


@everywhere
def test_memory_finds_a_small_thing_gone_only_when_its_place_is_in_view(offset):
    world, memory = scene(offset), ke.Memory()
    gem = world.add(ke.Mesh.box(0.2), kind="gem", position=np.add((2.3, 0.3, 1.5), offset))
    toward, away = (ke.Eye(np.add((0.6, 0, 1.6), offset), (x, 1, 0)) for x in (9, -1))
    memory.observe(ke.see(world, toward)[0].percept(), 0)
    gem_id = gem.id
    world.remove(gem)
    memory.observe(ke.see(world, away)[0].percept(), 1)
    assert gem_id in memory.objects
    memory.observe(ke.see(world, toward)[0].percept(), 2)
    assert gem_id not in memory.objects


@everywhere
def test_a_map_has_the_same_floor_and_the_same_route(offset):
    def mapped(offset):
        world, found = scene(offset), ke.Map()
        for eye in eyes_at(offset):
            found.observe(ke.see(world, eye)[0])
        route = found.route(np.add((4, 0, 0), offset), np.add((8, 1, 0), offset))
        return len(found.points()), route.points - offset

    (floor, route), (floor0, route0) = mapped(offset), mapped(HOME)
    assert floor == pytest.approx(floor0, rel=0.002)
    assert route == pytest.approx(route0, abs=0.01)


def followed(simulation, character, seconds, offset):
    """His place and his state, twice a second."""
    places, states = [], []
    for _ in range(2 * seconds):
        simulation.run(0.5)
        places.append(np.subtract(character.body.position, offset))
        states.append(getattr(character.mind, "state", None))
    return np.array(places), states


@functools.cache
def journey(offset):
    simulation = ke.Simulation(scene(offset, ambient=1))
    mind = ke.Navigator(np.add((17, 3, 0), offset))
    return followed(simulation, simulation.add(mind, np.add((1, -3, 0), offset)), 20, offset)[0]


@everywhere
def test_a_navigator_goes_the_same_way_through_a_door(offset):
    assert journey(HOME)[-1] == pytest.approx((17, 3, 0), abs=0.6)
    assert journey(offset) == pytest.approx(journey(HOME), abs=0.3)


@functools.cache
def search(offset, folder):
    """A guard sees a thief, who vanishes. He is saved and restored in the midst of his search."""
    world = scene(offset)
    thief, simulation = thief_in(world, offset), ke.Simulation(world)
    options = {"kind": "guard", "keenness": ke.Keenness(), "targets": ["player"]}
    with mock.patch("keeneye.sim.simulation.phase_at", return_value=0.3):  # It follows the place.
        guard = simulation.add(ke.Guard(), np.add((1, 0, 0), offset), **options)
    simulation.run(1.5)
    world.remove(thief)
    places, states = followed(simulation, guard, 5, offset)
    guard.mind.save(folder / "guard.mind")
    guard.mind = ke.Guard()
    guard.mind.restore(folder / "guard.mind")
    later = followed(simulation, guard, 3, offset)
    return np.vstack([places, later[0]]), states + later[1]


@everywhere
def test_a_guard_searches_in_the_same_way_and_can_be_saved(offset, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    (places, states), (places0, states0) = search(offset, folder), search(HOME, folder)
    assert "searching" in states0
    assert states == states0
    assert places[:2] == pytest.approx(places0[:2], abs=0.1)
    # The likeliest places all round are nearly tied, so it may try them in another order.
    walks = [np.linalg.norm(np.diff(each, axis=0), axis=1).sum() for each in (places, places0)]
    assert walks[0] == pytest.approx(walks[1], rel=0.25)


@functools.cache
def foraging(offset):
    world = scene(offset, ambient=1)
    world.add(ke.Mesh.box(0.4), kind="health", position=np.add((9, 0, 0.2), offset), solid=False)
    simulation, stats = ke.Simulation(world), {"health": 0.2, "ammo": 0.5}
    bot = simulation.add(ke.Reactive(), np.add((1, 0, 0), offset), stats=stats)
    return followed(simulation, bot, 4, offset)


@everywhere
def test_a_reactive_character_goes_the_same_way(offset):
    (places, states), (places0, states0) = foraging(offset), foraging(HOME)
    assert places0[:, 0].max() > 6
    assert states == states0
    assert places == pytest.approx(places0, abs=0.3)


@everywhere
@pytest.mark.parametrize("mind", [ke.Guard, ke.Navigator, ke.Reactive])
def test_an_endless_fall_goes_on_to_the_end_of_the_range(offset, mind):
    simulation = ke.Simulation(ke.World())
    faller = simulation.add(mind(), offset)
    with pytest.warns(ke.KeeneyeWarning, match="no ground"):
        simulation.run(4)
    expected = (*offset[:2], max(offset[2] - 9.81 * 4**2 / 2, -9_999_900))
    assert faller.body.position == pytest.approx(expected, abs=0.5, rel=0)
