import copy
import math

import numpy as np
import pytest

import keeneye as ke
from tests.senses.vigil import DARK, RATE, WAYS, Vigil, block, figure, ground, hall

every_way = pytest.mark.parametrize("way", WAYS)


def sweeping(torch):
    return lambda time: setattr(torch, "direction", (1, 0.5 * math.sin(3 * time), 0))


def a_torch(world, position=(-2, 1, 1.4)):
    options = {"direction": (1, 0, 0), "intensity": 60, "outer_angle": 12}
    return world.add_light(ke.SpotLight(position=position, **options))


def a_lamp(world, position=(3, 0, 2.6), intensity=8):
    return world.add_light(ke.PointLight(position=position, intensity=intensity))


def switching(lamp, intensity):
    return lambda time: setattr(lamp, "intensity", intensity) if time > 0.3 else None


@every_way
@pytest.mark.parametrize("holder", [None, "player"])
def test_a_pool_that_sweeps_the_wall_is_a_cue_where_it_falls(way, holder):
    torch = a_torch(world := hall())
    if holder:
        world.carry(torch, figure(world, (-2.4, 1, 0), holder))
    vigil = Vigil(world, way).run(1, sweeping(torch))
    assert vigil.is_curious
    assert vigil.noticed == {("light", "beam")}
    assert all(each.position[0] > 5 for each in vigil.cues)


def test_the_cue_of_a_beam_is_at_its_pool_and_far_pools_are_found():
    world, eye = ground(DARK), ke.Eye((0, 0, 1.6), owner=0)
    block(world, (45, -30, 0), (46, 30, 9))
    torch = a_torch(world, (41, 5, 2))
    ke.perceive(world, eye, "player")
    torch.direction = 1, 0.6, 0
    world.update(0.1)
    (cue,) = ke.perceive(world, eye, "player")[0].cues
    assert math.dist(cue.position, (45, 5 + 4 * 0.6, 2)) < 0.4


@every_way
@pytest.mark.parametrize(
    "case", ["still", "daylight", "next room", "own", "ally's", "beside an ally", "a camera's"]
)
def test_other_beams_are_not(way, case):
    world = hall(1.0 if case == "daylight" else DARK)
    torch = a_torch(world, (7, 1, 1.4) if case == "next room" else (-2, 1, 1.4))
    vigil = Vigil(world, way, suspicion=ke.Suspicion(friends=["guard", "camera"]))
    if case == "daylight":
        world.ambient, torch.intensity = 2.0, 10
    elif case == "own":
        world.carry(torch, vigil.body)
    elif case == "ally's":
        world.carry(torch, figure(world, (-3.5, 3, 0), "guard"))
    elif case == "beside an ally":
        figure(world, (-2.4, 1, 0), "guard")
    elif case == "a camera's":
        world.carry(torch, world.add(ke.Mesh.box(0.2), kind="camera", position=(-3, 1, 2)))
    vigil.run(1, (lambda time: None) if case == "still" else sweeping(torch))
    assert vigil.is_undisturbed


def torch_bearer(position, yaw, kind="player"):
    bearer = figure(world := hall(), position, kind, yaw=yaw)
    bearer.play("crouch")
    return world, world.add_torch(bearer, range=1.5)  # It lights nothing.


@every_way
def test_a_foe_that_shines_a_torch_at_him_from_close_by_is_caught(way):
    vigil = Vigil(torch_bearer((2.5, 0, 0), 180)[0], way).run(1.5)
    assert vigil.peak >= 0.9


@pytest.mark.parametrize("case", ["off", "away", "next room", "behind", "ally", "smoke", "fog"])
def test_other_torches_do_not_glare(case):
    place = {"next room": 8, "behind": -2.5}.get(case, 2.5), 0, 0
    yaw = 0 if case in ("away", "behind") else 180
    world, torch = torch_bearer(place, yaw, "guard" if case == "ally" else "player")
    torch.intensity *= case != "off"
    if case == "smoke":
        for x in (0.6, 0.8, 1.0, 1.2):
            block(world, (x, -3, 0), (x + 0.1, 3, 3), opacity=0.97, color=(0, 0, 0))
    elif case == "fog":
        world.fog = ke.Fog(color=(0, 0, 0), density=8)
    assert Vigil(world).run(0.5).is_undisturbed


def test_a_far_lantern_is_a_cue_at_the_lantern_that_falls_as_one_over_the_distance():
    world = ground(DARK)
    lantern = world.add_light(ke.PointLight(position=(19.5, 0, 1.6), range=0.2))
    world.carry(lantern, figure(world, (20, 0, 0)))
    for metres in (10, 30):
        eye = ke.Eye((19.5 - metres, 0, 1.6), owner=0)
        (percept,) = ke.perceive(world, eye, "player")
        (cue,) = percept.cues
        assert (cue.tag, cue.position, percept.sightings) == ("glare", lantern.position, ())
        assert cue.strength == pytest.approx(20 / metres)


def test_an_allys_torch_may_be_switched_and_a_disguise_covers_a_foes():
    world = hall()
    thief = figure(world, (-2, 2, 0))
    thief.disguise = "guard"
    torches = [world.add_torch(each) for each in (thief, figure(world, (-2, -2, 0), "guard"))]
    vigil = Vigil(world).run(0.6, lambda time: [switching(each, 0)(time) for each in torches])
    assert vigil.is_undisturbed
    thief.disguise = None
    assert vigil.run(0.6, switching(torches[0], 30)).is_curious


@every_way
@pytest.mark.parametrize("x", [0, 3], ids=["the watcher", "an ally"])
@pytest.mark.parametrize("past", ["always there", "lit with nobody by", "lit in hand", "brought"])
def test_a_lamp_that_goes_out_beside_a_friend_is_a_cue_unless_it_was_in_hand(way, x, past):
    lamp = a_lamp(world := hall(), (x + 0.3, 0.3, 1.4), 0 if past.startswith("lit") else 8)
    ally = figure(world, (3, 0, 0), "guard")
    vigil = Vigil(world, way).run(0.2)
    bearer = ally if x else vigil.body
    if past == "brought":
        vigil.run(0.4, lambda time: setattr(lamp, "position", (x + 0.3, 0.3 - time, 1.4)))
    elif past == "lit in hand":
        lamp.intensity = 8
    elif past == "lit with nobody by":
        bearer.teleport((x, -3, 0))
        lamp.intensity = 8
        vigil.run(0.2)
        bearer.teleport((x, 0, 0))
    vigil.run(0.3)
    lamp.intensity = 0
    vigil.run(0.3)
    if past in ("lit in hand", "brought"):
        assert vigil.is_undisturbed
    else:
        assert ("light", "lamp") in vigil.noticed


@every_way
@pytest.mark.parametrize("how", ["dimmed", "removed", "lit", "ambient", "sun", "faded"])
def test_a_light_that_goes_out_or_comes_on_is_a_cue(way, how):
    world = ground(DARK) if how == "sun" else hall(0.5 if how == "ambient" else DARK)
    lamp = world.add_light(ke.SunLight()) if how == "sun" else a_lamp(world)
    lamp.intensity *= how not in ("lit", "ambient")
    vigil = Vigil(world, way).run(0.3)
    assert vigil.is_undisturbed
    if how == "removed":
        world.remove_light(lamp)
    elif how == "ambient":
        world.ambient = DARK
    elif how == "faded":
        vigil.run(1, lambda time: setattr(lamp, "intensity", 8 * (1 - time)))
    else:
        lamp.intensity = 8 * (how == "lit")
    assert vigil.run(0.3).is_curious
    assert vigil.noticed == {("light", "flash" if how == "lit" else "lamp")}


@every_way
@pytest.mark.parametrize("frame", [9, 10, 11])
@pytest.mark.parametrize("x", [3, 9])
def test_a_flash_of_any_one_frame_is_noticed_unless_it_is_in_the_next_room(way, frame, x):
    vigil = Vigil(world := hall(), way).run(frame / RATE)
    flash = a_lamp(world, (x, 0, 1.5))
    vigil.step()
    world.remove_light(flash)
    vigil.run(0.3)
    assert vigil.is_curious if x == 3 else vigil.is_undisturbed


@pytest.mark.parametrize("lit_late", [False, True])
def test_light_that_comes_with_the_level_is_no_cue(lit_late):
    vigil = Vigil(world := ke.World(ambient=DARK), "watchers").run(0.3)
    block(world, (-9, -9, -1), (9, 9, 0))
    if lit_late:
        vigil.run(0.3)
    a_lamp(world)
    world.ambient = 0.1
    vigil.run(0.5)
    assert vigil.is_curious if lit_late else vigil.is_undisturbed


def test_a_game_that_never_updates_its_world_still_has_lamps_go_out():
    lamp, suspicion = a_lamp(world := hall()), ke.Suspicion()
    for tick in range(10):
        lamp.intensity, was = 8 * (tick < 5), suspicion.meters
        assert bool(was) == (tick > 5)
        suspicion.update(ke.perceive(world, ke.Eye((0, 0, 1.6)), suspicion)[0], tick / 10)
    assert suspicion.level != "unaware"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_remade", [False, True])
def test_a_flickering_candle_is_no_cue(seed, is_remade):
    world, random = hall(), np.random.default_rng(seed)
    candles = [a_lamp(world, (3, 0, 1), 2)]
    block(world, (3.5, 0, 0), (3.7, 0.2, 2))

    def flicker(time):
        if is_remade:
            world.remove_light(candles.pop())
            candles.append(a_lamp(world))
        candles[0].intensity = 2 * random.uniform(0.6, 1.4)
        candles[0].position = random.uniform(-0.04, 0.04, 3) + np.array((3, 0, 1))

    vigil = Vigil(world).run(4, flicker)
    assert vigil.is_undisturbed
    world.remove_light(candles[0])
    assert vigil.run(0.3).is_curious


@pytest.mark.parametrize("is_dawn", [False, True])
def test_a_sunset_or_a_dawn_of_twenty_seconds_is_no_cue(is_dawn):
    world = ground(DARK)
    block(world, (5, -1, 0), (6, 1, 3))
    sun = world.add_light(ke.SunLight())

    def pass_time(time):
        day = min(time / 20, 1) if is_dawn else max(1 - time / 20, 0)
        sun.intensity, sun.direction = 3 * day, (-math.cos(day), 0.3, -math.sin(day) - 0.01)
        world.ambient, world.sky_intensity = 0.3 * day, 20 * day

    assert Vigil(world).run(21, pass_time).is_undisturbed


def lit_next_door():
    world = ground(DARK)
    block(world, (-3, -3, 3), (9, 3, 3.2))
    for low, high in (((4, -3), (4.2, -0.5)), ((4, 0.5), (4.2, 3)), ((9, -3), (9.2, 3))):
        block(world, (*low, 0), (*high, 3))
    for y in (-3.2, 3):
        block(world, (-3, y, 0), (9, y + 0.2, 3))
    block(world, (4, -0.5, 2.1), (4.2, 0.5, 3))
    door = block(world, (4.05, -0.5, 0), (4.15, 0.5, 2.1), kind="door")
    return world, door, a_lamp(world, (7, 0, 2.5), 20)


def test_light_through_a_door_that_an_ally_opens_and_his_shadow_are_no_cues():
    world, door, lamp = lit_next_door()
    ally = figure(world, (5.5, -1, 0), "guard")
    vigil = Vigil(world).run(0.3)
    world.open_door(door, ally.position)
    vigil.run(2, lambda time: setattr(ally, "position", (5.5, time - 1, 0)))
    assert vigil.is_undisturbed
    assert vigil.run(0.6, switching(lamp, 0)).is_curious


@pytest.fixture(scope="module")
def corner():
    """A lamp and a glowing panel round a corner, which light the watcher only by bounces."""
    world = ke.World(ambient=0)
    white = {"color": (0.9, 0.9, 0.9)}
    block(world, (-1, -1, -0.2), (4, 5, 0), **white)
    block(world, (-1, -1, 2.5), (4, 5, 2.7), **white)
    block(world, (3, -1, 0), (3.2, 5, 2.5), **white)
    block(world, (-1, -1.2, 0), (4, -1, 2.5), **white)
    block(world, (-1, 1, 0), (1.5, 5, 2.5), **white)
    block(world, (2, 4.9, 0.5), (2.8, 5, 2), emission=(1, 1, 1), name="panel")
    world.add_light(ke.SpotLight(position=(2.2, 3, 1.5), direction=(1, 0.3, 0), intensity=30))
    world.bake_light()
    return world


@pytest.mark.parametrize("case", ["lamp", "nothing"])
def test_the_bounced_light_of_a_baked_lamp_counts(corner, case):
    world = copy.deepcopy(corner)
    vigil = Vigil(world).run(0.6, switching(world.lights[0], 0 if case == "lamp" else 29))
    assert vigil.is_curious if case == "lamp" else vigil.is_undisturbed


@pytest.mark.parametrize("x", [5.9, 9])
def test_a_glowing_thing_that_goes_dark_is_a_cue_where_it_is_seen(x):
    world = hall()
    sign = block(world, (x, 0, 2), (x + 0.1, 0.6, 2.3), emission=(1, 1, 0.8))
    vigil = Vigil(world).run(0.3)
    sign.emission = 0, 0, 0
    vigil.run(0.3)
    assert vigil.is_curious if x < 6 else vigil.is_undisturbed


@pytest.mark.parametrize("seed", range(6))
def test_a_switch_is_a_cue_if_whole_views_differ_much_and_never_if_they_are_alike(seed):
    random, outcomes = np.random.default_rng(seed), set()
    lens = {"owner": 0, "projection": "panorama", "fov": 200, "size": (100, 72)}
    for _ in range(12):
        world = hall(random.choice([DARK, 0.3, 3]))
        place = *random.uniform((-3, -4), (11, 4)), 2.0
        aim = {"direction": random.normal(size=3), "outer_angle": random.uniform(10, 180)}
        lamp = world.add_light(ke.SpotLight(position=place, intensity=random.uniform(1, 20), **aim))
        ke.perceive(world, eye := ke.Eye((0, 0, 1.6), owner=0, size=(8, 6)), "player")
        before = ke.see(world, wide := ke.Eye((0, 0, 1.6), **lens))[0].color
        lamp.intensity = 0
        world.update(0.1)
        steps = np.linalg.norm(ke.see(world, wide)[0].color - before, axis=2)
        cues = ke.perceive(world, eye, "player")[0].cues
        assert cues or (steps > 0.2).mean() < 0.01
        assert not cues or steps.max() > 0.05
        outcomes.add(bool(cues))
    assert outcomes == {True, False}


def test_hidden_lamps_change_nothing_of_the_cues_of_one_that_is_seen():
    def cues(has_secrets):
        world, random = hall(), np.random.default_rng(0)
        torch, lamp = a_torch(world), a_lamp(world)
        secrets = [a_torch(world, (8, y, 1)) for y in range(3 * has_secrets)]

        def act(time):
            sweeping(torch)(time)
            switching(lamp, 0)(time)
            for each in secrets:
                each.direction, each.intensity = random.normal(size=3), random.choice([0, 50])

        return Vigil(world).run(1, act).cues

    assert cues(True) == cues(False)
    assert {each.tag for each in cues(False)} == {"beam", "lamp"}


def lamps_seen(world, **options):
    (percept,) = ke.perceive(world, ke.Eye((0, 0, 1.6), owner=0), "player", **options)
    return [(each.position, each.lit) for each in percept.lamps]


def test_lamps_in_sight_are_listed_as_lit_or_out_and_no_others():
    world = hall()
    near, far = a_lamp(world, (2, 0, 2.9)), a_lamp(world, (5, 2, 2.5))
    for hidden in (a_lamp(world, (9, 0, 2.5)), a_lamp(world, (-3, 0, 2.5))):
        a_lamp(world, np.add(hidden.position, (0, 1, 0)), 0)
    world.add_torch(figure(world, (3, 1, 0), "guard"))
    world.add_light(ke.SunLight())
    assert lamps_seen(world) == [(near.position, True), (far.position, True)]
    near.intensity = 0
    world.remove_light(far)
    assert lamps_seen(world) == [(near.position, False), (far.position, False)]
    a_lamp(world, far.position)
    assert lamps_seen(world) == [(near.position, False), (far.position, True)]


def test_a_lamp_is_known_by_its_pool_but_a_flash_leaves_no_lamp():
    world, door, lamp = lit_next_door()
    assert lamps_seen(world) == []
    world.open_door(door)
    assert lamps_seen(world) == [(lamp.position, True)]
    world.update(0.1)
    flash = a_lamp(world, (2, 0, 1))
    world.update(0.1)
    world.remove_light(flash)
    assert lamps_seen(world) == [(lamp.position, True)]
