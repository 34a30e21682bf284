"""A Godot project that holds the add-on, for the tests and benchmarks that run in real Godot."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
ADDON = ROOT / "integrations/godot/addons/keeneye"
STAGES = ROOT / "benchmarks/godot"
SCRIPTS = ROOT / "tests/integrations/godot/project"
_SETTINGS = """config_version=5

[editor_plugins]
enabled=PackedStringArray("res://addons/keeneye/plugin.cfg")

[keeneye]
service/command={command}
"""


def make_project(folder: Path) -> str:
    """Makes a project of the add-on and the scripts, opens it in the editor, and returns what
    that printed. The service is the keeneye of this Python."""
    shutil.copytree(ADDON, folder / "addons/keeneye", dirs_exist_ok=True)
    for each in (SCRIPTS, STAGES):
        shutil.copytree(each, folder, dirs_exist_ok=True)
    command = json.dumps([sys.executable, "-m", "keeneye"])
    (folder / "project.godot").write_text(_SETTINGS.format(command=command))
    return run_godot(folder, "--headless", "--import")


def run_godot(folder: Path, *arguments: str, stage: str = "", seconds: float = 900) -> str:
    """What Godot printed. Unless it is `--headless`, it gets a virtual screen. `stage` names a
    script in `STAGES` to run."""
    screen = [] if "--headless" in arguments else ["xvfb-run", "--auto-servernum"]
    command = [*screen, os.environ["KEENEYE_GODOT"], "--path", str(folder)]
    own = {f"XDG_{name}_HOME": str(folder / ".home") for name in ("CONFIG", "DATA")}
    if stage:
        command, own["STAGE"] = [*command, "--script", "main.gd"], stage
    done = subprocess.run(
        [*command, "--audio-driver", "Dummy", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=seconds,
        env=os.environ | own,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"Godot exited with {done.returncode}:\n{done.stdout}")
    return done.stdout


def results_in(output: str) -> list[dict]:
    """The objects that a script printed, each on a line after RESULT."""
    return [json.loads(line[7:]) for line in output.splitlines() if line.startswith("RESULT ")]
