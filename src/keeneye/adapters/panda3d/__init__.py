"""Mirrors a Panda3D or Ursina scene graph. Only `mirror` can be imported without Panda3D."""

from keeneye.adapters.panda3d.mirror import Panda3DMirror

__all__ = ["Panda3DMirror"]
