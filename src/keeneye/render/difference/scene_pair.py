"""The two versions of a scene that are compared, made without copying a frame for each target.

A thread has its own copy of the instances. It changes one row, judges that target, and puts the row
back. Shading is given only the casters of shadows that are near the samples.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Records, Triple
from keeneye.jit.kernel import entry, f32, f64, kernel, subroutine
from keeneye.jit.simd import LANES, bits_of, load, lowest_bit, mask_of, store
from keeneye.render.difference.jobs import GRID_SOURCE, lamp_source
from keeneye.render.shading.direct_light import LitScene
from keeneye.spatial import bvh
from keeneye.spatial.light_tables import LightTables
from keeneye.spatial.tlas import ROUNDING

FEW_CASTERS = 2 * LANES  # Shading loops over this many sooner than they could be sorted out.
EVERYWHERE = (-np.inf, -np.inf, -np.inf), (np.inf, np.inf, np.inf)


class CasterLists(NamedTuple):
    """Memory for the `casters` and `shadow_bounds` of a pair of scenes."""

    rows: Ints  # (2, instances)
    bounds: Floats  # (2, 6, instances, padded)


class ScenePair(NamedTuple):
    """Two scenes that differ in the instance in `row`. The second may be without it."""

    first: LitScene
    second: LitScene
    row: int
    owner: int  # of the eye


class WholePair(NamedTuple):
    """A pair with all of its casters, which `narrowed` makes ready for use."""

    pair: ScenePair
    # If the second scene holds the instance, this is where its shadow is to be looked up.
    earlier: LightTables
    lists: CasterLists


@kernel
def versions(pair: ScenePair) -> int:
    """How many of the two scenes hold the instance."""
    return 1 if pair.second.without else 2


@kernel
def is_among(sources: int, scene: LitScene, source: int) -> bool:
    """Whether a `JOB`'s bits include one of the scene's sources."""
    return bool(
        sources & (lamp_source(source) if source < len(scene.lighting.lights) else GRID_SOURCE)
    )


@kernel
def relit(
    lighting: LightTables, appearances: Records, casters: Ints, bounds: Floats
) -> LightTables:
    background, lights, fogs, _, _, _, display = lighting
    return LightTables(background, lights, fogs, appearances, casters, bounds, display)


@kernel
def casters_overlapping(lighting: LightTables, first: int, low: Triple, high: Triple) -> int:
    """A bit for each of eight casters whose shadow may reach into a box."""
    bounds, near = lighting.shadow_bounds, mask_of(-1)
    for axis in range(3):
        near &= load(bounds[axis], first) <= f32(high[axis] + ROUNDING * abs(high[axis]))
        near &= load(bounds[axis + 3], first) >= f32(low[axis] - ROUNDING * abs(low[axis]))
    return bits_of(near)


@kernel
def _insert(lighting: LightTables, caster: int, rows: Ints, bounds: Floats, count: int) -> None:
    """Keeps the rows in order, since that is the order in which shadows are multiplied."""
    at = count
    while at and rows[at - 1] > lighting.casters[caster]:
        rows[at] = rows[at - 1]
        for side in range(6):
            bounds[side, at] = bounds[side, at - 1]
        at -= 1
    rows[at] = lighting.casters[caster]
    for side in range(6):
        bounds[side, at] = lighting.shadow_bounds[side, caster]


@kernel
def _caster_of(lighting: LightTables, row: int) -> int:
    """Its index among the casters, or -1."""
    low, high = 0, len(lighting.casters)
    while low < high:
        middle = (low + high) // 2
        if lighting.casters[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low if low < len(lighting.casters) and lighting.casters[low] == row else -1


@subroutine
def _list_casters(
    lighting: LightTables,
    own: LightTables,
    row: int,
    box: tuple[Triple, Triple],
    rows: Ints,
    bounds: Floats,
) -> int:
    """Those of `lighting` that reach into the box, with the instance in `row` taken from `own`."""
    count = 0
    for first in range(0, len(lighting.casters), LANES):
        waiting = casters_overlapping(lighting, first, box[0], box[1])
        while waiting:
            caster = first + lowest_bit(waiting)
            waiting &= waiting - 1
            if lighting.casters[caster] != row:
                _insert(lighting, caster, rows, bounds, count)
                count += 1
    caster = _caster_of(own, row)
    if caster >= 0:
        _insert(own, caster, rows, bounds, count)
        count += 1
    for side in range(6):
        store(bounds[side], count, np.nan)
    return count


@kernel
def narrowed(whole: WholePair, box: tuple[Triple, Triple]) -> ScenePair:
    """The pair with only the casters that matter within `box`. It lasts until the next call."""
    (first, second, row, owner), lists = whole.pair, whole.lists
    rows, bounds = lists.rows[0], lists.bounds[0]
    count = _list_casters(first.lighting, first.lighting, row, box, rows, bounds)
    first = LitScene(
        first.tlas, relit(first.lighting, first.lighting.appearances, rows[:count], bounds), 0
    )
    if not second.without:
        rows, bounds = lists.rows[1], lists.bounds[1]
        count = _list_casters(second.lighting, whole.earlier, row, box, rows, bounds)
    lighting = relit(second.lighting, second.lighting.appearances, rows[:count], bounds)
    return ScenePair(first, LitScene(second.tlas, lighting, second.without), row, owner)


@entry
def widen(nodes: Records, now: Records, earlier: Records, boxes: Floats) -> None:
    """Refits a copy of a TLAS's nodes to hold each instance at both times. `boxes` is scratch."""
    origin = nodes[0]["origin"]
    for row in range(len(now)):
        a, b = now[row]["bounds"], earlier[row]["bounds"]
        for axis in range(3):
            low = min(a[axis], b[axis]) - origin[axis]
            high = max(a[axis + 3], b[axis + 3]) - origin[axis]
            margin = f64(ROUNDING * (abs(low) + abs(high)))
            boxes[row, axis], boxes[row, axis + 3] = low - margin, high + margin
    bvh.refit(nodes, boxes)
