"""Draws over the viewport: guards and their patrols, the audit's floor and key, a guard's view."""

import math
from itertools import pairwise

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from . import markers
from .preferences import preferences
from .results import COLORS, LAYERS
from .session import session, unit_of

_LIFT = 0.03  # metres between the floor and its paint
_THROUGH_WALLS = 0.65  # of the opacity, so that the floor shows under a roof
_HEIGHT, _WIDTH = 1.8, 0.3  # metres, of the outline of a figure
_GUARD, _PASSED, _FAILED = (0.35, 0.75, 1, 1), (0.4, 1, 0.5, 1), (1, 0.25, 0.2, 1)
_WHITE, _BACKDROP = (1, 1, 1, 1), (0.08, 0.08, 0.08, 0.85)

_handlers = []
_kept = {}  # by name: what something was made from, and the thing


def register():
    add = bpy.types.SpaceView3D.draw_handler_add
    _handlers.append(add(draw_in_scene, (), "WINDOW", "POST_VIEW"))
    _handlers.append(add(draw_on_screen, (), "WINDOW", "POST_PIXEL"))


def unregister():
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    forget()


def forget():
    _kept.clear()


def forget_guards():
    _kept.pop("guards", None)


def _remembered(name, make, source=None, *key):
    """`make()`, which is called again only for another `source` object or `key`."""
    kept = _kept.get(name)
    if kept is None or kept[0] is not source or kept[1] != key:
        kept = _kept[name] = source, key, make()
    return kept[2]


def draw_in_scene():
    context = bpy.context
    if not context.space_data.overlay.show_overlays:
        return
    gpu.state.blend_set("ALPHA")
    if audit := session.audit_of(context.scene):
        with gpu.matrix.push_pop():
            gpu.matrix.scale_uniform(1 / audit.unit)
            _draw_floor(audit.results, preferences(context))
            _draw_findings(audit.results.summary)
    layer = context.view_layer
    _draw_lines(
        _remembered("guards", lambda: guard_lines(context), None, layer.as_pointer()), _GUARD
    )
    gpu.state.blend_set("NONE")


def _draw_floor(results, chosen):
    shader = gpu.shader.from_builtin("SMOOTH_COLOR")
    key = chosen.layer, chosen.stance, chosen.storey

    def batches():
        corners, colors = results.tiles(*key)
        corners = (corners + (0, 0, _LIFT)).astype(np.float32)  # noqa: RUF005
        for opacity in (_THROUGH_WALLS * chosen.opacity, chosen.opacity):
            rgba = np.column_stack([colors, np.full(len(colors), opacity)]).astype(np.float32)
            if len(corners):
                yield batch_for_shader(shader, "TRIS", {"pos": corners, "color": rgba})

    made = _remembered("floor", lambda: list(batches()), results, *key, chosen.opacity)
    for batch, test in zip(made, ("NONE", "LESS_EQUAL"), strict=False):
        gpu.state.depth_test_set(test)
        batch.draw(shader)
    gpu.state.depth_test_set("NONE")


def _draw_findings(summary):
    for each in summary["expectations"]:
        _draw_lines(
            _ring(each["worst"]["position"], 0.4), _PASSED if each["passed"] else _FAILED, 3
        )
    if view := session.view:
        chest = Vector(view.feet) + Vector((0, 0, _HEIGHT / 2))
        _draw_lines([*_outline(Vector(view.feet), 1), view.eye, chest], _WHITE)


def guard_lines(context):
    """The ends of the lines that show each character, which way it faces, and its stops."""
    metre, ends = 1 / unit_of(context.scene), []
    for each in context.view_layer.objects:
        if each and markers.is_character(each) and each.visible_get():
            feet, ahead = each.matrix_world.translation.copy(), markers.facing(each) * metre
            eye, side = feet + Vector((0, 0, 0.92 * _HEIGHT * metre)), ahead.cross((0, 0, 0.5))
            ends += _outline(feet, metre)
            ends += _joined([eye, eye + ahead + side, eye + ahead - side, eye])
            stops = [stop.matrix_world.translation.copy() for stop in markers.stops_of(each)]
            ends += _joined(stops + stops[:1])
    return ends


def _joined(points):
    return [end for pair in pairwise(points) for end in pair]


def _ring(middle, radius):
    turns = (math.tau * step / 16 for step in range(17))
    return _joined([Vector(middle) + radius * Vector((math.cos(t), math.sin(t), 0)) for t in turns])


def _outline(feet, metre):
    top = feet + Vector((0, 0, _HEIGHT * metre))
    return [*_ring(feet, _WIDTH * metre), *_ring(top, _WIDTH * metre / 2), feet, top]


def _draw_lines(ends, color, width=2):
    if ends:
        shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
        shader.uniform_float("lineWidth", width * bpy.context.preferences.system.pixel_size)
        shader.uniform_float("color", color)
        batch_for_shader(shader, "LINES", {"pos": [tuple(each) for each in ends]}).draw(shader)


def draw_on_screen():
    context = bpy.context
    if not (context.space_data.overlay.show_overlays and session.audit_of(context.scene)):
        return
    line, chosen = 18 * context.preferences.system.ui_scale, preferences(context)
    covered = {"TOOLS": 0, "UI": 0}
    if context.preferences.system.use_region_overlap:
        covered |= {each.type: each.width for each in context.area.regions}
    left, right = covered["TOOLS"] + line / 2, context.region.width - covered["UI"] - line / 2
    if chosen.opacity:
        left = _draw_key(chosen, left, line) + line / 2
    if session.view and right - left > 4 * line:
        _draw_view(session.view, left, right, 0.3 * context.region.height, line)
    gpu.state.blend_set("NONE")


def _draw_key(chosen, left, line):
    """Returns its right edge."""
    title, _, labels = LAYERS[chosen.layer]
    _fill(left, line / 2, 6.5 * line, (len(labels) + 2.6) * line, _BACKDROP)
    for row, (label, color) in enumerate(zip(labels, COLORS, strict=True), 1):
        _fill(left + 0.4 * line, (row - 0.15) * line, 0.8 * line, 0.8 * line, (*color, 1))
        _write(label, left + 1.6 * line, row * line, line)
    _write(chosen.stance, left + 0.4 * line, (len(labels) + 1.1) * line, line)
    _write(title, left + 0.4 * line, (len(labels) + 2.1) * line, line)
    return left + 6.5 * line


def _draw_view(view, left, right, tallest, line):
    height, width, _ = view.pixels.shape

    def texture():
        times = max(1024 // width, 1)  # Enlarged here, its pixels stay sharp.
        rgba = view.pixels.repeat(times, axis=0).repeat(times, axis=1)
        if bpy.app.version < (5, 0):  # There the shader takes linear light.
            rgba = np.where(rgba <= 0.04045, rgba / 12.92, ((rgba + 0.055) / 1.055) ** 2.4)
        pixels = gpu.types.Buffer("FLOAT", rgba.size, rgba.astype(np.float32).ravel())
        return gpu.types.GPUTexture(rgba.shape[1::-1], format="RGBA16F", data=pixels)

    scale = min((right - left) / width, tallest / height)
    across, up = scale * width, scale * height
    _fill(right - across, line / 2 + up, across, 1.4 * line, _BACKDROP)
    _write(view.caption, right - across + 0.4 * line, up + 0.95 * line, line)
    shader = gpu.shader.from_builtin("IMAGE")
    shader.uniform_sampler("image", _remembered("view", texture, view))
    vertices = {
        "pos": _corners(right - across, line / 2, across, up),
        "texCoord": _corners(0, 0, 1, 1),
    }
    batch_for_shader(shader, "TRI_STRIP", vertices).draw(shader)
    for side, title in ((1, "Its own pixels"), (0.5, "What the figure changes")):
        _write(title, right - side * across + 0.4 * line, 0.85 * line, line)


def _corners(x, y, width, height):
    return [(x, y), (x + width, y), (x, y + height), (x + width, y + height)]


def _fill(x, y, width, height, color):
    gpu.state.blend_set("ALPHA")  # Writing text turns it off.
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", color)
    batch_for_shader(shader, "TRI_STRIP", {"pos": _corners(x, y, width, height)}).draw(shader)


def _write(text, x, y, line):
    blf.size(0, 0.64 * line)
    blf.color(0, *_WHITE)
    blf.position(0, x, y, 0)
    blf.draw(0, text)
