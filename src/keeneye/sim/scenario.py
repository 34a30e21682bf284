"""A simulation that is ready to run, with what is needed to tell when and how it ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keeneye.sim.simulation import Simulation


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """What `keeneye run` runs. It is used up by one run."""

    simulation: "Simulation"
    title: str
    seconds: float  # the longest that it runs, unless told otherwise
    finished: Callable[[], bool] = lambda: False  # asked after every step; True ends the run
    # Its own keys of the summary, as plain data. It may be asked before the end.
    results: Callable[[], dict[str, Any]] = dict
