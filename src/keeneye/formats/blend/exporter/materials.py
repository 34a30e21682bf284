"""Replaces the materials that glTF cannot hold with what Cycles makes of them.

A shader that varies only with its UVs is baked once, and tiles as before. One that varies through
space is baked over each mesh, largest first, and the rest of its meshes get its mean colour.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import bpy
import numpy as np

from .finishes import GLASS, finish_of, has_plain_finish
from .glb import LIGHTING, SPECULAR, Glb, encode_srgb
from .shaders import (
    BLACK,
    Reading,
    bake,
    baked_square,
    closures_of,
    combined,
    feed,
    input_of,
    mean_in_cube,
    mixed,
    new_material,
    output_of,
    probe,
    source_of,
    studio,
    upstream,
)

TEXEL = 0.04  # metres: about a pixel of a guard's view, at 3 m
MAX_SIDE = 1024  # texels
MAX_BAKED_MESHES, MAX_BAKED_TEXELS, MAX_BAKED_FACES = 256, 12_000_000, 100_000

_MAX_UV_LAYERS = 8
_PACKING = 0.6  # the share of an atlas that faces cover
_SPATIAL = {"NEW_GEOMETRY", "OBJECT_INFO", "ATTRIBUTE", "VERTEX_COLOR", "AMBIENT_OCCLUSION"}
_LUMA = (0.2126, 0.7152, 0.0722)


class _Channels(NamedTuple):
    """What is baked of a shader, each as RGB of one shape."""

    albedo: Any  # times opacity
    glow: Any
    cover: Any  # transparency, transmission, and roughness times transmission
    finish: Any  # nothing, roughness and metal, as in glTF's texture


class PortableMaterials:
    """Gives objects materials that the exporter, with `glb`'s patches, writes truly."""

    def __init__(self, glb: Glb) -> None:
        self._glb = glb
        self._made: dict[Any, Any] = {}
        self._shared: dict[Any, dict[str, Any]] = {}
        self._atlases: dict[Any, dict[Any, dict[str, Any]]] = {}  # by mesh and slots, by material
        self._texels = 0

    def replace(self, objects: list[Any]) -> None:
        """Changes the objects' own slots, so that meshes stay shared."""
        largest_first = sorted(objects, key=lambda each: -math.prod(sorted(each.dimensions)[1:]))
        with studio([], 1):  # Each return to the level's own scene would evaluate all of it again.
            for each in largest_first:
                self._replace_slots(each)

    def _replace_slots(self, each: Any) -> None:
        if not each.material_slots and not each.visible_shadow:
            each.data.materials.append(None)
        materials = tuple(slot.material for slot in each.material_slots)
        key = each.data, materials
        if key not in self._atlases:
            self._atlases[key] = self._atlas(each, materials)
        for slot, material in zip(each.material_slots, materials, strict=True):
            baked = self._atlases[key].get(material)
            shadows = each.visible_shadow and not _lets_shadow_rays_pass(material)
            if (new := self._portable(material, baked, shadows)) != material:
                slot.link = "OBJECT"
                slot.material = new

    def _portable(self, material: Any, baked: dict[str, Any] | None, shadows: bool) -> Any:
        values = baked or self._anywhere(material)
        key = material, id(values), shadows
        if key not in self._made and (material or not shadows):
            made = material
            if values or not shadows:
                made = material.copy() if material and not values else new_material()
                made.name = material.name if material else "Material"
            no_shadow = {} if shadows else {"extensions": {LIGHTING: {"shadows": False}}}
            self._glb.patch(made, _finish(material, not values), values, no_shadow)
            self._made[key] = made
        return self._made.get(key, material)

    def _anywhere(self, material: Any) -> dict[str, Any]:
        """The glTF material for any mesh, or nothing if the exporter's own is right."""
        if material not in self._shared:
            if _is_exportable(material):
                self._shared[material] = {}
            elif _is_spatial(material):
                means = _measure(material, lambda shader: mean_in_cube(shader)[None, None])
                self._shared[material] = self._as_gltf(material, means, 0)
            else:
                images = [each.image for each in _nodes(material) if each.type == "TEX_IMAGE"]
                size = min(max([2, *(max(each.size) for each in images if each)]), MAX_SIDE)
                tile = _measure(material, partial(baked_square, size=size))
                self._shared[material] = self._as_gltf(material, tile, 0)
        return self._shared[material]

    def _atlas(self, owner: Any, materials: tuple[Any, ...]) -> dict[Any, dict[str, Any]]:
        """Bakes the mesh's spatial materials over new UVs, if the budget allows."""
        wanted = [each for each in materials if not _is_exportable(each) and _is_spatial(each)]
        mesh = owner.data
        if (
            not wanted
            or sum(map(bool, self._atlases.values())) >= MAX_BAKED_MESHES
            or self._texels >= MAX_BAKED_TEXELS
            or len(mesh.polygons) > MAX_BAKED_FACES
            or len(mesh.uv_layers) >= _MAX_UV_LAYERS
        ):
            return {}
        size = _unwrap(owner, self._glb.lighting.get("unit", 1.0))
        self._texels += size**2
        target = bpy.data.objects.new(owner.name, mesh.copy())
        target.matrix_basis, target.color = owner.matrix_world, owner.color
        target.data.uv_layers.active_index = layer = len(mesh.uv_layers) - 1
        result = {}
        for material in dict.fromkeys(wanted):
            slots = [each == material for each in materials]
            channels = _measure(material, partial(_baked_faces, target, slots, size))
            result[material] = self._as_gltf(material, channels, layer)
        return result

    def _as_gltf(self, material: Any, channels: _Channels, layer: int) -> dict[str, Any]:
        def factor_and_texture(owner: dict[str, Any], name: str, values: Any) -> list[float]:
            """`values` are linear RGB or RGBA, in 0..1."""
            if np.ptp(values, axis=(0, 1)).max() <= 0.004 * values[..., :3].max():
                return [float(each) for each in values.mean(axis=(0, 1), dtype=float)]
            pixels = np.concatenate([encode_srgb(values[..., :3]), values[..., 3:]], axis=2)
            owner[name] = self._glb.add_image(pixels, {"texCoord": layer}, "index")
            return [1.0] * values.shape[2]

        albedo, glow, cover, finish = np.broadcast_arrays(*channels)
        alpha = np.clip(1 - cover[..., :1], 0, 1)
        base = np.concatenate([np.clip(albedo / np.maximum(alpha, 1e-3), 0, 1), alpha], axis=2)
        if (shown := alpha[..., 0] > 0.01).any():  # Filtering would mix in the black of the holes.
            base[~shown, :3] = base[shown, :3].mean(axis=0)
        physical: dict[str, Any] = {}
        physical["baseColorFactor"] = factor_and_texture(physical, "baseColorTexture", base)
        if np.ptp(finish, axis=(0, 1)).max() > 0.01:
            use = self._glb.add_image(finish.clip(0, 1), {"texCoord": layer}, "index")
            physical |= {"metallicRoughnessTexture": use, "metallicFactor": 1, "roughnessFactor": 1}
        result: dict[str, Any] = {"pbrMetallicRoughness": physical, "extensions": {}}
        if translucent := finish_of(material).translucent:
            share = translucent / max(float(albedo.mean(axis=(0, 1)) @ _LUMA), translucent)
            result["extensions"][LIGHTING] = {"translucency": share}
        if alpha.min() < 0.99:
            is_cut_out = np.mean((alpha > 0.05) & (alpha < 0.95)) < 0.2
            result["alphaMode"] = "MASK" if is_cut_out else "BLEND"
        if (peak := float(glow.max())) > 0:
            color = np.clip(glow / peak, 0, 1)
            result["emissiveFactor"] = factor_and_texture(result, "emissiveTexture", color)
            result["extensions"]["KHR_materials_emissive_strength"] = {"emissiveStrength": peak}
        if (clear := float(cover[..., 1].mean())) > 0:
            physical["roughnessFactor"] = min(float(cover[..., 2].mean()) / clear, 1)
            glass: dict[str, Any] = {"transmissionFactor": min(clear / float(alpha.mean()), 1)}
            if np.ptp(cover[..., 1]) > 0.01:
                shares = np.repeat(cover[..., 1:2] / np.maximum(alpha, 1e-3), 3, axis=2)
                use = self._glb.add_image(shares, {"texCoord": layer}, "index")
                glass = {"transmissionFactor": 1, "transmissionTexture": use}
            result["extensions"]["KHR_materials_transmission"] = glass
        return result


def _finish(material: Any, is_exported: bool) -> dict[str, Any]:
    """The glTF of a material's gloss. `is_exported` says that the exporter writes the rest."""
    if material is None:
        return {"extensions": {SPECULAR: {"specularFactor": 0}}}
    if not material.use_nodes:
        return {}
    finish = finish_of(material)
    physical = {"metallicFactor": finish.metallic, "roughnessFactor": finish.roughness}
    result: dict[str, Any] = physical | {"metallicRoughnessTexture": None}
    if is_exported:
        node = output_of(material, "Surface").node
        result = {} if has_plain_finish(node, _is_plain_image) else result
        base, glass = node.inputs["Base Color"], _transmission(node)
        if bpy.app.version >= (4, 0) and not (source_of(base) or source_of(glass)):
            color, share = np.clip(base.default_value[:3], 0, 1), min(glass.default_value, 1)
            alpha = 1 if source_of(node.inputs["Alpha"]) else node.inputs["Alpha"].default_value
            tint = [*(color + (np.sqrt(color) - color) * share).tolist(), alpha]
            result |= {"baseColorFactor": tint} if share > 0 else {}
    own = {} if _has_caustics(material) else {LIGHTING: {"caustics": False}}
    gloss: dict[str, Any] = {"specularFactor": 1, "specularColorFactor": [2 * finish.level] * 3}
    gloss |= dict.fromkeys(("specularTexture", "specularColorTexture"))
    extensions = {SPECULAR: gloss, "KHR_materials_ior": {"ior": finish.ior}, **own}
    return {"pbrMetallicRoughness": result, "extensions": extensions}


@cache
def mean_glow(material: Any) -> Any:
    """The RGB radiance that a material gives off."""
    if not any(map(_glows, closures_of(material))):
        return np.zeros(3)
    return mean_in_cube(probe(material, _emission))


def _transmission(principled: Any) -> Any:
    return input_of(principled, "Transmission Weight", "Transmission")


def _albedo(node: Any) -> tuple[Any, Any]:
    if node.type == "BSDF_PRINCIPLED":
        color = node.inputs["Base Color"]
        if bpy.app.version >= (4, 0) and not _is_constant(_transmission(node), 0):
            root = node.id_data.nodes.new("ShaderNodeGamma")  # A pane's two faces share its tint.
            feed(root.inputs[0], color)
            feed(root.inputs[1], 0.5)
            color = mixed(node, "MIX", _transmission(node), color, root.outputs[0])
        return color, node.inputs["Alpha"]
    color = input_of(node, "Color", "Base Color")
    return (BLACK, 0) if node.type in ("EMISSION", "BSDF_TRANSPARENT") or not color else (color, 1)


def _emission(node: Any) -> tuple[Any, Any]:
    if node.type == "BSDF_PRINCIPLED":
        return input_of(node, "Emission Color", "Emission"), node.inputs["Emission Strength"]
    return (node.inputs[0], node.inputs[1]) if node.type == "EMISSION" else (BLACK, 0)


def _cover(node: Any) -> tuple[Any, Any]:
    if node.type == "BSDF_TRANSPARENT":
        return (1, 0, 0), node.inputs["Color"]
    if node.type not in (*GLASS, "BSDF_PRINCIPLED"):
        return BLACK, 0
    glass = mixed(node, "MIX", node.inputs["Roughness"], (0, 1, 0), (0, 1, 1))
    if node.type in GLASS:
        return glass, 1
    glass = mixed(node, "MIX", _transmission(node), BLACK, glass)
    return mixed(node, "MIX", node.inputs["Alpha"], (1, 0, 0), glass), 1


def _roughness_and_metal(principled: Any) -> tuple[Any, Any]:
    return combined(principled, 0, principled.inputs["Roughness"], principled.inputs["Metallic"]), 1


def _is_constant(socket: Any, value: Any) -> bool:
    return not source_of(socket) and np.allclose(np.ravel(socket.default_value)[:3], value)


def _glows(node: Any) -> bool:
    color, strength = _emission(node)
    return color is not BLACK and not (_is_constant(color, 0) or _is_constant(strength, 0))


def _is_see_through(node: Any) -> bool:
    if node.type != "BSDF_PRINCIPLED":
        return node.type in (*GLASS, "BSDF_TRANSPARENT")
    return not (_is_constant(node.inputs["Alpha"], 1) and _is_constant(_transmission(node), 0))


def _measure(material: Any, evaluate: Callable[[Any], Any]) -> _Channels:
    """Has `evaluate` turn a probe into RGB, for each channel that is not plainly zero."""
    closures = closures_of(material)

    def channel(reading: Reading, needed: bool) -> Any:
        return evaluate(probe(material, reading)) if needed else np.zeros((1, 1, 3))

    return _Channels(
        channel(_albedo, bool(closures)),
        channel(_emission, any(map(_glows, closures))),
        channel(_cover, any(map(_is_see_through, closures))),
        channel(_roughness_and_metal, _has_baked_finish(material)),
    )


def _seen_inputs(principled: Any) -> list[Any]:
    """Those that decide the colour of a Principled BSDF, and what it hides."""
    inputs = [
        principled.inputs["Base Color"],
        principled.inputs["Alpha"],
        _transmission(principled),
    ]
    return inputs + (list(_emission(principled)) if _glows(principled) else [])


def _finish_sources(material: Any) -> list[Any]:
    """What feeds the metal and roughness of one opaque Principled BSDF."""
    surface = output_of(material, "Surface")
    if not surface or surface.node.type != "BSDF_PRINCIPLED" or _is_see_through(surface.node):
        return []
    sources = (source_of(surface.node.inputs[name]) for name in ("Metallic", "Roughness"))
    return [each for each in sources if each]


def _has_baked_finish(material: Any) -> bool:
    """Its finish shares the UVs of its colour, and must not cost that an image's detail."""
    if not _finish_sources(material):
        return False
    return _is_spatial(material) or _has_one_color(output_of(material, "Surface").node)


def _has_one_color(principled: Any) -> bool:
    return not any(map(source_of, _seen_inputs(principled)))


@cache
def _outputs(material: Any) -> list[Any]:
    """The outputs that the material's look depends on."""
    surface = output_of(material, "Surface")
    if surface and surface.node.type == "BSDF_PRINCIPLED":
        if _has_one_color(surface.node):
            return upstream(*_finish_sources(material))
        return upstream(*map(source_of, _seen_inputs(surface.node)))
    return upstream(surface)


def _nodes(material: Any) -> list[Any]:
    return [each.node for each in _outputs(material)]


@cache
def _is_exportable(material: Any) -> bool:
    """Whether it is one Principled BSDF, fed only by constants and by plainly mapped images."""
    if material is None or not material.use_nodes:
        return True
    surface = output_of(material, "Surface")
    if surface is None or surface.node.type != "BSDF_PRINCIPLED" or surface.node.mute:
        return False
    is_old = bpy.app.version < (4, 2)
    if is_old and _is_see_through(surface.node):  # Then, EEVEE's settings decided what was written.
        return False
    if _has_one_color(surface.node) and _finish_sources(material):
        return has_plain_finish(surface.node, _is_plain_image)
    for socket in _seen_inputs(surface.node):
        if (source := source_of(socket)) is None:
            continue
        node = source.node
        is_color = socket.type == "RGBA" and source.name == "Color"
        if node.type == "VERTEX_COLOR" and is_color and socket.name == "Base Color" and not is_old:
            continue
        is_plain = is_color or socket.name == source.name == "Alpha"
        if not (is_plain and node.type == "TEX_IMAGE" and _is_plain_image(node)):
            return False
        if is_color and node.image.colorspace_settings.name != "sRGB":  # glTF has no other.
            return False
    return True


def _is_plain_image(node: Any) -> bool:
    if not node.image or node.image.source == "TILED" or node.projection != "FLAT" or node.mute:
        return False
    source = source_of(node.inputs["Vector"])
    if source and source.node.type == "MAPPING" and source.node.vector_type == "POINT":
        vector, *settings = source.node.inputs
        source = source_of(vector)
        if source is None or any(map(source_of, settings)):
            return False
    return source is None or (source.node.type in ("UVMAP", "TEX_COORD") and source.name == "UV")


@cache
def _is_spatial(material: Any) -> bool:
    """Whether it can differ between two points whose first UVs are equal, or a whole tile apart."""
    for output in _outputs(material):
        node = output.node
        if node.type == "TEX_IMAGE":
            varies = node.image and (node.projection != "FLAT" or node.image.source == "TILED")
        elif node.type == "TEX_COORD":
            varies = output.name != "UV"
        elif node.type == "MAPPING":  # An image that is stretched or turned spans several tiles.
            scale, turn = node.inputs["Scale"], node.inputs["Rotation"]
            varies = min(map(abs, scale.default_value[:2])) < 1 or not _is_constant(turn, 0)
        else:
            varies = node.type in _SPATIAL or node.type.startswith("TEX_")
        if varies:
            return True
    return False


@cache
def _lets_shadow_rays_pass(material: Any) -> bool:
    """The usual way to make a window or a lampshade cast no shadow from within its material."""
    outputs = upstream(output_of(material, "Surface"))
    asks = any(each.name in ("Is Shadow Ray", "Is Camera Ray") for each in outputs)
    return asks and any(each.node.type == "BSDF_TRANSPARENT" for each in outputs)


def _has_caustics(material: Any) -> bool:
    """Whether bounced light meets its glass. A Light Path node can keep that for the camera."""
    names = {each.name for each in upstream(output_of(material, "Surface"))}
    return not (_lets_shadow_rays_pass(material) and names & {"Is Camera Ray", "Is Diffuse Ray"})


def _unwrap(owner: Any, unit: float) -> int:
    """Adds a UV layer in which no faces overlap, and returns the side of an image to suit it."""
    mesh = owner.data
    scaled = bpy.data.objects.new("keeneye", mesh.copy())
    scaled.data.transform(owner.matrix_world.to_3x3().to_4x4())
    area = sum(each.area for each in scaled.data.polygons) * unit**2
    size = int(np.clip(math.sqrt(area / _PACKING) / TEXEL, 64, MAX_SIDE))
    scaled.data.uv_layers.active = scaled.data.uv_layers.new(do_init=False)
    with studio([scaled], 1):
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.reveal()
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.uv.smart_project(island_margin=2 / size, correct_aspect=False)
        bpy.ops.object.mode_set(mode="OBJECT")
    uvs = np.empty(2 * len(mesh.loops), np.float32)
    scaled.data.uv_layers.active.data.foreach_get("uv", uvs)
    mesh.uv_layers.new(name="keeneye", do_init=False).data.foreach_set("uv", uvs)
    return size


def _baked_faces(target: Any, slots: list[bool], size: int, shader: Any) -> Any:
    """A probe's RGB over the faces of the chosen slots.

    The rest of the image gets their mean, since distant views mix it in.
    """
    for index, chosen in enumerate(slots):
        target.data.materials[index] = shader if chosen else new_material()
    with studio([target], 2):
        pixels = bake(target, shader, size, margin=3)
    covered, colors = pixels[..., 3] > 0.5, pixels[..., :3]
    if covered.any():
        colors[~covered] = colors[covered].mean(axis=0, dtype=float)
    return colors
