"""The add-on in real Godot. The tests are in GDScript, in project/cases, and share one run."""

import os
import re

import pytest

from benchmarks.godot_project import SCRIPTS, make_project, results_in, run_godot

pytestmark = [
    pytest.mark.skipif(not os.environ.get("KEENEYE_GODOT"), reason="set KEENEYE_GODOT to Godot 4"),
]
CASES = [
    name
    for file in sorted(SCRIPTS.glob("cases/*.gd"))
    for name in re.findall(r"^func (test_\w+)", file.read_text(), re.MULTILINE)
]


def test_every_case_passes_in_a_new_project(tmp_path):
    assert not re.search("ERROR|WARNING", opened := make_project(tmp_path)), opened
    output = run_godot(tmp_path, "--headless", "--fixed-fps", "20", "--script", "run.gd")
    failures = {each["name"]: each["failures"] for each in results_in(output)}
    assert failures == {name: [] for name in CASES}
    assert "leaked" not in output
    assert "still in use" not in output
