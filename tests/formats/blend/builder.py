"""Runs inside Blender: what the tests' scripts build their levels with, and Cycles' picture."""

import math
from pathlib import Path

import bpy
import numpy as np


def new():
    bpy.ops.wm.read_factory_settings(use_empty=True)


def scene():
    return bpy.context.scene


def node(owner, kind, *values, output=0, **settings):
    """An output of a new node. `values` and capitalised settings go to its inputs."""
    made = owner.node_tree.nodes.new(kind if "Node" in kind else f"ShaderNode{kind}")
    for name, value in settings.items():
        if name[0].islower():
            setattr(made, name, value)
        else:
            feed(made.inputs[name.replace("_", " ")], value)
    for socket, value in zip(made.inputs, values, strict=False):
        feed(socket, value)
    return made.outputs[output]


def feed(socket, value):
    if isinstance(value, bpy.types.NodeSocket):
        socket.id_data.links.new(value, socket)
    elif socket.type == "RGBA":
        socket.default_value = (*np.resize(value, 3), 1)
    else:
        socket.default_value = value


def shade(owner, make, part="Surface"):
    """Replaces the shader of a material, world or lamp with `make(owner)`."""
    owner.use_nodes = True
    owner.node_tree.links.clear()
    feed(owner.node_tree.get_output_node("ALL").inputs[part], make(owner))
    return owner


def material(make, part="Surface"):
    return shade(bpy.data.materials.new("material"), make, part)


def matte(color, **inputs):
    """`color` may be a function of the material."""
    inputs["Specular_IOR_Level" if bpy.app.version >= (4, 0) else "Specular"] = 0
    return material(
        lambda m: node(m, "BsdfPrincipled", color(m) if callable(color) else color, **inputs)
    )


def sky(make, part="Surface"):
    scene().world = shade(bpy.data.worlds.new("World"), make, part)


def add(name, data, at=(0, 0, 0), turn=(0, 0, 0), into=None, **settings):
    made = bpy.data.objects.new(name, data)
    (into or scene().collection).objects.link(made)
    made.location, made.rotation_euler = at, np.radians(turn)
    for key, value in settings.items():
        setattr(made, key, value)
    return made


def _primitive(operator, name, at, size, look, **settings):
    operator(size=1)
    mesh = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    if look is not None:
        mesh.materials.append(look if isinstance(look, bpy.types.Material) else matte(look))
    return add(name, mesh, at, scale=size, **settings)


def box(name, at=(0, 0, 0), size=(1, 1, 1), look=0.5, **settings):
    return _primitive(bpy.ops.mesh.primitive_cube_add, name, at, size, look, **settings)


def plane(name, at=(0, 0, 0), size=(1, 1, 1), look=0.5, **settings):
    return _primitive(bpy.ops.mesh.primitive_plane_add, name, at, size, look, **settings)


def lamp(kind, at, power, turn=(0, 0, 0), name="Lamp", into=None, **settings):
    data = bpy.data.lights.new(name, kind)
    data.energy, data.shadow_soft_size = power, 0
    for key, value in settings.items():
        setattr(data, key, value)
    return add(name, data, at, turn, into)


def room():
    return box("Room", (0, 0, 1.5), (14, 8, 3), 0.2)


def collection(name, parent=None):
    made = bpy.data.collections.new(name)
    (parent or scene().collection).children.link(made)
    return made


def save(name="level.blend"):
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(name).absolute()), compress=True)


def render(name="level", bounces=0, samples=8, clamp=0):
    """Linear RGB from (6, 0, 1.7) toward -X, 90 degrees across, top row first."""
    settings, cycles = scene().render, scene().cycles
    settings.engine, cycles.samples, cycles.max_bounces = "CYCLES", samples, bounces
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    cycles.pixel_filter_type, cycles.sample_clamp_indirect = "BOX", clamp
    settings.resolution_x, settings.resolution_y = 160, 120
    scene().camera = add("Camera", bpy.data.cameras.new("Camera"), (6, 0, 1.7), (90, 0, 90))
    scene().camera.data.angle = math.pi / 2
    settings.image_settings.file_format = "OPEN_EXR"
    settings.filepath = str(Path(f"{name}.exr").absolute())
    bpy.ops.render.render(write_still=True)
    pixels = bpy.data.images.load(settings.filepath).pixels[:]
    np.save(f"{name}.npy", np.reshape(pixels, (120, 160, 4))[::-1, :, :3])


def shoot(name="level", **settings):
    """Saves the level and its picture, and starts the next."""
    save(f"{name}.blend")
    render(name, **settings)
    new()
