"""Lights and fog, and their packing into the renderer's tables."""

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Floats, Records, Triple
from keeneye.core.color import to_linear
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import SettingError, immutable
from keeneye.geometry.texture import Texture
from keeneye.spatial.display import Display
from keeneye.spatial.light_sets import FinishLayout, LightSets, PinnedSets
from keeneye.spatial.light_tables import FOG, LIGHT, Environment, LightGridTable, no_grid
from keeneye.spatial.ray_query import FARTHEST

_counter, _edits = count(1), [0]


def light_edits() -> int:
    """A number that changes whenever any light of this process is changed."""
    return _edits[0]


def note_light_edit() -> None:
    _edits[0] = next(_counter)


@immutable
@dataclass(frozen=True, kw_only=True)
class Falloff:
    """How a lamp's light fades with distance and angle. The defaults are those of glTF.

    At d metres, the light is divided by `constant` + `linear` x d + `quadratic` x d².

    Attributes:
        constant: 0 to 1e12.
        linear: 0 to 1e12.
        quadratic: 0 to 1e12. One of the three must be at least 1e-12.
        range_exponent: 0 to 128. The light is scaled by 1 - (d / range)^4 to this power, so 0 cuts
            it off sharply.
        cone_exponent: 0 to 128. A spot's light is scaled by a ramp to this power. The ramp is
            linear in the cosine, from 0 at `outer_angle` to 1 at `inner_angle`.
        rim_exponent: 0 to 128. The ramp is first bent to 1 - (1 - ramp) to this power, as in Godot.
    """

    constant: float = 0.0
    linear: float = 0.0
    quadratic: float = 1.0
    range_exponent: float = 1.0
    cone_exponent: float = 2.0
    rim_exponent: float = 1.0

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            vars(self)[name] = checks.number(name, value, 0, 128 if "exponent" in name else 1e12)
        if max(self.constant, self.linear, self.quadratic) < 1e-12:
            raise InputError("one of constant, linear and quadratic must be at least 1e-12")


_INVERSE_SQUARE = Falloff()


@dataclass(kw_only=True, eq=False)
class _Light:
    intensity: float = 1.0
    color: Triple = (1.0, 1.0, 1.0)
    shadows: bool = True
    name: str | None = None

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            """The constructor sets each field once. A later value is checked with the others."""
            known = [each.name for each in fields(self)]
            if name in known and name in vars(self):
                vars(self).update(vars(replace(self, **{name: value})))
                note_light_edit()
            elif name in known:
                vars(self)[name] = value
            else:
                kind = type(self).__name__
                raise SettingError(f"{kind} has no setting {name!r}; {suggest(name, known)}")

    def __post_init__(self) -> None:
        vars(self).update(
            intensity=checks.number("intensity", self.intensity, 0, 1e12),
            color=checks.color("color", self.color),
            shadows=bool(self.shadows),
            name=checks.text("name", self.name),
        )


@dataclass(kw_only=True, eq=False)
class PointLight(_Light):
    """A lamp that shines every way. A surface gets `intensity` x cos / distance².

    Every attribute of a light can be set at any time.

    Attributes:
        position: Metres.
        intensity: Linear, 0 to 1e12. At 1, a white surface that faces it from 1 m shows white.
        color: sRGB, 0 to 1.
        range: Where it ends, in metres, > 0. Its light is scaled by 1 - (distance / range)^4.
        radius: Metres, >= 0. Nothing this near to it, such as its own bulb, casts a shadow.
        falloff: Replaces the inverse square and the fade to `range`, to match a game engine.
        diameter: Metres across the ball that shines, >= 0. It widens highlights, and decides how
            much passes glass that has a `clamp`. Shadows stay hard.
        shadows: Whether it casts shadows.
        name: A label.
    """

    position: Triple
    range: float = math.inf
    radius: float = 0.0
    falloff: Falloff = _INVERSE_SQUARE
    diameter: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.falloff, Falloff):
            kind = type(self.falloff).__name__
            raise InputError(f"falloff must be a keeneye.Falloff, not {kind}")
        vars(self).update(
            position=checks.triple("position", self.position),
            radius=checks.number("radius", self.radius, 0),
            diameter=checks.number("diameter", self.diameter, 0),
            range=checks.positive("range", self.range, math.inf),
        )


@dataclass(kw_only=True, eq=False)
class SpotLight(PointLight):
    """A lamp that shines in a cone.

    Attributes:
        direction: The axis of the cone, of any length but zero.
        inner_angle: Degrees from the axis, 0 to `outer_angle`. Within it the light is full.
        outer_angle: Degrees from the axis, above 0 and up to 180. Beyond it there is no light.
    """

    direction: Triple = (0.0, 0.0, -1.0)
    inner_angle: float = 0.0
    outer_angle: float = 45.0

    def __post_init__(self) -> None:
        super().__post_init__()
        outer = checks.positive("outer_angle", self.outer_angle, 180)
        vars(self).update(
            direction=checks.direction("direction", self.direction),
            inner_angle=checks.number("inner_angle", self.inner_angle, 0, outer),
            outer_angle=outer,
        )


@dataclass(kw_only=True, eq=False)
class SunLight(_Light):
    """A parallel light. A surface gets `intensity` x cos.

    Attributes:
        direction: The way that the light travels, of any length but zero.
        angle: Degrees across its disc, 0 to 180. It acts as a `PointLight`'s `diameter` does.
        intensity: Linear, 0 to 1e12. At 1, a white surface that faces it shows white.
        color: sRGB, 0 to 1.
        shadows: Whether it casts shadows.
        name: A label.
    """

    direction: Triple = (0.0, 0.0, -1.0)
    angle: float = 0.53

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(
            direction=checks.direction("direction", self.direction),
            angle=checks.number("angle", self.angle, 0, 180),
        )


@dataclass(kw_only=True, eq=False)
class AreaLight(_Light):
    """A glowing rectangle that shines from one side, and is not itself seen.

    Its shadows are soft once `World.bake_light` has been called. Before that, or after it has been
    moved, it shines from its centre.

    Attributes:
        position: Its centre, in metres.
        direction: The way that it faces, of any length but zero.
        size: Its width and height in metres, each > 0.
        up: Roughly the way that its height runs.
        intensity: Linear, 0 to 1e12. Far along `direction`, it is that of an equal `PointLight`.
        color: sRGB, 0 to 1.
        shadows: Whether it casts shadows.
        name: A label.
    """

    position: Triple
    direction: Triple = (0.0, 0.0, -1.0)
    size: tuple[float, float] = (1.0, 1.0)
    up: Triple = (0.0, 0.0, 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        sides = checks.table("size", [self.size], 2)[0].tolist()
        vars(self).update(
            position=checks.triple("position", self.position),
            direction=checks.direction("direction", self.direction),
            size=tuple(checks.positive("size", side) for side in sides),
            up=checks.direction("up", self.up),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class LightGrid:
    """Quake 3's baked light at points through a level, for entities that carry none of their own.

    Each is lit by the blend of the eight points around its centre, leaving out those with no
    ambient light (they are inside walls), and casts a shadow from the directed part onto baked
    surfaces. Levels are blended and added as sRGB values, and stop at white. In a world with a
    grid, light also multiplies each surface's colour as an sRGB value.
    """

    origin: Triple  # metres: the place of point (0, 0, 0)
    spacing: Triple  # metres between points, > 0
    ambient: Floats  # (nx, ny, nz, 3), sRGB
    directed: Floats  # (nx, ny, nz, 3), sRGB: what a surface facing the light gets in addition
    toward: Floats  # (nx, ny, nz, 3), unit directions to the light
    least: float = 0.0  # sRGB, added to the ambient light everywhere
    scale: float = 1.0  # a factor on the linear light, >= 0
    name: str | None = "light grid"


Lamp: TypeAlias = PointLight | SpotLight | SunLight | AreaLight
Light: TypeAlias = Lamp | LightGrid
Fixture: TypeAlias = tuple[Triple, Triple, float, float]  # position, direction, radius and range


@immutable
@dataclass(frozen=True, kw_only=True, eq=False)
class Fog:
    """Immutable fog. Of what lies beyond it, exp(-`density` x metres crossed) remains.

    Attributes:
        color: What things fade toward: sRGB, 0 to 1.
        density: Per metre, >= 0.
        box: The lowest and highest corners of the box that it fills, or None for everywhere.
    """

    color: Triple = (0.5, 0.5, 0.5)
    density: float = 0.05
    box: tuple[Triple, Triple] | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            color=checks.color("color", self.color),
            density=checks.number("density", self.density, 0),
        )
        if self.box is not None:
            corners = checks.table("box", self.box, 3)
            if len(corners) != 2 or (corners[0] > corners[1]).any():
                raise InputError("box must be two corners: the lowest and then the highest")
            vars(self).update(box=tuple(map(tuple, corners.tolist())))


def assign(lamps: Sequence[Lamp], columns: Mapping[str, Doubles]) -> None:
    """Gives each lamp its row of each column that it has a setting for. They must be valid."""
    settings = list(map(vars, lamps))
    for name, column in columns.items():
        values = map(tuple, column.tolist()) if column.ndim == 2 else column.tolist()
        for own, value in zip(settings, values, strict=True):
            if name in own:
                own[name] = value
    note_light_edit()


def shining(lights: Sequence[Light], sets: LightSets | None) -> list[Lamp]:
    """The lamps that give light, in the order of their rows. Those of `sets` go first."""
    lamps = [each for each in lights if not isinstance(each, LightGrid) and each.intensity]
    if sets is not None:
        own = set(sets.lamps)
        lamps.sort(key=lambda each: each not in own)
    return lamps


def fixture_of(lamp: PointLight | AreaLight) -> Fixture:
    own = vars(lamp)
    shape = (
        own.get("direction", (0.0, 0.0, 0.0)),
        own.get("radius", 0.0),
        own.get("range", math.inf),
    )
    return lamp.position, *shape


def environment_of(
    ambient: Triple,
    sky: Triple | Texture,
    fog: Sequence[Fog],
    lights: Sequence[Light],
    sky_intensity: float,
    display: Display,
    sets: LightSets | None = None,
    layout: FinishLayout | None = None,
) -> Environment:
    """A world's light as the renderer reads it. Only the last light grid counts."""
    grids = [each for each in lights if isinstance(each, LightGrid)]
    lamps, pinned = shining(lights, sets), None
    if sets is not None and layout is not None:
        columns = {each: column for column, each in enumerate(sets.lamps)}
        pinned = PinnedSets(sets, layout, [columns[e] for e in lamps if e in columns], ambient)
    rows = _rows_of(lamps)
    volumes = [(to_linear(f.color), f.density, *(f.box or (-FARTHEST, FARTHEST))) for f in fog]
    grid = _grid_table(grids[-1]) if grids else no_grid()
    fogs = np.array(volumes, FOG)
    return Environment(ambient, sky, rows, fogs, grid, sky_intensity, display, pinned)


def _rows_of(lamps: Sequence[Lamp]) -> Records:
    """The `light_row` of each. A game may move or dim every lamp on every frame."""
    if not lamps:
        return np.zeros(0, LIGHT)
    kinds: list[Any] = list(map(type, lamps))
    shapes = [_shape_of(k, _shape_reader(k)[1](each)) for k, each in zip(kinds, lamps, strict=True)]
    rows, settings = np.frombuffer(bytearray().join(shapes), LIGHT), list(map(vars, lamps))
    for name in ("position", "direction"):
        rows[name] = [each.get(name, (0.0, 0.0, 0.0)) for each in settings]
    intensities = np.array([each.intensity for each in lamps])
    rows["power"] = to_linear([each.color for each in lamps]) * intensities[:, None]
    return rows


@functools.cache
def _shape_reader(kind: type) -> tuple[list[str], Callable[[Lamp], tuple[Any, ...]]]:
    """The settings that decide the rest of a lamp's row, and a function that reads them."""
    free = {
        "position",
        "color",
        "intensity",
        *(() if issubclass(kind, AreaLight) else ["direction"]),
    }
    names = [each.name for each in fields(kind) if each.name not in free]
    return names, operator.attrgetter(*names)


@functools.lru_cache(4096)
def _shape_of(kind: type, settings: tuple[Any, ...]) -> bytes:
    lamp: Any = object.__new__(kind)
    vars(lamp).update(position=(0, 0, 0), direction=(0, 0, 1), color=(0, 0, 0), intensity=0)
    vars(lamp).update(zip(_shape_reader(kind)[0], settings, strict=True))
    return np.array([light_row(lamp)], LIGHT).tobytes()


def light_row(light: Lamp) -> tuple[Any, ...]:
    """A row of `LIGHT`. Its cone is a scale and an offset that take a cosine to a strength."""
    row: dict[str, Any] = dict.fromkeys(LIGHT.names or (), 0)
    row.update(power=to_linear(light.color) * light.intensity, shadows=light.shadows)
    row.update(range=math.inf, cone=(0, 1), attenuation=(0, 0, 1), exponents=(1, 2, 1))
    if isinstance(light, SunLight):
        row.update(direction=light.direction, sun=True)
        row.update(half_width=math.sin(math.radians(light.angle / 2)))
    elif isinstance(light, AreaLight):
        row.update(position=light.position, direction=light.direction, area=math.prod(light.size))
        row.update(sides=_sides_of(light.direction, light.up, light.size))
        row.update(half_width=math.sqrt(row["area"] / math.pi))
    else:
        falloff = light.falloff
        row.update(
            position=light.position,
            range=light.range,
            radius=light.radius,
            half_width=light.diameter / 2,
            attenuation=(falloff.constant, falloff.linear, falloff.quadratic),
            exponents=(falloff.range_exponent, falloff.cone_exponent, falloff.rim_exponent),
            own_falloff=falloff != _INVERSE_SQUARE,
        )
    if isinstance(light, SpotLight):
        inner, outer = (math.cos(math.radians(a)) for a in (light.inner_angle, light.outer_angle))
        steepness = 1 / max(inner - outer, 1e-6)  # A float32 cosine is no finer.
        row.update(direction=light.direction, cone=(steepness, 1 - inner * steepness))
    return tuple(row.values())


@functools.lru_cache(4096)
def _sides_of(direction: Triple, up: Triple, size: tuple[float, float]) -> Doubles:
    """An area light's width and height as vectors. If it faces `up`, they run along axes."""
    across = np.cross(up, direction)
    if np.linalg.norm(across) < 1e-6:
        across = np.cross(np.eye(3)[0 if abs(direction[1]) > 0.9 else 1], direction)
    sides = np.array([across, np.cross(direction, across)]) / np.linalg.norm(across)
    return np.asarray(sides * np.reshape(size, (2, 1)), np.float64)


_grid_tables: WeakKeyDictionary[LightGrid, LightGridTable] = WeakKeyDictionary()


def _grid_table(grid: LightGrid) -> LightGridTable:
    if grid in _grid_tables:
        return _grid_tables[grid]
    points = np.concatenate([grid.ambient, grid.directed, grid.toward], axis=3, dtype=np.float32)
    placement = np.array([grid.origin, grid.spacing, (grid.least, grid.scale, 0)], np.float64)
    return _grid_tables.setdefault(grid, LightGridTable(placement, np.ascontiguousarray(points)))
