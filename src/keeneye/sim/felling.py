"""Replaces a character's entity by its body, lying on the floor."""

import math

import numpy as np

from keeneye.body.body import Body
from keeneye.geometry import transform
from keeneye.level.level_map import level_map
from keeneye.percepts.kinds import FALLEN
from keeneye.scene.entity import Entity
from keeneye.scene.lights import Lamp, SunLight
from keeneye.scene.world import World

_TURNS = (0, 180, 90, -90, 45, -45, 135, -135)  # degrees from the way that it faced
_SHIFTS = (0.0, 0.35, -0.35)  # of its height, along it
_CLEARANCE = 0.05  # metres above the body, at which a dropped lamp still shines


def fell(world: World, body: Body) -> Entity:
    """The body keeps the entity's id, name, look and properties."""
    entity, feet = body.entity, np.array(body.position)
    yaw, shift = _room_to_lie(world, body)
    # Tipping it about +Y by -90 degrees takes its head from +Z to -X, and its face upward.
    rotation = transform.multiply(transform.from_yaw(yaw), transform.about((0, 1, 0), -90))
    kept = {name: getattr(entity, name) for name in ("name", "scale", "color", "opacity")}
    model, key, observable = entity.model, entity.id, entity.observable
    kind, properties = f"{FALLEN} {entity.kind or 'npc'}", entity.properties
    with world._table.lock:
        loads, floor = world._carrying.loads_of(entity), float(feet[2])
    world.remove(entity)
    lying = world.add(
        model, id=key, kind=kind, rotation=rotation, solid=False, properties=properties, **kept
    )
    lying.observable = observable
    corners = lying.triangles().reshape(-1, 3)
    if len(corners):
        low, high = corners.min(axis=0), corners.max(axis=0)
        feet -= (low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2]
    lying.teleport(feet + shift * np.array(transform.heading(yaw)))
    for load in loads:
        _drop(load, floor, float(lying.triangles()[:, :, 2].max(initial=floor)))
    return lying


def _drop(load: Lamp | Entity, floor: float, top: float) -> None:
    """Straight down: an entity to the floor, and a lamp to just above the `top` of the body."""
    if isinstance(load, Entity):
        (x, y, z), heights = load.position, load.triangles()[:, :, 2]
        load.teleport((x, y, z + floor - (float(heights.min()) if heights.size else z)))
    elif not isinstance(load, SunLight):
        x, y, z = load.position
        load.position = x, y, min(z, top + _CLEARANCE)


def _room_to_lie(world: World, body: Body) -> tuple[float, float]:
    """A yaw, and metres along it to the body's middle, at which it pokes through no wall."""
    grid, (x, y, z), height = level_map(world, body.build)._grid, body.position, body.build.height
    for shift in _SHIFTS:
        for turn in _TURNS:
            east, north = (
                math.cos(math.radians(body.yaw + turn)),
                math.sin(math.radians(body.yaw + turn)),
            )
            ends = [(shift + side) * height for side in (-0.5, 0.5)]
            if not any(grid.is_barred((x, y, z), (x + e * east, y + e * north, z)) for e in ends):
                return body.yaw + turn, shift * height
    return body.yaw, 0.0
