"""Gathers what Blender's glTF exporter does not write, and merges it into that exporter's file."""

import json
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mathutils import Matrix

LIGHTING = "KEENEYE_lighting"
PUNCTUAL = "KHR_lights_punctual"
SPECULAR = "KHR_materials_specular"
TRUE_NAME = "KEENEYE_name"  # a property of a copy, whose own name Blender has made unique

_Z_UP_TO_Y_UP = Matrix(((1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1)))
_BARE = {  # How Cycles shows a face with no material. In glTF it would be white metal.
    "pbrMetallicRoughness": {"baseColorFactor": [0.8, 0.8, 0.8, 1], "metallicFactor": 0},
    "extensions": {SPECULAR: {"specularFactor": 0}},
    "doubleSided": True,
}


class Glb:
    """Additions to a file that has yet to be written."""

    def __init__(self) -> None:
        self.lighting: dict[str, Any] = {"version": 1}
        self.lights: list[dict[str, Any]] = []
        self._nodes: list[tuple[dict[str, Any], Sequence[str]]] = []
        self._images: list[tuple[bytes, dict[str, Any], str]] = []
        self._patches: list[tuple[dict[str, Any], ...]] = []

    def add_node(self, names: Sequence[str], matrix: Any, extensions: dict[str, Any]) -> None:
        """`names` are its own and then its ancestors', so that hiding any of them hides it."""
        columns = [value for column in (_Z_UP_TO_Y_UP @ matrix).col for value in column]
        node = {"name": names[0], "matrix": columns, "extensions": extensions}
        self._nodes.append((node, names[1:]))

    def add_image(self, pixels: Any, user: dict[str, Any], key: str) -> dict[str, Any]:
        """Stores RGBA `pixels` in 0..1, bottom row first, and returns `user`.

        Merging sets `user[key]` to the index of the image if `key` is "image", or else its texture.
        """
        self._images.append((_png(pixels), user, key))
        return user

    def patch(self, material: Any, *layers: dict[str, Any]) -> None:
        """Has `layers` laid in turn over whatever the exporter writes for a Blender `material`."""
        material[LIGHTING] = len(self._patches)
        self._patches.append(layers)

    def merge_into(self, path: Path) -> None:
        """Rewrites the exporter's file at `path`."""
        data = path.read_bytes()
        end = 20 + struct.unpack_from("<I", data, 12)[0]
        document, binary = json.loads(data[20:end]), bytearray(data[end + 8 :])
        self._merge_images(document, binary)
        self._merge_materials(document)
        self._merge_nodes(document)
        extensions = document.setdefault("extensions", {})
        extensions[LIGHTING] = self.lighting
        if self.lights:
            extensions[PUNCTUAL] = {"lights": self.lights}
        used = {*document.get("extensionsUsed", ()), *extensions}
        materials = document.get("materials", ())
        used.update(name for each in materials for name in each.get("extensions", ()))
        document["extensionsUsed"] = sorted(used)
        text = json.dumps(document, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        if binary:
            chunks += struct.pack("<I4s", len(binary), b"BIN\0") + binary
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)

    def _merge_images(self, document: dict[str, Any], binary: bytearray) -> None:
        for png, user, key in self._images:
            span = {"buffer": 0, "byteOffset": len(binary), "byteLength": len(png)}
            binary += png + bytes(-len(png) % 4)
            document["buffers"] = [{"byteLength": len(binary)}]
            view = _append(document, "bufferViews", span)
            image = _append(document, "images", {"bufferView": view, "mimeType": "image/png"})
            user[key] = (
                image if key == "image" else _append(document, "textures", {"source": image})
            )

    def _merge_materials(self, document: dict[str, Any]) -> None:
        for material in document.get("materials", ()):
            if (index := material.get("extras", {}).pop(LIGHTING, None)) is not None:
                for layer in self._patches[index]:
                    _lay_over(material, layer)
        primitives = [each for mesh in document.get("meshes", ()) for each in mesh["primitives"]]
        if bare := [each for each in primitives if "material" not in each]:
            index = _append(document, "materials", _BARE)
            for primitive in bare:
                primitive["material"] = index

    def _merge_nodes(self, document: dict[str, Any]) -> None:
        scene = document["scenes"][document.get("scene", 0)]
        for node in document.get("nodes", ()):
            if TRUE_NAME in node.get("extras", ()):
                node["name"] = node["extras"].pop(TRUE_NAME)
        for node, ancestors in self._nodes:
            index = _append(document, "nodes", node)
            for name in ancestors:
                index = _append(document, "nodes", {"name": name, "children": [index]})
            _append(scene, "nodes", index)


def encode_srgb(linear: Any) -> Any:
    """Linear values as sRGB, clipped to 0..1."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _lay_over(owner: dict[str, Any], values: dict[str, Any]) -> None:
    """Merges nested objects. None takes a key away."""
    for key, value in values.items():
        if isinstance(value, dict):
            _lay_over(owner.setdefault(key, {}), value)
        elif value is None:
            owner.pop(key, None)
        else:
            owner[key] = value


def _append(owner: dict[str, Any], key: str, value: Any) -> int:
    owner.setdefault(key, []).append(value)
    return len(owner[key]) - 1


def _png(pixels: Any) -> bytes:
    """Blender has no Pillow, and its own writer applies the scene's colour settings."""
    height, width, channels = pixels.shape
    rows = np.rint(255 * np.clip(pixels[::-1], 0, 1)).astype(np.uint8).reshape(height, -1)
    chunks = [
        b"IHDR" + struct.pack(">IIBBxxx", width, height, 8, 2 if channels == 3 else 6),
        b"IDAT" + zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes()),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in chunks
    )
