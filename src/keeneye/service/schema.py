"""The text of each message from a game, and its checking."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from keeneye.core.errors import InputError, suggest

ValueT = TypeVar("ValueT")

MAX_JOINTS = 4096  # of one entity
MAX_EYE_SIDE = 1024  # pixels

Id: TypeAlias = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**28)]
Word: TypeAlias = Annotated[str, Meta(max_length=64, pattern=r"\S")]
Label: TypeAlias = Annotated[str, Meta(max_length=1024)]
Number: TypeAlias = Annotated[float, Meta(ge=-1e7, le=1e7)]
Point: TypeAlias = tuple[Number, Number, Number]
Side: TypeAlias = Annotated[int, Meta(ge=1, le=MAX_EYE_SIDE)]
Axis: TypeAlias = Literal["+x", "-x", "+y", "-y", "+z", "-z"]
Arguments: TypeAlias = dict[str, Any]  # of one of keeneye's classes, which checks them


class MessageText(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """With no fields, it is the text of a message that needs none."""


class Definition(MessageText, frozen=True, kw_only=True):
    id: Id

    def __post_init__(self) -> None:
        if not self.id:
            raise InputError("an id must not be 0")


class HelloText(MessageText, frozen=True, kw_only=True):
    protocol: int
    right: Axis
    up: Axis
    forward: Axis
    unit: Annotated[float, Meta(ge=1e-4, le=1e4)] = 1.0
    clockwise: bool = False
    look_rate: Annotated[float, Meta(ge=0.01)] = 10.0
    max_staleness: Annotated[int, Meta(ge=1, le=2**31 - 1)] = 30
    budget: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    threads: Annotated[int, Meta(ge=1, le=256)] = 1


class TextureText(Definition, frozen=True, kw_only=True):
    width: Count
    height: Count
    wrap: Any = "repeat"
    smooth: bool = True


class MaterialText(Definition, frozen=True, kw_only=True):
    uv_scale: tuple[Number, Number] = (1.0, 1.0)
    uv_offset: tuple[Number, Number] = (0.0, 0.0)
    vertex_colors: Literal["none", "linear", "srgb"] = "none"
    texture: Id = 0
    transmission_texture: Id = 0
    emission_texture: Id = 0
    metallic_roughness_texture: Id = 0
    unlit: bool = False
    one_sided: bool = False
    shadows: bool = True


class SurfaceText(MessageText, frozen=True, kw_only=True):
    vertices: Count
    indices: Count
    normals: bool = False
    uvs: bool = False
    colors: bool = False
    influences: Annotated[int, Meta(ge=0, le=8)] = 0


class MeshText(Definition, frozen=True, kw_only=True):
    surfaces: Annotated[tuple[SurfaceText, ...], Meta(max_length=1024)]


class PartText(MessageText, frozen=True, kw_only=True):
    mesh: Id
    materials: tuple[Id, ...] = ()
    shadows: bool = True
    copies: Count = 0
    joint: Annotated[int, Meta(ge=-1, lt=MAX_JOINTS)] = -1


class EntityText(Definition, frozen=True, kw_only=True):
    parts: Annotated[tuple[PartText, ...], Meta(max_length=4096)] = ()
    kind: Word | None = None
    person: bool = False
    opacity: Annotated[float, Meta(ge=0, le=1)] = 1.0
    disguise: Word | None = None
    properties: Annotated[dict[Word, bool | int | float | Label | None], Meta(max_length=64)] = {}
    carrier: Id = 0
    name: Label | None = None
    key: Label | None = None


class LightText(Definition, frozen=True, kw_only=True):
    type: Literal["point", "spot", "sun", "area"]
    carrier: Id = 0
    falloff: Arguments | None = None


class FogText(MessageText, frozen=True, kw_only=True):
    color: Point = (0.5, 0.5, 0.5)
    density: float = 0.05
    box: tuple[Point, Point] | None = None


class EnvironmentText(MessageText, frozen=True, kw_only=True):
    ambient: Any = 0.0  # With a union of a tuple and a bounded number, msgspec 0.23 crashes.
    sky: Point = (0.0, 0.0, 0.0)
    sky_texture: Id = 0
    sky_intensity: float = 1.0
    fog: Annotated[tuple[FogText, ...], Meta(max_length=256)] = ()
    display: Arguments = {}


class EyeText(MessageText, frozen=True, kw_only=True):
    fov: float = 90.0
    size: tuple[Side, Side] = (160, 120)
    far: float = float("inf")
    projection: Literal["perspective", "panorama"] = "perspective"


class ProfileText(Definition, frozen=True, kw_only=True):
    eye: EyeText = EyeText()
    keenness: Arguments = {}
    suspicion: Arguments = {}
    search: bool = True


class SensorText(Definition, frozen=True, kw_only=True):
    profile: Id = 0
    owner: Id = 0
    name: Label | None = None
    key: Label | None = None


class RemoveText(MessageText, frozen=True, kw_only=True):
    ids: tuple[Id, ...]


class FrameText(MessageText, frozen=True, kw_only=True):
    teleport: tuple[Id, ...] = ()


class SoundText(MessageText, frozen=True, kw_only=True):
    position: Point
    loudness: Annotated[float, Meta(ge=0, le=1e7)]
    maker: Id = 0
    tag: str | None = None
    id: Id = 0


class TouchText(MessageText, frozen=True, kw_only=True):
    sensor: Id
    position: Point
    entity: Id = 0


class OrderText(MessageText, frozen=True, kw_only=True):
    sensors: tuple[Id, ...]
    order: Literal["investigate", "raise_alarm", "stand_down", "stun", "blind", "tell", "rule_out"]
    position: Point | None = None
    radius: Annotated[float, Meta(ge=0, le=1e7)] = 0.0
    target: Id = 0
    seconds: Annotated[float, Meta(ge=0)] = float("inf")
    speaker: Id = 0


class ExplainText(MessageText, frozen=True, kw_only=True):
    event: Id


class ViewText(MessageText, frozen=True, kw_only=True):
    sensor: Id
    size: tuple[Side, Side] | None = None


def object_in(text: bytes) -> Arguments:
    """The JSON object of a message."""
    try:
        return msgspec.json.decode(text, type=dict) if text else {}
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"its text is not a JSON object: {error}") from None
    except RecursionError:
        raise InputError("its text is nested too deeply") from None


def checked_text(given: Any, schema: type[ValueT]) -> ValueT:
    """It is lax, since some engines write a whole number as 1.0, or a long one as a string."""
    try:
        return msgspec.convert(given, schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None


def with_arguments(given: Arguments, schema: type[ValueT]) -> tuple[ValueT, Arguments]:
    """The keys that `schema` has, checked, and the rest."""
    own = schema.__struct_fields__  # type: ignore[attr-defined]
    rest = {key: value for key, value in given.items() if key not in own}
    return checked_text({key: given[key] for key in own if key in given}, schema), rest


def built(kind: Callable[..., ValueT], given: Mapping[str, Any], **fixed: Any) -> ValueT:
    """One of keeneye's classes, from the game's arguments and those that are not the game's."""
    names = [name for name in _parameters(kind) if name not in fixed]
    for key in given:
        if key not in names:
            raise InputError(f"{kind.__name__} has no key {key!r}; {suggest(key[:64], names)}")
    try:
        return kind(**given, **fixed)
    except TypeError as error:  # A list, say, where a word belongs
        raise InputError(f"an argument of {kind.__name__} has the wrong type: {error}") from None


@functools.cache
def _parameters(kind: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)


def require_room(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"that would make {count:,} {what}; the limit is {limit:,}")
