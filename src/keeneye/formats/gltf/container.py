"""Opens a .gltf or .glb into its document and binary chunk (glTF 2.0, sections 3.2 and 4)."""

import struct
from typing import TypeVar

import msgspec

from keeneye.core.errors import FileError
from keeneye.formats.files import decode_text
from keeneye.formats.gltf.schema import Document, Header
from keeneye.formats.limits import MAX_ENTITIES, require_within

ValueT = TypeVar("ValueT")

MAX_JSON_CONTAINERS = 16 * MAX_ENTITIES

_READ = {
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KEENEYE_lighting",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
}
# Finer kinds of gloss, refraction, metadata and alternatives to a default: none changes much.
_WITHOUT_EFFECT = {
    "EXT_instance_features",
    "EXT_mesh_features",
    "EXT_structural_metadata",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_dispersion",
    "KHR_materials_iridescence",
    "KHR_materials_sheen",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_xmp_json_ld",
    "MSFT_lod",
}
# A texture with no other image than one of these is left out, with a warning.
_UNREAD_IMAGES = {"EXT_texture_astc", "EXT_texture_avif", "KHR_texture_basisu", "MSFT_texture_dds"}


def open_document(data: bytes) -> tuple[Document, memoryview | None]:
    """The validated document in a file's bytes, and a GLB's binary chunk."""
    binary = None
    if data.startswith(b"glTF"):
        data, binary = _split_glb(memoryview(data))
    text = decode_text(data).text.strip("\0 \t\n")
    if not text.startswith("{"):
        raise FileError("it is not glTF: it starts with neither a GLB header nor a JSON object")
    require_within(text.count("{") + text.count("["), MAX_JSON_CONTAINERS, "JSON objects and lists")
    _require_readable(decode_json(text, Header))
    return decode_json(text, Document), binary


def decode_json(text: str | msgspec.Raw, schema: type[ValueT]) -> ValueT:
    """`text` as a `schema`. It is lax, because some exporters write whole numbers as 1.0."""
    try:
        return msgspec.json.decode(text, type=schema, strict=False)
    except msgspec.ValidationError as error:
        raise FileError(f"it is not valid glTF: {error}") from None
    except msgspec.DecodeError as error:
        raise FileError(f"its JSON cannot be read: {error}") from None
    except RecursionError:
        raise FileError("its JSON is nested too deeply") from None


def _split_glb(data: memoryview) -> tuple[bytes, memoryview | None]:
    if len(data) < 20:
        raise FileError("it is truncated inside its GLB header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise FileError(f"it is GLB version {version}; keeneye reads glTF 2")
    if length > len(data):
        raise FileError(f"it is truncated: it has {len(data):,} of its {length:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    start = 12
    # JSON comes first and the binary chunk second; any others belong to extensions.
    for _ in range(2):
        if start + 8 <= length:
            size, label = struct.unpack_from("<I4s", data, start)
            start += 8 + size
            if start > len(data):
                raise FileError("it is truncated: a GLB chunk runs past the end of the file")
            chunks[label] = data[start - size : start]
    if b"JSON" not in chunks:
        raise FileError("it is a GLB without a JSON chunk")
    return bytes(chunks[b"JSON"]), chunks.get(b"BIN\0")


def _require_readable(header: Header) -> None:
    if header.asset is None:
        raise FileError("it is JSON but not glTF: it has no 'asset'")
    if str(header.asset.version).partition(".")[0] != "2":
        raise FileError(f"it is glTF version {header.asset.version!r}; keeneye reads glTF 2")
    for name in header.extensions_required:
        if name not in _READ | _WITHOUT_EFFECT | _UNREAD_IMAGES:
            raise FileError(
                f"it requires the extension {name!r}, which keeneye cannot read; "
                "export it without that extension"
            )
    if (lighting := header.extensions.lighting) and lighting.version != 1:
        raise FileError(
            f"its KEENEYE_lighting is version {lighting.version}, and this keeneye reads "
            "version 1; update keeneye, or convert the .blend again"
        )
    if isinstance(header.nodes, tuple):
        require_within(len(header.nodes), MAX_ENTITIES, "nodes")
