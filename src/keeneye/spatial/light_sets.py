"""Which lights are on for each surface, and how it takes them, in a fixed-function engine.

A light set is the ambient light and the lamps that are on for some surface. A finish is what a
surface has besides its material. Both are apart from the meshes, so a change rebuilds none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Floats, Ints, Records, Triple, frozen_copy
from keeneye.core.color import to_linear, to_srgb
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable
from keeneye.jit.pinned import PinnedLayout

__internal__ = ("PinnedSets._pinned",)  # for render/gpu

FINISH = np.dtype(
    [
        ("light_set", "i4"),
        ("ambient", "f4", 3),  # its colour under ambient light, sRGB; negative for its usual one
        ("glow", "f4", 3),  # sRGB, added to the light before the texture multiplies it
        ("ambient_by_vertex", "i4"),  # whether vertex colours multiply its ambient colour
        ("diffuse_by_vertex", "i4"),  # and its colour under lamps
        ("per_vertex", "i4"),  # whether lamps light its corners, and not each pixel
    ]
)
BEAM = np.dtype(
    [
        ("exponent", "f8"),  # a spot's light is scaled by this power of the cosine from its axis
        ("linear", "i8"),  # whether its power is linear light, and not a screen value
    ]
)


@immutable
@dataclass(frozen=True, kw_only=True)
class Finish:
    """How a surface takes light in a world that has `LightSets`. It is immutable.

    Attributes:
        light_set: The index of the set that lights it. If there is no such set, it takes set 0.
        ambient: Its sRGB colour under ambient light, or None for its usual colour.
        glow: sRGB, added to its light before its texture multiplies that.
        ambient_by_vertex: Whether vertex colours multiply its colour under ambient light.
        diffuse_by_vertex: Whether they multiply its colour under lamps.
        per_vertex: Whether lamps that cast no shadows light its corners, and not each pixel.
    """

    light_set: int = 0
    ambient: Triple | None = None
    glow: Triple = (0.0, 0.0, 0.0)
    ambient_by_vertex: bool = True
    diffuse_by_vertex: bool = True
    per_vertex: bool = False

    def __post_init__(self) -> None:
        vars(self).update(
            light_set=checks.whole("light_set", self.light_set, 0, 2**31 - 1),
            ambient=None if self.ambient is None else checks.color("ambient", self.ambient),
            glow=checks.color("glow", self.glow),
        )
        for name in ("ambient_by_vertex", "diffuse_by_vertex", "per_vertex"):
            vars(self)[name] = checks.flag(name, getattr(self, name))


@immutable
@dataclass(frozen=True, kw_only=True, eq=False)
class LightSets:
    """The lighting of a fixed-function engine, for `World.light_sets`. It is immutable.

    Such an engine adds and multiplies screen values, and chooses the lights of each surface. A
    surface shows texture x min(1, glow + ambient colour x ambient light + colour x lamps).

    Attributes:
        ambients: (sets, 3) screen values, >= 0: the ambient light of each set. If `World.ambient`
            differs from that of set 0, the difference is added to every set.
        lamps: The lights that the sets choose among. Any other lights everything, and is linear.
        on: (sets, lamps) flags: which lamps each set has. By default each has all.
        exponents: For each lamp, 0 to 1,000: the power of the cosine from its axis that scales a
            spot's light. By default 0.
        linear: For each lamp, whether its intensity is linear light, and not a screen value. By
            default False.
    """

    ambients: Any
    lamps: Sequence[object] = ()
    on: Any = True
    exponents: Any = 0.0
    linear: Any = False

    def __post_init__(self) -> None:
        ambients = checks.table("ambients", self.ambients, 3)
        if not len(ambients) or ambients.min() < 0:
            raise InputError(
                "ambients needs a row for each set, at least one, and no value below 0"
            )
        if not isinstance(self.lamps, Sequence):
            raise InputError(f"lamps must be a list of lights, not {type(self.lamps).__name__}")
        count = len(self.lamps)
        vars(self).update(
            ambients=frozen_copy(ambients),
            lamps=tuple(self.lamps),
            on=_filled("on", self.on, (len(ambients), count), 1),
            exponents=_filled("exponents", self.exponents, (count,), 1000),
            linear=_filled("linear", self.linear, (count,), 1),
        )


def _filled(name: str, value: Any, shape: tuple[int, ...], high: float) -> NDArray[Any]:
    """Flags if `high` is 1, and otherwise numbers. One value stands for all."""
    try:
        values = np.broadcast_to(np.asarray(value, np.float64), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one value, or an array with shape {shape}") from None
    if not ((values >= 0) & (values <= high)).all():
        raise InputError(f"{name} must be from 0 to {high}")
    return frozen_copy(values != 0 if high == 1 else values)


@dataclass(frozen=True, eq=False)
class FinishLayout:
    """The finishes of all entities. Finish 0 is for those that are not listed."""

    finishes: Records  # of `FINISH`
    ids: Ints  # of entities, sorted
    firsts: Ints  # for each id, the finish of its first surface; the others follow


class LightSetTables(NamedTuple):
    beams: Records  # for the first lamps of the frame
    on: Floats  # (beams, sets): 1 or 0
    ambients: Doubles
    finishes: Records


_LAYOUT = PinnedLayout(
    LightSetTables(
        np.zeros(0, BEAM), np.zeros((0, 0), np.float32), np.zeros((0, 3)), np.zeros(0, FINISH)
    )
)
light_sets_at = _LAYOUT.reader


class PinnedSets:
    """Light sets that kernels can read at `address`.

    `shining` indexes those of their lamps that the frame has. The world's `ambient` is that of set
    0, and any difference between the two is added to every set.
    """

    def __init__(
        self, sets: LightSets, layout: FinishLayout, shining: list[int], ambient: Triple
    ) -> None:
        ambients = (sets.ambients + to_srgb(ambient) - sets.ambients[0].clip(max=1)).clip(min=0)
        on = np.ascontiguousarray(sets.on.T[shining], np.float32)
        beams, finishes = np.zeros(len(shining), BEAM), layout.finishes.copy()
        beams["exponent"], beams["linear"] = sets.exponents[shining], sets.linear[shining]
        finishes["light_set"] *= finishes["light_set"] < len(ambients)
        tables = LightSetTables(beams, on, np.ascontiguousarray(ambients), finishes)
        self._layout, self._pinned = layout, _LAYOUT.pin(tables)
        self.address = self._pinned.address
        self.least_ambient = to_linear(ambients.min(axis=0))

    def first_finishes(self, ids: Ints) -> Ints:
        """The finish of each entity's first surface, or 0 for one that is not listed."""
        listed, firsts = np.append(self._layout.ids, 0), np.append(self._layout.firsts, 0)
        places = self._layout.ids.searchsorted(ids)
        return np.where(listed[places] == ids, firsts[places], 0)
