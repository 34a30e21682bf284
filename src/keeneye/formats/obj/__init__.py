"""Wavefront OBJ files and their MTL material libraries."""

from keeneye.formats.obj.reader import read_model, read_world

__all__ = ["read_model", "read_world"]
