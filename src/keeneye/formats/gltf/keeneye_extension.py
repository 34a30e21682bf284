"""Reads KEENEYE_lighting, which carries what glTF drops of a level's light.

docs/formats/gltf-extension.md defines it.
"""

from dataclasses import replace

import numpy as np

from keeneye.core.errors import FileError
from keeneye.formats.files import reading, warn
from keeneye.formats.gltf import schema
from keeneye.formats.gltf.default_scene import DefaultScene
from keeneye.formats.gltf.exporters import Convention, Units
from keeneye.formats.gltf.lights import MAX_LIGHTS, convert_light
from keeneye.formats.gltf.materials import split_color
from keeneye.formats.gltf.schema import item
from keeneye.formats.limits import TextureBudget, require_within
from keeneye.scene.lights import AreaLight, Falloff, Fog, Light, PointLight, SunLight
from keeneye.scene.world import World
from keeneye.spatial.display import Display

MAX_FOGS = 1024

_LUMENS_PER_WATT = 683
_DIM_SKY = 0.06  # just above the grey of a new Blender file


def add_lighting(
    scene: DefaultScene, lighting: schema.Lighting, world: World, light_scale: float | None
) -> None:
    """Gives `world` the file's lamps, sky, fog and display, and no other light."""
    scale = 1.0 if light_scale is None else light_scale
    extensions = {node: scene.tree.nodes[node].extensions for node in scene.visible}
    lamps = {node: each.light for node, each in extensions.items() if each.light}
    fogs = {node: each.lighting.fog for node, each in extensions.items() if each.lighting.fog}
    require_within(len(lamps), MAX_LIGHTS, "lights")
    require_within(len(fogs), MAX_FOGS, "volumes of fog")
    for node, use in lamps.items():
        source = item(scene.document.extensions.punctual.lights, use.light, "light")
        with reading(f"the light of node {node}"):
            if lamp := _lamp(scene, node, source, scale):
                world.add_light(lamp)
            else:
                warn(
                    f"{scene.accessors.path}: the light of node {node} is left out: its scale is 0"
                )
    with reading(schema.LIGHTING):
        world.display = Display(curve=lighting.display.curve, exposure=lighting.display.exposure)
        _set_sky(scene, lighting.sky, world)
        world.sky_intensity *= scale
        world.fog = [_fog(scene, fog, node) for node, fog in fogs.items()]
        if lighting.fog:
            world.fog += (_fog(scene, lighting.fog, None),)
    world.ambient, world._wants_bake = 0.0, True
    glows = any(any(each.emissive_factor) for each in scene.document.materials)
    has_lamps = scene.document.extensions.punctual.lights
    if not (has_lamps or glows or max(lighting.sky.color) * lighting.sky.intensity > _DIM_SKY):
        warn(
            f"{scene.accessors.path}: it is dark, with no lamp, glow or daylight; "
            "add a lamp, or set an ambient light"
        )


def _lamp(scene: DefaultScene, node: int, source: schema.Light, scale: float) -> Light | None:
    """Intensities are for distances in the file's units, so the picture is the same at any."""
    more, unit = source.extensions.lighting, scene.space.unit
    lamp = convert_light(scene, node, source, Convention(Units(*[scale / _LUMENS_PER_WATT] * 2)))
    if isinstance(lamp, SunLight):
        return replace(lamp, shadows=more.shadows, angle=more.angle)
    if not isinstance(lamp, PointLight):
        return None
    intensity = lamp.intensity * unit**2
    if more.size is None:
        return replace(
            lamp,
            intensity=intensity,
            shadows=more.shadows,
            radius=more.radius * unit,
            diameter=more.diameter * unit,
            falloff=Falloff(cone_exponent=more.cone_exponent),
        )
    _, up, back = scene.space.directions(np.eye(3)) @ scene.tree.placed(node)[:3, :3].T
    return AreaLight(
        position=lamp.position,
        direction=tuple(-back),
        up=tuple(up),
        size=(more.size[0] * unit, more.size[1] * unit),
        intensity=intensity,
        color=lamp.color,
        shadows=more.shadows,
        name=lamp.name,
    )


def _set_sky(scene: DefaultScene, sky: schema.Sky, world: World) -> None:
    world.sky, peak = split_color(sky.color)
    world.sky_intensity = sky.intensity * peak
    if sky.image is not None:
        image = item(scene.document.images, sky.image, "image")
        if image.buffer_view is None:
            raise FileError("the sky's image must be in a buffer view")
        data = bytes(scene.accessors.view(image.buffer_view))
        name = f"the sky of {scene.accessors.path.name}"
        world.sky = TextureBudget().open(data, name, ("repeat", "clamp"))


def _fog(scene: DefaultScene, fog: schema.Fog, node: int | None) -> Fog:
    color, density = split_color(fog.color)[0], fog.density / scene.space.unit
    if node is None:
        return Fog(color=color, density=density)
    matrix = scene.tree.placed(node)
    centre, reach = matrix[:3, 3], np.abs(matrix[:3, :3]).sum(axis=1) * scene.space.unit
    return Fog(color=color, density=density, box=(tuple(centre - reach), tuple(centre + reach)))
