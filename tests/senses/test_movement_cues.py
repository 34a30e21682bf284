import copy
import math
import pickle
import weakref

import numpy as np
import pytest

import keeneye as ke
from keeneye.senses import movement_cues
from tests.senses.vigil import (
    BLACK,
    DARK,
    LIT,
    RATE,
    WAYS,
    Vigil,
    block,
    figure,
    ground,
    hall,
    pacing,
    polar,
)

every_way = pytest.mark.parametrize("way", WAYS)
every_frame = pytest.mark.parametrize("frame", [9, 10, 11])


def runner_at(degrees, way="perceive", ambient=LIT, kind="player", **options):
    world = ground(ambient)
    runner = figure(world, polar(3, degrees), kind)
    return Vigil(world, way, **options), runner, pacing(runner, 4, reach=0.4)


@every_way
@pytest.mark.parametrize("degrees", [65, -95])
def test_a_lit_runner_in_the_corner_of_the_eye_is_a_cue(way, degrees):
    vigil, _, act = runner_at(degrees, way)
    assert vigil.run(0.7, act).is_curious
    assert ("sight", "movement") in vigil.noticed
    assert all(math.dist(each.position[:2], polar(3, degrees)[:2]) < 0.9 for each in vigil.cues)


@every_way
@pytest.mark.parametrize("case", ["still", "dark", "walled", "behind", "ally", "neutral", "camera"])
def test_nothing_else_in_the_corner_of_the_eye_is(way, case):
    vigil, runner, act = runner_at(
        130 if case == "behind" else 65,
        way,
        DARK if case == "dark" else LIT,
        {"ally": "guard", "neutral": "civilian"}.get(case, "player"),
        keenness=ke.Keenness(periphery=0 if case == "camera" else 100),
    )
    if case == "walled":
        block(vigil.world, (-3, 1.5, 0), (3, 1.7, 3))
    vigil.run(0.7, (lambda time: runner.play("stand", time)) if case == "still" else act)
    assert vigil.is_undisturbed


@pytest.mark.parametrize("way", WAYS[1:])
def test_his_own_walking_and_turning_make_no_cue(way):
    world = ground()
    figure(world, (0, 4, 0))
    block(world, (1, -2, 0), (2, -1, 1), kind="crate", color=BLACK)
    vigil = Vigil(world, way)

    def act(time):
        vigil.body.position, vigil.body.yaw = (time, 0, 0), -40 * math.sin(3 * time)
        vigil.body.play("walk", time)

    assert vigil.run(1, act).is_undisturbed


def test_a_guard_turns_to_a_runner_beside_it_and_makes_it_out():
    world = ground()
    act, simulation = pacing(figure(world, polar(5, 85)), 3), ke.Simulation(world)
    simulation.add(guard := ke.Guard(), (0, 0, 0))
    simulation.run(2)
    assert guard.state == "patrolling"
    for step in range(2 * RATE):
        act(step / RATE)
        simulation.step()
    assert guard.suspicion.level == "alert"


def far_figure(metres, speed, crowd=0):
    world = ground()
    people = [figure(world, (metres, 0, 0))]
    people += [
        figure(world, (metres, 2 * (n + 1) * (-1) ** n, 0), "civilian") for n in range(crowd)
    ]
    acts = [pacing(each, speed, "walk", reach=4) for each in people if speed]
    return Vigil(world).run(5, lambda time: [act(time) for act in acts])


def test_a_lone_walker_draws_a_look_from_twice_as_far_as_a_still_figure():
    assert far_figure(80, 1.4).is_curious
    assert not far_figure(40, 0).is_curious
    assert not far_figure(80, 1.4, crowd=4).is_curious


@every_way
@pytest.mark.parametrize(("x", "ambient"), [(0.7, LIT), (0.7, DARK), (-1.0, LIT)])
def test_someone_crouched_at_his_feet_is_noticed_only_in_light_and_in_front(way, x, ambient):
    world = ground(ambient)
    figure(world, (x, 0, 0), scale=0.8).play("crouch")
    vigil = Vigil(world, way)
    assert ke.visibility(world, vigil.eye(), world.entities[1]).covered == 0
    vigil.run(0.5)
    assert vigil.is_curious if x > 0 and ambient == LIT else vigil.is_undisturbed


def test_the_strength_at_his_feet_is_what_a_lowered_eye_would_measure():
    world = ground()
    foe = world.add(ke.Mesh.box(0.5), kind="player", position=(0.9, 0, 0.25), color=BLACK)
    flat = ke.Keenness(edge_falloff=0)
    (cue,) = ke.perceive(world, ke.Eye((0, 0, 1.65)), foe, keenness=flat)[0].cues
    lowered = ke.visibility(world, ke.Eye((0, 0, 1.65), (1, 0, -1.5)), foe, keenness=flat)
    assert cue.strength == pytest.approx(lowered.stimulus, rel=0.1)


def sliding(crate, speed=0.6):
    x, y, z = crate.position
    return lambda time: setattr(crate, "position", (x, y + speed * time, z))


@every_way
@pytest.mark.parametrize("kind", ["crate", None])
def test_a_crate_that_slides_across_a_lit_room_is_a_cue(way, kind):
    world = hall(LIT)
    crate = block(world, (4, -1, 0), (5, 0, 1), kind=kind, color=(0.5, 0.3, 0.1))
    assert Vigil(world, way).run(1.2, sliding(crate)).is_curious


def test_a_crate_that_slides_straight_away_is_a_cue_too():
    crate = block(world := ground(), (3, -0.6, 0), (4, 0.6, 2.5), color=BLACK)
    move = lambda time: setattr(crate, "position", (3.5 + time, 0, 1.25))  # noqa: E731
    assert Vigil(world).run(1, move).is_curious


def test_a_greybox_crate_is_not_camouflaged():
    world = ke.World()
    world.add(ke.Mesh.box((40, 40, 0.2)), position=(0, 0, -0.1))
    crate = world.add(ke.Mesh.box(1), kind="crate", position=(4, 0, 0.5))
    assert Vigil(world).run(1.2, sliding(crate)).is_curious


@every_way
@pytest.mark.parametrize("case", ["dark", "hidden", "still", "carried", "pushed", "fan", "smoke"])
def test_other_things_that_move_are_not(way, case):
    world, x = hall(DARK if case == "dark" else LIT), 8 if case == "hidden" else 4
    crate = block(world, (x, -1, 0.5), (x + 1, 0, 1.5), kind="crate", color=BLACK)
    act = sliding(crate, 0 if case in ("still", "fan") else 0.6)
    if case == "carried":
        world.carry(crate, ally := figure(world, (4.5, -2.5, 0), "guard"))
        act = sliding(ally)
    elif case == "pushed":
        acts = act, sliding(figure(world, (4.5, -1.3, 0), "guard"))
        act = lambda time: [each(time) for each in acts]  # noqa: E731
    elif case == "fan":
        act = lambda time: setattr(crate, "yaw", 400 * time)  # noqa: E731
    elif case == "smoke":
        crate.opacity = 0.7
    assert Vigil(world, way).run(1, act).is_undisturbed


def test_what_a_foe_carries_round_a_corner_is_a_cue():
    world = hall(LIT)
    crate = block(world, (4, -1, 0.5), (5, 0, 1.5), kind="crate", color=BLACK)
    world.carry(crate, thief := figure(world, (8, 0, 0)))
    assert Vigil(world).run(1, sliding(thief)).is_curious


def test_a_lift_that_never_stops_does_not_keep_him_alarmed():
    world = hall(LIT)
    lift = block(world, (4, -1, 0), (5, 1, 0.3), color=BLACK)
    vigil = Vigil(world, "watchers")
    move = lambda time: setattr(lift, "position", (4.5, 0, 1.3 + math.sin(math.pi * time / 2)))  # noqa: E731
    assert vigil.run(60, move).is_curious
    vigil.peak = 0
    assert not vigil.run(20, move).is_curious


def doorway():
    world = ground()
    block(world, (4, -6, 0), (4.2, -0.5, 3))
    block(world, (4, 0.5, 0), (4.2, 6, 3))
    return world, block(world, (4.05, -0.5, 0), (4.15, 0.5, 2.1), kind="door", color=BLACK)


@every_way
@pytest.mark.parametrize("opener", ["guard", "player", None])
@pytest.mark.parametrize("is_told", [True, False])
def test_a_door_is_a_cue_unless_an_ally_works_it(way, opener, is_told):
    (world, door), place = doorway(), (5, 1.5, 0)
    if opener:
        figure(world, place, opener)
    vigil = Vigil(world, way).run(0.2)
    world.open_door(door, place if is_told else None)
    vigil.run(0.7)
    assert vigil.is_undisturbed if opener == "guard" else vigil.is_curious


def test_roles_outlive_the_kernel_that_reads_them_when_doors_change_hands(monkeypatch):
    (world, door), tables = doorway(), []
    allies = [figure(world, (5, y, 0), "guard") for y in (-1.5, 1.5)]

    def roles_in(*given, real=movement_cues.roles_in):
        tables.append(weakref.ref((roles := real(*given)).table))
        return roles

    def find_movers(frames, *rest, real=movement_cues.find_movers):
        assert all(table() is not None for table in tables[-len(frames) :])
        return real(frames, *rest)

    def act(time):
        world.shut_door(door)
        world.open_door(door, allies[round(time * RATE) % 2].position)

    monkeypatch.setattr(movement_cues, "roles_in", roles_in)
    monkeypatch.setattr(movement_cues, "find_movers", find_movers)
    assert Vigil(world).run(0.7, act).is_undisturbed


def for_one_frame(vigil, frame, change, undo):
    vigil.run(frame / RATE)
    change()
    vigil.step()
    undo()
    return vigil.run(0.4)


@every_way
@every_frame
@pytest.mark.parametrize("ambient", [LIT, DARK])
def test_a_figure_that_crosses_a_gap_in_any_one_frame_is_noticed_if_lit(way, frame, ambient):
    world = ground(ambient)
    block(world, (4, -30, 0), (4.2, -0.3, 3))
    block(world, (4, 0.3, 0), (4.2, 30, 3))
    thief = figure(world, (5, -1.5, 0))
    moves = (lambda y=y: setattr(thief, "position", (5, y, 0)) for y in (0, 1.5))
    vigil = for_one_frame(Vigil(world, way), frame, *moves)
    assert vigil.is_curious if ambient == LIT else vigil.is_undisturbed


@every_way
@every_frame
@pytest.mark.parametrize("x", [4.1, 9])
def test_a_door_that_slides_open_for_any_one_frame_is_noticed_if_in_view(way, frame, x):
    world, door = doorway()
    if x > 5:
        door = block(world, (x, 2, 0), (x + 0.1, 3, 2), kind="door", color=BLACK)
    places = np.add(door.position, [(0, 1, 0), (0, 0, 0)])
    moves = (lambda place=place: setattr(door, "position", place) for place in places)
    vigil = for_one_frame(Vigil(world, way), frame, *moves)
    assert vigil.is_curious if x < 5 else vigil.is_undisturbed


@every_way
@every_frame
@pytest.mark.parametrize("x", [3, -3])
def test_a_thing_that_exists_for_any_one_frame_is_noticed_unless_behind(way, frame, x):
    world, made = ground(), []
    add = lambda: made.append(block(world, (x, 0, 1), (x + 0.2, 0.2, 1.3), color=BLACK))  # noqa: E731
    vigil = for_one_frame(Vigil(world, way), frame, add, lambda: world.remove(*made))
    assert vigil.is_curious if x > 0 else vigil.is_undisturbed


@every_frame
def test_a_bottle_thrown_past_a_window_is_noticed_whenever_it_passes(frame):
    world = ground()
    block(world, (3, -30, 0), (3.2, -0.3, 3))
    block(world, (3, 0.3, 0), (3.2, 30, 3))
    start = (4, -15 * frame / RATE, 1.5)
    bottle = world.add(ke.Mesh.box((0.1, 0.1, 0.3)), kind="bottle", position=start, color=BLACK)
    assert Vigil(world).run(0.8, sliding(bottle, 15)).is_curious


def test_what_is_added_or_put_elsewhere_and_stays_is_no_movement():
    vigil = Vigil(world := ground()).run(0.3)
    crate, thief = block(world, (4, 0, 0), (5, 1, 1), color=BLACK), figure(world, (-5, 0, 0))
    vigil.run(0.4)
    crate.teleport((4, -2, 0.5))
    thief.teleport(polar(4, 80))
    assert vigil.run(0.4).is_undisturbed


def test_what_passed_behind_him_is_not_seen_once_he_has_turned():
    world, suspicion = ground(), ke.Suspicion()
    ke.perceive(world, ke.Eye((0, 0, 1.6), (-1, 0, 0), owner=0), suspicion)
    thing = block(world, (3, 0, 1), (3.5, 0.5, 1.5), color=BLACK)
    world.update(0.1)
    world.remove(thing)
    world.update(0.9)
    assert not ke.perceive(world, ke.Eye((0, 0, 1.6), owner=0), suspicion)[0].cues


def stirring_yard(seed):
    """Walls, and foes and crates that move among them."""
    world, random = ground(), np.random.default_rng(seed)
    for x, y in random.uniform(-9, 9, (8, 2)):
        block(world, (x, y, 0), (x + random.uniform(0.2, 4), y + random.uniform(0.2, 4), 3))
    places = np.c_[random.uniform(-9, 9, (6, 2)), np.zeros(6)]
    movers = [figure(world, each) for each in places[:3]]
    movers += [block(world, each, each + 0.7, color=BLACK) for each in places[3:]]
    return world, movers, random


@pytest.mark.parametrize("seed", range(4))
def test_ruling_movers_out_and_sharing_out_threads_change_no_cue(seed, monkeypatch):
    def cues(threads):
        (world, movers, random), found = stirring_yard(seed), []
        eyes = ke.Eyes(np.c_[random.uniform(-9, 9, (8, 2)), [3.5] + [1.6] * 7], size=(32, 24))
        for frame in range(7):
            for each in movers:
                each.position = np.add(each.position, (*random.uniform(-0.25, 0.25, 2), 0))
            world.update(1 / RATE)
            if frame % 3 == 0:
                found += [e.cues for e in ke.perceive(world, eyes, "player", threads=threads)]
        return found

    def pair_all(frame, roles, eyes, periphery, movers, out):
        out[:] = True
        return out.size

    quick = cues(3)
    monkeypatch.setattr(movement_cues, "pair_movers", pair_all)
    assert quick == cues(1)
    assert sum(cue.tag is not None for each in quick for cue in each) > 5


def test_a_pickled_percept_counts_as_the_original_does():
    world, meters = ground(), []
    ke.perceive(world, eye := ke.Eye((0, 0, 1.6), owner=0), "player")
    thing = block(world, (3, 0, 1), (3.5, 0.5, 1.5), color=BLACK)
    world.update(0.05)
    world.remove(thing)
    world.update(0.05)
    for clone in (lambda each: each, lambda each: pickle.loads(pickle.dumps(each))):
        (suspicion := ke.Suspicion()).update(clone(ke.perceive(world, eye, "player")[0]), 0)
        meters.append(suspicion.meters)
    assert meters[0] == meters[1]
    assert meters[0][0].tag == "glimpse"


@every_frame
def test_a_copy_of_a_simulation_notices_what_the_original_was_about_to(frame):
    simulation = ke.Simulation(world := ground())
    simulation.add(ke.Guard(), (0, 0, 0))
    simulation.run(frame / RATE)
    thing = block(world, (3, 0, 1), (3.5, 0.5, 1.5), color=BLACK)
    simulation.step()
    world.remove(thing)
    both = simulation, copy.deepcopy(simulation)
    first, second = (each.run(0.5) or each.characters[0].mind.suspicion.meters for each in both)
    assert first == second != ()
