"""Motion capture: a BVH recording, as a figure built round its bones."""

from keeneye.formats.mocap.reader import read_model, read_world

__all__ = ["read_model", "read_world"]
