"""`keeneye look`: what one eye sees, as a picture and a table of sightings."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from rich.cells import cell_len, set_cell_size

import keeneye
from keeneye.cli import options
from keeneye.cli.console import printable, say_result, wrote

if TYPE_CHECKING:
    from keeneye.level.viewpoint import Viewpoint
    from keeneye.percepts.sighting import Sighting
_MOST_ROWS = 30
_WIDEST_NAME = 28
_HEADINGS = ("id", "name", "kind", "pixels", "distance m", "bearing", "speed m/s")
_TEXT_COLUMNS = (1, 2)  # which are aligned left


def look(
    level: options.LevelArgument,
    map: options.MapOption = None,
    at: options.AtOption = None,
    yaw: options.YawOption = None,
    pitch: options.PitchOption = None,
    fov: options.FovOption = None,
    size: options.SizeOption = None,
    panorama: options.PanoramaOption = False,
    scale: options.ScaleOption = None,
    up: options.UpOption = None,
    hide: options.HideOption = None,
    kind: options.KindOption = None,
    trust: options.TrustOption = False,
    device: options.DeviceOption = "cpu",
    out: Annotated[str, options.option("FILE.png", "The picture. Default: look.png.")] = "look.png",
    json: options.JsonOption = False,
) -> None:
    """Draw what one eye sees, and list what is in view.

    The picture shows lit colour, classes, depth and motion. Without --at or --yaw it chooses
    a good place to stand or way to face, and prints the flags that repeat its choice.
    """
    from keeneye.cli.levels import load_world, warn_of_units
    from keeneye.level.viewpoint import find_viewpoint
    from keeneye.scenefile.preview_lights import add_preview_lights
    from keeneye.viewer.png import write_png
    from keeneye.viewer.sheets.panels import view_panels
    from keeneye.viewer.sheets.sheet import draw_sheet

    path, renderer = options.parse_picture_path(out), options.parse_device(device)
    aim = options.parse_aim(at, yaw, pitch)
    lens = options.parse_lens(fov, size, panorama)

    world = load_world(level, options.LevelOptions(map, scale, up, hide, kind, trust))
    warn_of_units(world, lens, {"--at": aim["position"]})
    lens = options.with_owner(world, lens, aim)
    add_preview_lights(world)
    place = find_viewpoint(world, lens, **aim)
    view = keeneye.see(world, place.eye(lens), device=renderer)[0]
    title = options.level_title(level, map)
    write_png(draw_sheet(title, _caption(place, lens), view_panels(view, world)), path)

    document: dict[str, Any] = {
        "level": level,
        "map": map,
        "eye": options.eye_record(place, view.eye),
    }
    document |= {"picture": str(path), "sightings": [each.to_dict() for each in view.sightings]}
    lines = [*_table(view.sightings), ""]
    say_result(json, document, lines, f"Seen from {options.eye_flags(place)}", wrote([path]))


def _caption(place: "Viewpoint", lens: "keeneye.Eye") -> str:
    where = ", ".join(options.exact(each) for each in place.position)
    return (
        f"Eye at ({where}) m, yaw {place.yaw:g}, pitch {place.pitch:g}; "
        f"{lens.fov:g} degree {lens.projection}, {lens.size[0]} x {lens.size[1]} pixels"
    )


def _table(sightings: Sequence["Sighting"]) -> list[str]:
    """The table's lines: what has a kind, then level geometry, each in the order given."""
    if not sightings:
        return ["Nothing is in view."]
    shown = sorted(sightings, key=lambda each: each.kind is None)[:_MOST_ROWS]
    rows = [_HEADINGS, *map(_cells, shown)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            set_cell_size(cell, width) if column in _TEXT_COLUMNS else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    if len(shown) < len(sightings):
        lines.append(f"... and {len(sightings) - len(shown):,} more; --json lists them all.")
    return lines


def _cells(sighting: "Sighting") -> tuple[str, ...]:
    return (
        str(sighting.id),
        _label(sighting.name or "-"),
        _label("(level)" if sighting.kind is None else sighting.kind),
        str(sighting.covered),
        f"{sighting.distance:.2f}",
        f"{sighting.bearing:+z.1f}",
        f"{math.hypot(*sighting.velocity):.1f}",
    )


def _label(text: str) -> str:
    label = printable(text[: 4 * _WIDEST_NAME])
    if cell_len(label) <= _WIDEST_NAME:
        return label
    return f"{set_cell_size(label, _WIDEST_NAME - 3)}..."
