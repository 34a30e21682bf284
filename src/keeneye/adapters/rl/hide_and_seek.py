"""Hide and seek as a PettingZoo parallel environment.

The rules follow Baker et al., "Emergent Tool Use From Multi-Agent Autocurricula", with no tools. A
hider is seen only where it stands out from the background.
"""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from pettingzoo import ParallelEnv

from keeneye.adapters.rl import envs
from keeneye.adapters.rl.floor import floor_of
from keeneye.adapters.rl.level import LevelSource, cleared, court, read_level
from keeneye.adapters.rl.observations import FAR, Observer
from keeneye.adapters.rl.task import ALL_ACTIONS, IDLE, AgentBodies, pose_info
from keeneye.animation.humanoid import figure
from keeneye.core import checks
from keeneye.core.errors import InputError, KeeneyeWarning, suggest
from keeneye.percepts.eye import Eye
from keeneye.senses.visibility import visibility

_CLOTHES = {"hider": (0.3, 0.33, 0.36), "seeker": (0.9, 0.25, 0.15)}
_RULES_EYE = Eye(size=(96, 72), far=FAR)  # so that the rules do not change with the size observed
_MAX_PLAYERS = 64  # on a side
_MAX_STEPS = 2**62  # steps

Infos = dict[str, dict[str, Any]]


class HideAndSeek(ParallelEnv):  # type: ignore[misc]
    """Made by `keeneye.rl.hide_and_seek`, which describes the arguments."""

    metadata = envs.METADATA | {"name": "keeneye_hide_and_seek_v0", "is_parallelizable": True}

    def __init__(
        self,
        *,
        level: LevelSource,
        map: str | None,
        trust: bool,
        channels: str | Iterable[str],
        plain: bool,
        size: tuple[int, int],
        render_mode: str | None,
        hiders: int,
        seekers: int,
        head_start: int,
        max_cycles: int,
    ) -> None:
        self.render_mode = envs.checked_render_mode(render_mode)
        self.max_cycles = checks.whole("max_cycles", max_cycles, 1, _MAX_STEPS)
        self._head_start = checks.whole("head_start", head_start, 0, _MAX_STEPS)
        if self._head_start >= self.max_cycles:  # Not an error: PettingZoo's own tests do it.
            message = f"head_start={head_start} fills all of max_cycles={max_cycles}"
            warnings.warn(f"{message}, so nobody can earn anything", KeeneyeWarning, stacklevel=3)
        self._hiders = checks.whole("hiders", hiders, 1, _MAX_PLAYERS)
        seekers = checks.whole("seekers", seekers, 1, _MAX_PLAYERS)
        players = [("hider", n) for n in range(self._hiders)] + [
            ("seeker", n) for n in range(seekers)
        ]
        self.possible_agents = [f"{side}_{number}" for side, number in players]
        self.agents: list[str] = []
        self._observer = Observer(len(players), channels, size, 1, plain)
        scene = read_level(level, map, trust)
        world = cleared(court() if scene is None else scene.world, _CLOTHES)
        self._spots = floor_of(world).spots()
        if len(players) > len(self._spots):
            raise InputError(
                f"this level has room for {len(self._spots)} players, not {len(players)}"
            )
        self._figures = [
            world.add(figure(), kind=side, color=_CLOTHES[side]) for side, _ in players
        ]
        self._bodies = AgentBodies(world, self._figures)
        for index, entity in enumerate(self._figures):
            self._observer.enter(index, world, entity.id)
        self.observation_spaces = {
            agent: envs.observation_space(self._observer) for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: gymnasium.spaces.Discrete(ALL_ACTIONS) for agent in self.possible_agents
        }
        self._random: np.random.Generator | None = None
        self._steps = 0

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        """The agent's observation space, which is the same for all agents."""
        return self.observation_spaces[self._checked_agent(agent)]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        """The agent's action space, which is the same for all agents."""
        return self.action_spaces[self._checked_agent(agent)]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        """Places the players at random. `options` is ignored."""
        if seed is not None or self._random is None:
            given = None if seed is None else checks.whole("seed", seed, 0, 2**128)
            self._random = seeding.np_random(given)[0]
        places = self._random.choice(self._spots, len(self._figures), replace=False)
        for entity, feet in zip(self._figures, places, strict=True):
            entity.position = feet  # Move all first, so that none collides with an old position.
        for index, feet in enumerate(places):
            self._bodies.place(index, feet, self._random.uniform(-180, 180))
        self.agents, self._steps = list(self.possible_agents), 0
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Advances 0.1 s. After the game has ended there are no agents, so the dicts are empty."""
        envs.require_reset(self._random is not None, "step")
        if not self.agents:
            return {}, {}, {}, {}, {}
        moves = self._checked_moves(actions)
        if counting := self._steps < self._head_start:
            moves[self._hiders :] = IDLE
        self._bodies.act(moves)
        self._steps += 1
        gain = 0.0 if counting else 1.0 if self._is_anyone_seen() else -1.0  # to the seekers
        agents, over = self.possible_agents, self._steps >= self.max_cycles
        rewards = {a: 0.0 - gain if n < self._hiders else gain for n, a in enumerate(agents)}
        self.agents = [] if over else self.agents
        ends = dict.fromkeys(agents, False), dict.fromkeys(agents, over)
        return self._observations(), rewards, *ends, self._infos()

    def render(self) -> Any:
        """Every player's lit view, side by side, as uint8; None without a render mode."""
        envs.require_reset(self._random is not None, "render")
        if self.render_mode is None:
            return None
        players = range(len(self._figures))
        return np.hstack([self._observer.render(each, envs.RENDER_SIZE) for each in players])

    def _is_anyone_seen(self) -> bool:
        eyes = [body.eye(_RULES_EYE) for body in self._bodies.bodies[self._hiders :]]
        seen = visibility(self._bodies.world, eyes, self._figures[: self._hiders], threads=1)
        return bool((seen.pixels > seen.shadow).any())

    def _observations(self) -> dict[str, Any]:
        self._bodies.aim(self._observer.eyes)
        seen = self._observer.observe()
        if self._steps < self._head_start:
            for name, batch in seen.items():
                batch[self._hiders :] = FAR if name == "depth" else 0
        return {agent: self._observer.packed(each) for agent, each in self._by_agent(seen).items()}

    def _infos(self) -> Infos:
        return self._by_agent(pose_info(self._bodies.poses))

    def _by_agent(self, batches: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Makes copies, since a slice's `base` would expose the other agents' views."""
        return {
            agent: {name: batch[index].copy() for name, batch in batches.items()}
            for index, agent in enumerate(self.possible_agents)
        }

    def _checked_moves(self, actions: Any) -> Any:
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict by agent, not {type(actions).__name__}")
        for agent in actions:
            self._checked_agent(agent)
        moves = [
            envs.checked_action(actions.get(agent), ALL_ACTIONS, f"the action of {agent}")
            for agent in self.possible_agents
        ]
        return np.array(moves, np.int32)

    def _checked_agent(self, agent: str) -> str:
        if agent not in self.possible_agents:
            hint = suggest(str(agent), self.possible_agents)
            raise InputError(f"there is no agent {agent!r}; {hint}")
        return agent
