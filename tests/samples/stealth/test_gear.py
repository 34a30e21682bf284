import math

import pytest

from keeneye.samples.stealth.gear import BOTTLES
from keeneye.samples.stealth.story import Story
from tests.samples.stealth.yards import WALL, guard, play_out, use, yard

DARK = "ambient = 0.002"


def act(game, action):
    game.thief.mind.act(action, game.thief.eye.position)
    game.simulation.step()


def causes(story):
    return {(each.cause, each.tag) for each in story.detections}


@pytest.mark.parametrize(("torch", "yaw"), [(True, 0), (False, 0), (True, 180)])
def test_a_torch_gives_the_thief_away_only_where_a_guard_sees_its_beam(tmp_path, torch, yaw):
    game = yard(tmp_path, [WALL], [guard(-1.5, 3, -35)], more=DARK)
    story, player = Story(game), game.thief.mind
    game.thief.body.place((-2.5, 0, 0))
    player.yaw = yaw
    play_out(game, 1)
    if torch:
        act(game, "torch")
    for step in range(45):
        player.yaw = yaw + 15 * math.sin(step / 6)
        game.simulation.step()
    assert game.gear.is_torch_lit == torch
    assert {cause for cause, _ in causes(story)} == ({"light"} if torch and not yaw else set())


def test_the_torch_points_where_the_player_looks_until_it_is_put_out(tmp_path):
    game = yard(tmp_path)
    before = game.simulation.world.lights
    act(game, "torch")
    game.thief.mind.turn(70, -30)
    play_out(game, 1)
    (torch,) = set(game.simulation.world.lights) - set(before)
    assert torch.direction == pytest.approx(game.thief.mind.look, abs=0.03)
    act(game, "torch")
    assert game.simulation.world.lights == before


def smashes_of(game, seconds):
    places = []
    for _ in range(round(30 * seconds)):
        game.simulation.step()
        places += [e["at"] for e in game.simulation.events if e["event"] == "a bottle smashed"]
    return places


def test_a_bottle_lands_where_its_arc_ends_and_draws_a_guard_there(tmp_path):
    game = yard(tmp_path, characters=[guard(8, 6, 90)], more=DARK)
    story = Story(game)
    act(game, "throw")
    ((x, y, z),) = smashes_of(game, 1.5)
    flight = (2 + math.sqrt(2**2 + 2 * 9.81 * 1.4)) / 9.81
    assert (x, y, z) == pytest.approx((0.25 + 11 * flight, 0, 0), abs=0.5)
    assert causes(story) == {("sound", "bottle")}
    assert game.guards[0].mind.state != "patrolling"


def test_bottles_stop_at_a_wall_and_run_out(tmp_path):
    game, places = yard(tmp_path, [WALL]), []
    for _ in range(BOTTLES + 2):
        act(game, "throw")
        places += smashes_of(game, 0.4)
    assert len(places) == BOTTLES
    assert all(2 < x < 2.25 for x, _, _ in places)
    assert not any(each.kind == "bottle" for each in game.simulation.world.entities)


@pytest.mark.parametrize("yaw", [180, 0])
def test_a_lamp_that_is_put_out_is_noticed_only_by_a_guard_who_faces_its_light(tmp_path, yaw):
    lamp = '{ type = "point", name = "lamp", position = [-2, 0, 2], intensity = 20, range = 5 }'
    screen = '{ shape = "box", size = [0.1, 1.4, 2.2], position = [-1.2, 0, 1.1] }'
    player = '{ kind = "player", position = [-9, 0, 0] }'
    game = yard(tmp_path, [screen], [guard(6, 0, yaw)], f"{DARK}\nlights = [{lamp}]", player)
    story = Story(game)
    play_out(game, 1)
    use(game, (-1.8, 0, 0), "Put out the lamp")
    play_out(game, 2)
    assert (("light", "lamp") in causes(story)) == (yaw == 180)
