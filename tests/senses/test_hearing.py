import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.scene.snapshot import snapshot_of
from keeneye.senses.hearing import Acoustics, Sounds, hear_all

EAR = ke.Eye((0, 0, 1.5))
SHOUT = ke.Sound((10, 0, 1.5), 400)
BOX = ke.Mesh.box((0.2, 8, 4))
CORNERS = np.array([(0, -4, -2), (0, 4, -2), (0, 4, 2), (0, -4, 2)], float)
FACES = np.array([(0, 1, 2), (0, 2, 3)])
SHEET = ke.Mesh(CORNERS, FACES)


def walls(world, listener=EAR, sound=SHOUT):
    """Each wall leaves a quarter of the strength."""
    (cue,) = ke.hear(world, listener, [sound])
    unmuffled = (sound.loudness / math.dist(listener.position, sound.position)) ** 2
    return pytest.approx(math.log(unmuffled / cue.strength, 4), abs=1e-9)


def test_a_sound_fades_by_the_inverse_square_and_ends_at_its_loudness():
    sounds = [ke.Sound((x, 0, 1.5), 12) for x in (6, 12.1, 3, 12)]
    assert [cue.strength for cue in ke.hear(ke.World(), EAR, sounds)] == [16, 4, 1]
    assert len(ke.hear(ke.World(), EAR, sounds, threshold=0.25)) == 4


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (BOX, {}),
        (BOX, {"scale": (20, 1, 1), "yaw": 30}),
        (BOX, {"scale": (-20, 1, 1)}),
        (BOX, {"opacity": 0.2}),
        (SHEET, {}),
        (SHEET, {"yaw": 180}),
        (SHEET, {"opacity": 0.2}),
        *[
            (ke.Mesh(CORNERS, FACES, material=material), {"yaw": yaw})
            for material in (ke.Material(one_sided=True), ke.Material(transmission=1))
            for yaw in (0, 180)
        ],
    ],
)
def test_a_box_a_plane_and_a_pane_are_each_one_wall(model, options):
    world = ke.World()
    world.add(model, position=(5, 0, 1.5), **options)
    assert walls(world) == 1


@pytest.mark.parametrize("model", [BOX, SHEET])
@pytest.mark.parametrize("count", [2, 3])
def test_walls_add_up_whether_apart_or_in_one_mesh(model, count):
    apart, joined = ke.World(), ke.World()
    for x in (2, 5, 8, 12, -1)[3 - count :]:
        apart.add(model, position=(x, 0, 1.5))
    corners = apart.triangles().reshape(-1, 3)
    joined.add(ke.Mesh(corners, np.arange(len(corners)).reshape(-1, 3)))
    assert walls(apart) == count
    assert walls(joined) == count


def test_walls_are_the_boxes_that_the_line_meets():
    random, counts = np.random.default_rng(0), set()
    for _ in range(40):
        world = ke.World()
        centres = random.uniform((2, -2, 0), (8, 2, 3), (6, 3))
        sizes = random.uniform(0.05, 3, (6, 3))
        for centre, size in zip(centres, sizes, strict=True):
            world.add(ke.Mesh.box(size), position=centre, opacity=random.choice([1, 0.5]))
        met = (np.abs(centres[:, 1:] - (0, 1.5)) < sizes[:, 1:] / 2).all(axis=1).sum()
        assert walls(world) == met
        counts.add(met)
    assert counts >= {0, 1, 2}


def test_a_wall_can_silence_a_sound():
    world, step = ke.World(), ke.Sound((10, 0, 1.5), 15)
    world.add(BOX, position=(5, 0, 1.5))
    assert ke.hear(world, EAR, step) == []
    assert ke.hear(world, EAR, step, muffling=0.2)[0].strength == pytest.approx(1.2**2)
    assert ke.hear(world, EAR, SHOUT, muffling=1, threshold=0) == []


def test_neither_the_two_bodies_nor_the_floor_muffle_a_step():
    world = ke.World()
    world.add(ke.Mesh.box((80, 80, 1)), position=(0, 0, -0.5))
    guard = world.add(ke.Mesh.box((1, 1, 4)), kind="npc")
    thief = world.add(ke.Mesh.box((1, 1, 4)), kind="npc", position=(10, 0, 0))
    ear = ke.Eye(EAR.position, owner=guard)
    assert walls(world, ke.Eye(EAR.position, owner=0), ke.Sound(thief.position, 400)) == 2
    assert walls(world, EAR, ke.Sound(thief.position, 400)) == 1
    assert walls(world, ear, ke.Sound(thief.position, 400, maker=thief)) == 0
    assert ke.hear(world, ear, ke.Sound((0, 0, 0), 9, maker=guard.id)) == []


def test_the_error_fills_a_radius_that_grows_with_distance_and_walls():
    world = ke.World()
    world.add(BOX, position=(15, 0, 1.5))
    for x, radius in [(2, 0.3), (10, 1.5), (20, 6)]:
        sound = ke.Sound((x, 0, 1.5), 100)
        cues = [ke.hear(world, EAR, sound, seed=seed)[0] for seed in range(200)]
        errors = np.array([cue.position for cue in cues]) - sound.position
        assert cues[0].radius == pytest.approx(radius)
        assert 0.9 * radius < np.linalg.norm(errors, axis=1).max() <= radius
        assert np.linalg.norm(errors.mean(axis=0)) < 0.15 * radius


def test_a_cue_depends_on_the_seed_and_on_no_other_sound():
    world, others = ke.World(), [ke.Sound((0, 50, 0), 1), ke.Sound((0, 5, 0), 9)]
    (alone,) = ke.hear(world, EAR, SHOUT, seed=4)
    assert ke.hear(world, EAR, [*others, SHOUT], seed=4)[0] == alone
    assert ke.hear(world, EAR, SHOUT, seed=5) != [alone]


def town(seed, side):
    """Boxes, ears and sounds of every loudness, on both sides of the origin."""
    random, world = np.random.default_rng(seed), ke.World()
    for x, y in random.uniform(-side, side, (60, 2)):
        opacity = random.choice([1, 0.5])
        world.add(BOX, position=(x, y, 1.5), yaw=random.uniform(0, 180), opacity=opacity)
    ears, places = random.uniform((-side, -side, 0), (side, side, 3), (2, 300, 3))
    owners, makers = random.integers(0, 6, (2, 300), np.int32)
    loudness = random.choice([0, 4, 8, 40, 300], 300, p=[0.05, 0.4, 0.4, 0.14, 0.01])
    return world, ears, owners, Sounds(places, loudness.astype(float), makers)


@pytest.mark.parametrize("threshold", [0.0, 0.3, 1.0])
def test_the_broad_phase_finds_the_pairs_of_a_full_table(threshold):
    _, ears, owners, sounds = town(1, 150)
    heard = hear_all(snapshot_of(ke.World()), ears, owners, sounds, 0, Acoustics(threshold))
    strengths = (sounds.loudness / np.linalg.norm(ears[:, None] - sounds.positions, axis=2)) ** 2
    own = (owners[:, None] == sounds.makers) & (sounds.makers > 0)
    table = np.zeros_like(strengths)
    listeners = np.repeat(np.arange(300), np.diff(heard.offsets))
    np.add.at(table, (listeners, heard.cues["sound"]), heard.cues["strength"])
    np.testing.assert_allclose(table, strengths * ((strengths >= threshold) & ~own))


def test_each_ear_of_a_batch_hears_what_it_would_alone_with_no_early_exit():
    world, ears, owners, sounds = town(2, 30)
    heard = hear_all(snapshot_of(world), ears, owners, sounds, 7)
    listed = [ke.Sound(at, loud, maker=int(who)) for at, loud, who in zip(*sounds, strict=True)]
    for ear in range(0, 300, 20):
        eye = ke.Eye(ears[ear], owner=int(owners[ear]))
        every = ke.hear(world, eye, listed, seed=7, threshold=0)
        assert heard.of_ear(ear) == [cue for cue in every if cue.strength >= 1] != []


@pytest.mark.parametrize("most", [1, 3])
def test_an_ear_that_keeps_a_few_cues_keeps_the_strongest(most):
    world, *rest = town(3, 30)
    every, few = (hear_all(snapshot_of(world), *rest, 7, most=each) for each in (999, most))
    assert len(few.cues) < len(every.cues) / 3
    for ear in range(300):
        assert few.of_ear(ear) == every.of_ear(ear)[:most]


def test_a_sound_at_the_ear_is_loud_and_finite():
    world = ke.World()
    world.add(BOX, position=EAR.position)
    assert ke.hear(world, EAR, ke.Sound(EAR.position, 1)) == [ke.Cue(EAR.position, 100)]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ke.Sound((0, math.nan, 0), 1), "position"),
        (lambda: ke.Sound((0, 0, 0), -1), "loudness"),
        (lambda: ke.Sound((0, 0, 0), 1, maker="thief"), "id"),
        (lambda: ke.hear(None, EAR, []), "World"),
        (lambda: ke.hear(ke.World(), (0, 0, 0), []), "listener"),
        (lambda: ke.hear(ke.World(), ke.Eye(owner=3), []), "owner"),
        (lambda: ke.hear(ke.World(), EAR, [(1, 2, 3)]), "sounds"),
        (lambda: ke.hear(ke.World(), EAR, [], seed=-1), "seed"),
        (lambda: ke.hear(ke.World(), EAR, [], muffling=2), "muffling"),
    ],
)
def test_bad_input_is_refused_by_name(call, cause):
    with pytest.raises(ke.InputError, match=cause):
        call()
