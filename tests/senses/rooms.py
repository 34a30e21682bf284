"""Seeded buildings with gaps, windows and lamps, where most figures are hidden from most eyes."""

import numpy as np

import keeneye as ke
from keeneye.geometry.mesh import assemble
from keeneye.geometry.surface import surface
from keeneye.scene.lights import LightGrid
from tests.render.scenery import pane

SIDE = 9.0  # metres from the middle to each outer wall
_FINISHES = [{}] * 5 + [{"one_sided": True}, {"alpha_mode": "sky"}, {"opacity": 0.5}]
_FINISHES += [{"transmission": 0.9, "frosting": 1.0}]


def place_in(random, height=0.0):
    return np.array([*random.uniform(-SIDE, SIDE, 2), height])


def _mapped_floor(height):
    """A floor of one sheet with baked light, on which a light grid's shadows fall."""
    corners = [(x * SIDE * 1.2, y * SIDE * 1.2, height) for x in (-1, 1) for y in (-1, 1)]
    return assemble([surface(corners, [(0, 2, 3), (0, 3, 1)], vertex_light=np.full((4, 3), 0.5))])


def _add_lights(random, world):
    for _ in range(random.integers(4)):
        where = {"position": place_in(random, random.uniform(0.3, 2.9))}
        reach = {"range": random.choice([np.inf, 8]), "radius": random.choice([0, 0.3])}
        world.add_light(ke.PointLight(intensity=15, **where, **reach))
    if random.random() < 0.3:
        world.add_light(ke.SunLight(direction=(*random.normal(size=2), -0.5), intensity=1))
    if random.random() < 0.6:
        toward = np.array([*random.normal(size=2), random.choice([0.1, 1, 2])])
        values = [np.full(3, 0.2), np.full(3, 0.6), toward / np.linalg.norm(toward)]
        ambient, directed, toward = (each.reshape(1, 1, 1, 3).astype("f4") for each in values)
        light = {"ambient": ambient, "directed": directed, "toward": toward}
        world.add_light(LightGrid(origin=(0, 0, 0), spacing=(1, 1, 1), **light))


def rooms(seed, figures=5):
    random = np.random.default_rng([seed, 3])
    world = ke.World(ambient=random.choice([0, 0.02, 0.2]))
    world.add(_mapped_floor(0))
    world.add(_mapped_floor(-2.5))
    if random.random() < 0.5:
        world.add(ke.Mesh.box((22, 22, 0.2)), position=(0, 0, 3.1))
    for _ in range(14):
        pose = {"position": place_in(random, 1.5), "yaw": random.choice([0, 90, 37])}
        if finish := _FINISHES[random.integers(len(_FINISHES))]:
            world.add(pane(4, **finish), scale=(1, random.choice([-1, 1]), 1), **pose)
        else:
            world.add(ke.Mesh.box((0.1, random.uniform(2, 10), random.choice([1, 3, 3]))), **pose)
    for kind in ("door", "door", "treasure", "crate"):
        size = (0.1, 1, 2) if kind == "door" else 0.5
        world.add(ke.Mesh.box(size), kind=kind, position=place_in(random, 1), color=(0.6, 0.3, 0))
    for _ in range(figures):
        place = place_in(random, random.choice([0, 0, -0.02, -0.2]))
        color = random.random(3) if random.random() < 0.8 else None
        figure = world.add(ke.figure(), kind="npc", position=place, color=color)
        if random.random() < 0.5:
            figure.velocity = (*random.normal(size=2), 0)
            figure.play("walk", random.random())
    _add_lights(random, world)
    return world


def eyes_in(random, count, **lens):
    """Most are on the upper floor, and some under it."""
    heights = random.choice([1.6, 1.6, 1.6, 0.3, -1], count)
    return [
        ke.Eye(place_in(random, height), (*random.normal(size=2), -0.2), **lens)
        for height in heights
    ]
