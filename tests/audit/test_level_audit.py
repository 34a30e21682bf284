import csv
import json

import pytest

import keeneye as ke
from keeneye.audit import survey
from tests.audit.sites import EXPECTED, GLANCER, block, yard

LEVELS = ("curious", "searching", "alert")


@pytest.fixture
def audit(tmp_path):
    def audit(text, **options):
        (tmp_path / "yard.toml").write_text(text, "utf-8")
        return ke.audit_level(tmp_path / "yard.toml", **{"workers": 1, **options})

    return audit


def rows_of(result):
    return list(csv.DictReader(result.csv.splitlines()))


def test_a_failed_expectation_is_a_result_and_nothing_is_written_until_asked(
    audit, tmp_path, capsys
):
    assert audit(yard() + EXPECTED).passed
    result = audit(yard(lamp=(9.5, -2, 3)) + EXPECTED)
    assert not result.passed
    assert "watchman can be curious in" in result.summary["expectations"][0]["text"]
    assert (capsys.readouterr(), len(list(tmp_path.iterdir()))) == (("", ""), 1)
    result.write(tmp_path / "out")
    assert json.loads((tmp_path / "out/audit.json").read_text()) == result.summary
    assert (tmp_path / "out/places.csv").read_bytes() == result.csv.encode()
    assert (tmp_path / "out/report.html").read_bytes() == result.html.encode()


def test_progress_names_each_stage_counts_every_part_and_can_cancel(audit, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_PLACES", 3)
    told = []
    parts = -(-audit(yard(), spacing=5, progress=lambda *s: told.append(s)).summary["places"] // 3)
    stages = [(each, None, None) for each in ("Loading", "Finding the floor", "Recording patrols")]
    assert parts > 1
    assert told == stages + [("Measuring", done, parts) for done in range(parts + 1)]

    def cancel(doing, done, total):
        told.append(done)
        if done:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        audit(yard(), spacing=5, progress=cancel)
    assert told[-2:] == [0, 1]


def test_a_world_gets_posted_guards_and_is_left_as_it_was():
    world = ke.World()
    block(world, (0, 0, -0.2), (8, 8, 0))
    world.add_light(ke.SunLight())
    world.spawns.append(ke.Spawn((1, 1, 0)))
    summary = ke.audit_level(world, spacing=4, guards=2, workers=1).summary
    assert (summary["posted"], len(summary["guards"]), len(world.entities)) == (True, 2, 1)


@pytest.mark.parametrize(
    ("level", "options", "complaint"),
    [
        ("heist", {"spacing": 0}, "spacing must"),
        ("heist", {"workers": 0}, "workers must"),
        ("heist", {"color": (2, 0, 0)}, "color must"),
        ("heist", {"progress": True}, "progress must"),
        ("heist", {"scale": 2}, "scale can only be given with a file"),
        (5, {}, "path of a file"),
    ],
)
def test_a_wrong_argument_is_named(level, options, complaint):
    with pytest.raises(ke.InputError, match=complaint):
        ke.audit_level(level, **options)


def test_each_row_names_the_guard_who_alone_would_give_its_time(audit):
    """The independent answer is an audit of each guard alone."""
    scene = yard().replace("spacing = 1.5", "spacing = 1.5\ninterval = 1")
    scene += '[[characters]]\nkind = "player"\nposition = [1, 2, 0]\n'
    without = scene.replace('mind = "guard"', 'kind = "player"').replace("eye =", "#")
    both = rows_of(audit(scene + GLANCER))
    alone = {"watchman": rows_of(audit(scene)), "glancer": rows_of(audit(without + GLANCER))}
    outshone = 0
    for index, row in enumerate(both):
        own = {name: rows[index] for name, rows in alone.items()}
        if any(each["yaw"] != row["yaw"] for each in own.values()):
            own = {name: each for name, each in own.items() if each["yaw"] == row["yaw"]}
        reached = [level for level in LEVELS if row[f"{level}_s"]]
        assert [level for level in LEVELS if row[f"{level}_guard"]] == reached
        if reached:
            assert row["guard"] == row[f"{reached[-1]}_guard"]
            outshone += float(row["best_stimulus"]) > float(row["stimulus"])
        for level in reached:
            if each := own.get(row[f"{level}_guard"]):  # The figure must face the same way.
                assert float(each[f"{level}_s"]) == pytest.approx(float(row[f"{level}_s"]), 0.01)
    assert outshone
