import copy
import math

import pytest

import keeneye as ke

BLIND = ke.Eye(size=(1, 1))


class Listener:
    def __init__(self, intent=None, suspicion=None):
        self.intent, self.suspicion, self.sounds, self.messages = intent, suspicion, [], []

    def think(self, moment):
        self.sounds += moment.sounds
        self.messages += moment.messages
        return self.intent or ke.Intent()

    @property
    def tags(self):
        return {cue.tag for cue in self.sounds}


def house(*gaps, **options):
    """Dark rooms in a row, 6 m apart, with a doorway at this y in each thick wall between them."""
    world, length = ke.World(ambient=0.002, sky=(0, 0, 0)), 6 * len(gaps) + 6

    def block(x, y, z=(0, 3)):
        world.add(
            ke.Mesh.box([b - a for a, b in (x, y, z)]), position=[sum(e) / 2 for e in (x, y, z)]
        )

    for y, z in [((-5, 5), (-1, 0)), ((-5, 5), (3, 4)), ((-5, -4), (0, 3)), ((4, 5), (0, 3))]:
        block((-7, length - 5), y, z)
    for number, gap in enumerate([None, *gaps, None], -1):
        for y in [(-4, 4)] if gap is None else [(-4, gap - 0.6), (gap + 0.6, 4)]:
            block((6 * number - 0.5, 6 * number + 0.5), y)
    return ke.Simulation(world, **options)


@pytest.mark.parametrize("gap", [3, None])
def test_a_guard_follows_a_repeated_noise_to_its_source_unless_it_is_walled_off(gap):
    simulation, source = house(gap, -3), (9, 2, 1)
    guard, nearest = simulation.add(ke.Guard(), (-3, -2, 0), yaw=180), math.inf
    for _ in range(20):
        simulation.sound(ke.Sound(source, 70, tag="footstep"))
        simulation.run(1)
        nearest = min(nearest, math.dist(guard.body.position[:2], source[:2]))
    assert nearest < 2 if gap else guard.mind.suspicion.level == "unaware"


@pytest.mark.parametrize("gap", [3, None])
def test_speech_goes_round_corners_to_allies_and_is_only_a_voice_to_others(gap):
    simulation, ally, stranger = house(gap), Listener(), Listener()
    simulation.add(Listener(ke.Intent(say=["help"])), (-2, 0, 0), kind="cook", eye=BLIND)
    simulation.add(ally, (2, -3, 0), kind="cook", eye=BLIND, think_rate=2)
    simulation.add(stranger, (2, 0, 0), kind="thief", eye=BLIND)
    simulation.run(0.2)
    twin = copy.deepcopy(simulation)
    for each in (simulation, twin):
        each.run(1)
    assert twin.characters[1].mind.messages == ally.messages
    assert (set(ally.messages), ally.sounds) == ({"help"} if gap else set(), [])
    assert (stranger.messages, stranger.tags) == ([], {"speech"} if gap else set())


@pytest.mark.parametrize(
    ("kind", "friends", "tags"),
    [("guard", [], set()), ("cook", ["cook"], set()), ("player", [], {"footstep", "door"})],
)
def test_the_steps_and_doors_of_a_friend_are_known_by_ear(kind, friends, tags):
    simulation, guard = house(3), Listener(suspicion=ke.Suspicion(friends=friends))
    simulation.world.add(ke.Mesh.box((0.05, 1.2, 3)), kind="door", position=(0, 3, 1.5))
    simulation.add(guard, (1.2, 2.2, 0), eye=BLIND)
    runner = Listener(ke.Intent(path=[(-0.8, 3, 0)], speed=4, action="open"))
    simulation.add(runner, (-5, 3, 0), kind=kind, eye=BLIND)
    simulation.run(2)
    assert guard.tags == tags


@pytest.mark.parametrize("think_rate", [1, 7, 30])
def test_every_sound_is_heard_once_whichever_step_it_falls_on(think_rate):
    simulation, listener = house(think_rate=think_rate), Listener()
    simulation.add(listener, (-3, 0, 0), eye=BLIND)
    for step in range(40):
        simulation.sound(ke.Sound((-2, 0, 1), 9, tag=str(step)))
        simulation.step()
    simulation.run(1.1)
    assert sorted(int(cue.tag) for cue in listener.sounds) == list(range(40))


def test_a_games_occlusion_decides_for_sounds_and_speech_and_an_error_in_it_loses_none():
    simulation, listener = house(None, occlusion=lambda ears, sources: 7), Listener()
    simulation.add(listener, (2, 0, 0), eye=BLIND)
    simulation.add(Listener(ke.Intent(say=["help"])), (-2, 0, 0), eye=BLIND)
    simulation.sound(ke.Sound((-2, 0, 1), 9, tag="bottle"))
    with pytest.raises(ke.InputError, match="occlusion"):
        simulation.step()
    simulation.occlusion = lambda ears, sources: 0
    simulation.run(0.5)
    assert (listener.tags, set(listener.messages)) == ({"bottle"}, {"help"})


def watched(**options):
    world = house(3).world
    guard, ally = (world.add(ke.figure(), kind="guard", position=(x, 0, 0)) for x in (-2, 2))
    watchers = ke.Watchers(world, **options)
    watchers.add(1, ke.Eye((-2, 0, 1.6), size=(1, 1), owner=guard))
    return watchers, ally.id


def test_watchers_hear_tags_round_corners_but_not_the_steps_of_allies():
    watchers, ally = watched()
    sounds = {"positions": [(2, 0, 1)] * 2, "loudness": 20, "makers": [ally] * 2}
    (heard,) = watchers.update(0, sounds=sounds | {"tags": ["footstep", "gunshot"]}).heard
    assert (heard["sound"], heard["tag"]) == (1, "gunshot")
    assert math.dist(heard["position"][:2], (0, 2.6)) < 1
    assert watchers.update(1).meters[["level", "tag"]].tolist() == [("alert", "gunshot")]
    assert not len(watched(occlusion=lambda *_: 1)[0].update(0, sounds=sounds).heard)
    with pytest.raises(ke.InputError, match="tags"):
        watchers.update(2, sounds=sounds | {"tags": ["one"]})
