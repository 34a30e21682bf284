"""Converts Blender's lamps, as Cycles renders them, to glTF lights."""

import math
import warnings
from collections import defaultdict
from itertools import product
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

from .glb import LIGHTING, PUNCTUAL, Glb
from .materials import mean_glow
from .objects import lineage, name_of
from .shaders import blackbody, source_of

_LUMENS_PER_WATT = 683
_WIDE_SPREAD = math.radians(150)  # An area lamp whose beam is narrower is more like a spot.
_THROW = 3.0  # the distance at which such a spot's beam is as wide as the area lamp's
_AROUND = [Vector(each).normalized() for each in product((-1, 0, 1), repeat=3) if any(each)]


class PlacedLamp(NamedTuple):
    """A glTF light that shines along its -Z."""

    names: list[str]
    matrix: Any
    light: dict[str, Any]


def add_lamps(glb: Glb, lamps: list[PlacedLamp]) -> None:
    """Gives each a node."""
    for names, matrix, light in lamps:
        glb.add_node(names, matrix, {PUNCTUAL: {"light": len(glb.lights)}})
        glb.lights.append(light)


def sun(name: str, toward: Any, irradiance: Any, degrees: float) -> PlacedLamp:
    """A sun so wide in the direction `toward`, that gives this RGB in watts to a square metre."""
    matrix = Vector(toward).to_track_quat("Z", "Y").to_matrix().to_4x4()
    light = {"type": "directional", "extensions": {LIGHTING: {"angle": degrees}}}
    return PlacedLamp([name], matrix, light | _photometric(irradiance))


def lamps_of(scene: Any) -> list[PlacedLamp]:
    """Every lamp that lights a matte surface, instances included."""
    graph = bpy.context.evaluated_depsgraph_get()
    found = [
        (lineage(each), each.matrix_world.copy(), each.object.original.evaluated_get(graph))
        for each in graph.object_instances
        if each.object.type == "LIGHT" and each.object.original.type == "LIGHT"
    ]
    lamps = []
    for names, matrix, owner in found:
        lamp = owner.data
        if not owner.visible_diffuse or (lamp.type == "AREA" and lamp.cycles.is_portal):
            continue
        if lamp.energy < 0:
            warnings.warn(f"the lamp {names[0]!r} is left out: its power is negative", stacklevel=1)
            continue
        linking = getattr(owner, "light_linking", None)
        if linking and (linking.receiver_collection or linking.blocker_collection):
            warnings.warn(f"the light linking of {names[0]!r} is ignored", stacklevel=1)
        light, more = _light(lamp.original if lamp.use_nodes else lamp, matrix, names[0])
        more["shadows"] = getattr(lamp.cycles, "cast_shadow", lamp.use_shadow)
        if lamp.type in ("POINT", "SPOT"):
            more["radius"], more["diameter"] = lamp.shadow_soft_size, 2 * lamp.shadow_soft_size
        position, turn, _ = matrix.decompose()
        facing = matrix.col[2].xyz if matrix.col[2].xyz.length else turn @ Vector((0, 0, 1))
        if facing.dot(turn @ Vector((0, 0, 1))) < 0:  # It is mirrored.
            turn = turn @ Matrix.Rotation(math.pi, 3, "Y").to_quaternion()
        light["extensions"] = {LIGHTING: more}
        lamps.append(PlacedLamp(names, Matrix.LocRotScale(position, turn, None), light))
    for each in lamps:
        more = each.light["extensions"][LIGHTING]
        if "radius" in more and not _outgrows_its_bulb(scene, each.matrix, more["radius"]):
            del more["radius"]
    return lamps


def lamps_for_unseen(owner: Any) -> list[PlacedLamp]:
    """Area lamps for a glowing mesh that is hidden from the camera: one for each way it faces."""
    name, mesh = name_of(owner), owner.data.copy()
    mesh.transform(owner.matrix_world)
    glows = [mean_glow(slot.material) for slot in owner.material_slots]
    faces = [each for each in mesh.polygons if glows and glows[each.material_index].any()]
    if not faces and owner.visible_shadow:
        warnings.warn(
            f"{name!r} is hidden from the camera, so it is left out, with its shadow", stacklevel=1
        )
    is_open = len(mesh.loops) != 2 * len(mesh.edges)  # Then its backs shine outward too.
    sides = defaultdict(list)
    for face, sign in product(faces if owner.visible_diffuse else (), (1, -1)[: 1 + is_open]):
        normal = np.array(face.normal) * sign * (-1 if owner.matrix_world.is_negative else 1)
        sides[int(np.argmax([*normal, *-normal]))].append((face, normal))
    lamps = []
    for side in sides.values():
        areas = np.array([face.area for face, _ in side])
        if (area := float(areas.sum())) > 0:
            centre = areas @ [face.center[:] for face, _ in side] / area
            turn = Vector(areas @ [normal for _, normal in side]).to_track_quat("-Z", "Y")
            corners = [mesh.vertices[each].co[:] for face, _ in side for each in face.vertices]
            size = np.ptp(corners @ np.array(turn.to_matrix()), axis=0)[:2].clip(1e-6).tolist()
            light = _photometric(areas @ [glows[face.material_index] for face, _ in side])
            light |= _cone(0, math.pi / 2) | {"extensions": {LIGHTING: {"size": size}}}
            lamps.append(PlacedLamp([name], Matrix.LocRotScale(centre, turn, None), light))
    return lamps


def _light(lamp: Any, matrix: Any, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The glTF light, and its part of the extension."""
    power = np.array(lamp.color) * lamp.energy * 2 ** getattr(lamp, "exposure", 0)
    power *= _node_color(lamp, name)
    if getattr(lamp, "use_temperature", False):
        power *= lamp.temperature_color
    if not getattr(lamp, "normalize", True):
        power *= lamp.area(matrix_world=matrix)
    x, y, z = (max(matrix.col[axis].xyz.length, 1e-6) for axis in range(3))
    if lamp.type == "SUN":
        return {"type": "directional", **_photometric(power)}, {"angle": math.degrees(lamp.angle)}
    if lamp.type == "AREA":
        return _area_light(lamp, power, x, y)
    light = {"type": "point", **_photometric(power / (4 * math.pi))}
    if lamp.type == "POINT":
        return light, {}
    half = lamp.spot_size / 2
    outer = math.atan2(math.sin(half) * math.sqrt(x * y), math.cos(half) * z)
    # Cycles eases the cosine over the outer `spot_blend` of its range. Here it is a straight ramp,
    # over the middle three quarters of that, which is nearly the same curve.
    edge, blend = math.cos(outer), max(lamp.spot_blend, 1e-3)
    inner, outer = (math.acos(edge + (1 - edge) * blend * share) for share in (0.875, 0.125))
    return light | _cone(inner, outer), {"coneExponent": 1}


def _area_light(lamp: Any, power: Any, x: float, y: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """Other glTF readers see a spot as wide as a hemisphere."""
    if bpy.app.version < (4, 0):
        power = power * math.pi / 4  # Until then its watts were not true ones.
    width = lamp.size * x
    height = (lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size) * y
    side = math.sqrt(math.pi / 4) if lamp.shape in ("DISK", "ELLIPSE") else 1  # for equal area
    if lamp.spread >= _WIDE_SPREAD:
        size = [max(width * side, 1e-6), max(height * side, 1e-6)]
        return _photometric(power / math.pi) | _cone(0, math.pi / 2), {"size": size}
    outer = math.atan(math.tan(lamp.spread / 2) + math.sqrt(width * height) / 2 / _THROW)
    diameter = 2 * side * math.sqrt(width * height / math.pi)
    solid_angle = 2 * math.pi * (1 - math.cos(outer)) / 3  # A squared ramp's mean is a third.
    return _photometric(power / max(solid_angle, 1e-9)) | _cone(0, outer), {"diameter": diameter}


def _cone(inner: float, outer: float) -> dict[str, Any]:
    return {"type": "spot", "spot": {"innerConeAngle": inner, "outerConeAngle": outer}}


def _photometric(watts: Any) -> dict[str, Any]:
    watts = np.maximum(watts, 0)
    peak = float(watts.max())
    return {"color": (watts / (peak or 1)).tolist(), "intensity": peak * _LUMENS_PER_WATT}


def _node_color(lamp: Any, name: str) -> Any:
    """What the lamp's Emission node multiplies it by."""
    output = lamp.use_nodes and lamp.node_tree and lamp.node_tree.get_output_node("CYCLES")
    if not output:
        return 1.0
    emission = source_of(output.inputs["Surface"])
    if emission is None:
        return 0.0
    color, strength, ignored = np.ones(3), 1.0, [emission]
    if emission.node.type == "EMISSION":
        color_input, strength_input = emission.node.inputs[:2]
        color, strength = np.array(color_input.default_value[:3]), strength_input.default_value
        tint, falloff = source_of(color_input), source_of(strength_input)
        if tint and tint.node.type == "BLACKBODY":
            color, tint = blackbody(tint.node.inputs[0].default_value), None
        if falloff and falloff.node.type == "LIGHT_FALLOFF" and falloff.name == "Quadratic":
            strength, falloff = falloff.node.inputs["Strength"].default_value, None
        ignored = [each for each in (tint, falloff) if each]
    for each in ignored:
        warnings.warn(
            f"the {each.node.bl_label} node of the lamp {name!r} is ignored", stacklevel=1
        )
    return color * strength


def _outgrows_its_bulb(scene: Any, matrix: Any, radius: float) -> bool:
    """A lamp is a glowing ball, so it shines on if it is larger than the mesh around it."""
    graph, centre = bpy.context.evaluated_depsgraph_get(), matrix.translation
    return radius > 0 and all(
        scene.ray_cast(graph, centre, each, distance=radius)[0] for each in _AROUND
    )
