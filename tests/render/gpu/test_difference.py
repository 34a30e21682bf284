"""`visibility` on the GPU, against two whole renders and against the CPU."""

import json
from dataclasses import astuple, replace

import gymnasium
import numpy as np
import pytest

import keeneye as ke
import keeneye.rl
from benchmarks.gpu import agreement
from benchmarks.levels import load_map, standing_places, with_posed_figures
from keeneye.cli.main import main
from keeneye.percepts.eye import rows_of
from keeneye.render.gpu import difference
from keeneye.senses.backend import backend_of
from keeneye.senses.diff_stages import Comparison, Pairing
from keeneye.senses.visibility import subjects_of
from tests.audit.sites import yard
from tests.render.scenery import busy_eyes, busy_world, floor, pane
from tests.senses.literal import without

pytestmark = pytest.mark.usefixtures("gpu")

EYE = ke.Eye((0, 0, 1.7), (1, 0, -0.15), size=(48, 32))


def court():
    world = ke.World(ambient=0.05)
    world.add(floor(60, color=(0.6, 0.6, 0.6)))
    world.add_light(ke.PointLight(position=(3, 3, 3), intensity=25))
    world.add_light(ke.SunLight(direction=(-0.4, 0.5, -1), intensity=0.3))
    return world


def person(world, x, y=0, **options):
    return world.add(ke.figure(), kind="npc", position=(x, y, 0), color=(0.9, 0.3, 0.1), **options)


def assert_judged_alike(world, eyes, targets, **options):
    """Returns the GPU's first `Visibility`."""
    cpu, gpu = (
        ke.visibility(world, eyes, targets, device=each, **options) for each in ("cpu", "gpu")
    )
    for name in ("covered", "pixels", "shadow"):
        assert getattr(gpu, name) == pytest.approx(getattr(cpu, name), rel=0.01, abs=1), name
    assert gpu.mean == pytest.approx(cpu.mean, rel=0.01)
    assert gpu.stimulus == pytest.approx(cpu.stimulus, rel=0.01)
    assert np.array_equal(gpu.recognized, cpu.recognized)
    while isinstance(gpu, ke.Visibilities):
        cpu, gpu = cpu[0], gpu[0]
    assert astuple(gpu.breakdown) == pytest.approx(astuple(cpu.breakdown), rel=0.015)
    assert gpu.parts == pytest.approx(cpu.parts, abs=1)
    places = [each._comparison.stimuli.places for each in (gpu, cpu)]
    np.testing.assert_allclose(*places, atol=0.05)
    return gpu


def test_counts_are_those_of_two_whole_renders():
    world, eyes = busy_world(), busy_eyes(2)
    walker = next(each for each in world.entities if each.name == "walker")
    first, second = ke.see(world, eyes), ke.see(without(world, walker), eyes)
    differs = np.linalg.norm(first.color - second.color, axis=-1) > 0.05
    seen = ke.visibility(world, eyes, walker, device="gpu")
    assert seen.pixels.tolist() == differs.sum((1, 2)).tolist()
    assert seen.covered.tolist() == (first.ids == walker.id).sum((1, 2)).tolist()
    assert seen.shadow.min() > 0
    np.testing.assert_allclose(seen[0].difference, abs(first.color - second.color)[0], atol=2e-3)


def test_near_figure_with_weighted_parts():
    near = person(world := court(), 1.5)
    near.part_weights = {"head": 3, "shadow": 0.5}
    seen = assert_judged_alike(world, EYE, near, keenness=ke.Keenness(half_distance=4, dark=0.2))
    assert seen.parts["head"] > 0
    assert seen.breakdown.weight > 1


@pytest.mark.parametrize("eye", [EYE, replace(EYE, fov=360, projection="panorama")])
def test_small_figure_and_its_shadow_are_measured_between_the_pixels(eye):
    seen = assert_judged_alike(world := court(), eye, person(world, 9, 2))
    assert seen.shadow < 48
    assert min(seen.breakdown.shadow, seen.breakdown.body) > 0


@pytest.mark.parametrize("unlit", [{"position": (9, 7, 4)}, {"position": (9, 4, 3), "range": 2}])
def test_a_lamp_whose_light_never_arrives_adds_nothing_to_a_thin_shadow(unlit):
    target = person(world := court(), 9, 2)
    world.add_light(ke.PointLight(position=(9, 4.5, 3.1), intensity=60))
    world.add(ke.Mesh.box((6, 0.2, 9)), position=(9, 6, 4))
    alone = ke.visibility(world, EYE, target, device="gpu").breakdown.shadow
    world.add_light(ke.PointLight(intensity=120, **unlit))
    assert assert_judged_alike(world, EYE, target).breakdown.shadow == pytest.approx(alone)
    assert alone > 0


def test_motion_is_shared_with_what_moves_nearby():
    walker = person(world := court(), 4, velocity=(0, 1.5, 0))
    walker.play("walk", 0.2)
    world.add(ke.Mesh.box(), position=(5, 1.5, 1), velocity=(0, 0, 3), color=(0, 0, 1))
    terms = assert_judged_alike(world, EYE, walker).breakdown
    assert terms.motion > 0
    assert terms.motion_share < 0.9


def test_placeholder_is_also_judged_in_dark_grey():
    world = ke.World(ambient=0.5)
    world.add(ke.Mesh.box((1, 30, 30)), position=(6, 0, 0))
    seen = assert_judged_alike(
        world, EYE, world.add(ke.Mesh.box(2), kind="npc", position=(3, 0, 1))
    )
    assert (seen.pixels, seen.recognized) == (0, True)


def test_see_through_targets():
    world = court()
    smoke, glass = (
        person(world, 1.4, opacity=0.5),
        world.add(pane(transmission=0.6), position=(2, 1, 1)),
    )
    seen = assert_judged_alike(world, EYE, [smoke, glass])
    assert seen.covered == 0 < seen.breakdown.body


@pytest.mark.parametrize("grouping", ["among", "in_turn"])
def test_other_targets_are_left_out(grouping, monkeypatch):
    monkeypatch.setattr(difference, "MOST_SUMS", 1)
    world = court()
    row = [person(world, 1.2), person(world, 1.5, scale=1.3)]
    options = {"among": row} if grouping == "among" else {"in_turn": True}
    seen = assert_judged_alike(world, EYE, row, **options)
    assert seen.pixels > ke.visibility(world, EYE, row[0]).pixels


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_targets_that_are_apart_are_each_judged_as_if_alone(device):
    def judged(*places):
        world = court()
        subjects = subjects_of(world, [person(world, *each) for each in places])
        given = rows_of([EYE]), [ke.Keenness()], subjects, Pairing(apart=True), 1
        found = Comparison(subjects[0].snapshot, *given, backend_of(device).measure)
        return found.stimuli.of_body + found.stimuli.of_shadow

    places = (4, 0), (2, 0), (2.3, 0.4)
    assert judged(*places).tolist() == [judged(each)[0] for each in places]
    world = court()
    crowd = [person(world, *each) for each in places]
    assert ke.visibility(world, EYE, crowd[0]).stimulus < 0.7 * judged(*places)[0]


def test_hidden_target_and_no_target():
    world = court()
    assert ke.visibility(world, EYE, person(world, 0, -40), device="gpu").stimulus == 0
    assert ke.visibility(world, [EYE], [], device="gpu").stimulus.shape == (1, 0)


def test_real_level_agrees_with_the_cpu(baseoa):
    places = standing_places(world := load_map("oa_dm1"))
    figures, eyes = with_posed_figures(world, places, 4)
    eyes = [replace(each, size=(64, 48), fov=40) for each in eyes]
    shares, (cpu, gpu), _ = agreement(world, figures, eyes)
    assert all(np.greater_equal(shares, (0.999, 0.999, 0.98)))
    assert cpu.any()
    assert gpu == pytest.approx(cpu, rel=0.03)


@pytest.mark.parametrize(
    "words",
    [
        "look yard.toml --size 32x24",
        "spot yard.toml --size 32x24",
        "audit yard.toml --spacing 5 --workers 1",
    ],
)
def test_command_takes_a_device(words, gpu, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "yard.toml").write_text(yard(), "utf-8")
    documents = []
    for device in ("cpu", "gpu"):
        sent = gpu.heap.bytes_sent
        with pytest.raises(SystemExit, match="0"):
            main([*words.split(), "--json", "--device", device])
        assert (gpu.heap.bytes_sent > sent) == (device == "gpu")
        documents.append(numbers := [])
        keep = numbers.append
        json.loads(capsys.readouterr().out, parse_float=keep, parse_int=keep)
    np.testing.assert_allclose(*np.array(documents, float), rtol=0.03, atol=0.02)


def test_vector_environment_takes_a_device(gpu):
    seen, sent = [], gpu.heap.bytes_sent
    for device in ("cpu", "gpu"):
        options = {"channels": ("ids", "depth", "color", "static", "dynamic"), "size": (30, 21)}
        envs = gymnasium.make_vec("keeneye/Gather-v0", 3, device=device, **options)
        envs.reset(seed=1)
        seen.append(envs.step(np.ones(3, int))[0])
        assert envs.observation_space.contains(seen[-1])
    assert gpu.heap.bytes_sent > sent
    for name, batch in seen[0].items():
        alike = np.isclose(seen[1][name], batch, rtol=1e-3, atol=name not in ("ids", "depth"))
        assert alike.mean() > 0.998, name
