"""Sets up the stealth game for a player: in the gallery, a user's scene, or a bare level."""

from typing import Any

import numpy as np

from keeneye.level.start_point import place_to_start
from keeneye.samples.heist import props
from keeneye.samples.heist.game import COATS, post, usables_of
from keeneye.samples.heist.level import OUTFITS, ROUNDS, START, PatrolRoute, heist_level
from keeneye.samples.stealth.placement import choose_placement
from keeneye.samples.stealth.player import BODY, RATE, Player
from keeneye.samples.stealth.rules import StealthGame
from keeneye.samples.stealth.usables import usables_in
from keeneye.scene.world import Spawn, World
from keeneye.scenefile.build_world import LoadedScene
from keeneye.scenefile.character_spec import CharacterSpec
from keeneye.scenefile.instantiate import add_character, arena_rules_of
from keeneye.scenefile.timed_sounds import play_sounds
from keeneye.sim.simulation import Simulation
from keeneye.sim.trace import alarm_of

_VAULT_GUARD = PatrolRoute("vault guard", ((19.2, 10.6, 0.0), (22.8, 10.6, 0.0)))
_KEPT_KEYS = ("name", "position", "yaw", "model", "color", "build")  # of the player's own spec
_ORDINALS = ("first", "second", "third", "fourth")


def gallery(seed: int = 0) -> StealthGame:
    """The heist, with a fourth guard in the vault."""
    level = heist_level()
    sim = Simulation(level.world, seed=seed, rate=RATE)
    thief = sim.add(Player(), START.position, yaw=START.yaw, name="thief", **BODY)
    guards = [post(sim, each) for each in (*ROUNDS, _VAULT_GUARD)]
    game = StealthGame(sim, thief, guards, usables_of(level))
    game.wear(COATS["dark"], OUTFITS["dark"])
    return _made_playable(game)


def scene_game(scene: LoadedScene, seed: int = 0) -> StealthGame:
    """The first character of the kind "player" is the player. This imports users' code."""
    if not scene.specs:
        return level_game(scene.world, seed)
    simulation = Simulation(scene.world, seed=seed, rate=RATE)
    play_sounds(simulation, scene.sounds)
    player = next((spec for spec in scene.specs if spec.body.get("kind") == "player"), None)
    specs = [spec for spec in scene.specs if spec is not player]
    start = _start(scene, specs, seed) if player is None else Spawn(player.body["position"])
    looks = {key: player.body[key] for key in _KEPT_KEYS if key in player.body} if player else {}
    body: dict[str, Any] = {"name": "thief", "position": start.position, "yaw": start.yaw}
    thief = simulation.add(Player(), **(body | looks | BODY))
    seeds = np.random.SeedSequence(seed).generate_state(len(specs)).tolist()
    pairs = zip(specs, seeds, strict=True)
    characters = [(spec, add_character(simulation, spec, own_seed)) for spec, own_seed in pairs]
    arena_rules_of(simulation, characters)
    guards = [each for _, each in characters if alarm_of(each.mind) is not None]
    return _made_playable(StealthGame(simulation, thief, guards, usables_in(scene.world)))


def level_game(world: World, seed: int = 0) -> StealthGame:
    """A level without characters gets guards, and a treasure unless it has one."""
    simulation, start = Simulation(world, seed=seed, rate=RATE), place_to_start(world, seed)
    place, rounds = choose_placement(world, start.position, simulation.random)
    thief = simulation.add(Player(), start.position, yaw=start.yaw, name="thief", **BODY)
    if place is not None and not any(each.kind == "treasure" for each in world.entities):
        world.add(props.chalice(), name="chalice", kind="treasure", position=place, solid=False)
    guards = [
        post(simulation, PatrolRoute(f"{n} guard", e))
        for n, e in zip(_ORDINALS, rounds, strict=False)
    ]
    return _made_playable(StealthGame(simulation, thief, guards, usables_in(world)))


def _start(scene: LoadedScene, specs: list[CharacterSpec], seed: int) -> Spawn:
    """The first spawn on which nobody stands, else wherever there is room."""
    taken = {spec.body["position"] for spec in specs}
    free = (each for each in scene.world.spawns if each.position not in taken)
    return next(free, None) or place_to_start(scene.world, seed)


def _made_playable(game: StealthGame) -> StealthGame:
    """Makes the player look the way that its body faces."""
    game.thief.mind = Player(game.thief.body.yaw)
    return game
