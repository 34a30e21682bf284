"""`keeneye serve --record`, and `keeneye replay`."""

import json
import random
import re

import pytest

from keeneye.service import recording
from keeneye.service.client import matrix, message
from keeneye.service.protocol import KIND_CODES, Type
from keeneye.service.recording import RecordingWriter
from keeneye.service.replay import Replay, ReplayChoice
from tests.service.games import ENGINES, OTHER, THIEF, Stage, joined, sensor

GODOT = ENGINES["godot"]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A thief throws a bottle, walks into view and is caught. Then an earlier save is loaded. The
    service falls behind by up to five frames at a time."""
    writer = RecordingWriter(tmp_path_factory.mktemp("replay") / "game.keeneye", "0.1.0")
    more, moves = [sensor(OTHER, owner=0, name="<b>Far", key="far")], {OTHER: matrix((0, 1, -90))}
    stage, chance = Stage.with_thief(-3, 6, GODOT, more, moves, writer), random.Random(3)
    (state,), batch = stage.send(message(Type.SAVE)), []
    for tick in range(90):
        if tick == 5:
            place = GODOT.point(-2, -2, 1)
            batch.append(message(Type.SOUND, position=place, loudness=20, tag="bottle"))
        if tick == 70:
            batch, stage.time = [*batch, message(Type.RESTORE, state.data)], 0.1
        batch.append(stage.frame({THIEF: matrix(GODOT.point(min(0.2 * tick - 3, 8), 6, 0.9))}))
        if chance.random() < 0.4 or len(batch) >= 5 or tick == 89:
            assert stage.errors(*batch) == []
            batch = []
    stage.worker.close()
    return writer.path, stage.sent


def test_a_replay_gives_the_very_results_that_the_game_got(played):
    path, sent = played
    replay = Replay(path, ReplayChoice())
    live = [each.data for each in sent if each.type == Type.RESULT]
    assert [each.packed() for each in replay.steps()] == live
    assert replay.differs_from is None
    assert replay.frames == 91 > 1.5 * replay.worked


def test_it_tells_who_noticed_whom_when_and_why(run, played, tmp_path):
    outcome = run("replay", played[0], "--pictures", 2, "--json")
    found, events = json.loads(outcome.out), joined(played[1]).events
    assert (outcome.status, found["same_as_live"]) == (0, True)
    changes = events[events["kind"] == KIND_CODES.index("level")]
    assert [each["clock"] for each in found["events"]] == changes["time"].tolist()
    times = [each["time"] for each in found["events"]]
    assert times == sorted(times) != [each["clock"] for each in found["events"]]
    assert found["events"][0]["why"] == "heard a sound (bottle)"
    last = found["events"][-1]
    assert (last["why"], last["level"], last["target_id"]) == ("saw Thief", "alert", THIEF)
    assert last["position"] == pytest.approx([-6, 0.9, -8], abs=0.9)
    page = (tmp_path / "replay.html").read_text()
    assert page.count("data:image/png") == 2
    assert "1 of 2 sensors noticed nothing" in page


def test_a_sensor_and_a_time_can_be_chosen(run, played, tmp_path):
    lines = run("replay", played[0], "--pictures", 0, "--start", "0:07.2").out.splitlines()
    assert re.fullmatch(r" 0:0[78]\.\d\d  Sentry  alert +saw Thief, \d+\.\d m away, .*", lines[2])
    assert "bottle" not in "".join(lines)
    assert "Changes of level: 0" in run("replay", played[0], "--sensor", "far").out
    assert "choose from '<b>Far', 'Sentry'" in run("replay", played[0], "--sensor", "x").err[0]


def test_the_debugger_gets_the_timeline(run, played, tmp_path):
    from tests.viewer.recorder.playback import Playback

    assert run("replay", played[0], "--pictures", 0, "--rerun", "game.rrd").status == 0
    playback = Playback(tmp_path / "game.rrd")
    assert any("Sentry saw Thief" in each for each in playback.events())
    assert max(playback.history("/meters/Sentry", "Scalars:scalars")[1]) == [1.0]


def test_a_recording_that_was_cut_short_is_shown_as_far_as_it_goes(run, played, tmp_path):
    whole = played[0].read_bytes()
    (tmp_path / "cut.keeneye").write_bytes(whole[: len(whole) * 2 // 3])
    outcome = run("replay", "cut.keeneye", "--pictures", 0)
    assert outcome.status == 0
    assert "bottle" in outcome.out
    assert "cut short" in outcome.err[0]


def test_it_says_when_its_events_are_not_the_games(run, played, tmp_path):
    writer = RecordingWriter(tmp_path / "deaf.keeneye", "0.1.0")
    for each in recording.RecordingReader(played[0]):
        if each.type not in (Type.WELCOME, Type.SOUND):
            writer.write(each)
    writer.close()
    assert "not those that the game got" in run("replay", writer.path, "--pictures", 0).err[0]


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (b"", "is not a recording"),
        (recording.MAGIC + bytes([2, 0, 0, 0]), "is of version 2"),
        (recording.MAGIC + bytes([1, 0, 0, 0]) + b"rubbish", "it has no game in it"),
    ],
)
def test_another_file_is_refused(run, tmp_path, start, words):
    (tmp_path / "a.keeneye").write_bytes(start)
    outcome = run("replay", "a.keeneye")
    assert (outcome.status, len(outcome.err)) == (1, 1)
    assert words in outcome.err[0]


def test_a_recording_never_replaces_another(tmp_path):
    (tmp_path / "a.keeneye").write_text("earlier")
    RecordingWriter(tmp_path / "a.keeneye", "0.1.0").close()
    assert (tmp_path / "a.keeneye").read_text() == "earlier"
    assert (tmp_path / "a-2.keeneye").exists()


def test_the_service_does_not_start_without_a_secret(run, monkeypatch):
    monkeypatch.setenv("KEENEYE_SECRET", "short")
    outcome = run("serve")
    assert (outcome.status, outcome.out) == (1, "")
    assert "KEENEYE_SECRET" in outcome.err[0]
