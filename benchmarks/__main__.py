"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import sys

from rich.console import Console

from benchmarks import noticing, remembering, seeing

BENCHMARKS = {
    "peers": seeing.against_peers,
    "uses": seeing.other_uses,
    "visibility": noticing.visibility,
    "percepts": noticing.percepts,
    "memory": remembering.memory,
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {min(unknown)!r}; choose from {', '.join(BENCHMARKS)}.")
for name in sys.argv[1:] or BENCHMARKS:
    Console(width=120).print(BENCHMARKS[name]())
