"""The demo game in real Godot, played through its own controls by demo/plays.gd."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from benchmarks.godot_project import ROOT, results_in, run_godot

pytestmark = [
    pytest.mark.skipif(not os.environ.get("KEENEYE_GODOT"), reason="set KEENEYE_GODOT to Godot 4"),
]
DEMO = ROOT / "integrations/godot/demo"
PLAYS = Path(__file__).parent / "demo/plays.gd"


def test_light_and_shadow_decide_the_game(tmp_path):
    shutil.copytree(DEMO, tmp_path, ignore=shutil.ignore_patterns(".godot"), dirs_exist_ok=True)
    with (tmp_path / "project.godot").open("a") as settings:
        command = json.dumps([sys.executable, "-m", "keeneye"])
        settings.write(f"\n[keeneye]\nservice/command={command}\n")
    output = run_godot(tmp_path, "--headless", "--import")
    output += run_godot(tmp_path, "--headless", "--fixed-fps", "10", "--script", str(PLAYS))
    assert not re.search("ERROR|WARNING", output), output
    outcome = {each["name"]: each["outcome"] for each in results_in(output)}
    changes = {each["name"]: each["changes"] for each in results_in(output)}

    assert outcome["kept to the dark"] == "won"
    assert outcome["walked in the light"] == outcome["was shown why"] == "caught"

    assert changes["stayed outside"] == []
    assert ["Sentry", "curious", "sound"] in changes["threw a stone"]

    assert changes["crouched past the lamp"] == []
    assert changes["stood at the lamp"][0] == ["Sentry", "curious", "shadow"]

    assert changes["hid under a dark lamp"] == []
    assert ["Sentry", "alert", "sight"] in changes["lit the lamp"]
