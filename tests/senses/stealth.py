"""A yard, a thief and a guard, for the tests of noticing."""

import math

import numpy as np

import keeneye as ke
from tests.render.scenery import UVS, pane

GUARD = ke.Eye((0, 0, 1.7))
ATTENTIVE = ke.Keenness(edge_falloff=0, half_distance=math.inf)
BLACK, GREY = (0.0, 0.0, 0.0), (0.5, 0.5, 0.5)


def yard(color=GREY, **options):
    """Ground and sky of one colour."""
    world = ke.World(**{"sky": color} | options)
    world.add(ke.Mesh.box((200, 200, 0.2)), position=(0, 0, -0.1), color=color)
    return world


def person(world, x, y=0.0, **options):
    options = {"kind": "npc", "yaw": 180, "color": (0.1, 0.1, 0.1)} | options
    return world.add(ke.figure(), position=(x, y, 0), **options)


def wall(world, low, high, color=GREY, **options):
    size, middle = np.subtract(high, low), np.add(low, high) / 2
    return world.add(ke.Mesh.box(size), position=middle, color=color, **options)


def corner(**options):
    """A thief behind a wall, whose shadow a lamp throws across the guard's view."""
    world = yard((0.8, 0.8, 0.8), ambient=0.02, sky=BLACK)
    wall(world, (4, 1, 0), (4.3, 9, 3))
    world.add_light(ke.PointLight(position=(6, 6, 2.6), intensity=150))
    return world, person(world, 6, 3, **options)


def leaves(world, gaps, seed=None, x=5.0):
    """A screen 4 m square with this share of 4 cm gaps: at random, or else evenly spread."""
    if seed is None:
        rows, columns = np.indices((100, 100))
        rank = (rows * 7 + columns * 19) % 50 / 50
    else:
        rank = np.random.default_rng(seed).permutation(10_000).reshape(100, 100) / 10_000
    image = np.full((100, 100, 4), (90, 150, 80, 255), np.uint8)
    image[rank < gaps, 3] = 0
    screen = pane(4, UVS, texture=ke.Texture(image, smooth=False), alpha_mode="mask")
    return world.add(screen, position=(x, 0, 2))


def smoke(world, layers, opacity=0.4):
    for layer in range(layers):
        world.add(pane(6, color=GREY, opacity=opacity), position=(4 + layer / 2, 0, 3))


def walk(entity, start, velocity, time):
    entity.position, entity.velocity = np.add(start, np.multiply(velocity, time)), velocity
    entity.yaw = math.degrees(math.atan2(velocity[1], velocity[0]))
    entity.play("walk", time)


def seconds_until(level, world, targets, *, move=None, rate=10, limit=8.0, **options):
    """When a guard reaches `level`, or inf. `move(time)` stages each tick."""
    guard, eye, percept = ke.Suspicion(), options.pop("eye", GUARD), None
    for tick in range(int(limit * rate)):
        if move:
            move(tick / rate)
        if move or percept is None:
            (percept,) = ke.perceive(world, eye, targets, channels=(), **options)
        for event in guard.update(percept, tick / rate):
            if event.kind == "level" and event.level == level:
                return event.time
    return math.inf
