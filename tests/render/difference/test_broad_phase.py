"""The broad phase may rule out only what the full comparison finds no trace of."""

import numpy as np
import pytest

import keeneye as ke
from benchmarks.levels import level_eyes, standing_places
from keeneye.render.difference import broad_phase
from keeneye.render.difference.jobs import EVERY_SOURCE, JOB
from keeneye.senses import diff_stages
from tests.senses.literal import eye_on, random_scene
from tests.senses.rooms import eyes_in, rooms
from tests.senses.stealth import GUARD, person, wall, yard

MEASURES = ("covered", "pixels", "shadow", "mean", "stimulus", "recognized")
KEENEST = ke.Keenness(threshold=0.0)


def every_pair(frame, eyes, watchers, candidates, _threads):
    """A broad phase that rules out nothing but an eye's owner."""
    pairs = [
        (eye, index, target["row"])
        for eye in watchers
        for index, target in enumerate(candidates.targets)
        if frame.ids[target["row"]] != eyes["owner"][eye]
        and frame.instances["layers"][target["row"]]
    ]
    jobs = np.zeros(len(pairs), JOB)
    jobs["eye"], jobs["target"], jobs["row"] = np.array(pairs).reshape(-1, 3).T
    jobs["body"], jobs["sources"], jobs["reach"] = True, EVERY_SOURCE, np.repeat([-1e9, 1e9], 3)
    return jobs


def compared(monkeypatch, world, eyes, targets):
    """Asserts that both agree. Counts the pairs, the jobs, and the pairs with a stimulus."""
    results = []
    for find_jobs in (every_pair, broad_phase.find_jobs):
        monkeypatch.setattr(diff_stages, "find_jobs", find_jobs)
        seen = ke.visibility(world, eyes, targets, keenness=KEENEST, among=targets, threads=1)
        results.append({name: getattr(seen, name).tolist() for name in MEASURES})
    assert results[0] == results[1]
    jobs = seen._comparison._batch.jobs
    return np.array([seen.stimulus.size, len(jobs), np.count_nonzero(seen.stimulus)])


def test_nothing_that_shows_is_ruled_out_in_random_scenes(monkeypatch):
    counts = 0
    for seed in range(40):
        (world, things), random = random_scene(seed), np.random.default_rng([seed, 4])
        eyes = [eye_on(random, each, things) for each in things[:3]]
        counts += compared(monkeypatch, world, eyes, things)
    assert counts[0] > counts[1] > counts[2] > 100


def test_most_hidden_figures_in_rooms_are_ruled_out_and_no_others(monkeypatch):
    counts = 0
    for seed in range(40):
        world, random = rooms(seed), np.random.default_rng([seed, 5])
        eyes = eyes_in(random, 10, size=(48, 36), far=random.choice([np.inf, 9]))
        counts += compared(monkeypatch, world, eyes, [e for e in world.entities if e.kind == "npc"])
    pairs, jobs, shown = counts
    assert shown > 150
    assert jobs - shown < 0.5 * (pairs - shown)


@pytest.mark.filterwarnings("ignore::keeneye.KeeneyeWarning")
@pytest.mark.parametrize(("name", "lamps"), [("oa_dm1", 0), ("oa_dm3", 3), ("oa_thor", 0)])
def test_most_hidden_figures_on_a_level_are_ruled_out_and_no_others(
    monkeypatch, baseoa, name, lamps
):
    world, random = ke.load(baseoa, map=name), np.random.default_rng(0)
    places = standing_places(world)
    crowd = [
        world.add(ke.figure(), kind="npc", position=np.add(place, (*random.normal(0, 0.7, 2), 0)))
        for place in random.choice(places, 20)
    ]
    for place in random.choice(places, lamps):
        world.add_light(ke.PointLight(position=np.add(place, (0, 0, 2)), intensity=6))
    pairs, jobs, shown = compared(monkeypatch, world, level_eyes(world, 48), crowd)
    assert shown > 15
    assert jobs - shown < 0.15 * (pairs - shown)


def test_figure_that_shows_only_between_the_pixels_of_a_crack_is_not_ruled_out(monkeypatch):
    world = yard()
    thief = person(world, 12)
    wall(world, (6, -9, 0), (6.1, -0.01, 5))
    right = wall(world, (6, 0.01, 0), (6.1, 9, 5))
    assert ke.visibility(world, GUARD, thief).covered == 0
    assert compared(monkeypatch, world, [GUARD], [thief]).tolist() == [1, 1, 1]
    right.position = np.subtract(right.position, (0, 0.03, 0))
    assert compared(monkeypatch, world, [GUARD], [thief]).tolist() == [1, 0, 0]


def test_jobs_are_the_same_on_any_number_of_threads():
    world = rooms(1, figures=30)
    eyes = eyes_in(np.random.default_rng(0), 400, size=(4, 3))
    crowd = [each for each in world.entities if each.kind == "npc"]
    one, three = (ke.visibility(world, eyes, crowd, threads=count) for count in (1, 3))
    assert one.covered.any()
    for name in ("eye", "target", "body", "sources"):
        assert (one._comparison._batch.jobs[name] == three._comparison._batch.jobs[name]).all()


def test_no_shadow_of_a_torch_or_a_low_sun_is_ruled_out(monkeypatch):
    counts = 0
    for seed in range(30):
        world, random = rooms(seed), np.random.default_rng([seed, 6])
        crowd = [each for each in world.entities if each.kind == "npc"]
        for each in random.choice(crowd, 3):
            aside = random.normal(0, random.choice([0.1, 1, 4]), 3) * (1, 1, 0.1)
            torch = ke.SpotLight(
                position=np.sum([each.position, aside, (0, 0, 1.2)], axis=0),
                direction=random.normal(0, 0.7, 3) - aside,
                intensity=50,
                outer_angle=random.uniform(5, 89),
                range=random.choice([np.inf, 6]),
            )
            world.add_light(torch)
        world.add_light(ke.SunLight(direction=(*random.normal(0, 1, 2), -0.1)))
        counts += compared(monkeypatch, world, eyes_in(random, 8, size=(48, 36)), crowd)
    assert counts[0] > counts[1] > counts[2] > 100


def test_a_torch_that_points_away_from_a_hidden_figure_costs_nothing(monkeypatch):
    world = yard()
    thief = person(world, -4)
    torch = world.add_light(ke.SpotLight(position=(-7, 0, 1.2), direction=(1, 0, 0), intensity=99))
    assert compared(monkeypatch, world, [GUARD], [thief]).tolist() == [1, 1, 1]
    torch.direction = (0, 1, 0)
    assert compared(monkeypatch, world, [GUARD], [thief]).tolist() == [1, 0, 0]
