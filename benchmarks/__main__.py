"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or those of speed."""

import sys
from importlib import import_module

from rich.console import Console

SPEED = {
    "peers": "seeing.against_peers",
    "uses": "seeing.other_uses",
    "threads": "scaling.threads",
    "crowds": "crowding.crowds",
    "walkers": "crowding.walkers",
    "tiled": "growing.tiled",
    "guards": "guarding.guards",
    "army": "guarding.army",
    "watchers": "watching.watchers",
    "serving": "serving.serving",
    "hearing": "hearing.costs",
    "growth": "growing.growth",
    "visibility": "noticing.visibility",
    "percepts": "noticing.percepts",
    "lamps": "noticing.lamps",
    "memory": "remembering.memory",
    "baking": "baking.baking",
    "starting": "starting.starting",
    "audit": "auditing.audit",
    "playing": "playing.playing",
    "mirroring": "mirroring.mirroring",
    "vizdoom": "stepping.against_vizdoom",
    "environments": "stepping.other_environments",
}
# These take minutes each. Most measure behaviour over many seeds.
BENCHMARKS = SPEED | {
    "armies": "guarding.armies",
    "launching": "launching.launching",
    "hour": "serving.an_hour",
    "paths": "hearing.paths",
    "mazes": "mazes.mazes",
    "wayfinding": "wayfinding.wayfinding",
    "planning": "planning.planning",
    "endurance": "endurance.endurance",
    "survival": "survival.survival",
    "forecasts": "forecasting.forecasts",
    "searches": "searching.searches",
    "false_alarms": "false_alarms.false_alarms",
    "heists": "heists.heists",
    "gpu": "gpu.gpu",
    "godot": "in_godot.costs",
    "godot-pictures": "in_godot.pictures",
    "godot-hour": "in_godot.hour",
    "cycles": "cycles.compare.against_cycles",
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"There is no benchmark {min(unknown)!r}; choose from {', '.join(BENCHMARKS)}.")
    for name in sys.argv[1:] or SPEED:
        module, function = BENCHMARKS[name].rsplit(".", 1)
        Console(width=120).print(getattr(import_module(f"benchmarks.{module}"), function)())
