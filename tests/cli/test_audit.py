import csv
import json
import os
import re
import signal
from pathlib import Path

import pytest

import keeneye as ke
from keeneye.audit import survey
from keeneye.batch.journal import Journal
from keeneye.geometry.transform import heading
from tests.audit.sites import EXPECTED, yard

FILES = ["audit.json", "places.csv", "report.html"]
DOCS = Path(__file__).parents[2] / "docs"
GUIDE, FORMAT = ((DOCS / each / "audit.md").read_text("utf-8") for each in ("guides", "formats"))


@pytest.fixture
def audit(run):
    def audit(text, *flags):
        Path("yard.toml").write_text(text, "utf-8")
        return run("audit", "yard.toml", "--workers", 1, *flags)

    return audit


def rows():
    with Path("out/places.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents():
    return {each.name: each.read_bytes() for each in Path("out").iterdir()}


def test_moving_a_lamp_onto_a_hiding_place_fails_its_expectation(audit):
    before = audit(yard() + EXPECTED)
    assert (before.status, before.err) == (0, [])
    assert "pass  alcove: expected hidden for 10 s; no guard is ever curious" in before.out
    assert sorted(contents()) == FILES

    after = audit(yard(lamp=(9.5, -2, 3)) + EXPECTED, "--json")
    summary = json.loads(after.out)
    assert (after.status, after.err[-1]) == (3, "2 of 2 failed: alcove, the middle")
    assert summary == json.loads(Path("out/audit.json").read_text())
    assert (summary["format"], summary["version"], summary["passed"]) == ("keeneye-audit", 1, False)
    worst = summary["expectations"][0]["worst"]
    assert (worst["position"], worst["guard"]) == ([10.7, -2.2, 0], "watchman")
    assert 0.25 < worst["seconds"] < 2


def test_the_manual_s_scene_passes_and_it_states_every_column_and_key(audit):
    outcome = audit(re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1], "--json", "--spacing", 2)
    assert outcome.status == 0

    def keys(value):
        if isinstance(value, dict):
            yield from value
        for each in value.values() if isinstance(value, dict) else value:
            yield from keys(each) if isinstance(each, dict | list) else ()

    assert {*keys(json.loads(outcome.out)), *rows()[0]} <= set(re.findall(r"`(\w+)`", FORMAT))


def test_rows_of_a_bare_quake_map_can_be_checked_by_direct_calls(run, baseoa):
    flags = "--map", "oa_dm1", "--guards", 8, "--spacing", 8, "--workers", 1, "--color", "white"
    summary = json.loads(run("audit", baseoa, *flags, "--json").out)
    assert (len(summary["guards"]), len(summary["storeys"]), summary["posted"]) == (8, 2, True)
    world = ke.load(baseoa, map="oa_dm1")
    assert summary["guards"][0]["eye"][:2] == list(world.spawns[0].position[:2])
    thief = world.add(ke.figure(), kind="player", color=(1, 1, 1))
    chosen = rows()[::5]
    assert sum(float(row["stimulus"]) > 0 for row in chosen) > 5
    for row in chosen:
        numeric = (key for key in row if not key.endswith(("stance", "guard")))
        number = {key: float(row[key] or "inf") for key in numeric}
        thief.position, thief.yaw = [number[axis] for axis in "xyz"], number["yaw"]
        thief.play(row["stance"].removesuffix("ing"), speed=0)
        forward = heading(number["eye_yaw"], number["eye_pitch"])
        eye = ke.Eye([number[f"eye_{a}"] for a in "xyz"], forward, owner=0)
        seen = ke.visibility(world, eye, thief)
        for name in ("stimulus", "covered", "pixels", "shadow", "recognized"):
            assert number[name] == pytest.approx(float(getattr(seen, name)), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" \t@SUM(A1)", "'  @SUM(A1)"),
        ('a;-2,"b"\n+3', 'a;\'-2,"b" +3'),
        ("<script>Zo\u00eb", "<script>Zo\u00eb"),
    ],
)
def test_a_name_stays_text_in_the_table(audit, name, cell):
    assert audit(yard(name=json.dumps(name)), "--spacing", 10).status == 0
    assert {row["guard"] for row in rows()} == {cell}
    assert json.loads(Path("out/audit.json").read_text())["guards"][0]["name"] == name


@pytest.mark.parametrize(
    ("more", "flags", "complaint"),
    [
        ("", ["--spacing", 0], "--spacing must"),
        ("", ["--guards", 2], "guards of its own"),
        ("", ["--out", "yard.toml"], "must name a folder"),
        ("[[expectations]]\nat = [40, 0, 0]\nhidden_for = 1", [], "cannot reach .* nearest is"),
        ("[[expectations]]\nat = [5, 0, 3]\nradius = 2\nhidden_for = 1", [], "reach no place"),
        (
            "[[expectations]]\nbox = [[4.4, 0.4, 0], [4.6, 0.6, 0]]\nhidden_for = 1",
            ["--spacing", 2],
            "no place in that box.*smaller spacing",
        ),
        ("[[expectations]]\nat = 'low wal'\nhidden_for = 1", [], r"\[0\].*mean 'low wall'"),
        ("[[characters]]\nmind = 'guard'\nposition = [40, 0, 0]", [], "no floor under 'guard 2'"),
    ],
)
def test_bad_input_is_status_1_and_one_line(audit, more, flags, complaint):
    outcome = audit(yard() + more, *flags)
    assert (outcome.status, outcome.out, outcome.err[1:]) == (1, "", [])
    assert re.search(complaint, outcome.err[0])
    assert not Path("out").exists()


def test_a_level_with_no_floor_and_a_wrong_name_are_refused(audit, run):
    assert "no floor" in audit("version = 1").err[-1]
    assert "no floor" in audit("version = 1\nspawns = [{ position = [0, 0, 0] }]").err[-1]
    assert "did you mean 'heist'" in run("audit", "hiest").err[0]
    assert "built in" in run("audit", "heist", "--scale", 2).err[0]


def test_a_full_disk_harms_no_earlier_output(audit, monkeypatch):
    audit(yard(), "--spacing", 10)
    before, sync = contents(), os.fsync

    def fills_up(descriptor):
        if len(list(Path("out").glob(".*.tmp"))) == len(FILES):
            raise OSError(28, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", fills_up)
    outcome = audit(yard(), "--spacing", 5)
    assert outcome.status == 1
    assert "no space left" in outcome.err[0]
    assert {name: contents()[name] for name in FILES} == before


def test_an_interrupt_never_leaves_the_files_of_two_audits(audit, monkeypatch):
    audit(yard(), "--spacing", 10)
    before, replace = contents(), Path.replace

    def interrupted(draft, target):
        replace(draft, target)
        monkeypatch.setattr(Path, "replace", replace)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert audit(yard(), "--spacing", 5).status == 143
    assert all(contents()[name] != before[name] for name in FILES)


def test_an_interrupted_audit_resumes_to_the_same_files(audit, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_PLACES", 8)
    audit(yard())
    whole, add, added = contents(), Journal.add, []

    def interrupts(*arguments):
        added.append(add(*arguments))
        if len(added) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Journal, "add", interrupts)
    assert audit(yard()).status == 130
    assert audit(yard()).err[0].startswith("Resuming: 3 of")
    assert contents() == whole


def test_progress_is_lines_of_json_on_stderr_and_the_files_are_those_of_the_function(audit):
    outcome = audit(yard(), "--spacing", 5, "--progress")
    steps = [json.loads(line) for line in outcome.err]
    assert steps[0] == {"doing": "Loading", "done": None, "total": None}
    assert steps[-3:] == [
        *({"doing": "Measuring", "done": done, "total": 1} for done in (0, 1)),
        {"doing": "Writing", "done": None, "total": None},
    ]
    printed = contents()
    ke.audit_level("yard.toml", spacing=5, workers=1).write("out")
    assert contents() == printed
