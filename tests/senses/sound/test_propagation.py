import copy
import itertools
import math

import numpy as np
import pytest

import keeneye as ke
from benchmarks.hearing import compare
from benchmarks.levels import load_map
from keeneye.scene.snapshot import snapshot_of
from keeneye.senses.hearing import Acoustics, Hearing, Sounds
from keeneye.senses.sound import propagation
from keeneye.senses.sound.propagation import Air

QUAD = np.array([(0, 1, 2), (0, 2, 3)])


def boxes(*bounds, turn=0.0):
    """A world of boxes, each given by two corners, and turned about the origin."""
    world = ke.World()
    for low, high in bounds:
        middle = turned(np.add(low, high) / 2, turn)
        world.add(ke.Mesh.box(np.subtract(high, low)), position=middle, yaw=turn)
    return world


def turned(point, degrees):
    flat = complex(*point[:2]) * np.exp(1j * math.radians(degrees))
    return flat.real, flat.imag, point[2]


def hall(length=12, width=12, height=3):
    """The six sides of a room whose middle is over the origin."""
    x, y, z = length / 2, width / 2, height
    low, high = np.array([-x, -y, 0.0]), np.array([x, y, z])
    sides = []
    for axis in np.eye(3, dtype=bool):
        sides += [
            (low - 1, np.where(axis, low, high + 1)),
            (np.where(axis, high, low - 1), high + 1),
        ]
    return sides


def partition(*opening, thickness=0.2):
    """A wall across the hall at x = 0, with an opening from (y, z) to (y, z)."""
    (left, sill), (right, lintel), half = *opening, thickness / 2
    spans = [(-6, 0, left, 3), (right, 0, 6, 3), (left, 0, right, sill), (left, lintel, right, 3)]
    return [((-half, a, b), (half, c, d)) for a, b, c, d in spans if a < c and b < d]


def heard(world, ear, source, owner=0, maker=None, **options):
    """The length of open air that would leave as much, and where the sound seems to be."""
    options = {"muffling": 1, "vagueness": 0} | options
    cues = ke.hear(world, ke.Eye(ear, owner=owner), ke.Sound(source, 90, maker=maker), **options)
    return (90 / math.sqrt(cues[0].strength), cues[0].position) if cues else (math.inf, None)


def length(*points):
    return sum(itertools.starmap(math.dist, itertools.pairwise(points)))


DOORWAY = partition((3, 0), (4, 2.1))
EAR, SOURCE = (-3, -2, 1.6), (3, -2, 1.6)
BY_THE_DOOR = length(EAR, (-0.1, 3, 1.6), (0.1, 3, 1.6), SOURCE)


@pytest.mark.parametrize("turn", [0, 17, 45, 120])
@pytest.mark.parametrize(
    ("wall", "bends"),
    [
        (DOORWAY, [(-0.1, 3, 1.6), (0.1, 3, 1.6)]),
        (partition((3, 0), (4, 2.1), thickness=2), [(-1, 3, 1.6), (1, 3, 1.6)]),
        (partition((1, 1), (1.8, 1.8)), [(-0.1, 1, 1.6), (0.1, 1, 1.6)]),
        (partition((-6, 2.4), (6, 3)), [(-0.1, -2, 2.4), (0.1, -2, 2.4)]),
    ],
    ids=["doorway", "tunnel", "window", "low wall"],
)
def test_sound_takes_the_shortest_way_and_seems_to_come_from_the_opening(wall, bends, turn):
    world = boxes(*hall(), *wall, turn=turn)
    found, place = heard(world, turned(EAR, turn), turned(SOURCE, turn))
    assert 1 <= found / length(EAR, *bends, SOURCE) < 1.03
    assert math.dist(place, turned(bends[0], turn)) < 0.9


def test_sound_climbs_a_stairwell_and_not_through_the_floor():
    floor = [((-6, -6, 3), (4, 6, 3.3)), ((4, -6, 3), (6, 4, 3.3))]
    world, ear, source = boxes(*hall(height=6), *floor), (0, 5, 1.6), (0, 5, 3.4)
    found, place = heard(world, ear, source)
    assert 1 <= found / length(ear, (4, 5, 3), (4, 5, 3.3), source) < 1.03
    assert math.dist(place, (4, 5, 3.2)) < 0.8
    world.add(ke.Mesh.box((2, 2, 0.3)), position=(5, 5, 3.15))
    assert heard(world, ear, source)[0] == math.inf


def test_one_who_stands_under_a_high_window_hears_where_the_sound_is():
    world = boxes(*hall(), *partition((1, 2.2), (1.8, 2.9)))
    assert heard(world, (-0.6, 1.4, 1.6), SOURCE)[1] == SOURCE
    assert math.dist(heard(world, (-3, 1.4, 1.6), SOURCE)[1], (0, 1.4, 2.2)) < 1


def test_sound_winds_through_a_maze():
    walls = [((x - 0.1, -6 + 2 * (x == 0), 0), (x + 0.1, 4 + 2 * (x == 0), 3)) for x in (-3, 0, 3)]
    ear, source = (-5, -5, 1), (5, -5, 1)
    bends = [(x + side, -4 if x == 0 else 4, 1) for x in (-3, 0, 3) for side in (-0.1, 0.1)]
    assert 1 <= heard(boxes(*hall(), *walls), ear, source)[0] / length(ear, *bends, source) < 1.02


@pytest.mark.parametrize(
    "obstacle",
    [
        [((-0.3, -2.3, 0), (0.3, -1.7, 3))],
        [((0, y - 0.03, 0), (0.03, y + 0.03, 3)) for y in np.arange(-6, 6, 0.125)],
        [((0, -6, z - 0.04), (0.03, 6, z + 0.04)) for z in np.arange(0, 3, 0.16)],
    ],
    ids=["post", "bars", "slats"],
)
def test_a_post_and_openwork_take_almost_nothing(obstacle):
    found, place = heard(boxes(*hall(), *obstacle), EAR, SOURCE)
    assert 6 < found < 6.1
    assert place == SOURCE


@pytest.mark.parametrize("gap", [0, 0.02])
def test_a_shut_door_halves_the_carry_and_an_open_one_takes_nothing(gap):
    world = boxes(*hall(), *partition((3, 0), (4, 2.1), thickness=0.8))
    open_, _ = heard(world, EAR, SOURCE)
    door = world.add(ke.Mesh.box((0.05, 1 - 2 * gap, 2.1 - 2 * gap)), kind="door")
    door.position = 0, 3.5, 1.05
    shut, place = heard(world, EAR, SOURCE, muffling=0.5)
    assert shut == pytest.approx(2 * open_)
    assert math.dist(place, (0, 3.2, 1.6)) < 0.6
    door.properties["open"] = True
    assert heard(world, EAR, SOURCE)[0] == open_
    door.properties["open"], door.position = False, (0, 3.5, 3.2)
    assert heard(world, EAR, SOURCE)[0] == open_


@pytest.mark.parametrize("options", [{"kind": "door"}, {"opacity": 0.1}])
def test_an_open_way_is_taken_if_it_is_louder_than_a_door_or_a_pane(options):
    walls = [((-0.4, a, 0), (0.4, b, 3)) for a, b in [(-6, -2.5), (-1.5, 1), (2, 6)]]
    world = boxes(*hall(), *walls)
    world.add(ke.Mesh.box((0.05, 1, 3)), position=(0, -2, 1.5), **options)
    round_ = length(EAR, (-0.4, 1, 1.6), (0.4, 1, 1.6), SOURCE)
    assert heard(world, EAR, SOURCE, muffling=0.5)[0] == pytest.approx(round_, rel=0.02)
    assert heard(world, EAR, SOURCE, muffling=0.2) == (pytest.approx(6 / 0.8), SOURCE)


def test_no_air_passes_a_shell_of_one_face_however_it_lies():
    random = np.random.default_rng(0)
    for _ in range(30):
        world, middle = ke.World(), random.choice([1, 1e4]) * random.uniform(-3, 3, 3)
        rotation = random.normal(size=4) * (random.random() < 0.7) + (0, 0, 0, 1e-3)
        size = random.uniform((0.3, 0.3, 1.9), 4)
        shell = world.add(ke.Mesh.box(size), position=middle, rotation=rotation)
        corner = shell.triangles()[0, 0] - middle
        ends = middle + corner * random.uniform(0, 0.97), middle + corner * random.uniform(1.03, 3)
        assert heard(world, *ends)[0] == heard(world, *ends[::-1])[0] == math.inf


def test_a_sound_on_a_floor_of_one_face_is_not_in_the_air_below():
    world = boxes(*hall())
    world.add(ke.Mesh([(-7, -7, 1), (7, -7, 1), (7, 7, 1), (-7, 7, 1)], QUAD))
    assert heard(world, (2, 0, 0.5), (0, 0, 1))[0] == math.inf
    assert heard(world, (2, 0, 1.5), (0, 0, 1))[0] < 2.1


def test_sound_goes_round_a_corner_from_inside_one_body_to_inside_another():
    world = boxes(*hall(), *DOORWAY)
    owner, maker = (world.add(ke.Mesh.box(1.5), kind="robot", position=at) for at in (EAR, SOURCE))
    assert heard(world, EAR, SOURCE, owner, maker)[0] == pytest.approx(BY_THE_DOOR, rel=0.03)


def test_a_sound_in_the_middle_of_a_small_prop_is_that_props_own():
    for size, expected in [(0.3, BY_THE_DOOR), (1.5, math.inf)]:
        world = boxes(*hall(), *DOORWAY)
        world.add(ke.Mesh.box(size), position=SOURCE)
        assert heard(world, EAR, SOURCE)[0] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("far", [40, 150])
def test_a_far_shot_goes_round_a_house(far):
    world = boxes(((-200, -200, -1), (200, 200, 0)), ((-4, -5, 0), (4, 5, 30)))
    ear, source = (-far / 2, 0, 1.6), (far / 2, 0, 1.6)
    found, _ = heard(world, ear, source, threshold=0)
    assert found == pytest.approx(length(ear, (-4, 5, 1.6), (4, 5, 1.6), source), rel=0.02)


def test_what_is_off_the_path_changes_not_a_bit():
    random, world = np.random.default_rng(1), boxes(*hall(), *DOORWAY)
    before = ke.hear(world, ke.Eye(EAR), ke.Sound(SOURCE, 30))
    for _ in range(30):
        place = random.uniform((-6, -6, 0), (6, -4, 3)) + random.choice([0, 0, 30])
        kind = random.choice([None, "crate", "door", "player"])
        world.add(ke.Mesh.box(random.uniform(0.2, 1.5, 3)), position=place, kind=kind, yaw=30)
        world.add(ke.figure(), position=random.uniform((-3, -2, 0), (3, 4, 0)))
        assert ke.hear(world, ke.Eye(EAR), ke.Sound(SOURCE, 30)) == before != []


def test_no_answer_depends_on_what_was_kept_or_on_the_room_for_it(monkeypatch):
    random, world = np.random.default_rng(2), boxes(*hall(), *DOORWAY)
    crates = [world.add(ke.Mesh.box((0.3, 3, 3)), position=(x, 0, 1.5)) for x in (-3, 2, 4)]
    monkeypatch.setattr(propagation, "_LEAST_TILES", 1)
    monkeypatch.setattr(propagation, "_MOST_TILES", 8)
    ears, places = random.uniform((-6, -6, 0.1), (6, 6, 2.9), (2, 6, 3))
    nobody, kept = np.zeros(6, np.int32), Air()
    sounds, lengths = Sounds(places, np.full(6, 30.0), nobody, np.full(6, None)), set()
    for step in range(12):
        crate = crates[step % 3]
        crate.position, crate.yaw = (*random.uniform(-4, 4, 2), 1.5), random.uniform(0, 180)
        if step % 4 == 3:
            world.remove(crate)
            crates[step % 3] = world.add(ke.Mesh.box((3, 0.3, 3)), position=(0, 3.5, 1.5))
        old, new = (
            Hearing(air, snapshot_of(world), Acoustics()).hear(ears, nobody, sounds, 0, None)
            for air in (kept, copy.deepcopy(kept))
        )
        assert old.tobytes() == new.tobytes()
        lengths.add(old["length"].sum())
    assert len(lengths) > 8


def test_paths_among_walls_are_as_short_as_those_of_a_visibility_graph():
    """The walls reach the ceiling, so the shortest path bends only at their corners."""
    random, ratios = np.random.default_rng(3), []
    for _ in range(12):
        middles = [(x, y) for x in (-6, 0, 6) for y in (-6, 0, 6)]
        halves = [random.permutation([0.1, random.uniform(1.5, 2.6)]) for _ in middles]
        lows, highs = np.subtract(middles, halves), np.add(middles, halves)
        world = boxes(
            *hall(20, 20), *[((*a, 0), (*b, 3)) for a, b in zip(lows, highs, strict=True)]
        )
        ends = random.uniform(-9, 9, (4, 2))
        signs = np.array(list(itertools.product((-1, 1), repeat=2)))
        corners = np.array(middles)[:, None] + (np.array(halves)[:, None] + 1e-6) * signs
        points = np.concatenate([ends, corners.reshape(-1, 2)])
        spans = points[None] - points[:, None] + 1e-12
        a, b = ((each - points[:, None, None]) / spans[:, :, None] for each in (lows, highs))
        enters, leaves = np.minimum(a, b).max(-1).clip(0), np.maximum(a, b).min(-1).clip(None, 1)
        table = np.where((enters < leaves).any(-1), np.inf, np.linalg.norm(spans, axis=2))
        for via in range(len(points)):
            table = np.minimum(table, table[:, via, None] + table[via])
        for i, j in itertools.combinations(range(4), 2):
            if table[i, j] < math.inf:
                found, _ = heard(world, (*ends[i], 1.6), (*ends[j], 0.1))
                ratios.append(found / math.hypot(table[i, j], 1.5))
    assert min(ratios) > 1 - 1e-6
    assert np.mean(ratios) < 1.02
    assert max(ratios) < 1.15


def test_paths_on_a_real_map_are_as_short_as_those_of_a_brute_force(baseoa):
    pytest.importorskip("embreex")
    found, right = np.transpose(list(compare(load_map("oa_dm1"), 2, 100, 16)))
    assert len(found) > 20
    assert np.median(found / right) == pytest.approx(1, abs=0.01)
    assert found == pytest.approx(right, rel=0.1)
