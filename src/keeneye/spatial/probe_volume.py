"""A volume of light probes as kernels read it: a grid of octrees, with a probe at each corner.

A leaf of an octree is a cell. Its corners are numbered by bits: 4 for +X, 2 for +Y and 1 for +Z.

A probe holds nine RGB coefficients, whose weighted sum is the light on a surface of any normal n.
The first six are the light on surfaces that face +X, -X, +Y, -Y, +Z and -Z, with the weights
(n² + n) / 2 and (n² - n) / 2 of that axis. The other three have the weights xy, yz and zx. This
spans the same functions as spherical harmonics of order 2. But it is exact for the level and
upright faces that most levels are made of, and such a face reads only one coefficient.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Records
from keeneye.jit.pinned import PinnedLayout

__internal__ = ("LitVolume._geometry",)  # for render/gpu

COEFFICIENTS = 9
PROBE_FLOATS = 3 * COEFFICIENTS
UP, DOWN = 4, 5  # the coefficients of +Z and -Z
MOST_PLANES = 12

# A probe's panorama has bands of equal area from the bottom up, each cut into turns from -X.
BANDS, TURNS = 8, 16
TEXELS = BANDS * TURNS
# A texel is a byte, whose square times `unit` is radiance over the probe's light from above and
# below. Each int32 has four bands from its row upward, so that one load gives a whole filter.
REFLECTION = np.dtype([("unit", "f4"), ("texels", "i4", (BANDS - 3) * TURNS)])

# A piece of an area light or of a glowing surface. Its intensity in the direction w is `intensity`
# times the sum of |w . axis|, but an area light shines only along its first axis, and not back.
PIECE = np.dtype(
    [
        ("centre", "f8", 3),
        ("anchor", "f8", 3),  # a point of its surface, for shadow rays
        ("axes", "f4", (3, 3)),
        ("intensity", "f4", 3),
        ("spread", "f4"),  # the square of the radius of a disc that is as wide
        ("area", "f4"),
        ("id", "i4"),  # of its entity, or 0 for an area light
        ("source", "i4"),
        ("shadows", "i4"),
    ],
    align=True,
)

GRID = np.dtype(
    [
        ("origin", "f8", 3),  # the lowest corner
        ("size", "f8"),  # metres along the edge of a root
        ("counts", "i8", 3),  # of roots
        ("tlas", "i8"),  # the address of the geometry that was baked
        ("lighting", "i8"),  # and of its tables, with the lamps as they were then
        ("split", "f8"),  # the radiance above which glow is in the pieces
    ]
)
# The planes of the triangles in a cell cut it into convex regions, which no triangle enters. A
# region's code has a bit for each plane that it is above. Only regions with a corner are listed,
# and a cell with too many planes lists none.
CELL = np.dtype(
    [
        ("probes", "i4", 8),
        ("plane_count", "i2"),
        ("region_count", "i2"),
        ("codes", "i2", 8),
        ("usable", "u1", 8),  # by region: a bit for each corner that its own corners can see
        ("links", "u1", 8),  # by corner: a bit for each corner that it can see, itself included
        ("planes", "f4", (MOST_PLANES, 4)),  # normal and offset, where the cell is the unit cube
    ],
    align=True,
)


class ProbeVolume(NamedTuple):
    grid: Records  # one `GRID`
    nodes: Ints  # the roots, and then groups of eight children; the first child's index, or ~cell
    cells: Records
    light: Floats  # (probes, PROBE_FLOATS), linear
    reflections: Records = np.zeros(0, REFLECTION)  # by probe; empty if nothing baked has gloss
    pieces: Records = np.zeros(0, PIECE)  # at the power that they have now


_LAYOUT = PinnedLayout(
    ProbeVolume(
        np.zeros(0, GRID), np.zeros(0, np.int32), np.zeros(0, CELL), np.zeros((0, 0), np.float32)
    )
)
volume_at = _LAYOUT.reader


class LitVolume:
    """Keeps a `ProbeVolume` alive at `address`, and the `geometry` that its grid points to."""

    def __init__(self, arrays: ProbeVolume, geometry: object) -> None:
        self.arrays, self._pinned, self._geometry = arrays, _LAYOUT.pin(arrays), geometry
        self.address = self._pinned.address
