"""Reads glTF 2.0 and GLB files, as far as sight needs them."""

from keeneye.formats.gltf.reader import read_model, read_world

__all__ = ["read_model", "read_world"]
