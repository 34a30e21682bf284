"""`keeneye look`: what one eye sees, as a sheet and a table."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import keeneye
from keeneye.cli import options
from keeneye.cli.console import remark, say, say_json
from keeneye.cli.options import typed
from keeneye.cli.sightings import sighting_table
from keeneye.errors import InputError

if TYPE_CHECKING:
    from keeneye.sim.viewpoint import Viewpoint

_PANORAMA_SIZE = (640, 120)


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def look(
    level: options.LevelArgument,
    map: options.MapOption = None,
    at: Annotated[str | None, _option("X,Y,Z", "The eye's position in metres, with Z up.")] = None,
    yaw: Annotated[float | None, _option("DEG", "Where it faces, from +X toward +Y.")] = None,
    pitch: Annotated[float | None, _option("DEG", "Above level, from -90 to 90.")] = None,
    fov: Annotated[
        float | None, _option("DEG", "Across the view: 90, or 360 in a panorama.")
    ] = None,
    size: Annotated[
        str | None, _option("WxH", "Pixels: 160x120, or 640x120 in a panorama.")
    ] = None,
    panorama: Annotated[bool, typer.Option("--panorama", help="See all round.")] = False,
    scale: options.ScaleOption = None,
    up: options.UpOption = None,
    out: Annotated[str, _option("FILE.png", "Where to write the sheet.")] = "look.png",
    json: options.JsonOption = False,
) -> None:
    """Draw what one eye sees, and list what is in view.

    The sheet shows lit colour, classes, depth and motion. Without --at or --yaw, a good place to
    stand or way to face is found.
    """
    from keeneye.geometry import checks
    from keeneye.sim.preview import add_preview_lights
    from keeneye.sim.viewpoint import find_viewpoint
    from keeneye.viewer.panels import view_panels
    from keeneye.viewer.png import write_png
    from keeneye.viewer.sheet import draw_sheet

    path = options.parse_picture_path("--out", out)
    position = None if at is None else checks.triple("--at", options.parse_point("--at", at))
    yaw = None if yaw is None else checks.number("--yaw", yaw)
    pitch = None if pitch is None else checks.number("--pitch", pitch, -90, 90)
    lens = _lens(fov, size, panorama)

    world = options.open_level(level, map, scale, up)
    add_preview_lights(world)
    place = find_viewpoint(world, lens, position=position, yaw=yaw, pitch=pitch)
    view = keeneye.see(world, place.eye(lens))[0]
    title = options.level_title(level, map)
    write_png(draw_sheet(title, _caption(place, lens), view_panels(view, world)), path)

    if json:
        sightings = [sighting.to_dict() for sighting in view.sightings]
        eye = _eye_record(place, view.eye)
        say_json(
            {"level": level, "map": map, "eye": eye, "picture": str(path), "sightings": sightings}
        )
    else:
        for line in (*sighting_table(view.sightings), ""):
            say(line)
    tell = remark if json else say
    tell(f"Seen from {_flags(place)}")
    tell(f"Wrote {path}")


def _lens(fov: float | None, size: str | None, panorama: bool) -> "keeneye.Eye":
    if fov is not None and 180 <= fov <= 360 and not panorama:
        raise InputError(f"--fov must be under 180, not {fov:g}, unless with --panorama")
    usual = (
        keeneye.Eye(fov=360, size=_PANORAMA_SIZE, projection="panorama")
        if panorama
        else keeneye.Eye()
    )
    return keeneye.Eye(
        fov=usual.fov if fov is None else fov,
        size=usual.size if size is None else options.parse_size("--size", size),
        projection=usual.projection,
    )


def _flags(place: "Viewpoint") -> str:
    pitch = f" --pitch {typed(place.pitch)}" if place.pitch else ""
    return f"--at {','.join(map(typed, place.position))} --yaw {typed(place.yaw)}{pitch}"


def _caption(place: "Viewpoint", lens: "keeneye.Eye") -> str:
    where = ", ".join(f"{each:g}" for each in place.position)
    return (
        f"Eye at ({where}) m, yaw {place.yaw:g}, pitch {place.pitch:g}; "
        f"{lens.fov:g} degree {lens.projection}, {lens.size[0]} x {lens.size[1]} pixels"
    )


def _eye_record(place: "Viewpoint", eye: "keeneye.Eye") -> dict[str, Any]:
    fields = ("forward", "up", "fov", "size", "projection")
    return place._asdict() | {name: getattr(eye, name) for name in fields}
