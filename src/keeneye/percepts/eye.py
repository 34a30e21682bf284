"""The camera of a character: one `Eye`, or many as arrays."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Protocol, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Records, Triple
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import Strict, immutable
from keeneye.geometry.transform import normalized

__internal__ = ("Eyes._lens",)  # used by the rest of keeneye, but not public

Projection: TypeAlias = Literal["perspective", "panorama"]
PROJECTIONS: tuple[Projection, ...] = get_args(Projection)
MAX_SIDE = 16384
_NARROWEST_FOV = 0.01
_PARALLEL = 1e-9  # the sine of the least angle between `forward` and `up`

# An eye as kernels read it. A zero `up` means the default.
EYE = np.dtype(
    [
        *[(name, "f8", 3) for name in ("position", "forward", "up")],
        *[(name, "f8") for name in ("fov", "far", "max_speed")],
        *[(name, "i4") for name in ("width", "height", "panorama", "owner")],
    ]
)
_ROW = struct.Struct("=12d4i")
_pack, _unpack = _ROW.pack, _ROW.unpack


class HasId(Protocol):
    @property
    def id(self) -> int: ...


@immutable
@dataclass(frozen=True)
class Eye:
    """An immutable camera. `dataclasses.replace` gives a changed one.

    It has no near plane. The pixel that is x to the right of the middle of the picture, and y
    below it, looks along this direction, where `fov` is in radians:

    - Perspective: forward + right * x/f - up * y/f, with f = width / 2 / tan(fov / 2).
    - Panorama: forward * cos(x/f) + right * sin(x/f) - up * y/f, with f = width / fov.

    Attributes:
        position: Metres.
        forward: A direction of any length but zero. To face a yaw, give (cos yaw, sin yaw, 0).
        up: Roughly the top of the view. By default it is +Z, and an eye that looks straight up or
            down is one that faced +X and then tilted.
        fov: The horizontal field of view in degrees: 0.01 to under 180, or to 360 for a panorama.
        size: Width and height in square pixels, each 1 to 16,384.
        far: Metres, > 0. Nothing of greater depth is seen.
        projection: "perspective", where depth is measured along `forward`, or "panorama", a
            cylinder about `up`, where depth is the distance from the eye.
        owner: The entity, or its id, that carries the eye. It never blocks this eye, but still
            casts shadows. 0 means nobody.
        max_speed: The speed that shows as full red in `View.dynamic`, in m/s, > 0.
    """

    position: Triple = (0.0, 0.0, 0.0)
    forward: Triple = (1.0, 0.0, 0.0)
    _: KW_ONLY
    up: Triple | None = None
    fov: float = 90.0
    size: tuple[int, int] = (160, 120)
    far: float = math.inf
    projection: Projection = "perspective"
    owner: HasId | int | None = None
    max_speed: float = 10.0
    _row: bytes = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        position = checks.triple("the eye's position", self.position)
        forward = checks.triple("forward", self.forward)
        up = None if self.up is None else checks.triple("up", self.up)
        _check_directions(forward, up)
        if self.projection not in PROJECTIONS:
            hint = suggest(str(self.projection), PROJECTIONS)
            raise InputError(f"there is no projection {self.projection!r}; {hint}")
        panorama = self.projection == "panorama"
        fov = _checked_fov(self.fov, panorama)
        size = _checked_size(self.size)
        far = checks.positive("far", self.far, math.inf)
        max_speed = checks.positive("max_speed", self.max_speed)
        aim = (*position, *forward, *(up or (0, 0, 0)))
        row = _pack(*aim, fov, far, max_speed, *size, panorama, id_of(self.owner))
        vars(self).update(position=position, forward=forward, up=up, fov=fov, size=size)
        vars(self).update(far=far, max_speed=max_speed, _row=row)


class Eyes(Strict):
    """Many eyes as arrays, which is faster than making an `Eye` for each. Indexing gives an `Eye`.

    `fov`, `size`, `far`, `projection` and `max_speed` are as for `Eye`, and are shared by all.

    Args:
        positions: (n, 3), in metres.
        forwards: (n, 3) directions, or one for all.
        up: (n, 3) directions, or one for all. The default is as for `Eye`.
        owners: n entities or ids, with None or 0 for no owner.
    """

    def __init__(
        self,
        positions: ArrayLike,
        forwards: ArrayLike = (1.0, 0.0, 0.0),
        *,
        up: ArrayLike | None = None,
        fov: float = 90.0,
        size: tuple[int, int] = (160, 120),
        far: float = math.inf,
        projection: Projection = "perspective",
        owners: Sequence[HasId | int | None] | None = None,
        max_speed: float = 10.0,
    ) -> None:
        self._lens = Eye(fov=fov, size=size, far=far, projection=projection, max_speed=max_speed)
        places = checks.table("positions", positions, 3)
        count = len(places)
        rows = self._rows = np.frombuffer(bytearray(self._lens._row * count), EYE)
        rows["position"], rows["forward"] = places, _each("forwards", forwards, count)
        faulty = ~rows["forward"].any(axis=1)
        if up is not None:
            rows["up"] = _each("up", up, count)
            sines = np.cross(_unit(rows["forward"]), _unit(rows["up"]))
            faulty |= np.linalg.norm(sines, axis=1) < _PARALLEL
        for index in np.flatnonzero(faulty):
            try:
                _check_directions(rows["forward"][index], None if up is None else rows["up"][index])
            except InputError as error:
                raise InputError(f"eye {index}: {error}") from None
        self._owners: list[HasId | int | None] = [None] * count
        if owners is not None:
            if not isinstance(owners, Sequence | np.ndarray) or len(owners) != count:
                raise InputError(f"owners must be a list of {count}, one for each eye")
            self._owners = list(owners)
            rows["owner"] = [id_of(owner) for owner in self._owners]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Eye:
        row, owner = self._rows[index], self._owners[index]
        up = row["up"] if row["up"].any() else None
        return replace(
            self._lens, position=row["position"], forward=row["forward"], up=up, owner=owner
        )

    def __iter__(self) -> Iterator[Eye]:
        return (self[index] for index in range(len(self)))


def rows_of(eyes: Sequence[Eye] | Eyes) -> Records:
    """The eyes as an array of `EYE`, which the caller must not change."""
    if isinstance(eyes, Eyes):
        return eyes._rows
    return np.frombuffer(bytearray().join([eye._row for eye in eyes]), EYE)


def pixel_area(eyes: Records, x: ArrayLike = 0.0, y: ArrayLike = 0.0) -> Doubles:
    """In square degrees, of a pixel that is `x` and `y` pixels from the middle of each `EYE`."""
    fov, panorama = np.radians(eyes["fov"]), eyes["panorama"] != 0
    # `pitch` is a pixel's side on the picture plane at distance 1. Off the axis by an angle a,
    # its solid angle shrinks by cos(a)³, and `off_axis` is tan(a)².
    pitch = np.where(panorama, fov, 2 * np.tan(np.where(panorama, 0, fov) / 2)) / eyes["width"]
    off_axis = (np.where(panorama, 0, np.square(x)) + np.square(y)) * pitch**2
    area: Doubles = np.degrees(pitch) ** 2 / (1 + off_axis) ** 1.5
    return area


def owners_of(eyes: Sequence[Eye] | Eyes) -> list[HasId | int | None]:
    """Each eye's owner, as it was given."""
    return eyes._owners if isinstance(eyes, Eyes) else [eye.owner for eye in eyes]


def id_of(entity: Any, name: str = "owner, unless an entity,") -> int:
    """The id of an entity that may be given as itself or as its id, or 0 for None."""
    return 0 if entity is None else checks.whole(name, getattr(entity, "id", entity), 0, 2**31 - 1)


def eye_of(row: bytes) -> Eye:
    """The eye of a valid `EYE`. Its owner is an id, so it has no way back to the world."""
    x, y, z, fx, fy, fz, ux, uy, uz, fov, far, speed, width, height, panorama, owner = _unpack(row)
    eye = object.__new__(Eye)  # Checking it again would take ten times as long.
    vars(eye).update(
        position=(x, y, z),
        forward=(fx, fy, fz),
        up=(ux, uy, uz) if ux or uy or uz else None,
        fov=fov,
        size=(width, height),
        far=far,
        projection=PROJECTIONS[panorama],
        owner=owner or None,
        max_speed=speed,
        _row=row,
    )
    return eye


def _check_directions(forward: Triple, up: Triple | None) -> None:
    fx, fy, fz = checks.direction("forward", forward)
    if up is not None:
        ux, uy, uz = checks.direction("up", up)
        if math.hypot(fy * uz - fz * uy, fz * ux - fx * uz, fx * uy - fy * ux) < _PARALLEL:
            raise InputError("up must not be parallel to forward; leave it out for the default")


def _checked_fov(value: float, panorama: bool) -> float:
    fov = checks.number("fov", value, _NARROWEST_FOV, 360)
    if fov >= 180 and not panorama:
        raise InputError(f'fov must be under 180, not {fov:g}, unless projection="panorama"')
    return fov


def _checked_size(size: Any) -> tuple[int, int]:
    try:
        width, height = size
    except (TypeError, ValueError):
        raise InputError(f"size must be (width, height), not {size!r}") from None
    return checks.whole("width", width, 1, MAX_SIDE), checks.whole("height", height, 1, MAX_SIDE)


def _each(name: str, vectors: Any, count: int) -> Doubles:
    """One vector for each of `count` eyes."""
    listed = isinstance(vectors, Sequence) or (isinstance(vectors, np.ndarray) and vectors.ndim)
    if not listed or (len(vectors) and np.isscalar(vectors[0])):
        return np.tile(checks.triple(name, vectors), (count, 1))
    rows = checks.table(name, vectors, 3)
    if len(rows) != count:
        raise InputError(f"there are {len(rows)} {name} for {count} positions")
    return rows


def _unit(vectors: Doubles) -> Doubles:
    return normalized(vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-300))
