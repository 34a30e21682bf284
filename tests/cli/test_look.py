import json
from pathlib import Path

import pytest
from PIL import Image

import keeneye as ke

WALL = "v 5 -9 -9\nv 5 9 -9\nv 5 9 9\nv 5 -9 9\nf 1 2 3 4\n"


def scene(*names):
    """A row of boxes ahead of the origin."""
    props = "".join(
        f'[[props]]\nshape = "box"\nsize = 0.3\nname = "{name}"\nposition = [5, {i / 5 - 4}, 0]\n'
        for i, name in enumerate(names)
    )
    Path("scene.toml").write_text(f"version = 1\n{props}", "utf-8")
    return "scene.toml"


def test_demo_lists_what_it_sees_and_ends_by_naming_the_picture(run):
    status, out, err = run("look", "demo", "--out", "new/folder/a.png")
    assert (status, err) == (0, [])
    assert all(word in out for word in ("guard", "npc", "medkit", "health", "ammo", "ball"))
    assert out.splitlines()[-1] == f"Wrote {Path('new/folder/a.png')}"
    with Image.open("new/folder/a.png") as sheet:
        assert sheet.width > 2 * 640


@pytest.mark.parametrize("lens", [[], ["--panorama"], ["--fov", "30", "--size", "33x77"]])
def test_printed_flags_reproduce_the_picture(run, lens):
    first = run("look", scene("a", "b"), *lens)
    picture = Path("look.png").read_bytes()
    flags = first.out.splitlines()[-2].removeprefix("Seen from ").split()
    assert run("look", "scene.toml", *lens, *flags) == first
    assert Path("look.png").read_bytes() == picture


@pytest.mark.parametrize("at", ["-2,0,-1", "(-2, 0, -1)", "-2 0 -1", "\N{MINUS SIGN}2,0,-1e0"])
def test_json_is_all_of_stdout_and_measures_a_scaled_wall(run, at):
    Path("wall.obj").write_text(WALL)
    flags = ["--at", at, "--yaw", "-360", "--up", "z", "--scale", "2", "--size", "9x9"]
    status, out, err = run("look", "wall.obj", "--json", *flags)
    document = json.loads(out)
    assert (status, err[-1]) == (0, "Wrote look.png")
    assert document["eye"]["position"] == [-2, 0, -1]
    (wall,) = document["sightings"]
    assert (wall["covered"], wall["distance"]) == (81, pytest.approx(12))


def test_absent_flags_leave_a_scene_files_choices_alone(run):
    Path("wall.obj").write_text(WALL)
    Path("a.toml").write_text('version = 1\n[level]\npath = "wall.obj"\nscale = 3\nup = "z"')
    out = run("look", "a.toml", "--json", "--at", "0,0,0", "--yaw", 0, "--size", "9x9").out
    assert json.loads(out)["sightings"][0]["distance"] == pytest.approx(15)


def test_file_called_demo_wins_but_an_ordinary_folder_does_not(run):
    Path("demo").mkdir()
    assert "guard" in run("look", "demo").out
    Path("demo").rmdir()
    Path("demo").touch()
    assert run("look", "demo").err == ["error: demo: the file is empty"]


def test_empty_world_gives_a_sheet(run):
    assert run("look", scene()).out.startswith("Nothing is in view.")
    assert Path("look.png").is_file()


def test_names_are_printed_as_data(run):
    out = run("look", scene("[/red]x", "a\\u001b[2J\\nb\\u202e", "門" * 500)).out
    assert "[/red]x" in out
    assert "a\\x1b[2J\\nb\\u202e" in out
    assert max(map(len, out.splitlines())) < 100


def test_long_table_is_capped_and_says_so(run):
    out = run("look", scene(*["crate"] * 40), "--at", "0,0,0", "--yaw", 0).out
    assert out.count("crate") == 30
    assert "and 10 more" in out


def test_warning_is_one_line(run):
    Path("wall.obj").write_text(f"mtllib lost.mtl\n{WALL}")
    status, _, (line,) = run("look", "wall.obj")
    assert status == 0
    assert line.startswith("warning: ")
    assert "lost.mtl" in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lost.glb", "no such file"),
        ("demo --at 1,2", "--at"),
        ("demo --at 1,5,2,5,3,5", "--at"),
        ("demo --at nan,0,0", "--at"),
        ("demo --at 1e300,0,0", "--at"),
        ("demo --yaw inf", "--yaw"),
        ("demo --pitch 91", "--pitch"),
        ("demo --fov 200", "--panorama"),
        ("demo --fov 0", "fov"),
        ("demo --size 0x9", "--size"),
        ("demo --size 99999x99999", "--size"),
        ("demo --scale 2", "built in"),
        ("demo --hide floor", "built in"),
        ("a.obj --kind health", "PATTERN=KIND"),
        ("a.obj --kind a=", "PATTERN=KIND"),
        ("demo --out level.glb", ".png"),
        ("a.obj --up x", "up"),
    ],
)
def test_mistake_gets_one_line_and_no_picture(run, arguments, cause):
    status, out, (line,) = run("look", *arguments.split(), "--json")
    assert (status, out) == (1, "")
    assert cause in line
    assert not list(Path().iterdir())


def test_version_is_printed(run):
    assert run("--version") == (0, f"keeneye {ke.__version__}\n", [])


def test_real_map_is_seen_from_a_spawn(run, baseoa):
    document = json.loads(run("look", baseoa, "--map", "oa_dm1", "--json").out)
    assert sum(each["covered"] for each in document["sightings"]) > 0.9 * 160 * 120
    assert any(each["kind"] for each in document["sightings"])


ROOM = """version = 1
props = [{shape = "box", size = [10, 8, 3]}, {shape = "figure", position = [2, 0, -1.5]}]
"""


@pytest.mark.parametrize("command", ["look", "spot"])
def test_room_of_one_box_is_seen_from_inside(run, command):
    Path("room.toml").write_text(ROOM)
    x, y, z = json.loads(run(command, "room.toml", "--json").out)["eye"]["position"]
    assert max(abs(x) / 5, abs(y) / 4, abs(z) / 1.5) < 1


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--scale 100", "is 0 x 1800 x 1800 m; if that is wrong"),
        ("--scale 0.01", "is 0 x 0.18 x 0.18 m; if that is wrong"),
        ("--at 405,0,0", "--at is 400 m outside the level, which is 0 x 18 x 18 m, from 5,-9,-9"),
        ("--at -9,0,0", None),
    ],
)
def test_doubtful_units_get_the_levels_size(run, flags, warning):
    Path("wall.obj").write_text(WALL)
    status, _, err = run("look", "wall.obj", "--up", "z", *flags.split())
    assert status == 0
    assert [warning in line and "--scale" in line for line in err] == ([True] if warning else [])


def test_names_can_be_hidden_and_given_kinds(run):
    Path("a.obj").write_text(f"o Medkit.1\n{WALL}o helper\nv 4 0 0\nv 4 2 0\nv 4 0 2\nf 5 6 7\n")
    flags = ["--at", "0,0,0", "--yaw", 0, "--hide", "help*", "--kind", "Med*=health"]
    sightings = json.loads(run("look", "a.obj", "--json", *flags).out)["sightings"]
    assert [(each["name"], each["kind"]) for each in sightings] == [("Medkit.1", "health")]
