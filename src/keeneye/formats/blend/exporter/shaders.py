"""Measures shader graphs with Cycles, so that no node needs to be understood here.

A probe is a copy of a graph in which every BSDF or volume is replaced by an emitter of one of its
inputs, such as its colour. Mixes, groups and textures then work as ever, and a bake of the probe's
emission holds that input's value everywhere.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

# A colour and a strength, each a constant or an input of the node to take it from.
Reading = Callable[[Any], tuple[Any, Any]]

BLACK, WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
_PASSING = {"MIX_SHADER", "ADD_SHADER", "GROUP", "GROUP_INPUT", "REROUTE"}
_SLICES = 16


def source_of(socket: Any) -> Any:
    """The output that feeds an input, past any reroutes, or None."""
    link = next((each for each in socket.links if not each.is_muted), None)
    if link and link.from_node.type == "REROUTE":
        return source_of(link.from_node.inputs[0])
    return link and link.from_socket


def output_of(owner: Any, name: str) -> Any:
    """What feeds the "Surface" or "Volume" of a material or world, or None."""
    tree = owner.node_tree if owner and owner.use_nodes else None
    output = tree and tree.get_output_node("CYCLES")
    return source_of(output.inputs[name]) if output else None


def upstream(*outputs: Any) -> list[Any]:
    """The outputs that these depend on, themselves included, and all that their groups use."""
    found: dict[Any, None] = {}
    waiting = list(outputs)
    while waiting:
        if (output := waiting.pop()) and output not in found:
            found[output] = None
            inputs = list(output.node.inputs)
            if output.node.type == "GROUP" and output.node.node_tree:
                ends = [n for n in output.node.node_tree.nodes if n.type == "GROUP_OUTPUT"]
                inputs += [socket for end in ends for socket in end.inputs]
            waiting += [source_of(socket) for socket in inputs if socket.is_linked]
    return list(found)


def is_closure(output: Any) -> bool:
    """Whether it is the output of a BSDF, an emitter or a volume."""
    return output.type == "SHADER" and output.node.type not in _PASSING


def closures_of(material: Any) -> list[Any]:
    """The nodes of the BSDFs and emitters that make its surface."""
    return [each.node for each in upstream(output_of(material, "Surface")) if is_closure(each)]


def input_of(node: Any, *names: str) -> Any:
    """The first of these inputs that the node has. Blender 4 renamed some."""
    return next((node.inputs[name] for name in names if name in node.inputs), None)


def own_trees(tree: Any) -> Iterator[Any]:
    """`tree` and the groups within it, each replaced by a copy that can be changed."""
    for node in list(tree.nodes):
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = node.node_tree.copy()
            yield from own_trees(node.node_tree)
    yield tree


def probe(material: Any, reading: Reading, part: str = "Surface") -> Any:
    """A material that emits what `reading` picks from each closure in a `part` of `material`."""
    result = material.copy()
    for tree in own_trees(result.node_tree):
        for node in list(tree.nodes):
            if node.outputs and is_closure(node.outputs[0]) and not node.mute:
                emitter = tree.nodes.new("ShaderNodeEmission")
                for socket, value in zip(emitter.inputs, reading(node), strict=False):
                    feed(socket, value)
                for target in [link.to_socket for link in node.outputs[0].links]:
                    tree.links.new(emitter.outputs[0], target)
    tree, source = result.node_tree, output_of(result, part)
    output = tree.get_output_node("CYCLES") or tree.nodes.new("ShaderNodeOutputMaterial")
    for link in [link for socket in output.inputs for link in socket.links]:
        tree.links.remove(link)
    if source:
        tree.links.new(source, output.inputs["Surface"])
    return result


def feed(socket: Any, value: Any) -> None:
    """Gives an input a constant, an output, or whatever another input has."""
    if isinstance(value, bpy.types.NodeSocket):
        if source := value if value.is_output else source_of(value):
            socket.id_data.links.new(source, socket)
            return
        value = value.default_value
    parts = np.resize(np.array(value, float), 3)
    socket.default_value = (*parts, 1) if socket.type == "RGBA" else parts.mean()


def mixed(node: Any, blend: str, share: Any, first: Any, second: Any) -> Any:
    """The output of a new node beside `node`, which blends two colours."""
    mix = node.id_data.nodes.new("ShaderNodeMixRGB")
    mix.blend_type = blend
    for socket, value in zip(mix.inputs, (share, first, second), strict=True):
        feed(socket, value)
    return mix.outputs[0]


def combined(node: Any, *values: Any) -> Any:
    """The output of a new node beside `node`, which makes a colour of three numbers."""
    combine = node.id_data.nodes.new("ShaderNodeCombineXYZ")
    for socket, value in zip(combine.inputs, values, strict=True):
        feed(socket, value)
    return combine.outputs[0]


def new_material() -> Any:
    """A material of one Principled BSDF."""
    material = bpy.data.materials.new("keeneye")
    material.use_nodes = True
    return material


def blackbody(kelvin: float) -> Any:
    """The colour that Cycles gives to a temperature."""

    def reading(node: Any) -> tuple[Any, Any]:
        source = node.id_data.nodes.new("ShaderNodeBlackbody")
        source.inputs[0].default_value = kelvin
        return source.outputs[0], 1.0

    return baked_square(probe(new_material(), reading), 2).mean(axis=(0, 1))


@contextmanager
def studio(objects: Sequence[Any], samples: int) -> Iterator[Any]:
    """A scene of only these objects, with none of the file's render settings or compositing.

    Operators act on the first object.
    """
    scene = bpy.data.scenes.new("keeneye")
    scene.frame_current = bpy.context.scene.frame_current
    scene.render.engine = "CYCLES"
    scene.cycles.samples = samples
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    for each in objects:
        scene.collection.objects.link(each)
    window = bpy.context.window
    level, layer = window.scene, window.view_layer
    window.scene = scene
    scene.view_layers[0].update()
    for first in objects[:1]:
        scene.view_layers[0].objects.active = first
        first.select_set(True)
    yield scene
    window.scene = level
    window.view_layer = layer
    bpy.data.scenes.remove(scene)


def bake(target: Any, shader: Any, size: int, kind: str = "EMIT", margin: int = 0) -> Any:
    """RGBA (size, size, 4) over the active UVs of an object in a studio.

    Alpha shows which texels lie on a face that has the material `shader`.
    """
    image = bpy.data.images.new("keeneye", size, size, alpha=True, float_buffer=True)
    image.generated_color = (0, 0, 0, 0)
    spare = bpy.data.images.new("keeneye", 1, 1)
    for material in target.data.materials:
        nodes = material.node_tree.nodes
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image = image if material == shader else spare
    bpy.ops.object.bake(type=kind, margin=margin, margin_type="EXTEND", use_clear=False)
    return take_pixels(image)


def take_pixels(image: Any) -> Any:
    """An image as an array, bottom row first. The image is deleted."""
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    return np.nan_to_num(pixels, posinf=0, neginf=0)


def quads(corners: Any, uvs: Any, material: Any) -> Any:
    """A new object, from corners (n, 4, 3) and their UVs (n, 4, 2)."""
    mesh = bpy.data.meshes.new("keeneye")
    faces = np.arange(4 * len(corners)).reshape(-1, 4)
    mesh.from_pydata(corners.reshape(-1, 3).tolist(), [], faces.tolist())
    mesh.uv_layers.new().data.foreach_set("uv", np.ravel(uvs).tolist())
    mesh.materials.append(material)
    return bpy.data.objects.new("keeneye", mesh)


def tiles(side: int) -> Any:
    """The UVs (side², 4, 2) of equal squares that fill an image, row by row from the bottom."""
    starts = np.indices((side, side))[::-1].reshape(2, -1, 1).transpose(1, 2, 0)
    return (starts + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])) / side


def baked_square(material: Any, size: int) -> Any:
    """RGB (size, size, 3): a probe's value at each UV."""
    square = quads(np.pad(tiles(1), ((0, 0), (0, 0), (0, 1))), tiles(1), material)
    with studio([square], 1):
        return bake(square, material, size)[..., :3]


def mean_in_cube(material: Any, matrix: Any = None) -> Any:
    """A probe's mean RGB through the cube from -1 to 1 of an object placed by `matrix`."""
    heights = np.linspace(-1, 1, _SLICES)[:, None, None] * np.ones((1, 4, 1))
    corners = np.concatenate([np.repeat(2 * tiles(1) - 1, _SLICES, axis=0), heights], axis=2)
    slices = quads(corners, tiles(round(_SLICES**0.5)), material)
    if matrix is not None:
        slices.matrix_basis = matrix
    with studio([slices], 1):
        return bake(slices, material, 128)[..., :3].mean(axis=(0, 1), dtype=float)
