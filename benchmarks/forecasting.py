"""How true `forecast` is: against what real guards then do, on OpenArena's maps."""

import math
import time
from collections import defaultdict

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.garrison import patrols_on
from benchmarks.levels import MAPS, load_map

LEVELS = "curious", "searching", "alert"
HORIZON = 6.0  # seconds
# Each has a speed, and whether the player crouches.
STANCES = {"stand": (0, False), "crouch": (0, True), "sneak": (0.7, True), "walk": (1.4, False)}
_GUARDS, _CASES = 6, 25


class Keys:
    """A player who holds a key down, and so asks for one more metre on each thought."""

    def __init__(self, yaw, speed, crouch):
        self._step = math.cos(math.radians(yaw)), math.sin(math.radians(yaw)), 0
        self._speed, self._crouch = speed, crouch

    def think(self, moment):
        path = [np.add(moment.position, self._step)] if self._speed else []
        return ke.Intent(path=path, speed=self._speed, crouch=self._crouch)


def case(world, patrols, places, seed):
    """Guards who have been on patrol for a while, and a player who has just come among them."""
    random = np.random.default_rng(seed)
    simulation = ke.Simulation(world, seed=seed)
    for index in random.choice(len(patrols), min(_GUARDS, len(patrols)), replace=False):
        simulation.add(ke.Guard(np.roll(patrols[index], -1, 0)), patrols[index][0])
    simulation.run(random.uniform(1, 4))
    guards = np.array([each.body.position for each in simulation.characters])
    gaps = np.linalg.norm(places[:, None] - guards, axis=2).min(axis=1)
    place = random.choice(places[(gaps > 4) & (gaps < 20)])
    stance, yaw = random.choice(list(STANCES)), random.uniform(0, 360)
    looks = {"kind": "player", "color": [random.uniform(0.05, 0.6)] * 3}
    player = simulation.add(Keys(yaw, *STANCES[stance]), place, yaw=yaw, **looks)
    simulation.run(0.2)
    return simulation, player, stance


def real_times(simulation, seconds):
    """From the guards' own levels after each step, and not from any event."""
    began, times = simulation.time, dict.fromkeys(LEVELS, math.inf)
    guards = [each.mind for each in simulation.characters if isinstance(each.mind, ke.Guard)]
    while simulation.time < began + seconds and times["alert"] == math.inf:
        highest = max(("unaware", *LEVELS).index(each.suspicion.level) for each in guards)
        for level in LEVELS[:highest]:
            times[level] = min(times[level], simulation.time - began)
        simulation.step()
    return times


def is_true(forecast, real):
    """Whether every level is within 10%. A guard's level shows on its next thought, so that much
    lateness is allowed too. Past the horizon, all times are alike."""
    for level in LEVELS:
        told, was = min(getattr(forecast, level), HORIZON), min(real[level], HORIZON)
        if not 0.9 * (was - 0.14) <= told <= 1.1 * was:
            return False
    return True


def as_watchers(simulation):
    """The same guards, as a game that has its own behaviour would give them."""
    watchers = ke.Watchers(simulation.world)
    for each in simulation.characters:
        if isinstance(each.mind, ke.Guard):
            watchers.add(each.entity.id, each.eye, suspicion=each.mind.suspicion)
    return watchers


def forecasts():
    """Only cases count in which all are calm, and then one reacts or is forecast to."""
    ke.compile_ahead()
    columns = "cases", "Simulation: within 10%", "ms", "Watchers: within 10%", "ms"
    title = f"{_GUARDS} patrolling guards and a player, {HORIZON:g} s ahead"
    table, results = Table("player", *columns, title=title), defaultdict(list)
    for name in MAPS:
        world, (patrols, legs), seed, counted = load_map(name), patrols_on(name), 0, 0
        while counted < _CASES:
            seed += 1
            simulation, player, stance = case(world, patrols, np.concatenate(legs), seed)
            told, costs = [], []
            for game in (simulation, as_watchers(simulation)):
                start = time.process_time()
                told.append(ke.forecast(game, player, seconds=HORIZON))
                costs.append(1e3 * (time.process_time() - start))
            real = real_times(simulation, HORIZON)
            if 0 < min(real["curious"], told[0].curious) < math.inf:
                row = is_true(told[0], real), costs[0], is_true(told[1], real), costs[1]
                results[stance].append(row)
                counted += 1
            for each in simulation.characters:
                simulation.remove(each)
    results["all"] = [row for rows in results.values() for row in rows]
    for stance, rows in sorted(results.items(), key=lambda each: each[0] == "all"):
        (right, _, alike, _), (_, cost, _, other) = np.mean(rows, 0), np.median(rows, 0)
        cells = f"{right:.0%}", f"{cost:.0f}", f"{alike:.0%}", f"{other:.0f}"
        table.add_row(stance, str(len(rows)), *cells)
    return table
