"""A percept tells what its watcher can sense, and nothing else."""

import gc
import pickle
import types
from copy import deepcopy
from dataclasses import fields, replace

import numpy as np
import pytest

import keeneye as ke
from keeneye.spatial.frame import Frame
from tests.render.scenery import busy_eyes, busy_world
from tests.senses.literal import without
from tests.senses.stealth import (
    ATTENTIVE,
    BLACK,
    GREY,
    GUARD,
    corner,
    person,
    smoke,
    walk,
    wall,
    yard,
)

CHANNELS = ("static", "velocity", "dynamic", "color")
NOISY = ke.Keenness(depth_noise=0.05, velocity_noise=0.3)
NIGHT_BLIND = ke.Keenness(dark=0.1)


def perceived(world, targets, eye=GUARD, **options):
    return ke.perceive(world, eye, targets, channels=CHANNELS, **options)[0]


def told(percept, **replaced):
    """Every field, with ids renamed in the order of their first pixels."""
    ids = [0, *percept.ids.ravel().tolist(), *(each.id for each in percept.sightings)]
    names, evidence = {old: new for new, old in enumerate(dict.fromkeys(ids))}, percept._attachments
    data = {each.name: getattr(percept, each.name) for each in fields(percept)} | {
        "ids": np.array([names[each] for each in percept.ids.ravel().tolist()]),
        "sightings": [replace(each, id=names[each.id]) for each in percept.sightings],
        "stimuli": {names[key]: value for key, value in percept.stimuli.items()},
        "_attachments": (
            [evidence.instances[name].tobytes() for name in evidence.instances.dtype.names],
            [shape.geometry.vertices.tobytes() for shape in evidence.shapes],
            *evidence[2:],
        ),
    }
    data = {
        name: each.tobytes() if hasattr(each, "tobytes") else each for name, each in data.items()
    }
    return data | replaced


def differing(first, second):
    return [name for name in first if first[name] != second[name]]


def add_secrets(rng, world):
    """Camouflaged people in the open, and anything behind the guard or the wall at x = 20."""
    targets = []
    for _ in range(rng.integers(1, 6)):
        sort = rng.integers(3)
        x = rng.uniform(*[(3, 18), (-9, -2), (22, 30)][sort])
        y = rng.uniform(-0.9, -0.3) * abs(x)  # clear of the things that the guard does see
        secret = person(
            world,
            x,
            y,
            name=f"agent {rng.integers(99)}",
            kind=str(rng.choice(["npc", "player", "cat"])),
            color=rng.random(3) if sort else GREY + rng.uniform(-0.01, 0.01, 3),
            yaw=rng.uniform(0, 360),
            velocity=rng.normal(size=3),
            properties={"gold": int(rng.integers(99))},
        )
        secret.play(str(rng.choice(["walk", "run", "sneak"])), rng.random())
        secret.observable = "gold"
        if sort == 0 or rng.random() < 0.5:
            targets.append(secret)
    return targets


def world_with_secrets(seen_seed, secret_seed):
    seen, secret = np.random.default_rng(seen_seed), np.random.default_rng(secret_seed)
    world = yard()
    targets = add_secrets(secret, world)
    wall(world, (20, -60, 0), (20.2, 60, 9))
    for x, y in ((4, 1), (18, 2)):
        thief = person(world, 0, name=f"thief {secret.random()}", kind=f"spy {secret.random()}")
        walk(thief, (x, y, 0), (0, 1.4, 0), seen.random())
        thief.properties.update(armed=True, gold=secret.random())
        thief.disguise, thief.observable = "guard", "armed"
        targets += [thief, *add_secrets(secret, world)]
    world.add(ke.Mesh.sphere(), name=f"{secret.random()}", kind="ball", position=(4, 3, 0.5))
    return world, [targets[index] for index in secret.permutation(len(targets))]


@pytest.mark.parametrize("seed", range(18))
def test_what_a_guard_cannot_sense_changes_nothing_in_its_percept(seed):
    keenness = replace([ke.Keenness(), NOISY, NIGHT_BLIND][seed % 3], recognition=30)
    eye = replace(GUARD, size=(96, 54), projection=("perspective", "panorama")[seed % 2])
    first, second = (
        perceived(*world_with_secrets(seed, [seed, secret]), eye, keenness=keenness)
        for secret in range(2)
    )
    assert sorted(each.kind for each in first.sightings) == ["ball", "guard"]
    assert len(first.cues) == 1
    assert differing(told(first), told(second)) == []


@pytest.mark.parametrize("keenness", [ke.Keenness(), NOISY, NIGHT_BLIND])
def test_unrecognised_target_leaves_no_outline_or_shadow_in_any_channel(keenness):
    world, keenness = busy_world(), replace(keenness, recognition=1e6)
    walker = world.entity("walker")
    for eye in busy_eyes(2, (80, 60)):
        percept = perceived(world, walker, eye, keenness=keenness)
        empty = perceived(without(world, walker), [], eye, keenness=keenness)
        assert [each.cause for each in percept.cues if not each.tag] == ["sight", "shadow"]
        assert differing(told(percept), told(empty)) == ["cues"]


def test_cue_says_nothing_of_who_caused_it():
    percepts = []
    for kind in ("npc", "guard"):
        world, thief = corner(kind=kind, name=kind, color=(kind == "npc", 0, 0))
        percepts.append(told(perceived(world, thief)))
    assert percepts[0]["cues"]
    assert differing(*percepts) == []


def test_shadows_cue_is_at_the_shadow():
    world, thief = corner()
    seen, (cue,) = ke.visibility(world, GUARD, thief), perceived(world, thief).cues
    shadow = seen.with_target.points[np.linalg.norm(seen.difference, axis=-1) > 0.05]
    assert np.linalg.norm(shadow - cue.position, axis=1).min() < 0.2
    assert np.linalg.norm(np.subtract(cue.position, thief.position)) > 3
    assert cue.strength == seen.stimulus


def test_weak_stimulus_is_a_cue_at_the_body_and_a_strong_one_a_sighting():
    world = yard()
    thief = person(world, 12, 3)
    stimulus = ke.visibility(world, GUARD, thief).stimulus
    strong, weak = (
        perceived(world, thief, keenness=ke.Keenness(recognition=stimulus * by)) for by in (1, 1.01)
    )
    assert (strong.stimuli, strong.cues) == ({thief.id: stimulus}, ())
    assert (weak.stimuli, weak.sightings) == ({}, ())
    assert [each.strength for each in weak.cues] == [stimulus]
    assert weak.cues[0].position == pytest.approx((12, 3, 1), abs=0.2)


def test_shadow_alone_never_makes_a_sighting():
    world, thief = corner()
    assert perceived(world, thief, keenness=ke.Keenness(recognition=0)).sightings == ()


@pytest.mark.parametrize("by_view", [False, True], ids=["perceive", "View.percept"])
def test_disguise_is_not_defeated_by_name_or_static_colour(by_view):
    percepts = []
    for kind, disguise in (("guard", None), ("player", "guard")):
        world = yard()
        world.set_class_color("player", (1, 0, 1))
        figure = person(world, 5, name=f"the {kind}", kind=kind, properties={"team": kind})
        figure.disguise = disguise
        view = ke.see(world, GUARD)[0]
        assert kind in [each.kind for each in view.sightings]
        percepts.append(view.percept(CHANNELS) if by_view else perceived(world, figure))
    assert [(each.name, each.kind) for each in percepts[1].sightings] == [(None, "guard")]
    assert differing(*map(told, percepts)) == []


def test_only_observable_properties_are_told_and_as_they_were():
    world = yard()
    thief = person(world, 5, properties={"holds": ["torch"], "gold": 9})
    thief.observable = ["holds", "absent"]
    percept = perceived(world, thief)
    thief.properties["holds"].append("key")
    assert percept.sightings[0].properties == {"holds": ["torch"]}
    assert perceived(world, thief).sightings[0].properties == {"holds": ["torch", "key"]}
    world.remove(thief)
    assert perceived(world, []).sightings == ()


def ways_back(root):
    """Whatever can be reached from `root` that leads to a world, or that can be called."""
    forbidden = (ke.World, ke.Entity, ke.View, Frame, types.FunctionType, types.MethodType)
    met, waiting = {}, [root]
    while waiting:
        each = waiting.pop()
        if id(each) not in met and not isinstance(each, (type, *forbidden)):
            waiting += [each.base] if isinstance(each, np.ndarray) else gc.get_referents(each)
        met[id(each)] = each
    return [each for each in met.values() if isinstance(each, forbidden)]


@pytest.mark.parametrize("keenness", [ke.Keenness(), NOISY, NIGHT_BLIND])
def test_percept_holds_no_way_back_to_the_world(keenness):
    world, hidden = corner()
    guard, thief = person(world, 0), person(world, 6, -2, color=(1, 1, 1))
    eye = replace(GUARD, owner=guard)
    view = ke.see(world, eye)[0]
    assert ways_back([{"eye": eye}]) == [guard]
    for percept in (
        perceived(world, [guard, hidden, thief], eye, keenness=keenness),
        view.percept(),
    ):
        assert ways_back(percept) == []
        assert percept.eye.owner == guard.id
        assert differing(told(percept), told(pickle.loads(pickle.dumps(percept)))) == []
        arrays = [each for each in vars(percept).values() if isinstance(each, np.ndarray)]
        assert not any(each.flags.writeable for each in arrays)


def test_observable_property_that_is_an_entity_is_no_way_back_to_the_world():
    world = yard()
    thief = person(world, 5, properties={"follows": person(world, -5, name="the secret")})
    try:
        thief.observable = "follows"
        percept = perceived(world, thief)
    except ke.InputError as error:
        assert "follows" in str(error)  # noqa: PT017
    else:
        assert ways_back(percept) == []


def test_channels_not_asked_for_are_none():
    world = yard()
    (percept,) = ke.perceive(world, GUARD, person(world, 5), channels="color")
    assert [name for name in CHANNELS if getattr(percept, name) is not None] == ["color"]


def test_entity_that_is_not_a_target_has_its_area_as_stimulus():
    world = yard()
    thief = person(world, 6)
    area = ke.visibility(world, GUARD, thief, keenness=ATTENTIVE).breakdown.area
    for percept in (perceived(world, []), ke.see(world, GUARD)[0].percept()):
        assert percept.stimuli == {thief.id: pytest.approx(area, rel=0.15)}


@pytest.mark.parametrize("threads", [1, 3])
def test_percepts_and_their_noise_are_the_same_in_any_batch(threads):
    world, eyes = busy_world(), busy_eyes(4)
    targets = [each for each in world.entities if each.kind][:6]
    keenness = [NOISY, NIGHT_BLIND, replace(NOISY, recognition=50), ke.Keenness()]
    options = {"channels": CHANNELS, "seed": 7, "threads": threads}
    batch = ke.perceive(world, eyes, targets, keenness=keenness, **options)
    for percept, eye, keen in zip(batch, eyes, keenness, strict=True):
        single = perceived(world, targets[::-1] + targets, eye, keenness=keen, seed=7)
        assert differing(told(percept), told(single)) == []


def test_noise_follows_its_seed_and_has_the_stated_spread():
    world = yard()
    thief = person(world, 4, velocity=(0, 1, 0))
    exact = perceived(world, thief)
    first, second = (perceived(world, thief, keenness=NOISY, seed=seed) for seed in (1, 2))
    noisy = ["sightings", "depth", "velocity", "dynamic", "_attachments"]
    assert differing(told(first), told(second)) == differing(told(first), told(exact)) == noisy
    solid = exact.ids != 0
    assert np.std(first.depth[solid] / exact.depth[solid]) == pytest.approx(0.05, rel=0.05)
    assert np.std((first.velocity - exact.velocity)[solid]) == pytest.approx(0.3, rel=0.05)
    assert np.isinf(first.depth[~solid]).all()
    assert not first.velocity[~solid].any()
    assert first.sightings[0].distance != exact.sightings[0].distance
    assert first.sightings[0].velocity != exact.sightings[0].velocity


def test_a_sighting_is_off_by_the_mean_error_of_its_pixels_and_the_nearest_stays_first():
    world, orders = yard(), set()
    crates = [world.add(ke.Mesh.box(0.5), kind="crate", position=(8, y, 1)) for y in (-2, 2)]
    exact = perceived(world, [])
    truths = {each.id: each for each in exact.sightings}
    for seed in range(8):
        percept = perceived(world, [], keenness=NOISY, seed=seed)
        orders.add(tuple(each.id for each in percept.sightings))
        assert percept.sightings[0].distance <= percept.sightings[1].distance
        assert percept.stimuli == exact.stimuli
        for each, instance in zip(percept.sightings, percept._attachments.instances, strict=True):
            own, truth = percept.ids == each.id, truths[each.id]
            stretch = np.exp(np.log(percept.depth[own] / exact.depth[own]).mean())
            shift = np.subtract(truth.point, GUARD.position) * (stretch - 1)
            assert each.distance == pytest.approx(truth.distance * stretch)
            assert each.point == pytest.approx(truth.point + shift, abs=1e-5)
            assert instance["position"] == pytest.approx(
                world.entity(each.id).position + shift, abs=1e-5
            )
            assert each.velocity == pytest.approx(percept.velocity[own].mean(axis=0), abs=1e-6)
    assert orders == {(crates[0].id, crates[1].id), (crates[1].id, crates[0].id)}


def test_noise_is_normal_and_independent_between_pixels_and_axes():
    world = yard()
    exact, percept = perceived(world, []), perceived(world, [], keenness=NOISY)
    solid = exact.ids != 0
    errors = np.c_[
        np.log(percept.depth[solid] / exact.depth[solid]) / 0.05, percept.velocity[solid] / 0.3
    ]
    for sigmas, share in [(0, 0.5), (1, 0.8413), (-2, 0.0228)]:
        assert (errors < sigmas).mean() == pytest.approx(share, abs=0.01)
    assert np.corrcoef(np.c_[errors[1:], errors[:-1]].T) == pytest.approx(np.eye(8), abs=0.05)


def test_sight_fails_in_the_dark_only_when_asked_to():
    world = yard(ambient=0.008, sky=BLACK)  # White looks like 0.086.
    world.add_light(ke.SpotLight(position=(6, 3, 4), intensity=16, outer_angle=25))
    lit, dim = (world.add(ke.Mesh.box(), kind="crate", position=(6, y, 0.5)) for y in (3, -3))
    thief = person(world, 4, color=(1, 1, 1))
    assert set(perceived(world, thief).stimuli) == {lit.id, dim.id, thief.id}
    percept = perceived(world, thief, keenness=NIGHT_BLIND)
    assert (set(percept.stimuli), percept.cues) == ({lit.id}, ())
    white = deepcopy(world)
    white.remove(white.entity(thief.id))
    for each in white.entities:
        each.color = (1, 1, 1)
    dark = ke.see(white, GUARD)[0].color[..., 0] < NIGHT_BLIND.dark
    assert 0.9 < dark.mean() < 1
    assert not percept.readable[dark].any()
    assert np.isinf(percept.depth[dark]).all()
    assert not percept.ids[dark].any()
    assert not percept.static[dark].any()
    dim.position, dim.color, dim.velocity = (5, -2, 0.5), (1, 0, 0), (1, 0, 0)
    assert differing(told(percept), told(perceived(world, thief, keenness=NIGHT_BLIND))) == []


def test_readable_pixels_are_light_and_clear():
    world = yard()
    assert perceived(world, []).readable.all()
    smoke(world, 2, opacity=0.4)
    assert perceived(world, []).readable.all()
    smoke(world, 1, opacity=0.9)
    readable = perceived(world, []).readable
    assert (readable[60, 80], readable[60, 0]) == (False, True)
    assert not perceived(yard(ambient=0, sky=BLACK), []).readable.any()
    assert not perceived(yard(fog=ke.Fog(density=2)), []).readable.any()


def test_black_floor_in_good_light_is_readable():
    assert perceived(yard(BLACK), []).readable[70:].all()
