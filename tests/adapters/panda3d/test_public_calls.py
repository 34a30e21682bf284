"""The mirror is a client of keeneye's public interface, as any other engine's would be."""

import ast
from pathlib import Path

import numpy as np
import pytest

import keeneye as ke
from tests.adapters.panda3d import scenery
from tests.adapters.panda3d.scenery import card, core
from tests.test_structure import foreign_uses

FOLDER = Path(ke.__file__).parent / "adapters" / "panda3d"
TREES = {path.name: ast.parse(path.read_text("utf-8")) for path in FOLDER.glob("*.py")}
# These check arguments, do arithmetic or name types. None of them can reach a world.
PLAIN_PACKAGES = ("keeneye.adapters.panda3d", "keeneye.core")
PLAIN_NAMES = {"transform", "AlphaMode", "Wrap", "Options", "checked_options"}


def test_it_imports_only_public_names_and_uses_no_private_member():
    nodes = [node for tree in TREES.values() for node in ast.walk(tree)]
    whole = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    imported = {
        each.name
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("keeneye")
        for each in node.names
        if not node.module.startswith(PLAIN_PACKAGES)
    }
    assert "World" in imported
    assert imported - PLAIN_NAMES <= set(ke.__all__)
    assert not [name for name in whole if name.startswith("keeneye")]
    assert foreign_uses(TREES) == []


def drawn_vertices(root):
    """As Panda3D itself skins them."""
    points, thread = [], core.Thread.get_current_thread()
    for path in root.find_all_matches("**/+GeomNode"):
        for geom in path.node().get_geoms():
            data = geom.get_vertex_data().animate_vertices(True, thread)
            reader, mat = core.GeomVertexReader(data, "vertex"), path.get_mat(root)
            for index in [
                i for p in geom.decompose().get_primitives() for i in p.get_vertex_list()
            ]:
                reader.set_row(index)
                points.append(tuple(mat.xform_point(reader.get_data3())))
    return np.sort(points, axis=0)


@pytest.mark.parametrize("stretched", [False, True])
def test_an_actor_is_posed_by_its_joints_as_panda3d_poses_it(root, stretched):
    from direct.actor.Actor import Actor

    panda = Actor("models/panda-model", {"walk": "models/panda-walk4"})
    panda.reparent_to(root)
    panda.set_scale(0.002)
    held = card(panda.expose_joint(None, "modelRoot", panda.get_joints()[9].name), half=50)
    held.set_sz(2 if stretched else 1)
    panda.set_tag("kind", "npc")
    mirror, models = ke.Panda3DMirror(root, scale=0.5), set()
    for frame in (0, 7, 20):
        reads = mirror._sync.models.reads
        panda.pose("walk", frame)
        mirror.update(0.05)
        found = np.sort(mirror.world.triangles().reshape(-1, 3), axis=0)
        assert found == pytest.approx(0.5 * drawn_vertices(root), abs=1e-4)
        assert (mirror._sync.models.reads > reads) == stretched
        models.add(mirror.entity(panda).model)
    view = ke.see(mirror.world, mirror.eye(scenery.camera(root, (4, 0, 1), (0, 0, 0.5))))[0]
    assert view.velocity.any()
    assert stretched or [len(each.joints) > 10 for each in models] == [True]


def test_an_actor_whose_slider_starts_to_move_is_then_posed_by_its_vertices(root):
    panda = scenery.actor(root)
    slider, mirror = panda.control_joint(None, "modelRoot", "SK_head.9"), ke.Panda3DMirror(root)
    shapes = []
    for amount in (0, 1, 0.5, 0):
        slider.set_x(amount)
        mirror.update(0.1)
        shapes.append(np.sort(mirror.world.triangles().reshape(-1, 3), axis=0))
        assert shapes[-1] == pytest.approx(drawn_vertices(root), abs=1e-4)
    assert np.abs(shapes[1] - shapes[0]).max() > 1e-3


@pytest.mark.parametrize("way", ["node", "vertices"])
def test_part_of_an_entity_has_a_velocity_only_while_it_moves(root, way):
    crate = root.attach_new_node("crate")
    crate.set_tag("kind", "crate")
    lid, data = scenery.square(crate, hint=core.Geom.UH_dynamic)
    mirror = ke.Panda3DMirror(root)
    eye, speeds = mirror.eye(scenery.camera(root)), []
    for y in (0, 0.1, 0.2, 0.2, 0.2, 0.4, 0.4):
        corners = [(-1, y, -1), (1, y, -1), (1, y, 1), (-1, y, 1)]
        lid.set_y(y) if way == "node" else scenery.write(data, "vertex", corners)
        mirror.update(0.05)
        speeds.append(ke.see(mirror.world, eye)[0].velocity[60, 80, 1])
    assert speeds == pytest.approx([0, 2, 2, 0, 0, 4, 0], abs=1e-2)
