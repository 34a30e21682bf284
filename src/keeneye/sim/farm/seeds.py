"""One scenario for many seeds: what the workers share, and what they do with a seed."""

import json
from typing import Any, NamedTuple

from keeneye.sim.farm.own_sources import OwnSources
from keeneye.sim.farm.parcel import fresh_copy
from keeneye.sim.scenario import Run
from keeneye.sim.scenarios import Recipe
from keeneye.sim.trace import VERSION, plain, record_of


class Series(NamedTuple):
    """All that the runs have in common."""

    recipe: Recipe
    sources: OwnSources
    seconds: float | None  # the longest run; None for the scenario's own
    about: dict[str, Any]  # the first keys of every summary


def series_of(recipe: Recipe, seconds: float | None, about: dict[str, Any]) -> Series:
    """This imports the minds that a scene file names."""
    return Series(recipe, OwnSources(recipe.scene.roles if recipe.scene else ()), seconds, about)


def play(series: Series, seed: int) -> str:
    """The JSON of this seed's summary, less the keys that name a single run's files."""
    with series.sources.at_hand():
        scenario = fresh_copy(series.recipe).scenario(seed)
        simulation, run = scenario.simulation, Run(scenario, series.seconds or scenario.seconds)
        for _ in run:
            pass
        summary = {"version": VERSION, **series.about, "seed": seed, "title": scenario.title}
        summary |= {"ended": run.ended, "seconds": simulation.time}
        summary |= {"characters": list(map(record_of, simulation.characters)), "events": run.events}
        return json.dumps(plain(summary | scenario.results()), separators=(",", ":"))
