"""Decides what lights a level, converts its KHR_lights_punctual lights, and finds their bulbs."""

import functools
import math
from dataclasses import replace

import numpy as np

from keeneye.animation.rig import anatomy_of
from keeneye.core.arrays import Bools, Doubles, Triple
from keeneye.core.color import to_linear
from keeneye.formats.files import reading, warn
from keeneye.formats.gltf import schema
from keeneye.formats.gltf.default_scene import DefaultScene
from keeneye.formats.gltf.exporters import Convention, Units, blender_version, convention_of
from keeneye.formats.gltf.lightmaps import LevelSurvey, Lightmaps
from keeneye.formats.gltf.materials import split_color
from keeneye.formats.gltf.schema import item
from keeneye.formats.limits import require_within
from keeneye.formats.options import Options
from keeneye.geometry.material import Material
from keeneye.geometry.mesh import Mesh, surfaces_of
from keeneye.scene.lights import Lamp, PointLight, SpotLight, SunLight
from keeneye.scene.world import World

MAX_LIGHTS = 16_384

_FAINTEST_GLOW = 0.003  # the mean over a level's surfaces that can light it; 10 of 255 in sRGB
_LOST_LIGHTS = (
    "Blender leaves lamps out unless you tick Include > Punctual Lights, and always leaves out "
    "area lamps and the World; export it again, or load the .blend"
)
_LIGHTS_AND_OCCLUSION = (
    "it has both lights and an occlusion map on a second UV set; the map is ignored. Pass "
    "light_scale=0 to light the level by the map instead"
)

_ENCLOSED = (
    "is shut in a mesh, and is read as shining through it. An export does not say whether that "
    "mesh casts a shadow, or is a Glass BSDF; load the .blend for Cycles' own light"
)

LARGEST_BULB = 0.5  # metres from the light
_SEALED = 0.9  # the share of directions that a bulb covers; its neck may be open
_MAX_BULB_FACES = 20_000  # of one bulb

# 48 directions spread evenly over the sphere, on a Fibonacci spiral.
_HEIGHTS, _TURNS = np.linspace(-0.98, 0.98, 48), np.arange(48) * np.pi * (3 - 5**0.5)
_RINGS = np.sqrt(1 - _HEIGHTS**2)
_DIRECTIONS = np.stack([_RINGS * np.cos(_TURNS), _RINGS * np.sin(_TURNS), _HEIGHTS], axis=1)


def choose_lighting(scene: DefaultScene, options: Options) -> Convention | None:
    """How the level is lit, or None if it has no light. It attaches the lightmaps that count."""
    path, scale = scene.accessors.path, options.light_scale
    lights, generator = list(_lights_of(scene).values()), scene.document.asset.generator or ""
    convention = convention_of(generator, lights)
    if scale is not None:
        convention = convention._replace(units=Units(scale, scale))
    elif lights and convention.doubt:
        warn(f"{path}: {convention.doubt}")
    lightmaps, survey = Lightmaps(scene), functools.cache(lambda: LevelSurvey(scene))
    candidates = lightmaps.in_occlusion + lightmaps.self_lit
    if candidates and survey().is_mostly(candidates):
        if scale == 0 or not any(each.intensity for each in lights):
            lightmaps.attach()
            return convention._replace(bounces=True)
        if scale is None and survey().is_mostly(lightmaps.in_occlusion):
            warn(f"{path}: {_LIGHTS_AND_OCCLUSION}")
    if lights:
        return convention
    if scale == 0 or options.relit or not (blender_version(generator) and survey().has_roofs()):
        return None
    glows = survey().is_indoors() and survey().mean_glow() >= _FAINTEST_GLOW
    result = "only its glowing surfaces light it" if glows else "nowhere is dark"
    warn(f"{path}: it has roofs but no lights, so {result}. {_LOST_LIGHTS}")
    return convention if glows else None


def _lights_of(scene: DefaultScene) -> dict[int, schema.Light]:
    """By node, with the hidden ones."""
    listed = scene.document.extensions.punctual.lights
    return {
        node: item(listed, use.light, "light")
        for node in scene.tree.scene
        if (use := scene.tree.nodes[node].extensions.light)
    }


def add_lights(scene: DefaultScene, world: World, convention: Convention) -> None:
    """Adds the scene's lights as they rest, and gives the world its exporter's look."""
    sources = _lights_of(scene)
    world.ambient, world.display = 0, convention.display
    world._wants_bake = convention.bounces
    shown = [node for node in sources if node not in scene.labels.hidden]
    require_within(len(shown), MAX_LIGHTS, "lights")
    from_blender = blender_version(scene.document.asset.generator or "") is not None
    bulbs, enclosed = Bulbs(world, from_blender), []
    for node in shown:
        with reading(f"the light of node {node}"):
            light = convert_light(scene, node, sources[node], convention)
        if light is None:
            warn(f"{scene.accessors.path}: the light of node {node} is left out: its scale is 0")
        elif isinstance(light, PointLight):
            radius = bulbs.radius_at(light.position)
            world.add_light(replace(convention.faded(light), radius=radius))
            enclosed += [light.name] if radius else []
        else:
            world.add_light(light)
    if enclosed and from_blender:
        warn(f"{scene.accessors.path}: the lamp {enclosed[0]!r} {_ENCLOSED}")


def convert_light(
    scene: DefaultScene, node: int, source: schema.Light, convention: Convention
) -> Lamp | None:
    """The light of a node, or None if the node's scale leaves it no direction."""
    matrix = scene.tree.placed(node)
    color, peak = split_color(
        source.color if convention.linear_colors else to_linear(source.color).tolist()
    )
    # A white matte surface under E lux has a luminance of E / pi.
    intensity = source.intensity * peak * convention.units.of(source) / math.pi
    name = scene.tree.nodes[node].name or source.name
    x, y, z = matrix[:3, 3].tolist()
    extent = source.range * scene.space.unit if source.range else math.inf
    if source.type == "point":
        return PointLight(
            position=(x, y, z), range=extent, intensity=intensity, color=color, name=name
        )
    dx, dy, dz = (matrix[:3, :3] @ scene.space.directions(np.array([0.0, 0.0, -1.0]))).tolist()
    if not (dx or dy or dz):
        return None
    if source.type == "directional":
        return SunLight(direction=(dx, dy, dz), intensity=intensity, color=color, name=name)
    outer = min(max(math.degrees(source.spot.outer_cone_angle), 1e-6), 180.0)
    return SpotLight(
        position=(x, y, z),
        direction=(dx, dy, dz),
        inner_angle=min(math.degrees(source.spot.inner_cone_angle), outer),
        outer_angle=outer,
        range=extent,
        intensity=intensity,
        color=color,
        name=name,
    )


class Bulbs:
    """The triangles of a world that may be bulbs, sorted by the x of their first corners.

    Most glTF viewers draw no shadows, so authors put a light inside its bulb, where it would light
    nothing here. Such a light is given the bulb's radius, within which nothing shadows it.
    """

    def __init__(self, world: World, from_blender: bool) -> None:
        found = [np.zeros((0, 3, 3))]
        for entity in world.entities:
            model = entity.model
            surfaces = surfaces_of(model if isinstance(model, Mesh) else anatomy_of(model).mesh)
            chosen = [_may_be_bulb(each.material, from_blender) for each in surfaces]
            if any(chosen):
                found.append(
                    entity.triangles()[np.repeat(chosen, [len(s.faces) for s in surfaces])]
                )
        triangles = np.concatenate(found)
        self._triangles = triangles[np.argsort(triangles[:, 0, 0])]
        self._xs = self._triangles[:, 0, 0].copy()

    def radius_at(self, position: Triple) -> float:
        """The radius of the bulb around `position`, or 0 if there is none."""
        first, last = np.searchsorted(self._xs, position[0] + np.array([-1, 1]) * LARGEST_BULB)
        near = self._triangles[first:last] - position
        extent = np.linalg.norm(near, axis=2).max(axis=1, initial=0)
        near, extent = near[extent <= LARGEST_BULB], extent[extent <= LARGEST_BULB]
        if not 0 < len(near) <= _MAX_BULB_FACES:
            return 0.0
        # The nearest face in each direction is the bulb; beyond it may be its glowing shade.
        nearest = np.where(_covers(near), extent[:, None], np.inf).min(axis=0)
        covered = nearest[np.isfinite(nearest)]
        return 1.05 * float(covered.max()) if len(covered) >= _SEALED * len(nearest) else 0.0


def _may_be_bulb(material: Material, from_blender: bool) -> bool:
    """Blender writes a shader that glTF lacks, such as a Glass BSDF, as white, rough metal."""
    is_unwritten = material.metallic == material.roughness == min(material.color) == 1
    return any(material.emission) or (from_blender and is_unwritten and not material.texture)


def _covers(triangles: Doubles) -> Bools:
    """(triangles, directions): whether each direction from the origin passes through each."""
    edges = np.cross(triangles, np.roll(triangles, -1, axis=1))
    facing = np.sign(np.linalg.det(triangles))[:, None, None]
    inside: Bools = (facing * edges @ _DIRECTIONS.T > 0).all(axis=1)
    return inside
