"""The lights, fog and sky of a frame, as shading reads them."""

import functools
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Ints, Record, Records, Triple
from keeneye.core.color import to_linear
from keeneye.geometry.texture import Texture
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.jit.simd import LANES
from keeneye.jit.vec3 import minus3, plus3, scale3, triple_of, unit3
from keeneye.spatial import mipmap
from keeneye.spatial.blas import unposed_at
from keeneye.spatial.display import Display, display_table
from keeneye.spatial.light_sets import PinnedSets
from keeneye.spatial.probe_volume import LitVolume
from keeneye.spatial.tlas import INSTANCE, ROUNDING, centre_of

LIGHT = np.dtype(
    [
        ("position", "f8", 3),
        ("direction", "f8", 3),  # that its light travels
        ("power", "f8", 3),  # linear colour x intensity
        ("range", "f8"),
        ("radius", "f8"),
        ("cone", "f8", 2),  # strength is (cone[0] x cos + cone[1])², within 0..1
        ("area", "f8"),  # of an area light, whose strength is the cosine from its direction
        ("attenuation", "f8", 3),  # constant, linear and quadratic
        ("exponents", "f8", 3),  # of the fade to its range, of its cone, and of its rim
        ("own_falloff", "i8"),  # whether those two differ from glTF's (0, 0, 1) and (1, 2)
        ("sides", "f8", (2, 3)),  # its edges
        ("sun", "i4"),
        ("shadows", "i4"),
        ("half_width", "f8"),  # of what shines: in metres, or for a sun as the sine of an angle
    ]
)
FOG = np.dtype([("color", "f8", 3), ("density", "f8"), ("low", "f8", 3), ("high", "f8", 3)])
_BACKGROUND = np.dtype(
    [
        ("ambient", "f8", 3),  # With light sets, it is the least of theirs.
        ("sky", "f8", 3),
        ("sky_texture", "i8"),  # an address, or 0
        ("probes", "i8"),  # likewise
        ("light_sets", "i8"),  # likewise
        ("gamma", "i8"),  # whether light multiplies colour as an sRGB value
    ]
)

# The appearance of each instance. All but the first three are what the light grid gives it.
_APPEARANCE = np.dtype(
    [
        *[(name, "f4", 3) for name in ("color", "emission")],  # linear
        ("first_finish", "i4"),  # in the light sets
        *[(name, "f4", 3) for name in ("ambient_level", "directed_level")],  # sRGB
        ("toward", "f4", 3),
        ("grid_scale", "f4"),
        # In linear light: on the side away from the light, and what facing the light adds.
        *[(name, "f4", 3) for name in ("ambient", "directed")],
    ]
)

# A shadow from the light grid fades out over this many times its caster's size.
SHADOW_LENGTH = 2.0


class LightGridTable(NamedTuple):
    """Baked light at points in space: ambient, directed, and the direction to the light."""

    layout: Doubles  # (3, 3): the first point, the spacing, and (`least`, `scale`, 0)
    points: Floats  # (nx, ny, nz, 9); empty where there is no grid


class Environment(NamedTuple):
    """What a world has besides its entities."""

    ambient: Triple
    sky: Triple | Texture
    lights: Records
    fogs: Records
    grid: LightGridTable
    sky_intensity: float
    display: Display
    light_sets: PinnedSets | None = None
    probes: LitVolume | None = None


class LightTables(NamedTuple):
    background: Records  # one of `_BACKGROUND`
    lights: Records
    fogs: Records
    appearances: Records  # an `_APPEARANCE` for each instance
    casters: Ints  # the rows of the instances that cast shadows from the light grid
    shadow_bounds: Floats  # (6, casters, padded): the box that each one's shadow stays within
    display: Floats


def no_grid() -> LightGridTable:
    return LightGridTable(np.ones((3, 3)), np.zeros((0, 0, 0, 9), np.float32))


_LAYOUT = PinnedLayout(
    LightTables(
        np.zeros(0, _BACKGROUND),
        np.zeros(0, LIGHT),
        np.zeros(0, FOG),
        np.zeros(0, _APPEARANCE),
        np.zeros(0, np.int32),
        np.zeros((6, 0), np.float32),
        display_table(Display()),
    )
)
lighting_at = _LAYOUT.reader
NOTHING_KNOWN = np.zeros(0, INSTANCE), np.zeros(0, _APPEARANCE)


def pin_light_tables(
    instances: Records, environment: Environment, known: tuple[Records, Records] = NOTHING_KNOWN
) -> Pinned[LightTables]:
    """Completes `environment` for these instances. It must outlive the result.

    `known` is other instances and their appearances under the same grid, which may save work.
    """
    ambient, sky, lights, fogs, grid, sky_intensity, display, sets, probes = environment
    rgb, image = (None, mipmap.address_of(sky)) if isinstance(sky, Texture) else (sky, 0)
    least, pinned = (tuple(sets.least_ambient), sets.address) if sets else (ambient, 0)
    addresses, gamma = (image, probes.address if probes else 0, pinned), grid.points.size > 0
    background = _background_of(least, rgb, sky_intensity, addresses, gamma)
    appearances, most = np.zeros(len(instances), _APPEARANCE), len(instances) if gamma else 0
    if sets:
        appearances["first_finish"] = sets.first_finishes(instances["id"])
    casters, bounds = np.empty(most, np.int32), np.empty((6, most + LANES), np.float32)
    casters = casters[: _light_instances(instances, *known, *grid, appearances, casters, bounds)]
    return _LAYOUT.pin(
        LightTables(background, lights, fogs, appearances, casters, bounds, display_table(display))
    )


@functools.lru_cache(64)
def _background_of(
    ambient: Triple, sky: Triple | None, intensity: float, addresses: tuple[int, ...], gamma: bool
) -> Records:
    rgb = intensity * (1 if sky is None else to_linear(sky))
    return np.array([(ambient, rgb, *addresses, gamma)], _BACKGROUND)


@kernel
def _linear(srgb: float) -> float:
    """As `to_linear`."""
    if srgb <= 0.04045:
        return max(srgb, 0.0) / 12.92
    return float(((min(srgb, 1.0) + 0.055) / 1.055) ** 2.4)


@kernel
def _blend_points(points: Floats, place: Triple) -> tuple[Triple, Triple, Triple]:
    """The ambient light, directed light and direction of those of the eight points around `place`
    that are lit."""
    ambient = directed = toward = (0.0, 0.0, 0.0)
    x, y, z, total = int(place[0]), int(place[1]), int(place[2]), 0.0
    for i in range(x, min(x + 2, points.shape[0])):
        for j in range(y, min(y + 2, points.shape[1])):
            for k in range(z, min(z + 2, points.shape[2])):
                point = points[i, j, k]
                if point[0] + point[1] + point[2] > 0:
                    weight = (1 - abs(i - place[0])) * (1 - abs(j - place[1]))
                    weight *= 1 - abs(k - place[2])
                    total += weight
                    ambient = plus3(ambient, scale3(triple_of(point), weight))
                    directed = plus3(directed, scale3(triple_of(point[3:]), weight))
                    toward = plus3(toward, scale3(triple_of(point[6:]), weight))
    share = 1 / max(total, 1e-300)
    return scale3(ambient, share), scale3(directed, share), unit3(toward)


@kernel
def _sample_grid(instance: Record, layout: Doubles, points: Floats, appearance: Record) -> None:
    """Lights an instance from the grid. Where that has no light, `toward` is zero."""
    x, y, z = minus3(centre_of(instance), triple_of(layout[0]))
    place = (
        min(max(x / layout[1, 0], 0.0), points.shape[0] - 1.0),
        min(max(y / layout[1, 1], 0.0), points.shape[1] - 1.0),
        min(max(z / layout[1, 2], 0.0), points.shape[2] - 1.0),
    )
    ambient, directed, toward = _blend_points(points, place)
    appearance["grid_scale"] = scale = layout[2, 1]
    for channel in range(3):
        away = ambient[channel] + layout[2, 0]
        unlit, facing = _linear(away) * scale, _linear(away + directed[channel]) * scale
        appearance["ambient_level"][channel] = away
        appearance["directed_level"][channel] = directed[channel]
        appearance["ambient"][channel], appearance["directed"][channel] = unlit, facing - unlit
        appearance["toward"][channel] = toward[channel]


@kernel
def _bound_shadow(box: Doubles, toward: Floats, bounds: Floats, column: int) -> None:
    reach = SHADOW_LENGTH * max(box[3] - box[0], box[4] - box[1], box[5] - box[2])
    for axis in range(3):
        sweep = -toward[axis] * reach
        low, high = box[axis] + min(sweep, 0.0), box[axis + 3] + max(sweep, 0.0)
        bounds[axis, column] = low - ROUNDING * abs(low)
        bounds[axis + 3, column] = high + ROUNDING * abs(high)


@kernel
def _looks_alike(one: Record, other: Record) -> bool:
    """Whether two instances are the same in all that their appearances are worked out from."""
    alike = True
    for side in range(6):
        alike &= one["bounds"][side] == other["bounds"][side]
    for channel in range(3):
        alike &= one["color"][channel] == other["color"][channel]
        alike &= one["emission"][channel] == other["emission"][channel]
    return alike


@entry
def _light_instances(
    instances: Records,
    old_instances: Records,
    old_appearances: Records,
    layout: Doubles,
    points: Floats,
    appearances: Records,
    casters: Ints,
    bounds: Floats,
) -> int:
    """Fills in the appearances. Lists, bounds and counts the casters of the grid's shadows."""
    count = 0
    for row in range(len(instances)):
        instance, appearance = instances[row], appearances[row]
        if row < len(old_instances) and _looks_alike(instance, old_instances[row]):
            finish, appearances[row] = appearance["first_finish"], old_appearances[row]
            appearance["first_finish"] = finish
        else:
            for channel in range(3):
                appearance["color"][channel] = _linear(instance["color"][channel])
                appearance["emission"][channel] = _linear(instance["emission"][channel])
            if points.size:
                _sample_grid(instance, layout, points, appearance)
        is_lit = triple_of(appearance["toward"]) != (0.0, 0.0, 0.0)
        if is_lit and instance["has_kind"] and instance["layers"]:
            table = unposed_at(instance["geometry"]).material_table
            if len(table.lightmap_uvs) + len(table.vertex_light) == 0:
                _bound_shadow(instance["bounds"], appearance["toward"], bounds, count)
                casters[count] = row
                count += 1
    bounds[:, count:] = np.nan  # NaN overlaps nothing.
    return count
