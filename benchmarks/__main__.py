"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or those of speed."""

import sys

from rich.console import Console

from benchmarks import endurance, heists, mazes, noticing, remembering, seeing, survival, wayfinding

QUICK = {
    "peers": seeing.against_peers,
    "uses": seeing.other_uses,
    "visibility": noticing.visibility,
    "percepts": noticing.percepts,
    "memory": remembering.memory,
}
# These measure behaviour over many seeds, and take minutes each.
BENCHMARKS = QUICK | {
    "mazes": mazes.mazes,
    "wayfinding": wayfinding.wayfinding,
    "endurance": endurance.endurance,
    "survival": survival.survival,
    "heists": heists.heists,
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {min(unknown)!r}; choose from {', '.join(BENCHMARKS)}.")
for name in sys.argv[1:] or QUICK:
    Console(width=120).print(BENCHMARKS[name]())
