"""Each channel of a view as a panel with its legend."""

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.core.color import to_linear, to_srgb
from keeneye.percepts.eye import rows_of
from keeneye.percepts.palette import LEVEL_COLORS, NOTHING
from keeneye.render.camera import axes_of
from keeneye.render.motion_colors import encode_motion
from keeneye.scene.world import World, has_baked_light
from keeneye.scenefile.preview_lights import PREVIEW_LIGHT
from keeneye.senses.view import View
from keeneye.viewer.sheets.sheet import ColorScale, Legend, Note, Panel, Swatches

_MAX_CLASSES = 24
_TICKS = 5
_READABLE = 0.35  # sRGB, of the median pixel
_MAX_GAIN = 16
# Near to far. It darkens steadily, to read without colour vision, and stops short of black.
_DEPTH_COLORS = (
    (1.0, 0.98, 0.8),
    (0.98, 0.72, 0.3),
    (0.87, 0.38, 0.35),
    (0.52, 0.22, 0.55),
    (0.14, 0.15, 0.42),
)


def view_panels(view: View, world: World) -> list[Panel]:
    """The four panels of `keeneye look`."""
    return [color_panel(view, world), static_panel(view), depth_panel(view), dynamic_panel(view)]


def color_panel(view: View, world: World) -> Panel:
    """The lit image, brightened if it is too dark to read, with a note of what lights it."""
    note = Note(_lighting(world))
    if (gain := gain_for(view)) < 2:
        return Panel("Lit colour", view.color, [note])
    pixels = to_srgb(gain * to_linear(view.color))
    return Panel(f"Lit colour, shown {gain} times brighter", pixels, [note])


def gain_for(view: View) -> int:
    """The gain on linear light that makes most pixels readable and clips few."""
    levels = view.color[view.ids > 0].max(axis=1)
    if not levels.any():
        return 1
    median, bright = np.maximum(to_linear(np.percentile(levels, (50, 95))), 1e-6)
    return int(min(to_linear(_READABLE) / median, 1 / bright, _MAX_GAIN))


def _lighting(world: World) -> str:
    if any(light.name == PREVIEW_LIGHT for light in world.lights):
        return "The level has no lights, so preview lights were added to show its form."
    sources = ["Baked light"] if has_baked_light(world) else []
    if lamps := len(world.lights):
        sources.append(f"{lamps:,} light{'s' if lamps > 1 else ''}")
    return ", ".join([*(sources or ["No lights"]), f"ambient {np.mean(world.ambient):.2g}"])


def static_panel(view: View) -> Panel:
    """The static viewport, with a swatch for each class that is in view."""
    level = np.isin(view.ids, [each.id for each in view.sightings if each.kind is None])
    painted = view.static[level]
    names = [
        name
        for name in LEVEL_COLORS
        if (painted == np.array(view.class_color(name), np.float32)).all(axis=1).any()
    ]
    names += sorted({each.kind for each in view.sightings if each.kind is not None} - set(names))
    entries = [(name, view.class_color(name)) for name in names[:_MAX_CLASSES]]
    if not view.ids.all():
        entries.append(("nothing", NOTHING))
    legends: list[Legend] = [Swatches(entries)]
    if len(names) > _MAX_CLASSES:
        legends.append(Note(f"and {len(names) - _MAX_CLASSES:,} more kinds"))
    return Panel("Static: what each pixel is", view.static, legends)


def depth_panel(view: View) -> Panel:
    """Depth on a logarithmic scale that spans what is in view."""
    measure = "from the eye" if view.eye.projection == "panorama" else "along the eye's forward"
    title = f"Depth: metres {measure}"
    seen = np.isfinite(view.depth)
    pixels = np.zeros((*seen.shape, 3))
    legends: list[Legend] = [] if seen.all() else [Swatches([("nothing", NOTHING)])]
    if seen.any():
        depth = view.depth[seen].astype(np.float64)
        near = depth.min()
        far = max(depth.max(), 1.1 * near)  # A flat wall must not have its rounding magnified.
        ticks = enumerate(np.geomspace(near, far, _TICKS))
        scale = ColorScale(
            _DEPTH_COLORS, [(i / (_TICKS - 1), f"{_short(at)} m") for i, at in ticks]
        )
        pixels[seen] = scale.colors(np.log(depth / near) / np.log(far / near))
        legends.insert(0, scale)
    return Panel(title, pixels, legends)


def dynamic_panel(view: View) -> Panel:
    """The dynamic viewport, with the colours of four directions at two speeds."""
    eye = view.eye
    forward, right, _ = axes_of(rows_of([eye]))
    ways = {"away": forward, "toward": -forward, "left": -right, "right": right}

    def swatches(speed: float) -> list[tuple[str, Triple]]:
        velocities = (speed * np.array(list(ways.values()))).astype(np.float32)
        colors = encode_motion(velocities, eye).tolist()
        return [(f"{way} {speed:g} m/s", tuple(c)) for way, c in zip(ways, colors, strict=True)]

    still = tuple(encode_motion(np.zeros((1, 3), np.float32), eye)[0].tolist())
    fastest = float(np.linalg.norm(view.velocity, axis=-1).max())
    summary = f"The fastest pixel moves at {_short(fastest)} m/s." if fastest else "Nothing moves."
    legends: list[Legend] = [
        Swatches([*swatches(eye.max_speed / 5), ("still", still)]),
        Swatches(swatches(eye.max_speed)),
        Note(f"More red is faster. {summary}"),
    ]
    return Panel("Dynamic: how each pixel moves", view.dynamic, legends)


def _short(number: float) -> str:
    return f"{number:,.0f}" if 100 <= number < 1e7 else f"{number:.3g}"
