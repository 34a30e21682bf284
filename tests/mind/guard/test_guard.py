import copy
import itertools
import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.core.errors import FileError, InputError
from tests.mind.guard.scenes import GuardRun, junction, lost_at_junction, mapped, room, wall


def nearest(run, place):
    return min(math.dist(each[:2], place[:2]) for each in run.places)


def off_by(yaw, wanted):
    return abs(math.remainder(yaw - wanted, 360))


def test_the_guard_visits_the_places_of_its_patrol_in_turn_and_pauses_at_each():
    places = [(4, 0, 0), (4, 4, 0), (0, 0, 0)]
    run = GuardRun(room(-3, -3, 7, 7), ke.Guard(places, speed=2, pause=1)).run(15)
    at = [next((p for p in places if math.dist(p, each) < 0.3), None) for each in run.places]
    stays = [(place, len(list(ticks))) for place, ticks in itertools.groupby(at) if place]
    assert [place for place, _ in stays[1:5]] == [*places, places[0]]
    assert all(10 <= ticks <= 20 for _, ticks in stays[1:4])
    assert run.states == ["patrolling"]
    assert run.guard.speed == 2


def test_without_a_patrol_it_keeps_its_post_and_facing():
    run = GuardRun(room(-5, -5, 5, 5), position=(1, 2, 0), yaw=130).run(5)
    assert math.dist(run.character.body.position, (1, 2, 0)) < 0.01
    x, y, _ = run.character.moment.percept.eye.forward
    assert off_by(math.degrees(math.atan2(y, x)), 130) < 1


def test_a_new_patrol_is_taken_up_at_once():
    run = GuardRun(room(-5, -5, 5, 5), ke.Guard(pause=100)).run(1)
    run.guard.patrol = [(3, 0, 0)]
    assert math.dist(run.run(4).character.body.position, (3, 0, 0)) < 0.3


def test_a_faint_sound_turns_it_on_the_spot_and_then_back():
    run = GuardRun(room(-8, -8, 8, 8)).run(0.5)
    run.sim.sound(ke.Sound((-6, 0, 1.7), 12))
    run.run(2)
    assert run.guard.state == "turning"
    assert off_by(run.character.body.yaw, 180) < 15
    run.run(3)
    assert run.states == ["patrolling", "turning", "patrolling"]
    assert off_by(run.character.body.yaw, 0) < 5
    assert run.character.body.travelled < 0.05


def test_a_faint_sound_that_goes_on_brings_it_over():
    run = GuardRun(room(-8, -8, 8, 8), ke.Guard(suspicion=ke.Suspicion(thresholds=(0.2, 0.9, 1))))
    for _ in range(5):
        run.sim.sound(ke.Sound((-6, 0, 1.7), 12))
        run.run(1.2)
    assert run.guard.suspicion.level == "curious"
    assert run.states == ["patrolling", "turning", "investigating"]


def test_a_loud_sound_behind_a_wall_is_investigated_before_it_returns_to_its_post():
    world = room(-3, -6, 9, 6)
    wall(world, 3, -6, 3.3, 2)
    run = GuardRun(world, yaw=30).run(0.5)
    run.sim.sound(ke.Sound((6, -1, 0.5), 60))
    run.run(20, until="returning").run(15, until="patrolling").run(2)
    assert run.states == ["patrolling", "investigating", "returning", "patrolling"]
    assert nearest(run, (6, -1, 0)) < 2.5
    assert math.dist(run.character.body.position, (0, 0, 0)) < 0.3
    assert off_by(run.character.body.yaw, 30) < 5


def test_the_guard_runs_down_a_thief_who_walks_across_its_view():
    run = GuardRun(room(-3, -12, 14, 12))
    thief = run.thief((9, -4, 0), (0, 1.4, 0))
    run.run(4.5)
    assert run.states[-1] == "chasing"
    assert "searching" not in run.states
    assert math.dist(run.character.body.position, thief.position) < 1.3


@pytest.mark.parametrize("side", [1, -1])
def test_the_guard_searches_first_the_way_that_the_thief_was_going(side):
    run, thief = lost_at_junction(side, run_speed=1)  # too slow to see round the corner yet
    run.world.remove(thief)
    places, chances = run.run(1).guard.likelihood
    onward, back = (chances[places[:, 1] * way > 1].sum() for way in (side, -side))
    assert onward > max(3 * back, 0.5)
    assert run.guard.goal[1] * side > 1


def test_the_guard_finds_a_thief_who_hides_round_the_corner():
    run, thief = lost_at_junction()
    thief.position, thief.velocity = (9, 10, 0), (0, 0, 0)
    run.run(10, until="chasing")


def test_the_guard_gives_up_when_its_patience_is_out_and_returns():
    run, thief = lost_at_junction(patience=6)
    run.world.remove(thief)
    lost = run.sim.time
    run.run(7, until="returning")
    assert run.sim.time - lost == pytest.approx(6, abs=0.11)
    assert [len(each) for each in run.guard.likelihood] == [0, 0]
    run.run(25, until="patrolling").run(1)
    assert run.states[-4:] == ["chasing", "searching", "returning", "patrolling"]
    assert math.dist(run.character.body.position, (0, 0, 0)) < 0.3


def test_the_guard_gives_up_early_if_it_can_get_nowhere():
    run, thief = lost_at_junction(patience=math.inf, speed=0, run_speed=0)
    run.world.remove(thief)
    run.run(10, until="patrolling")


def test_a_guard_that_has_lost_the_thief_does_not_follow_its_true_position():
    logs = []
    for place, velocity in (((3, 14, 0), (1, 0, 0)), ((3, -14, 0), (-1, 0, 0))):  # beyond the walls
        run, thief = lost_at_junction()
        thief.position, thief.velocity = place, velocity
        logs.append(run.run(6).log)
    assert logs[0] == logs[1]
    assert run.guard.state == "searching"
    assert run.character.body.travelled > 10


def test_the_guards_likelihood_keeps_to_the_passages_that_it_knows():
    map = mapped(junction(), (0, 0, 1.7), (5, 0, 1.7), *((9, y, 1.7) for y in range(-10, 11, 5)))
    run, thief = lost_at_junction(map=map)
    run.world.remove(thief)
    places, chances = run.run(3).guard.likelihood
    x, y, _ = places.T
    inside = ((x > 8) & (x < 10) & (np.abs(y) < 12)) | ((x > -2) & (x < 10) & (np.abs(y) < 1))
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    assert inside.all()


def two_rooms():
    world = room(-6, -6, 12, 6)
    wall(world, -6, -2.3, 5, -2)
    return world


def test_the_guard_calls_an_ally_who_has_seen_nothing():
    run = GuardRun(two_rooms(), position=(0, -4, 0), yaw=180)
    run.post(ke.Guard(run_speed=0), (0, 2, 0))
    thief = run.thief((9, 2, 0))
    run.run(3, until="investigating")
    assert not run.character.moment.percept.sightings
    run.run(10, until="chasing").run(3)
    assert math.dist(run.character.body.position, thief.position) < 1.3


def test_a_guard_of_another_kind_is_not_called():
    run = GuardRun(two_rooms(), position=(0, -4, 0), yaw=180)
    rival = run.sim.add(ke.Guard(run_speed=0), (0, 2, 0), kind="rival")
    run.thief((9, 2, 0))
    assert all(each.target is None for each in run.run(3).guard.suspicion.meters)
    assert rival.mind.state == "chasing"


def test_allies_who_run_about_together_calm_down():
    run = GuardRun(room(-4, -6, 14, 6), ke.Guard(patience=4))
    ally = run.post(ke.Guard(patience=4), (0, 2, 0))
    thief = run.thief((11, 0, 0))
    run.run(3, until="chasing").world.remove(thief)
    run.run(20)
    assert run.states[-4:] == ["chasing", "searching", "returning", "patrolling"]
    assert ally.mind.state == "patrolling"


@pytest.mark.parametrize("speed", [1.2, 3])
def test_the_steps_of_an_ally_who_passes_close_behind_do_not_trouble_it(speed):
    run = GuardRun(room(-4, -5, 4, 5))
    ally = run.post(ke.Guard([(-0.9, 3, 0)], speed=speed), (-0.9, -3, 0), yaw=90)
    assert run.run(6).states == ["patrolling"]
    assert ally.body.position[1] > 2.5


def with_door():
    world = room(-3, -5, 9, 5)
    wall(world, 4, -5, 4.2, -0.6)
    wall(world, 4, 0.6, 4.2, 5)
    door = world.add(ke.Mesh.box((0.06, 1.2, 2.2)), kind="door", position=(4.1, 0, 1.1))
    return world, door


class Opener:
    def think(self, moment):
        return ke.Intent(action="open")


def test_the_guard_notices_a_door_that_was_opened_behind_its_back():
    world, _ = with_door()
    run = GuardRun(world).run(1)
    run.character.body.place((0, 0, 0), 180)
    run.character.mind, guard = ke.Mind(), run.guard
    opener = run.sim.add(Opener(), (5.5, 1.2, 0), kind="cat")
    run.sim.run(1)
    run.sim.remove(opener)
    run.character.mind = guard
    run.run(3, until="investigating").run(4)
    assert nearest(run, (4.1, 0, 0)) < 1.5


def test_a_door_that_it_or_an_ally_opens_is_no_clue():
    world, door = with_door()
    run = GuardRun(world, ke.Guard([(7, 0, 0), (0, 0, 0)], pause=0.5))
    ally = run.post(ke.Guard(), (-1, 2, 0))
    seen, was_open = set(), False
    for _ in range(28):
        if door.id in ally.mind.memory.objects:
            was_open |= ally.mind.memory.objects[door.id].properties["open"]
        seen.add(ally.mind.state)
        run.run(0.5)
    assert was_open
    assert nearest(run, (7, 0, 0)) < 0.3
    assert seen == set(run.states) == {"patrolling"}


@pytest.mark.parametrize(
    ("kind", "states"),
    [("treasure", ["patrolling", "investigating", "searching"]), ("bucket", ["patrolling"])],
)
def test_the_guard_misses_a_valuable_and_searches_for_the_thief(kind, states):
    world = room(-3, -5, 9, 5)
    thing = world.add(ke.Mesh.box(0.6), kind=kind, position=(5, 0, 1))
    run = GuardRun(world).run(1)
    world.remove(thing)
    assert run.run(10).states == states


@pytest.mark.parametrize("obstacle", ["wall", "ally"])
def test_the_guard_goes_on_from_a_place_that_it_cannot_get_to(obstacle):
    run = GuardRun(room(-3, -3, 6, 3), ke.Guard([(3, 0, 0), (-2, 0, 0)], speed=2, pause=0.5))
    if obstacle == "wall":
        wall(run.world, 2, -1, 4, 1)
    else:
        run.post(ke.Guard(), (3, 0, 0))
    assert nearest(run.run(14), (-2, 0, 0)) < 0.3


def test_a_restored_guard_goes_on_exactly_as_the_one_who_was_saved(tmp_path):
    run, thief = lost_at_junction(patience=5)
    run.world.remove(thief)
    twin, states = ke.Guard(), set()
    for _ in range(4):
        states.add(run.guard.state)
        run.guard.save(tmp_path / "guard")
        twin.restore(tmp_path / "guard")
        for _ in range(25):
            assert twin.think(run.run(0.1).character.moment) == run.character.intent
    assert states >= {"searching", "returning"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda watch: watch.update(state="dancing"),
        lambda watch: watch.update(patrol=[(0, 0, math.nan)]),
        lambda watch: watch["likelihood"]["links"].__setitem__(0, 10**6),
        lambda watch: watch["likelihood"]["chances"].__setitem__(0, math.nan),
        lambda watch: watch["likelihood"].update(chances=np.zeros((1, 9), np.float32)),
        lambda watch: watch["likelihood"].update(places="here"),
    ],
)
def test_damaged_data_is_refused(damage, searcher):
    data = copy.deepcopy(searcher.to_data())
    damage(data["watch"])
    with pytest.raises(InputError, match="at watch"):
        ke.Guard().from_data(data)


@pytest.fixture(scope="module")
def searcher():
    return lost_at_junction()[0].guard


def test_a_navigators_file_is_refused(tmp_path):
    ke.Navigator().save(tmp_path / "mind")
    with pytest.raises(FileError, match="Navigator"):
        ke.Guard().restore(tmp_path / "mind")


@pytest.mark.parametrize(
    "options",
    [
        {"patrol": [(1, 2)]},
        {"patrol": [(1, 2, math.nan)]},
        {"speed": -1},
        {"run_speed": "fast"},
        {"pause": -1},
        {"patience": math.nan},
        {"valuables": [3]},
        {"suspicion": ke.Suspicion},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        ke.Guard(**options)


GLASS = {
    "opacity 0.6": ({"opacity": 0.6}, 1),
    "opacity 0.3": ({"opacity": 0.3}, 1),
    "transmission": ({"transmission": 0.9}, 1),
    "faded entity": ({}, 0.5),
}


def gem_in(world, glass, size=0.6):
    material, opacity = GLASS[glass]
    mesh = ke.Mesh.box(size, material=ke.Material(color=(0.9, 0.1, 0.1), **material))
    return world.add(mesh, kind="treasure", position=(5, 0, 1), opacity=opacity)


@pytest.mark.parametrize("clues", [{}, {"treasure": 0}])
@pytest.mark.parametrize("glass", GLASS)
def test_the_guard_misses_a_see_through_valuable(glass, clues):
    world = room(-3, -5, 9, 5)
    gem = gem_in(world, glass)
    run = GuardRun(world, ke.Guard(suspicion=ke.Suspicion(clues=clues))).run(2)
    assert gem.id in run.guard.memory.objects
    assert run.states == ["patrolling"]
    world.remove(gem)
    run.run(2, until="investigating")


@pytest.mark.parametrize("clues", [{}, {"treasure": 0}])
@pytest.mark.parametrize("glass", GLASS)
@pytest.mark.parametrize("trouble", ["dark", "far", "edge on", "same colour behind"])
def test_a_see_through_valuable_that_is_hard_to_make_out_is_not_missed(trouble, glass, clues):
    world = room(-30, -8, 9, 8)
    gem = gem_in(world, glass, (0.01, 0.8, 0.8))
    run = GuardRun(world, ke.Guard(suspicion=ke.Suspicion(clues=clues))).run(1)
    assert gem.id in run.guard.memory.objects
    run.sim.remove(run.character)
    eye = ke.Eye((0, 0, 1.6))
    if trouble == "dark":
        world.ambient = 0.001
    elif trouble == "far":
        eye = ke.Eye((-17, 0, 1.6))
    elif trouble == "edge on":
        eye = ke.Eye((5.1, -3, 1.6), (0, 1, 0))
    else:
        wall(world, 5.5, -3, 5.6, 3).color = (0.9, 0.1, 0.1)
    (percept,) = ke.perceive(world, eye, run.guard.suspicion)
    assert run.guard.memory.observe(percept, 2) == []
    assert run.guard.memory.observe(ke.see(world, ke.Eye((0, 0, 1.6)))[0], 3) == []


def test_a_valuable_in_a_glass_case_is_missed_although_the_case_stays():
    world = room(-3, -5, 9, 5)
    gem, faint = gem_in(world, "opacity 0.6"), ke.Material(opacity=0.05)
    world.add(ke.Mesh.box(1.2, material=faint), kind="case", position=gem.position)
    run = GuardRun(world).run(1)
    world.remove(gem)
    run.run(2, until="investigating")


def test_the_guard_does_not_remember_a_see_through_thing_that_it_cannot_make_out():
    world = room(-3, -5, 9, 5)
    gem = world.add(ke.Mesh.box(0.6), kind="treasure", position=(5, 0, 1), opacity=0.01)
    run = GuardRun(world).run(1)
    assert gem.id not in run.guard.memory.objects


def test_the_guard_walks_through_smoke_that_it_remembers():
    world, red = room(-3, -2, 9, 2), ke.Material(color=(1, 0, 0), opacity=0.3)
    mesh = ke.Mesh.box((1, 4, 3), material=red)
    smoke = world.add(mesh, kind="smoke", position=(3, 0, 1.5), solid=False)
    run = GuardRun(world, ke.Guard([(6, 0, 0)])).run(7)
    assert smoke.id in run.guard.memory.objects
    assert nearest(run, (6, 0, 0)) < 0.3
