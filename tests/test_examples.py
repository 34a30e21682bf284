"""Every example, every Python sample in the docs, and the tutorial's commands run as written."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from keeneye.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text("utf-8")) and page.parent.name != "reference"
]
# Public files that stand in for the reader's own.
STAND_INS = {"level.glb": "kits/godot/zdm2.glb", "Fox.glb": "khronos/Fox.glb"}
TUTORIAL = ROOT / "docs/start/tutorial.md"
ROOM = ROOT / "examples/blender/room.blend"  # what Blender 4.5 saves from room.py


@pytest.fixture
def enter_folder(request, tmp_path, monkeypatch):
    """Moves to an empty folder, and puts there the files that some code expects."""

    def enter(code):
        for name, source in STAND_INS.items():
            if f'"{name}"' in code:
                shutil.copy(request.getfixturevalue("corpus") / source, tmp_path / name)
        if f'"{ROOM.name}"' in code:
            request.getfixturevalue("blender")
            shutil.copy(ROOM, tmp_path)
        if '"KEENEYE_BASEOA"' in code or '"baseoa"' in code:
            baseoa = request.getfixturevalue("baseoa").resolve()
            (tmp_path / "baseoa").symlink_to(baseoa)
            monkeypatch.setenv("KEENEYE_BASEOA", str(baseoa))
        if 'device="gpu"' in code:
            request.getfixturevalue("gpu")
        monkeypatch.chdir(tmp_path)

    return enter


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_runs_and_prints_something(script, enter_folder, capfd):
    enter_folder(script.read_text("utf-8"))
    runpy.run_path(str(script), run_name="__main__")
    assert capfd.readouterr().out


@pytest.mark.filterwarnings("ignore:level.glb.*pattern")  # A stand-in has names of its own.
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_samples_of_a_page_run_in_order(page, enter_folder):
    text = page.read_text("utf-8")
    enter_folder("".join(BLOCK.findall(text)))
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # A traceback then cites the page.
        exec(compile(padding + block[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("level", [ROOM, ROOM.with_suffix(".glb")], ids=lambda path: path.name)
def test_tutorials_commands_do_what_it_says(enter_folder, capsys, level):
    """The .glb is what `keeneye convert` makes of the .blend."""
    text = TUTORIAL.read_text("utf-8").replace(ROOM.name, level.name)
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    (scene,) = [code for language, code in blocks if language == "toml"]
    (table,) = [code for language, code in blocks if not language]
    enter_folder(scene)
    shutil.copy(level, level.name)
    Path("room.toml").write_text(scene, "utf-8")

    printed = []
    for line in "".join(code for language, code in blocks if language == "sh").splitlines():
        command, *arguments = shlex.split(line)
        with pytest.raises(SystemExit) as stop:  # One worker saves starting processes.
            main(arguments + ["--workers", "1"] * (arguments[0] == "audit"))
        out, err = capsys.readouterr()
        assert (command, stop.value.code, "warning" in err) == ("keeneye", 0, False), err
        printed.append(out)

    look, run, lit, dark, _ = printed
    assert table in look
    assert re.search(r"watchman: .*chasing; alert", run)
    assert "seen and recognised" in lit
    assert "in the line of sight, but blends in" in dark
    standing = json.loads(Path("out/audit.json").read_text("utf-8"))["stances"]["standing"]
    assert standing["blind_m2"] > 0
    assert standing["alert_m2"] > 0
    for name in re.findall(r"`([\w/]+\.(?:png|gif|html))`", text):
        assert Path(name).is_file()
