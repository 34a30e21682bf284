"""Whatever `sense` skips, defers or proves must come out as the full path does."""

import copy
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from keeneye.mind.awareness.meter_table import MeterTable, WatcherRows
from keeneye.percepts import seal
from keeneye.percepts.evidence import (
    EVIDENCE,
    GLIMPSED,
    SETTLED,
    SIGHTED,
    Concern,
    kind_code,
    kind_named,
)
from keeneye.percepts.eye import rows_of
from keeneye.percepts.kinds import Sought
from keeneye.scene.snapshot import snapshot_of
from keeneye.senses.sense import sense
from tests.percepts.test_honesty import CHANNELS, NIGHT_BLIND, NOISY, differing, told
from tests.render.scenery import busy_eyes, busy_world
from tests.senses.literal import eye_on, random_scene
from tests.senses.rooms import eyes_in, rooms
from tests.senses.stealth import GUARD, person, walk, wall, yard

NPCS = Sought(frozenset({"npc"}))
ORDINARY = ke.Keenness()
KEENNESS = [ORDINARY, NOISY, NIGHT_BLIND, ke.Keenness(recognition=30), None, ORDINARY]


def sensed(
    world,
    eyes,
    keenness=ORDINARY,
    *,
    eager=False,
    threads=1,
    sought=NPCS,
    channels=(),
    watched=None,
):
    wanted = np.full(len(eyes), eager)
    hasty = Concern({each.id for each in world.entities}, sought.foes | sought.clues)
    concerns = {} if eager else dict.fromkeys(range(len(eyes)), hasty)
    arguments = sought, keenness, frozenset(channels), 5, threads, wanted, concerns, watched or {}
    return sense(snapshot_of(world), rows_of(eyes), *arguments)


def is_drawn(percept):
    source, row = percept._source()
    return row in source._places


def scenes(seeds):
    for seed in seeds:
        (world, things), random = random_scene(seed), np.random.default_rng([seed, 2])
        yield world, [eye_on(random, each, things) for each in things]
        yield rooms(seed), eyes_in(random, 6, size=(64, 48))


def test_percept_is_the_same_whether_it_is_worked_out_early_or_late():
    deferred = undrawn = 0
    for world, eyes in scenes(range(14)):
        keenness = [KEENNESS[index % len(KEENNESS)] for index in range(len(eyes))]
        early = sensed(world, eyes, keenness, eager=True, threads=3, channels=CHANNELS)
        late = sensed(world, eyes, keenness, channels=CHANNELS)
        deferred += late[0]._source()[0]._batch.jobs["deferred"].sum()
        undrawn += sum(not is_drawn(each) for each in late)
        for each in world.entities:
            each.position = (0, 0, -99)
        assert early.stirred.tolist() == late.stirred.tolist()
        for first, second in zip(early, late, strict=True):
            assert first._evidence() == second._evidence()
            assert differing(told(first), told(second)) == []
    assert deferred > 10
    assert undrawn > 20


def test_evidence_is_that_of_the_drawn_percepts():
    rows_in_all = 0
    for (world, eyes), keenness in zip(scenes(range(6)), [ORDINARY, NOISY] * 6, strict=True):
        batch = sensed(world, eyes * 4, keenness, eager=keenness is ORDINARY, threads=2)
        offsets, rows = batch.evidence()
        for index, percept in enumerate(batch):
            own = rows[offsets[index] : offsets[index + 1]]
            expected = [
                (SIGHTED, each.kind, each.id, percept.stimuli[each.id], each.point)
                for each in percept.sightings
            ] + [(GLIMPSED, None, -1, each.strength, each.position) for each in percept.cues]
            found = [
                (source, kind_named(kind), target, strength, tuple(position))
                for source, kind, target, strength, position, *_ in own.tolist()
            ]
            assert found == (expected if percept._is_drawn else [])
        rows_in_all += len(rows)
    assert rows_in_all > 100


def test_settled_target_is_not_measured_but_its_stimulus_can_still_be_read():
    world = yard()
    thief = person(world, 0)
    walk(thief, (3, 0, 0), (0, 1.4, 0), 0.3)
    percept = sensed(world, [GUARD])[0]
    assert np.frombuffer(percept._evidence(Concern({thief.id})), EVIDENCE)["strength"].tolist() == [
        SETTLED
    ]
    assert not snapshot_of(world).pasts
    assert percept.stimuli == {thief.id: ke.visibility(world, GUARD, thief).stimulus}


def test_glance_gives_the_targets_of_the_whole_picture():
    glances = 0
    for world, eyes in scenes(range(40)):
        for percept in sensed(world, eyes):
            was_drawn, rows = is_drawn(percept), percept._evidence(Concern(kinds=NPCS.foes))
            if not is_drawn(percept):
                whole = np.frombuffer(percept._evidence(), EVIDENCE)
                assert rows == whole[whole["kind"] == kind_code("npc")].tobytes()
                assert (whole["source"] == SIGHTED).all()
                glances += not was_drawn
    assert glances > 30


def test_suspicion_lives_as_if_every_percept_were_worked_out_in_full():
    world, random = yard(), np.random.default_rng(0)
    thieves, friend = [person(world, 5), person(world, 9)], person(world, 20, kind="guard")
    quick, thorough = (ke.Suspicion(foes=["npc"], friends=["guard"]) for _ in range(2))
    table, spared = MeterTable(), 0
    table.append(WatcherRows.blank(quick._state.config))
    for step in range(150):
        for each in (*thieves, friend):
            if random.random() < 0.15:
                place = random.choice([-5, 3, 6, 40]), random.uniform(-2, 2), 0
                walk(each, place, (0, 1.4, 0), random.random())
        late = sensed(world, [GUARD], sought=quick._sought)[0]
        early = sensed(world, [GUARD], eager=True, sought=quick._sought)
        assert quick.update(late, step / 10) == thorough.update(copy.copy(early[0]), step / 10)
        assert quick.meters == thorough.meters
        spared += bool(late._source()[0]._glances) and not is_drawn(late)
        table.update(step / 10, np.ones(1, bool), *early.evidence())  # It settles nothing.
        values = table.read(0).meters["value"].tolist()
        assert values == quick._state.rows().meters["value"].tolist()
    assert spared > 20


def test_recognised_target_without_a_pixel_is_placed_the_same_if_it_was_deferred():
    world = yard()
    walk(person(world, 0, opacity=0.9), (3, 0, 0), (0, 1.4, 0), 0.3)
    early, late = sensed(world, [GUARD], eager=True)[0], sensed(world, [GUARD])[0]
    assert late._source()[0]._batch.jobs["deferred"].all()
    assert [each.covered for each in late.sightings] == [0]
    assert differing(told(early), told(late)) == []


def test_quiet_is_exact_and_draws_nothing_for_kinds_that_were_sought():
    answers = set()
    for world, eyes in scenes(range(10)):
        for kinds in ({"npc"}, {"npc", "thing", "door"}):
            for percept in sensed(world, eyes):
                was_drawn, quiet = is_drawn(percept), percept._is_quiet(kinds)
                assert kinds != {"npc"} or is_drawn(percept) == was_drawn
                seen = {each.kind for each in percept.sightings}
                assert quiet == (not percept.cues and not seen & kinds)
                answers.add(quiet)
    assert answers == {False, True}


@pytest.mark.parametrize("keenness", [ke.Keenness(threshold=0.3), ke.Keenness(dark=0.45)])
def test_light_at_some_pixels_is_that_of_the_whole_picture(keenness):
    random, shares = np.random.default_rng(0), []
    for world, eyes in [(busy_world(), busy_eyes(4, (83, 61))), *scenes(range(8))]:
        batch = sensed(world, eyes, keenness)
        for index in range(len(eyes)):
            whole = batch[index].readable.ravel()
            shares.append(whole.mean())
            for count in (0, 1, 5, 200):
                pixels = random.integers(len(whole), size=count)
                assert batch[index]._readable_at(pixels).tolist() == whole[pixels].tolist()
    assert 0.05 < np.mean(shares) < 0.95
    with pytest.raises(IndexError):
        batch[0]._readable_at(np.array([10**6]))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each)), replace]
)
def test_copy_of_an_unread_percept_is_finished(duplicate):
    world = yard()
    person(world, 6)
    twin = duplicate(sensed(world, [GUARD], channels=CHANNELS)[0])
    assert twin._source()[0] is None
    assert differing(told(twin), told(sensed(world, [GUARD], channels=CHANNELS)[0])) == []


def test_mind_that_hoards_unread_percepts_does_not_hoard_frames(monkeypatch):
    monkeypatch.setattr(seal, "_MOST_BYTES", 0)
    world, eye, hoard, frames = yard(), replace(GUARD, size=(16, 12)), [], []
    wall(world, (9, -9, 0), (10, 9, 5))
    crate = world.add(ke.Mesh.box(2), kind="crate")
    for step in range(200):
        crate.position = (5 + step / 100, 0, 1)
        hoard.append(sensed(world, [eye])[0])
        frames.append(weakref.ref(snapshot_of(world).frame))
    assert sum(each() is not None for each in frames) <= 81
    nearest = [each.sightings[0].point[0] for each in hoard]
    assert nearest == pytest.approx(4 + np.arange(200) / 100, abs=1e-4)
    del hoard
    assert sum(each() is not None for each in frames) == 1
