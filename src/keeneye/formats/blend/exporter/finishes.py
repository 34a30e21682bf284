"""Reads the mean gloss, metal and translucency of a shader, over the whole material."""

from functools import cache
from typing import Any, NamedTuple

import bpy
import numpy as np

from .shaders import closures_of, combined, input_of, mean_in_cube, output_of, probe, source_of

GLASS = {"BSDF_GLASS", "BSDF_REFRACTION"}
_METAL = {"BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"}
_USUAL_IOR = 1.5


class MeanFinish(NamedTuple):
    metallic: float
    level: float  # Blender's Specular IOR Level, of which 0.5 is the usual gloss
    roughness: float
    ior: float = _USUAL_IOR
    translucent: float = 0.0  # the luminance of the colour that passes through


@cache
def finish_of(material: Any) -> MeanFinish:
    """Cycles is asked only if it cannot be read from the inputs of one BSDF."""
    closures, surface = closures_of(material), output_of(material, "Surface")
    if not any(each.type == "BSDF_TRANSLUCENT" or _gloss(each) != (0, 0, 0) for each in closures):
        return MeanFinish(0.0, 0.0, 1.0)
    ior = _USUAL_IOR
    if closures == [surface.node]:
        given = input_of(surface.node, "IOR")
        if given and not source_of(given) and bpy.app.version >= (4, 0):
            ior = max(given.default_value, 1.0)
        inputs = _gloss(surface.node)
        if inputs != (0, 0, 0) and not any(map(_is_linked, inputs)):
            values = [getattr(each, "default_value", each) for each in inputs]
            return MeanFinish(*np.clip(values, 0, 1).tolist())._replace(ior=ior)
    gloss, (glossy, translucent, opaque) = (
        mean_in_cube(probe(material, lambda node, read=read: (combined(node, *read(node)), 1)))  # type: ignore[misc]
        for read in (_gloss, _weights)
    )
    means = np.clip(gloss / np.maximum((opaque, opaque, glossy), 1e-6), 0, 1).tolist()
    return MeanFinish(*means)._replace(ior=ior, translucent=float(translucent))


def has_plain_finish(principled: Any, is_plain_image: Any) -> bool:
    """Whether the glTF exporter can write its metal and roughness, as numbers or as images."""
    for name in ("Metallic", "Roughness"):
        source = source_of(principled.inputs[name])
        if source and source.node.type in ("SEPARATE_COLOR", "SEPRGB"):
            source = source_of(source.node.inputs[0])
        if source and not (source.node.type == "TEX_IMAGE" and is_plain_image(source.node)):
            return False
    return True


def _is_linked(value: Any) -> bool:
    return isinstance(value, bpy.types.NodeSocket) and bool(source_of(value))


def _gloss(node: Any) -> tuple[Any, Any, Any]:
    """A closure's metal, level and roughness, each a number or an input."""
    if node.type == "BSDF_PRINCIPLED":
        level = input_of(node, "Specular IOR Level", "Specular")
        return node.inputs["Metallic"], level, node.inputs["Roughness"]
    if node.type in _METAL:
        return 1, 0.5, node.inputs["Roughness"]
    if node.type in GLASS:
        return 0, 0.5 * (node.type == "BSDF_GLASS"), node.inputs["Roughness"]
    return 0, 0, 0


def _weights(node: Any) -> tuple[Any, Any, Any]:
    """Whether a closure has a roughness, the colour that it passes, and whether it is there."""
    passed = node.inputs["Color"] if node.type == "BSDF_TRANSLUCENT" else 0
    return _gloss(node) != (0, 0, 0), passed, node.type != "BSDF_TRANSPARENT"
