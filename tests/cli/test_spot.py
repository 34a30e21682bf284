import json
import math
import zipfile
from pathlib import Path

import pytest
from PIL import Image

import keeneye as ke
from keeneye.animation.humanoid_clips import _POSTURES
from keeneye.samples.demo import demo_world
from keeneye.sim.reaction_time import STANCES

FLOOR = "v -20 -20 0\nv 20 -20 0\nv 20 20 0\nv -20 20 0\nf 1 2 3 4\n"


@pytest.fixture
def spot(run):
    def spot(*arguments):
        status, out, err = run("spot", *arguments, "--json")
        assert (status, err[-1]) == (0, "Wrote spot.png")
        return json.loads(out)

    return spot


@pytest.fixture
def floor(run):
    Path("floor.obj").write_text(FLOOR)
    return "floor.obj", "--up", "z"


def test_demo_prints_the_measures_and_ends_by_naming_the_picture(run):
    status, out, err = run("spot", "demo")
    assert (status, err) == (0, [])
    starts = {line.split()[0] for line in out.splitlines() if line}
    assert starts >= {"guard", "covered", "pixels", "fraction", "mean", "parts", "shadow", "Motion"}
    assert "alert in" in out
    assert "no lights" not in out
    assert out.splitlines()[-1] == "Wrote spot.png"


def test_guard_is_the_chosen_one_at_the_best_moment_of_its_round(spot, run):
    Path("yard.toml").write_text("""
        version = 1
        props = [{ shape = "box", size = [30, 30, 0.2], position = [0, 0, -0.1] }]
        characters = [
            { name = "walker", mind = "guard", position = [0, 0, 0], patrol = [[0,0,0], [4,0,0]] },
            { name = "dozer", mind = "guard", position = [0, 5, 0], eye = { fov = 40 } },
            { kind = "player", position = [9, 9, 0], color = [1, 0, 0] },
        ]
    """)
    walker, dozer = (
        spot("yard.toml", "--guard", name, "--figure", "-6,0,0") for name in ("walker", "dozer")
    )
    assert walker["verdict"] == "seen and recognised"  # though it starts with its back turned
    assert walker["eye"]["position"][0] < 1
    assert abs(walker["eye"]["yaw"]) > 135
    assert (dozer["covered"], dozer["stimulus"], dozer["eye"]["fov"]) == (0, 0, 40)
    for flags, message in [
        (["--guard", "wlaker", "--figure", "0,0,0"], "did you mean 'walker'?"),
        (["--guard", "walker"], "--guard needs --figure"),
        (["--guard", "walker", "--fov", 30], "give --guard or --fov, not both"),
    ]:
        status, _, err = run("spot", "yard.toml", *flags)
        assert (status, message in err[-1]) == (1, True)


def test_bare_view_has_the_eyes_own_pixels(run):
    flags = "--target", "medkit", "--at", "1,0,1.6", "--yaw", 0, "--view", "view.png"
    assert run("spot", "demo", *flags).out.endswith("Wrote spot.png, view.png\n")
    own = ke.see(demo_world(), ke.Eye((1, 0, 1.6)))[0].color
    with Image.open("view.png") as both:
        assert both.size == (320, 120)
        assert both.getpixel((80, 100)) == pytest.approx(255 * own[100, 80], abs=1)


def test_json_and_sheet_are_the_librarys_own(spot):
    document = spot("demo", "--target", "medkit", "--at", "1,0,1.6", "--yaw", 0, "--threshold", 0.2)
    world = demo_world()
    seen = ke.visibility(world, ke.Eye((1, 0, 1.6)), world.entity("medkit"), threshold=0.2)
    for name in ("covered", "pixels", "shadow", "fraction", "mean", "stimulus"):
        assert document[name] == pytest.approx(getattr(seen, name))
    assert document["seconds_to"]["alert"] > 0
    with Image.open("spot.png") as sheet:
        assert sheet.tobytes() == ke.explain(seen).tobytes()


@pytest.mark.parametrize("level", [["demo"], ["floor.obj", "--up", "z", "--clip", "walk"]])
def test_printed_flags_reproduce_the_result(run, floor, level):
    first = run("spot", *level)
    flags = first.out.splitlines()[-2].removeprefix("Seen with ").split()
    assert run("spot", *level, *flags) == first


def test_eye_faces_the_figure_and_the_figure_faces_the_eye(spot, floor):
    document = spot(*floor, "--figure", "3,3,0", "--at", "0,0,1.6")
    assert document["eye"]["yaw"] == pytest.approx(45, abs=0.5)  # His toes shift his middle.
    assert document["target"]["yaw"] == pytest.approx(-135)
    assert document["eye"]["pitch"] == pytest.approx(-math.degrees(math.atan(0.7 / 4.24)), abs=0.2)


def test_figure_is_stood_in_the_view_that_was_asked_for(spot, floor):
    document = spot(*floor, "--at", "0,0,1.6", "--yaw", 180)
    assert document["target"]["position"][0] < -2
    assert document["covered"] > 50


def test_unlit_level_is_measured_as_it_is_and_says_so(run, spot, floor):
    assert "no lights" in run("spot", *floor).out
    above = (*floor, "--figure", "0,0,0", "--at", "1,0,4")
    Path("floor.obj").write_text(f"mtllib a.mtl\nusemtl red\n{FLOOR}")
    Path("a.mtl").write_text("newmtl red\nKd 1 0 0\n")
    for color in ("red", "#f00", "1,0,0"):
        document = spot(*above, "--color", color)
        assert (document["lit"], document["pixels"]) == (False, 0)
        assert document["covered"] > 50
        assert document["seconds_to"]["curious"] is None


def test_clip_sets_the_pose_and_the_pace(spot, floor):
    scene = (*floor, "--figure", "6,0,0", "--at", "0,0,1.6", "--facing", 90, "--clip")
    stand, walk = spot(*scene, "stand"), spot(*scene, "walk")
    assert walk["target"]["velocity"] == pytest.approx((0, 1.4, 0), abs=1e-6)
    assert walk["seconds_to"]["alert"] < stand["seconds_to"]["alert"]
    assert {name: p.step.speed if p.step else 0 for name, p in _POSTURES.items()} == STANCES


def test_level_geometry_is_measured_by_id_but_alarms_nobody(run):
    out = run("spot", "demo", "--target", demo_world().entity("crate").id).out
    assert out.startswith("crate")
    assert "level geometry" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("demo --target gaurd", "'guard'"),
        ("demo --target 999", "999"),
        ("demo --target lamp", "use an id"),
        ("demo --target guard --figure 1,1,0", "not both"),
        ("demo --figure 1,1", "--figure"),
        ("demo --figure 1e30,1,0", "--figure"),
        ("demo --color 255,0,0", "--color"),
        ("demo --color blurple", "--color"),
        ("demo --color #00000080", "--color"),
        ("demo --clip wlak", "'walk'"),
        ("demo --target medkit --clip walk", "plain mesh"),
        ("demo --facing nan", "--facing"),
        ("demo --threshold -1", "--threshold"),
        ("floor.obj --up z --at 0,0,2 --yaw 0 --pitch 90", "no floor"),
    ],
)
def test_mistake_gets_one_line_and_no_picture(run, floor, arguments, cause):
    status, out, (line,) = run("spot", *arguments.split())
    assert (status, out) == (1, "")
    assert cause in line
    assert not Path("spot.png").exists()


@pytest.mark.parametrize("command", ["look", "spot"])
@pytest.mark.parametrize("arguments", ["", "demo --yaw x", "demo --jsno", "demo --at", "demo more"])
def test_misuse_gets_one_line(run, command, arguments):
    status, out, (line,) = run(command, *arguments.split())
    assert (status, out) == (2, "")
    assert line.startswith("error: ")


def test_no_arguments_get_the_help(run):
    assert "spot" in run().out


@pytest.mark.parametrize("choice", [[], ["--map", "zzzzzzzz"]])
def test_every_map_of_a_folder_is_listed(run, choice):
    names = [f"arena{number:02}" for number in range(30)]
    with zipfile.ZipFile("a.pk3", "w") as pk3:
        for name in names:
            pk3.writestr(f"maps/{name}.bsp", b"")
    status, _, (line,) = run("spot", ".", *choice)
    assert status == 1
    assert line.endswith(", ".join(map(repr, names)))


def test_figure_is_stood_in_full_view_on_a_real_map(spot, baseoa):
    document = spot(baseoa, "--map", "oa_dm1")
    assert document["target"]["placed"]
    assert document["parts"]["head"]
    assert document["parts"]["legs"]


def test_target_as_large_as_the_level_is_watched_from_inside(spot):
    assert spot("demo", "--target", "floor")["covered"] > 2000


def test_an_eye_inside_a_character_is_its_own(run, spot, floor):
    Path("yard.toml").write_text(
        'version = 1\n[level]\npath = "floor.obj"\nup = "z"\n'
        + "".join(
            f'[[props]]\nshape = "figure"\nname = "{name}"\nkind = "npc"\nposition = [{x}, 0, 0]\n'
            for name, x in (("watcher", 0), ("thief", 4))
        )
    )
    seen = spot("yard.toml", "--at", "0,0,1.65")
    assert seen["target"]["name"] == "thief"
    assert seen["covered"] > 100
    looked = json.loads(run("look", "yard.toml", "--at", "0,0,1.65", "--yaw", 0, "--json").out)
    assert [each["name"] for each in looked["sightings"] if each["kind"]] == ["thief"]


def test_times_by_distance_and_stance_are_those_of_a_guard_who_stands_there(run, spot, floor):
    scene = *floor, "--figure", "6,0,0", "--at", "0,0,1.65", "--color", "1,0,0"
    rows = spot(*scene, "--observance", 0.5)["reactions"]
    table = {(each["distance"], each["stance"]): each["seconds_to"]["alert"] for each in rows}
    assert table[10, "run"] < table[10, "stand"] < table[10, "crouch"] < table[15, "crouch"]
    world, guard = ke.load("floor.obj", up="z"), ke.Suspicion(observance=0.5)
    world.add(ke.figure(), kind="npc", position=(6, 0, 0), yaw=180, color=(1, 0, 0)).play("crouch")
    (percept,) = ke.perceive(world, ke.Eye((-4, 0, 1.65), (10, 0, -0.75)), guard)
    events = [event for tick in range(99) for event in guard.update(percept, tick / 10)]
    assert table[10, "crouch"] == pytest.approx(events[-1].time, rel=0.1)
    header, nearest, *_ = run("spot", *scene).out.partition("keeps still:\n")[2].splitlines()
    assert (header.split(), nearest.split()[:2]) == (list(STANCES), ["2", "m"])
