"""Runs in a Python that has bpy. `render.py FOLDER` saves each room there as a .blend file.
`render.py FOLDER NAME` renders one with Cycles, empty and with each figure of NAME.figures.npz."""

import math
import sys
from pathlib import Path

import artists_rooms
import bpy
import later_rooms
import numpy as np
import parts
import rooms

WIDTH, HEIGHT, SAMPLES = 160, 120, 96


def set_up(scene):
    """The eye's pixel centres, with no denoising. All else is Blender's default."""
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    scene.render.dither_intensity = 0
    scene.cycles.samples = SAMPLES * scene.get("noise", 1)
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.filter_width = 0.01
    bpy.ops.object.camera_add(location=(6, 0, 1.7), rotation=(math.pi / 2, 0, math.pi / 2))
    scene.camera = bpy.context.object
    scene.camera.data.angle = math.pi / 2


def pictures(scene, stem):
    """The linear picture, and the one on the screen."""
    bpy.ops.render.render()
    for kind, suffix in (("OPEN_EXR", "exr"), ("PNG", "png")):
        scene.render.image_settings.file_format = kind
        bpy.data.images["Render Result"].save_render(f"{stem}.{suffix}")
        image = bpy.data.images.load(f"{stem}.{suffix}")
        image.colorspace_settings.name = "Non-Color"
        yield np.reshape(image.pixels, (HEIGHT, WIDTH, 4))[::-1, :, :3]
        bpy.data.images.remove(image)


def render(stem):
    bpy.ops.wm.open_mainfile(filepath=f"{stem}.blend")
    scene, given, shots = bpy.context.scene, np.load(f"{stem}.figures.npz"), []
    set_up(scene)
    radiance, empty = pictures(scene, stem)
    figure = bpy.data.objects.new("figure", bpy.data.meshes.new("figure"))
    figure.data.materials.append(parts.paint(given["color"].tolist()))
    scene.collection.objects.link(figure)
    for triangles, mask in zip(given["triangles"], given["masks"], strict=True):
        figure.data.clear_geometry()
        faces = np.arange(3 * len(triangles)).reshape(-1, 3)
        figure.data.from_pydata(triangles.reshape(-1, 3).tolist(), [], faces.tolist())
        rows, columns = np.nonzero(mask[::-1])
        scene.render.use_border = True
        scene.render.border_min_x = (columns.min() - 1) / WIDTH
        scene.render.border_max_x = (columns.max() + 2) / WIDTH
        scene.render.border_min_y = (rows.min() - 1) / HEIGHT
        scene.render.border_max_y = (rows.max() + 2) / HEIGHT
        shots.append(list(pictures(scene, stem)))
    linear, shots = np.swapaxes(shots, 0, 1)
    found = {"radiance": radiance, "empty": empty, "linear": linear, "shots": shots}
    np.savez_compressed(f"{stem}.cycles.npz", **found)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if sys.argv[2:]:
        render(folder / sys.argv[2])
    else:
        for build in (*rooms.ROOMS, *artists_rooms.ROOMS, *later_rooms.ROOMS):
            bpy.ops.wm.read_factory_settings(use_empty=True)
            build()
            bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{build.__name__}.blend"))
