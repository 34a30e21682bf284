"""The cost of updating a memory of 200 objects, in ids-and-depth views from the same eyes."""

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.levels import MAPS, level_eyes, load_map, standing_places
from benchmarks.timing import median_seconds

REMEMBERED = 200


def _filled_memory(world):
    """Scatters props round the spawns and pickups, each seen once, until enough are remembered."""
    random, places = np.random.default_rng(0), standing_places(world)
    memory, prop = ke.Memory(), ke.Mesh.box(0.3)
    while len(memory.objects) < REMEMBERED:
        place = random.choice(places) + random.uniform((-2, -2, 0.3), (2, 2, 1.5))
        world.add(prop, kind="prop", position=place)
        memory.observe(ke.see(world, ke.Eye(place + np.array([0, 0, 0.4]), (0, 0, -1)))[0], 0)
    return memory


def _costs(name):
    world = load_map(name)
    memory, eyes = _filled_memory(world), level_eyes(world)
    percepts = [view.percept(channels=()) for view in ke.see(world, eyes)]

    def views():
        return ke.see(world, eyes, threads=1)

    seconds = median_seconds(
        {
            "view": lambda: views().depth,
            "observe": lambda: [memory.observe(percept, 0) for percept in percepts],
            "percept": lambda: [view.percept(channels=()).sightings for view in views()],
            "both": lambda: [memory.observe(view, 0) for view in views()],
        },
        rounds=5,
    )
    observe, percept, both = (seconds[k] / seconds["view"] for k in ("observe", "percept", "both"))
    return observe, percept - 1, both - 1


def memory():
    title = f"Memory of {REMEMBERED} objects, in views"
    table = Table(
        "map", "observing a percept", "making the percept", "observing a view", title=title
    )
    for name in MAPS:
        table.add_row(name, *(f"{cost:.2f}" for cost in _costs(name)))
    return table
