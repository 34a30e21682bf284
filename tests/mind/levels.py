"""Small levels of boxes, each one mesh, and eyes that look round them."""

import numpy as np

import keeneye as ke

EYE = 1.65  # metres above the feet


def merged(boxes):
    """One mesh of boxes, each given by two corners."""
    cube = ke.Mesh.box()
    corners = [np.add(low, (cube.vertices + 0.5) * np.subtract(high, low)) for low, high in boxes]
    faces = [cube.faces + index * len(cube.vertices) for index in range(len(boxes))]
    return ke.Mesh(np.concatenate(corners), np.concatenate(faces))


def level(*boxes):
    world = ke.World()
    world.add(merged(boxes), name="level")
    return world


def slab(x0, x1, y0, y1, top=0.0, bottom=None):
    return (x0, y0, top - 0.2 if bottom is None else bottom), (x1, y1, top)


def wall(x0, x1, y0, y1, top=3.0):
    return slab(x0, x1, y0, y1, top, 0.0)


def room(x0, x1, y0, y1, top=3.0):
    """A floor, with four walls outside it."""
    sides = [(x0 - 0.2, x0, y0, y1), (x1, x1 + 0.2, y0, y1)]
    sides += [(x0 - 0.2, x1 + 0.2, y0 - 0.2, y0), (x0 - 0.2, x1 + 0.2, y1, y1 + 0.2)]
    return [slab(x0, x1, y0, y1), *(wall(*side, top) for side in sides)]


def stair(x0, y0, y1, rise, run, steps):
    """It climbs along +X."""
    return [
        slab(x0 + run * n, x0 + run * (n + 1), y0, y1, rise * (n + 1), 0.0) for n in range(steps)
    ]


def ramp(x0, x1, y0, y1, top):
    corners = [(x0, y0, 0), (x1, y0, top), (x1, y1, top), (x0, y1, 0)]
    return ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)])


def eye_at(feet, yaw=0.0, pitch=-20.0, **lens):
    turn, tilt = np.radians([yaw, pitch])
    forward = np.cos(turn), np.sin(turn), np.tan(tilt)
    return ke.Eye(np.add(feet, (0, 0, EYE)), forward, **lens)


def look_round(map, world, *places):
    for feet in places:
        eyes = [eye_at(feet, yaw, pitch) for yaw in range(0, 360, 60) for pitch in (-10, -65)]
        for view in ke.see(world, eyes):
            map.observe(view)
    return map
