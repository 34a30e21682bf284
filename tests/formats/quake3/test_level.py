import numpy as np
import pytest

import keeneye as ke
from tests.formats.quake3.builder import NO_DRAW, NOT_SOLID, WATER, Map, load, normals, surfaces

pytestmark = pytest.mark.filterwarnings("error")


def bounds(entity):
    corners = entity.triangles().reshape(-1, 3)
    return [corners.min(axis=0).tolist(), corners.max(axis=0).tolist()]


def test_level_is_one_kindless_entity_in_metres_with_its_front_counter_clockwise(tmp_path):
    (level,) = load(tmp_path, Map(message="Hello").floor(z=16)).entities
    assert (level.name, level.kind, level.properties["message"]) == ("test", None, "Hello")
    assert bounds(level) == [[0, 0, 0.5], [2, 2, 0.5]]
    assert normals(level.triangles()).tolist() == [[0, 0, 4], [0, 0, 4]]


def test_indices_count_from_each_faces_first_vertex(tmp_path):
    world = load(tmp_path, Map().floor(z=0).floor(z=32, kind=3))
    assert world.triangles()[:, 0, 2].tolist() == [0, 0, 1, 1]
    assert len(surfaces(world)) == 1


def test_flares_and_undrawn_faces_are_left_out(tmp_path):
    level = Map().floor().floor(z=8, kind=4)
    level.shader("textures/caulk", NO_DRAW)
    assert len(load(tmp_path, level.floor(z=16, shader="textures/caulk")).triangles()) == 2


def test_quake_live_version_is_read(tmp_path):
    assert len(load(tmp_path, Map().floor().bytes(version=47)).triangles()) == 2


def test_map_without_faces_or_entities_is_an_empty_level(tmp_path):
    world = load(tmp_path, Map().bytes(text=""))
    assert (len(world.triangles()), world.spawns) == (0, [])


def test_spawn_stands_on_the_nearest_floor_beneath_it(tmp_path):
    level = Map().floor(z=-64).floor(z=32).floor(z=256)
    level.entity("info_player_deathmatch", origin="32 16 128", angle="90")
    level.entity("info_player_deathmatch", origin="16 32 0", angles="10 -45 0")
    assert load(tmp_path, level).spawns == [ke.Spawn((1, 0.5, 1), 90), ke.Spawn((0.5, 1, -2), -45)]


def test_spawn_on_a_ramp_takes_the_height_under_its_middle(tmp_path):
    level = Map().quad([(0, 0, 0), (64, 0, 32), (64, 64, 32), (0, 64, 0)])
    (spawn,) = load(tmp_path, level.entity("info_player_start", origin="32 32 99")).spawns
    assert spawn.position == (1, 1, 0.5)


def test_spawn_over_a_narrow_gap_rests_on_its_edges(tmp_path):
    level = Map().floor(high=(30, 64)).floor(low=(34, 0)).floor(z=-320)
    (spawn,) = load(tmp_path, level.entity("info_player_start", origin="32 32 40")).spawns
    assert spawn.position == (1, 1, 0)


def test_spawn_sinks_through_water(tmp_path):
    level = Map().floor(z=-32)
    level.shader("textures/water", NOT_SOLID, WATER)
    level.floor(shader="textures/water").entity("info_player_start", origin="32 32 40")
    script = "textures/water { { map textures/wall } }"
    assert load(tmp_path, level, {"scripts/a.shader": script}).spawns[0].position == (1, 1, -1)


def test_spawn_over_nothing_has_its_feet_24_units_down(tmp_path):
    level = Map().floor().entity("info_player_start", origin="320 0 56")
    assert load(tmp_path, level).spawns[0].position == (10, 0, 1)


def test_team_spawns_serve_where_deathmatch_has_none_or_a_token_one(tmp_path):
    level = Map().floor().entity("team_CTF_redspawn", origin="8 8 24", angle="1")
    assert [spawn.yaw for spawn in load(tmp_path, level).spawns] == [1]
    level.entity("info_player_deathmatch", origin="8 8 24", angle="2")
    assert [spawn.yaw for spawn in load(tmp_path, level).spawns] == [2]
    level.entity("team_CTF_bluespawn", origin="8 8 24", angle="3")
    assert [spawn.yaw for spawn in load(tmp_path, level).spawns] == [1, 3]
    level.entity("info_player_deathmatch", origin="8 8 24", angle="4")
    assert [spawn.yaw for spawn in load(tmp_path, level).spawns] == [2, 4]


@pytest.mark.parametrize(
    ("classname", "kind"),
    [
        ("item_health_mega", "health"),
        ("ammo_rockets", "ammo"),
        ("weapon_railgun", "weapon"),
        ("item_armor_shard", "armor"),
        ("item_quad", "powerup"),
        ("holdable_medkit", "powerup"),
        ("team_CTF_redflag", "flag"),
    ],
)
def test_pickup_has_a_kind_and_is_centred_on_its_position(tmp_path, classname, kind):
    world = load(tmp_path, Map().floor().entity(classname, origin="32 32 200", count="5"))
    item = world.entity(classname)
    assert (item.kind, item.properties["count"]) == (kind, "5")
    assert np.mean(bounds(item), axis=0) == pytest.approx(item.position)
    assert 0 <= bounds(item)[0][2] < 0.3


def test_pickups_share_a_mesh_and_fall_unless_suspended(tmp_path):
    level = Map().floor().entity("item_health", origin="32 32 64")
    level.entity("item_health_small", origin="32 32 64", spawnflags="1")
    level.entity("item_health_large", origin="32 32 -4")
    _, fallen, suspended, sunk = load(tmp_path, level).entities
    assert fallen.position == sunk.position == (1, 1, 15 / 32)
    assert suspended.position == (1, 1, 2)
    assert fallen.model is suspended.model


def test_items_that_are_absent_when_a_game_starts_are_left_out(tmp_path):
    level = Map().floor().entity("item_botroam").entity("weapon_bfg", targetname="gift")
    level.entity("item_quad", team="turns").entity("item_haste", team="turns")
    assert [each.name for each in load(tmp_path, level).entities] == ["test", "item_quad"]


def test_door_is_an_entity_about_its_centre_and_triggers_are_not_drawn(tmp_path):
    level = Map().floor().mover("func_door", speed="100").wall(96)
    world = load(tmp_path, level.mover("trigger_multiple").wall(128))
    _, door = world.entities
    assert (door.name, door.kind, door.position) == ("func_door", "door", (3, 0, 0))
    assert door.properties["speed"] == "100"
    assert bounds(door) == [[3, -2, -2], [3, 2, 2]]


@pytest.mark.parametrize(
    ("classname", "kind"),
    [("func_plat", "platform"), ("func_button", "button"), ("func_static", None)],
)
def test_mover_with_an_origin_pivots_there_and_carries_items(tmp_path, classname, kind):
    level = Map().mover(classname, origin="320 0 32").floor()
    _, mover, item = load(tmp_path, level.entity("ammo_cells", origin="352 32 99")).entities
    assert (mover.kind, mover.position) == (kind, (10, 0, 1))
    assert bounds(mover) == [[10, 0, 1], [12, 2, 1]]
    assert item.position == (11, 1, 1 + 15 / 32)


def test_train_starts_at_its_first_corner(tmp_path):
    level = Map().mover("func_train", origin="32 0 0", target="a").floor()
    level.entity("path_corner", targetname="a", origin="0 320 0")
    assert bounds(load(tmp_path, level).entity("func_train")) == [[0, 10, 0], [2, 12, 0]]


def test_entity_text_may_have_comments_braces_in_values_and_odd_numbers(tmp_path):
    text = """// made by hand\r\n{ "classname" "worldspawn" "message" "a } // b" }
    { "classname" "worldspawn" } { "no" "class" }
    { "ClassName" "Info_Player_Start" "origin" " 32.0f  3.2e1 +24" "angle" "nan" }"""
    world = load(tmp_path, Map().floor().bytes(text=text))
    assert world.entities[0].properties["message"] == "a } // b"
    assert world.spawns == [ke.Spawn((1, 1, 0), 0)]


def test_hide_takes_entity_and_shader_names_and_kinds_takes_entity_names(tmp_path):
    level = Map().floor().floor(z=8, shader="textures/roof").entity("ammo_cells")
    level.entity("weapon_bfg").mover("func_door").wall(96)
    world = load(tmp_path, level, hide=["*/ROOF", "ammo_*"], kinds={"*door": "gate", "wea*": "gun"})
    assert [each.kind for each in world.entities] == [None, "gate", "gun"]
    assert len(world.entities[0].triangles()) == 2


@pytest.mark.parametrize("option", [{"hide": "func_dor"}, {"kinds": {"func_dor": "gate"}}])
def test_pattern_that_matches_nothing_warns(tmp_path, option):
    with pytest.warns(ke.KeeneyeWarning, match="'func_dor' matches no .* did you mean 'func_door'"):
        load(tmp_path, Map().mover("func_door").wall(96), **option)


def test_scale_applies_to_level_movers_pickups_spawns_and_fog(tmp_path):
    level = Map().floor().fog("textures/mist", (0, 0, 0), (64, 32, 16))
    level.entity("info_player_start", origin="8 8 50").entity("ammo_cells", origin="8 8 50")
    level.mover("func_door").wall(96)
    files = {"scripts/a.shader": "textures/mist { fogparms ( 1 0 0 ) 320 }"}
    small, large = (load(tmp_path, level, files, scale=scale) for scale in (None, 1 / 8))
    assert large.triangles() == pytest.approx(4 * small.triangles())
    assert large.spawns[0].position == (1, 1, 0)
    assert (small.fog[0].box, large.fog[0].box) == (
        ((0, 0, 0), (2, 1, 0.5)),
        ((0, 0, 0), (8, 4, 2)),
    )
    assert (small.fog[0].density, large.fog[0].density) == (0.25, 0.0625)
    assert small.fog[0].color == (1, 0, 0)


def test_y_up_map_is_turned_before_things_are_dropped(tmp_path):
    level = Map().quad([(0, 32, 0), (0, 32, 64), (64, 32, 64), (64, 32, 0)])
    world = load(tmp_path, level.entity("info_player_start", origin="16 99 32"), up="y")
    assert bounds(world.entities[0]) == [[0, -2, 1], [2, 0, 1]]
    assert surfaces(world)[0].normals.tolist() == [[0, 0, 1]] * 4
    assert world.spawns[0].position == (0.5, -1, 1)
