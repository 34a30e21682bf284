"""The built-in scenarios, by name. Each is imported only when it is asked for."""

import inspect
from collections.abc import Callable
from importlib import import_module

from keeneye.sim.scenario import Scenario

# Each is "module:function" in this package. The function takes a seed; if it can play in a
# user's level, it takes that as the keyword `world`.
BUILT_IN = {
    "arena": "arena.match:arena",
    "heist": "heist.scenario:heist",
    "maze": "maze_trips:maze",
}


def built_in(name: str) -> Callable[..., Scenario]:
    """The function that makes the scenario of this name."""
    module, _, function = BUILT_IN[name].partition(":")
    make: Callable[..., Scenario] = getattr(import_module(f"keeneye.sim.{module}"), function)
    return make


def takes_level(name: str) -> bool:
    """Whether the scenario of this name can play in any level."""
    return "world" in inspect.signature(built_in(name)).parameters
