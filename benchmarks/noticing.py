"""The cost of `visibility` and `perceive` on real lit levels, most in views from the same eyes."""

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.levels import EYE_HEIGHT, MAPS, level_eyes, load_map, standing_places
from benchmarks.timing import median_seconds

PAIRS = 64
LAMPS = 12
DISTANCE = 10.0  # metres


def _ray_lengths(world, origins, directions):
    return ke.see(world, ke.Eyes(origins, directions, size=(1, 1), fov=1)).depth.ravel()


def _pairs(world, in_sight, seed=0):
    """Seeded eyes at spawns and pickups, and a place on the floor 10 m away within each one's view.

    The line to the figure's chest is clear if `in_sight`, and else blocked in its first 9 m.
    """
    random, tries = np.random.default_rng(seed), 40_000
    eyes = random.choice(standing_places(world), tries) + np.array([0, 0, EYE_HEIGHT])
    yaws = random.uniform(0, 2 * np.pi, tries)
    bearings = yaws + np.radians(random.uniform(-30, 30, tries))
    chests = eyes + np.stack([np.cos(bearings), np.sin(bearings), 0 * yaws], axis=1) * DISTANCE
    drops = _ray_lengths(world, chests, (0, 0, -1))
    clear = _ray_lengths(world, eyes, chests - eyes)
    fits = (drops > 1.0) & (drops < 2.2) & (clear > DISTANCE if in_sight else clear < DISTANCE - 1)
    return [
        (ke.Eye(eyes[i], (np.cos(yaws[i]), np.sin(yaws[i]), 0)), chests[i] - (0, 0, drops[i]))
        for i in np.flatnonzero(fits)
    ]


def _lamps_near(world, feet, random):
    """Two lamps that cast shadows, in the open space round a figure and above his head."""
    chest = feet + np.array([0, 0, 1.3])
    around = random.uniform(0, 2 * np.pi, 16)
    directions = np.stack([np.cos(around), np.sin(around), 0.6 + 0 * around], axis=1)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    room = np.minimum(0.8 * _ray_lengths(world, [chest] * 16, directions), 4.0)
    return [
        ke.PointLight(position=chest + directions[i] * room[i], intensity=4.0)
        for i in np.argsort(-room, kind="stable")[:2]
    ]


def _cost(world, in_sight, lamps):
    """The mean over several figures, each judged by a batch of eyes, in views of the same eyes."""
    random, totals = np.random.default_rng(0), np.zeros(3)
    figure = world.add(ke.figure(), kind="npc", position=(0, 0, -1e3))
    pairs, done = _pairs(world, in_sight), 0
    for eye, feet in pairs:
        lights = [world.add_light(each) for each in _lamps_near(world, feet, random)[:lamps]]
        figure.position = feet
        if (ke.visibility(world, eye, figure).pixels > 0) == in_sight:
            eyes = [eye] * PAIRS
            seconds = median_seconds(
                {
                    "view": lambda eyes=eyes: ke.see(world, eyes, threads=1).depth,
                    "counts": lambda eyes=eyes: (
                        ke.visibility(world, eyes, figure, threads=1).pixels
                    ),
                    "stimulus": lambda eyes=eyes: (
                        ke.visibility(world, eyes, figure, threads=1).stimulus
                    ),
                },
                rounds=3,
                least=1e-3,
            )
            totals += list(seconds.values())
            done += 1
        figure.position = (0, 0, -1e3)
        for light in lights:
            world.remove_light(light)
        if done == 24:
            break
    world.remove(figure)
    return totals[1:] / totals[0]


def visibility():
    cases = {
        "baked light": (True, 0),
        "and two lamps": (True, 2),
        "hidden, baked": (False, 0),
        "hidden, two lamps": (False, 2),
    }
    title = "Visibility of a figure at 10 m, in views: the counts (and with the stimulus)"
    table = Table("map", *cases, title=title)
    for name in MAPS:
        world = load_map(name)
        costs = (_cost(world, *case) for case in cases.values())
        table.add_row(name, *(f"{counts:.2f} ({stimulus:.2f})" for counts, stimulus in costs))
    return table


def _percept_cost(name):
    world = load_map(name)
    eye, feet = _pairs(world, in_sight=True)[0]
    figure = world.add(ke.figure(), kind="npc", position=feet, velocity=(1.4, 0, 0))
    figure.play("walk", 0.3)
    eyes = [eye] * PAIRS
    seconds = median_seconds(
        {
            "view": lambda: ke.see(world, eyes, threads=1).depth,
            "percept": lambda: [
                each.sightings for each in ke.perceive(world, eyes, [figure], threads=1)
            ],
        },
        rounds=3,
    )
    return seconds["percept"] / seconds["view"]


def percepts():
    table = Table("map", "views", title="A percept of a walker")
    for name in MAPS:
        table.add_row(name, f"{_percept_cost(name):.0f}")
    return table


def _lamp_cost(name):
    """Two copies of a level, each with a foe. One has lamps: two by the foe, and the rest above
    spawns and pickups. The eyes are those to which the foe gives no stimulus in either."""
    random, worlds = np.random.default_rng(0), [load_map(name), load_map(name)]
    places, eyes = standing_places(worlds[0]), level_eyes(worlds[0], 4 * PAIRS)
    feet, *others = random.choice(places, LAMPS - 1, replace=False)
    for lamp in _lamps_near(worlds[1], feet, random):
        worlds[1].add_light(lamp)
    for place in others:
        worlds[1].add_light(_lamps_near(worlds[1], place, random)[0])
    for world in worlds:
        foe = world.add(ke.figure(), kind="npc", position=feet, velocity=(1.4, 0, 0))
        foe.play("walk", 0.3)
        stimuli = ke.visibility(world, eyes, foe).stimulus
        eyes = [eye for eye, stimulus in zip(eyes, stimuli, strict=True) if not stimulus]

    def perceiving(world, read):
        return lambda: [read(each) for each in ke.perceive(world, eyes[:PAIRS], "npc", threads=1)]

    ratios = []
    for read in (lambda each: (each.sightings, each.cues), lambda each: each.readable):
        seconds = median_seconds(dict(enumerate(perceiving(each, read) for each in worlds)), 5)
        ratios.append(seconds[1] / seconds[0])
    return ratios


def lamps():
    title = f"A percept with nobody in sight, under {LAMPS} lamps over none"
    table = Table("map", "sightings and cues", "with all of `readable`", title=title)
    costs = np.array([_lamp_cost(name) for name in MAPS])
    for name, ratios in zip(
        (*MAPS, "geometric mean"), (*costs, np.exp(np.log(costs).mean(0))), strict=True
    ):
        table.add_row(name, *(f"{each:.2f}" for each in ratios))
    return table
