"""Characters and expectations in a glTF's extras, and a scene file that names empties."""

import math
import random
import warnings

import pytest

import keeneye as ke
from keeneye.scenefile import schema
from keeneye.scenefile.build_world import read_scene
from keeneye.scenefile.instantiate import instantiate
from tests.formats.gltf.builder import Gltf, turn

pytestmark = pytest.mark.filterwarnings("error::keeneye.KeeneyeWarning")


@pytest.fixture
def gltf(tmp_path):
    level = Gltf(tmp_path)
    corners = [(-20, 0, -20), (-20, 0, 20), (20, 0, 20), (20, 0, -20)]
    level.node("Floor", mesh=level.mesh(corners, [0, 1, 2, 0, 2, 3]))
    return level


def empty(gltf, name, x=0, y=0, extras=None, **fields):
    return gltf.node(name, translation=[x, 0, -y], extras=extras or {}, **fields)


def read(gltf, toml=None, trust=False):
    path = gltf.glb()
    if toml is not None:
        path = gltf.write("scene.toml", f'version = 1\nlevel = "scene.glb"\n{toml}'.encode())
    return read_scene(path, {}, trust, bake=False)


def guard_with(gltf, **extras):
    empty(gltf, "Guard", extras={"mind": "guard", **extras})
    return instantiate(read(gltf), "", 0).simulation.characters[0]


def test_guard_walks_its_children_in_order_under_a_turned_and_scaled_parent(gltf):
    stops = [empty(gltf, name, x) for name, x in [("p10", 3), ("P9", 2), ("p1.001", 1), ("p1", 0)]]
    guard = empty(gltf, "Watch man", 1, extras={"mind": "Guard"}, children=stops)
    empty(gltf, "Wing", 5, children=[guard], rotation=turn((0, 1, 0), 90), scale=[2, 2, 2])
    empty(gltf, "Bystander", 9)
    simulation = instantiate(read(gltf), "", 0).simulation
    (watchman,) = simulation.characters
    assert (watchman.name, watchman.body.yaw) == ("Watch man", pytest.approx(90))
    assert watchman.mind.patrol == ((5, 2, 0), (5, 4, 0), (5, 6, 0), (5, 8, 0))
    simulation.run(6)
    assert watchman.body.position[1] > 3.5


def test_mesh_under_a_character_is_left_out_of_a_level_but_not_of_a_model(gltf):
    capsule = gltf.node("Capsule", mesh=gltf.mesh())
    empty(gltf, "Guard", 3, extras={"mind": "guard"}, children=[capsule])
    entities = [(each.name, each.kind) for each in gltf.load().entities]
    assert entities == [("Floor", None), ("Guard", "guard")]
    assert "patrol" not in read(gltf).specs[0].shortcuts
    assert len(ke.load_model(gltf.glb()).faces) == 3


@pytest.mark.parametrize(
    ("mode", "order", "round_"), [(1, [0, 1, 1, 2], [0, 1, 2, 1]), (2, None, [0, 1, 2])]
)
def test_mesh_of_lines_is_a_patrol(gltf, mode, order, round_):
    line = gltf.node("Route", mesh=gltf.mesh([(0, 0, 0), (4, 0, 0), (4, 0, -4)], order, mode=mode))
    empty(gltf, "Guard", 1, extras={"mind": "guard"}, children=[line])
    corners = [(1, 0, 0), (5, 0, 0), (5, 4, 0)]
    assert read(gltf).specs[0].shortcuts["patrol"] == [corners[each] for each in round_]


@pytest.mark.parametrize(
    "extras",
    [
        {"eye": {"fov": 70, "size": [64, 48]}, "settings": {"pause": 5}, "targets": ["a", "b"]},
        {"eye.fov": 70.0, "eye.size": [64.0, 48.0], "settings.pause": "5", "targets": "a, b"},
        {"eye": "{ fov = 70, size = [64, 48] }", "settings": '{"pause": 5}', "targets": "a,b"},
        {"eye": {"fov": "70"}, "eye.size": "64, 48", "settings.pause": 5, "targets": "('a', 'b')"},
    ],
)
def test_tables_and_lists_may_be_written_as_an_editor_allows(gltf, extras):
    guard = guard_with(gltf, **extras, color=[0, 0, 1, 1], id=7.0, torch=1)
    assert (guard._lens.fov, guard._lens.size, guard.mind.pause) == (70, (64, 48), 5)
    assert guard.mind.suspicion.foes == {"a", "b"}
    assert (guard.entity.id, guard.entity.color) == (7, (0, 0, 1))


@pytest.mark.parametrize(("torch", "lights"), [(0, 0), (1.0, 1), ("true", 1), ("False", 0)])
def test_number_or_text_is_a_flag(gltf, torch, lights):
    empty(gltf, "Guard", extras={"mind": "guard", "torch": torch})
    assert len(gltf.load().lights) == lights


@pytest.mark.parametrize(
    ("extras", "message"),
    [
        ({"patorl": "A"}, "there is no key Guard.patorl; did you mean 'patrol'?"),
        ({"eye.fvo": 3}, "there is no key Guard.eye.fvo; did you mean 'fov'?"),
        ({"fov": 90}, "it belongs inside eye, so call the property eye.fov"),
        ({"observance": 2}, "call the property settings.suspicion.observance"),
        ({"speed": "fast"}, "Guard.speed must be a number, not 'fast'"),
        ({"mind": "gaurd"}, "Guard.mind cannot be 'gaurd'; did you mean 'guard'?"),
        ({"settings.paws": 1}, "Guard.settings.paws is not a setting of Guard"),
        ({"yaw": 90}, "Guard.yaw is the empty's own; turn the empty instead"),
        ({"eye": {"fov": 1}, "eye.fov": 2}, "Guard.eye.fov is given twice"),
        ({"patrol": "Gaurd"}, "Guard.patrol: no empty is named 'Gaurd'; did you mean 'Guard'?"),
        ({"hidden_for": 1}, "Guard has both mind and hidden_for"),
        ({"model": "../../outside.glb"}, "Guard.model: "),
    ],
)
def test_mistake_names_the_file_the_empty_and_the_key(gltf, extras, message):
    with pytest.raises(ke.FileError, match=r"scene\.glb: ") as caught:
        guard_with(gltf, **extras)
    assert message in str(caught.value)


def test_other_tools_properties_are_named_and_ignored(gltf):
    with pytest.warns(ke.KeeneyeWarning, match=r"ignores Guard\.rigify, Guard\.state \(did you"):
        assert guard_with(gltf, rigify={"on": 1}, state=2, _private=1).name == "Guard"


@pytest.mark.parametrize(
    ("extras", "advice"),
    [
        ({"Mind": "guard"}, "did you mean 'mind'"),
        ({"mnd": "guard"}, "did you mean 'mind'"),
        ({"hiden_for": 3}, "did you mean 'hidden_for'"),
        ({"kind": "guard"}, "give it the property mind"),
    ],
)
def test_empty_that_was_meant_to_be_something_gives_a_warning(gltf, extras, advice):
    empty(gltf, "Other", extras={"wind": 3, "kind": "lamp post", "team": "guard"})
    empty(gltf, "Meant", extras=extras)
    with pytest.warns(ke.KeeneyeWarning, match=f"'Meant' is no character.*{advice}"):
        assert read(gltf).specs == ()


def test_mesh_with_a_mind_stays_a_mesh_and_says_so(gltf):
    gltf.node("Statue", mesh=gltf.mesh(), extras={"mind": "guard"})
    with pytest.warns(ke.KeeneyeWarning, match="only an empty can have mind"):
        assert read(gltf).world.entity("Statue").kind is None


def test_code_that_an_empty_names_runs_only_with_trust(gltf):
    ran = gltf.folder / "ran"
    code = f"open({str(ran)!r}, 'w').close()\nclass Dog:\n def think(self, moment): pass"
    gltf.write("dog.py", code.encode())
    empty(gltf, "Rex", extras={"mind": "dog.py:Dog"})
    gltf.load(trust=True)
    with pytest.raises(ke.FileError, match="is Python code; to run it, pass --trust"):
        instantiate(read(gltf), "", 0)
    assert not ran.exists()
    instantiate(read(gltf, trust=True), "", 0)
    assert ran.exists()


def test_expectation_is_at_its_empty(gltf):
    empty(gltf, "Alcove", 2, 3, {"hidden_for": "inf", "stance": "Crouching", "radius": 1})
    empty(gltf, "Hall", extras={"seen_within": 4, "box": [0, 0, 0, 2, 2, 1]})
    alcove, hall = read(gltf).expectations
    assert (alcove.name, alcove.at, alcove.radius) == ("Alcove", (2, 3, 0), 1)
    assert (alcove.seconds, alcove.stances) == (math.inf, ("crouching",))
    assert (hall.at, hall.box, hall.hidden) == (None, ((0, 0, 0), (2, 2, 1)), False)


def test_scene_file_names_empties_and_replaces_a_character_of_the_same_name(gltf):
    empty(gltf, "Post", 1, 2, rotation=turn((0, 1, 0), 180))
    empty(gltf, "Round", children=[empty(gltf, "b", 5), empty(gltf, "a", 4)])
    empty(gltf, "Old", 7, extras={"mind": "guard"})
    empty(gltf, "Kept", 8, extras={"mind": "guard"})
    empty(gltf, "crate", 9)
    scene = read(
        gltf,
        """
        props = [{ shape = "box", name = "crate", position = "b" }]
        lights = [{ type = "point", position = "Post" }]
        expectations = [{ at = "a", hidden_for = 1 }, { at = "crate", hidden_for = 1 }]
        characters = [
            { name = "Old", mind = "guard", position = "Post", patrol = "Round" },
            { mind = "guard", position = "a", patrol = ["Post", [0, 0, 0], "crate"] },
        ]
        """,
    )
    kept, old, third = scene.specs
    assert (kept.body["name"], old.body["position"], old.body["yaw"]) == ("Kept", (1, 2, 0), 180)
    assert old.shortcuts["patrol"] == [(4, 0, 0), (5, 0, 0)]
    assert third.shortcuts["patrol"] == [(1, 2, 0), (0, 0, 0), "crate"]
    assert [(e.name, e.at) for e in scene.expectations] == [("a", (4, 0, 0)), ("crate", "crate")]
    assert scene.world.entity("crate").position == (5, 0, 0)
    assert scene.world.lights[0].position == (1, 2, 0)


def test_hidden_character_is_left_out(gltf):
    empty(gltf, "Guard", extras={"mind": "guard"})
    assert [each.name for each in gltf.load(hide="Guard").entities] == ["Floor"]


def test_any_value_of_any_key_loads_or_gives_a_file_error(tmp_path):
    odd = [None, True, -1, 1e300, "", "[", "{1}", "{1: 2}", "(1,)", "[None]", "a,", "1j", "Guard"]
    odd += [
        "[" * 900 + "]" * 900,
        "9" * 5000,
        [],
        [[]],
        [1, "a"],
        {},
        {"name": 1, "type": "Object"},
    ]
    odd += [{"edges": [[0, 5]]}, {"points": [[0, 0, 1e300]] * 2, "edges": [[0, 1]]}]
    keys = [*schema.CHARACTER, *schema.EXPECTATION, "eye.size", "torch.x.", "KEENEYE_marker", ""]
    chance, refused = random.Random(0), 0
    for _ in range(400):
        gltf = Gltf(tmp_path)
        extras = {chance.choice(keys): chance.choice(odd) for _ in range(chance.randint(1, 2))}
        line = empty(gltf, "Line", extras={"KEENEYE_marker": chance.choice([*[{}] * 60, *odd])})
        defining = chance.choice([{"mind": "guard"}, {"hidden_for": 1}])
        empty(gltf, "Guard", extras=defining | extras, children=[line])
        try:
            with warnings.catch_warnings(action="ignore", category=ke.KeeneyeWarning):
                read(gltf)
        except ke.FileError:
            refused += 1
    assert 40 < refused < 360
