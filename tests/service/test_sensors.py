"""Sounds, touches, orders, searches, retuning and saving, through the protocol."""

import gc
import io
import json
import threading
import time
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import keeneye as ke
from keeneye.scene.snapshot import Snapshot
from keeneye.service import entities, game, searches
from keeneye.service.client import frame_message, matrix, message
from keeneye.service.protocol import KIND_CODES, WARNING, Type
from tests.service.games import (
    ENGINES,
    EYE,
    GUARD,
    LAMP,
    OTHER,
    PROFILE,
    THIEF,
    WALL,
    Stage,
    box,
    joined,
    levels_in,
    places,
    profile,
    sensor,
    thief,
    yard,
)


def sound(position, loudness=30, **more):
    return message(Type.SOUND, position=position, loudness=loudness, **more)


def order(verb, sensors=(EYE,), **more):
    return message(Type.ORDER, sensors=sensors, order=verb, **more)


def test_a_service_that_is_behind_works_once_and_loses_no_sound_move_or_order():
    stage, batch = Stage.with_thief(-6), []
    for number in range(1, 31):
        batch += [sound([-3, 1, 1], id=-number, tag="bottle"), sound([500, 0, 1], id=77)]
        batch.append(stage.frame({THIEF: matrix((6, 0, 0.9))} if number == 2 else {}))
    batch.insert(9, order("raise_alarm", position=[0, 9, 0]))
    (answer,) = stage.send(*batch, sound([-3, 1, 1], id=99))
    result = joined([answer])
    assert result.time == stage.time
    assert sorted(result.heard["sound"]) == list(range(-30, 0))
    assert set(result.heard["tag"]) == {b"bottle"}
    assert ("alert", "order") in levels_in(result.events)
    later = stage.play(1)
    assert later.heard["sound"].tolist() == [99]
    assert THIEF in later.meters["target"]


def test_a_sound_is_heard_where_it_was_in_the_games_units():
    engine = ENGINES["centimetres"]
    stage = Stage.with_thief(-20, engine=engine)
    result = stage.play(1, sound(engine.point(-4, 3, 1), tag="gunshot"))
    (heard,) = result.heard
    assert 30 < heard["radius"] < 150
    assert np.linalg.norm(heard["position"] - (-400, -300, 100)) <= heard["radius"] * 1.01
    assert levels_in(result.events)[-1] == ("alert", "sound")
    assert result.events["tag"][-1] == b"gunshot"
    assert "at most 32 bytes" in stage.errors(sound([0, 0, 0], tag="é" * 17))[0]


@pytest.mark.parametrize(("kind", "felt"), [("player", True), ("guard", False)])
def test_a_touch_is_felt_unless_it_is_a_friends(kind, felt):
    stage = Stage.with_thief(-6, more=[thief(kind=kind)])
    touch = message(Type.TOUCH, sensor=EYE, position=[-0.3, 0, 1], entity=THIEF)
    assert (("searching", "touch") in levels_in(stage.play(1, touch).events)) == felt


def test_a_stunned_guard_sees_nothing_until_the_stun_ends():
    stage = Stage.with_thief(6, more=[order("stun", seconds=2)])
    assert not len(stage.play(1.8).events)
    assert levels_in(stage.play(2).events)[-1] == ("alert", "sight")
    calmed = stage.play(0.1, order("stand_down"), order("blind"))
    assert levels_in(calmed.events)[-1] == ("unaware", "order")
    assert not len(stage.play(2).meters)


def test_only_the_guard_that_is_told_knows():
    more = [message(Type.SENSOR, id=key, profile=PROFILE) for key in (OTHER, WALL)]
    stage = Stage.with_thief(6, more=more, moves=dict.fromkeys((OTHER, WALL), matrix((20, 0, 1))))
    stage.play(2)
    meters = stage.play(1, order("tell", [OTHER], speaker=EYE)).meters
    assert meters[["sensor", "target"]].tolist() == [(EYE, THIEF), (OTHER, THIEF)]


def test_retuning_keeps_the_meters_and_takes_effect():
    stage = Stage.with_thief(20, more=[profile(suspicion={"observance": 0.05})])
    (before,) = stage.play(2).meters["value"]
    assert 0 < before < 0.2
    assert (
        before < stage.play(0.1, profile(suspicion={"observance": 0.05})).meters["value"][0] < 0.2
    )
    assert levels_in(stage.play(1, profile(suspicion={"observance": 20})).events)[-1][0] == "alert"
    (error,) = stage.errors(profile(suspicion={"observence": 1}))
    assert error.endswith("has no key 'observence'; did you mean 'observance'?")


@pytest.mark.parametrize(("ahead", "is_seen"), [(6, True), (-6, False)])
def test_a_sensor_that_is_retuned_in_every_frame_still_looks(ahead, is_seen):
    stage, answers = Stage.with_thief(ahead), []
    for tick in range(6, 120):
        eye = {"size": [64, 48], "fov": 80 + tick / 10}
        answers += stage.send(profile(eye=eye), frame_message(0.001 + tick / 60))
    assert (("alert", "sight") in levels_in(joined(answers).events)) == is_seen
    (first, *_) = joined(answers).events["time"].tolist() or [0.0]
    assert first < 0.7


def test_a_misspelt_kind_is_a_warning_and_the_game_goes_on():
    stage = Stage()
    answers = stage.send(*yard()[:5], thief(kind="Player"), *yard()[6:], stage.frame(places(6)))
    assert [each.type for each in answers] == [Type.ERROR, Type.RESULT]
    assert answers[0].data[0] == WARNING
    assert b"'player', but the entities have 'Player'" in answers[0].text
    assert levels_in(stage.play(2, thief()).events)[-1] == ("alert", "sight")


def test_a_target_that_is_removed_is_still_named_by_its_id():
    stage = Stage.with_thief(6)
    stage.play(2)
    events = stage.play(1, message(Type.REMOVE, ids=[THIEF])).events
    assert events[["kind", "target"]].tolist() == [(KIND_CODES.index("lost"), THIEF)]


def test_a_saved_game_goes_on_in_another_run_with_other_ids_and_another_clock():
    first = Stage.with_thief(6)
    first.play(2)
    first.play(1, moves={THIEF: matrix((-9, 0, 0.9))})
    (state,) = first.send(message(Type.SAVE))
    wanted = first.play(10)

    second = Stage()
    second.time = -500.0
    others = [thief(WALL, key="bystander"), thief(OTHER), sensor(LAMP)]
    moves = places(-9) | {WALL: matrix((-20, 0, 1))}
    moves |= {OTHER: moves.pop(THIEF), LAMP: moves.pop(EYE)}
    second.send(*yard(), message(Type.REMOVE, ids=[THIEF, EYE]), *others, second.frame(moves))
    assert not len(second.play(1).meters)
    second.send(message(Type.RESTORE, state.data), second.frame())
    began = second.time
    found = second.play(10)
    assert found.meters[["sensor", "target"]].tolist() == [(LAMP, OTHER)]
    assert found.meters["value"] == pytest.approx(wanted.meters["value"], abs=1e-5)
    assert levels_in(found.events) == levels_in(wanted.events) != []
    assert found.events["time"] - began == pytest.approx(wanted.events["time"] - (first.time - 10))


def test_a_state_of_version_1_still_opens():
    meter = {"target": 7, "kind": "player", "value": 1.0, "own_stimulus": 0, "total_stimulus": 0}
    meter |= {"seen_until": 50, "noticed": True, "watched": False, "pending": []}
    meter |= {"level_reached": "alert", "level_shown": "alert"}
    meter["last"] = {"position": [1, 2, 3], "time": 50, "radius": 0, "velocity": [0, 0, 0]}
    own = {"time": 51, "looked": 51, "meters": [meter]}
    own |= {"friends_in_view": [], "clues_seen": [], "clue_places": []}
    state = {"format": "keeneye sensors", "version": 1, "time": 51, "next_number": 8}
    state |= {"entities": {"thief": 7}, "sensors": {"sentry": own}}

    def restoring(**changes):
        return message(Type.RESTORE, json.dumps(state | changes, separators=",:").encode())

    stage = Stage.with_thief(-6, more=[restoring()])
    assert "version 2" in stage.errors(restoring(version=2))[0]
    assert "damaged" in stage.errors(restoring(next_number=7))[0]
    (found,) = stage.play(0.1).meters
    assert (found["target"], found["level"], found["position"].tolist()) == (THIEF, 3, [1, 2, 3])


def test_a_reset_forgets_everything():
    stage = Stage.with_thief(6)
    stage.play(2)
    result = joined(stage.send(message(Type.RESET), frame_message(0.0)))
    assert (len(result.meters), stage.game.world.entities) == (0, ())


@pytest.mark.parametrize("searches", [True, False])
def test_a_guard_that_loses_a_thief_behind_a_wall_is_sent_where_it_cannot_see(searches):
    engine = ENGINES["godot"]
    wall = [
        box(OTHER, (0.3, 12, 4), engine),
        message(Type.ENTITY, id=WALL, parts=[{"mesh": OTHER}]),
    ]
    more, moves = [*wall, profile(search=searches)], {WALL: matrix(engine.point(5, 7, 2))}
    stage = Stage.with_thief(7, -1, engine, more, moves)
    assert not len(stage.play(2).places)  # It is in sight.
    for step in range(25):
        stage.play(0.1, moves={THIEF: matrix(engine.point(7, -1 + 0.2 * step, 0.9))})
    found = stage.play(1.5).places
    assert bool(len(found)) == searches
    if searches:
        ahead, left, up = np.array(engine.axes) @ found["position"][0]
        assert (ahead > 5, left > ahead / 5, abs(up) < 0.3) == (True, True, True)
        assert 0 < found["chance"][0] <= found["chance"].sum() <= 1.001
        instead = stage.play(0.2, order("rule_out", position=found["position"][0].tolist())).places
        assert np.linalg.norm(instead["position"][0] - found["position"][0]) > 1
        assert not len(stage.play(0.1, order("stand_down")).places)


def test_events_go_on_while_a_large_level_is_being_mapped(monkeypatch):
    mapped = threading.Event()
    monkeypatch.setattr(searches, "level_mapper", lambda world: mapped.wait)
    stage = Stage.with_thief(-6)
    batches = [[order("investigate", position=[9, 4, 0])], [], [sound([3, 0, 1], tag="scream")]]
    for batch in batches + [[]] * 3:
        stage.worker.work_through([*batch, stage.frame()])
    mapped.set()
    assert joined(stage.sent[:3]).places["position"].tolist() == [[9, 4, 0]]
    assert ("alert", "sound") in levels_in(joined(stage.sent).events)


def test_an_event_is_explained_as_it_was_and_not_as_things_are_now():
    stage = Stage.with_thief(6)
    number = int(stage.play(2).events["number"][-1])
    stage.play(1, message(Type.REMOVE, ids=[THIEF]))
    stage.send(message(Type.EXPLAIN, event=number))
    while stage.sent[-1].type == Type.RESULT:
        time.sleep(0.01)
    assert stage.sent[-1].text == b"Sentry saw Thief, and became alert."
    red, green, _ = np.asarray(Image.open(io.BytesIO(stage.sent[-1].data)).convert("RGB")).T
    assert ((red > 240) & (green < 40)).sum() > 200
    assert "not one of the latest" in stage.errors(message(Type.EXPLAIN, event=999))[0]


def census(stage):
    """How many of each large thing are alive, and how many items each part of the service holds."""
    gc.collect()
    large = ke.Mesh, ke.Rig, ke.Texture, ke.Material, ke.Entity, ke.Suspicion, Snapshot
    found = Counter(type(each) for each in gc.get_objects() if type(each) in large)
    parts = stage.game, stage.game.entities, stage.game.lighting, stage.game.sensors
    for name, value in [pair for each in parts for pair in vars(each).items()]:
        found[name] += len(value) if isinstance(value, dict | set | list) else 0
    return found


def test_an_hour_of_spawns_and_removals_leaves_nothing_behind(monkeypatch):
    """Every two minutes there are new things under new ids."""
    monkeypatch.setattr(entities, "_MOST_DEPARTED", 1)
    monkeypatch.setattr(game, "EXPLAINABLE", 1)
    stage, counts = Stage.with_thief(-6), []
    for turn in range(30):
        mesh, image, paint, body, lamp, eye, tuning = keys = range(100 + 7 * turn, 107 + 7 * turn)
        stage.send(
            box(mesh, (0.5, 0.5, 1 + turn / 100)),
            message(Type.TEXTURE, bytes([255] * 4), id=image, width=1, height=1),
            message(Type.MATERIAL, id=paint, color=[1, turn / 100, 0], texture=image),
            thief(body, key=None, parts=[{"mesh": mesh, "materials": [paint], "joint": 0}]),
            message(Type.LIGHT, id=lamp, type="point", carrier=body),
            profile(id=tuning),
            message(Type.SENSOR, id=eye, profile=tuning, owner=GUARD),
        )
        moves = {body: matrix((5, 0, 1)), lamp: matrix((4, 0, 2)), eye: matrix((0, 0, 1))}
        assert len(stage.play(0.8, sound([2, 2, 1], maker=body), moves=moves).events)
        stage.send(message(Type.SAVE), message(Type.REMOVE, ids=list(keys)), stage.frame())
        stage.time += 119.1
        if turn in (8, 29):
            counts.append(census(stage))
    assert max((counts[1] - counts[0]).values(), default=0) <= 2, counts[1] - counts[0]
