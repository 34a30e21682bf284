import math
import re

import pytest

import keeneye as ke
from keeneye.scenefile.build_world import read_scene
from keeneye.scenefile.instantiate import instantiate

YARD = """\
version = 1
seconds = 9
spawns = [{ position = [-2, 1, 0], yaw = 30 }, { position = [-2, -1, 0] }]
[[props]]
shape = "box"
size = [12, 12, 1]
position = [0, 0, -0.5]
[[props]]
shape = "box"
name = "parcel"
kind = "ammo"
size = 0.4
position = [3, 0, 0.2]
solid = false
[[characters]]
"""
DOG = """\
from pathlib import Path
Path(__file__).with_name("imported").touch()
class Dog:
    def __init__(self, bark, seed=None, patrol=()):
        self.bark, self.seed, self.patrol = bark, seed, patrol
    def think(self, moment): ...
class Stone: ...
"""


@pytest.fixture
def scene(tmp_path):
    def scene(text):
        (tmp_path / "dog.py").write_text(DOG)
        (tmp_path / "yard.toml").write_text(YARD + text)
        return tmp_path / "yard.toml"

    return scene


def _cast(path, seed=0):
    return instantiate(read_scene(path, {}, trust=True), "yard", seed).simulation.characters


def test_every_key_reaches_the_character(scene):
    (ann,) = _cast(
        scene(
            'name = "Ann"\nkind = "thief"\nposition = [1, 2, 0]\nyaw = 90\ncolor = [0, 0, 1]\n'
            "build = { radius = 0.4 }\neye = { fov = 60, size = [40, 30] }\nspeed = 2\n"
            "stats = { health = 1 }\ngoal = [4, 4, 0]\nsettings.caution = inf"
        )
    )
    assert (ann.name, ann.entity.kind, ann.entity.color) == ("Ann", "thief", (0, 0, 1))
    assert (*ann.body.position, ann.body.yaw) == pytest.approx((1, 2, 0, 90), abs=0.01)
    assert (ann.body.build.radius, ann.stats) == (0.4, {"health": 1})
    assert (ann.mind.goal, ann.mind.speed, ann.mind.caution) == ((4, 4, 0), 2, math.inf)


@pytest.mark.parametrize(
    ("torch", "lit"), [("false", []), ("true", [30]), ("{ intensity = 9 }", [9])]
)
def test_a_character_carries_its_torch_in_a_run_and_as_a_figure(scene, torch, lit):
    path = scene(f'name = "Ann"\ntorch = {torch}')
    for world in (instantiate(read_scene(path, {}), "yard", 0).simulation.world, ke.load(path)):
        assert [each.intensity for each in world.lights if world.carrier_of(each)] == lit


def test_a_prop_carries_a_light(scene):
    world = ke.load(scene('[[lights]]\ntype = "point"\nposition = [3, 0, 1]\ncarrier = "parcel"'))
    assert world.carrier_of(world.lights[0]).name == "parcel"


@pytest.mark.parametrize(("weight", "level"), [(1, "alert"), (0, "unaware")])
def test_a_guard_hears_the_files_sounds_and_has_its_meaning_for_their_tag(scene, weight, level):
    text = (
        'mind = "guard"\n[characters.settings.suspicion]\nwariness = 9\n'
        f'tags.bell = {{ level = "alert", weight = {weight} }}\n'
        '[[sounds]]\nposition = "parcel"\nloudness = 7\ntag = "bell"\ntime = 0.2\ninterval = 0.5\n'
        "[[sounds]]\nposition = [0, 0, 9]\nloudness = 1"
    )
    simulation, made = instantiate(read_scene(scene(text), {}), "yard", 0).simulation, []
    for _ in range(30):
        simulation.step()
        made += [
            (round(e["time"], 1), e["tag"]) for e in simulation.events if e["event"] == "sound"
        ]
    assert made == [(0, None), (0.2, "bell"), (0.7, "bell")]
    assert simulation.characters[0].mind.suspicion.level == level


def test_a_navigator_walks_to_a_named_prop_and_that_ends_the_run(scene):
    scenario = instantiate(read_scene(scene('goal = "parcel"\neye.size = [80, 60]'), {}), "yard", 0)
    simulation = scenario.simulation
    while not scenario.finished() and simulation.time < scenario.seconds:
        simulation.step()
    (walker,) = simulation.characters
    assert simulation.time < scenario.seconds == 9
    assert math.dist(walker.body.position, (3, 0, 0)) < 0.5
    assert walker.moment.percept.depth.shape == (60, 80)
    assert [event["event"] for event in simulation.events] == ["arrived"]


def test_load_shows_figures_on_free_spawns_and_imports_nothing(scene, tmp_path):
    path = scene('mind = "dog.py:Dog"\nname = "Rex"\n[[characters]]\nposition = [-2, 1, 0]')
    rex = ke.load(path).entity("Rex")
    assert (rex.position, rex.kind, rex.model) == ((-2, -1, 0), "npc", ke.figure())
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize("name", ["dog.py:Dog", "dog:Dog"])
def test_an_own_class_gets_its_settings_and_a_seed_of_its_own(scene, name):
    dog = f'mind = "{name}"\nsettings.bark = "woof"\npatrol = ["parcel", [1, 1, 0]]\n'
    path = scene(f"{dog}[[characters]]\n{dog}")
    first, second = (each.mind for each in _cast(path))
    assert first.bark == "woof"
    assert first.patrol == [pytest.approx((3, 0, 0), abs=1e-6), (1, 1, 0)]
    assert len({first.seed, second.seed, _cast(path, 1)[0].mind.seed}) == 3
    assert _cast(path)[0].mind.seed == first.seed


def test_a_scene_keeps_the_characters_of_the_one_it_builds_on(scene, tmp_path):
    scene('name = "Ann"')
    outer = tmp_path / "night.toml"
    outer.write_text('version = 1\nlevel = "yard.toml"\n[[characters]]\nname = "Bo"')
    places = {each.name: each.body.position[1] for each in _cast(outer)}
    assert places == pytest.approx({"Ann": 1, "Bo": -1})
    assert read_scene(outer, {}).seconds == 9


@pytest.mark.parametrize(
    ("text", "error_message"),
    [
        ("postion = [0, 0, 0]", "characters[0].postion; did you mean 'position'?"),
        ("torch = 1", "characters[0].torch must be true, false, or a table"),
        ("torch.intensty = 1", "characters[0].torch.intensty; did you mean 'intensity'?"),
        ("torch.range = -1", "characters[0].torch.range must"),
        ("[[sounds]]\nposition = [0, 0, 0]", "sounds[0].loudness is missing"),
        ('[[sounds]]\nposition = "parcl"\nloudness = 1', "sounds[0].position: "),
        ("[[sounds]]\nposition = [0, 0, 0]\nloudness = 1\ninterval = 0", "sounds[0].interval must"),
        ('[[lights]]\ntype = "spot"\nposition = [0, 0, 0]\ncarrier = "x"', "lights[0].carrier: "),
        ('mind = "guard"\nsettings.suspicion.tags.bell.wieght = 1', "did you mean 'weight'?"),
        ("fov = 60", "belongs inside eye"),
        ("caution = 2", "under [characters.settings]"),
        ("eye.fvo = 60", "characters[0].eye.fvo; did you mean 'fov'?"),
        ("build.radius = -1", "characters[0].build.radius must be from"),
        ("color = [2, 0, 0]", "characters[0].color must have"),
        ('mind = "gaurd"', "characters[0].mind cannot be 'gaurd'; did you mean 'guard'?"),
        (
            "settings.cation = 2",
            "settings.cation is not a setting of Navigator; did you mean 'caut",
        ),
        ("settings.caution = 0", "characters[0].settings.caution must be from 1"),
        ("settings.memory.x = 0", "characters[0].settings.memory.x is not a setting of Memory"),
        ("speed = -1", "characters[0].speed must be from 0"),
        ("speed = 1\nsettings.speed = 2", "give it once"),
        ("patrol = [[0, 0, 0]]", '[0].patrol is not a setting of Navigator; add mind = "guard"'),
        ("settings.patrol = []", 'settings.patrol is not a setting of Navigator; add mind = "g'),
        ('goal = "parcle"', "characters[0].goal: no entity is named 'parcle'; did you mean"),
        ("[[characters]]\n[[characters]]", "characters[2].position is missing"),
        ('mind = "dog.py:Dog"', "characters[0].settings.bark is missing"),
        ('mind = "dog.py:Dgo"', "has no class 'Dgo'; did you mean 'Dog'?"),
        ('mind = "dgo.py:Dog"', "no file 'dgo.py'; did you mean 'dog.py'?"),
        ('mind = "no_such_kennel.dogs:Dog"', "no module 'no_such_kennel.dogs'"),
        ('mind = "dog.py:Stone"', "has no method think"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(scene, text, error_message):
    with pytest.raises(ke.FileError, match=rf"yard\.toml: .*{re.escape(error_message)}"):
        _cast(scene(text))


def test_a_reactive_character_brings_the_rules_of_the_arena(scene):
    scenario = instantiate(read_scene(scene('mind = "reactive"\nstats.ammo = 0.5'), {}), "yard", 0)
    scenario.simulation.run(5)
    (forager,) = scenario.simulation.characters
    assert scenario.results()["pickups"] == [1]
    assert forager.stats["ammo"] > 0.5
    assert forager.stats["health"] < 1


@pytest.mark.parametrize(("targets", "level"), [("thief", "alert"), ("player", "unaware")])
def test_a_guard_suspects_its_targets_and_nobody_else(scene, targets, level):
    guard = f'mind = "guard"\nyaw = 0\ntargets = "{targets}"\nsettings.suspicion.observance = 3\n'
    thief = 'kind = "thief"\nposition = [2, 1, 0]\nspeed = 0\ncolor = [1, 0, 0]'
    simulation = instantiate(
        read_scene(scene(f"{guard}[[characters]]\n{thief}"), {}), "", 0
    ).simulation
    simulation.run(1.5)
    assert simulation.characters[0].mind.suspicion.level == level


def test_a_navigator_arrives_beside_a_solid_prop(scene):
    safe = '[[props]]\nshape = "box"\nname = "safe"\nkind = "safe"\nsize = 2\nposition = [2, 3, 1]'
    simulation = instantiate(read_scene(scene(f'goal = "safe"\n{safe}'), {}), "", 0).simulation
    simulation.run(6)
    (walker,) = simulation.characters
    assert walker.mind.status == "arrived"
    assert math.dist(walker.body.position, (2, 3, 0)) < 2.5


def test_a_scene_file_sets_forgetting(scene):
    rules = '[{ after = 5, moving = true }, { after = 30, kinds = ["npc"] }]'
    (guard,) = _cast(
        scene(f'mind = "guard"\nsettings.memory = {{ capacity = 50, rules = {rules} }}')
    )
    assert guard.mind.memory.rules == (ke.Forget(5, moving=True), ke.Forget(30, kinds=["npc"]))
    assert guard.mind.memory.capacity == 50
    with pytest.raises(ke.FileError, match=r"memory\.rules\[0\]\.aftr; did you mean 'after'"):
        _cast(scene('mind = "guard"\nsettings.memory.rules = [{ aftr = 5 }]'))
