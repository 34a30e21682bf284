"""Each task as a Gymnasium environment and as a native vector environment."""

import inspect
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from keeneye.adapters.rl.gather import GatherTask
from keeneye.adapters.rl.level import LevelSource, read_level
from keeneye.adapters.rl.maze import MazeTask
from keeneye.adapters.rl.observations import (
    DEFAULT_CHANNELS,
    DEFAULT_SIZE,
    FAR,
    Observer,
)
from keeneye.adapters.rl.registry import IDS, STEPS
from keeneye.adapters.rl.sneak import SneakTask
from keeneye.adapters.rl.task import IDLE, SECONDS, Task
from keeneye.core import checks
from keeneye.core.arrays import Bools, Doubles, Ints
from keeneye.core.errors import InputError, suggest
from keeneye.senses.backend import Device

_MAX_COPIES = 2**16
_NO_LIMIT = 2**62
METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": round(1 / SECONDS)}
RENDER_SIZE = (320, 240)


class TaskEnv(gymnasium.Env[Any, Any]):
    """One copy of a task. `gymnasium.make` adds the time limit. `keeneye.rl` lists the options."""

    metadata = METADATA
    task_type: ClassVar[Callable[..., Task]]

    def __init__(
        self,
        *,
        level: LevelSource = None,
        map: str | None = None,
        trust: bool = False,
        channels: str | Iterable[str] = DEFAULT_CHANNELS,
        plain: bool = False,
        size: tuple[int, int] = DEFAULT_SIZE,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.metadata = dict(self.metadata)  # `SyncVectorEnv` writes to its first copy's.
        self.render_mode = checked_render_mode(render_mode)
        self._observer = Observer(1, channels, size, 1, plain)
        self._task = new_task(
            type(self).task_type, self._observer, level, map, trust, options, TaskEnv
        )
        self.observation_space = observation_space(self._observer)
        self.action_space = spaces.Discrete(self._task.actions)
        self._actions = np.zeros(1, np.int32)
        self._begun = self._ended = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Starts an episode. `options` is ignored."""
        super().reset(seed=seed)
        self._task.reset(0, self.np_random)
        self._begun, self._ended = True, False
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Advances 0.1 s. After the episode has ended, nothing moves and the reward is 0."""
        require_reset(self._begun, "step")
        self._actions[0], reward = checked_action(action, self._task.actions), 0.0
        if not self._ended:
            rewards, ended = self._task.step(self._actions)
            reward, self._ended = rewards.item(), ended.item()
        return self._observation(), reward, self._ended, False, self._info()

    def render(self) -> Any:
        """The agent's lit view, as uint8 (240, 320, 3); None without a render mode."""
        require_reset(self._begun, "render")
        return None if self.render_mode is None else self._observer.render(0, RENDER_SIZE)

    def _observation(self) -> Any:
        seen = self._observer.observe()
        return self._observer.packed({name: batch[0] for name, batch in seen.items()})

    def _info(self) -> dict[str, Any]:
        return {name: batch[0] for name, batch in self._task.info().items()}


class GatherEnv(TaskEnv):
    task_type = GatherTask


class MazeEnv(TaskEnv):
    task_type = MazeTask


class SneakEnv(TaskEnv):
    task_type = SneakTask


class TaskVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of a task, with the same results as `SyncVectorEnv` over `TaskEnv`."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    task_type: ClassVar[Callable[..., Task]]

    def __init__(
        self,
        num_envs: int = 1,
        *,
        level: LevelSource = None,
        map: str | None = None,
        trust: bool = False,
        channels: str | Iterable[str] = DEFAULT_CHANNELS,
        plain: bool = False,
        size: tuple[int, int] = DEFAULT_SIZE,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        device: Device = "cpu",
        **options: Any,
    ) -> None:
        count = self.num_envs = checks.whole("num_envs", num_envs, 1, _MAX_COPIES)
        self.render_mode = checked_render_mode(render_mode)
        self._mode = _checked_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self._mode}
        limit = (
            STEPS[type(self).__name__.removesuffix("VectorEnv")]
            if max_episode_steps is None
            else max_episode_steps
        )
        self._limit = checks.whole(
            "max_episode_steps", _NO_LIMIT if limit == -1 else limit, 1, _NO_LIMIT
        )
        self._observer = Observer(count, channels, size, threads, plain, device)
        self._task = new_task(
            type(self).task_type, self._observer, level, map, trust, options, TaskVectorEnv
        )
        self.single_observation_space = observation_space(self._observer)
        self.single_action_space = spaces.Discrete(self._task.actions)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._randoms: dict[int, np.random.Generator] = {}
        self._steps = np.zeros(count, np.int64)
        self._over = np.zeros(count, np.bool_)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Copy i takes `seed + i`, or the ith of a list. `options["reset_mask"]` chooses copies."""
        seeds, chosen = self._seeds(seed), self._chosen((options or {}).get("reset_mask"))
        if isinstance(seed, int):
            super().reset(seed=seed)
        for index in np.flatnonzero(chosen).tolist():
            if seeds[index] is not None or index not in self._randoms:
                self._randoms[index] = seeding.np_random(seeds[index])[0]
        self._reset_copies(chosen)
        return self._observations(), self._info(chosen)

    def step(self, actions: Any) -> tuple[Any, Doubles, Bools, Bools, dict[str, Any]]:
        """Advances each copy by 0.1 s."""
        require_reset(bool(self._randoms), "step")
        moves = checked_actions(actions, self._task.actions, self.num_envs)
        restarting = self._over.copy()
        if self._mode is AutoresetMode.DISABLED and restarting.any():
            raise InputError(
                f"the episode of copy {restarting.argmax()} is over, and autoreset is disabled; "
                'call reset(options={"reset_mask": terminated | truncated})'
            )
        moves[restarting] = IDLE
        rewards, terminated = self._task.step(moves)
        self._steps += 1
        self._reset_copies(restarting)
        truncated = self._steps >= self._limit
        self._over, final = terminated | truncated, {}
        if self._mode is AutoresetMode.SAME_STEP and self._over.any():
            final = self._final(self._over.copy())
            self._reset_copies(self._over.copy())
        info = final | self._info(np.ones(self.num_envs, np.bool_))
        return self._observations(), rewards, terminated, truncated, info

    def render(self) -> Any:
        """Each agent's lit view, as uint8 (240, 320, 3); None without a render mode."""
        require_reset(bool(self._randoms), "render")
        if self.render_mode is None:
            return None
        return tuple(self._observer.render(n, RENDER_SIZE) for n in range(self.num_envs))

    def _observations(self) -> Any:
        return self._observer.packed(self._observer.observe())

    def _reset_copies(self, chosen: Bools) -> None:
        for index in np.flatnonzero(chosen).tolist():
            self._task.reset(index, self._randoms[index])
            self._steps[index], self._over[index] = 0, False

    def _info(self, chosen: Bools) -> dict[str, Any]:
        """Gymnasium pairs each key with a mask of the copies that have it."""
        info: dict[str, Any] = {}
        for name, values in self._task.info().items():
            values[~chosen] = 0
            info[name], info[f"_{name}"] = values, chosen.copy()
        return info

    def _final(self, over: Bools) -> dict[str, Any]:
        """The last observation and info of the copies that are about to start again."""
        chosen = np.flatnonzero(over).tolist()
        seen, last = self._observer.observe(chosen), np.full(self.num_envs, None, object)
        for row, index in enumerate(chosen):
            last[index] = self._observer.packed({name: batch[row] for name, batch in seen.items()})
        masks = {"_final_obs": over, "_final_info": over.copy()}
        return {"final_obs": last, "final_info": self._info(over)} | masks

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Iterable):
            first = _checked_seed(seed)
            return list(range(first, first + self.num_envs))
        seeds = [None if each is None else _checked_seed(each) for each in seed]
        if len(seeds) != self.num_envs:
            raise InputError(f"there are {len(seeds)} seeds for {self.num_envs} copies")
        return seeds

    def _chosen(self, mask: Any) -> Bools:
        if mask is None:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.array(mask)
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, one a copy")
        if not chosen.all():
            require_reset(bool(self._randoms), "a reset of only some copies")
        return chosen


def _checked_seed(seed: Any) -> int:
    return checks.whole("seed", seed, 0, 2**128)


def _checked_mode(mode: Any) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        hint = suggest(str(mode), [each.value for each in AutoresetMode])
        raise InputError(f"there is no autoreset_mode {mode!r}; {hint}") from None


class GatherVectorEnv(TaskVectorEnv):
    task_type = GatherTask


class MazeVectorEnv(TaskVectorEnv):
    task_type = MazeTask


class SneakVectorEnv(TaskVectorEnv):
    task_type = SneakTask


def observation_space(observer: Observer) -> spaces.Space[Any]:
    """The space of one agent's observations."""
    shape = observer.size[::-1]
    boxes: dict[str, spaces.Space[Any]] = {
        "ids": spaces.Box(0, max(IDS.values()), shape, np.uint8),
        "depth": spaces.Box(0, FAR, shape, np.float32),
    }
    picture = partial(spaces.Box, 0, 255, (*shape, 3), np.uint8)
    chosen = {name: boxes.get(name) or picture() for name in observer.channels}
    return chosen[observer.channels[0]] if observer.plain else spaces.Dict(chosen)


def new_task(
    make: Callable[..., Task],
    observer: Observer,
    level: LevelSource,
    map: str | None,
    trust: bool,
    options: Mapping[str, Any],
    interface: type,
) -> Task:
    """Makes the task. `options` are the keywords that `interface` did not take itself."""
    own = list(inspect.signature(make).parameters)[2:]
    for name in sorted(options.keys() - own):
        known = [*inspect.signature(interface).parameters][:-1] + own
        raise InputError(f"there is no option {name!r}; {suggest(name, known)}")
    return make(observer, read_level(level, map, trust), **options)


def require_reset(has_been: bool, what: str) -> None:
    if not has_been:
        raise InputError(f"call reset before {what}")


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode != "rgb_array":
        raise InputError(f'render_mode must be "rgb_array" or None, not {mode!r}')
    return mode


def checked_action(action: Any, count: int, name: str = "an action") -> int:
    """An action below `count`. An array that holds one whole number is accepted too."""
    is_scalar = isinstance(action, np.generic | np.ndarray) and action.size == 1
    value = action.item() if is_scalar else action
    if not isinstance(value, int) or not 0 <= value < count:
        found = reprlib.repr(action)
        raise InputError(f"{name} must be a whole number from 0 to {count - 1}, not {found}")
    return value


def checked_actions(actions: Any, count: int, copies: int) -> Ints:
    """A new array of an action for each copy."""
    try:
        array = np.asarray(actions)
    except ValueError:
        array = np.empty(0)
    if array.shape != (copies,):
        raise InputError(f"expected {copies} actions, one a copy, not {reprlib.repr(actions)}")
    if array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= count:
        for index, action in enumerate(array.tolist()):
            checked_action(action, count, f"the action of copy {index}")
    return array.astype(np.int32)
