"""Sets a game up for a player: in the gallery, in a user's scene, or in a bare level."""

import math
from types import SimpleNamespace

import numpy as np

from keeneye.mind.guard import Guard
from keeneye.scene.world import Spawn
from keeneye.sim.character import Character
from keeneye.sim.game.player import BODY, Player
from keeneye.sim.game.rules import Game
from keeneye.sim.game.things import Outfit, Spot, Things, spot_of, things_in
from keeneye.sim.game.turns import Staggered
from keeneye.sim.heist import props
from keeneye.sim.heist.estate import OUTFITS, ROUNDS, START, WAY_OUT, Round, estate
from keeneye.sim.heist.game import _NOISE, GUARDS_EYE, Heist
from keeneye.sim.roles import Role
from keeneye.sim.scene_file import Scene
from keeneye.sim.staging import _contest, _enter, _place_to_start
from keeneye.sim.trace import alarm_of

_VAULT_GUARD = Round("vault guard", ((19.2, 10.6, 0.0), (22.8, 10.6, 0.0)))
_LOOKS = ("name", "position", "yaw", "model", "color", "build")  # what a player keeps of his role
_MOST_POSTED = 4
_BREATHING_SPACE = 10.0  # metres from the player to the nearest guard who is posted for him


def gallery(seed: int = 0) -> Game:
    """The heist, with a fourth guard in the vault."""
    place = estate()
    sim = Staggered(place.world, seed=seed)
    thief = sim.add(Player(), START.position, yaw=START.yaw, name="thief", **BODY)
    guards = [Heist._post(SimpleNamespace(simulation=sim), e) for e in (*ROUNDS, _VAULT_GUARD)]
    things = Things(
        treasures=[place.treasure],
        exits=[Spot("east gate", WAY_OUT)],
        lamps=place.lamps,
        coats=[(spot_of(c), Outfit(*OUTFITS[n])) for n, c in place.coats.items()],
    )
    game = Game(sim, thief, guards, things)
    game.wear("dark clothes", Outfit(*OUTFITS["dark"]))
    return _made_playable(game)


def scene_game(scene: Scene, seed: int = 0) -> Game:
    """The first character of the kind "player" is the player. This imports users' code."""
    simulation = Staggered(scene.world, seed=seed)
    part = next((role for role in scene.roles if role.body["kind"] == "player"), None)
    roles = [role for role in scene.roles if role is not part]
    start = _start(scene, roles, seed) if part is None else Spawn(part.body["position"])
    looks = {key: part.body[key] for key in _LOOKS if key in part.body} if part else {}
    body = {"name": "thief", "position": start.position, "yaw": start.yaw} | looks | BODY
    thief = simulation.add(Player(), **body)
    seeds = np.random.SeedSequence(seed).generate_state(len(roles)).tolist()
    cast = [(role, _enter(simulation, role, own)) for role, own in zip(roles, seeds, strict=True)]
    _contest(simulation, cast)
    guards = [each for _, each in cast if alarm_of(each.mind) is not None]
    return _made_playable(Game(simulation, thief, guards, things_in(scene.world)))


def level_game(scene: Scene, seed: int = 0) -> Game:
    """A level without characters gets a treasure and guards on its spawns, if it has some."""
    world, simulation = scene.world, Staggered(scene.world, seed=seed)
    start = _place_to_start(world, seed)
    thief = simulation.add(Player(), start.position, yaw=start.yaw, name="thief", **BODY)
    far = [e for e in world.spawns if math.dist(e.position, start.position) >= _BREATHING_SPACE]
    # He cannot jump, so the treasure is on the spawn that is nearest to his own height.
    far.sort(key=lambda each: abs(each.position[2] - start.position[2]))
    if far and not any(each.kind == "treasure" for each in world.entities):
        place = far.pop(0).position
        world.add(props.chalice(), name="chalice", kind="treasure", position=place, solid=False)
    guards = [_post(simulation, each, 1 + count) for count, each in enumerate(far[:_MOST_POSTED])]
    return _made_playable(Game(simulation, thief, guards, things_in(world)))


def _post(simulation: Staggered, spawn: Spawn, number: int) -> Character:
    return simulation.add(
        Guard(),
        spawn.position,
        yaw=spawn.yaw,
        name=f"guard {number}",
        kind="guard",
        eye=GUARDS_EYE,
        keenness=_NOISE,
        targets="player",
    )


def _start(scene: Scene, roles: list[Role], seed: int) -> Spawn:
    """The first spawn on which nobody stands, else wherever there is room."""
    taken = {role.body["position"] for role in roles}
    free = (each for each in scene.world.spawns if each.position not in taken)
    return next(free, None) or _place_to_start(scene.world, seed)


def _made_playable(game: Game) -> Game:
    """He answers the keys on every step, and looks the way that he faces."""
    assert isinstance(game.simulation, Staggered)
    game.thief.mind = Player(game.thief.body.yaw)
    game.simulation.prompt.append(game.thief)
    return game
