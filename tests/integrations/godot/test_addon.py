"""The add-on in real Godot. Most tests are in GDScript, in project/cases, and share one run."""

import os
import re
import shutil

import pytest

from benchmarks.godot_project import ROOT, SCRIPTS, make_project, results_in, run_godot
from benchmarks.in_godot import compared

pytestmark = pytest.mark.skipif(
    not os.environ.get("KEENEYE_GODOT"), reason="set KEENEYE_GODOT to Godot 4"
)
HEADLESS = "--headless", "--fixed-fps", "20"


def assert_no_complaint(output):
    assert not re.search("ERROR|WARNING", output), output


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("godot")
    assert_no_complaint(make_project(folder))
    return folder


def test_every_case_passes(project):
    scripts = "".join(each.read_text() for each in SCRIPTS.glob("cases/*.gd"))
    output = run_godot(project, *HEADLESS, "--script", "run.gd")
    failures = {each["name"]: each["failures"] for each in results_in(output)}
    assert failures == {name: [] for name in re.findall(r"(?m)^func (test_\w+)", scripts)}
    assert not re.search("leaked|still in use", output)


def write_guides_scene(folder):
    """The guide's script, and one that adds the nodes in its table."""
    guide = (ROOT / "docs/guides/godot.md").read_text()
    lesson = guide[guide.index("## A guard fooled") : guide.index("## From code")]
    lines = ["static func build(root: Node) -> void:", "var node"]
    for path, kind, settings in re.findall(r"(?m)^\| `(\S+)` \| `(\w+)` \|(.*)\|$", lesson):
        parent, _, name = f"./{path}".rpartition("/")
        lines += [f"node = {kind}.new()", f'node.name = "{name}"']
        lines += [f"node.{each}" for each in re.findall("`(.+?)`", settings)]
        lines.append(f'root.get_node("{parent}").add_child(node)')
    (folder / "guide_nodes.gd").write_text("\n\t".join(lines))
    (folder / "guide_root.gd").write_text(re.search(r"(?s)```gdscript\n(.*?)```", lesson)[1])


def test_the_guides_guard_misses_the_player_until_it_leaves_the_shadow(project):
    write_guides_scene(project)
    output = run_godot(project, *HEADLESS, "--script", "guide.gd")
    assert_no_complaint(output)
    assert results_in(output) == [{"meter": 0, "z": -3}, {"level": "alert"}]
    assert re.findall(r"The guard is (\w+)", output) == ["curious", "searching", "alert"]


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="install xvfb")
def test_a_sensors_view_is_about_as_bright_as_godots_own_picture(project):
    scenes = compared(project, "gl_compatibility", 0, ["night", "day", "panorama", "bare"])
    assert [each["median"] for each in scenes] == pytest.approx([1] * 4, abs=0.2)
