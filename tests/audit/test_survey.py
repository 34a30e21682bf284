import math
import runpy
from pathlib import Path

import numpy as np
import pytest

import keeneye as ke
from keeneye.audit import survey
from keeneye.audit.figure import Figure
from keeneye.audit.findings import by_rules, noticed
from keeneye.audit.measuring import AuditSite, Places, measure
from keeneye.audit.patrols import Gaze, Patrol
from keeneye.batch.serialize import fresh_copy
from keeneye.scenefile.build_world import read_scene
from keeneye.scenefile.instantiate import instantiate
from keeneye.sim.reaction_time import reaction_times
from tests.audit.sites import EXPECTED, audited, block, yard

CLIPS = ("stand", "crouch")
PATROL = """
[[expectations]]
at = [4.5, 2.2, 0]
stance = "standing"
seen_within = inf
"""


def post(yaw=0.0, pitch=0.0, position=(0, 0, 1.7), lens=None, **settings):
    config, gaze = ke.Suspicion(**settings)._state.config, Gaze(position, yaw, pitch)
    return Patrol("guard", lens or ke.Eye(), ke.Keenness(), config, (gaze,), np.zeros(1, int), 0)


def read_at(world, feet, *patrols, color=None):
    site = AuditSite(world, Figure(ke.Build(), color=color), patrols)
    return measure(site, Places(np.array([feet], float), np.ones(1, bool)))[0][0]


def test_places_agree_with_direct_calls_for_each_guard_s_own_senses(tmp_path):
    text = yard() + "keenness = { threshold = 0.02 }\n"
    text += '[[characters]]\nmind = "guard"\nposition = [11.5, 0, 0]\nyaw = 170\n'
    text += 'eye = { fov = 200, size = [96, 48], projection = "panorama" }\n'
    found = audited(
        tmp_path, text + '[[characters]]\nkind = "player"\nposition = [1, 2, 0]\ncolor = [1, 0, 0]'
    )
    world = ke.load(tmp_path / "scene.toml")
    for each in [each for each in world.entities if each.kind]:
        world.remove(each)
    thief = world.add(ke.figure(), kind="player", color=(1, 0, 0))
    eyes = [each.eyes[0] for each in found.site.patrols]
    keenness = [ke.Keenness(threshold=0.02), ke.Keenness()]
    assert eyes[0].position == pytest.approx((0.5, 0, 1.656))
    assert set(found.readings["guard"].ravel()) == {0, 1}
    for (place, stance), reading in list(np.ndenumerate(found.readings))[::3]:
        thief.position, thief.yaw = found.feet[place], reading["yaw"]
        thief.play(CLIPS[stance], speed=0)
        seen = ke.visibility(world, eyes, thief, keenness=keenness)
        for name in ("stimulus", "recognized", "covered", "pixels", "shadow"):
            assert reading[name] == getattr(seen[reading["guard"]], name)
        times = [reaction_times(world, e, thief, k) for e, k in zip(eyes, keenness, strict=True)]
        least = [min(each[level] or math.inf for each in times) for level in times[0]]
        assert reading["soonest"] == pytest.approx(least)


def test_a_far_shadow_fills_a_meter_of_its_own():
    world = ke.World(ambient=0.3)
    block(world, (-1, -30, -0.2), (60, 30, 0))
    block(world, (50, -30, 0), (51, 30, 20))
    world.add_light(ke.PointLight(position=(30, -6, 1), intensity=200))
    reading = read_at(world, (45, 0, 0), post())[0]
    thief = world.add(ke.figure(), kind="player", position=(45, 0, 0), yaw=reading["yaw"])
    thief.play("stand", speed=0)
    eye = post().eyes[0]
    body, shadow = ke.perceive(world, eye, thief)[0].cues
    assert math.dist(body.position, shadow.position) > 3
    times = reaction_times(world, eye, thief, ke.Keenness())
    assert reading["soonest"] == pytest.approx([each or math.inf for each in times.values()])


def test_a_patrol_notices_the_figure_when_it_would_in_a_run(tmp_path):
    """Until a guard is curious it keeps to its round, so that is the time to compare."""
    text = yard(lamp=(4.5, 2, 3)) + "patrol = [[0.5, 0, 0], [2.5, 0, 0]]\n"
    text = text.replace("[64, 48]", "[32, 24]")
    text += "settings = { pause = 1, suspicion = { observance = 0.5, reaction_delay = 0.4 } }\n"
    found = audited(tmp_path, text + PATROL, spacing=20, interval=0.2)
    (patrol,), reading = found.site.patrols, found.readings[-1, 0]
    assert 5 < patrol.seconds < 10
    soonest, latest = reading["soonest"][0], reading["latest"][0]
    assert latest > soonest + 2

    empty, waits = instantiate(read_scene(tmp_path / "scene.toml", {}), "", 0).simulation, []
    empty.run(patrol.seconds + 1)
    for _ in range(4):
        empty.run(patrol.seconds / 4)
        run = fresh_copy(empty)
        thief = run.world.add(
            ke.figure(), kind="player", position=(4.5, 2.2, 0), yaw=reading["yaw"]
        )
        thief.play("stand", speed=0)
        while run.characters[0].mind.suspicion.level == "unaware":
            run.step()
            assert run.time - empty.time < latest + 0.5
        waits.append(run.time - empty.time)
    assert soonest - 0.2 < min(waits) < soonest + 0.5
    assert max(waits) > latest - patrol.seconds / 4 - 0.5


UPPER_FLOOR = '[[props]]\nshape = "box"\nsize = [4, 6, 0.2]\nposition = [3, 0, 2.5]\n'


def test_a_patrol_point_in_the_ceiling_means_the_floor_below(tmp_path, recwarn):
    text = yard() + "patrol = [[0.5, 0, 0], [3, 0, 2.45]]\n" + UPPER_FLOOR
    (patrol,) = audited(tmp_path, text, spacing=20).site.patrols
    assert max(each.position[0] for each in patrol.gazes) == pytest.approx(3, abs=0.6)
    assert [str(each.message) for each in recwarn] == []


def test_a_patrol_point_that_cannot_be_reached_gets_a_warning(tmp_path):
    text = yard() + "patrol = [[0.5, 0, 0], [3, 0, 2.7]]\n" + UPPER_FLOOR
    with pytest.warns(ke.KeeneyeWarning, match=r"does not get to \(3.0, 0.0, 2.7\)"):
        audited(tmp_path, text, spacing=20)


@pytest.mark.parametrize("shuts", ["false", "true"])
def test_a_guard_sees_through_a_door_only_if_its_patrol_leaves_it_open(tmp_path, shuts):
    text = yard().replace("ambient = 0.002", "ambient = 0.5")
    text += f"patrol = [[0.5, 0, 0], [5.5, 0, 0]]\nsettings.shuts_doors = {shuts}\n"
    for y, width, kind in ((1.8, 2.4, ""), (-1.8, 2.4, ""), (0, 1.2, 'kind = "door"')):
        text += f'[[props]]\nshape = "box"\nsize = [0.1, {width}, 2.4]\n'
        text += f"position = [4, {y}, 1.2]\n{kind}\n"
    found = audited(
        tmp_path, text + "[[expectations]]\nat = [7, 0, 0]\nseen_within = 60", spacing=20
    )
    standing = found.readings[-1, 0]
    assert standing["share"] > 0.3 if shuts == "false" else standing["share"] < 0.2


def test_the_rules_of_rays_are_those_of_the_example():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/pixels_and_rays.py"))
    patrol = post(pitch=math.degrees(math.atan(-0.1)))
    for name, (world, thief) in (example["cases"]()[0] | example["cases"]()[1]).items():
        stance = int("Crouched" in name)
        feet, color = np.add(thief.position, (0, 0.013, 0)), thief.color  # off a texel's edge
        world.remove(thief)
        reading = read_at(world, feet, patrol, color=color)[stance]
        thief = world.add(
            ke.figure(), kind="player", position=feet, yaw=reading["yaw"], color=color
        )
        thief.play(CLIPS[stance], speed=0)
        one, eight, pixels = example["judge"](name, world, thief).verdicts
        assert reading["one_ray"] == (one == "seen"), name
        score = f"seen, score {reading['eight_rays']:.2f}"
        assert (score if by_rules(reading)["eight_rays"] else "unseen") == eight, name
        assert noticed(reading) == (pixels != "unseen"), name


def test_rays_keep_to_the_field_of_view_and_light_to_its_cone():
    world = ke.World(ambient=0)
    world.add_light(ke.SpotLight(position=(5, 0, 5), intensity=5, inner_angle=10, outer_angle=20))
    world.add_light(ke.SunLight(intensity=0.1))
    assert not read_at(world, (5, 0, 0), post(yaw=60))["one_ray"].any()
    assert not read_at(world, (5, 0, 0), post(lens=ke.Eye(far=4)))["one_ray"].any()
    assert read_at(world, (5, 0, 0), post())["eight_rays"][0] == pytest.approx(
        0.1 + 5 / 3.86**2, 0.01
    )
    assert read_at(world, (8, 0, 0), post())["eight_rays"][0] == pytest.approx(0.1)


def test_a_crouch_does_not_poke_through_a_thin_wall():
    world = ke.World()
    block(world, (4, -5, 0), (4.02, 5, 3))
    readings = read_at(world, (4.33, 0, 0), post())
    assert not readings["covered"].any()
    assert abs(readings["yaw"][0]) == 180


def test_results_do_not_depend_on_chunks_or_workers(tmp_path, monkeypatch):
    whole = audited(tmp_path, yard() + EXPECTED)
    monkeypatch.setattr(survey, "_MOST_PLACES", 7)
    parted = audited(tmp_path, yard() + EXPECTED, workers=2)
    assert (whole.readings == parted.readings).all()
    assert whole.patches == parted.patches


def test_expectations_judge_their_own_places_stances_and_alarms(tmp_path):
    cases = {
        'at = [8.8, 2.2, 0]\nstance = "crouching"\nhidden_for = inf': True,
        "at = [8.8, 2.2, 0]\nhidden_for = 10": False,
        'at = [8.8, 2.2, 0]\nhidden_for = 0.9\nalarm = "alert"': True,
        "at = [8.8, 2.2, 0]\nhidden_for = 0.9": False,
        'at = [8.8, 2.2, 0]\nstance = "standing"\nseen_within = 10': True,
        "at = [8.8, 2.2, 0]\nseen_within = inf": False,
        'at = "low wall"\nseen_within = 10': False,
        "box = [[6.5, 0.5, 0], [4, -0.5, 0]]\nseen_within = 10": True,
        "at = [8.1, 2.2, 1]\nhidden_for = 1": False,
    }
    text = yard(lamp=(6, 0, 3)).replace("ambient = 0.002", "ambient = 0.3")
    found = audited(tmp_path, text + "".join(f"[[expectations]]\n{each}\n" for each in cases))
    assert dict(zip(cases, (each.holds for each in found.verdicts), strict=True)) == cases
    assert found.feet[found.verdicts[0].worst].tolist() == [8.8, 2.2, 0]
    assert found.feet[found.verdicts[7].places].tolist() == [[4.5, 0, 0], [6, 0, 0]]
    assert 0 < found.verdicts[6].broken < len(found.verdicts[6].places)
    assert found.feet[found.verdicts[8].worst] == pytest.approx((8.4, 2.2, 0), abs=0.1)
    hidden = found.blind_spots(1)
    assert any((found.feet[each.places, :2] == (9, 1.5)).all(axis=1).any() for each in hidden)
    assert not any(noticed(found.readings[each.places, 1]).any() for each in hidden)


def test_a_mind_of_one_s_own_is_followed_and_a_foe_among_the_props_does_not_distract_it(tmp_path):
    (tmp_path / "camera.py").write_text("""
import math
import keeneye as ke

class Camera:
    def __init__(self):
        self.suspicion = ke.Suspicion()

    def think(self, moment):
        assert not moment.percept.sightings
        return ke.Intent(look_at=(10, 10 * math.sin(math.pi * moment.time), 1.6))
""")
    text = yard().replace('"guard"', '"camera.py:Camera"\nkind = "camera"')
    text += '[[props]]\nshape = "figure"\nkind = "npc"\nposition = [4.5, 0, 0]'
    (patrol,) = audited(tmp_path, "seconds = 2\n" + text, spacing=20).site.patrols
    assert patrol.seconds == 2
    # The gaze is up to a thought late, in which it swings by 17 degrees.
    assert [each.yaw for each in patrol.gazes] == pytest.approx([0, 45, 0, -45], abs=17)


def test_a_figure_on_a_guard_s_own_post_is_not_taken_for_the_guard(tmp_path):
    bright = yard().replace("ambient = 0.002", "ambient = 1")
    findings = audited(tmp_path, bright + "[[expectations]]\nat = [0.5, 0, 0]\nseen_within = 1")
    standing = findings.readings[findings.verdicts[0].worst, 0]
    assert standing["covered"] > 0
    assert standing["soonest"][2] < 1
