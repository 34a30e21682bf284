"""Turns a drawn line into the few stops of a patrol (Douglas and Peucker, 1973)."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np

from keeneye.core.arrays import Doubles
from keeneye.core.errors import FileError

# A guard pauses at every stop, so a curve gets no more of them than it needs.
TOLERANCE = 0.5  # metres by which the straight way between two stops may leave the line


def stops_along(points: Doubles, edges: list[tuple[int, int]], knots: Collection[int]) -> Doubles:
    """One round (n, 3) of the line: once round if it is closed, or else there and back.

    `edges` and `knots` index `points`. Each knot is a stop. Separate pieces are walked in turn.
    """
    stops: list[int] = []
    closed = False
    for chain in _chains(edges):
        fixed = [at for at, each in enumerate(chain) if each in knots or at in (0, len(chain) - 1)]
        closed = chain[0] == chain[-1] and not stops
        stops += [chain[at] for at in _simplified(points[chain], fixed)]
    return points[stops[:-1] if closed else stops + stops[-2:0:-1]]


def _chains(edges: list[tuple[int, int]]) -> Iterator[list[int]]:
    """Each starts at its lowest end. A closed one starts and ends at its lowest point."""
    joined: defaultdict[int, set[int]] = defaultdict(set)
    for one, other in edges:
        if one != other:
            joined[one].add(other)
            joined[other].add(one)
    if any(len(each) > 2 for each in joined.values()):
        raise FileError("its line branches; draw one without forks")
    for start in sorted(joined, key=lambda each: (len(joined[each]), each)):
        chain = [start]
        while ahead := joined[chain[-1]]:
            ahead.remove(following := min(ahead))
            joined[following].remove(chain[-1])
            chain.append(following)
        if len(chain) > 1:
            yield chain


def _simplified(points: Doubles, fixed: list[int]) -> list[int]:
    """`fixed`, with as many rows between them as keep the line within the tolerance."""
    kept, spans = set(fixed), list(pairwise(fixed))
    while spans:
        first, last = spans.pop()
        chord, offsets = points[last] - points[first], points[first:last] - points[first]
        along = np.clip(offsets @ chord / max(chord @ chord, 1e-12), 0, 1)
        gaps = np.linalg.norm(offsets - along[:, None] * chord, axis=1)
        if gaps.max() > TOLERANCE:
            kept.add(farthest := first + int(gaps.argmax()))
            spans += [(first, farthest), (farthest, last)]
    return sorted(kept)
