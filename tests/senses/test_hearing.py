import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.scene.snapshot import snapshot_of
from keeneye.senses.hearing import Acoustics, Hearing, Sounds, air_of, cues_of

EAR = ke.Eye((0, 0, 1.5))
SHOUT = ke.Sound((10, 0, 1.5), 400)
BOX = ke.Mesh.box((0.2, 8, 4))
ENDLESS = ke.Mesh.box((0.2, 400, 400))


def test_a_sound_fades_by_the_inverse_square_and_ends_at_its_loudness():
    sounds = [ke.Sound((x, 0, 1.5), 12) for x in (6, 12.1, 3, 12)]
    assert [cue.strength for cue in ke.hear(ke.World(), EAR, sounds)] == [16, 4, 1]
    assert len(ke.hear(ke.World(), EAR, sounds, threshold=0.25)) == 4


def test_a_cue_says_that_it_was_heard_and_has_the_tag_of_its_sound():
    sounds = [ke.Sound((2, 0, 1), 9, tag="gunshot"), ke.Sound((5, 0, 1), 9)]
    found = [(cue.cause, cue.tag) for cue in ke.hear(ke.World(), EAR, sounds)]
    assert found == [("sound", "gunshot"), ("sound", None)]


@pytest.mark.parametrize(
    ("kind", "disguise", "tag", "friends", "is_heard"),
    [
        ("guard", None, "footstep", None, False),
        ("guard", None, "door", None, False),
        ("player", "guard", "footstep", None, False),
        ("cook", None, "speech", ["cook"], False),
        ("guard", None, "gunshot", None, True),
        ("guard", None, None, None, True),
        ("guard", None, "footstep", [], True),
        ("player", None, "footstep", None, True),
    ],
)
def test_only_the_everyday_sounds_of_a_friend_are_known(kind, disguise, tag, friends, is_heard):
    world = ke.World()
    guard, maker = world.add(ke.figure(), kind="guard"), world.add(ke.figure(), kind=kind)
    maker.disguise = disguise
    sound, ear = ke.Sound((2, 0, 0), 9, maker=maker, tag=tag), ke.Eye(EAR.position, owner=guard)
    assert bool(ke.hear(world, ear, sound, friends=friends)) == is_heard


def test_a_games_own_occlusion_replaces_the_geometry():
    world, asked = ke.World(), []
    world.add(ENDLESS, position=(5, 0, 0))
    sounds = [SHOUT, ke.Sound((0, 9, 1.5), 10), ke.Sound((0, 99, 0), 10)]

    def occlusion(ears, sources):
        asked.append((ears.tolist(), sources.tolist()))
        return [0.25, 1.0], [(1, 1, 1), (2, 2, 2)]

    (cue,) = ke.hear(world, EAR, sounds, occlusion=occlusion, vagueness=0)
    assert (cue.strength, cue.position) == (30**2, (1, 1, 1))
    assert asked == [([[0, 0, 1.5]] * 2, [[10, 0, 1.5], [0, 9, 1.5]])]
    assert ke.hear(world, EAR, SHOUT, occlusion=lambda *_: 0)[0].strength == 40**2


def test_the_error_fills_a_radius_that_grows_with_distance_and_walls():
    world = ke.World()
    world.add(ENDLESS, position=(15, 0, 1.5))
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
    return world, ears, owners, Sounds(places, loudness.astype(float), makers, np.full(300, None))


@pytest.mark.parametrize("threshold", [0.0, 0.3, 1.0])
def test_the_broad_phase_finds_the_pairs_of_a_full_table(threshold):
    _, ears, owners, sounds = town(1, 150)
    hearing = Hearing(air_of(world := ke.World()), snapshot_of(world), Acoustics(threshold))
    heard = hearing.hear(ears, owners, sounds, 0, None)
    strengths = (sounds.loudness / np.linalg.norm(ears[:, None] - sounds.positions, axis=2)) ** 2
    own = (owners[:, None] == sounds.makers) & (sounds.makers > 0)
    table = np.zeros_like(strengths)
    np.add.at(table, (heard["ear"], heard["sound"]), heard["strength"])
    np.testing.assert_allclose(table, strengths * ((strengths >= threshold) & ~own))


def test_each_ear_of_a_batch_hears_what_it_would_alone():
    world, ears, owners, sounds = town(2, 15)
    ears, owners, sounds = ears[:40], owners[:40], Sounds(*(each[:80] for each in sounds))
    heard = Hearing(air_of(world), snapshot_of(world)).hear(ears, owners, sounds, 7, None)
    listed = [ke.Sound(at, loud, maker=int(who)) for at, loud, who, _ in zip(*sounds, strict=True)]
    for ear in range(0, 40, 4):
        alone = ke.hear(world, ke.Eye(ears[ear], owner=int(owners[ear])), listed, seed=7)
        assert cues_of(heard[heard["ear"] == ear], sounds) == alone
    assert len(heard) > 100


def test_a_sound_at_the_ear_is_loud_and_finite():
    world = ke.World()
    world.add(BOX, position=EAR.position)
    assert ke.hear(world, EAR, ke.Sound(EAR.position, 1)) == [
        ke.Cue(EAR.position, 100, cause="sound")
    ]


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
        (lambda: ke.Sound((0, 0, 0), 1, tag=3), "tag"),
        (lambda: ke.hear(ke.World(), EAR, [], friends=3), "friends"),
        (lambda: ke.hear(ke.World(), EAR, [], occlusion=0.5), "occlusion"),
        *[
            (lambda got=got: ke.hear(ke.World(), EAR, SHOUT, occlusion=lambda *_: got), "occlusion")
            for got in (None, 2, [0, 0], "none", ([0], [(0, 0)]), ([0], [(0, 0, 0)] * 2))
        ],
    ],
)
def test_bad_input_is_refused_by_name(call, cause):
    with pytest.raises(ke.InputError, match=cause):
        call()
