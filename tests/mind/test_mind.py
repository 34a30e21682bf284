import errno
import gc
import math
import os
import pickle
import zipfile

import numpy as np
import pytest

import keeneye as ke
from keeneye.mind.storage import archive
from keeneye.mind.storage import memory as saved_memory
from tests.mind.saving import Sentry, cut_outs, moments, mutate, repack, state_of, unpack

EYE = ke.Eye((0, 0, 1))


class Keeper(ke.Mind):
    def __init__(self, kept=None):
        self.kept = kept

    def to_data(self):
        return {"kept": self.kept}

    def from_data(self, data):
        self.kept = data["kept"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sentry.mind"


@pytest.fixture(scope="module")
def life():
    return list(moments(0, 12, things=7))


@pytest.fixture
def sentry(life, path):
    """A mind that was saved at `path`, and then went on thinking."""
    mind = Sentry()
    for moment in life:
        mind.think(moment)
        if moment is life[7]:
            assert len(mind.memory.objects) == 7
            mind.save(path)
    return mind


def test_plain_mind_lets_each_of_its_parts_take_in_the_moment_and_stands_still():
    world = ke.World()
    crate = world.add(ke.Mesh.box(), kind="crate", position=(4, 0, 1))
    percept, bang = ke.see(world, EYE)[0].percept(), ke.Cue((9, 9, 0), 50)
    moment = ke.Moment(time=2, percept=percept, position=(0, 0, 0), sounds=[bang])
    mind = ke.Mind(memory=ke.Memory(), suspicion=ke.Suspicion())
    assert mind.think(moment) == ke.Mind().think(moment) == ke.Intent()
    assert mind.memory.objects[crate.id].time == 2
    assert [each.position for each in mind.suspicion.meters] == [bang.position]


@pytest.mark.parametrize("seed", range(3))
def test_mind_restored_at_every_tick_lives_the_life_of_one_that_never_stopped(seed, path):
    steady, kinds, events = Sentry(), set(), 0
    Sentry().save(path)
    for moment in moments(seed, 30):
        revived = Sentry()
        revived.restore(path)
        for mind in (steady, revived):
            mind.think(moment)
        assert (revived.changes, revived.events) == (steady.changes, steady.events)
        assert state_of(revived) == state_of(steady)
        assert revived.suspicion._state.to_data() == steady.suspicion._state.to_data()
        assert revived.suspicion.meters == steady.suspicion.meters
        revived.save(path)
        kinds, events = kinds | {each.kind for each in steady.changes}, events + len(steady.events)
    assert (kinds, events > 3) == ({"new", "changed", "gone"}, True)


@pytest.mark.parametrize("number", range(6))
def test_restored_pose_or_cut_out_is_missed_at_exactly_the_pixels_that_it_had(number, path):
    world, mind = ke.World(), ke.Mind(memory=ke.Memory())
    thing = world.add([*cut_outs(), ke.figure()][number], kind="thing", position=(3, 0, 1), yaw=160)
    if number == 5:
        thing.play("sneak", 0.3)
    (sighting,) = ke.see(world, EYE)[0].sightings
    mind.memory.observe(ke.see(world, EYE)[0], 0)
    mind.save(path)
    del world, mind, thing
    gc.collect()
    for margin, changes in ((sighting.covered, ["gone"]), (sighting.covered + 1, [])):
        revived = ke.Mind(memory=ke.Memory(margin=margin))
        revived.restore(path)
        found = revived.memory.observe(ke.see(ke.World(), EYE)[0], 1)
        assert [each.kind for each in found] == changes


def test_restoring_rewinds_the_same_parts_and_keeps_their_rules(sentry, life, path):
    memory, objects, later = sentry.memory, sentry.memory.objects, state_of(sentry)
    sentry.restore(path)
    assert sentry.memory is memory
    assert max(each.time for each in objects.values()) == life[7].time
    with pytest.raises(ke.InputError, match="never fall"):
        sentry.think(life[6])
    for moment in life[8:]:
        sentry.think(moment)
    assert state_of(sentry) == later
    assert "npc" in [each.kind for each in objects.values()]
    memory.observe(ke.see(ke.World(), ke.Eye((0, 0, 99)))[0], 60)
    assert "npc" not in [each.kind for each in objects.values()]


def test_saving_what_was_restored_gives_the_same_bytes(sentry, path):
    sentry.restore(path)
    sentry.save(path.with_suffix(".again"))
    assert path.with_suffix(".again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "kept",
    [
        [None, True, -(2**200), 0.1 + 0.2, -0.0, 5e-324, math.inf, -math.inf, math.nan],
        {"$float": "inf", "": "é\ud800\n", 3: b"\0\xff", (1, (2.0,)): [frozenset({7}), {8}, ()]},
        [np.float32(0.1), np.float64("inf"), np.uint64(2**64 - 1), np.True_],
        np.arange(24, dtype=np.float32).reshape(2, 3, 4)[:, ::2] / 7,
        [np.zeros((0, 3), np.int16), np.array(True), np.array([np.nan, -np.inf])],
        np.random.default_rng(1).bit_generator.state,
    ],
)
def test_own_data_comes_back_exactly_and_of_the_same_type(kept, path):
    Keeper(kept).save(path)
    (revived := Keeper()).restore(path)
    with np.printoptions(floatmode="unique"):
        assert repr(revived.kept) == repr(kept)


def test_restored_array_is_writable_and_in_the_byte_order_of_the_machine(path):
    Keeper(np.array([1, 2], ">i4")).save(path)
    (revived := Keeper()).restore(path)
    revived.kept += 1
    assert (revived.kept.tolist(), revived.kept.dtype) == ([2, 3], np.int32)


def test_what_is_not_plain_is_named_and_the_earlier_file_stays(sentry, path):
    earlier, loop = path.read_bytes(), []
    loop.append(loop)
    sentry.memory.learn(next(iter(sentry.memory.objects)), owner=[object()])
    for mind, cause in [
        (sentry, r"\['learnt'\]\['owner'\]\[0\] cannot be saved.*object"),
        (Keeper({"eye": EYE}), r"data\['kept'\]\['eye'\].*Eye"),
        (Keeper(np.array([None])), "array of object"),
        (Keeper(loop), "holds itself"),
    ]:
        with pytest.raises(ke.InputError, match=cause):
            mind.save(path)
    assert path.read_bytes() == earlier


def test_full_disk_leaves_the_earlier_file_and_no_draft(sentry, path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    earlier = path.read_bytes()
    for owner, name in ((os, "fsync"), (zipfile.ZipFile, "writestr")):
        monkeypatch.setattr(owner, name, full)
        with pytest.raises(ke.FileError, match=r"sentry\.mind: no space left"):
            sentry.save(path)
        assert [each.read_bytes() for each in path.parent.iterdir()] == [earlier]
    with pytest.raises(ke.FileError, match="cannot write"):
        sentry.save(path / "inside a file")


def refusal(mind, path):
    """The message with which `path` is refused, which must leave `mind` as it was."""
    before = state_of(mind)
    with pytest.raises(ke.FileError) as caught:
        mind.restore(path)
    assert state_of(mind) == before
    assert str(caught.value).isprintable()
    return str(caught.value)


def test_file_that_is_no_saved_mind_is_refused_in_one_line(sentry, path, tmp_path):
    whole = path.read_bytes()
    assert "no such file" in refusal(sentry, tmp_path / "absent")
    assert "not a regular file" in refusal(sentry, tmp_path)
    for contents, cause in [
        (b"", "empty"),
        (pickle.dumps({}), "not a saved mind"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:99] + bytes(50) + whole[149:], "damaged"),
    ]:
        path.write_bytes(contents)
        assert cause in refusal(sentry, path)
    with path.open("wb") as file:
        np.savez(file, a=np.zeros(3))
    assert "not a saved mind" in refusal(sentry, path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3, "novel": {"$novel": 0}}, "version 3, and this keeneye reads up to 2"),
        ({"kind": "os.system"}, "class 'os.system', not 'Sentry'"),
        ({"suspicion": None}, "this mind has a suspicion, and it has none"),
        ({"memory": {}}, "damaged: Object missing required field"),
        ({"data": {"tally": [1, "two"]}}, "Sentry.from_data refused its data: ValueError"),
    ],
)
def test_file_of_another_kind_or_version_changes_nothing(sentry, path, change, cause):
    document, members = unpack(path)
    repack(path, document | change, members)
    assert cause in refusal(sentry, path)


def test_file_that_is_too_large_is_neither_written_nor_unpacked(sentry, path, monkeypatch):
    document, members = unpack(path)
    with zipfile.ZipFile(bomb := path.with_suffix(".bomb"), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("mind.json", b" " * (archive.MAX_DOCUMENT_BYTES + 1), compresslevel=1)
    assert "its JSON has 67,108,865 bytes" in refusal(sentry, bomb)
    for module, limit, value, cause in [
        (saved_memory, "MAX_TRIANGLES", 50, "triangles; the limit is 50"),
        (saved_memory, "MAX_TEXELS", 50, "texels; the limit is 50"),
        (archive, "MAX_BYTES", path.stat().st_size, "unpacked"),
        (archive, "MAX_BYTES", 50, "bytes; the limit is 50"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(module, limit, value)
            assert cause in refusal(sentry, path)
            with pytest.raises(ke.FileError, match=f"cannot write.*{cause}"):
                sentry.save(path)
    assert unpack(path) == (document, members)


def test_mutated_file_is_refused_whole_or_gives_a_mind_that_works(sentry, life, path):
    random, contents, outcomes = np.random.default_rng(0), unpack(path), set()
    all_round = ke.see(ke.World(), ke.Eye(size=(61, 31), fov=360, projection="panorama"))[0]
    for _ in range(int(os.environ.get("KEENEYE_MUTATIONS", "250"))):
        mutate(random, path, *contents)
        mind = Sentry()
        try:
            mind.restore(path)
        except ke.FileError as error:
            outcomes.add(("refused", str(error).isprintable()))
            assert state_of(mind) == state_of(Sentry())
        else:
            outcomes.add("restored")
            mind.memory.observe(life[9].percept, 1e11)
            mind.memory.observe(all_round, 1e11)
            mind.suspicion.update(life[9].percept, 1e11)
            mind.save(path)
    assert outcomes == {("refused", True), "restored"}


def test_bad_arguments_get_a_clear_error(path):
    class Lister(ke.Mind):
        def to_data(self):
            return []

    for attempt, cause in [
        (lambda: ke.Mind(memory=ke.Memory), r"keeneye.Memory\(\)"),
        (lambda: ke.Mind(suspicion=ke.Memory()), "Suspicion"),
        (lambda: ke.Mind(map={}), "Map"),
        (lambda: ke.Mind().think(None), "Moment"),
        (lambda: ke.Mind().save(3), "path"),
        (lambda: ke.Mind().restore("a\0"), "path"),
        (lambda: Lister().save(path), "must return a dict"),
    ]:
        with pytest.raises(ke.InputError, match=cause):
            attempt()
