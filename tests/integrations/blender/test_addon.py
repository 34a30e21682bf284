"""The add-on in Blender, installed from its zip. Its drawing needs a window, so is not run."""

import os
import re
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

import keeneye as ke
from keeneye.scenefile.build_world import read_scene
from shipping.blender_addon import SOURCE, build_addon

TUTORIAL = Path(__file__).parents[3] / "docs/start/level-design.md"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses sh and /proc")


@pytest.fixture
def in_blender(blender, tmp_path):
    """Runs a script, with `body` as the shell script that is the command. Returns its folder."""

    def run(script, body):
        work, command = tmp_path / "my levels", tmp_path / "keeneye"
        for folder in (work, tmp_path / "temporary", tmp_path / "user"):
            folder.mkdir()
        command.write_text(f"#!/bin/sh\n{textwrap.dedent(body)}")
        command.chmod(0o755)
        code = (
            f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
            "from editor import *\n"
            f"addon, chosen = install({str(build_addon(tmp_path))!r}, {str(command)!r})\n"
            f"session, ops = addon.session, bpy.ops.keeneye\n{textwrap.dedent(script)}\nos._exit(0)"
        )
        (tmp_path / "script.py").write_text(code)
        program = ["--background", "--python-exit-code", "1", "--python"]
        own = {"BLENDER_USER_RESOURCES": tmp_path / "user", "TMPDIR": tmp_path / "temporary"}
        done = subprocess.run(
            [blender, *program * (not Path(blender).name.startswith("python")), "../script.py"],
            cwd=work,
            env=os.environ | own | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr[-3000:]
        return work

    return run


def test_addon_has_the_packages_version():
    manifest = tomllib.loads((SOURCE / "blender_manifest.toml").read_text("utf-8"))
    assert manifest["version"] == ke.__version__


def test_tutorial_goes_from_an_empty_file_to_a_failing_and_then_a_passing_expectation(in_blender):
    text = TUTORIAL.read_text("utf-8")
    places = dict(re.findall(r"^\| (?:\w+ > )?([\w ]+) \| ([-\d., ]+) \|", text, re.MULTILINE))
    scale, color = re.search(r"Scale (.*?)\. .*RGB (.*?) \|", text).groups()
    watts, degrees = re.search(r"Power (\d+) W.*Size (\d+)", text).groups()
    failing, passing = re.findall(r"panel says \*\*(.*?)\*\*", text)
    in_blender(
        f"""
        def add(operator, location):
            operator()
            bpy.context.object.location = location
            return bpy.context.object

        def color_at(x, y):
            corners, colors = session.audit.results.tiles("curious_s", "standing", 0)
            nearest = abs(corners.reshape(-1, 6, 3).mean(axis=1) - (x, y, 0)).sum(axis=1).argmin()
            return bytes(round(255 * each) for each in colors[6 * nearest]).hex()

        room = add(bpy.ops.mesh.primitive_cube_add, ({places["Cube"]}))
        room.scale, room.active_material = ({scale}), bpy.data.materials.new("Walls")
        room.active_material.use_nodes = True
        room.active_material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = {color}, 1
        lamp = add(lambda: bpy.ops.object.light_add(type="SPOT"), ({places["Spot"]}))
        lamp.data.energy, lamp.data.spot_size = {watts}, {degrees} / 57.3
        add(ops.add_guard, ({places["Guard"]}))
        add(ops.add_stop, ({places["Patrol Stop"]}))
        add(ops.add_expectation, ({places["Hidden Here"]}))
        bpy.ops.wm.save_as_mainfile(filepath=str(Path("room.blend").absolute()))

        chosen.spacing, before = 1, fingerprint()
        ops.audit()
        assert session.is_busy
        assert len(wait()) > 2
        assert (session.error, session.warnings, session.is_stale) == (None, [], False)
        assert {failing!r} in sidebar() and "Guard can be curious" in sidebar()
        assert (color_at(-4, 2), color_at(4, 2.5)) == ("f9e04c", "1d4a5e")  # yellow, dark blue
        bpy.context.scene.cursor.location = -4, 2, 0
        assert "Guard is alert in" in sidebar()
        chosen.guard = "Guard"
        ops.show_view()
        wait()
        assert session.view.caption == "Guard's best view, standing: seen and recognised"
        assert session.view.pixels.shape == (120, 320, 4) and session.view.pixels[..., :3].any()
        assert fingerprint() == before

        lamp.location = {places["The lamp"]}  # This is not saved.
        bpy.context.view_layer.update()
        assert "The level has changed" in sidebar()
        ops.audit()
        wait()
        assert {passing!r} in sidebar() and "The level has changed" not in sidebar()
        assert color_at(-4, 2) == "1d4a5e"
        bpy.context.scene.cursor.location = -4, 2, 3  # on the roof
        assert "No guard ever grows curious." in sidebar()
        assert len(temporary_files()) == 1
        bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
        assert session.audit is None and temporary_files() == []
        """,
        f"""
        export PYTHONPATH='{os.environ.get("PYTHONPATH", "")}'
        if [ "$1" = audit ]; then set -- "$@" --workers 1; fi
        exec '{sys.executable}' -m keeneye "$@"
        """,
    )


def test_command_is_followed_cancelled_and_reported_and_leaves_nothing_behind(in_blender):
    in_blender(
        """
        def told():
            return Path(os.environ["TOLD"]).read_text().splitlines()

        def start():
            ops.audit()
            wait(lambda: session.progress == ("Measuring", 0.25))
            assert "Measuring" in sidebar() and not ops.audit.poll()
            return told()[:2]

        os.environ["TOLD"] = str(Path.cwd().parent / "told")
        pids = start()  # of a file that was never saved
        assert all(map(is_running, pids))
        ops.cancel()
        wait()
        assert all(map(has_ended, pids)) and (session.error, temporary_files()) == (None, [])

        os.environ["DEAF"], addon.command._GRACE = "1", 0.2
        pids = start()
        ops.cancel()
        wait()
        assert all(map(has_ended, pids))

        bpy.data.images.new("", 1, 1).save(filepath=str(Path.cwd() / "wall.png"))
        bpy.ops.wm.save_as_mainfile(filepath=str(Path("keep.blend").absolute()))
        bpy.data.images.load("//wall.png").use_fake_user = True
        os.environ["FAIL"] = "1"
        ops.audit()
        wait()
        assert (session.error, session.warnings) == ("Guard.mind is code; pass --trust", ["dim"])
        assert "trust" in sidebar().splitlines() and "--trust" not in told()
        assert Path(told()[2]) == Path.cwd().parent  # It holds both the copy and the texture.

        ops.add_guard()
        bpy.context.object["mind"], chosen.trust, before = "dog.py:Dog", True, fingerprint()
        ops.audit()
        wait()
        assert Path(told()[4]).parent == Path.cwd() and "--trust" in told()
        assert fingerprint() == before
        bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
        assert not chosen.trust

        command, chosen.command = chosen.command, "/no/such/keeneye"
        assert "Give its path under Preferences" in refusal(ops.audit)
        chosen.command = command
        del os.environ["FAIL"], os.environ["DEAF"]
        pids = start()
        bpy.ops.preferences.addon_disable(module=PACKAGE)
        assert all(map(has_ended, pids)) and temporary_files() == []
        """,
        """
        test -s "$2" || exit 9
        if [ "$DEAF" ]; then trap '' TERM; fi
        if [ -z "$FAIL" ]; then sleep 100 & fi
        printf '%s\\n' $$ "$!" "$(pwd -P)" "$@" > "$TOLD"
        echo "warning: $2: dim" >&2
        if [ "$FAIL" ]; then echo "error: $2: Guard.mind is code; pass --trust" >&2; exit 1; fi
        echo '{"doing": "Measuring", "done": 1, "total": 4}' >&2
        wait
        """,
    )


@pytest.mark.filterwarnings("error::keeneye.KeeneyeWarning")
def test_what_the_buttons_add_is_what_keeneye_reads(in_blender):
    folder = in_blender(
        """
        scene = bpy.context.scene
        scene.unit_settings.scale_length = 0.5
        bpy.ops.mesh.primitive_plane_add(size=100, location=(0, 0, 2))
        bpy.ops.object.light_add(type="SUN")
        assert not ops.add_stop.poll()
        scene.cursor.location = 2, 4, 9
        ops.add_guard(yaw=3.14159265 / 2)
        for key in addon.marker_operators.GUARD_KEYS:
            ops.set_key(target="Guard", key=key)
        assert "Observance" in sidebar()
        for x in range(4, 26, 2):
            ops.add_stop(location=(x, 0, 2))
            bpy.data.objects[0].name = "A guard"
        ops.add_guard(location=(0, 0, 2))
        ops.add_curve(location=(0, 8, 2))
        ops.add_spawn()
        ops.add_expectation(expects="seen_within", seconds=3, extent="CUBE")
        ops.set_key(target="Seen here", key="stance", choice="crouching")
        assert "Seen Within" in sidebar()
        bpy.ops.wm.save_as_mainfile(filepath=str(Path("level.blend").absolute()))
        """,
        "",
    )
    scene = read_scene(folder / "level.blend", {}, bake=False)
    first, second = sorted(scene.specs, key=lambda each: each.body["name"])
    assert (first.body["position"], first.body["yaw"]) == ((1, 2, 1), 90)
    assert first.shortcuts["patrol"] == [(1, 2, 1), *((x, 0, 1) for x in range(2, 13))]
    assert (first.settings["suspicion"], first.body["eye"].far) == ({"observance": 1}, 30)
    assert second.shortcuts["patrol"] == [(0, 0, 1), (0, 4, 1)]
    assert [each.position for each in scene.world.spawns] == [(1, 2, 1)]
    (seen,) = scene.expectations
    assert (seen.box, seen.seconds, seen.stances) == (((0, 1, 0), (2, 3, 2)), 3, ("crouching",))
