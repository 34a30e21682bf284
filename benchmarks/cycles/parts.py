"""What the levels are built from. This runs in Blender's Python."""

import math

import bpy
import numpy as np

PLASTER, STONE, WOOD = (0.62, 0.6, 0.55), (0.3, 0.29, 0.27), (0.28, 0.15, 0.07)


def principled(color, glow=0.0, **settings):
    """Blender's default material. `color` is linear RGB, or an array of sRGB texels."""
    material = bpy.data.materials.new("paint")
    material.use_nodes = True
    tree = material.node_tree
    inputs = tree.nodes["Principled BSDF"].inputs
    for name, value in settings.items():
        inputs[name.replace("_", " ")].default_value = value
    inputs["Emission Strength"].default_value = glow
    sockets = [inputs["Base Color"], *([inputs["Emission Color"]] if glow else [])]
    if isinstance(color, np.ndarray):
        node = tree.nodes.new("ShaderNodeTexImage")
        node.image = bpy.data.images.new("texels", *color.shape[1::-1])
        node.image.pixels = np.insert(color, 3, 1, axis=2).ravel()
        node.image.pack()
        for socket in sockets:
            tree.links.new(node.outputs["Color"], socket)
    else:
        for socket in sockets:
            socket.default_value = (*color, 1)
    return material


def paint(color, glow=0.0):
    """A matte material."""
    return principled(color, glow, Roughness=1, Specular_IOR_Level=0)


def node(tree, kind, *given, **settings):
    """The first output of a new node, whose first inputs are `given`."""
    made = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(made, name, value)
    for socket, value in zip(made.inputs, given, strict=False):
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, socket)
        else:
            socket.default_value = (*value, 1) if socket.type == "RGBA" else value
    return made.outputs[0]


def shader(build):
    """A material whose surface is what `build` makes in its tree."""
    material = principled(PLASTER)
    tree = material.node_tree
    tree.links.new(build(tree), tree.nodes["Material Output"].inputs["Surface"])
    return material


def tiles(first, second, across, seed):
    rows, columns = np.indices((256, 256)) * across // 256
    shades = np.random.default_rng(seed).uniform(0.75, 1, (across, across, 1))[rows, columns]
    return np.where((rows + columns)[..., None] % 2, first, second) * shades


def dressed(color, glow=0.0):
    """`color` is a material, or the colour of a matte one."""
    is_material = isinstance(color, bpy.types.Material)
    bpy.context.object.data.materials.append(color if is_material else paint(color, glow))
    return bpy.context.object


def slab(low, high, color, glow=0.0, yaw=0.0):
    middle = np.add(low, high) / 2
    bpy.ops.mesh.primitive_cube_add(size=1, location=middle, rotation=(0, 0, math.radians(yaw)))
    dressed(color, glow).scale = np.subtract(high, low)
    return bpy.context.object


def column(x, y, radius, height, color):
    bpy.ops.mesh.primitive_cylinder_add(radius=radius, depth=height, location=(x, y, height / 2))
    dressed(color)


def tube(place, radius, height, color):
    """Upright, and open at both ends."""
    shape = {"radius": radius, "depth": height, "end_fill_type": "NOTHING"}
    bpy.ops.mesh.primitive_cylinder_add(location=place, **shape)
    return dressed(color)


def bulb(place, radius, color, glow=0.0):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=8, radius=radius, location=place)
    return dressed(color, glow)


def thicken(part, metres):
    bpy.ops.object.transform_apply(location=False)
    part.modifiers.new("", "SOLIDIFY").thickness = metres


def light(kind, place, watts, color=(1, 1, 1), turn=(0, 0, 0), **settings):
    bpy.ops.object.light_add(type=kind, location=place, rotation=np.radians(turn))
    for name, value in {"energy": watts, "color": color, **settings}.items():
        setattr(bpy.context.object.data, name, value)


def sky(color, strength):
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    world.use_nodes = True
    tree = world.node_tree
    shown = node(tree, "Background", color(tree) if callable(color) else color, strength)
    tree.links.new(shown, tree.nodes["World Output"].inputs["Surface"])


def hdri(name, strength):
    """One of the panoramas that come with Blender."""
    folder = bpy.utils.system_resource("DATAFILES", path="studiolights/world")
    image = bpy.data.images.load(f"{folder}/{name}.exr")
    image.pack()
    sky(lambda tree: node(tree, "TexEnvironment", image=image), strength)


def shell(height, floor, wall, leave="", roof=PLASTER):
    """A room of 16 by 9 m. It lacks the north wall if `leave` has "n", and the roof if "r"."""
    slab((-8.2, -4.7, -0.2), (8.2, 4.7, 0), floor)
    slab((-8.2, -4.7, 0), (-8, 4.7, height), wall)
    slab((8, -4.7, 0), (8.2, 4.7, height), wall)
    slab((-8, -4.7, 0), (8, -4.5, height), wall)
    if "n" not in leave:
        slab((-8, 4.5, 0), (8, 4.7, height), wall)
    if "r" not in leave:
        slab((-8.2, -4.7, height), (8.2, 4.7, height + 0.2), roof)


def north_wall(height, wall, windows, sill, lintel):
    edges = [-8, *(edge for window in windows for edge in window), 8]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        slab((start, 4.5, sill), (end, 4.7, lintel), wall)
    slab((-8, 4.5, 0), (8, 4.7, sill), wall)
    slab((-8, 4.5, lintel), (8, 4.7, height), wall)
