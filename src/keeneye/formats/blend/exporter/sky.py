"""Renders the world's shader as a panorama, and takes any suns out of it as lamps."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from .glb import Glb, encode_srgb
from .lamps import PlacedLamp, sun
from .shaders import output_of, own_trees, source_of, studio, take_pixels

_WIDTH, _CLOSE_UP = 512, 192  # pixels
_MAX_SUNS = 4
_SUN_RADIUS = math.radians(6)  # All that is too bright within this is one sun.
_FAINTEST_SUN = 0.02  # as a share of all the sky's light
# An 8-bit image keeps what is up to this many times as bright as nearly all the rest.
_HEADROOM, _NEARLY_ALL = 3.0, 99.0
_RAY_OF_LIGHT = {"Is Diffuse Ray", "Ray Depth", "Diffuse Depth"}


def add_sky(glb: Glb, world: Any) -> list[PlacedLamp]:
    """Sets the sky, and returns its suns."""
    if world is None:
        return []
    if (color := _plain_color(world)) is not None:
        glb.lighting["sky"] = _uniform(color)
        return []
    world = _as_it_lights(world)
    pixels = _render(world, (1, 0, 0), None, (_WIDTH, _WIDTH // 2))
    directions, solid_angles = _panorama_rays()
    ceiling = _HEADROOM * float(np.percentile(pixels.max(axis=2), _NEARLY_ALL))
    excess = _above(pixels, ceiling) * solid_angles
    total, suns = (pixels * solid_angles).sum(), []
    pixels = pixels - _above(pixels, ceiling)
    for _ in range(_MAX_SUNS):
        toward = directions.reshape(-1, 3)[excess.sum(axis=2).argmax()]
        near = directions @ toward > math.cos(_SUN_RADIUS)
        if excess[near].sum() <= _FAINTEST_SUN * total:
            break
        suns += _measured_sun(world, toward, ceiling)
        excess[near] = 0
    pixels = pixels + excess.sum(axis=(0, 1)) / (4 * math.pi)
    peak = float(pixels.max())
    if np.ptp(pixels, axis=(0, 1)).max() <= 0.01 * peak:
        glb.lighting["sky"] = _uniform(pixels.mean(axis=(0, 1), dtype=float))
    else:
        glb.lighting["sky"] = glb.add_image(
            encode_srgb(pixels / peak), {"intensity": peak}, "image"
        )
    return suns


def _plain_color(world: Any) -> Any:
    """The colour of a world that needs no rendering, or None."""
    if not world.use_nodes:
        return np.array(world.color)
    if (surface := output_of(world, "Surface")) is None:
        return np.zeros(3)
    node = surface.node
    if node.type != "BACKGROUND" or node.mute or any(map(source_of, node.inputs)):
        return None
    return np.array(node.inputs[0].default_value[:3]) * node.inputs[1].default_value


def _uniform(color: Any) -> dict[str, Any]:
    color = np.maximum(color, 0)
    peak = max(float(color.max()), 1.0)
    return {"color": (color / peak).tolist(), "intensity": peak}


def _as_it_lights(world: Any) -> Any:
    """A copy that shows a camera what it shows to surfaces, without its volume."""
    world = world.copy()
    world.cycles_visibility.camera = world.cycles_visibility.diffuse
    world.cycles.sampling_method = "NONE"
    for tree in own_trees(world.node_tree):
        for link in list(tree.links):
            if link.from_node.type == "LIGHT_PATH":
                value = tree.nodes.new("ShaderNodeValue").outputs[0]
                value.default_value = link.from_socket.name in _RAY_OF_LIGHT
                tree.links.new(value, link.to_socket)
            elif link.to_node.type == "OUTPUT_WORLD" and link.to_socket.name == "Volume":
                tree.links.remove(link)
    return world


def _above(pixels: Any, ceiling: float) -> Any:
    """What must be taken from each pixel, keeping its hue, to bring it down to `ceiling`."""
    return pixels * np.maximum(
        1 - ceiling / np.maximum(pixels.max(axis=2, keepdims=True), 1e-30), 0
    )


def _panorama_rays() -> tuple[Any, Any]:
    """Each pixel's direction and solid angle. The middle faces +X, and the first row is down."""
    step = 2 * math.pi / _WIDTH
    pitch, yaw = (np.indices((_WIDTH // 2, _WIDTH)) + 0.5) * step
    pitch, yaw = pitch - math.pi / 2, math.pi - yaw
    ring = np.cos(pitch)
    directions = np.stack([ring * np.cos(yaw), ring * np.sin(yaw), np.sin(pitch)], axis=2)
    return directions, ring[..., None] * step**2


def _measured_sun(world: Any, toward: Any, ceiling: float) -> list[PlacedLamp]:
    """The sun's disc is smaller than a pixel of the panorama, so it is rendered again, closer."""
    excess = _above(_render(world, toward, 2 * _SUN_RADIUS, (_CLOSE_UP, _CLOSE_UP)), ceiling)
    step = 2 * math.tan(_SUN_RADIUS) / _CLOSE_UP
    up, right = (np.indices((_CLOSE_UP, _CLOSE_UP)) + 0.5 - _CLOSE_UP / 2) * step
    excess[np.hypot(up, right) > math.tan(_SUN_RADIUS)] = 0
    weights = excess.sum(axis=2)
    if not weights.any():
        return []
    centre = Vector((np.average(right, weights=weights), np.average(up, weights=weights), -1))
    irradiance = excess.sum(axis=(0, 1), dtype=float) * step**2
    # The width of an even disc that is as concentrated.
    radius = step * weights.sum(dtype=float) / math.sqrt(math.pi * (weights**2).sum(dtype=float))
    name = f"{world.name.rpartition('.')[0]} sun"
    return [sun(name, _aim(toward) @ centre, irradiance, math.degrees(2 * radius))]


def _aim(toward: Any) -> Any:
    return Vector(toward).to_track_quat("-Z", "Y")


def _render(world: Any, toward: Any, fov: float | None, size: tuple[int, int]) -> Any:
    """Linear RGB, bottom row first. With no `fov` it is an equirectangular panorama."""
    lens = bpy.data.cameras.new("keeneye")
    if fov is None:
        lens.type = "PANO"
        (lens if hasattr(lens, "panorama_type") else lens.cycles).panorama_type = "EQUIRECTANGULAR"
    else:
        lens.angle = fov
    camera = bpy.data.objects.new("keeneye", lens)
    camera.rotation_euler = _aim(toward).to_euler()
    with studio([camera], 8) as scene:
        scene.world, scene.camera = world, camera
        scene.cycles.pixel_filter_type = "BOX"
        settings = scene.render
        settings.resolution_x, settings.resolution_y = size
        settings.image_settings.file_format = "OPEN_EXR"
        settings.filepath = path = str(Path.cwd() / "sky.exr")
        bpy.ops.render.render(write_still=True, scene=scene.name)
    return np.maximum(take_pixels(bpy.data.images.load(path))[..., :3], 0)
