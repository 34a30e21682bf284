import copy
import math
import threading

import numpy as np
import pytest

import keeneye as ke
from benchmarks.forecasting import HORIZON, LEVELS, Keys, case, is_true, real_times

PATROLS = np.array([[(-12, -9, 0), (12, -9, 0)], [(12, 9, 0), (-12, 9, 0)], [(0, 3, 0), (9, 3, 0)]])


def yard():
    world = ke.World(ambient=0.03)
    world.add(ke.Mesh.box((60, 60, 0.2)), position=(0, 0, -0.1), color=(0.5, 0.5, 0.5))
    world.add(ke.Mesh.box((8, 0.4, 3)), position=(-4, -4, 1.5))
    world.add_light(ke.PointLight(position=(3, -1, 4), intensity=30))
    return world


def test_forecast_is_what_patrolling_guards_then_do():
    places, reacted = np.c_[np.random.default_rng(0).uniform(-10, 10, (50, 2)), np.zeros(50)], 0
    for seed in range(5):
        simulation, player, _ = case(yard(), PATROLS, places, seed)
        told = ke.forecast(simulation, player, seconds=HORIZON)
        assert is_true(told, real_times(simulation, HORIZON)), seed
        reacted += 0 < told.curious < math.inf
    assert reacted >= 2


def posted(place=(12, 0, 0), **looks):
    simulation = ke.Simulation(world := yard())
    guard = simulation.add(ke.Guard(), (-4, 0, 0), name="Ann")
    return simulation, guard, world.add(ke.figure(), kind="player", position=place, **looks)


def test_a_player_who_will_stay_unseen_has_for_ever_and_one_who_walks_out_does_not():
    simulation, _, player = posted((-2, -6, 0), color=(1, 1, 1))
    assert ke.forecast(simulation, player) == ke.Forecast(
        **dict.fromkeys(LEVELS, math.inf), events={}
    )
    # The game moves it, and states no velocity.
    simulation.rules.append(lambda _: setattr(player, "position", (2 * _.time - 2, -6, 0)))
    simulation.run(0.5)
    told = ke.forecast(simulation, player, seconds=HORIZON)
    assert 0.5 < told.curious < told.alert < HORIZON
    assert is_true(told, real_times(simulation, HORIZON))
    assert ke.forecast(simulation, player).alert == 0


@pytest.mark.parametrize("walled", [False, True])
def test_a_body_that_the_game_steps_walks_on_but_not_through_a_wall(walled):
    simulation, _, player = posted((-2, -6, 0), color=(1, 1, 1))
    if walled:
        simulation.world.add(ke.Mesh.box((0.2, 4, 3)), position=(-0.5, -6, 1.5))
    (body := ke.Body(simulation.world, player)).follow(ke.Intent(path=[(30, -6, 0)], speed=1.2))
    simulation.rules.append(lambda _: body.step(1 / 30))
    simulation.run(0.5)
    told = ke.forecast(simulation, player, seconds=HORIZON)
    assert (told.curious == math.inf) == walled
    assert is_true(told, real_times(simulation, HORIZON))


def test_forecast_changes_nothing_and_calls_no_rule_and_no_players_mind():
    class Player(Keys):
        def __init__(self):
            super().__init__(180, 1.4, False)
            self.lock, self.thoughts = threading.Lock(), 0

        def think(self, moment):
            self.thoughts += 1
            return super().think(moment)

    simulation, calls = ke.Simulation(yard()), []
    guard = simulation.add(ke.Guard(), (-4, 0, 0), name="Ann")
    player = simulation.add(Keys(180, 1.4, False), (14, 0, 0), kind="player", yaw=180)
    simulation.run(0.2)
    twin, player.mind = copy.deepcopy(simulation), Player()
    simulation.rules.append(calls.append)
    told = ke.forecast(simulation, player)
    assert (calls, player.mind.thoughts, told.events["alert"]["character"]) == ([], 0, "Ann")
    assert ke.explain(told.events["alert"]).width > 1000
    assert ke.forecast(simulation, player, guards=[]).curious == math.inf
    for each in (simulation, twin):
        each.run(2)
    assert guard.mind.suspicion.meters == twin.characters[0].mind.suspicion.meters != ()


def test_watchers_who_walk_are_forecast_too():
    watchers = ke.Watchers(world := yard())
    guard = world.add(ke.figure(), kind="guard", position=(-25, 0, 0))
    player = world.add(ke.figure(), kind="player", position=(3, 0, 0), color=(0.2, 0.2, 0.2))
    watchers.add(1, ke.Eye((-25, 0, 1.65), owner=guard))
    watchers.add(2, ke.Eye((0, 0, 1.65), owner=0), suspicion=ke.Suspicion(foes=["rat"]))
    real, told = {}, None
    for frame in range(600):
        x = -25 + 2 * frame / 60
        result = watchers.update(
            frame / 60,
            entities={"ids": [guard.id], "positions": [(x, 0, 0)]},
            eyes={"ids": [1], "positions": [(x, 0, 1.65)]},
        )
        real |= {e["level"]: e["reacted_at"] - 0.25 for e in result.level_events}
        told = ke.forecast(watchers, player, seconds=9) if frame == 15 else told
    assert {level: getattr(told, level) for level in LEVELS} == pytest.approx(real, rel=0.05)


def test_a_game_can_say_where_its_watchers_will_look():
    watchers = ke.Watchers(world := yard())
    player = world.add(ke.figure(), kind="player", position=(3, 0, 0), color=(0.1, 0.1, 0.1))
    watchers.add(1, ke.Eye((3, 8, 1.65), (0, 1, 0), owner=0))

    def sweep(time):
        return {"eyes": {"ids": [1], "forwards": [(math.sin(time), math.cos(time), 0)]}}

    assert ke.forecast(watchers, player).curious == math.inf
    with pytest.raises(ke.InputError, match="frames must return"):
        ke.forecast(watchers, player, frames=lambda _: {"eye": {}})
    told, real = ke.forecast(watchers, player, frames=sweep), {}
    for frame in range(300):
        events = watchers.update(frame / 60, **sweep(frame / 60)).level_events
        real |= {each["level"]: each["reacted_at"] for each in events}
    assert {level: getattr(told, level) for level in LEVELS} == pytest.approx(real, rel=0.05)


def test_a_forecaster_counts_down_to_the_alarm_and_takes_it_back_when_the_player_stops():
    simulation = ke.Simulation(yard())
    guard = simulation.add(ke.Guard(), (-4, 0, 0)).mind
    looks = {"kind": "player", "color": (1, 1, 1)}
    player = simulation.add(Keys(0, 1.4, False), (-1, -6, 0), **looks)
    simulation.run(0.3)
    twin, display, due = copy.deepcopy(simulation), ke.Forecaster(simulation, player, seconds=7), []
    while guard.suspicion.level != "alert":
        due.append(simulation.time + display.update(12).alert)
        simulation.step()
    assert due[0] == math.inf
    assert due[20:] == pytest.approx([simulation.time - 0.08] * len(due[20:]), abs=0.2)
    display = ke.Forecaster(twin, player := twin.characters[1], seconds=7)
    assert display.update(None).alert < 7
    player.mind = Keys(0, 0, False)
    twin.run(0.3)
    assert display.update(None).alert == math.inf


def test_bad_arguments_are_refused():
    simulation, guard, player = posted()
    for call, words in (
        (lambda: ke.forecast(simulation.world, player), "Simulation or Watchers"),
        (lambda: ke.forecast(simulation, "player"), "an entity or a character"),
        (lambda: ke.forecast(simulation, posted()[2]), "another world"),
        (lambda: ke.forecast(simulation, simulation.world.entities[0]), "no kind"),
        (lambda: ke.forecast(simulation, player, seconds=math.inf), "seconds"),
        (lambda: ke.forecast(simulation, player, guards=[guard.mind]), "characters of this"),
    ):
        with pytest.raises(ke.InputError, match=words):
            call()
