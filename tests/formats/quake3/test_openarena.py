import zipfile

import numpy as np
import pytest

import keeneye as ke
from tests.formats.quake3.builder import normals, surfaces

pytestmark = pytest.mark.filterwarnings("ignore:.* lacks .* of its textures")


def map_names(folder):
    names = set()
    for path in folder.glob("*.pk3"):
        with zipfile.ZipFile(path) as archive:
            names |= {name for name in archive.namelist() if name.endswith(".bsp")}
    return sorted(names)


def test_every_map_loads_and_shows_its_floor_from_a_spawn(baseoa):
    names = map_names(baseoa)
    assert len(names) >= 50
    for name in names:
        world = ke.load(baseoa, map=name)
        spawn = world.spawns[0]
        position, yaw = np.add(spawn.position, (0, 0, 1.5)), np.radians(spawn.yaw)
        ahead = ke.Eye(position=position, forward=(np.cos(yaw), np.sin(yaw), 0), size=(40, 30))
        down = ke.Eye(position=position, forward=(0, 0, -1), up=(1, 0, 0), fov=60, size=(40, 30))
        view, floor = ke.see(world, [ahead, down])
        assert (view.ids == world.entities[0].id).mean() > 0.1, name
        assert view.color.max() > 0.05, name
        underfoot = [each.id for each in world.entities if "origin" not in each.properties]
        depths = floor.depth[np.isin(floor.ids, underfoot)]  # past any pickup
        assert np.median(depths) == pytest.approx(1.5, abs=0.3), name


def test_patches_and_faces_are_wound_as_the_compilers_normals_say(baseoa):
    for surface in surfaces(ke.load(baseoa, map="oa_thor")):
        facing = normals(surface.vertices[surface.faces]) * surface.normals[surface.faces].sum(
            axis=1
        )
        assert (facing.sum(axis=1) > 0).mean() > 0.9
