import copy
import math
import threading
from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from keeneye.sim import watch_table

THIEF, LAMP = 50, 2**40
GUARDS = [7, 3, 9]
POSTS = np.array([(0, 0, 0), (0, 6, 0), (-12, 0, 0)], float)
SETTINGS = [{}, {"memory": 2, "clues": {"blood": 8}}, {"observance": 2, "foes": ["player"]}]
KEENNESS = [ke.Keenness(), ke.Keenness(recognition=15), ke.Keenness()]
FIGURE = ke.figure()
TABLES = ("meters", "events", "heard", "looked", "overdue")


def yard():
    world = ke.World(ambient=0.3)
    world.add(ke.Mesh.box((60, 60, 0.2)), id=100, position=(0, 0, -0.1))
    world.add(ke.Mesh.box((0.2, 3, 3)), id=101, position=(4, 0, 1.5))
    world.add(ke.Mesh.box(0.6), id=102, kind="blood", position=(3, 7, 0.3), color=(1, 0, 0))
    world.add(FIGURE, id=THIEF, kind="player", position=(7, -9, 0), yaw=90, color=(1, 1, 1))
    for guard, post in zip(GUARDS, POSTS, strict=True):
        world.add(FIGURE, id=guard, kind="guard", position=post)
    return world


def eye_of(index, forward=(1, 0, 0)):
    return ke.Eye(POSTS[index] + (0, 0, 1.6), forward, size=(48, 36), owner=GUARDS[index])


def posted(**options):
    watchers = ke.Watchers(yard(), **options)
    for index, guard in enumerate(GUARDS):
        suspicion = ke.Suspicion(**SETTINGS[index])
        watchers.add(guard, eye_of(index), keenness=KEENNESS[index], suspicion=suspicion)
    watchers.add_light(LAMP, ke.PointLight(position=(5, 0, 4), intensity=10))
    return watchers


def frames(count=60, rate=15):
    """A thief walks behind a wall and out, a lamp flickers, and the third guard has turned away."""
    for number in range(count):
        time = number / rate
        frame = {
            "entities": {"ids": np.array([THIEF]), "positions": np.array([(7, 4 * time - 9, 0)])},
            "eyes": {"ids": np.array([9, 7]), "forwards": np.array([(-1, 0, 0), (1, time / 9, 0)])},
            "lights": {"ids": np.array([LAMP]), "intensities": np.array([10.0 + number % 3])},
        }
        if number % 20 == 5:
            frame["sounds"] = {"positions": np.array([(-15.0, 9, 1)]), "loudness": np.array([40.0])}
        if number % 8 == 7:
            frame["reports"] = {"speakers": np.array([7, 3]), "listeners": np.array([9, 9])}
        yield time, frame


def plain(result):
    return result.time, *(getattr(result, name).tobytes() for name in TABLES)


def crowd(count, **options):
    watchers = ke.Watchers(ke.World(), **options)
    for number in range(count):
        watchers.add(number, ke.Eye((50.0 * number, 0, 1), size=(1, 1), owner=0))
    return watchers


def bang(x=2.0, **more):
    return {"positions": [(x, 0, 1)], "loudness": 20, **more}


def test_meters_and_events_are_those_of_perceive_and_a_suspicion_for_each_guard():
    watchers, world, causes = posted(), yard(), set()
    lamp = world.add_light(ke.PointLight(position=(5, 0, 4), intensity=10))
    guards = {key: ke.Suspicion(friends=["guard"], **SETTINGS[i]) for i, key in enumerate(GUARDS)}
    for time, frame in frames():
        result = watchers.update(time, **frame)
        world.entity(THIEF).position = frame["entities"]["positions"][0]
        lamp.intensity = frame["lights"]["intensities"][0]
        world.update(1 / 15 if time else 0)
        said = guards[7].reports() + guards[3].reports() if "reports" in frame else ()
        for index, (key, guard) in enumerate(guards.items()):
            eye = eye_of(index, [(1, time / 9, 0), (1, 0, 0), (-1, 0, 0)][index])
            percept = None
            if key in result.looked:
                (percept,) = ke.perceive(world, eye, guard, keenness=KEENNESS[index])
            heard = result.heard[result.heard["watcher"] == key]
            if "sounds" in frame:
                alone = ke.hear(world, eye, ke.Sound((-15, 9, 1), 40))
                assert heard["strength"].tolist() == [cue.strength for cue in alone]
            cues = [ke.Cue(c["position"], c["strength"], radius=c["radius"]) for c in heard]
            events = guard.update(percept, time, sounds=cues, reports=said if key == 9 else ())
            for rows, objects in ((result.events, events), (result.meters, guard.meters)):
                own = rows[rows["watcher"] == key]
                for row, each in zip(own, objects, strict=True):
                    for name in set(rows.dtype.names) - {"watcher"}:
                        expected = getattr(each, name) or ("" if name == "tag" else 0)
                        assert row[name].tolist() == pytest.approx(expected, abs=1e-6), name
        assert (np.diff(result.events["time"]) >= 0).all()
        causes |= set(result.events["cause"].tolist()) | set(result.meters["cause"].tolist())
    assert causes == {"sight", "shadow", "sound", "clue", "ally"}


def test_the_background_and_more_threads_give_the_same_and_copy_their_input():
    blocking, background = posted(), posted(threads=3)
    for time, frame in frames(40):
        expected = blocking.update(time, **frame, budget=1)
        background.start(time, **frame, budget=1)
        for table in frame.values():
            for column in table.values():
                column[...] = 0
        wall = background.world.add(ke.Mesh.box((1, 99, 9)), position=(2, 0, 0))
        assert plain(background.collect()) == plain(expected)
        background.world.remove(wall)
    assert len(expected.meters)


def test_velocity_comes_from_the_time_and_bones_from_the_frame():
    watchers = posted(look_rate=math.inf)
    for time, frame in list(frames(30, rate=30))[18:]:
        result = watchers.update(100 + time, entities=frame["entities"])
    (meter,) = result.meters[result.meters["watcher"] == 7][:1]
    assert watchers.world.entity(THIEF).velocity == pytest.approx((0, 4, 0))
    assert (meter["target"], meter["velocity"].tolist()) == (THIEF, pytest.approx([0, 4, 0]))
    buried = np.tile([0, 0, -5, 0, 0, 0, 1.0], (1, len(FIGURE.joints), 1))
    bones = {"ids": [THIEF], "transforms": buried, "space": "model", "teleport": True}
    assert not watchers.update(101, bones=[bones]).meters["in_sight"].any()


FAULTS = [
    ({"time": 0.1}, "never fall"),
    ({"time": math.nan}, "time"),
    ({"budget": -1}, "budget"),
    ({"entities": {"ids": [THIEF, 999], "positions": np.zeros((2, 3))}}, "entities: .*999"),
    ({"entities": {"ids": [THIEF], "positions": [(0, math.nan, 0)]}}, "entities: .*positions"),
    ({"entities": {"ids": [THIEF], "position": [(0, 0, 0)]}}, "did you mean 'positions'"),
    ({"entities": [THIEF]}, "entities must be a dict"),
    ({"bones": {"ids": [THIEF]}}, "needs the key 'transforms'"),
    ({"bones": [{"ids": [THIEF], "transforms": np.zeros((1, 2, 5))}]}, "bones: "),
    ({"lights": {"ids": [5], "intensities": [1]}}, "no light has the id 5"),
    ({"lights": {"ids": [LAMP], "intensities": [-1]}}, "lights: "),
    ({"eyes": {"ids": [7, 8], "forwards": np.ones((2, 3))}}, "no watcher has the id 8"),
    ({"eyes": {"ids": [7, 7], "forwards": np.ones((2, 3))}}, "7 more than once"),
    ({"eyes": {"ids": [7.5]}}, "whole numbers"),
    ({"eyes": {"ids": [7], "positions": np.ones((2, 3))}}, "must have 1 rows"),
    ({"eyes": {"ids": [3], "forwards": [(0, 0, 0)]}}, "watcher 3: forward"),
    ({"eyes": {"ids": [3], "ups": [(-2, 0, 0)]}}, "watcher 3: up"),
    ({"sounds": {"positions": [(0, 0, math.inf)], "loudness": 1}}, "positions of sounds"),
    ({"sounds": bang(loudness=math.nan)}, "loudness"),
    ({"sounds": bang(loudness=[1, 2])}, "loudness"),
    ({"sounds": bang(makers=[2**31])}, "makers"),
    ({"reports": {"speakers": [7], "listeners": [1]}}, "no watcher has the id 1"),
    ({"reports": {"speakers": [7], "listeners": [3, 9]}}, "listeners"),
]


def test_a_bad_frame_is_refused_whole_and_leaves_no_trace():
    steady, troubled = posted(), posted()
    wild = {
        "time": 50,
        "entities": {"ids": [THIEF, 101], "positions": [(2, 0, 0), (40, 0, 0)]},
        "bones": {"ids": [THIEF], "transforms": np.tile(np.eye(4), (1, len(FIGURE.joints), 1, 1))},
        "eyes": {"ids": [3], "forwards": [(0, -1, 0)]},
        "lights": {"ids": [LAMP], "positions": [(0, 0, 99)]},
        "sounds": bang(),
        "reports": {"speakers": [7], "listeners": [3]},
    }
    for number, (time, frame) in enumerate(frames(len(FAULTS) + 10)):
        if 5 <= number < len(FAULTS) + 5:
            fault, cause = FAULTS[number - 5]
            for call in (troubled.update, troubled.start):
                with pytest.raises(ke.InputError, match=cause):
                    call(**wild | fault)
        assert plain(troubled.update(time, **frame)) == plain(steady.update(time, **frame))


@pytest.mark.parametrize("rate", [10, 30, 60, 144])
@pytest.mark.parametrize("start", [0, 1.7e9])
def test_each_looks_ten_times_a_second_and_frames_share_the_looks(rate, start):
    watchers = crowd(40)
    watchers.update(start)
    looks = [watchers.update(start + frame / rate).looked for frame in range(1, rate + 1)]
    assert np.bincount(np.concatenate(looks)).tolist() == [10] * 40
    assert max(map(len, looks)) <= 400 / rate + 2


def test_a_budget_holds_favours_the_roused_and_reports_who_is_late():
    watchers = crowd(12, look_rate=math.inf, max_staleness=6)
    watchers.update(0, sounds=bang(50 * 11 + 2))
    results = [watchers.update(1 + frame / 60, budget=3) for frame in range(24)]
    assert all(len(each.looked) == 3 and not len(each.overdue) for each in results)
    assert all(11 in each.looked for each in results[1:])
    for first in range(18):
        assert len({key for each in results[first : first + 6] for key in each.looked}) == 12
    results = [watchers.update(2 + frame / 60, budget=1) for frame in range(24)]
    assert sorted(each.looked[0] for each in results[12:]) == list(range(12))
    assert len(results[-1].overdue) == 6


@pytest.fixture
def gate(monkeypatch):
    """Holds the background in its senses until `open` is set, and then raises any `errors`."""

    class Gate:
        entered, open, errors = threading.Event(), threading.Event(), []

    def sense(*given, real=watch_table.sense, **named):
        Gate.entered.set()
        assert Gate.open.wait(60)
        if Gate.errors:
            raise Gate.errors.pop()
        return real(*given, **named)

    monkeypatch.setattr(watch_table, "sense", sense)
    yield Gate
    Gate.open.set()


def test_a_slow_background_skips_to_the_newest_frame_and_loses_no_sound_or_event(gate):
    watchers = crowd(1, look_rate=math.inf)
    watchers.start(0, sounds=bang(ids=[0]))
    assert gate.entered.wait(60)
    for second in (1, 2, 3):
        watchers.start(second, sounds=bang(ids=[second]))
        assert watchers.poll() is None
    gate.open.set()
    result = watchers.collect()
    assert (result.time, len(result.looked)) == (3, 2)
    assert sorted(result.heard[["sound", "time"]].tolist()) == [(0, 0), (1, 3), (2, 3), (3, 3)]
    assert result.events["level"].tolist() == ["curious", "curious", "searching"]
    assert watchers.poll() is None
    with pytest.raises(ke.InputError, match="nothing to collect"):
        watchers.collect()


def test_an_error_in_the_background_is_raised_once_and_its_sounds_are_kept(gate):
    watchers = crowd(1)
    gate.errors.append(MemoryError("no room"))
    gate.open.set()
    watchers.start(0, sounds=bang(ids=[5]))
    with pytest.raises(MemoryError, match="no room") as caught:
        watchers.collect()
    assert "kept for the next" in caught.value.__notes__[0]
    assert watchers.poll() is None
    result = watchers.update(0.01)
    assert (result.heard["sound"].tolist(), result.looked.tolist()) == ([5], [0])


def test_a_watcher_that_is_saved_removed_and_added_again_goes_on_as_before(tmp_path):
    steady, moved = posted(look_rate=math.inf), posted(look_rate=math.inf)
    for number, (time, frame) in enumerate(frames(24, rate=6)):
        frame.pop("sounds", None)
        if number % 5 == 4:
            index = number % 3
            key, mind = GUARDS[index], ke.Mind(suspicion=ke.Suspicion(**SETTINGS[index]))
            ke.Mind(suspicion=moved.suspicion(key)).save(tmp_path / "mind")
            mind.restore(tmp_path / "mind")
            eye = moved.eye(key)
            moved.remove(key)
            moved.add(key, eye, keenness=KEENNESS[index], suspicion=mind.suspicion)
        found, expected = (
            sorted(each.update(time, **frame).meters[["watcher", "value", "level"]].tolist())
            for each in (moved, steady)
        )
        assert found == expected
    assert len(expected) > 2
    assert moved.ids != steady.ids


def test_guards_of_a_default_foe_s_kind_ignore_each_other_and_outlive_their_bodies():
    world, suspicion = ke.World(), ke.Suspicion()
    watchers = ke.Watchers(world, look_rate=math.inf)
    for x in (0, 4):
        body = world.add(FIGURE, kind="npc", position=(x, 0, 0))
        eye = ke.Eye((x, 0, 1.6), (2 - x, 0, 0), size=(32, 24), owner=body)
        watchers.add(x, eye, suspicion=suspicion)
    watchers.add(8, replace(eye, position=(8, 0, 1.6), owner=0), suspicion=suspicion)
    assert set(watchers.update(0).meters["watcher"].tolist()) == {8}
    assert suspicion.foes == {"npc", "player"}
    world.remove(body)
    assert set(watchers.update(1, sounds=bang(makers=[body.id])).heard["watcher"]) == {0, 8}


def test_no_watchers_and_empty_tables_are_fine():
    none = {"ids": [], "positions": []}
    tables = {"entities": none, "eyes": none, "lights": none, "bones": []}
    for watchers in (crowd(0), crowd(2)):
        watchers.update(0, **tables, sounds={"positions": [], "loudness": []})
        result = watchers.update(1, reports={"speakers": [], "listeners": []}, sounds=bang(999))
        assert [len(getattr(result, name)) for name in TABLES[:3]] == [0, 0, 0]


def test_lights_come_and_go_by_id():
    watchers = posted()
    (lamp,) = watchers.world.lights
    watchers.remove_light(LAMP)
    assert watchers.world.lights == ()
    watchers.add_light(1, watchers.world.add_light(lamp))
    watchers.update(0, lights={"ids": [1], "intensities": [3]})
    assert (watchers.world.lights, lamp.intensity) == ((lamp,), 3)


def test_a_suspicion_from_the_future_is_named_until_it_is_removed():
    watchers, late = crowd(1), ke.Suspicion()
    late.update(None, 500)
    watchers.add(5, ke.Eye(owner=0), suspicion=late)
    with pytest.raises(ke.InputError, match="suspicion that was added"):
        watchers.update(1)
    watchers.remove(5)
    assert watchers.update(1).time == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda w: ke.Watchers(None), "World"),
        (lambda w: ke.Watchers(w.world, look_rate=0), "look_rate"),
        (lambda w: w.add(7, eye_of(0)), "already a watcher"),
        (lambda w: w.add(1, ke.Eye()), "needs an owner"),
        (lambda w: w.add(1, ke.Eye(owner=999)), "999"),
        (lambda w: w.add(1, ke.Eye(owner=yard().entity(7))), "another world"),
        (lambda w: w.add(1, eye_of(0), keenness=1), "Keenness"),
        (lambda w: w.add(1, eye_of(0), suspicion=ke.Suspicion(foes=["playr"])), "playr"),
        (lambda w: w.remove(1), "no watcher"),
        (lambda w: w.suspicion("gate"), "whole number"),
        (lambda w: w.add_light(LAMP, ke.SunLight()), "already a light"),
        (lambda w: w.add_light(1, "sun"), "PointLight"),
        (lambda w: w.remove_light(1), "no light"),
    ],
)
def test_bad_input_is_refused_by_name(call, cause):
    watchers = posted()
    with pytest.raises(ke.InputError, match=cause):
        call(watchers)
    assert watchers.ids == tuple(GUARDS)


def test_copying_is_refused_with_what_to_do_instead():
    with pytest.raises(ke.InputError, match=r"suspicion\(id\)"):
        copy.deepcopy(ke.Watchers(ke.World()))
