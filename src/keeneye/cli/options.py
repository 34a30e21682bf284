"""The options that commands share, and the parsing of their values.

Each help text stands alone, with its unit, range and default, since docs/reference/command.md is
generated from them. This module imports nothing that is slow.
"""

import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypedDict

import typer

import keeneye
from keeneye.core.errors import InputError

if TYPE_CHECKING:
    from keeneye.level.viewpoint import Viewpoint
    from keeneye.senses.backend import Device

DEMO = "demo"
MAX_PICTURE_SIDE = 2048
_PANORAMA: dict[str, Any] = {"fov": 360, "size": (640, 120), "projection": "panorama"}
COLOR_HELP = "sRGB colour: three numbers from 0 to 1, #rrggbb, or a CSS name such as black."
SCENE_HELP = (
    "A built-in (`heist`, `maze` or `arena`), a TOML scene file, or any level that `look` opens. "
    "Write ./maze for a file that has a built-in's name."
)


def option(metavar: str, text: str) -> Any:
    """An option that takes a value. Its help `text` states the default."""
    return typer.Option(metavar=metavar, help=text, show_default=False)


LevelArgument = Annotated[
    str,
    typer.Argument(
        metavar="LEVEL",
        help="A Blender, glTF, GLB, OBJ, BVH, BSP, PK3 or TOML scene file, a folder of PK3s, or "
        "the built-in `demo`.",
    ),
]
MapOption = Annotated[
    str | None, option("NAME", "Which map of a PK3 or folder to open. Default: its only map.")
]
ScaleOption = Annotated[
    float | None,
    option("METRES", "Metres in one of the file's units, above 0. Default: the file's own scale."),
]
UpOption = Annotated[str | None, option("y|z", "The file's up axis. Default: the file's own axis.")]
HideOption = Annotated[
    list[str] | None,
    option("PATTERN", "Leave out what has a matching name, as in '*_collision'. Repeatable."),
]
KindOption = Annotated[
    list[str] | None,
    option("PATTERN=KIND", "Give matching names a kind, as in 'Medkit*=health'. Repeatable."),
]
TrustOption = Annotated[
    bool,
    typer.Option(
        "--trust",
        help="Let a scene file run the Python code that it names, and let a level read files "
        "outside its own folder. Leave it off for files from strangers.",
    ),
]
FolderOption = Annotated[str, option("DIR", "The folder to write into. Default: out.")]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON document on stdout, and all else on stderr.")
]
AtOption = Annotated[
    str | None, option("X,Y,Z", "The eye's position in metres, with Z up. Default: chosen for you.")
]
YawOption = Annotated[
    float | None,
    option("DEG", "The eye's heading in degrees, from +X toward +Y. Default: chosen for you."),
]
PitchOption = Annotated[
    float | None,
    option("DEG", "Degrees above level, from -90 to 90. Default: 0, or chosen with the heading."),
]
FovOption = Annotated[
    float | None,
    option("DEG", "Degrees across the view, under 180. Default: 90. A panorama takes up to 360."),
]
SizeOption = Annotated[
    str | None, option("WxH", "The view's size in pixels, from 1 to 2048 a side. Default: 160x120.")
]
PanoramaOption = Annotated[
    bool,
    typer.Option("--panorama", help="Use a cylindrical view: by default 360 degrees and 640x120."),
]
DeviceOption = Annotated[
    str, option("cpu|gpu", "What renders the views. `gpu` needs the extra `gpu`. Default: cpu.")
]


def parse_device(text: str, opened: bool = True) -> "Device":
    """Unless it is only for other machines, a GPU is `opened` now, so that any trouble shows."""
    from keeneye.senses.backend import backend_of, checked_device

    device = checked_device("--device", text)
    if opened:
        backend_of(device)
    return device


class LevelOptions(NamedTuple):
    """The options that say how to read a level."""

    map: str | None = None
    scale: float | None = None
    up: str | None = None
    hide: list[str] | None = None
    kind: list[str] | None = None
    trust: bool = False

    def for_reader(self) -> dict[str, Any]:
        """All but `trust`, as keywords of `keeneye.load`."""
        kinds = dict(map(_parse_kind, self.kind or ()))
        given = {"map": self.map, "scale": self.scale, "up": self.up}
        return given | {"hide": self.hide or (), "kinds": kinds}

    def refuse_for(self, built_in: str) -> None:
        """Raises if any but `trust` was given, since a built-in level is not read from a file."""
        if (self.map, self.scale, self.up) != (None, None, None) or self.hide or self.kind:
            flags = "--map, --scale, --up, --hide and --kind"
            raise InputError(f"{flags} are for files; {built_in} is built in")


def level_title(level: str, map: str | None) -> str:
    """A short name for the level, without the folders that it is in."""
    name = Path(level).name or level
    return name if map is None else f"{map} in {name}"


def _parse_kind(text: str) -> tuple[str, str]:
    """A name pattern and a kind, from "Medkit*=health"."""
    pattern, _, kind = (part.strip() for part in text.rpartition("="))
    if not (pattern and kind):
        raise InputError(f"--kind must be PATTERN=KIND, such as 'Medkit*=health', not {text!r}")
    return pattern, kind


def parse_point(flag: str, text: str) -> tuple[float, float, float]:
    """Three numbers, such as "1,-2.5,3" or "(1, -2.5, 3)"."""
    bare = text.replace("\N{MINUS SIGN}", "-").strip("()[] ")
    try:
        x, y, z = map(float, bare.split("," if "," in bare else None))
    except ValueError:
        x = y = z = math.nan
    if not all(map(math.isfinite, (x, y, z))):
        raise InputError(f"{flag} must be X,Y,Z in metres, such as 1,-2.5,1.6, not {text!r}")
    return x, y, z


def parse_color(flag: str, text: str) -> tuple[float, float, float]:
    """An sRGB colour in 0..1, from "0.1,0.1,0.1", "#1a1a1a" or a CSS name such as "black"."""
    from PIL import ImageColor

    try:
        if text.strip()[:1].isalpha() or text.strip().startswith("#"):
            red, green, blue = (each / 255 for each in ImageColor.getrgb(text.strip()))
        else:
            red, green, blue = parse_point(flag, text)
    except ValueError:
        red = green = blue = math.nan
    if not all(0 <= each <= 1 for each in (red, green, blue)):
        raise InputError(
            f"{flag} must be R,G,B from 0 to 1, #rrggbb or a name such as black, not {text!r}"
        )
    return red, green, blue


def parse_size(flag: str, text: str) -> tuple[int, int]:
    """A width and a height, such as "320x240"."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX,\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text)
    if not match or not all(1 <= int(side) <= MAX_PICTURE_SIDE for side in match.groups()):
        raise InputError(
            f"{flag} must be WIDTHxHEIGHT, such as 320x240, each from 1 to {MAX_PICTURE_SIDE}, "
            f"not {text!r}"
        )
    return int(match[1]), int(match[2])


def parse_path(text: str) -> Path:
    """The path, with a leading ~ expanded."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's own raises for an unknown user


def parse_picture_path(text: str, flag: str = "--out") -> Path:
    """The path of a PNG. No other suffix is taken, so that a typo cannot overwrite a level."""
    if (path := parse_path(text)).suffix.lower() != ".png":
        raise InputError(f"{flag} must name a .png file, not {text!r}")
    return path


def parse_folder(text: str) -> Path:
    """--out as a folder, which need not exist."""
    if os.path.isfile(folder := parse_path(text)):  # noqa: PTH113 - Path's raises for a long name
        raise InputError(f"--out must name a folder, and {text!r} is a file")
    return folder


def exact(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(number)).removesuffix(".0")


class Aim(TypedDict):
    """As much of a viewpoint as the options give."""

    position: tuple[float, float, float] | None
    yaw: float | None
    pitch: float | None


def parse_aim(at: str | None, yaw: float | None, pitch: float | None) -> Aim:
    """--at, --yaw and --pitch, checked."""
    from keeneye.core import checks

    return Aim(
        position=None if at is None else checks.triple("--at", parse_point("--at", at)),
        yaw=None if yaw is None else checks.number("--yaw", yaw),
        pitch=None if pitch is None else checks.number("--pitch", pitch, -90, 90),
    )


def parse_lens(fov: float | None, size: str | None, panorama: bool) -> "keeneye.Eye":
    """The eye template that --fov, --size and --panorama describe."""
    if fov is not None and 180 <= fov <= 360 and not panorama:
        raise InputError(f"--fov must be under 180, not {fov:g}, unless with --panorama")
    eye = keeneye.Eye(**_PANORAMA) if panorama else keeneye.Eye()
    pixels = eye.size if size is None else parse_size("--size", size)
    return replace(eye, fov=eye.fov if fov is None else fov, size=pixels)


def with_owner(world: "keeneye.World", lens: "keeneye.Eye", aim: Aim) -> "keeneye.Eye":
    """`lens`, owned by the figure that --at is inside, which would otherwise block its view."""
    from keeneye.scene.snapshot import snapshot_of
    from keeneye.senses.eye_owner import with_owners

    if (at := aim["position"]) is None:
        return replace(lens, owner=0)
    (placed,) = with_owners(snapshot_of(world), [replace(lens, position=at)])
    return replace(lens, owner=placed.owner or 0)


def eye_flags(place: "Viewpoint") -> str:
    """The options that put an eye at `place`."""
    pitch = f" --pitch {exact(place.pitch)}" if place.pitch else ""
    return f"--at {','.join(map(exact, place.position))} --yaw {exact(place.yaw)}{pitch}"


def eye_record(place: "Viewpoint", eye: "keeneye.Eye") -> dict[str, Any]:
    """The eye at `place`, for JSON."""
    fields = ("forward", "up", "fov", "size", "projection")
    return place._asdict() | {name: getattr(eye, name) for name in fields}
