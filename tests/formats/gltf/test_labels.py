import pytest

import keeneye as ke
from tests.formats.gltf.builder import turn


def test_a_name_comes_from_the_node_then_its_mesh_then_its_parent(gltf):
    gltf.node("node", mesh=gltf.mesh(name="unused"))
    gltf.node(mesh=gltf.mesh(name="mesh"))
    gltf.node("parent", children=[gltf.node(mesh=gltf.mesh())])
    gltf.node(mesh=gltf.mesh())
    assert [entity.name for entity in gltf.load().entities] == ["node", "mesh", "parent", None]


def test_extras_layer_from_mesh_to_ancestors_kind_to_node(gltf):
    mesh = gltf.mesh(extras={"kind": "prop", "mass": 1, "tags": ["wood"]})
    gltf.node(mesh=mesh, extras="not an object")
    children = [
        gltf.node(mesh=mesh, extras={"mass": 2}),
        gltf.node(mesh=mesh, extras={"kind": "ammo"}),
    ]
    gltf.node(children=children, extras={"kind": "health", "private": True})
    gltf.node(mesh=gltf.mesh(), extras={"kind": 7})
    alone, inheriting, overriding, numbered = gltf.load().entities
    assert (alone.kind, inheriting.kind, overriding.kind) == ("prop", "health", "ammo")
    assert (numbered.kind, numbered.properties) == (None, {"kind": 7})
    alone.properties["tags"].append("burnt")
    assert inheriting.properties == {"kind": "health", "mass": 2, "tags": ["wood"]}


def test_patterns_reach_whole_subtrees_and_beat_extras(gltf):
    mesh = gltf.mesh()
    lid, key = gltf.node("lid", mesh=mesh, extras={"kind": "prop"}), gltf.node("key", mesh=mesh)
    gltf.node("Medkit.001", children=[lid, key])
    gltf.node("wall_COL", children=[gltf.node("hull", mesh=mesh)])
    world = gltf.load(kinds={"medkit*": "health", "key": "key"}, hide="*_col")
    assert [(each.name, each.kind) for each in world.entities] == [
        ("lid", "health"),
        ("key", "key"),
    ]


@pytest.mark.parametrize("option", [{"hide": "Medkti"}, {"kinds": {"Medkti": "health"}}])
def test_a_pattern_that_matches_nothing_warns_with_the_nearest_name(gltf, option):
    gltf.node("Medkit", mesh=gltf.mesh())
    with pytest.warns(ke.KeeneyeWarning, match="'Medkti'.*'Medkit'"):
        gltf.load(**option)


def test_a_node_that_the_file_makes_invisible_hides_its_subtree(gltf):
    gltf.node("seen", mesh=gltf.mesh())
    invisible = {"KHR_node_visibility": {"visible": False}}
    gltf.node(children=[gltf.node(mesh=gltf.mesh())], extensions=invisible)
    assert [entity.name for entity in gltf.load().entities] == ["seen"]


def test_empties_become_spawns_by_kind_or_name_but_their_groups_do_not(gltf):
    gltf.node("SpawnPad", mesh=gltf.mesh())
    first = gltf.node("SPAWN.001", translation=[1, 2, 3], rotation=turn((0, 1, 0), 90))
    gltf.node("Spawns", children=[first], translation=[10, 0, 0])
    for x, name in enumerate(["playerstart_red", "info_player_deathmatch", "Start", "despawn"]):
        gltf.node(name, translation=[x, 0, 0])
    gltf.node(children=[gltf.node(translation=[7, 0, 0])], extras={"kind": "spawn"})
    spawns = gltf.load(kinds={"Start": "spawn"}).spawns
    assert [spawn.position[0] for spawn in spawns] == [11, 0, 1, 2, 7]
    assert (*spawns[0].position, spawns[0].yaw) == pytest.approx((11, -3, 2, 90))
