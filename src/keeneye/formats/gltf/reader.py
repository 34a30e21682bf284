"""Puts a glTF file's default scene together as a world or as one model."""

from pathlib import Path

from keeneye.formats.gltf.contents import Contents
from keeneye.formats.gltf.statics import Statics, merged
from keeneye.formats.options import Options
from keeneye.geometry.mesh import Mesh
from keeneye.scene.rig import Rig
from keeneye.scene.world import World


def read_world(path: Path, options: Options) -> World:
    """An entity for each mesh node."""
    contents = Contents(path, options)
    world = World()
    statics = Statics(contents, world)
    for node in contents.shown:
        statics.add(node)
    return world


def read_model(path: Path, options: Options) -> Mesh | Rig:
    """The whole scene about the file's origin."""
    contents = Contents(path, options)
    return merged(contents, contents.shown)
